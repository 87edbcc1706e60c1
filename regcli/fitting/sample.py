"""Rows as solvers see them: a view through a blueprint."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.blueprint import Blueprint
from regcli.design.encoder import Encoder
from regcli.design.terms import Term
from regcli.design.view import Chunk, View
from regcli.numerics.rows import Rows
from regcli.numerics.summary import SAFE_INFLATION, Summary
from regcli.structs import struct

T = TypeVar("T")


def row_maker(blueprint: Blueprint, weights: str | None, exposure: str | None) -> Callable[[Chunk], Rows]:
    encoder = Encoder(blueprint)

    def make(chunk: Chunk) -> Rows:
        return Rows(
            encoder.design(chunk),
            encoder.targets(chunk),
            chunk.index,
            chunk.numbers(weights) if weights else None,
            np.log(chunk.numbers(exposure)) if exposure else None,
        )

    return make


@struct
class Design:
    """A RowSource."""

    view: View
    make: Callable[[Chunk], Rows]
    width: int
    known_count: int | None = None

    @cached_property
    def count(self) -> int:
        return self.view.count() if self.known_count is None else self.known_count

    def scan(self, summarise: Callable[[Rows], T], merge: Callable[[T, T], T]) -> T:
        return self.view.scan(_chained(self.make, summarise), merge)

    def stream(self, transform: Callable[[Rows], T]) -> Iterator[T]:
        return self.view.stream(_chained(self.make, transform))

    def collect(self, transform: Callable[[Rows], T]) -> list[T]:
        return self.view.collect(_chained(self.make, transform))

    def thinned(self, rows: int) -> Design:
        return replace(self, view=self.view.thinned(self.count, rows), known_count=None)

    def mapped(self, change: Callable[[Rows], Rows], width: int | None = None) -> Design:
        return replace(self, make=_chained(self.make, change), width=self.width if width is None else width)

    def with_extra(self, name: str, values: Callable[[Chunk], Floats]) -> Design:
        make = self.make

        def make_with_extra(chunk: Chunk) -> Rows:
            rows = make(chunk)
            return replace(rows, extras={**rows.extras, name: values(chunk)})

        return replace(self, make=make_with_extra)


def _chained(first: Callable[[Chunk], Rows], second: Callable[[Rows], T]) -> Callable[[Chunk], T]:
    return lambda chunk: second(first(chunk))


@struct
class Sample:
    blueprint: Blueprint
    design: Design
    summary: Summary

    def kept_columns(self, terms: Sequence[Term]) -> Ints:
        """Those of these terms' columns that do not depend on earlier ones, in order."""
        columns = np.sort(self.blueprint.columns_of(terms))
        return columns[self.summary.root[columns, columns] != 0]

    @cached_property
    def independent(self) -> Design:
        """Without the columns that depend on earlier ones."""
        kept = self.summary.kept
        return self.design.mapped(lambda rows: replace(rows, x=rows.x.take_columns(kept)), len(kept))

    @cached_property
    def _whitener(self) -> Floats | None:
        is_safe = self.summary.inflation <= SAFE_INFLATION
        return None if is_safe else self.summary.whitener(Encoder(self.blueprint).dense_at)

    @cached_property
    def conditioned(self) -> Design:
        """Independent columns, recombined where cross-products of them would lose digits."""
        change = self._whitener
        if change is None:
            return self.independent
        return self.independent.mapped(lambda rows: replace(rows, x=rows.x.recombined(change)))

    def from_conditioned(self, coefficients: Floats) -> Floats:
        return self.summary.spread_out(
            coefficients if self._whitener is None else self._whitener @ coefficients
        )

    def to_conditioned(self, coefficients: Floats) -> Floats:
        own = coefficients[self.summary.kept]
        return own if self._whitener is None else np.linalg.solve(self._whitener, own)

    def root_from_conditioned(self, root: Floats) -> Floats:
        """For a covariance's root, whose rows are one output after another."""
        by_output = root.reshape(-1, self.summary.rank, root.shape[1])
        return np.concatenate([self.from_conditioned(part) for part in by_output])
