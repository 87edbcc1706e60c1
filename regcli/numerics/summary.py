"""R, the triangular factor of [X, y]: all that least squares needs to know of any number of rows."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.numerics.triangular import DEPENDENT, column_root, invert_upper, lengths
from regcli.structs import struct

# Cross-products lose about as many digits as the worst variance inflation has. This leaves twelve.
SAFE_INFLATION = 1e4
_NEGLIGIBLE = 1e-20  # of the total sum of squares
_EXACT_FIT = 1e-13  # of a target's length: residuals below it are rounding


@struct
class Summary:
    root: Floats  # (width + targets) square; a dependent column's row is zeros
    width: int
    count: int
    log_scale: Floats  # by target: what weights and a transform add to the log-likelihood
    floor: Floats  # by column: the length of its own below which it is dependent

    @cached_property
    def kept(self) -> Ints:
        """The columns of X that do not depend on earlier ones."""
        return np.flatnonzero(self.root.diagonal()[: self.width])

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def upper(self) -> Floats:
        square = self.root[: self.width, : self.width]
        return square if self.rank == self.width else square[np.ix_(self.kept, self.kept)]

    @cached_property
    def inverse(self) -> Floats:
        """Of `upper`, so that (X'X)^-1 is this times its transpose."""
        return invert_upper(self.upper)

    @cached_property
    def coefficients(self) -> Floats:
        """(width, targets); zero for a dependent column."""
        return self.spread_out(self.solve(self.root[self.kept, self.width :]))

    @property
    def residuals(self) -> Floats:
        """A few rows whose cross-products are those of the residuals."""
        return self.root[self.width :, self.width :]

    @property
    def rss(self) -> float:
        return float(self.residuals[0, 0] ** 2)

    @cached_property
    def inflation(self) -> float:
        """The largest variance inflation, uncentred, among the columns of X."""
        return float((lengths(self.upper) * lengths(self.inverse.T)).max(initial=1)) ** 2

    def solve(self, right: Floats) -> Floats:
        """upper^-1 @ right. A step of refinement makes the inverse as good as substitution."""
        solution = self.inverse @ right
        return solution + self.inverse @ (right - self.upper @ solution)

    def spread_out(self, by_kept: Floats) -> Floats:
        if self.rank == self.width:
            return by_kept
        whole = np.zeros((self.width, *by_kept.shape[1:]), dtype=by_kept.dtype)
        whole[self.kept] = by_kept
        return whole

    def squared_errors(self, coefficients: Floats) -> Floats:
        """The first target's sum of squared errors under each column of coefficients."""
        return lengths(self.root[:, : self.width] @ coefficients - self.root[:, [self.width]]) ** 2

    def explained_beyond(self, others: Ints) -> float:
        """The first target's sum of squares that X explains, and these of its kept columns alone do not."""
        basis, explained = (
            np.linalg.qr(self.root[: self.width, others])[0],
            self.root[: self.width, self.width],
        )
        return float(np.sum((explained - basis @ (basis.T @ explained)) ** 2))

    def total_squares(self, centred: bool) -> float:
        """Of the first target. Centring needs the intercept to be the first column."""
        return float(np.sum(self.root[int(centred) :, self.width] ** 2))

    def is_negligible(self, squares: float, centred: bool) -> bool:
        """Whether a residual sum of squares is so small that the fit is exact."""
        return squares <= _NEGLIGIBLE * self.total_squares(centred)

    def shifted(self, amounts: Floats) -> Summary:
        """With constants added to the targets, which changes only the intercept's row."""
        root = self.root.copy(order="K")
        root[0, self.width :] += amounts * root[0, 0]
        return replace(self, root=root)

    def take(self, columns: Ints) -> Summary:
        """The summary of some columns of X, in any order, and some targets."""
        if np.array_equal(columns, np.arange(len(self.root))):
            return self
        targets, floor = columns[columns >= self.width] - self.width, self.floor[columns]
        root = column_root(self.root[:, columns], floor)
        return Summary(root, len(columns) - len(targets), self.count, self.log_scale[targets], floor)

    def whitener(self, dense: Ints) -> Floats:
        """T such that the dense ones among the kept columns of X T are orthogonal to all before them."""
        change = np.eye(self.rank)
        at = np.flatnonzero(np.isin(self.kept, dense))
        change[:, at] = self.inverse[:, at] * self.upper[0, 0]
        return change


def dependence_floor(column_lengths: Floats, rounding: float, width: int) -> Floats:
    """`rounding` is the relative error that the cells of X brought with them."""
    shares = np.where(np.arange(len(column_lengths)) < width, max(DEPENDENT, rounding), _EXACT_FIT)
    return shares * column_lengths
