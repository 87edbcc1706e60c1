"""The syntax of delimited text: quotes, record ends and cells."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from regcli.arrays import Ints, Mask

# Delimiters that are not one character as such.
SPACES = " "  # any run of spaces and tabs
WIDE_GAPS = "  "  # a run of two or more, so that a cell may hold single spaces
NO_DELIMITER = "\x1f"  # one column
ALIGNED = (SPACES, WIDE_GAPS)

_QUOTE = ord('"')
_QUOTED = r'"(?:[^"]++|"")*+"'
_WHOLLY_QUOTED = re.compile(rf"\s*({_QUOTED})\s*")
_LINE_END = re.compile(rb"\r\n?|\n")
_NOWHERE = np.empty(0, int)


class Record(NamedTuple):
    start: int
    end: int  # past its line break
    cells: list[str]  # empty for a blank line or a row of bare separators


class Quotes:
    """Where the quoted cells of some records open and close. A quote inside a cell, as in 5", is text."""

    def __init__(self, data: bytes, delimiter: str) -> None:
        self._data = data
        self._edges = (" \t" if delimiter in ALIGNED else delimiter).encode() + b"\r\n"
        self.opens = self.closes = _NOWHERE  # a cell left open closes at len(data)
        self.regular = True  # whether Arrow would take the quotes the same way
        if b'"' not in data:
            return
        padded = np.frombuffer(b"".join([b"\n", data, b"\n\n"]), np.uint8)
        marks = np.flatnonzero(padded[1:] == _QUOTE)
        opens, closes = marks[::2].copy(), np.append(marks[1::2], len(data))[: (len(marks) + 1) // 2]
        beside = padded.take(opens).tobytes() + padded[2:].take(closes).tobytes()
        if not beside.translate(None, self._edges + b'"'):
            self.opens, self.closes = opens, closes
        elif set(padded.take(marks).tobytes()) & set(self._edges + b" "):
            self._search(b"" if delimiter in ALIGNED else b" *+")

    def _search(self, padding: bytes) -> None:
        cell = rb'(?<![^%s])%s(")(?:[^"]++|"")*+("?)' % (re.escape(self._edges), padding)
        spans = [(found.start(1), found.start(2)) for found in re.finditer(cell, self._data)]
        self.opens, self.closes = np.array(spans, int).reshape(-1, 2).T
        self.regular = not spans

    def outside(self, places: Ints) -> Mask:
        if not len(self.opens):
            return np.ones(np.shape(places), bool)
        opened = self.opens.searchsorted(places)
        return (opened == 0) | (self.closes.take(opened - 1) < places)

    def last_record_end(self, limit: int) -> int:
        """The end of the last whole record that stops by `limit`, or 0."""
        while True:
            newline = self._data.rfind(b"\n", 0, limit)
            at = max(newline, self._data.rfind(b"\r", newline + 1, limit))
            if self.outside(np.array(at)):
                return at + 1 + (at >= 0 and self._data.startswith(b"\r\n", at))
            limit = int(self.opens[np.searchsorted(self.opens, at) - 1])

    def unclosed(self, end: int) -> int | None:
        """The first quote before `end` that never closes, or runs over lines until another cell opens."""
        if self.regular:
            left_open = len(self.opens) and self.opens[-1] < end <= self.closes[-1]
            return int(self.opens[-1]) if left_open else None
        closing = re.compile(rb'" *(?:[%s]|\Z)' % re.escape(self._edges))
        for start, close in zip(self.opens.tolist(), self.closes.tolist(), strict=True):
            spreads = close == len(self._data) or _LINE_END.search(self._data, start, close)
            if start < end and spreads and not closing.match(self._data, close):
                return start
        return None

    def over_lines(self, end: int) -> Iterator[tuple[int, list[bytes]]]:
        """Each quote before `end` that closes on a later line, with the whole lines that it spans."""
        if not len(self.opens):
            return
        line_end = b"\n" if b"\n" in self._data else b"\r"
        found = np.flatnonzero(np.frombuffer(self._data, np.uint8) == ord(line_end))
        breaks = np.concatenate([[-1], found, [len(self._data)]])
        inside = breaks[~self.outside(breaks) & (breaks < end)]
        for at in dict.fromkeys((np.searchsorted(self.opens, inside) - 1).tolist()):
            first, last = np.searchsorted(breaks, (self.opens[at], self.closes[at]))
            yield int(self.opens[at]), self._data[breaks[first - 1] + 1 : breaks[last]].splitlines()


def records(data: bytes, delimiter: str, encoding: str = "utf-8", offset: int = 0) -> Iterator[Record]:
    """Split in Python, for the ends of a file and for blocks that Arrow cannot take as they are."""
    ends = np.cumsum([len(line) for line in data.splitlines(keepends=True)], dtype=int)
    closed = Quotes(data, delimiter).outside(ends - 1) | (ends == len(data))
    is_blank = re.compile(blank_record(delimiter)).fullmatch
    start = 0
    for end in ends[closed].tolist():
        text = data[start:end].decode(encoding, "replace").rstrip("\r\n")
        yield Record(offset + start, offset + end, [] if is_blank(text) else _cells(text, delimiter))
        start = end


def blank_record(delimiter: str) -> str:
    """A pattern. A lone pair of quotes is not blank: it is how a row of missing values is written."""
    mark = re.escape(delimiter[0])
    return rf'(?:""(?:{mark}"")++|[ \t\x1a{mark}]*+)'


@lru_cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    if delimiter in ALIGNED:
        rest = r"(?: [^ \t]++)*+" if delimiter == WIDE_GAPS else ""
        return re.compile(rf"{_QUOTED}[^ \t]*+|[^ \t]++{rest}")
    mark = re.escape(delimiter)
    return re.compile(rf"(?<![^{mark}])(?: *+{_QUOTED})?[^{mark}]*+")


def _cells(text: str, delimiter: str) -> list[str]:
    if '"' not in text and delimiter not in ALIGNED:
        return text.split(delimiter)
    cells = _cell_pattern(delimiter).findall(text)
    return [
        quoted[1][1:-1].replace('""', '"')
        if '"' in cell and (quoted := _WHOLLY_QUOTED.fullmatch(cell))
        else cell
        for cell in cells
    ]
