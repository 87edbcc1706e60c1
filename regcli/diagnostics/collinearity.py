"""Collinearity: which terms say the same thing, and which to drop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regcli.design.terms import Formula, Term
from regcli.diagnostics.fixes import command, names_of, with_formula
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import Measured
from regcli.errors import listing
from regcli.fitting.ledger import summarised_sample
from regcli.fitting.sample import Sample
from regcli.fitting.selection import pruned
from regcli.report.diagnose import Check, VifRow

NOTE_VIF, WARN_VIF = 5.0, 10.0


def check_collinearity(subject: Subject, rows: Sequence[VifRow]) -> Check:
    highest, dependent = max((row.vif for row in rows), default=1.0), _dependent_terms(subject)
    measured = Measured("collinearity", "VIF", highest)
    if highest <= NOTE_VIF and not dependent:
        return measured.passed("collinearity")
    limit = WARN_VIF if highest > WARN_VIF or dependent else NOTE_VIF
    findings = [f"{names_of(dependent)} can be computed exactly from other terms"] if dependent else []
    if culprits := sorted((row for row in rows if row.vif > limit), key=lambda row: -row.vif):
        named = listing(f"{row.term} (VIF {row.vif:,.1f})" for row in culprits)
        findings.append(f"{named} can be predicted well from the other terms")
    finding = "; ".join(findings)
    if subject.estimate.is_penalised:
        return measured.found("note", f"{finding}. The penalty steadies their coefficients.")
    formula = subject.formula
    independent = formula.with_terms(term for term in formula.terms if term not in dependent)
    remaining, _ = pruned(partial(_sample_of, subject), independent, limit)
    dropped = names_of(term for term in formula.terms if term not in remaining.terms)
    message = (
        f"{finding}, so their separate coefficients are unstable, though predictions are not. Drop {dropped}."
    )
    fix = command(subject, with_formula(subject, remaining))
    return measured.found("warn" if limit == WARN_VIF else "note", message, fix)


def _dependent_terms(subject: Subject) -> list[Term]:
    """Those with every column aliased."""
    blueprint = subject.estimate.blueprint
    estimable = {blueprint.column_terms[at] for at in subject.sample.summary.kept}
    return [term for term in subject.formula.terms if term not in estimable and blueprint.blocks[term].width]


def _sample_of(subject: Subject, formula: Formula) -> Sample:
    """From the fit's own summary, so with its weights. Only the summary and blueprint are good for use."""
    whole = subject.sample
    columns = whole.blueprint.columns_of(formula.all_terms)
    narrower = replace(whole.blueprint, formula=formula)
    if len(columns) != narrower.width:  # with no intercept, dropping one category widens the next
        return summarised_sample(narrower, whole.design.view, None, None)
    return Sample(narrower, whole.design, whole.summary.take(np.append(columns, whole.blueprint.width)))
