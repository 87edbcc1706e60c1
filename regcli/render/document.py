"""What a reader sees of a report, in no particular format. All text in it is plain and unescaped."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal

from regcli.render.spelling import number
from regcli.structs import struct

if TYPE_CHECKING:
    from regcli.report.diagnose import Status

STATUS_WORDS: dict[str, str] = {
    "pass": "PASS",
    "note": "NOTE",
    "warn": "WARN",
    "fail": "FAIL",
    "skipped": "SKIP",
}


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2, 3] = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    quiet: bool = False


@dataclass(frozen=True)
class Command:
    """To be copied, so it is never broken across lines."""

    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Key figures, each a label and a value."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Verdict:
    status: Status
    subject: str
    message: str
    fix: str | None = None


@struct
class Column:
    """A label or a number is never cut or wrapped, but prose may be. `bars` are block characters."""

    header: str
    cells: Sequence[str]
    kind: Literal["number", "label", "prose", "status", "bars"] = "number"
    optional: bool = False  # left out of a terminal too narrow for it
    fold_here: bool = False  # a good place to split a table that is too wide
    links: Sequence[str | None] = ()


@struct
class Table:
    columns: Sequence[Column]  # the first names the rows
    footnote: str = ""
    summary_rows: int = 0  # the last rows, set off by a rule

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


@struct
class Plots:
    """Where the pictures go, in a format that has them."""


Block = Heading | Paragraph | Command | Bullets | Facts | Verdict | Table | Plots
Document = list[Block]


def column(
    header: str, rows: Iterable[Any], field: str, spell: Callable[[Any], str] = number, optional: bool = False
) -> Column:
    return Column(header, [spell(value) for value in map(attrgetter(field), rows)], optional=optional)


def labels(header: str, rows: Iterable[Any], field: str, kind: Literal["label", "prose"] = "label") -> Column:
    return replace(column(header, rows, field, lambda value: "" if value is None else str(value)), kind=kind)


def table(*columns: Column, footnote: str = "", summary_rows: int = 0) -> Table:
    """Without the columns that are empty."""
    return Table([column for column in columns if any(column.cells)], footnote, summary_rows)


def facts(*pairs: tuple[str, str]) -> Facts:
    """Without the figures that do not exist."""
    return Facts([pair for pair in pairs if pair[1]])


def section(title: str, *blocks: Block, level: Literal[2, 3] = 2) -> Document:
    """A heading over the blocks that hold something, or nothing if none does."""
    kept = filled(*blocks)
    return [Heading(title, level), *kept] if kept else []


def filled(*blocks: Block) -> Document:
    empty = Paragraph(""), Paragraph("", quiet=True), Command(""), Bullets([]), Facts([])
    return [block for block in blocks if (block.columns if isinstance(block, Table) else block not in empty)]
