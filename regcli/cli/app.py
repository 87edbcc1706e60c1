"""The subcommands, and the process round them."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import Any

import click

from regcli import __version__
from regcli.cli.flags import PATH, Subcommand

_INTERRUPTED = 130


def _run(command: str, data: Any, params: dict[str, Any], model: str | None = None) -> None:
    from regcli.cli.session import execute

    raise click.exceptions.Exit(execute(command, data, params, model))


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="regcli")
def cli() -> None:
    """A regression workbench: a right answer, a plain verdict on it, and the command that fixes it.

    \b
      regcli explore day.csv --target cnt
      regcli fit day.csv --target cnt --degree 4

    FILE is a CSV as people save it, or Parquet, Excel or Stata; a folder of files with one header; or - for
    standard input. The exit status is 2 for a wrong call, 3 for unusable data and 4 for a failed gate.
    """


@cli.command(
    "clean",
    cls=Subcommand,
    epilog="""regcli clean export.csv -o tidy.csv
    regcli clean day.csv --map 'season=1:spring,2:summer,3:fall,4:winter' --dummies
    regcli clean day.csv -t cnt --scale standard --test-size 0.3 -o train.csv --test-output test.csv""",
)
@click.argument("file", type=PATH)
def clean(file: str, **params: Any) -> None:
    """Write a tidy table.

    With no options only the spelling changes: every row and every digit is kept.
    """
    _run("clean", file, params)


@cli.command(
    "explore",
    cls=Subcommand,
    epilog="""regcli explore day.csv
    regcli explore day.csv -t cnt --html day.html""",
)
@click.argument("file", type=PATH)
def explore(file: str, **params: Any) -> None:
    """Describe the columns and their relations."""
    _run("explore", file, params)


@cli.command(
    "fit",
    cls=Subcommand,
    epilog="""regcli fit day.csv --target cnt --degree 4
    regcli fit day.csv --formula 'log(cnt) ~ poly(temp, 2) + C(season)' --cv 10
    regcli fit day.csv -t cnt --model lasso --plots out --save model.json""",
)
@click.argument("file", type=PATH)
def fit(file: str, **params: Any) -> None:
    """Estimate a model."""
    _run("fit", file, params)


@cli.command(
    "diagnose",
    cls=Subcommand,
    epilog="""regcli diagnose day.csv -t cnt -x temp,hum,windspeed --html report.html
    regcli diagnose day.csv -t cnt --fail-on fail --ignore independence --junit checks.xml""",
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
def diagnose(files: tuple[str, ...], **params: Any) -> None:
    """Check a model's assumptions, and say how to fix what fails."""
    _run("diagnose", files if len(files) > 1 else files[0], params)


@cli.command(
    "compare",
    cls=Subcommand,
    epilog="""regcli compare day.csv -t cnt -x yr,temp,hum --degree 1,2,3,4
    regcli compare day.csv -t cnt --model ols,ridge,lasso,huber --save best.json""",
)
@click.argument("file", type=PATH)
def compare(file: str, **params: Any) -> None:
    """Rank candidate models on the same rows and folds.

    --degree, --model and --solver take lists, and --formula and --model-file may be repeated.
    """
    _run("compare", file, params)


@cli.command(
    "predict",
    cls=Subcommand,
    epilog="regcli predict model.json day.csv --interval prediction -o scored.csv",
)
@click.argument("saved_model", metavar="MODEL.json", type=PATH)
@click.argument("file", type=PATH)
def predict(saved_model: str, file: str, **params: Any) -> None:
    """Score new rows with a saved model, one out for each in."""
    _run("predict", file, params, saved_model)


def main() -> None:
    # Importing makes many objects and no garbage, and arrays are freed by their reference counts.
    gc.set_threshold(200_000)
    # Unwinding removes half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status = cli.main(prog_name="regcli", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        status = _INTERRUPTED
    with suppress(OSError):
        sys.stdout.flush()
    sys.stderr.flush()
    # Every file is closed by now, and tearing down numpy and Arrow takes longer than a small fit.
    os._exit(status or 0)
