"""The report of `diagnose`."""

from dataclasses import dataclass, field
from typing import Literal

from regcli.report.base import IN_JSON_IF_SET
from regcli.report.fit import FitReport

Status = Literal["pass", "note", "warn", "fail", "skipped"]


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str
    status: Status
    message: str
    effect: float | None = None
    measure: str | None = None  # what `effect` is, such as "partial R²"
    fix: str | None = None  # a complete, shell-quoted command


@dataclass(frozen=True, kw_only=True)
class ResidualTest:
    response: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    id: str
    statistic: float | None
    p_value: float | None
    n: int
    sampled: bool = False


@dataclass(frozen=True, kw_only=True)
class VifRow:
    term: str
    gvif: float
    df: int
    vif: float  # gvif ** (1 / df), which compares between terms


@dataclass(frozen=True, kw_only=True)
class InfluenceRow:
    response: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    row: int
    cooks_d: float | None
    leverage: float
    studentized: float | None
    moves: str | None = None  # the coefficient that this row moves most
    dfbetas: float | None = None  # and by how many standard errors


@dataclass(frozen=True, kw_only=True, repr=False)
class DiagnoseReport(FitReport):
    command = "diagnose"
    main_table = "checks"

    status: Status  # the worst of the checks
    verdict: str  # one plain sentence on whether to trust the model
    checks: tuple[Check, ...]
    tests: tuple[ResidualTest, ...] = ()
    vif: tuple[VifRow, ...] = ()
    condition_number: float | None = None
    influence: tuple[InfluenceRow, ...] = ()


@dataclass(frozen=True, kw_only=True)
class FileOutcome:
    """One of several files diagnosed in one call."""

    file: str
    folder: str  # a safe name of its own, for its plots and its page
    report: DiagnoseReport | None = None
    error: str | None = None
