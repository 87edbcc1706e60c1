"""The rows of a fit that figures show, and its predictions along a grid."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from regcli.arrays import Floats
from regcli.design.encoder import Encoder, dense_width
from regcli.design.view import Chunk
from regcli.fitting.validation import Trained
from regcli.numerics.matrix import Matrix
from regcli.report.charts import Axis, Line
from regcli.structs import struct

CURVE_POINTS = 200
_MOST_ROWS = 50_000
_MOST_CELLS = 4_000_000


@struct
class Shown:
    fit: Trained

    @cached_property
    def chunk(self) -> Chunk:
        training = self.fit.training
        most = min(_MOST_ROWS, _MOST_CELLS // max(dense_width(self.fit.equation.blueprint), 1))
        return training.view.sampled(training.count, most, self.fit.options.seed)

    @property
    def caption(self) -> str:
        count = self.fit.training.count
        return (
            f"From a random sample of {self.chunk.size:,} of the {count:,} rows."
            if self.chunk.size < count
            else ""
        )

    @cached_property
    def eta(self) -> Floats:
        rows = self.fit.estimate.sample.design.make(self.chunk)
        return self.fit.equation.linear(rows.x, rows.offset)

    @property
    def actual(self) -> Floats:
        target = self.fit.equation.target
        return (
            Encoder(self.fit.equation.blueprint).targets(self.chunk)[0]
            if target.is_category
            else self.chunk.numbers(target.column)
        )

    @property
    def rates(self) -> Floats:
        """The target per unit of exposure where there is one, so that a curve can be set against it."""
        exposure = self.fit.training.setup.roles.exposure
        return self.actual / self.chunk.numbers(exposure) if exposure else self.actual

    @property
    def target_axis(self) -> Axis:
        equation, exposure = self.fit.equation, self.fit.training.setup.roles.exposure
        column, classes = equation.target.column, equation.blueprint.classes
        return Axis(
            f"P({column} = {classes[-1]})" if classes else f"{column} per {exposure}" if exposure else column
        )

    @property
    def numeric_features(self) -> tuple[str, ...]:
        """The predictors, if all are numbers and the prediction is one number."""
        formula = self.fit.formula
        is_drawable = self.fit.equation.family.outputs == 1 and not any(
            each.is_category for each in formula.variables
        )
        return formula.features if is_drawable else ()

    def axis(self, column: str) -> Axis:
        return Axis(column, "date" if self.fit.training.setup.roles.kinds[column] == "date" else "linear")

    def unscaled(self, column: str, values: Floats) -> Floats:
        origin, unit = self.fit.training.adjustment.scales.get(column, (0, 1))
        return values * unit + origin

    def data(self, column: str) -> Floats:
        return self.unscaled(column, self.chunk.numbers(column))

    def grid(self, column: str, points: int) -> Floats:
        return np.linspace(self.chunk.numbers(column).min(), self.chunk.numbers(column).max(), points)

    def design_at(self, values: Mapping[str, Floats]) -> Matrix:
        matrix = np.array(list(values.values()))
        chunk = Chunk(np.arange(matrix.shape[1]), {name: at for at, name in enumerate(values)}, matrix, {})
        return Encoder(self.fit.equation.blueprint).design(chunk)

    def curve(self, column: str, label: str = "fit") -> Line:
        equation, grid = self.fit.equation, self.grid(column, CURVE_POINTS)
        return Line(
            self.unscaled(column, grid),
            equation.expected(equation.linear(self.design_at({column: grid}), None)),
            label=label,
        )
