"""Cross-products by part of the rows, from which the summary of any set of parts follows with no pass."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.blueprint import Blueprint
from regcli.design.terms import FUNCTIONS, Variable
from regcli.design.view import View
from regcli.fitting.sample import Design, Sample, row_maker
from regcli.numerics.matrix import Gram
from regcli.numerics.rows import Rows, add
from regcli.numerics.summary import SAFE_INFLATION, Summary, dependence_floor
from regcli.numerics.triangular import gram_root, invert_upper, lengths
from regcli.structs import struct

PART = "part"  # the extra that holds each row's part
_PART_INFLATION = 100 * SAFE_INFLATION  # a part may be worse than the whole, and still have ten digits
_STAND_IN_PIVOT = 1e-7  # of a column's length: about where cross-products lose sight of it
_CELL_ROUNDING = 8 * np.finfo(float).eps

Products = tuple[Gram, int, Floats]  # with the count of rows, and Summary.log_scale
ByPart = Mapping[int, Products]


@struct
class Ledger:
    """The products are of [X, y - shift] @ change."""

    blueprint: Blueprint
    products: ByPart = field(default_factory=dict)
    change: Floats | None = None
    _summaries: dict[frozenset[int], tuple[Summary, Summary]] = field(default_factory=dict, init=False)

    @cached_property
    def _shift(self) -> Floats:
        formula, scalings = self.blueprint.formula, self.blueprint.scalings
        return np.array(
            [scalings[y].centre if formula.intercept and y in scalings else 0 for y in formula.targets]
        )

    def products_of(self, rows: Rows) -> ByPart:
        x, y = rows.x, rows.targets - self._shift[:, None]
        if self.change is not None:
            x, y = x.beside(y).recombined(self.change), y[:0]
        if rows.weights is not None:
            roots = np.sqrt(rows.weights)
            x, y = x.scaled(roots), y * roots
        logs = _log_scales(self.blueprint.formula.targets, rows)
        if PART not in rows.extras:
            return {0: (x.gram_beside(y), rows.size, logs.sum(axis=1))}
        parts = rows.extras[PART]
        order = np.argsort(parts.astype(np.int16), kind="stable")  # small integers get a radix sort
        pieces = np.split(order, np.flatnonzero(np.diff(parts[order])) + 1) if rows.size else []
        return {
            int(parts[at[0]]): (x.take_rows(at).gram_beside(y[:, at]), len(at), logs[:, at].sum(axis=1))
            for at in pieces
        }

    def filled(self, design: Design) -> Ledger:
        return replace(self, products=design.scan(self.products_of, merge_parts))

    def refined(self, design: Design) -> Ledger:
        """Scanned again with nearly orthogonal columns, which makes cross-products as exact as QR."""
        changed = self._changed_summary(self.products)
        upper, sizes = changed.root.copy(), lengths(changed.root)
        lost = np.flatnonzero(upper.diagonal() == 0)
        upper[lost, lost] = np.where(sizes[lost] > 0, _STAND_IN_PIVOT * sizes[lost], 1)
        change, dense = np.eye(len(upper)), self._dense_at
        change[:, dense] = invert_upper(upper)[:, dense]
        return Ledger(self.blueprint, change=change).filled(design)

    @property
    def loses_digits(self) -> bool:
        if (
            self.change is not None
            or sum(count for _, count, _ in self.products.values()) <= self.blueprint.width
        ):
            return False
        whole = self._changed_summary(self.products)
        own, total = whole.root.diagonal()[self._dense_at], lengths(whole.root)[self._dense_at]
        return (
            bool((own**2 * SAFE_INFLATION < total**2).any())
            or self._inflation(self.products) > SAFE_INFLATION
        )

    def is_reliable(self, parts: Collection[int]) -> bool:
        """Whether these parts alone support every column that the whole does."""
        some, whole = self._changed_summary(parts), self._changed_summary(self.products)
        same_columns = np.array_equal(some.root.diagonal() > 0, whole.root.diagonal() > 0)
        limit = max(_PART_INFLATION, 100 * self._inflation(self.products))
        return same_columns and self._inflation(parts) <= limit

    def _inflation(self, parts: Collection[int]) -> float:
        """With no change of columns, the summary that will be used has the same inverse, and keeps it."""
        return (self.summary(parts) if self.change is None else self._changed_summary(parts)).inflation

    def summary(self, parts: Iterable[int] | None = None) -> Summary:
        return self._both(self.products if parts is None else parts)[1]

    def _changed_summary(self, parts: Iterable[int]) -> Summary:
        return self._both(parts)[0]

    @property
    def _dense_at(self) -> Ints:
        return next(iter(self.products.values()))[0].dense_at

    def _both(self, parts: Iterable[int]) -> tuple[Summary, Summary]:
        key = frozenset(parts)
        if key not in self._summaries:
            first, *rest = (self.products[part] for part in sorted(key))
            for products in rest:
                first = add(first, products)
            self._summaries[key] = self._factored(*first)
        return self._summaries[key]

    def _factored(self, blocks: Gram, count: int, log_scale: Floats) -> tuple[Summary, Summary]:
        gram, width = blocks.array(), self.blueprint.width
        offsets = [abs(scaling.centre) / scaling.spread for scaling in self.blueprint.working.values()]
        rounding = _CELL_ROUNDING * max(offsets, default=0)
        if self.change is None:
            floor = dependence_floor(np.sqrt(gram.diagonal()), rounding, width)
            changed = summary = Summary(gram_root(gram, floor), width, count, log_scale, floor)
        else:
            back = invert_upper(self.change)
            floor = dependence_floor(np.sqrt(np.abs(np.vecdot(back.T, back.T @ gram))), rounding, width)
            changed = Summary(gram_root(gram, floor / back.diagonal()), width, count, log_scale, floor)
            summary = replace(changed, root=changed.root @ back)
        return changed, summary.shifted(self._shift)


def merge_parts(left: ByPart, right: ByPart) -> ByPart:
    return {**left, **{part: add(left[part], own) if part in left else own for part, own in right.items()}}


def _log_scales(targets: Sequence[Variable], rows: Rows) -> Floats:
    """What each row's weight, and the Jacobian of each target's function, add to the log-likelihood."""
    logs = np.zeros_like(rows.targets)
    for own, target, values in zip(logs, targets, rows.targets, strict=True):
        if target.function in FUNCTIONS:
            with np.errstate(divide="ignore"):
                own -= np.log(2 * values) if target.function == "sqrt" else values
    return logs if rows.weights is None else logs + np.log(rows.weights) / 2


def summarise(
    blueprint: Blueprint, design: Design, refine: bool | None = None, first: Ledger | None = None
) -> Ledger:
    """Refined where digits are at stake, unless `refine` says otherwise. `first` is a pass already made."""
    ledger = first or Ledger(blueprint).filled(design)
    return ledger.refined(design) if (ledger.loses_digits if refine is None else refine) else ledger


def summarised_sample(blueprint: Blueprint, view: View, weights: str | None, exposure: str | None) -> Sample:
    """For rows that no training has summarised."""
    design = Design(view, row_maker(blueprint, weights, exposure), blueprint.width)
    return Sample(blueprint, design, summarise(blueprint, design).summary())
