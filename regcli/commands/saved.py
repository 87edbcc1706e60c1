"""A saved model on new rows, as `diagnose` examines it: nothing is refitted."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from regcli.commands.assessment import model_info
from regcli.data.table import Table
from regcli.design.names import ColumnNames
from regcli.design.profile import profile_of
from regcli.design.terms import Variable
from regcli.design.view import View
from regcli.diagnostics.subject import Subject
from regcli.errors import DataError, UsageError, counted
from regcli.fitting.estimate import Estimate
from regcli.fitting.inference import coefficient_rows
from regcli.fitting.least_squares import reweighted
from regcli.fitting.ledger import summarised_sample
from regcli.fitting.saving import Scorable, scorable_rows
from regcli.fitting.scoring import score_rows
from regcli.fitting.study import sets_order
from regcli.model import Equation, Model
from regcli.notes import Note
from regcli.options import Options
from regcli.options.fields import FLAGS
from regcli.options.loading import load_options
from regcli.report.base import RowCounts
from regcli.report.fit import FitReport, Metrics, Part

_OWN_GROUPS = ("Reading", "Validation", "Scale")  # options that a fix takes from this call, not the model


def examine_saved(model: Model, table: Table, options: Options) -> tuple[FitReport, list[Subject]]:
    time = _time_column(model, table, options)
    dates = [time] if time else [column for column, kind in table.kinds.items() if kind == "date"]
    rows = scorable_rows(model, table, options, tuple(map(Variable, dates)))
    view = _known_levels(rows.view.complete([time] if time else []), model.equations[0])
    rows = replace(rows, view=view, profile=profile_of(view))
    if not rows.profile.rows:
        raise DataError(f"Every row of {table.name} has a level that the model was not trained on.")
    order = time or next((column for column in dates if sets_order(rows.profile, column)), None)
    own = {name: value for name, value in options.given() if FLAGS[name].group in _OWN_GROUPS}
    as_fitted = load_options("fit", {**model.options, "time": None, **own}).but(time=time)
    kinds = {**table.kinds, **model.kinds}
    estimates = [_estimate(equation, view, rows.weights, model.exposure) for equation in model.equations]
    subjects = [
        Subject(each, rows.profile, as_fitted, as_fitted, table.name, kinds, order, None)
        for each in estimates
    ]
    return _report(model, table, rows, options), subjects


def _time_column(model: Model, table: Table, options: Options) -> str | None:
    """--time, or else the model's own if the table has it."""
    names, saved = ColumnNames(table.columns, table.name), model.options.get("time")
    time = names.optional(options.time or (saved if saved and saved in names else None))
    if time and table.kinds[time] == "text":
        raise UsageError(f"--time needs a column of numbers or dates, and {time!r} holds text.")
    return time


def _report(model: Model, table: Table, rows: Scorable, options: Options) -> FitReport:
    read, used, is_single = rows.whole.rows, rows.profile.rows, len(model.equations) == 1
    parts, coefficients = [], []
    for equation in model.equations:
        scores = score_rows(rows.view, equation, rows.weights, model.exposure).scores(table.name)
        parts.append(Part(name=equation.target.name, metrics=Metrics.of_scores(scores), test=scores))
        response = None if is_single else equation.target.name
        coefficients += [replace(row, response=response) for row in coefficient_rows(equation, options.level)]
    origin = f"The coefficients are those of {options.model_file[0]}; the figures are for these rows."
    dropped = f"Dropped {counted(read - used, 'row')} for a missing value, a zero weight or an unseen level."
    return FitReport(
        file=table.name,
        rows=RowCounts(read, used, read - used),
        notes=(*table.notes, Note("saved_model", origin), *([Note("missing_rows", dropped)] * (used < read))),
        model=model_info(model.equations, model.weights, model.exposure, options.level),
        coefficients=tuple(coefficients),
        metrics=Metrics.of_scores(scores) if is_single else Metrics(n=used),
        test=scores if is_single else None,
        responses=() if is_single else tuple(parts),
        fitted=model,
    )


def _known_levels(view: View, equation: Equation) -> View:
    known = {column: levels.code_of for column, levels in equation.blueprint.levels.items()}
    if not known:
        return view
    return view.where(lambda chunk: np.all([chunk.codes(*each) >= 0 for each in known.items()], axis=0))


def _estimate(equation: Equation, view: View, weights: str | None, exposure: str | None) -> Estimate:
    sample = summarised_sample(equation.blueprint, view, weights, exposure)
    if not sample.summary.rank:
        raise DataError(
            f"Every term of the model is zero in {view.table.name}, so there is nothing to check."
        )
    sample = sample if equation.log_variance is None else reweighted(sample, equation.log_variance)
    return Estimate(
        equation.kind,
        sample,
        equation.coefficients,
        errors=equation.errors,
        alpha=equation.alpha,
        quantile=equation.quantile,
    )
