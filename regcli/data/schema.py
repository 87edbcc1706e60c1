"""Deciding each column's type from a count of what its cells look like."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from regcli.data.batch import Kind
from regcli.data.reading import Reading
from regcli.structs import struct

# Cells by what they show: "filled", "number", "date" or "code"; the decimal mark they prove, "." or ",",
# or "either mark"; "day first", "month first" or "either order"; "year first" if that would do too, with
# the number at each end, as in "first is 23" and "last is 4".
Tally: TypeAlias = Counter[str]

_LONGEST_SHOWN = 60
_CODE_SHARE = 0.1  # more cells like A12 than this, and the 12s beside them are codes too
_TYPO_RATIO = 4  # one 1,5 among more 1,468s than this is a slip, and no proof of a decimal comma
_FEWEST_DATES = 12  # fewer say nothing of which end is the year
_LATE_DAY = 29  # days reach it, and the two-digit years of past records do not


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    decimal: str | None = "."  # None while nothing settles it; read meanwhile as a point
    day_first: bool | None = True  # None while nothing settles it; read meanwhile as day first
    may_be_year_first: bool = False

    def reads_like(self, other: "ColumnType") -> bool:
        if self.kind != other.kind:
            return False
        if self.kind == "number":
            return (self.decimal == ",") == (other.decimal == ",")
        return self.kind == "text" or (self.day_first is False) == (other.day_first is False)

    def stray_problem(self, name: str, cell: str, count: int) -> str:
        others = f" (and {count - 1:,} more such cell{'s' * (count > 2)})" if count > 1 else ""
        shown = cell if len(cell) <= _LONGEST_SHOWN else cell[:_LONGEST_SHOWN] + "..."
        token = shlex.quote(cell) if cell == shown and cell.isprintable() else "TOKEN"
        fixes = f"--na {token} if it means missing, or --categorical {shlex.quote(name)}"
        if self.kind == "date":
            fixes = f"--date-format for another spelling, {fixes}"
        elif re.fullmatch(r"[-+]?[\d.,]+", cell):
            fixes = f"--decimal for another decimal mark, {fixes}"
        return f"column {name!r} holds {self.kind}s, but has {shown!r}{others}. Mend it, or use {fixes}."

    def ambiguity(self, name: str) -> str:
        if self.may_be_year_first:
            return (
                f"the dates in {name!r} can be read with the year first or last. "
                "Say which with --date-format, such as %y/%m/%d or %d/%m/%y."
            )
        if self.kind == "date":
            return (
                f"the dates in {name!r} can be read day first or month first. "
                "Say which with --date-format %d/%m/%Y or --date-format %m/%d/%Y."
            )
        return (
            f"in {name!r}, numbers like 1.234 or 1,234 can be read as decimals or as thousands. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )


@struct
class Schema:
    """The evidence so far. It only grows, so a table is retyped only a few times."""

    tallies: Mapping[str, Tally]
    reading: Reading
    declared: Mapping[str, Kind]  # by a file format that has types
    usual_decimal: str | None  # what the delimiter suggests

    def learn(self, tallies: Mapping[str, Tally]) -> "Schema":
        """Take in counts over the whole table. They cover the earlier ones, so they are not added to them."""
        return replace(
            self, tallies={name: old | tallies.get(name, old) for name, old in self.tallies.items()}
        )

    def types(self, forced: Mapping[str, Kind]) -> dict[str, ColumnType]:
        kinds = {name: _kind(tally) for name, tally in self.tallies.items()} | {**self.declared, **forced}
        marks = self._votes(kinds, "number", ".", ",")
        orders = self._votes(kinds, "date", "day first", "month first")
        all_marks, all_orders = Counter(marks.values()), Counter(orders.values())
        year_is_last = self.reading.day_first is not None
        return {
            name: ColumnType(
                kind,
                self._decimal(name, marks.get(name), all_marks) if kind == "number" else ".",
                self._day_first(orders.get(name), all_orders) if kind == "date" else True,
                kind == "date" and not year_is_last and _looks_year_first(self.tallies[name]),
            )
            for name, kind in kinds.items()
        }

    def _votes(self, kinds: Mapping[str, Kind], kind: Kind, first: str, second: str) -> dict[str, str]:
        """The convention that most cells prove, for each column of this kind where any does."""
        return {
            name: first if tally[first] >= tally[second] else second
            for name, tally in self.tallies.items()
            if kinds[name] == kind and tally[first] + tally[second] and name not in self.declared
        }

    def _decimal(self, name: str, own: str | None, marks: Counter[str]) -> str | None:
        if self.declared.get(name) == "number":
            return "."
        if given := self.reading.decimal or {",": ".", ".": ","}.get(self.reading.thousands or ""):
            return given
        others = [mark for mark, columns in marks.items() if columns > (mark == own)]
        presumed = others[0] if len(others) == 1 else self.usual_decimal
        tally = self.tallies[name]
        if own is None or (presumed and tally["either mark"] > _TYPO_RATIO * tally[own]):
            return presumed
        return own

    def _day_first(self, own: str | None, orders: Counter[str]) -> bool | None:
        if (given := self.reading.day_first) is not None:
            return given
        order = own or (next(iter(orders)) if len(orders) == 1 else None)
        return None if order is None else order == "day first"

    def is_ambiguous(self, name: str, column: ColumnType) -> bool:
        """Whether some cell can be read two ways, and nothing says which."""
        tally = self.tallies[name]
        return bool(
            (column.decimal is None and tally["either mark"])
            or (column.day_first is None and tally["either order"])
            or column.may_be_year_first
        )


def _looks_year_first(tally: Tally) -> bool:
    """Whether dates such as 23/01/04 end in what look more like days than years."""
    if not _FEWEST_DATES <= tally["year first"] == tally["date"]:
        return False
    firsts, lasts = ([day for day in range(1, 32) if tally[f"{end} is {day}"]] for end in ("first", "last"))
    is_daily = len(lasts) > max(_FEWEST_DATES, len(firsts)) and lasts[-1] >= _LATE_DAY
    is_monthly = lasts in ([1], [28, 30, 31], [29, 30, 31], [28, 29, 30, 31]) and firsts[-1] < _LATE_DAY
    return is_daily or is_monthly


def _kind(tally: Tally) -> Kind:
    filled = tally["filled"]
    if 2 * tally["date"] > filled:
        return "date"
    codes = tally["code"] > max(1, _CODE_SHARE * filled)
    return "number" if not filled or (2 * tally["number"] > filled and not codes) else "text"
