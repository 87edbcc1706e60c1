"""What `explore` shows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from regcli.errors import counted
from regcli.render import document as doc
from regcli.render.document import Column, column, labels, section, table
from regcli.render.layouts import common
from regcli.render.spelling import datum, number
from regcli.report.explore import ColumnSummary, ExploreReport, Level

BLOCKS = " ▁▂▃▄▅▆▇█"
LONGEST_CELL = 28
MOST_HEAD_COLUMNS = 8  # with more, the first rows are turned on their side
ROWS_ON_THEIR_SIDE = 3
MOST_LEVELS = 6
MOST_PAIRS = 10
MOST_RELATIONS = 20
MOST_BY_CATEGORY, MOST_LEVELS_BY_CATEGORY = 5, 12
MOST_COLLINEAR = 5
BAR_LENGTH = 10
MEASURES = {"r": "Pearson's r without its sign", "eta": "the correlation ratio (eta)", "V": "Cramér's V"}


def explore_document(report: ExploreReport) -> doc.Document:
    def of_type(*types: str) -> list[ColumnSummary]:
        return [each for each in report.columns if each.type in types]

    types = ", ".join(
        f"{count:,} {kind}" for kind, count in Counter(each.type for each in report.columns).items()
    )
    guess = (
        "This guesses the target; name your own with --target."
        if report.fit_command and not report.target
        else ""
    )
    return [
        doc.Heading(f"Exploring {report.file}", level=1),
        doc.Paragraph(
            f"{common.rows_sentence(report)} {counted(len(report.columns), 'column')}: {types}.", True
        ),
        *section("First rows", _head(report)),
        *section("Numbers", _numbers(of_type("number"))),
        *section("Dates", _dates(of_type("date"))),
        *section("Categories and text", _categories(of_type("category", "text"))),
        *section("Strongest correlations", _correlations(report)),
        *section(f"Relation to {report.target}", _relations(report)),
        *section(f"{report.target} by category", _by_category(report)),
        *section("Findings", _findings(report)),
        *section("Try next", doc.Paragraph(guess, quiet=True), doc.Command(report.fit_command or "")),
        doc.Plots(),
    ]


def _short(text: str | None) -> str:
    return f"{text[: LONGEST_CELL - 1]}…" if text and len(text) > LONGEST_CELL else text or ""


def _head(report: ExploreReport) -> doc.Table:
    names = [each.name for each in report.columns]
    if len(names) > MOST_HEAD_COLUMNS:
        rows = enumerate(report.head[:ROWS_ON_THEIR_SIDE], 1)
        return table(
            Column("Column", names, "label"),
            *(Column(f"Row {at}", list(map(_short, row))) for at, row in rows),
        )
    cells = (
        Column(
            each.name,
            [_short(row[at]) for row in report.head],
            "number" if each.type == "number" else "label",
        )
        for at, each in enumerate(report.columns)
    )
    return doc.Table([Column("Row", [str(at + 1) for at in range(len(report.head))], "label"), *cells])


def _counts(rows: Sequence[ColumnSummary]) -> list[Column]:
    distinct = [f"{'~' * row.distinct_estimated}{row.distinct:,}" for row in rows]
    return [labels("Column", rows, "name"), column("Missing", rows, "missing"), Column("Distinct", distinct)]


def _histograms(rows: Sequence[ColumnSummary]) -> Column:
    def sketch(counts: Sequence[int]) -> str:
        return "".join(BLOCKS[math.ceil(count / max(counts) * (len(BLOCKS) - 1))] for count in counts)

    return Column("Histogram", [sketch(row.histogram) for row in rows], "bars")


def _numbers(rows: Sequence[ColumnSummary]) -> doc.Table:
    return table(
        *_counts(rows),
        column("Mean", rows, "mean"),
        column("SD", rows, "sd"),
        _histograms(rows),
        replace(column("Min", rows, "min", datum), fold_here=True),
        *(column(field.capitalize(), rows, field, datum) for field in ("q1", "median", "q3", "max")),
        column("Outliers", rows, "outliers"),
        footnote="An outlier lies more than 1.5 IQR beyond a quartile.",
    )


def _dates(rows: Sequence[ColumnSummary]) -> doc.Table:
    return table(
        *_counts(rows), labels("From", rows, "earliest"), labels("To", rows, "latest"), _histograms(rows)
    )


def _categories(rows: Sequence[ColumnSummary]) -> doc.Table:
    def commonest(row: ColumnSummary) -> str:
        levels = sorted(row.levels, key=lambda level: -level.count)[
            : MOST_LEVELS if row.type == "category" else 2
        ]
        more = ", …" if 0 < len(levels) < row.distinct else ""
        return ", ".join(f"{_short(level.value)} ({level.count:,})" for level in levels) + more

    kinds = Column("Type", [row.type for row in rows], "label", optional=True)
    name, *counts = _counts(rows)
    return table(name, kinds, *counts, Column("Commonest (rows)", list(map(commonest, rows)), "prose"))


def _sample_note(report: ExploreReport) -> str:
    return f" Spearman's is from a sample of {report.sample:,} rows." if report.sample else ""


def _correlations(report: ExploreReport) -> doc.Table:
    others = [pair for pair in report.correlations if report.target not in (pair.first, pair.second)]
    rows = others[:MOST_PAIRS]
    rest = f"The JSON report lists {len(report.correlations):,} pairs." if len(others) > len(rows) else ""
    return table(
        Column("Pair", [f"{row.first} and {row.second}" for row in rows], "label"),
        column("Pearson", rows, "pearson"),
        column("Spearman", rows, "spearman"),
        column("Rows", rows, "n"),
        footnote=(rest + _sample_note(report)).strip(),
    )


def _relations(report: ExploreReport) -> doc.Table:
    rows = report.relations[:MOST_RELATIONS]
    measures = " or ".join(dict.fromkeys(MEASURES[row.measure] for row in rows))
    event = f" {report.event} counts as 1." if report.event not in (None, "1") else ""
    rest = (
        f" The first {len(rows)} of {len(report.relations):,}." if len(rows) < len(report.relations) else ""
    )
    return table(
        labels("Column", rows, "name"),
        column("Strength", rows, "strength"),
        Column("", [BLOCKS[-2] * round(row.strength * BAR_LENGTH) for row in rows], "bars", optional=True),
        labels("Measure", rows, "measure"),
        column("Pearson", rows, "pearson"),
        column("Spearman", rows, "spearman"),
        footnote=f"Each column alone, from 0 to 1, by {measures}.{event}{rest}{_sample_note(report)}",
    )


def _by_category(report: ExploreReport) -> doc.Table:
    """Text categories before numbers that may be codes, each kind by its strength."""
    by_name = {each.name: each for each in report.columns}
    ranked = sorted(
        (by_name[relation.name] for relation in report.relations), key=lambda each: each.type == "number"
    )
    shown = [each for each in ranked if any(level.target_mean is not None for level in each.levels)]
    names: list[str] = []
    levels: list[Level] = []
    for each in shown[:MOST_BY_CATEGORY]:
        common_ones = sorted(each.levels, key=lambda level: -level.count)[:MOST_LEVELS_BY_CATEGORY]
        levels += [level for level in each.levels if level in common_ones]
        names += [each.name, *[""] * (len(common_ones) - 1)]
    some = f"{MOST_BY_CATEGORY} of {len(shown)} columns. " if len(shown) > MOST_BY_CATEGORY else ""
    cut = any(each.distinct > MOST_LEVELS_BY_CATEGORY for each in shown[:MOST_BY_CATEGORY])
    return table(
        Column("Column", names, "label"),
        Column("Level", [_short(level.value) for level in levels], "label"),
        column("Rows", levels, "count"),
        column(f"Share of {report.event}" if report.event else "Mean", levels, "target_mean"),
        Column("SD", ["" if report.event else number(level.target_sd) for level in levels]),
        footnote=(some + f"At most the {MOST_LEVELS_BY_CATEGORY} commonest levels of each." * cut).strip(),
    )


def _findings(report: ExploreReport) -> doc.Bullets:
    hidden = set([note for note in report.notes if note.id == "collinear"][MOST_COLLINEAR:])
    rest = (
        [f"The JSON report names {counted(len(hidden), 'more pair')} of columns that move together."]
        if hidden
        else []
    )
    return doc.Bullets([*(note.message for note in report.notes if note not in hidden), *rest])
