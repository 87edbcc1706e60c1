"""The report of `predict`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from regcli.report.base import RowsReport
from regcli.report.fit import Part, Scores


@dataclass(frozen=True, kw_only=True, repr=False)
class PredictReport(RowsReport):
    command = "predict"
    main_table = "flags"

    flags: Mapping[str, int]  # rows by flag
    scores: Scores | None = None  # where the file has the target
    responses: tuple[Part, ...] = ()  # the same, as `test`, for each of several targets
