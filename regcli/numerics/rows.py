"""What a solver sees of the data: batches of rows that it can pass over again and again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import field
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from regcli.arrays import Floats, Ints, Mask
from regcli.numerics.matrix import Matrix
from regcli.structs import struct

T = TypeVar("T")


@struct
class Rows:
    """One batch. Its arrays may be shared with a cache, so nothing writes to them."""

    x: Matrix
    targets: Floats  # (targets, rows); a class is its position among the sorted classes
    index: Ints  # each row's number in the whole table, from 0
    weights: Floats | None = None  # positive
    offset: Floats | None = None  # added to the linear predictor
    extras: Mapping[str, Floats] = field(default_factory=dict)  # other values by row, such as the cluster

    @property
    def y(self) -> Floats:
        return self.targets[0]

    @property
    def size(self) -> int:
        return len(self.index)

    def linear(self, coefficients: Floats) -> Floats:
        """The linear predictor, with the offset."""
        eta = self.x.times(coefficients)
        return eta if self.offset is None else eta + self.offset

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def take(self, chosen: Mask | Ints) -> Rows:
        at = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Rows(
            self.x.take_rows(at),
            self.targets.take(at, axis=1),
            self.index[at],
            None if self.weights is None else self.weights[at],
            None if self.offset is None else self.offset[at],
            {name: values[at] for name, values in self.extras.items()},
        )


class RowSource(Protocol):
    """A batch may hold no rows."""

    @property
    def count(self) -> int: ...

    @property
    def width(self) -> int: ...

    def scan(self, summarise: Callable[[Rows], T], merge: Callable[[T, T], T]) -> T:
        """Summarise the batches, on threads or on a cluster, and merge the results in order.

        The two functions may be pickled, so they must not refer to the source itself.
        """
        ...

    def stream(self, transform: Callable[[Rows], T]) -> Iterator[T]:
        """Transform the batches on this machine's threads, and yield the results in order."""
        ...

    def thinned(self, rows: int) -> RowSource:
        """Whole batches, spread evenly, that hold at least about so many rows: a cheap pilot."""
        ...


@struct
class HeldRows:
    """A RowSource of batches that are already in memory."""

    batches: list[Rows]
    count: int
    width: int

    def scan(self, summarise: Callable[[Rows], T], merge: Callable[[T, T], T]) -> T:
        return reduce(merge, self.stream(summarise))

    def stream(self, transform: Callable[[Rows], T]) -> Iterator[T]:
        return map(transform, self.batches)

    def thinned(self, rows: int) -> HeldRows:
        return self


def add(left: Any, right: Any) -> Any:
    """The usual merge: sums, item by item in tuples."""
    if isinstance(left, tuple):
        return tuple(add(a, b) for a, b in zip(left, right, strict=True))
    return None if left is None else left + right


def row_noise(index: Ints, seed: int) -> Floats:
    """A uniform number for each row that depends on nothing but the seed and the row's number."""
    # SplitMix64's mixing function.
    state = index.astype(np.uint64) + np.uint64((seed + 1) * 0x632BE59BD9B4E019 % 2**64)
    state *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    return (state >> np.uint64(11)) * 2.0**-53
