"""Reports, errors and progress on a terminal or a pipe."""

from __future__ import annotations

import math
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, TextIO

from regcli import progress
from regcli.render.spelling import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from regcli.report.base import Report
    from regcli.report.diagnose import FileOutcome

PIPED_WIDTH = 80
PATIENCE = 0.5  # seconds that work may take before it gets a bar
PLAIN_SPELLINGS = {
    "─": "-",
    "²": "2",
    "χ": "chi",
    "×": "x",
    "±": "+/-",
    "…": "...",
    "≤": "<=",
    "≥": ">=",
} | dict(zip("▁▂▃▄▅▆▇█", "_.:-=+*#", strict=True))


def show(result: Report | Sequence[FileOutcome], stream: TextIO) -> None:
    from regcli.render.layouts import report_document
    from regcli.render.text import Page, plain

    if isinstance(result, Sequence):
        from regcli.render.layouts.diagnose import index_document

        document = index_document(result)
    else:
        document = report_document(result)
    lines = Page(_width(stream), lambda text: _writable(text, stream)).lines(document)
    if not _interactive(stream) or os.environ.get("NO_COLOR"):
        stream.write(plain(lines))
        return
    from rich.console import Console
    from rich.segment import Segment, Segments
    from rich.style import Style

    spans = (Segment(text, Style.parse(style)) for line in lines for text, style in [*line, ("\n", "")])
    Console(file=stream).print(Segments(spans), crop=False)


def show_notes(report: Report, stream: TextIO) -> None:
    """What a reader must still be told when the results themselves are CSV."""
    lines = [f"Note: {note.message}" for note in report.notes]
    lines += [f"Failed: {gate.name}: {gate.message}" for gate in report.gates if not gate.passed]
    stream.writelines(_writable(line, stream) + "\n" for line in lines)


def show_error(message: str) -> None:
    print(_writable(f"Error: {message}", sys.stderr), file=sys.stderr)


def progress_bars() -> AbstractContextManager[None]:
    """While it is open, long work shows a bar on stderr, if that is a terminal."""
    return progress.listening(_Bars() if _interactive(sys.stderr) else None)


def _interactive(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _width(stream: TextIO) -> int:
    return (stream.isatty() and os.get_terminal_size(stream.fileno()).columns) or PIPED_WIDTH


def _writable(text: str, stream: TextIO) -> str:
    """Printable, and in letters that the stream's encoding has."""
    text, encoding = printable(text), stream.encoding or "utf-8"
    if text.isascii() or encoding.startswith("utf"):
        return text
    spelt = (
        letter if letter.encode(encoding, "ignore") else PLAIN_SPELLINGS.get(letter, letter)
        for letter in text
    )
    return "".join(spelt).encode(encoding, "backslashreplace").decode(encoding)


class _Bars:
    """One transient display, which is open only while some task has outlasted PATIENCE."""

    def __init__(self) -> None:
        self.display: Progress | None = None
        self.lock = threading.Lock()  # a task may be advanced from several threads

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        due, done = time.monotonic() + PATIENCE, 0.0
        bar: TaskID | None = None

        def advance(amount: float) -> None:
            nonlocal done, bar
            with self.lock:
                done += amount
                if bar is not None:
                    self._opened().update(bar, completed=done)
                elif time.monotonic() > due:
                    bar = self._opened().add_task(
                        _writable(description, sys.stderr), total=total, completed=int(done)
                    )

        try:
            yield advance
        finally:
            with self.lock:
                due = math.inf
                if bar is not None:
                    self._remove(bar)
                bar = None

    def _opened(self) -> Progress:
        if self.display is None:
            from rich import progress as parts
            from rich.console import Console

            self.display = parts.Progress(
                parts.TextColumn("{task.description}", markup=False),
                parts.BarColumn(),
                parts.TaskProgressColumn(),
                parts.TimeRemainingColumn(compact=True),
                console=Console(stderr=True, emoji=False),
                transient=True,
                redirect_stdout=False,
            )
            self.display.start()
        return self.display

    def _remove(self, bar: TaskID) -> None:
        display = self._opened()
        display.remove_task(bar)
        if not display.tasks:
            display.stop()
            self.display = None
