"""Tables whose columns already have types: Parquet, Stata and pandas."""

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from regcli.data import arrow
from regcli.data.batch import Kind
from regcli.data.source import check_width, tidy_names
from regcli.data.streams import Bytes, FileBytes, in_memory
from regcli.errors import DataError, RegcliError
from regcli.notes import Note
from regcli.structs import struct

_BATCH_CELLS = 1 << 18  # two megabytes of numbers
_FEWEST_ROWS = 2048
_CACHED_GROUPS = 2  # threads work on neighbouring slices, which lie in at most two row groups
_PANDAS_INDEX = "__index_level_"


class Frame(ABC):
    """Groups of rows with one Arrow schema."""

    seekable = True
    usual_decimal: str | None = "."

    def __init__(self, name: str, fields: Sequence[Any], group_sizes: Sequence[int]) -> None:
        check_width(name, len(fields))
        if not fields:
            raise DataError(f"{name} is empty.")
        self.name, self.group_sizes = name, group_sizes
        self.columns, self.notes = tidy_names([field.name for field in fields])
        self.fields = dict(zip(self.columns, fields, strict=True))
        kinds = {column: _declared_kind(field.type) for column, field in self.fields.items()}
        self.declared: Mapping[str, Kind] = {column: kind for column, kind in kinds.items() if kind}

    @abstractmethod
    def group(self, number: int, columns: Sequence[str]) -> Any:
        """A pyarrow.Table of these columns."""

    def pieces(self) -> Iterator["Slice"]:
        step, start = max(_FEWEST_ROWS, _BATCH_CELLS // len(self.columns)), 0
        for number, size in enumerate(self.group_sizes):
            for offset in range(0, size, step):
                yield Slice(self, number, offset, min(step, size - offset), start + offset)
            start += size


@struct
class Slice:
    frame: Frame
    group: int
    offset: int  # in the group
    length: int
    start: int  # in the frame
    notes: Sequence[Note] = ()

    @property
    def share(self) -> float:
        return self.length / sum(self.frame.group_sizes)

    def read(self, columns: Sequence[str], floats: Collection[str] = (), decimal: str | None = ".") -> Any:
        names = list(columns or self.frame.columns[:1])
        table = self.frame.group(self.group, names).slice(self.offset, self.length)
        arrays = [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
        ]
        cells = [
            arrow.cast(array, pa.float64())
            if name in floats and arrow.is_number(array.type)
            else _as_text(array)
            for name, array in zip(names, arrays, strict=True)
        ]
        return pa.RecordBatch.from_arrays(cells, names=names)

    def locate(self, row: int) -> tuple[str, int]:
        return f"{self.frame.name}, row", self.start + row + 1


def _declared_kind(kind: Any) -> Kind | None:
    """None for strings, which are judged as they would be in a CSV file."""
    if arrow.is_number(kind) or pa.types.is_decimal(kind) or pa.types.is_duration(kind):
        return "number"
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return "date"
    return "text" if pa.types.is_dictionary(kind) else None


def _as_text(array: Any) -> arrow.Strings:
    kind = array.type
    if pa.types.is_dictionary(kind):
        return arrow.call("take", _as_text(array.dictionary), array.indices)
    if pa.types.is_boolean(kind):
        return arrow.call("if_else", array, "True", "False")
    if pa.types.is_floating(kind):
        return arrow.spell_floats(arrow.to_floats(array))
    if pa.types.is_duration(kind):
        per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        return arrow.spell_floats(arrow.to_floats(array.view(pa.int64())) / per_second)
    try:
        text = arrow.call("cast", array, options=arrow.kernels.CastOptions.safe(pa.string()))
    except pa.ArrowException:  # lists, records and raw bytes
        return arrow.blank(arrow.strings(map(str, array.to_pylist())), ~arrow.present(array))
    return arrow.replace(text, r"\.0+($|[Z+-])", r"\1") if pa.types.is_timestamp(kind) else text


class _InMemory(Frame):
    def __init__(self, name: str, table: Any) -> None:
        super().__init__(name, list(table.schema), [table.num_rows])
        self._table = table.rename_columns(self.columns)

    def group(self, number: int, columns: Sequence[str]) -> Any:
        return self._table.select(columns)


def from_pandas(name: str, frame: Any) -> Frame:
    """A named index counts as columns; a plain one is left out."""
    check_width(name, frame.shape[1])
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame.columns]
    return _InMemory(
        name, pa.Table.from_arrays([_from_series(series) for _, series in frame.items()], names=names)
    )


def _from_series(series: Any) -> Any:
    if series.dtype == np.float64:
        return arrow.from_numpy(series.to_numpy())
    try:
        array = pa.array(series, from_pandas=True)
        values = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if pa.types.is_timestamp(array.type) and not array.type.tz and _all_midnight(series):
            return array.cast(pa.date32())
        if not isinstance(values, pa.BaseExtensionType):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    # Objects of mixed types, periods and intervals are read as they print.
    return arrow.blank(arrow.strings(map(str, series)), series.isna().to_numpy())


def _all_midnight(series: Any) -> bool:
    moments = series.dropna().to_numpy("M8[us]")
    return bool((moments == moments.astype("M8[D]")).all())


@contextmanager
def damaged(name: str, form: str) -> Iterator[None]:
    """The libraries that read these formats fail on a bad file in more ways than they list."""
    try:
        yield
    except (RegcliError, MemoryError):
        raise
    except Exception as error:
        raise DataError(f"{name} cannot be read as {form}: {str(error).strip().rstrip('.')}.") from error


def open_stata(source: Bytes) -> Frame:
    """Value labels become the values, unless two codes share one."""
    import pandas as pd

    with damaged(source.name, "a Stata file"):
        try:
            frame = pd.read_stata(in_memory(source))
        except ValueError:
            frame = pd.read_stata(in_memory(source), convert_categoricals=False)
    return from_pandas(source.name, frame)


class Parquet(Frame):
    """Read a row group at a time, and only the columns asked for."""

    # One cache for all files, so that a folder of them takes no more memory than one.
    _cache: ClassVar[dict[tuple[int, int], Any]] = {}
    _lock = threading.Lock()

    def __init__(self, source: Bytes) -> None:
        from pyarrow import parquet

        self._file = source.path if isinstance(source, FileBytes) else in_memory(source)
        with damaged(source.name, "Parquet"), parquet.ParquetFile(self._file) as file:
            self._metadata = file.metadata
            fields = [field for field in file.schema_arrow if not field.name.startswith(_PANDAS_INDEX)]
        sizes = [self._metadata.row_group(number).num_rows for number in range(self._metadata.num_row_groups)]
        super().__init__(source.name, fields, sizes)
        if len({field.name for field in fields}) < len(fields):
            raise DataError(f"{self.name} has two columns of one name. Rename one.")

    def group(self, number: int, columns: Sequence[str]) -> Any:
        from pyarrow import parquet

        key, names = (id(self), number), [self.fields[column].name for column in columns]
        with self._lock, damaged(self.name, "Parquet"):
            if key not in self._cache or not set(names) <= set(self._cache[key].column_names):
                weakref.finalize(self, self._cache.pop, key, None)
                while len(self._cache) >= _CACHED_GROUPS:
                    self._cache.pop(next(iter(self._cache)), None)
                with parquet.ParquetFile(self._file, metadata=self._metadata) as file:
                    self._cache[key] = file.read_row_group(number, names)
            return self._cache[key].select(names)
