"""What every kind of input offers: files (parts), each cut into pieces that can be read in any order."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from regcli.data.batch import Kind
from regcli.data.output import unguard_formula
from regcli.data.reading import MAX_COLUMNS
from regcli.errors import DataError, listing
from regcli.notes import Note
from regcli.structs import struct

_MOST_NOTES = 10  # each file of a folder may have its own


Wanted = tuple[Sequence[str], frozenset[str], str | None]  # the arguments of Piece.read


class Piece(Protocol):
    """Some consecutive rows. A copy holds only their place, so it is cheap to keep and to send."""

    @property
    def share(self) -> float:
        """How much of its part this is, or 0 if that is not known."""

    @property
    def notes(self) -> Sequence[Note]: ...

    def read(self, columns: Sequence[str], floats: Collection[str] = (), decimal: str | None = ".") -> Any:
        """A pyarrow.RecordBatch of strings. Those in `floats` come as float64, if they easily can."""

    def locate(self, row: int) -> tuple[str, int]:
        """Words for where a row is, short of its number ("sales.csv, line"), and the number."""


class Part(Protocol):
    name: str
    columns: tuple[str, ...]
    notes: list[Note]
    declared: Mapping[str, Kind]
    usual_decimal: str | None
    seekable: bool  # whether its size is known, and a piece can be reached without reading those before it

    def pieces(self) -> Iterator[Piece]: ...


@struct
class Source:
    name: str
    first: Part
    others: Sequence[Callable[[], Part]] = ()  # opened in their turn

    def pieces(self) -> Iterator[Piece]:
        yield from self.first.pieces()
        for opener in self.others:
            yield from matching_pieces(opener, self.first.name, self.first.columns)


class Entry(NamedTuple):
    number: int  # of the piece
    piece: Piece
    start: int
    size: int


class Index:
    """Which rows lie in which piece, filled in by the first pass."""

    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self.complete = False

    def filled(self) -> list[Entry]:
        return [entry for _, entry in sorted(self.entries.copy().items()) if entry.size]

    def rows(self) -> int:
        return sum(entry.size for entry in self.entries.values())

    def notes(self) -> list[Note]:
        notes = [note for _, entry in sorted(self.entries.items()) for note in entry.piece.notes]
        rest = Note(
            "skipped_lines", f"Skipped lines in other files too ({len(notes) - _MOST_NOTES:,} more notes)."
        )
        return notes if len(notes) <= _MOST_NOTES else [*notes[:_MOST_NOTES], rest]

    def place(self, row: int) -> tuple[str, int]:
        entry = next(entry for entry in self.filled() if entry.start <= row < entry.start + entry.size)
        return entry.piece.locate(row - entry.start)


def matching_pieces(opener: Callable[[], Part], first: str, columns: Sequence[str]) -> Iterator[Piece]:
    """The pieces of a file that must have the same columns as the first."""
    part = opener()
    if differing := sorted(set(part.columns) ^ set(columns)):
        raise DataError(
            f"{part.name} and {first} differ in the columns {listing(map(repr, differing))}. "
            "The files in a folder must share one header."
        )
    return part.pieces()


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(f"{name} has {columns:,} columns; regcli reads at most {MAX_COLUMNS:,}.")


def tidy_names(written: Sequence[str]) -> tuple[tuple[str, ...], list[Note]]:
    """Names on one line, trimmed and distinct. An empty one is named by its position."""
    tidy = [" ".join(unicodedata.normalize("NFC", unguard_formula(name)).split()) for name in written]
    taken, uses = set(tidy), Counter[str]()
    names, renamed = [], {}
    for position, name in enumerate(tidy, 1):
        stem = new = name or f"column_{position}"
        uses[stem] += 1
        while new in taken and (not name or uses[stem] > 1):
            new = f"{stem}_{uses[stem]}"
            uses[stem] += new in taken
        if name and new != name:
            renamed[new] = f"{name!r} to {new!r}"
        taken.add(new)
        names.append(new)
    message = f"Renamed repeated column names: {listing(renamed.values())}."
    return tuple(names), [Note("renamed_columns", message, tuple(renamed))] if renamed else []
