"""The exact minimum of the pinball loss for rows that fit in memory.

The Frisch-Newton interior-point method (Portnoy and Koenker, 1997) solves the dual linear program

    maximise y'a  subject to  X'a = (1 - tau) X'1,  0 <= a <= 1,

and a walk that never raises the loss then takes its answer to a vertex: a plane through `width` rows.
"""

from __future__ import annotations

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.numerics.matrix import Matrix
from regcli.numerics.robust import RobustFit
from regcli.structs import struct

GAP = 1e-11  # the duality gap for each row, beside a typical residual
ROUNDING = 1e-15
FAR = 1e6  # times rounding
INFEASIBLE = 1e-7  # the most that X'a may drift, beside a column's length
DAMPING = 1e-14  # the normal equations become singular when the optimum is not unique
TO_BOUNDARY = 0.9995
PARALLEL = 1e-9  # a row at a smaller angle to a direction is not moved by it
MOST_ITERATIONS = 200


@struct
class _Point:
    """An iterate or a step. At the optimum each share times its slack is zero."""

    b: Floats
    shares: Floats  # (2, rows): a and 1 - a
    slacks: Floats  # (2, rows): the residual's negative and positive parts

    def moved(self, step: _Point) -> _Point:
        primal, dual = _length(self.shares, step.shares), _length(self.slacks, step.slacks)
        return _Point(
            self.b + dual * step.b, self.shares + primal * step.shares, self.slacks + dual * step.slacks
        )

    @property
    def gap(self) -> float:
        return float(np.vdot(self.shares, self.slacks)) / self.shares.shape[1]


def minimise_pinball(x: Matrix, y: Floats, tau: float, start: Floats) -> RobustFit:
    try:
        b, iterations, converged = _interior_point(x, y, tau, start)
        basis = _vertex_rows(x, y - x.times(b), tau)
        b = np.linalg.solve(x.take_rows(basis).to_array(), y[basis])
    except np.linalg.LinAlgError:
        return RobustFit(start, None, None, 0, False)
    return RobustFit(b + 0.0, None, None, iterations, converged)  # adding zero turns -0.0 into 0.0


def _interior_point(x: Matrix, y: Floats, tau: float, start: Floats) -> tuple[Floats, int, bool]:
    errors = y - x.times(start)
    if not errors.any():
        return start, 0, True
    shares = np.repeat([[1 - tau], [tau]], len(y), axis=1)
    point = _Point(start, shares, np.maximum([-errors, errors], 0) + np.abs(errors).mean())
    balance = x.transposed_times(shares[0])
    floor = ROUNDING * np.median(np.abs(y[y != 0] if y.any() else errors))
    for iteration in range(MOST_ITERATIONS):
        drift = balance - x.transposed_times(point.shares[0])
        if point.gap <= floor + GAP * np.median(np.abs(errors[:: 1 + len(y) // 1000])):
            lengths = np.sqrt(x.gram().array().diagonal())
            return point.b, iteration, bool((np.abs(drift) <= INFEASIBLE * lengths).all())
        point = _advance(x, point, errors, drift)
        # Fresh residuals shed the rounding of a distant start; near the end, their own would be noise.
        errors = y - x.times(point.b) if point.gap > FAR * floor else point.slacks[1] - point.slacks[0]
    return point.b, MOST_ITERATIONS, False


def _advance(x: Matrix, point: _Point, errors: Floats, drift: Floats) -> _Point:
    """Mehrotra's predictor and corrector."""
    ratios = point.slacks / point.shares
    weights = 1 / (ratios[0] + ratios[1])
    normal = x.gram(weights).array()
    normal[np.diag_indices_from(normal)] *= 1 + DAMPING

    def towards(goals: Floats) -> _Point:
        """The Newton step that makes each slack its goal, were its share to stay."""
        pull = errors + goals[0] - goals[1]
        b = np.linalg.solve(normal, x.transposed_times(weights * pull) - drift)
        change = weights * (pull - x.times(b))
        shares = np.stack([change, -change])
        return _Point(b, shares, goals - point.slacks - ratios * shares)

    predictor = towards(np.zeros((2, 1)))
    centre = point.gap / 2 * (point.moved(predictor).gap / point.gap) ** 3
    return point.moved(towards((centre - predictor.shares * predictor.slacks) / point.shares))


def _length(values: Floats, steps: Floats) -> float:
    """How much of a step keeps the values positive."""
    return TO_BOUNDARY / max(TO_BOUNDARY, -(steps / values).min())


def _vertex_rows(x: Matrix, errors: Floats, tau: float) -> Ints:
    """Slide downhill until the plane meets a row, hold that row, and repeat until none is free to move."""
    lengths = np.sqrt(x.quadratic(np.eye(x.width)))
    directions, basis = np.eye(x.width), []
    while len(directions):
        slopes = x.times(directions[0])
        moving = np.flatnonzero(np.abs(slopes) > PARALLEL * lengths)
        if not len(moving):
            raise np.linalg.LinAlgError("the columns are dependent")
        distances = errors[moving] / slopes[moving]
        downhill = distances * ((tau - (errors[moving] < 0)) @ slopes[moving]) >= 0
        nearest = np.where(downhill | ~downhill.any(), np.abs(distances), np.inf).argmin()
        errors = errors - distances[nearest] * slopes
        basis.append(moving[nearest])
        directions = _orthogonal_to(directions, x.take_rows(moving[[nearest]]).to_array()[0])
    return np.array(basis)


def _orthogonal_to(directions: Floats, row: Floats) -> Floats:
    """One fewer orthonormal direction, none of which moves this row: a Householder reflection."""
    mirror = directions @ row
    mirror[0] += np.copysign(np.linalg.norm(mirror), mirror[0])
    return directions[1:] - np.outer(mirror[1:], 2 * (mirror @ directions) / (mirror @ mirror))
