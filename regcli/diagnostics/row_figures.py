"""Leverage, studentised residuals and Cook's distance for every row in closed form, and the worst rows."""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.diagnostics.subject import Subject
from regcli.fitting.validation import FULL_LEVERAGE
from regcli.numerics.rows import Rows
from regcli.structs import struct

_KEPT = 100  # of the worst rows by each measure


@struct
class RowFigures:
    """NaN where leverage is 1, since the fit passes through such a row whatever its value."""

    index: Ints
    eta: Floats
    residual: Floats
    leverage: Floats
    studentized: Floats
    cooks_d: Floats

    def take(self, at: Ints) -> RowFigures:
        return RowFigures(*(values[at] for values in vars(self).values()))

    @property
    def dffits(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.studentized * np.sqrt(self.leverage / (1 - self.leverage))


def row_figures(subject: Subject) -> Callable[[Rows], RowFigures]:
    leverage_of, variance, family = subject.leverage, subject.residual_variance, subject.estimate.family
    rank, dof, rss, is_linear = subject.rank, subject.dof, subject.rss, subject.is_linear

    def figures(rows: Rows) -> RowFigures:
        leverage, residual, eta = np.minimum(leverage_of(rows.x), 1), rows.y, rows.extras["eta"]
        free = np.where(leverage > FULL_LEVERAGE, np.nan, 1 - leverage)
        deleted = residual**2 / free
        with np.errstate(divide="ignore", invalid="ignore"):
            if is_linear:
                squared = deleted * (dof - 1) / np.maximum(rss - deleted, 1e-16 * rss)
            else:  # Williams's approximation to the change in deviance
                deviance = rows.weighted(family.deviance(eta[None], rows.extras["actual"]))
                squared = (deviance + leverage * deleted) / variance
            cooks_d = deleted * leverage / free / (rank * variance)
        studentized = np.copysign(np.sqrt(squared), residual)
        return RowFigures(rows.index, eta, residual, leverage, studentized, cooks_d)

    return figures


@struct
class Worst:
    figures: RowFigures  # by Cook's distance, the largest first
    x: Floats

    @staticmethod
    def positions(figures: RowFigures) -> Ints:
        measures = [np.nan_to_num(each, nan=-1) for each in (figures.cooks_d, np.abs(figures.studentized))]
        kept = min(_KEPT, len(figures.index))
        if not kept:
            return figures.index
        at = np.unique([np.argpartition(-measure, kept - 1)[:kept] for measure in measures])
        return at[np.argsort(-measures[0][at], kind="stable")]

    def __add__(self, other: Worst) -> Worst:
        both = RowFigures(*map(np.append, vars(self.figures).values(), vars(other.figures).values()))
        at = Worst.positions(both)
        return Worst(both.take(at), np.concatenate([self.x, other.x])[at])


def worst_rows(subject: Subject) -> Worst:
    figures_of = row_figures(subject)

    def summarise(rows: Rows) -> Worst:
        figures = figures_of(rows)
        at = Worst.positions(figures)
        return Worst(figures.take(at), rows.x.take_rows(at).to_array())

    return subject.working.scan(summarise, operator.add)
