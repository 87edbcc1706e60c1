"""Runs a command, applies its gates and writes the files that its options name."""

from __future__ import annotations

import importlib
import os
from dataclasses import replace
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from regcli.api.files import check_outputs, write_files
from regcli.api.gates import parse_rule
from regcli.errors import UsageError
from regcli.options import Options
from regcli.report.base import Report


def run(command: str, data: Any, options: Options, model: Any = None) -> Any:
    is_many = command == "diagnose" and isinstance(data, list | tuple)
    if not (is_many or isinstance(data, str | os.PathLike) or hasattr(data, "iloc")):
        raise UsageError(f"{command} takes a path or a pandas DataFrame, not {type(data).__name__}.")
    check_outputs(options, [*(data if is_many else [data]), model])
    for rule in options.require:
        parse_rule(rule)
    # Batches are what runs in parallel. BLAS's own threads spin whenever another process wants a core.
    with _thread_pools().limit(limits=1, user_api="blas"):
        if is_many:
            from regcli.api.many import diagnose_many

            return diagnose_many(data, options)
        return run_one(command, data, options, model)


@cache
def _thread_pools() -> ThreadpoolController:
    importlib.import_module("numpy")  # only the libraries that are loaded are found
    return ThreadpoolController()


def run_one(command: str, data: Any, options: Options, model: Any = None) -> Any:
    work = getattr(importlib.import_module(f"regcli.commands.{command}"), command)
    report = work(_model_from(model), data, options) if command == "predict" else work(data, options)
    if options.require:
        report = _with_rules_checked(report, options.require)
    write_files(report, options)
    return report


def _with_rules_checked(report: Report, rules: tuple[str, ...]) -> Report:
    content = report.to_dict()
    return replace(report, gates=(*report.gates, *(parse_rule(rule).check(content) for rule in rules)))


def _model_from(source: Any) -> Any:
    from regcli.model import Model
    from regcli.model.file import load_model

    if isinstance(source, str | os.PathLike):
        return load_model(os.fspath(source))
    model = getattr(source, "fitted", source)
    if not isinstance(model, Model):
        raise UsageError("predict takes a saved model's path, or a report of one fitted model.")
    return model
