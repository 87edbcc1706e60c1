"""Whole tables as Python lists, for tests to compare."""

import math
import os
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from regcli.data.reading import Reading, Resources
from regcli.data.table import open_table


def labels_of(batch, name):
    labels = batch.labels[name]
    return [labels.values[code] if code >= 0 else None for code in labels.codes]


def cells_of(batch, name):
    if name not in batch.positions:
        return labels_of(batch, name)
    return [None if math.isnan(value) else value for value in batch.numbers(name).tolist()]


def read(data, jobs=2, **options):
    with open_table(data, Reading(**options), Resources(jobs=jobs)) as table:
        batches = table.attempt(lambda: table.scan(lambda batch: [batch], list.__add__))
        table.require_readable(table.columns)
        cells = {
            name: [cell for batch in batches for cell in cells_of(batch, name)] for name in table.columns
        }
        notes = [note.id for note in table.notes]
        return SimpleNamespace(cells=cells, kinds=dict(table.kinds), notes=notes, batches=len(batches))


def read_text(data, tidy=True, **options):
    with open_table(data, Reading(**options)) as table:
        parts = table.attempt(lambda: list(table.stream_text(lambda _, text: text.to_pydict(), tidy=tidy)))
        return {name: [cell for part in parts for cell in part[name]] for name in table.columns}


@contextmanager
def piped(content):
    """The path of a pipe that delivers `content` once."""
    reader, writer = os.pipe()

    def feed():
        with suppress(BrokenPipeError), open(writer, "wb") as pipe:
            pipe.write(content)

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)
        thread.join()
