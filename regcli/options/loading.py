"""From flags, keyword arguments and a spec file to checked Options."""

from collections.abc import Iterable, Mapping
from typing import Any

from regcli.errors import UsageError, listing, nearest
from regcli.options import values
from regcli.options.fields import FLAGS, LISTS_IN_COMPARE, Options, flag_name
from regcli.options.formats import output_format, side_format
from regcli.options.rules import check_combination

_FORMULA_REPLACES = ("target", "features", "degree", "interactions")


def load_options(command: str, given: Mapping[str, Any]) -> Options:
    typed = {name: value for name, value in given.items() if value is not None}
    for name in typed:
        require_option(command, name)
    chosen, candidates = _with_spec(command, typed) if "spec" in typed else (dict(typed), {})
    listed = [name for name in LISTS_IN_COMPARE if command == "compare" and name in chosen]
    lists = {name: several for name in listed if (several := _several(name, chosen.pop(name)))}
    options = with_implied(Options(**_read_all(chosen), lists=lists, candidates=candidates))
    check_combination(command, options, typed)
    for path in (options.test_output, options.residuals):
        side_format(path)
    return options.but(format=output_format(command, options.output, options.format))


def require_option(command: str, name: str) -> None:
    if name not in FLAGS:
        own = [other for other, flag in FLAGS.items() if command in flag.commands]
        raise UsageError(f"{command} has no option {name!r}. {nearest(name, own)}")
    if command not in FLAGS[name].commands:
        raise UsageError(f"{flag_name(name)} is for {listing(FLAGS[name].commands)}, not {command}.")


def overlaid(base: Mapping[str, Any], winners: Mapping[str, Any]) -> dict[str, Any]:
    """`winners` replace their own keys in `base`, and those that say the same thing another way."""
    replaced: tuple[str, ...] = _FORMULA_REPLACES if "formula" in winners else ()
    if "features" in winners or "target" in winners:
        replaced += ("formula",)
    return {**{name: value for name, value in base.items() if name not in replaced}, **winners}


def with_implied(options: Options) -> Options:
    implied = "cluster" if options.cluster else "hac" if options.lags is not None else None
    return options.but(se=options.se or implied)


def _with_spec(command: str, typed: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings and the candidates. A spec serves every command, so each skips the others' keys."""
    from regcli.options.spec import read_spec

    spec = read_spec(_one("spec", typed["spec"]))
    own = {name: value for name, value in spec.settings.items() if command in FLAGS[name].commands}
    candidates = {name: _read_all(settings) for name, settings in spec.candidates.items()}
    return overlaid(own, typed), candidates if command == "compare" else {}


def _read_all(given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _several(name, value) if FLAGS[name].many else _one(name, value)
        for name, value in given.items()
    }


def _several(name: str, given: Any) -> tuple[Any, ...]:
    flag = FLAGS[name]
    if isinstance(given, Mapping) and flag.reader is values.assignment:
        given = _one(name, given, values.assignments_of)
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    items = list(given) if is_list else [given]
    if name == "features" and not items:  # which would otherwise mean every column
        raise UsageError("The list of features is empty. For the mean alone, use the formula 'y ~ 1'.")
    # Column names may hold commas, so they are split later, against the file's own names.
    if split := values.words if flag.choices or name == "degree" else values.SPLITTERS.get(name):
        items = [part for item in items for part in (split(item) if isinstance(item, str) else [item])]
    return tuple(dict.fromkeys(_one(name, item) for item in items))


def _one(name: str, given: Any, reader: values.Reader | None = None) -> Any:
    try:
        return (reader or FLAGS[name].reader)(given)
    except ValueError as expected:
        is_list = isinstance(given, list | tuple) or (isinstance(given, str) and "," in given)
        hint = " To try several, use regcli compare." if is_list and name in LISTS_IN_COMPARE else ""
        raise UsageError(f"{flag_name(name)} takes {expected}, not {given!r:.80}.{hint}") from None
