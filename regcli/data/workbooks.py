"""A sheet of an Excel workbook, read by way of CSV, so that titles and totals are found alike."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime, time
from functools import partial
from itertools import islice
from typing import Any

import openpyxl

from regcli.data.delimited import DelimitedFile
from regcli.data.frames import damaged
from regcli.data.reading import Reading
from regcli.data.streams import Bytes, Scratch, Spool, in_memory
from regcli.errors import UsageError, listing, nearest
from regcli.notes import Note

_ROWS_A_CHUNK = 1000
_SAMPLE_ROWS = 100


def open_workbook(source: Bytes, reading: Reading, scratch: Scratch) -> DelimitedFile:
    with _workbook(source) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        title = (
            _fullest(sheets)
            if reading.sheet is None
            else _named(str(reading.sheet), list(sheets), source.name)
        )
    text = Spool(source.name, partial(_as_csv, source, title, reading), scratch)
    part = DelimitedFile(text, replace(reading, delimiter=",", encoding="utf-8"), scratch)
    if reading.sheet is None and len(sheets) > 1:
        others = listing(repr(name) for name in sheets if name != title)
        part.notes.append(
            Note("sheet", f"Read the sheet {title!r} of {source.name}; --sheet chooses {others}.")
        )
    return part


@contextmanager
def _workbook(source: Bytes) -> Iterator[Any]:
    with damaged(source.name, "an Excel workbook (unpack a ZIP archive first)"):
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, not values
            book = openpyxl.load_workbook(in_memory(source), read_only=True, data_only=True)
        with closing(book):
            yield book


def _named(wanted: str, titles: list[str], name: str) -> str:
    choices = {str(number): title for number, title in enumerate(titles, 1)}
    choices |= {title.casefold(): title for title in titles}
    if wanted.casefold() not in choices:
        raise UsageError(f"{name} has no sheet {wanted!r}. {nearest(wanted, titles)}")
    return choices[wanted.casefold()]


def _fullest(sheets: dict[str, Any]) -> str:
    """The first visible sheet that is not small beside the others, as a cover or a page of notes is."""
    filled = {
        title: sum(cell is not None for row in islice(_rows(sheet), _SAMPLE_ROWS) for cell in row)
        * (sheet.sheet_state == "visible")
        for title, sheet in sheets.items()
    }
    return next(title for title, cells in filled.items() if 4 * cells >= max(filled.values()))


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs write wrong ones, and rows past them would be lost
    return sheet.iter_rows(values_only=True)


def _as_csv(source: Bytes, title: str, reading: Reading) -> Iterator[bytes]:
    with _workbook(source) as book:
        rows = _rows(book[title])
        width = 0
        while chunk := list(islice(rows, _ROWS_A_CHUNK)):
            lines = [[_spelt(cell, reading) for cell in row] for row in chunk]
            for cells in lines:
                while cells and not cells[-1]:
                    cells.pop()
            width = width or max(map(len, lines))
            out = io.StringIO()
            csv.writer(out).writerows(cells and cells + [""] * (width - len(cells)) for cells in lines)
            yield out.getvalue().encode(errors="replace")


def _spelt(cell: Any, reading: Reading) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() else repr(cell)
        return text.replace(".", ",") if reading.decimal == "," or reading.thousands == "." else text
    return "" if cell is None else str(cell)
