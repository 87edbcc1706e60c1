"""The report of `fit`. A figure that does not exist is None."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Literal

from regcli.report.base import IN_JSON_IF_SET, NOT_IN_JSON, Report

if TYPE_CHECKING:
    from regcli.model import Model


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    kind: str
    formula: str
    targets: tuple[str, ...]  # as modelled, such as log(price)
    features: tuple[str, ...]
    intercept: bool  # without one, R² is uncentred
    degree: int
    weights: str | None = None
    exposure: str | None = None
    alpha: float | None = None
    l1_ratio: float | None = None
    quantile: float | None = None
    converged: bool = True
    event: str | None = None
    classes: tuple[str, ...] = ()
    errors: str | None = None  # how the standard errors were found, in words
    statistic: Literal["t", "z"] | None = None
    level: float = 0.95


@dataclass(frozen=True, kw_only=True)
class Coefficient:
    group: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    response: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    class_: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    term: str
    estimate: float | None  # None for an aliased column
    std_error: float | None = None
    statistic: float | None = None
    p_value: float | None = None
    conf_low: float | None = None
    conf_high: float | None = None
    standardized: float | None = None
    ratio: float | None = field(default=None, metadata=IN_JSON_IF_SET)  # exp(estimate): odds or rate


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """Figures of the fit on its own rows."""

    n: int
    df_model: int | None = None
    df_residual: int | None = None
    r2: float | None = None
    adj_r2: float | None = None
    rmse: float | None = None
    mse: float | None = None
    rss: float | None = None
    sigma: float | None = None
    f: float | None = None
    f_p_value: float | None = None
    log_likelihood: float | None = None
    aic: float | None = None
    bic: float | None = None
    deviance: float | None = None
    null_deviance: float | None = None
    pseudo_r2: float | None = None
    dispersion: float | None = None
    accuracy: float | None = None
    auc: float | None = None
    log_loss: float | None = None
    loss: float | None = None

    @staticmethod
    def of_scores(scores: Scores) -> Metrics:
        """For a saved model on new rows."""
        return Metrics(
            **{
                part.name: getattr(scores, part.name)
                for part in fields(Metrics)
                if hasattr(scores, part.name)
            }
        )


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Figures of predictions, in the target's original unit."""

    n: int
    method: str  # in words, such as "10 folds, forward in time"
    folds: int | None = None
    rmse: float | None = None
    mse: float | None = None
    mae: float | None = None
    rss: float | None = None
    r2: float | None = None
    deviance: float | None = None
    accuracy: float | None = None
    auc: float | None = None
    log_loss: float | None = None
    loss: float | None = None
    std_error: float | None = None  # over the folds: of log_loss for classes, else of rmse
    unseen: int = 0  # rows with a level that training did not have


@dataclass(frozen=True, kw_only=True)
class AnovaRow:
    response: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    term: str
    df: int
    sum_sq: float | None = None
    f: float | None = None
    chi2: float | None = None  # in place of F where the statistic is z
    p_value: float | None = None


@dataclass(frozen=True, kw_only=True)
class Effect:
    """The average change in the prediction for one unit of a column, or for a level against the reference."""

    response: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    class_: str | None = field(default=None, metadata=IN_JSON_IF_SET)
    term: str
    estimate: float
    std_error: float | None = None
    conf_low: float | None = None
    conf_high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Part:
    """One of several targets, or one group of --by."""

    name: str
    metrics: Metrics | None
    test: Scores | None = None
    cv: Scores | None = None
    error: str | None = None  # why the group could not be fitted


@dataclass(frozen=True, kw_only=True)
class ManovaRow:
    term: str
    df: int
    pillai: float
    wilks: float
    f: float
    p_value: float


@dataclass(frozen=True, kw_only=True)
class SolverInfo:
    name: str
    iterations: int | None = None
    converged: bool = True
    learning_rate: float | None = None
    distance: float | None = None  # from the exact optimum, relative, in standardised coefficients


@dataclass(frozen=True, kw_only=True)
class Step:
    """One move of a selection."""

    action: Literal["start", "add", "drop", "try", "choose"]
    term: str
    measure: str  # such as AIC, VIF or CV RMSE
    value: float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class FitReport(Report):
    command = "fit"
    main_table = "coefficients"

    model: ModelInfo
    coefficients: tuple[Coefficient, ...]
    metrics: Metrics  # only `n` with several targets or groups, which have their own
    anova: tuple[AnovaRow, ...] = ()
    effects: tuple[Effect, ...] = ()
    test: Scores | None = None
    cv: Scores | None = None
    confusion: tuple[tuple[int, ...], ...] | None = None  # [actual][predicted], by model.classes
    responses: tuple[Part, ...] = ()
    manova: tuple[ManovaRow, ...] = ()
    residual_correlations: tuple[tuple[float, ...], ...] | None = None
    by: str | None = None
    groups: tuple[Part, ...] = ()
    solver: SolverInfo | None = None
    selection: tuple[Step, ...] = ()
    fitted: Model | None = field(default=None, metadata=NOT_IN_JSON)
