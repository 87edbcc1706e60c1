"""Fits that outliers cannot drag: quantiles, Huber's and Theil-Sen."""

from __future__ import annotations

import numpy as np

from regcli.errors import DataError, UsageError
from regcli.fitting.estimate import Estimate, for_many_passes
from regcli.fitting.sample import Sample
from regcli.notes import Note
from regcli.numerics.huber import huber
from regcli.numerics.quantile import quantile_regression
from regcli.numerics.theil_sen import theil_sen
from regcli.numerics.triangular import gram_root
from regcli.options import Options
from regcli.report.fit import SolverInfo


def robust_fit(sample: Sample, kind: str, options: Options, final: bool) -> Estimate:
    if kind == "theil-sen":
        return _theil_sen(sample, options)
    summary, quantile = sample.summary, None
    rows = for_many_passes(sample.conditioned)
    start = sample.to_conditioned(summary.coefficients[:, 0])
    if kind == "huber":
        fit = huber(rows, start, with_covariance=final)
        method, errors = "reweighted least squares", "Huber's asymptotic"
    else:
        quantile = options.quantile or 0.5
        fit = quantile_regression(rows, quantile, start, options.seed, with_covariance=final)
        method, errors = "interior point", "Powell's kernel sandwich"
    if final and not fit.converged:
        raise DataError(
            f"The {kind} fit did not converge in {fit.iterations} steps. "
            "Name fewer --features, or try another --model."
        )
    root = None if fit.covariance is None else sample.root_from_conditioned(gram_root(fit.covariance).T)
    message = (
        "So many rows are fitted exactly that the residuals have no spread to take standard errors from."
    )
    return Estimate(
        kind,
        sample,
        sample.from_conditioned(fit.coefficients)[:, None],
        root,
        dof=summary.count - summary.rank,
        errors=None if root is None else errors,
        quantile=quantile,
        solver=SolverInfo(name=method, iterations=fit.iterations, converged=fit.converged),
        notes=(Note("exact_fit", message),) if final and root is None else (),
    )


def _theil_sen(sample: Sample, options: Options) -> Estimate:
    if sample.blueprint.width != 2 or not sample.blueprint.formula.intercept:
        raise UsageError(
            "--model theil-sen fits a line in one predictor. "
            "Name one with --features, or use --model huber or lad."
        )
    if sample.summary.rank < 2:
        raise DataError(f"{sample.blueprint.column_names[1]} is constant, so no pair of rows has a slope.")
    x, y = np.concatenate(
        sample.design.collect(lambda rows: np.stack([rows.x.to_array()[:, 1], rows.y])), axis=1
    )
    fit = theil_sen(x, y, options.level, options.seed)
    message = (
        "There are too many pairs of rows to try all, so the slope is the median of a seeded sample of them."
    )
    return Estimate(
        "theil-sen",
        sample,
        np.array([[fit.intercept], [fit.slope]]),
        errors="Sen's interval, from ranks",
        slope_bounds=(fit.slope_low, fit.slope_high),
        notes=(Note("sampled", message),) if fit.sampled else (),
    )
