"""Exact order statistics in bounded memory.

A pass counts the values below a window and keeps those inside it, thinned if they are many. A thinned
sample gives the next, narrower window. One pass is enough for small data, and two for millions of rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.structs import struct

Scan: TypeAlias = Callable[[Callable[[Any], Any], Callable[[Any, Any], Any]], Any]
Values: TypeAlias = Callable[[Any], Sequence[Floats] | Floats]

KEPT_IN_ALL = 2**22  # values, shared among the windows of a pass
KEPT_RANGE = (2**12, 2**18)  # for one window
GOLDEN_RATIO = 0.6180339887498949  # varies where thinning starts, as batches may repeat a pattern
EVERYTHING = (-np.inf, np.inf)


class _Window(NamedTuple):
    column: int
    low: float
    high: float


@struct
class _Tally:
    counts: Ints  # values below low, up to low, below high, up to high, and in all
    kept: tuple[Floats, ...]  # every stride-th value strictly inside
    stride: int


def quantiles(
    scan: Scan,
    values: Values,
    probabilities: Sequence[float] | Floats,
    near: tuple[float, float] = EVERYTHING,
) -> Floats:
    """(columns, probabilities), interpolated as R's type 7. NaN is ignored; an empty column gives NaN.

    `values` gives a batch's columns. A good guess at the answers' range, `near`, saves a pass.
    """
    shares = np.asarray(probabilities, dtype=float)

    def neighbours(count: int) -> Ints:
        return np.concatenate([np.floor(shares * (count - 1)), np.ceil(shares * (count - 1))]).astype(int)

    found, counts = order_statistics(scan, values, neighbours, near)
    below, above = np.split(found, 2, axis=1)
    gap = np.subtract(above, below, out=np.zeros_like(below), where=above != below)
    return below + gap * (np.outer(counts - 1, shares) % 1)


def order_statistics(
    scan: Scan, values: Values, ranks: Callable[[int], Ints], near: tuple[float, float] = EVERYTHING
) -> tuple[Floats, Ints]:
    """Each column's values at `ranks(its count)`, which start from 0, and the counts."""
    first = scan(partial(_tally_columns, values, near), _merge)
    counts = np.array([tally.counts[-1] for tally in first], dtype=int)
    wanted = [ranks(int(count)).tolist() for count in counts]
    tallies = {_Window(column, *near): tally for column, tally in enumerate(first)}
    pending = {
        (at, rank): _Window(at, *near) for at in np.flatnonzero(counts).tolist() for rank in wanted[at]
    }
    found: dict[tuple[int, int], float | _Window] = {}
    while pending:
        samples = {window: np.sort(np.concatenate(tally.kept)) for window, tally in tallies.items()}
        found |= {key: _locate(key[1], at, tallies[at], samples[at]) for key, at in pending.items()}
        pending = {key: window for key, window in found.items() if isinstance(window, _Window)}
        if windows := sorted(set(pending.values())):
            tallies = dict(zip(windows, scan(partial(_tally_windows, values, windows), _merge), strict=True))
    table = [[found.get((column, rank), np.nan) for rank in row] for column, row in enumerate(wanted)]
    return np.array(table, dtype=float).reshape(len(counts), len(ranks(1))), counts


def _locate(rank: int, window: _Window, tally: _Tally, sample: Floats) -> float | _Window:
    """The value of this rank, or the window in which to look next."""
    column, low, high = window
    part = np.searchsorted(tally.counts[:4], rank, side="right")
    if part in (0, 4):
        return _Window(column, -np.inf, low) if part == 0 else _Window(column, high, np.inf)
    if part in (1, 3):
        return low if part == 1 else high
    place = rank - tally.counts[1]
    if tally.stride == 1:
        return float(sample[place])
    # At least three standard errors each way; rounded, so that neighbouring ranks share a window.
    margin = int(len(sample) ** 0.5) + 1
    middle = round(place / (tally.counts[2] - tally.counts[1]) * len(sample) / margin) * margin
    first, last = middle - 2 * margin, middle + 2 * margin
    return _Window(column, sample[first] if first >= 0 else low, sample[last] if last < len(sample) else high)


def _tally_columns(values: Values, near: tuple[float, float], batch: Any) -> list[_Tally]:
    return [_tally(column, *near) for column in values(batch)]


def _tally_windows(values: Values, windows: list[_Window], batch: Any) -> list[_Tally]:
    columns = values(batch)
    return [_tally(columns[column], low, high) for column, low, high in windows]


def _tally(column: Floats, low: float, high: float) -> _Tally:
    under = column < low
    near = column[(column <= high) ^ under]
    inside = near[(near > low) & (near < high)]
    below = np.count_nonzero(under)
    to_low, filled = below + np.count_nonzero(near == low), len(column) - np.count_nonzero(np.isnan(column))
    return _Tally(np.array([below, to_low, to_low + len(inside), below + len(near), filled]), (inside,), 1)


def _merge(left: list[_Tally], right: list[_Tally]) -> list[_Tally]:
    most = min(max(KEPT_IN_ALL // max(len(left), 1), KEPT_RANGE[0]), KEPT_RANGE[1])
    merged = []
    for pair in zip(left, right, strict=True):
        counts, stride = pair[0].counts + pair[1].counts, max(tally.stride for tally in pair)
        while counts[2] - counts[1] > most * stride:
            stride *= 3  # not 2, which would pick one kind of row from data that alternates
        phase = int(counts[-1]) * GOLDEN_RATIO % 1
        kept = _thinned(pair[0], stride, phase) + _thinned(pair[1], stride, phase)
        merged.append(_Tally(counts, kept, stride))
    return merged


def _thinned(tally: _Tally, stride: int, phase: float) -> tuple[Floats, ...]:
    step = stride // tally.stride
    return tally.kept if step == 1 else (np.concatenate(tally.kept)[int(phase * step) :: step].copy(),)
