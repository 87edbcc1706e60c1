"""One column of one block, from text to numbers, dates or labels."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from regcli.arrays import Floats, Ints, Mask
from regcli.data import arrow
from regcli.data.arrow import Strings
from regcli.data.batch import Labels
from regcli.data.cells import COMMON_MARKERS, MISSING_MARKERS, Shapes, is_missing, starts_with, tidy_text
from regcli.data.dates import Dates, by_format, date_form, is_built_in
from regcli.data.numbers import number_evidence, number_label, plain_number
from regcli.data.reading import Reading
from regcli.data.schema import ColumnType, Tally
from regcli.structs import struct

_CODE = re.compile(r"[A-Za-z][A-Za-z./]*[-_]?[0-9]+[A-Za-z]?")
_COMMON_SHAPES = 256  # text with more shapes than this is not mostly numbers or dates
_GLANCE, _VARIED = 1024, 0.97  # if so many of the first cells differ, finding the repeats saves nothing
_JUDGED_TOGETHER = 32  # columns of plain numbers: in a wide table's sample the calls cost more than the cells
_LONGEST_SHAPE = 400  # longer ones are plainly text, and are kept out of the caches
_NUMBER_STARTS = b"0123456789+-.($\xc2\xe2"  # the last two begin the other currency signs
_RARE_MARKERS = arrow.strings(MISSING_MARKERS - COMMON_MARKERS)
_YEAR_LAST = r"^[0-9][0-9]?[-/.][0-9][0-9]?[-/.]"
_NINES = str.maketrans("012345678", "9" * 9)


@lru_cache(maxsize=1 << 14)
def _shape_evidence(shape: str) -> tuple[str, ...]:
    return number_evidence(shape) or (("code",) if _CODE.fullmatch(shape) else ())


def is_value(cell: str) -> bool:
    """Whether one trimmed cell looks like a number or a date."""
    shape = cell[: _LONGEST_SHAPE + 1].translate(_NINES)
    return "number" in _shape_evidence(shape) or date_form(shape) is not None


def missing_numbers(reading: Reading, decimal: str | None) -> list[float]:
    """The numbers that --na names, spelt as the column spells them or plainly."""
    spellings = (plain_number(token, decimal or ".") or plain_number(token, ".") for token in reading.na)
    return [float(spelling) for spelling in spellings if spelling]


@struct
class Column:
    values: Floats | None  # None for text
    text: Callable[[], Strings]  # the tidy spelling, null where missing
    labels: Callable[[], Labels]
    tally: Tally
    strays: Ints  # the rows that do not fit the type
    plain: bool = True  # whether Arrow's own parser would have read it


class Cells:
    """The cells of a column, tidied, with the shape of each. If many repeat, each stands once."""

    def __init__(self, cells: Strings, reading: Reading) -> None:
        cells = arrow.choose(~arrow.present(cells), "", cells)
        is_varied = len(cells) > 2 * _GLANCE and len(arrow.encode(cells[:_GLANCE])[1]) > _VARIED * _GLANCE
        self.codes: Ints
        self.codes, distinct = (np.arange(len(cells)), cells) if is_varied else arrow.encode(cells)
        self.text = tidy_text(distinct)
        self.missing = is_missing(self.text, reading.na)
        self.counts = np.bincount(self.codes, minlength=len(distinct)) * ~self.missing
        self._reading = reading

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes.of(self._formatted())

    @cached_property
    def shape_counts(self) -> Floats:
        return np.bincount(self.shapes.codes, self.counts, len(self.shapes.distinct))

    def _formatted(self) -> Strings:
        """With --date-format, a column that shows a sign of fitting it is put into a spelling of `Dates`."""
        date_format, day_first = self._reading.date_format, self._reading.day_first
        if not date_format:
            return self.text
        head = arrow.take(self.text, np.flatnonzero(~self.missing)[:20]).to_pylist()
        if 2 * sum(by_format(text, date_format) != text for text in head) < len(head):
            return self.text
        spelt = self.text
        if not (is_built_in(date_format, day_first is not False) and self._are_shaped_like_dates()):
            spelt = arrow.strings(by_format(text, date_format) for text in spelt.to_pylist())
        if day_first is None:  # among yy/mm/dd, 23/02/30 is a slip and no day in 2030
            return arrow.choose(arrow.matches(spelt, _YEAR_LAST), "", spelt)
        return spelt

    def _are_shaped_like_dates(self) -> bool:
        shapes = Shapes.of(arrow.take(self.text, np.flatnonzero(~self.missing))).distinct.to_pylist()
        return all(len(shape) <= _LONGEST_SHAPE and date_form(shape) for shape in shapes)

    def spellings(self, most: int | None = None) -> dict[int, str]:
        """The shapes, or the `most` common of them, by their codes."""
        codes = np.argsort(-self.shape_counts, kind="stable")[:most]
        shapes = arrow.take(self.shapes.distinct, codes).to_pylist()
        return {code: s for code, s in zip(codes.tolist(), shapes, strict=True) if len(s) <= _LONGEST_SHAPE}

    def dates(self, spellings: dict[int, str]) -> Dates:
        forms: list[tuple[int, ...] | None] = [None] * len(self.shape_counts)
        for code, shape in spellings.items():
            forms[code] = date_form(shape)
        return Dates(self.shapes, forms)

    def tally(self, dates: Dates | None = None) -> Tally:
        """What the cells say of their column's type, whatever type it has now."""
        tally = Counter(filled=int(self.counts.sum()))
        spellings = self.spellings(_COMMON_SHAPES)
        for code, shape in spellings.items():
            for sign in _shape_evidence(shape):
                tally[sign] += int(self.shape_counts[code])
        if dates is None and tally["number"] < tally["filled"] and any(map(date_form, spellings.values())):
            dates = self.dates(spellings)
        for sign, mask in dates.evidence().items() if dates else ():
            tally[sign] = int(self.counts[mask].sum())
        return tally

    def labels(self, text: Strings) -> Labels:
        codes, distinct = arrow.encode(text)
        return Labels(codes[self.codes], distinct.to_pylist())


def tallies_of(columns: Sequence[Strings], reading: Reading) -> Iterator[Tally]:
    """The evidence in columns of one length, whose types are not known yet."""
    for start in range(0, len(columns), _JUDGED_TOGETHER):
        group = columns[start : start + _JUDGED_TOGETHER]
        if plain := _plain_tallies(group, reading):
            yield from plain
        else:
            for cells in group:
                yield from _plain_tallies([cells], reading) or [Cells(cells, reading).tally()]


def _plain_tallies(columns: Sequence[Strings], reading: Reading) -> list[Tally] | None:
    plain = None if reading.date_format else _Plain.of(pa.concat_arrays(columns), None, reading)
    return plain.tallies(len(columns), with_marks=True) if plain else None


def read_column(cells: Strings, column: ColumnType, reading: Reading) -> Column:
    if column.kind == "number":
        return _plain_numbers(cells, column, reading) or _numbers(Cells(cells, reading), column, reading)
    if column.kind == "date":
        return _dates(Cells(cells, reading), column)
    return _text(Cells(cells, reading), reading)


def _text(cells: Cells, reading: Reading) -> Column:
    text = arrow.blank(cells.text, arrow.among(cells.text, arrow.strings(["", *reading.na])))
    words = not starts_with(text, _NUMBER_STARTS)
    tally = Counter(filled=int(cells.counts.sum())) if words else cells.tally()
    return Column(
        None, lambda: arrow.take(text, cells.codes), lambda: cells.labels(text), tally, np.empty(0, int)
    )


@struct
class _Plain:
    """Numbers that need no respelling."""

    text: Strings  # null where missing
    values: Floats
    is_marked: bool  # whether a missing value is spelt out

    @staticmethod
    def of(cells: Strings, decimal: str | None, reading: Reading) -> "_Plain | None":
        text, is_marked = arrow.blank(cells, arrow.lengths(cells) == 0), False
        values = _as_floats(text, decimal)
        if values is None or reading.na:
            text, is_marked = arrow.blank(cells, is_missing(cells, reading.na)), values is None
            values = _as_floats(text, decimal)
        return None if values is None or np.isinf(values).any() else _Plain(text, values, is_marked)

    def tallies(self, columns: int, with_marks: bool) -> list[Tally]:
        """Of so many columns end to end."""
        filled = arrow.present(self.text)
        signs = {"filled": filled, "number": filled} | (self._marks() if with_marks else {})
        counts = {sign: np.count_nonzero(mask.reshape(columns, -1), axis=1) for sign, mask in signs.items()}
        return [+Counter({sign: int(count[at]) for sign, count in counts.items()}) for at in range(columns)]

    def _marks(self) -> dict[str, Mask]:
        """What `number_evidence` says of them: a point proves itself, except in one like 1.234."""
        point = arrow.find(self.text, ".")
        size = np.abs(self.values)
        either = (point > 0) & (point == arrow.lengths(self.text) - 4) & (size >= 1) & (size < 1000)
        return {".": (point >= 0) & ~either, "either mark": either}


def _as_floats(text: Strings, decimal: str | None) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        if arrow.only(text, b"0123456789-" if decimal == "," else b"0123456789-."):
            return arrow.to_floats(text)
    return None


def _plain_numbers(cells: Strings, column: ColumnType, reading: Reading) -> Column | None:
    """The short way."""
    if not (plain := _Plain.of(cells, column.decimal, reading)):
        return None
    text, values, (tally,) = plain.text, plain.values, plain.tallies(1, with_marks=not column.decimal)
    if codes := missing_numbers(reading, column.decimal):
        coded = np.isin(values, codes)
        text, values = arrow.blank(text, coded), np.where(coded, np.nan, values)

    def labels() -> Labels:
        return _numbers(Cells(cells, reading), column, reading).labels()

    return Column(
        values,
        lambda: text,
        labels,
        tally,
        np.empty(0, int),
        not (plain.is_marked and _has_rare_marker(cells)),
    )


def _has_rare_marker(cells: Strings) -> bool:
    return bool(arrow.among(arrow.take(cells, np.flatnonzero(is_missing(cells, ()))), _RARE_MARKERS).any())


def _numbers(cells: Cells, column: ColumnType, reading: Reading) -> Column:
    decimal = column.decimal or "."
    shapes = cells.shapes.distinct.to_pylist()
    plain = [plain_number(shape, decimal) if len(shape) <= _LONGEST_SHAPE else None for shape in shapes]
    spelt = cells.shapes.respelt([new or old for new, old in zip(plain, shapes, strict=True)])
    readable = np.array([shape is not None for shape in plain], bool)[cells.shapes.codes] & ~cells.missing
    values = arrow.to_floats(arrow.blank(spelt, ~readable))
    missing = cells.missing | np.isin(values, missing_numbers(reading, decimal))
    values = np.where(missing | np.isinf(values), np.nan, values)
    simple = all(new in (None, old.replace(decimal, ".")) for new, old in zip(plain, shapes, strict=True))
    return _typed(
        cells,
        values,
        missing,
        lambda: spelt,
        _number_labels,
        cells.tally(),
        simple and not _has_rare_marker(cells.text),
    )


def _number_labels(text: Strings, readable: Mask) -> Strings:
    uneven = readable & arrow.matches(text, r"[eE]|\..*0$|^-?\.|^0[0-9]+\.|^-0")
    labels = arrow.strings(map(number_label, arrow.take(text, np.flatnonzero(uneven)).to_pylist()))
    return arrow.call("replace_with_mask", text, arrow.from_numpy(uneven), labels)


def _dates(cells: Cells, column: ColumnType) -> Column:
    dates, day_first = cells.dates(cells.spellings()), column.day_first is not False
    values = np.where(cells.missing, np.nan, dates.days(day_first))
    return _typed(
        cells, values, cells.missing, lambda: dates.iso(day_first), _date_labels, cells.tally(dates)
    )


def _date_labels(text: Strings, readable: Mask) -> Strings:
    return arrow.choose(readable, arrow.replace(text, " 00:00:00$", ""), text)


def _typed(
    cells: Cells,
    values: Floats,
    missing: Mask,
    spelling: Callable[[], Strings],
    relabel: Callable[[Strings, Mask], Strings],
    tally: Tally,
    plain: bool = False,
) -> Column:
    """Spread what was worked out for the distinct cells over the rows. Strays stay as written."""
    readable = ~np.isnan(values)
    strays = np.flatnonzero((~readable & ~missing)[cells.codes])

    def text() -> Strings:
        return arrow.choose(readable, spelling(), cells.text)

    return Column(
        values[cells.codes],
        lambda: arrow.take(arrow.blank(text(), missing), cells.codes),
        lambda: cells.labels(arrow.blank(relabel(text(), readable), missing)),
        tally,
        strays,
        plain and not len(strays),
    )
