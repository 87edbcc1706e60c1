import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from regcli.numerics.families import GAUSSIAN, LOGISTIC, POISSON, softmax
from regcli.numerics.newton import newton, newton_path, null_alphas
from regcli.numerics.penalty import Penalty
from tests.numerics.sources import design, source_of

PEERS = {GAUSSIAN: sm.families.Gaussian(), LOGISTIC: sm.families.Binomial(), POISSON: sm.families.Poisson()}
SOFTMAX = softmax(4)


def sample(family, rows=400, numbers=3, levels=3):
    rng = np.random.default_rng(0)
    x = design(rng, rows, numbers, levels)
    eta = (x @ rng.normal(size=(x.shape[1], family.outputs))).T / numbers**0.5
    if family is POISSON:
        return x, rng.poisson(np.exp(eta[0]))
    if family is GAUSSIAN:
        return x, rng.normal(eta[0])
    return x, (np.vstack([np.zeros(rows), eta]) + rng.gumbel(size=(len(eta) + 1, rows))).argmax(axis=0)


def penalty_of(x, alpha, l1_ratio, basis=None):
    return Penalty(alpha, l1_ratio, basis, np.arange(x.shape[1]) == 0)


@pytest.mark.parametrize("family", PEERS, ids=lambda family: family.name)
@pytest.mark.parametrize(("batch", "sparse"), [(1000, 0), (37, 2)])
def test_matches_statsmodels(family, batch, sparse):
    x, y = sample(family)
    weights, offset = np.random.default_rng(1).uniform(0.5, 2, (2, len(y)))
    source = source_of(x, y, batch=batch, weights=weights, offset=offset, sparse=sparse)
    fit = newton(source, pickle.loads(pickle.dumps(family)))
    peer = sm.GLM(y, x, PEERS[family], freq_weights=weights, offset=offset).fit(tol=1e-13, scale=1.0)
    assert fit.converged
    np.testing.assert_allclose(fit.coefficients[:, 0], peer.params, rtol=1e-9)
    np.testing.assert_allclose(fit.information, -peer.model.hessian(peer.params, scale=1.0), rtol=1e-7)
    assert weights @ family.deviance(fit.coefficients.T @ x.T + offset, y) == pytest.approx(peer.deviance)
    if family is not GAUSSIAN:
        assert -fit.loss - weights @ family.constant(y) == pytest.approx(peer.llf)


def test_softmax_matches_statsmodels():
    x, y = sample(SOFTMAX)
    fit, peer = newton(source_of(x, y, batch=90, sparse=2), SOFTMAX), sm.MNLogit(y, x).fit(disp=0, tol=1e-13)
    np.testing.assert_allclose(fit.coefficients, peer.params, rtol=1e-9)
    np.testing.assert_allclose(np.linalg.inv(fit.information), peer.cov_params(), atol=1e-8)
    assert fit.loss == pytest.approx(-peer.llf)


@pytest.mark.parametrize("family", [LOGISTIC, softmax(2)])
def test_extreme_log_odds_keep_their_loss(family):
    eta, y = np.array([[-1000.0, 1000, 1000]]), np.array([1.0, 0, 1])
    assert family.loss(eta, y).tolist() == [1000, 1000, 0]
    assert family.residual(eta, y).tolist() == [[1, -1, 0]]


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_change_nothing(unit):
    x, y = sample(POISSON)
    for family in (POISSON, GAUSSIAN):
        plain, scaled = (newton(source_of(x, y * factor), family) for factor in (1, unit))
        expected = plain.coefficients * (unit if family is GAUSSIAN else 1)
        expected[0] += np.log(unit) if family is POISSON else 0
        assert scaled.converged
        np.testing.assert_allclose(scaled.coefficients, expected, rtol=1e-9)


def test_an_exact_line_converges():
    x, _ = sample(GAUSSIAN)
    fit = newton(source_of(x, x @ np.arange(6.0)), GAUSSIAN)
    assert fit.converged
    np.testing.assert_allclose(fit.coefficients[:, 0], np.arange(6), atol=1e-12)


def test_a_pilot_saves_passes_and_a_misleading_one_does_no_harm():
    x, y = sample(LOGISTIC, 200_000)
    source, order = source_of(x, y, batch=2000), np.argsort(x[:, 1] + 100 * y)
    fit = newton(source, LOGISTIC)
    assert source.passes <= 4
    for other in (
        newton(source_of(x[order], y[order], batch=60_000), LOGISTIC),
        newton(source_of(x[order], y[order], batch=9000), LOGISTIC),
        newton(source, LOGISTIC, start=np.full((6, 1), 1e4)),
    ):
        assert other.converged
        np.testing.assert_allclose(other.coefficients, fit.coefficients, rtol=1e-9)


@pytest.mark.parametrize("family", [LOGISTIC, SOFTMAX], ids=lambda family: family.name)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_penalised_classes_match_scikit_learn(family, l1_ratio):
    x, y = sample(family)
    basis = np.diag([1, 2, 0.5, 1, 3, 1])
    fit = newton(source_of(x, y), family, penalty=penalty_of(x, 0.02, l1_ratio, basis))
    peer = LogisticRegression(
        C=1 / (0.02 * len(y)), l1_ratio=l1_ratio, solver="saga", tol=1e-11, max_iter=9999
    )
    peer.set_params(random_state=0).fit((x @ basis)[:, 1:], y)
    theta = np.column_stack([peer.intercept_, peer.coef_])
    assert fit.converged
    expected = basis @ (theta if family is LOGISTIC else theta[1:] - theta[0]).T
    np.testing.assert_allclose(fit.coefficients, expected, atol=1e-7)


def test_penalised_counts_match_scikit_learn():
    x, y = sample(POISSON)
    fit = newton(source_of(x, y), POISSON, penalty=penalty_of(x, 0.1, 0))
    peer = PoissonRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-12).fit(x[:, 1:], y)
    np.testing.assert_allclose(fit.coefficients[:, 0], [peer.intercept_, *peer.coef_], rtol=1e-8)


@pytest.mark.parametrize("family", [LOGISTIC, POISSON, SOFTMAX], ids=lambda family: family.name)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_path_follows_single_fits_in_fewer_passes_than_alphas(family, l1_ratio):
    x, y = sample(family)
    source, penalty = source_of(x, y), penalty_of(x, 0, l1_ratio)
    alphas = null_alphas(source, family, penalty, 100)
    path = newton_path(source, family, penalty, alphas)
    assert path.converged
    assert source.passes < 70
    assert np.abs(path.coefficients[0, 1:]).max() < 0.005
    for alpha, found in zip(alphas[::9], path.coefficients[::9], strict=True):
        exact = newton(source, family, penalty=penalty_of(x, alpha, l1_ratio), start=found)
        np.testing.assert_allclose(found, exact.coefficients, atol=0.02)
