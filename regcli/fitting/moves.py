"""What an information criterion would be after each move that a stepwise search may make."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from regcli.arrays import Floats, Ints, Mask
from regcli.design.terms import Formula, Term
from regcli.errors import UsageError
from regcli.fitting.estimate import for_many_passes
from regcli.fitting.sample import Sample
from regcli.fitting.training import Training
from regcli.model.equation import family_of
from regcli.numerics.newton import newton
from regcli.numerics.summary import Summary
from regcli.numerics.triangular import column_root, lengths
from regcli.options import Options
from regcli.structs import struct

_MOST_LIKELIHOOD_WORK = 2e11  # rows times terms to the fourth: minutes
_LEAST_RSS = 1e-24  # of the total sum of squares: an exact fit has no logarithm

# Given a model and the terms that may leave or enter it: its criterion, and each move's.
Judge = Callable[[Formula, Sequence[Term]], tuple[float, dict[Term, float]]]


def judge_of(training: Training, offered: Formula, options: Options) -> Judge:
    whole, kind = training.sample(offered), str(options.model)
    price = math.log(whole.summary.count) if options.criterion == "bic" else 2.0
    if kind == "ols":
        squares = _Squares(whole, price)
        # With no intercept, a category's columns depend on which other categories are in the model.
        if offered.intercept or not whole.blueprint.levels:
            return squares.judge
        return _refitting(training, offered, squares.of_sample)
    if training.count * len(offered.terms) ** 4 > _MOST_LIKELIHOOD_WORK:
        raise UsageError(
            f"--select {options.select} would refit a {kind} model too many times on this much data. "
            "Use --select rfe, or --alpha auto --l1-ratio 1."
        )
    family = family_of(kind, whole.blueprint)
    constant = whole.design.scan(lambda rows: rows.weighted(family.constant(rows.y)).sum(), operator.add)
    return _refitting(training, offered, _Likelihood(kind, price, float(constant)).of_sample)


def moved(model: Formula, term: Term, offered: Formula) -> Formula:
    """With the term taken out, or put in where it was offered."""
    return offered.with_terms(filter((set(model.terms) ^ {term}).__contains__, offered.terms))


def _refitting(training: Training, offered: Formula, of_sample: Callable[[Sample], float]) -> Judge:
    known: dict[Formula, float] = {}

    def criterion(model: Formula) -> float:
        if model not in known:
            known[model] = of_sample(training.sample(model)) if model.all_terms else math.inf
        return known[model]

    def judge(model: Formula, terms: Sequence[Term]) -> tuple[float, dict[Term, float]]:
        return criterion(model), {term: criterion(moved(model, term, offered)) for term in terms}

    return judge


@dataclass
class _Likelihood:
    """Each fit starts from the best so far, which is a move or two away."""

    kind: str
    price: float
    constant: float  # of the negative log-likelihood
    least: float = math.inf
    best: dict[str, Floats] = field(default_factory=dict)  # coefficients by column

    def of_sample(self, sample: Sample) -> float:
        summary, names = sample.summary, sample.blueprint.column_names
        if not 0 < summary.rank < summary.count:
            return math.inf
        family = family_of(self.kind, sample.blueprint)
        guess = np.array([self.best.get(name, np.zeros(family.outputs)) for name in names])
        start = sample.to_conditioned(guess) if self.best else None
        fit = newton(for_many_passes(sample.conditioned), family, start=start)
        criterion = 2 * (fit.loss + self.constant) + self.price * summary.rank * family.outputs
        if fit.converged and criterion < self.least:
            self.least = criterion
            self.best = dict(zip(names, sample.from_conditioned(fit.coefficients), strict=True))
        return criterion


@struct
class _Squares:
    """One factorisation a step gives every move."""

    whole: Sample
    price: float

    def of_sample(self, sample: Sample) -> float:
        return self._criterion(sample.summary.rss, sample.summary.rank)

    def judge(self, model: Formula, terms: Sequence[Term]) -> tuple[float, dict[Term, float]]:
        blueprint, present = self.whole.blueprint, set(model.terms)
        inside = blueprint.columns_of(model.all_terms)
        own = self.whole.summary.take(np.append(inside, blueprint.width))
        changes = self._entries(own, inside, [term for term in terms if term not in present])
        for term in filter(present.__contains__, terms):
            columns = blueprint.blocks[term].columns
            changes[term] = _exit(own, (columns.start <= inside) & (inside < columns.stop))
        return self._criterion(own.rss, own.rank), {
            term: self._criterion(own.rss + squares, own.rank + rank)
            for term, (squares, rank) in changes.items()
        }

    def _criterion(self, rss: float, rank: int) -> float:
        summary = self.whole.summary
        if rank >= summary.count:
            return math.inf
        log_scale = summary.log_scale[0] if math.isfinite(summary.log_scale[0]) else 0.0
        variance = max(rss, self._least_rss) / summary.count
        return summary.count * (math.log(2 * math.pi * variance) + 1) - 2 * log_scale + self.price * rank

    @cached_property
    def _least_rss(self) -> float:
        total = self.whole.summary.total_squares(self.whole.blueprint.formula.intercept)
        return _LEAST_RSS * total or np.finfo(float).tiny

    def _entries(self, own: Summary, inside: Ints, terms: list[Term]) -> dict[Term, tuple[float, int]]:
        """The change of the RSS and of the rank as each term enters."""
        summary, blueprint = self.whole.summary, self.whole.blueprint
        outside = np.append(blueprint.columns_of(terms), summary.width)
        basis, rest = summary.root[:, inside[own.kept]] @ own.inverse, summary.root.copy()
        for _ in range(2):  # the second projection removes the rounding of the first
            rest[:, outside] -= basis @ (basis.T @ rest[:, outside])
        changes = {}
        for term in terms:
            columns = blueprint.blocks[term].columns
            gain, added = _explained(rest[:, columns], rest[:, -1], summary.floor[columns])
            changes[term] = -gain, added
        return changes


def _exit(own: Summary, is_leaving: Mask) -> tuple[float, int]:
    """The change of the RSS and of the rank as some columns leave. Aliased columns may take their place."""
    directions = np.linalg.qr(own.inverse[is_leaving[own.kept]].T)[0]
    is_heir = ~is_leaving & (own.root.diagonal()[: own.width] == 0)
    lost = directions.T @ own.root[:, np.append(is_heir, True)][own.kept]
    regained, back = _explained(lost[:, :-1], lost[:, -1], own.floor[:-1][is_heir])
    return float(lost[:, -1] @ lost[:, -1]) - regained, back - len(lost)


def _explained(columns: Floats, target: Floats, floor: Floats) -> tuple[float, int]:
    """The target's sum of squares that these columns explain, and how many of them are independent."""
    live = lengths(columns) > floor
    if not live.any():
        return 0.0, 0
    root = column_root(np.column_stack([columns[:, live], target]), np.append(floor[live], 0))
    return float(root[:-1, -1] @ root[:-1, -1]), int(np.count_nonzero(root.diagonal()[:-1]))
