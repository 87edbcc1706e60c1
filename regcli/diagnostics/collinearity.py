"""Collinearity: which terms say the same thing, and which to drop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regcli.design.terms import Formula
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import command, names_of, with_formula
from regcli.errors import listing
from regcli.fitting.collinearity import Inflation
from regcli.fitting.sample import Sample
from regcli.fitting.selection import pruned
from regcli.report.diagnose import Check

NOTE_VIF, WARN_VIF = 5.0, 10.0


def check_collinearity(subject: Subject, found: Sequence[Inflation]) -> Check:
    highest = max((each.row.vif for each in found), default=1.0)
    check = Check(
        id="collinearity",
        status="pass",
        effect=highest,
        measure="VIF",
        message="No collinearity was detected.",
    )
    formula, blueprint, summary = subject.formula, subject.estimate.blueprint, subject.sample.summary
    estimable = {blueprint.column_terms[at] for at in summary.kept}
    dependent = [term for term in formula.terms if term not in estimable and blueprint.blocks[term].width]
    if highest <= NOTE_VIF and not dependent:
        return check
    limit = WARN_VIF if highest > WARN_VIF or dependent else NOTE_VIF
    culprits = sorted((each.row for each in found if each.row.vif > limit), key=lambda row: -row.vif)
    parts = [f"{names_of(dependent)} can be computed exactly from other terms"] if dependent else []
    if culprits:
        parts.append(
            f"{listing(f'{row.term} (VIF {row.vif:,.1f})' for row in culprits)} can be predicted well from the other terms"
        )
    message = "; ".join(parts)
    if subject.estimate.is_penalised:
        return replace(check, status="note", message=f"{message}. The penalty steadies their coefficients.")
    remaining, _ = pruned(
        lambda some: _sample_of(subject, some),
        formula.with_terms(term for term in formula.terms if term not in dependent),
        limit,
    )
    dropped = [term for term in formula.terms if term not in remaining.terms]
    return replace(
        check,
        status="warn" if limit == WARN_VIF else "note",
        message=f"{message}, so their separate coefficients are unstable. Predictions are not harmed. Drop {names_of(dropped)}.",
        fix=command(subject, with_formula(subject, remaining)),
    )


def _sample_of(subject: Subject, formula: Formula) -> Sample:
    """From the fit's own summary, with its weights. Only its summary is good for use."""
    whole = subject.sample
    narrower = replace(whole.blueprint, formula=formula)
    columns = whole.blueprint.columns_of(formula.all_terms)
    if len(columns) != narrower.width:
        return whole if subject.training is None else subject.training.sample(formula)
    return Sample(narrower, whole.design, whole.summary.take(np.append(columns, whole.blueprint.width)))
