"""Linearity and additivity: would a further power, a log, a root or a product explain the residuals?"""

from __future__ import annotations

from collections.abc import Sequence

from regcli.design.terms import Term
from regcli.diagnostics.fixes import command, names_of, with_formula
from regcli.diagnostics.probe_tests import Trial, best_probes
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import SEVERITY, Floors, Measured, skipped
from regcli.report.diagnose import Check, Status

FLOORS = Floors("partial R²", warn=0.02, fail=0.10)
_REPAIR_ROUNDS = 8


def check_linearity(subject: Subject) -> Check:
    trials = best_probes(subject)
    if not trials:
        return skipped("linearity", "There is no further power or product that these rows could support.")
    faults = _faults(trials)
    top = max(faults or trials[:1], key=lambda trial: SEVERITY[_status(trial)])
    measured = Measured("linearity", FLOORS.measure, top.partial_r2)
    if not faults:
        return measured.passed("missed curve or interaction")
    added = _missing_terms(subject, faults)
    fault = "a curve" if len(top.terms[0].factors) == 1 else "an interaction"
    message = (
        f"The model misses {fault}: {names_of(top.terms)} would explain {top.partial_r2:.0%} of what is left."
    )
    if set(added) != set(top.terms):
        message += f" The fix adds {names_of(added)}."
    richer = with_formula(subject, subject.formula.with_terms((*subject.formula.terms, *added)))
    # Theil-Sen fits only a line, and least absolute deviations is its nearest kin.
    fix = command(subject, richer.but(model="lad") if subject.estimate.kind == "theil-sen" else richer)
    return measured.found(_status(top), message, fix)


def _status(trial: Trial) -> Status:
    return FLOORS.status(trial.p_value, trial.partial_r2)


def _faults(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if _status(trial) != "pass"]


def _missing_terms(subject: Subject, faults: Sequence[Trial]) -> list[Term]:
    """Adds the best probe, refits and looks again, so that the suggested command passes this check."""
    added: list[Term] = []
    for _ in range(_REPAIR_ROUNDS):
        refits = ((fault, subject.refitted(fault.terms)) for fault in faults)
        fault, richer = next(((fault, richer) for fault, richer in refits if richer), (None, None))
        if not (fault and richer):
            break
        added += fault.terms
        subject, faults = richer, _faults(best_probes(richer))
    return added or list(dict.fromkeys(term for fault in faults for term in fault.terms))
