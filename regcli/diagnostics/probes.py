"""The terms that a model might be missing: further powers, a log or root, and products."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from regcli.design.terms import Term, Variable
from regcli.diagnostics.subject import Subject
from regcli.limits import MAX_DEGREE

_MOST_CURVES = 400
_MOST_PRODUCT_COLUMNS = 120
_WIDEST_PRODUCT = 12
_SKEWED = 3.0  # the mean is this many times nearer the lowest value than the highest

Probe = tuple[Term, ...]  # tested together


def probes_for(subject: Subject) -> list[Probe]:
    """Their number is capped, so the strongest predictors come first."""
    variables, present = _by_strength(subject), set(subject.formula.terms)
    numeric = (variable for variable in variables if not variable.is_category)
    curves = (probe for variable in numeric for probe in _curves(subject, variable, present))
    mains = [Term.of(variable) for variable in variables if Term.of(variable) in present]
    return [*itertools.islice(curves, _MOST_CURVES), *_products(subject, mains, present)]


def _by_strength(subject: Subject) -> list[Variable]:
    formula, blueprint = subject.formula, subject.estimate.blueprint
    centred = subject.sample.summary.root[int(formula.intercept) :]
    terms_of: dict[Variable, list[Term]] = {variable: [] for variable in formula.variables}
    for term in formula.terms:
        for variable in term.variables:
            terms_of[variable].append(term)

    def strength(variable: Variable) -> float:
        at = blueprint.columns_of(terms_of[variable])
        return float(np.linalg.norm(centred[:, at] @ subject.estimate.doubles[at]))

    return sorted(terms_of, key=strength, reverse=True)


def _curves(subject: Subject, variable: Variable, present: set[Term]) -> Iterator[Probe]:
    facts = subject.profile.number(variable.column)
    powers = (Term.of(variable, power) for power in range(1, min(facts.distinct, MAX_DEGREE)))
    following = tuple(itertools.islice((term for term in powers if term not in present), 2))
    # Two powers together as well, since a curve that is odd about the centre has nothing along the square.
    yield from (following[: count + 1] for count in range(len(following)))
    is_skewed = facts.high - facts.mean > _SKEWED * (facts.mean - facts.low)
    if following and is_skewed and facts.low >= 0 and not (variable.function or subject.options.scale):
        concave = Term.of(Variable(variable.column, "log" if facts.low > 0 else "sqrt"))
        if concave not in present:
            yield (concave,)


def _products(subject: Subject, mains: Sequence[Term], present: set[Term]) -> Iterator[Probe]:
    blocks, room = subject.estimate.blueprint.blocks, _MOST_PRODUCT_COLUMNS
    place = {term: at for at, term in enumerate(subject.formula.terms)}
    for at, weaker in enumerate(mains):
        for stronger in mains[:at]:
            first, second = sorted((stronger, weaker), key=place.__getitem__)
            width = blocks[first].width * blocks[second].width
            is_one_column = first.variables[0].column == second.variables[0].column
            if first * second in present or is_one_column or not 0 < width <= _WIDEST_PRODUCT:
                continue
            if (room := room - width) < 0:
                return
            yield (first * second,)
