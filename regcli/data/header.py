"""Finding the delimiter, the header and the first row of data in the head of a file."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby, islice

from regcli.data.cells import MISSING_MARKERS
from regcli.data.columns import is_value
from regcli.data.records import ALIGNED, NO_DELIMITER, SPACES, WIDE_GAPS, Record, records
from regcli.structs import struct

SAMPLE_RECORDS = 120
_DELIMITERS = ("\t", ";", "|", ",", SPACES, WIDE_GAPS)  # on a tie the first wins: commas also occur in cells
_TYPED_ROWS = 9  # enough to tell which columns hold numbers
_LONGEST_PREAMBLE = 20  # of lines as wide as the table
_FEWEST_ROWS = 4  # that make a table under a longer run of title lines
_YEAR = re.compile(r"(1[89]|2[01])\d\d")
_BAD_NUMBER = re.compile(r"[-+]?inf(inity)?$|[<>~]? ?\d(?!/)", re.IGNORECASE)  # but 1/s is a unit


def sample(head: bytes, delimiter: str, encoding: str, offset: int = 0) -> list[Record]:
    """The first records, with trimmed cells."""
    return trimmed(islice(records(head, delimiter, encoding, offset), SAMPLE_RECORDS))


def trimmed(rows: Iterable[Record]) -> list[Record]:
    return [Record(row.start, row.end, list(map(str.strip, row.cells))) for row in rows]


def find_delimiter(head: bytes, encoding: str) -> str:
    """The one that gives the most records the same number of cells."""
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter.encode() in head]
    scores = {delimiter: _agreement(head, delimiter, encoding) for delimiter in candidates}
    best = max(scores, key=scores.__getitem__, default=NO_DELIMITER)
    if not scores.get(best):
        return NO_DELIMITER
    if best == "," and b"," not in head.lstrip().splitlines()[0]:
        cells = [row.cells[0] for row in sample(head, NO_DELIMITER, encoding) if row.cells][1:]
        if all(is_value(cell) or cell in MISSING_MARKERS for cell in cells):
            return NO_DELIMITER  # one column of 1,5 or 1,468
    return best


def _agreement(head: bytes, delimiter: str, encoding: str) -> float:
    rows = [row.cells for row in islice(records(head, delimiter, encoding), SAMPLE_RECORDS) if row.cells]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    run = max(len(list(group)) for size, group in groupby(map(len, rows)) if size == width)
    if len(rows[0]) == 1 and 2 * widths.total() <= len(rows) and run < _FEWEST_ROWS:
        return 0  # one column, with this character in a cell here and there
    if delimiter in ALIGNED:
        first, *_, last = [cells for cells in rows if len(cells) == width] * 2
        words = [cell for cell in last if not is_value(cell)]
        one_column = len(rows[0]) == 1 and any(map(is_value, first))  # such as "12 kg" under "weight"
        if one_column or len(words) == width or any(re.search("[,;|]", word) for word in words):
            return 0
    return count / len(rows)


class Body:
    """What the rows of data look like, going by the later records of a sample."""

    def __init__(self, rows: Sequence[Record]) -> None:
        filled = [row.cells for row in rows if row.cells]
        widths = Counter(len(cells) for cells in filled)
        self.width = max(
            widths, key=lambda width: (width > 1 and widths[width] >= _FEWEST_ROWS, widths[width], width)
        )
        fitting = [cells for cells in filled if len(cells) == self.width]
        self.rows = fitting[len(fitting) // 3 or len(fitting) > 1 :]
        self.columns = list(zip(*self.rows, strict=True))
        self.used = [at for at, column in enumerate(self.columns) if any(column)]

    @cached_property
    def typed(self) -> set[int]:
        """The columns of numbers and dates."""
        return {at for at in self.used if _holds_values(self.columns[at])}

    def fits(self, cells: Sequence[str]) -> bool:
        """Whether a record is as wide as the data, apart from empty cells at the end."""
        return len(cells) > max(self.used, default=0) and not any(cells[self.width :])

    def names(self, cells: Sequence[str]) -> int:
        """How many columns a record would name. An index in the first column often goes without."""
        unnamed_index = len(cells) > 1 and not cells[0] and cells[1] != "" and 0 in self.used
        return sum(map(bool, cells)) + unnamed_index

    def over_values(self, cells: Sequence[str]) -> list[str]:
        """A record's filled cells in the columns of numbers and dates."""
        return [cell for at, cell in enumerate(cells) if at in self.typed and cell not in MISSING_MARKERS]

    def is_data(self, cells: Sequence[str]) -> bool:
        """Whether a record has values where the data has. Years are common as names."""
        found = self.over_values(cells)
        values = [cell for cell in found if is_value(cell)]
        return 2 * len(values) > len(found) and not all(map(_YEAR.fullmatch, values))

    def is_words(self, cells: Sequence[str]) -> bool:
        found = self.over_values(cells)
        return bool(found) and not any(map(is_value, found))


def _holds_values(column: Sequence[str]) -> bool:
    filled = [cell for cell in column if cell not in MISSING_MARKERS][-_TYPED_ROWS:]
    return 2 * sum(map(is_value, filled)) > len(filled)


@struct
class Header:
    record: Record
    titles: list[Record]
    units: Record | None


def find_header(rows: Sequence[Record], body: Body, first: bool) -> Header:
    """The header, with the title lines above it and a row of units under it. `first` rules out titles."""
    filled = [row for row in rows if row.cells]
    at = 0 if first else _header_position(filled, body)
    below = filled[at + 1 : at + 2]
    units = below[0] if below and _is_units(below[0].cells, filled[at + 2 :], body) else None
    return Header(filled[at], filled[:at], units)


def _header_position(rows: Sequence[Record], body: Body) -> int:
    wide = [
        at
        for at, row in enumerate(rows)
        if body.fits(row.cells) and 2 * body.names(row.cells) > len(body.used)
    ]
    if not wide:
        return 0
    at = wide[0]
    for later in wide[1:]:
        if later > at + _LONGEST_PREAMBLE or _is_settled(rows, at, later, body):
            break
        if _outranks(rows, later, rows[at], body):
            at = later
    # A record of data is no header: the line above is, even if it then proves too short or too long.
    if at and body.is_data(rows[at].cells) and rows[at - 1].end == rows[at].start:
        return at - 1 if body.names(rows[at - 1].cells) > 1 or at == 1 else at
    return at


def _is_settled(rows: Sequence[Record], at: int, later: int, body: Body) -> bool:
    """Data under a row of names ends the search, unless both are lines of a preamble such as `Year,2020`."""
    named = body.names(rows[at].cells) >= len(body.used) and len(body.used) > 2
    return body.is_data(rows[later].cells) and (named or later > at + 5)


def _outranks(rows: Sequence[Record], at: int, earlier: Record, body: Body) -> bool:
    """Whether `rows[at]` is a better header than an earlier line that is also as wide as the table."""
    later, names = rows[at], body.names(rows[at].cells)
    if names < max(body.names(earlier.cells), len(body.used)) or not body.is_words(later.cells):
        return False
    if _recurs(later.cells, rows[at + 1 :]) or _all_bracketed(body.over_values(later.cells)):
        return False
    after_gap = rows[at - 1].end < later.start
    return after_gap or names > body.names(earlier.cells) or earlier.cells[0].startswith("# ")


def _is_units(cells: Sequence[str], below: Sequence[Record], body: Body) -> bool:
    """Words over every column of numbers, in a record that is not a row of data with a bad cell or two."""
    if set("".join(cells)) == {"-"}:  # no units, or a rule; unless dashes mean missing in this file
        return bool(below) and not any("-" in row.cells for row in below)
    if not below or not body.is_words(cells) or _recurs(cells, below):
        return False
    found = body.over_values(cells)
    if _all_bracketed(found):
        return True
    if len(body.used) == 1 or any(map(_BAD_NUMBER.match, found)):
        return False
    labels = [cell for at, cell in enumerate(cells) if at not in body.typed and cell not in MISSING_MARKERS]
    return _all_bracketed(labels) or len(set(found)) > 1


def _recurs(cells: Sequence[str], below: Sequence[Record]) -> bool:
    """Whether a cell comes again in its column, as data does and names do not."""
    pairs = (pair for row in below for pair in zip(cells, row.cells, strict=False))
    return any(cell == other and cell not in MISSING_MARKERS for cell, other in pairs)


def _all_bracketed(cells: Sequence[str]) -> bool:
    return all(cell[0] in "([" and cell[-1] in ")]" for cell in cells)
