"""Least squares from the summary."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from regcli.arrays import Floats
from regcli.design.view import Chunk
from regcli.errors import DataError
from regcli.fitting.estimate import Estimate
from regcli.fitting.ledger import summarise
from regcli.fitting.sample import Sample
from regcli.numerics.rows import Rows, add
from regcli.report.fit import SolverInfo

_POLISHED_CELLS = 300_000  # extended precision has no BLAS, so it is for tables where it takes milliseconds
_NORMAL_INFLATION = 1e7  # the normal equations then keep fewer than about eight digits
_LEAST_SQUARED_RESIDUAL = 1e-8  # of the mean: zero has no logarithm


def least_squares(sample: Sample) -> Estimate:
    return with_classical_errors(Estimate("ols", sample, sample.summary.coefficients))


def with_classical_errors(estimate: Estimate) -> Estimate:
    summary = estimate.sample.summary
    dof = summary.count - summary.rank
    sigma = (summary.rss / dof) ** 0.5
    return replace(
        estimate, root=summary.spread_out(summary.inverse * sigma), dof=dof, sigma=sigma, errors="classical"
    )


def normal_equations(sample: Sample) -> Estimate:
    summary = sample.summary
    has_lost_column = summary.rank < np.count_nonzero(summary.floor[: summary.width])
    if summary.inflation > _NORMAL_INFLATION or has_lost_column:
        raise DataError(
            "The normal equations would lose the answer, because the columns are too nearly collinear. "
            "Use --solver qr, or leave --solver out."
        )
    upper = summary.upper
    solution = np.linalg.solve(upper.T @ upper, upper.T @ summary.root[summary.kept, summary.width :])
    return with_classical_errors(
        Estimate("ols", sample, summary.spread_out(solution), solver=SolverInfo(name="normal"))
    )


def polished(estimate: Estimate) -> Estimate:
    """A step of refinement in extended precision, for the digits that the change to plain powers cancels."""
    sample, summary = estimate.sample, estimate.sample.summary
    if (sample.design.view.table.row_count or 0) * summary.width > _POLISHED_CELLS:
        return estimate
    coefficients = estimate.coefficients[:, 0].astype(np.longdouble)

    def extended(chunk: Chunk) -> Chunk:
        return replace(chunk, matrix=chunk.matrix.astype(np.longdouble))

    def gradient(rows: Rows) -> Floats:
        return rows.x.transposed_times(rows.weighted(rows.y - rows.x.times(coefficients)))

    pull = replace(sample.design, view=sample.design.view.then(extended)).scan(gradient, add)
    step = summary.inverse @ (summary.inverse.T @ pull[summary.kept].astype(float))
    return replace(estimate, coefficients=(coefficients + summary.spread_out(step))[:, None])


def feasible_weights(sample: Sample) -> tuple[Sample, Floats]:
    """The sample weighted by its fitted variance, and the coefficients of that variance's logarithm.

    The log of the squared residuals is regressed on the same terms. The weights have geometric mean 1.
    """
    summary = sample.summary
    coefficients, least = summary.coefficients[:, 0], _LEAST_SQUARED_RESIDUAL * summary.rss / summary.count
    if not least:
        raise DataError("The fit is exact, so --weights auto has no variance to estimate. Leave it out.")

    def sums(rows: Rows) -> tuple[Floats, Floats]:
        logs = np.log(np.maximum((rows.y - rows.x.times(coefficients)) ** 2, least) / least)
        return rows.x.transposed_times(logs), rows.x.transposed_times(np.ones(rows.size))

    with_logs, with_ones = sample.design.scan(sums, add)
    to_logs, to_ones = (
        summary.spread_out(summary.solve(summary.inverse.T @ each[summary.kept]))
        for each in (with_logs, with_ones)
    )
    # Without an intercept the constant is only projected, which still takes the target's unit out.
    log_variance = to_logs - to_ones * (with_ones @ to_logs) / (with_ones @ to_ones)
    return reweighted(sample, log_variance), log_variance


def reweighted(sample: Sample, log_variance: Floats) -> Sample:
    design = sample.design.mapped(lambda rows: replace(rows, weights=np.exp(-rows.x.times(log_variance))))
    return Sample(sample.blueprint, design, summarise(sample.blueprint, design).summary())
