"""Tail areas and critical values, found from the small tail so that 1e-200 is not 0. No `dof` means normal.

scipy.special has these, but importing it takes as long as all the rest of a small fit.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

_CONVERGED = 1e-15
_MOST_TERMS = 1_000_000  # about the root of the degrees of freedom are needed
_TINY = 1e-300
_STIRLING_FROM = 1e4


def two_sided_p(statistic: float, dof: float | None) -> float:
    if dof is None:
        return math.erfc(abs(statistic) / math.sqrt(2))
    return f_p(float(statistic) * float(statistic), 1, dof)


@lru_cache(maxsize=64)
def critical_value(level: float, dof: float | None) -> float:
    """By bisection on a log scale."""
    low, high = 1e-20, 1e20
    while high > low * (1 + _CONVERGED):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if two_sided_p(middle, dof) > 1 - level else (low, middle)
    return high


def f_p(statistic: float, df: float, dof: float) -> float:
    odds = df / dof * float(statistic)
    if not 0 < odds < math.inf:
        return _at_an_end(odds)
    a, b = dof / 2, df / 2
    density = math.exp(-a * math.log1p(odds) - b * math.log1p(1 / odds) - _log_beta(a, b))
    if odds * (a + 1) > b + 1:
        return density / a / _beta_fraction(a, b, 1 / (1 + odds))
    return 1 - density / b / _beta_fraction(b, a, odds / (1 + odds))


def chi2_p(statistic: float, df: float) -> float:
    a, x = df / 2, float(statistic) / 2
    if not 0 < x < math.inf:
        return _at_an_end(x)
    density = math.exp(a * math.log(x) - x - math.lgamma(a))
    if x > a + 1:
        return density / _fraction(x + 1 - a, ((n * (a - n), x + 2 * n + 1 - a) for n in itertools.count(1)))
    total = term = 1 / a
    for n in range(1, _MOST_TERMS):
        term *= x / (a + n)
        total += term
        if term < _CONVERGED * total:
            break
    return 1 - density * total


def _at_an_end(statistic: float) -> float:
    return math.nan if math.isnan(statistic) else float(statistic <= 0)


def _log_beta(a: float, b: float) -> float:
    small, large = sorted((a, b))
    if large < _STIRLING_FROM:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    # The two large log-gammas would cancel, so their difference is taken within Stirling's series.
    growth = (large - 0.5) * math.log1p(small / large) + small * (math.log(a + b) - 1)
    return math.lgamma(small) - growth + small / (12 * large * (a + b))


def _beta_fraction(a: float, b: float, x: float) -> float:
    def terms() -> Iterator[tuple[float, float]]:
        for m in itertools.count():
            below = a + 2 * m
            yield -(a + m) * (a + b + m) * x / (below * (below + 1)), 1
            yield (m + 1) * (b - m - 1) * x / ((below + 1) * (below + 2)), 1

    return _fraction(1, terms())


def _fraction(first: float, terms: Iterable[tuple[float, float]]) -> float:
    """first + a1 / (b1 + a2 / (b2 + ...)), by Lentz's method."""
    value = upper = first
    lower, last_change = 0.0, math.inf
    for a, b in itertools.islice(terms, _MOST_TERMS):
        upper, lower = (b + a / upper) or _TINY, 1 / ((b + a * lower) or _TINY)
        value *= upper * lower
        # Two in a row, since every other term can be negligible long before the rest are.
        if (change := abs(upper * lower - 1)) + last_change < 4 * _CONVERGED:
            break
        last_change = change
    return value
