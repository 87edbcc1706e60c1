"""`compare`: the same rows and folds for all, an honest choice, and a command that repeats it."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from scipy import stats

import regcli
from regcli.cli import cli
from regcli.errors import UsageError
from tests.fitting.tables import (
    close,
    estimates,
    least_squares,
    note_ids,
    pooled_rmse,
    shuffled_splits,
    table,
)

DATA = table()
CURVED = DATA.assign(y=(DATA.c - 4) ** 2 + DATA.b)
DATED = DATA.assign(date=pd.date_range("2020-01-01", periods=len(DATA)).strftime("%Y-%m-%d"))


def test_degrees_share_folds_and_the_simplest_good_one_wins():
    report = regcli.compare(CURVED, target="y", features="c", degree=[1, 2, 3, 4])
    splits = shuffled_splits(CURVED, 10)
    for each in report.candidates:

        def predict(train, held, degree=each.degree):
            return np.polyval(np.polyfit(train.c, train.y, degree), held.c)

        assert each.cv.rmse == close(pooled_rmse(splits, predict))
        assert each.train.rmse == close(pooled_rmse([(CURVED, CURVED)], predict))
    assert report.baseline.cv.rmse == close(pooled_rmse(splits, least_squares()))
    assert report.best.degree == 2


def test_candidates_use_the_same_rows_and_the_targets_own_unit():
    data = DATA.assign(b=DATA.b.mask(DATA.index % 8 == 0))
    report = regcli.compare(data, formula=["pos ~ a", "log(pos) ~ a + b"], cv=5)
    splits = shuffled_splits(data.dropna(), 5)
    assert report.candidates[0].cv.rmse == close(pooled_rmse(splits, least_squares("a", target="pos"), "pos"))
    assert report.candidates[1].cv.rmse == close(regcli.fit(data, formula="log(pos) ~ a + b", cv=5).cv.rmse)


@pytest.mark.parametrize("se", [None, "hc1"])
def test_nested_least_squares_get_an_f_test(se):
    formulas = ["y ~ a", "y ~ a*b + h"]
    (test,) = regcli.compare(DATA, formula=formulas, se=se, cv=2).nested_tests
    larger = smf.ols(formulas[1], DATA).fit(cov_type=se or "nonrobust", use_t=True)
    oracle = larger.f_test(np.eye(10)[~larger.params.index.isin(["Intercept", "a"])])
    assert [test.df, test.statistic, test.p_value] == close([8, oracle.fvalue, oracle.pvalue], 1e-6)


def test_a_robust_test_of_a_lower_power_is_of_the_plain_one():
    (test,) = regcli.compare(DATA, formula=["y ~ a^2", "y ~ a + a^2"], se="hc1", cv=2).nested_tests
    assert test.statistic == close(smf.ols("y ~ a + I(a**2)", DATA).fit(cov_type="HC1").tvalues["a"] ** 2)


def test_nested_likelihoods_get_a_ratio_test():
    formulas = ["flag ~ a", "flag ~ a + g"]
    (test,) = regcli.compare(DATA, formula=formulas, model="logistic", cv=2).nested_tests
    smaller, larger = (smf.logit(each, DATA).fit(disp=0).llf for each in formulas)
    assert test.p_value == close(stats.chi2.sf(2 * (larger - smaller), 2), 1e-6)


def test_a_failure_does_not_stop_the_rest():
    failed, fitted = regcli.compare(DATA, formula=["y ~ log(b)", "y ~ a"]).candidates
    assert "no log" in failed.error and failed.rank is None and fitted.rank == 1


def test_overfitting_and_uselessness_are_pointed_out():
    report = regcli.compare(DATA[:30], target="y", features="t", degree=[1, 9])
    assert [each.overfit for each in report.candidates] == [False, True]
    assert {"overfit", "no_better_than_mean"} <= note_ids(report)


def test_rows_in_date_order_are_validated_forward():
    options = {"target": "y", "features": "a", "degree": [1, 2]}
    report = regcli.compare(DATED, **options)
    splits = [(DATED[:start], DATED[start : start + 21]) for start in range(30, 240, 21)]
    assert report.candidates[0].cv.rmse == close(pooled_rmse(splits, least_squares("a")))
    assert "forward_folds" in note_ids(report) - note_ids(regcli.compare(DATED, cv=10, **options))


def test_quantile_fits_are_ranked_by_their_own_loss():
    data = DATA.assign(y=DATA.b * (0.1 + (DATA.c - 5) ** 2))
    options = {"target": "y", "features": "c", "model": "quantile", "quantile": 0.9, "cv": 3}
    report = regcli.compare(data, degree=[1, 2], **options)
    assert (report.score, report.best.degree) == ("loss", 2)
    assert report.best.cv.loss < report.baseline.cv.loss and "pinball" in report.reason


@pytest.mark.parametrize(
    ("target", "kinds"),
    [
        ("y", {"ols", "ridge", "lasso", "huber"}),
        ("count", {"ols", "ridge", "lasso", "huber", "poisson"}),
        ("flag", {"logistic"}),
        ("kind", {"softmax"}),
    ],
)
def test_the_default_set_suits_the_target(target, kinds):
    report = regcli.compare(DATA[["a", "b", target]], target=target, cv=2)
    assert {each.kind for each in report.candidates} == kinds
    assert all(each.rank for each in report.candidates)


def test_named_candidates_from_a_spec(tmp_path):
    (spec := tmp_path / "s.toml").write_text(
        'target = "y"\n[candidates.small]\nfeatures = ["a"]\n'
        '[candidates.shrunk]\nformula = "y ~ a + b"\nmodel = "ridge"\nalpha = 0.5\n'
    )
    small, shrunk = regcli.compare(DATA, spec=spec).candidates
    assert (small.name, shrunk.name) == ("small", "shrunk")
    assert shrunk.cv.rmse == close(
        regcli.fit(DATA, formula="y ~ a + b", model="ridge", alpha=0.5, cv=10).cv.rmse
    )


def test_saved_models_are_scored_on_the_rows_that_all_can_use(tmp_path):
    paths = [str(tmp_path / name) for name in ("c.json", "ab.json")]
    for path, formula in zip(paths, ["y ~ c", "y ~ a + b"], strict=True):
        regcli.fit(DATA, formula=formula, save=path)
    new = table(80, seed=1).assign(b=lambda rows: rows.b.mask(rows.index < 10))
    report = regcli.compare(new, model_file=paths)
    expected = [pooled_rmse([(DATA, new[10:])], least_squares(*names)) for names in ("c", "ab")]
    assert [each.cv.rmse for each in report.candidates] == close(expected)
    assert (report.rows.used, report.best.name) == (70, paths[1])


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "features": ["a", "b"], "degree": [1, 2], "weights": "w"},
        {"target": "y", "features": ["a", "b", "c", "h"], "model": ["ridge", "lasso"]},
        {"formula": ["pos ~ a", "log(pos) ~ a*b + g"]},
        {"target": "y", "features": ["a", "b"], "solver": ["gd", "qr"], "cv": 2},
    ],
)
def test_the_printed_command_and_the_saved_model_are_the_winner(options, tmp_path):
    DATED.to_csv(path := tmp_path / "my data.csv", index=False)
    report = regcli.compare(path, save=tmp_path / "m.json", **options)
    ran = CliRunner().invoke(cli, [*shlex.split(report.fit_command)[1:], "--format", "json"])
    assert [row["estimate"] for row in json.loads(ran.stdout)["coefficients"]] == close(
        estimates(report.best)
    )
    predicted = regcli.predict(tmp_path / "m.json", path).data.prediction
    mse = np.average(
        (DATED[report.target] - predicted) ** 2, weights=DATED.w if "weights" in options else None
    )
    assert mse == close(report.best.train.mse)


def test_different_targets_are_refused():
    with pytest.raises(UsageError, match="one target"):
        regcli.compare(DATA, formula=["y ~ a", "y2 ~ a"])
