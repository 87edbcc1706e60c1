"""Reads a spec file: TOML with any long option as a key, and named candidates for compare."""

import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from regcli.errors import UsageError, nearest
from regcli.limits import MAX_SPEC_BYTES
from regcli.options.fields import FLAGS
from regcli.structs import struct

SPEC_VERSION = 1
_KEYS = sorted(FLAGS.keys() - {"spec"})
# Candidates share their rows, so they may differ only in what is fitted to them.
_CANDIDATE_KEYS = sorted(
    name
    for name, flag in FLAGS.items()
    if name in ("formula", "features", "exclude", "se", "lags")
    or (flag.group in ("Terms", "Model", "Solver", "Selection") and "fit" in flag.commands)
)


@struct
class Spec:
    """The keys are checked, and the values not yet."""

    settings: Mapping[str, Any]
    candidates: Mapping[str, Mapping[str, Any]]


def read_spec(path: str) -> Spec:
    content = _toml(path)
    if content.pop("format_version", SPEC_VERSION) != SPEC_VERSION:
        raise UsageError(f"{path} is of a spec format that this regcli does not know. Upgrade regcli.")
    candidates = {
        name: _with_known_keys(table, _CANDIDATE_KEYS, f"In {path}, the candidate {name!r}")
        for name, table in _by_name(content.pop("candidates", {}), path).items()
    }
    return Spec(_with_known_keys(content, _KEYS, path), candidates)


def _toml(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
        if len(content) > MAX_SPEC_BYTES:
            raise UsageError(f"The spec file {path} is over {MAX_SPEC_BYTES:,} bytes, which is the limit.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read the spec file {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f'The spec file {path} is not UTF-8 TOML, with lines such as target = "price": {error}.'
        ) from None


def _by_name(tables: Any, path: str) -> dict[str, dict[str, Any]]:
    """From [candidates.NAME] tables, or [[candidates]] tables with a name key."""
    listed = list(tables.values()) if isinstance(tables, dict) else tables
    if not isinstance(listed, list) or not all(isinstance(table, dict) for table in listed):
        raise UsageError(f"In {path}, each candidate is a table of its own, such as [candidates.simple].")
    if isinstance(tables, dict):
        return tables
    named = {str(table.pop("name", number)): table for number, table in enumerate(listed, 1)}
    if len(named) < len(listed):
        raise UsageError(f"In {path}, two candidates have the same name. Give each its own.")
    return named


def _with_known_keys(table: Mapping[str, Any], known: Collection[str], where: str) -> dict[str, Any]:
    renamed = {key.replace("-", "_"): value for key, value in table.items()}
    for name in renamed:
        if name not in known:
            raise UsageError(f"{where} cannot have the key {name!r:.80}. {nearest(name, known)}")
    return renamed
