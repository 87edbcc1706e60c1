"""Whether predictions match outcomes on average, and whether counts vary as a Poisson's do."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from regcli.arrays import Floats
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import WARN_P, Floors, changed, command, skipped, with_formula
from regcli.fitting.outcome import OVERDISPERSED
from regcli.numerics.distributions import chi2_p, f_p
from regcli.numerics.order import quantiles
from regcli.numerics.rows import Rows, add
from regcli.report.diagnose import Check

PROBABILITY_GAP = Floors(warn=0.03, fail=0.08)
COUNT_GAP = Floors(warn=0.05, fail=0.15)
DRIFT = Floors(warn=0.02, fail=0.10)
DISPERSION = Floors(warn=OVERDISPERSED, fail=3.0)
_BINS = 10
_LEAST_BIN_VARIANCE = 3.0  # neighbouring bins are joined up to it, for the chi-squared approximation


@dataclass(frozen=True)
class Bins:
    """Sums over the rows in each tenth of the predictions, for one class or for counts."""

    mass: Floats
    expected: Floats
    observed: Floats
    variance: Floats


def binned(subject: Subject) -> list[Bins]:
    family, coefficients, design = subject.estimate.family, subject.estimate.doubles, subject.sample.design

    def means(rows: Rows) -> Floats:
        return family.mean(rows.x.times(coefficients) + (0 if rows.offset is None else rows.offset))

    # Rounded, so that equal rows share a bin whatever order BLAS added their terms in.
    cuts = quantiles(design.scan, lambda rows: list(means(rows)), np.arange(1, _BINS) / _BINS) * (1 + 1e-9)

    def sums(rows: Rows) -> Floats:
        mean, weights = means(rows), rows.weighted(np.ones(rows.size))
        columns = zip(cuts, mean, family.observed(rows.y), family.variance(mean), strict=True)
        return np.array(
            [
                [
                    np.bincount(np.searchsorted(edges, own), weights * values, _BINS)
                    for values in (1, own, seen, variance)
                ]
                for edges, own, seen, variance in columns
            ]
        )

    return [Bins(*_joined(each)) for each in design.scan(sums, add)]


def _joined(sums: Floats) -> Floats:
    joined = [sums[:, 0]]
    for column in sums.T[1:]:
        joined = (
            [*joined, column] if joined[-1][3] >= _LEAST_BIN_VARIANCE else [*joined[:-1], joined[-1] + column]
        )
    if len(joined) > 1 and joined[-1][3] < _LEAST_BIN_VARIANCE:
        joined = [*joined[:-2], joined[-2] + joined[-1]]
    return np.array(joined).T


def check_calibration(subject: Subject, bins: list[Bins], linearity: Check) -> Check:
    """Hosmer and Lemeshow's test, for each class; counts are allowed their dispersion."""
    is_count, is_saved = subject.estimate.kind == "poisson", subject.training is None
    dispersion = max(subject.rss / subject.dof, 1) if is_count else 1
    results = []
    for each in bins:
        # A fit to these same rows has used up some of their freedom.
        if (df := len(each.mass) - (0 if is_saved else 1)) > 0 + (not is_saved) and each.variance.all():
            gaps = each.observed - each.expected
            p_value = chi2_p(float(np.sum(gaps**2 / each.variance)) / dispersion, df) * len(bins)
            results.append(
                (p_value, float(np.abs(gaps).sum() / (each.expected if is_count else each.mass).sum()))
            )
    if not results:
        return skipped(
            "calibration",
            "The predictions take too few values, or there are too few rows, to compare in bins.",
        )
    p_value, gap = min(results)
    status = (COUNT_GAP if is_count else PROBABILITY_GAP).status(p_value, gap)
    check = Check(
        id="calibration",
        status=status,
        effect=gap,
        measure="mean gap",
        message="No gap between predicted and observed rates was detected.",
    )
    if status == "pass":
        return check
    size = f"{gap:.0%}" if is_count else f"{gap * 100:.1f} percentage points"
    message = f"Among rows with like predictions, the observed {'counts' if is_count else 'shares'} are off by {size} on average."
    alpha, degree = subject.estimate.alpha, subject.formula.degree
    weaker = changed(subject, alpha=float(f"{alpha / 10:.3g}")) if alpha else None
    richer = changed(subject, degree=min(degree + 1, 6), interactions=True)
    fix = (
        _refit(subject)
        if is_saved
        else linearity.fix
        or command(
            subject,
            weaker,
            richer,
            changed(
                subject,
                formula=None,
                target=(subject.formula.targets[0].column,),
                features=subject.formula.features,
                degree=degree + 1,
                interactions=True,
            ),
        )
    )
    return replace(check, message=message, fix=fix)


def _refit(subject: Subject) -> str | None:
    return command(subject, with_formula(subject, subject.formula))


def check_drift(subject: Subject) -> Check:
    """For a saved linear model: could the same terms, refitted, explain its errors on these rows?"""
    left = max(subject.rss - subject.drift_squares, 1e-16 * subject.rss) / subject.dof
    share = max(1 - left / (subject.rss / subject.count), 0)
    status = DRIFT.status(f_p(subject.drift_squares / subject.rank / left, subject.rank, subject.dof), share)
    check = Check(
        id="calibration",
        status=status,
        effect=share,
        measure="share of squared error",
        message="No drift from the saved coefficients was detected.",
    )
    message = f"The saved coefficients do not suit these rows: a refit would remove {share:.0%} of the squared error."
    return check if status == "pass" else replace(check, message=message, fix=_refit(subject))


def check_dispersion(subject: Subject) -> Check:
    dispersion, p_value = subject.rss / subject.dof, chi2_p(subject.rss, subject.dof)
    status = DISPERSION.status(p_value, dispersion)
    check = Check(
        id="dispersion",
        status=status,
        effect=dispersion,
        measure="dispersion",
        message="No overdispersion was detected.",
    )
    message = f"The counts vary {dispersion:.4g} times as much as a Poisson's"
    if dispersion < 1 / OVERDISPERSED and 1 - p_value < WARN_P and subject.estimate.errors == "classical":
        return replace(
            check,
            status="note",
            message=f"{message}, so classical errors are too large.",
            fix=command(subject, changed(subject, se="hc0")),
        )
    if status == "pass":
        return check
    if subject.estimate.errors != "classical":
        return replace(
            check,
            status="note",
            message=f"{message}. No classical error is reported, but the likelihood and AIC assume a Poisson.",
        )
    return replace(
        check,
        message=f"{message}, so classical errors are {dispersion**0.5:.2g} times too small.",
        fix=command(subject, changed(subject, se="hc0")),
    )
