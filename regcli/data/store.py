"""Typed batches kept between passes: in memory up to a budget, and in temporary files beyond it."""

import pickle
import threading

from regcli.data.batch import Batch
from regcli.data.convert import Converted
from regcli.data.streams import Scratch

_SMALL_TABLE = 4  # this many batches are kept without being asked
_BYTES_A_LABEL = 60  # a short str and the pointer to it
_FILES = 16  # a file serves one thread at a time, so neighbouring batches go to different ones


def footprint(batch: Batch) -> int:
    labels = batch.labels.values()
    text = sum(_BYTES_A_LABEL * len(column.values) + sum(map(len, column.values)) for column in labels)
    return batch.matrix.nbytes + sum(column.codes.nbytes for column in labels) + text


class Store:
    def __init__(self, memory: int) -> None:
        self._room = memory
        self._held: dict[int, Converted] = {}
        self._spilled: dict[int, list[tuple[int, int]]] = {}  # the offset and length of each buffer
        self._files = [Scratch() for _ in range(_FILES)]
        self._lock = threading.Lock()

    def get(self, index: int) -> Converted | None:
        if index not in self._spilled:
            return self._held.get(index)
        # Only this process can reach the file, so its pickles are safe; arrays lie beside them, raw.
        skeleton, *buffers = (self._files[index % _FILES].read(*place) for place in self._spilled[index])
        return pickle.loads(skeleton, buffers=buffers)

    def offer(self, index: int, converted: Converted, retain: bool) -> None:
        if index in self._held or index in self._spilled or not (retain or index < _SMALL_TABLE):
            return
        size = footprint(converted.batch)
        with self._lock:
            if size <= self._room or index == 0:
                self._room -= size
                self._held[index] = converted
                return
        if retain:
            buffers: list[pickle.PickleBuffer] = []
            skeleton = pickle.dumps(converted, protocol=5, buffer_callback=buffers.append)
            parts = [memoryview(skeleton), *(buffer.raw() for buffer in buffers)]
            self._spilled[index] = [(self._files[index % _FILES].append(part), part.nbytes) for part in parts]

    def close(self) -> None:
        self._held.clear()
        for file in self._files:
            file.close()
