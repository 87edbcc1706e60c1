"""The figures of `compare`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from regcli.arrays import Floats
from regcli.commands.figures.fit import MOST_SERIES, loss_figure
from regcli.commands.figures.shown import Shown
from regcli.commands.figures.single import single
from regcli.figures import cloud
from regcli.fitting.scoring import SCORE_NAMES
from regcli.fitting.validation import Trained
from regcli.options.fields import DESCENTS
from regcli.report.charts import Axis, Band, Figure, Intervals, Layer, Line, Rule
from regcli.report.compare import Candidate, CompareReport
from regcli.structs import struct

_WIDE_RANGE = 10  # scores that span this factor go on a log axis
_BASELINE_REACH = 1.5  # of the worst score: a baseline further off would squeeze the candidates together


@struct
class _Scored:
    """The candidates that have a score, as arrays."""

    candidates: list[Candidate]
    score: str

    @property
    def held(self) -> Floats:
        return np.array([getattr(each.cv, self.score) for each in self.candidates], float)

    @property
    def train(self) -> Floats:
        return np.array([getattr(each.train, self.score, None) for each in self.candidates], float)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """One standard error each way, but above zero, for a log axis."""
        errors = np.array([each.cv.std_error if each.cv else None for each in self.candidates], float)
        return np.maximum(self.held - errors, self.held / _WIDE_RANGE), self.held + errors

    @property
    def axis(self) -> Axis:
        is_wide = 0 < _WIDE_RANGE * self.held.min() < self.held.max()
        return Axis(SCORE_NAMES[self.score], "log" if is_wide else "linear")


def score_figures(report: CompareReport) -> Iterator[Figure]:
    usable = [each for each in report.candidates if each.cv and np.isfinite(getattr(each.cv, report.score))]
    if not usable:
        return
    yield _ranking_figure(_Scored(usable, report.score), report)
    first_of_degree = {each.degree or 0: each for each in reversed(usable) if each.kind == usable[0].kind}
    if len(first_of_degree) > 1 and all(each.train for each in usable):
        yield _degree_figure(_Scored([each for _, each in sorted(first_of_degree.items())], report.score))


def _ranking_figure(scored: _Scored, report: CompareReport) -> Figure:
    names, held, (low, high) = [each.name for each in scored.candidates], scored.held, scored.bounds
    is_best = np.array(names) == report.best.name
    best, rest = np.flatnonzero(is_best), np.flatnonzero(~is_best)
    layers: list[Layer] = [
        Intervals(rest, held[rest], low[rest], high[rest], "data"),
        Intervals(best, held[best], low[best], high[best], "model", "chosen"),
    ]
    caption = "With one standard error."
    if (constant := getattr(report.baseline.cv, report.score)) is not None:
        caption += f" A constant scores {constant:.4g}."
        if constant < _BASELINE_REACH * held.max():
            layers.append(Rule("x", constant, label=report.baseline.name))
    return single("scores", f"Held-out {scored.axis.label}", scored.axis, Axis(names=names), layers, caption)


def _degree_figure(scored: _Scored) -> Figure:
    degrees = np.array([each.degree for each in scored.candidates])
    layers: list[Layer] = [
        Band(degrees, *scored.bounds, 1),
        Line(degrees, scored.train, 0, "training", marked=True),
        Line(degrees, scored.held, 1, "held out", marked=True),
    ]
    caption = "Where the held-out error rises while the training error falls, the model overfits."
    return single("error_by_degree", "Error by degree", Axis("degree"), scored.axis, layers, caption)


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
