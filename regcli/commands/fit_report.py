"""From an open table to the report of `fit`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regcli.commands.assessment import Assessment, assess, model_info
from regcli.data.table import Table
from regcli.design.terms import Formula
from regcli.errors import DataError, RowError, listing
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
from regcli.report.fit import Effect, FitReport, Metrics, Part


def fit_table(table: Table, options: Options) -> FitReport:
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
    report = replace(_common(study, assessments), fitted=model_of(study, [each.fit for each in assessments]))
    if len(assessments) > 1:
        return _with_several_targets(report, study, assessments)
    (only,) = assessments
    confusion = only.outcome.tally.sums.get("confusion") if only.outcome.tally else None
    return replace(
        report,
        coefficients=tuple(only.outcome.coefficients()),
        metrics=only.outcome.metrics,
        anova=tuple(only.outcome.anova()),
        effects=tuple(_effects(only)),
        test=only.test,
        cv=only.cv,
        confusion=None if confusion is None else tuple(map(tuple, confusion.tolist())),
        solver=only.fit.estimate.solver,
        selection=only.fit.steps,
        notes=(*study.notes, *only.notes),
    )


def _with_several_targets(report: FitReport, study: Study, assessments: Sequence[Assessment]) -> FitReport:
    named = {each.fit.formula.targets[0].name: each for each in assessments}

    def by_response(rows_of: Callable[[Assessment], Iterable[Any]]) -> tuple[Any, ...]:
        return tuple(replace(row, response=name) for name, each in named.items() for row in rows_of(each))

    sample, options = study.training.sample(study.formulas[0]), assessments[0].fit.options
    is_classical = is_exact_least_squares(options) and options.se in (None, "classical")
    coefficients = np.hstack([each.fit.estimate.doubles for each in assessments])
    is_linear = assessments[0].outcome.tally is None
    return replace(
        report,
        coefficients=by_response(lambda each: each.outcome.coefficients()),
        anova=by_response(lambda each: each.outcome.anova()),
        effects=by_response(_effects),
        responses=tuple(each.part(name) for name, each in named.items()),
        manova=tuple(manova_rows(sample)) if is_classical else (),
        residual_correlations=residual_correlations(sample, coefficients) if is_linear else None,
        notes=(*study.notes, *_notes_by_part(named)),
    )


def _effects(assessment: Assessment) -> list[Effect]:
    effects = average_effects(assessment.fit, assessment.fit.options.level)
    if assessment.outcome.is_selected:
        return [replace(each, conf_low=None, conf_high=None) for each in effects]
    return effects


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


def _assess_groups(study: Study, formula: Formula, column: str) -> tuple[dict[str, Assessment], list[Part]]:
    """The groups that can be fitted, and a part of the report for every group."""
    options = settled(study.training.setup.options, formula, study.profile)
    groups, fitted, parts = groups_of(study.training, column), {}, []
    with task("Fitting groups", len(groups)) as advance:
        for name, training_of in groups.items():
            try:
                training, test = training_of(), study.test and rows_of_group(study.test, column, name)
                own = settled(options, formula, training.book.prepared.profile)
                fitted[name] = assess(study, training, test, formula, own)
                parts.append(fitted[name].part(name))
            except RowError:
                raise
            except DataError as error:
                parts.append(Part(name=name, metrics=None, error=str(error)))
            advance(1)
    if not fitted:
        raise DataError(f"No group of {column} can be fitted. For {parts[0].name}: {parts[0].error}")
    return fitted, parts


def _group_notes(
    parts: Sequence[Part], fitted: Mapping[str, Assessment], classes: Sequence[str], column: str
) -> Iterator[Note]:
    for part in parts:
        if part.error:
            yield Note("group_failed", f"{part.name} has no fit. {part.error}", (column,))
        elif (own := fitted[part.name].fit.equation.blueprint.classes) != classes:
            message = f"{part.name} has only the classes {listing(own)}, with {own[0]} as its reference."
            yield Note("unseen_levels", message, (column,))


def _report_by_group(study: Study) -> FitReport:
    (formula,), column = study.formulas, str(study.training.setup.roles.by)
    fitted, parts = _assess_groups(study, formula, column)
    report, classes = _common(study, list(fitted.values())), study.training.book.blueprint(formula).classes
    model = replace(
        report.model,
        formula=str(formula),
        targets=report.model.targets[:1],
        features=formula.features,
        classes=classes,
        event=classes[-1] if len(classes) == 2 else None,
    )
    report = replace(
        report,
        model=model,
        coefficients=tuple(
            replace(row, group=name) for name, each in fitted.items() for row in each.outcome.coefficients()
        ),
        by=column,
        groups=tuple(parts),
        notes=(*study.notes, *_group_notes(parts, fitted, classes, column), *_notes_by_part(fitted)),
    )
    if study.training.setup.options.wants_figures:
        from regcli.commands.figures.fit import group_figures

        report = replace(
            report, figures=group_figures({name: each.fit for name, each in fitted.items()}, report)
        )
    return report
