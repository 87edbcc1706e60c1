"""Counts distinct values in bounded memory: exactly up to a cap, and beyond it from the smallest hashes."""

from __future__ import annotations

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.numerics.rows import row_noise
from regcli.structs import struct


@struct
class Distinct:
    most: int  # the count is exact up to this, and then within about 1 / sqrt(most)
    parts: tuple[Floats, ...]  # uniform hashes, which may repeat from one part to the next
    ceiling: float = 1.0  # every hash up to it is kept

    @staticmethod
    def of(keys: Ints, most: int) -> Distinct:
        """Keys are 64 bits each, and equal only for equal values."""
        return Distinct(most, (row_noise(keys, seed=0),))

    def __add__(self, other: Distinct) -> Distinct:
        ceiling = min(self.ceiling, other.ceiling)
        added = tuple(part[part <= ceiling] for part in other.parts)
        joined = Distinct(self.most, self.parts + added, ceiling)
        return joined._trimmed() if sum(map(len, joined.parts)) > 2 * self.most else joined

    def count(self) -> tuple[int, bool]:
        """The count, and whether it is an estimate."""
        final = self._trimmed()
        return round(len(final.parts[0]) / final.ceiling), final.ceiling < 1

    def _trimmed(self) -> Distinct:
        hashes = np.sort(np.concatenate(self.parts))
        hashes = hashes[(np.diff(hashes, prepend=-1) > 0) & (hashes <= self.ceiling)]
        ceiling = float(hashes[self.most - 1]) if len(hashes) > self.most else self.ceiling
        return Distinct(self.most, (hashes[: self.most].copy(),), ceiling)
