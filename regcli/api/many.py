"""`diagnose` on many files: in parallel, with a folder for each, going on past a bad one."""

from __future__ import annotations

import importlib
import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from regcli.api.files import write_reports, write_text
from regcli.api.forked import in_processes
from regcli.api.running import run_one
from regcli.data.output import refuse_overwrite
from regcli.data.threads import default_jobs
from regcli.errors import RegcliError, UsageError
from regcli.options import Options
from regcli.options.formats import STDOUT
from regcli.progress import listening, task
from regcli.render.formats import render_outcomes
from regcli.render.plots import preload
from regcli.report.diagnose import FileOutcome

PAGE = "report.html"
_SHARED_IMPORTS = ("regcli.commands.diagnose", "regcli.diagnostics.residual_tests")


def diagnose_many(files: Sequence[Any], options: Options) -> list[FileOutcome]:
    if not files or not all(isinstance(file, str | os.PathLike) and file != STDOUT for file in files):
        raise UsageError("Several files must all be paths; standard input can only be diagnosed alone.")
    pending = [
        FileOutcome(file=os.fspath(file), folder=folder)
        for file, folder in zip(files, _folders(files), strict=True)
    ]
    refuse_overwrite([_own_options(options, each.folder).residuals for each in pending], files)
    outcomes = []
    with task("Diagnosing files", len(pending)) as advance:
        for outcome in _in_parallel(pending, options):
            outcomes.append(outcome)
            advance(1)
    if options.plots and not options.html:
        write_text(Path(options.plots, "index.html"), render_outcomes(outcomes, "html", links=True))
    write_reports(
        outcomes,
        options,
        lambda form: render_outcomes(outcomes, form, links=bool(options.html), raw_text=options.raw_text),
    )
    return outcomes


def _folders(files: Sequence[Any]) -> Iterator[str]:
    """Safe and distinct, also where letter case is ignored."""
    taken: set[str] = set()
    for file in files:
        folder = stem = re.sub(r"[^\w-]+", "_", Path(file).stem)[:60].strip("_-") or "file"
        copy = 1
        while folder.casefold() in taken:
            copy += 1
            folder = f"{stem}-{copy}"
        taken.add(folder.casefold())
        yield folder


def _own_options(options: Options, folder: str) -> Options:
    """One file's outputs: in its folder under --plots, and beside the index or the --residuals path."""
    pages = Path(options.html).parent if options.html else options.plots
    return options.but(
        plots=options.plots and str(Path(options.plots, folder)),
        html=pages and str(Path(pages, folder, PAGE)),
        json=pages and str(Path(pages, folder, "report.json")),
        residuals=options.residuals
        and str(Path(options.residuals).parent / folder / Path(options.residuals).name),
        output=None,
        junit=None,
        format="json",
    )


def _one(options: Options, pending: FileOutcome) -> FileOutcome:
    own = _own_options(options, pending.folder)
    try:
        with listening(None):
            report = run_one("diagnose", pending.file, own)
    except RegcliError as error:
        return replace(pending, error=str(error))
    return replace(pending, report=replace(report, figures=(), fitted=None))


def _in_parallel(pending: Sequence[FileOutcome], options: Options) -> Iterator[FileOutcome]:
    """Forked workers inherit the imports. Forking is safe only on Linux, and with no other thread running."""
    cores = options.jobs or default_jobs()
    workers = min(cores, len(pending))
    if workers < 2 or options.scheduler or sys.platform != "linux" or threading.active_count() > 1:
        yield from map(partial(_one, options), pending)
        return
    for module in _SHARED_IMPORTS:
        importlib.import_module(module)
    if options.wants_figures:
        preload()
    share = options.but(jobs=cores // workers)
    yield from in_processes([partial(_one, share, each) for each in pending], workers)
