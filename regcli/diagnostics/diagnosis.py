"""Runs the checks that suit a fit, and says why it skips the others."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property

from regcli.diagnostics.calibration import check_calibration, check_drift
from regcli.diagnostics.collinearity import check_collinearity
from regcli.diagnostics.dispersion import check_dispersion
from regcli.diagnostics.independence import check_independence
from regcli.diagnostics.influence import check_influence, influence_rows
from regcli.diagnostics.linearity import check_linearity
from regcli.diagnostics.normality import check_normality
from regcli.diagnostics.row_figures import Worst, worst_rows
from regcli.diagnostics.shown import Shown
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.variance import check_constant_variance
from regcli.diagnostics.verdicts import skipped
from regcli.fitting.collinearity import inflations
from regcli.options.fields import CHECKS, PENALISED, ROBUST
from regcli.report.diagnose import Check, InfluenceRow, ResidualTest, VifRow
from regcli.structs import struct

_LEAST_DOF = 3
_RANK_BASED = ("quantile", "lad", "theil-sen")

# check: (the kinds that it does not suit, why)
_UNSUITED: Mapping[str, tuple[tuple[tuple[str, ...], str], ...]] = {
    "linearity": ((("softmax",), "It needs one residual a row; see calibration."),),
    "independence": ((("softmax",), "It needs one residual a row."),),
    "constant_variance": (
        (("logistic", "softmax"), "The variance of a class follows from its probability."),
        (("poisson",), "The variance of a count follows its mean; see dispersion."),
        (_RANK_BASED, "This model does not assume it."),
    ),
    "normality": (
        (("logistic", "softmax", "poisson", *ROBUST, *PENALISED), "This model does not assume it."),
    ),
    "influence": (
        (("softmax",), "It needs one residual a row."),
        (ROBUST, "This model bounds the pull of outlying targets."),
    ),
    "dispersion": ((("logistic", "softmax"), "One class a row cannot be overdispersed."),),
}


@struct
class Diagnosis:
    subject: Subject

    @cached_property
    def shown(self) -> Shown:
        return Shown(self.subject)

    @cached_property
    def obstacle(self) -> str | None:
        """Why the residuals can say nothing at all."""
        subject = self.subject
        if subject.dof < _LEAST_DOF:
            return "There are too few rows beyond the number of coefficients."
        if subject.is_linear and subject.sample.summary.is_negligible(subject.rss, subject.formula.intercept):
            return "The fit is exact, so there are no residuals."
        return None

    @property
    def has_residuals(self) -> bool:
        return self.obstacle is None and self.subject.estimate.kind != "softmax"

    @cached_property
    def tests(self) -> dict[str, ResidualTest]:
        from regcli.diagnostics.residual_tests import residual_tests

        return residual_tests(self.shown) if self.has_residuals else {}

    @cached_property
    def vif(self) -> list[VifRow]:
        return [each.row for each in inflations(self.subject.sample)]

    @cached_property
    def worst(self) -> Worst:
        return worst_rows(self.subject)

    @cached_property
    def influence(self) -> list[InfluenceRow]:
        return [] if self._reason_to_skip("influence") else influence_rows(self.subject, self.worst)

    @cached_property
    def checks(self) -> list[Check]:
        subject = self.subject
        done: dict[str, Check] = {}
        runners: dict[str, Callable[[], Check]] = {
            "linearity": lambda: check_linearity(subject),
            "independence": lambda: check_independence(subject, self.tests.get("breusch_godfrey")),
            "collinearity": lambda: check_collinearity(subject, self.vif),
            "constant_variance": lambda: check_constant_variance(subject, self.tests.get("breusch_pagan")),
            "normality": lambda: check_normality(
                subject, self.tests["shapiro_wilk"], self.tests["jarque_bera"]
            ),
            "influence": lambda: check_influence(subject, self.influence),
        }
        if not subject.is_linear:
            runners["calibration"] = lambda: check_calibration(subject, done["linearity"])
            runners["dispersion"] = lambda: check_dispersion(subject)
        elif subject.is_saved and subject.estimate.kind not in ROBUST:
            runners["calibration"] = lambda: check_drift(subject)
        for name in filter(runners.__contains__, CHECKS):
            reason = self._reason_to_skip(name)
            done[name] = skipped(name, reason) if reason else runners[name]()
        return list(done.values())

    def _reason_to_skip(self, check: str) -> str | None:
        kind = self.subject.estimate.kind
        unsuited = next((reason for kinds, reason in _UNSUITED.get(check, ()) if kind in kinds), None)
        return unsuited or (None if check == "collinearity" and self.subject.dof > 0 else self.obstacle)
