"""A table at a given width, laid out by rich. No number or name is ever cut short to fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import StringIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from regcli.render import document as doc

Span = tuple[str, str]  # text, and its style as rich names it
Line = list[Span]

STATUS_STYLES = {"PASS": "green", "NOTE": "cyan", "WARN": "bold yellow", "FAIL": "bold red", "SKIP": "dim"}
GAP = 2
NARROWEST_PROSE = 20
NARROWEST_LABELS = 10
_OWN_LINE = "\ue000"  # holds the place of a label too long for its column, since no cell can span others
_KEPT_SPACE = "\ue001"  # rich trims the spaces that line a number up with its starred neighbours
_RULES = "    \n    \n -- \n    \n -- \n    \n    \n    \n"


def table_lines(table: doc.Table, width: int, stroke: str) -> Iterator[Line]:
    first, *others = table.columns
    for place, part in enumerate(_parts(first, others, width)):
        yield from [[]] * bool(place)
        shown = replace(table, columns=[first, *part])
        yield from _grid(shown if len(part) == len(others) else _without_blank_rows(shown), width, stroke)


def _widest(column: doc.Column) -> int:
    return max(map(cell_len, [column.header, *column.cells]))


def _needed(columns: Sequence[doc.Column]) -> int:
    widths = (
        min(_widest(each), NARROWEST_PROSE) if each.kind == "prose" else _widest(each) for each in columns
    )
    return sum(widths) + GAP * len(columns)


def _parts(first: doc.Column, others: list[doc.Column], width: int) -> list[list[doc.Column]]:
    """The columns to set beside the row labels: all, or all but optional ones, or else a few at a time."""
    room = width - max(min(_widest(first), width // 3), cell_len(first.header))
    for spare in [column for column in reversed(others) if column.optional]:
        if _needed(others) > room:
            others = [column for column in others if column is not spare]
    if _needed(others) <= max(room, width - max(NARROWEST_LABELS, cell_len(first.header))):
        return [others]
    parts: list[list[doc.Column]] = [[]]
    for column in others:
        if parts[-1] and column.header and (_needed([*parts[-1], column]) > room or column.fold_here):
            parts.append([])
        parts[-1].append(column)
    return parts


def _without_blank_rows(table: doc.Table) -> doc.Table:
    body = len(table.columns[0].cells) - table.summary_rows
    filled = [place for place, (_, *cells) in enumerate(table.rows) if any(cells) or place >= body]
    return replace(
        table, columns=[replace(each, cells=[each.cells[at] for at in filled]) for each in table.columns]
    )


def _widths(columns: Sequence[doc.Column], width: int) -> list[int]:
    first, *others = columns
    widths = [min(_widest(first), max(width - _needed(others), cell_len(first.header), 1))]
    for place, column in enumerate(others):
        left_over = width - sum(widths) - GAP * len(widths) - _needed(others[place + 1 :])
        widths.append(max(min(_widest(column), left_over), _needed([column]) - GAP, 1))
    return widths


def _grid(table: doc.Table, width: int, stroke: str) -> Iterator[Line]:
    columns, widths = list(map(_with_spaces_kept, table.columns)), _widths(table.columns, width)
    rules = box.Box(_RULES.replace("-", stroke))
    grid = Table(box=rules, show_edge=False, pad_edge=False, padding=(0, 0, 0, GAP - 1), border_style="dim")
    for column, size in zip(columns, widths, strict=True):
        grid.add_column(
            Text(column.header),
            justify="right" if column.kind == "number" else "left",
            style="blue" if column.kind == "bars" else "",
            width=size,
            overflow="fold",
        )
    long_labels = iter([label for label in columns[0].cells if cell_len(label) > widths[0]])
    rows = [
        [f"{_OWN_LINE}\n", *(f"\n{cell}" for cell in cells)]
        if cell_len(label) > widths[0]
        else [label, *cells]
        for label, *cells in doc.Table(columns).rows
    ]
    body = len(rows) - table.summary_rows
    for section in filter(None, (rows[:body], rows[body:])):
        grid.add_section()
        for row in _cells(section, columns):
            grid.add_row(*row)
    console = Console(file=StringIO(), width=sum(widths) + GAP * len(widths), legacy_windows=False)
    for segments in console.render_lines(grid, pad=False):
        line = [(segment.text.replace(_KEPT_SPACE, " "), str(segment.style or "")) for segment in segments]
        yield [(next(long_labels), "")] if line and line[0][0].startswith(_OWN_LINE) else line


def _with_spaces_kept(column: doc.Column) -> doc.Column:
    if column.kind != "number":
        return column
    return replace(column, cells=[cell.replace(" ", _KEPT_SPACE) for cell in column.cells])


def _cells(rows: Sequence[Sequence[str]], columns: Sequence[doc.Column]) -> list[list[Text]]:
    """rich's cost is by the cell, so a column is one cell unless any wraps or has a colour of its own."""
    if not any(column.kind in ("prose", "status") for column in columns):
        return [[Text("\n".join(cells), no_wrap=True) for cells in zip(*rows, strict=True)]]
    styles = [STATUS_STYLES if column.kind == "status" else {} for column in columns]
    return [
        [Text(cell, own.get(cell.strip(), "")) for cell, own in zip(row, styles, strict=True)] for row in rows
    ]
