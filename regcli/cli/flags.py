"""Click commands whose flags and grouped help come from the one table of options."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import click

from regcli.options.fields import FLAGS, LISTS_IN_COMPARE, Flag, flag_name

PATH = click.Path(readable=False, allow_dash=True)  # for completion; the commands check paths themselves
_PATH_NAMES = ("PATH", "FILE", "DIR", "MODEL")
_FORMATS_OF_ROWS = ("csv", "json", "parquet", "table", "markdown")


class Subcommand(click.Command):
    """Its `epilog` is example commands, one a line."""

    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.params += [_option(name, key, flag) for key, flag in FLAGS.items() if name in flag.commands]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in (self.epilog or "").splitlines():
                formatter.write(f"  {line.strip()}\n")
        groups = defaultdict(list)
        for param in self.get_params(ctx):
            if record := param.get_help_record(ctx):
                groups[FLAGS[param.name].group if param.name in FLAGS else "Help"].append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records, col_max=24)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The examples stand above the options."""


def _option(command: str, name: str, flag: Flag) -> click.Option:
    names = [*([f"-{flag.short}"] if flag.short else []), flag_name(name), name]
    if not flag.metavar:
        return click.Option(names, is_flag=True, help=flag.help)
    choices = flag.choices
    if name == "format":
        choices = _FORMATS_OF_ROWS if command in ("clean", "predict") else choices[:-1]
    described = f"{', '.join(choices)}. {flag.help}" if choices else flag.help
    is_list = command == "compare" and name in LISTS_IN_COMPARE
    return click.Option(
        names,
        type=PATH if flag.metavar.startswith(_PATH_NAMES) else click.STRING,
        metavar=flag.metavar + ("..." if is_list else ""),
        multiple=flag.many or name in LISTS_IN_COMPARE,
        help=described,
        shell_complete=(lambda _, __, start: [word for word in choices if word.startswith(start)])
        if choices
        else None,
    )


def given_flags(params: Mapping[str, Any]) -> dict[str, Any]:
    """Only the flags that were typed, so that a spec file can supply the rest."""
    given = {name: value for name, value in params.items() if value not in (None, False, ())}
    return {
        name: value[0] if isinstance(value, tuple) and len(value) == 1 else value
        for name, value in given.items()
    }
