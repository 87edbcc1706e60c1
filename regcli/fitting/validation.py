"""Training from start to finish, and cross-validation that repeats all of it in every fold."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from regcli.arrays import Ints
from regcli.design.defaults import AUTO_DEGREES, up_to_degree
from regcli.design.preparation import learns_from_rows
from regcli.design.profile import label_counts
from regcli.design.terms import Formula
from regcli.design.view import View
from regcli.errors import DataError, RowError, UsageError
from regcli.fitting.estimate import Estimate
from regcli.fitting.estimators import estimate, is_exact_least_squares, is_tuned
from regcli.fitting.scoring import SCORE_NAMES, Tally, ranking_score, score_rows, score_summary, tally
from regcli.fitting.training import Split, Training
from regcli.model.equation import Equation
from regcli.numerics.families import GAUSSIAN
from regcli.numerics.matrix import RowVariance
from regcli.numerics.rows import Rows, add
from regcli.options.fields import DESCENTS, Options
from regcli.progress import task
from regcli.report.fit import Scores, Step
from regcli.structs import struct

FULL_LEVERAGE = 1 - 1e-9  # such a row alone supports a coefficient
_MOST_REFITS = 5_000
_MOST_REFITS_WITH_SEARCH = 500
_TIE = 1e-9  # losses this near differ by rounding
_EXACT = 1e-20  # of the target's variance: so do any below it

T = TypeVar("T")


@struct
class Trained:
    training: Training
    estimate: Estimate
    options: Options  # with the degree settled
    steps: tuple[Step, ...] = ()

    @cached_property
    def equation(self) -> Equation:
        return self.estimate.equation()

    @property
    def formula(self) -> Formula:
        return self.estimate.blueprint.formula

    def score(self, rows: View) -> Tally:
        """On rows that are not yet adjusted."""
        roles = self.training.setup.roles
        return score_rows(
            rows.then(self.training.adjustment.apply), self.equation, roles.weights, roles.exposure
        )

    def score_share(self, share: Training) -> Tally:
        """On rows that share its blueprint: from their summary, if that is enough."""
        estimate, formula, roles = self.estimate, self.formula, share.setup.roles
        is_linear = estimate.family is GAUSSIAN and not formula.targets[0].function
        if is_linear and formula.intercept and not estimate.quantile:
            return score_summary(share.summary(formula), estimate.doubles)
        return score_rows(share.view, self.equation, roles.weights, roles.exposure)


@struct
class Validation:
    tally: Tally
    method: str
    folds: int | None = None
    by_fold: Sequence[Tally] = ()  # with none, the standard error comes from the spread over the rows
    unconverged: int = 0

    def loss_error(self, score: str) -> float | None:
        """The standard error of the tally's loss."""
        if not self.by_fold:
            return self.tally.loss_error(score)
        losses = [each.loss(score) for each in self.by_fold]
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.std(losses, ddof=1) / len(losses) ** 0.5) if len(losses) > 1 else None

    def scores(self, score: str | None = None) -> Scores:
        """With the standard error of `score`: by default the RMSE, or the log loss of classes."""
        scores = self.tally.scores(self.method)
        score = score or ("log_loss" if scores.rmse is None else "rmse")
        error = self.loss_error(score)
        if error and score == "rmse" and scores.rmse:
            error /= 2 * scores.rmse
        return replace(scores, folds=self.folds, std_error=error)


def train(training: Training, formula: Formula, options: Options, final: bool = False) -> Trained:
    steps: list[Step] = []
    if options.degree == "auto":
        degree, steps = _best_degree(training, formula, options, final)
        formula, options = up_to_degree(formula, degree), options.but(degree=degree)
    if options.select or options.max_vif:
        from regcli.fitting.selection import select_terms

        formula, more = select_terms(training, formula, options)
        steps += more
    return Trained(training, estimate(training, formula, options, final), options, tuple(steps))


def cross_validate(
    training: Training, formula: Formula, options: Options, folds: int | str | None
) -> Validation:
    """With no number of folds, on the training's own."""
    if isinstance(folds, str):
        return _leave_one_out(training, formula, options)
    partition, splits = training.splits(folds)
    tallies, unconverged = _held_out(splits, partition.count, formula, options)
    method = f"{len(tallies)} folds, {partition.described}"
    return Validation(sum(tallies, Tally()), method, len(tallies), tallies, unconverged)


def simplest_within_one_error(
    results: Sequence[tuple[T, Validation]], size: Callable[[T], Any], score: str
) -> tuple[T, T]:
    """The simplest candidate within one standard error of the least loss, and the one with the least."""
    losses = np.array([found.tally.loss(score) for _, found in results])
    losses[np.isnan(losses)] = np.inf
    best, least = results[int(losses.argmin())]
    variance = least.tally.squares / least.tally.mass if score == "rmse" else 0
    limit = losses.min() * (1 + _TIE) + _EXACT * variance + (least.loss_error(score) or 0)
    within = [(each, loss) for (each, _), loss in zip(results, losses, strict=True) if not loss > limit]
    simplest, _ = min(within, key=lambda result: (size(result[0]), float(f"{result[1]:.6g}")))
    return simplest, best


def _held_out(
    splits: Iterable[Split], count: int, formula: Formula, options: Options
) -> tuple[list[Tally], int]:
    tallies, unconverged = [], 0
    with task("Cross-validating", count) as advance:
        for number, split in enumerate(splits, 1):
            try:
                fit = train(split.training, formula, options)
            except RowError:
                raise
            except DataError as error:
                raise DataError(f"In fold {number} of the cross-validation: {error}") from None
            tallies.append(fit.score_share(split.held_share) if split.held_share else fit.score(split.held))
            unconverged += not fit.estimate.converged
            advance(1)
    return tallies, unconverged


def _best_degree(
    training: Training, formula: Formula, options: Options, final: bool
) -> tuple[int, list[Step]]:
    folds = options.cv if final else None
    results: list[tuple[int, Validation]] = []
    for degree in AUTO_DEGREES[: formula.degree]:
        try:
            found = cross_validate(training, up_to_degree(formula, degree), options.but(degree=degree), folds)
        except DataError:
            if not results:
                raise
            break  # the rows do not support this degree, nor so any higher
        results.append((degree, found))
    score = ranking_score(formula.targets[0], [options.quantile])
    chosen, _ = simplest_within_one_error(results, float, score)
    return chosen, [
        Step(
            action="choose" if degree == chosen else "try",
            term=f"degree {degree}",
            measure=f"CV {SCORE_NAMES[score]}",
            value=getattr(found.scores(), score),
        )
        for degree, found in results
    ]


def _leave_one_out(training: Training, formula: Formula, options: Options) -> Validation:
    if group := training.setup.roles.group:
        groups = len(label_counts(training.rows, [group])[group])
        _refuse_refits(groups, _MOST_REFITS_WITH_SEARCH)
        return cross_validate(training, formula, options, groups)
    searches = bool(options.select or options.max_vif or options.degree == "auto")
    is_fixed = not (searches or learns_from_rows(options) or formula.targets[0].function)
    if is_fixed and is_exact_least_squares(options):
        total, alone = _by_leverage(train(training, formula, options))
    else:
        total, alone = Tally(), np.concatenate(training.rows.collect(lambda chunk: chunk.index))
    is_slow = searches or options.solver in DESCENTS or is_tuned(options)
    _refuse_refits(len(alone), _MOST_REFITS_WITH_SEARCH if is_slow else _MOST_REFITS)
    tallies, unconverged = _held_out(_single_rows(training, alone), len(alone), formula, options)
    total = sum(tallies, total)
    return Validation(total, "leave one out", total.count, unconverged=unconverged)


def _refuse_refits(count: int, most: int) -> None:
    if count > most:
        raise UsageError(
            f"--cv loo would train this model {count:,} times, and the limit is {most:,}. Use --cv 10."
        )


def _by_leverage(fit: Trained) -> tuple[Tally, Ints]:
    """Left out, a row's error is its residual over 1 - leverage. Rows of leverage 1 need a refit."""
    summary, equation = fit.estimate.sample.summary, replace(fit.equation, root=None)
    variance = RowVariance(summary.spread_out(summary.inverse))

    def left_out(rows: Rows) -> tuple[Tally, list[Ints]]:
        leverage = rows.weighted(variance(rows.x))
        is_alone = leverage > FULL_LEVERAGE
        rest = rows.take(~is_alone)
        errors = (rest.y - equation.linear(rest.x, None)) / (1 - leverage[~is_alone])
        found = tally(equation, rest.y - errors, rest.y, rest.weights, unseen=np.zeros(rest.size))
        return found, [rows.index[is_alone]]

    total, alone = fit.estimate.sample.design.scan(left_out, add)
    return total, np.concatenate(alone)


def _single_rows(training: Training, rows: Ints) -> Iterator[Split]:
    def compared(test: Callable[[Ints, int], Ints], row: int) -> View:
        return training.rows.where(lambda chunk: test(chunk.index, row))

    for row in rows.tolist():
        yield Split(training.afresh(compared(operator.ne, row)), compared(operator.eq, row))
