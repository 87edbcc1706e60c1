"""Parsing one block of delimited text into Arrow columns."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from regcli.data import arrow
from regcli.data.layout import Layout
from regcli.data.records import ALIGNED, NO_DELIMITER, SPACES, Record, blank_record, records
from regcli.data.text import Text
from regcli.errors import DataError
from regcli.notes import Note
from regcli.structs import struct

_NO_MARK = "\x01"  # as the decimal point, it lets only whole numbers through


@struct
class Block:
    text: Text
    layout: Layout
    offset: int
    length: int
    encoding: str | None  # None for ASCII
    regular: bool  # whether its quotes suit Arrow
    last: bool
    notes: Sequence[Note] = ()
    fresh: list[memoryview] = field(default_factory=list, init=False)  # from the cutting; for one use

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "fresh": []}

    @property
    def share(self) -> float:
        return self.length / self.text.size if self.text.size else 0

    def bytes(self) -> bytes:
        data = self.text.read(self.offset, self.length)
        if len(data) < self.length:
            raise DataError(f"{self.text.name} changed while it was being read.")
        return data

    def read(self, columns: Sequence[str], floats: Collection[str] = (), decimal: str | None = ".") -> Any:
        wanted = (tuple(columns), frozenset(floats), decimal)
        raw = self.fresh.pop() if self.fresh else self.bytes()
        data, delimiter = self.text.as_utf8(raw, self.offset, self.encoding), self.layout.delimiter
        if delimiter == SPACES and b'"' not in (aligned := bytes(data)):
            data, delimiter = b"\n".join(b"\t".join(line.split()) for line in aligned.splitlines()), "\t"
        if self.regular and delimiter not in ALIGNED:
            with suppress(pa.ArrowInvalid):
                cells = self._parse(data, delimiter, *wanted)
                if not (_may_have_blank_row(cells) and _has_blank_row(bytes(data), delimiter)):
                    return cells
        return self._parse(self._rewritten(), ",", *wanted)

    def _parse(
        self, data: Any, delimiter: str, columns: tuple[str, ...], floats: frozenset[str], decimal: str | None
    ) -> Any:
        names, conversion = _options(self.layout, columns, floats, decimal)
        # Arrow's own copy: its reader thread may let go of the buffer while Python is shutting down.
        buffer = pa.allocate_buffer(len(data) + 1, arrow.POOL)
        view = np.frombuffer(buffer, np.uint8)
        view[:-1], view[-1] = np.frombuffer(data, np.uint8), ord("\n")
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(buffer),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(buffer) + 1),
                arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
                conversion,
                arrow.POOL,
            )
        except pa.ArrowInvalid as error:
            if not floats or "conversion error" not in str(error):
                raise
            return self._parse(data, delimiter, columns, frozenset(), decimal)
        batches = table.combine_chunks().to_batches()
        return (
            batches[0]
            if batches
            else pa.record_batch([pa.nulls(0, kind) for kind in table.schema.types], table.schema)
        )

    def _rewritten(self) -> Any:
        """The rows as regular CSV."""
        out = io.StringIO()
        csv.writer(out).writerows(row.cells for row in self._rows())
        return out.getvalue().encode()

    def _rows(self) -> Iterator[Record]:
        layout = self.layout
        count = len(layout.columns)
        for row in records(self.bytes(), layout.delimiter, self.encoding or "utf_8", self.offset):
            if len(row.cells) == layout.width == count:
                yield row
            elif row.cells:
                self._check(row)
                yield row._replace(cells=row.cells[:count] + [""] * (layout.width - count))

    def _check(self, row: Record) -> None:
        layout, found = self.layout, len(row.cells)
        count = len(layout.columns)
        filled = max((at + 1 for at, cell in enumerate(row.cells) if cell.strip()), default=0)
        if filled <= count and found == layout.width:
            return
        if filled == count and (layout.ragged_ends or found < layout.width):
            return
        shown = layout.delimiter.replace(NO_DELIMITER, ",").join(row.cells)[:60]
        if filled < found and found > layout.width - count:
            found -= layout.width - count  # every row ends in these spare separators
        raise self.text.error(
            row.start,
            f"the row has {found} field{'s' * (found != 1)}, but the table has {count}: {shown!r}. "
            "Mend the row, or use --delimiter or --skip-rows if the file is laid out otherwise.",
        )

    def locate(self, row: int) -> tuple[str, int]:
        return f"{self.text.name}, line", self.text.line(next(islice(self._rows(), row, None)).start)


def _may_have_blank_row(cells: Any) -> bool:
    """Whether some row has no number, and no text that starts at once."""
    blank = np.ones(cells.num_rows, bool)
    for column in map(cells.column, range(cells.num_columns)):
        if column.type == pa.string():
            data, offsets = arrow.to_bytes(column)
            if len(data):
                blank &= (offsets[1:] == offsets[:-1]) | (data.take(offsets[:-1], mode="clip") <= ord(" "))
        elif column.type != pa.null():
            blank &= ~arrow.present(column)
        if not blank.any():
            return False
    return True


def _has_blank_row(data: bytes, delimiter: str) -> bool:
    """Arrow skips empty lines, but takes bare separators for a row."""
    lines = b"\n" + data.replace(b"\r", b"\n") + b"\n"
    return re.search(rf"\n(?!\n){blank_record(delimiter)}\n".encode(), lines) is not None


@lru_cache(maxsize=16)
def _options(
    layout: Layout, columns: tuple[str, ...], floats: frozenset[str], decimal: str | None
) -> tuple[list[str], Any]:
    """The names of a record's cells, and which to convert. Spare ones are only checked to be empty."""
    spare = [f" {at}" for at in range(len(layout.columns), layout.width)]  # no tidy name starts with a space
    types = {name: pa.float64() if name in floats else pa.string() for name in columns or layout.columns[:1]}
    conversion = arrow_csv.ConvertOptions(
        column_types=types | dict.fromkeys(spare, pa.null()),
        include_columns=[*types, *spare],
        null_values=sorted(layout.markers),
        decimal_point=decimal or _NO_MARK,
        check_utf8=False,
    )
    return [*layout.columns, *spare], conversion
