"""Ranks scored candidates, chooses one, and says why."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from regcli.errors import listing
from regcli.fitting.scoring import SCORE_NAMES
from regcli.fitting.validation import Validation, simplest_within_one_error
from regcli.notes import Note
from regcli.options.fields import CLASSIFIERS
from regcli.report.compare import Candidate
from regcli.report.fit import Scores
from regcli.structs import struct

_OVERFIT_RATIO = 1.5  # of held-out to training loss
_EXACT_R2 = 1 - 1e-12

Complexity = tuple[float, bool, float]


@struct
class Entry:
    candidate: Candidate
    validation: Validation | None = None  # None if it failed


@struct
class Ranking:
    candidates: tuple[Candidate, ...]
    best: Candidate
    score: str
    reason: str
    notes: tuple[Note, ...]


def rank(entries: Sequence[Entry], baseline: Candidate, score: str) -> Ranking:
    """`score` is the field of Scores to go by."""
    scored = [(entry.candidate, entry.validation) for entry in entries if entry.validation]
    chosen, least = simplest_within_one_error(scored, _complexity, score)
    standard = _Standard(score, least)
    order = sorted((each for each, _ in scored), key=standard.standing)
    ranked = {
        each.name: replace(each, rank=place, overfit=standard.is_overfit(each))
        for place, each in enumerate(order, 1)
    }
    notes = []
    if overfit := [each.name for each in ranked.values() if each.overfit]:
        message = f"Overfitting in {listing(overfit)}: good on the training rows, and worse on rows held out."
        notes.append(Note("overfit", message))
    if standard.value(chosen.cv) >= (to_beat := standard.value(baseline.cv)):
        message = f"{chosen.name} predicts no better than a constant ({to_beat:.4g})."
        notes.append(Note("no_better_than_mean", message))
    candidates = tuple(ranked.get(entry.candidate.name, entry.candidate) for entry in entries)
    return Ranking(candidates, ranked[chosen.name], score, standard.reason(chosen), tuple(notes))


@struct
class _Standard:
    """The score, and the candidate that has the least of it."""

    score: str
    least: Candidate

    def value(self, scores: Scores | None) -> float:
        found = getattr(scores, self.score, None)
        return found if found is not None and math.isfinite(found) else math.inf

    @property
    def limit(self) -> float:
        cv = self.least.cv
        return self.value(cv) + (cv.std_error if cv and cv.std_error else 0)

    def standing(self, candidate: Candidate) -> tuple[float, Complexity]:
        """Scores that differ only by rounding tie, and the simpler candidate leads."""
        return float(f"{self.value(candidate.cv):.9g}"), _complexity(candidate)

    def is_overfit(self, candidate: Candidate) -> bool:
        cv = candidate.cv
        if cv is None or (cv.r2 or 0) > _EXACT_R2:
            return False
        train, held_out = self.value(candidate.train), self.value(cv)
        is_overtaken = train < self.value(self.least.train) and held_out > self.limit
        ratio = _OVERFIT_RATIO**0.5 if self.score == "rmse" else _OVERFIT_RATIO
        # Forward in time, a gap may only mean that the times have changed.
        has_gap = held_out - (cv.std_error or 0) > ratio * train and "forward" not in cv.method
        return is_overtaken or has_gap

    def reason(self, chosen: Candidate) -> str:
        measure, own = f"held-out {SCORE_NAMES[self.score]}", self.value(chosen.cv)
        if chosen is self.least:
            return (
                f"{chosen.name} has the lowest {measure}, {own:.4g}, "
                "and no simpler candidate is within one standard error."
            )
        return (
            f"{chosen.name} is the simplest candidate within one standard error of the lowest {measure}: "
            f"{own:.4g}, against {self.value(self.least.cv):.4g} for {self.least.name} "
            f"and a limit of {self.limit:.4g}."
        )


def _complexity(candidate: Candidate) -> Complexity:
    """Fewer coefficients; then a plain fit with its ordinary tests; then the nearest to its optimum."""
    is_plain = candidate.kind in ("ols", *CLASSIFIERS) and candidate.alpha is None
    distance = candidate.solver.distance if candidate.solver else None
    return candidate.parameters or 0, not is_plain, -1 if distance is None else distance
