"""What each report shows, and in what order. Every format but JSON and CSV is written from these."""

from collections.abc import Callable
from typing import Any

from regcli.render.document import Document
from regcli.render.layouts.compare import compare_document
from regcli.render.layouts.diagnose import diagnose_document, index_document
from regcli.render.layouts.explore import explore_document
from regcli.render.layouts.fit import fit_document
from regcli.render.layouts.rows import clean_document, predict_document
from regcli.report.base import Report

__all__ = ["index_document", "report_document"]

LAYOUTS: dict[str, Callable[[Any], Document]] = {
    "clean": clean_document,
    "explore": explore_document,
    "fit": fit_document,
    "diagnose": diagnose_document,
    "compare": compare_document,
    "predict": predict_document,
}


def report_document(report: Report) -> Document:
    return LAYOUTS[report.command](report)
