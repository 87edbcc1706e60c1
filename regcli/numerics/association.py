"""How closely two columns go together, from sums that add up over batches. NaN is a missing value."""

from __future__ import annotations

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.structs import struct

ROUNDING = 1e-12  # of a sum of squares; a spread below it is no spread


def pair_sums(columns: Floats) -> Floats:
    """(4, columns, columns): over the rows that have both, the count and the sums of x, x² and xy."""
    present = ~np.isnan(columns)
    values = np.where(present, columns, 0)
    powers = np.stack([present, values, values * values])
    sums = np.repeat(powers.sum(axis=2, keepdims=True), len(columns), axis=2)
    gappy = np.flatnonzero(~present.all(axis=1))
    sums[:, :, gappy] = powers @ powers[0, gappy].T
    return np.concatenate([sums, [np.dot(values, values.T)]])


def pearson(sums: Floats) -> Floats:
    """From `pair_sums` of roughly centred columns. NaN where either does not vary."""
    count, total, squares, products = sums
    spread = count * squares - total * total
    spread = np.sqrt(np.where(spread > ROUNDING * count * squares, spread, np.nan))
    return np.clip((count * products - total * total.T) / (spread * spread.T), -1, 1)


class Ranks:
    """Spearman's correlations. A column is sorted once, and ranked again by counting if rows drop out."""

    def __init__(self, columns: Floats) -> None:
        self._present = ~np.isnan(columns)
        self._complete = [bool(rows.all()) for rows in self._present]
        self._codes = [np.unique(column, return_inverse=True)[1] for column in columns]
        self._ranks = [_unit_ranks(codes) for codes in self._codes]

    def spearman(self, first: int, second: int) -> float:
        if self._complete[first] and self._complete[second]:
            x, y = self._ranks[first], self._ranks[second]
        else:
            both = self._present[first] & self._present[second]
            x, y = _unit_ranks(self._codes[first][both]), _unit_ranks(self._codes[second][both])
        return float(np.clip(x @ y, -1, 1)) if len(x) else np.nan


def _unit_ranks(codes: Ints) -> Floats:
    """Centred and of length one; ties share their mean rank."""
    counts = np.bincount(codes)
    ranks = (counts.cumsum() - counts / 2 - len(codes) / 2)[codes]
    return ranks / (np.linalg.norm(ranks) or np.nan)


@struct
class GroupMoments:
    """Squares are about each group's own mean, which keeps a small group's spread beside a huge one's."""

    counts: Ints
    means: Floats  # 0 for an empty group
    squares: Floats

    @staticmethod
    def of(codes: Ints, groups: int, values: Floats) -> GroupMoments:
        """Code -1 is in no group."""
        present = (codes >= 0) & ~np.isnan(values)
        codes, values = codes[present], values[present]
        counts = np.bincount(codes, minlength=groups)
        means = np.bincount(codes, values, groups) / np.maximum(counts, 1)
        return GroupMoments(counts, means, np.bincount(codes, (values - means[codes]) ** 2, groups))

    def __add__(self, other: GroupMoments) -> GroupMoments:
        counts, gaps = self.counts + other.counts, other.means - self.means
        share = other.counts / np.maximum(counts, 1)
        squares = self.squares + other.squares + gaps * gaps * self.counts * share
        return GroupMoments(counts, self.means + gaps * share, squares)

    def correlation_ratio(self) -> float:
        """The root of the adjusted R² of the groups' means, so that many groups earn nothing by chance."""
        rows, groups, within = self.counts.sum(), np.count_nonzero(self.counts), self.squares.sum()
        if not 1 < groups < rows:
            return np.nan
        overall = within + self.counts @ (self.means - self.counts @ self.means / rows) ** 2
        unexplained = within / (overall or np.nan) * (rows - 1) / (rows - groups)
        return float(np.sqrt(np.clip(1 - unexplained, 0, 1)))


def cross_table(first: Ints, second: Ints, shape: tuple[int, int]) -> Ints:
    rows, columns = shape[0] + 1, shape[1] + 1
    cells = (first + 1) * columns + second + 1
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)[1:, 1:]


def cramers_v(table: Ints) -> float:
    """With Bergsma's correction for the association that chance alone gives."""
    table = table[table.any(axis=1)][:, table.any(axis=0)].astype(float)
    rows, freedom = table.sum(), np.array(table.shape) - 1
    if not 1 < min(table.shape) <= max(table.shape) < rows:
        return np.nan
    phi_squared = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    corrected = (phi_squared - freedom.prod() / (rows - 1)) / (freedom - freedom**2 / (rows - 1)).min()
    return float(np.sqrt(np.clip(corrected, 0, 1)))
