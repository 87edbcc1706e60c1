"""The figures of `compare`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from regcli.commands.figures.fit import MOST_SERIES, loss_figure
from regcli.commands.figures.shown import Shown
from regcli.commands.figures.single import single
from regcli.figures import cloud
from regcli.fitting.validation import Trained
from regcli.options.fields import DESCENTS
from regcli.report.charts import Axis, Band, Figure, Intervals, Layer, Line, Rule
from regcli.report.compare import CompareReport

_WIDE_RANGE = 10  # scores that span this factor go on a log axis


def score_figures(report: CompareReport) -> Iterator[Figure]:
    scored = [each for each in report.candidates if each.cv and np.isfinite(getattr(each.cv, report.score))]
    held, errors, train = (
        np.array(
            [
                (
                    getattr(each.cv, report.score),
                    each.cv and each.cv.std_error,
                    getattr(each.train, report.score, None),
                )
                for each in scored
            ],
            dtype=float,
        )
        .reshape(-1, 3)
        .T
    )
    label, mean_only = (
        "log loss" if report.score == "log_loss" else "RMSE",
        getattr(report.baseline.cv, report.score),
    )
    low = np.maximum(held - errors, held / _WIDE_RANGE)
    axis = Axis(label, "log" if len(held) and 0 < _WIDE_RANGE * held.min() < held.max() else "linear")
    at, is_best = (
        np.arange(len(scored)),
        np.array([each.name == report.best.name for each in scored], dtype=bool),
    )
    layers: list[Layer] = [
        Intervals(at[some], held[some], low[some], (held + errors)[some], *style)  # type: ignore[arg-type]
        for some, style in ((~is_best, ("data", "")), (is_best, ("model", "chosen")))
    ]
    layers += [Rule("x", mean_only, label="mean only")] if len(held) and mean_only < 1.5 * held.max() else []
    names = Axis(names=[each.name for each in scored])
    yield single(
        "scores",
        f"Held-out {label}",
        axis,
        names,
        layers,
        f"With one standard error. The mean alone scores {mean_only:.4g}.",
    )
    by_degree = {
        each.degree: place for place, each in reversed(list(enumerate(scored))) if each.kind == scored[0].kind
    }
    if len(by_degree) > 1 and np.isfinite(train).all():
        degrees = np.array(sorted(filter(None, by_degree)))
        at = np.array([by_degree[degree] for degree in degrees])
        layers = [
            Band(degrees, low[at], (held + errors)[at], 1),
            Line(degrees, train[at], 0, "training", marked=True),
            Line(degrees, held[at], 1, "held out", marked=True),
        ]
        caption = "Where the held-out error rises while the training error falls, the model overfits."
        yield single("error_by_degree", "Error by degree", Axis("degree"), axis, layers, caption)


def fit_figures(fits: Mapping[str, Trained]) -> Iterator[Figure]:
    shown = {name: Shown(fit) for name, fit in list(fits.items())[:MOST_SERIES]}
    first = next(iter(shown.values()))
    if len(features := first.numeric_features) == 1:
        (column,) = features
        curves = [
            replace(each.curve(column, name), tone=number)
            for number, (name, each) in enumerate(shown.items())
            if each.numeric_features == features
        ]
        layers = [*cloud(first.data(column), first.rates), *curves]
        yield single(
            "curves", "The fitted curves", first.axis(column), first.target_axis, layers, first.caption
        )
    if any(fit.options.solver in DESCENTS for fit in fits.values()):
        yield loss_figure({name: fit.estimate.history for name, fit in fits.items() if fit.estimate.history})
