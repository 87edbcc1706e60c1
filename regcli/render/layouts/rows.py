"""What `clean` and `predict` say about the rows they wrote."""

from regcli.errors import counted, listing
from regcli.render import document as doc
from regcli.render.layouts import common
from regcli.render.spelling import number
from regcli.report.clean import CleanReport
from regcli.report.predict import PredictReport


def clean_document(report: CleanReport) -> doc.Document:
    changes, rows = report.changes, report.rows
    where = f" to {listing(report.files)}" if report.files else ""
    table = doc.table(
        doc.labels("Step", changes, "step"),
        doc.labels("Column", changes, "column"),
        doc.column("Cells", changes, "cells"),
        doc.column("Rows", changes, "rows"),
        doc.labels("Detail", changes, "detail", "prose"),
    )
    return [
        doc.Heading(f"Cleaned: {report.file}", level=1),
        doc.Paragraph(f"{counted(rows.read, 'row')} read, {rows.used:,} written{where}."),
        *doc.section("Changes", table),
        *common.notes_section(report),
    ]


def predict_document(report: PredictReport) -> doc.Document:
    flags = [
        (flag.replace("_", " ").capitalize(), number(count))
        for flag, count in report.flags.items()
        if flag and count
    ]
    by_target = common.figures_table({part.name: part.test for part in report.responses})
    return [
        doc.Heading(f"Predictions: {report.file}", level=1),
        doc.Paragraph(f"{report.rows.used:,} of {counted(report.rows.read, 'row')} predicted."),
        *doc.section("Flagged rows", doc.facts(*flags)),
        *doc.section("Scores", *(common.scores_blocks(report.scores) if report.scores else [by_target])),
        *common.notes_section(report),
        *common.gates_section(report),
    ]
