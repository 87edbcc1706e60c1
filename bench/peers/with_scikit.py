"""Peers with scikit-learn's interface, reading by polars. Each imports only what it uses."""

from typing import Any

import numpy as np
from with_polars import predictors, read

FOLDS = 10


def _arrays(file: str) -> tuple[np.ndarray, np.ndarray]:
    frame = read(file)
    return frame.select(predictors(frame)).to_numpy(writable=True), frame["y"].to_numpy()


def _slopes(model: Any, file: str) -> np.ndarray:
    """Fit on standardised columns, and give x1's slope in its own unit for each output."""
    x, y = _arrays(file)
    x -= x.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
    x /= spread
    return np.atleast_2d(model.fit(x, y).coef_)[:, 0] / spread[0]


def _glm(family: str, file: str) -> np.ndarray:
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(family=family, alpha=0).fit(*_arrays(file)).coef_[:1]


def logistic(file: str) -> np.ndarray:
    return _glm("binomial", file)


def poisson(file: str) -> np.ndarray:
    return _glm("poisson", file)


def lasso(file: str) -> np.ndarray:
    from sklearn.linear_model import LassoCV

    return _slopes(LassoCV(cv=FOLDS, n_jobs=-1), file)


def elasticnet(file: str) -> np.ndarray:
    from sklearn.linear_model import ElasticNetCV

    return _slopes(ElasticNetCV(cv=FOLDS, n_jobs=-1, eps=1e-5), file)


def ridge(file: str) -> np.ndarray:
    from sklearn.linear_model import RidgeCV

    return _slopes(RidgeCV(alphas=np.geomspace(0.01, 1e6, 20)), file)


def softmax(file: str) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    slopes = _slopes(LogisticRegression(C=np.inf), file)
    return slopes[1:2] - slopes[0]


def sgd(file: str) -> np.ndarray:
    from sklearn.linear_model import SGDRegressor

    return _slopes(SGDRegressor(penalty=None, random_state=0), file)


def theil_sen(file: str) -> list[float]:
    from scipy.stats import theilslopes

    x, y = _arrays(file)
    return [theilslopes(y, x[:, 0]).slope]


def degrees(file: str) -> list[float]:
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import KFold, cross_val_score

    x, y = _arrays(file)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    folds, powers, errors = KFold(FOLDS, shuffle=True, random_state=0), [], []
    for _ in range(4):
        powers.append(powers[-1] * x if powers else x)
        scores = cross_val_score(
            LinearRegression(), np.hstack(powers), y, cv=folds, scoring="neg_mean_squared_error", n_jobs=-1
        )
        errors.append(np.sqrt(-scores.mean()))
    return [min(errors)]
