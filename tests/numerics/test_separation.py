import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from regcli.numerics.families import LOGISTIC, POISSON, softmax
from regcli.numerics.newton import newton
from regcli.numerics.separation import separating_direction
from tests.numerics.sources import design, source_of


def blamed(x, y, family, sparse=0):
    """The columns beside the intercept that separate, or None for a finite fit."""
    source = source_of(x, y, batch=700, sparse=sparse)
    fit = newton(source, family)
    passes = source.passes
    direction = separating_direction(source, family, fit)
    assert fit.converged == (direction is None) == (source.passes == passes)
    return None if direction is None else (np.flatnonzero(direction[1:].any(axis=1)) + 1).tolist()


@pytest.mark.parametrize("rows", [60, 5000])
def test_complete_separation_names_only_its_columns(rows):
    x = design(np.random.default_rng(0), rows, 5)
    assert blamed(x, x[:, 3] > 0.4, LOGISTIC) == [3]
    assert blamed(x, x[:, 2] > x[:, 4], LOGISTIC) == [2, 4]


@pytest.mark.parametrize("family", [LOGISTIC, POISSON, softmax(3)], ids=lambda family: family.name)
def test_a_level_without_some_outcome_is_named(family):
    rng = np.random.default_rng(0)
    x, y = design(rng, 3000, 2, 5), rng.integers(family.outputs + 1, size=3000)
    assert blamed(x, y, family, sparse=4) is None
    assert blamed(x, np.where((x[:, 4] == 1) & (y == 1), 0, y), family, sparse=4) == [4]
    assert blamed(x, y * x[:, 3:].any(axis=1), family, sparse=4) == [3, 4, 5, 6]


def test_strong_effects_and_far_rows_are_finite():
    rng = np.random.default_rng(0)
    x = design(rng, 5000, 2)
    assert blamed(x, 300 * x[:, 1] > rng.logistic(size=5000), LOGISTIC) is None
    x[0, 1] = 1e6
    assert blamed(x, x[:, 1] > rng.logistic(size=5000), LOGISTIC) is None


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(seed=st.integers(0, 10_000), rows=st.integers(8, 25))
def test_agrees_with_one_linear_program_over_all_rows(seed, rows):
    rng = np.random.default_rng(seed)
    x = design(rng, rows, 2, 2).round(1)
    y = 2 * x[:, 1] > rng.logistic(size=rows)
    signed = x * (2 * y - 1)[:, None]
    gain = -linprog(-signed.sum(axis=0), -signed, np.zeros(rows), bounds=(-1, 1)).fun
    assert (blamed(x, y, LOGISTIC) is not None) == (gain > 1e-7)
