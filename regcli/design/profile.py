"""Mergeable facts about each column, bounded in size for any number of rows."""

from __future__ import annotations

import math
import operator
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from functools import cached_property

import numpy as np

from regcli.arrays import Floats, Mask
from regcli.data.batch import Labels
from regcli.design.view import Chunk, View
from regcli.limits import MAX_DEGREE, MAX_LEVELS
from regcli.structs import struct

FEW_VALUES = MAX_DEGREE + 1  # enough to cap any degree
_GLANCE = 48  # rows that show most columns to be ordinary measurements, which need no closer look
_LEAST_LEFT = 1e-3  # of a raw sum of squares once the mean is taken out; with less, centre first
_SMALLEST_KEPT = 4096  # values of an id-like column that are checked for repeats
_ID_NAME = re.compile(
    r"[a-z](Id|ID)$|(?i:^(id[\W_]|unnamed)|^(#|idx|index|key|row|rownames?|column[ _]1)$"
    r"|(^|[\W_])(id|uuid|guid|no|nr|number)\W*$)"
)
_HIGHEST_CODE = -9
_CODE = re.compile(r"-(9+(\.9+)?|([1-8])\3\3+|[1-9]00+|9+[78])")


def is_named_like_an_id(column: str) -> bool:
    return bool(_ID_NAME.search(column))


def looks_like_a_code(value: float) -> bool:
    """-9, -99.9, -200, -888: what people write for a missing value."""
    return value <= _HIGHEST_CODE and bool(_CODE.fullmatch(f"{value:.15g}"))


@struct
class Details:
    """What a closer look at one column finds."""

    whole: bool = False
    counts: Mapping[float, int] | None = None  # while the distinct values are few
    rising: bool = False
    falling: bool = False
    first: float = math.nan
    last: float = math.nan
    smallest: Floats | None = None  # sorted; for a column named like an id
    at_low: int = 0  # these two only where the lowest value looks like a code
    above_low: float = math.inf


_ORDINARY = Details()


@struct
class NumberFacts:
    count: int
    mean: float
    squares: float  # about the mean
    low: float
    high: float
    details: Details

    @property
    def sd(self) -> float:
        """Of the population."""
        return math.sqrt(self.squares / self.count) if self.count else math.nan

    @property
    def distinct(self) -> int:
        """FEW_VALUES + 1 stands for any more."""
        return FEW_VALUES + 1 if self.details.counts is None else len(self.details.counts)

    @property
    def is_sorted(self) -> bool:
        return self.details.rising or self.details.falling


@struct
class LabelFacts:
    count: int
    values: Sequence[str] | None  # None once there are more than MAX_LEVELS
    tallies: Sequence[int]

    @staticmethod
    def of(labels: Labels) -> LabelFacts:
        tallies = _tallies(labels)
        too_many = len(tallies) - tallies.count(0) > MAX_LEVELS
        return LabelFacts(sum(tallies), None if too_many else labels.values, tallies)

    @cached_property
    def counts(self) -> dict[str, int]:
        """Rows by label; empty where there are too many labels."""
        return {value: tally for value, tally in zip(self.values or (), self.tallies, strict=False) if tally}

    @property
    def too_many(self) -> bool:
        return self.values is None

    def __add__(self, other: LabelFacts) -> LabelFacts:
        if not (self.too_many or other.too_many):
            counts = Counter(self.counts)
            counts.update(other.counts)
            if len(counts) <= MAX_LEVELS:
                return LabelFacts(self.count + other.count, list(counts), list(counts.values()))
        return LabelFacts(self.count + other.count, None, ())


@struct
class Profile:
    rows: int
    positions: Mapping[str, int]
    moments: Floats  # count, mean, squares, low and high, by column
    details: Mapping[str, Details]  # absent for an ordinary column
    labels: Mapping[str, LabelFacts]

    @staticmethod
    def of(chunk: Chunk) -> Profile:
        moments = _moments(chunk.matrix)
        lows, unusual = moments[3], _unusual(chunk.matrix)
        for at in np.flatnonzero(~unusual & (lows <= _HIGHEST_CODE)):
            unusual[at] = looks_like_a_code(lows[at])
        chosen = set(np.flatnonzero(unusual).tolist())
        details = {
            column: _details(chunk.matrix[at], column)
            for column, at in chunk.positions.items()
            if at in chosen
        }
        labels = {column: LabelFacts.of(labels) for column, labels in chunk.labels.items()}
        return Profile(chunk.size, chunk.positions, moments, details, labels)

    def number(self, column: str) -> NumberFacts:
        count, *figures = self.moments[:, self.positions[column]].tolist()
        mean, squares, low, high = figures
        return NumberFacts(int(count), mean, squares, low, high, self.details.get(column, _ORDINARY))

    @property
    def is_complete(self) -> bool:
        labels_are = all(facts.count == self.rows for facts in self.labels.values())
        return labels_are and bool((self.moments[0] == self.rows).all())

    def filled(self, column: str) -> int:
        return (
            self.labels[column].count
            if column in self.labels
            else int(self.moments[0, self.positions[column]])
        )

    def __add__(self, other: Profile) -> Profile:
        details = {
            column: _merged_details(self.number(column), other.number(column))
            for column in self.details.keys() | other.details.keys()
        }
        labels = {column: facts + other.labels[column] for column, facts in self.labels.items()}
        moments = _merged_moments(self.moments, other.moments)
        return Profile(self.rows + other.rows, self.positions, moments, details, labels)


def profile_of(view: View) -> Profile:
    return view.scan(Profile.of, operator.add)


def label_counts(view: View, columns: Sequence[str]) -> dict[str, Counter[str]]:
    """Rows by label in each column, for any number of labels."""

    def count(chunk: Chunk) -> dict[str, Counter[str]]:
        labels = {column: chunk.labels[column] for column in columns}
        return {
            name: Counter(LabelFacts(0, each.values, _tallies(each)).counts) for name, each in labels.items()
        }

    def merge(left: dict[str, Counter[str]], right: dict[str, Counter[str]]) -> dict[str, Counter[str]]:
        for column in columns:
            left[column].update(right[column])
        return left

    return view.scan(count, merge)


def _tallies(labels: Labels) -> list[int]:
    return np.bincount(labels.codes + 1, minlength=len(labels.values) + 1)[1:].tolist()


def sorted_levels(levels: Iterable[str]) -> list[str]:
    """In numeric order if all are numbers, else in code-point order."""
    by_text = sorted(levels)
    try:
        return sorted(by_text, key=Decimal)
    except InvalidOperation:
        return by_text


def _moments(matrix: Floats) -> Floats:
    size = matrix.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = matrix.min(axis=1, initial=np.inf), matrix.max(axis=1, initial=-np.inf)
        mean, raw = np.dot(matrix, np.ones(size)) / max(size, 1), np.vecdot(matrix, matrix)
        squares = raw - size * mean**2
        cancelled = np.flatnonzero(~(squares > _LEAST_LEFT * raw))
        centred = matrix[cancelled] - mean[cancelled, None]
        squares[cancelled] = np.vecdot(centred, centred)
        moments = np.array([np.full(len(matrix), size), mean, squares, low, high])
    for at in np.flatnonzero(np.isnan(low)):
        moments[:, at] = _moments(_present(matrix[at])[None])[:, 0]
    return moments


def _present(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _merged_moments(left: Floats, right: Floats) -> Floats:
    count = left[0] + right[0]
    with np.errstate(over="ignore", invalid="ignore"):
        gap, share = right[1] - left[1], right[0] / np.maximum(count, 1)
        squares = left[2] + right[2] + gap * gap * left[0] * share
        return np.array(
            [count, left[1] + gap * share, squares, np.fmin(left[3], right[3]), np.fmax(left[4], right[4])]
        )


def _unusual(matrix: Floats) -> Mask:
    """Columns whose first rows are whole numbers, few values or in order, or have a gap that hides that."""
    glance = matrix[:, :_GLANCE]
    ranked = np.sort(glance)
    few = np.count_nonzero(ranked[:, 1:] != ranked[:, :-1], axis=1) < FEW_VALUES
    in_order = (glance == ranked).all(axis=1) | (glance == ranked[:, ::-1]).all(axis=1)
    return few | (glance == np.rint(glance)).all(axis=1) | in_order | np.isnan(glance).any(axis=1)


def _details(column_values: Floats, column: str) -> Details:
    values = _present(column_values)
    if not len(values):
        return Details(whole=True, counts={})
    counts = None
    if len(set(values[: 4 * _GLANCE].tolist())) <= FEW_VALUES:
        distinct, tallies = np.unique(values, return_counts=True)
        counts = (
            dict(zip(distinct.tolist(), tallies.tolist(), strict=True))
            if len(distinct) <= FEW_VALUES
            else None
        )
    low = float(values.min())
    above = values[values > low] if looks_like_a_code(low) else values
    return Details(
        whole=bool((values == np.rint(values)).all()),
        counts=counts,
        rising=bool((values[1:] >= values[:-1]).all()),
        falling=bool((values[1:] <= values[:-1]).all()),
        first=float(values[0]),
        last=float(values[-1]),
        smallest=np.sort(values)[:_SMALLEST_KEPT].copy() if is_named_like_an_id(column) else None,
        at_low=len(values) - len(above),
        above_low=float(above.min(initial=np.inf)),
    )


def _merged_details(left: NumberFacts, right: NumberFacts) -> Details:
    a, b = left.details, right.details
    if not (left.count and right.count):
        return a if left.count else b
    counts = None if a.counts is None or b.counts is None else Counter(a.counts) + Counter(b.counts)
    smallest = None
    if a.smallest is not None and b.smallest is not None:
        smallest = np.sort(np.concatenate([a.smallest, b.smallest]))[:_SMALLEST_KEPT]
    low = min(left.low, right.low)
    return Details(
        whole=a.whole and b.whole,
        counts=counts if counts and len(counts) <= FEW_VALUES else None,
        rising=a.rising and b.rising and a.last <= b.first,
        falling=a.falling and b.falling and a.last >= b.first,
        first=a.first,
        last=b.last,
        smallest=smallest,
        at_low=sum(side.details.at_low for side in (left, right) if side.low == low),
        above_low=min(side.details.above_low if side.low == low else side.low for side in (left, right)),
    )
