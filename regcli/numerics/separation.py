"""Separation: a direction in which the likelihood rises for ever, so that no estimate exists.

Each row asks that the direction does not make its own outcome less likely. A linear program looks for the
smallest direction that helps on the whole; each pass adds the rows that its last answer harmed most.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.numerics.expansion import unflatten
from regcli.numerics.families import Family
from regcli.numerics.newton import NewtonFit
from regcli.numerics.rows import Rows, RowSource, add

TIE = 1e-9  # a margin this small, beside a direction whose largest entry is 1, is zero
ROWS_A_ROUND = 300
MOST_ROUNDS = 40


def separating_direction(source: RowSource, family: Family, fit: NewtonFit) -> Floats | None:
    """A sparse (width, outputs) direction of complete or quasi-separation, if there is one.

    `fit` is unpenalised. Under separation Newton's steps never shrink, so a converged fit has none.
    """
    if fit.converged or family.name == "gaussian":
        return None
    total = source.scan(partial(_total, family), add)
    suspects = np.argsort(-np.abs(fit.last_step[1:]).max(axis=1), kind="stable") + 1
    # The fewest columns first, so that those which only ride along are not blamed.
    for power in range(len(suspects).bit_length() + 1):
        columns = np.sort(np.append(suspects[: 2**power], 0))
        found = _search(source, family, columns, total[columns].T.ravel())
        if found is not None:
            direction = np.zeros_like(fit.coefficients)
            direction[columns] = unflatten(found, family)
            return direction
    return None


def _demands(family: Family, y: Floats) -> Iterator[Floats]:
    """Arrays c of (outputs, rows): each row demands that c'eta is not negative."""
    if family.name == "poisson":  # no mean may rise, and only a zero count's may fall
        yield -np.ones((1, len(y)))
        yield (y > 0)[None].astype(float)
        return
    for rival in range(family.outputs + 1):
        yield family.observed(y).astype(float) - family.observed(np.array([rival]))


def _total(family: Family, rows: Rows) -> Floats:
    return rows.x.transposed_times(np.sum(list(_demands(family, rows.y)), axis=0))


def _search(source: RowSource, family: Family, columns: Ints, total: Floats) -> Floats | None:
    demands = np.empty((0, len(total)))
    for _ in range(MOST_ROUNDS):
        direction = _smallest_direction(demands, total)
        if direction is None:
            return None
        _, harmed = source.scan(partial(_harmed, family, columns, unflatten(direction, family)), _worst)
        if not len(harmed):
            return np.where(np.abs(direction) > TIE, direction, 0)
        demands = np.vstack([demands, harmed])
    return None


def _smallest_direction(demands: Floats, total: Floats) -> Floats | None:
    from scipy.optimize import linprog

    if np.abs(total).max() <= TIE:
        return None
    bounds = np.vstack([demands, total / np.abs(total).max()])
    solved = linprog(
        np.ones(2 * len(total)),  # the direction's positive and negative parts
        A_ub=np.hstack([-bounds, bounds]),
        b_ub=np.append(np.zeros(len(demands)), -1),
        options={"primal_feasibility_tolerance": TIE / 10},
    )
    if not solved.success:
        return None
    direction = solved.x[: len(total)] - solved.x[len(total) :]
    return direction / np.abs(direction).max()


def _harmed(family: Family, columns: Ints, direction: Floats, rows: Rows) -> tuple[Floats, Floats]:
    """The margins and coefficients of the demands that the direction fails worst."""
    x = rows.x.take_columns(columns)
    eta, found = x.times(direction), []
    for demand in _demands(family, rows.y):
        margins = (demand * eta).sum(axis=0)
        at = _lowest(margins)
        products = demand.T[at, :, None] * x.take_rows(at).to_array()[:, None, :]
        found.append((margins[at], products.reshape(len(at), direction.size)))
    return _worst(*found)


def _worst(*parts: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    margins, demands = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    at = _lowest(margins)
    return margins[at], demands[at]


def _lowest(margins: Floats) -> Ints:
    """Distinct ones only: with categories, most rows are copies of another."""
    failed = np.flatnonzero(margins < -TIE)
    return failed[np.unique(margins[failed], return_index=True)[1][:ROWS_A_ROUND]]
