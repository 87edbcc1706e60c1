"""A batch of the design matrix. Categories with many levels stay sparse.

Sums over the rows use `np.dot`: `@` keeps the GIL whenever its result is small, however long it takes.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints, Mask
from regcli.structs import struct

_NO_COLUMNS = np.empty(0, dtype=np.intp)


@struct
class Gram:
    """X'WX in blocks, so that adding two costs what their non-zero parts cost."""

    dense: Floats
    dense_at: Ints
    cross: Floats | None
    sparse: Any
    sparse_at: Ints

    def __add__(self, other: Gram) -> Gram:
        dense = self.dense + other.dense
        if self.cross is None:
            return replace(self, dense=dense)
        return replace(self, dense=dense, cross=self.cross + other.cross, sparse=self.sparse + other.sparse)

    def array(self) -> Floats:
        width = len(self.dense_at) + len(self.sparse_at)
        whole = np.zeros((width, width), dtype=self.dense.dtype)
        whole[np.ix_(self.dense_at, self.dense_at)] = self.dense
        if self.cross is not None:
            whole[np.ix_(self.sparse_at, self.dense_at)] = self.cross
            whole[np.ix_(self.dense_at, self.sparse_at)] = self.cross.T
            filled = self.sparse.tocoo()
            whole[self.sparse_at[filled.row], self.sparse_at[filled.col]] = filled.data
        return whole


@struct
class Matrix:
    """Every method speaks of the columns in design order, whichever part holds them."""

    dense: Floats  # (columns, rows): a column is contiguous
    dense_at: Ints
    sparse: Any  # scipy CSR (rows, columns), or None
    sparse_at: Ints

    @staticmethod
    def of_columns(columns: Floats) -> Matrix:
        return Matrix(columns, np.arange(len(columns)), None, _NO_COLUMNS)

    @property
    def height(self) -> int:
        return int(self.dense.shape[1])

    @property
    def width(self) -> int:
        return len(self.dense_at) + len(self.sparse_at)

    def times(self, coefficients: Floats) -> Floats:
        """X b. For coefficients (width, k) the result is (k, rows)."""
        product = coefficients[self.dense_at].T @ self.dense
        if self.sparse is not None:
            product += (self.sparse @ coefficients[self.sparse_at]).T
        return product

    def transposed_times(self, values: Floats) -> Floats:
        """X'v. For values (k, rows) the result is (width, k)."""
        product = np.empty((self.width, *values.shape[:-1]), dtype=np.result_type(self.dense, values))
        product[self.dense_at] = np.dot(self.dense, values.T)
        if self.sparse is not None:
            product[self.sparse_at] = self.sparse.T @ values.T
        return product

    def scaled(self, factors: Floats) -> Matrix:
        """Each row times its factor."""
        sparse = self.sparse
        if sparse is not None:
            data = sparse.data * np.repeat(factors, np.diff(sparse.indptr))
            sparse = type(sparse)((data, sparse.indices, sparse.indptr), shape=sparse.shape)
        return replace(self, dense=self.dense * factors, sparse=sparse)

    def gram(self, weights: Floats | None = None) -> Gram:
        """X'WX for weights that are not negative."""
        part = self if weights is None else self.scaled(np.sqrt(weights))
        dense = np.dot(part.dense, part.dense.T)
        if part.sparse is None:
            return Gram(dense, self.dense_at, None, None, self.sparse_at)
        cross = part.sparse.T @ part.dense.T
        return Gram(dense, self.dense_at, cross, part.sparse.T.tocsr() @ part.sparse, self.sparse_at)

    def gram_beside(self, columns: Floats) -> Gram:
        """What `beside(columns).gram()` gives, without copying X."""
        own, across = self.gram(), self.transposed_times(columns)
        border = across[self.dense_at]
        dense = np.block([[own.dense, border], [border.T, np.dot(columns, columns.T)]])
        dense_at = np.append(self.dense_at, self.width + np.arange(len(columns)))
        cross = None if own.cross is None else np.hstack([own.cross, across[self.sparse_at]])
        return Gram(dense, dense_at, cross, own.sparse, self.sparse_at)

    def quadratic(self, form: Floats) -> Floats:
        """x'Ax for each row x and a symmetric A: leverages and prediction variances."""
        pulled = form[np.ix_(self.dense_at, self.dense_at)] @ self.dense
        if self.sparse is None:
            return np.einsum("ij,ij->j", pulled, self.dense)
        pulled += 2 * (self.sparse @ form[np.ix_(self.sparse_at, self.dense_at)]).T
        total = np.einsum("ij,ij->j", pulled, self.dense)
        rows = np.repeat(np.arange(self.height), np.diff(self.sparse.indptr))
        columns, values = self.sparse_at[self.sparse.indices], self.sparse.data
        for gap in range(int(np.diff(self.sparse.indptr).max(initial=0))):
            first = np.flatnonzero(rows[: len(rows) - gap] == rows[gap:])
            pairs = values[first] * values[first + gap] * form[columns[first], columns[first + gap]]
            total += (2 if gap else 1) * np.bincount(rows[first], pairs, self.height)
        return total

    def take_rows(self, chosen: Mask | Ints) -> Matrix:
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        sparse = None if self.sparse is None else self.sparse[rows]
        return replace(self, dense=self.dense.take(rows, axis=1), sparse=sparse)

    def take_columns(self, columns: Ints) -> Matrix:
        place = np.full(self.width, -1)
        place[columns] = np.arange(len(columns))
        if np.array_equal(place, np.arange(self.width)):
            return self
        in_dense, in_sparse = place[self.dense_at] >= 0, place[self.sparse_at] >= 0
        sparse = self.sparse[:, np.flatnonzero(in_sparse)] if in_sparse.any() else None
        return Matrix(
            self.dense[in_dense], place[self.dense_at[in_dense]], sparse, place[self.sparse_at[in_sparse]]
        )

    def recombined(self, change: Floats) -> Matrix:
        """X T, for a T that leaves the sparse columns as they are."""
        return replace(self, dense=self.times(change[:, self.dense_at]))

    def beside(self, *columns: Floats) -> Matrix:
        """With more columns, given as (k, rows), on the right."""
        dense_at = np.concatenate([self.dense_at, self.width + np.arange(sum(map(len, columns)))])
        return replace(self, dense=np.concatenate([self.dense, *columns]), dense_at=dense_at)

    def to_array(self) -> Floats:
        """(rows, width), all dense: for a bounded number of rows only."""
        if self.sparse is None and np.array_equal(self.dense_at, np.arange(self.width)):
            return self.dense.T
        whole = np.empty((self.width, self.height), dtype=self.dense.dtype)
        whole[self.dense_at] = self.dense
        if self.sparse is not None:
            whole[self.sparse_at] = self.sparse.T.toarray()
        return whole.T


@struct
class RowVariance:
    """x'Vx for each row, from a root of V = root @ root.T."""

    root: Floats

    @cached_property
    def _form(self) -> Floats:
        return self.root @ self.root.T

    def __call__(self, x: Matrix) -> Floats:
        if x.sparse is not None:
            return np.maximum(x.quadratic(self._form), 0)
        # Through the root nothing cancels, but for sparse rows that would cost a dense product.
        projected = x.times(self.root)
        return np.einsum("ij,ij->j", projected, projected)
