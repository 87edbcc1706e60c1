"""How far predictions are from the target, as sums that merge."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regcli.arrays import Floats
from regcli.design.encoder import UNSEEN, Encoder, open_to_unseen
from regcli.design.view import Chunk, View
from regcli.model.equation import Equation
from regcli.numerics.summary import Summary
from regcli.report.fit import Scores

_SCORE_DECIMALS = 10  # equal rows must tie in the AUC, whatever order BLAS added their terms in

Ranked = tuple[Floats, Floats | None]  # one class's scores, and their weights


@dataclass(frozen=True)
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

    @property
    def loss(self) -> float:
        """What candidates are ranked by: the log loss of classes, else the mean squared error."""
        return float(self.sums["log_loss" if "log_loss" in self.sums else "squared"] / self.mass)

    @property
    def loss_error(self) -> float:
        """The standard error of `loss`, from its spread over the rows."""
        return (
            float(max(self.sums["loss_squared"] / self.mass - self.loss**2, 0) / max(self.count - 1, 1))
            ** 0.5
        )

    def scores(self, method: str, folds: int | None = None, loss_error: float | None = None) -> Scores:
        mse = self.average("squared")
        rmse = None if mse is None else mse**0.5
        return Scores(
            n=self.count,
            method=method,
            folds=folds,
            rmse=rmse,
            mse=mse,
            mae=self.average("absolute"),
            rss=None if mse is None else mse * self.mass,
            r2=1 - mse * self.mass / self.squares if mse is not None and self.squares > 0 else None,
            deviance=float(self.sums["deviance"]) if "deviance" in self.sums else None,
            accuracy=self.average("right"),
            auc=self.auc(),
            log_loss=self.average("log_loss"),
            loss=self.average("pinball"),
            std_error=loss_error / (2 * rmse) if loss_error is not None and rmse else loss_error,
            unseen=int(self.sums.get("unseen", 0)),
        )

    def auc(self) -> float | None:
        """The chance that an event scores above a non-event; ties count half."""
        if not self.ranked:
            return None
        (others, other_weights), (events, event_weights) = (
            _sorted([pair[k] for pair in self.ranked]) for k in (0, 1)
        )
        if not (len(others) and len(events)):
            return None
        below = None if other_weights is None else np.append(0, np.cumsum(other_weights))
        wins = 0.0
        for side in ("left", "right"):
            beaten = np.searchsorted(others, events, side)  # type: ignore[call-overload]
            wins += np.average(
                beaten / len(others) if below is None else below[beaten] / below[-1], weights=event_weights
            )
        return float(wins / 2)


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
    mean = total(actual) / mass
    by_row, ranked = dict(more), ()
    sums: dict[str, Any] = {}
    with np.errstate(over="ignore", invalid="ignore"):
        if classes := len(equation.blueprint.classes):
            codes = actual.astype(np.intp)
            guesses = eta[0] > 0 if classes == 2 else np.where(eta.max(axis=0) > 0, eta.argmax(axis=0) + 1, 0)
            sums["confusion"] = np.bincount(codes * classes + guesses, minlength=classes**2).reshape(
                classes, -1
            )
            sums["class_mass"] = np.bincount(codes, weights, classes)
            losses = equation.family.loss(eta, actual)
            by_row |= {"log_loss": losses, "deviance": 2 * losses, "right": guesses == codes}
            ranked = _ranked(eta[0], codes, weights) if classes == 2 else ()
        else:
            errors = actual - equation.expected(eta)
            losses = errors**2
            by_row |= {"squared": losses, "absolute": np.abs(errors)}
            if equation.kind == "poisson":
                by_row["deviance"] = equation.family.deviance(eta, actual)
            if equation.quantile is not None:
                by_row["pinball"] = pinball(errors, equation.quantile)
        sums |= {name: total(values) for name, values in by_row.items()}
        sums["loss_squared"] = total(losses**2)
    return Tally(len(actual), mass, mean, total((actual - mean) ** 2), sums, ranked)


def pinball(errors: Floats, quantile: float) -> Floats:
    return errors * (quantile - (errors < 0))


def _ranked(eta: Floats, codes: Floats, weights: Floats | None) -> Any:
    scores = eta.round(_SCORE_DECIMALS)
    sides = (np.flatnonzero(codes == code) for code in (0, 1))
    return (tuple((scores[side], None if weights is None else weights[side]) for side in sides),)


def scorer(equation: Equation, weights: str | None, exposure: str | None) -> Callable[[Chunk], Tally]:
    """For adjusted rows that have every column. A level that training lacked gets its term's mean effect."""
    blueprint, coefficients = open_to_unseen(equation.blueprint, equation.coefficients)
    encoder, opened, target = (
        Encoder(blueprint),
        replace(equation, coefficients=coefficients),
        equation.target,
    )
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
    sums = {"squared": float(summary.squared_errors(coefficients)[0])}
    return Tally(summary.count, root[0, 0] ** 2, root[0, -1] / root[0, 0], summary.total_squares(True), sums)
