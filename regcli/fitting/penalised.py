"""Ridge, lasso and elastic net, for least squares and for the other families, with alpha cross-validated."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from regcli.arrays import Floats, Mask
from regcli.design.basis import BasisChange
from regcli.design.terms import Formula
from regcli.errors import DataError, UsageError, counted
from regcli.fitting.estimate import Estimate, PenaltyPath, for_many_passes
from regcli.fitting.likelihood import standardiser
from regcli.fitting.sample import Sample
from regcli.fitting.training import Training
from regcli.model.equation import family_of
from regcli.notes import Note
from regcli.numerics.families import GAUSSIAN, Family
from regcli.numerics.newton import newton, newton_path, null_alphas
from regcli.numerics.penalty import Penalty, alpha_grid, elastic_net_path
from regcli.numerics.rows import Rows, RowSource, add
from regcli.options import Options
from regcli.progress import task
from regcli.report.fit import SolverInfo
from regcli.structs import struct

_L1_RATIOS = {"ridge": 0.0, "lasso": 1.0}
_DEFAULT_L1_RATIO = 0.5
_MOST_ALPHAS = 100
_FEWEST_ALPHAS = 25  # where each costs passes over the rows, or large systems to solve
_PATH_CELLS = 5_000  # alphas times columns
_FEWEST_ROWS_TO_TUNE = 3
_INNER_FOLDS = 5


@struct
class _Problem:
    """The penalty falls on the plain powers, standardised. Weights count as if their mean were 1."""

    sample: Sample
    family: Family
    l1_ratio: float

    @cached_property
    def basis(self) -> Floats:
        from_plain = BasisChange.to_working(self.sample.blueprint)(np.eye(self.sample.blueprint.width))
        return standardiser(self.sample.summary, True, from_plain)

    @property
    def _mean_weight(self) -> float:
        return float(self.sample.summary.root[0, 0] ** 2 / self.sample.summary.count)

    @cached_property
    def _quadratic(self) -> tuple[Floats, Floats]:
        root, width = self.sample.summary.root, self.sample.summary.width
        columns = root[1:width, 1:width] @ self.basis[1:, 1:] / root[0, 0]
        return columns.T @ columns, columns.T @ root[1:width, width] / root[0, 0]

    @cached_property
    def rows(self) -> RowSource:
        return for_many_passes(self.sample.design)

    def _free(self, first: int) -> Mask:
        return np.arange(first, self.sample.summary.width) == 0

    def penalty(self, alpha: float) -> Penalty:
        return Penalty(alpha * self._mean_weight, self.l1_ratio, self.basis, self._free(0))

    def alphas(self) -> Floats:
        if self.family is not GAUSSIAN:
            return null_alphas(self.rows, self.family, self.penalty(1), _FEWEST_ALPHAS) / self._mean_weight
        summary = self.sample.summary
        count = min(max(_PATH_CELLS // summary.width, _FEWEST_ALPHAS), _MOST_ALPHAS)
        return alpha_grid(*self._quadratic, self.l1_ratio, self._free(1), summary.count, count)

    def path(self, alphas: Floats) -> tuple[Floats, bool]:
        """Coefficients as (width, alphas, outputs), and whether they converged."""
        if self.family is not GAUSSIAN:
            fit = newton_path(self.rows, self.family, self.penalty(1), alphas * self._mean_weight)
            return fit.coefficients.swapaxes(0, 1), fit.converged
        root = self.sample.summary.root
        fit = elastic_net_path(*self._quadratic, alphas, self.l1_ratio, self._free(1))
        standardised = np.vstack([np.full(len(alphas), root[0, -1] / root[0, 0]), fit.coefficients.T])
        return (self.basis @ standardised)[:, :, None], fit.converged

    def held_out_losses(self, held: Sample, path: Floats) -> Floats:
        """The weighted sum of squared errors, or of deviances, at each alpha."""
        if self.family is GAUSSIAN:
            return held.summary.squared_errors(path[:, :, 0])
        family = self.family

        def deviances(rows: Rows) -> Floats:
            etas = map(rows.linear, path.swapaxes(0, 1))
            return np.array([rows.weighted(family.deviance(eta, rows.y)).sum() for eta in etas])

        return held.design.scan(deviances, add)

    def standardised(self, path: Floats) -> Floats:
        """(alphas, columns), without the intercept."""
        to_plain = BasisChange.to_plain(self.sample.blueprint)
        sizes, plain = to_plain(self.basis).diagonal()[1:], to_plain(path)[1:, :, -1]
        return np.divide(plain.T, sizes, out=np.zeros(plain.T.shape), where=sizes != 0)


def penalised_fit(training: Training, formula: Formula, kind: str, options: Options, final: bool) -> Estimate:
    sample = training.sample(formula)
    if not formula.intercept or sample.blueprint.width < 2:
        raise UsageError("A penalty needs an intercept and at least one predictor.")
    l1_ratio = _L1_RATIOS.get(kind, _DEFAULT_L1_RATIO if options.l1_ratio is None else options.l1_ratio)
    problem = _Problem(sample, family_of(kind, sample.blueprint), l1_ratio)
    alpha, losses, errors = options.alpha, None, None
    notes: tuple[Note, ...] = ()
    wants_path = final and options.wants_figures
    alphas = problem.alphas() if wants_path or not isinstance(alpha, float) else np.empty(0)
    if not isinstance(alpha, float):
        losses, errors, method = _cross_validated(
            problem, training, alphas, None if final else _inner_folds(problem, training)
        )
        alpha = float(alphas[np.nanargmin(losses)])
        notes = (Note("tuned", f"Chose alpha = {alpha:.4g}, which has the least error over {method}."),)
    estimate = _at(problem, kind, alpha).noted(*notes)
    if final and not estimate.converged:
        raise DataError(f"The penalised fit did not converge at alpha = {alpha:g}. Raise --alpha.")
    if not wants_path:
        return estimate
    coefficients = problem.standardised(problem.path(alphas)[0])
    return replace(
        estimate, path=PenaltyPath(alphas, coefficients, sample.blueprint.column_names[1:], losses, errors)
    )


def _at(problem: _Problem, kind: str, alpha: float) -> Estimate:
    if problem.family is GAUSSIAN:
        path, converged = problem.path(np.array([alpha]))
        coefficients, solver = (
            path[:, 0],
            None if converged else SolverInfo(name="active set", converged=False),
        )
    else:
        fit = newton(problem.rows, problem.family, penalty=problem.penalty(alpha))
        coefficients = fit.coefficients
        solver = SolverInfo(name="proximal newton", iterations=fit.iterations, converged=fit.converged)
    return Estimate(kind, problem.sample, coefficients, alpha=alpha, l1_ratio=problem.l1_ratio, solver=solver)


def _inner_folds(problem: _Problem, training: Training) -> int | None:
    """For tuning within a fold: fewer than usual, unless summaries are at hand or the rows are few."""
    is_at_hand = problem.family is GAUSSIAN and training.parts is not None
    is_few = training.setup.roles.group or training.count < _INNER_FOLDS**2
    return None if is_at_hand or is_few else _INNER_FOLDS


def _cross_validated(
    problem: _Problem, training: Training, alphas: Floats, folds: int | None
) -> tuple[Floats, Floats, str]:
    """The mean held-out loss at each alpha, its standard error, and how the folds were made."""
    if problem.sample.summary.count < _FEWEST_ROWS_TO_TUNE:
        raise DataError(
            f"{counted(problem.sample.summary.count, 'row')} cannot tune a penalty. Give --alpha a number."
        )
    partition, splits = training.splits(folds, exact=False)
    formula, sums, masses = problem.sample.blueprint.formula, [], []
    with task("Tuning alpha", partition.count) as advance:
        for split in splits:
            assert split.held_share is not None
            held = split.held_share.sample(formula)
            path, _ = replace(problem, sample=split.training.sample(formula)).path(alphas)
            sums.append(problem.held_out_losses(held, path))
            masses.append(held.summary.root[0, 0] ** 2)
            advance(1)
    with np.errstate(invalid="ignore", over="ignore"):
        spread = np.std(np.array(sums) / np.array(masses)[:, None], axis=0) / max(len(sums) - 1, 1) ** 0.5
    return np.sum(sums, axis=0) / sum(masses), spread, f"{len(sums)} folds, {partition.described}"
