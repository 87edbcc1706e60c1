"""Equations with the steps that take raw rows to them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from regcli.data.batch import Kind
from regcli.data.table import Table
from regcli.design.encoder import dense_width
from regcli.design.names import ColumnNames
from regcli.design.preparation import Adjustment, Recoding
from regcli.design.terms import Formula, Variable, union
from regcli.design.view import Chunk, View
from regcli.errors import DataError, listing
from regcli.model.equation import Equation


@dataclass(frozen=True, eq=False)
class Model:
    equations: tuple[Equation, ...]  # one for each target
    recoding: Recoding
    adjustment: Adjustment
    kinds: Mapping[str, Kind]  # of the columns that it reads
    decimal_commas: bool  # whether any was written with them in training
    ranges: Mapping[str, tuple[float, float]]  # of the numeric predictors in training, once adjusted
    weights: str | None
    exposure: str | None
    options: Mapping[str, Any]  # what would fit it again

    @cached_property
    def formula(self) -> Formula:
        return union([equation.blueprint.formula for equation in self.equations])

    @property
    def inputs(self) -> tuple[Variable, ...]:
        """What a row needs to be predicted."""
        return (*self.formula.variables, *([Variable(self.exposure)] if self.exposure else []))

    def view_of(self, table: Table, also: tuple[Variable, ...] = ()) -> View:
        """The table's rows prepared as the training rows were, under the model's own column names."""
        variables = (*self.inputs, *also)
        found = _columns_in(table, [each.column for each in variables])
        table.select(
            [found[each.column] for each in variables if not each.is_category],
            [found[each.column] for each in variables if each.is_category],
            {found[column]: kind for column, kind in self.kinds.items() if column in found},
        )
        table.expect_width(dense_width(self.equations[0].blueprint))
        return View(table).then(partial(_renamed, found)).then(self.recoding.apply)


def _columns_in(table: Table, columns: Sequence[str]) -> dict[str, str]:
    """The table's name for each of the model's columns. One column does not stand for both a and A."""
    names = ColumnNames(table.columns, table.name)
    found = {column: names.one(column) for column in columns if column in names}
    uses = Counter(found.values())
    absent = [
        column
        for column in dict.fromkeys(columns)
        if column not in found or (found[column] != column and uses[found[column]] > 1)
    ]
    if absent:
        raise DataError(f"{table.name} lacks {listing(map(repr, absent))}, which the model needs.")
    return found


def _renamed(found: Mapping[str, str], chunk: Chunk) -> Chunk:
    positions = {ours: chunk.positions[theirs] for ours, theirs in found.items() if theirs in chunk.positions}
    labels = {ours: chunk.labels[theirs] for ours, theirs in found.items() if theirs in chunk.labels}
    return Chunk(chunk.index, positions, chunk.matrix, labels)
