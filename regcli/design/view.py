"""Some of a table's rows, as they look after some steps. Nothing is read until a scan."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from regcli.arrays import Floats, Ints, Mask
from regcli.data import arrow
from regcli.data.batch import Batch, Labels
from regcli.data.table import Table
from regcli.errors import DataError, RegcliError, RowError
from regcli.numerics.rows import row_noise
from regcli.structs import struct

T = TypeVar("T")


@struct
class Chunk:
    """Rows of one batch, not always consecutive. Its arrays may be shared, so nothing writes to them."""

    index: Ints  # each row's number in the whole table, from 0
    positions: Mapping[str, int]
    matrix: Floats
    labels: Mapping[str, Labels]

    @staticmethod
    def of(batch: Batch) -> Chunk:
        return Chunk(
            np.arange(batch.start, batch.start + batch.size), batch.positions, batch.matrix, batch.labels
        )

    @property
    def size(self) -> int:
        return len(self.index)

    def numbers(self, column: str) -> Floats:
        return self.matrix[self.positions[column]]

    def block(self, columns: Sequence[str]) -> Floats:
        """Several columns of numbers, with no copy if they are neighbours."""
        rows = [self.positions[column] for column in columns]
        if rows and rows == list(range(rows[0], rows[0] + len(rows))):
            return self.matrix[rows[0] : rows[0] + len(rows)]
        return self.matrix[rows]

    def codes(self, column: str, code_of: Mapping[str, int], otherwise: int = -1) -> Ints:
        """Each row's label as its number in `code_of`, or `otherwise`; -1 where it is missing."""
        labels = self.labels[column]
        return np.array([*(code_of.get(value, otherwise) for value in labels.values), -1]).take(labels.codes)

    def missing(self, columns: Sequence[str]) -> Mask:
        """Rows that lack any of these columns."""
        lacking = np.zeros(self.size, dtype=bool)
        numbers = self.block([column for column in columns if column in self.positions])
        # The minimum is NaN if any value is, and costs less than asking each.
        if np.isnan(numbers.min(initial=0)):
            lacking |= np.isnan(numbers).any(axis=0)
        for column in columns:
            if column in self.labels:
                lacking |= self.labels[column].codes < 0
        return lacking

    def take(self, chosen: Mask | Ints) -> Chunk:
        if chosen.dtype == bool:
            return self if chosen.all() else self.take(np.flatnonzero(chosen))
        labels = {name: Labels(column.codes[chosen], column.values) for name, column in self.labels.items()}
        return Chunk(self.index[chosen], self.positions, self.matrix.take(chosen, axis=1), labels)

    def compacted(self) -> Chunk:
        """Without the labels that its rows do not have, which for an id are nearly all of its batch's."""
        labels = {}
        for column, own in self.labels.items():
            used, codes = np.unique(np.append(-1, own.codes), return_inverse=True)
            labels[column] = Labels(codes[1:] - 1, [own.values[code] for code in used[1:].tolist()])
        return replace(self, labels=labels)

    def with_numbers(self, changed: Mapping[str, Floats]) -> Chunk:
        if not changed:
            return self
        matrix = self.matrix.copy()
        for column, values in changed.items():
            matrix[self.positions[column]] = values
        return replace(self, matrix=matrix)

    def with_labels(self, changed: Mapping[str, Labels]) -> Chunk:
        return replace(self, labels={**self.labels, **changed}) if changed else self


def label_text(labels: Labels) -> Any:
    """As Arrow strings, with null for missing."""
    return arrow.blank(
        arrow.take(arrow.strings([*labels.values, ""]), labels.codes % (len(labels.values) + 1)),
        labels.codes < 0,
    )


def concatenated(chunks: Sequence[Chunk]) -> Chunk:
    labels = {}
    for column in chunks[0].labels:
        values = list(dict.fromkeys(value for chunk in chunks for value in chunk.labels[column].values))
        code_of = {value: code for code, value in enumerate(values)}
        labels[column] = Labels(np.concatenate([chunk.codes(column, code_of) for chunk in chunks]), values)
    index = np.concatenate([chunk.index for chunk in chunks])
    return Chunk(
        index, chunks[0].positions, np.concatenate([chunk.matrix for chunk in chunks], axis=1), labels
    )


Step = Callable[[Chunk], Chunk]


@struct
class View:
    table: Table
    steps: tuple[Step, ...] = ()
    every: int = 1  # of the batches; 0 is the first batch alone

    def then(self, step: Step) -> View:
        return replace(self, steps=(*self.steps, step))

    def where(self, test: Callable[[Chunk], Mask]) -> View:
        return self.then(lambda chunk: chunk.take(test(chunk)))

    def only(self, rows: Mask) -> View:
        """The rows marked in a mask over the whole table."""
        return self.where(lambda chunk: rows[chunk.index])

    def complete(self, columns: Sequence[str]) -> View:
        return self.where(lambda chunk: ~chunk.missing(columns)) if columns else self

    def thinned(self, count: int, rows: int) -> View:
        """Whole batches, evenly spread, that hold at least about `rows` of its `count`."""
        return replace(self, every=self.every * max(count // max(rows, 1), 1))

    def head(self) -> View:
        return replace(self, every=0)

    @property
    def applied(self) -> Step:
        """The steps as one. It holds no reference to the table, so that it can be sent to a cluster."""
        return partial(reduce, lambda chunk, step: step(chunk), self.steps)

    def after_steps(self, function: Callable[[Chunk], T]) -> Callable[[Batch], T]:
        applied = self.applied
        return lambda batch: function(applied(Chunk.of(batch)))

    def scan(self, summarise: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        if not self.every:
            return self.after_steps(summarise)(self.table.first())
        return self.table.scan(self.after_steps(summarise), merge, every=self.every)

    def stream(self, transform: Callable[[Chunk], T]) -> Iterator[T]:
        return self.table.stream(self.after_steps(transform), every=self.every)

    def count(self) -> int:
        return self.scan(lambda chunk: chunk.size, operator.add)

    def sampled(self, count: int, most: int, seed: int) -> Chunk:
        """Of its `count` rows: all, or about `most` picked by their numbers and the seed alone."""
        some = (
            self if count <= most else self.where(lambda chunk: row_noise(chunk.index, seed) < most / count)
        )
        return concatenated(some.collect(Chunk.compacted))

    def collect(self, transform: Callable[[Chunk], T]) -> list[T]:
        """One result a batch, in order. Unlike `stream`, it runs on a cluster too."""
        return self.scan(lambda chunk: [transform(chunk)], list.__iadd__)


def attempt(table: Table, work: Callable[[], T]) -> T:
    """Do some work on a table: again if its types had to be corrected, and with lines named in errors."""
    try:
        return table.attempt(work)
    except RowError as error:
        raise DataError(located(table, error)) from None


def located(table: Table, error: RegcliError) -> str:
    """The error's message, with the file and line if it is about a row."""
    return f"{table.locate(error.args[0])}: {error.args[1]}" if isinstance(error, RowError) else str(error)
