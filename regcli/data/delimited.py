"""A file of delimited text, cut into blocks of whole records that stop where the data does."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from regcli.data import arrow, footer, header
from regcli.data.batch import Kind
from regcli.data.blocks import Block
from regcli.data.columns import is_value, read_column, tallies_of
from regcli.data.layout import find_layout
from regcli.data.reading import MAX_ROW_BYTES, Reading
from regcli.data.records import Quotes, Record, records
from regcli.data.schema import ColumnType, Schema
from regcli.data.streams import Bytes, Scratch
from regcli.data.text import Text
from regcli.notes import Note

BLOCK_BYTES = 4 << 20  # smaller blocks have threads queue for the GIL, and larger ones leave the cache
BYTES_A_COLUMN = 8 << 10  # Arrow's cost for each column of each block would tell on a wide file
END_BYTES = 32 << 10  # the last block is at least this long, so that a footer lies within it
_LARGEST_BLOCK = 16 << 20
_LAST_RECORDS = 40  # in which to look for a footer
_FEW = 12  # records that show what a row looks like
_SAMPLE_CELLS = 500  # that show the decimal mark


class DelimitedFile:
    def __init__(self, source: Bytes, reading: Reading, scratch: Scratch) -> None:
        self._reading, self._text = reading, Text(source, reading.encoding, scratch)
        self._layout, self.notes = find_layout(self._text, reading)
        self._ending: tuple[int, list[Note]] | None = None
        self.name, self.columns, self.seekable = (
            source.name,
            self._layout.columns,
            self._text.size is not None,
        )
        self.declared: Mapping[str, Kind] = {}
        # Spreadsheets save with these two where the comma is the decimal mark, but so do other programs.
        self.usual_decimal = None if self._layout.delimiter in (";", "\t") else "."

    def pieces(self) -> Iterator[Block]:
        notes = self.notes
        for block in self._blocks():
            if block.last:
                self._ending = self._ending or self._find_ending(block)
                block, notes = replace(block, length=self._ending[0] - block.offset), notes + self._ending[1]
            yield replace(block, notes=tuple(notes)) if notes else block
            notes = []

    def _blocks(self) -> Iterator[Block]:
        size = min(max(BLOCK_BYTES, self._layout.width * BYTES_A_COLUMN), _LARGEST_BLOCK)
        block = self._cut(self._layout.start, size // 4)  # the first is parsed twice
        while not block.last:
            yield block
            block = self._cut(block.offset + block.length, size)
        yield block

    def _cut(self, offset: int, size: int) -> Block:
        """About `size` bytes of whole records."""
        data = self._text.read(offset, size + END_BYTES)
        quotes, last = Quotes(data, self._layout.delimiter), len(data) < size + END_BYTES
        end = len(data) if last else quotes.last_record_end(size)
        if not (end or last) and size < MAX_ROW_BYTES:
            return self._cut(offset, min(2 * size, MAX_ROW_BYTES))
        swallowing = (quote for quote, lines in quotes.over_lines(end) if self._are_rows(lines))
        if (quote := next(swallowing, quotes.unclosed(end or size))) is not None:
            raise self._text.unclosed_quote(offset + quote)
        if not (end or last):
            raise self._text.too_long(offset)
        is_ascii = np.frombuffer(data, np.uint8).max(initial=0) < 128  # bytes.isascii would hold the GIL
        encoding = None if is_ascii else self._text.encoding(data[:end])
        block = Block(self._text, self._layout, offset, end, encoding, quotes.regular, last)
        block.fresh.append(memoryview(data)[:end])
        return block

    def _are_rows(self, lines: list[bytes]) -> bool:
        """Whether the lines of one quoted cell are really rows, between a stray quote and a later one."""
        rows = [line.decode("latin-1").split(self._layout.delimiter) for line in lines[:_FEW]]
        if len(rows) < 2 or any(len(cells) != self._layout.width for cells in rows):
            return False
        return any(all(is_value(cell.strip(' "')) for cell in column) for column in zip(*rows, strict=True))

    def _find_ending(self, block: Block) -> tuple[int, list[Note]]:
        """Where the data stops, and notes on what lies after it."""
        rows, end = _last_records(block), block.offset + block.length
        fitting = [row for row in rows if len(row.cells) == self._layout.width]
        if not fitting:
            return end, []
        at = footer.footnotes(rows, header.Body(fitting))
        end, notes = (
            rows[at].start if at < len(rows) else end,
            self._text.skipped(rows[at:], "below the data"),
        )
        last = next(row for row in reversed(rows[:at]) if row.cells)
        if len(last.cells) > self._layout.width:
            return end, notes
        above = [row.cells for row in fitting if row.start < last.start]
        totals = footer.Totals(last.cells[: len(self.columns)], above, self._decimal([*above, last.cells]))
        if totals.is_likely() and totals.equals(*self._sums(totals, last.start)):
            return last.start, self._text.skipped([last], "as the totals of the rows above") + notes
        if totals.is_summary:
            line = f"line {self._text.line(last.start)} of {self.name}"
            message = f"Kept {line} as data: it is labelled like a summary, but is not the sum of the rows."
            notes.append(Note("kept_total", message))
        return end, notes

    def _decimal(self, rows: list[list[str]]) -> str:
        """The decimal mark of these rows, taken as one column."""
        cells = arrow.strings([cell for row in rows for cell in row][-_SAMPLE_CELLS:])
        (tally,) = tallies_of([cells], self._reading)
        schema = Schema({"": tally}, self._reading, {}, self.usual_decimal)
        return schema.types({"": "number"})[""].decimal or "."

    def _sums(self, totals: footer.Totals, end: int) -> tuple[dict[int, float], int]:
        """The sums of the columns that `totals` has numbers in, and the count, of the rows before `end`."""
        sums, rows = dict.fromkeys(totals.numbers, 0.0), 0
        names, number = [self.columns[at] for at in sums], ColumnType("number", totals.decimal)
        for block in self._blocks():
            cells = replace(block, length=min(block.length, end - block.offset)).read(
                names, names, totals.decimal
            )
            rows += cells.num_rows
            for at, column in zip(sums, cells.columns, strict=False) if cells.num_rows else ():
                parsed = arrow.is_number(column.type)
                values = (
                    arrow.to_floats(column) if parsed else read_column(column, number, self._reading).values
                )
                sums[at] += float(np.nansum(np.asarray(values)))
        return sums, rows


def _last_records(block: Block) -> list[Record]:
    data, delimiter = block.bytes(), block.layout.delimiter
    quotes, start = Quotes(data, delimiter), len(data.rstrip(b" \r\n" + delimiter.encode()))
    for count in range(_LAST_RECORDS):
        start = quotes.last_record_end(max(0, start - 2))
        if not start or (len(data) - start > END_BYTES and count >= _FEW):
            break
    return header.trimmed(records(data[start:], delimiter, block.encoding or "ascii", block.offset + start))
