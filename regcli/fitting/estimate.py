"""What every estimator returns, and how that becomes an equation."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.basis import BasisChange
from regcli.design.blueprint import Blueprint
from regcli.errors import DataError, counted
from regcli.fitting.sample import Design, Sample
from regcli.model.equation import Equation, family_of, smearing_terms
from regcli.notes import Note
from regcli.numerics.families import Family
from regcli.numerics.rows import HeldRows, Rows, RowSource, add
from regcli.options.fields import GENERALISED
from regcli.report.fit import SolverInfo
from regcli.structs import struct

_CANCELLED = 1e-12  # of the terms that were added up: what is left is rounding
_MOST_HELD_CELLS = 500_000
_MEDIAN_KINDS = ("quantile", "lad", "theil-sen")  # a quantile goes back through a transform with no smearing


@struct
class PenaltyPath:
    alphas: Floats
    coefficients: Floats  # (alphas, columns), standardised
    names: list[str]
    losses: Floats | None = None  # cross-validated, with their standard errors
    errors: Floats | None = None


@struct
class Estimate:
    kind: str
    sample: Sample
    coefficients: Floats  # (width, outputs), of the working basis; in extended precision once polished
    root: Floats | None = None
    dof: int | None = None
    errors: str | None = None
    sigma: float | None = None
    log_variance: Floats | None = None
    alpha: float | None = None
    l1_ratio: float | None = None
    quantile: float | None = None
    path: PenaltyPath | None = None
    slope_bounds: tuple[float, float] | None = None  # Theil-Sen's, in the working basis
    solver: SolverInfo | None = None
    history: tuple[float, ...] = ()  # the loss by iteration
    notes: tuple[Note, ...] = ()

    @property
    def blueprint(self) -> Blueprint:
        return self.sample.blueprint

    @property
    def family(self) -> Family:
        return family_of(self.kind, self.blueprint)

    @property
    def is_penalised(self) -> bool:
        return self.alpha is not None

    @property
    def converged(self) -> bool:
        return self.solver is None or self.solver.converged

    @cached_property
    def doubles(self) -> Floats:
        return self.coefficients.astype(float)

    @property
    def aliased(self) -> Ints:
        summary = self.sample.summary
        return np.flatnonzero(summary.root.diagonal()[: 0 if self.is_penalised else summary.width] == 0)

    def dependencies(self) -> Floats:
        """For each aliased column, the combination of columns that is zero in every row."""
        summary, aliased = self.sample.summary, self.aliased
        combinations = -summary.spread_out(summary.solve(summary.root[np.ix_(summary.kept, aliased)]))
        combinations[aliased, np.arange(len(aliased))] = 1
        return combinations

    def noted(self, *notes: Note) -> Estimate:
        return replace(self, notes=(*self.notes, *notes))

    def equation(self) -> Equation:
        to_plain = BasisChange.to_plain(self.blueprint)
        coefficients, root = self._without_aliased_powers(to_plain)
        plain = to_plain(coefficients).astype(float)
        if self.is_penalised:
            plain[np.abs(plain) <= _CANCELLED * to_plain.absolute()(np.abs(self.doubles))] = 0
        plain[self.aliased] = np.nan
        shared = ("dof", "errors", "sigma", "log_variance", "alpha", "l1_ratio", "quantile")
        return Equation(
            self.kind,
            self.blueprint,
            coefficients.astype(float),
            plain,
            root,
            smearing=self._smearing(),
            **{name: getattr(self, name) for name in shared},
        )

    def _without_aliased_powers(self, to_plain: BasisChange) -> tuple[Floats, Floats | None]:
        """A centred square holds a share of its plain column; if that is aliased, the others take it."""
        aliased = self.aliased
        if not len(aliased) or not to_plain(self.doubles)[aliased].any():
            return self.coefficients, self.root
        dependencies = self.dependencies()
        among_aliased = to_plain(dependencies)[aliased]

        def moved(values: Floats) -> Floats:
            return values - dependencies @ np.linalg.solve(among_aliased, to_plain(values)[aliased])

        by_output = [] if self.root is None else np.split(self.root, self.family.outputs)
        return moved(self.doubles), np.concatenate([moved(part) for part in by_output]) if by_output else None

    def _smearing(self) -> tuple[float, float] | None:
        target, coefficients = self.blueprint.formula.targets[0], self.doubles[:, 0]
        if target.is_category or not target.function or self.kind in _MEDIAN_KINDS:
            return None

        def sums(rows: Rows) -> Floats:
            return smearing_terms(target.function, rows.y - rows.x.times(coefficients)).sum(axis=1)

        first, second = (self.sample.design.scan(sums, add) / self.sample.summary.count).tolist()
        return first, second


def require_enough_rows(sample: Sample, kind: str) -> None:
    summary = sample.summary
    if not summary.rank:
        raise DataError("The model has no term to estimate. Add --features, or leave the intercept in.")
    if summary.count <= summary.rank:
        penalty = "--alpha auto" if kind in GENERALISED else "--model ridge or --model lasso"
        coefficients = counted(summary.width * family_of(kind, sample.blueprint).outputs, "coefficient")
        raise DataError(
            f"Too few rows: {counted(summary.count, 'row')} cannot estimate {coefficients} and their errors. "
            f"Name fewer --features, or add a penalty with {penalty}."
        )


def for_many_passes(design: Design) -> RowSource:
    """A small design is encoded once, since encoding it costs more than a solver's pass does."""
    if design.view.table.distributed or design.count * design.width > _MOST_HELD_CELLS:
        return design
    return HeldRows(design.collect(lambda rows: rows), design.count, design.width)
