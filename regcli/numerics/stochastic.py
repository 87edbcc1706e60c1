"""Stochastic and mini-batch gradient steps over shuffled rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from regcli.arrays import Floats
from regcli.numerics.families import Family
from regcli.numerics.rows import Rows, RowSource, row_noise

BUFFER_CELLS = 2**22  # rows are shuffled within a buffer of so many numbers
MOST_SWEEPS = 8
RUN = 96  # single-row steps taken at once: their cost grows as its square, and numpy's overhead falls
DECAY_ROWS = 10_000  # the rate has fallen by a root of 2 after so many rows, or one epoch if that is fewer
SETTLED = 1e-9  # of a probability


def table_of(basis: Floats, rows: Rows) -> Floats:
    """For each row its standardised columns, then its target and its weight."""
    return np.column_stack([rows.x.to_array() @ basis, rows.y, rows.weighted(np.ones(rows.size))])


def shuffled(source: RowSource, basis: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Every row once. A large source is swept several times, so that a buffer spans a sorted file."""
    sweeps = min(MOST_SWEEPS, 1 + source.count * source.width // BUFFER_CELLS)
    seed, held, cells = int(rng.integers(2**31)), [], 0
    for sweep in range(sweeps):
        for table in source.stream(partial(_share, basis, seed, sweep, sweeps)):
            held.append(table)
            cells += table.size
            if cells > 2 * BUFFER_CELLS:
                yield _mixed(held, rng)
                held, cells = [], 0
        if cells:
            yield _mixed(held, rng)
            held, cells = [], 0


def _share(basis: Floats, seed: int, sweep: int, sweeps: int, rows: Rows) -> Floats:
    if sweeps > 1:
        rows = rows.take((row_noise(rows.index, seed) * sweeps).astype(int) == sweep)
    return table_of(basis, rows)


def _mixed(tables: list[Floats], rng: np.random.Generator) -> Floats:
    whole = np.concatenate(tables, out=np.empty((sum(map(len, tables)), tables[0].shape[1])))  # row-major
    return whole.take(rng.permutation(len(whole)), axis=0)


class Walker:
    """Holds the coefficients from one epoch to the next, and decays the rate as 1 / sqrt(rows seen)."""

    def __init__(self, family: Family, width: int, rate: float, batch_size: int, count: int) -> None:
        self.family, self.rate, self.batch_size = family, rate, batch_size
        self.decay_rows = min(count, DECAY_ROWS)
        self.theta, self.seen = np.zeros(width), 0

    def epoch(self, tables: Iterable[Floats]) -> Floats:
        """Step through the rows. Returns the mean of the iterates, which cancels most of their noise."""
        size, move = (
            (RUN, self._single_steps) if self.batch_size == 1 else (self.batch_size, self._batch_step)
        )
        total, mass = np.zeros_like(self.theta), 0.0
        for table in tables:
            x, y = table[:, :-2], table[:, -2]
            seen = self.seen + np.arange(len(table))
            rates = table[:, -1] * self.rate / self.batch_size / np.sqrt(1 + seen / self.decay_rows)
            for first in range(0, len(table), size):
                part = slice(first, first + size)
                self.theta += move(x[part], y[part], rates[part])
                share = min(self.seen + first + 1, 5 * DECAY_ROWS) ** 2  # the first iterates are far off
                total += share * self.theta
                mass += share
            self.seen += len(table)
        return total / mass

    def _batch_step(self, x: Floats, y: Floats, rates: Floats) -> Floats:
        return (rates * (y - self.family.mean(x @ self.theta))) @ x

    def _single_steps(self, x: Floats, y: Floats, rates: Floats) -> Floats:
        """The sum of one step for each row in turn.

        A row's step moves each later row's predictor by their inner product times its own residual. For
        least squares that is a triangular system. Otherwise each sweep makes at least one more residual
        exact, and a few settle them all.
        """
        from scipy.linalg.blas import dtrmv, dtrsv

        pushes = x * rates[:, None]
        coupling, eta = (pushes @ x.T).T, x @ self.theta
        if self.family.name == "gaussian":
            return dtrsv(coupling, y - eta, lower=1, diag=1) @ pushes
        coupling.flat[:: len(y) + 1] = 0
        errors = y - self.family.mean(eta)
        for _ in y:
            previous, errors = errors, y - self.family.mean(eta + dtrmv(coupling, errors, lower=1))
            previous -= errors
            if not previous @ previous > SETTLED**2:
                break
        return errors @ pushes
