"""How a file of delimited text is laid out, from the reading options and its first lines."""

import re
from collections.abc import Sequence

from regcli.data import header
from regcli.data.cells import COMMON_MARKERS, MISSING_MARKERS
from regcli.data.reading import Reading
from regcli.data.records import Quotes, Record, records
from regcli.data.source import check_width, tidy_names
from regcli.data.text import Text
from regcli.errors import DataError
from regcli.notes import Note
from regcli.structs import struct

_HEAD_BYTES = 32 << 10
_LONG_HEAD_BYTES = 1 << 20
_FEWEST_LINES = 12
_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)


@struct
class Layout:
    delimiter: str
    start: int  # of the data
    columns: tuple[str, ...]
    width: int  # cells in a record; those past the columns are empty
    ragged_ends: bool  # the last column is always filled, so a spare separator after it cannot hide a shift
    markers: frozenset[str]  # the spellings of a missing number that are worth looking for at speed


def find_layout(text: Text, reading: Reading) -> tuple[Layout, list[Note]]:
    start, delimiter = _after_lines(text, text.start, reading.skip_rows or 0), reading.delimiter
    if named := _SEP_LINE.match(text.read(start, _HEAD_BYTES)):
        start, delimiter = start + named.end(), delimiter or named[1].decode("latin-1")
    head = _head(text, start)
    encoding = None if head.isascii() else text.encoding(head + _long_head(text, start))
    delimiter = delimiter or header.find_delimiter(head, encoding or "ascii")
    rows = header.sample(head, delimiter, encoding or "ascii", start)
    if not any(row.cells for row in rows):
        raise DataError(f"{text.name} is empty{' after --skip-rows' if reading.skip_rows else ''}.")
    check_width(text.name, max(len(row.cells) for row in rows))
    body = header.Body(rows)
    names: list[str] = [""] * body.width
    notes: list[Note] = []
    if not reading.no_header:
        found = header.find_header(rows, body, first=reading.skip_rows is not None)
        end = (found.units or found.record).end
        _check_head(text, start, head[: end - start], delimiter)
        names, notes = _names(text, found.record, body, delimiter), _notes(text, found, body)
        start = end
    width = body.width if body.fits(names) else len(names)
    count = _column_count(text, start, delimiter, names[:width], width)
    columns, renamed = tidy_names([*names, *[""] * count][:count])
    ragged_ends = count <= body.width and all(body.columns[count - 1])
    markers = COMMON_MARKERS.union(reading.na, *(MISSING_MARKERS.intersection(row.cells) for row in rows))
    if f"{delimiter} ".encode() in head:
        markers |= {f" {marker}" for marker in markers}
    return Layout(delimiter, start, columns, width, ragged_ends, markers), notes + renamed


def _after_lines(text: Text, start: int, count: int) -> int:
    while count and (lines := text.lines(start, _LONG_HEAD_BYTES)[0][:count]):
        start, count = start + sum(map(len, lines)), count - len(lines)
    return start


def _head(text: Text, start: int, size: int = _HEAD_BYTES) -> bytes:
    """Enough whole lines to judge the layout by."""
    lines, ended = text.lines(start, size)
    filled = [at for at, line in enumerate(lines) if not line.isspace()][: 2 * header.SAMPLE_RECORDS]
    if ended or len(filled) >= _FEWEST_LINES or size > _LONG_HEAD_BYTES:
        return b"".join(lines[: filled[-1] + 1]) if filled else b""
    return _head(text, start, 2 * size)


def _long_head(text: Text, start: int) -> bytes:
    return b"".join(text.lines(start, _LONG_HEAD_BYTES)[0])


def _check_head(text: Text, start: int, lines: bytes, delimiter: str) -> None:
    text.as_utf8(lines, start, text.encoding(lines))
    if (quote := Quotes(lines, delimiter).unclosed(len(lines))) is not None:
        raise text.unclosed_quote(start + quote)


def _names(text: Text, record: Record, body: header.Body, delimiter: str) -> list[str]:
    """R's write.table quotes its row names, and gives them no name in the header."""
    quoted = text.read(record.start, 1) == text.read(record.end, 1) == b'"'
    one_short = len(record.cells) == body.width - 1 and body.width - 1 in body.used
    return ["", *record.cells] if quoted and one_short and delimiter in " \t" else record.cells


def _notes(text: Text, found: header.Header, body: header.Body) -> list[Note]:
    notes = text.skipped(found.titles, "above the header")
    notes += text.skipped([found.units] if found.units else [], "under the header, taken for units")
    names = found.record.cells
    numbered = names[-1] in (str(len(names) - 1), str(len(names) - 2))  # 0, 1, 2, as pandas writes
    if body.is_data(names) and not numbered:
        message = f"The header of {text.name} looks like data. If the file has none, use --no-header."
        notes.append(Note("numeric_header", message))
    return notes


def _column_count(text: Text, start: int, delimiter: str, names: Sequence[str], width: int) -> int:
    """Nameless columns at the end count only if they hold something early in the file."""
    named = max((at + 1 for at, name in enumerate(names) if name), default=1)
    if named >= len(names):
        return named
    rows = (row.cells for row in records(_long_head(text, start), delimiter) if len(row.cells) == width)
    return max(
        (at + 1 for cells in rows for at in range(named, len(names)) if cells[at].strip()), default=named
    )
