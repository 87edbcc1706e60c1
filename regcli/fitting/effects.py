"""Average effects in the user's own units, where powers, logs or products make coefficients hard to read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.data.batch import Labels
from regcli.design.encoder import Encoder
from regcli.design.terms import Variable
from regcli.design.view import Chunk
from regcli.fitting.validation import Trained
from regcli.model.equation import Equation
from regcli.numerics.distributions import critical_value
from regcli.numerics.matrix import Matrix
from regcli.numerics.rows import add
from regcli.report.fit import Effect
from regcli.structs import struct

_MOST_LEVELS = 12
_MOST_EFFECTS = 60
_STEP = 1e-60  # imaginary: f(x + ih) / h is then the exact derivative, with nothing to cancel


@struct
class _Mover:
    """One column, and the part of the design that moves with it."""

    variable: Variable
    encoder: Encoder
    columns: Ints
    levels: tuple[str, ...]
    unit: float  # of --scale

    @property
    def names(self) -> list[str]:
        column = self.variable.column
        return [f"{column}[{level}]" for level in self.levels[1:]] if self.levels else [column]

    def derivative(self, chunk: Chunk) -> Matrix:
        own = self.encoder.columns_read(chunk)
        matrix = own.matrix.astype(complex)
        matrix[own.positions[self.variable.column]] += _STEP * 1j
        x = self.encoder.design(replace(own, matrix=matrix))
        return replace(
            x, dense=x.dense.imag / _STEP, sparse=None if x.sparse is None else x.sparse.imag / _STEP
        )

    def at_level(self, chunk: Chunk, level: str) -> Matrix:
        return self.encoder.design(
            chunk.with_labels({self.variable.column: Labels(np.zeros(chunk.size, np.intp), [level])})
        )


def average_effects(fit: Trained, level: float) -> list[Effect]:
    equation, movers = fit.equation, list(_movers(fit))
    names = [name for mover in movers for name in mover.names]
    if not 0 < len(names) <= _MOST_EFFECTS or equation.family.outputs > 1:
        return []
    encoder, roles, bare = Encoder(equation.blueprint), fit.training.setup.roles, replace(equation, root=None)
    weights, exposure = roles.weights, roles.exposure

    def sums(chunk: Chunk) -> tuple[float, Floats]:
        x = encoder.design(chunk)
        eta = bare.linear(x, np.log(chunk.numbers(exposure)) if exposure else None)[0]
        mass = chunk.numbers(weights) if weights else np.ones(chunk.size)
        return mass.sum(), np.array(
            [each for mover in movers for each in _sums(bare, mover, chunk, x, eta, mass)]
        )

    with np.errstate(all="ignore"):
        mass, totals = fit.training.view.scan(sums, add)
    return [
        _effect(name, float(means[0]), means[1:], equation, level)
        for name, means in zip(names, totals / mass, strict=True)
        if np.isfinite(means[0])
    ]


def _effect(name: str, estimate: float, gradient: Floats, equation: Equation, level: float) -> Effect:
    """With its error by the delta method."""
    if equation.root is None:
        return Effect(term=name, estimate=estimate)
    error = float(np.linalg.norm(gradient @ equation.root))
    margin = error * float(critical_value(level, equation.dof))
    return Effect(
        term=name, estimate=estimate, std_error=error, conf_low=estimate - margin, conf_high=estimate + margin
    )


def _movers(fit: Trained) -> Iterator[_Mover]:
    blueprint, formula, target = fit.equation.blueprint, fit.formula, fit.equation.target
    if all(term.is_plain for term in formula.terms) and (target.is_category or not target.function):
        return
    profile = fit.training.book.prepared.profile
    for column, is_category in dict.fromkeys((each.column, each.is_category) for each in formula.variables):
        variables = {
            each for each in formula.variables if (each.column, each.is_category) == (column, is_category)
        }
        terms = [term for term in formula.terms if variables.intersection(term.variables)]
        levels = blueprint.levels[column].names if is_category else ()
        # At zero a square root's slope is infinite, and so is its average.
        is_infinite = Variable(column, "sqrt") in variables and profile.number(column).low == 0
        if len(levels) <= _MOST_LEVELS and len(levels) != 1 and not is_infinite:
            unit = fit.training.adjustment.scales.get(column, (0, 1))[1]
            yield _Mover(min(variables), Encoder(blueprint, terms), blueprint.columns_of(terms), levels, unit)


def _sums(
    equation: Equation, mover: _Mover, chunk: Chunk, x: Matrix, eta: Floats, mass: Floats
) -> Iterator[Floats]:
    """For each of the mover's effects: its sum over the rows, then the gradient of that sum."""
    own = equation.coefficients[mover.columns, 0]
    if not mover.levels:
        moved, (_, slope, bend) = mover.derivative(chunk), _response(equation, eta)
        change = moved.times(own)
        gradient = np.zeros(x.width) if bend is None else x.transposed_times(mass * bend * change)
        gradient[mover.columns] += moved.transposed_times(mass * slope)
        yield np.append((mass * slope) @ change, gradient) / mover.unit
        return
    rest, totals = eta - mover.encoder.design(chunk).times(own), []
    for level in mover.levels:
        moved = mover.at_level(chunk, level)
        value, slope, _ = _response(equation, rest + moved.times(own))
        gradient = x.transposed_times(mass * slope)
        gradient[mover.columns] = moved.transposed_times(mass * slope)
        totals.append(np.append(mass @ value, gradient))
    yield from (total - totals[0] for total in totals[1:])


def _response(equation: Equation, eta: Floats) -> tuple[Floats, Floats | float, Floats | float | None]:
    """The prediction and its first two derivatives in eta; None for a second that is zero."""
    value, function = equation.expected(eta[None]), equation.target.function
    if equation.blueprint.classes:
        return value, value * (1 - value), value * (1 - value) * (1 - 2 * value)
    if function == "sqrt":
        return value, 2 * (eta + (equation.smearing or (0, 0))[0]), 2.0
    if function or equation.kind == "poisson":
        slope = value + (function == "log1p")
        return value, slope, slope
    return value, 1.0, None
