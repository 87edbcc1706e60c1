"""Choosing among terms. Whole terms move, and none is in the model without its lower orders."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from regcli.arrays import Floats
from regcli.design.terms import Formula, Term
from regcli.errors import UsageError
from regcli.fitting.collinearity import inflations
from regcli.fitting.estimate import require_enough_rows
from regcli.fitting.estimators import estimate
from regcli.fitting.sample import Sample
from regcli.fitting.training import Training
from regcli.numerics.rows import Rows
from regcli.numerics.triangular import column_root, lengths
from regcli.options import Options
from regcli.report.fit import Step

Choice = tuple[Formula, list[Step]]
_LEAST_GAIN = 1e-7  # in a criterion: less is rounding
_MOST_LIKELIHOOD_WORK = 2e11  # rows times terms to the fourth: minutes

# Given the terms in the model, those that may leave and those that may enter: its criterion, and each move's.
Judge = Callable[[Sequence[Term], Sequence[Term], Sequence[Term]], tuple[float, dict[Term, float]]]


def select_terms(training: Training, formula: Formula, options: Options) -> Choice:
    steps: list[Step] = []
    if options.max_vif:
        formula, steps = pruned(training.sample, formula, options.max_vif)
    if options.select:
        formula, more = (_eliminated if options.select == "rfe" else _stepwise)(training, formula, options)
        steps += more
    return formula, steps


def _removable(terms: Sequence[Term]) -> list[Term]:
    compound = [term for term in terms if not term.is_plain]
    return [term for term in terms if not any(term.is_within(other) for other in compound)]


def _addable(terms: Sequence[Term], formula: Formula) -> list[Term]:
    inside = set(terms)
    outside = [term for term in formula.terms if term not in inside]
    return [term for term in outside if term.is_plain or not any(other.is_within(term) for other in outside)]


def _only(formula: Formula, terms: Iterable[Term]) -> Formula:
    return formula.with_terms(filter(set(terms).__contains__, formula.terms))


def pruned(sample_of: Callable[[Formula], Sample], formula: Formula, most: float) -> Choice:
    steps = []
    while len(found := inflations(sample_of(formula))) > 1:
        # Of two twins, the later goes.
        worst = max(reversed(found), key=lambda each: round(math.log(each.row.vif), 9))
        if worst.row.vif <= most:
            break
        involved = [term for term in formula.terms if term in worst.terms or worst.terms[0].is_within(term)]
        leaving = max(_removable(involved), key=formula.terms.index)
        steps.append(Step(action="drop", term=leaving.name, measure="VIF", value=worst.row.vif))
        formula = _only(formula, set(formula.terms) - {leaving})
    return formula, steps


def _eliminated(training: Training, formula: Formula, options: Options) -> Choice:
    """Drops the term whose part of the prediction varies least, refits, and repeats."""
    keep, steps = options.keep or max(len(formula.terms) // 2, 1), []
    while len(formula.terms) > keep:
        fit = estimate(training, formula, options)
        summary = fit.sample.summary
        centred = summary.root[int(formula.intercept) :] / summary.count**0.5
        columns = {term: fit.blueprint.blocks[term].columns for term in _removable(formula.terms)}
        effects = {
            term: float(np.linalg.norm(centred[:, at] @ fit.doubles[at])) for term, at in columns.items()
        }
        weakest = min(reversed(effects), key=effects.__getitem__)
        steps.append(
            Step(action="drop", term=weakest.name, measure="standardised effect", value=effects[weakest])
        )
        formula = _only(formula, set(formula.terms) - {weakest})
    return formula, steps


def _stepwise(training: Training, formula: Formula, options: Options) -> Choice:
    sample, measure = training.sample(formula), (options.criterion or "aic").upper()
    count = sample.summary.count
    price = math.log(count) if options.criterion == "bic" else 2.0
    if options.select == "backward":
        require_enough_rows(sample)
    judge = (
        _squares_judge(training, formula, price)
        if options.model == "ols"
        else _likelihood_judge(training, formula, options, price)
    )
    starts_full = options.select != "forward" and count > sample.summary.rank
    terms = list(formula.terms) if starts_full else []
    steps: list[Step] = []
    while True:
        may_leave = (
            _removable(terms) if options.select != "forward" and (formula.intercept or len(terms) > 1) else []
        )
        current, moves = judge(
            terms, may_leave, _addable(terms, formula) if options.select != "backward" else []
        )
        if not steps:
            steps.append(
                Step(
                    action="start", term="all terms" if terms else "no terms", measure=measure, value=current
                )
            )
        best = min(moves, key=moves.__getitem__, default=None)
        # A term that adds nothing may leave at no gain, but one must gain to enter.
        if best is None or not moves[best] < current + (_LEAST_GAIN if best in terms else -_LEAST_GAIN):
            return _only(formula, terms), steps
        steps.append(
            Step(
                action="drop" if best in terms else "add", term=best.name, measure=measure, value=moves[best]
            )
        )
        terms = [term for term in formula.terms if (term in terms) != (term == best)]


def _squares_judge(training: Training, formula: Formula, price: float) -> Judge:
    """One factorisation a step gives every move."""
    whole = training.sample(formula)
    blueprint, count = whole.blueprint, whole.summary.count
    least_rss = 1e-24 * whole.summary.total_squares(formula.intercept)  # an exact fit has no logarithm
    constant = count * (math.log(2 * math.pi / count) + 1) - 2 * whole.summary.log_scale[0]
    constant = constant if math.isfinite(constant) else 0.0

    def criterion(rss: float, rank: int) -> float:
        return constant + count * math.log(max(rss, least_rss)) + price * rank if rank < count else math.inf

    def judge(
        terms: Sequence[Term], leaving: Sequence[Term], entering: Sequence[Term]
    ) -> tuple[float, dict[Term, float]]:
        inside = blueprint.columns_of(_only(formula, terms).all_terms)
        own = whole.summary.take(np.append(inside, blueprint.width))
        rss, rank, moves = own.rss, own.rank, {}
        basis = whole.summary.root[:, inside[own.kept]] @ own.inverse
        rest = whole.summary.root - basis @ (basis.T @ whole.summary.root)
        rest -= basis @ (basis.T @ rest)
        for term in entering:
            columns = blueprint.blocks[term].columns
            gain, added = _explained(rest[:, columns], rest[:, -1], whole.summary.floor[columns])
            moves[term] = criterion(rss - gain, rank + added)
        is_kept = np.isin(np.arange(len(inside)), own.kept)
        for term in leaving:
            is_own = np.isin(inside, blueprint.columns_of([term]))
            # The directions that only this term supplies, less what aliased columns would supply in its place.
            lost = np.linalg.qr(own.inverse[is_own[is_kept]].T)[0].T @ own.root[own.kept]
            heirs = np.flatnonzero(~is_kept & ~is_own)
            regained, back = _explained(lost[:, heirs], lost[:, -1], own.floor[heirs])
            moves[term] = criterion(rss + lost[:, -1] @ lost[:, -1] - regained, rank - len(lost) + back)
        return criterion(rss, rank), moves

    return judge


def _explained(columns: Floats, target: Floats, floor: Floats) -> tuple[float, int]:
    """The target's sum of squares that these columns explain, and how many of them are independent."""
    live = lengths(columns) > floor
    if not live.any():
        return 0.0, 0
    root = column_root(np.column_stack([columns[:, live], target]), np.append(floor[live], 0))
    return float(root[:-1, -1] @ root[:-1, -1]), int(np.count_nonzero(root.diagonal()[:-1]))


def _likelihood_judge(training: Training, formula: Formula, options: Options, price: float) -> Judge:
    """Each move is a fit of its own."""
    if training.count * len(formula.terms) ** 4 > _MOST_LIKELIHOOD_WORK:
        raise UsageError(
            f"--select {options.select} would refit a {options.model} model too many times on this much data. "
            "Use --select rfe, or --alpha auto --l1-ratio 1."
        )
    known: dict[frozenset[Term], float] = {}

    def criterion(terms: frozenset[Term]) -> float:
        if terms not in known:
            candidate = _only(formula, terms)
            summary = training.sample(candidate).summary
            known[terms] = (
                _penalised_deviance(training, candidate, options, price)
                if 0 < summary.rank < summary.count
                else math.inf
            )
        return known[terms]

    def judge(
        terms: Sequence[Term], leaving: Sequence[Term], entering: Sequence[Term]
    ) -> tuple[float, dict[Term, float]]:
        inside = frozenset(terms)
        return criterion(inside), {term: criterion(inside ^ {term}) for term in (*entering, *leaving)}

    return judge


def _penalised_deviance(training: Training, formula: Formula, options: Options, price: float) -> float:
    fit = estimate(training, formula, options)
    family, coefficients = fit.family, fit.doubles

    def loss(rows: Rows) -> float:
        eta = rows.x.times(coefficients) + (0 if rows.offset is None else rows.offset)
        return float(rows.weighted(family.loss(eta, rows.y) + family.constant(rows.y)).sum())

    return 2 * fit.sample.design.scan(loss, operator.add) + price * fit.sample.summary.rank * family.outputs
