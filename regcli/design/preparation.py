"""The steps that `clean` applies and a model saves: recode, clip, fill, scale."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import field, replace
from typing import TypeVar

import numpy as np

from regcli.arrays import Floats, Mask
from regcli.data.batch import Labels
from regcli.data.cells import MISSING_MARKERS
from regcli.design.profile import NumberFacts, Profile, label_counts, profile_of, sorted_levels
from regcli.design.view import Chunk, View
from regcli.errors import DataError
from regcli.limits import MAX_MAGNITUDE
from regcli.numerics.order import quantiles
from regcli.options import Options
from regcli.structs import struct

T = TypeVar("T")

_FENCE = 1.5  # interquartile ranges beyond the quartiles


@struct
class Recoding:
    """Changes to labels. They come first, since they decide what is missing and what is the same."""

    maps: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by the label in lower case
    targets: tuple[str, ...] = ()  # where NA is missing and not a class

    def apply(self, chunk: Chunk) -> Chunk:
        columns = {*self.maps, *self.spellings, *self.targets} & chunk.labels.keys()
        return chunk.with_labels(
            {name: _relabelled(chunk.labels[name], self._renamer(name)) for name in columns}
        )

    def limited_to(self, columns: Collection[str]) -> Recoding:
        return Recoding(_only(self.maps, columns), _only(self.spellings, columns), self.targets)

    def _renamer(self, column: str) -> Callable[[str], str | None]:
        codes, spellings = self.maps.get(column, {}), self.spellings.get(column, {})
        if column in self.spellings:
            codes = {spellings.get(code.casefold(), code): label for code, label in codes.items()}

        def rename(label: str) -> str | None:
            label = spellings.get(label.casefold(), label)
            is_missing = column in self.targets and label in MISSING_MARKERS
            return codes.get(label, None if is_missing else label)

        return rename


def learn_spellings(view: View, columns: Sequence[str]) -> dict[str, dict[str, str]]:
    """Labels that differ only in case take the commonest spelling."""
    spellings: dict[str, dict[str, str]] = {column: {} for column in columns}
    for column, counts in label_counts(view, columns).items():
        for label, _ in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
            spellings[column].setdefault(label.casefold(), label)
    return spellings


@struct
class Adjustment:
    """Figures learned from training rows, to be applied to any rows."""

    fences: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    clips: bool = False
    fills: Mapping[str, float] = field(default_factory=dict)
    label_fills: Mapping[str, str] = field(default_factory=dict)
    scales: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # (value - first) / second

    def apply(self, chunk: Chunk) -> Chunk:
        columns = {*(self.fences if self.clips else ()), *self.fills, *self.scales}
        numbers = {column: self._adjusted(column, chunk.numbers(column)) for column in columns}
        labels = {column: _filled(chunk.labels[column], label) for column, label in self.label_fills.items()}
        return chunk.with_numbers(numbers).with_labels(labels)

    def outside(self, chunk: Chunk, column: str) -> Mask:
        low, high = self.fences[column]
        return (chunk.numbers(column) < low) | (chunk.numbers(column) > high)

    def inliers(self, chunk: Chunk) -> Mask:
        inside = np.ones(chunk.size, dtype=bool)
        for column in self.fences:
            inside &= ~self.outside(chunk, column)
        return inside

    def limited_to(self, columns: Collection[str]) -> Adjustment:
        return Adjustment(
            fences=_only(self.fences, columns),
            clips=self.clips,
            fills=_only(self.fills, columns),
            label_fills=_only(self.label_fills, columns),
            scales=_only(self.scales, columns),
        )

    def _adjusted(self, column: str, values: Floats) -> Floats:
        if self.clips and column in self.fences:
            values = np.clip(values, *self.fences[column])
        if column in self.fills:
            values = np.where(np.isnan(values), self.fills[column], values)
        if column in self.scales:
            origin, unit = self.scales[column]
            values = (values - origin) / unit
        return values


@struct
class Predictors:
    """The columns that an adjustment may touch."""

    numbers: Sequence[str]
    labels: Sequence[str]
    scalable: Sequence[str]


def learns_from_rows(options: Options) -> bool:
    return bool(fills_missing(options) or options.outliers or options.scale)


def fills_missing(options: Options) -> bool:
    return options.missing not in (None, "drop")


def learn_adjustment(rows: View, columns: Predictors, options: Options) -> tuple[Adjustment, View]:
    """The adjustment, and the training rows that are left to apply it to."""
    adjustment = Adjustment()
    if options.outliers:
        adjustment = Adjustment(fences=_fences(rows, columns.numbers), clips=options.outliers == "clip")
        rows = rows.where(adjustment.inliers) if options.outliers == "drop" else rows
    if fills_missing(options):
        observed = rows.then(adjustment.apply)
        profile = profile_of(observed)
        numbers = [column for column in columns.numbers if profile.number(column).count]
        adjustment = replace(
            adjustment,
            fills=dict(zip(numbers, _fills(observed, profile, numbers, options.missing), strict=True)),
            label_fills=_commonest_labels(observed, columns.labels),
        )
    if options.scale:
        profile = profile_of(rows.then(adjustment.apply))
        scales = {
            column: _scale(column, profile.number(column), options.scale)
            for column in columns.scalable
            if profile.filled(column)
        }
        adjustment = replace(adjustment, scales=scales)
    return adjustment, rows


def iqr_fences(first_quartile: float, third_quartile: float) -> tuple[float, float]:
    reach = _FENCE * (third_quartile - first_quartile)
    return first_quartile - reach, third_quartile + reach


def _quantiles(rows: View, columns: Sequence[str], probabilities: Sequence[float]) -> list[list[float]]:
    if not columns:
        return []
    return quantiles(rows.scan, lambda chunk: list(chunk.block(columns)), probabilities).tolist()


def _fences(rows: View, columns: Sequence[str]) -> dict[str, tuple[float, float]]:
    quartiles = zip(columns, _quantiles(rows, columns, [0.25, 0.75]), strict=True)
    # With no range between the quartiles, as in a rare 0/1 flag, every other value would be an outlier.
    return {column: iqr_fences(low, high) for column, (low, high) in quartiles if high > low}


def _fills(rows: View, profile: Profile, columns: Sequence[str], method: str | None) -> list[float]:
    if method == "mean":
        return [profile.number(column).mean for column in columns]
    if method == "median":
        return [median for (median,) in _quantiles(rows, columns, [0.5])]
    return [_commonest_number(rows, column) for column in columns]


def _commonest_number(rows: View, column: str) -> float:
    values = np.concatenate(rows.collect(lambda chunk: chunk.numbers(column).copy()))
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return float(distinct[counts.argmax()])


def _commonest_labels(rows: View, columns: Sequence[str]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = label_counts(rows, columns) if columns else {}
    return {name: max(sorted_levels(tally), key=tally.__getitem__) for name, tally in counts.items() if tally}


def _scale(column: str, facts: NumberFacts, method: str) -> tuple[float, float]:
    if facts.high == facts.low:
        return facts.low, 1.0
    span = facts.high - facts.low
    if not 1 / MAX_MAGNITUDE < span < MAX_MAGNITUDE:
        raise DataError(
            f"{column!r} runs from {facts.low:g} to {facts.high:g}, and --scale needs a range between "
            f"{1 / MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}. Change its unit, or --exclude it."
        )
    return (facts.mean, facts.sd) if method == "standard" else (facts.low, span)


def _relabelled(labels: Labels, rename: Callable[[str], str | None]) -> Labels:
    code_of: dict[str, int] = {}
    codes = [
        -1 if name is None else code_of.setdefault(name, len(code_of)) for name in map(rename, labels.values)
    ]
    if len(code_of) == len(codes):  # none is merged or missing, so each keeps its code
        return Labels(labels.codes, list(code_of))
    return Labels(np.array([*codes, -1]).take(labels.codes), list(code_of))


def _filled(labels: Labels, fill: str) -> Labels:
    values = list(labels.values) if fill in labels.values else [*labels.values, fill]
    return Labels(np.where(labels.codes < 0, values.index(fill), labels.codes), values)


def _only(by_column: Mapping[str, T], columns: Collection[str]) -> dict[str, T]:
    return {column: value for column, value in by_column.items() if column in columns}
