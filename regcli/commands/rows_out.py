"""Where a command's rows go: a file, standard output, or a DataFrame for a caller in Python."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from regcli.data.batch import Kind
from regcli.data.output import atomic_write
from regcli.data.writers import Encoded, TableWriter, format_of, table_writer
from regcli.errors import counted
from regcli.notes import Note
from regcli.options import Options

if TYPE_CHECKING:
    import pandas as pd

STDOUT = "-"


@dataclass(frozen=True)
class RowsOut:
    writer: TableWriter
    buffer: io.BytesIO | None

    def encode(self, columns: Any) -> Encoded:
        return self.writer.encode(columns)

    def write(self, encoded: Encoded) -> None:
        self.writer.write(encoded)

    @property
    def notes(self) -> list[Note]:
        guarded = self.writer.guarded
        message = (
            f"Put an apostrophe before {counted(guarded.total(), 'cell')} that a spreadsheet would run as a formula. "
            "regcli takes it off again when it reads them; --raw-text leaves it out."
        )
        return [Note("formula_guard", message, tuple(guarded))] if guarded else []

    def frame(self) -> pd.DataFrame | None:
        if self.buffer is None:
            return None
        from pyarrow import parquet

        return parquet.read_table(self.buffer).to_pandas(date_as_object=False)


@contextmanager
def rows_out(path: str | None, columns: Mapping[str, Kind], options: Options) -> Iterator[RowsOut]:
    """With no path the rows are kept, typed as Parquet types them, for `frame`."""
    buffer = io.BytesIO() if path is None else None
    form, compression = format_of(path, default=str(options.format))
    if path == options.output and options.format not in ("csv", "table", "markdown"):
        form = str(options.format)
    opened: Any = (
        nullcontext(buffer or sys.stdout.buffer) if path in (None, STDOUT) else atomic_write(str(path))
    )
    with (
        opened as file,
        table_writer(
            file, columns, "parquet" if buffer else form, compression, raw_text=options.raw_text
        ) as writer,
    ):
        yield RowsOut(writer, buffer)
