"""Batch, mini-batch and stochastic gradient descent on standardised columns, from zero.

The loss is the weighted mean of the family's. Second derivatives choose the rates to try and judge
convergence, but never steer a step.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Literal

import numpy as np

from regcli.arrays import Floats
from regcli.numerics.expansion import expand
from regcli.numerics.families import Family
from regcli.numerics.rows import Rows, RowSource
from regcli.numerics.stochastic import Walker, shuffled
from regcli.progress import task
from regcli.structs import struct

STABLE_RATES = (1.9, 1.0, 0.5, 0.2, 0.05)  # over the greatest curvature; from 2 the steps can grow
BOLD_RATES = (16.0, 8.0, 4.0)  # safe only where the gradient is bounded and the rate decays
TRIAL_STEPS = 10
TRIAL_ROWS = 10_000
EXACT_FIT = 1e-12  # a loss that is this share of the fitted values' spread counts as none
ROUNDING = 1e-28  # of the loss at zero
DIVERGED = 1e12  # times the loss at zero
ROW_BUDGET = 20_000_000  # rows visited: sets the default number of epochs, within each method's range
BATCH_SIZES = (16, 512)
MOST_HISTORY = 20_000


@struct
class DescentFit:
    coefficients: Floats  # (width, 1), of the design
    iterations: int  # epochs
    converged: bool
    diverged: bool
    learning_rate: float  # before any decay
    history: tuple[float, ...]  # the mean loss at zero and after each of the first MOST_HISTORY epochs
    rates_tried: tuple[tuple[float, float], ...]  # each with its loss after a short trial


@struct
class _State:
    """The mean loss at some standardised coefficients."""

    theta: Floats
    loss: float
    score: Floats
    curvature: Floats
    excess: float  # over the minimum, as the curvature predicts it

    def within(self, tolerance: float, first_loss: float) -> bool:
        """Whether the loss is within this share of its minimum."""
        spread = self.theta[1:] @ self.curvature[1:, 1:] @ self.theta[1:]
        return bool(
            self.excess <= tolerance * (self.loss + EXACT_FIT * spread) + ROUNDING * first_loss < np.inf
        )


@struct
class _Walk:
    measure: Callable[[Floats], _State]
    source: RowSource
    family: Family
    basis: Floats


class _Batch(_Walk):
    grid = STABLE_RATES
    tolerance = 1e-14  # the coefficients are then right to about its root
    default_epochs = (1_000, 20_000)

    def states(self, rate: float) -> Iterator[_State]:
        state = self.measure(np.zeros(self.source.width))
        while True:
            state = self.measure(state.theta + rate * state.score)
            yield state

    def trials(self, rates: list[float]) -> list[float]:
        """A few steps on a sample of the rows, unless steps cost no pass."""
        trial = self
        if self.family.name != "gaussian":
            sample = self.source.thinned(TRIAL_ROWS)
            mass, _ = sample.scan(partial(_mass_and_longest, self.basis @ self.basis.T), _sum_and_max)
            trial = replace(self, measure=_measurer(sample, self.family, self.basis, mass))
        return [next(islice(trial.states(rate), TRIAL_STEPS - 1, None)).loss for rate in rates]


@struct
class _Stochastic(_Walk):
    batch_size: int
    mean_weight: float
    seed: int
    tolerance = 1e-4
    default_epochs = (20, 2_000)

    @property
    def grid(self) -> tuple[float, ...]:
        return STABLE_RATES if self.family.name == "gaussian" else BOLD_RATES + STABLE_RATES

    def walker(self, rate: float) -> Walker:
        return Walker(
            self.family, self.source.width, rate / self.mean_weight, self.batch_size, self.source.count
        )

    def states(self, rate: float) -> Iterator[_State]:
        walker, rng = self.walker(rate), np.random.default_rng(self.seed)
        while True:
            yield self.measure(walker.epoch(shuffled(self.source, self.basis, rng)))

    def trials(self, rates: list[float]) -> list[float]:
        """A few epochs over one sample of the rows."""
        rng = np.random.default_rng(self.seed)
        sample = next(shuffled(self.source.thinned(10 * TRIAL_ROWS), self.basis, rng))[:TRIAL_ROWS]
        x, y, weights = sample[:, :-2], sample[:, -2], sample[:, -1]
        losses = []
        for walker in map(self.walker, rates):
            for _ in range(min(TRIAL_STEPS, TRIAL_ROWS // len(sample))):
                theta = walker.epoch([rng.permutation(sample)])
            losses.append(float(np.average(self.family.loss((x @ theta)[None], y), weights=weights)))
        return losses


def descend(
    source: RowSource,
    family: Family,
    *,
    method: Literal["gd", "sgd", "minibatch"],
    basis: Floats | None,
    learning_rate: float | None,
    batch_size: int | None,
    epochs: int | None,
    seed: int,
) -> DescentFit:
    """Least squares or logistic regression. None asks for a default, or for a search of rates."""
    basis = np.eye(source.width) if basis is None else basis
    mass, longest = source.scan(partial(_mass_and_longest, basis @ basis.T), _sum_and_max)
    measure = _measurer(source, family, basis, mass)
    origin = measure(np.zeros(source.width))
    walk: _Batch | _Stochastic = _Batch(measure, source, family, basis)
    bound = np.linalg.eigvalsh(origin.curvature)[-1]
    if method != "gd":
        size = 1 if method == "sgd" else batch_size or int(np.clip(source.count // 100, *BATCH_SIZES))
        size, mean_weight = min(size, source.count), mass / source.count
        walk = _Stochastic(measure, source, family, basis, size, mean_weight, seed)
        bound += longest / mean_weight * family.variance(family.mean(np.zeros(1)))[0] / size
    epochs = epochs or int(np.clip(ROW_BUDGET // source.count, *walk.default_epochs))
    with np.errstate(over="ignore", invalid="ignore"):  # divergence is reported
        rates = [] if learning_rate else [float(factor / bound) for factor in walk.grid]
        tried = tuple(zip(rates, walk.trials(rates), strict=True)) if rates else ()
        rate = learning_rate or min(tried, key=lambda pair: pair[1])[0]
        state, history = _follow(walk.states(rate), origin, epochs, walk.tolerance)
        converged = state.within(walk.tolerance, origin.loss)
        # Noise can leave a stochastic walk a little above its start without running away.
        diverged = not (converged or state.loss <= 2 * origin.loss)
        coefficients = (basis @ state.theta)[:, None]
    return DescentFit(
        coefficients, len(history) - 1, converged, diverged, rate, tuple(history[: MOST_HISTORY + 1]), tried
    )


def _follow(
    states: Iterator[_State], origin: _State, epochs: int, tolerance: float
) -> tuple[_State, list[float]]:
    state, history = origin, [origin.loss]
    with task("Descending", epochs) as advance:
        for state in islice(states, epochs):
            history.append(state.loss)
            advance(1)
            if not state.loss <= DIVERGED * origin.loss or state.within(tolerance, origin.loss):
                break
    return state, history


def _mass_and_longest(form: Floats, rows: Rows) -> tuple[float, float]:
    """The sum of the weights, and the greatest weighted squared length of a standardised row."""
    return rows.weighted(np.ones(rows.size)).sum(), rows.weighted(rows.x.quadratic(form)).max(initial=0)


def _sum_and_max(left: tuple[float, float], right: tuple[float, float]) -> tuple[float, float]:
    return left[0] + right[0], max(left[1], right[1])


def _measurer(source: RowSource, family: Family, basis: Floats, mass: float) -> Callable[[Floats], _State]:
    """Each measurement is a pass, except for least squares, whose loss is a known quadratic."""

    def by_pass(theta: Floats) -> _State:
        local = expand(source, family, basis @ theta)
        try:
            excess = abs(float(local.score @ np.linalg.solve(local.information, local.score))) / mass / 2
        except np.linalg.LinAlgError:
            excess = np.inf
        curvature = basis.T @ local.information @ basis / mass
        return _State(theta, local.loss / mass, local.score @ basis / mass, curvature, excess)

    if family.name != "gaussian":
        return by_pass
    origin = expand(source, family, np.zeros(source.width))
    best = by_pass(np.linalg.solve(basis, np.linalg.solve(origin.information, origin.score)))

    def by_quadratic(theta: Floats) -> _State:
        score = best.curvature @ (best.theta - theta)
        excess = float(score @ (best.theta - theta)) / 2
        return _State(theta, best.loss + excess, score, best.curvature, excess)

    return by_quadratic
