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
from regcli.fitting.saving import scorable_rows
from regcli.fitting.scoring import score_rows
from regcli.fitting.study import sets_order
from regcli.model import Equation, Model
from regcli.notes import Note
from regcli.options import Options
from regcli.options.fields import FLAGS
from regcli.options.loading import load_options
from regcli.report.base import RowCounts
from regcli.report.fit import FitReport, Metrics, Part


def examine_saved(model: Model, table: Table, options: Options) -> tuple[FitReport, list[Subject]]:
    names = ColumnNames(table.columns, table.name)
    named_time = options.time or model.options.get("time")
    time = names.optional(named_time) if options.time or (named_time and named_time in names) else None
    if time and table.kinds[time] == "text":
        raise UsageError(f"--time needs a column of numbers or dates, and {time!r} holds text.")
    dates = [time] if time else [column for column, kind in table.kinds.items() if kind == "date"]
    rows = scorable_rows(model, table, options, tuple(map(Variable, dates)))
    view = _known_levels(rows.view.complete([time] if time else []), model.equations[0])
    profile = profile_of(view)
    if not profile.rows:
        raise DataError(f"Every row of {table.name} has a level that the model was not trained on.")
    order = time or next((column for column in dates if sets_order(profile, column)), None)
    own = {
        name: value
        for name, value in options.given()
        if FLAGS[name].group in ("Reading", "Validation", "Scale")
    }
    as_fitted = load_options("fit", {**model.options, "time": None, **own}).but(time=time)
    kinds = {**table.kinds, **model.kinds}
    subjects = [
        Subject(
            _estimate(equation, view, rows.weights, model.exposure),
            profile,
            as_fitted,
            as_fitted,
            table.name,
            kinds,
            order,
            None,
        )
        for equation in model.equations
    ]
    parts = [
        Part(name=each.target.name, metrics=Metrics.of_scores(scores), test=scores)
        for each in model.equations
        for scores in [score_rows(view, each, rows.weights, model.exposure).scores(table.name)]
    ]
    dropped, is_single = rows.whole.rows - profile.rows, len(parts) == 1
    notes = [
        Note(
            "saved_model",
            f"The coefficients are those of {options.model_file[0]}; the figures are for these rows.",
        )
    ]
    if dropped:
        notes.append(
            Note(
                "missing_rows",
                f"Dropped {counted(dropped, 'row')} for a missing value, a zero weight or an unseen level.",
            )
        )
    report = FitReport(
        file=table.name,
        rows=RowCounts(rows.whole.rows, profile.rows, dropped),
        notes=(*table.notes, *notes),
        model=model_info(model.equations, model.weights, model.exposure, options.level),
        coefficients=tuple(
            replace(row, response=None if is_single else each.target.name)
            for each in model.equations
            for row in coefficient_rows(each, options.level)
        ),
        metrics=parts[0].metrics if is_single and parts[0].metrics else Metrics(n=profile.rows),
        test=parts[0].test if is_single else None,
        responses=() if is_single else tuple(parts),
        fitted=model,
    )
    return report, subjects


def _known_levels(view: View, equation: Equation) -> View:
    known = {column: levels.code_of for column, levels in equation.blueprint.levels.items()}
    return view.where(
        lambda chunk: np.all(
            [chunk.index >= 0, *(chunk.codes(name, codes) >= 0 for name, codes in known.items())], axis=0
        )
    )


def _estimate(equation: Equation, view: View, weights: str | None, exposure: str | None) -> Estimate:
    sample = summarised_sample(equation.blueprint, view, weights, exposure)
    sample = sample if equation.log_variance is None else reweighted(sample, equation.log_variance)
    return Estimate(
        equation.kind,
        sample,
        equation.coefficients,
        errors=equation.errors,
        alpha=equation.alpha,
        quantile=equation.quantile,
    )
