"""Between the centred, scaled basis that models are fitted in and the plain powers that users read."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from regcli.arrays import Floats
from regcli.design.blueprint import Blueprint
from regcli.design.terms import Variable
from regcli.structs import struct


@struct
class BasisChange:
    """A sparse matrix that turns one basis's coefficients into the other's."""

    moves: Sequence[tuple[slice, slice, np.longdouble]]  # to, from, factor

    @staticmethod
    def to_plain(blueprint: Blueprint) -> BasisChange:
        lines = {each: (1 / by.spread, -by.centre / by.spread) for each, by in blueprint.working.items()}
        return BasisChange(list(_binomial_moves(blueprint, lines)))

    @staticmethod
    def to_working(blueprint: Blueprint) -> BasisChange:
        lines = {each: (by.spread, by.centre) for each, by in blueprint.working.items()}
        return BasisChange(list(_binomial_moves(blueprint, lines)))

    def transposed(self) -> BasisChange:
        return BasisChange([(source, to, factor) for to, source, factor in self.moves])

    def absolute(self) -> BasisChange:
        return BasisChange([(to, source, abs(factor)) for to, source, factor in self.moves])

    def __call__(self, values: Floats) -> Floats:
        result = np.zeros_like(values)
        with np.errstate(over="ignore", invalid="ignore"):
            for to, source, factor in self.moves:
                result[to] += values.dtype.type(factor) * values[source]
        return result


def _binomial_moves(
    blueprint: Blueprint, lines: Mapping[Variable, tuple[float, float]]
) -> Iterator[tuple[slice, slice, np.longdouble]]:
    """Expands each term's (slope * v + shift) ** power into the lower terms."""
    for term, block in blueprint.blocks.items():
        expansion = [(term, np.longdouble(1))]
        for variable, power in term.factors:
            if variable in lines:
                slope, shift = map(np.longdouble, lines[variable])
                expansion = [
                    (
                        part if j == power else part.with_power(variable, j),
                        factor * math.comb(power, j) * slope**j * shift ** (power - j),
                    )
                    for part, factor in expansion
                    for j in (range(power + 1) if shift else [power])
                ]
        for part, factor in expansion:
            yield blueprint.blocks[part].columns, block.columns, factor
