"""`compare`: rank candidate models on the same rows and folds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from regcli.commands.assessment import Assessment, assess
from regcli.comparison.candidates import candidate_options
from regcli.comparison.nested import nested_tests
from regcli.comparison.ranking import Entry, rank
from regcli.comparison.saved import parameters_of, saved_score, score_saved
from regcli.data.table import Table
from regcli.design.terms import Formula, Variable
from regcli.design.view import attempt, located
from regcli.errors import RegcliError, UsageError
from regcli.fitting.estimators import is_tuned
from regcli.fitting.kinds import settled
from regcli.fitting.saving import model_of, open_for
from regcli.fitting.scoring import ranking_score
from regcli.fitting.study import Study, open_study
from regcli.fitting.validation import Trained, cross_validate
from regcli.model import Model
from regcli.model.file import load_model
from regcli.notes import Note
from regcli.options import Options
from regcli.options.loading import load_options
from regcli.progress import task
from regcli.report.base import RowCounts
from regcli.report.compare import Candidate, CompareReport

_BASELINE_OPTIONS = ("cv", "test", "test_size", "group", "seed", "exposure", "missing", "keep_sentinels")


def compare(data: Any, options: Options) -> CompareReport:
    models = {path: load_model(path) for path in options.model_file}
    with open_for(list(models.values()), data, options) as table:
        report = attempt(
            table, lambda: _compare_saved(models, table, options) if models else _compare(table, options)
        )
    if options.wants_figures:
        from regcli.commands.figures.compare import score_figures

        report = replace(report, figures=(*score_figures(report), *report.figures))
    return report


def _compare(table: Table, options: Options) -> CompareReport:
    variants = candidate_options(table, options)
    study = open_study(table, options, list(variants.values()), "compare")
    target = _shared_target(study.formulas)
    assessed, errors = _assess_all(study, variants)
    score = ranking_score(target, [each.fit.estimate.quantile for each in assessed.values()])
    entries = [
        Entry(_candidate(name, variant, assessed[name], score), assessed[name].validation)
        if name in assessed
        else Entry(_failed(name, variant, located(table, errors[name])))
        for name, variant in variants.items()
    ]
    baseline = _baseline(study, target, next(iter(assessed.values())).fit.options, score)
    ranking = rank(entries, baseline, score)
    winner = assessed[ranking.best.name]
    kinds = {each.kind for each in ranking.candidates if each.metrics and each.metrics.aic is not None}
    report = CompareReport(
        file=table.name,
        rows=study.rows,
        notes=(*study.notes, *ranking.notes, *_winner_notes(ranking.best.name, winner)),
        target=target.column,
        score=ranking.score,
        candidates=ranking.candidates,
        baseline=baseline,
        best=ranking.best,
        reason=ranking.reason,
        fit_command=_fit_command(variants[ranking.best.name], winner.fit, table.name),
        information_comparable=not {"ols", "poisson"} <= kinds,
        nested_tests=tuple(nested_tests({name: each.outcome for name, each in assessed.items()})),
        fitted=model_of(study, [winner.fit]),
    )
    if options.fail_on:
        from regcli.commands.diagnose import check_gates

        report = replace(report, gates=check_gates(study, [winner.fit], variants[ranking.best.name]))
    if options.wants_figures:
        from regcli.commands.figures.compare import fit_figures

        report = replace(
            report, figures=tuple(fit_figures({name: each.fit for name, each in assessed.items()}))
        )
    return report


def _shared_target(formulas: Sequence[Formula]) -> Variable:
    targets = {
        replace(target, function=target.function * target.is_category)
        for formula in formulas
        for target in formula.targets
    }
    if len({target.column for target in targets}) > 1:
        raise UsageError(
            "compare ranks models of one target, and cannot take several targets. Run it for each."
        )
    if len(targets) > 1:
        raise UsageError(
            "Cannot combine --model logistic or softmax with models of amounts: their scores do not compare."
        )
    return targets.pop()


def _assess_all(
    study: Study, variants: Mapping[str, Options]
) -> tuple[dict[str, Assessment], dict[str, RegcliError]]:
    """One candidate's failure does not stop the rest."""
    assessed, errors = {}, {}
    with task("Comparing", len(variants)) as advance:
        for (name, variant), formula in zip(variants.items(), study.formulas, strict=True):
            try:
                assessed[name] = _assessed(study, formula, variant)
            except RegcliError as error:
                errors[name] = error
            advance(1)
    if not assessed:
        raise next(iter(errors.values()))
    return assessed, errors


def _failed(name: str, variant: Options, error: str) -> Candidate:
    degree = None if variant.formula or variant.degree == "auto" else variant.degree
    kind = variant.model or "ols"
    return Candidate(name=name, kind=kind, degree=degree, formula=variant.formula, error=error)


def _assessed(study: Study, formula: Formula, variant: Options) -> Assessment:
    options = settled(variant, formula, study.profile)
    assessment = assess(study, study.training, study.test, formula, options)
    if assessment.validation:
        return assessment
    return replace(assessment, validation=cross_validate(study.training, formula, options, None))


def _candidate(name: str, variant: Options, assessment: Assessment, score: str) -> Candidate:
    fit = assessment.fit
    return Candidate(
        name=name,
        kind=fit.estimate.kind,
        degree=fit.formula.degree if variant.formula else int(fit.options.degree),
        formula=variant.formula or str(fit.formula),
        alpha=fit.estimate.alpha,
        parameters=parameters_of(fit.equation),
        metrics=assessment.outcome.metrics,
        train=fit.score_share(fit.training).scores("the training rows"),
        cv=assessment.validation.scores(score) if assessment.validation else None,
        test=assessment.test,
        solver=fit.estimate.solver,
        coefficients=tuple(assessment.outcome.coefficients()),
    )


def _baseline(study: Study, target: Variable, like: Options, score: str) -> Candidate:
    """The best constant: the mean, or the quantile where the candidates are ranked by its loss."""
    shared = {name: getattr(like, name) for name in _BASELINE_OPTIONS}
    options = Options(
        model=like.model if target.is_category or like.exposure else "ols", **shared, **vars(like.reading)
    )
    name = "mean only"
    if score == "loss":
        name, options = "quantile only", options.but(model="quantile", quantile=like.quantile)
    assessment = _assessed(study, Formula((target,), ()), options)
    return replace(_candidate(name, options, assessment, score), degree=None)


def _winner_notes(name: str, winner: Assessment) -> list[Note]:
    return [replace(note, message=f"{name}: {note.message}") for note in winner.notes]


def _fit_command(variant: Options, fit: Trained, file: str) -> str:
    # `fit` would tune alpha on shuffled folds, and so miss a winner that went forward in time unasked.
    if fit.training.setup.time and not variant.time and is_tuned(fit.options):
        variant = variant.but(alpha=fit.estimate.alpha)
    return variant.but(model=None if variant.model == "ols" else variant.model).command_line("fit", file)


def _compare_saved(models: Mapping[str, Model], table: Table, options: Options) -> CompareReport:
    if options.fail_on:
        raise UsageError(
            "Cannot combine --fail-on with --model-file in compare. Use regcli diagnose --model-file."
        )
    entries, baseline = score_saved(models, table, options)
    ranking = rank(entries, baseline, saved_score(list(models.values())))
    winner, read, used = models[ranking.best.name], table.row_count or 0, baseline.cv.n if baseline.cv else 0
    message = f"Dropped {read - used:,} of the rows, which not every model can score."
    return CompareReport(
        file=table.name,
        rows=RowCounts(read, used, read - used),
        notes=(*table.notes, *([Note("missing_rows", message)] if used < read else []), *ranking.notes),
        target=winner.equations[0].target.column,
        score=ranking.score,
        candidates=ranking.candidates,
        baseline=baseline,
        best=ranking.best,
        reason=ranking.reason,
        fit_command=load_options("fit", winner.options).command_line("fit", table.name),
        information_comparable=False,
        fitted=winner,
    )
