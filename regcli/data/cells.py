"""What holds for a cell of any type: missing markers, tidy text, and shapes."""

import unicodedata
from functools import lru_cache

import numpy as np

from regcli.arrays import Ints, Mask
from regcli.data import arrow
from regcli.data.arrow import Strings
from regcli.data.output import FORMULA, HARMLESS
from regcli.structs import struct

# Missing among numbers and dates. In a text column all but the empty cell are values.
MISSING_MARKERS = frozenset(
    {"", "?", ".", "..", "-", "--", "–", "—", "<NA>", "NaT", "\\N", "-nan"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
    | {
        spelling
        for word in ("NA", "N/A", "n.a.", "NaN", "Null", "None")
        for spelling in (word, word.lower(), word.upper(), word.capitalize())
    }
)
# Each marker that Arrow's parser looks for costs time in every column. It gets these, and those seen early.
COMMON_MARKERS = frozenset({"", "NA"})
_ZERO, _NINE = b"09"


def tidy_text(cells: Strings) -> Strings:
    """Trimmed, in Unicode's composed form, and without the formula guard."""
    cells = unguard(cells)
    data = arrow.to_bytes(cells)[0]
    highest = data.max(initial=0)
    if highest > ord("~") or data.min(initial=ord("~")) <= ord(" "):
        cells = arrow.call("utf8_trim_whitespace", cells)
    if highest < 0xCC:  # the first byte of the first combining mark
        return cells
    composed = arrow.strings(unicodedata.normalize("NFC", text or "") for text in cells.to_pylist())
    return arrow.blank(composed, ~arrow.present(cells))


def is_missing(cells: Strings, na: tuple[str, ...]) -> Mask:
    """Cells that are a marker, or one of the tokens of --na."""
    markers, endings = _markers(na)
    data, offsets = arrow.to_bytes(cells)
    # No marker ends in a digit, so few cells of a column of numbers need looking up.
    missing = offsets[1:] == offsets[:-1]
    if len(data):
        doubtful = np.flatnonzero(endings.take(data.take(offsets[1:] - 1)))
        missing[doubtful] |= arrow.among(arrow.take(cells, doubtful), markers) if len(doubtful) else False
    return missing


@lru_cache(maxsize=8)
def _markers(na: tuple[str, ...]) -> tuple[Strings, Mask]:
    """With the bytes that they end in."""
    markers, endings = arrow.strings(filter(None, (*MISSING_MARKERS, *na))), np.zeros(256, bool)
    data, offsets = arrow.to_bytes(markers)
    endings[data[offsets[1:] - 1]] = True
    return markers, endings


def unguard(cells: Strings) -> Strings:
    """Take off the apostrophe that `guard_formula` puts on."""
    if not starts_with(cells, b"'"):
        return cells
    bare = arrow.replace(cells, "(?s)^'(.*)", r"\1")
    return arrow.choose(arrow.matches(cells, "^'") & is_formula(bare), bare, cells)


def is_formula(cells: Strings) -> Mask:
    risky = arrow.matches(cells, FORMULA)
    return risky & ~arrow.matches(cells, HARMLESS) if risky.any() else risky


def starts_with(cells: Strings, characters: bytes) -> bool:
    """A quick test of whether any cell might start with one of these."""
    data, offsets = arrow.to_bytes(cells)
    firsts = data.take(offsets[:-1], mode="clip").tobytes() if len(data) else b""
    return any(character in firsts for character in characters)


def _is_digit(data: Ints) -> Mask:
    return data - np.uint8(_ZERO) < 10


@struct
class Shapes:
    """Cells with each digit written as 9, except a leading 0: `$1,832.06` has the shape `$9,999.09`.

    A column of numbers or dates has few shapes, so Python judges each once and numpy does the rest.
    """

    data: Ints
    offsets: Ints
    codes: Ints  # each cell's place in `distinct`
    distinct: Strings

    @classmethod
    def of(cls, cells: Strings) -> "Shapes":
        data, offsets = arrow.to_bytes(cells)
        digits = _is_digit(data)
        inner = np.zeros(len(data) + 1, bool)
        inner[1:] = digits
        inner[offsets] = False
        masked = digits & (inner[:-1] | (data != _ZERO))
        shapes = data + masked * (np.uint8(_NINE) - data)
        return cls(data, offsets, *arrow.encode(arrow.from_bytes(shapes, np.diff(offsets))))

    def respelt(self, shapes: list[str]) -> Strings:
        """The cells' digits, poured in order into a new shape for each distinct one."""
        moulds, offsets = arrow.to_bytes(arrow.take(arrow.strings(shapes), self.codes))
        data = moulds.copy()
        data[np.flatnonzero(_is_digit(data))] = self.data.compress(_is_digit(self.data))
        return arrow.from_bytes(data, np.diff(offsets))
