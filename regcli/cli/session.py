"""Runs one subcommand: shows its result, and turns what happened into an exit status."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from regcli.api.running import run
from regcli.cli.flags import given_flags
from regcli.errors import DataError, RegcliError
from regcli.options import Options
from regcli.options.formats import ROW_COMMANDS, STDOUT
from regcli.options.loading import load_options
from regcli.render.spelling import printable
from regcli.render.terminal import progress_bars, show, show_error, show_notes
from regcli.report.base import Report, RowsReport

DONE, BUG, GATE_FAILED = 0, 1, 4


def execute(command: str, data: Any, params: dict[str, Any], model: str | None) -> int:
    try:
        return _run_and_show(command, data, _with_output(command, params), model)
    except BrokenPipeError:
        return DONE
    except RegcliError as error:
        message, status = str(error), error.exit_code
    except MemoryError:
        message, status = (
            "Out of memory. Lower --memory or --jobs, or fit a smaller model.",
            DataError.exit_code,
        )
    except OSError as error:
        message, status = f"Cannot finish: {error.strerror or error}.", DataError.exit_code
    except Exception as error:
        if os.environ.get("REGCLI_DEBUG"):
            raise
        message = (
            f"This is a bug in regcli: {error!r}. Set REGCLI_DEBUG=1 to see where, and please report it."
        )
        status = BUG
    with suppress(OSError):
        show_error(message)
    return status


def _with_output(command: str, params: dict[str, Any]) -> Options:
    """`output` is None only for a report's table on standard output, which is fitted to the terminal here."""
    options = load_options(command, given_flags(params))
    output = options.output or STDOUT
    is_shown = output == STDOUT and options.format == "table" and command not in ROW_COMMANDS
    return options.but(output=None if is_shown else output)


def _run_and_show(command: str, data: Any, options: Options, model: str | None) -> int:
    with progress_bars():
        result = run(command, data, options, model)
    outcomes = result if isinstance(result, Sequence) else ()
    reports = [each.report for each in outcomes if each.report] if outcomes else [result]
    bad_files = [each for each in outcomes if each.error]
    # A reader that has gone must not hide a failed gate.
    with suppress(BrokenPipeError):
        for each in bad_files:
            show_error(each.error if each.file in each.error else f"{each.file}: {each.error}")
        if options.output is None:
            show(result, sys.stdout)
            sys.stdout.flush()
        else:
            for report in reports:
                _remark(report, options, is_one_of_many=bool(outcomes))
    if bad_files:
        return DataError.exit_code
    return DONE if all(report.passed for report in reports) else GATE_FAILED


def _remark(report: Report, options: Options, is_one_of_many: bool) -> None:
    """On stderr, what the output does not say, or says where nobody may look."""
    if isinstance(report, RowsReport):
        from regcli.cli.summary import summary

        sys.stderr.writelines(printable(line) + "\n" for line in summary(report))
    elif options.format != "csv":
        report = replace(report, notes=())
    if is_one_of_many and (report.notes or not report.passed):
        sys.stderr.write(f"{printable(report.file)}:\n")
    show_notes(report, sys.stderr)
