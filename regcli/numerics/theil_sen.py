"""The Theil-Sen line, with Sen's interval for its slope. Memory holds a few values a row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from statistics import NormalDist
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.numerics.order import order_statistics
from regcli.progress import task

MOST_PAIRS = 50_000_000  # every pair of 10,000 rows
FEWEST_LAGS = 64  # sampling then adds about 4% to the slope's variance
BLOCK = 2**15  # pairs at a time, which stay in cache


@dataclass(frozen=True)
class TheilSenFit:
    slope: float
    intercept: float
    slope_low: float
    slope_high: float
    sampled: bool  # only some of the pairs were used


def theil_sen(x: Floats, y: Floats, level: float, seed: int) -> TheilSenFit:
    """The median slope of the pairs that differ in x, which must not be constant.

    The rows stand in a shuffled ring, and each is paired with the one 1, 2, 3... places on. Half way
    round gives every pair; stopping sooner gives a sample that uses every row equally.
    """
    count = len(x)
    lags = min(count // 2, max(MOST_PAIRS // count, FEWEST_LAGS))
    order = np.argsort(x + 1j * y)[np.random.default_rng(seed).permutation(count)]  # whatever the rows' order
    ring = np.stack([x, y]).take(np.concatenate([order, order[:lags]]), axis=1)
    x_ties, y_ties = (np.unique(values, return_counts=True)[1].astype(float) for values in (x, y))
    pairs = (count**2 - x_ties @ x_ties) / 2
    variance = (
        _kendall_variance(np.array([float(count)])) - _kendall_variance(x_ties) - _kendall_variance(y_ties)
    )
    margin = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(max(variance, 0)) / pairs

    def ranks(slopes: int) -> Ints:
        bounds = [round(slopes * (1 - margin) / 2) - 1, round(slopes * (1 + margin) / 2)]
        return np.clip([(slopes - 1) // 2, slopes // 2, *bounds], 0, slopes - 1)

    below, above, low, high = order_statistics(partial(_scan_pairs, ring, count), _slopes, ranks)[0][
        0
    ].tolist()
    slope = (below + above) / 2
    return TheilSenFit(slope, float(np.median(y - slope * x)), low, high, lags < count // 2)


def _kendall_variance(sizes: Floats) -> float:
    return float((sizes * (sizes - 1) * (2 * sizes + 5)).sum()) / 18


def _scan_pairs(
    ring: Floats, count: int, summarise: Callable[[Floats], Any], merge: Callable[..., Any]
) -> Any:
    lags = ring.shape[1] - count

    def at_lag(lag: int) -> Any:
        rows = lag if 2 * lag == count else count  # opposite rows would otherwise meet twice
        here, there = ring[:, :rows], ring[:, lag : lag + rows]
        advance(1)
        blocks = (there[:, at : at + BLOCK] - here[:, at : at + BLOCK] for at in range(0, rows, BLOCK))
        return reduce(merge, map(summarise, blocks))

    with task("Comparing pairs of rows", lags) as advance:
        return reduce(merge, map(at_lag, range(1, lags + 1)))


def _slopes(differences: Floats) -> list[Floats]:
    run, rise = differences
    run[run == 0] = np.nan
    return [rise / run]
