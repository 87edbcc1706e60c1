"""Ranks scored candidates, chooses one, and says why."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from regcli.errors import listing
from regcli.fitting.validation import Validation, simplest_within_one_error
from regcli.notes import Note
from regcli.options.fields import CLASSIFIERS, DESCENTS
from regcli.report.compare import Candidate
from regcli.report.fit import Scores

_OVERFIT_RATIO = 1.5  # of held-out to training loss


@dataclass(frozen=True, eq=False)
class Entry:
    candidate: Candidate
    validation: Validation | None = None  # None if it failed


@dataclass(frozen=True)
class Ranking:
    candidates: tuple[Candidate, ...]
    best: Candidate
    score: str
    reason: str
    notes: tuple[Note, ...]


def rank(entries: Sequence[Entry], baseline: Candidate) -> Ranking:
    scored = [(entry.candidate, entry.validation) for entry in entries if entry.validation]
    chosen, least = simplest_within_one_error(scored, _complexity)
    score = "log_loss" if chosen.kind in CLASSIFIERS else "rmse"

    def value(scores: Scores | None) -> float:
        found = getattr(scores, score, None)
        return found if found is not None and math.isfinite(found) else math.inf

    limit = value(least.cv) + ((least.cv and least.cv.std_error) or 0)
    # Losses that differ only by rounding tie, and the simpler candidate leads.
    order = sorted(
        (each for each, _ in scored), key=lambda each: (float(f"{value(each.cv):.9g}"), _complexity(each))
    )
    ranked = {}
    for place, each in enumerate(order, 1):
        is_worse_held_out = value(each.train) < value(least.train) and value(each.cv) > limit
        is_shuffled = each.cv is not None and "forward" not in each.cv.method
        has_gap = (
            is_shuffled
            and (value(each.cv) / max(value(each.train), 1e-300)) ** (2 if score == "rmse" else 1)
            > _OVERFIT_RATIO
        )
        is_exact = each.cv is not None and (each.cv.r2 or 0) > 1 - 1e-12
        ranked[each.name] = replace(each, rank=place, overfit=(is_worse_held_out or has_gap) and not is_exact)
    measure = "held-out " + ("log loss" if score == "log_loss" else "RMSE")
    reason = f"{chosen.name} has the lowest {measure}, {value(chosen.cv):.4g}, and no simpler candidate is within one standard error."
    if chosen is not least:
        reason = (
            f"{chosen.name} is the simplest candidate within one standard error of the lowest {measure}: "
            f"{value(chosen.cv):.4g}, against {value(least.cv):.4g} for {least.name} and a limit of {limit:.4g}."
        )
    notes = []
    if overfit := [each.name for each in ranked.values() if each.overfit]:
        notes.append(
            Note(
                "overfit",
                f"Overfitting in {listing(overfit)}: good on the training rows, and worse on rows held out.",
            )
        )
    if value(chosen.cv) >= value(baseline.cv):
        notes.append(
            Note(
                "no_better_than_mean",
                f"{chosen.name} predicts no better than the mean alone ({value(baseline.cv):.4g}).",
            )
        )
    candidates = tuple(ranked.get(entry.candidate.name, entry.candidate) for entry in entries)
    return Ranking(candidates, ranked[chosen.name], score, reason, tuple(notes))


def _complexity(candidate: Candidate) -> tuple[float, bool, bool]:
    """Fewer coefficients; then a plain fit with its ordinary tests; then an exact solver."""
    is_plain = candidate.kind in ("ols", *CLASSIFIERS) and candidate.alpha is None
    return (
        candidate.parameters or 0,
        not is_plain,
        candidate.solver is not None and candidate.solver.name in DESCENTS,
    )
