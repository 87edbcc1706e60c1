"""One pass that gives a family's loss with its first two derivatives."""

from __future__ import annotations

from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from regcli.arrays import Floats
from regcli.numerics.families import POISSON, Family
from regcli.numerics.rows import Rows, RowSource, add
from regcli.structs import struct


@struct
class Expansion:
    """The weighted sum of losses near some coefficients. Vectors are flat, one output after another."""

    loss: float
    magnitude: float  # the sum of the losses' absolute values, which sets their rounding
    mass: float  # the sum of the rows' weighted variances
    score: Floats  # minus the gradient
    information: Floats


def unflatten(coefficients: Floats, family: Family) -> Floats:
    """(width, outputs) from a flat vector."""
    return coefficients.reshape(family.outputs, -1).T


def expand(source: RowSource, family: Family, coefficients: Floats) -> Expansion:
    return _assemble(family, *source.scan(partial(_terms, family, unflatten(coefficients, family)), add))


def expand_at_counts(source: RowSource) -> Expansion:
    """The Poisson loss expanded where each mean is about its count, and extended to zero coefficients.

    Its minimum is a good start for counts of any size.
    """
    return _assemble(POISSON, *source.scan(_terms_at_counts, add))


def _terms(family: Family, coefficients: Floats, rows: Rows) -> tuple[Any, ...]:
    # A step that overflows has an infinite loss, and is halved.
    with np.errstate(over="ignore", invalid="ignore"):
        loss, mean = family.loss_and_mean(rows.linear(coefficients), rows.y)
        return _sums(family, rows, loss, mean, family.observed(rows.y) - mean)


def _terms_at_counts(rows: Rows) -> tuple[Any, ...]:
    typical = rows.y.mean() if rows.y.any() else 1.0
    mean = rows.y[None] + 0.1 * min(typical, 1.0)  # zero has no logarithm
    eta = np.log(mean) - (0 if rows.offset is None else rows.offset)
    return _sums(POISSON, rows, np.zeros(rows.size), mean, mean * eta + rows.y - mean)


def _sums(family: Family, rows: Rows, loss: Floats, mean: Floats, residual: Floats) -> tuple[Any, ...]:
    loss, variance = rows.weighted(loss), rows.weighted(family.variance(mean))
    grams = tuple(
        rows.x.gram(variance[j] if j == k else rows.weighted(mean[j] * mean[k]))
        for j, k in combinations_with_replacement(range(family.outputs), 2)
    )
    return (
        loss.sum(),
        np.abs(loss).sum(),
        variance.sum(),
        rows.x.transposed_times(rows.weighted(residual)),
        grams,
    )


def _assemble(
    family: Family, loss: float, magnitude: float, mass: float, score: Floats, grams: Any
) -> Expansion:
    information = np.empty((family.outputs, len(score)) * 2)
    for (j, k), gram in zip(combinations_with_replacement(range(family.outputs), 2), grams, strict=True):
        information[j, :, k] = information[k, :, j] = gram.array() if j == k else -gram.array()
    return Expansion(
        float(loss), magnitude, mass, score.T.ravel(), information.reshape(score.size, score.size)
    )
