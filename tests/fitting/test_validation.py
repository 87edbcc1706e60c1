"""Held-out scores and selection: each shortcut against refitting from scratch."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import feature_selection, linear_model, metrics, model_selection

import regcli
from regcli.design.view import Chunk
from regcli.errors import UsageError
from regcli.fitting.folds import shuffled_folds
from tests.fitting.tables import (
    close,
    design,
    estimates,
    least_squares,
    note_ids,
    pooled_rmse,
    shuffled_splits,
    table,
)

DATA = table()
FORMULA, PREDICT = "y ~ a + b + h", least_squares("a", "b", "h")


@pytest.mark.parametrize("size", [0.25, 31])
def test_the_test_rows_are_scikit_learns(size):
    train, held = model_selection.train_test_split(DATA, test_size=size, random_state=7)
    predicted = PREDICT(train, held)
    expected = [
        len(held),
        metrics.r2_score(held.y, predicted),
        metrics.mean_absolute_error(held.y, predicted),
    ]
    for report in (
        regcli.fit(DATA, formula=FORMULA, test_size=size, seed=7),
        regcli.fit(train, formula=FORMULA, test=held),
    ):
        assert [report.test.n, report.test.r2, report.test.mae] == close(expected)


def test_with_time_the_latest_rows_are_held_out():
    rows = DATA.sort_values("day")
    report = regcli.fit(DATA, formula=FORMULA, test_size=40, time="day")
    assert report.test.rmse == close(pooled_rmse([(rows[:200], rows[200:])], PREDICT))


def test_shuffled_folds_are_balanced_and_pooled():
    splits = shuffled_splits(DATA, 7, seed=3)
    assert {len(held) for _, held in splits} == {34, 35}
    assert regcli.fit(DATA, formula=FORMULA, cv=7, seed=3).cv.rmse == close(pooled_rmse(splits, PREDICT))


@pytest.mark.parametrize(
    ("rows", "folds"),
    [
        (range(12), [0, 2, 3, 1, 4, 3, 1, 0, 2, 4, 4, 2]),
        ([11, 3, 6], [2, 1, 1]),
        ([1_000_003, 1_000_004, 1_000_011, 1_000_050], [1, 0, 1, 0]),
        ([], []),
    ],
)
def test_a_seed_gives_each_row_the_same_fold_in_every_version(rows, folds):
    chunk = Chunk(np.array(rows, np.intp), {}, np.empty((0, 0)), {})
    assert shuffled_folds(5, seed=0).assign(chunk).tolist() == folds


def test_forward_folds_train_on_the_past():
    rows = DATA.sort_values("day")
    splits = [(rows.iloc[i], rows.iloc[j]) for i, j in model_selection.TimeSeriesSplit(3).split(rows)]
    assert regcli.fit(DATA, formula=FORMULA, cv=3, time="day").cv.rmse == close(pooled_rmse(splits, PREDICT))


@pytest.mark.parametrize("cv", [12, "loo"])
def test_groups_are_held_out_whole(cv):
    splits = [(DATA[DATA.firm != firm], held) for firm, held in DATA.groupby("firm")]
    assert regcli.fit(DATA, formula=FORMULA, cv=cv, group="firm").cv.rmse == close(
        pooled_rmse(splits, PREDICT)
    )


@pytest.mark.parametrize("cv", [5, "loo"])
def test_a_level_unseen_in_training_gets_the_mean_effect(cv):
    data = DATA[:60].assign(h=lambda rows: rows.h.where(rows.index != 9, "lone"))

    def predict(train, held):
        x, new = design(train, "a", "b", "h"), design(held, "a", "b", "h", like=train)
        new[~held.h.isin(train.h), 3:] = x[:, 3:].mean(axis=0)
        return new @ sm.WLS(train.y, x, train.w).fit().params

    splits = shuffled_splits(data, len(data) if cv == "loo" else cv)
    squares = sum(held.w @ (held.y - predict(train, held)) ** 2 for train, held in splits)
    report = regcli.fit(data, formula=FORMULA, cv=cv, weights="w")
    assert report.cv.mse == close(squares / data.w.sum()) and report.cv.unseen == 1


@pytest.mark.parametrize("outliers", ["clip", "drop"])
def test_fences_fills_and_scales_are_learned_in_each_fold(outliers):
    data = DATA.assign(a=np.exp(DATA.a).where(DATA.index % 9 > 0))

    def predict(train, held):
        low, high = train.a.quantile([0.25, 0.75])
        low, high = low - 1.5 * (high - low), high + 1.5 * (high - low)
        if outliers == "drop":
            train = train[~((train.a < low) | (train.a > high))]
        else:
            train, held = (rows.assign(a=rows.a.clip(low, high)) for rows in (train, held))
        return least_squares("a")(*(rows.fillna(train.a.median()) for rows in (train, held)))

    report = regcli.fit(data, formula="y ~ a", cv=4, missing="median", outliers=outliers, scale="minmax")
    assert report.cv.rmse == close(pooled_rmse(shuffled_splits(data, 4), predict))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("pos", {"formula": "log(pos) ~ a + h"}),
        ("y", {"formula": "y ~ a + g - 1"}),
        ("y", {"formula": FORMULA, "weights": "auto"}),
        ("y", {"formula": "y ~ a + a^2 + h", "model": "lasso", "alpha": 0.05}),
        ("y", {"formula": FORMULA, "model": "huber"}),
        ("y", {"formula": "y ~ a + b + c + t + h", "select": "stepwise"}),
        ("count", {"formula": "count ~ a + h", "model": "poisson", "exposure": "t"}),
        ("flag", {"formula": "flag ~ a + h", "model": "logistic"}),
        ("kind", {"formula": "kind ~ a + b"}),
    ],
)
def test_cross_validation_repeats_the_whole_fit(target, options):
    score = "log_loss" if target in ("flag", "kind") else "mse"
    folds = [regcli.fit(train, test=held, **options).test for train, held in shuffled_splits(DATA, 3)]
    expected = np.mean([getattr(fold, score) for fold in folds])
    assert getattr(regcli.fit(DATA, cv=3, **options).cv, score) == close(expected, 1e-7)


@pytest.mark.parametrize("options", [{}, {"scale": "standard"}, {"alpha": 0.1, "missing": "mean"}])
def test_a_class_that_a_fold_lacks_is_still_scored(options):
    data = DATA.assign(kind=DATA.kind.mask(DATA.day > 460, "late"))
    report = regcli.fit(data, formula="kind ~ a", cv=2, time="day", **options)
    assert report.cv.n == 160 and report.cv.log_loss > report.metrics.log_loss
    assert "not_converged" in note_ids(report)


def searched(terms, method, criterion):
    """Greedy search by refitting. `a:b` needs a and b."""
    inside = set() if method == "forward" else set(terms)
    while True:
        moves = [term for term in terms if method == "stepwise" or (term in inside) == (method == "backward")]
        sets = [inside, *(inside ^ {term} for term in moves)]
        best = min((each for each in sets if "a:b" not in each or {"a", "b"} <= each), key=criterion)
        if best is inside:
            return inside, criterion(inside)
        inside = best


@pytest.mark.parametrize(
    ("method", "measure", "target", "intercept"),
    [
        ("stepwise", "aic", "y", "1"),
        ("forward", "bic", "y", "1"),
        ("backward", "bic", "y2", "1"),
        ("backward", "bic", "y2", "0"),
        ("stepwise", "aic", "flag", "1"),
        ("forward", "aic", "count", "1"),
    ],
)
def test_a_search_ends_where_refitting_does(method, measure, target, intercept):
    model, oracle = {"flag": ("logistic", smf.logit), "count": ("poisson", smf.poisson)}.get(
        target, ("ols", smf.ols)
    )
    terms = ["a", "b", "c", "h", "g", "a:b"]

    def criterion(inside):
        return getattr(
            oracle(f"{target} ~ {' + '.join([intercept, *sorted(inside)])}", DATA).fit(disp=0), measure
        )

    formula = f"{target} ~ {' + '.join(terms)}{' - 1' * (intercept == '0')}"
    report = regcli.fit(DATA, formula=formula, model=model, select=method, criterion=measure)
    kept, least = searched(terms, method, criterion)
    assert set(report.model.formula.removesuffix(" - 1").split(" ~ ")[1].split(" + ")) == kept
    assert [report.selection[-1].value, getattr(report.metrics, measure)] == close([least, least])
    assert "selected" in note_ids(report) and all(row.p_value is None for row in report.coefficients)


def test_a_search_sees_through_dependent_columns():
    data = DATA.assign(s=DATA.a + DATA.b, u=(DATA.h == "u") * 1.0)
    report = regcli.fit(data, formula="y ~ a + b + s + h + u + c", select="stepwise")
    assert "aliased" not in note_ids(report)
    assert report.selection[-1].value == close(smf.ols(report.model.formula, data).fit().aic)


def test_rfe_is_scikit_learns_on_standardised_columns():
    x = DATA[["a", "b", "c", "t", "w", "day"]]
    oracle = feature_selection.RFE(linear_model.LinearRegression(), n_features_to_select=3)
    kept = oracle.fit(x / x.std(), DATA.y).get_feature_names_out()
    assert regcli.fit(DATA, target="y", features=list(x), select="rfe", keep=3).model.features == tuple(kept)


def test_max_vif_drops_the_worst_and_repeats():
    data = DATA.assign(s=DATA.a + DATA.b + 0.1 * DATA.t, r=DATA.c + 0.5 * DATA.w)
    names, dropped = ["a", "b", "c", "s", "r"], []
    while (vifs := np.diag(np.linalg.inv(data[names].corr()))).max() > 5:
        dropped.append((names.pop(vifs.argmax()), close(vifs.max())))
    report = regcli.fit(data, formula="y ~ a + b + c + s + r", max_vif=5)
    assert [(step.term, step.value) for step in report.selection] == dropped and len(dropped) == 2


def test_degree_auto_takes_the_simplest_within_one_error():
    data = DATA.assign(y=np.sin(DATA.c / 1.5) + 0.2 * DATA.b)

    def losses(degree):
        fits = [(np.polyfit(train.c, train.y, degree), held) for train, held in shuffled_splits(data, 10)]
        return np.array([np.mean((held.y - np.polyval(fit, held.c)) ** 2) for fit, held in fits])

    every = [losses(degree) for degree in range(1, 7)]
    least = min(every, key=np.mean)
    degree = 1 + [each.mean() <= least.mean() + least.std(ddof=1) / 10**0.5 for each in every].index(True)
    report = regcli.fit(data, target="y", features="c", degree="auto")
    assert [step.value for step in report.selection] == close([each.mean() ** 0.5 for each in every])
    assert estimates(report) == close(np.polyfit(data.c, data.y, degree)[::-1])


def test_a_quantiles_degree_is_chosen_by_its_own_loss():
    """The mean is a line and the upper quantile a parabola."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 400)
    data = pd.DataFrame({"x": x, "y": x + (0.1 + 3 * x**2) * rng.normal(size=400)})
    assert regcli.fit(data, target="y", model="quantile", quantile=0.9, degree="auto").model.degree > 1


def test_selection_earns_no_credit_from_noise():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 31))).add_prefix("x")
    report = regcli.fit(data, target="x0", select="forward", cv=5)
    assert report.metrics.r2 > 0.2 and report.cv.r2 < 0


def test_too_many_refits_are_refused():
    with pytest.raises(UsageError, match="--cv 10"):
        regcli.fit(table(600), formula=FORMULA, select="forward", cv="loo")
