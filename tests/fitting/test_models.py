"""Penalised, generalised and robust models, against scikit-learn, statsmodels and scipy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from sklearn import linear_model, metrics

import regcli
from regcli.errors import DataError
from tests.fitting.tables import close, column, design, errors, estimates, note_ids, shuffled_splits, table

DATA = table()
X = design(DATA, "a", "b", "h")
GLMS = {
    "logistic": ("flag", sm.families.Binomial(), {}),
    "poisson": ("count", sm.families.Poisson(), {"exposure": "t"}),
}


def penalised(estimator, x, y, weights=None):
    """The estimator's coefficients on standardised columns, in the original units."""
    mean = np.average(x, axis=0, weights=weights)
    sd = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=weights))
    estimator.fit((x - mean) / sd, y, sample_weight=weights)
    slopes = np.atleast_2d(estimator.coef_) / sd
    return np.column_stack([estimator.intercept_ - slopes @ mean, slopes]).squeeze()


def net(alpha, ratio, rows):
    if ratio == 0:
        return linear_model.Ridge(alpha * rows)
    return linear_model.ElasticNet(alpha, l1_ratio=ratio, tol=1e-13, max_iter=10**6)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(("model", "ratio"), [("ridge", 0), ("lasso", 1), ("elasticnet", 0.5)])
def test_penalised_least_squares(model, ratio, weights):
    options = {"target": "y", "features": ["a", "b", "h"], "degree": 2, "weights": weights}
    report = regcli.fit(DATA, model=model, alpha=0.05, **options)
    x = design(DATA.assign(a2=DATA.a**2, b2=DATA.b**2), "a", "a2", "b", "b2", "h")[:, 1:]
    expected = penalised(net(0.05, ratio, len(x)), x, DATA.y, DATA.w / DATA.w.mean() if weights else None)
    assert estimates(report) == close(expected, 1e-6)
    assert np.array_equal(estimates(report) == 0, expected == 0)
    assert report.metrics.aic is None and all(row.p_value is None for row in report.coefficients)


@pytest.mark.parametrize(("model", "ratio"), [("ridge", 0), ("lasso", 1), ("elasticnet", 0.5)])
def test_more_columns_than_rows(model, ratio):
    values = np.random.default_rng(0).normal(size=(5, 105))
    data = pd.DataFrame(values).add_prefix("x")
    report = regcli.fit(data, target="x0", model=model, alpha=0.1)
    assert estimates(report) == close(penalised(net(0.1, ratio, 5), values[:, 1:], values[:, 0]), 1e-6)
    assert regcli.fit(data, target="x0", model=model).model.alpha > 0


@pytest.mark.parametrize(
    ("model", "target", "estimator", "loss"),
    [
        ("lasso", "y", lambda alpha, n: net(alpha, 1, n), lambda y, eta: (y - eta) ** 2),
        ("ridge", "y", lambda alpha, n: net(alpha, 0, n), lambda y, eta: (y - eta) ** 2),
        (
            "logistic",
            "flag",
            lambda alpha, n: linear_model.LogisticRegression(C=1 / (alpha * n), solver="newton-cholesky"),
            lambda y, eta: np.logaddexp(0, eta) - y * eta,
        ),
    ],
)
def test_a_tuned_alpha_has_the_least_held_out_loss(model, target, estimator, loss):
    def held_out(alpha):
        total = 0
        for train, held in shuffled_splits(DATA, 10):
            b = penalised(estimator(alpha, len(train)), X[train.index, 1:], train[target])
            total += loss(held[target], X[held.index] @ b).sum()
        return total

    ridge = {"l1_ratio": 0} if model == "logistic" else {}
    alpha = regcli.fit(DATA, formula=f"{target} ~ a + b + h", model=model, alpha="auto", **ridge).model.alpha
    assert held_out(alpha) <= 1.0001 * min(held_out(alpha * factor) for factor in (0.1, 0.5, 2, 10))


@pytest.mark.parametrize("twin", [0, 1e-6], ids=["one pass", "refined"])
def test_a_column_constant_in_a_fold_does_not_spoil_the_tuning(twin):
    data = DATA[:60].assign(
        rare=lambda rows: (rows.index == 7) * 517.3,
        h=lambda rows: rows.h.mask(rows.index == 9, "lone"),
        c=lambda rows: rows.a + twin * rows.c if twin else rows.c,
    )
    x = design(data, "a", "c", "b", "h", "rare")

    def held_out(alpha):
        total = 0
        for train, held in shuffled_splits(data, 10):
            live = np.append(True, np.ptp(x[train.index, 1:], axis=0) > 0)
            b = penalised(net(alpha, 0, len(train)), x[train.index][:, live][:, 1:], train.y)
            total += np.sum((held.y - x[held.index][:, live] @ b) ** 2)
        return total

    alpha = regcli.fit(data, formula="y ~ a + c + b + h + rare", model="ridge").model.alpha
    assert held_out(alpha) <= 1.001 * min(map(held_out, (0.01, 0.1, 0.3, 1, 10)))


def glm(model, weights, **options):
    target, family, more = GLMS[model]
    report = regcli.fit(
        DATA, formula=f"{target} ~ a + b + h", model=model, weights=weights, **more, **options
    )
    exposure, mass = DATA.t if more else None, DATA.w if weights else None
    return report, sm.GLM(DATA[target], X, family, exposure=exposure, freq_weights=mass).fit(tol=1e-13)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("model", GLMS)
def test_generalised_models(model, weights):
    report, oracle = glm(model, weights, se="classical")
    found = report.metrics
    assert [estimates(report), errors(report)] == close([oracle.params, oracle.bse], 1e-6)
    assert column(report.coefficients, "p_value") == close(oracle.pvalues, 1e-5)
    assert column(report.coefficients, "ratio") == close(np.exp(oracle.params))
    assert [found.deviance, found.null_deviance, found.aic] == close(
        [oracle.deviance, oracle.null_deviance, oracle.aic]
    )
    assert report.anova[-1].chi2 == close(oracle.wald_test(np.eye(9)[3:], scalar=True).statistic, 1e-6)
    if model == "logistic":
        p, mass = oracle.fittedvalues, DATA.w if weights else None
        assert found.auc == close(metrics.roc_auc_score(DATA.flag, p, sample_weight=mass))
        assert found.log_loss == close(metrics.log_loss(DATA.flag, p, sample_weight=mass))
        assert found.accuracy == close(metrics.accuracy_score(DATA.flag, p > 0.5, sample_weight=mass))
        assert np.array_equal(report.confusion, metrics.confusion_matrix(DATA.flag, p > 0.5))


@pytest.mark.parametrize("se", ["hc0", "hc1", "hc2", "hc3", "hac", "cluster"])
@pytest.mark.parametrize("model", GLMS)
def test_robust_errors_of_generalised_models(model, se):
    more = {"hac": {"lags": 1}, "cluster": {"cluster": "firm"}}.get(se, {})
    report, oracle = glm(model, "w", se=se, **more)
    (n, k), mean, w = X.shape, oracle.mu, DATA.w.to_numpy()
    bread, scores = oracle.cov_params().to_numpy(), X * (w * (oracle.model.endog - mean))[:, None]
    leverage = w * oracle.family.variance(mean) * np.einsum("ij,jk,ik->i", X, bread, X)
    same_firm = np.equal.outer(*[DATA.firm.to_numpy()] * 2)
    pairs = {
        "hc0": np.eye(n),
        "hc1": np.eye(n) * n / (n - k),
        "hc2": np.diag(1 / (1 - leverage)),
        "hc3": np.diag(1 / (1 - leverage) ** 2),
        "hac": (np.eye(n) + (np.eye(n, k=1) + np.eye(n, k=-1)) / 2) * n / (n - k),
        "cluster": same_firm * 12 / 11 * (n - 1) / (n - k),
    }
    assert errors(report) == close(np.sqrt(np.diag(bread @ scores.T @ pairs[se] @ scores @ bread)), 1e-6)


def test_overdispersed_counts_get_robust_errors():
    data = DATA.assign(count=DATA["count"] * 9)
    report = regcli.fit(data, formula="count ~ a + b + h", model="poisson")
    oracle = sm.GLM(data["count"], X, sm.families.Poisson()).fit(cov_type="HC0", tol=1e-13)
    assert report.metrics.dispersion == close(oracle.pearson_chi2 / oracle.df_resid)
    assert "overdispersed" in note_ids(report) and errors(report) == close(oracle.bse, 1e-6)


@pytest.mark.parametrize(("se", "kind"), [(None, "nonrobust"), ("hc0", "HC0")])
def test_softmax(se, kind):
    report = regcli.fit(DATA, formula="kind ~ a + b + h", se=se)
    oracle = sm.MNLogit(DATA.kind.str[1].astype(int).to_numpy(), X).fit(disp=0, cov_type=kind)
    assert [estimates(report), errors(report)] == close([oracle.params.T.ravel(), oracle.bse.T.ravel()], 1e-6)
    assert report.metrics.bic == close(oracle.bic)


@pytest.mark.parametrize("ratio", [0, 0.5, 1])
@pytest.mark.parametrize(("model", "target"), [("logistic", "flag"), ("softmax", "kind")])
def test_penalised_classifiers(model, target, ratio):
    options = {"model": model, "alpha": 0.02, "l1_ratio": ratio, "weights": "w"}
    report = regcli.fit(DATA, formula=f"{target} ~ a + b + h", **options)
    estimator = linear_model.LogisticRegression(
        C=1 / (0.02 * DATA.w.sum()), l1_ratio=ratio, solver="saga", tol=1e-10, max_iter=10**4, random_state=0
    )
    expected = penalised(estimator, X[:, 1:], DATA[target], DATA.w)
    assert estimates(report) == close(
        expected if model == "logistic" else (expected - expected[0])[1:].ravel(), 1e-5
    )


def test_penalised_poisson_with_exposure():
    options = {"model": "poisson", "exposure": "t", "alpha": 0.3, "l1_ratio": 0}
    b = estimates(regcli.fit(DATA, formula="count ~ a + b + h", **options))
    gradient = X.T @ (DATA.t * np.exp(X @ b) - DATA["count"]) / len(X) + 0.3 * X.var(axis=0) * b
    assert np.abs(gradient).max() < 1e-9


@pytest.mark.parametrize(
    ("model", "data", "culprit"),
    [
        ("logistic", DATA.assign(flag=(DATA.b > 0) * 1), "b separates"),
        ("logistic", DATA.assign(flag=DATA.flag * (DATA.h != "u")), r"h\[u\] separates"),
        ("poisson", DATA.assign(flag=DATA["count"] * (DATA.h != "u")), r"h\[u\] separates"),
    ],
)
def test_separation_is_named_and_a_penalty_cures_it(model, data, culprit):
    with pytest.raises(DataError, match=f"{culprit}.*--alpha"):
        regcli.fit(data, formula="flag ~ a + b + h", model=model)
    assert regcli.fit(data, formula="flag ~ a + b + h", model=model, alpha="auto").model.converged


@pytest.mark.parametrize(("solver", "rel"), [("newton", 1e-8), ("gd", 1e-3), ("minibatch", 0.1)])
def test_logistic_solvers(solver, rel):
    report = regcli.fit(DATA, formula="flag ~ a + b", model="logistic", solver=solver)
    assert estimates(report) == close(sm.Logit(DATA.flag, X[:, :3]).fit(disp=0).params, rel)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("options", "q"), [({"model": "lad"}, 0.5), ({"model": "quantile", "quantile": 0.9}, 0.9)]
)
def test_quantiles_reach_the_optimum(options, q, weights):
    report = regcli.fit(DATA, formula="y ~ a + b + h", weights=weights, **options)
    w = DATA.w.to_numpy() if weights else np.ones(len(X))
    dual = optimize.linprog(-DATA.y, A_eq=X.T, b_eq=np.zeros(9), bounds=np.outer(w, [q - 1, q]))
    reached = metrics.mean_pinball_loss(DATA.y, X @ estimates(report), alpha=q, sample_weight=w)
    assert [report.metrics.loss, reached] == close([-dual.fun / w.sum()] * 2)


def test_huber():
    report = regcli.fit(DATA, formula="y ~ a + b + h", model="huber")
    oracle = sm.RLM(DATA.y, X).fit(conv="coefs", tol=1e-12)
    assert [estimates(report), errors(report)] == close([oracle.params, oracle.bse], 1e-4)


def test_theil_sen():
    intercept, slope = regcli.fit(DATA, formula="y ~ a", model="theil-sen").coefficients
    oracle = stats.theilslopes(DATA.y, DATA.a, method="joint")
    assert [slope.estimate, intercept.estimate, slope.conf_low, slope.conf_high] == close(oracle)
