"""One step-halving Newton loop for every family; with a penalty it is proximal Newton.

It minimises (weighted sum of losses) / rows + penalty. Each evaluation is one pass over the rows.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from regcli.arrays import Floats, Mask
from regcli.numerics.expansion import Expansion, expand, expand_at_counts, unflatten
from regcli.numerics.families import Family
from regcli.numerics.penalty import PathFit, Penalty, alpha_grid, elastic_net_path
from regcli.numerics.rows import RowSource
from regcli.structs import struct

TOLERANCE = 1e-8  # of the last step, which is still taken; the information is from just before it
ROUNDING_FLOOR = 1e-7  # a change of fitted values this small that has stopped shrinking is rounding
NEAR = 0.05  # a step this long leaves an error of under its square: enough for a pilot
NEAR_ON_PATH = 0.2  # the same for tuning, where an error in a held-out loss is smaller still
FLAT = 1e-14  # curvature that has fallen by this factor means that the optimum is at infinity
LOSS_ROUNDING = 1e-12
MOST_ITERATIONS = 100
MOST_HALVINGS = 40
PILOT_ITERATIONS = 12  # a pilot that needs more is probably separated
PILOT_SHARE = 10  # a tenth of the rows leaves about three passes over all of them
PILOT_ROWS = 10_000  # fewer save nothing
LOOKAHEAD = 6  # alphas predicted from one pass


@struct
class NewtonFit:
    coefficients: Floats  # (width, outputs)
    information: Floats  # of the weighted sum of losses, one output after another
    loss: float  # the weighted sum, without the penalty
    iterations: int
    converged: bool
    history: tuple[float, ...]  # `loss` at each iteration
    last_step: Floats  # (width, outputs): where the coefficients were still heading


@struct
class _Problem:
    """The unknowns, theta, are the penalised coefficients, or the design's own without a penalty."""

    source: RowSource
    family: Family
    basis: Floats | None = None  # flat design coefficients = basis @ theta
    free: Mask | None = None
    alpha: float = 0.0
    l1_ratio: float = 0.0

    @property
    def unknowns(self) -> int:
        return self.source.width * self.family.outputs if self.free is None else len(self.free)

    def design(self, theta: Floats) -> Floats:
        return theta if self.basis is None else theta @ self.basis.T

    def expand(self, theta: Floats) -> Expansion:
        return expand(self.source, self.family, self.design(theta))

    def objective(self, theta: Floats, local: Expansion) -> float:
        if self.free is None:
            return local.loss
        held = theta[~self.free]
        penalty = self.l1_ratio * np.abs(held).sum() + (1 - self.l1_ratio) / 2 * held @ held
        return local.loss + self.source.count * self.alpha * penalty

    def quadratic(self, theta: Floats, local: Expansion) -> tuple[Floats, Floats]:
        """The expansion at theta as the penalised solver takes it."""
        gram, score = local.information, local.score
        if self.basis is not None:
            gram, score = self.basis.T @ gram @ self.basis, score @ self.basis
        return gram / self.source.count, (gram @ theta + score) / self.source.count

    def step(self, theta: Floats, local: Expansion) -> Floats | None:
        """To the minimum of the expansion, if it has one."""
        if not np.isfinite(local.loss):
            return None
        try:
            if self.free is None:
                return np.linalg.solve(local.information, local.score)
            alphas = np.array([self.alpha])
            path = elastic_net_path(*self.quadratic(theta, local), alphas, self.l1_ratio, self.free, theta)
        except np.linalg.LinAlgError:
            return None
        return path.coefficients[0] - theta if path.converged else None


@struct
class _Run:
    theta: Floats  # where `local` was taken
    local: Expansion
    step: Floats
    converged: bool
    history: list[float]

    @property
    def solution(self) -> Floats:
        return self.theta + self.step if self.converged else self.theta


def newton(
    source: RowSource, family: Family, *, start: Floats | None = None, penalty: Penalty | None = None
) -> NewtonFit:
    """The maximum-likelihood or penalised fit. `start` is (width, outputs), in design coefficients."""
    problem = _Problem(source, family) if penalty is None else _penalised(source, family, penalty)
    theta = None if start is None else start.T.ravel()
    if theta is not None and problem.basis is not None:
        theta = np.linalg.lstsq(problem.basis, theta)[0]
    run = _solve(problem, theta, TOLERANCE)
    coefficients, step = (unflatten(problem.design(vector), family) for vector in (run.solution, run.step))
    local, history = run.local, tuple(run.history)
    return NewtonFit(coefficients, local.information, local.loss, len(history), run.converged, history, step)


def newton_path(source: RowSource, family: Family, penalty: Penalty, alphas: Floats) -> PathFit:
    """Design coefficients (alphas, width, outputs) for decreasing alphas, to about 0.01: for tuning.

    One pass serves every alpha whose solution is near the point where it was taken.
    """
    problem = _penalised(source, family, penalty)
    assert problem.free is not None
    path = np.empty((len(alphas), problem.unknowns))
    done, anchor, guess, converged = 0, 0, None, True
    while done < len(alphas):
        run = _solve(replace(problem, alpha=alphas[anchor]), guess, NEAR_ON_PATH)
        if not run.converged:  # as where a class has no row; less penalty would not help
            path[done:], converged = run.solution, False
            break
        window = slice(done, anchor + LOOKAHEAD)
        gram, moment = problem.quadratic(run.theta, run.local)
        predicted = elastic_net_path(
            gram, moment, alphas[window], penalty.l1_ratio, problem.free, run.solution
        )
        path[window] = predicted.coefficients
        converged &= predicted.converged
        moves = problem.design(path[anchor + 1 : window.stop] - run.theta)
        distances = np.maximum.accumulate(_length(moves, run.local)) / _unit(family, run.local)
        done = anchor + 1 + int((distances <= NEAR_ON_PATH).sum())
        anchor = min(max(done, anchor + int((distances <= 2 * NEAR_ON_PATH).sum())), len(alphas) - 1)
        guess = path[min(anchor, window.stop - 1)].copy()
    return PathFit(problem.design(path).reshape(len(alphas), family.outputs, -1).swapaxes(1, 2), converged)


def null_alphas(source: RowSource, family: Family, penalty: Penalty, count: int = 100) -> Floats:
    """Decreasing alphas, from the one that leaves only the free coefficients."""
    problem = _penalised(source, family, penalty)
    assert problem.free is not None
    # An L1 penalty that no gradient can overcome.
    run = _solve(replace(problem, alpha=1e200, l1_ratio=1.0), None, TOLERANCE)
    return alpha_grid(
        *problem.quadratic(run.theta, run.local), penalty.l1_ratio, problem.free, source.count, count
    )


def _penalised(source: RowSource, family: Family, penalty: Penalty) -> _Problem:
    basis, free = penalty.basis, penalty.free
    if family.name == "softmax":
        # The reference class gets penalised coefficients too, so that its choice changes nothing.
        own = np.eye(source.width) if basis is None else basis
        reference = np.tile(-own[:, ~free], (family.outputs, 1))
        basis = np.hstack([reference, np.kron(np.eye(family.outputs), own)])
        free = np.concatenate([free[~free], np.tile(free, family.outputs)])
    return _Problem(source, family, basis, free, penalty.alpha, penalty.l1_ratio)


def _solve(problem: _Problem, start: Floats | None, tolerance: float) -> _Run:
    """From the start or a pilot's answer; should that fail, from scratch."""
    start = _pilot(problem) if start is None else start
    if start is not None and (run := _minimise(problem, start, tolerance, MOST_ITERATIONS)).converged:
        return run
    return _minimise(problem, _cold_start(problem), tolerance, MOST_ITERATIONS)


def _pilot(problem: _Problem) -> Floats | None:
    source = problem.source
    rows = max(source.count // PILOT_SHARE, PILOT_ROWS, 100 * problem.unknowns)
    if 3 * rows > source.count:
        return None
    thinned = source.thinned(rows)
    if not 0 < 2 * thinned.count <= source.count:
        return None
    small = replace(problem, source=thinned)
    start = _pilot(small)
    run = _minimise(small, _cold_start(small) if start is None else start, NEAR, PILOT_ITERATIONS)
    return run.solution if run.converged else None


def _cold_start(problem: _Problem) -> Floats:
    zero = np.zeros(problem.unknowns)
    step = problem.step(zero, expand_at_counts(problem.source)) if problem.family.name == "poisson" else None
    return zero if step is None else step


def _minimise(problem: _Problem, theta: Floats, tolerance: float, iterations: int) -> _Run:
    first = local = problem.expand(theta)
    step, history, last_change = np.zeros_like(theta), [local.loss], np.inf
    while (proposed := problem.step(theta, local)) is not None and np.isfinite(proposed).all():
        step, move, unit = proposed, problem.design(proposed), _unit(problem.family, local, theta)
        change = float(_curvature(move, first)) ** 0.5
        if _length(move, local) <= tolerance * unit or last_change / 2 < change <= ROUNDING_FLOOR * unit:
            return _Run(theta, local, step, True, history)
        flat = problem.free is None and _curvature(move, local) * local.mass < FLAT * change**2 * first.mass
        if flat or len(history) >= iterations or (lower := _halve(problem, theta, local, step)) is None:
            break
        (theta, local), last_change = lower, change
        history.append(local.loss)
    return _Run(theta, local, step, False, history)


def _halve(
    problem: _Problem, theta: Floats, local: Expansion, step: Floats
) -> tuple[Floats, Expansion] | None:
    """The first of the step, its half, its quarter... that does not raise the objective."""
    ceiling = problem.objective(theta, local) + LOSS_ROUNDING * local.magnitude
    if problem.family.name == "gaussian":
        ceiling = np.inf  # the expansion is exact, so any rise is rounding
    for halvings in range(MOST_HALVINGS):
        trial = theta + step / 2**halvings
        there = problem.expand(trial)
        if problem.objective(trial, there) <= ceiling:
            return trial, there
    return None


def _curvature(moves: Floats, local: Expansion) -> Floats:
    """The mean squared change of the linear predictor, each row weighted by its variance."""
    with np.errstate(over="ignore"):  # a separated fit's steps grow without bound
        return np.abs(np.vecdot(moves @ local.information, moves)) / max(local.mass, np.finfo(float).tiny)


def _length(moves: Floats, local: Expansion) -> Floats:
    """Large if the linear predictor moves, or any one coefficient does, such as a rare level's."""
    return np.maximum(_curvature(moves, local) ** 0.5, np.abs(moves).max(axis=-1))


def _unit(family: Family, local: Expansion, theta: Floats | float = 0.0) -> float:
    """Of the linear predictor. Log odds and log rates have none; least squares has the target's."""
    if family.name != "gaussian":
        return 1.0
    return max((2 * local.loss / local.mass) ** 0.5, ROUNDING_FLOOR * np.abs(theta).max())
