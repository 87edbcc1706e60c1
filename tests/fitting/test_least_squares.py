"""Least squares and its inference, against statsmodels and exact arithmetic."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.multivariate.manova import MANOVA

import regcli
from regcli.errors import DataError
from tests.fitting.tables import close, column, design, errors, estimates, note_ids, table

DATA = table()


def by_term(values):
    """Under regcli's names."""
    spelt = {"[T.": "[", "(Intercept)": "Intercept", "I(a ** 2)": "a^2", "I(a ** 3)": "a^3", "np.": ""}
    for old, new in spelt.items():
        values = values.rename(lambda name, old=old, new=new: name.replace(old, new))
    return values.rename(lambda name: ":".join(sorted(name.split(":"))))


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "terms",
    [
        "a + b + g + h",
        "a*b + a*h + g",
        "g*h",
        "a + I(a**2) + I(a**3) + log(c)*g",
        "I(a**2) + b",
        "a:b",
        "a + a:h",
        "a:g",
        "a + b - 1",
        "h + a - 1",
    ],
)
def test_a_formula_fits_as_in_statsmodels(terms, weights):
    report = regcli.fit(DATA, formula=f"y ~ {terms}", weights=weights)
    oracle = smf.wls(f"y ~ {terms}".replace("log", "np.log"), DATA, weights=DATA.w if weights else 1).fit()
    ours = by_term(report.frame().set_index("term"))
    low, high = oracle.conf_int().T.to_numpy()
    theirs = pd.DataFrame(
        {"estimate": oracle.params, "std_error": oracle.bse, "p_value": oracle.pvalues}
    ).assign(conf_low=low, conf_high=high)
    assert ours[theirs.columns].to_numpy() == close(by_term(theirs).loc[ours.index], 1e-7)
    metrics = report.metrics
    assert [metrics.rss, metrics.sigma**2, metrics.aic, metrics.bic] == close(
        [oracle.ssr, oracle.scale, oracle.aic, oracle.bic]
    )
    if terms != "h + a - 1":  # statsmodels finds the constant hidden in the dummies, and centres
        assert [metrics.r2, metrics.adj_r2, metrics.f] == close(
            [oracle.rsquared, oracle.rsquared_adj, oracle.fvalue]
        )


def test_anova_is_type_two_with_powers_as_one_term():
    def rss(terms):
        return smf.wls(f"y ~ {terms}", DATA, weights=DATA.w).fit().ssr

    report = regcli.fit(DATA, formula="y ~ a + a^2 + b + h + a:h", weights="w")
    additive = rss("a + I(a**2) + b + h")
    assert {row.term: row.sum_sq for row in report.anova} == pytest.approx(
        {
            "a": rss("b + h") - additive,
            "b": rss("a*h + I(a**2)") - report.metrics.rss,
            "h": rss("a + I(a**2) + b") - additive,
            "a:h": additive - report.metrics.rss,
        }
    )


@pytest.mark.parametrize(
    ("terms", "without"),
    [("a + b + s + h", "a + b + h"), ("a + b + s + s^2", "a + b + s^2"), ("h + u + a", "h + a")],
)
def test_the_later_of_dependent_columns_has_no_estimate(terms, without):
    data = DATA.assign(s=DATA.a - 2 * DATA.b + 7, u=(DATA.h == "u") * 3.0)
    report, reduced = (regcli.fit(data, formula=f"y ~ {each}", se="hc1") for each in (terms, without))
    kept = ~np.isnan(estimates(report))
    assert "aliased" in note_ids(report) and (~kept).sum() == 1
    assert estimates(report)[kept] == close(estimates(reduced))
    assert errors(report)[kept] == close(errors(reduced))


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("options", "kind", "settings"),
    [
        *(({"se": f"hc{k}"}, f"HC{k}", None) for k in range(4)),
        ({"se": "hac", "lags": 3}, "HAC", {"maxlags": 3, "use_correction": True}),
        ({"se": "hac", "time": "day"}, "HAC", {"maxlags": 4, "use_correction": True}),
        ({"cluster": "firm"}, "cluster", {"groups": DATA.firm}),
    ],
)
def test_robust_errors(options, kind, settings, weights):
    report = regcli.fit(DATA, formula="y ~ a + b + h", weights=weights, **options)
    data = DATA.sort_values("day") if "time" in options else DATA
    root = np.sqrt(data.w.to_numpy()) if weights else np.ones(len(data))
    model = sm.OLS(data.y * root, design(data, "a", "b", "h") * root[:, None])
    oracle = model.fit(cov_type=kind, cov_kwds=settings, use_t=True)
    assert errors(report) == close(oracle.bse)
    assert column(report.coefficients, "p_value") == close(oracle.pvalues, 1e-6)
    assert report.metrics.f == close(oracle.f_test(np.eye(9)[1:]).fvalue)
    assert report.anova[-1].p_value == close(oracle.f_test(np.eye(9)[3:]).pvalue, 1e-6)


def test_a_row_of_full_leverage_is_named():
    data = DATA.assign(g=np.where(DATA.index == 6, "z", DATA.g))
    report = regcli.fit(data, formula="y ~ a + g", se="hc3")
    assert "row 7" in next(note.message for note in report.notes if note.id == "full_leverage")
    assert errors(report)[:-1] == close(errors(regcli.fit(data.drop(6), formula="y ~ a + g", se="hc3")))


@pytest.mark.parametrize(
    ("name", "forward", "back", "slope"),
    [
        ("log", np.log, np.exp, 1 / DATA.pos),
        ("log1p", np.log1p, np.expm1, 1 / (1 + DATA.pos)),
        ("sqrt", np.sqrt, np.square, 0.5 / np.sqrt(DATA.pos)),
    ],
)
def test_a_transformed_target_has_a_jacobian_and_is_smeared(name, forward, back, slope):
    new = table(30, seed=1)
    report = regcli.fit(DATA, formula=f"{name}(pos) ~ a + b", test=new)
    oracle = sm.OLS(forward(DATA.pos), design(DATA, "a", "b")).fit()

    def smeared(rows):
        return back(np.add.outer(oracle.predict(design(rows, "a", "b")), oracle.resid.to_numpy())).mean(1)

    assert report.metrics.aic == close(oracle.aic - 2 * np.log(slope).sum())
    assert report.test.mse == close(np.mean((new.pos - smeared(new)) ** 2))
    rise = smeared(DATA.assign(a=DATA.a + 1e-4)) - smeared(DATA.assign(a=DATA.a - 1e-4))
    assert report.effects[0].estimate == close(rise.mean() / 2e-4, 1e-6)


@pytest.mark.parametrize(
    ("target", "model", "family"),
    [("y", "ols", "Gaussian"), ("flag", "logistic", "Binomial"), ("count", "poisson", "Poisson")],
)
def test_average_effects_and_their_errors(target, model, family):
    terms = "a*h + I(a**2) + log(c)"
    report = regcli.fit(DATA, formula=f"{target} ~ {terms}", model=model, scale="standard")
    formula = f"{target} ~ {terms}".replace("log", "np.log")
    oracle = smf.glm(formula, DATA, family=getattr(sm.families, family)()).fit(tol=1e-13)
    moves = {name: ({name: DATA[name] + 1e-5}, {name: DATA[name] - 1e-5}, 2e-5) for name in "ac"}
    moves["h[u]"] = ({"h": "u"}, {"h": "s"}, 1)
    effects = {row.term: row for row in report.effects}
    for name, (after, before, step) in moves.items():
        both = [oracle.get_prediction(DATA.assign(**each)) for each in (after, before)]
        x = [oracle._transform_predict_exog(DATA.assign(**each))[0] for each in (after, before)]
        slopes = [oracle.family.variance(each.predicted_mean) for each in both]
        gradient = (slopes[0] @ x[0] - slopes[1] @ x[1]) / step / len(DATA)
        assert effects[name].estimate == close((both[0].predicted - both[1].predicted).mean() / step, 1e-5)
        assert effects[name].std_error == close(
            (gradient @ oracle.cov_params().values @ gradient) ** 0.5, 1e-5
        )


def test_standardized_is_the_fit_of_standardised_columns():
    columns = design(DATA.assign(square=DATA.a**2), "a", "square", "h")[:, 1:]
    expected = np.linalg.lstsq((columns - columns.mean(0)) / columns.std(0), DATA.y / DATA.y.std(ddof=0))[0]
    assert column(regcli.fit(DATA, formula="y ~ a + a^2 + h").coefficients[1:], "standardized") == close(
        expected
    )


def test_estimated_weights_are_feasible_least_squares():
    x = design(DATA, "a", "b", "h")
    log_variance = sm.OLS(np.log(sm.OLS(DATA.y, x).fit().resid ** 2), x).fit().fittedvalues
    oracle = sm.WLS(DATA.y, x, weights=np.exp(-log_variance)).fit()
    report = regcli.fit(DATA, formula="y ~ a + b + h", weights="auto")
    assert [estimates(report), errors(report)] == close([oracle.params, oracle.bse])
    assert report.metrics.aic == close(oracle.aic)


def test_several_targets_and_manova():
    report = regcli.fit(DATA, target=["y", "y2"], features=["a", "b", "h"])
    fits = [sm.OLS(DATA[target], design(DATA, "a", "b", "h")).fit() for target in ("y", "y2")]
    assert errors(report) == close(np.concatenate([fit.bse for fit in fits]))
    assert [each.metrics.r2 for each in report.responses] == close([fit.rsquared for fit in fits])
    assert report.residual_correlations[0][1] == close(fits[0].resid.corr(fits[1].resid))
    oracle = MANOVA.from_formula("y + y2 ~ a + b + h", DATA).mv_test()
    for row in report.manova:
        wilks, pillai = oracle[row.term]["stat"].iloc[:2].to_numpy(dtype=float)
        assert [row.wilks, row.pillai, row.f, row.p_value] == close([wilks[0], pillai[0], *pillai[3:]], 1e-6)


def test_rows_of_no_weight_do_not_count():
    data = DATA.assign(w=DATA.w * (DATA.index >= 40))
    report, rest = (regcli.fit(each, formula="y ~ a", weights="w") for each in (data, data[40:]))
    assert report.metrics.n == 200 and errors(report) == close(errors(rest))


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (DATA.assign(w=-DATA.w), {"weights": "w"}, "negative"),
        (DATA.assign(y=1.0), {}, "constant"),
        (DATA.assign(c=DATA.c - 5), {}, "no log"),
        (DATA[:3], {}, "--model ridge"),
    ],
)
def test_unusable_data_is_refused_by_its_cause(data, options, cause):
    with pytest.raises(DataError, match=cause):
        regcli.fit(data, formula="y ~ a + log(c)", **options)


def exact_fit(columns, y):
    """The normal equations, in fractions."""
    x = np.array([[Fraction(value) for value in each] for each in [*columns, y]], dtype=object)
    system = x[:-1] @ x.T
    for k in range(len(system)):
        pivot = system[k] / system[k, k]
        system = system - np.outer(system[:, k], pivot)
        system[k] = pivot
    return system[:, -1].astype(float)


@pytest.mark.parametrize(
    ("x", "degree", "noise"),
    [(np.arange(21.0), 5, 0), (np.arange(21.0), 5, 1e7), (np.linspace(-8.8, -3.1, 82), 10, 1e4)],
    ids=["exact quintic", "noisy quintic", "degree ten away from zero"],
)
def test_hard_polynomials_keep_ten_digits(x, degree, noise):
    y = np.polyval(np.ones(degree + 1), x) + np.round(noise * np.random.default_rng(0).normal(size=len(x)))
    report = regcli.fit(pd.DataFrame({"x": x, "y": y}), target="y", features="x", degree=degree)
    powers = [[Fraction(value) ** power for value in x] for power in range(degree + 1)]
    assert estimates(report) == close(exact_fit(powers, y), 1e-10)


def test_longley_keeps_twelve_digits():
    data = sm.datasets.longley.load_pandas().data
    names = list(data.columns[1:])
    report = regcli.fit(data, target="TOTEMP", features=names)
    assert estimates(report) == close(exact_fit(design(data, *names).T, data.TOTEMP), 1e-12)


@pytest.mark.parametrize(
    ("solver", "rel"),
    [("qr", 1e-10), ("normal", 1e-9), ("newton", 1e-9), ("gd", 1e-4), ("sgd", 0.05), ("minibatch", 0.05)],
)
def test_every_solver_reaches_the_optimum(solver, rel):
    report = regcli.fit(DATA, formula="y ~ a + b", weights="w", solver=solver)
    assert estimates(report) == close(sm.WLS(DATA.y, design(DATA, "a", "b"), DATA.w).fit().params, rel)
    assert report.model.converged


def test_solvers_own_up_to_failure():
    short = regcli.fit(DATA, formula="y ~ a + b", solver="gd", epochs=2, learning_rate=0.01)
    assert not short.model.converged and "not_converged" in note_ids(short) and short.solver.distance > 0.5
    with pytest.raises(DataError, match="diverged"):
        regcli.fit(DATA, formula="y ~ a + b", solver="gd", learning_rate=50)
    with pytest.raises(DataError, match="normal equations"):
        regcli.fit(DATA.assign(b=DATA.a + 1e-6 * DATA.b), formula="y ~ a + b", solver="normal")


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y ~ a + h", "se": "hc3", "weights": "w"},
        {"formula": "y ~ a + b", "model": "lasso", "alpha": 0.1},
        {"formula": "y ~ a + b", "model": "huber", "scale": "standard"},
        {"formula": "kind ~ a + b"},
    ],
)
def test_each_group_is_fitted_as_if_alone(options):
    data = DATA[(DATA.g != "p") | ((DATA.h != "s") & (DATA.kind != "k2"))]
    report = regcli.fit(data, by="g", **options)
    alone = [regcli.fit(rows, **options) for _, rows in data.groupby("g")]
    assert estimates(report) == close(np.concatenate([estimates(each) for each in alone]), 1e-6)
    assert errors(report) == close(np.concatenate([errors(each) for each in alone]), 1e-6)


def test_a_group_with_another_reference_class_says_so():
    report = regcli.fit(DATA[(DATA.g != "p") | (DATA.kind != "k0")], formula="kind ~ a", by="g")
    assert (report.model.classes, report.model.event) == (("k0", "k1", "k2"), None)
    assert any("k1 as its reference" in note.message for note in report.notes)


def test_a_group_that_cannot_be_fitted_does_not_stop_the_rest():
    data = DATA.assign(flag=DATA.flag * (DATA.g != "p"))
    first, *others = regcli.fit(data, formula="flag ~ a", model="logistic", by="g").groups
    assert "constant" in first.error and all(each.metrics for each in others)


@pytest.mark.parametrize("formula", ["y ~ a + g + b", "y ~ g - 1"])
def test_anova_of_a_category_with_many_levels(formula):
    rng = np.random.default_rng(0)
    codes, (a, noise) = np.arange(1800) % 520, rng.normal(size=(2, 1800))
    data = pd.DataFrame({"a": a + codes / 100, "g": [f"g{code}" for code in codes], "b": codes % 2 * 1.5})
    data["y"], data["w"] = 50 + a + np.sin(codes) + noise, rng.uniform(1, 2, 1800)
    data["b"] += rng.normal(size=1800)
    row = next(row for row in regcli.fit(data, formula=formula, weights="w").anova if row.term == "g")
    oracle = sm.stats.anova_lm(smf.wls(formula, data, weights=data.w).fit(), typ=2).loc["g"]
    assert (row.df, row.sum_sq, row.f) == pytest.approx((oracle.df, oracle.sum_sq, oracle.F), rel=1e-9)


@pytest.mark.filterwarnings("error")
def test_an_empty_target_is_refused_without_a_numpy_warning():
    with pytest.raises(DataError, match="no row left"):
        regcli.fit(DATA[["a", "b"]].assign(y=np.nan), target="y")
