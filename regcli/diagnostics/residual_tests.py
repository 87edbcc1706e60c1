"""The classical tests on residuals, from statsmodels."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regcli.arrays import Floats
from regcli.diagnostics.shown import WIDEST, Shown
from regcli.fitting.inference import finite
from regcli.numerics.rows import Rows, row_noise
from regcli.numerics.triangular import gram_root
from regcli.report.diagnose import ResidualTest

# Importing statsmodels changes the process's warning filters.
with warnings.catch_warnings():
    from scipy.stats import shapiro
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.diagnostic import acorr_breusch_godfrey, acorr_lm, het_breuschpagan
    from statsmodels.stats.stattools import durbin_watson, jarque_bera

_MOST_SHAPIRO_ROWS = 5_000  # its p-value is not known to hold beyond


def residual_tests(shown: Shown) -> dict[str, ResidualTest]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        # They warn of small samples and of exact fits; a figure that does not exist becomes null.
        warnings.simplefilter("ignore")
        found = [
            *(_linear_tests(shown) if shown.subject.is_linear else ()),
            *_serial_tests(shown.consecutive),
        ]
    return {test.id: replace(test, sampled=test.n < shown.subject.count) for test in found}


def _test(name: str, rows: int, statistic: float, p_value: float) -> ResidualTest:
    return ResidualTest(id=name, statistic=finite(statistic), p_value=finite(p_value), n=rows)


def _regressors(rows: Rows) -> Floats:
    if rows.x.width <= WIDEST:
        return rows.x.to_array()
    return np.vstack([rows.x.dense, _standard(rows.extras["eta"]) * rows.extras["scale"]]).T


def _independent(*columns: Floats) -> Floats:
    """Scaled alike, and less any that depend on earlier ones, which statsmodels would count too."""
    x = np.column_stack(columns)
    x = x[:, gram_root(x.T @ x).diagonal() > 0]
    return x / np.sqrt(np.mean(x**2, axis=0))


def _standard(values: Floats, centre: bool = True) -> Floats:
    values = values - values.mean() * centre
    return values / (np.sqrt(np.mean(values**2)) or 1)


def _linear_tests(shown: Shown) -> Iterator[ResidualTest]:

    rows, count = shown.rows, shown.rows.size
    residuals, x, scale = (
        _standard(rows.y, centre=False),
        _independent(_regressors(rows)),
        rows.extras["scale"],
    )
    # statsmodels' RESET depends on the target's unit and mistreats weights, so its F test gets the powers.
    fitted = _standard(rows.extras["eta"], shown.subject.formula.intercept)
    wider = _independent(x, fitted**2 * scale, fitted**3 * scale)
    if x.shape[1] < wider.shape[1] < count:
        added = np.eye(wider.shape[1])[x.shape[1] :]
        reset = OLS(residuals, wider, hasconst=False).fit(method="qr").f_test(added)
        yield _test("reset", count, reset.fvalue, reset.pvalue)
    if 1 < (with_constant := _independent(np.ones(count), x / scale[:, None])).shape[1] < count:
        yield _test("breusch_pagan", count, *het_breuschpagan(residuals, with_constant)[:2])
    yield _test("jarque_bera", count, *jarque_bera(residuals)[:2])
    some = residuals[row_noise(rows.index, shown.subject.options.seed).argsort()[:_MOST_SHAPIRO_ROWS]]
    yield _test("shapiro_wilk", len(some), *shapiro(some))


def _serial_tests(rows: Rows) -> Iterator[ResidualTest]:
    residuals = _standard(rows.y, centre=False)
    yield _test("durbin_watson", rows.size, durbin_watson(residuals), np.nan)
    # statsmodels adds a constant of its own, and goes wrong if the regressors span one already.
    x = _independent(np.ones(rows.size), _regressors(rows))[:, 1:]
    if rows.size > x.shape[1] + 3:
        fit = OLS(residuals, x, hasconst=False).fit(method="qr") if x.shape[1] else None
        statistic, p_value, *_ = acorr_breusch_godfrey(fit, nlags=1) if fit else acorr_lm(residuals, nlags=1)
        yield _test("breusch_godfrey", rows.size, statistic, p_value)
