"""The scripts that an analyst would write with pandas, statsmodels and seaborn."""

from typing import Any

import pandas as pd

PAIR_PLOT_ROWS, PAIR_PLOT_COLUMNS = 2000, 5


def _fit(file: str) -> Any:
    from statsmodels.api import OLS, add_constant

    frame = pd.read_csv(file, engine="pyarrow")
    return OLS(frame.pop("y"), add_constant(frame)).fit()


def ols(file: str) -> list[float]:
    fit = _fit(file)
    print(fit.summary())
    return [fit.params["x1"]]


def diagnose(file: str) -> list[float]:
    """The tests, and one page of six plots."""
    from matplotlib.figure import Figure
    from scipy.stats import probplot, shapiro
    from statsmodels.stats import diagnostic, stattools
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    fit = _fit(file)
    x, errors, influence = fit.model.exog, fit.resid, fit.get_influence()
    print(diagnostic.linear_reset(fit, use_f=True), diagnostic.het_breuschpagan(errors, x))
    print(diagnostic.acorr_breusch_godfrey(fit, nlags=1), stattools.durbin_watson(errors))
    print(stattools.jarque_bera(errors), shapiro(errors), influence.cooks_distance[0].max())
    figure, standard = Figure(figsize=(12, 8)), influence.resid_studentized_internal
    axes = figure.subplots(2, 3).ravel()
    axes[0].scatter(fit.fittedvalues, errors)
    probplot(standard, plot=axes[1])
    axes[2].scatter(fit.fittedvalues, abs(standard) ** 0.5)
    axes[3].scatter(influence.hat_matrix_diag, standard)
    axes[4].plot(errors)
    axes[5].barh(fit.params.index[1:], [variance_inflation_factor(x, at) for at in range(1, x.shape[1])])
    figure.savefig("diagnose.png")
    return [fit.params["x1"]]


def explore(file: str) -> list[float]:
    import seaborn
    from matplotlib.figure import Figure

    frame = pd.read_csv(file, engine="pyarrow")
    pearson = frame.corr()
    print(frame.describe(), frame.isna().sum(), frame.nunique(), frame.corr("spearman"))
    panels = {
        "distributions": lambda name, ax: seaborn.histplot(frame[name], bins=40, ax=ax),
        "boxes": lambda name, ax: seaborn.boxplot(x=frame[name], ax=ax),
        "target": lambda name, ax: ax.hexbin(frame[name], frame["y"], gridsize=40),
    }
    for title, draw in panels.items():
        figure = Figure(figsize=(15, 12))
        for name, ax in zip(frame, figure.subplots(5, 5).flat, strict=False):
            draw(name, ax)
        figure.savefig(f"{title}.png")
    seaborn.heatmap(pearson, ax=Figure().subplots()).figure.savefig("correlations.png")
    seaborn.pairplot(frame.iloc[:PAIR_PLOT_ROWS, :PAIR_PLOT_COLUMNS]).savefig("pairs.png")
    return [frame["x1"].mean(), pearson.loc["x1", "y"]]
