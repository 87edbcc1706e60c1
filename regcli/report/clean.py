"""The report of `clean`."""

from dataclasses import dataclass

from regcli.report.base import RowsReport


@dataclass(frozen=True, kw_only=True)
class Change:
    """What one step did."""

    step: str
    column: str | None = None
    cells: int | None = None
    rows: int | None = None
    detail: str = ""


@dataclass(frozen=True, kw_only=True, repr=False)
class CleanReport(RowsReport):
    command = "clean"
    main_table = "changes"

    changes: tuple[Change, ...] = ()
    files: tuple[str, ...] = ()  # those written
