"""Huber's M-estimate with the scale re-estimated at each step, as R's MASS::rlm.

Weights are inverse variances: each row is multiplied by the root of its weight.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from regcli.arrays import Floats
from regcli.numerics.order import EVERYTHING, quantiles
from regcli.numerics.robust import RobustFit, residuals
from regcli.numerics.rows import Rows, RowSource, add

CORNER = 1.345  # in scales: 95% efficient for normal errors
NORMAL_MAD = 0.6745
TOLERANCE = 1e-10  # of the change in fitted values, in scales
PILOT_TOLERANCE = 1e-3
ROUNDING = 1e-14  # of the largest coefficient
COLLAPSED = 1e-30  # of the first scale: the coefficients may be heading for zero with it
LEAST_DAMPING = 1e-4  # keeps a step finite when all of a level's rows are outliers
SETTLED = 0.02  # a median that moved less than this share is looked for nearby, which saves a pass
MOST_ITERATIONS = 500
PILOT_ROWS = 50_000


def huber(source: RowSource, start: Floats, *, with_covariance: bool = True) -> RobustFit:
    """From least-squares coefficients. The scale is 0 when over half the rows are fitted exactly."""
    rows = max(PILOT_ROWS, source.count // 20, 100 * source.width)
    if source.count > 4 * rows and 0 < 2 * (thinned := source.thinned(rows)).count <= source.count:
        pilot = _iterate(thinned, start, PILOT_TOLERANCE)
        start = pilot.coefficients if pilot.converged and pilot.scale else start
    fit = _iterate(source, start, TOLERANCE)
    if not (with_covariance and fit.scale and source.count > source.width):
        return fit
    covariance = _covariance(source, fit.coefficients, CORNER * fit.scale)
    return RobustFit(fit.coefficients, covariance, fit.scale, fit.iterations, fit.converged)


def _iterate(source: RowSource, b: Floats, tolerance: float) -> RobustFit:
    """Damping 1 is reweighted least squares, which always descends; damping 0 is Newton's method."""
    scale = first_scale = _scale(source, b, None)
    damping, last_change, settled = 1.0, np.inf, False
    for iteration in range(1, MOST_ITERATIONS + 1):
        rounding = ROUNDING * np.abs(b).max()
        if scale <= max(rounding, COLLAPSED * first_scale):
            return RobustFit(b, None, 0.0, iteration, True)
        loss, score, gram = source.scan(partial(_terms, b, CORNER * scale, damping), add)
        try:
            step = np.linalg.solve(gram.array(), score)
        except np.linalg.LinAlgError:
            break
        change = np.sqrt(abs(step @ score) / source.count)
        if change <= tolerance * scale + rounding / 10:
            return RobustFit(b + step, None, scale, iteration, True)
        # A step that is small beside the scale carries few rows past the corner, and needs no check.
        risky = damping < 1 and change > SETTLED * scale / np.sqrt(source.count)
        if risky and source.scan(partial(_loss_at, b + step, CORNER * scale), add) > loss:
            damping = min(1.0, damping * 100)
            continue
        damping = max(damping / 100, LEAST_DAMPING) if change < last_change else 1.0
        b, last_change, settled = b + step, change, change < SETTLED * scale
        scale = _scale(source, b, scale if settled else None)
    return RobustFit(b, None, scale, iteration, False)


def _scale(source: RowSource, b: Floats, guess: float | None) -> float:
    near = (guess * NORMAL_MAD * (1 - SETTLED), guess * NORMAL_MAD * (1 + SETTLED)) if guess else EVERYTHING
    return float(quantiles(source.scan, partial(_sizes, b), [0.5], near)[0, 0]) / NORMAL_MAD


def _root_weighted(rows: Rows, values: Floats) -> Floats:
    return values if rows.weights is None else values * np.sqrt(rows.weights)


def _sizes(b: Floats, rows: Rows) -> list[Floats]:
    return [np.abs(_root_weighted(rows, residuals(b, rows)))]


def _loss(sizes: Floats, corner: float) -> float:
    clipped = np.minimum(sizes, corner)
    return float(clipped @ (sizes - clipped / 2))


def _loss_at(b: Floats, corner: float, rows: Rows) -> float:
    return _loss(_sizes(b, rows)[0], corner)


def _terms(b: Floats, corner: float, damping: float, rows: Rows) -> tuple[Any, ...]:
    errors = _root_weighted(rows, residuals(b, rows))
    sizes = np.abs(errors)
    curvature = np.where(sizes <= corner, 1, damping * corner / np.maximum(sizes, corner))
    score = rows.x.transposed_times(_root_weighted(rows, np.clip(errors, -corner, corner)))
    return _loss(sizes, corner), score, rows.x.gram(rows.weighted(curvature))


def _covariance(source: RowSource, b: Floats, corner: float) -> Floats:
    """Huber's H1: the least-squares form, with clipped residuals and his small-sample correction."""
    inside, squares, gram = source.scan(partial(_covariance_terms, b, corner), add)
    share = inside / source.count
    correction = 1 + source.width / source.count * (1 - share) / share
    return (correction / share) ** 2 * squares / (source.count - source.width) * np.linalg.inv(gram.array())


def _covariance_terms(b: Floats, corner: float, rows: Rows) -> tuple[Any, ...]:
    (sizes,) = _sizes(b, rows)
    return (sizes <= corner).sum(), (np.minimum(sizes, corner) ** 2).sum(), rows.x.gram(rows.weights)
