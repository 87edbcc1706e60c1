import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.stats import theilslopes

from regcli.numerics import theil_sen as pairs
from regcli.numerics.huber import huber
from regcli.numerics.quantile import quantile_regression
from tests.numerics.sources import design, source_of

TARGETS = {
    "heavy tails": lambda x, rng: x.sum(axis=1) + rng.standard_t(2, len(x)),
    "fanning": lambda x, rng: np.exp(x[:, 1]) * rng.exponential(size=len(x)),
    "counts": lambda x, rng: rng.poisson(1 + x[:, -1] ** 2).astype(float),
    "mostly zero": lambda x, rng: (rng.random(len(x)) < 0.2) * rng.exponential(size=len(x)),
    "mostly exact": lambda x, rng: x.sum(axis=1) + 50 * (rng.random(len(x)) < 0.1),
}


def sample(kind, rows, seed=0, levels=4):
    rng = np.random.default_rng(seed)
    x = design(rng, rows, 2, levels)
    return x, TARGETS[kind](x, rng), rng.uniform(0.2, 3, rows)


def least_squares(x, y):
    return np.linalg.lstsq(x, y)[0]


def stack_loss():
    data = sm.datasets.stackloss.load()
    return sm.add_constant(data.exog).to_numpy(), data.endog.to_numpy()


@pytest.mark.parametrize("kind", ["heavy tails", "fanning"])
@pytest.mark.parametrize(("rows", "batch", "unit"), [(40, 7, 1e-9), (3000, 999, 1e9), (210_000, 10_000, 1)])
def test_huber_matches_statsmodels(kind, rows, batch, unit):
    x, y, weights = sample(kind, rows)
    fit = huber(source_of(x, y * unit, batch=batch, weights=weights, sparse=3), least_squares(x, y * unit))
    root = np.sqrt(weights)
    peer = sm.RLM(y * root, x * root[:, None]).fit(
        scale_est=lambda _, errors: np.median(np.abs(errors)) / 0.6745, conv="coefs", tol=1e-11, maxiter=500
    )
    assert fit.converged
    np.testing.assert_allclose(fit.coefficients / unit, peer.params, atol=1e-8)
    np.testing.assert_allclose(fit.covariance / unit**2, peer.cov_params(), rtol=1e-6)


def test_weighted_huber_matches_r():
    # MASS::rlm(stack.loss ~ ., stackloss, weights = 1:21, acc = 1e-13, maxit = 500)
    x, y = stack_loss()
    fit = huber(source_of(x, y, weights=np.arange(1.0, 22)), least_squares(x, y))
    np.testing.assert_allclose(
        fit.coefficients, [-38.0596379446, 0.66866215385, 0.92381906727, -0.05710562679]
    )
    assert fit.scale == pytest.approx(6.090367031)


def test_huber_finds_a_line_that_most_rows_lie_on():
    x, y, _ = sample("mostly exact", 500)
    fit = huber(source_of(x, y), least_squares(x, y))
    assert (fit.converged, fit.scale, fit.covariance) == (True, 0, None)
    np.testing.assert_allclose(fit.coefficients, 1)


def assert_optimal_vertex(x, y, weights, tau, unit=1.0, **layout):
    source = source_of(x, y * unit, weights=weights, **layout)
    fit = quantile_regression(source, tau, least_squares(x, y * unit), 0)
    errors = y - x @ fit.coefficients / unit
    bounds = np.column_stack([(tau - 1) * weights, tau * weights])
    least = -linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=bounds, method="highs-ipm").fun
    assert fit.converged
    assert weights @ (errors * (tau - (errors < 0))) == pytest.approx(least, rel=1e-10, abs=1e-10)
    assert np.linalg.matrix_rank(x[np.abs(errors) < 1e-11]) == x.shape[1]


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    kind=st.sampled_from(list(TARGETS)),
    rows=st.integers(8, 200),
    tau=st.sampled_from([0.01, 0.25, 0.5, 0.9]),
    unit=st.sampled_from([1e-9, 1, 1e9]),
    weighted=st.booleans(),
)
def test_quantiles_reach_the_linear_programs_optimum(kind, rows, tau, unit, weighted):
    x, y, weights = sample(kind, rows, seed=rows)
    assert_optimal_vertex(x, y, weights**weighted, tau, unit, batch=50)


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("tau", [0.5, 0.97])
def test_a_band_of_rows_gives_the_same_optimum(kind, tau):
    x, y, weights = sample(kind, 8000)
    rare = np.arange(8000) < 2
    assert_optimal_vertex(np.column_stack([x, rare]), y, weights ** (tau > 0.5), tau, batch=900, sparse=4)


@pytest.mark.parametrize("rows", [300, 30_000])
def test_how_far_an_outlier_lies_changes_nothing(rows):
    x, y, _ = sample("heavy tails", rows)
    near, far = (y + size * (np.arange(rows) == 0) for size in (1e3, 1e15))
    for solve in (huber, lambda source, start: quantile_regression(source, 0.5, start, 0)):
        fits = [
            solve(source_of(x, target), least_squares(x, target)).coefficients[:3] for target in (near, far)
        ]
        np.testing.assert_allclose(fits[0][1:], fits[1][1:], rtol=1e-9)


def test_quantile_errors_match_r():
    # summary(quantreg::rq(stack.loss ~ ., data = stackloss, weights = 1:21), se = "ker")
    x, y = stack_loss()
    fit = quantile_regression(source_of(x, y, weights=np.arange(1.0, 22)), 0.5, least_squares(x, y), 0)
    np.testing.assert_allclose(fit.coefficients, [-36, 0.5, 1, 0], atol=1e-12)
    np.testing.assert_allclose(
        np.sqrt(fit.covariance.diagonal()), [20.30483807, 0.4145915619, 0.8282626936, 0.2397208674]
    )


@pytest.mark.parametrize("rows", [2, 7, 50, 1500])
@pytest.mark.parametrize("digits", [1, 9])
def test_theil_sen_matches_scipy(rows, digits):
    x, y, _ = sample("heavy tails", rows)
    x, y = x[:, 1].round(digits), y.round(digits)
    fit = pairs.theil_sen(x, y, 0.9, 0)
    assert not fit.sampled
    found = (fit.slope, fit.intercept, fit.slope_low, fit.slope_high)
    np.testing.assert_allclose(found, theilslopes(y, x, 0.9, method="joint"), rtol=1e-13)


def test_sampled_pairs_stay_close_in_any_row_order(monkeypatch):
    x, y, _ = sample("heavy tails", 2000)
    exact = pairs.theil_sen(x[:, 1], y, 0.95, 0)
    monkeypatch.setattr(pairs, "MOST_PAIRS", 1)
    fit = pairs.theil_sen(x[:, 1], y, 0.95, 0)
    assert fit.sampled
    assert fit == pairs.theil_sen(x[::-1, 1], y[::-1], 0.95, 0)
    for name in ("slope", "slope_low", "slope_high"):
        assert abs(getattr(fit, name) - getattr(exact, name)) < (exact.slope_high - exact.slope_low) / 8
