"""Variance inflation by term, from the summary."""

import numpy as np

from regcli.arrays import Floats
from regcli.design.terms import Term
from regcli.fitting.sample import Sample
from regcli.numerics.triangular import householder_root, lengths
from regcli.report.diagnose import VifRow
from regcli.structs import struct

_WIDEST_FOR_SVD = 1500


@struct
class Inflation:
    row: VifRow
    terms: list[Term]


def inflations(sample: Sample) -> list[Inflation]:
    """Fox and Monette's generalised VIF: det(the term's products) times det(its block of the inverse)."""
    summary, first, found = sample.summary, int(sample.blueprint.formula.intercept), []
    for name, terms in sample.blueprint.families.items():
        if len(at := summary.kept.searchsorted(sample.kept_columns(terms))):
            log_gvif = max(_log_volume(summary.upper[first:, at]) + _log_volume(summary.inverse[at].T), 0)
            with np.errstate(over="ignore"):
                gvif, vif = np.exp([log_gvif, log_gvif / len(at)]).tolist()
            found.append(Inflation(VifRow(term=name, gvif=gvif, df=len(at), vif=vif), terms))
    return found


def _log_volume(columns: Floats) -> float:
    return 2 * float(np.log(householder_root(columns).diagonal()).sum())


def condition_number(sample: Sample) -> float | None:
    """Of the standardised predictors."""
    first = int(sample.blueprint.formula.intercept)
    columns = sample.summary.upper[first:, first:]
    return float(np.linalg.cond(columns / lengths(columns))) if 0 < len(columns) <= _WIDEST_FOR_SVD else None
