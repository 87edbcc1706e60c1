"""Work on forked processes, any of which the system may kill at any moment.

The standard library's pools share locked queues, and wait for ever on a lock or half a message that a dead
worker left. Here each worker has a pipe to itself, whose end tells of its death.
"""

import multiprocessing
import signal
import sys
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NoReturn, TypeVar

from regcli.errors import DataError

T = TypeVar("T")

_UNWIND_SECONDS = 3


def in_processes(tasks: Sequence[Callable[[], T]], jobs: int) -> Generator[T, None, None]:
    """Yield the tasks' results in order. No worker outlives the generator."""
    context = multiprocessing.get_context("fork")
    workers: dict[Connection, BaseProcess] = {}
    try:
        for _ in range(jobs):
            ours, theirs = context.Pipe()
            worker = context.Process(target=_serve, args=(tasks, theirs, [ours, *workers]), daemon=True)
            with theirs:
                worker.start()
            workers[ours] = worker
        for result in _results(list(workers), len(tasks)):
            if isinstance(result, Exception):
                raise result
            yield result
    finally:
        _stop(workers)


def _results(idle: list[Connection], count: int) -> Iterator[Any]:
    """Send each task's number down whichever pipe is idle."""
    numbers = iter(range(count))
    busy: dict[Connection, int] = {}
    done: dict[int, Any] = {}
    for wanted in range(count):
        try:
            while wanted not in done:
                for pipe, number in zip(idle, numbers, strict=False):
                    pipe.send(number)
                    busy[pipe] = number
                answered = wait(list(busy))
                idle = [pipe for pipe in busy if pipe in answered]
                done |= {busy.pop(pipe): pipe.recv() for pipe in idle}
        except (EOFError, OSError):
            raise DataError(
                "A worker process was killed, perhaps for lack of memory. Try --jobs 1."
            ) from None
        yield done.pop(wanted)


def _stop(workers: dict[Connection, BaseProcess]) -> None:
    for pipe, worker in workers.items():
        worker.terminate()
        pipe.close()
    for worker in workers.values():
        worker.join(_UNWIND_SECONDS)
        worker.kill()
        worker.join()


def _serve(tasks: Sequence[Callable[[], object]], pipe: Connection, parent_ends: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, _unwind)
    for end in parent_ends:  # or a dead parent would go unnoticed
        end.close()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_attempt(tasks[pipe.recv()]))


def _attempt(task: Callable[[], object]) -> object:
    try:
        return task()
    except Exception as error:
        error.add_note(traceback.format_exc())  # pickling drops the traceback
        return error


def _unwind(*_: object) -> NoReturn:
    """Unwinding removes half-written files, and a second signal must not cut it short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(1)
