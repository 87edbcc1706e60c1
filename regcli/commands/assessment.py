"""A fit with its held-out scores, and the parts of a report that describe it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from regcli.design.roles import Roles
from regcli.design.terms import Formula
from regcli.design.view import View, attempt
from regcli.errors import counted
from regcli.fitting.outcome import Outcome, fit_target
from regcli.fitting.saving import model_of, open_for, scorable_rows
from regcli.fitting.scoring import score_rows
from regcli.fitting.study import Study
from regcli.fitting.training import Training
from regcli.fitting.validation import Trained, Validation, cross_validate
from regcli.model import Equation, Model
from regcli.notes import Note
from regcli.options import Options
from regcli.report.fit import ModelInfo, Part, Scores
from regcli.structs import struct


@struct
class Assessment:
    outcome: Outcome
    test: Scores | None = None
    validation: Validation | None = None

    @property
    def fit(self) -> Trained:
        return self.outcome.fit

    @property
    def cv(self) -> Scores | None:
        return self.validation.scores() if self.validation else None

    def part(self, name: str) -> Part:
        return Part(name=name, metrics=self.outcome.metrics, test=self.test, cv=self.cv)

    @property
    def notes(self) -> list[Note]:
        notes = list(self.outcome.notes)
        for scores in filter(None, (self.test, self.cv)):
            notes += unseen_notes(scores)
        if self.validation and (count := self.validation.unconverged):
            message = (
                f"In {counted(count, 'fold')} the fit did not converge, or was separated; "
                "it is scored as it stood."
            )
            notes.append(Note("not_converged", message))
        return notes


def unseen_notes(scores: Scores) -> list[Note]:
    message = (
        f"{counted(scores.unseen, 'held-out row')} had a level that training lacked, "
        "scored at its term's mean effect."
    )
    return [Note("unseen_levels", message)] if scores.unseen else []


def assess(
    study: Study, training: Training, test: View | None, formula: Formula, options: Options
) -> Assessment:
    outcome = fit_target(training, formula, options, study.order)
    scores = None
    if options.test is not None:
        scores = score_file(model_of(study, [outcome.fit]), options.test, options)
    elif test is not None and (tally := outcome.fit.score(test)).count:
        scores = tally.scores(_held_rows(training.setup.roles))
    # Groups are only ever for holding out, so naming them asks for it.
    asks_folds = options.cv or (options.group and not options.test_size)
    return Assessment(
        outcome, scores, cross_validate(training, formula, options, options.cv) if asks_folds else None
    )


def _held_rows(roles: Roles) -> str:
    if roles.time:
        return "the latest rows"
    return f"whole groups of {roles.group}" if roles.group else "random rows"


def score_file(model: Model, data: Any, options: Options) -> Scores:
    with open_for([model], data, options) as table:

        def score() -> Scores:
            rows = scorable_rows(model, table, options)
            left_out = rows.whole.rows - rows.profile.rows
            method = table.name + (f", less {counted(left_out, 'incomplete row')}" if left_out else "")
            return score_rows(rows.view, model.equations[0], rows.weights, model.exposure).scores(method)

        return attempt(table, score)


def model_info(
    equations: Sequence[Equation], weights: str | None, exposure: str | None, level: float
) -> ModelInfo:
    first = equations[0]
    formula = replace(first.blueprint.formula, targets=tuple(equation.target for equation in equations))
    classes, alphas = first.blueprint.classes, {equation.alpha for equation in equations}
    return ModelInfo(
        kind=first.kind,
        formula=str(formula),
        targets=tuple(target.name for target in formula.targets),
        features=formula.features,
        intercept=formula.intercept,
        degree=formula.degree,
        weights="auto" if first.log_variance is not None else weights,
        exposure=exposure,
        alpha=first.alpha if len(alphas) == 1 else None,
        l1_ratio=first.l1_ratio,
        quantile=first.quantile,
        event=classes[-1] if len(classes) == 2 else None,
        classes=classes,
        errors=" or ".join(dict.fromkeys(filter(None, (each.errors for each in equations)))) or None,
        statistic=None if first.root is None else "z" if first.dof is None else "t",
        level=level,
    )
