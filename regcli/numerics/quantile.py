"""Exact quantile regression by passes, after Portnoy and Koenker (1997).

A fit to a sample tells which rows lie surely above the optimal plane and which below. Each side is summed
into one row, the band between them is solved exactly, and a pass confirms the sides. Memory holds about
(rows x width)^(2/3) rows. As in R's rq, each row is multiplied by its weight.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.numerics.matrix import Gram
from regcli.numerics.order import quantiles
from regcli.numerics.pinball import minimise_pinball
from regcli.numerics.robust import RobustFit, residuals
from regcli.numerics.rows import Rows, RowSource, add, row_noise
from regcli.structs import struct

SMALL = 5_000  # rows that are quicker solved at once
ROUNDING = 1e-12  # a residual this small beside the fitted values is zero
JITTER = 0.01  # of the usual gap between targets: it splits tied rows between the sides
NORMAL_IQR = 1.34
BANDWIDTH_LEVEL = 0.95


@struct
class _Sides:
    """Places each row: -1 below the band, 0 inside and 1 above."""

    inverse: Floats  # of X'X
    pilot: Floats
    jitter: float
    seed: int
    band: tuple[float, float] = (-np.inf, np.inf)
    misplaced: Ints | None = None  # rows that a pass found on the wrong side, and that are now inside

    def noise(self, rows: Rows) -> Floats:
        return self.jitter * (row_noise(rows.index, self.seed + 1) - 0.5)

    def distances(self, rows: Rows) -> Floats:
        """From the pilot's plane, in proportion to that plane's standard error at the row."""
        spread = np.sqrt(np.maximum(rows.x.quadratic(self.inverse), ROUNDING**2 * self.inverse[0, 0]))
        return (residuals(self.pilot, rows) + self.noise(rows)) / spread

    def of(self, rows: Rows) -> Floats:
        distances = self.distances(rows)
        sides = (distances > self.band[1]).astype(float) - (distances < self.band[0])
        return sides if self.misplaced is None else sides * ~np.isin(rows.index, self.misplaced)


def quantile_regression(
    source: RowSource, tau: float, start: Floats, seed: int, *, with_covariance: bool = True
) -> RobustFit:
    """A vertex that minimises the weighted pinball loss. `start` is the least-squares fit."""
    gram = source.scan(_gram, add).array()
    size = (source.count * source.width) ** (2 / 3)
    if source.count <= max(3 * size, SMALL):
        fit = _solve(source.scan(lambda rows: [rows], add), tau, start)
    else:
        fit = _solve_by_band(source, tau, _Sides(np.linalg.inv(gram), start, 0.0, seed), size)
    if with_covariance and fit.converged:
        return replace(fit, covariance=_covariance(source, tau, fit.coefficients, gram))
    return fit


def _solve_by_band(source: RowSource, tau: float, sides: _Sides, size: float) -> RobustFit:
    sample = _stacked(source.scan(partial(_sample, sides, size, source.count), add))
    gaps = np.diff(np.unique(sample.y))
    sides = replace(sides, jitter=JITTER * (np.median(gaps) if len(gaps) else abs(sample.y[0]) or 1.0))
    pilot = _solve([replace(sample, targets=sample.targets + sides.noise(sample))], tau, sides.pilot)
    sides = replace(sides, pilot=pilot.coefficients)
    distances, stands_for = sides.distances(sample), sample.extras["stands_for"]
    iterations, misplaced = pilot.iterations, np.empty(0, dtype=int)
    while True:
        band = (-_reach(-distances, stands_for, size / 2), _reach(distances, stands_for, size / 2))
        sides = replace(sides, band=band, misplaced=misplaced)
        inside, sums = source.scan(partial(_split, sides), add)
        fit = _solve([*inside, _summed_rows(inside[0], sums)], tau, sides.pilot)
        iterations += fit.iterations
        wrong = np.concatenate(source.scan(partial(_misplaced, sides, fit.coefficients), add))
        if not len(wrong) and (fit.converged or size > 2 * source.count):
            return replace(fit, iterations=iterations)
        if fit.converged and len(wrong) + len(misplaced) < size / 2:
            misplaced = np.concatenate([misplaced, wrong])
        else:
            size *= 2


def _sample(sides: _Sides, size: float, count: int, rows: Rows) -> list[Rows]:
    """Half of it is drawn by leverage, so that rare levels and heavy rows are present."""
    leverage = rows.weighted(rows.weighted(rows.x.quadratic(sides.inverse)))
    chance = np.minimum(1, size / 2 * (1 / count + leverage / rows.x.width))
    chosen = row_noise(rows.index, sides.seed) < chance
    sample, stands_for = rows.take(chosen), 1 / chance[chosen]
    return [replace(sample, weights=sample.weighted(stands_for), extras={"stands_for": stands_for})]


def _reach(distances: Floats, stands_for: Floats, rows: float) -> float:
    """The positive distance within which about so many rows lie."""
    order = np.argsort(distances)
    order = order[distances[order] > 0]
    return float(np.append(distances[order], np.inf)[np.searchsorted(np.cumsum(stands_for[order]), rows)])


def _split(sides: _Sides, rows: Rows) -> tuple[list[Rows], Floats]:
    """The rows inside the band, and the sums of x and y on each side of it, (width + 1, 2)."""
    side = sides.of(rows)
    members = rows.weighted(np.stack([side < 0, side > 0]).astype(float))
    return [rows.take(side == 0)], np.vstack([rows.x.transposed_times(members), members @ rows.y])


def _summed_rows(like: Rows, sums: Floats) -> Rows:
    x = like.x
    sparse = None if x.sparse is None else type(x.sparse)(sums[x.sparse_at].T)
    return Rows(replace(x, dense=sums[x.dense_at], sparse=sparse), sums[-1:], np.full(2, -1))


def _misplaced(sides: _Sides, b: Floats, rows: Rows) -> list[Ints]:
    return [rows.index[sides.of(rows) * residuals(b, rows) < -ROUNDING * np.abs(b).max()]]


def _stacked(parts: Sequence[Rows]) -> Rows:
    first = parts[0]
    x = replace(first.x, dense=np.hstack([part.x.dense for part in parts]))
    if x.sparse is not None:
        from scipy.sparse import vstack

        x = replace(x, sparse=vstack([part.x.sparse for part in parts], format="csr"))
    return Rows(
        x,
        np.hstack([part.targets[:1] for part in parts]),
        np.concatenate([part.index for part in parts]),
        np.concatenate([part.weighted(np.ones(part.size)) for part in parts]),
        extras={name: np.concatenate([part.extras[name] for part in parts]) for name in parts[-1].extras},
    )


def _solve(parts: Sequence[Rows], tau: float, start: Floats) -> RobustFit:
    rows = _stacked(parts)
    x = rows.x.scaled(rows.weighted(np.ones(rows.size)))
    return minimise_pinball(x, rows.weighted(rows.y), tau, start)


def _covariance(source: RowSource, tau: float, b: Floats, gram: Floats) -> Floats | None:
    """Powell's kernel sandwich with Hall and Sheather's bandwidth, as R's summary.rq(se = "ker")."""
    total, squares = source.scan(partial(_moments, b), add)
    ((lower, upper),) = quantiles(source.scan, partial(_errors, b), [0.25, 0.75])
    deviation = np.sqrt(max(squares - total**2 / source.count, 0) / max(source.count - 1, 1))
    spread = min(deviation, (upper - lower) / NORMAL_IQR)
    if spread <= ROUNDING * np.abs(b).max() * np.sqrt(gram[0, 0] / source.count):
        return None
    try:
        bread = np.linalg.inv(
            source.scan(partial(_kernel_gram, b, spread * _bandwidth(tau, source.count)), add).array()
        )
    except np.linalg.LinAlgError:
        return None
    return tau * (1 - tau) * bread @ gram @ bread


def _bandwidth(tau: float, count: int) -> float:
    normal = NormalDist()
    z, critical = normal.inv_cdf(tau), normal.inv_cdf((1 + BANDWIDTH_LEVEL) / 2)
    half = (critical**2 * 1.5 * normal.pdf(z) ** 2 / (2 * z**2 + 1) / count) ** (1 / 3)
    while half >= min(tau, 1 - tau):
        half /= 2
    return normal.inv_cdf(tau + half) - normal.inv_cdf(tau - half)


def _errors(b: Floats, rows: Rows) -> list[Floats]:
    return [rows.weighted(residuals(b, rows))]


def _moments(b: Floats, rows: Rows) -> tuple[Any, Any]:
    (errors,) = _errors(b, rows)
    return errors.sum(), errors @ errors


def _gram(rows: Rows) -> Gram:
    return rows.x.gram(None if rows.weights is None else rows.weights**2)


def _kernel_gram(b: Floats, bandwidth: float, rows: Rows) -> Gram:
    density = np.exp(-0.5 * (_errors(b, rows)[0] / bandwidth) ** 2) / (bandwidth * np.sqrt(2 * np.pi))
    return rows.x.gram(rows.weighted(rows.weighted(density)))
