"""One target's fitted equation, and the predictions that it makes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regcli.arrays import Floats
from regcli.design.blueprint import Blueprint
from regcli.design.terms import Variable
from regcli.numerics.families import GAUSSIAN, LOGISTIC, POISSON, Family, softmax
from regcli.numerics.matrix import Matrix, RowVariance

_INVERSES: Mapping[str, Callable[[Floats], Floats]] = {
    "log": np.exp,
    "log1p": np.expm1,
    "sqrt": lambda root: np.maximum(root, 0) ** 2,
}


def family_of(kind: str, blueprint: Blueprint) -> Family:
    if kind == "softmax":
        return softmax(len(blueprint.classes))
    return {"logistic": LOGISTIC, "poisson": POISSON}.get(kind, GAUSSIAN)


@dataclass(frozen=True, eq=False)
class Equation:
    kind: str
    blueprint: Blueprint
    coefficients: Floats  # (width, outputs), of the working basis: predictions come from these
    plain: Floats  # the same for the plain powers, for people to read; NaN where aliased
    root: Floats | None = None  # of the coefficients' covariance, root @ root.T; one output after another
    dof: int | None = None  # of Student's t; None for the normal
    errors: str | None = None
    sigma: float | None = None  # of a row of weight 1, where prediction intervals exist
    log_variance: Floats | None = None  # coefficients of the log of each row's relative variance
    smearing: tuple[float, float] | None = None  # see `smearing_terms`
    alpha: float | None = None
    l1_ratio: float | None = None
    quantile: float | None = None

    @property
    def target(self) -> Variable:
        return self.blueprint.formula.targets[0]

    @cached_property
    def family(self) -> Family:
        return family_of(self.kind, self.blueprint)

    @cached_property
    def variance(self) -> RowVariance:
        assert self.root is not None
        return RowVariance(self.root)

    def linear(self, x: Matrix, offset: Floats | None) -> Floats:
        eta = x.times(self.coefficients)
        return eta if offset is None else eta + offset

    def expected(self, eta: Floats) -> Floats:
        """The prediction in the target's original unit; for classes, the last one's probability."""
        if self.smearing is None:
            return self.bound(eta)
        first, second = self.smearing
        if self.target.function == "sqrt":
            return eta[0] ** 2 + 2 * eta[0] * first + second
        return self.bound(eta + np.log(first))

    def bound(self, eta: Floats) -> Floats:
        """A value of the linear predictor in the target's original unit, with no smearing."""
        mean = self.family.mean(eta)[-1]
        with np.errstate(over="ignore"):
            return _INVERSES[self.target.function](mean) if self.target.function in _INVERSES else mean

    def probabilities(self, eta: Floats) -> Floats:
        """(classes, rows)."""
        odds = np.vstack([np.zeros(eta.shape[1]), eta])
        odds = np.exp(odds - odds.max(axis=0))
        return odds / odds.sum(axis=0)


def smearing_terms(function: str, residuals: Floats) -> Floats:
    """Duan's estimate averages the back-transform over the residuals; the means of these two give it."""
    with np.errstate(over="ignore"):
        return np.array([residuals if function == "sqrt" else np.exp(residuals), residuals**2])
