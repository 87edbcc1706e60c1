"""A 128-bit hash of each row, for finding duplicates without keeping the rows."""

from typing import Any

import numpy as np

from regcli.arrays import Ints
from regcli.data import arrow

_WORD = 8
# SplitMix64's constants, and two unrelated odd keys that make the halves of the hash independent.
_STEPS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_KEYS = (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03)


def fingerprints(text: Any) -> Ints:
    """(rows, 2) uint64 for a pyarrow.Table of strings."""
    separator = arrow.from_bytes(b"\xff", np.array([1]))[0]  # in no UTF-8 text
    rows = arrow.join(*(column.chunk(0) for column in text.columns), "", separator=separator)
    paddings = arrow.strings("\0" * count for count in range(_WORD))
    data, offsets = arrow.to_bytes(arrow.join(rows, arrow.take(paddings, -arrow.lengths(rows) % _WORD)))
    words, starts, lengths = data.view(np.uint64), offsets[:-1] // _WORD, np.diff(offsets) // _WORD
    places = np.arange(len(words)) - np.repeat(starts, lengths)
    salts = (_mix(np.arange(1, lengths.max() + 1, dtype=np.uint64) * np.uint64(key)) for key in _KEYS)
    return np.column_stack([np.add.reduceat(_mix(words ^ salt[places]), starts) for salt in salts])


def _mix(words: Ints) -> Ints:
    for shift, factor in _STEPS:
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return words ^ (words >> np.uint64(31))
