"""Passes over a table on this machine's threads."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar
from weakref import WeakSet

import numpy as np

from regcli import progress
from regcli.data.ahead import ReadAhead
from regcli.data.convert import Converted, Findings, Plan
from regcli.data.reading import Resources
from regcli.data.source import Entry, Index, Piece, Source, Wanted
from regcli.data.store import Store

T = TypeVar("T")

_REUSED_BYTES = 30 << 20
_MOST_THREADS = 16  # past this the GIL gives back nothing for the memory


class Visit(NamedTuple):
    """What came of some consecutive rows."""

    start: int
    findings: Findings
    results: list[Any]


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def in_order(tasks: Iterable[Callable[[], T]], jobs: int) -> Generator[T, None, None]:
    """Run tasks on threads, a few ahead of the caller, starting them and yielding their results in order."""
    tasks = iter(tasks)
    opening = list(islice(tasks, 2))
    if jobs == 1 or len(opening) < 2:
        yield from (task() for task in chain(opening, tasks))
        return
    from threadpoolctl import threadpool_limits

    # Once it has freed a block this large, glibc keeps smaller ones for reuse, and does not hand each
    # batch's arrays back to the kernel to be faulted in again. The block is never touched.
    np.empty(_REUSED_BYTES, np.uint8)
    pool, pending = ThreadPoolExecutor(jobs), deque[Future[T]]()
    with threadpool_limits(1, user_api="blas"):
        try:
            for task in chain(opening, tasks):
                pending.append(pool.submit(task))
                if len(pending) > 2 * jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


class Threads:
    def __init__(self, source: Source, resources: Resources) -> None:
        self.retaining = False
        self.index = Index()
        self._source, self._memory = source, resources.memory
        self._jobs = resources.jobs or default_jobs()
        self._store = Store(self._memory)
        self._ahead: ReadAhead | None = None
        self._running: WeakSet[Generator[Any, None, None]] = WeakSet()

    def read_ahead(self, wanted: Callable[[], Wanted]) -> None:
        if self._jobs > 1:
            self._ahead = ReadAhead(self._source.pieces(), wanted)

    def forget(self) -> None:
        """Drop the kept batches."""
        self._store = Store(self._memory)

    def close(self) -> None:
        for visits in list(self._running):
            visits.close()
        if self._ahead:
            self._ahead.close()
        self._store.close()

    def first(self, plan: Plan, entry: Entry) -> Converted:
        converted = self._store.get(entry.number) or plan.convert(entry.piece)
        self._store.offer(entry.number, converted, retain=False)
        return converted

    def visit(
        self, plan: Plan, work: Callable[[Converted], list[Any]], every: int, merge: object
    ) -> Generator[Visit, None, None]:
        """Do `work` on each batch, leaving the caller to merge."""
        task = partial(self._one, plan, work, self._store if plan.keep and not plan.spelling else None)
        known = self.index.filled()[::every] if self.index.complete else []
        tasks: Iterable[Callable[[], tuple[float, Visit]]]
        if known:
            tasks = (
                partial(task, entry.number, entry.piece, _done(entry.start), Future()) for entry in known
            )
            total: int | None = len(known)
        else:
            tasks = self._chained(task)
            total = 1 + len(self._source.others) if self._source.first.seekable else None
        visits = in_order(tasks, self._jobs)
        self._running.add(visits)
        with progress.task(f"Reading {self._source.name}", total) as advance, closing(visits):
            for share, visit in visits:
                advance(1 if known else share)
                yield visit
        self.index.complete = True

    def _chained(self, task: Callable[..., T]) -> Iterator[Callable[[], T]]:
        """Each task learns its first row from the one before, as soon as that has been parsed."""
        start, ahead, self._ahead = _done(0), self._ahead, None
        with closing(ahead) if ahead else nullcontext():
            for number, piece in enumerate(ahead or self._source.pieces()):
                end = Future[int]()
                yield partial(task, number, piece, start, end)
                start = end

    def _one(
        self,
        plan: Plan,
        work: Callable[[Converted], list[Any]],
        store: Store | None,
        number: int,
        piece: Piece,
        start: Future[int],
        end: Future[int],
    ) -> tuple[float, Visit]:
        try:
            converted = (store.get(number) if store else None) or plan.convert(piece)
            batch = replace(converted.batch, start=start.result())
        except BaseException as error:
            end.set_exception(error)
            raise
        self.index.entries[number] = Entry(number, copy(piece), batch.start, batch.size)
        end.set_result(batch.start + batch.size)
        results = work(replace(converted, batch=batch)) if batch.size else []
        if store:
            store.offer(number, converted, self.retaining)
        return piece.share, Visit(batch.start, converted.findings, results)


def _done(value: int) -> Future[int]:
    future = Future[int]()
    future.set_result(value)
    return future
