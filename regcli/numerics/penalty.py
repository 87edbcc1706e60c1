"""The one penalised solver. It minimises  b'Gb/2 - m'b + alpha (r |b|_1 + (1 - r) |b|^2 / 2).

All the alphas of a path move together, one a row, so that numpy's cost for each call is shared.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from regcli.arrays import Floats, Ints, Mask
from regcli.structs import struct

KKT_TOLERANCE = 1e-12  # of the size of the gradient's terms: a little above their rounding
DAMPING = 1e-13  # lets a singular system be solved; the next step removes its effect
STACK_CELLS = 50_000  # linear systems are solved together while they fit in cache
FEW_ROWS_A_COLUMN = 5  # with no more, the least penalties only overfit, and are the slowest to solve
RIDGE_TOP = 1e3  # times a column's variance: leaves a thousandth of its coefficient


@struct
class Penalty:
    alpha: float
    l1_ratio: float
    basis: Floats | None  # design coefficients = basis @ the standardised ones, which are penalised
    free: Mask  # not penalised


@struct
class PathFit:
    coefficients: Floats  # the first axis follows the alphas
    converged: bool


@struct
class _Problems:
    """One problem for each row of the penalties, which are (alphas, 1)."""

    gram: Floats
    moment: Floats
    l1: Floats
    l2: Floats

    def __getitem__(self, rows: Ints) -> _Problems:
        return replace(self, l1=self.l1[rows], l2=self.l2[rows])

    def pull(self, b: Floats) -> Floats:
        """Minus the gradient of the smooth part."""
        return self.moment - b @ self.gram - self.l2 * b

    def value(self, b: Floats) -> Floats:
        return (self.l1 * np.abs(b) - b * (self.moment + self.pull(b)) / 2).sum(axis=1)

    def violations(self, b: Floats, signs: Floats) -> tuple[Floats, Mask]:
        """The pull that the L1 penalty leaves unbalanced, and where that is more than rounding."""
        pull = self.pull(b)
        excess = pull - np.where(signs, self.l1 * signs, np.clip(pull, -self.l1, self.l1))
        size = np.abs(self.moment).max() + np.abs(b).max(axis=1, keepdims=True) * self.gram.diagonal().max()
        return excess, ~(np.abs(excess) <= KKT_TOLERANCE * size)


def elastic_net_path(
    gram: Floats, moment: Floats, alphas: Floats, l1_ratio: float, free: Mask, start: Floats | None = None
) -> PathFit:
    """The minimum at each alpha, (alphas, width). `start` should be near them all."""
    column = np.asarray(alphas, dtype=float)[:, None]
    reduced, pull, base, response = _without_free(gram, moment, free)
    problems = _Problems(reduced, pull, column * l1_ratio, column * (1 - l1_ratio))
    if l1_ratio == 0 or not pull.any():
        penalised, converged = _ridge(problems), True
    else:
        guess = _first_guess(problems) if start is None else np.tile(start[~free], (len(column), 1))
        penalised, converged = _finish(problems, guess)
    path = np.empty((len(column), len(moment)))
    path[:, ~free] = penalised
    path[:, free] = base - penalised @ response.T
    return PathFit(path, converged)


def alpha_grid(
    gram: Floats, moment: Floats, l1_ratio: float, free: Mask, rows: int, count: int = 100
) -> Floats:
    """Decreasing alphas, from a model that is all but empty to one that is all but unpenalised.

    The L1 part works in the target's unit and the L2 part in none, so each sets its own range.
    """
    reduced, pull, _, _ = _without_free(gram, moment, free)
    if not pull.any():
        return np.geomspace(RIDGE_TOP, 1 / RIDGE_TOP, count)
    depth = 1e-4 if rows > FEW_ROWS_A_COLUMN * len(moment) else 1e-3
    ranges = []
    if l1_ratio > 0:
        ranges.append(np.abs(pull).max() / l1_ratio * np.array([1, depth]))
    if l1_ratio < 1:
        variance = reduced.diagonal().mean()
        ranges.append(variance / (1 - l1_ratio) * np.array([RIDGE_TOP, min(depth, 0.01 / rows)]))
    top, bottom = np.min(ranges, axis=0)
    return np.geomspace(top, bottom, count)


def _without_free(gram: Floats, moment: Floats, free: Mask) -> tuple[Floats, Floats, Floats, Floats]:
    """The problem in the penalised coefficients b alone; the free ones are then base - response @ b."""
    inverse = np.linalg.pinv(gram[free][:, free], hermitian=True)
    cross = gram[free][:, ~free]
    base, response = inverse @ moment[free], inverse @ cross
    return gram[~free][:, ~free] - cross.T @ response, moment[~free] - base @ cross, base, response


def _ridge(problems: _Problems) -> Floats:
    values, vectors = np.linalg.eigh(problems.gram)
    shifted = np.maximum(values, 0) + problems.l2
    solvable = shifted > np.finfo(float).eps * len(values) * values.max(initial=0)
    path = (problems.moment @ vectors / np.where(solvable, shifted, np.inf)) @ vectors.T
    return np.where(problems.gram.diagonal() > 0, path, 0)


def _first_guess(problems: _Problems) -> Floats:
    """Accelerated proximal gradient: it solves well-conditioned problems, and finds most signs of others."""
    width = len(problems.moment)
    rate = 1 / (np.linalg.eigvalsh(problems.gram)[-1] + problems.l2)
    threshold = rate * problems.l1
    b = ahead = np.zeros((len(rate), width))
    run = np.zeros_like(rate)
    for iteration in range(1, 41 + width // 4):  # about the cost of one exact step
        moved = ahead + rate * problems.pull(ahead)
        moved -= np.minimum(np.maximum(moved, -threshold), threshold)
        change = moved - b
        run = (run + 1) * (np.vecdot(ahead - moved, change) <= 0)[:, None]  # momentum restarts uphill
        b, ahead = moved, moved + run / (run + 3) * change
        if iteration % 10 == 0 and not problems.violations(b, np.sign(b))[1].any():
            break
    return b


def _finish(problems: _Problems, path: Floats) -> tuple[Floats, bool]:
    """Make each guess exact, starting from the last exact answer instead where that is better."""
    pending = np.flatnonzero(problems.violations(path, np.sign(path))[1].any(axis=1))
    together = max(1, STACK_CELLS // path.shape[1] ** 2)
    converged = True
    for first in range(0, len(pending), together):
        rows = pending[first : first + together]
        part, previous = problems[rows], path[[max(rows[0] - 1, 0)]]
        better = part.value(previous) < part.value(path[rows])
        path[rows], solved = _active_set(part, np.where(better[:, None], previous, path[rows]))
        converged &= solved
    return path, converged


def _active_set(problems: _Problems, b: Floats) -> tuple[Floats, bool]:
    """Minimise with the signs held fixed, then admit every zero that wants to move, until none does."""
    result, rows, signs = b.copy(), np.arange(len(b)), np.sign(b)
    for _ in range(200 + 20 * b.shape[1]):  # far more changes of sign than any problem has needed
        excess, violated = problems.violations(b, signs)
        going = np.flatnonzero(violated.any(axis=1))
        if not len(going):
            return result, True
        settled = ~(violated & (signs != 0)).any(axis=1, keepdims=True)
        signs = np.where(settled & violated, np.sign(excess), signs)
        problems, rows = problems[going], rows[going]
        b, signs = _step(problems, b[going], signs[going], excess[going])
        result[rows] = b
    return result, False


def _step(problems: _Problems, b: Floats, signs: Floats, excess: Floats) -> tuple[Floats, Floats]:
    """Move towards the minimum for these signs. A coefficient that reaches zero stays there."""
    ridge = problems.l2 + DAMPING * problems.gram.diagonal().max()
    step = _newton_step(problems.gram, ridge, signs != 0, excess)
    reach = np.divide(-b, step, out=np.full_like(b, np.inf), where=signs * step < 0)
    length = reach.min(axis=1, keepdims=True, initial=1)
    # Stopping at the first zero always descends; going on and zeroing all that cross often gains more.
    moves = np.stack([np.where(reach <= length, -b, length * step), np.where(reach <= 1, -b, step)])
    gains = np.vecdot(moves, excess - (moves @ problems.gram + ridge * moves) / 2)
    whole = (gains[1] > gains[0])[:, None]
    return b + np.where(whole, moves[1], moves[0]), signs * (reach > np.where(whole, 1, length))


def _newton_step(gram: Floats, ridge: Floats, active: Mask, excess: Floats) -> Floats:
    columns = np.flatnonzero(active.any(axis=0))
    used, diagonal = active[:, columns], np.arange(len(columns))
    systems = gram.take(columns, axis=0).take(columns, axis=1)[None]
    if len(used) > 1:
        systems = systems * (used[:, :, None] & used[:, None, :])
    systems[:, diagonal, diagonal] += ridge + ~used
    step = np.zeros_like(excess)
    step[:, columns] = np.linalg.solve(systems, (excess[:, columns] * used)[:, :, None])[:, :, 0]
    # Rounding can leave a singular matrix slightly indefinite, which would point the step uphill.
    return step * np.sign(np.vecdot(step, excess))[:, None]
