import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import ElasticNet, Ridge

from regcli.numerics.penalty import alpha_grid, elastic_net_path


def standardised(x):
    spread = x.std(axis=0)
    return np.column_stack([np.ones(len(x)), (x - x.mean(axis=0)) / np.where(spread > 0, spread, 1)])


def columns(kind, rng):
    x = rng.normal(size=(60, 8))
    return standardised(
        {
            "plain": x,
            "correlated": x + 10 * x[:, :1],
            "wide": rng.normal(size=(5, 104)),
            "repeated": np.column_stack([x, x[:, :3], -x[:, 0], np.zeros(60)]),
            "years": np.arange(1960.0, 2020)[:, None] ** np.arange(1, 7),
            "many": rng.normal(size=(150, 120)) + rng.normal(size=(150, 1)),
        }[kind]
    )


def path_of(x, y, l1_ratio, alphas=None, start=None):
    gram, moment, free = x.T @ x / len(y), x.T @ y / len(y), np.arange(x.shape[1]) == 0
    alphas = alpha_grid(gram, moment, l1_ratio, free, len(y), 30) if alphas is None else np.array(alphas)
    fit = elastic_net_path(gram, moment, alphas, l1_ratio, free, start)
    assert fit.converged
    return alphas, fit.coefficients


@pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
@pytest.mark.parametrize("start", [None, np.ones(9)])
def test_matches_scikit_learn(l1_ratio, start):
    rng = np.random.default_rng(0)
    x = columns("plain", rng)
    y = 5 + x[:, 1] - 2 * x[:, 2] + rng.normal(size=60)
    for alpha, found in zip(*path_of(x, y, l1_ratio, [1, 0.2, 0.01], start), strict=True):
        peer = ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-14) if l1_ratio else Ridge(alpha * 60)
        peer.fit(x[:, 1:], y)
        np.testing.assert_allclose(found, [peer.intercept_, *peer.coef_], rtol=1e-9)


@settings(derandomize=True, database=None, deadline=None, max_examples=120)
@given(
    kind=st.sampled_from(["plain", "correlated", "wide", "repeated", "years", "many"]),
    l1_ratio=st.sampled_from([0, 0.5, 0.999, 1]),
    unit=st.sampled_from([1e-9, 1, 1e9]),
    seed=st.integers(0, 1000),
)
def test_every_alpha_meets_the_optimality_conditions(kind, l1_ratio, unit, seed):
    rng = np.random.default_rng(seed)
    x = columns(kind, rng)
    y = unit * (3 + x[:, 1] + x[:, 2] ** 2 + rng.normal(size=len(x)))
    alphas, path = path_of(x, y, l1_ratio)
    b, l1 = path[:, 1:], l1_ratio * alphas[:, None]
    pull = (y - path @ x.T) @ x[:, 1:] / len(y) - (1 - l1_ratio) * alphas[:, None] * b
    excess = np.where(b == 0, np.abs(pull) - l1, np.abs(pull - l1 * np.sign(b)))
    assert excess.max() < 1e-9 * unit


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_grid_runs_from_no_model_to_least_squares(l1_ratio, unit):
    rng = np.random.default_rng(1)
    x = columns("plain", rng)
    y = unit * (x[:, 1] + rng.normal(size=60))
    _, path = path_of(x, y, l1_ratio)
    assert np.abs(path[0, 1:]).max() < 0.002 * unit
    np.testing.assert_allclose(path[-1], np.linalg.lstsq(x, y)[0], atol=0.002 * unit)
