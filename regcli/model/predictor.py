"""Turns one chunk of new rows into a model's predictions, bounds and flags."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints, Mask
from regcli.data.batch import Kind, Labels
from regcli.design.encoder import Encoder, transformed
from regcli.design.terms import Variable
from regcli.design.view import Chunk, label_text
from regcli.errors import UsageError
from regcli.model.equation import Equation
from regcli.model.model import Model
from regcli.numerics.distributions import critical_value
from regcli.numerics.matrix import Matrix
from regcli.structs import struct

FLAGS = ("missing", "unseen_level", "extrapolation")  # a row gets the first that applies


@struct
class Predicted:
    columns: list[Any]  # with a cell for every row
    flags: Ints  # each row's place in FLAGS, or -1
    rows: Chunk  # those that have a prediction
    linear: list[Floats]  # their linear predictor in each equation


@struct
class Predictor:
    model: Model
    interval: str | None
    level: float

    def __post_init__(self) -> None:
        for equation in self.model.equations if self.interval else ():
            if equation.root is None or equation.family.outputs > 1:
                raise UsageError(f"This {equation.kind} model has no intervals. Leave out --interval.")
            if self.interval == "prediction" and equation.sigma is None:
                raise UsageError(
                    f"Only least squares has prediction intervals. For {equation.kind}, "
                    "use --interval confidence."
                )

    @property
    def needed_weights(self) -> str | None:
        """A row's prediction interval depends on its weight."""
        return self.model.weights if self.interval == "prediction" else None

    @property
    def columns(self) -> dict[str, Kind]:
        columns: dict[str, Kind] = {}
        for equation, suffix in zip(self.model.equations, self._suffixes(), strict=True):
            classes = equation.blueprint.classes
            columns[f"prediction{suffix}"] = self.model.kinds[equation.target.column] if classes else "number"
            bounds = (f"lower{suffix}", f"upper{suffix}") if self.interval else ()
            columns |= dict.fromkeys((*bounds, *(f"p_{name}" for name in classes)), "number")
        return {**columns, "flag": "text"}

    def __call__(self, raw: Chunk) -> Predicted:
        chunk = self.model.adjustment.apply(raw)
        flags, usable = self._flags(chunk)
        rows, columns, linear = chunk.take(usable), list[Any](), []
        offset = np.log(rows.numbers(self.model.exposure)) if self.model.exposure else None
        for equation, encoder in zip(self.model.equations, self._encoders, strict=True):
            x = encoder.design(rows)
            linear.append(equation.linear(x, offset))
            columns += self._outputs(equation, rows, x, linear[-1], usable)
        return Predicted([*columns, label_text(Labels(flags, FLAGS))], flags, rows, linear)

    @cached_property
    def _encoders(self) -> list[Encoder]:
        return [Encoder(equation.blueprint) for equation in self.model.equations]

    def _suffixes(self) -> list[str]:
        targets = [equation.target for equation in self.model.equations]
        if len(targets) == 1:
            return [""]
        is_repeated = len({target.column for target in targets}) < len(targets)  # as in y + log(y) ~ x
        return [f"_{target.name if is_repeated else target.column}" for target in targets]

    def _flags(self, chunk: Chunk) -> tuple[Ints, Mask]:
        """Each row's flag, and whether it can be predicted."""
        model, levels = self.model, self.model.equations[0].blueprint.levels
        outside, undefined, unseen, unweighted = np.zeros((4, chunk.size), dtype=bool)
        for column, (low, high) in model.ranges.items():
            outside |= (chunk.numbers(column) < low) | (chunk.numbers(column) > high)
        offsets = [Variable(model.exposure, "log")] if model.exposure else []
        for variable in (*model.formula.variables, *offsets):
            if variable.is_category:
                unseen |= chunk.codes(variable.column, levels[variable.column].code_of) < 0
            elif variable.function:
                undefined |= ~np.isfinite(transformed(variable, chunk.numbers(variable.column)))
        if self.needed_weights:
            unweighted = ~(chunk.numbers(self.needed_weights) > 0)
        missing = chunk.missing([variable.column for variable in model.inputs])
        flags = np.select([missing | unweighted, unseen, outside | undefined], [0, 1, 2], -1)
        return flags, ~(missing | unseen | undefined)

    def _outputs(
        self, equation: Equation, rows: Chunk, x: Matrix, eta: Floats, usable: Mask
    ) -> Iterator[Any]:
        classes = equation.blueprint.classes
        probabilities = equation.probabilities(eta) if classes else np.empty((0, rows.size))
        if classes:
            likeliest = np.full(len(usable), -1)
            likeliest[usable] = np.where(np.isnan(probabilities[0]), -1, probabilities.argmax(axis=0))
            yield label_text(Labels(likeliest, classes))
        else:
            yield _placed(equation.expected(eta), usable)
        if self.interval:
            margin = critical_value(self.level, equation.dof) * np.sqrt(self._variance(equation, rows, x))
            yield from (_placed(equation.bound(eta + sign * margin), usable) for sign in (-1, 1))
        yield from (_placed(each, usable) for each in probabilities)

    def _variance(self, equation: Equation, rows: Chunk, x: Matrix) -> Floats:
        of_mean = equation.variance(x)
        if self.interval != "prediction":
            return of_mean
        noise: Any = np.square(equation.sigma or 0.0)
        if equation.log_variance is not None:
            noise *= np.exp(x.times(equation.log_variance))
        elif self.needed_weights:
            weights = rows.numbers(self.needed_weights)
            noise /= np.where(weights > 0, weights, np.nan)
        return of_mean + noise


def _placed(values: Floats, usable: Mask) -> Floats:
    """Among the rows that have none."""
    whole = np.full(len(usable), np.nan)
    whole[usable] = values
    return np.where(np.isfinite(whole), whole, np.nan)
