"""Writing a table in batches, as CSV, JSON or Parquet.

    with atomic_write(path) as file, table_writer(file, columns, *format_of(path)) as writer:
        for encoded in table.stream_text(lambda batch, text: writer.encode(text), tidy=True):
            writer.write(encoded)

`encode` does the work and may run on any thread; `write` takes its results in order.
"""

import bz2
import json
import os
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from regcli.data import arrow, narrowing
from regcli.data.arrow import Strings
from regcli.data.batch import Kind
from regcli.data.cells import is_formula, starts_with
from regcli.data.streams import Scratch
from regcli.structs import struct

Buffer = bytes | memoryview

# Each chunk is compressed alone, on its thread; all three formats allow such members to follow each other.
_COMPRESSORS: dict[str, Callable[[Buffer], Buffer]] = {
    "": lambda data: data,
    "gz": lambda data: zlib.compress(data, level=3, wbits=31),
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
_FORMATS = {"csv": "csv", "tsv": "tsv", "json": "json", "parquet": "parquet", "pq": "parquet"}
_ROW_GROUP_BYTES = 16 << 20


def format_of(path: str | os.PathLike[str] | None, default: str = "csv") -> tuple[str, str]:
    """The format ("csv", "tsv", "json" or "parquet") and the compression that a file's name asks for."""
    _, *extensions = os.path.basename(path or "").lower().split(".")
    compression = extensions.pop() if extensions and extensions[-1] in _COMPRESSORS else ""
    form = _FORMATS.get(extensions[-1] if extensions else "", default)
    return form, "" if form == "parquet" else compression


@struct
class Encoded:
    rows: int
    data: Any
    guarded: Counter[str] = field(default_factory=Counter)


class TableWriter(ABC):
    def __init__(self, file: BinaryIO, columns: Mapping[str, Kind], compression: str) -> None:
        self.rows = 0
        self.guarded = Counter[str]()  # cells given the formula guard, by column
        self._file, self._columns, self._compress = file, columns, _COMPRESSORS[compression]

    def encode(self, rows: Any) -> Encoded:
        """Prepare a pyarrow.Table, or a sequence of columns, in the order of the writer's columns.

        A column is Arrow strings or numbers, with null for missing, or numpy numbers, with NaN.
        """
        columns = [_as_array(column) for column in getattr(rows, "columns", rows)]
        return self._encode(columns) if len(columns[0]) else Encoded(0, b"")

    def write(self, encoded: Encoded) -> None:
        if encoded.rows:
            self._write(encoded.data)
        self.rows += encoded.rows
        self.guarded += encoded.guarded

    @abstractmethod
    def _encode(self, columns: list[Any]) -> Encoded: ...

    def _write(self, data: Any) -> None:
        self._file.write(data)

    @abstractmethod
    def finish(self) -> None: ...


@contextmanager
def table_writer(
    file: BinaryIO,
    columns: Mapping[str, Kind],
    form: str = "csv",
    compression: str = "",
    *,
    raw_text: bool = False,
) -> Iterator[TableWriter]:
    """A writer of these columns. Their kinds say which text JSON and Parquet may store as numbers or dates.

    CSV text that a spreadsheet would run gets an apostrophe, unless `raw_text`.
    """
    writer: TableWriter
    if form in ("csv", "tsv"):
        writer = _Csv(file, columns, compression, "," if form == "csv" else "\t", raw_text)
    else:
        writer = {"json": _Json, "parquet": _Parquet}[form](file, columns, compression)
    yield writer
    writer.finish()
    file.flush()


def _as_array(column: Any) -> Any:
    if isinstance(column, np.ndarray):
        return arrow.from_numpy(column.astype(np.uint8) if column.dtype == bool else column)
    if isinstance(column, pa.ChunkedArray):
        return (
            column.chunk(0)
            if column.num_chunks == 1
            else pa.concat_arrays([*column.chunks, pa.nulls(0, column.type)])
        )
    return column


def _as_text(column: Any) -> Strings:
    if pa.types.is_floating(column.type):
        return arrow.spell_floats(arrow.to_floats(column))
    return arrow.cast(column, pa.string())


def _lines(cells: Sequence[Strings | str], separator: str = "") -> memoryview:
    return arrow.to_bytes(arrow.join(*cells, separator=separator))[0].data


class _Csv(TableWriter):
    def __init__(
        self, file: BinaryIO, columns: Mapping[str, Kind], compression: str, delimiter: str, raw_text: bool
    ) -> None:
        super().__init__(file, columns, compression)
        self._delimiter, self._raw_text = delimiter, raw_text
        header = self._encode([arrow.strings([name]) for name in columns])
        self.guarded += header.guarded
        self._header = header.data  # held back, so that an early failure prints nothing

    def _encode(self, columns: list[Any]) -> Encoded:
        guarded, cells = Counter[str](), []
        for (name, kind), column in zip(self._columns.items(), columns, strict=True):
            text = _as_text(column)
            numbers = arrow.is_number(column.type) or (kind != "text" and arrow.only(text, b"0123456789.-"))
            if not numbers:
                if not self._raw_text and starts_with(text, b"=+-@\t\r' "):
                    risky = is_formula(text)
                    text, guarded[name] = arrow.choose(risky, arrow.join("'", text), text), int(risky.sum())
                text = self._quoted(text)
            cells.append(text)
        if all(text.null_count for text in cells):  # a row of bare separators would be read as no row
            cells[0] = arrow.choose(~np.any([arrow.present(text) for text in cells], axis=0), '""', cells[0])
        cells[-1] = arrow.join(cells[-1], "\n")
        return Encoded(len(cells[0]), self._compress(_lines(cells, self._delimiter)), +guarded)

    def _quoted(self, text: Strings) -> Strings:
        special, data = f'"\r\n{self._delimiter}', arrow.to_bytes(text)[0].tobytes()
        if not any(character in data for character in special.encode()):
            return text
        escaped = arrow.replace(text, '"', '""') if b'"' in data else text
        return arrow.choose(arrow.matches(text, f"[{special}]"), arrow.join('"', escaped, '"'), text)

    def _write(self, data: Buffer) -> None:
        self._file.writelines([self._header, data])
        self._header = b""

    def finish(self) -> None:
        self._write(b"")


class _Json(TableWriter):
    """An array of objects, one a line. A number that a double could not hold, or 007, is a string."""

    def _encode(self, columns: list[Any]) -> Encoded:
        parts: list[Strings | str] = []
        for (name, kind), column in zip(self._columns.items(), columns, strict=True):
            text = _as_text(column)
            numbers = (
                narrowing.exact_floats(text) if kind == "number" or arrow.is_number(column.type) else None
            )
            parts += [
                f"{', ' if parts else '{'}{json.dumps(name, ensure_ascii=False)}: ",
                _json_cells(text, numbers),
            ]
        return Encoded(len(columns[0]), self._compress(_lines([*parts, "},\n"])[:-2]))

    def _write(self, data: Buffer) -> None:
        self._file.writelines([self._compress(b",\n" if self.rows else b"[\n"), data])

    def finish(self) -> None:
        self._file.write(self._compress(b"\n]\n" if self.rows else b"[]\n"))


def _json_cells(text: Strings, numbers: Any) -> Strings:
    bare = ~arrow.present(text)
    cells = arrow.choose(bare, "null", text)
    if numbers is not None:
        cells = arrow.choose(numbers, arrow.replace(cells, r"^(-?)\.", r"\10."), cells)
        bare = bare | numbers
    if bare.all():
        return cells
    if arrow.matches(cells, r'["\\\x00-\x1f]').any():
        quoted = arrow.strings(json.dumps(cell, ensure_ascii=False) for cell in cells.to_pylist())
    else:
        quoted = arrow.join('"', cells, '"')
    return arrow.choose(~bare, quoted, cells)


class _Parquet(TableWriter):
    """A column's type depends on all its cells, so batches wait in a temporary file for the last."""

    def __init__(self, file: BinaryIO, columns: Mapping[str, Kind], compression: str) -> None:
        super().__init__(file, columns, compression)
        self._scratch = Scratch()
        self._places: list[tuple[int, int]] = []
        self._waiting: Any = None  # the schema of the batches in scratch
        self._types = [narrowing.candidates(kind) for kind in columns.values()]

    def _encode(self, columns: list[Any]) -> Encoded:
        batch = pa.RecordBatch.from_arrays(columns, names=list(self._columns))
        types = [narrowing.fitting(column, types) for column, types in zip(columns, self._types, strict=True)]
        return Encoded(batch.num_rows, (batch.schema, batch.serialize(), types))

    def _write(self, data: Any) -> None:
        self._waiting, buffer, types = data
        self._places.append((self._scratch.append(buffer), len(buffer)))
        self._types = [
            [kind for kind in new if kind in old or not self.rows]
            for old, new in zip(self._types, types, strict=True)
        ]

    def finish(self) -> None:
        from pyarrow import parquet

        schema = pa.schema([(name, types[0]) for name, types in zip(self._columns, self._types, strict=True)])
        repetitive = [item.name for item in schema if item.type != pa.float64()]
        with parquet.ParquetWriter(self._file, schema, use_dictionary=repetitive) as writer:
            group: list[Any] = []
            for place in self._places:
                batch = pa.ipc.read_record_batch(pa.py_buffer(self._scratch.read(*place)), self._waiting)
                group.append(
                    pa.RecordBatch.from_arrays(
                        list(map(narrowing.narrowed, batch.columns, schema.types)), schema=schema
                    )
                )
                if sum(part.nbytes for part in group) >= _ROW_GROUP_BYTES or place == self._places[-1]:
                    writer.write_table(pa.Table.from_batches(group))
                    group = []
        self._scratch.close()
