"""Variables, their products and the formula that lists them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from regcli.errors import UsageError
from regcli.limits import MAX_DESIGN_COLUMNS

CATEGORY = "C"
FUNCTIONS = ("log", "log1p", "sqrt")


def quoted(column: str) -> str:
    """The name as a formula spells it."""
    return column if re.fullmatch(r"[^\W\d][\w.]*", column) else "`" + column.replace("`", "``") + "`"


@dataclass(frozen=True, order=True)
class Variable:
    column: str
    function: str = ""  # one of FUNCTIONS, or CATEGORY
    is_text: bool = field(default=False, compare=False)  # a category without being asked

    @property
    def is_category(self) -> bool:
        return self.function == CATEGORY

    @property
    def name(self) -> str:
        return f"{self.function}({self.column})" if self.function in FUNCTIONS else self.column

    def __str__(self) -> str:
        plain = not self.function or self.is_text
        return quoted(self.column) if plain else f"{self.function}({quoted(self.column)})"


def power_suffix(power: int) -> str:
    return f"^{power}" if power > 1 else ""


@dataclass(frozen=True)
class Term:
    """A product of powers of variables. With none it is the intercept."""

    factors: tuple[tuple[Variable, int], ...] = field(compare=False)  # in the order written
    identity: frozenset[tuple[Variable, int]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "identity", frozenset(self.factors))

    @staticmethod
    def of(variable: Variable, power: int = 1) -> Term:
        return Term(((variable, power),))

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(variable for variable, _ in self.factors)

    @cached_property
    def categories(self) -> tuple[Variable, ...]:
        return tuple(sorted(variable for variable in self.variables if variable.is_category))

    @property
    def is_plain(self) -> bool:
        """One column as it stands, so that its coefficient is its effect."""
        return [(power, variable.function in FUNCTIONS) for variable, power in self.factors] == [(1, False)]

    @property
    def name(self) -> str:
        return ":".join(variable.name + power_suffix(power) for variable, power in self.factors)

    def __str__(self) -> str:
        return ":".join(f"{variable}{power_suffix(power)}" for variable, power in self.factors) or "1"

    def __mul__(self, other: Term) -> Term:
        """As in R, a:a is a."""
        powers = dict(self.factors)
        for variable, power in other.factors:
            powers[variable] = power if powers.get(variable) == power else powers.get(variable, 0) + power
        return Term(tuple(powers.items()))

    def with_power(self, variable: Variable, power: int) -> Term:
        if not power and self.variables == (variable,):  # as for every plain column of a wide table
            return INTERCEPT
        powers = {**dict(self.factors), variable: power}
        return Term(tuple((each, exponent) for each, exponent in powers.items() if exponent))

    def is_within(self, other: Term) -> bool:
        """Whether this is a lower-order part of the other."""
        powers = dict(other.factors)
        return self != other and all(powers.get(variable, 0) >= power for variable, power in self.factors)


INTERCEPT = Term(())


@dataclass(frozen=True)
class Formula:
    targets: tuple[Variable, ...]
    terms: tuple[Term, ...]
    intercept: bool = True

    @property
    def all_terms(self) -> tuple[Term, ...]:
        return (INTERCEPT, *self.terms) if self.intercept else self.terms

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term.variables))

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(variable.column for variable in self.variables))

    @property
    def degree(self) -> int:
        return max((power for term in self.terms for _, power in term.factors), default=1)

    def with_terms(self, terms: Iterable[Term]) -> Formula:
        """Main effects come before interactions, so that the higher order is the one found aliased."""
        return replace(self, terms=tuple(sorted(dict.fromkeys(terms), key=lambda term: len(term.factors))))

    def for_target(self, target: Variable) -> Formula:
        return replace(self, targets=(target,))

    def __str__(self) -> str:
        right = " + ".join(map(str, self.terms)) or "1"
        return f"{' + '.join(map(str, self.targets))} ~ {right}{'' if self.intercept else ' - 1'}"


def union(formulas: Sequence[Formula]) -> Formula:
    """One formula with every target and term of several."""
    targets = tuple(dict.fromkeys(target for formula in formulas for target in formula.targets))
    shell = Formula(targets, (), any(formula.intercept for formula in formulas))
    return shell.with_terms(term for formula in formulas for term in formula.terms)


def bounded(terms: Iterable[Term]) -> list[Term]:
    """The distinct terms, refused as soon as they are too many."""
    listed = list(itertools.islice(terms, 2 * MAX_DESIGN_COLUMNS + 1))
    distinct = list(dict.fromkeys(listed))
    if len(distinct) > MAX_DESIGN_COLUMNS or len(listed) > 2 * MAX_DESIGN_COLUMNS:
        raise UsageError(
            f"The model would have over {MAX_DESIGN_COLUMNS:,} terms, which is the limit. "
            "Name fewer --features, lower --degree, or leave out --interactions."
        )
    return distinct


def polynomial(highest_power: Mapping[Variable, int], product_degree: int) -> list[Term]:
    """Each variable's powers, then every product of them whose degree is at most `product_degree`."""
    powers = (Term.of(variable, power + 1) for variable, top in highest_power.items() for power in range(top))
    products = (
        Term(tuple(zip(variables, exponents, strict=True)))
        for size in range(2, product_degree + 1)
        for variables in itertools.combinations(highest_power, size)
        for exponents in _exponents([highest_power[variable] for variable in variables], product_degree)
    )
    return bounded(itertools.chain(powers, products))


def _exponents(tops: Sequence[int], budget: int) -> Iterator[tuple[int, ...]]:
    if not tops:
        yield ()
        return
    for first in range(1, min(tops[0], budget - len(tops) + 1) + 1):
        for rest in _exponents(tops[1:], budget - first):
            yield (first, *rest)
