"""`predict` against statsmodels and scikit-learn."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regcli

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:regcli")


@pytest.fixture
def predicted(run, shops):
    def fit_and_predict(fit, predict=""):
        run(f"fit shops.csv {fit} --save model.json")
        return run(f"predict model.json shops.csv {predict}").frame

    return fit_and_predict


@pytest.fixture
def saved(run, shops):
    run("fit shops.csv --formula 'y ~ a + log(b) + city' --save model.json")
    return smf.ols("y ~ a + np.log(b) + city", shops).fit()


@pytest.mark.parametrize(("interval", "bounds"), [("confidence", "mean"), ("prediction", "obs")])
@pytest.mark.parametrize("flags", ["", "--weights w", "--se hc3"])
def test_least_squares_intervals(predicted, shops, flags, interval, bounds):
    ours = predicted(f"--formula 'y ~ poly(a, 2) + b*city' {flags}", f"--interval {interval} --level 0.9")
    weights = shops.w if "weights" in flags else np.ones(len(shops))
    model = smf.wls("y ~ a + I(a**2) + b*city", shops, weights=weights)
    fit = model.fit(cov_type="HC3" if "hc3" in flags else "nonrobust", use_t=True)
    theirs = fit.get_prediction(shops, weights=np.asarray(weights)).summary_frame(0.1)
    expected = theirs[["mean", f"{bounds}_ci_lower", f"{bounds}_ci_upper"]]
    assert_allclose(ours[["prediction", "lower", "upper"]], expected, rtol=1e-9)


def test_a_logged_target_is_smeared_and_its_bounds_are_not(predicted, shops):
    ours = predicted("--formula 'log(y) ~ a'", "--interval prediction")
    fit = smf.ols("np.log(y) ~ a", shops).fit()
    theirs = np.exp(fit.get_prediction().summary_frame())
    assert_allclose(ours.prediction, theirs["mean"] * np.exp(fit.resid).mean(), rtol=1e-9)
    assert_allclose(ours[["lower", "upper"]], theirs[["obs_ci_lower", "obs_ci_upper"]], rtol=1e-9)


def test_logistic(predicted, shops):
    ours = predicted("-t sold -x a,b", "--interval confidence")
    fit = sm.GLM(shops.sold.eq("yes"), sm.add_constant(shops[["a", "b"]]), sm.families.Binomial()).fit(
        tol=1e-13
    )
    theirs = fit.get_prediction().summary_frame()
    assert_allclose(ours[["p_yes", "lower", "upper"]], theirs.drop(columns="mean_se"), rtol=1e-6)
    assert ours.prediction.eq("yes").tolist() == theirs["mean"].gt(0.5).tolist()


def test_poisson_with_exposure(predicted, shops):
    ours = predicted("-t visits -x a --model poisson --exposure w --se classical", "--interval confidence")
    fit = smf.glm("visits ~ a", shops, family=sm.families.Poisson(), exposure=shops.w).fit(tol=1e-13)
    theirs = fit.get_prediction(shops, exposure=shops.w.to_numpy()).summary_frame()
    assert_allclose(ours[["prediction", "lower", "upper"]], theirs.drop(columns="mean_se"), rtol=1e-6)


def test_softmax(predicted, shops):
    ours = predicted("-t size -x a,b")
    fit = sm.MNLogit(shops["size"], sm.add_constant(shops[["a", "b"]])).fit(disp=False)
    assert_allclose(ours[["p_l", "p_m", "p_s"]], fit.predict(), rtol=1e-6)
    assert ours.prediction.tolist() == ["lms"[at] for at in fit.predict().argmax(axis=1)]


@pytest.mark.parametrize(
    ("flags", "oracle"),
    [
        ("ridge --alpha 0.1", linear_model.Ridge(0.1 * 90)),
        ("lasso --alpha 0.1", linear_model.Lasso(0.1, tol=1e-12)),
        ("elasticnet --alpha 0.1", linear_model.ElasticNet(0.1, tol=1e-12)),
        ("lad", linear_model.QuantileRegressor(alpha=0)),
        ("quantile --quantile 0.75", linear_model.QuantileRegressor(quantile=0.75, alpha=0)),
    ],
)
def test_penalised_and_quantile_models(predicted, shops, flags, oracle):
    x = shops[["a", "b"]]
    theirs = make_pipeline(StandardScaler(), oracle).fit(x, shops.y).predict(x)
    assert_allclose(predicted(f"-t y -x a,b --model {flags}").prediction, theirs, rtol=1e-6)


@pytest.mark.parametrize("kind", ["huber", "theil-sen"])
def test_robust_lines_follow_their_coefficients(shops, kind):
    report = regcli.fit(shops, target="y", features="a", model=kind)
    intercept, slope = report.frame().estimate
    assert_allclose(regcli.predict(report, shops).data.prediction, intercept + slope * shops.a, rtol=1e-12)


def test_several_targets(run, predicted, shops):
    ours = predicted("-t y,z -x a", "--interval confidence")
    for target in "yz":
        theirs = smf.ols(f"{target} ~ a", shops).fit().get_prediction().summary_frame()
        assert_allclose(ours[[f"prediction_{target}", f"upper_{target}"]], theirs[["mean", "mean_ci_upper"]])
    assert run("predict model.json -", stdin="a,z\n9,5\n").err.count("Scores of z on 1 row") == 1
    assert {"prediction_y", "prediction_log(y)"} <= set(predicted("--formula 'y + log(y) ~ a'"))


def test_each_row_gets_its_flag(run, saved):
    text = "a,b,city\n10,2,Hull\n,2,Hull\n10,2,\nNA,2,Paris\n10,2,Paris\n99,2,York\n10,0,York\n"
    ran = run("predict model.json - --interval prediction", stdin=text)
    flags = ["", "missing", "missing", "missing", "unseen_level", "extrapolation", "extrapolation"]
    assert ran.cells.flag.tolist() == flags
    assert ran.frame.prediction.notna().tolist() == [True, False, False, False, False, True, False]
    assert ran.err == "Predicted 2 of 7 rows. Flagged: 3 missing, 1 unseen_level, 2 extrapolation.\n"


def test_one_row_with_names_in_another_case_and_order(run, saved):
    ran = run("predict model.json -", stdin="zip,CITY, A ,B\n007,York,10.0,2\n")
    assert ran.out.splitlines()[1].startswith("007,York,10.0,2,")
    assert_allclose(ran.frame.prediction, saved.predict(pd.DataFrame({"a": [10], "b": 2, "city": "York"})))


def test_a_column_with_no_value_at_all(run, saved):
    assert run("predict model.json -", stdin="a,b,city,y\n,2,,\n").cells.flag.tolist() == ["missing"]


def test_scores_go_to_stderr(run, saved, shops):
    shown = re.search(r"R² (\S+), RMSE (\S+), MAE (\S+)\.", run("predict model.json shops.csv").err)
    scorers = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    expected = [score(shops.y, saved.fittedvalues) for score in scorers]
    assert_allclose(list(map(float, shown.groups())), expected, rtol=1e-4)


def test_text_in_the_target_stops_only_its_score(run, saved):
    ran = run("predict model.json -", stdin="a,b,city,y\n10,2,York,21\n10,2,York,soon\n9,2,York,20\n")
    assert ran.frame.prediction.notna().all()
    assert "Scores on 2 rows" in ran.err and "'soon' on line 3" in ran.err


def test_text_in_a_predictor_writes_nothing(run, saved):
    text = "a,b,city\n10,2,York\nten,2,York\n"
    ran = run("predict model.json -", 3, stdin=text)
    assert "line 3" in ran.err and "'ten'" in ran.err and not ran.out
    Path("old.csv").write_text("old")
    run(
        "predict model.json - -o old.csv",
        3,
        stdin="a,b,city\n" + "10.5,2.5,York\n" * 300_000 + "ten,2,York\n",
    )
    assert Path("old.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "old.csv", "shops.csv"]


def test_training_steps_are_applied_to_new_rows(run, shops):
    coded = shops.assign(city=shops.city.map({"Hull": 1, "Leeds": 2, "York": 3}))
    coded.to_csv("coded.csv", index=False)
    steps = "--map city=1:H,2:L,3:Y --missing median --scale standard --na -1"
    run(f"fit coded.csv -t y -x a,city {steps} --save model.json")
    filled = pd.DataFrame({"a": shops.a.median(), "city": ["York"] * 2})
    theirs = smf.ols("y ~ a + city", shops).fit().predict(filled)
    assert_allclose(run("predict model.json -", stdin="a,city\n-1,3\n,3.0\n").frame.prediction, theirs)


def test_a_prediction_interval_needs_the_rows_weight(run, predicted):
    predicted("-t y -x a --weights w")
    assert "lacks 'w'" in run("predict model.json - --interval prediction", 3, stdin="a\n10\n").err
    run("predict model.json - --interval confidence", stdin="a\n10\n")
    ran = run("predict model.json - --interval prediction", stdin="a,w\n10,1\n10,\n10,0\n")
    assert ran.cells.flag.tolist() == ["", "missing", "missing"]
    assert ran.frame.prediction.nunique() == 1 and ran.frame.lower.count() == 1
    run("predict model.json - --interval prediction", 3, stdin="a,w\n10,1\n10,heavy\n")


@pytest.mark.parametrize("fit", ["-t y --model lasso", "-t size", "-t sold"])
def test_an_interval_that_does_not_exist_is_refused(run, predicted, fit):
    predicted(f"{fit} -x a")
    assert "--interval" in run("predict model.json shops.csv --interval prediction", 2).err


def test_absent_columns_are_named(run, saved):
    assert "lacks 'b' and 'city'" in run("predict model.json -", 3, stdin="a\n1\n").err


def test_one_column_does_not_stand_for_two(shops):
    report = regcli.fit(shops.rename(columns={"b": "A"}), formula="y ~ a + A")
    with pytest.raises(regcli.DataError, match="lacks 'A'"):
        regcli.predict(report, pd.DataFrame({"a": [1.0]}))


def test_predictions_can_be_predicted_again(run, saved):
    twice = run("predict model.json -", stdin=run("predict model.json shops.csv").out).frame
    assert twice.input_prediction.tolist() == twice.prediction.tolist()


def test_an_overflow_is_an_empty_flagged_prediction(run, predicted):
    predicted("-t visits -x a --model poisson")
    ran = run("predict model.json - --interval confidence", stdin="a,visits\n1e300,1\n")
    assert (ran.cells.prediction[0], ran.cells.flag[0]) == ("", "extrapolation")
