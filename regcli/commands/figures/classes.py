"""Figures of class probabilities. With several classes, each is set against the rest."""

from collections.abc import Iterator, Sequence

import numpy as np

from regcli.arrays import Floats, Mask
from regcli.commands.figures.single import single
from regcli.report.charts import Axis, Figure, Layer, Line

_MOST_CLASSES = 8
_ROC_POINTS = 400
_BINS = 10
_DIAGONAL = np.array([0.0, 1.0])


def _against_rest(
    probabilities: Floats, actual: Floats, classes: Sequence[str]
) -> Iterator[tuple[str, Floats, Mask]]:
    """Each class's probabilities in rising order, and whether those rows are of it."""
    for code in [1] if len(classes) == 2 else range(min(len(classes), _MOST_CLASSES)):
        order = probabilities[code].argsort(kind="stable")
        yield classes[code], probabilities[code][order], actual[order] == code


def roc_figure(probabilities: Floats, actual: Floats, classes: Sequence[str], caption: str) -> Figure:
    layers: list[Layer] = [Line(_DIAGONAL, _DIAGONAL, "guide", "chance", dashed=True)]
    for number, (name, scores, is_class) in enumerate(_against_rest(probabilities, actual, classes)):
        ends = np.flatnonzero(np.diff(scores[::-1], append=-1))  # tied scores make one step
        ends = ends[np.unique(np.linspace(0, len(ends) - 1, _ROC_POINTS).astype(int))]
        false, true = (
            np.append(0, np.cumsum(side[::-1])[ends] / max(side.sum(), 1)) for side in (~is_class, is_class)
        )
        layers.append(Line(false, true, number, name))
    return single(
        "roc", "ROC curve", Axis("false positive rate"), Axis("true positive rate"), layers, caption
    )


def calibration_figure(probabilities: Floats, actual: Floats, classes: Sequence[str], caption: str) -> Figure:
    layers: list[Layer] = [Line(_DIAGONAL, _DIAGONAL, "guide", "perfect", dashed=True)]
    for number, (name, scores, is_class) in enumerate(_against_rest(probabilities, actual, classes)):
        _, bins = np.unique(np.searchsorted(scores, scores) * _BINS // len(scores), return_inverse=True)
        predicted, observed = (np.bincount(bins, values) / np.bincount(bins) for values in (scores, is_class))
        layers.append(Line(predicted, observed, number, name, marked=True))
    caption = f"Each point is about a tenth of the rows. {caption}"
    return single(
        "calibration", "Calibration", Axis("predicted probability"), Axis("observed share"), layers, caption
    )
