"""Checks on the errors: constant variance, independence and normality. Sizes come from every row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from regcli.arrays import Floats
from regcli.design.basis import BasisChange
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import (
    WARN_P,
    Floors,
    at_most,
    changed,
    command,
    skipped,
    with_target_function,
    worst,
)
from regcli.fitting.covariance import serial_sums, unsorted_by
from regcli.fitting.validation import FULL_LEVERAGE
from regcli.numerics.matrix import Gram, Matrix
from regcli.numerics.order import quantiles
from regcli.numerics.rows import Rows, add
from regcli.numerics.triangular import gram_root
from regcli.report.diagnose import Check, ResidualTest

Tests = Mapping[str, ResidualTest]

ERROR_RATIO = Floors(warn=1.10, fail=1.25)
SPREAD_RATIO = Floors(warn=1.5, fail=2.5)
CORRELATION = Floors(warn=0.1, fail=0.3)
_LEAST_SPREAD = 0.1  # of the mean: a line fitted to absolute residuals can go below zero
_SKEW, _KURTOSIS = 1.0, 2.0
_FEW_DOF = 50  # with more, the estimates are near enough normal whatever the errors are
_FORWARD_FOLDS = 5


def _p_value(tests: Tests, name: str) -> float | None:
    return tests[name].p_value if name in tests else None


def check_constant_variance(subject: Subject, tests: Tests) -> Check:
    if (p_value := _p_value(tests, "breusch_pagan")) is None:
        return skipped("constant_variance", "There is no predictor for the variance to change with.")
    error_ratio, term, spread_ratio = _variance_sizes(subject)
    by_errors, by_spread = (
        ERROR_RATIO.status(p_value, error_ratio),
        SPREAD_RATIO.status(p_value, spread_ratio),
    )
    status = worst([by_errors, by_spread])
    effect, measure = (
        (spread_ratio, "ratio of residual SDs")
        if by_spread == status
        else (error_ratio, "ratio of HC3 to classical error")
    )
    check = Check(
        id="constant_variance",
        status=status,
        effect=effect,
        measure=measure,
        message="No change in the residuals' spread was detected.",
    )
    if status == "pass":
        return check
    message = f"The residuals spread {spread_ratio:.2g} times as widely in some rows as in others"
    transformed, estimate = with_target_function(subject), subject.estimate
    remedies = " or ".join([*([f"modelling {transformed[0]}"] if transformed else []), "--weights auto"])
    if estimate.kind == "ols" and subject.options.se in (None, "classical"):
        message += f", and the classical error of {term} is off by a factor of {error_ratio:.2f}. HC3 errors allow for this; {remedies} may remove it."
        return replace(
            check,
            message=message,
            fix=command(subject, changed(subject, se="hc3"), subject.explicit.but(se="hc3", solver="auto")),
        )
    if estimate.kind == "ols":
        return replace(
            check,
            status="note",
            message=f"{message}. The {subject.options.se} errors allow for this, but prediction intervals do not.",
        )
    lad = changed(subject, model="lad")
    status = at_most(status, "note") if estimate.is_penalised else status
    return replace(
        check,
        status=status,
        message=f"{message}.",
        fix=command(subject, None if estimate.is_penalised else lad, transformed and transformed[1]),
    )


def _variance_sizes(subject: Subject) -> tuple[float, str, float]:
    """The worst slope's HC3 error against its classical one, that slope, and the fitted SD's 90th over its 10th percentile."""
    leverage_of, inverse, variance = subject.leverage, subject.inverse, subject.rss / subject.dof

    def sums(rows: Rows) -> tuple[Gram, Floats, float]:
        leverage = leverage_of(rows.x)
        free = np.where(leverage > FULL_LEVERAGE, 1, 1 - leverage)
        residuals = np.where(leverage > FULL_LEVERAGE, variance**0.5, np.abs(rows.y))
        sizes = residuals / np.sqrt(free)
        return (
            rows.x.scaled(residuals / free).gram(),
            rows.x.transposed_times(sizes * rows.extras["scale"]),
            sizes.sum(),
        )

    meat, pulled, total = subject.working.scan(sums, add)
    blueprint = subject.estimate.blueprint
    plain = BasisChange.to_plain(blueprint)(subject.sample.from_conditioned(inverse))
    slopes = [at for at in subject.sample.summary.kept if blueprint.column_terms[at].factors]
    units = plain[slopes] / np.abs(plain[slopes]).max(axis=1, keepdims=True)
    ratios = (
        np.linalg.norm(units @ (inverse.T @ gram_root(meat.array()).T), axis=1)
        / np.linalg.norm(units, axis=1)
        / variance**0.5
    )
    ratios = np.maximum(ratios, 1 / np.maximum(ratios, 1e-3))
    line = inverse @ (inverse.T @ pulled)
    percentiles = quantiles(
        subject.working.scan, lambda rows: [rows.x.times(line) / rows.extras["scale"]], [0.1, 0.9]
    )
    low, high = np.maximum(percentiles[0], _LEAST_SPREAD * total / subject.count)
    return float(ratios.max()), blueprint.column_names[slopes[ratios.argmax()]], float(high / low)


def check_independence(subject: Subject, tests: Tests) -> Check:
    if (p_value := _p_value(tests, "breusch_godfrey")) is None:
        return skipped("independence", "There are too few rows to test.")
    order, options = subject.order, subject.options
    serial = serial_sums(
        subject.working, lambda rows: Matrix.of_columns(rows.targets), 1, unsorted_by(order, subject.profile)
    )
    # At one lag, Bartlett's sum is the squares plus the products of neighbours.
    correlation = float(serial.total[0, 0] / subject.rss - 1)
    status, where = (
        CORRELATION.status(p_value, abs(correlation)),
        f"in order of {order}" if order else "in file order",
    )
    check = Check(
        id="independence",
        status=status,
        effect=abs(correlation),
        measure="lag-1 correlation",
        message=f"No correlation between residuals {where} was detected.",
    )
    if status == "pass":
        return check
    message = f"Neighbouring residuals {where} correlate at {correlation:.2f}"
    if options.se in ("hac", "cluster"):
        return replace(
            check, status="note", message=f"{message}. The {options.se} errors allow for dependence."
        )
    has_errors = subject.estimate.errors is not None
    if not has_errors and options.time and (options.cv or options.test_size):
        return replace(
            check, status="note", message=f"{message}. Validation forward in time allows for this."
        )
    forward = (
        {"time": order, "cv": options.cv if isinstance(options.cv, int) else _FORWARD_FOLDS, "group": None}
        if order
        else {}
    )
    least_squares = changed(subject, model="ols", quantile=None, se="hac", **forward) if has_errors else None
    fix = command(
        subject,
        changed(subject, se="hac", **forward),
        least_squares,
        changed(subject, **forward) if order else None,
    )
    if order is None:
        return replace(
            check,
            status="note",
            fix=fix,
            message=f"{message}. That matters only if the order means something; name it with --time.",
        )
    return replace(
        check,
        fix=fix,
        message=f"{message}, so standard errors and shuffled validation mislead. Use HAC errors, and validate forward in time.",
    )


def check_normality(subject: Subject, tests: Tests) -> Check:
    sd, count = (subject.rss / subject.count) ** 0.5, subject.count

    def powers(rows: Rows) -> Floats:
        values = rows.y / sd
        squares = values * values
        return np.array([values.sum(), squares @ values, squares @ squares])

    mean, third, fourth = (subject.working.scan(powers, add) / count).tolist()
    variance = max(1 - mean**2, 1e-12)
    skew = (third - 3 * mean + 2 * mean**3) / variance**1.5
    kurtosis = (fourth - 4 * mean * third + 6 * mean**2 - 3 * mean**4) / variance**2 - 3
    p_value = _p_value(tests, "jarque_bera" if tests["shapiro_wilk"].sampled else "shapiro_wilk")
    is_skewed = abs(skew) / _SKEW >= kurtosis / _KURTOSIS
    effect, measure = (abs(skew), "skew") if is_skewed else (kurtosis, "excess kurtosis")
    check = Check(
        id="normality",
        status="pass",
        effect=effect,
        measure=measure,
        message="No marked departure from normal residuals was detected.",
    )
    if p_value is None or p_value >= WARN_P or effect < (_SKEW if is_skewed else _KURTOSIS):
        return check
    is_small = subject.dof < _FEW_DOF and p_value < WARN_P / 2
    message = f"The residuals are {'skewed' if is_skewed else 'heavy-tailed'} (skew {skew:.2g}, excess kurtosis {kurtosis:.2g}). "
    message += (
        "With so few rows, p-values and intervals are unreliable."
        if is_small
        else "Tests of coefficients can bear this, but prediction intervals cannot."
    )
    transformed = with_target_function(subject) if is_skewed and skew > 0 else None
    resistant = changed(subject, model="huber", se=None, cluster=None, lags=None, solver="auto")
    return replace(
        check,
        status="warn" if is_small else "note",
        message=message,
        fix=command(subject, transformed and transformed[1], resistant),
    )
