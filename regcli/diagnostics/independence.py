"""Independence: does each residual follow the one before?"""

from __future__ import annotations

from typing import Any

from regcli.diagnostics.fixes import changed, command
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import Floors, Measured, skipped
from regcli.fitting.covariance import serial_sums, unsorted_by
from regcli.numerics.distributions import f_p
from regcli.numerics.matrix import Matrix
from regcli.numerics.rows import Rows
from regcli.report.diagnose import Check, ResidualTest

FLOORS = Floors("lag-1 correlation", warn=0.1, fail=0.3)
_FORWARD_FOLDS = 5


def check_independence(subject: Subject, test: ResidualTest | None) -> Check:
    if test is None or test.statistic is None:
        return skipped("independence", "There are too few rows to test.")
    order, options, correlation = subject.order, subject.options, _lag_one_correlation(subject)
    measured = Measured("independence", FLOORS.measure, abs(correlation))
    status = FLOORS.status(_small_sample_p(test.statistic, test.n, subject.rank), abs(correlation))
    where = f"in order of {order}" if order else "in file order"
    if status == "pass":
        return measured.passed(f"correlation between residuals {where}")
    finding = f"Neighbouring residuals {where} correlate at {correlation:.2f}"
    if options.se in ("hac", "cluster"):
        return measured.found("note", f"{finding}. The errors allow for dependence.")
    if order is None:
        message = f"{finding}. That matters only if the order means something; name it with --time."
        return measured.found("note", message, command(subject, changed(subject, se="hac")))
    if subject.estimate.errors is None and options.time and (options.cv or options.test_size):
        return measured.found("note", f"{finding}. Validation forward in time allows for this.")
    harm = "so standard errors and shuffled validation mislead. Use HAC errors, and validate forward in time."
    return measured.found(status, f"{finding}, {harm}", _fix(subject))


def _lag_one_correlation(subject: Subject) -> float:
    unsorted = unsorted_by(subject.order, subject.profile)
    mean, squares = subject.residual_level

    def centred(rows: Rows) -> Matrix:
        return Matrix.of_columns(rows.targets - mean * rows.extras["scale"])

    # At one lag, Bartlett's sum is the squares plus the products of neighbours.
    total = serial_sums(subject.working, centred, 1, unsorted).total[0, 0]
    return float(total / squares - 1) if squares > 0 else 0.0


def _small_sample_p(statistic: float, rows: int, rank: int) -> float:
    """Breusch and Godfrey's test in its F form, since the chi-squared alarms too often in few rows."""
    dof = max(rows - rank - 1, 1)
    return f_p(dof * statistic / max(rows - statistic, 1e-9), 1, dof)


def _fix(subject: Subject) -> str | None:
    folds = subject.options.cv if isinstance(subject.options.cv, int) else _FORWARD_FOLDS
    forward: dict[str, Any] = {"time": subject.order, "cv": folds, "group": None}
    # A robust model's own errors assume independence, and only least squares has others to offer.
    least_squares = changed(subject, model="ols", quantile=None, solver="auto", se="hac", **forward)
    return command(
        subject,
        changed(subject, se="hac", **forward),
        least_squares if subject.estimate.errors and subject.is_linear else None,
        changed(subject, **forward),
    )
