"""Passes over a table on a Dask cluster. Workers read the files themselves, and only summaries travel."""

import logging
import os
import pickle
import tempfile
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, suppress
from copy import copy
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from threadpoolctl import threadpool_limits

from regcli import progress
from regcli.data.convert import Converted, Findings, Plan
from regcli.data.reading import Resources
from regcli.data.source import Entry, Index, Part, Piece, Source, matching_pieces
from regcli.data.store import footprint
from regcli.data.threads import Visit, default_jobs
from regcli.errors import DataError, UsageError

PIECES_A_TASK = 16  # enough that the scheduler's cost for a task does not tell
_CONNECT_SECONDS = 5
_WORKER_SECONDS = 30  # how long a scheduler may be without workers
_AHEAD = 4  # tasks under way for each worker thread


class Cluster:
    def __init__(self, source: Source, resources: Resources) -> None:
        self.retaining = False
        self.index = Index()
        self._source, self._memory = source, resources.memory
        self._partitions: list[list[Entry]] = []
        self._kept: dict[int, Any] = {}  # futures of typed batches, by partition
        self._loaded = False
        self._first: Converted | None = None
        self._address = resources.scheduler
        with ExitStack() as stack:
            self._client = _connect(str(resources.scheduler), resources.jobs or default_jobs(), stack)
            self._threads = self._await_workers()
            self._stack = stack.pop_all()

    def forget(self) -> None:
        self._kept, self._loaded, self._first = {}, False, None

    def close(self) -> None:
        self._kept.clear()
        self._stack.close()

    def first(self, plan: Plan, entry: Entry) -> Converted:
        self._first = self._first or plan.convert(entry.piece)
        return self._first

    def visit(
        self, plan: Plan, work: Callable[[Converted], list[Any]], every: int, merge: Any
    ) -> Generator[Visit, None, None]:
        """Do `work` on each batch, and merge the results of each partition where they are."""
        if not self.index.complete:
            self._count(plan)
        elif self.retaining and not self._loaded:
            self._load(plan, [[entry.piece for entry in entries] for entries in self._partitions])
        wanted = {entry.number for entry in self.index.filled()[::every]}
        shared = _seal((plan, work, merge))

        def submit(number: int) -> Any:
            entries = self._partitions[number]
            starts = [entry.start if entry.number in wanted else None for entry in entries]
            kept = self._kept.get(number)
            return self._submit(_summarise, shared, _seal([entry.piece for entry in entries]), starts, kept)

        numbers = [
            n for n, entries in enumerate(self._partitions) if any(e.number in wanted for e in entries)
        ]
        yield from self._gather("Scanning", numbers, submit)

    def _count(self, plan: Plan) -> None:
        """Cut the files and count each piece's rows, so that every batch knows its place in the table."""
        source, first = self._source, self._source.first
        openers: list[Callable[[], Part]] = [partial(_itself, first), *source.others]
        cutters = [partial(matching_pieces, opener, first.name, first.columns) for opener in openers]
        cuts = self._gather("Cutting", cutters, lambda cutter: self._submit(_cut, _seal(cutter)))
        groups = [group for cut in cuts for group in cut]
        number = start = 0
        self._partitions = [[] for _ in groups]
        for entries, pieces, sizes in zip(self._partitions, groups, self._load(plan, groups), strict=True):
            for piece, size in zip(pieces, sizes, strict=True):
                self.index.entries[number] = Entry(number, piece, start, size)
                entries.append(self.index.entries[number])
                number, start = number + 1, start + size
        self.index.complete = True

    def _load(self, plan: Plan, groups: list[list[Piece]]) -> list[list[int]]:
        """Parse every partition, leave as many on the workers as --memory allows, and return the sizes."""
        shared, futures, counts = _seal(plan), {}, []
        room = self._memory * len(self._threads)

        def submit(number: int) -> Any:
            futures[number] = self._submit(_parse, shared, _seal(groups[number]), self._memory)
            return self._submit(_measure, futures[number])

        for number, (sizes, size) in enumerate(self._gather("Reading", range(len(groups)), submit)):
            batches = futures.pop(number)
            if size <= room:
                self._kept[number], room = batches, room - size
            counts.append(sizes)
        self._loaded = True
        return counts

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, pure=False)

    def _gather(
        self, verb: str, items: Sequence[Any], submit: Callable[[Any], Any]
    ) -> Generator[Any, None, None]:
        """Each item's result in order, with only so many under way that the workers' memory stays flat."""
        ahead = _AHEAD * sum(self._threads.values())
        pending = [submit(item) for item in items[:ahead]]
        with progress.task(f"{verb} {self._source.name}", len(items)) as advance:
            for at in range(len(items)):
                pending += [submit(item) for item in items[at + ahead : at + ahead + 1]]
                yield self._result(pending.pop(0))
                advance(1)

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            while True:
                with suppress(TimeoutError):
                    return future.result(_CONNECT_SECONDS)
                self._await_workers()
        except (KilledWorker, CancelledError, OSError) as error:
            raise DataError(f"The cluster at {self._address} could not finish the scan: {error}") from error
        except ImportError as error:
            raise UsageError(f"The workers need the same regcli as this machine: {error}.") from error

    def _await_workers(self) -> dict[str, int]:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise DataError(f"The scheduler at {self._address} has no workers.") from error
        return self._client.nthreads()


def _connect(address: str, jobs: int, stack: ExitStack) -> Any:
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError as error:
        raise UsageError("--scheduler needs Dask. Install it with: pip install 'regcli[dask]'") from error
    if address == "local":
        # Dask would otherwise leave variables set in this process, and a folder behind.
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        settings = {"distributed.nanny.pre-spawn-environ": {}, "temporary-directory": folder}
        stack.enter_context(dask.config.set(settings))
        stack.callback(_unset_others, frozenset(os.environ))
        cluster = LocalCluster(
            n_workers=jobs,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
        return stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
    try:
        return stack.enter_context(closing(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)))
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {address}. Check the address, or use --scheduler local."
        ) from error


def _unset_others(variables: frozenset[str]) -> None:
    for name in os.environ.keys() - variables:
        del os.environ[name]


def _seal(value: Any) -> bytes:
    """Pickled once and opened inside the task, so that Dask does not look through it for every partition."""
    import cloudpickle  # type: ignore[import-untyped]

    return cloudpickle.dumps(value)


def _itself(part: Part) -> Part:
    return part


def _cut(cutter: bytes) -> list[list[Piece]]:
    """A file's pieces in groups. A compressed file can only be read from its start, so it is one group."""
    pieces = list(map(copy, pickle.loads(cutter)()))  # a copy holds none of the bytes that were cut
    step = PIECES_A_TASK if pieces and pieces[0].share else len(pieces) + 1
    return [pieces[at : at + step] for at in range(0, len(pieces), step)]


def _parse(plan: bytes, pieces: bytes, memory: int) -> tuple[list[int], list[Converted]]:
    """The rows in each piece, and as many of the first batches as fit in `memory`."""
    sizes, kept = [], []
    for rows in map(pickle.loads(plan).convert, pickle.loads(pieces)):
        sizes.append(rows.batch.size)
        memory -= footprint(rows.batch)
        if memory >= 0:
            kept.append(rows)
    return sizes, kept


def _measure(loaded: tuple[list[int], list[Converted]]) -> tuple[list[int], int]:
    return loaded[0], sum(footprint(rows.batch) for rows in loaded[1])


def _summarise(shared: bytes, pieces: bytes, starts: list[int | None], loaded: Any) -> Visit:
    plan, work, merge = pickle.loads(shared)
    findings, results, kept = Findings(), [], loaded[1] if loaded else []
    with threadpool_limits(1, user_api="blas"):
        for at, (piece, start) in enumerate(zip(pickle.loads(pieces), starts, strict=True)):
            if start is not None:
                rows = kept[at] if at < len(kept) else plan.convert(piece)
                findings.absorb(rows.findings, start)
                results += work(replace(rows, batch=replace(rows.batch, start=start)))
                results = [reduce(merge, results)] if merge else results
    return Visit(0, findings, results)
