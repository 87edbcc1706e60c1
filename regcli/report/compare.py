"""The report of `compare`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from regcli.report.base import NOT_IN_JSON, Report
from regcli.report.fit import Coefficient, Metrics, Scores, SolverInfo

if TYPE_CHECKING:
    from regcli.model import Model


@dataclass(frozen=True, kw_only=True)
class Candidate:
    name: str
    kind: str
    degree: int | None = None
    formula: str | None = None
    alpha: float | None = None
    parameters: float | None = None  # the measure of "simplest"
    rank: int | None = None
    metrics: Metrics | None = None
    train: Scores | None = None  # on its own rows, in the target's original unit
    cv: Scores | None = None  # for saved models, their scores on the file
    test: Scores | None = None
    overfit: bool = False
    solver: SolverInfo | None = None
    coefficients: tuple[Coefficient, ...] = ()
    error: str | None = None  # why it could not be fitted


@dataclass(frozen=True, kw_only=True)
class NestedTest:
    smaller: str
    larger: str
    test: str  # F or LR; with robust errors, Wald F or Wald
    df: int
    statistic: float
    p_value: float


@dataclass(frozen=True, kw_only=True, repr=False)
class CompareReport(Report):
    command = "compare"
    main_table = "candidates"

    target: str
    score: str  # the field of Scores that ranks them
    candidates: tuple[Candidate, ...]  # in the order given
    baseline: Candidate  # the mean alone
    best: Candidate
    reason: str
    fit_command: str | None
    information_comparable: bool  # whether the AICs and BICs that exist may be set side by side
    nested_tests: tuple[NestedTest, ...] = ()
    fitted: Model | None = field(default=None, metadata=NOT_IN_JSON)
