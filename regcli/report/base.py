"""What every report has, and how it becomes JSON, a DataFrame or a notebook's display."""

from __future__ import annotations

import dataclasses
import importlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from regcli.errors import UsageError, nearest
from regcli.notes import Note

if TYPE_CHECKING:
    import pandas as pd

    from regcli.report.charts import Figure

FORMAT_VERSION = 1
NOT_IN_JSON = {"json": "never"}
IN_JSON_IF_SET = {"json": "if set"}


@dataclass(frozen=True)
class RowCounts:
    read: int
    used: int
    dropped: int


@dataclass(frozen=True)
class Gate:
    """The outcome of one --require, or of --fail-on for one check."""

    name: str
    passed: bool
    message: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    command: ClassVar[str]
    main_table: ClassVar[str]

    file: str
    rows: RowCounts
    notes: tuple[Note, ...] = ()
    gates: tuple[Gate, ...] = ()
    figures: tuple[Figure, ...] = field(default=(), metadata=NOT_IN_JSON)

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        return {"format_version": FORMAT_VERSION, "command": self.command, **json_value(self)}

    def frame(self, table: str | None = None) -> pd.DataFrame:
        """One of the report's tables by its JSON key, or the main one."""
        import pandas as pd

        tables = {key: rows for key, rows in self.to_dict().items() if isinstance(rows, list | dict)}
        name = table or self.main_table
        if name not in tables:
            raise UsageError(f"The report has no table {name!r}. {nearest(name, tables)}")
        return pd.json_normalize(tables[name])

    # Rendering is a layer above reports, so it is looked up only when one is displayed.
    def __repr__(self) -> str:
        return str(importlib.import_module("regcli.render.formats").as_text(self))

    def _repr_html_(self) -> str:
        return str(importlib.import_module("regcli.render.formats").as_notebook_html(self))


@dataclass(frozen=True, kw_only=True, repr=False)
class RowsReport(Report):
    """The report of a command whose result is rows. `data` holds them unless they went to a file."""

    data: pd.DataFrame | None = field(default=None, metadata=NOT_IN_JSON)


def json_value(value: Any) -> Any:
    """Strict JSON's types: null for NaN and infinity, and `class_` spelt `class`."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if isinstance(value, Mapping):
        return {key: json_value(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {
            part.name.rstrip("_"): json_value(getattr(value, part.name))
            for part in dataclasses.fields(value)
            if part.metadata != NOT_IN_JSON
            and (part.metadata != IN_JSON_IF_SET or getattr(value, part.name) is not None)
        }
    return json_value(value.tolist())
