"""`fit`: estimate a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regcli.commands.assessment import Assessment, assess, model_info
from regcli.data.table import Table, open_table
from regcli.design.view import attempt
from regcli.errors import DataError, RowError
from regcli.fitting.effects import average_effects
from regcli.fitting.estimators import is_exact_least_squares
from regcli.fitting.groups import groups_of, rows_of_group
from regcli.fitting.inference import manova_rows, residual_correlations
from regcli.fitting.kinds import settled
from regcli.fitting.saving import model_of
from regcli.fitting.study import Study, open_study
from regcli.notes import Note
from regcli.options import Options
from regcli.progress import task
from regcli.report.fit import FitReport, Metrics, Part


def fit(data: Any, options: Options) -> FitReport:
    with open_table(data, options.reading, options.resources) as table:
        return attempt(table, lambda: _fit(table, options))


def _fit(table: Table, options: Options) -> FitReport:
    study = open_study(table, options, [options], "fit")
    if options.by:
        return _report_by_group(study)
    assessments = assess_targets(study)
    report = fit_report(study, assessments)
    if options.fail_on:
        from regcli.commands.diagnose import check_gates

        report = replace(report, gates=check_gates(study, [each.fit for each in assessments], options))
    if options.wants_figures:
        from regcli.commands.figures.fit import fit_figures

        report = replace(report, figures=fit_figures([each.fit for each in assessments], report))
    return report


def assess_targets(study: Study) -> list[Assessment]:
    (formula,) = study.formulas
    options = settled(study.training.setup.options, formula, study.profile)
    return [
        assess(study, study.training, study.test, formula.for_target(each), options)
        for each in formula.targets
    ]


def fit_report(study: Study, assessments: Sequence[Assessment]) -> FitReport:
    first, options = assessments[0], assessments[0].fit.options
    report = replace(_common(study, assessments), fitted=model_of(study, [each.fit for each in assessments]))
    if len(assessments) == 1:
        confusion = first.outcome.tally.sums.get("confusion") if first.outcome.tally else None
        return replace(
            report,
            coefficients=tuple(first.outcome.coefficients()),
            metrics=first.outcome.metrics,
            anova=tuple(first.outcome.anova()),
            effects=tuple(_effects(first)),
            test=first.test,
            cv=first.cv,
            confusion=None if confusion is None else tuple(map(tuple, confusion.tolist())),
            solver=first.fit.estimate.solver,
            selection=first.fit.steps,
            notes=(*study.notes, *first.notes),
        )
    named = {each.fit.formula.targets[0].name: each for each in assessments}
    sample = study.training.sample(study.formulas[0])
    root, width = sample.summary.root, sample.summary.width
    residuals = root[:, width:] - root[:, :width] @ np.hstack(
        [each.fit.estimate.doubles for each in assessments]
    )
    is_linear = first.outcome.tally is None
    return replace(
        report,
        coefficients=tuple(
            replace(row, response=name) for name, each in named.items() for row in each.outcome.coefficients()
        ),
        anova=tuple(
            replace(row, response=name) for name, each in named.items() for row in each.outcome.anova()
        ),
        effects=tuple(replace(row, response=name) for name, each in named.items() for row in _effects(each)),
        responses=tuple(each.part(name) for name, each in named.items()),
        manova=tuple(manova_rows(sample))
        if is_exact_least_squares(options) and options.se in (None, "classical")
        else (),
        residual_correlations=residual_correlations(residuals[int(sample.blueprint.formula.intercept) :])
        if is_linear
        else None,
        notes=(*study.notes, *_notes_by_part(named)),
    )


def _effects(assessment: Assessment) -> Iterable[Any]:
    effects = average_effects(assessment.fit, assessment.fit.options.level)
    return (
        [replace(each, conf_low=None, conf_high=None) for each in effects]
        if assessment.outcome.is_selected
        else effects
    )


def _common(study: Study, assessments: Sequence[Assessment]) -> FitReport:
    roles, fits = study.training.setup.roles, [each.fit for each in assessments]
    info = model_info([fit.equation for fit in fits], roles.weights, roles.exposure, fits[0].options.level)
    return FitReport(
        file=study.table.name,
        rows=study.rows,
        model=replace(info, converged=all(fit.estimate.converged for fit in fits)),
        coefficients=(),
        metrics=Metrics(n=study.training.count),
    )


def _notes_by_part(parts: Mapping[str, Assessment]) -> list[Note]:
    """A note that every part has stands once; any other names its part."""
    owners: dict[Note, list[str]] = {}
    for name, assessment in parts.items():
        for note in assessment.notes:
            owners.setdefault(note, []).append(name)
    return [
        note if len(names) == len(parts) else replace(note, message=f"{', '.join(names)}: {note.message}")
        for note, names in owners.items()
    ]


def _report_by_group(study: Study) -> FitReport:
    (formula,), column = study.formulas, str(study.training.setup.roles.by)
    options = settled(study.training.setup.options, formula, study.profile)
    groups, fitted, parts = groups_of(study.training, column), {}, []
    with task("Fitting groups", len(groups)) as advance:
        for name, training_of in groups.items():
            try:
                test = study.test and rows_of_group(study.test, column, name)
                fitted[name] = assess(study, training_of(), test, formula, options)
                parts.append(fitted[name].part(name))
            except RowError:
                raise
            except DataError as error:
                parts.append(Part(name=name, metrics=None, error=str(error)))
            advance(1)
    if not fitted:
        raise DataError(f"No group of {column} can be fitted. For {parts[0].name}: {parts[0].error}")
    report = _common(study, list(fitted.values()))
    described = {"formula": str(formula), "targets": report.model.targets[:1], "features": formula.features}
    failures = [
        Note("group_failed", f"{part.name} has no fit. {part.error}", (column,))
        for part in parts
        if part.error
    ]
    report = replace(
        report,
        model=replace(report.model, **described),  # type: ignore[arg-type]
        coefficients=tuple(
            replace(row, group=name) for name, each in fitted.items() for row in each.outcome.coefficients()
        ),
        by=column,
        groups=tuple(parts),
        notes=(*study.notes, *failures, *_notes_by_part(fitted)),
    )
    if options.wants_figures:
        from regcli.commands.figures.fit import group_figures

        report = replace(
            report, figures=group_figures({name: each.fit for name, each in fitted.items()}, report)
        )
    return report
