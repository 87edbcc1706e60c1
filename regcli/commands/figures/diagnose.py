"""The figures of `diagnose`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv, ndtri

from regcli.arrays import Floats
from regcli.commands.figures.classes import calibration_figure
from regcli.commands.figures.single import single
from regcli.design.encoder import Encoder
from regcli.diagnostics.collinearity import NOTE_VIF, WARN_VIF
from regcli.diagnostics.diagnosis import Diagnosis
from regcli.diagnostics.influence import FLOORS
from regcli.diagnostics.row_figures import RowFigures, row_figures
from regcli.figures import cloud, smoother
from regcli.report.charts import Axis, Band, Bars, Figure, Layer, Line, Panel, Points, Rule, Tags, Tone

_TAGGED = 3
_QUANTILE_POINTS = 600
_LAGS = 20
_MOST_PANELS = 20
_MOST_BARS = 25
_LINE_ROWS = 400  # more, joined by a line, are a solid block
_MOST_BINS = 40
_ZERO = Rule("y", 0)


def diagnosis_figures(diagnosis: Diagnosis) -> list[Figure]:
    subject, shown = diagnosis.subject, diagnosis.shown
    tiles: list[Figure] = []
    others: list[Figure] = []
    caption = (
        f"From a sample of {shown.chunk.size:,} of the {subject.count:,} rows." if shown.is_sample else ""
    )
    if diagnosis.has_residuals:
        rows, worst = row_figures(subject)(shown.rows), diagnosis.worst.figures
        outliers = worst.take(np.argsort(-np.nan_to_num(np.abs(worst.studentized)))[:_TAGGED])
        tiles += (
            _linear_figures(diagnosis, rows, outliers) if subject.is_linear else [_binned_figure(diagnosis)]
        )
        tiles.append(_leverage_figure(diagnosis, rows, worst.take(np.arange(min(_TAGGED, len(worst.index))))))
        others += _partial_figures(diagnosis)
    if classes := subject.estimate.blueprint.classes:
        made, equation = subject.sample.design.make(shown.chunk), subject.estimate.equation()
        tiles.insert(
            1, calibration_figure(equation.probabilities(equation.linear(made.x, None)), made.y, classes, "")
        )
    tiles, others = (
        [replace(each, caption=f"{each.caption} {caption}".strip()) for each in some]
        for some in (tiles, others)
    )
    tiles += _order_figures(diagnosis) if diagnosis.has_residuals else []
    return [*(replace(figure, in_overview=True) for figure in tiles), *others, *_vif_figures(diagnosis)]


def _trend(x: Floats, y: Floats) -> list[Layer]:
    return [*cloud(x, y), *filter(None, [smoother(x, y)])]


def _tags(rows: RowFigures, x: Floats, y: Floats) -> Tags:
    at = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    return Tags(x[at], y[at], [f"{row + 1}" for row in rows.index[at]])


def _standardised(diagnosis: Diagnosis, rows: RowFigures) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        values = rows.residual / np.sqrt(diagnosis.subject.residual_variance * (1 - rows.leverage))
    return np.where(np.isnan(rows.cooks_d), np.nan, values)


def _linear_figures(diagnosis: Diagnosis, rows: RowFigures, outliers: RowFigures) -> Iterator[Figure]:
    subject = diagnosis.subject
    fitted = Axis(f"fitted {subject.formula.targets[0].name}")
    layers = [_ZERO, *_trend(rows.eta, rows.residual), _tags(outliers, outliers.eta, outliers.residual)]
    y = Axis("weighted residual" if subject.options.weights else "residual")
    yield single(
        "residuals_vs_fitted",
        "Residuals against fitted",
        fitted,
        y,
        layers,
        "A sound model shows a level band.",
    )
    yield _quantile_figure(_standardised(diagnosis, rows))
    roots, worst_roots = (np.sqrt(np.abs(_standardised(diagnosis, each))) for each in (rows, outliers))
    layers = [*_trend(rows.eta, roots), _tags(outliers, outliers.eta, worst_roots)]
    y = Axis("root of |standardised residual|")
    yield single(
        "scale_location",
        "Scale and location",
        fitted,
        y,
        layers,
        "A rising or falling line means unequal variance.",
    )


def _quantile_figure(residuals: Floats) -> Figure:
    ordered = np.sort(residuals[np.isfinite(residuals)])
    count = len(ordered)
    normal = ndtri((np.arange(count) + 0.5) / count)
    # Evenly spaced along the axis, which keeps every point of the tails.
    at = np.unique(
        np.searchsorted(normal, np.linspace(normal[0], normal[-1], _QUANTILE_POINTS)).clip(max=count - 1)
    )
    at = at if count > _QUANTILE_POINTS else np.arange(count)
    low, high = (ndtri(betaincinv(at + 1, count - at, tail)) for tail in (0.025, 0.975))
    layers: list[Layer] = [
        Band(normal[at], low, high),
        Line(normal[[0, -1]], normal[[0, -1]]),
        Points(normal[at], ordered[at]),
    ]
    caption = "Normal residuals follow the line; each stays in the band 95% of the time."
    return single("qq", "Normal Q-Q", Axis("normal quantile"), Axis("standardised residual"), layers, caption)


def _binned_figure(diagnosis: Diagnosis) -> Figure:
    rows, family = diagnosis.shown.rows, diagnosis.subject.estimate.family
    mean = family.mean(rows.extras["eta"][None])[0]
    bins = min(_MOST_BINS, max(int(rows.size**0.5), 1))
    _, at = np.unique(np.searchsorted(np.sort(mean), mean) * bins // rows.size, return_inverse=True)
    sizes = np.bincount(at)
    centres, gaps, variances = (
        np.bincount(at, values) / sizes
        for values in (mean, rows.extras["actual"] - mean, family.variance(mean))
    )
    reach = 2 * np.sqrt(variances * diagnosis.subject.residual_variance / sizes)
    layers: list[Layer] = [Band(centres, -reach, reach), _ZERO, Points(centres, gaps)]
    caption = "In a sound model about 95% of the bins lie in the band."
    return single(
        "binned_residuals",
        "Binned residuals",
        Axis("mean prediction"),
        Axis("mean residual"),
        layers,
        caption,
    )


def _leverage_figure(diagnosis: Diagnosis, rows: RowFigures, worst: RowFigures) -> Figure:
    top = max(np.max(each.leverage, where=np.isfinite(each.cooks_d), initial=1e-9) for each in (rows, worst))
    grid = np.linspace(top / 100, min(top * 1.1, 1), 100)
    tones: dict[float, Tone] = {FLOORS.warn: "guide", FLOORS.fail: "alert"}
    contours = []
    for distance, tone in tones.items():
        height = np.sqrt(distance * diagnosis.subject.rank * (1 - grid) / grid)
        above = Line(grid, height, tone, f"Cook's D = {distance:g}", dashed=True, sets_range=False)
        contours += [above, replace(above, y=-height, label="")]
    layers = [
        _ZERO,
        *cloud(rows.leverage, _standardised(diagnosis, rows)),
        *contours,
        _tags(worst, worst.leverage, _standardised(diagnosis, worst)),
    ]
    caption = "A row beyond a dashed line moves the fit by itself."
    return single(
        "leverage", "Leverage and influence", Axis("leverage"), Axis("standardised residual"), layers, caption
    )


def _order_figures(diagnosis: Diagnosis) -> Iterator[Figure]:
    subject, shown = diagnosis.subject, diagnosis.shown
    residuals, order = shown.consecutive.y, subject.order
    x = shown.stretch.numbers(order) if order else shown.stretch.index + 1.0
    caption = f"From {len(x):,} consecutive rows of the {subject.count:,}." if shown.is_sample else ""
    is_date = order is not None and subject.kinds[order] == "date"
    joined = [Line(x, residuals, "guide")] if len(x) <= _LINE_ROWS else []
    layers = [_ZERO, *joined, *_trend(x, residuals)]
    axis = Axis(order or "row", "date" if is_date else "linear")
    yield single(
        "residuals_in_order",
        "Residuals in order",
        axis,
        Axis("residual"),
        layers,
        f"Runs above or below zero mean dependence. {caption}",
    )
    centred, lags = residuals - residuals.mean(), np.arange(1, min(_LAGS, len(x) // 2) + 1)
    correlations = np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / (centred @ centred or 1)
    reach = np.full(2, 2 / len(x) ** 0.5)
    layers = [Band(np.array([0.3, len(lags) + 0.7]), -reach, reach), Bars(lags, correlations, 0.6), _ZERO]
    yield single(
        "autocorrelation",
        "Autocorrelation",
        Axis("lag"),
        Axis("correlation"),
        layers,
        f"Independent residuals mostly stay in the band. {caption}",
    )


def _partial_figures(diagnosis: Diagnosis) -> Sequence[Figure]:
    estimate, chunk, rows = diagnosis.subject.estimate, diagnosis.shown.chunk, diagnosis.shown.rows
    blueprint, panels = estimate.blueprint, []
    own_terms: dict[str, list] = {}
    for term in blueprint.formula.terms:
        if len(term.factors) == 1 and not term.categories:
            own_terms.setdefault(term.variables[0].column, []).append(term)
    parts = {
        column: Encoder(blueprint, terms)
        .design(chunk)
        .times(estimate.doubles[blueprint.columns_of(terms), 0])
        for column, terms in own_terms.items()
    }
    strongest = set(sorted(parts, key=lambda column: -parts[column].std())[:_MOST_PANELS])
    for column in filter(strongest.__contains__, parts):
        x, part = chunk.numbers(column), parts[column] - parts[column].mean()
        order = x.argsort()
        along = order[np.searchsorted(x[order], np.linspace(x.min(), x.max(), 100)).clip(max=len(x) - 1)]
        layers = [
            *_trend(x, part + rows.y / rows.extras["scale"]),
            Line(x[along], part[along], "alert", dashed=True),
        ]
        panels.append(
            Panel(
                column,
                Axis(scale="date" if diagnosis.subject.kinds[column] == "date" else "linear"),
                Axis(),
                layers,
            )
        )
    caption = "The solid line is the data's trend and the dashed one the model's; they should agree."
    caption += f" The {len(panels)} strongest of {len(parts)} predictors." if len(panels) < len(parts) else ""
    return [Figure("partial_residuals", "Partial residuals by predictor", panels, caption)] if panels else []


def _vif_figures(diagnosis: Diagnosis) -> Sequence[Figure]:
    every = sorted(diagnosis.vif, key=lambda row: -row.vif)
    rows = every[:_MOST_BARS]
    bars = Bars(np.arange(len(rows)), np.array([row.vif for row in rows]), horizontal=True)
    layers: list[Layer] = [bars, Rule("x", NOTE_VIF, "guide", "note"), Rule("x", WARN_VIF, "alert", "warn")]
    caption = f"The {len(rows)} highest of {len(every)} terms." if len(rows) < len(every) else ""
    y = Axis(names=[row.term for row in rows])
    return [single("vif", "Variance inflation by term", Axis("VIF"), y, layers, caption)] if rows else []
