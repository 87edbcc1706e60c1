"""Bytes that can be read again from any offset, whether they come from a file, a pipe or a decompressor."""

import io
import os
import sys
import threading
import weakref
from bisect import bisect
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, Protocol

import pyarrow as pa

from regcli.errors import DataError

CHUNK = 1 << 20
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"} | {
    b"BZh%d1AY" % level: "bz2" for level in range(1, 10)
}


class Bytes(Protocol):
    name: str
    size: int | None  # None for a stream

    def read(self, offset: int, length: int) -> bytes:
        """Fewer than `length` only at the end."""


class Scratch:
    """A private temporary file with no name, so that nothing is left however the process ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file: BinaryIO | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Scratch, ()

    def append(self, data: Any) -> int:
        """Store a buffer and return its offset."""
        with self._lock:
            try:
                file = self._file or self._open()
                offset = file.seek(0, os.SEEK_END)
                rest = memoryview(data).cast("B")
                while rest:
                    rest = rest[file.write(rest) :]
                return offset
            except OSError as error:
                raise DataError(
                    f"Cannot write a temporary file: {error.strerror}. Set TMPDIR to a folder with room."
                ) from error

    def _open(self) -> BinaryIO:
        import tempfile

        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        return self._file

    def read(self, offset: int, length: int) -> bytes:
        with self._lock:
            assert self._file
            self._file.seek(offset)
            return self._file.read(length)

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()


class FileBytes:
    def __init__(self, path: str) -> None:
        self.name = path
        self.path = os.path.abspath(path)
        self.size: int | None = os.path.getsize(path)

    def read(self, offset: int, length: int) -> bytes:
        try:
            with open(self.path, "rb") as file:
                file.seek(offset)
                return file.read(length)
        except OSError as error:
            raise DataError(f"Cannot read {self.name}: {error.strerror}.") from error


class Spool:
    """A stream, copied to scratch as far as it has been asked for."""

    size: int | None = None

    def __init__(self, name: str, opener: Callable[[], Iterator[bytes]], scratch: Scratch) -> None:
        self.name, self._opener, self._scratch = name, opener, scratch
        self._chunks = opener()
        self._kept: list[tuple[int, int, int]] = []  # offset in the stream, offset in scratch, length
        self._length = 0
        self._failure: BaseException | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (self.name, self._opener, self._scratch)

    def read(self, offset: int, length: int) -> bytes:
        end = offset + length
        if self._length < end:
            self._fill(end)
        parts = []
        for start, place, size in self._kept[max(0, bisect(self._kept, (offset,)) - 1) :]:
            if start >= end:
                break
            low, high = max(start, offset), min(start + size, end)
            parts.append(self._scratch.read(place + low - start, max(0, high - low)))
        return b"".join(parts)

    def _fill(self, end: int) -> None:
        with self._lock:
            if self._failure:  # a broken stream must not pass for a short one the second time
                raise self._failure
            try:
                while self._length < end and (chunk := next(self._chunks, None)) is not None:
                    self._kept.append((self._length, self._scratch.append(chunk), len(chunk)))
                    self._length += len(chunk)
            except (OSError, pa.ArrowException) as error:
                self._failure = DataError(
                    f"Cannot read {self.name}: {getattr(error, 'strerror', None) or error}."
                )
                raise self._failure from error
            except BaseException as error:
                self._failure = error
                raise


class _Reader(io.RawIOBase):
    def __init__(self, source: Bytes) -> None:
        self._source, self._offset = source, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = CHUNK) -> bytes:
        data = self._source.read(self._offset, size)
        self._offset += len(data)
        return data


def chunks(source: Bytes) -> Iterator[bytes]:
    return iter(_Reader(source).read, b"")


def in_memory(source: Bytes) -> BinaryIO:
    """All of it, for a library that seeks."""
    return io.BytesIO(b"".join(chunks(source)))


def piped(path: str) -> Iterator[bytes]:
    if path == "-":
        yield from iter(lambda: _chunk(sys.stdin.buffer), b"")
        return
    with open(path, "rb") as stream:
        yield from iter(lambda: _chunk(stream), b"")


def _chunk(stream: Any) -> bytes:
    """One system call at a time, so that a signal is acted on even while the writer stalls."""
    parts, size = [], 0
    while size < CHUNK and (part := stream.read1(CHUNK - size)):
        parts.append(part)
        size += len(part)
    return b"".join(parts)


def compression(source: Bytes) -> str | None:
    head = source.read(0, 8)
    return next((codec for magic, codec in _COMPRESSIONS.items() if head.startswith(magic)), None)


def decompressed(source: Bytes, codec: str) -> Iterator[bytes]:
    with pa.CompressedInputStream(pa.PythonFile(_Reader(source), "r"), codec) as stream:
        yield from iter(lambda: stream.read(CHUNK), b"")
