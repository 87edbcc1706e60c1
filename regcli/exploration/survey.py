"""Everything that `explore` learns of single columns, and a sample of the rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from regcli.design.findings import reason_to_leave_out
from regcli.design.profile import Profile
from regcli.design.roles import Roles
from regcli.design.terms import Variable
from regcli.design.view import Chunk, View
from regcli.exploration.groups import Grouping, groupings_of
from regcli.exploration.shapes import Shape, distinct_counts, shapes_of
from regcli.report.explore import ColumnType
from regcli.structs import struct

SAMPLE_ROWS = 50_000  # a rank correlation is then within about 0.005
SAMPLE_CELLS = 3_000_000
FEWEST_SAMPLE_ROWS = 1_000
FEW_LABELS = 20  # so few are a category, even if none repeats


@struct
class Survey:
    view: View
    roles: Roles
    profile: Profile
    variables: Mapping[str, Variable]  # in the file's order
    shapes: Mapping[str, Shape]
    distinct: Mapping[str, tuple[int, bool]]
    groupings: Mapping[str, Grouping]
    sample: Chunk

    @staticmethod
    def of(view: View, roles: Roles, profile: Profile, variables: Sequence[Variable], seed: int) -> Survey:
        by_name = {variable.column: variable for variable in variables}
        size = min(SAMPLE_ROWS, max(FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // len(by_name)))
        sample = view.sampled(profile.rows, size, seed)
        groupings = groupings_of(
            profile, [name for name in by_name if name in profile.labels or roles.kinds[name] != "date"]
        )
        return Survey(
            view,
            roles,
            profile,
            by_name,
            shapes_of(view, profile),
            distinct_counts(view, profile),
            groupings,
            sample,
        )

    @property
    def is_sampled(self) -> bool:
        return self.sample.size < self.profile.rows

    @cached_property
    def reasons(self) -> dict[str, str]:
        """Why `fit` leaves a column out by default, leaks apart."""
        found = {
            name: reason_to_leave_out(each, self.profile, self.roles.kinds)
            for name, each in self.variables.items()
        }
        return {name: reason for name, reason in found.items() if reason}

    @cached_property
    def types(self) -> dict[str, ColumnType]:
        return {name: self._type(variable) for name, variable in self.variables.items()}

    def varying(self, kind: ColumnType) -> list[str]:
        """The columns of a type that have at least two values."""
        return [name for name, own in self.types.items() if own == kind and self.distinct[name][0] > 1]

    def _type(self, variable: Variable) -> ColumnType:
        name = variable.column
        if not variable.is_category:
            return self.roles.kinds[name]
        distinct = self.distinct[name][0]
        repeats = distinct <= FEW_LABELS or 3 * distinct <= self.profile.filled(name) or not variable.is_text
        return "category" if repeats and not self.profile.labels[name].too_many else "text"
