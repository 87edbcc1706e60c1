"""docs/report.schema.json, from the report dataclasses."""

import dataclasses
import json
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from regcli.options.fields import CHECKS, MODELS
from regcli.report.base import FORMAT_VERSION, IN_JSON_IF_SET, NOT_IN_JSON
from regcli.report.clean import CleanReport
from regcli.report.compare import CompareReport
from regcli.report.diagnose import Check, DiagnoseReport
from regcli.report.explore import ExploreReport
from regcli.report.fit import FitReport, ModelInfo
from regcli.report.predict import PredictReport

Schema = dict[str, Any]

REPORTS = (CleanReport, ExploreReport, FitReport, DiagnoseReport, CompareReport, PredictReport)
SCALARS = {
    str: {"type": "string"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": ["number", "null"]},  # NaN and infinity are written as null
}
CHOICES = {(Check, "id"): CHECKS, (ModelInfo, "kind"): MODELS}


def schema_text() -> str:
    definitions: dict[str, Schema] = {}
    by_command = [
        {"if": {"properties": {"command": {"const": report.command}}}, "then": _of(report, definitions)}
        for report in REPORTS
    ]
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"regcli report, format version {FORMAT_VERSION}",
        "type": "object",
        "required": ["command"],
        "properties": {"command": {"enum": [report.command for report in REPORTS]}},
        "allOf": by_command,
        "$defs": dict(sorted(definitions.items())),
    }
    return json.dumps(schema, indent=1) + "\n"


def _of(hint: Any, definitions: dict[str, Schema]) -> Schema:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        return {"type": "array", "items": _of(arguments[0], definitions)}
    if origin is Mapping:
        return {"type": "object", "additionalProperties": _of(arguments[1], definitions)}
    if origin in (Union, UnionType):
        present = _without_none(hint)
        return (
            SCALARS[float] if present is float else {"anyOf": [_of(present, definitions), {"type": "null"}]}
        )
    if hint in SCALARS:
        return SCALARS[hint]
    definitions[hint.__name__] = _object(hint, definitions)
    return {"$ref": f"#/$defs/{hint.__name__}"}


def _object(record: Any, definitions: dict[str, Schema]) -> Schema:
    properties: dict[str, Schema] = {}
    if record in REPORTS:
        properties = {"format_version": {"const": FORMAT_VERSION}, "command": {"const": record.command}}
    required = list(properties)
    for part in dataclasses.fields(record):
        if part.metadata == NOT_IN_JSON:
            continue
        key, hint = part.name.rstrip("_"), _hint(record, part)
        if part.metadata == IN_JSON_IF_SET:
            hint = _without_none(hint)
        else:
            required.append(key)
        properties[key] = _of(hint, definitions)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _hint(record: Any, part: dataclasses.Field) -> Any:
    """One field's type. A whole class cannot be resolved, as some names exist only for type checkers."""
    if choices := CHOICES.get((record, part.name)):
        return Literal[choices]
    owner = next(base for base in record.__mro__ if part.name in base.__annotations__)
    alone = type("Alone", (), {"__annotations__": {part.name: part.type}, "__module__": owner.__module__})
    return get_type_hints(alone)[part.name]


def _without_none(hint: Any) -> Any:
    (present,) = set(get_args(hint)) - {NoneType}
    return present
