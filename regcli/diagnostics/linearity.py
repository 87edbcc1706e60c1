"""Linearity and additivity: would a further power, a log, a root or a product explain the residuals?"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.blueprint import Blueprint, Scaling
from regcli.design.encoder import Encoder
from regcli.design.terms import Term, Variable
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import Floors, command, names_of, skipped, with_formula
from regcli.errors import RegcliError
from regcli.fitting.sample import Design
from regcli.limits import MAX_DEGREE
from regcli.numerics.distributions import f_p
from regcli.numerics.rows import Rows, add
from regcli.numerics.triangular import gram_root, invert_upper
from regcli.report.diagnose import Check

FLOORS = Floors(warn=0.02, fail=0.10)
_MOST_POWER_COLUMNS = 400
_MOST_PRODUCT_COLUMNS = 120
_WIDEST_PRODUCT = 12
_FINALISTS = 5  # the robust test costs a pass, so only the best by the classical test get it
_SKEWED = 3.0  # the mean is this many times nearer the lowest value than the highest
_LEAST_DOF = 5
_RESOLUTION = 1e-4  # of a probe's length: with less of its own, it is in the model already
_REPAIR_ROUNDS = 8
_REPAIR_CELLS = 2_000_000  # refitting until the check passes is for tables where it is quick

Probe = tuple[Term, ...]


@dataclass(frozen=True)
class Finding:
    terms: Probe
    p_value: float  # allowing for the number of probes
    partial_r2: float

    @property
    def is_fault(self) -> bool:
        return FLOORS.status(self.p_value, self.partial_r2) != "pass"


def check_linearity(subject: Subject) -> Check:
    findings = _findings(subject)
    if not findings:
        return skipped("linearity", "There is no further power or product that these rows could support.")
    faults = [finding for finding in findings if finding.is_fault]
    top = max(
        faults or findings[:1],
        key=lambda each: (FLOORS.status(each.p_value, each.partial_r2) == "fail", each.partial_r2),
    )
    check = Check(
        id="linearity",
        status="pass",
        message="No missed curve or interaction was detected.",
        effect=top.partial_r2,
        measure="partial R²",
    )
    if not faults:
        return check
    added = _repair(subject, faults)
    fault = "a curve" if len(top.terms[0].factors) == 1 else "an interaction"
    message = (
        f"The model misses {fault}: {names_of(top.terms)} would explain {top.partial_r2:.0%} of what is left."
    )
    message += f" The fix adds {names_of(added)}." if set(added) != set(top.terms) else ""
    fix = command(
        subject, with_formula(subject, subject.formula.with_terms((*subject.formula.terms, *added)))
    )
    if subject.estimate.kind == "theil-sen":
        fix = command(
            subject,
            with_formula(subject, subject.formula.with_terms((*subject.formula.terms, *added))).but(
                model="lad"
            ),
        )
    return replace(check, status=FLOORS.status(top.p_value, top.partial_r2), message=message, fix=fix)


def _repair(subject: Subject, faults: Sequence[Finding]) -> list[Term]:
    """Adds the best probe, refits and looks again, so that the suggested command passes this check."""
    if subject.training is None or subject.count * subject.rank > _REPAIR_CELLS:
        return list(dict.fromkeys(term for fault in faults for term in fault.terms))
    added: list[Term] = []
    for _ in range(_REPAIR_ROUNDS):
        added += faults[0].terms
        try:
            subject = subject.refitted(subject.formula.with_terms((*subject.formula.terms, *faults[0].terms)))
        except RegcliError:
            break
        if not (faults := [finding for finding in _findings(subject) if finding.is_fault]):
            break
    return added


def _findings(subject: Subject) -> list[Finding]:
    """The best few probes, best first."""
    probes = list(_probes(subject))
    if not probes or subject.dof < _LEAST_DOF or subject.rss <= 0:
        return []
    terms = list(dict.fromkeys(term for probe in probes for term in probe))
    blueprint, rank = _probing_blueprint(subject, terms), subject.rank
    gram = (
        _with_probes(subject, blueprint, terms)
        .scan(lambda rows: rows.x.beside(np.vstack([rows.extras["probes"], rows.y])).gram(), add)
        .array()
    )
    explained = subject.inverse.T @ gram[:rank, rank:]
    rest, sizes = gram[rank:, rank:] - explained.T @ explained, np.sqrt(gram.diagonal()[rank:])
    starts = dict(
        zip(
            terms,
            itertools.accumulate((blueprint.blocks[term].width for term in terms), initial=0),
            strict=False,
        )
    )
    trials = []
    for probe in probes:
        at = np.array(
            [starts[term] + offset for term in probe for offset in range(blueprint.blocks[term].width)]
        )
        if trial := _Trial.of(probe, at, rest, sizes, subject):
            trials.append(trial)
    finalists = sorted(trials, key=lambda trial: (trial.p_value, -trial.partial_r2))[:_FINALISTS]
    if not finalists or FLOORS.status(finalists[0].p_value * len(trials), 1) == "pass":
        return [
            Finding(trial.terms, min(trial.p_value * len(trials), 1), trial.partial_r2) for trial in finalists
        ]
    robust = _robust_p_values(
        subject, _with_probes(subject, blueprint, terms), finalists, subject.inverse @ explained
    )
    # Either test alone raises false alarms: the classical under unequal variance, the robust in small samples.
    return [
        Finding(trial.terms, min(max(trial.p_value, p_value) * len(trials), 1), trial.partial_r2)
        for trial, p_value in zip(finalists, robust, strict=True)
    ]


@dataclass(frozen=True)
class _Trial:
    terms: Probe
    columns: Ints  # among the probes'
    inverse: Floats  # makes those columns orthonormal, once the model's own are taken out
    gains: Floats  # the residuals along them
    dof: int
    p_value: float
    partial_r2: float

    @staticmethod
    def of(terms: Probe, columns: Ints, rest: Floats, sizes: Floats, subject: Subject) -> _Trial | None:
        upper = gram_root(rest[np.ix_(columns, columns)], _RESOLUTION * sizes[columns])
        live = np.flatnonzero(upper.diagonal())
        dof, rss = subject.dof - len(live), rest[-1, -1]
        if not len(live) or dof < _LEAST_DOF - 1 or rss <= 0:
            return None
        inverse = invert_upper(upper[np.ix_(live, live)])
        gains = inverse.T @ rest[columns[live], -1]
        variance = max(rss - gains @ gains, 1e-16 * rss) / dof
        p_value = f_p(gains @ gains / len(live) / variance, len(live), dof)
        return _Trial(
            terms, columns[live], inverse, gains, dof, p_value, max(1 - variance / (rss / subject.dof), 0)
        )


def _robust_p_values(
    subject: Subject, design: Design, trials: Sequence[_Trial], on_model: Floats
) -> list[float]:
    """HC3 Wald tests. `on_model` regresses each probe column, and last the residuals, on the model's own."""
    leverage = subject.leverage

    def meats(rows: Rows) -> tuple[Floats, ...]:
        own, residuals, found = leverage(rows.x), rows.y - rows.x.times(on_model[:, -1]), []
        for trial in trials:
            added = trial.inverse.T @ (
                rows.extras["probes"][trial.columns] - rows.x.times(on_model[:, trial.columns])
            )
            scores = (
                added
                * (residuals - trial.gains @ added)
                / np.maximum(1 - own - np.vecdot(added.T, added.T), 1e-6)
            )
            found.append(scores @ scores.T)
        return tuple(found)

    return [
        f_p(trial.gains @ np.linalg.pinv(meat) @ trial.gains / len(meat), len(meat), trial.dof)
        if trial.partial_r2 < 1 - 1e-9
        else 0.0
        for trial, meat in zip(trials, design.scan(meats, add), strict=True)
    ]


def _with_probes(subject: Subject, blueprint: Blueprint, terms: Sequence[Term]) -> Design:
    encoder = Encoder(blueprint, terms)
    design = subject.working.with_extra("probes", lambda chunk: encoder.design(chunk).to_array().T)
    if subject.is_linear and subject.options.weights is None:
        return design
    return design.mapped(
        lambda rows: replace(rows, extras={"probes": rows.extras["probes"] * rows.extras["scale"]})
    )


def _probing_blueprint(subject: Subject, terms: Sequence[Term]) -> Blueprint:
    blueprint = subject.estimate.blueprint
    formula = subject.formula.with_terms((*subject.formula.terms, *terms))
    new = [each for each in formula.variables if not each.is_category and each not in blueprint.scalings]
    scalings = {each: Scaling.of(each, subject.profile.number(each.column)) for each in new}
    return Blueprint(formula, {**blueprint.scalings, **scalings}, blueprint.levels)


def _probes(subject: Subject) -> Iterator[Probe]:
    """For the strongest predictors first, since the number of columns is capped."""
    blueprint, summary, present = (
        subject.estimate.blueprint,
        subject.sample.summary,
        set(subject.formula.terms),
    )
    centred = summary.root[int(subject.formula.intercept) :]

    def strength(variable: Variable) -> float:
        at = blueprint.columns_of([term for term in subject.formula.terms if variable in term.variables])
        return float(np.linalg.norm(centred[:, at] @ subject.estimate.doubles[at]))

    variables = sorted(subject.formula.variables, key=strength, reverse=True)
    curves = (
        probe for each in variables if not each.is_category for probe in _curves(subject, each, present)
    )
    yield from itertools.islice(curves, _MOST_POWER_COLUMNS)
    room = _MOST_PRODUCT_COLUMNS
    mains = [each for each in variables if Term.of(each) in present]
    for first, second in ((first, second) for at, second in enumerate(mains) for first in mains[:at]):
        product = Term.of(first) * Term.of(second)
        width = blueprint.blocks[Term.of(first)].width * blueprint.blocks[Term.of(second)].width
        if product not in present and first.column != second.column and 0 < width <= _WIDEST_PRODUCT:
            if (room := room - width) < 0:
                return
            yield (product,)


def _curves(subject: Subject, variable: Variable, present: set[Term]) -> Iterator[Probe]:
    facts = subject.profile.number(variable.column)
    absent = (Term.of(variable, power) for power in range(1, min(facts.distinct, MAX_DEGREE)))
    following = list(itertools.islice((term for term in absent if term not in present), 2))
    # Two powers together, since a curve that is odd about the centre has nothing along the square.
    yield from (tuple(following[:count]) for count in range(1, len(following) + 1))
    is_skewed = facts.high - facts.mean > _SKEWED * (facts.mean - facts.low)
    if following and is_skewed and facts.low >= 0 and not (variable.function or subject.options.scale):
        concave = Term.of(Variable(variable.column, "log" if facts.low > 0 else "sqrt"))
        yield from [(concave,)] if concave not in present else []
