"""A report, or the outcomes of many files, as text in each format.

Layouts are imported when one is needed, so that JSON and CSV start sooner.
"""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from regcli.data.output import guard_formula
from regcli.report.base import Report, json_value

if TYPE_CHECKING:
    from regcli.render.document import Document
    from regcli.render.plots import Image
    from regcli.report.diagnose import FileOutcome

TEXT_WIDTH = 100


def render(report: Report, format: str, *, images: Sequence[Image] = (), raw_text: bool = False) -> str:
    """In table, json, csv, markdown, latex or html. Only HTML shows `images`; only CSV heeds `raw_text`."""
    if format == "json":
        return json.dumps(report.to_dict(), indent=2, allow_nan=False) + "\n"
    if format == "csv":
        return _csv(_main_table(report), raw_text)
    from regcli.render.layouts import report_document

    return _written(report_document(report), format, images)


def render_outcomes(
    outcomes: Sequence[FileOutcome], format: str, links: bool = False, *, raw_text: bool = False
) -> str:
    """With `links`, an HTML index points to the report.html in each file's folder."""
    reports = [outcome.report for outcome in outcomes if outcome.report]
    if format == "json":
        return "".join(json.dumps(report.to_dict(), allow_nan=False) + "\n" for report in reports)
    if format == "csv":
        return _csv(
            [{"file": report.file, **row} for report in reports for row in _main_table(report)], raw_text
        )
    from regcli.render.layouts.diagnose import index_document

    return _written(index_document(outcomes, links), format)


def as_text(report: Report) -> str:
    return render(report, "table")


def as_notebook_html(report: Report) -> str:
    return render(report, "notebook")


def _written(document: Document, format: str, images: Sequence[Image] = ()) -> str:
    from regcli.render import html, latex, markdown, text

    if format == "html":
        return html.as_page(document, images)
    if format == "table":
        return text.plain(text.Page(TEXT_WIDTH).lines(document))
    return {"notebook": html.as_fragment, "markdown": markdown.as_markdown, "latex": latex.as_latex}[format](
        document
    )


def _main_table(report: Report) -> list[dict[str, Any]]:
    rows = json_value(getattr(report, report.main_table))
    if isinstance(rows, Mapping):
        return [{"name": name, "count": count} for name, count in rows.items()]
    return [dict(_flattened(row)) for row in rows]


def _flattened(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """With keys such as cv.rmse. A list does not fit in a cell, and is left to JSON."""
    for key, value in row.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, value


def _csv(rows: Sequence[Mapping[str, Any]], raw_text: bool) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, bool):
            return json.dumps(value)
        return guard_formula(value) if isinstance(value, str) and not raw_text else value

    keys = dict.fromkeys(key for row in rows for key in row)
    parents = {key.rpartition(".")[0] for key in keys}  # null in some rows, and spread out in others
    header = [key for key in keys if key not in parents]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [header, *([cell(row.get(key)) for key in header] for row in rows)]
    )
    return text.getvalue()
