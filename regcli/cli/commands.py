"""The group of subcommands. A subcommand's flags are made only when it is called, or asked for help."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from regcli.errors import nearest

if TYPE_CHECKING:
    from regcli.cli.flags import Flags

PATH = click.Path(readable=False, allow_dash=True)  # for completion; the commands check paths themselves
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

    @cached_property
    def _flags(self) -> "Flags":
        from regcli.cli.flags import Flags

        return Flags(str(self.name))

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.params, *self._flags.options, *filter(None, [self.get_help_option(ctx)])]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            extra = super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            ctx.fail(self._flags.unknown(error.option_name))
        if extra and not ctx.resilient_parsing:
            ctx.fail(
                f"{extra[0]!r} follows no flag. Put commas between the items of a list, as in -x a,b, "
                "and quotes round a value with spaces."
            )
        return extra

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in (self.epilog or "").splitlines():
                formatter.write(f"  {line.removeprefix('    ')}\n")
        for group, records in self._flags.help_groups(ctx).items():
            with formatter.section(group):
                formatter.write_dl(records, col_max=_WIDEST_FLAG)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The examples stand above the options."""
