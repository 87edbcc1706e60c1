"""The fit under diagnosis, as rows on which every family looks like least squares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from regcli.arrays import Floats
from regcli.data.batch import Kind
from regcli.design.basis import BasisChange
from regcli.design.profile import Profile
from regcli.design.terms import Formula, Term
from regcli.errors import RegcliError
from regcli.fitting.estimate import Estimate
from regcli.fitting.estimators import estimate
from regcli.fitting.inference import row_lengths
from regcli.fitting.sample import Design, Sample
from regcli.fitting.training import Training
from regcli.numerics.families import GAUSSIAN, Family
from regcli.numerics.matrix import RowVariance
from regcli.numerics.rows import Rows, add
from regcli.numerics.triangular import gram_root, invert_upper
from regcli.options import Options
from regcli.structs import struct

_LEAST_VARIANCE = 1e-12  # of a fitted probability or count, so that a Pearson residual stays finite
_MOST_REFITTED_CELLS = 2_000_000


@struct
class Subject:
    estimate: Estimate
    profile: Profile  # of its rows
    options: Options  # as the user gave them, or as a saved model was fitted
    explicit: Options  # the same, with the terms named outright
    file: str
    kinds: Mapping[str, Kind]
    order: str | None
    training: Training | None  # None for a saved model, which is not refitted

    @property
    def sample(self) -> Sample:
        return self.estimate.sample

    @property
    def formula(self) -> Formula:
        return self.estimate.blueprint.formula

    @property
    def count(self) -> int:
        return self.sample.summary.count

    @property
    def rank(self) -> int:
        return self.sample.summary.rank

    @property
    def dof(self) -> int:
        return self.count - self.rank

    @property
    def is_saved(self) -> bool:
        return self.training is None

    @property
    def is_linear(self) -> bool:
        return self.estimate.family is GAUSSIAN

    @cached_property
    def working(self) -> Design:
        """x is times the root of the working weight, and y is the residual on that scale (Pearson's).

        The extras are `eta`, `actual` and `scale`, that root.
        """
        family, coefficients = self.estimate.family, self.estimate.doubles

        def with_eta(rows: Rows) -> Rows:
            return replace(rows, extras={"eta": rows.linear(coefficients)[0], "actual": rows.y})

        fitted = replace(self.sample, design=self.sample.design.mapped(with_eta))
        return fitted.conditioned.mapped(lambda rows: _scaled(family, rows))

    @cached_property
    def _products(self) -> Floats:
        return self.working.scan(lambda rows: rows.x.gram_beside(rows.targets), add).array()

    @cached_property
    def inverse(self) -> Floats:
        """A root of the working (X'X)^-1. A column that the weights wipe out gets zeros."""
        upper = gram_root(self._products[:-1, :-1])
        live = np.ix_(*[np.flatnonzero(upper.diagonal())] * 2)
        inverse = np.zeros_like(upper)
        inverse[live] = invert_upper(upper[live])
        return inverse

    @cached_property
    def leverage(self) -> RowVariance:
        return RowVariance(self.inverse)

    @property
    def rss(self) -> float:
        return float(self._products[-1, -1])

    @property
    def residual_variance(self) -> float:
        """A class's is fixed, and a count's is taken as at least a Poisson's."""
        if self.is_linear:
            return self.rss / self.dof
        return max(self.rss / self.dof, 1) if self.estimate.kind == "poisson" else 1.0

    @property
    def residual_level(self) -> tuple[float, float]:
        """The residuals' weighted mean, which for a quantile is far from 0, and their squares about it."""
        mass, total = self._products[0, [0, -1]] if self.formula.intercept else (1.0, 0.0)
        return total / mass, self.rss - total**2 / mass

    @cached_property
    def plain_directions(self) -> Floats:
        """For each plain coefficient, a unit vector: the orthonormal working columns' share in its error."""
        plain = BasisChange.to_plain(self.estimate.blueprint)(self.sample.from_conditioned(self.inverse))
        sizes = row_lengths(plain)[:, None]
        return np.divide(plain, sizes, out=np.zeros_like(plain), where=sizes > 0)

    @property
    def drift_squares(self) -> float:
        """What x explains of the residuals: nothing for a fit to these rows, unlike a saved one."""
        return float(np.sum((self.inverse.T @ self._products[:-1, -1]) ** 2))

    def refitted(self, added: Sequence[Term]) -> Subject | None:
        """With more terms, to try out a fix. None if that fails, or would take long."""
        if self.training is None or self.count * self.rank > _MOST_REFITTED_CELLS:
            return None
        formula = self.formula.with_terms((*self.formula.terms, *added))
        kind = "lad" if self.estimate.kind == "theil-sen" else self.estimate.kind
        options = self.explicit.but(
            model=kind, alpha=self.estimate.alpha, solver="auto", plots=None, html=None
        )
        try:
            return replace(self, estimate=estimate(self.training, formula, options, final=not self.is_linear))
        except RegcliError:
            return None


def _scaled(family: Family, rows: Rows) -> Rows:
    mean = family.mean(rows.extras["eta"][None])[0]
    if family is GAUSSIAN and rows.weights is None:
        return replace(
            rows, targets=(rows.y - mean)[None], extras={**rows.extras, "scale": np.ones(rows.size)}
        )
    variance = np.maximum(family.variance(mean), _LEAST_VARIANCE)
    scale = np.sqrt(rows.weighted(variance))
    residuals = (rows.y - mean) / variance * scale
    return replace(
        rows, x=rows.x.scaled(scale), targets=residuals[None], extras={**rows.extras, "scale": scale}
    )
