"""Saved models scored on the same rows of one table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from regcli.arrays import Mask
from regcli.comparison.ranking import Entry
from regcli.data.table import Table
from regcli.design.view import located
from regcli.errors import DataError, UsageError
from regcli.fitting.inference import coefficient_rows
from regcli.fitting.saving import scorable_rows
from regcli.fitting.scoring import ranking_score, score_rows
from regcli.fitting.validation import Validation
from regcli.model import Equation, Model
from regcli.options import Options
from regcli.report.compare import Candidate
from regcli.report.fit import Metrics


def parameters_of(equation: Equation) -> int:
    """Those that a penalty has set to zero do not count."""
    estimated = equation.plain[np.isfinite(equation.plain)]
    return int(np.count_nonzero(estimated)) if equation.alpha else len(estimated)


def score_saved(models: Mapping[str, Model], table: Table, options: Options) -> tuple[list[Entry], Candidate]:
    """The entries, and the baseline: the mean of these same rows."""
    _require_comparable(list(models.values()))
    masks, errors = [], {}
    for name, model in models.items():
        try:
            masks.append(_usable(model, table, options))
        except DataError as error:
            errors[name] = located(table, error)
    if not masks or not (common := np.logical_and.reduce(masks)).any():
        raise DataError(next(iter(errors.values()), f"{table.name} has no row that every model can score."))
    entries, score = [], saved_score(list(models.values()))
    for name, model in models.items():
        described = _described(name, model.equations[0], options.level)
        try:
            if name not in errors:
                entries.append(_scored(described, _validation(model, table, common, options), score))
                continue
        except DataError as error:
            errors[name] = located(table, error)
        entries.append(Entry(replace(described, error=errors[name])))
    if not (tallies := [entry.validation.tally for entry in entries if entry.validation]):
        raise DataError(next(iter(errors.values())))
    scores = tallies[0].mean_only().scores(table.name)
    return entries, Candidate(name="mean only", kind=entries[0].candidate.kind, parameters=1, cv=scores)


def saved_score(models: Sequence[Model]) -> str:
    equations = [model.equations[0] for model in models]
    return ranking_score(equations[0].target, [equation.quantile for equation in equations])


def _require_comparable(models: Sequence[Model]) -> None:
    targets = {
        (each.target.column.casefold(), each.target.is_category)
        for model in models
        for each in model.equations
    }
    if len(targets) > 1 or len({model.weights for model in models}) > 1:
        raise UsageError(
            "The saved models must share one target and the same weights, or their scores do not compare."
        )


def _usable(model: Model, table: Table, options: Options) -> Mask:
    index = np.concatenate(scorable_rows(model, table, options).view.collect(lambda chunk: chunk.index))
    return np.bincount(index, minlength=table.row_count or 0) > 0


def _described(name: str, equation: Equation, level: float) -> Candidate:
    formula = equation.blueprint.formula
    return Candidate(
        name=name,
        kind=equation.kind,
        degree=formula.degree,
        formula=str(formula),
        alpha=equation.alpha,
        parameters=parameters_of(equation),
        coefficients=tuple(coefficient_rows(equation, level)),
    )


def _validation(model: Model, table: Table, common: Mask, options: Options) -> Validation:
    rows = scorable_rows(model, table, options)
    tally = score_rows(rows.view.only(common), model.equations[0], rows.weights, model.exposure)
    return Validation(tally, table.name)


def _scored(described: Candidate, validation: Validation, score: str) -> Entry:
    scores = validation.scores(score)
    return Entry(replace(described, metrics=Metrics.of_scores(scores), cv=scores), validation)
