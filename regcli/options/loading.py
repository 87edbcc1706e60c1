"""From flags, keyword arguments and a spec file to checked Options."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from regcli.errors import UsageError, listing, nearest
from regcli.limits import MAX_SPEC_BYTES
from regcli.options import values
from regcli.options.fields import FLAGS, LISTS_IN_COMPARE, Options, flag_name
from regcli.options.rules import check_combination

SPEC_VERSION = 1
# Candidates share their rows, so they may differ only in what is fitted to them.
_CANDIDATE_GROUPS = ("Terms", "Model", "Solver", "Selection")
_CANDIDATE_KEYS = ("formula", "features", "exclude", "se", "lags")
_FORMULA_REPLACES = ("target", "features", "degree", "interactions")
_FORMAT_BY_SUFFIX = {
    ".json": "json",
    ".jsonl": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".markdown": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
    ".parquet": "parquet",
    ".txt": "table",
}


def load_options(command: str, given: Mapping[str, Any]) -> Options:
    chosen = {name: value for name, value in given.items() if value is not None}
    for name in chosen:
        if name not in FLAGS:
            raise UsageError(f"There is no option {name!r}. {nearest(name, FLAGS)}")
        if command not in FLAGS[name].commands:
            raise UsageError(f"{flag_name(name)} is for {listing(FLAGS[name].commands)}, not {command}.")
    candidates: dict[str, Any] = {}
    if "spec" in chosen:
        spec, candidates = _read_spec(_value("spec", chosen["spec"]))
        for_command = {name: value for name, value in spec.items() if command in FLAGS[name].commands}
        chosen = overlaid(for_command, chosen)
    listed = [name for name in LISTS_IN_COMPARE if command == "compare" and name in chosen]
    lists = {name: _values(name, chosen.pop(name)) for name in listed}
    settings = {name: _value(name, value) for name, value in chosen.items()}
    options = Options(**settings, lists=lists, candidates=candidates if command == "compare" else {})
    options = with_implied(options).but(format=_format(command, options))
    check_combination(command, options)
    return options


def overlaid(base: Mapping[str, Any], winners: Mapping[str, Any]) -> dict[str, Any]:
    """`winners` replace their own keys in `base`, and those that say the same thing another way."""
    replaced: tuple[str, ...] = _FORMULA_REPLACES if "formula" in winners else ()
    if "features" in winners or "target" in winners:
        replaced += ("formula",)
    return {**{name: value for name, value in base.items() if name not in replaced}, **winners}


def with_implied(options: Options) -> Options:
    implied = "cluster" if options.cluster else "hac" if options.lags is not None else None
    return options.but(se=options.se or implied)


def _format(command: str, options: Options) -> str:
    gives_rows = command in ("clean", "predict")
    suffix = PurePath(options.output or "").suffix.lower()
    by_suffix = _FORMAT_BY_SUFFIX.get(suffix) if not (gives_rows and suffix == ".txt") else None
    chosen = options.format or by_suffix or ("csv" if gives_rows else "table")
    if suffix in (".xlsx", ".xls", ".dta", ".pdf", ".png") and not options.format:
        raise UsageError(
            f"regcli does not write {suffix} files. Use another extension, such as .csv, with -o."
        )
    if chosen in (("latex", "html") if gives_rows else ("parquet",)):
        raise UsageError(f"{command} does not write {chosen}. Choose another --format or extension.")
    return chosen


def _value(name: str, given: Any) -> Any:
    return _values(name, given) if FLAGS[name].many else _read_one(name, given)


def _values(name: str, given: Any) -> tuple[Any, ...]:
    flag = FLAGS[name]
    if isinstance(given, Mapping) and flag.reader is values.assignment:
        given = _read_one(name, given, values.assignments_of)
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]
    # Column names may hold commas, so they are split later, against the file's own names.
    if flag.choices or name == "degree":
        items = [part for item in items for part in str(item).split(",")]
    return tuple(dict.fromkeys(_read_one(name, item) for item in items))


def _read_one(name: str, given: Any, reader: values.Reader | None = None) -> Any:
    try:
        return (reader or FLAGS[name].reader)(given)
    except ValueError as expected:
        is_list = name in LISTS_IN_COMPARE and (isinstance(given, list | tuple) or "," in str(given))
        hint = " To try several, use regcli compare." if is_list else ""
        raise UsageError(f"{flag_name(name)} takes {expected}, not {given!r:.80}.{hint}") from None


def _read_spec(path: str) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
        if len(content) > MAX_SPEC_BYTES:
            raise ValueError(f"it is over {MAX_SPEC_BYTES:,} bytes")
        spec = tomllib.loads(content.decode("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"The spec file {path} cannot be read as UTF-8 TOML: {error}.") from None
    if spec.pop("format_version", SPEC_VERSION) != SPEC_VERSION:
        raise UsageError(f"{path} is of a spec format that this regcli does not know. Upgrade regcli.")
    tables = spec.pop("candidates", {})
    if isinstance(tables, list) and all(isinstance(table, dict) for table in tables):
        tables = {str(table.pop("name", number)): table for number, table in enumerate(tables, 1)}
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise UsageError(f"In {path}, each candidate is a table of its own, such as [candidates.simple].")
    allowed = [
        name
        for name, flag in FLAGS.items()
        if name in _CANDIDATE_KEYS or (flag.group in _CANDIDATE_GROUPS and "fit" in flag.commands)
    ]
    candidates = {
        label: {
            name: _value(name, value) for name, value in _keys(table, allowed, f"{path}, {label},").items()
        }
        for label, table in tables.items()
    }
    return _keys(spec, set(FLAGS) - {"spec"}, path), candidates


def _keys(table: Mapping[str, Any], allowed: Iterable[str], where: str) -> dict[str, Any]:
    renamed = {key.replace("-", "_"): value for key, value in table.items()}
    for name in renamed.keys() - set(allowed):
        raise UsageError(f"{where} cannot have the key {name!r}. {nearest(name, sorted(allowed))}")
    return renamed
