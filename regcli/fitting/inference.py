"""Coefficients with their errors, and Wald tests of whole terms."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.basis import BasisChange
from regcli.design.terms import Term
from regcli.fitting.estimate import Estimate
from regcli.fitting.sample import Sample
from regcli.model.equation import Equation
from regcli.numerics.distributions import chi2_p, critical_value, f_p, two_sided_p
from regcli.numerics.families import GAUSSIAN
from regcli.numerics.summary import Summary
from regcli.numerics.triangular import column_root, gram_root, invert_upper, lengths, solve_transposed
from regcli.report.fit import AnovaRow, Coefficient, ManovaRow

_SINGULAR = 1e-6  # of a standard error: cross-products resolve no less
_WIDEST_BY_QR = 500  # wider terms are categories, which cross-products serve as well in a third of the time


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def coefficient_rows(equation: Equation, level: float, summary: Summary | None = None) -> list[Coefficient]:
    blueprint, outputs = equation.blueprint, equation.family.outputs
    to_plain, rows = BasisChange.to_plain(blueprint), []
    classes = blueprint.classes[1:] if equation.kind == "softmax" else [None]
    roots = [None] * outputs if equation.root is None else np.split(equation.root, outputs)
    units = _standard_units(equation, summary)
    for class_, estimates, root in zip(classes, equation.plain.T, roots, strict=True):
        with np.errstate(all="ignore"):
            errors = np.where(
                np.isnan(estimates), np.nan, np.nan if root is None else row_lengths(to_plain(root))
            )
            figures = {**_figures(equation, estimates, errors, level), "standardized": estimates * units}
        for at, name in enumerate(blueprint.column_names):
            own: dict[str, Any] = {key: finite(values[at]) for key, values in figures.items()}
            rows.append(Coefficient(term=name, class_=class_, **own))
    return rows


def _figures(equation: Equation, estimates: Floats, errors: Floats, level: float) -> dict[str, Floats]:
    statistics = np.where(errors > 0, estimates / errors, np.nan)
    margins = errors * critical_value(level, equation.dof)
    return {
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistics,
        "p_value": np.array([two_sided_p(each, equation.dof) for each in statistics]),
        "conf_low": estimates - margins,
        "conf_high": estimates + margins,
        **({} if equation.family is GAUSSIAN else {"ratio": np.exp(estimates)}),
    }


def row_lengths(rows: Floats) -> Floats:
    """Scaled first, since a high power's error may be too small to square."""
    largest = np.maximum(rows.max(axis=1, initial=np.finfo(float).tiny), -rows.min(axis=1, initial=0))
    return lengths(rows.T / largest) * largest


def _standard_units(equation: Equation, summary: Summary | None) -> Floats:
    """Each plain column's SD, over the target's if it has one."""
    blueprint = equation.blueprint
    if summary is None or not blueprint.formula.intercept:
        return np.full(blueprint.width, np.nan)
    plain = BasisChange.to_working(blueprint).transposed()(summary.root[1:, : summary.width].T)
    unit = summary.total_squares(True) ** 0.5 if equation.family is GAUSSIAN else summary.root[0, 0]
    with np.errstate(all="ignore"):
        return np.append(np.nan, row_lengths(plain[1:]) / unit)


def without_tests(row: Coefficient) -> Coefficient:
    return replace(row, statistic=None, p_value=None, conf_low=None, conf_high=None)


def _whitened(values: Floats, root: Floats) -> Floats | None:
    """Z with Z'Z = values' V^-1 values for V = root @ root.T, unless V is singular."""
    if len(root) == 1:
        return values / error if (error := np.linalg.norm(root)) else None
    floor = _SINGULAR * lengths(root.T)
    upper = column_root(root.T, floor) if len(root) <= _WIDEST_BY_QR else gram_root(root @ root.T, floor)
    return solve_transposed(upper, values) if upper.diagonal().all() else None


def _type_two(sample: Sample) -> Iterator[tuple[str, Ints, Ints]]:
    """Each term's columns, and those of the interactions that contain it, which its test leaves out."""
    families = {name: (set(terms[0].variables), terms) for name, terms in sample.blueprint.families.items()}
    products = [family for family in families.values() if len(family[0]) > 1]
    for name, (variables, terms) in families.items():
        above = [term for others, theirs in products if variables < others for term in theirs]
        if len(own := sample.kept_columns(terms)):
            yield name, own, sample.kept_columns(above) if above else own[:0]


def _wald(estimate: Estimate, own: Ints, above: Ints) -> tuple[float, int] | None:
    """The chi-squared statistic for `own`, given `above`, and its degrees of freedom."""
    if estimate.root is None:
        return None
    width, outputs = estimate.coefficients.shape
    at = np.concatenate([columns + width * output for columns in (above, own) for output in range(outputs)])
    whitened = _whitened(estimate.doubles.T.ravel()[at], estimate.root[at])
    df = len(own) * outputs
    return None if whitened is None else (float(whitened[-df:] @ whitened[-df:]), df)


def _by_the_other_columns(estimate: Estimate, own: Ints, above: Ints) -> tuple[float, int] | None:
    """In least squares, the statistic for a category of many levels is found sooner from the few others."""
    summary, sigma = estimate.sample.summary, estimate.sigma
    is_classical = estimate.kind == "ols" and estimate.errors == "classical" and estimate.solver is None
    if not (is_classical and sigma) or len(above) or len(own) <= max(_WIDEST_BY_QR, summary.rank // 2):
        return None
    others = summary.kept[~np.isin(summary.kept, own)]
    return summary.explained_beyond(others) / sigma**2, len(own)


def anova_rows(estimate: Estimate) -> list[AnovaRow]:
    return (
        [] if estimate.root is None else [_anova_row(estimate, *each) for each in _type_two(estimate.sample)]
    )


def _anova_row(estimate: Estimate, name: str, own: Ints, above: Ints) -> AnovaRow:
    if (found := _by_the_other_columns(estimate, own, above) or _wald(estimate, own, above)) is None:
        return AnovaRow(term=name, df=len(own) * estimate.family.outputs)
    chi2, df = found
    if estimate.dof is None:
        return AnovaRow(term=name, df=df, chi2=chi2, p_value=chi2_p(chi2, df))
    squares = chi2 * estimate.sigma**2 if estimate.sigma and estimate.errors == "classical" else None
    return AnovaRow(term=name, df=df, sum_sq=squares, f=chi2 / df, p_value=f_p(chi2 / df, df, estimate.dof))


def wald_test(estimate: Estimate, terms: Sequence[Term]) -> tuple[float, int] | None:
    """The chi-squared statistic that all these terms are zero, and its degrees of freedom."""
    columns, others = (
        estimate.sample.kept_columns(terms),
        set(estimate.blueprint.formula.terms) - set(terms),
    )
    # A centred power that stays holds a share of the lower ones, which only the plain basis tells apart.
    if estimate.root is not None and any(term.is_within(other) for other in others for term in terms):
        to_plain, roots = (
            BasisChange.to_plain(estimate.blueprint),
            np.split(estimate.root, estimate.family.outputs),
        )
        root = np.concatenate([to_plain(each) for each in roots])
        estimate = replace(estimate, coefficients=to_plain(estimate.doubles), root=root)
    return _wald(estimate, columns, columns[:0]) if len(columns) else None


def manova_rows(sample: Sample) -> list[ManovaRow]:
    """Type II, with Pillai's trace and its F approximation. `sample` has several targets."""
    summary = sample.summary
    residuals, dof, targets = summary.residuals, summary.count - summary.rank, len(summary.residuals)
    if not residuals.diagonal().all():
        return []
    root, scaled = summary.spread_out(summary.inverse), summary.coefficients @ invert_upper(residuals)
    rows = []
    for name, own, above in _type_two(sample):
        at = np.concatenate([above, own])
        if (whitened := _whitened(scaled[at], root[at])) is None:
            continue
        eigenvalues = np.linalg.svd(whitened[len(above) :], compute_uv=False) ** 2
        pillai, size = float(np.sum(eigenvalues / (1 + eigenvalues))), min(targets, len(own))
        top, bottom = size * max(targets, len(own)), size * (dof - targets + size)
        f = bottom / top * pillai / float(np.sum(1 / (1 + eigenvalues)))
        wilks = float(np.prod(1 / (1 + eigenvalues)))
        rows.append(
            ManovaRow(term=name, df=len(own), pillai=pillai, wilks=wilks, f=f, p_value=f_p(f, top, bottom))
        )
    return rows


def residual_correlations(sample: Sample, coefficients: Floats) -> tuple[tuple[float, ...], ...]:
    centred, width = sample.summary.root[int(sample.blueprint.formula.intercept) :], sample.summary.width
    residuals = centred[:, width:] - centred[:, :width] @ coefficients
    with np.errstate(invalid="ignore"):
        units = residuals / lengths(residuals)
    return tuple(map(tuple, (units.T @ units).tolist()))
