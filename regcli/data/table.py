"""A table to be scanned in typed batches, whatever it is read from."""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from regcli.data import arrow
from regcli.data.batch import Batch, Kind
from regcli.data.columns import tallies_of
from regcli.data.convert import Converted, Findings, Plan
from regcli.data.opening import open_source
from regcli.data.reading import Reading, Resources, checked
from regcli.data.schema import Schema, Tally
from regcli.data.source import Entry, Piece, Source
from regcli.data.streams import Scratch
from regcli.data.threads import Threads
from regcli.errors import DataError, UsageError, nearest
from regcli.notes import Note

if TYPE_CHECKING:
    from regcli.data.cluster import Cluster

T = TypeVar("T")

_SAMPLE_CELLS = 100_000  # of the first block, to guess the types from
_FEWEST_SAMPLE_ROWS = 50
_MOST_CELLS = 2_000_000  # that the work on one batch may make of it
_FEWEST_BATCH_ROWS = 1_000
_SHARE_TO_READ_AHEAD = 0.25  # of the table that is in its first piece


class Retyped(Exception):
    """A pass changed the type of a selected column, so its results are void. See `Table.attempt`."""


@dataclass(frozen=True)
class Stray:
    """The first cell of a number or date column that is neither that nor missing, and how many there are."""

    line: int
    cell: str
    count: int


@contextmanager
def open_table(
    data: Any, reading: Reading | None = None, resources: Resources | None = None
) -> Iterator["Table"]:
    """Open a file, pipe, folder, "-" or pandas DataFrame. At first every column is selected."""
    reading, resources = checked(reading or Reading()), resources or Resources()
    with closing(Scratch()) as scratch:
        source = open_source(data, reading, scratch, shared=bool(resources.scheduler))
        runner: Threads | Cluster
        if resources.scheduler:
            from regcli.data import cluster

            runner = cluster.Cluster(source, resources)
        else:
            runner = Threads(source, resources)
        with closing(runner):
            yield Table(source, reading, runner)


class Table:
    def __init__(self, source: Source, reading: Reading, runner: "Threads | Cluster") -> None:
        self.name, self.columns = source.name, source.first.columns
        self.notes: list[Note] = list(source.first.notes)
        self.distributed = not isinstance(runner, Threads)
        self.row_count: int | None = None  # known after a full pass
        self.tidied: Mapping[str, int] = {}  # cells respelt by the last tidy `stream_text`
        self._runner, self._reading = runner, reading
        self._strays: dict[str, tuple[int, str, int]] = {}
        self._settled: set[str] = set()  # columns read to the end under their present types
        self._has_tidied = False  # so a second attempt settles the types first
        self._forced: dict[str, Kind] = {}
        self._most_rows = _MOST_CELLS
        number, piece, cells = _first_rows(source)
        runner.index.entries[number] = self._first = Entry(number, piece, 0, cells.num_rows)
        tallies = _tallies(self.columns, cells, reading)
        self._schema = Schema(tallies, reading, source.first.declared, source.first.usual_decimal)
        self._plan = Plan(self.columns, (), self._schema.types({}), reading)
        self.kinds: Mapping[str, Kind] = {name: column.kind for name, column in self._plan.types.items()}

    def select(
        self, values: Sequence[str], labels: Sequence[str] = (), kinds: Mapping[str, Kind] | None = None
    ) -> None:
        """Choose what later batches hold: `values` by their kind, and `labels` as text whatever theirs."""
        for name in (*values, *labels, *(kinds or ())):
            if name not in self.kinds:
                raise UsageError(f"{self.name} has no column {name!r}. {nearest(name, self.columns)}")
        self._forced = dict(kinds or {})
        chosen = (tuple(dict.fromkeys(values)), tuple(dict.fromkeys(labels)))
        if chosen != (self._plan.values, self._plan.labels):
            self._plan = Plan(*chosen, self._plan.types, self._reading, messy=self._plan.messy)
            self._runner.forget()
        self._retype()

    def presume_no_decimal_mark(self) -> None:
        """Before any pass: the delimiter is not to settle whether 1,234 has a decimal mark."""
        self._schema = replace(self._schema, usual_decimal=None)
        self._retype()

    def has_decimal_commas(self, columns: Iterable[str]) -> bool:
        return any(self._plan.types[name].decimal == "," for name in columns)

    def read_ahead(self) -> None:
        """Start parsing for the first pass, if the table is a file of some size."""
        if isinstance(self._runner, Threads) and 0 < self._first.piece.share < _SHARE_TO_READ_AHEAD:
            self._runner.read_ahead(lambda: self._plan.wanted())

    def retain(self) -> None:
        """Keep typed batches from now on, since another pass will follow."""
        self._runner.retaining = True

    def expect_width(self, columns: int) -> None:
        """Each row will grow to so many numbers, as by powers and products, so hand over fewer at a time."""
        self._most_rows = min(self._most_rows, max(_MOST_CELLS // max(columns, 1), _FEWEST_BATCH_ROWS))

    def attempt(self, work: Callable[[], T]) -> T:
        """Run `work` until no pass in it changes a column's type."""
        while True:
            try:
                return work()
            except Retyped:
                continue

    def first(self) -> Batch:
        return self._runner.first(self._plan, self._first).batch.part(0, self._most_rows)

    def scan(self, summarise: Callable[[Batch], T], merge: Callable[[T, T], T], *, every: int = 1) -> T:
        """Summarise the batches in parallel and merge in order. `every` thins them, after one full pass."""
        with closing(self._pass(self._plan, lambda rows: summarise(rows.batch), every, merge)) as summaries:
            return reduce(merge, summaries)

    def stream(self, transform: Callable[[Batch], T], *, every: int = 1) -> Iterator[T]:
        self._require_local()
        return self._pass(self._plan, lambda rows: transform(rows.batch), every)

    def stream_text(
        self, transform: Callable[[Batch, Any], T], *, tidy: bool, revocable: bool = False
    ) -> Iterator[T]:
        """Like `stream`, with every column of the batch's rows as a pyarrow.Table of strings.

        With `tidy`, cells come in the normal spelling, and Retyped is raised before anything is yielded;
        if the results are `revocable` it may come at the end instead, which saves most tables a pass.
        Without, they come as written, and Retyped is raised only for a column whose kind was not forced.
        """
        self._require_local()

        def work(rows: Converted) -> T:
            return transform(rows.batch, rows.text)

        return self._stream_tidy(work, revocable) if tidy else self._stream_as_written(work)

    @property
    def strays(self) -> Mapping[str, Stray]:
        place = self._runner.index.place
        return {name: Stray(place(row)[1], cell, count) for name, (row, cell, count) in self._strays.items()}

    def locate(self, row: int) -> str:
        """Such as "sales.csv, line 13", for a row counted from 0."""
        return "{} {}".format(*self._runner.index.place(row))

    def require_readable(self, columns: Iterable[str]) -> None:
        """After a full pass, refuse these columns if they hold strays or can be read two ways."""
        for name in columns:
            column = self._plan.types[name]
            if name in self._strays and (name in self._plan.values or name not in self._plan.labels):
                row, cell, count = self._strays[name]
                raise DataError(f"{self.locate(row)}: {column.stray_problem(name, cell, count)}")
            if name in self._settled and self._schema.is_ambiguous(name, column):
                raise DataError(f"{self.name}: {column.ambiguity(name)}")

    def _note(self, notes: Iterable[Note]) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def _require_local(self) -> None:
        if self.distributed:
            raise UsageError("This needs the rows on one machine, so it cannot be used with --scheduler.")

    def _retype(self) -> set[str]:
        """Bring the types up to the evidence, and name the columns that now read differently."""
        old, new = self._plan.types, self._schema.types(self._forced)
        if new == old:
            return set()
        changed = {name for name in new if not new[name].reads_like(old[name])}
        self._plan = replace(self._plan, types=new)
        self.kinds = {name: column.kind for name, column in new.items()}
        self._settled -= changed
        self._strays = {name: stray for name, stray in self._strays.items() if name not in changed}
        if not changed.isdisjoint(self._plan.selected):
            self._runner.forget()
        return changed

    def _pass(
        self,
        plan: Plan,
        work: Callable[[Converted], T],
        every: int = 1,
        merge: Callable[[T, T], T] | None = None,
    ) -> Generator[T, None, None]:
        index, findings = self._runner.index, Findings()
        every = every if index.complete else 1
        learning = every == 1 and not self._settled.issuperset(plan.examined)
        by_parts = partial(_by_parts, work, merge, self._most_rows)
        with closing(self._runner.visit(plan, by_parts, every, merge)) as visits:
            for visit in visits:
                if learning or plan.spelling == "tidy":
                    findings.absorb(visit.findings, visit.start)
                yield from visit.results
        if self.row_count is None:
            self.row_count = index.rows()
            self._note(index.notes())
        if plan.spelling == "tidy":
            self.tidied = +findings.tidied
        if learning:
            self._learn(plan, findings)

    def _learn(self, plan: Plan, findings: Findings) -> None:
        self._schema = self._schema.learn(findings.evidence())
        self._strays |= findings.strays
        self._settled.update(plan.examined)
        if not self._retype().isdisjoint(plan.examined):
            raise Retyped

    def _settle(self, columns: Sequence[str]) -> None:
        """Read these columns to the end, only to learn their types."""
        while not self._settled.issuperset(columns):
            plan = replace(self._plan, values=tuple(columns), labels=(), keep=False)
            with suppress(Retyped):
                deque(self._pass(plan, lambda _: None), maxlen=0)

    def _stream_tidy(self, work: Callable[[Converted], T], revocable: bool) -> Iterator[T]:
        before = self._plan.types
        if not revocable or self._has_tidied:
            self._settle(self.columns)
            if any(not self._plan.types[name].reads_like(before[name]) for name in self._plan.selected):
                raise Retyped
        plan, self._has_tidied = replace(self._plan, spelling="tidy", verbatim=self._verbatim()), True
        yield from self._pass(plan, work)
        if self._verbatim() != plan.verbatim:
            raise Retyped
        for name in self._unsure():
            self._note(
                [Note("ambiguous", f"Left as written: {self._plan.types[name].ambiguity(name)}", (name,))]
            )

    def _unsure(self) -> list[str]:
        return [name for name in self.columns if self._schema.is_ambiguous(name, self._plan.types[name])]

    def _verbatim(self) -> frozenset[str]:
        # With nothing beside it, NA may as well be Namibia.
        markers = [name for name in self.columns if not self._schema.tallies[name]["filled"]]
        return frozenset(self._unsure() + ([] if self._reading.na else markers))

    def _stream_as_written(self, work: Callable[[Converted], T]) -> Iterator[T]:
        """One pass, unless a batch puts a type in doubt: then settle that, and go on from the same batch."""
        plan, done, seen = replace(self._plan, spelling="as written"), 0, Findings()
        with closing(self._pass(plan, lambda rows: (rows.findings, work(rows)))) as results:
            for findings, result in results:
                two_ways = {name for name, tally in seen.tallies.items() if tally["either mark"]}
                seen.absorb(findings, 0)
                if self._in_doubt(seen):
                    break
                done += 1
                yield result
            else:
                return
        self._settle(plan.selected)
        old, new = plan.types, self._plan.types
        if any(old[name].kind != new[name].kind for name in plan.selected):
            raise Retyped
        if misread := next((name for name in two_ways if not old[name].reads_like(new[name])), None):
            raise DataError(f"{self.name}: {old[misread].ambiguity(misread)}")
        yield from islice(self._pass(replace(self._plan, spelling="as written"), work), done, None)

    def _in_doubt(self, findings: Findings) -> bool:
        schema = self._schema.learn(findings.evidence())
        types = schema.types(self._forced)
        return any(
            schema.is_ambiguous(name, types[name]) or not types[name].reads_like(self._plan.types[name])
            for name in set(self._plan.selected) - self._settled
        )


def _by_parts(
    work: Callable[[Converted], T], merge: Callable[[T, T], T] | None, most_rows: int, rows: Converted
) -> list[T]:
    results = map(work, rows.parts(most_rows))
    return [reduce(merge, results)] if merge else list(results)


def _tallies(names: Sequence[str], cells: Any, reading: Reading) -> dict[str, Tally]:
    """What the first rows show of each column's type."""
    sample = cells.slice(0, max(_FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS // len(names)))
    columns = dict(zip(names, sample.columns, strict=False))
    texts = {name: column for name, column in columns.items() if not arrow.is_number(column.type)}
    judged = dict(zip(texts, tallies_of(list(texts.values()), reading), strict=True))
    return {
        name: judged[name] if name in judged else Counter(filled=len(column) - column.null_count)
        for name, column in columns.items()
    }


def _first_rows(source: Source) -> tuple[int, Piece, Any]:
    """The first piece that has rows, its number, and its cells: as text, unless declared to be numbers."""
    numbers = [name for name, kind in source.first.declared.items() if kind == "number"]
    for number, piece in enumerate(source.pieces()):
        cells = piece.read(source.first.columns, frozenset(numbers))
        if cells.num_rows:
            return number, piece, cells
    raise DataError(f"{source.name} has a header but no rows of data.")
