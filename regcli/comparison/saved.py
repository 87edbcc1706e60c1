"""Saved models scored on the same rows of one table."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from regcli.arrays import Mask
from regcli.comparison.ranking import Entry
from regcli.data.table import Table
from regcli.design.view import located
from regcli.errors import DataError, UsageError
from regcli.fitting.inference import coefficient_rows
from regcli.fitting.saving import scorable_rows
from regcli.fitting.scoring import Tally, score_rows
from regcli.fitting.validation import Validation
from regcli.model import Equation, Model
from regcli.options import Options
from regcli.report.compare import Candidate
from regcli.report.fit import Metrics


def parameters_of(equation: Equation) -> int:
    return int(
        np.count_nonzero(np.nan_to_num(equation.plain))
        if equation.alpha
        else np.isfinite(equation.plain).sum()
    )


def score_saved(models: Mapping[str, Model], table: Table, options: Options) -> tuple[list[Entry], Candidate]:
    """The entries, and the baseline: the mean of these same rows."""
    targets = {
        (each.target.column.casefold(), each.target.is_category)
        for model in models.values()
        for each in model.equations
    }
    if len(targets) > 1 or len({model.weights for model in models.values()}) > 1:
        raise UsageError(
            "The saved models must share one target and the same weights, or their scores do not compare."
        )
    errors: dict[str, str] = {}
    common: Mask | None = None
    for name, model in models.items():
        try:
            index = np.concatenate(
                scorable_rows(model, table, options).view.collect(lambda chunk: chunk.index)
            )
            usable = np.bincount(index, minlength=table.row_count or 0) > 0
            common = usable if common is None else common & usable
        except DataError as error:
            errors[name] = located(table, error)
    if common is None or not common.any():
        raise DataError(next(iter(errors.values()), f"{table.name} has no row that every model can score."))
    entries = [
        _entry(name, model, table, common, options, errors.get(name)) for name, model in models.items()
    ]
    if not (scored := [entry.validation.tally for entry in entries if entry.validation]):
        raise DataError(str(entries[0].candidate.error))
    return entries, Candidate(
        name="mean only",
        kind=entries[0].candidate.kind,
        parameters=1,
        cv=_mean_only(scored[0]).scores(table.name),
    )


def _entry(name: str, model: Model, table: Table, common: Mask, options: Options, error: str | None) -> Entry:
    (equation,) = model.equations
    formula = equation.blueprint.formula
    described = {
        "name": name,
        "kind": equation.kind,
        "degree": formula.degree,
        "formula": str(formula),
        "alpha": equation.alpha,
    }
    try:
        if error is None:
            rows = scorable_rows(model, table, options)
            tally = score_rows(rows.view.only(common), equation, rows.weights, model.exposure)
            validation = Validation(tally, None, table.name, tally.loss_error)
            candidate = Candidate(
                **described,  # type: ignore[arg-type]
                parameters=parameters_of(equation),
                metrics=Metrics.of_scores(validation.scores()),
                cv=validation.scores(),
                coefficients=tuple(coefficient_rows(equation, options.level)),
            )
            return Entry(candidate, validation)
    except DataError as failure:
        error = located(table, failure)
    return Entry(Candidate(**described, error=error))  # type: ignore[arg-type]


def _mean_only(tally: Tally) -> Tally:
    if "class_mass" not in tally.sums:
        return Tally(tally.count, tally.mass, tally.mean, tally.squares, {"squared": tally.squares})
    masses = tally.sums["class_mass"][tally.sums["class_mass"] > 0]
    return Tally(
        tally.count,
        tally.mass,
        sums={"log_loss": -masses @ np.log(masses / tally.mass), "right": masses.max()},
    )
