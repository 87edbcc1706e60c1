"""Choosing among terms. Whole terms move, and none is in the model without its lower orders."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from regcli.design.terms import Formula, Term
from regcli.fitting.collinearity import inflations
from regcli.fitting.estimate import Estimate, require_enough_rows
from regcli.fitting.estimators import estimate
from regcli.fitting.moves import judge_of, moved
from regcli.fitting.sample import Sample
from regcli.fitting.training import Training
from regcli.options import Options
from regcli.report.fit import Step

Choice = tuple[Formula, list[Step]]
_LEAST_GAIN = 1e-7  # in a criterion: less is rounding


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
        formula = moved(formula, leaving, formula)
    return formula, steps


def _eliminated(training: Training, formula: Formula, options: Options) -> Choice:
    """Drops the term whose part of the prediction varies least, refits, and repeats."""
    keep, steps = options.keep or max(len(formula.terms) // 2, 1), []
    while len(formula.terms) > keep:
        effects = _effects(estimate(training, formula, options), _removable(formula.terms))
        weakest = min(reversed(effects), key=effects.__getitem__)
        steps.append(
            Step(action="drop", term=weakest.name, measure="standardised effect", value=effects[weakest])
        )
        formula = moved(formula, weakest, formula)
    return formula, steps


def _effects(fit: Estimate, terms: Sequence[Term]) -> dict[Term, float]:
    """The SD of each term's part of the linear predictor."""
    summary, blueprint = fit.sample.summary, fit.blueprint
    centred = summary.root[int(blueprint.formula.intercept) :] / summary.count**0.5
    columns = {term: blueprint.blocks[term].columns for term in terms}
    return {term: float(np.linalg.norm(centred[:, at] @ fit.doubles[at])) for term, at in columns.items()}


def _stepwise(training: Training, offered: Formula, options: Options) -> Choice:
    sample, measure = training.sample(offered), (options.criterion or "aic").upper()
    if options.select == "backward":
        require_enough_rows(sample, str(options.model))
    starts_full = options.select != "forward" and sample.summary.count > sample.summary.rank
    model, judge = offered if starts_full else offered.with_terms(()), judge_of(training, offered, options)
    current, moves = judge(model, _movable(model, offered, options))
    steps = [
        Step(action="start", term="all terms" if starts_full else "no terms", measure=measure, value=current)
    ]
    while moves:
        limit = min(moves.values()) + _LEAST_GAIN
        best = next(term for term, criterion in moves.items() if not criterion > limit)
        leaves = best in model.terms
        # A term that adds nothing may leave at no gain, but one must gain to enter.
        if not moves[best] < current + (_LEAST_GAIN if leaves else -_LEAST_GAIN):
            break
        steps.append(
            Step(action="drop" if leaves else "add", term=best.name, measure=measure, value=moves[best])
        )
        model = moved(model, best, offered)
        current, moves = judge(model, _movable(model, offered, options))
    return model, steps


def _movable(model: Formula, offered: Formula, options: Options) -> list[Term]:
    """In the order that settles ties: of two twins, the earlier enters and the later leaves."""
    may_leave = options.select != "forward" and len(model.all_terms) > 1
    entering = _addable(model.terms, offered) if options.select != "backward" else []
    return entering + (_removable(model.terms)[::-1] if may_leave else [])
