"""Which columns `clean` writes, and which of them its steps may change."""

from __future__ import annotations

from collections.abc import Sequence

from regcli.design.findings import is_identifier
from regcli.design.formula import parse_formula
from regcli.design.preparation import Predictors
from regcli.design.profile import Profile
from regcli.design.roles import Roles
from regcli.design.terms import FUNCTIONS, Variable
from regcli.errors import UsageError
from regcli.options import Options
from regcli.structs import struct


@struct
class Chosen:
    roles: Roles
    kept: Sequence[str]
    targets: Sequence[str]
    named: Sequence[Variable]  # by --features or the formula

    @staticmethod
    def of(roles: Roles, options: Options) -> Chosen:
        names = roles.names
        targets = names.several(options.target)
        named = wanted = tuple(map(roles.variable, names.several(options.features)))
        if options.formula:
            explicit = parse_formula(options.formula, roles.variable, list)
            targets += tuple(target.column for target in explicit.targets)
            named = explicit.variables
            every = [roles.variable(column) for column in names.columns]
            wanted = parse_formula(options.formula, roles.variable, lambda: every).variables
        columns = names.columns
        if wanted:
            columns = [
                *(each.column for each in wanted),
                *targets,
                *roles.number_columns,
                *roles.label_columns,
            ]
        excluded = names.several(options.exclude)
        kept = [column for column in dict.fromkeys(columns) if column not in excluded]
        if not kept:
            raise UsageError("--exclude leaves no column to write.")
        return Chosen(roles, kept, targets, named)

    @property
    def variables(self) -> list[Variable]:
        categories = {each.column: each for each in self.named if each.is_category}
        return [categories.get(column) or self.roles.variable(column) for column in self.kept]

    def treatable(self, profile: Profile) -> tuple[Predictors, tuple[str, ...]]:
        """The predictors, and the identifiers. Filling or scaling an id or a date would ruin it."""
        kinds, named = self.roles.kinds, {each.column for each in self.named}
        free = set(self.roles.free_columns(self.targets))
        candidates = [
            each
            for each in self.variables
            if each.column in free and (each.is_category or kinds[each.column] != "date")
        ]
        ids = tuple(
            each.column
            for each in candidates
            if each.column not in named and is_identifier(each, profile, kinds)
        )
        treated = [each for each in candidates if each.column not in ids]
        numbers = [each.column for each in treated if not each.is_category]
        labels = [each.column for each in treated if each.is_category]
        under_function = {each.column for each in self.named if each.function in FUNCTIONS}
        return Predictors(
            numbers, labels, [column for column in numbers if column not in under_function]
        ), ids
