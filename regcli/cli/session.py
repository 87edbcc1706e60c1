"""Runs one subcommand: shows its result, and turns what happened into an exit status."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from regcli.api.running import run
from regcli.cli.flags import given_flags
from regcli.errors import DataError, RegcliError
from regcli.options import Options
from regcli.options.loading import load_options
from regcli.render.terminal import progress_bars, show, show_error, show_notes
from regcli.report.base import Report, RowsReport

DONE, BUG, GATE_FAILED = 0, 1, 4
_STDOUT = "-"


def execute(command: str, data: Any, params: dict[str, Any], model: str | None) -> int:
    status = DONE
    try:
        options = load_options(command, given_flags(params))
        # The library writes everything but a table for the terminal.
        if options.format != "table" or command in ("clean", "predict"):
            options = options.but(output=options.output or _STDOUT)
        elif options.output == _STDOUT:
            options = options.but(output=None)
        with progress_bars():
            result = run(command, data, options, model)
        status = _status(result)
        _show(result, options)
    except BrokenPipeError:
        pass
    except RegcliError as error:
        show_error(str(error))
        return error.exit_code
    except (MemoryError, OSError) as error:
        show_error(f"{str(error) or 'Out of memory'}. Check the disk and --memory, or fit a smaller model.")
        return DataError.exit_code
    except Exception as error:
        if os.environ.get("REGCLI_DEBUG"):
            raise
        show_error(
            f"This is a bug in regcli: {error!r}. Set REGCLI_DEBUG=1 to see where, and please report it."
        )
        return BUG
    return status


def _status(result: Any) -> int:
    if not isinstance(result, Sequence):
        return DONE if result.passed else GATE_FAILED
    if any(outcome.error for outcome in result):
        return DataError.exit_code
    return DONE if all(outcome.report.passed for outcome in result) else GATE_FAILED


def _show(result: Any, options: Options) -> None:
    if isinstance(result, Sequence):
        for outcome in result:
            if outcome.error:
                show_error(
                    outcome.error if outcome.file in outcome.error else f"{outcome.file}: {outcome.error}"
                )
    if options.output is None:
        show(result, sys.stdout)
        sys.stdout.flush()
    elif isinstance(result, RowsReport):
        show(result, sys.stderr)
    else:
        for report in (
            [result] if isinstance(result, Report) else [each.report for each in result if each.report]
        ):
            show_notes(report if options.format == "csv" else replace(report, notes=()), sys.stderr)
