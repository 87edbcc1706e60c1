"""From a path, a pipe, a folder or a DataFrame to a Source. A format is known by its content."""

import os
import re
import sys
from functools import partial
from typing import Any

from regcli.data.delimited import DelimitedFile
from regcli.data.reading import Reading, is_data_file
from regcli.data.source import Part, Source
from regcli.data.streams import Bytes, FileBytes, Scratch, Spool, compression, decompressed, piped
from regcli.errors import DataError, UsageError

_PARQUET = re.compile(rb"PAR1\x15")
_STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00")
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MARKUP = re.compile(
    rb'(\xef\xbb\xbf)?\s*(<!doctype html|<html|<\?xml|\[?\s*\{\s*"[^"]*"\s*:)', re.IGNORECASE
)


def open_source(data: Any, reading: Reading, scratch: Scratch, *, shared: bool) -> Source:
    """`shared` says that other machines must be able to open it too."""
    if not isinstance(data, str | os.PathLike):
        return _open_frame(data, shared)
    path = os.fspath(data)
    if os.path.isdir(path):
        first, *others = (partial(open_part, member, reading, scratch) for member in _members(path))
        return Source(path, first(), others)
    if path != "-" and not os.path.exists(path):
        raise UsageError(f"There is no file {path}.")
    if shared and _is_pipe(path):
        raise UsageError(
            "--scheduler needs a file or a folder that the workers can open, not stdin or a pipe."
        )
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("Nothing is piped to standard input. Name a file in place of '-'.")
    part = open_part(path, reading, scratch)
    return Source(part.name, part)


def _open_frame(data: Any, shared: bool) -> Source:
    if not isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ())):
        raise UsageError(f"The data must be a path or a pandas DataFrame, not a {type(data).__name__}.")
    if shared:
        raise UsageError("--scheduler needs a file or a folder that the workers can open, not a DataFrame.")
    from regcli.data.frames import from_pandas

    return Source("the DataFrame", from_pandas("the DataFrame", data))


def _members(folder: str) -> list[str]:
    """The folder's data files, with part-2 before part-10."""

    def natural(name: str) -> list[Any]:
        return [int(run) if at % 2 else run for at, run in enumerate(re.split("([0-9]+)", name))]

    try:
        names = sorted(sorted(filter(is_data_file, os.listdir(folder))), key=natural)
        tables = [name for name in names if not name.lower().endswith(".txt")] or names  # not a README.txt
        paths = [os.path.join(folder, name) for name in tables]
        members = [path for path in paths if not os.path.isdir(path) and os.path.getsize(path)]
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if not members:
        raise DataError(f"The folder {folder} holds no CSV or Parquet files, or only empty ones.")
    return members


def _is_pipe(path: str) -> bool:
    return path == "-" or not os.path.isfile(path)


def open_part(path: str, reading: Reading, scratch: Scratch) -> Part:
    name = "stdin" if path == "-" else path
    source: Bytes = Spool(name, partial(piped, path), scratch) if _is_pipe(path) else FileBytes(path)
    if codec := compression(source):
        source = Spool(name, partial(decompressed, source, codec), scratch)
    head = source.read(0, 256)
    if head.startswith(_ZIP):
        from regcli.data.workbooks import open_workbook

        return open_workbook(source, reading, scratch)
    if reading.sheet is not None:
        raise UsageError(f"--sheet is for Excel workbooks, and {name} is not one.")
    if _PARQUET.match(head) or _STATA.match(head):
        from regcli.data import frames

        return frames.Parquet(source) if _PARQUET.match(head) else frames.open_stata(source)
    if head.startswith(_OLD_EXCEL):
        raise DataError(f"{name} is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    if _MARKUP.match(head) and not reading.delimiter:
        raise DataError(f"{name} holds HTML, XML or JSON, not a table. Save it as CSV.")
    return DelimitedFile(source, reading, scratch)
