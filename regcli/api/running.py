"""Runs a command, applies its gates and writes the files that its options name."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from regcli.api.gates import parse_rule
from regcli.data.output import atomic_write, refuse_overwrite
from regcli.errors import UsageError
from regcli.options import Options
from regcli.report.base import Report, RowsReport

_OUTPUTS = ("output", "json", "html", "junit", "save", "residuals", "test_output")


def run(command: str, data: Any, options: Options, model: Any = None) -> Any:
    is_many = isinstance(data, list | tuple)
    if (is_many and command != "diagnose") or not (
        is_many or isinstance(data, str | os.PathLike) or hasattr(data, "iloc")
    ):
        raise UsageError(f"{command} takes a path or a pandas DataFrame, not {type(data).__name__}.")
    inputs = [*(data if is_many else [data]), model, options.test, options.spec, *options.model_file]
    refuse_overwrite([getattr(options, name) for name in _OUTPUTS], inputs)
    for name in _OUTPUTS[1:]:
        if getattr(options, name) == "-":
            raise UsageError(f"--{name.replace('_', '-')} needs a path. For standard output, use --format.")
    for rule in options.require:
        parse_rule(rule)
    if is_many:
        from regcli.api.many import diagnose_many

        return diagnose_many(data, options)
    report = gated_report(command, data, options, model)
    write_files(report, options)
    return report


def gated_report(command: str, data: Any, options: Options, model: Any = None) -> Report:
    work = getattr(importlib.import_module(f"regcli.commands.{command}"), command)
    report = work(_model_from(model), data, options) if command == "predict" else work(data, options)
    content = report.to_dict() if options.require else {}
    return replace(
        report, gates=(*report.gates, *(parse_rule(rule).check(content) for rule in options.require))
    )


def _model_from(source: Any) -> Any:
    from regcli.model import Model
    from regcli.model.file import load_model

    model = (
        load_model(os.fspath(source))
        if isinstance(source, str | os.PathLike)
        else getattr(source, "fitted", source)
    )
    if not isinstance(model, Model):
        raise UsageError("predict takes a saved model's path, or a report of one fitted model.")
    return model


def write_files(report: Any, options: Options) -> None:
    from regcli.render.formats import render
    from regcli.render.plots import draw

    if options.save:
        from regcli.model.file import save_model

        save_model(report.fitted, options.save)
    images = draw(report.figures, options.jobs) if report.figures else []
    for image in images if options.plots else ():
        with atomic_write(Path(str(options.plots), image.name)) as file:
            file.write(image.png)
    options = options.but(output=None) if isinstance(report, RowsReport) else options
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
    if path != "-":
        with atomic_write(path) as file:
            file.write(content)
        return
    # A reader that has gone must not hide a failed gate.
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
