"""Click flags and their grouped help, from the one table of options."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import click

from regcli.cli.commands import PATH
from regcli.errors import UsageError, either, listing, nearest
from regcli.options.fields import FLAGS, LISTS_IN_COMPARE, Flag, flag_name
from regcli.options.formats import formats_of
from regcli.options.loading import require_option

_PATH_NAMES = ("PATH", "FILE", "DIR", "MODEL")


class Flags:
    """Those of one subcommand."""

    def __init__(self, command: str) -> None:
        self._command = command
        self.options = [
            _option(command, name, flag) for name, flag in FLAGS.items() if command in flag.commands
        ]

    def unknown(self, flag: str) -> str:
        """What to say of a flag that is not among them."""
        name = flag.lstrip("-").replace("-", "_")
        try:
            if name in FLAGS:
                require_option(self._command, name)
        except UsageError as of_another_command:
            return str(of_another_command)
        own = [word for option in self.options for word in option.opts]
        if not flag.startswith("--"):
            short = [word for word in own if not word.startswith("--")]
            return f"{self._command} has no flag {flag}. Its short flags are {listing(short)}."
        return f"{self._command} has no flag {flag}. {nearest(flag, own)}"

    def help_groups(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        groups = defaultdict(list)
        for param in ctx.command.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                groups[FLAGS[param.name].group if param.name in FLAGS else "Help"].append(record)
        return groups


def _option(command: str, name: str, flag: Flag) -> click.Option:
    names = [*([f"-{flag.short}"] if flag.short else []), flag_name(name), name]
    if not flag.metavar:
        return click.Option(names, is_flag=True, help=flag.help)
    choices = formats_of(command) if name == "format" else flag.choices

    def complete(_context: click.Context, _param: click.Parameter, start: str) -> list[str]:
        return [word for word in choices if word.startswith(start)]

    return click.Option(
        names,
        type=PATH if flag.metavar.startswith(_PATH_NAMES) else click.STRING,
        metavar=flag.metavar + ("..." if command == "compare" and name in LISTS_IN_COMPARE else ""),
        multiple=flag.many or name in LISTS_IN_COMPARE,
        help=flag.help.replace("{}", either(choices)),
        shell_complete=complete if choices else None,
    )


def given_flags(params: Mapping[str, Any]) -> dict[str, Any]:
    """Only the flags that were typed, so that a spec file can supply the rest."""
    given = {name: value for name, value in params.items() if value not in (None, False, ())}
    return {
        name: value[0] if isinstance(value, tuple) and len(value) == 1 else value
        for name, value in given.items()
    }
