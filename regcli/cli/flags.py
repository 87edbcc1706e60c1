"""Click commands whose flags and grouped help come from the one table of options."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import click

from regcli.errors import UsageError, either, listing, nearest
from regcli.options.fields import FLAGS, LISTS_IN_COMPARE, Flag, flag_name
from regcli.options.formats import formats_of
from regcli.options.loading import require_option

PATH = click.Path(readable=False, allow_dash=True)  # for completion; the commands check paths themselves
_PATH_NAMES = ("PATH", "FILE", "DIR", "MODEL")
_WIDEST_FLAG = 24  # a longer one has its help on the next line


class Commands(click.Group):
    """Lists its subcommands in the order of an analysis, and offers the nearest to an unknown one."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            ctx.fail(f"There is no command {args[0]!r}. {nearest(args[0], self.commands)}")
        return super().resolve_command(ctx, args)


class Subcommand(click.Command):
    """Its `epilog` is example commands, one a line."""

    allow_extra_args = True  # to be refused with a hint

    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.params += [_option(name, key, flag) for key, flag in FLAGS.items() if name in flag.commands]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            extra = super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            ctx.fail(self._unknown(error.option_name))
        if extra and not ctx.resilient_parsing:
            ctx.fail(
                f"{extra[0]!r} follows no flag. Put commas between the items of a list, as in -x a,b, "
                "and quotes round a value with spaces."
            )
        return extra

    def _unknown(self, flag: str) -> str:
        name = flag.lstrip("-").replace("-", "_")
        try:
            if name in FLAGS:
                require_option(str(self.name), name)
        except UsageError as of_another_command:
            return str(of_another_command)
        own = [word for param in self.params for word in param.opts if word.startswith("-")]
        if not flag.startswith("--"):
            short = [word for word in own if not word.startswith("--")]
            return f"{self.name} has no flag {flag}. Its short flags are {listing(short)}."
        return f"{self.name} has no flag {flag}. {nearest(flag, own)}"

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in (self.epilog or "").splitlines():
                formatter.write(f"  {line.removeprefix('    ')}\n")
        groups = defaultdict(list)
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                groups[FLAGS[param.name].group if param.name in FLAGS else "Help"].append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records, col_max=_WIDEST_FLAG)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The examples stand above the options."""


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
