"""Long work says how far it has come; whoever draws progress bars listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Protocol

Advance = Callable[[float], None]


class Listener(Protocol):
    def task(self, description: str, total: float | None) -> AbstractContextManager[Advance]:
        """Show one piece of work while the context is open. `total` is None when it is not known."""


_listener: ContextVar[Listener | None] = ContextVar("progress listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send this thread's tasks to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """A context that gives `advance(amount)`, which does nothing when nobody listens."""
    listener = _listener.get()
    return listener.task(description, total) if listener else nullcontext(lambda amount: None)
