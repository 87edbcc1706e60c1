"""What each report shows, and in what order. Every format but JSON and CSV is written from these."""

import importlib

from regcli.render.document import Document
from regcli.report.base import Report, RowsReport


def report_document(report: Report) -> Document:
    """Only the report's own layout is imported."""
    module = "rows" if isinstance(report, RowsReport) else report.command
    return getattr(importlib.import_module(f"{__name__}.{module}"), f"{report.command}_document")(report)
