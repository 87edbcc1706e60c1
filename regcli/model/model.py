"""Equations with the steps that take raw rows to them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from regcli.data.batch import Kind
from regcli.data.table import Table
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
    ranges: Mapping[str, tuple[float, float]]  # of the numeric predictors in training, once adjusted
    weights: str | None
    exposure: str | None
    options: Mapping[str, Any]  # what would fit it again

    @property
    def formula(self) -> Formula:
        return union([equation.blueprint.formula for equation in self.equations])

    @property
    def inputs(self) -> tuple[Variable, ...]:
        """What a row needs to be predicted."""
        return (*self.formula.variables, *([Variable(self.exposure)] if self.exposure else []))

    def view_of(self, table: Table, also: tuple[Variable, ...] = ()) -> View:
        """The table's rows prepared as the training rows were, under the model's own column names."""
        names = ColumnNames(table.columns, table.name)
        variables = (*self.inputs, *also)
        if absent := dict.fromkeys(each.column for each in variables if each.column not in names):
            raise DataError(f"{table.name} lacks {listing(map(repr, absent))}, which the model needs.")
        found = {each.column: names.one(each.column) for each in variables}
        table.select(
            list(dict.fromkeys(found[each.column] for each in variables if not each.is_category)),
            list(dict.fromkeys(found[each.column] for each in variables if each.is_category)),
            {found[column]: kind for column, kind in self.kinds.items() if column in found},
        )

        def renamed(chunk: Chunk) -> Chunk:
            positions = {
                ours: chunk.positions[theirs] for ours, theirs in found.items() if theirs in chunk.positions
            }
            labels = {ours: chunk.labels[theirs] for ours, theirs in found.items() if theirs in chunk.labels}
            return Chunk(chunk.index, positions, chunk.matrix, labels)

        return View(table).then(renamed).then(self.recoding.apply)
