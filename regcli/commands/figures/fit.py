"""The figures of `fit`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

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
    equation, level, curve = shown.fit.equation, shown.fit.options.level, shown.curve(column)
    bands: list[Layer] = []
    if equation.root is not None:
        x = shown.design_at({column: shown.grid(column, CURVE_POINTS)})
        eta, variance, critical = (
            equation.linear(x, None),
            equation.variance(x),
            critical_value(level, equation.dof),
        )
        has_sigma = equation.sigma and equation.log_variance is None and not shown.fit.options.weights
        spreads = {"prediction": variance + equation.sigma**2} if has_sigma and equation.sigma else {}
        for kind, spread in {**spreads, "confidence": variance}.items():
            low, high = (equation.bound(eta + sign * critical * np.sqrt(spread)) for sign in (-1, 1))
            bands.append(
                Band(
                    curve.x,
                    low,
                    high,
                    "guide" if kind == "prediction" else "model",
                    f"{level * 100:g}% {kind}",
                )
            )
    layers = [*bands, *cloud(shown.data(column), shown.rates), curve]
    title = f"{equation.target.column} against {column}"
    return single("fit", title, shown.axis(column), shown.target_axis, layers, shown.caption)


def _surface_figure(shown: Shown, first: str, second: str) -> Figure:
    equation = shown.fit.equation
    across, deep = shown.grid(first, _SURFACE_POINTS), shown.grid(second, _SURFACE_POINTS)
    mesh = dict(zip((first, second), (each.ravel() for each in np.meshgrid(across, deep)), strict=True))
    heights = equation.expected(equation.linear(shown.design_at(mesh), None)).reshape(len(deep), -1)
    step = -(-shown.chunk.size // _POINTS_IN_3D)
    points = np.array([shown.data(first), shown.data(second), shown.rates])[:, ::step]
    surface = Surface(
        shown.unscaled(first, across), shown.unscaled(second, deep), heights, points, shown.target_axis.label
    )
    caption = f"With a sample of {points.shape[1]:,} rows." if step > 1 else shown.caption
    return single("surface", "The fitted surface", Axis(first), Axis(second), [surface], caption)


def _agreement_figure(shown: Shown) -> Figure:
    equation, actual, title = shown.fit.equation, shown.actual, "Actual against predicted"
    column, classes = equation.target.column, equation.blueprint.classes
    if classes:
        probabilities = equation.probabilities(shown.eta)
        given = (
            probabilities[-1]
            if len(classes) == 2
            else probabilities[actual.astype(int), np.arange(len(actual))]
        )
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(actual))
        x = shown.target_axis if len(classes) == 2 else Axis("probability given to the actual class")
        return single(
            "actual_vs_predicted",
            title,
            x,
            Axis(column, names=classes),
            cloud(given, actual + jitter),
            shown.caption,
        )
    predicted = equation.expected(shown.eta)
    ends = np.array([predicted.min(), predicted.max()])
    layers = [*cloud(predicted, actual), Line(ends, ends, label="perfect prediction", dashed=True)]
    return single(
        "actual_vs_predicted",
        title,
        Axis(f"predicted {column}"),
        Axis(f"actual {column}"),
        layers,
        shown.caption,
    )


def coefficient_figure(coefficients: Sequence[Coefficient], level: float) -> Figure:
    """Standardised where that exists, since coefficients in their own units share no axis."""
    rows = [row for row in coefficients if row.estimate is not None]
    is_standard = any(row.standardized is not None for row in rows)
    rows = [row for row in rows if row.standardized is not None] if is_standard else rows
    values = np.array([(row.estimate, row.conf_low, row.conf_high) for row in rows], dtype=float).reshape(
        -1, 3
    )
    if is_standard:
        values *= np.array([[(row.standardized or 0) / (row.estimate or 1)] for row in rows])
    labels = np.array([row.term + (f" ({row.class_})" if row.class_ else "") for row in rows])
    sizes = {label: np.abs(values[labels == label, 0]).max() for label in dict.fromkeys(labels.tolist())}
    largest = set(sorted(sizes, key=lambda label: -sizes[label])[:_MOST_COEFFICIENTS])
    place = {label: at for at, label in enumerate(label for label in sizes if label in largest)}
    groups = list(dict.fromkeys(row.group for row in rows))[:MOST_SERIES]
    layers: list[Layer] = [Rule("x", 0)]
    for number, group in enumerate(groups):
        own = [at for at, row in enumerate(rows) if row.group == group and labels[at] in place]
        at = np.array([place[label] for label in labels[own]]) + 0.7 * ((number + 0.5) / len(groups) - 0.5)
        layers.append(Intervals(at, *values[own].T, tone=number if group else "data", label=group or ""))  # type: ignore[misc]
    caption = f"With {level * 100:g}% intervals." if np.isfinite(values[:, 1]).any() else ""
    caption += f" The {len(place)} largest of {len(sizes):,}." if len(place) < len(sizes) else ""
    x = Axis("standardised coefficient" if is_standard else "coefficient")
    return single("coefficients", "Coefficients", x, Axis(names=list(place)), layers, caption)


def _path_figures(fit: Trained) -> Iterator[Figure]:
    path, alpha = fit.estimate.path, fit.estimate.alpha
    if path is None or alpha is None:
        return
    x, chosen = Axis("alpha", "log"), Rule("x", alpha, "alert", f"alpha = {alpha:.3g}")
    order = np.argsort(-np.abs(path.coefficients).max(axis=0))
    lines = [
        Line(
            path.alphas,
            path.coefficients[:, at],
            *((rank, path.names[at]) if rank < MOST_SERIES else ("guide", "")),
        )
        for rank, at in enumerate(order[:_MOST_COEFFICIENTS].tolist())
    ]
    layers: list[Layer] = [*lines[MOST_SERIES:], *lines[:MOST_SERIES], chosen]
    yield single("path", "Coefficients along the penalty path", x, Axis("coefficient for one SD"), layers)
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
    return single(
        "loss", "Loss by iteration", Axis("iteration", "log"), Axis("mean loss", "log"), lines, caption
    )


def group_figures(fits: Mapping[str, Trained], report: FitReport) -> tuple[Figure, ...]:
    shown = {name: Shown(fit) for name, fit in list(fits.items())[:MOST_SERIES]}
    first = next(iter(shown.values()))
    caption = f"The first {len(shown)} of {len(fits)} groups." if len(shown) < len(fits) else ""
    panels = [replace(_agreement_figure(each).panels[0], title=name) for name, each in shown.items()]
    figures = [
        Figure("actual_vs_predicted", f"Actual against predicted, by {report.by}", panels, caption),
        coefficient_figure(report.coefficients, report.model.level),
    ]
    if len(features := first.numeric_features) == 1 and all(
        each.numeric_features == features for each in shown.values()
    ):
        column = features[0]
        layers: list[Layer] = []
        for number, (name, each) in enumerate(shown.items()):
            step = -(-each.chunk.size * len(shown) // (2 * _POINTS_IN_3D))
            layers += [
                Points(each.data(column)[::step], each.rates[::step], number),
                replace(each.curve(column, name), tone=number),
            ]
        figures.insert(
            0,
            single("fit", f"The fit by {report.by}", first.axis(column), first.target_axis, layers, caption),
        )
    return tuple(figures)
