"""Tests, influence and VIF against statsmodels and brute force."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats import diagnostic, stattools
from statsmodels.stats.outliers_influence import OLSInfluence, variance_inflation_factor

import regcli
from regcli.diagnostics import shown


def table(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    frame["b"] += frame["a"]
    frame["g"] = rng.choice(list("pqrstuv"), rows)
    frame["w"] = rng.uniform(0.5, 4, rows)
    frame["y"] = 1 + frame.a - frame.b + 0.3 * frame.a**2 + (frame.g == "q") + rng.standard_t(4, rows)
    frame["n"] = rng.poisson(np.exp(0.5 + 0.4 * frame.a))
    return frame


def design(frame):
    return sm.add_constant(pd.get_dummies(frame[["a", "b", "g"]], drop_first=True, dtype=float)).to_numpy()


def by_id(items):
    return {item.id: item for item in items}


def test_residual_tests_match_statsmodels():
    frame = table()
    fit = sm.OLS(frame.y.to_numpy(), design(frame)).fit()
    tests = by_id(regcli.diagnose(frame, target="y", features="a,b,g").tests)
    lagged = np.column_stack([design(frame), np.append(0, fit.resid[:-1])])
    expected = {
        "reset": diagnostic.linear_reset(fit, power=3, use_f=True).fvalue,
        "breusch_pagan": diagnostic.het_breuschpagan(fit.resid, design(frame))[0],
        "breusch_godfrey": len(frame) * sm.OLS(fit.resid, lagged).fit().rsquared,
        "durbin_watson": stattools.durbin_watson(fit.resid),
        "jarque_bera": stats.jarque_bera(fit.resid).statistic,
        "shapiro_wilk": stats.shapiro(fit.resid).statistic,
    }
    assert {name: test.statistic for name, test in tests.items()} == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("weighted", [False, True])
def test_influence_of_every_row_matches_refits(weighted, tmp_path):
    frame = table(80)
    root = np.sqrt(frame.w.to_numpy()) if weighted else np.ones(80)
    oracle = OLSInfluence(sm.OLS(frame.y.to_numpy() * root, design(frame) * root[:, None]).fit())
    path = tmp_path / "residuals.csv"
    report = regcli.diagnose(
        frame, target="y", features="a,b,g", weights="w" if weighted else None, residuals=path
    )
    rows = pd.read_csv(path)
    assert rows.row.tolist() == list(range(1, 81))
    assert rows.leverage.to_numpy() == pytest.approx(oracle.hat_matrix_diag)
    assert rows.studentized.to_numpy() == pytest.approx(oracle.resid_studentized_external)
    assert rows.cooks_d.to_numpy() == pytest.approx(oracle.cooks_distance[0])
    assert rows.dffits.to_numpy() == pytest.approx(oracle.dffits[0])
    assert (rows.fitted + rows.residual).to_numpy() == pytest.approx(frame.y.to_numpy())
    terms = [row.term for row in report.coefficients]
    assert report.influence[0].row == oracle.cooks_distance[0].argmax() + 1
    for row in report.influence:
        assert row.dfbetas == pytest.approx(oracle.dfbetas[row.row - 1, terms.index(row.moves)])
        assert abs(row.dfbetas) == pytest.approx(np.abs(oracle.dfbetas[row.row - 1, 1:]).max())


def test_poisson_influence_matches_statsmodels():
    frame = table()
    frame["n"] = np.minimum(frame.n, 3)  # underdispersed, so that the scale is 1
    oracle = (
        sm.GLM(frame.n, design(frame), sm.families.Poisson()).fit(tol=1e-13).get_influence(observed=False)
    )
    for row in regcli.diagnose(frame, target="n", features="a,b,g", model="poisson").influence:
        assert row.leverage == pytest.approx(oracle.hat_matrix_diag[row.row - 1], rel=1e-6)
        assert row.cooks_d == pytest.approx(np.asarray(oracle.cooks_distance[0])[row.row - 1], rel=1e-6)


def test_vif_matches_its_definitions():
    frame = table()
    x, vif = design(frame), regcli.diagnose(frame, target="y", features="a,b,g").vif
    correlations, det = np.corrcoef(x[:, 1:].T), np.linalg.det
    generalised = det(correlations[:2, :2]) * det(correlations[2:, 2:]) / det(correlations)
    expected = [variance_inflation_factor(x, 1), variance_inflation_factor(x, 2), generalised]
    assert [row.gvif for row in vif] == pytest.approx(expected)
    assert [row.df for row in vif] == [1, 1, 6]


def test_linearity_reports_the_adjusted_partial_r2():
    frame = table(400)
    small, large = (
        sm.OLS(frame.y, x).fit() for x in (design(frame), np.column_stack([design(frame), frame.a**2]))
    )
    check = by_id(regcli.diagnose(frame, target="y", features="a,b,g").checks)["linearity"]
    assert check.effect == pytest.approx(1 - large.mse_resid / small.mse_resid)


def test_units_change_no_test_or_size():
    frame = table()
    moved = frame.assign(y=frame.y * 1e9 + 3e12, a=frame.a / 1e7 + 5, w=frame.w * 1e6)
    first, second = (
        regcli.diagnose(each, target="y", features="a,b,g", weights="w") for each in (frame, moved)
    )
    assert [test.statistic for test in second.tests] == pytest.approx(
        [test.statistic for test in first.tests], 1e-5
    )
    assert [check.effect for check in second.checks] == pytest.approx(
        [check.effect for check in first.checks], 1e-5
    )


def test_above_the_cap_tests_are_sampled_and_sizes_are_not(monkeypatch):
    frame = table(3000)
    whole = regcli.diagnose(frame, target="y", features="a,b,g")
    monkeypatch.setattr(shown, "MOST_ROWS", 500)
    capped = regcli.diagnose(frame, target="y", features="a,b,g")
    assert all(test.sampled and 400 < test.n < 600 for test in capped.tests)
    assert "sampled" in by_id(capped.notes) and "sampled" not in by_id(whole.notes)
    assert (capped.influence, capped.vif) == (whole.influence, whole.vif)
    assert by_id(capped.checks)["independence"].effect == by_id(whole.checks)["independence"].effect


def test_time_orders_the_serial_tests_in_a_shuffled_file():
    frame = table(300).assign(t=np.arange(300))
    frame["y"] += 3 * np.sin(frame.t / 20)
    ordered, shuffled = (
        regcli.diagnose(each, target="y", features="a,b", time="t")
        for each in (frame, frame.sample(frac=1, random_state=1))
    )
    assert by_id(shuffled.checks)["independence"].status == "fail"
    assert by_id(shuffled.checks)["independence"].effect == pytest.approx(
        by_id(ordered.checks)["independence"].effect
    )
    assert [test.statistic for test in shuffled.tests] == pytest.approx(
        [test.statistic for test in ordered.tests]
    )


def test_an_outer_quantile_does_not_make_residuals_look_correlated():
    frame = table(500)
    report = regcli.diagnose(frame, target="y", features="a,b", model="quantile", quantile=0.95)
    intercept, *slopes = (row.estimate for row in report.coefficients)
    residuals = frame.y - intercept - frame[["a", "b"]] @ slopes
    assert by_id(report.checks)["independence"].effect == pytest.approx(
        abs(sm.tsa.acf(residuals, nlags=1)[1])
    )
