"""Tail areas against scipy, from the centre to the far tail and from 1 to a billion degrees of freedom."""

import itertools
import math

import pytest
from scipy import stats

from regcli.numerics.distributions import chi2_p, critical_value, f_p, two_sided_p

STATISTICS = [1e-4, 0.01, 0.5, 0.99, 1, 1.02, 1.7, 1.8, 3, 10, 37, 500, 1e6]
DFS = [1, 2, 3, 10, 199, 5000]


@pytest.mark.parametrize("dof", [1, 2, 5, 30, 727, 20_001, 2_000_000, 10**9])
def test_t_and_f(dof):
    close = {"rel": max(1e-10, 1e-15 * dof), "abs": 1e-300}
    for statistic in STATISTICS:
        assert two_sided_p(-statistic, dof) == pytest.approx(2 * stats.t.sf(statistic, dof), **close)
    for statistic, df in itertools.product(STATISTICS, DFS):
        if (expected := stats.f.sf(statistic, df, dof)) > 1e-250:  # scipy loses digits below
            assert f_p(statistic, df, dof) == pytest.approx(expected, rel=max(1e-9, 1e-14 * dof), abs=0)
    for level in (0.01, 0.5, 0.95, 0.999999):
        assert critical_value(level, dof) == pytest.approx(stats.t.isf((1 - level) / 2, dof), **close)


def test_normal_and_chi_squared():
    for statistic in STATISTICS:
        assert two_sided_p(statistic, None) == pytest.approx(2 * stats.norm.sf(statistic), rel=1e-12, abs=0)
    for ratio, df in itertools.product(STATISTICS, [*DFS, 2_000_000]):
        assert chi2_p(ratio * df, df) == pytest.approx(stats.chi2.sf(ratio * df, df), rel=1e-8, abs=1e-300)
    assert critical_value(0.95, None) == pytest.approx(stats.norm.isf(0.025), rel=1e-13)


def test_the_ends():
    assert [f_p(0, 2, 5), f_p(-1e-17, 2, 5), f_p(math.inf, 2, 5), two_sided_p(1e200, 5)] == [1, 1, 0, 0]
    assert [chi2_p(0, 2), chi2_p(math.inf, 2)] == [1, 0]
    assert math.isnan(two_sided_p(math.nan, 5)) and math.isnan(two_sided_p(math.nan, None))
