"""A fit's figures on its own rows."""

from __future__ import annotations

import math
import operator
from dataclasses import replace

import numpy as np

from regcli.arrays import Floats
from regcli.fitting.estimate import Estimate
from regcli.fitting.inference import finite, wald_test
from regcli.fitting.scoring import Tally, pinball, tally
from regcli.model.equation import Equation
from regcli.numerics.distributions import f_p
from regcli.numerics.families import POISSON
from regcli.numerics.rows import Rows
from regcli.report.fit import Metrics


def residual_squares(estimate: Estimate) -> float:
    summary = estimate.sample.summary
    is_optimum = estimate.kind == "ols" and (estimate.solver is None or estimate.solver.distance is None)
    return summary.rss if is_optimum else float(summary.squared_errors(estimate.doubles)[0])


def is_exact(estimate: Estimate) -> bool:
    summary = estimate.sample.summary
    return estimate.kind == "ols" and summary.is_negligible(summary.rss, estimate.blueprint.formula.intercept)


def linear_metrics(estimate: Estimate) -> Metrics:
    """On the scale that the target is modelled on."""
    summary, intercept = estimate.sample.summary, estimate.blueprint.formula.intercept
    count, rss, total = summary.count, residual_squares(estimate), summary.total_squares(intercept)
    r2 = 1 - rss / total if total else None
    metrics = Metrics(
        n=count, r2=r2, rmse=math.sqrt(rss / count), mse=rss / count, rss=rss, loss=_pinball_loss(estimate)
    )
    if estimate.is_penalised:
        return metrics
    slopes, dof = summary.rank - intercept, count - summary.rank
    metrics = replace(metrics, df_model=slopes, df_residual=dof)
    if estimate.kind != "ols":
        return metrics
    metrics = replace(
        metrics,
        adj_r2=None if r2 is None else 1 - (1 - r2) * (count - intercept) / dof,
        sigma=math.sqrt(rss / dof),
    )
    if is_exact(estimate):
        return metrics
    if slopes and estimate.root is not None:
        f = (total - rss) / slopes / (rss / dof) if estimate.errors == "classical" else _wald_f(estimate)
        metrics = replace(metrics, f=f, f_p_value=None if f is None else f_p(f, slopes, estimate.dof or dof))
    log_likelihood = -count / 2 * (math.log(2 * math.pi * rss / count) + 1) + summary.log_scale[0]
    return _with_likelihood(metrics, log_likelihood, summary.rank)


def _wald_f(estimate: Estimate) -> float | None:
    found = wald_test(estimate, estimate.blueprint.formula.terms)
    return None if found is None else found[0] / found[1]


def _pinball_loss(estimate: Estimate) -> float | None:
    quantile, coefficients = estimate.quantile, estimate.doubles[:, 0]
    if quantile is None:
        return None

    def sums(rows: Rows) -> Floats:
        losses = pinball(rows.y - rows.x.times(coefficients), quantile)
        return np.array([rows.weighted(losses).sum(), rows.weighted(np.ones(rows.size)).sum()])

    loss, mass = estimate.sample.design.scan(sums, operator.add)
    return float(loss / mass)


def _with_likelihood(metrics: Metrics, log_likelihood: float, parameters: int) -> Metrics:
    return replace(
        metrics,
        log_likelihood=finite(log_likelihood),
        aic=finite(2 * parameters - 2 * log_likelihood),
        bic=finite(math.log(metrics.n) * parameters - 2 * log_likelihood),
    )


def likelihood_tally(estimate: Estimate, equation: Equation) -> Tally:
    equation = replace(equation, root=None)

    def summarise(rows: Rows) -> Tally:
        eta = rows.linear(equation.coefficients)
        more = _count_terms(rows, eta) if equation.kind == "poisson" else {}
        return tally(equation, eta, rows.y, rows.weights, **more)

    return estimate.sample.design.scan(summarise, operator.add)


def _count_terms(rows: Rows, eta: Floats) -> dict[str, Floats]:
    """What a Poisson fit's dispersion, likelihood and null deviance are summed from."""
    y, mean, offset = (
        rows.y,
        POISSON.mean(eta)[0],
        np.zeros(rows.size) if rows.offset is None else rows.offset,
    )
    return {
        "pearson": (y - mean) ** 2 / np.maximum(mean, np.finfo(float).tiny),
        "minus_log_likelihood": POISSON.loss(eta, y) + POISSON.constant(y),
        "exposure": np.exp(offset),
        "log_rates": y * (np.log(np.where(y > 0, y, 1)) - offset),
        "fractions": y != np.rint(y),
    }


def likelihood_metrics(estimate: Estimate, found: Tally) -> Metrics:
    summary, sums, scores = estimate.sample.summary, found.sums, found.scores("")
    outputs, deviance = estimate.family.outputs, float(found.sums["deviance"])
    parameters, dispersion = summary.rank * outputs, None
    if estimate.kind == "poisson":
        events = found.mean * found.mass
        null_deviance = 2 * (sums["log_rates"] - events * math.log(events / sums["exposure"]))
        log_likelihood = math.nan if sums["fractions"] else -sums["minus_log_likelihood"]
        dispersion = sums["pearson"] / max(found.count - (1 if estimate.is_penalised else parameters), 1)
    else:
        null_deviance, log_likelihood = 2 * float(found.mean_only().sums["log_loss"]), -deviance / 2
    metrics = Metrics(
        n=found.count,
        deviance=deviance,
        null_deviance=null_deviance,
        pseudo_r2=1 - deviance / null_deviance if null_deviance > 0 else None,
        dispersion=dispersion,
        **{name: getattr(scores, name) for name in ("rmse", "mse", "accuracy", "auc", "log_loss")},
    )
    if estimate.is_penalised:
        return metrics
    slopes = parameters - outputs * estimate.blueprint.formula.intercept
    return _with_likelihood(
        replace(metrics, df_model=slopes, df_residual=found.count - parameters), log_likelihood, parameters
    )
