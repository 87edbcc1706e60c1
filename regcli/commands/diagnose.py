"""`diagnose`: check a model's assumptions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

from regcli.commands.fit_report import assess_targets, fit_report
from regcli.commands.rows_out import rows_out
from regcli.commands.saved import examine_saved
from regcli.data.batch import Kind
from regcli.data.table import Table
from regcli.design.view import attempt
from regcli.diagnostics.diagnosis import Diagnosis
from regcli.diagnostics.row_figures import row_figures
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import SEVERITY, verdict, worst
from regcli.errors import UsageError
from regcli.fitting.collinearity import condition_number
from regcli.fitting.saving import explicit_options, open_for
from regcli.fitting.study import Study, open_study
from regcli.fitting.validation import Trained
from regcli.model import Model
from regcli.model.file import load_model
from regcli.notes import Note
from regcli.numerics.rows import Rows
from regcli.options import Options
from regcli.report.base import Gate
from regcli.report.charts import Figure
from regcli.report.diagnose import Check, DiagnoseReport

_RESIDUAL_COLUMNS = ("row", "actual", "fitted", "residual", "leverage", "studentized", "cooks_d", "dffits")


def diagnose(data: Any, options: Options) -> DiagnoseReport:
    if len(options.model_file) > 1:
        raise UsageError("diagnose takes one --model-file. To rank several, use regcli compare.")
    models = [load_model(path) for path in options.model_file]
    with open_for(models, data, options) as table:
        return attempt(table, lambda: _diagnose(table, models[0] if models else None, options))


def _diagnose(table: Table, model: Model | None, options: Options) -> DiagnoseReport:
    if model:
        fitted, subjects = examine_saved(model, table, options)
    else:
        study = open_study(table, options, [options], "diagnose")
        assessments = assess_targets(study)
        fitted = fit_report(study, assessments)
        subjects = _subjects(study, [each.fit for each in assessments], options)
    diagnoses = [Diagnosis(subject) for subject in subjects]
    checks, first = _merged_checks(diagnoses), diagnoses[0]
    if options.residuals:
        _write_residuals(diagnoses, options)
    report = DiagnoseReport(
        **{part.name: getattr(fitted, part.name) for part in fields(fitted)},
        status=worst([check.status for check in checks]),
        verdict=verdict(checks),
        checks=tuple(checks),
        tests=tuple(_by_response(diagnoses, [list(each.tests.values()) for each in diagnoses])),
        vif=tuple(first.vif),
        condition_number=condition_number(first.subject.sample),
        influence=tuple(_by_response(diagnoses, [each.influence for each in diagnoses])),
    )
    return replace(
        report,
        notes=(*report.notes, *_sample_notes(first)),
        gates=_gates(checks, options),
        figures=tuple(_figures(diagnoses)) if options.wants_figures else (),
    )


def _subjects(study: Study, fits: Sequence[Trained], options: Options) -> list[Subject]:
    kinds = study.training.setup.roles.kinds
    subjects = []
    for fit in fits:
        explicit = explicit_options([fit]).but(se=options.se)
        own = options if len(fits) == 1 else explicit
        profile = fit.training.book.prepared.profile
        subjects.append(
            Subject(fit.estimate, profile, own, explicit, study.table.name, kinds, study.order, fit.training)
        )
    return subjects


def check_gates(study: Study, fits: Sequence[Trained], options: Options) -> tuple[Gate, ...]:
    """--fail-on for the other commands."""
    return _gates(
        _merged_checks([Diagnosis(subject) for subject in _subjects(study, fits, options)]), options
    )


def _gates(checks: Sequence[Check], options: Options) -> tuple[Gate, ...]:
    if not options.fail_on:
        return ()
    limit = SEVERITY["warn" if options.fail_on == "warn" else "fail"]
    gated = [check for check in checks if check.id not in options.ignore and check.status != "skipped"]
    return tuple(Gate(check.id, SEVERITY[check.status] < limit, check.message) for check in gated)


def _response(diagnosis: Diagnosis) -> str:
    return diagnosis.subject.formula.targets[0].name


def _merged_checks(diagnoses: Sequence[Diagnosis]) -> list[Check]:
    """With several targets, each check's worst."""
    if len(diagnoses) == 1:
        return diagnoses[0].checks
    named = [[_naming(check, _response(each)) for check in each.checks] for each in diagnoses]
    return [max(alike, key=lambda check: SEVERITY[check.status]) for alike in zip(*named, strict=True)]


def _naming(check: Check, response: str) -> Check:
    is_finding = SEVERITY[check.status] > SEVERITY["pass"]
    return replace(check, message=f"{response}: {check.message}") if is_finding else check


def _by_response(diagnoses: Sequence[Diagnosis], rows: Sequence[Sequence[Any]]) -> Iterator[Any]:
    for diagnosis, own in zip(diagnoses, rows, strict=True):
        yield from (
            own if len(diagnoses) == 1 else (replace(row, response=_response(diagnosis)) for row in own)
        )


def _sample_notes(diagnosis: Diagnosis) -> list[Note]:
    message = (
        f"Tests on fewer than the {diagnosis.subject.count:,} rows use a seeded sample, consecutive for the "
        "serial ones. Sizes, VIF and influence use every row."
    )
    return [Note("sampled", message)] if any(test.sampled for test in diagnosis.tests.values()) else []


def _figures(diagnoses: Sequence[Diagnosis]) -> Iterator[Figure]:
    from regcli.commands.figures.diagnose import diagnosis_figures
    from regcli.commands.figures.single import for_response

    for diagnosis in diagnoses:
        figures = diagnosis_figures(diagnosis)
        yield from figures if len(diagnoses) == 1 else for_response(figures, _response(diagnosis))


def _write_residuals(diagnoses: Sequence[Diagnosis], options: Options) -> None:
    subject = diagnoses[0].subject
    if len(diagnoses) > 1 or subject.estimate.kind == "softmax" or subject.dof < 1:
        raise UsageError(
            "--residuals needs one residual a row: one target, not softmax, and more rows than terms."
        )
    figures_of, family = row_figures(subject), subject.estimate.family
    columns: dict[str, Kind] = dict.fromkeys(_RESIDUAL_COLUMNS, "number")
    with rows_out(options.residuals, columns, options.but(format="csv")) as out:

        def encode(rows: Rows) -> Any:
            found, actual = figures_of(rows), rows.extras["actual"]
            fitted = family.mean(found.eta[None])[0]
            influence = found.leverage, found.studentized, found.cooks_d, found.dffits
            return out.encode([found.index + 1, actual, fitted, actual - fitted, *influence])

        for encoded in subject.working.stream(encode):
            out.write(encoded)
