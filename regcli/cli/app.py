"""The subcommands, and the process round them."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import Any

import click

from regcli import __version__
from regcli.cli.commands import PATH, Commands, Subcommand
from regcli.errors import DataError

_INTERRUPTED = 130
_M_ARENA_MAX = -8  # from malloc.h


def _run(command: str, data: Any, params: dict[str, Any], model: str | None = None) -> None:
    from regcli.cli.session import execute

    raise click.exceptions.Exit(execute(command, data, params, model))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="regcli")
def cli() -> None:
    """A regression workbench: a right answer, a plain verdict on it, and the command that fixes it.

    \b
      regcli explore day.csv --target cnt
      regcli fit day.csv --target cnt --degree 4

    FILE is a CSV as people save it, or Parquet, Excel or Stata; a folder of files with one header; or - for
    standard input. The exit status is 2 for a wrong call, 3 for unusable data and 4 for a failed gate.

    \b
    For completion in bash (or zsh, with zsh_source):
      eval "$(_REGCLI_COMPLETE=bash_source regcli)"
    """


@cli.command(
    "clean",
    cls=Subcommand,
    epilog="""regcli clean export.csv -o tidy.csv
    regcli clean day.csv --map 'yr=0:2011,1:2012' --categorical season --dummies
    regcli clean day.csv --test-size 0.3 -o train.csv --test-output test.csv""",
)
@click.argument("file", type=PATH)
def clean(file: str, **params: Any) -> None:
    """Write a tidy table.

    With no options only the spelling changes: every row and every digit is kept. The target, identifiers,
    dates and columns with a role, such as --weights, are never filled, clipped, scaled or made dummies.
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
    regcli fit day.csv --formula 'log(cnt) ~ poly(temp, 2) + C(yr)' --cv 10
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
    regcli diagnose day.csv -t cnt --fail-on fail --junit checks.xml""",
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
def diagnose(files: tuple[str, ...], **params: Any) -> None:
    """Check a model's assumptions, and say how to fix what fails."""
    _run("diagnose", files if len(files) > 1 else files[0], params)


@cli.command(
    "compare",
    cls=Subcommand,
    epilog="""regcli compare day.csv -t cnt -x yr,temp,hum --degree 1,2,3,4
    regcli compare day.csv -t cnt --model ols,lasso,huber --save best.json""",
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
    _prepare_process()
    try:
        status = cli.main(prog_name="regcli", standalone_mode=False)
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        status = _INTERRUPTED
    except OSError as error:  # in printing the help
        click.echo(f"Error: {error.strerror}.", err=True)
        status = DataError.exit_code
    except SystemExit as stop:
        status = stop.code
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Every file is closed by now, and tearing down numpy and Arrow takes longer than a small fit.
    os._exit(status or 0)


def _prepare_process() -> None:
    # Importing makes many objects and no garbage, and arrays are freed by their reference counts.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # they would be started only to be left idle
    _spare_addresses()
    # Unwinding removes half-written files. Under nohup a hang-up stays ignored.
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    # Python has None for a stream that the shell closed.
    sys.stdout, sys.stderr = (stream or io.TextIOWrapper(io.BytesIO()) for stream in (sys.stdout, sys.stderr))


def _spare_addresses() -> None:
    """Arrow's allocator reserves a gigabyte of addresses and glibc 64 MB a thread, which ulimit -v counts."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform != "linux":
        return
    import resource

    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 2)
