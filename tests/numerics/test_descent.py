import numpy as np
import pytest
import statsmodels.api as sm

from regcli.numerics import stochastic
from regcli.numerics.descent import descend
from regcli.numerics.families import GAUSSIAN, LOGISTIC
from tests.numerics.sources import design, source_of

FAMILIES = pytest.mark.parametrize("family", [GAUSSIAN, LOGISTIC], ids=lambda family: family.name)
METHODS = pytest.mark.parametrize("method", ["gd", "sgd", "minibatch"])
DEFAULTS = {"basis": None, "learning_rate": None, "batch_size": None, "epochs": None, "seed": 0}


def sample(family, rows=1000):
    rng = np.random.default_rng(0)
    x = design(rng, rows, 3, 2)
    y = x @ [0.5, 1, -1, 0, 1] + rng.logistic(size=rows)
    return x, y if family is GAUSSIAN else (y > 0) * 1.0, rng.uniform(10, 30, rows)


def run(source, family, method, **options):
    return descend(source, family, method=method, **DEFAULTS | options)


def optimum(family, x, y, weights=None):
    peer = sm.families.Gaussian() if family is GAUSSIAN else sm.families.Binomial()
    return sm.GLM(y, x, peer, freq_weights=weights).fit(tol=1e-12)


@FAMILIES
@METHODS
def test_reaches_the_optimum(family, method):
    x, y, weights = sample(family)
    basis = np.diag([1, 1, 1, 1, 2.0])
    basis[0, 4] = -1
    fit = run(source_of(x, y, batch=300, weights=weights, sparse=1), family, method, basis=basis)
    peer = optimum(family, x, y, weights)
    assert fit.converged and not fit.diverged
    assert fit.learning_rate == min(fit.rates_tried, key=lambda pair: pair[1])[0]
    assert fit.history[-1] == pytest.approx(peer.deviance / 2 / weights.sum(), rel=2e-4)
    np.testing.assert_allclose(fit.coefficients[:, 0], peer.params, atol=1e-6 if method == "gd" else 0.06)


@FAMILIES
def test_a_run_of_steps_is_the_same_as_one_row_at_a_time(family):
    x, y, weights = sample(family, 250)
    walker, theta = stochastic.Walker(family, 5, 0.005, 1, 250), np.zeros(5)
    walker.epoch([np.column_stack([x, y, weights])])
    for seen, (row, target, weight) in enumerate(zip(x, y, weights, strict=True)):
        theta += 0.005 * weight / np.sqrt(1 + seen / 250) * (target - family.mean(row @ theta)) * row
    np.testing.assert_allclose(walker.theta, theta, atol=1e-8)


@FAMILIES
def test_a_sorted_file_larger_than_the_buffer_is_mixed(monkeypatch, family):
    monkeypatch.setattr(stochastic, "BUFFER_CELLS", 20_000)
    x, y, _ = sample(family, 30_000)
    order = np.argsort(y)
    fit = run(source_of(x[order], y[order], batch=1000), family, "sgd")
    assert fit.converged
    np.testing.assert_allclose(fit.coefficients[:, 0], optimum(family, x, y).params, atol=0.06)


@METHODS
def test_units_change_nothing(method):
    x, y, _ = sample(GAUSSIAN)
    plain, scaled = (run(source_of(x, y * unit), GAUSSIAN, method) for unit in (1, 1e-9))
    np.testing.assert_allclose(scaled.coefficients * 1e9, plain.coefficients)


@METHODS
def test_an_exact_line_converges(method):
    x, _, _ = sample(GAUSSIAN)
    fit = run(source_of(x, x.sum(axis=1)), GAUSSIAN, method)
    assert fit.converged
    np.testing.assert_allclose(fit.coefficients, 1, atol=1e-6)


@FAMILIES
@METHODS
def test_failure_is_never_success(family, method):
    source = source_of(*sample(family)[:2])
    wild = run(source, family, method, learning_rate=1e4, epochs=5)
    short = run(source, family, method, learning_rate=1e-6, epochs=2)
    assert (wild.converged, wild.diverged) == (False, True)
    assert (short.converged, short.diverged, short.iterations) == (False, False, 2)
