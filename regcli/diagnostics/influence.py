"""Influence: does one row move the fit by itself, and which coefficient?"""

from __future__ import annotations

import numpy as np

from regcli.diagnostics.fixes import changed, command, with_huber
from regcli.diagnostics.row_figures import Worst
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import SEVERITY, WARN_P, Floors, Measured
from regcli.errors import listing
from regcli.numerics.distributions import two_sided_p
from regcli.report.diagnose import Check, InfluenceRow, Status

FLOORS = Floors("Cook's D", warn=0.5, fail=1.0)
_FEW_ROWS = 150
_FAR_OUT = 0.5  # leverage
_LISTED = 10
_MOST_LISTED = 50


def influence_rows(subject: Subject, worst: Worst) -> list[InfluenceRow]:
    """The worst by Cook's distance, and any others that move a coefficient by over a standard error."""
    names, figures = subject.estimate.blueprint.column_names, worst.figures
    with np.errstate(divide="ignore", invalid="ignore"):
        pulls = figures.studentized / np.sqrt(1 - figures.leverage)
        dfbetas = np.nan_to_num(worst.x @ subject.inverse @ subject.plain_directions.T * pulls[:, None])
    # The intercept of uncentred columns moves with every slope, so a slope says more.
    first = int(subject.formula.intercept and len(names) > 1)
    moved = first + np.abs(dfbetas[:, first:]).argmax(axis=1)
    is_listed = (np.arange(len(moved)) < _LISTED) | (np.abs(dfbetas).max(axis=1) > 1)
    return [
        InfluenceRow(
            row=int(figures.index[at]) + 1,
            cooks_d=float(figures.cooks_d[at]),
            leverage=float(figures.leverage[at]),
            studentized=float(figures.studentized[at]),
            moves=names[moved[at]],
            dfbetas=float(dfbetas[at, moved[at]]),
        )
        for at in np.flatnonzero(is_listed & np.isfinite(figures.cooks_d))[:_MOST_LISTED]
    ]


def check_influence(subject: Subject, rows: list[InfluenceRow]) -> Check:
    statuses = {row: status for row in rows if (status := _status(subject, row)) != "pass"}
    if not statuses:
        largest = rows[0].cooks_d if rows else None
        return Measured("influence", FLOORS.measure, largest).passed("row with undue influence")
    top = max(statuses, key=lambda row: SEVERITY[statuses[row]])
    status, others = statuses[top], [row.row for row in statuses if row is not top]
    message = f"Row {top.row:,} alone moves {top.moves} by {abs(top.dfbetas or 0):.1f} standard errors"
    message += ", though it is no clear outlier." if status == "note" else ". Check it for an error."
    message += f" See also row{'s' * (len(others) > 1)} {listing(others)}." if others else ""
    return Measured("influence", FLOORS.measure, top.cooks_d).found(status, message, _fix(subject, top))


def _fix(subject: Subject, row: InfluenceRow) -> str | None:
    clipped = None if subject.options.outliers in ("clip", "drop") else changed(subject, outliers="clip")
    huber = with_huber(subject) if subject.is_linear else None
    blueprint = subject.estimate.blueprint
    moves_level = blueprint.column_terms[blueprint.column_names.index(str(row.moves))].categories
    # Huber's method bounds a wild target, but not a wild predictor.
    is_far_out = row.leverage > _FAR_OUT and not moves_level
    return command(subject, *((clipped, huber) if is_far_out else (huber, clipped)))


def _status(subject: Subject, row: InfluenceRow) -> Status:
    distance = row.cooks_d or 0
    p_value = two_sided_p(row.studentized or 0, subject.dof - 1 if subject.is_linear else None)
    outlier_p = p_value * subject.count
    if (status := FLOORS.status(outlier_p, distance)) != "pass":
        return status
    # In few rows, skewed predictors often give a sound model a distance over 1: the row must also fit badly.
    if distance > FLOORS.fail and (subject.count >= _FEW_ROWS or p_value < WARN_P / 2):
        return "warn"
    return "note" if distance > FLOORS.warn or (abs(row.dfbetas or 0) > 1 and outlier_p < WARN_P) else "pass"
