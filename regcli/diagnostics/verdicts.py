"""How evidence and size become a status, and the statuses a verdict."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from regcli.errors import listing
from regcli.report.diagnose import Check, Status
from regcli.structs import struct

# Several checks can raise a false alarm. Together they should warn under 5% and fail under 1% of sound fits.
WARN_P = 0.0125
FAIL_P = 0.00125
SEVERITY: Mapping[Status, int] = {"skipped": 0, "pass": 1, "note": 2, "warn": 3, "fail": 4}


@struct
class Floors:
    """The sizes from which a fault matters: in a large file any test is significant."""

    measure: str
    warn: float
    fail: float

    def status(self, p_value: float, size: float) -> Status:
        if p_value < FAIL_P and size >= self.fail:
            return "fail"
        return "warn" if p_value < WARN_P and size >= self.warn else "pass"


@struct
class Measured:
    """A check with its size, on the way to a status."""

    id: str
    measure: str
    effect: float | None

    def passed(self, fault: str) -> Check:
        return self.found("pass", f"No {fault} was detected.")

    def found(self, status: Status, message: str, fix: str | None = None) -> Check:
        return Check(
            id=self.id, status=status, message=message, effect=self.effect, measure=self.measure, fix=fix
        )


def skipped(check: str, reason: str) -> Check:
    return Check(id=check, status="skipped", message=reason)


def worst(statuses: Sequence[Status]) -> Status:
    return max(statuses, key=SEVERITY.__getitem__)


def verdict(checks: Sequence[Check]) -> str:
    def named(status: Status) -> str:
        return listing(check.id.replace("_", " ") for check in checks if check.status == status)

    if failed := named("fail"):
        return f"Do not trust this model as it stands: it fails on {failed}."
    if warned := named("warn"):
        return f"Use this model with care: see {warned}."
    if sum(check.status != "skipped" for check in checks) <= 1:
        return "Too little could be checked to say whether to trust this model."
    return "No problem was detected that should stop you using this model."
