"""How far predictions are from the target, as sums that merge."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.encoder import UNSEEN, Encoder, open_to_unseen
from regcli.design.terms import Variable
from regcli.design.view import Chunk, View
from regcli.model.equation import Equation
from regcli.numerics.summary import Summary
from regcli.report.fit import Scores
from regcli.structs import struct

_SCORE_DECIMALS = 10  # equal rows must tie in the AUC, whatever order BLAS added their terms in
_AUC_ROUNDS = 4

# The scores that can rank candidates, and the sum behind each.
SCORE_NAMES = {"rmse": "RMSE", "log_loss": "log loss", "loss": "pinball loss"}
_LOSS_OF_SCORE = {"rmse": "squared", "log_loss": "log_loss", "loss": "pinball"}

Ranked = tuple[Floats, Floats | None]  # one class's scores, and their weights


@struct
class Tally:
    count: int = 0
    mass: float = 0.0  # the sum of the weights
    mean: float = 0.0  # of the target
    squares: float = 0.0  # of the target about its mean
    sums: Mapping[str, Any] = field(default_factory=dict)
    ranked: tuple[tuple[Ranked, Ranked], ...] = ()  # a value a row, for the exact AUC

    def __add__(self, other: Tally) -> Tally:
        if not (self.count and other.count):
            return self if self.count else other
        mass, gap = self.mass + other.mass, other.mean - self.mean
        return Tally(
            self.count + other.count,
            mass,
            self.mean + gap * other.mass / mass,
            self.squares + other.squares + gap * gap * self.mass * other.mass / mass,
            {name: total + other.sums[name] for name, total in self.sums.items() if name in other.sums},
            self.ranked + other.ranked,
        )

    def average(self, name: str) -> float | None:
        return float(self.sums[name] / self.mass) if name in self.sums else None

    def loss(self, score: str) -> float:
        """The mean loss behind a score: for the RMSE, its square."""
        return float(self.sums[_LOSS_OF_SCORE[score]] / self.mass)

    def loss_error(self, score: str) -> float:
        """The standard error of `loss`, from its spread over the rows."""
        variance = self.sums[f"{_LOSS_OF_SCORE[score]}^2"] / self.mass - np.square(self.loss(score))
        return float(max(variance, 0) / max(self.count - 1, 1)) ** 0.5

    def mean_only(self) -> Tally:
        """What predicting these rows' own mean, or their own shares of the classes, would score."""
        if "class_mass" not in self.sums:
            return replace(self, sums={"squared": self.squares})
        masses = self.sums["class_mass"][self.sums["class_mass"] > 0]
        sums = {"log_loss": -masses @ np.log(masses / self.mass), "right": masses.max()}
        return replace(self, sums=sums, ranked=())

    def scores(self, method: str) -> Scores:
        mse = self.average("squared")
        return Scores(
            n=self.count,
            method=method,
            rmse=None if mse is None else mse**0.5,
            mse=mse,
            mae=self.average("absolute"),
            rss=None if mse is None else mse * self.mass,
            r2=1 - mse * self.mass / self.squares if mse is not None and self.squares > 0 else None,
            deviance=float(self.sums["deviance"]) if "deviance" in self.sums else None,
            accuracy=self.average("right"),
            auc=self.auc(),
            log_loss=self.average("log_loss"),
            loss=self.average("pinball"),
            unseen=int(self.sums.get("unseen", 0)),
        )

    def auc(self) -> float | None:
        """The chance that an event scores above a non-event; ties count half."""
        if not self.ranked:
            return None
        others, other_weights = _sorted([others for others, _ in self.ranked])
        below = None if other_weights is None else np.append(0, other_weights.cumsum())
        wins = mass = 0.0
        # Sorted events are found sooner, but sorting them all at once would double the memory.
        step = 1 + len(self.ranked) // _AUC_ROUNDS
        for start in range(0, len(self.ranked), step):
            events, weights = _sorted([events for _, events in self.ranked[start : start + step]])
            for beaten in _places(others, events):
                beaten = beaten if below is None else below[beaten]
                wins += float(beaten.sum() if weights is None else beaten @ weights)
            mass += len(events) if weights is None else weights.sum()
        pairs = mass * (len(others) if below is None else below[-1])
        return float(wins / 2 / pairs) if pairs else None


def _places(ordered: Floats, values: Floats) -> tuple[Ints, Ints]:
    """How many of `ordered` are below each value, and how many are not above it."""
    below = ordered.searchsorted(values, "left")
    tied = np.flatnonzero(ordered.take(below, mode="clip") == values) if len(ordered) else below[:0]
    not_above = below.copy()
    not_above[tied] = ordered.searchsorted(values[tied], "right")
    return below, not_above


def _sorted(pieces: list[Ranked]) -> Ranked:
    scores = np.concatenate([scores for scores, _ in pieces])
    weights = [weights for _, weights in pieces if weights is not None]
    if not weights:
        scores.sort()
        return scores, None
    order = scores.argsort()
    return scores[order], np.concatenate(weights)[order]


def tally(equation: Equation, eta: Floats, actual: Floats, weights: Floats | None, **more: Floats) -> Tally:
    """`actual` is in the target's original unit, or the class's number. `more` are other values to add up."""
    if not len(actual):
        return Tally()

    def total(values: Floats) -> float:
        return float(values.sum() if weights is None else values @ weights)

    mass = len(actual) if weights is None else float(weights.sum())
    mean, classes = total(actual) / mass, len(equation.blueprint.classes)
    with np.errstate(over="ignore", invalid="ignore"):
        by_row = (_class_losses if classes else _amount_losses)(equation, eta, actual) | more
        sums: dict[str, Any] = {name: total(values) for name, values in by_row.items()}
        sums |= {f"{name}^2": total(by_row[name] ** 2) for name in _LOSS_OF_SCORE.values() if name in by_row}
    if classes:
        sums |= _class_counts(eta, actual.astype(np.intp), weights, classes)
    ranked = (_ranked(eta[0], actual, weights),) if classes == 2 else ()
    return Tally(len(actual), mass, mean, total((actual - mean) ** 2), sums, ranked)


def _amount_losses(equation: Equation, eta: Floats, actual: Floats) -> dict[str, Floats]:
    errors = actual - equation.expected(eta)
    losses = {"squared": errors**2, "absolute": np.abs(errors)}
    if equation.kind == "poisson":
        losses["deviance"] = equation.family.deviance(eta, actual)
    if equation.quantile is not None:
        losses["pinball"] = pinball(errors, equation.quantile)
    return losses


def _class_losses(equation: Equation, eta: Floats, actual: Floats) -> dict[str, Floats]:
    losses = equation.family.loss(eta, actual)
    return {"log_loss": losses, "deviance": 2 * losses}


def _class_counts(eta: Floats, codes: Ints, weights: Floats | None, classes: int) -> dict[str, Any]:
    guesses = eta[0] > 0 if classes == 2 else np.where(eta.max(axis=0) > 0, eta.argmax(axis=0) + 1, 0)
    cells = codes * classes + guesses
    masses = np.bincount(cells, weights, classes**2).reshape(classes, -1)
    confusion = np.bincount(cells, minlength=classes**2).reshape(classes, -1)
    return {"confusion": confusion, "class_mass": masses.sum(axis=1), "right": float(masses.trace())}


def pinball(errors: Floats, quantile: float) -> Floats:
    return errors * (quantile - (errors < 0))


def _ranked(eta: Floats, codes: Floats, weights: Floats | None) -> tuple[Ranked, Ranked]:
    scores = eta.round(_SCORE_DECIMALS)

    def of_class(code: int) -> Ranked:
        rows = np.flatnonzero(codes == code)
        return scores[rows], None if weights is None else weights[rows]

    return of_class(0), of_class(1)


def ranking_score(target: Variable, quantiles: Sequence[float | None]) -> str:
    """Fits of one outer quantile do not aim at the middle, so the RMSE would misjudge them."""
    if target.is_category:
        return "log_loss"
    quantile, *others = set(quantiles)
    return "rmse" if others or quantile in (None, 0.5) else "loss"


def scorer(equation: Equation, weights: str | None, exposure: str | None) -> Callable[[Chunk], Tally]:
    """For adjusted rows that have every column. A level that training lacked gets its term's mean effect."""
    blueprint, coefficients = open_to_unseen(equation.blueprint, equation.coefficients)
    encoder, target = Encoder(blueprint), equation.target
    opened = replace(equation, coefficients=coefficients)
    known = {
        column: levels.code_of for column, levels in blueprint.levels.items() if UNSEEN in levels.code_of
    }

    def score(chunk: Chunk) -> Tally:
        eta = opened.linear(encoder.design(chunk), np.log(chunk.numbers(exposure)) if exposure else None)
        actual = encoder.targets(chunk)[0] if target.is_category else chunk.numbers(target.column)
        found = tally(equation, eta, actual, chunk.numbers(weights) if weights else None)
        unseen = np.any([chunk.codes(column, code_of) < 0 for column, code_of in known.items()], axis=0)
        return replace(found, sums={**found.sums, "unseen": int(unseen.sum())})

    return score


def score_rows(view: View, equation: Equation, weights: str | None, exposure: str | None) -> Tally:
    return view.scan(scorer(equation, weights, exposure), operator.add)


def score_summary(summary: Summary, coefficients: Floats) -> Tally:
    """The same with no pass, for a linear model with an intercept and an untransformed target."""
    root = summary.root
    sums = {"squared": float(summary.squared_errors(coefficients)[0]), "unseen": 0}
    return Tally(summary.count, root[0, 0] ** 2, root[0, -1] / root[0, 0], summary.total_squares(True), sums)
