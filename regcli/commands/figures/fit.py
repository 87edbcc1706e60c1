"""The figures of `fit`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from regcli.arrays import Floats
from regcli.commands.figures.classes import calibration_figure, roc_figure
from regcli.commands.figures.shown import CURVE_POINTS, Shown
from regcli.commands.figures.single import for_response, single
from regcli.figures import cloud
from regcli.fitting.validation import Trained
from regcli.numerics.distributions import critical_value
from regcli.report.charts import Axis, Band, Figure, Intervals, Layer, Line, Points, Rule, Surface
from regcli.report.fit import Coefficient, FitReport

_MOST_COEFFICIENTS = 40
MOST_SERIES = 8
_SURFACE_POINTS = 25
_POINTS_IN_3D = 1500
_POINTS_OF_GROUPS = 3000
_JITTER = 0.25  # of the gap between two classes
_DODGE = 0.7  # of the gap between two terms: the room that their groups share


def fit_figures(fits: Sequence[Trained], report: FitReport) -> tuple[Figure, ...]:
    figures: list[Figure] = []
    for fit in fits:
        name = fit.formula.targets[0].name
        coefficients = [row for row in report.coefficients if row.response in (None, name)]
        own = _figures(Shown(fit), coefficients)
        figures += own if len(fits) == 1 else for_response(own, name)
    return tuple(figures)


def _figures(shown: Shown, coefficients: Sequence[Coefficient]) -> Iterator[Figure]:
    fit, features = shown.fit, shown.numeric_features
    if len(features) == 1:
        yield _curve_figure(shown, features[0])
    if len(features) == 2:
        yield _surface_figure(shown, *features)
    if classes := fit.equation.blueprint.classes:
        probabilities = fit.equation.probabilities(shown.eta)
        yield roc_figure(probabilities, shown.actual, classes, shown.caption)
        yield calibration_figure(probabilities, shown.actual, classes, shown.caption)
    yield _agreement_figure(shown)
    yield coefficient_figure(coefficients, fit.options.level)
    yield from _path_figures(fit)
    if fit.estimate.history and fit.options.solver != "auto":
        yield loss_figure({fit.options.solver: fit.estimate.history})


def _curve_figure(shown: Shown, column: str) -> Figure:
    layers = [*_bands(shown, column), *cloud(shown.data(column), shown.rates), shown.curve(column)]
    title = f"{shown.fit.equation.target.column} against {column}"
    return single("fit", title, shown.axis(column), shown.target_axis, layers, shown.caption)


def _bands(shown: Shown, column: str) -> Iterator[Band]:
    equation, options, grid = shown.fit.equation, shown.fit.options, shown.grid(column, CURVE_POINTS)
    if equation.root is None:
        return
    x = shown.design_at({column: grid})
    eta, critical = equation.linear(x, None), critical_value(options.level, equation.dof)

    def band(kind: str, noise: float) -> Band:
        margin = critical * np.sqrt(equation.variance(x) + noise**2)
        low, high = equation.bound(eta - margin), equation.bound(eta + margin)
        label = f"{options.level * 100:g}% {kind}"
        return Band(shown.unscaled(column, grid), low, high, "guide" if noise else "model", label)

    if equation.sigma and not options.weights:
        yield band("prediction", equation.sigma)
    yield band("confidence", 0)


def _surface_figure(shown: Shown, first: str, second: str) -> Figure:
    equation = shown.fit.equation
    across, deep = shown.grid(first, _SURFACE_POINTS), shown.grid(second, _SURFACE_POINTS)
    mesh = dict(zip((first, second), (each.ravel() for each in np.meshgrid(across, deep)), strict=True))
    heights = equation.expected(equation.linear(shown.design_at(mesh), None)).reshape(len(deep), -1)
    step = math.ceil(shown.chunk.size / _POINTS_IN_3D)
    points = np.array([shown.data(first), shown.data(second), shown.rates])[:, ::step]
    surface = Surface(
        shown.unscaled(first, across), shown.unscaled(second, deep), heights, points, shown.target_axis.label
    )
    caption = f"With a sample of {points.shape[1]:,} rows." if step > 1 else shown.caption
    return single("surface", "The fitted surface", Axis(first), Axis(second), [surface], caption)


def _agreement_figure(shown: Shown) -> Figure:
    x, y, layers = (_class_agreement if shown.fit.equation.blueprint.classes else _amount_agreement)(shown)
    return single("actual_vs_predicted", "Actual against predicted", x, y, layers, shown.caption)


def _amount_agreement(shown: Shown) -> tuple[Axis, Axis, Sequence[Layer]]:
    column, predicted = shown.fit.equation.target.column, shown.fit.equation.expected(shown.eta)
    ends = np.array([predicted.min(), predicted.max()])
    layers = [*cloud(predicted, shown.actual), Line(ends, ends, label="perfect prediction", dashed=True)]
    return Axis(f"predicted {column}"), Axis(f"actual {column}"), layers


def _class_agreement(shown: Shown) -> tuple[Axis, Axis, Sequence[Layer]]:
    equation, actual = shown.fit.equation, shown.actual.astype(int)
    probabilities, classes = equation.probabilities(shown.eta), equation.blueprint.classes
    if len(classes) == 2:
        x, given = shown.target_axis, probabilities[-1]
    else:
        x, given = (
            Axis("probability given to the actual class"),
            probabilities[actual, np.arange(len(actual))],
        )
    jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(actual))
    return x, Axis(equation.target.column, names=classes), cloud(given, actual + jitter)


def coefficient_figure(coefficients: Sequence[Coefficient], level: float) -> Figure:
    """Standardised where that exists, since coefficients in their own units share no axis."""
    standardised = [row for row in coefficients if row.standardized is not None]
    rows = standardised or [row for row in coefficients if row.estimate is not None]
    sizes: dict[str, float] = {}
    for row in rows:
        sizes[_label(row)] = max(sizes.get(_label(row), 0), abs(_interval(row)[0]))
    largest = set(sorted(sizes, key=lambda label: -sizes[label])[:_MOST_COEFFICIENTS])
    labels = [label for label in sizes if label in largest]
    groups = list(dict.fromkeys(row.group for row in rows))[:MOST_SERIES]
    layers: list[Layer] = [Rule("x", 0)]
    for number, group in enumerate(groups):
        own = [row for row in rows if row.group == group and _label(row) in largest]
        at = np.array([labels.index(_label(row)) for row in own]) + _DODGE * (
            (number + 0.5) / len(groups) - 0.5
        )
        middle, low, high = np.reshape([_interval(row) for row in own], (-1, 3)).T
        layers.append(Intervals(at, middle, low, high, number if group else "data", group or ""))
    caption = f"With {level * 100:g}% intervals." if any(row.conf_low is not None for row in rows) else ""
    caption += f" The {len(labels)} largest of {len(sizes):,}." if len(labels) < len(sizes) else ""
    x = Axis("standardised coefficient" if standardised else "coefficient")
    return single("coefficients", "Coefficients", x, Axis(names=labels), layers, caption)


def _label(row: Coefficient) -> str:
    return f"{row.term} ({row.class_})" if row.class_ else row.term


def _interval(row: Coefficient) -> Floats:
    """The estimate and its bounds, standardised if the row is."""
    unit = 1 if row.standardized is None else row.standardized / (row.estimate or 1)
    return unit * np.array([row.estimate, row.conf_low, row.conf_high], float)


def _path_figures(fit: Trained) -> Iterator[Figure]:
    path, alpha = fit.estimate.path, fit.estimate.alpha
    if path is None or alpha is None:
        return
    x, chosen = Axis("alpha", "log"), Rule("x", alpha, "alert", f"alpha = {alpha:.3g}")
    order = np.argsort(-np.abs(path.coefficients).max(axis=0))
    named, rest = order[:MOST_SERIES], order[MOST_SERIES:_MOST_COEFFICIENTS]
    layers: list[Layer] = [Line(path.alphas, path.coefficients[:, at], "guide") for at in rest]
    layers += [
        Line(path.alphas, path.coefficients[:, at], tone, path.names[at]) for tone, at in enumerate(named)
    ]
    layers.append(chosen)
    classes = fit.equation.blueprint.classes
    caption = f"For {classes[-1]} against {classes[0]}." if classes else ""
    y = Axis("coefficient for one SD")
    yield single("path", "Coefficients along the penalty path", x, y, layers, caption)
    if path.losses is not None and path.errors is not None:
        band = Band(
            path.alphas, path.losses - path.errors, path.losses + path.errors, label="one standard error"
        )
        y = Axis("mean squared error" if fit.equation.family.name == "gaussian" else "mean deviance")
        yield single(
            "cv", "Cross-validated error by alpha", x, y, [band, Line(path.alphas, path.losses), chosen]
        )


def loss_figure(histories: Mapping[str, Sequence[float]]) -> Figure:
    lines = [
        Line(np.arange(1.0, len(losses) + 1), np.array(losses), number, name, marked=len(losses) < 30)
        for number, (name, losses) in enumerate(histories.items())
    ]
    caption = "The first point is before any step; each later one is a pass over the rows."
    y = Axis("mean loss", "log" if min(map(min, histories.values())) > 0 else "linear")
    return single("loss", "Loss by iteration", Axis("iteration", "log"), y, lines, caption)


def group_figures(fits: Mapping[str, Trained], report: FitReport) -> tuple[Figure, ...]:
    shown = {name: Shown(fit) for name, fit in list(fits.items())[:MOST_SERIES]}
    first = next(iter(shown.values()))
    caption = f"The first {len(shown)} of {len(fits)} groups." if len(shown) < len(fits) else ""
    panels = [replace(_agreement_figure(each).panels[0], title=name) for name, each in shown.items()]
    figures = [
        Figure("actual_vs_predicted", f"Actual against predicted, by {report.by}", panels, caption),
        coefficient_figure(report.coefficients, report.model.level),
    ]
    features = first.numeric_features
    if len(features) == 1 and all(each.numeric_features == features for each in shown.values()):
        (column,) = features
        layers, title = list(_group_curves(shown, column)), f"The fit by {report.by}"
        figures.insert(0, single("fit", title, first.axis(column), first.target_axis, layers, caption))
    return tuple(figures)


def _group_curves(shown: Mapping[str, Shown], column: str) -> Iterator[Layer]:
    for number, (name, each) in enumerate(shown.items()):
        step = math.ceil(each.chunk.size * len(shown) / _POINTS_OF_GROUPS)
        yield Points(each.data(column)[::step], each.rates[::step], number)
        yield replace(each.curve(column, name), tone=number)
