"""From an axis's values to pixels, and the ticks that label it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from regcli.arrays import Floats
from regcli.render.spelling import fixed
from regcli.report.charts import Axis
from regcli.structs import struct

PADDING = 0.04  # of the range, so that no mark is cut by the frame
NARROWEST = 1e-12  # of the values' size; a range below it is rounding error
FAR_OFF = 1e5  # pixels; Agg's coordinates overflow not far beyond
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
CALENDAR = -700_000, 2_900_000  # the days that a datetime can hold
SUFFIXES = (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")
FIRST_SUFFIXED = 1e5

Ticks = Sequence[tuple[float, str]]


@struct
class Range:
    """What an axis shows. On a log axis `low` and `high` are exponents."""

    axis: Axis
    low: float
    high: float
    whole: bool = False  # the values are whole numbers, so the ticks are too

    @staticmethod
    def covering(axis: Axis, values: Floats, flush: bool, from_zero: bool) -> Range:
        """`flush` leaves no padding, and `from_zero` none where bars start."""
        if axis.names:
            margin = 0.5 if flush else 0.6
            return Range(axis, -margin, len(axis.names) - 1 + margin)
        placed = _straightened(axis, values)
        placed = placed[np.isfinite(placed)]
        low, high = (float(placed.min()), float(placed.max())) if len(placed) else (0.0, 1.0)
        margin = (high - low) * PADDING
        if high - low <= abs(high) * NARROWEST:
            margin = 1 if axis.scale == "date" else abs(high) / 10 or 1
        whole = high - low >= 1 and bool((placed == np.rint(placed)).all())
        return Range(axis, low if from_zero and low == 0 else low - margin, high + margin, whole)

    def share(self, values: ArrayLike) -> Floats:
        return (_straightened(self.axis, values) - self.low) / (self.high - self.low)

    def ticks(self, most: int) -> Ticks:
        """About so many at most, each a value and its label."""
        if self.axis.names:
            return list(enumerate(self.axis.names))[:: math.ceil(len(self.axis.names) / most)]
        if self.axis.scale == "log":
            return _log_ticks(self.low, self.high, most)
        if self.axis.scale == "date" and CALENDAR[0] < self.low < self.high < CALENDAR[1]:
            return _date_ticks(self.low, self.high, most)
        return _linear_ticks(self.low, self.high, most, self.whole)


@struct
class Scale:
    shown: Range
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        return np.clip(self.start + self.shown.share(values) * (self.end - self.start), -FAR_OFF, FAR_OFF)

    def values_at_pixels(self) -> Floats:
        """For each pixel of a linear axis, from the left or the top."""
        pixels = np.arange(min(self.start, self.end), max(self.start, self.end)) + 0.5
        share = (pixels - self.start) / (self.end - self.start)
        return self.shown.low + share * (self.shown.high - self.shown.low)


def _straightened(axis: Axis, values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=float)
    return np.log10(np.where(array > 0, array, np.nan)) if axis.scale == "log" else array


def _linear_ticks(low: float, high: float, most: int, whole: bool = False) -> Ticks:
    # The locator takes a tiny range for an empty one, so it is given one of about unit size.
    unit = 10.0 ** math.floor(math.log10(high - low))
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole and unit == 1)
    found = np.asarray(locator.tick_values(low / unit, high / unit)) * unit
    values = [float(value) for value in found if low <= value <= high]
    step = 10.0 ** math.floor(math.log10(found[1] - found[0]) + 0.01)
    largest = max(abs(low), abs(high))
    return [(value, _tick_label(value, step, largest)) for value in values]


def _tick_label(value: float, step: float, largest: float) -> str:
    """`step` is the power of ten of the last digit that matters."""
    if abs(value) < step / 2:
        return "0"
    if not 1e-3 <= largest < 1e15:
        decimals = max(0, math.floor(math.log10(abs(value) / step) + 1e-9))
        return f"{value:.{decimals}e}".replace("e+", "e")
    for size, suffix in SUFFIXES:
        if largest >= max(size, FIRST_SUFFIXED) and step >= size / 100:
            return fixed(value / size, max(0, round(math.log10(size / step)))) + suffix
    return fixed(value, max(0, -round(math.log10(step))))


def _log_ticks(low: float, high: float, most: int) -> Ticks:
    if high - low < 1:
        return _linear_ticks(10**low, 10**high, most)
    leading = (1, 2, 5) if 3 * (high - low) <= most + 1 or high - low < 2 else (1,)
    powers = range(math.floor(low), math.floor(high) + 1, math.ceil((high - low) / (most + 1)))
    steps = [(digit * 10.0**power, 10.0**power) for power in powers for digit in leading]
    return [(at, _tick_label(at, step, at)) for at, step in steps if low <= math.log10(at) <= high]


def _date_ticks(low: float, high: float, most: int) -> Ticks:
    from matplotlib import dates

    locator = dates.AutoDateLocator(tz=UTC, minticks=2, maxticks=max(most + 1, 6))
    found = np.asarray(locator.tick_values(EPOCH + timedelta(low), EPOCH + timedelta(high)))
    days = [day for day in (found - dates.date2num(EPOCH)).tolist() if low <= day <= high]
    moments = [EPOCH + timedelta(seconds=round(day * 86_400)) for day in days]
    if any(moment.hour or moment.minute for moment in moments):
        pattern = "%d %b %H:%M"
    elif any(moment.day > 1 for moment in moments):
        pattern = "%Y-%m-%d"
    else:
        pattern = "%b %Y" if any(moment.month > 1 for moment in moments) else "%Y"
    return [(day, f"{moment:{pattern}}") for day, moment in zip(days, moments, strict=True)]
