"""Whether each probe would explain the residuals, with no refit: one pass, and another if any might."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.blueprint import Blueprint, Scaling
from regcli.design.encoder import Encoder
from regcli.design.terms import Term
from regcli.diagnostics.probes import Probe, probes_for
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import WARN_P
from regcli.fitting.sample import Design
from regcli.numerics.distributions import f_p
from regcli.numerics.rows import Rows, add
from regcli.numerics.triangular import gram_root, invert_upper
from regcli.structs import struct

_FINALISTS = 5  # only the best by the classical test get the robust one
_LEAST_DOF = 4
_RESOLUTION = 1e-4  # of a probe's length: with less of its own, it is in the model already
_ALL_BUT_ROUNDING = 1 - 1e-9


@struct
class Trial:
    terms: Probe
    columns: Ints  # among all the probes'
    inverse: Floats  # makes those columns orthonormal, once the model's own are taken out
    gains: Floats  # the residuals along them
    dof: int
    p_value: float
    partial_r2: float  # adjusted


def best_probes(subject: Subject) -> list[Trial]:
    """The best few, best first, with p-values that allow for how many were tried."""
    probes = probes_for(subject)
    if not probes or subject.dof <= _LEAST_DOF:
        return []
    design, columns_of = _with_probes(subject, list(dict.fromkeys(term for each in probes for term in each)))
    columns = [np.concatenate([columns_of[term] for term in probe]) for probe in probes]
    with_model, with_residuals, grams = design.scan(partial(_products, columns), add)
    explained = subject.inverse.T @ with_model
    tried = (
        _trial(probe, at, gram, with_residuals, explained, subject.dof)
        for probe, at, gram in zip(probes, columns, grams, strict=True)
    )
    trials = sorted(filter(None, tried), key=lambda trial: (trial.p_value, -trial.partial_r2))
    finalists = trials[:_FINALISTS]
    p_values = np.array([trial.p_value for trial in finalists])
    if len(trials) * p_values.min(initial=1) < WARN_P and finalists:
        # Either test alone raises false alarms: the classical under unequal variance, HC3 in small samples.
        p_values = np.maximum(
            p_values, _robust_p_values(subject, design, finalists, subject.inverse @ explained)
        )
    p_values = np.minimum(p_values * len(trials), 1)
    return [replace(trial, p_value=p) for trial, p in zip(finalists, p_values.tolist(), strict=True)]


def _with_probes(subject: Subject, terms: Sequence[Term]) -> tuple[Design, dict[Term, Ints]]:
    """The working rows with these terms' columns as the extra `probes`, and where each term's stand."""
    own = subject.estimate.blueprint
    formula = subject.formula.with_terms((*subject.formula.terms, *terms))
    new = [each for each in formula.variables if not each.is_category and each not in own.scalings]
    scalings = {each: Scaling.of(each, subject.profile.number(each.column)) for each in new}
    blueprint = Blueprint(formula, {**own.scalings, **scalings}, own.levels)
    encoder, ends = Encoder(blueprint, terms), np.cumsum([blueprint.blocks[term].width for term in terms])
    subject.working.view.table.expect_width(subject.rank + int(ends[-1]))
    design = subject.working.with_extra("probes", lambda chunk: encoder.design(chunk).to_array().T)
    if not subject.is_linear or subject.options.weights:
        design = design.mapped(_scale_probes)
    return design, dict(zip(terms, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))


def _scale_probes(rows: Rows) -> Rows:
    return replace(rows, extras={"probes": rows.extras["probes"] * rows.extras["scale"]})


def _products(columns: Sequence[Ints], rows: Rows) -> tuple[Floats, Floats, tuple[Floats, ...]]:
    """Of the probes, and last the residuals, with the model and with the residuals; and of each probe alone.

    Products of one probe with another are most of the work, and no test needs them.
    """
    probes, residuals = rows.extras["probes"], rows.targets
    squares = np.vecdot(probes, probes)
    return (
        np.hstack([rows.x.transposed_times(probes), rows.x.transposed_times(residuals)]),
        np.append(np.dot(probes, rows.y), rows.y @ rows.y),
        tuple(squares[at, None] if len(at) == 1 else (own := probes[at]) @ own.T for at in columns),
    )


def _trial(
    probe: Probe, columns: Ints, gram: Floats, with_residuals: Floats, explained: Floats, model_dof: int
) -> Trial | None:
    """`explained` is the probes, and last the residuals, along the model's orthonormal columns."""
    own, drift = explained[:, columns], explained[:, -1]
    upper = gram_root(gram - own.T @ own, _RESOLUTION * np.sqrt(gram.diagonal()))
    live = np.flatnonzero(upper.diagonal())
    dof, rss = model_dof - len(live), with_residuals[-1] - drift @ drift
    if not len(live) or dof < _LEAST_DOF or rss <= 0:
        return None
    inverse = invert_upper(upper[np.ix_(live, live)])
    gains = inverse.T @ (with_residuals[columns] - drift @ own)[live]
    variance = max(rss - gains @ gains, 1e-16 * rss) / dof
    p_value = f_p(gains @ gains / len(live) / variance, len(live), dof)
    return Trial(probe, columns[live], inverse, gains, dof, p_value, max(1 - variance * model_dof / rss, 0))


def _robust_p_values(subject: Subject, design: Design, trials: Sequence[Trial], on_model: Floats) -> Floats:
    """HC3 Wald tests. `on_model` regresses each probe column, and last the residuals, on the model's own."""
    leverage_of = subject.leverage

    def meats(rows: Rows) -> tuple[Floats, ...]:
        leverage, residuals = leverage_of(rows.x), rows.y - rows.x.times(on_model[:, -1])
        found = []
        for trial in trials:
            own_part = rows.extras["probes"][trial.columns] - rows.x.times(on_model[:, trial.columns])
            added = trial.inverse.T @ own_part
            free = np.maximum(1 - leverage - (added * added).sum(axis=0), 1e-6)
            scores = added * (residuals - trial.gains @ added) / free
            found.append(scores @ scores.T)
        return tuple(found)

    def p_value(trial: Trial, meat: Floats) -> float:
        if trial.partial_r2 > _ALL_BUT_ROUNDING:
            return 0.0
        return f_p(float(trial.gains @ np.linalg.pinv(meat) @ trial.gains) / len(meat), len(meat), trial.dof)

    return np.array(list(map(p_value, trials, design.scan(meats, add))))
