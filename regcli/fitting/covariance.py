"""Robust covariances, for least squares and the other families alike: HC0-3, HAC and clustered."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.profile import Profile, label_counts
from regcli.errors import DataError, UsageError, listing
from regcli.fitting.estimate import Estimate
from regcli.fitting.sample import Design
from regcli.fitting.training import Training
from regcli.fitting.validation import FULL_LEVERAGE
from regcli.notes import Note
from regcli.numerics.families import Family
from regcli.numerics.matrix import Gram, Matrix, RowVariance
from regcli.numerics.rows import Rows, add
from regcli.numerics.sandwich import ClusterSums, Serial, newey_west_lags
from regcli.numerics.triangular import gram_root
from regcli.options import Options
from regcli.structs import struct

_FEW_CLUSTERS = 30  # with fewer, clustered errors tend to be too small
_LEVERAGE_POWERS = {"hc2": 0.5, "hc3": 1.0}


@struct
class _Scores:
    """Each row's share of the gradient, in the conditioned columns."""

    family: Family
    coefficients: Floats

    def residuals_and_variance(self, rows: Rows) -> tuple[Floats, Floats]:
        family = self.family
        mean = family.mean(rows.linear(self.coefficients))
        return rows.weighted(family.observed(rows.y) - mean), rows.weighted(family.variance(mean)[0])

    def __call__(self, rows: Rows) -> Matrix:
        residuals, _ = self.residuals_and_variance(rows)
        if len(residuals) == 1:
            return rows.x.scaled(residuals[0])
        return Matrix.of_columns(np.concatenate([rows.x.to_array().T * each for each in residuals]))


@struct
class _Meat:
    """The covariance of the summed scores."""

    matrix: Floats
    described: str
    dof: int | None
    notes: Sequence[Note] = ()


def with_robust_errors(
    estimate: Estimate, training: Training, options: Options, order: str | None
) -> Estimate:
    """`estimate` has its classical covariance, whose root is the sandwich's bread."""
    kind, sample = options.se or "classical", estimate.sample
    if kind == "classical" or estimate.root is None or estimate.sigma == 0:
        return estimate
    by_output = np.split(estimate.root / (estimate.sigma or 1), estimate.family.outputs)
    bread = np.concatenate([sample.to_conditioned(part) for part in by_output])
    scores = _Scores(estimate.family, sample.to_conditioned(estimate.doubles))
    if kind == "cluster":
        meat = _clustered(estimate, scores, str(training.setup.roles.cluster))
    elif kind == "hac":
        meat = _serial(estimate, scores, options.lags, order, training.book.prepared.profile)
    else:
        meat = _independent(estimate, scores, bread, kind)
    root = sample.root_from_conditioned(bread @ (bread.T @ gram_root(meat.matrix).T))
    return replace(estimate, root=root, dof=meat.dof, errors=meat.described).noted(*meat.notes)


def _small_sample(estimate: Estimate) -> float:
    """n / (n - k)."""
    summary = estimate.sample.summary
    return summary.count / max(summary.count - summary.rank * estimate.family.outputs, 1)


def _clustered(estimate: Estimate, scores: _Scores, column: str) -> _Meat:
    sums = _cluster_sums(estimate.sample.conditioned, scores, column)
    clusters, count = sums.shape[1], estimate.sample.summary.count
    factor = clusters / (clusters - 1) * (count - 1) / count * _small_sample(estimate)
    message = f"With only {clusters} clusters, the errors may be too small."
    return _Meat(
        sums @ sums.T * factor,
        f"clustered by {column}, {clusters:,} clusters",
        estimate.dof and clusters - 1,
        [Note("few_clusters", message, (column,))] if clusters < _FEW_CLUSTERS else [],
    )


def _serial(
    estimate: Estimate, scores: _Scores, lags: int | None, order: str | None, profile: Profile
) -> _Meat:
    count = estimate.sample.summary.count
    lags = newey_west_lags(count) if lags is None else lags
    if lags >= count:
        raise UsageError(f"--lags {lags} must be less than the {count:,} rows.")
    total = serial_sums(estimate.sample.conditioned, scores, lags, unsorted_by(order, profile)).total
    described = f"HAC, {lags} lags, in {f'order of {order}' if order else 'file order'}"
    return _Meat(total * _small_sample(estimate), described, estimate.dof)


def _independent(estimate: Estimate, scores: _Scores, bread: Floats, kind: str) -> _Meat:
    power, sigma, row_variance = _LEVERAGE_POWERS.get(kind), estimate.sigma or 1, RowVariance(bread)

    def squared_scores(rows: Rows) -> tuple[Gram, list[Ints]]:
        if power is None:
            return scores(rows).gram(), [rows.index[:0]]
        residuals, variance = scores.residuals_and_variance(rows)
        leverage = variance * row_variance(rows.x)
        is_alone = leverage > FULL_LEVERAGE
        inflated = residuals[0] / np.where(is_alone, 1, 1 - leverage) ** power
        factors = np.where(is_alone, sigma * np.sqrt(variance), inflated)
        return rows.x.scaled(factors).gram(), [rows.index[is_alone]]

    gram, alone = estimate.sample.conditioned.scan(squared_scores, add)
    matrix = gram.array() * (_small_sample(estimate) if kind == "hc1" else 1)
    return _Meat(matrix, kind.upper(), estimate.dof, _leverage_notes(np.concatenate(alone), kind.upper()))


def _leverage_notes(rows: Ints, errors: str) -> list[Note]:
    message = (
        f"Leverage is 1 in row{'s' * (len(rows) > 1)} {listing(rows + 1)}: such a row alone sets a "
        f"coefficient, and {errors} cannot estimate its variance, so the pooled variance stands in."
    )
    return [Note("full_leverage", message)] if len(rows) else []


def _cluster_sums(design: Design, scores: _Scores, column: str) -> Floats:
    ids = {label: at for at, label in enumerate(label_counts(design.view, [column])[column])}
    if len(ids) < 2:
        raise DataError(
            f"--cluster needs at least two clusters, and {column} has one value in the rows used."
        )
    by_cluster = design.with_extra("cluster", lambda chunk: chunk.codes(column, ids))
    return by_cluster.scan(
        lambda rows: ClusterSums.of(scores(rows), rows.extras["cluster"]), operator.add
    ).joined()[1]


def unsorted_by(order: str | None, profile: Profile) -> str | None:
    """The column that sets the rows' order, unless the file is in that order already."""
    return None if order is None or profile.number(order).is_sorted else order


def serial_sums(design: Design, scores: Callable[[Rows], Matrix], lags: int, time: str | None) -> Serial:
    """In file order, or else sorted by `time`, which holds every row's scores in memory."""
    if time is None:
        return design.scan(lambda rows: Serial.of(scores(rows), lags), operator.add)
    if design.view.table.distributed:
        raise UsageError(f"With --scheduler, the files must be sorted by the --time column, {time}.")
    timed = design.with_extra("time", lambda chunk: chunk.numbers(time))
    pieces = timed.collect(lambda rows: np.vstack([rows.extras["time"], scores(rows).to_array().T]))
    whole = np.concatenate(pieces, axis=1)
    return Serial.of(Matrix.of_columns(whole[1:].take(whole[0].argsort(kind="stable"), axis=1)), lags)
