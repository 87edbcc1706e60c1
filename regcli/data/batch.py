"""Consecutive rows of a table, typed."""

from collections.abc import Mapping, Sequence
from typing import Literal

from regcli.arrays import Floats, Ints
from regcli.structs import struct

Kind = Literal["number", "date", "text"]


@struct
class Labels:
    """A column of text: `values[codes[i]]`, with code -1 where the cell is missing.

    The values are distinct, belong to this batch alone and come in no particular order.
    """

    codes: Ints
    values: Sequence[str]


@struct
class Batch:
    start: int  # rows before this batch in the whole table
    size: int
    positions: Mapping[str, int]  # each number or date column's row of `matrix`
    matrix: Floats  # (columns, size); NaN where missing; a date is days since 1970
    labels: Mapping[str, Labels]

    def numbers(self, column: str) -> Floats:
        return self.matrix[self.positions[column]]

    def part(self, first: int, size: int) -> "Batch":
        rows = slice(first, first + size)
        labels = {name: Labels(column.codes[rows], column.values) for name, column in self.labels.items()}
        return Batch(
            self.start + first, min(size, self.size - first), self.positions, self.matrix[:, rows], labels
        )
