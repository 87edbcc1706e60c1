"""The rows that residual tests and plots see: all of them up to a cap, and a seeded sample above it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from regcli.arrays import Floats
from regcli.design.view import Chunk, concatenated
from regcli.diagnostics.subject import Subject
from regcli.numerics.order import quantiles
from regcli.numerics.rows import Rows, row_noise
from regcli.structs import struct

MOST_ROWS = 20_000
WIDEST = 600  # in wider designs the tests see the fitted values in place of categories with many levels
_MOST_CELLS = 4_000_000


@struct
class Shown:
    subject: Subject

    @cached_property
    def _most(self) -> int:
        return min(MOST_ROWS, max(_MOST_CELLS // min(self.subject.rank, WIDEST), 4 * self.subject.rank))

    @property
    def is_sample(self) -> bool:
        return self.subject.count > self._most

    @cached_property
    def chunk(self) -> Chunk:
        return self.subject.working.view.sampled(self.subject.count, self._most, self.subject.options.seed)

    @cached_property
    def rows(self) -> Rows:
        return self.subject.working.make(self.chunk)

    @cached_property
    def stretch(self) -> Chunk:
        """Consecutive rows, in order."""
        subject, column = self.subject, self.subject.order

        def key(chunk: Chunk) -> Floats:
            return chunk.numbers(column) if column else chunk.index.astype(float)

        chunk = self.chunk
        if self.is_sample:
            view, share = subject.working.view, self._most / subject.count
            start = (1 - share) * float(row_noise(np.arange(1), subject.options.seed)[0])
            low, high = quantiles(view.scan, lambda chunk: [key(chunk)], [start, min(start + share, 1)])[0]
            most = self._most
            pieces = view.where(lambda chunk: (key(chunk) >= low) & (key(chunk) <= high))
            chunk = concatenated(
                pieces.collect(lambda chunk: chunk.take(key(chunk).argsort(kind="stable")[:most]).compacted())
            )
        return chunk.take(key(chunk).argsort(kind="stable")[: self._most if self.is_sample else None])

    @cached_property
    def consecutive(self) -> Rows:
        return self.subject.working.make(self.stretch)
