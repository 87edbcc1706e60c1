"""Counts on even grids, which add up over batches, and a smoother that works on such counts."""

import numpy as np

from regcli.arrays import Floats, Ints

SMOOTHER_CELLS = 120  # finer than the eye can tell on a smooth curve
WIDEST_SPAN = 0.7  # the share of the rows that each local line sees
SPAN_FACTOR = 9  # over the root of the rows, since more rows can afford a narrower window
LEAST_REACH = 0.06  # of the range of x
ROWS_FOR_SPREAD = 1000
WILD = 3  # times the 95th percentile of the residuals; normal noise passes it once in 200 million rows


def even_edges(low: float, high: float, cells: int) -> Floats:
    """A range too narrow to divide is widened about its middle."""
    size = max(abs(low), abs(high))
    if high - low <= size * cells * np.finfo(float).eps:
        margin = size / 100 or 0.5
        low, high = low - margin, high + margin
    return np.linspace(low, high, cells + 1)


def cell_of(values: Floats, edges: Floats) -> Ints:
    """Each finite value's cell between even edges. One beyond them falls in the outermost."""
    cells = len(edges) - 1
    position = (values - edges[0]) * (cells / (edges[-1] - edges[0]))
    return np.clip(position, 0, cells - 1, out=position).astype(np.intp)


def finite_pairs(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    both = np.isfinite(x) & np.isfinite(y)
    return (x, y) if both.all() else (x[both], y[both])


def grid_counts(x: Floats, y: Floats, x_edges: Floats, y_edges: Floats) -> Ints:
    """Rows by cell, as (x, y)."""
    x, y = finite_pairs(x, y)
    shape = len(x_edges) - 1, len(y_edges) - 1
    cells = cell_of(x, x_edges) * shape[1] + cell_of(y, y_edges)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def smooth(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Points of a local linear fit to finite pairs, made again without the rows wildly far from it."""
    edges = even_edges(x.min(), x.max(), SMOOTHER_CELLS)
    cells = cell_of(x, edges)
    width = edges[-1] - edges[0]
    position = (x - edges[0]) / width
    span = min(WIDEST_SPAN, SPAN_FACTOR / len(x) ** 0.5)
    at, fitted = _local_lines(cells, position, y, span)
    distance = np.abs(y - np.interp(np.linspace(0, 1, SMOOTHER_CELLS), at, fitted)[cells])
    tame = distance <= WILD * np.quantile(distance[:: len(x) // ROWS_FOR_SPREAD + 1], 0.95, method="lower")
    if not tame.all():
        at, fitted = _local_lines(cells[tame], position[tame], y[tame], span)
    return edges[0] + at * width, fitted


def _local_lines(cells: Ints, x: Floats, y: Floats, span: float) -> tuple[Floats, Floats]:
    """Cleveland's tricube-weighted lines, through the means of the cells in place of the rows."""
    counts = np.bincount(cells)
    filled = counts > 0
    counts = counts[filled]
    x_means, y_means = (np.bincount(cells, values)[filled] / counts for values in (x, y))
    offsets = x_means - x_means[:, None]
    distances = np.abs(offsets)
    nearest = np.argsort(distances, axis=1, kind="stable")
    inside = np.argmax(counts[nearest].cumsum(axis=1) >= span * counts.sum(), axis=1)
    reach = np.sort(distances, axis=1)[np.arange(len(counts)), inside] + LEAST_REACH
    ratio = np.minimum(distances / reach[:, None], 1)
    kernel = 1 - ratio * ratio * ratio
    weights = counts * kernel * kernel * kernel
    weights /= weights.sum(axis=1, keepdims=True)
    centre = (weights * offsets).sum(axis=1)
    offsets -= centre[:, None]
    spread = (weights * offsets**2).sum(axis=1) + np.finfo(float).eps
    return x_means, weights @ y_means - centre * ((weights * offsets) @ y_means) / spread
