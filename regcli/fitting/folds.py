"""Ways to part the rows. A row's part never depends on the batch size or the workers."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection

import numpy as np

from regcli.arrays import Ints
from regcli.design.profile import label_counts, sorted_levels
from regcli.design.view import Chunk, View
from regcli.errors import DataError, counted
from regcli.numerics.order import quantiles
from regcli.numerics.rows import row_noise
from regcli.structs import struct

DEFAULT_FOLDS = 10
MOST_SHARED_FOLDS = 50  # that get a summary each: adding up the others' grows with the square of this
_SHUFFLES = 1021  # of the folds' numbers; each run of consecutive rows takes one


@struct
class Partition:
    count: int
    assign: Callable[[Chunk], Ints]
    described: str = ""  # how, if the parts are folds
    forward: bool = False  # each part is predicted from those before it

    def rows_of(self, view: View, parts: Collection[int]) -> View:
        wanted, assign = np.isin(np.arange(self.count), list(parts)), self.assign
        return view.where(lambda chunk: wanted.take(assign(chunk)))


def shuffled_folds(count: int, seed: int) -> Partition:
    """Every run of `count` rows has one in each fold, so the folds are balanced at any length."""
    shuffles = row_noise(np.arange(_SHUFFLES * count), seed).reshape(-1, count).argsort().astype(np.int16)

    def assign(chunk: Chunk) -> Ints:
        first, last = (chunk.index.min() // count, chunk.index.max() // count) if chunk.size else (0, 0)
        taken = (row_noise(np.arange(first, last + 1), seed + 1) * _SHUFFLES).astype(np.intp)
        return shuffles.take(taken, axis=0).take(chunk.index - first * count)

    return Partition(count, assign, "shuffled")


def group_folds(view: View, column: str, count: int | None, seed: int) -> Partition:
    """The largest group goes to the emptiest fold. With no `count`, up to the default."""
    sizes = label_counts(view, [column])[column]
    if len(sizes) < (count or 2):
        raise DataError(
            f"{column} has {counted(len(sizes), 'group')}, too few for {count or 2} folds. Lower --cv."
        )
    names = sorted_levels(sizes)
    shuffled = [names[at] for at in row_noise(np.arange(len(names)), seed).argsort()]
    loads, fold_of = [(0, fold) for fold in range(count or min(len(names), DEFAULT_FOLDS))], {}
    for name in sorted(shuffled, key=lambda name: -sizes[name]):
        load, fold_of[name] = loads[0]
        heapq.heapreplace(loads, (load + sizes[name], fold_of[name]))
    return Partition(len(loads), lambda chunk: chunk.codes(column, fold_of), f"whole groups of {column}")


def forward_folds(view: View, column: str, count: int, rows: int) -> Partition:
    """Equal stretches of time, after a first that only trains. Rows of one moment stay together."""
    count = max(min(count, rows - 1), 1)
    ends = rows - rows // (count + 1) * np.arange(count, 0, -1)
    between = np.clip((ends - 0.5) / max(rows - 1, 1), 0, 1)
    cuts = quantiles(view.scan, lambda chunk: [chunk.numbers(column)], between.tolist())[0]
    return Partition(
        count + 1, lambda chunk: np.searchsorted(cuts, chunk.numbers(column)), f"forward in {column}", True
    )
