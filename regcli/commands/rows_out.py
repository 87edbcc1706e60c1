"""Where a command's rows go: a file, standard output, or a DataFrame for a caller in Python."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, BinaryIO

from regcli.data.batch import Kind
from regcli.data.output import atomic_write, is_stream
from regcli.data.writers import Encoded, TableWriter, format_of, table_writer
from regcli.errors import UsageError, counted
from regcli.limits import MAX_SHOWN_ROWS
from regcli.notes import Note
from regcli.options import Options
from regcli.options.formats import SHOWN_FORMATS, STDOUT, side_format
from regcli.structs import struct

if TYPE_CHECKING:
    import pandas as pd


@struct
class RowsOut:
    writer: TableWriter
    is_revocable: bool  # whether nobody sees a row until all are written
    kept: io.BytesIO | None = None  # the rows as Parquet, where they go to no file
    is_shown: bool = False

    def encode(self, columns: Any) -> Encoded:
        return self.writer.encode(columns)

    def write(self, encoded: Encoded) -> None:
        if self.is_shown and self.writer.rows + encoded.rows > MAX_SHOWN_ROWS:
            raise UsageError(
                f"A table or Markdown holds at most {MAX_SHOWN_ROWS:,} rows. Use --format csv for more."
            )
        self.writer.write(encoded)

    @property
    def notes(self) -> list[Note]:
        guarded = self.writer.guarded
        message = (
            f"Put an apostrophe before {counted(guarded.total(), 'cell')} that a spreadsheet would run as a "
            "formula. regcli takes it off again when it reads them; --raw-text leaves it out."
        )
        return [Note("formula_guard", message, tuple(guarded))] if guarded else []

    def frame(self) -> pd.DataFrame | None:
        if self.kept is None:
            return None
        from pyarrow import parquet

        return parquet.read_table(self.kept).to_pandas(date_as_object=False)


@contextmanager
def rows_out(path: str | None, columns: Mapping[str, Kind], options: Options) -> Iterator[RowsOut]:
    """Rows with no path are kept for `frame`. So are those for a table or Markdown, as they are written."""
    form = str(options.format) if path == options.output else side_format(path, options.format)
    if path is None or form in SHOWN_FORMATS:
        kept, is_shown = io.BytesIO(), path is not None
        kinds: Mapping[str, Kind] = dict.fromkeys(columns, "text") if is_shown else columns
        with table_writer(kept, kinds, "parquet") as writer:
            yield RowsOut(writer, True, kept, is_shown)
        return
    _, compression = format_of(path)
    with (
        _opened(path) as file,
        table_writer(file, columns, form, compression, raw_text=options.raw_text) as writer,
    ):
        yield RowsOut(writer, path != STDOUT and not is_stream(path))


def _opened(path: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdout.buffer) if path == STDOUT else atomic_write(path)
