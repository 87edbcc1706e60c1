"""Rows in memory for the solvers, and seeded data to fill them."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.sparse import csr_array

from regcli.numerics.matrix import Matrix
from regcli.numerics.rows import Rows


@dataclass
class MemorySource:
    batches: list
    width: int
    passes: int = 0

    @property
    def count(self):
        return sum(rows.size for rows in self.batches)

    def scan(self, summarise, merge):
        return reduce(merge, self.stream(summarise))

    def stream(self, transform):
        self.passes += 1
        return map(transform, self.batches)

    def thinned(self, rows):
        return MemorySource(self.batches[:: max(1, self.count // rows)], self.width)


def source_of(x, y, *, batch=10_000, weights=None, offset=None, sparse=0):
    """The last `sparse` columns are held sparse. The first batch is empty, as any batch may be."""
    columns = np.arange(x.shape[1])
    dense_at, sparse_at = np.split(columns, [len(columns) - sparse])
    matrix = Matrix(x.T[dense_at], dense_at, csr_array(x[:, sparse_at]) if sparse else None, sparse_at)
    whole = Rows(matrix, np.asarray(y, dtype=float)[None], np.arange(len(y)), weights, offset)
    return MemorySource(
        [whole.take(at) for at in np.split(whole.index, range(0, len(y), batch))], len(columns)
    )


def design(rng, rows, numbers, levels=1):
    """An intercept, normal columns, and the dummies of a factor that has all its levels."""
    codes = rng.permutation(rows) % levels
    return np.column_stack(
        [np.ones(rows), rng.normal(size=(rows, numbers)), codes[:, None] == np.arange(1, levels)]
    )
