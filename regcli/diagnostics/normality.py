"""Normality of the residuals. It matters for tests only when the rows are few."""

from __future__ import annotations

import numpy as np

from regcli.arrays import Floats
from regcli.diagnostics.fixes import command, with_huber, with_steadier_target
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import WARN_P, Measured
from regcli.numerics.rows import Rows, add
from regcli.report.diagnose import Check, ResidualTest

SKEW, KURTOSIS = 1.0, 2.0  # the sizes from which it is worth a word
FEW_DOF = 50  # with more, the estimates are near enough normal whatever the errors are


def check_normality(subject: Subject, shapiro_wilk: ResidualTest, jarque_bera: ResidualTest) -> Check:
    skew, kurtosis = _shape(subject)
    p_value = (jarque_bera if shapiro_wilk.sampled else shapiro_wilk).p_value
    is_skewed = abs(skew) / SKEW >= kurtosis / KURTOSIS
    measured = Measured("normality", *(("skew", abs(skew)) if is_skewed else ("excess kurtosis", kurtosis)))
    if p_value is None or p_value >= WARN_P or (abs(skew) < SKEW and kurtosis < KURTOSIS):
        return measured.passed("marked departure from normal residuals")
    shape = "skewed" if is_skewed else "heavy-tailed"
    finding = f"The residuals are {shape} (skew {skew:.1f}, excess kurtosis {kurtosis:.1f})."
    fix = command(
        subject, with_steadier_target(subject) if is_skewed and skew > 0 else None, with_huber(subject)
    )
    if subject.dof < FEW_DOF and p_value < WARN_P / 2:
        return measured.found(
            "warn", f"{finding} With so few rows, p-values and intervals are unreliable.", fix
        )
    return measured.found("note", f"{finding} Tests can bear this, but prediction intervals cannot.", fix)


def _shape(subject: Subject) -> tuple[float, float]:
    """Skew and excess kurtosis."""
    unit = (subject.rss / subject.count) ** 0.5

    def powers(rows: Rows) -> Floats:
        values = rows.y / unit
        squares = values * values
        return np.array([values.sum(), squares @ values, squares @ squares])

    mean, third, fourth = (subject.working.scan(powers, add) / subject.count).tolist()
    variance = max(1 - mean**2, 1e-12)
    skew = (third - 3 * mean + 2 * mean**3) / variance**1.5
    return skew, (fourth - 4 * mean * third + 6 * mean**2 - 3 * mean**4) / variance**2 - 3
