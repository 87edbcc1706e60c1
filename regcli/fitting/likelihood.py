"""Maximum likelihood by Newton's method, and gradient descent towards the same optimum."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from regcli.arrays import Floats
from regcli.errors import DataError, listing
from regcli.fitting.estimate import Estimate, for_many_passes
from regcli.fitting.sample import Sample
from regcli.model.equation import family_of
from regcli.notes import Note
from regcli.numerics.descent import descend
from regcli.numerics.newton import newton
from regcli.numerics.separation import separating_direction
from regcli.numerics.summary import Summary
from regcli.numerics.triangular import gram_root, invert_upper, lengths
from regcli.options import Options
from regcli.report.fit import SolverInfo

_NEGLIGIBLE = 1e-7  # of a direction's largest entry
_CONSTANT = 1e-8  # of a column's length: a spread below it is rounding


def maximum_likelihood(sample: Sample, kind: str, final: bool) -> Estimate:
    """Unless `final`, a separated fit is returned as it stands: its predictions can still be scored."""
    family, rows = family_of(kind, sample.blueprint), for_many_passes(sample.conditioned)
    fit = newton(rows, family)
    estimate = Estimate(
        kind,
        sample,
        sample.from_conditioned(fit.coefficients),
        solver=SolverInfo(name="newton", iterations=fit.iterations, converged=fit.converged),
        history=tuple(loss / rows.count for loss in fit.history),
    )
    if not final:
        return estimate
    upper = gram_root(fit.information)
    if fit.converged and upper.diagonal().all():
        return replace(estimate, root=sample.root_from_conditioned(invert_upper(upper)), errors="classical")
    direction = separating_direction(rows, family, fit)
    if direction is None:
        raise DataError(
            f"The {kind} fit did not converge in {fit.iterations} steps. "
            "Add --alpha, or name fewer --features."
        )
    raise DataError(_separation(sample, kind, sample.from_conditioned(direction)))


def _separation(sample: Sample, kind: str, direction: Floats) -> str:
    blueprint, sizes = sample.blueprint, np.abs(direction).max(axis=1)
    columns = [
        at for at in np.flatnonzero(sizes > _NEGLIGIBLE * sizes.max()) if blueprint.column_terms[at].factors
    ]
    names = listing(blueprint.column_names[at] for at in columns) or "the intercept"
    outcome = (
        "rows whose counts are all zero"
        if kind == "poisson"
        else f"the classes of {blueprint.formula.targets[0].column}"
    )
    return (
        f"Separation: {names} separate{'s' * (len(columns) < 2)} {outcome}, perfectly or in part, "
        "so the best estimate is infinite. Add a penalty with --alpha 0.01, or leave the term out."
    )


def standardiser(summary: Summary, intercept: bool, from_plain: Floats | None = None) -> Floats:
    """B such that coefficients = B @ those of standardised columns: the working ones, or the plain powers.

    A constant column cannot be standardised, and gets no coefficient.
    """
    width, first = summary.width, int(intercept)
    root, basis = summary.root[:width, :width], np.eye(width) if from_plain is None else from_plain
    columns = root if from_plain is None else root @ basis
    spreads, unit = lengths(columns[first:]), root[0, 0] if intercept else summary.count**0.5
    # Working columns are of about unit size over all the rows, even those that are zero in these.
    varies = spreads > _CONSTANT * np.maximum(lengths(root), unit)[first:] @ np.abs(basis[first:])
    basis = basis * np.divide(unit, spreads, out=np.zeros(width), where=varies)
    if intercept:
        basis[0] = np.append(1, -root[0, 1:] @ basis[1:, 1:] / root[0, 0])
    return basis


def descended(exact: Estimate, options: Options) -> Estimate:
    """By the descent that --solver names, measured against the exact optimum."""
    sample, name = exact.sample, options.solver
    kept = sample.summary.kept
    summary = sample.summary.take(np.append(kept, sample.summary.width))
    basis = standardiser(summary, sample.blueprint.formula.intercept)
    method: Any = name
    rate = None if isinstance(options.learning_rate, str) else options.learning_rate
    fit = descend(
        sample.independent,
        exact.family,
        method=method,
        basis=basis,
        learning_rate=rate,
        batch_size=options.batch_size,
        epochs=options.epochs,
        seed=options.seed,
    )
    if fit.diverged:
        raise DataError(
            f"--solver {name} diverged at a learning rate of {fit.learning_rate:g}. "
            "Lower --learning-rate, or use auto."
        )
    solver = SolverInfo(
        name=name,
        iterations=fit.iterations,
        converged=fit.converged,
        learning_rate=fit.learning_rate,
        distance=_distance(
            np.linalg.solve(basis, fit.coefficients), np.linalg.solve(basis, exact.doubles[kept])
        ),
    )
    estimate = replace(
        exact, coefficients=sample.summary.spread_out(fit.coefficients), solver=solver, history=fit.history
    )
    if fit.converged:
        return estimate
    message = (
        f"--solver {name} did not converge in {fit.iterations:,} epochs. "
        "Raise --epochs, or leave --solver out."
    )
    return replace(estimate, root=None, errors=None, sigma=None).noted(Note("not_converged", message))


def _distance(found: Floats, best: Floats) -> float:
    """Relative to the slopes alone, or a target far from zero would make any miss look small."""
    slopes = best[1:] if len(best) > 1 else best
    return float(np.linalg.norm(found - best) / (np.linalg.norm(slopes) or 1))
