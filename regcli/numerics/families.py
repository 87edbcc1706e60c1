"""Likelihoods with canonical links. A linear predictor is (outputs, rows); a target is (rows,)."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regcli.arrays import Floats

_FEW_COUNTS = 2_000  # distinct ones: a loop over them is quicker than importing scipy.special


@dataclass(frozen=True)
class Family:
    """The functions are defined at module level so that a family can be pickled."""

    name: str
    outputs: int
    mean: Callable[[Floats], Floats]
    # Together, because they share an exponential. The loss is the negative log-likelihood less `constant`.
    loss_and_mean: Callable[[Floats, Floats], tuple[Floats, Floats]]
    variance: Callable[[Floats], Floats]
    least_loss: Callable[[Floats], Floats] = np.zeros_like  # of a model that fits every row exactly
    constant: Callable[[Floats], Floats] = np.zeros_like

    def loss(self, eta: Floats, y: Floats) -> Floats:
        return self.loss_and_mean(eta, y)[0]

    def observed(self, y: Floats) -> Floats:
        """The target in the shape of the mean."""
        return y == np.arange(1, self.outputs + 1)[:, None] if self.name == "softmax" else y[None]

    def residual(self, eta: Floats, y: Floats) -> Floats:
        return self.observed(y) - self.mean(eta)

    def deviance(self, eta: Floats, y: Floats) -> Floats:
        return 2 * np.maximum(self.loss(eta, y) - self.least_loss(y), 0)


def _gaussian(eta: Floats, y: Floats) -> tuple[Floats, Floats]:
    return 0.5 * (y - eta[0]) ** 2, eta


def _exp(eta: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(eta)


def _sigmoid(eta: Floats) -> Floats:
    return 1 / (1 + _exp(-eta))


def _logistic(eta: Floats, y: Floats) -> tuple[Floats, Floats]:
    odds = np.exp(-np.abs(eta))  # of the less likely class, so it cannot overflow
    positive = eta > 0
    loss = np.log1p(odds) + (positive - y) * eta
    return loss[0], np.maximum(odds, positive) / (1 + odds)


def _bernoulli_variance(mean: Floats) -> Floats:
    return mean * (1 - mean)


def _poisson(eta: Floats, y: Floats) -> tuple[Floats, Floats]:
    mean = _exp(eta)
    return mean[0] - y * eta[0], mean


def _poisson_least_loss(y: Floats) -> Floats:
    return y - y * np.log(np.where(y > 0, y, 1))


def _log_factorial(y: Floats) -> Floats:
    counts = np.unique(y)
    if len(counts) > _FEW_COUNTS:
        from scipy.special import gammaln

        return gammaln(y + 1)
    return np.array([math.lgamma(count + 1) for count in counts.tolist()])[counts.searchsorted(y)]


def _normalised(eta: Floats) -> tuple[Floats, Floats]:
    """The log of the sum of all classes' odds, and the probabilities of all but the reference."""
    top = eta.max(axis=0, initial=0)
    odds = np.exp(eta - top)
    total = odds.sum(axis=0) + np.exp(-top)
    return top + np.log(total), odds / total


def _softmax_mean(eta: Floats) -> Floats:
    return _normalised(eta)[1]


def _softmax(eta: Floats, y: Floats) -> tuple[Floats, Floats]:
    log_total, mean = _normalised(eta)
    own = eta[y.astype(np.intp) - 1, np.arange(len(y))]
    return log_total - np.where(y > 0, own, 0), mean


GAUSSIAN = Family("gaussian", 1, np.asarray, _gaussian, np.ones_like)
LOGISTIC = Family("logistic", 1, _sigmoid, _logistic, _bernoulli_variance)
POISSON = Family("poisson", 1, _exp, _poisson, np.asarray, _poisson_least_loss, _log_factorial)


def softmax(classes: int) -> Family:
    """Class 0 is the reference: its linear predictor is zero, and it has no row in the mean."""
    return Family("softmax", classes - 1, _softmax_mean, _softmax, _bernoulli_variance)
