"""One target's fit, finished: errors, metrics, tables and notes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from regcli.design.basis import BasisChange
from regcli.design.terms import Formula
from regcli.errors import counted, listing
from regcli.fitting.covariance import with_robust_errors
from regcli.fitting.estimate import Estimate
from regcli.fitting.estimators import is_exact_least_squares
from regcli.fitting.inference import anova_rows, coefficient_rows, without_tests
from regcli.fitting.least_squares import polished
from regcli.fitting.metrics import is_exact, likelihood_metrics, likelihood_tally, linear_metrics
from regcli.fitting.scoring import Tally
from regcli.fitting.training import Training
from regcli.fitting.validation import Trained, train
from regcli.notes import Note
from regcli.numerics.families import GAUSSIAN
from regcli.numerics.triangular import lengths
from regcli.options import Options
from regcli.report.fit import AnovaRow, Coefficient, Metrics
from regcli.structs import struct

OVERDISPERSED = 1.5
_NEGLIGIBLE = 1e-7  # of an aliased column's length
_MOST_NAMED_ALIASES = 6


@struct
class Outcome:
    fit: Trained
    metrics: Metrics
    tally: Tally | None  # on its own rows, for families other than least squares
    is_selected: bool  # by looking at the target, which voids ordinary tests
    notes: tuple[Note, ...]

    def coefficients(self) -> list[Coefficient]:
        estimate = self.fit.estimate
        rows = coefficient_rows(self.fit.equation, self.fit.options.level, estimate.sample.summary)
        if estimate.slope_bounds:
            bounds = np.array([(0, 0), estimate.slope_bounds], float)
            low, high = BasisChange.to_plain(estimate.blueprint)(bounds)[1].tolist()
            rows[1] = replace(rows[1], conf_low=low, conf_high=high)
        if is_exact(estimate):
            return [replace(row, statistic=None, p_value=None) for row in rows]
        return list(map(without_tests, rows)) if self.is_selected else rows

    def anova(self) -> list[AnovaRow]:
        return [] if self.is_selected or is_exact(self.fit.estimate) else anova_rows(self.fit.estimate)


def fit_target(training: Training, formula: Formula, options: Options, order: str | None = None) -> Outcome:
    fit = train(training, formula, options, final=True)
    estimate, tally, notes = fit.estimate, None, []
    if is_exact_least_squares(options):
        estimate = polished(estimate)
    if estimate.family is not GAUSSIAN:
        tally = likelihood_tally(estimate, fit.equation)
        metrics = likelihood_metrics(estimate, tally)
        if options.se is None and estimate.root is not None and (metrics.dispersion or 0) > OVERDISPERSED:
            options = options.but(se="hc0")
            message = f"The counts vary {metrics.dispersion:.4g} times as much as a Poisson's"
            notes.append(Note("overdispersed", f"{message}, so the errors are HC0."))
    estimate = with_robust_errors(estimate, training, options, order)
    if tally is None:
        metrics = linear_metrics(estimate)
    is_selected = bool(options.select or options.degree == "auto")
    if is_selected:
        metrics = replace(metrics, f=None, f_p_value=None)
    fit = replace(fit, estimate=estimate, options=fit.options.but(se=options.se))
    notes += [
        *estimate.notes,
        *_aliased_notes(estimate),
        *_target_notes(fit),
        *_selection_notes(fit, formula, is_selected),
    ]
    return Outcome(fit, metrics, tally, is_selected, tuple(notes))


def _aliased_notes(estimate: Estimate) -> list[Note]:
    aliased, blueprint = estimate.aliased, estimate.blueprint
    if not len(aliased):
        return []
    names, sizes = blueprint.column_names, lengths(estimate.sample.summary.root[:, : blueprint.width])
    reasons = []
    for column, weights in zip(aliased, estimate.dependencies().T, strict=True):
        parts = np.flatnonzero(np.abs(weights) * sizes > _NEGLIGIBLE * sizes[column])
        others = [names[at] for at in parts if at != column and blueprint.column_terms[at].factors]
        reasons.append(
            f"{names[column]} {f'depends exactly on {listing(others)}' if others else 'is constant'}"
        )
    if (more := len(reasons) - _MOST_NAMED_ALIASES) > 0:
        reasons[_MOST_NAMED_ALIASES:] = [f"and {more:,} more"]
    message = f"No estimate, because {'; '.join(reasons)}."
    columns = dict.fromkeys(each.column for at in aliased for each in blueprint.column_terms[at].variables)
    return [Note("aliased", message, tuple(columns))]


def _target_notes(fit: Trained) -> list[Note]:
    estimate, target, notes = fit.estimate, fit.formula.targets[0], []
    if estimate.kind != "ols":
        return []
    if is_exact(estimate):
        message = (
            f"The terms give {target.name} exactly, so errors and tests mean nothing. "
            "Is it computed from them?"
        )
        notes.append(Note("exact_fit", message, (target.column,)))
    counts = fit.training.book.prepared.profile.number(target.column).details.counts
    if counts and counts.keys() == {0, 1}:
        message = (
            f"{target.column} is 0 or 1, and a line can predict outside that range. "
            "Consider --model logistic."
        )
        notes.append(Note("binary_target", message, (target.column,)))
    if estimate.log_variance is not None:
        notes.append(
            Note("estimated_weights", "Each row is weighted by its fitted variance, log-linear in the terms.")
        )
    return notes


def _selection_notes(fit: Trained, offered: Formula, is_selected: bool) -> list[Note]:
    left_out = tuple(column for column in offered.features if column not in fit.formula.features)
    kept = f"Kept {len(fit.formula.terms)} of {counted(len(offered.terms), 'term')}"
    if is_selected:
        message = (
            f"{kept}, chosen by their fit to these rows, "
            "so ordinary p-values and intervals would flatter them."
        )
        advice = "" if fit.options.cv else " Judge the model by --cv 10."
        return [Note("selected", message + advice, left_out)]
    if fit.estimate.is_penalised:
        message = "Penalised coefficients are shrunk on purpose, so they have no ordinary p-values."
        return [Note("selected", message)]
    message = f"{kept} by VIF alone, which leaves the p-values valid."
    return [Note("selected", message, left_out)] if fit.steps else []
