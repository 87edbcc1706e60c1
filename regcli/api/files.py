"""Checks the outputs that options name before the work, and writes them after it."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from regcli.data.output import atomic_write, refuse_overwrite
from regcli.errors import DataError, UsageError
from regcli.options import Options
from regcli.options.fields import flag_name
from regcli.options.formats import SHOWN_FORMATS, STDOUT
from regcli.report.base import RowsReport

_SIDE_FILES = ("json", "html", "junit", "save", "residuals", "test_output")


def check_outputs(options: Options, inputs: Sequence[object]) -> None:
    """So that no long fit ends in finding that it has nowhere to go."""
    for name in (*_SIDE_FILES, "plots"):
        if getattr(options, name) == STDOUT:
            raise UsageError(f"{flag_name(name)} needs a path. For standard output, use --format.")
    paths = [path for name in ("output", *_SIDE_FILES) if (path := getattr(options, name))]
    for path in paths:
        if path != STDOUT:
            _require_writable(path, is_folder=False)
    if options.plots:
        _require_writable(options.plots, is_folder=True)
    refuse_overwrite(paths, [*inputs, options.test, options.spec, *options.model_file])


def _require_writable(path: str, is_folder: bool) -> None:
    if fault := _write_fault(path, is_folder):
        raise DataError(f"Cannot write {path}: {os.strerror(fault)}.")


def _write_fault(path: str, is_folder: bool) -> int | None:
    """The error number that writing would meet. Missing folders will be made."""
    if not is_folder and (os.path.isdir(path) or path.endswith(os.sep)):
        return errno.EISDIR
    if not is_folder and os.path.exists(path):
        if not os.access(path, os.W_OK):
            return errno.EACCES
        if not os.path.isfile(path) or path.startswith(("/dev/", "/proc/")):
            return None  # a device, pipe or descriptor is written in place
    target = Path(os.path.realpath(path))
    folder = next(filter(os.path.exists, [target, *target.parents] if is_folder else target.parents))
    if not folder.is_dir():
        return errno.ENOTDIR
    return None if os.access(folder, os.W_OK | os.X_OK) else errno.EACCES


def write_files(report: Any, options: Options) -> None:
    from regcli.render.formats import render

    if options.save:
        from regcli.model.file import save_model

        save_model(report.fitted, options.save)
    images = []
    if report.figures:
        from regcli.render.plots import draw

        images = draw(report.figures, options.jobs)
    if options.plots:
        for image in images:
            with atomic_write(Path(options.plots, image.name)) as file:
                file.write(image.png)
    if isinstance(report, RowsReport):
        if options.output and options.format in SHOWN_FORMATS:
            from regcli.api.shown import shown_rows

            write_text(options.output, shown_rows(report.data, options.format))
        options = options.but(output=None)  # the rows have gone there
    write_reports(
        report, options, lambda form: render(report, form, images=images, raw_text=options.raw_text)
    )


def write_reports(result: Any, options: Options, in_format: Callable[[str], str]) -> None:
    if options.junit:
        from regcli.render.junit import junit

        write_text(options.junit, junit(result))
    for path, form in ((options.json, "json"), (options.html, "html"), (options.output, str(options.format))):
        if path:
            write_text(path, in_format(form))


def write_text(path: str | Path, text: str) -> None:
    content = text.encode(errors="backslashreplace")
    if path != STDOUT:
        with atomic_write(path) as file:
            file.write(content)
        return
    # A reader that has gone must not hide a failed gate.
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
