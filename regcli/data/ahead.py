"""Parsing a file's first blocks on a spare core, while Python is still importing and planning."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from itertools import islice
from typing import Any

from regcli.data.source import Piece, Wanted
from regcli.errors import RegcliError

_MOST_PIECES = 7  # about what one core parses before the first pass starts


class ReadAhead:
    """The pieces of one pass. `wanted` says what to parse, and may change its mind."""

    def __init__(self, pieces: Iterator[Piece], wanted: Callable[[], Wanted]) -> None:
        self._pieces, self._wanted = pieces, wanted
        self._ready: list[Piece] = []
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor(1)
        self._reading = self._pool.submit(self._read)

    def __iter__(self) -> Iterator[Piece]:
        self._stopping.set()
        while self._ready:
            yield self._ready.pop(0)
        self._reading.result()
        while self._ready:
            yield self._ready.pop(0)
        yield from self._pieces

    def close(self) -> None:
        self._stopping.set()
        self._pool.shutdown()

    def _read(self) -> None:
        self._ready += islice(self._pieces, 1)  # the plan is made from this one
        for piece in islice(self._pieces, _MOST_PIECES):
            with suppress(RegcliError):  # it is met again when the pass reaches this piece
                piece = _Parsed(piece, self._wanted())
            self._ready.append(piece)
            if self._stopping.is_set():
                return


class _Parsed:
    def __init__(self, piece: Piece, wanted: Wanted) -> None:
        self._piece, self._wanted, self._cells = piece, wanted, piece.read(*wanted)
        self.share, self.notes, self.locate = piece.share, piece.notes, piece.locate

    def __copy__(self) -> Piece:
        return copy(self._piece)

    def read(self, columns: Sequence[str], floats: Collection[str] = (), decimal: str | None = ".") -> Any:
        had, had_floats, had_decimal = self._wanted
        has_all = columns and set(had).issuperset(columns)
        if has_all and decimal == had_decimal and set(floats) == had_floats.intersection(columns):
            return self._cells.select(columns)
        return self._piece.read(columns, floats, decimal)
