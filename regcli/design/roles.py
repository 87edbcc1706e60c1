"""The column options, resolved against one table."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from regcli.data.batch import Kind
from regcli.data.table import Table
from regcli.design.names import ColumnNames
from regcli.design.terms import CATEGORY, FUNCTIONS, Variable
from regcli.errors import UsageError
from regcli.options import Options
from regcli.options.values import code_labels
from regcli.structs import struct

TRAILING_ZEROS = r"(\.[0-9]*[1-9])0+$|\.0+$"  # replaced by its group, 1.50 is 1.5


@struct
class Roles:
    names: ColumnNames
    kinds: Mapping[str, Kind]
    categorical: frozenset[str]  # by --categorical or --map; text is so without being named
    references: Mapping[str, str]
    maps: Mapping[str, Mapping[str, str]]
    weights: str | None
    exposure: str | None
    cluster: str | None
    group: str | None
    time: str | None
    by: str | None

    @staticmethod
    def of(table: Table, options: Options) -> Roles:
        names = ColumnNames(table.columns, table.name)
        maps = _maps(names, table.kinds, options.map)
        roles = Roles(
            names=names,
            kinds=dict(table.kinds),
            categorical=frozenset((*names.several(options.categorical), *maps)),
            references=dict(map(names.assignment, options.reference)),
            maps=maps,
            weights=None if options.weights == "auto" else names.optional(options.weights),
            exposure=names.optional(options.exposure),
            cluster=names.optional(options.cluster),
            group=names.optional(options.group),
            time=names.optional(options.time),
            by=names.optional(options.by),
        )
        for role in ("weights", "exposure", "time"):
            if (column := getattr(roles, role)) and roles.kinds[column] == "text":
                raise UsageError(f"--{role} needs a column of numbers or dates, and {column!r} holds text.")
        return roles

    @property
    def number_columns(self) -> tuple[str, ...]:
        """Those with a role other than target or predictor."""
        return tuple(filter(None, (self.weights, self.exposure, self.time)))

    @property
    def label_columns(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.cluster, self.group, self.by)))

    def free_columns(self, taken: Iterable[str]) -> list[str]:
        """The columns that have no role, less some more."""
        busy = {*taken, *self.number_columns, *self.label_columns}
        return [column for column in self.names.columns if column not in busy]

    def variable(self, name: str, function: str = "") -> Variable:
        column = self.names.one(name)
        is_text = self.kinds[column] == "text"
        if function in FUNCTIONS and (is_text or column in self.categorical):
            raise UsageError(f"{function}() needs numbers, and {column!r} is a category.")
        return Variable(column, CATEGORY if is_text or column in self.categorical else function, is_text)


def select_columns(table: Table, variables: Iterable[Variable], roles: Roles) -> None:
    """Have later batches hold these variables and the columns that have a role."""
    wanted = list(variables)
    numbers = [variable.column for variable in wanted if not variable.is_category]
    labels = [variable.column for variable in wanted if variable.is_category]
    table.select(
        list(dict.fromkeys((*numbers, *roles.number_columns))),
        list(dict.fromkeys((*labels, *roles.label_columns))),
    )


def _maps(
    names: ColumnNames, kinds: Mapping[str, Kind], assignments: Iterable[str]
) -> dict[str, dict[str, str]]:
    maps: dict[str, dict[str, str]] = {}
    for column, pairs in map(names.assignment, assignments):
        try:
            labels = code_labels(pairs)
        except ValueError as pair:
            raise UsageError(
                f"--map takes 'COLUMN=CODE:LABEL,CODE:LABEL', and '{pair}' is no such pair."
            ) from None
        if kinds[column] == "number":  # the reader has 1.0 as the label 1
            labels = {re.sub(TRAILING_ZEROS, r"\1", code): label for code, label in labels.items()}
        maps.setdefault(column, {}).update(labels)
    return maps
