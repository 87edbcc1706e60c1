"""`fit`: estimate a model."""

from typing import TYPE_CHECKING, Any

from regcli.data.table import open_table
from regcli.options import Options

if TYPE_CHECKING:
    from regcli.report.fit import FitReport


def fit(data: Any, options: Options) -> "FitReport":
    with open_table(data, options.reading, options.resources) as table:
        table.read_ahead()
        # Only now, so that another core parses while this one imports.
        from regcli.commands.fit_report import fit_table
        from regcli.design.view import attempt

        return attempt(table, lambda: fit_table(table, options))
