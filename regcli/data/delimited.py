"""A file of delimited text: its layout, and where its blocks of whole records lie."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regcli.data import footer, header
from regcli.data.arrow import strings
from regcli.data.batch import Kind
from regcli.data.blocks import Block, Layout, Text
from regcli.data.columns import is_value, read_column, tally_of
from regcli.data.reading import MAX_ROW_BYTES, Reading
from regcli.data.records import Quotes, Record, records
from regcli.data.schema import ColumnType, Schema
from regcli.data.source import check_width, tidy_names
from regcli.data.streams import Bytes, Scratch, Spool, fitting_encodings, transcoded
from regcli.errors import DataError, listing
from regcli.notes import Note

BLOCK_BYTES = 1 << 20  # stays in cache while it is parsed and summarised
BYTES_A_COLUMN = 8 << 10  # Arrow's cost for each column of each block would tell on a wide file
_LARGEST_BLOCK = 16 << 20
END_BYTES = 32 << 10  # titles and footnotes are looked for in this much of each end
_LARGEST_HEAD = 2 << 20
_FEWEST_RECORDS = 12
_LAST_RECORDS = 40
_CONTROL = bytes([*range(9), *range(14, 26), *range(28, 32)])
_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)


class DelimitedFile:
    def __init__(self, source: Bytes, reading: Reading, scratch: Scratch) -> None:
        self.name = source.name
        self.declared: Mapping[str, Kind] = {}
        self.notes: list[Note] = []
        self._reading = reading
        self._text = _as_text(source, reading, scratch)
        self._start = len(codecs.BOM_UTF8) * (self._text.source.read(0, 3) == codecs.BOM_UTF8)
        self._encoding = (
            "utf_8" if self._start or reading.encoding or self._text.source is not source else None
        )
        self.seekable = self._text.source.size is not None
        self._ending: tuple[int, list[Note]] | None = None
        self._skip_lines(reading.skip_rows or 0)
        self._layout = self._find_layout(self._find_delimiter())
        self.columns = self._layout.columns
        self.usual_decimal = None if self._layout.delimiter in (";", "\t") else "."

    def _lines(self, size: int) -> tuple[list[bytes], bool]:
        """The whole lines in the next `size` bytes, at least one, and whether the file ends there."""
        data = self._text.source.read(self._start, size)
        lines = data.splitlines(keepends=True)
        if len(data) < size:
            return lines, True
        if len(lines) > 1:
            return lines[:-1], False
        if size >= MAX_ROW_BYTES:
            raise self._text.too_long(self._start)
        return self._lines(2 * size)

    def _skip_lines(self, count: int) -> None:
        while count and (lines := self._lines(BLOCK_BYTES)[0][:count]):
            self._start += sum(map(len, lines))
            count -= len(lines)

    def _head(self, size: int = END_BYTES) -> bytes:
        """Enough whole lines to judge the layout by."""
        lines, ended = self._lines(size)
        filled = [at for at, line in enumerate(lines) if not line.isspace()][: 2 * header.SAMPLE_RECORDS]
        if ended or len(filled) >= _FEWEST_RECORDS or size >= _LARGEST_HEAD:
            return b"".join(lines[: filled[-1] + 1]) if filled else b""
        return self._head(2 * size)

    def _find_delimiter(self) -> str:
        if named := _SEP_LINE.match(self._text.source.read(self._start, END_BYTES)):
            self._start += named.end()
            return self._reading.delimiter or named[1].decode("latin-1")
        return self._reading.delimiter or header.find_delimiter(self._head(), "latin-1")

    def _find_layout(self, delimiter: str) -> Layout:
        head = self._head()
        if not head.isascii():
            self._detect_encoding(head + b"".join(self._lines(BLOCK_BYTES)[0]))
        rows = header.sample(head, delimiter, self._encoding or "utf_8", self._start)
        if not any(row.cells for row in rows):
            raise DataError(f"{self.name} is empty{' after --skip-rows' if self._reading.skip_rows else ''}.")
        check_width(self.name, max(len(row.cells) for row in rows))
        body = header.Body(rows)
        names = [""] * body.width if self._reading.no_header else self._read_header(rows, body, delimiter)
        width = body.width if body.fits(names) else len(names)
        layout = Layout(
            delimiter,
            tidy_names(names[:width])[0],
            width,
            self._reading.na,
            ragged_ends=all(cells[max(body.used, default=0)] for cells in body.rows),
        )
        named = max((at + 1 for at, name in enumerate(names) if name), default=1)
        kept = self._last_filled(layout, named)
        self.notes += tidy_names(names[:kept])[1]
        return replace(layout, columns=layout.columns[:kept])

    def _read_header(self, rows: Sequence[Record], body: header.Body, delimiter: str) -> list[str]:
        found = header.find_header(rows, body, first=self._reading.skip_rows is not None)
        names = found.record.cells
        start, self._start = self._start, (found.units or found.record).end
        above = self._text.source.read(start, self._start - start)
        self._text.decode(above, start, self._encoding or "utf_8")
        if (quote := Quotes(above, delimiter).unclosed(len(above))) is not None:
            raise self._text.unclosed_quote(start + quote)
        self.notes += self._skipped(found.titles, "above the header")
        self.notes += self._skipped([found.units] if found.units else [], "under the header, taken for units")
        if body.is_data(names) and any(names[at] != str(at) for at in body.typed if at < len(names)):
            message = f"The header of {self.name} looks like data. If the file has none, use --no-header."
            self.notes.append(Note("numeric_header", message))
        # R's write.table quotes its row names, and gives them no name in the header.
        row_names = above[:1] == self._text.source.read(self._start, 1) == b'"' and delimiter in " \t"
        return (
            ["", *names] if row_names and len(names) == max(body.used, default=0) == body.width - 1 else names
        )

    def _last_filled(self, layout: Layout, named: int) -> int:
        """The number of columns, less nameless ones at the end that the first block leaves empty."""
        if named >= len(layout.columns):
            return named
        first = next(self._blocks(layout), None)
        rows = records(first.bytes(), layout.delimiter) if first else ()
        fitting = (row.cells for row in rows if len(row.cells) == layout.width)
        spare = range(named, len(layout.columns))
        return max((at + 1 for cells in fitting for at in spare if cells[at].strip()), default=named)

    def _skipped(self, rows: Sequence[Record], where: str) -> list[Note]:
        filled = [row for row in rows if row.cells]
        if not filled:
            return []
        first, last = self._text.line(filled[0].start), self._text.line(filled[-1].start)
        lines = f"line {first}" if first == last else f"lines {first} to {last}"
        shown = listing((repr(" ".join(filter(None, row.cells))[:40]) for row in filled), most=2)
        return [Note("skipped_lines", f"Skipped {lines} of {self.name} {where}: {shown}.")]

    def _detect_encoding(self, data: bytes) -> None:
        if self._encoding is None:
            lines = b"\n".join(line for line in data.splitlines() if not line.isascii())
            # Where both fit it is UTF-8, however they rank: a lone £ can score better as Â£.
            self._encoding = (
                "cp1252" if fitting_encodings(lines, ["utf_8", "cp1252"]) == ["cp1252"] else "utf_8"
            )

    def _cut(self, layout: Layout, offset: int, size: int) -> Block:
        """About `size` bytes of whole records. The last block takes in a short rest, to hold any footer."""
        data = self._text.source.read(offset, size + END_BYTES)
        quotes, last = Quotes(data, layout.delimiter), len(data) < size + END_BYTES
        end = len(data) if last else quotes.last_record_end(size)
        if not (end or last) and size < MAX_ROW_BYTES:
            return self._cut(layout, offset, min(2 * size, MAX_ROW_BYTES))
        if (quote := quotes.unclosed(end or size)) is not None:
            raise self._text.unclosed_quote(offset + quote)
        if not (end or last):
            raise self._text.too_long(offset)
        for quote, lines in quotes.over_lines(end):
            if _are_rows(lines, layout):
                raise self._text.unclosed_quote(offset + quote)
        plain = data.isascii() or data[:end].isascii()
        if not plain:
            self._detect_encoding(data[:end])
        return Block(self._text, layout, offset, end, None if plain else self._encoding, quotes.regular, last)

    def _blocks(self, layout: Layout) -> Iterator[Block]:
        size = min(max(BLOCK_BYTES, layout.width * BYTES_A_COLUMN), _LARGEST_BLOCK)
        block = self._cut(layout, self._start, max(BLOCK_BYTES, size // 4))  # the first is parsed twice
        while not block.last:
            yield block
            block = self._cut(layout, block.offset + block.length, size)
        yield block

    def pieces(self) -> Iterator[Block]:
        notes = self.notes
        for block in self._blocks(self._layout):
            if block.last:
                self._ending = self._ending or self._find_ending(block)
                block, notes = replace(block, length=self._ending[0] - block.offset), notes + self._ending[1]
            yield replace(block, notes=tuple(notes))
            notes = []

    def _find_ending(self, block: Block) -> tuple[int, list[Note]]:
        """Where the data stops, and notes on what lies after it."""
        data, delimiter = block.bytes(), self._layout.delimiter
        quotes, start = Quotes(data, delimiter), len(data.rstrip(b" \r\n" + delimiter.encode()))
        for count in range(_LAST_RECORDS):
            start = quotes.last_record_end(max(0, start - 2))
            if not start or (len(data) - start > END_BYTES and count >= _FEWEST_RECORDS):
                break
        rows = header.trimmed(
            list(records(data[start:], delimiter, block.encoding or "utf_8", block.offset + start))
        )
        fitting = [row for row in rows if len(row.cells) == self._layout.width]
        if not fitting:
            return block.offset + block.length, []
        at = footer.footnotes(rows, header.Body(fitting))
        end = rows[at].start if at < len(rows) else block.offset + block.length
        notes = self._skipped(rows[at:], "below the data")
        *above, last = [row for row in rows[:at] if row.cells]
        if len(last.cells) > self._layout.width:
            return end, notes
        totals = self._totals(last, [row.cells for row in above if len(row.cells) == self._layout.width])
        if totals.is_likely() and totals.equals(*self._sums(totals, last.start)):
            return last.start, self._skipped([last], "as the totals of the rows above") + notes
        if totals.is_summary:
            line = f"line {self._text.line(last.start)} of {self.name}"
            message = f"Kept {line} as data: it is labelled like a summary, but is not the sum of the rows."
            notes.append(Note("kept_total", message))
        return end, notes

    def _totals(self, last: Record, above: list[list[str]]) -> footer.Totals:
        cells = [cell for row in [*above[-_FEWEST_RECORDS:], last.cells] for cell in row[:_LAST_RECORDS]]
        schema = Schema({"": tally_of(strings(cells), self._reading)}, self._reading, {}, self.usual_decimal)
        decimal = schema.types({"": "number"})[""].decimal or "."
        return footer.Totals(last.cells[: len(self.columns)], above, decimal)

    def _sums(self, totals: footer.Totals, end: int) -> tuple[dict[int, float], int]:
        sums, rows = dict.fromkeys(totals.numbers, 0.0), 0
        number = ColumnType("number", totals.decimal)
        for block in self._blocks(self._layout):
            cells = replace(block, length=min(block.length, end - block.offset)).read(
                [self.columns[at] for at in sums]
            )
            rows += cells.num_rows
            for at in sums if cells.num_rows else ():
                values = read_column(cells[self.columns[at]], number, self._reading).values
                sums[at] += float(np.nansum(values if values is not None else 0))
        return sums, rows


def _are_rows(lines: list[bytes], layout: Layout) -> bool:
    """Whether the lines of one quoted cell are really rows: a stray quote was closed by another, or by 5"."""
    patterns = set()
    for line in lines[:_FEWEST_RECORDS]:
        cells = line.decode("latin-1").split(layout.delimiter)
        if len(cells) != layout.width:
            return False
        patterns.add(tuple(is_value(cell.strip(' "')) for cell in cells))
    return any(map(all, zip(*patterns, strict=True)))


def _as_text(source: Bytes, reading: Reading, scratch: Scratch) -> Text:
    """The file in an encoding whose ASCII characters are single bytes."""
    head, encoding = source.read(0, 4096), reading.encoding
    if not encoding and b"\0" in head and head.count(0) > len(head) // 10:
        encoding = next(iter(fitting_encodings(head, ["utf_16", "utf_16_le", "utf_16_be"])), None)
    if encoding and codecs.lookup(encoding).name != "utf-8":
        source = Spool(source.name, partial(transcoded, source, encoding), scratch)
    text = source.read(0, 4096)
    guessed_wrong = (
        encoding != reading.encoding and b"\n" not in text and b"\r" not in text and b"," not in text
    )
    if guessed_wrong or len(text) - len(text.translate(None, _CONTROL)) > 1 + len(text) // 50:
        raise DataError(
            f"{source.name} is a binary file, not a table that regcli reads. "
            "Save it as CSV, Parquet, .xlsx or .dta; if it is text, name its encoding with --encoding."
        )
    return Text(source)
