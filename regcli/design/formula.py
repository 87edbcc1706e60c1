"""Reads a formula. It is parsed and never evaluated."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from regcli.design.terms import CATEGORY, FUNCTIONS, INTERCEPT, Formula, Term, Variable, bounded
from regcli.errors import UsageError
from regcli.limits import MAX_DEGREE, MAX_FORMULA_CHARACTERS, MAX_FORMULA_DEPTH, MAX_FORMULA_STEPS

_TOKEN = re.compile(r"`(?:[^`]|``)*`|\*\*|[~+\-*:^(),/=`]|[^\s~+\-*:^(),/=`]+")
_PUNCTUATION = {"**", *"~+-*:^(),/=`", ""}
_INSTEAD = {"log": "; log1p(a) is log(a + 1)", CATEGORY: "; --reference sets the base level"}

VariableMaker = Callable[[str, str], Variable]


def parse_formula(text: str, variable: VariableMaker, defaults: Callable[[], Sequence[Variable]]) -> Formula:
    """`variable(name, function)` finds a column; `defaults()` is what a dot stands for."""
    return _Parser(text, variable, defaults).formula()


class _Parser:
    def __init__(
        self, text: str, variable: VariableMaker, defaults: Callable[[], Sequence[Variable]]
    ) -> None:
        if len(text) > MAX_FORMULA_CHARACTERS:
            raise UsageError(
                f"The formula is over {MAX_FORMULA_CHARACTERS:,} characters long, which is the limit."
            )
        self._text, self._variable, self._defaults = text, variable, defaults
        self._tokens = ["", *reversed(_TOKEN.findall(text))]
        self._depth = 0
        self._steps = 0
        self._intercept = True

    def formula(self) -> Formula:
        if "~" not in self._tokens:
            self._fail("it needs a ~ between the target and the terms, as in 'y ~ a + b'")
        left = [] if self._tokens[-1] == "~" else self._sum()
        if not self._intercept or any([power for _, power in term.factors] != [1] for term in left):
            self._fail("left of the ~ stand columns, or a log, log1p or sqrt of one")
        self._expect("~")
        terms = self._sum()
        if self._tokens[-1]:
            self._unexpected("the end")
        for variable, power in (factor for term in terms for factor in term.factors):
            if variable.is_category and power > 1:
                self._fail(f"{variable.column} is a category, which has no powers")
            if power > MAX_DEGREE:
                self._fail(f"the highest power is {MAX_DEGREE}")
        targets = tuple(term.variables[0] for term in left)
        return Formula(targets, (), self._intercept).with_terms(term for term in terms if term != INTERCEPT)

    def _sum(self) -> list[Term]:
        terms: dict[Term, None] = {}
        sign = self._take("+", "-") or "+"
        while sign:
            if self._take("0"):
                self._intercept = sign == "-"
            elif sign == "+":
                added = self._crossing()
                self._intercept |= INTERCEPT in added
                terms.update(dict.fromkeys(added))
            else:
                for term in self._crossing():
                    self._intercept &= term != INTERCEPT
                    terms.pop(term, None)
            sign = self._take("+", "-")
            if sign == "+" and self._take("-"):
                sign = "-"
        return self._made(terms)

    def _crossing(self) -> list[Term]:
        terms = self._product()
        while self._take("*"):
            right = self._product()
            terms = self._made(itertools.chain(terms, right, _products(terms, right)))
        return terms

    def _product(self) -> list[Term]:
        terms = self._power()
        while self._take(":"):
            terms = self._made(_products(terms, self._power()))
        return terms

    def _power(self) -> list[Term]:
        terms = self._primary()
        if not self._take("^", "**"):
            return terms
        exponent = self._exponent()
        if len(terms) == 1:
            return [Term(tuple((variable, power * exponent) for variable, power in terms[0].factors))]
        # As in R, (a + b + c)^2 is the terms and their pairs.
        subsets = (itertools.combinations(terms, size) for size in range(1, exponent + 1))
        return self._made(
            math.prod(subset, start=INTERCEPT) for subset in itertools.chain.from_iterable(subsets)
        )

    def _primary(self) -> list[Term]:
        if self._take("("):
            return self._closed(self._sum)
        if self._take("1"):
            return [INTERCEPT]
        if self._take("."):
            return self._made(map(Term.of, self._defaults()))
        name = self._name()
        if self._take("("):
            return self._closed(lambda: self._call(name))
        return [Term.of(self._variable(name, ""))]

    def _call(self, function: str) -> list[Term]:
        if function in (*FUNCTIONS, CATEGORY):
            variable = self._variable(self._name(), function)
            if self._tokens[-1] not in (")", ""):
                self._fail(f"{function}() takes one column and nothing else{_INSTEAD.get(function, '')}")
            return [Term.of(variable)]
        if function not in ("poly", "I"):
            self._fail(f"{function} is not one of its functions: log, log1p, sqrt, poly, C and I")
        inner = self._power()
        if len(inner) != 1 or len(inner[0].factors) != 1 or (function == "I" and self._tokens[-1] != ")"):
            self._fail("write poly(a, 3), I(a^2), or a:b for a product")
        if function == "I":
            return inner
        self._expect(",")
        variable, power = inner[0].factors[0]
        return [Term.of(variable, power * (step + 1)) for step in range(self._exponent())]

    def _closed(self, parse: Callable[[], list[Term]]) -> list[Term]:
        self._depth += 1
        if self._depth > MAX_FORMULA_DEPTH:
            self._fail(f"brackets may nest {MAX_FORMULA_DEPTH} deep")
        terms = parse()
        self._expect(")")
        self._depth -= 1
        return terms

    def _made(self, terms: Iterable[Term]) -> list[Term]:
        """Each part of a formula may be within the limit on terms, and their number still take minutes."""
        listed = bounded(terms)
        self._steps += len(listed)
        if self._steps > MAX_FORMULA_STEPS:
            self._fail(f"it expands to over {MAX_FORMULA_STEPS:,} terms on the way, which is the limit")
        return listed

    def _exponent(self) -> int:
        token = self._tokens[-1]
        if not re.fullmatch(r"[0-9]{1,3}", token) or not 1 <= int(token) <= MAX_DEGREE:
            self._fail(f"a power is a whole number from 1 to {MAX_DEGREE}, not {token!r}")
        return int(self._tokens.pop())

    def _name(self) -> str:
        if self._tokens[-1] in _PUNCTUATION:
            self._unexpected("a column")
        token = self._tokens.pop()
        if self._tokens[-1] not in _PUNCTUATION:
            self._unexpected(f"an operator after {token!r}")
        return token[1:-1].replace("``", "`") if token.startswith("`") else token

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in wanted else ""

    def _expect(self, wanted: str) -> None:
        if self._tokens[-1] != wanted:
            self._unexpected(repr(wanted))
        self._tokens.pop()

    def _unexpected(self, wanted: str) -> NoReturn:
        if not self._tokens[-1]:
            self._fail(f"expected {wanted} but found the end")
        hint = "put `backticks` round a name with spaces or signs"
        self._fail(f"expected {wanted} but found {self._tokens[-1]!r:.60}; {hint}")

    def _fail(self, reason: str) -> NoReturn:
        raise UsageError(f"Cannot read the formula {self._text!r:.120}: {reason}.")


def _products(left: list[Term], right: list[Term]) -> Iterable[Term]:
    return (a * b for a in left for b in right)
