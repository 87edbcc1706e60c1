"""The middles of robust covariances: sums over rows' scores, in forms that merge."""

from __future__ import annotations

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.numerics.matrix import Matrix
from regcli.structs import struct

_CELLS_AT_ONCE = 2**21  # bounds the dense copy of sparse scores


@struct
class Serial:
    """Bartlett-weighted sums of lagged products, with the rows at each end that reach into neighbours."""

    lags: int
    total: Floats
    head: Floats
    tail: Floats

    @staticmethod
    def of(scores: Matrix, lags: int) -> Serial:
        step = max(_CELLS_AT_ONCE // scores.width, 1)
        if scores.height > step:
            pieces = np.array_split(np.arange(scores.height), -(-scores.height // step))
            first, *rest = (Serial.of(scores.take_rows(piece), lags) for piece in pieces)
            return sum(rest, first)
        columns = scores.to_array().T
        # Two rows share lags + 1 - distance windows, which is Bartlett's weight: one product does every lag.
        running = np.cumsum(np.pad(columns, ((0, 0), (lags + 1, lags))), axis=1)
        windows = running[:, lags + 1 :] - running[:, : -lags - 1]
        rows = columns.T
        return Serial(
            lags, np.dot(windows, windows.T) / (lags + 1), rows[:lags].copy(), _last(rows, lags).copy()
        )

    def __add__(self, later: Serial) -> Serial:
        distances = np.arange(len(self.tail), 0, -1)[:, None] + np.arange(len(later.head))
        across = self.tail.T @ np.maximum(1 - distances / (self.lags + 1), 0) @ later.head
        head, tail = np.concatenate([self.head, later.head]), np.concatenate([self.tail, later.tail])
        return Serial(
            self.lags, self.total + later.total + across + across.T, head[: self.lags], _last(tail, self.lags)
        )


def _last(rows: Floats, count: int) -> Floats:
    return rows[max(len(rows) - count, 0) :]


@struct
class ClusterSums:
    """Scores summed by cluster. Pieces are joined now and then, so that each is summed only a few times."""

    pieces: tuple[tuple[Ints, Floats], ...]

    @staticmethod
    def of(scores: Matrix, clusters: Ints) -> ClusterSums:
        ids, local = np.unique(clusters, return_inverse=True)
        sums = np.empty((scores.width, len(ids)))
        sums[scores.dense_at] = _summed(scores.dense, local, len(ids))
        if scores.sparse is not None:
            filled, width = scores.sparse.tocoo(), len(scores.sparse_at)
            cells = filled.col.astype(np.intp) * len(ids) + local[filled.row]
            sums[scores.sparse_at] = np.bincount(cells, filled.data, width * len(ids)).reshape(width, -1)
        return ClusterSums(((ids, sums),))

    def __add__(self, other: ClusterSums) -> ClusterSums:
        both = ClusterSums(self.pieces + other.pieces)
        sizes = [len(ids) for ids, _ in both.pieces]
        return ClusterSums((both.joined(),)) if sum(sizes) > 4 * sizes[0] else both

    def joined(self) -> tuple[Ints, Floats]:
        """The clusters, and their sums as (width, clusters)."""
        ids, local = np.unique(np.concatenate([ids for ids, _ in self.pieces]), return_inverse=True)
        return ids, _summed(np.concatenate([sums for _, sums in self.pieces], axis=1), local, len(ids))


def _summed(columns: Floats, keys: Ints, count: int) -> Floats:
    return np.array([np.bincount(keys, column, count) for column in columns]).reshape(len(columns), count)


def newey_west_lags(rows: int) -> int:
    return int(4 * (rows / 100) ** (2 / 9))
