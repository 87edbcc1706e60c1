"""Turning a piece of a table into a typed batch, and saying what was found on the way."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from regcli.arrays import Floats
from regcli.data import arrow
from regcli.data.batch import Batch
from regcli.data.cells import unguard
from regcli.data.columns import Column, missing_numbers, read_column
from regcli.data.reading import Reading
from regcli.data.schema import ColumnType, Tally
from regcli.data.source import Piece, Wanted
from regcli.structs import struct

Spelling = Literal["tidy", "as written"]


@dataclass
class Findings:
    """What some rows showed, by column."""

    plain: Counter[str] = field(default_factory=Counter)  # numbers that Arrow parsed by itself
    tallies: dict[str, Tally] = field(default_factory=dict)
    strays: dict[str, tuple[int, str, int]] = field(default_factory=dict)  # first row, its cell, count
    tidied: Counter[str] = field(default_factory=Counter)

    def absorb(self, later: "Findings", start: int) -> None:
        self.plain.update(later.plain)
        self.tidied.update(later.tidied)
        for name, tally in later.tallies.items():
            self.tallies.setdefault(name, Counter()).update(tally)
        for name, (row, cell, count) in later.strays.items():
            row, cell, before = self.strays.get(name, (start + row, cell, 0))
            self.strays[name] = (row, cell, before + count)

    def evidence(self) -> dict[str, Tally]:
        plain = {name: Counter(filled=count, number=count) for name, count in self.plain.items()}
        return plain | {name: tally + plain.get(name, Counter()) for name, tally in self.tallies.items()}


@struct
class Converted:
    batch: Batch  # its start is not known here
    findings: Findings
    text: Any = None  # a pyarrow.Table of every column, if a spelling was asked for

    def parts(self, most_rows: int) -> Iterator["Converted"]:
        """The findings go with the first."""
        for first in range(0, self.batch.size, most_rows):
            text = None if self.text is None else self.text.slice(first, most_rows)
            yield Converted(self.batch.part(first, most_rows), Findings() if first else self.findings, text)


@struct
class Plan:
    """Which columns to convert, and how."""

    values: tuple[str, ...]
    labels: tuple[str, ...]
    types: Mapping[str, ColumnType]
    reading: Reading
    spelling: Spelling | None = None
    keep: bool = True  # whether its batches are the ones to keep between passes
    verbatim: frozenset[str] = frozenset()  # columns that the tidy spelling leaves as written
    messy: set[str] = field(default_factory=set, compare=False)  # learnt on the way; affects only speed

    @cached_property
    def selected(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.values + self.labels))

    @property
    def examined(self) -> tuple[str, ...]:
        """The columns whose cells are held against their types."""
        return tuple(self.types) if self.spelling == "tidy" else self.selected

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(n for n in self.values if self.types[n].kind != "text")}

    @cached_property
    def _labelled(self) -> dict[str, None]:
        return dict.fromkeys([*(name for name in self.values if name not in self.positions), *self.labels])

    @cached_property
    def _easy(self) -> tuple[frozenset[str], str | None]:
        """The columns that Arrow may parse as numbers, and their decimal mark: it takes one a file."""
        numbers = [n for n in self.positions if self.types[n].kind == "number" and n not in self._labelled]
        if self.spelling or not numbers:
            return frozenset(), "."
        decimal = Counter(self.types[name].decimal for name in numbers).most_common(1)[0][0]
        return frozenset(name for name in numbers if self.types[name].decimal == decimal), decimal

    def wanted(self) -> Wanted:
        floats, decimal = self._easy
        return tuple(self.types) if self.spelling else self.selected, floats - self.messy, decimal

    def convert(self, piece: Piece) -> Converted:
        names, floats, decimal = self.wanted()
        rows, numbers, parsed, cells = self._read(piece, names, floats, decimal)
        if np.isinf(numbers).any():  # a stray, to be reported as it was written
            rows, numbers, parsed, cells = self._read(piece, names, frozenset(), decimal)
        if not rows:
            return Converted(Batch(0, 0, self.positions, np.empty((len(self.positions), 0)), {}), Findings())
        findings = Findings(Counter(parsed))
        wanted = [name for name in self.examined if name not in parsed]
        columns = {name: self._column(name, cells[name], findings) for name in wanted}
        labels = {name: columns[name].labels() for name in self._labelled}
        batch = Batch(0, rows, self.positions, self._matrix(numbers, list(parsed), columns), labels)
        return Converted(batch, findings, self._text(cells, columns, findings) if self.spelling else None)

    def _read(
        self, piece: Piece, names: Sequence[str], floats: frozenset[str], decimal: str | None
    ) -> tuple[int, Floats, dict[str, int], dict[str, Any]]:
        """The row count, the numbers that Arrow parsed, their count by column, and all the cells."""
        read = piece.read(names, floats, decimal)
        cells, rows = dict(zip(names, read.columns, strict=False)), read.num_rows
        places = [at for at, name in enumerate(names) if isinstance(cells[name], pa.DoubleArray)]
        parsed = {names[at]: rows - cells[names[at]].null_count for at in places}
        if not (places and rows):
            return rows, np.empty((0, rows)), parsed, cells
        matrix = (
            read.select(places)
            .to_tensor(null_to_nan=True, row_major=False, memory_pool=arrow.POOL)
            .to_numpy()
            .T
        )
        if missing := missing_numbers(self.reading, decimal):
            matrix = np.where(np.isin(matrix, missing), np.nan, matrix)
        return rows, matrix, parsed, cells

    def _column(self, name: str, cells: arrow.Strings, findings: Findings) -> Column:
        column = read_column(cells, self.types[name], self.reading)
        findings.tallies[name] = column.tally
        if len(column.strays):
            row = int(column.strays[0])
            findings.strays[name] = (row, cells[row].as_py().strip(), len(column.strays))
        if not column.plain:
            self.messy.add(name)
        return column

    def _matrix(self, numbers: Floats, parsed: list[str], columns: Mapping[str, Column]) -> Floats:
        matrix = numbers
        if len(parsed) < len(self.positions):
            matrix = np.empty((len(self.positions), numbers.shape[1]))
            matrix[[self.positions[name] for name in parsed]] = numbers
            for name in self.positions.keys() & columns.keys():
                matrix[self.positions[name]] = columns[name].values
        matrix.flags.writeable = False  # it may be kept for the next pass
        return matrix

    def _text(self, cells: Any, columns: Mapping[str, Column], findings: Findings) -> Any:
        texts = []
        for name in self.types:
            written = unguard(cells[name])
            text = written = arrow.blank(written, arrow.lengths(written) == 0)
            if self.spelling == "tidy" and name not in self.verbatim:
                text = columns[name].text()
                if not text.equals(written):
                    kept = int(arrow.to_mask(arrow.call("equal", text, written)).sum())
                    findings.tidied[name] = len(written) - written.null_count - kept
            texts.append(text)
        return pa.Table.from_arrays(texts, names=list(self.types))
