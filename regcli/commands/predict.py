"""`predict`: score new rows, one out for each in."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.commands.rows_out import RowsOut, rows_out
from regcli.data.batch import Batch
from regcli.data.table import Table
from regcli.data.writers import Encoded
from regcli.design.names import ColumnNames
from regcli.design.terms import Variable
from regcli.design.view import Chunk, attempt
from regcli.errors import DataError, counted
from regcli.fitting.saving import open_for
from regcli.fitting.scoring import Tally, tally
from regcli.model import Equation, Model
from regcli.model.predictor import FLAGS, Predicted, Predictor
from regcli.notes import Note
from regcli.options import Options
from regcli.report.base import RowCounts
from regcli.report.fit import Part
from regcli.report.predict import PredictReport
from regcli.structs import struct


@struct
class _Totals:
    predicted: int
    flags: Ints  # rows by flag
    tallies: Sequence[Tally]  # by equation

    def __add__(self, other: _Totals) -> _Totals:
        tallies = [ours + theirs for ours, theirs in zip(self.tallies, other.tallies, strict=True)]
        return _Totals(self.predicted + other.predicted, self.flags + other.flags, tallies)


def predict(model: Model, data: Any, options: Options) -> PredictReport:
    predictor = Predictor(model, options.interval, options.level)
    with open_for([model], data, options) as table:
        report = attempt(table, lambda: _predict(predictor, table, options))
    if report.data is not None and hasattr(data, "iloc") and len(data) == len(report.data):
        report.data.index = data.index  # so that the predictions can be assigned back
    return report


def _predict(predictor: Predictor, table: Table, options: Options) -> PredictReport:
    names, equations = ColumnNames(table.columns, table.name), predictor.model.equations
    if (weights := predictor.needed_weights) and weights not in names:
        raise DataError(
            f"A row's prediction interval depends on its weight, and {table.name} lacks {weights!r}. "
            "Add it, or use --interval confidence."
        )
    added = predictor.columns
    written_as = {name: _apart(name, added, table.columns) for name in table.columns}
    kept = {new: table.kinds[name] for name, new in written_as.items()}
    with rows_out(options.output, kept | added, options) as out:
        totals = _write_predictions(predictor, table, names, out)
    with np.errstate(all="ignore"):
        parts = [
            Part(name=equation.target.name, metrics=None, test=found.scores(table.name))
            for equation, found in zip(equations, totals.tallies, strict=True)
            if found.count
        ]
    read = table.row_count or 0
    return PredictReport(
        file=table.name,
        rows=RowCounts(read, totals.predicted, read - totals.predicted),
        notes=(
            *table.notes,
            *_renamed_notes(written_as),
            *_unscored_notes(table, names, equations),
            *out.notes,
        ),
        flags=dict(zip(FLAGS, totals.flags.tolist(), strict=True)),
        scores=parts[0].test if parts and len(equations) == 1 else None,
        responses=tuple(parts) if len(equations) > 1 else (),
        data=out.frame(),
    )


def _write_predictions(predictor: Predictor, table: Table, names: ColumnNames, out: RowsOut) -> _Totals:
    model = predictor.model
    weights = model.weights if model.weights and model.weights in names else None
    targets = [target for target in model.formula.targets if target.column in names]
    view = model.view_of(table, (*targets, *([Variable(weights)] if weights else [])))
    predict_batch = view.after_steps(predictor)

    def work(batch: Batch, text: Any) -> tuple[Encoded, _Totals]:
        # Far outside the training range a prediction overflows; it is flagged, and left empty.
        with np.errstate(all="ignore"):
            predicted = predict_batch(batch)
            return out.encode([*text.columns, *predicted.columns]), _totals(
                model, predicted, targets, weights
            )

    results = table.stream_text(work, tidy=False)
    # Writing runs a batch behind, so that a small file with a bad cell prints no row before its error.
    waiting, totals = next(results)
    for encoded, more in results:
        out.write(waiting)
        with np.errstate(all="ignore"):
            waiting, totals = encoded, totals + more
    needed = [*(each.column for each in model.inputs), *filter(None, [predictor.needed_weights])]
    table.require_readable(map(names.one, needed))
    out.write(waiting)
    return totals


def _totals(
    model: Model, predicted: Predicted, targets: Collection[Variable], weights: str | None
) -> _Totals:
    tallies = [
        _tally(equation, predicted.rows, eta, weights) if equation.target in targets else Tally()
        for equation, eta in zip(model.equations, predicted.linear, strict=True)
    ]
    flags = np.bincount(predicted.flags + 1, minlength=len(FLAGS) + 1)[1:]
    return _Totals(predicted.rows.size, flags, tallies)


def _tally(equation: Equation, rows: Chunk, eta: Floats, weights: str | None) -> Tally:
    """Of the rows whose target is known."""
    target = equation.target
    if target.is_category:
        codes = rows.codes(target.column, equation.blueprint.levels[target.column].code_of)
        actual = np.where(codes < 0, np.nan, codes)
    else:
        actual = rows.numbers(target.column)
    known = ~np.isnan(actual)
    if weights:
        known &= rows.numbers(weights) > 0
    return tally(equation, eta[:, known], actual[known], rows.numbers(weights)[known] if weights else None)


def _apart(name: str, added: Collection[str], columns: Collection[str]) -> str:
    """An input column gives way to a new one of the same name."""
    renamed = name
    while name in added and (renamed in added or renamed in columns):
        renamed = f"input_{renamed}"
    return renamed


def _renamed_notes(written_as: dict[str, str]) -> Iterator[Note]:
    for name, new in written_as.items():
        if new != name:
            yield Note("renamed_columns", f"The input's own {name} column is written as {new}.", (name,))


def _unscored_notes(table: Table, names: ColumnNames, equations: Sequence[Equation]) -> Iterator[Note]:
    """Text in a numeric target stops no prediction."""
    numeric = (each.target.column for each in equations if not each.target.is_category)
    for column in dict.fromkeys(names.one(target) for target in numeric if target in names):
        if stray := table.strays.get(column):
            message = (
                f"The scores leave out {counted(stray.count, 'row')} with text in {column}: "
                f"first {stray.cell!r:.60} on line {stray.line}."
            )
            yield Note("stray_text", message, (column,))
