"""The classical tests on residuals, from statsmodels. Above a cap they see a seeded sample of the rows."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regcli.arrays import Floats
from regcli.design.view import Chunk, concatenated
from regcli.diagnostics.subject import Subject
from regcli.fitting.inference import finite
from regcli.numerics.order import quantiles
from regcli.numerics.rows import Rows, row_noise
from regcli.numerics.triangular import gram_root
from regcli.report.diagnose import ResidualTest

MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000
_MOST_SHAPIRO_ROWS = 5_000  # its p-value is not known to hold beyond
_WIDEST = 600  # above it, categories with many levels are represented by the fitted values


@dataclass(frozen=True)
class Shown:
    """The rows that tests and plots see."""

    subject: Subject

    @cached_property
    def _most(self) -> int:
        return min(MOST_ROWS, max(_MOST_CELLS // min(self.subject.rank, _WIDEST), 4 * self.subject.rank))

    @property
    def is_sample(self) -> bool:
        return self.subject.count > self._most

    @cached_property
    def chunk(self) -> Chunk:
        return self.subject.working.view.sampled(self.subject.count, self._most, self.subject.options.seed)

    @cached_property
    def rows(self) -> Rows:
        return self.subject.working.make(self.chunk)

    @cached_property
    def stretch(self) -> Chunk:
        """Consecutive rows, in order."""
        subject, column = self.subject, self.subject.order

        def key(chunk: Chunk) -> Floats:
            return chunk.numbers(column) if column else chunk.index.astype(float)

        chunk = self.chunk
        if self.is_sample:
            view, share = subject.working.view, self._most / subject.count
            start = (1 - share) * float(row_noise(np.arange(1), subject.options.seed)[0])
            low, high = quantiles(view.scan, lambda chunk: [key(chunk)], [start, min(start + share, 1)])[0]
            most = self._most
            pieces = view.where(lambda chunk: (key(chunk) >= low) & (key(chunk) <= high))
            chunk = concatenated(pieces.collect(lambda chunk: chunk.take(key(chunk).argsort(kind="stable")[:most])))
        return chunk.take(key(chunk).argsort(kind="stable")[: self._most if self.is_sample else None])

    @cached_property
    def consecutive(self) -> Rows:
        return self.subject.working.make(self.stretch)


def residual_tests(shown: Shown) -> dict[str, ResidualTest]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        # They warn of small samples and of exact fits; a figure that does not exist becomes null.
        warnings.simplefilter("ignore")
        found = [*(_linear_tests(shown) if shown.subject.is_linear else ()), *_serial_tests(shown.consecutive)]
    return {test.id: replace(test, sampled=test.n < shown.subject.count) for test in found}


def _test(name: str, statistic: float, p_value: float, rows: int) -> ResidualTest:
    return ResidualTest(id=name, statistic=finite(statistic), p_value=finite(p_value), n=rows)


def _regressors(rows: Rows, constant: bool = False) -> Floats:
    """Independent columns only, since statsmodels counts columns for degrees of freedom."""
    x = rows.x.to_array() if rows.x.width <= _WIDEST else np.vstack([rows.x.dense, _standard(rows.extras["eta"]) * rows.extras["scale"]]).T
    x = np.column_stack([np.ones(rows.size), x / rows.extras["scale"][:, None]]) if constant else x
    x = x[:, gram_root(x.T @ x).diagonal() > 0]
    return x / np.sqrt(np.mean(x**2, axis=0))


def _standard(values: Floats, centre: bool = True) -> Floats:
    values = values - values.mean() * centre
    return values / (np.sqrt(np.mean(values**2)) or 1)


def _linear_tests(shown: Shown) -> Iterator[ResidualTest]:
    from scipy.stats import shapiro
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.diagnostic import het_breuschpagan
    from statsmodels.stats.stattools import jarque_bera

    rows, count = shown.rows, shown.rows.size
    residuals, x = _standard(rows.y, centre=False), _regressors(rows)
    # statsmodels' own RESET depends on the target's unit and mistreats weights, so its F test is given the powers.
    fitted = _standard(rows.extras["eta"], shown.subject.formula.intercept)
    wider = np.column_stack([x, (np.array([fitted**2, fitted**3]) * _standard(rows.extras["scale"], centre=False)).T])
    wider = wider[:, gram_root(wider.T @ wider).diagonal() > 0]
    if x.shape[1] < wider.shape[1] < count:
        added = np.eye(wider.shape[1])[x.shape[1] :]
        reset = OLS(residuals, wider, hasconst=False).fit(method="qr").f_test(added)
        yield _test("reset", reset.fvalue, reset.pvalue, count)
    if 1 < (with_constant := _regressors(rows, constant=True)).shape[1] < count:
        yield _test("breusch_pagan", *het_breuschpagan(residuals, with_constant)[:2], count)
    yield _test("jarque_bera", *jarque_bera(residuals)[:2], count)
    some = residuals[row_noise(rows.index, shown.subject.options.seed).argsort()[:_MOST_SHAPIRO_ROWS]]
    yield _test("shapiro_wilk", *shapiro(some), len(some))


def _serial_tests(rows: Rows) -> Iterator[ResidualTest]:
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.diagnostic import acorr_breusch_godfrey
    from statsmodels.stats.stattools import durbin_watson

    residuals, x = _standard(rows.y, centre=False), _regressors(rows)
    yield _test("durbin_watson", durbin_watson(residuals), np.nan, rows.size)
    if rows.size > x.shape[1] + 2:
        statistic, p_value, *_ = acorr_breusch_godfrey(OLS(residuals, x, hasconst=False).fit(method="qr"), nlags=1)
        yield _test("breusch_godfrey", statistic, p_value, rows.size)
