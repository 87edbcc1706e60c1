"""Leverage, studentised residuals, Cook's distance and DFBETAS for every row, in closed form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.basis import BasisChange
from regcli.diagnostics.subject import Subject
from regcli.diagnostics.verdicts import WARN_P, Floors, changed, command
from regcli.errors import listing
from regcli.fitting.inference import finite, row_lengths
from regcli.fitting.validation import FULL_LEVERAGE
from regcli.numerics.distributions import two_sided_p
from regcli.numerics.rows import Rows
from regcli.report.diagnose import Check, InfluenceRow

FLOORS = Floors(warn=0.5, fail=1.0)
_KEPT = 100  # of the worst rows by each measure
_LISTED = 10
_MOST_LISTED = 50


@dataclass(frozen=True)
class RowFigures:
    """NaN where leverage is 1, since the fit passes through such a row whatever its value."""

    index: Ints
    eta: Floats
    residual: Floats
    leverage: Floats
    studentized: Floats
    cooks_d: Floats

    def take(self, at: Ints) -> RowFigures:
        return RowFigures(*(getattr(self, part.name)[at] for part in fields(self)))

    @property
    def dffits(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.studentized * np.sqrt(self.leverage / (1 - self.leverage))


def dispersion_of(subject: Subject) -> float:
    """The variance of a working residual."""
    estimated = subject.rss / subject.dof
    return (
        estimated if subject.is_linear else max(estimated, 1) if subject.estimate.kind == "poisson" else 1.0
    )


def row_figures(subject: Subject) -> Callable[[Rows], RowFigures]:
    leverage_of, variance, family = subject.leverage, dispersion_of(subject), subject.estimate.family
    rank, dof, rss, is_linear = subject.rank, subject.dof, subject.rss, subject.is_linear

    def figures(rows: Rows) -> RowFigures:
        leverage, residual, eta = np.minimum(leverage_of(rows.x), 1), rows.y, rows.extras["eta"]
        free = np.where(leverage > FULL_LEVERAGE, np.nan, 1 - leverage)
        deleted = residual**2 / free
        with np.errstate(divide="ignore", invalid="ignore"):
            if is_linear:
                squared = deleted * (dof - 1) / np.maximum(rss - deleted, 1e-16 * rss)
            else:  # Williams's approximation to the change in deviance
                squared = (
                    rows.weighted(family.deviance(eta[None], rows.extras["actual"])) + leverage * deleted
                ) / variance
            cooks_d = deleted * leverage / free / (rank * variance)
        return RowFigures(
            rows.index, eta, residual, leverage, np.copysign(np.sqrt(squared), residual), cooks_d
        )

    return figures


@dataclass(frozen=True)
class Worst:
    figures: RowFigures  # by Cook's distance, the largest first
    x: Floats

    @staticmethod
    def positions(figures: RowFigures) -> Ints:
        measures = [np.nan_to_num(each, nan=-1) for each in (figures.cooks_d, np.abs(figures.studentized))]
        kept = min(_KEPT, len(figures.index))
        at = (
            np.unique([np.argpartition(-measure, kept - 1)[:kept] for measure in measures])
            if kept
            else figures.index
        )
        return at[np.argsort(-measures[0][at], kind="stable")]

    def __add__(self, other: Worst) -> Worst:
        both = RowFigures(
            *(
                np.append(getattr(self.figures, part.name), getattr(other.figures, part.name))
                for part in fields(RowFigures)
            )
        )
        at = Worst.positions(both)
        return Worst(both.take(at), np.concatenate([self.x, other.x])[at])


def worst_rows(subject: Subject) -> Worst:
    figures_of = row_figures(subject)

    def summarise(rows: Rows) -> Worst:
        figures = figures_of(rows)
        at = Worst.positions(figures)
        return Worst(figures.take(at), rows.x.take_rows(at).to_array())

    return subject.working.scan(summarise, Worst.__add__)


def influence_rows(subject: Subject, worst: Worst) -> list[InfluenceRow]:
    """The worst by Cook's distance, and any others that move a coefficient by over a standard error."""
    blueprint, figures = subject.estimate.blueprint, worst.figures
    plain = BasisChange.to_plain(blueprint)(subject.sample.from_conditioned(subject.inverse))
    with np.errstate(divide="ignore", invalid="ignore"):
        directions = (worst.x @ subject.inverse) @ (plain / row_lengths(plain)[:, None]).T
        dfbetas = np.nan_to_num(directions * (figures.studentized / np.sqrt(1 - figures.leverage))[:, None])
    # The intercept of uncentred columns moves with every slope, so a slope says more.
    first = int(subject.formula.intercept and blueprint.width > 1)
    rows = []
    for at, moves in enumerate(dfbetas):
        column = first + int(np.abs(moves[first:]).argmax())
        if np.isfinite(figures.cooks_d[at]) and (at < _LISTED or np.abs(moves).max() > 1):
            rows.append(
                InfluenceRow(
                    row=int(figures.index[at]) + 1,
                    cooks_d=float(figures.cooks_d[at]),
                    leverage=float(figures.leverage[at]),
                    studentized=finite(figures.studentized[at]),
                    moves=blueprint.column_names[column],
                    dfbetas=float(moves[column]),
                )
            )
    return rows[:_MOST_LISTED]


def check_influence(subject: Subject, rows: list[InfluenceRow]) -> Check:
    check = Check(
        id="influence", status="pass", message="No row with undue influence was detected.", measure="Cook's D"
    )
    if not rows:
        return check
    statuses = [_status(subject, row) for row in rows]
    check = replace(check, effect=rows[0].cooks_d)
    status = next((status for status in ("fail", "warn", "note") if status in statuses), None)
    if status is None:
        return check
    top = rows[statuses.index(status)]
    others = [row.row for row, own in zip(rows, statuses, strict=True) if own != "pass" and row is not top]
    message = f"Row {top.row:,} alone moves {top.moves} by {abs(top.dfbetas or 0):.2g} standard errors (Cook's D {top.cooks_d:.2g})"
    message += ", though it fits the rest." if status == "note" else ". Check it for an error."
    message += f" See also row{'s' * (len(others) > 1)} {listing(others)}." if others else ""
    resistant = changed(
        subject, model="huber", se=None, cluster=None, lags=None, solver="auto", alpha=None, l1_ratio=None
    )
    clipped = None if subject.options.outliers in ("clip", "drop") else changed(subject, outliers="clip")
    # Huber's method bounds a wild target, but not a wild predictor.
    is_far_out = top.leverage > 0.5 or not subject.is_linear
    fix = command(
        subject,
        clipped if is_far_out else None,
        resistant if subject.is_linear else None,
        subject.explicit.but(model="huber", weights=None) if subject.is_linear else None,
        clipped,
    )
    return replace(check, status=status, effect=top.cooks_d, message=message, fix=fix)  # type: ignore[arg-type]


def _status(subject: Subject, row: InfluenceRow) -> str:
    distance = row.cooks_d or 0
    p_value = float(two_sided_p(row.studentized or 0, max(subject.dof - 1, 1) if subject.is_linear else None))
    if (status := FLOORS.status(p_value * subject.count, distance)) != "pass":
        return status
    # Skewed predictors often give a sound model a distance over 1, so the row must also fit badly by itself.
    if distance > FLOORS.fail:
        return "warn" if p_value < WARN_P / 2 else "note"
    return "note" if abs(row.dfbetas or 0) > 1 and p_value * subject.count < WARN_P else "pass"
