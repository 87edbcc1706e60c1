"""Calibration: among rows with like predictions, do the outcomes match them on average?"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from regcli.arrays import Floats
from regcli.design.terms import Term, polynomial
from regcli.diagnostics.fixes import changed, command, with_formula
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import Floors, Measured, skipped
from regcli.numerics.distributions import chi2_p, f_p
from regcli.numerics.order import quantiles
from regcli.numerics.rows import Rows, add
from regcli.report.diagnose import Check

PROBABILITY_GAP = Floors("mean gap", warn=0.03, fail=0.08)
COUNT_GAP = Floors("mean relative gap", warn=0.05, fail=0.15)
DRIFT = Floors("share of squared error", warn=0.02, fail=0.10)
_BINS = 10
_LEAST_BIN_VARIANCE = 3.0  # neighbouring bins are joined up to it, for the chi-squared approximation
_MOST_TO_CROSS = 6  # predictors whose products a fix may add
_SAME_PREDICTION = 1 + 1e-9  # equal rows must share a bin, whatever order BLAS added their terms in


def check_calibration(subject: Subject, linearity: Check) -> Check:
    found = _worst_gap(subject)
    if found is None:
        return skipped(
            "calibration", "There are too few rows, or too few different predictions, to put in bins."
        )
    floors, (p_value, gap) = _floors(subject), found
    status, measured = floors.status(p_value, gap), Measured("calibration", floors.measure, gap)
    if status == "pass":
        return measured.passed("gap between predicted and observed rates")
    miss = (
        f"counts are off by {gap:.0%}" if floors is COUNT_GAP else f"shares are off by {gap * 100:.1f} points"
    )
    message = f"Among rows with like predictions, the observed {miss} on average."
    return measured.found(status, message, _fix(subject, linearity))


def _floors(subject: Subject) -> Floors:
    return COUNT_GAP if subject.estimate.kind == "poisson" else PROBABILITY_GAP


def _worst_gap(subject: Subject) -> tuple[float, float] | None:
    """Hosmer and Lemeshow's p-value for the worst class, and its gap. Counts keep their dispersion."""
    is_count, by_class = subject.estimate.kind == "poisson", _bin_sums(subject)
    dispersion = subject.residual_variance if is_count else 1
    # A fit to these same rows has used up some of their freedom.
    used = 0 if subject.is_saved else 1
    results = []
    for mass, expected, observed, variance in map(_joined, by_class):
        if len(mass) > 2 * used and variance.all():
            statistic = float(np.sum((observed - expected) ** 2 / variance)) / dispersion
            gap = float(np.abs(observed - expected).sum() / (expected if is_count else mass).sum())
            results.append((chi2_p(statistic, len(mass) - used) * len(by_class), gap))
    return min(results, default=None)


def _bin_sums(subject: Subject) -> Floats:
    """By class and tenth of its predictions: the weights, predictions, outcomes and variances."""
    family, coefficients, design = subject.estimate.family, subject.estimate.doubles, subject.sample.design

    def means(rows: Rows) -> Floats:
        return family.mean(rows.linear(coefficients))

    cuts = _SAME_PREDICTION * quantiles(
        design.scan, lambda rows: list(means(rows)), np.arange(1, _BINS) / _BINS
    )

    def sums(rows: Rows) -> Floats:
        mean = means(rows)
        values = rows.weighted(
            np.stack([np.ones_like(mean), mean, family.observed(rows.y), family.variance(mean)], 1)
        )
        bins = map(np.searchsorted, cuts, mean)
        return np.array(
            [[np.bincount(at, each, _BINS) for each in own] for at, own in zip(bins, values, strict=True)]
        )

    return design.scan(sums, add)


def _joined(sums: Floats) -> Floats:
    joined = [sums[:, 0].copy()]
    for column in sums.T[1:]:
        if joined[-1][-1] < _LEAST_BIN_VARIANCE:
            joined[-1] += column
        else:
            joined.append(column.copy())
    if len(joined) > 1 and joined[-1][-1] < _LEAST_BIN_VARIANCE:
        joined[-2:] = [joined[-2] + joined[-1]]
    return np.array(joined).T


def _fix(subject: Subject, linearity: Check) -> str | None:
    if subject.is_saved:
        return _refit_command(subject)
    if isinstance(subject.options.alpha, float):  # a strong penalty pulls every prediction towards the mean
        return command(subject, changed(subject, alpha="auto"))
    for terms in _richer_terms(subject):
        richer = subject.refitted(terms)
        found = _worst_gap(richer) if richer else None
        if richer and (found is None or _floors(subject).status(*found) == "pass"):
            return command(subject, with_formula(subject, richer.formula))
    squares = subject.formula.with_terms((*subject.formula.terms, *next(_richer_terms(subject))))
    return linearity.fix or command(subject, with_formula(subject, squares))


def _richer_terms(subject: Subject) -> Iterator[list[Term]]:
    """Ever larger sets of powers and products."""
    variables = subject.formula.variables
    distinct = {
        each: 2 if each.is_category else subject.profile.number(each.column).distinct for each in variables
    }
    for degree in (2, 3, 4):
        highest = {variable: max(min(degree, count - 1), 1) for variable, count in distinct.items()}
        yield polynomial(highest, 1)
        if len(variables) <= _MOST_TO_CROSS:
            yield polynomial(highest, 2)


def _refit_command(subject: Subject) -> str | None:
    return command(subject, with_formula(subject, subject.formula))


def check_drift(subject: Subject) -> Check:
    """For a saved linear model: could the same terms, refitted, explain its errors on these rows?"""
    variance = max(subject.rss - subject.drift_squares, 1e-16 * subject.rss) / subject.dof
    share = max(1 - variance / (subject.rss / subject.count), 0)
    p_value = f_p(subject.drift_squares / subject.rank / variance, subject.rank, subject.dof)
    status, measured = DRIFT.status(p_value, share), Measured("calibration", DRIFT.measure, share)
    if status == "pass":
        return measured.passed("drift from the saved coefficients")
    message = (
        f"The saved model does not suit these rows: a refit would remove {share:.0%} of its squared error."
    )
    return measured.found(status, message, _refit_command(subject))
