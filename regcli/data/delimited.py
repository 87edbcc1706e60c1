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
from regcli.data.columns import Cells, read_column
from regcli.data.reading import MAX_ROW_BYTES, Reading
from regcli.data.records import NO_DELIMITER, Quotes, Record, records
from regcli.data.schema import ColumnType, Schema
from regcli.data.source import check_width, tidy_names
from regcli.data.streams import Bytes, Scratch, Spool, detect_encoding, transcoded
from regcli.errors import DataError, listing
from regcli.notes import Note

BLOCK_BYTES = 1 << 20  # stays in cache while it is parsed and summarised
_BYTES_A_COLUMN = 16 << 10  # Arrow's cost for each column of each block would tell on a wide file
_LARGEST_BLOCK = 16 << 20
_END_BYTES = 32 << 10  # titles and footnotes are looked for in this much of each end
_FEWEST_RECORDS = 12
_CONTROL = bytes([*range(9), *range(14, 26), *range(28, 32)])
_SEP_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)


class DelimitedFile:
    def __init__(self, source: Bytes, reading: Reading, scratch: Scratch) -> None:
        self.name, self.seekable = source.name, source.size is not None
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

    def _skip_lines(self, count: int) -> None:
        while count and (data := self._cut(self._start, BLOCK_BYTES, None)[0]):
            lines = data.splitlines(keepends=True)[:count]
            self._start += sum(map(len, lines))
            count -= len(lines)

    def _head(self) -> bytes:
        """Enough whole lines to judge the layout by."""
        size = _END_BYTES
        while True:
            data = self._text.source.read(self._start, size)
            lines = data.splitlines(keepends=True)
            whole = lines if len(data) < size else lines[:-1]
            if len(data) < size or sum(len(line) > 2 for line in whole) >= _FEWEST_RECORDS:
                return b"".join(whole[: 2 * header.SAMPLE_RECORDS])
            if size > MAX_ROW_BYTES:
                return b"".join(whole) or self._cut(self._start, size, None)[0]
            size *= 2

    def _find_delimiter(self) -> str:
        if named := _SEP_LINE.match(self._text.source.read(self._start, _END_BYTES)):
            self._start += named.end()
            return self._reading.delimiter or named[1].decode("latin-1")
        return self._reading.delimiter or header.find_delimiter(self._head(), "latin-1")

    def _find_layout(self, delimiter: str) -> Layout:
        head = self._head()
        if not head.isascii():
            self._detect_encoding(self._cut(self._start, BLOCK_BYTES, None)[0] + head, self._start)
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
        start, self._start = self._start, (found.units or found.record).end
        above = self._text.source.read(start, self._start - start)
        self._text.decode(above, start, self._encoding or "utf_8")
        if (quote := Quotes(above, delimiter).unclosed(len(above))) is not None:
            raise self._text.unclosed_quote(start + quote)
        self.notes += self._skipped(found.titles, "above the header")
        self.notes += self._skipped([found.units] if found.units else [], "under the header, taken for units")
        if body.is_data(found.record.cells) and any(found.record.cells[at] != str(at) for at in body.typed):
            message = f"The header of {self.name} looks like data. If the file has none, use --no-header."
            self.notes.append(Note("numeric_header", message))
        return found.record.cells

    def _last_filled(self, layout: Layout, named: int) -> int:
        """How many columns are left without the nameless ones at the end that the first block leaves empty."""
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

    def _detect_encoding(self, data: bytes, offset: int) -> None:
        if self._encoding is None:
            lines = b"\n".join(line for line in data.splitlines() if not line.isascii())
            self._encoding = detect_encoding(lines, ["utf_8", "cp1252"]) or "utf_8"

    def _cut(self, offset: int, size: int, delimiter: str | None) -> tuple[bytes, bool, bool]:
        """Whole records (lines, with no delimiter); whether they are the last; whether the quotes are regular."""
        while True:
            data = self._text.source.read(offset, size + _END_BYTES)
            last = len(data) < size + _END_BYTES
            quotes = Quotes(data if delimiter else data.replace(b'"', b" "), delimiter or NO_DELIMITER)
            end = len(data) if last else quotes.last_record_end(size)
            too_long = not end and size >= MAX_ROW_BYTES
            if (quote := quotes.unclosed(size if too_long else end)) is not None:
                raise self._text.unclosed_quote(offset + quote)
            if too_long:
                raise self._text.error(
                    offset, f"the row is longer than the limit of {MAX_ROW_BYTES >> 20} MB."
                )
            if end or last:
                return data[:end], last, quotes.regular
            size = min(2 * size, MAX_ROW_BYTES)

    def _blocks(self, layout: Layout) -> Iterator[Block]:
        size = min(BLOCK_BYTES * max(1, layout.width * _BYTES_A_COLUMN >> 20), _LARGEST_BLOCK)
        offset, last = self._start, False
        while not last:
            data, last, regular = self._cut(offset, size, layout.delimiter)
            encoding = None
            if not data.isascii():
                self._detect_encoding(data, offset)
                encoding = self._encoding
            yield Block(self._text, layout, offset, len(data), encoding, regular, last)
            offset += len(data)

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
        for _ in range(header.SAMPLE_RECORDS):
            start = quotes.last_record_end(max(0, start - 2))
            if not start or (len(data) - start > _END_BYTES and _ >= _FEWEST_RECORDS):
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
        if totals.labelled:
            message = (
                f"Kept line {self._text.line(last.start)} of {self.name} as data: it is labelled like a "
            )
            notes.append(Note("kept_total", message + "total, but is not the sum of the rows above."))
        return end, notes

    def _totals(self, last: Record, above: list[list[str]]) -> footer.Totals:
        cells = [cell for row in [*above[-_FEWEST_RECORDS:], last.cells] for cell in row]
        marks = Cells(strings(cells), self._reading).tally()
        marks["filled"] = marks["number"]
        schema = Schema({"": marks}, self._reading, {}, self.usual_decimal)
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


def _as_text(source: Bytes, reading: Reading, scratch: Scratch) -> Text:
    """The file in an encoding whose ASCII characters are single bytes."""
    head, encoding = source.read(0, 4096), reading.encoding
    if not encoding and b"\0" in head and head.count(0) > len(head) // 10:
        encoding = detect_encoding(head, ["utf_16", "utf_16_le", "utf_16_be"])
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
