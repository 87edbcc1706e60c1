"""Training from start to finish, and cross-validation that repeats all of it in every fold."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from regcli.fitting.estimators import estimate, is_exact_least_squares, is_penalised
from regcli.fitting.scoring import Tally, score_rows, score_summary, tally
from regcli.fitting.selection import select_terms
from regcli.fitting.training import Split, Training
from regcli.model.equation import Equation
from regcli.numerics.families import GAUSSIAN
from regcli.numerics.matrix import RowVariance
from regcli.numerics.rows import Rows, add
from regcli.options.fields import DESCENTS, Options
from regcli.progress import task
from regcli.report.fit import Scores, Step

FULL_LEVERAGE = 1 - 1e-9  # such a row alone supports a coefficient
_MOST_REFITS = 5_000
_MOST_REFITS_WITH_SEARCH = 500

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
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
        estimate, formula = self.estimate, self.formula
        if (
            estimate.family is GAUSSIAN
            and formula.intercept
            and not formula.targets[0].function
            and not estimate.quantile
        ):
            return score_summary(share.summary(formula), estimate.doubles)
        roles = share.setup.roles
        return score_rows(share.view, self.equation, roles.weights, roles.exposure)


@dataclass(frozen=True)
class Validation:
    tally: Tally
    folds: int | None
    method: str
    loss_error: float | None  # the standard error of the tally's loss
    unconverged: int = 0

    def scores(self) -> Scores:
        return self.tally.scores(self.method, self.folds, self.loss_error)


def train(training: Training, formula: Formula, options: Options, final: bool = False) -> Trained:
    steps: list[Step] = []
    if options.degree == "auto":
        degree, steps = _best_degree(training, formula, options, final)
        formula, options = up_to_degree(formula, degree), options.but(degree=degree)
    formula, more = select_terms(training, formula, options)
    return Trained(training, estimate(training, formula, options, final), options, (*steps, *more))


def cross_validate(
    training: Training, formula: Formula, options: Options, folds: int | str | None
) -> Validation:
    """With no number of folds, on the training's own."""
    if isinstance(folds, str):
        return _leave_one_out(training, formula, options)
    partition, splits = training.splits(folds)
    tallies, unconverged = _held_out(splits, partition.count, formula, options)
    losses = [each.loss for each in tallies]
    with np.errstate(over="ignore", invalid="ignore"):
        error = float(np.std(losses, ddof=1) / len(losses) ** 0.5) if len(losses) > 1 else None
    return Validation(
        sum(tallies, Tally()),
        len(tallies),
        f"{len(tallies)} folds, {partition.described}",
        error,
        unconverged,
    )


def simplest_within_one_error(
    results: Sequence[tuple[T, Validation]], size: Callable[[T], Any]
) -> tuple[T, T]:
    """The simplest candidate whose loss is within one standard error of the least, and the one with the least."""
    finite = [(each, found) for each, found in results if np.isfinite(found.tally.loss)] or list(results)
    best, least = min(finite, key=lambda result: result[1].tally.loss)
    rounding = 1e-20 * least.tally.squares / least.tally.mass + 1e-9 * least.tally.loss
    limit = least.tally.loss + (least.loss_error or 0) + rounding
    within = [(each, found) for each, found in finite if not found.tally.loss > limit]
    return min(within, key=lambda result: (size(result[0]), float(f"{result[1].tally.loss:.6g}")))[0], best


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
            results.append(
                (
                    degree,
                    cross_validate(
                        training, up_to_degree(formula, degree), options.but(degree=degree), folds
                    ),
                )
            )
        except DataError:
            if not results:
                raise
            break  # the rows do not support this degree, nor so any higher
    chosen, _ = simplest_within_one_error(results, float)
    measure = "CV log loss" if formula.targets[0].is_category else "CV RMSE"
    steps = [
        Step(
            action="choose" if degree == chosen else "try",
            term=f"degree {degree}",
            measure=measure,
            value=scores.log_loss or scores.rmse,
        )
        for degree, found in results
        for scores in [found.scores()]
    ]
    return chosen, steps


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
    is_slow = (
        searches
        or options.solver in DESCENTS
        or (is_penalised(options) and not isinstance(options.alpha, float))
    )
    _refuse_refits(len(alone), _MOST_REFITS_WITH_SEARCH if is_slow else _MOST_REFITS)
    tallies, unconverged = _held_out(_single_rows(training, alone), len(alone), formula, options)
    total = sum(tallies, total)
    return Validation(total, total.count, "leave one out", total.loss_error, unconverged)


def _refuse_refits(count: int, most: int) -> None:
    if count > most:
        raise UsageError(
            f"--cv loo would train this model {count:,} times, and the limit is {most:,}. Use --cv 10."
        )


def _by_leverage(fit: Trained) -> tuple[Tally, Ints]:
    """Left out, a row's error is its residual over 1 - leverage. Rows of leverage 1 are returned to be refitted."""
    summary, equation = fit.estimate.sample.summary, replace(fit.equation, root=None)
    variance = RowVariance(summary.spread_out(summary.inverse))

    def left_out(rows: Rows) -> tuple[Tally, list[Ints]]:
        leverage = rows.weighted(variance(rows.x))
        is_alone = leverage > FULL_LEVERAGE
        rest = rows.take(~is_alone)
        errors = (rest.y - equation.linear(rest.x, None)) / (1 - leverage[~is_alone])
        return tally(equation, rest.y - errors, rest.y, rest.weights, unseen=np.zeros(rest.size)), [
            rows.index[is_alone]
        ]

    total, alone = fit.estimate.sample.design.scan(left_out, add)
    return total, np.concatenate(alone)


def _single_rows(training: Training, rows: Ints) -> Iterator[Split]:
    def compared(test: Callable[[Ints, int], Ints], row: int) -> View:
        return training.rows.where(lambda chunk: test(chunk.index, row))

    for row in rows.tolist():
        yield Split(training.afresh(compared(operator.ne, row)), compared(operator.eq, row))
