"""`predict`: score new rows, one out for each in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints, Mask
from regcli.commands.rows_out import rows_out
from regcli.data.batch import Batch, Kind, Labels
from regcli.data.table import Table
from regcli.design.encoder import Encoder, transformed
from regcli.design.names import ColumnNames
from regcli.design.terms import Variable
from regcli.design.view import Chunk, attempt, label_text
from regcli.errors import DataError, UsageError
from regcli.fitting.saving import open_for
from regcli.fitting.scoring import Tally, tally
from regcli.model import Equation, Model
from regcli.notes import Note
from regcli.numerics.distributions import critical_value
from regcli.numerics.matrix import Matrix
from regcli.options import Options
from regcli.report.base import RowCounts
from regcli.report.fit import Part
from regcli.report.predict import PredictReport

FLAGS = ("", "extrapolation", "unseen_level", "missing")  # a later one outranks an earlier


def predict(model: Model, data: Any, options: Options) -> PredictReport:
    _check_interval(model, options.interval)
    with open_for([model], data, options) as table:
        return attempt(table, lambda: _predict(model, table, options))


def _check_interval(model: Model, interval: str | None) -> None:
    for equation in model.equations if interval else ():
        if equation.root is None or equation.family.outputs > 1:
            raise UsageError(f"This {equation.kind} model has no intervals. Leave out --interval.")
        if interval == "prediction" and equation.sigma is None:
            raise UsageError(
                f"Only least squares has prediction intervals. For {equation.kind}, use --interval confidence."
            )


@dataclass(frozen=True)
class _Predictor:
    model: Model
    encoders: tuple[Encoder, ...]
    scored: tuple[bool, ...]  # by equation: whether the table has its target
    weights: str | None
    interval: str | None
    level: float

    @property
    def columns(self) -> dict[str, Kind]:
        columns: dict[str, Kind] = {}
        for equation in self.model.equations:
            suffix = f"_{equation.target.column}" if len(self.model.equations) > 1 else ""
            classes = equation.blueprint.classes
            columns[f"prediction{suffix}"] = self.model.kinds[equation.target.column] if classes else "number"
            bounds = (f"lower{suffix}", f"upper{suffix}") if self.interval else ()
            columns |= dict.fromkeys((*bounds, *(f"p_{name}" for name in classes)), "number")
        return {**columns, "flag": "text"}

    def __call__(self, raw: Chunk) -> tuple[list[Any], Ints, int, list[Tally]]:
        """The new columns, the rows by flag, the rows predicted, and the scores."""
        chunk = self.model.adjustment.apply(raw)
        flags, usable = self._flags(chunk)
        rows, tallies = chunk.take(usable), []
        columns: list[Any] = []
        offset = np.log(rows.numbers(self.model.exposure)) if self.model.exposure else None
        for equation, encoder, is_scored in zip(
            self.model.equations, self.encoders, self.scored, strict=True
        ):
            x = encoder.design(rows)
            eta = equation.linear(x, offset)
            columns += self._outputs(equation, rows, x, eta, usable)
            tallies.append(self._tally(equation, rows, eta) if is_scored else Tally())
        return (
            [*columns, label_text(Labels(flags - 1, FLAGS[1:]))],
            np.bincount(flags, minlength=len(FLAGS)),
            rows.size,
            tallies,
        )

    def _flags(self, chunk: Chunk) -> tuple[Ints, Mask]:
        model, levels = self.model, self.model.equations[0].blueprint.levels
        outside, undefined, unseen = np.zeros((3, chunk.size), dtype=bool)
        for column, (low, high) in model.ranges.items():
            outside |= (chunk.numbers(column) < low) | (chunk.numbers(column) > high)
        for variable in (
            *model.formula.variables,
            *([Variable(model.exposure, "log")] if model.exposure else []),
        ):
            if variable.is_category:
                unseen |= chunk.codes(variable.column, levels[variable.column].code_of) < 0
            elif variable.function:
                undefined |= ~np.isfinite(transformed(variable, chunk.numbers(variable.column)))
        missing = chunk.missing([variable.column for variable in model.inputs])
        return np.select([missing, unseen, outside | undefined], [3, 2, 1], 0), ~(
            missing | unseen | undefined
        )

    def _outputs(
        self, equation: Equation, rows: Chunk, x: Matrix, eta: Floats, usable: Mask
    ) -> Iterator[Any]:
        classes = equation.blueprint.classes
        probabilities = equation.probabilities(eta) if classes else ()
        if classes:
            yield label_text(
                Labels(
                    np.nan_to_num(_placed(np.argmax(probabilities, axis=0), usable), nan=-1).astype(int),
                    classes,
                )
            )
        else:
            yield _placed(equation.expected(eta), usable)
        if self.interval:
            variance = equation.variance(x)
            if self.interval == "prediction":
                variance += (equation.sigma or 0) ** 2 * self._relative_variance(equation, rows, x)
            margin = critical_value(self.level, equation.dof) * np.sqrt(variance)
            yield from (_placed(equation.bound(eta + sign * margin), usable) for sign in (-1, 1))
        yield from (_placed(each, usable) for each in probabilities)

    def _relative_variance(self, equation: Equation, rows: Chunk, x: Matrix) -> Floats | float:
        if equation.log_variance is not None:
            return np.exp(x.times(equation.log_variance))
        return (
            1 / np.where(rows.numbers(self.weights) > 0, rows.numbers(self.weights), np.nan)
            if self.weights
            else 1.0
        )

    def _tally(self, equation: Equation, rows: Chunk, eta: Floats) -> Tally:
        target = equation.target
        if target.is_category:
            codes = rows.codes(target.column, equation.blueprint.levels[target.column].code_of)
            actual = np.where(codes < 0, np.nan, codes)
        else:
            actual = rows.numbers(target.column)
        weights = rows.numbers(self.weights) if self.weights else None
        known = ~np.isnan(actual) & (True if weights is None else weights > 0)
        return tally(equation, eta[:, known], actual[known], None if weights is None else weights[known])


def _placed(values: Floats, usable: Mask) -> Floats:
    whole = np.full(len(usable), np.nan)
    whole[usable] = values
    return np.where(np.isfinite(whole), whole, np.nan)


def _predict(model: Model, table: Table, options: Options) -> PredictReport:
    names = ColumnNames(table.columns, table.name)
    weights = model.weights if model.weights and model.weights in names else None
    if options.interval == "prediction" and model.weights and not weights:
        raise DataError(
            f"A row's prediction interval depends on its weight, and {table.name} lacks {model.weights!r}."
        )
    scored = tuple(equation.target.column in names for equation in model.equations)
    targets = [
        equation.target for equation, is_scored in zip(model.equations, scored, strict=True) if is_scored
    ]
    view = model.view_of(table, (*targets, *([Variable(weights)] if weights else [])))
    encoders = tuple(Encoder(equation.blueprint) for equation in model.equations)
    predictor = _Predictor(model, encoders, scored, weights, options.interval, options.level)
    kept = {_apart(name, [*predictor.columns], table.columns): table.kinds[name] for name in table.columns}
    predict_batch, inputs = view.after_steps(predictor), [names.one(each.column) for each in model.inputs]
    flags, used, tallies = Counter[str](), 0, [Tally() for _ in scored]
    with rows_out(options.output, {**kept, **predictor.columns}, options) as out:

        def work(batch: Batch, text: Any) -> tuple[Any, ...]:
            with np.errstate(over="ignore", invalid="ignore"):
                columns, *counts = predict_batch(batch)
            return out.encode([*text.columns, *columns]), *counts

        for encoded, by_flag, predicted, batch_tallies in table.stream_text(work, tidy=False):
            out.write(encoded)
            flags.update(dict(zip(FLAGS[1:], by_flag[1:].tolist(), strict=True)))
            used, tallies = used + predicted, [a + b for a, b in zip(tallies, batch_tallies, strict=True)]
        table.require_readable(inputs)
    parts = [
        Part(name=equation.target.column, metrics=None, test=found.scores(table.name))
        for equation, found in zip(model.equations, tallies, strict=True)
        if found.count
    ]
    renamed = tuple(name for name in table.columns if name in predictor.columns)
    notes = [
        Note(
            "renamed",
            f"The input's own {name} column is written as {_apart(name, [name], table.columns)}.",
            (name,),
        )
        for name in renamed
    ]
    read = table.row_count or 0
    return PredictReport(
        file=table.name,
        rows=RowCounts(read, used, read - used),
        notes=(*table.notes, *notes, *out.notes),
        flags=dict(flags),
        scores=parts[0].test if parts and len(scored) == 1 else None,
        responses=tuple(parts) if len(scored) > 1 else (),
        data=out.frame(),
    )


def _apart(name: str, added: list[str], columns: tuple[str, ...]) -> str:
    """An input column gives way to a new one of the same name."""
    renamed = name
    while name in added and (renamed == name or renamed in columns):
        renamed = f"input_{renamed}"
    return renamed
