"""A file as text: its encoding and its line numbers."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import partial

from regcli.data.reading import MAX_ROW_BYTES
from regcli.data.records import Record
from regcli.data.streams import CHUNK, Bytes, Scratch, Spool, chunks
from regcli.errors import DataError, listing
from regcli.notes import Note

_HEAD = 4096
_CONTROL = bytes([*range(9), *range(14, 26), *range(28, 32)])  # all but spacing, Ctrl-Z and escape
_NUL_SHARE = 0.1  # UTF-16 has one in each ASCII character
_CONTROL_SHARE = 0.02  # random bytes have five times this


class Text:
    """Bytes in which an ASCII character is one byte; other encodings become UTF-8 as they are read."""

    def __init__(self, source: Bytes, encoding: str | None, scratch: Scratch) -> None:
        encoding = encoding or _wide_encoding(source.read(0, _HEAD))
        if encoding and codecs.lookup(encoding).name != "utf-8":
            source = Spool(source.name, partial(_transcoded, source, encoding), scratch)
        self.name, self.size, self.read = source.name, source.size, source.read
        head = self.read(0, _HEAD)
        if len(head) - len(head.translate(None, _CONTROL)) > 1 + _CONTROL_SHARE * len(head):
            raise DataError(
                f"{self.name} is a binary file, not a table that regcli reads. "
                "Save it as CSV, Parquet, .xlsx or .dta; if it is text, name its encoding with --encoding."
            )
        self.start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        self._encoding = "utf_8" if encoding or self.start else None
        self._breaks_before = [0]  # each chunk; counted only when a message needs a line

    def encoding(self, data: bytes) -> str | None:
        """None for ASCII, which decides nothing. The first lines with another byte decide for the file."""
        if data.isascii():
            return None
        if self._encoding is None:
            lines = b"\n".join(line for line in data.splitlines() if not line.isascii())
            # Where both fit it is UTF-8, however they rank: a lone £ can score better as Â£.
            self._encoding = "cp1252" if _fitting(lines, ["utf_8", "cp1252"]) == ["cp1252"] else "utf_8"
        return self._encoding

    def as_utf8(self, data: bytes | memoryview, offset: int, encoding: str | None) -> bytes | memoryview:
        if encoding is None:
            return data
        try:
            text = str(data, encoding)
        except UnicodeDecodeError as error:
            problem = f"the byte {data[error.start]:#x} is not {codecs.lookup(encoding).name} text."
            raise self.error(offset + error.start, f"{problem} Name the encoding with --encoding.") from error
        return data if encoding == "utf_8" else text.encode()

    def lines(self, offset: int, size: int) -> tuple[list[bytes], bool]:
        """The whole lines in `size` bytes, at least one, and whether the file ends there."""
        data = self.read(offset, size)
        lines = data.splitlines(keepends=True)
        if len(data) < size:
            return lines, True
        if len(lines) > 1:
            return lines[:-1], False
        if size >= MAX_ROW_BYTES:
            raise self.too_long(offset)
        return self.lines(offset, 2 * size)

    def line(self, offset: int) -> int:
        chunk, rest = divmod(offset, CHUNK)
        before = self._breaks_before.copy()  # threads may count at once
        while len(before) <= chunk:
            before.append(before[-1] + self._breaks((len(before) - 1) * CHUNK, CHUNK))
        self._breaks_before = before
        return 1 + before[chunk] + self._breaks(chunk * CHUNK, rest)

    def _breaks(self, offset: int, length: int) -> int:
        data = self.read(offset, length + 1)  # one more, to see a \r\n that lies across the end
        return data.count(b"\n", 0, length) + data.count(b"\r", 0, length) - data.count(b"\r\n")

    def skipped(self, rows: Sequence[Record], where: str) -> list[Note]:
        filled = [row for row in rows if row.cells]
        if not filled:
            return []
        first, last = self.line(filled[0].start), self.line(filled[-1].start)
        lines = f"line {first}" if first == last else f"lines {first} to {last}"
        shown = listing((repr(" ".join(filter(None, row.cells))[:40]) for row in filled), most=2)
        return [Note("skipped_lines", f"Skipped {lines} of {self.name} {where}: {shown}.")]

    def error(self, offset: int, problem: str) -> DataError:
        return DataError(f"{self.name}, line {self.line(offset)}: {problem}")

    def unclosed_quote(self, offset: int) -> DataError:
        problem = f"a quote opens here and is not closed within its row, of at most {MAX_ROW_BYTES >> 20} MB."
        return self.error(offset, f'{problem} Close it, or write it twice ("").')

    def too_long(self, offset: int) -> DataError:
        return self.error(offset, f"the row is longer than the limit of {MAX_ROW_BYTES >> 20} MB.")


def _wide_encoding(head: bytes) -> str | None:
    """UTF-16, which is the only text with a NUL beside its separators and line breaks."""
    if head.count(0) < _NUL_SHARE * len(head) or not re.search(rb"[\r\n,;\t]\0|\0[\r\n]", head):
        return None
    return next(iter(_fitting(head, ["utf_16", "utf_16_le", "utf_16_be"])), None)


def _fitting(data: bytes, candidates: list[str]) -> list[str]:
    """The candidates that can decode `data`, the likeliest first."""
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=candidates, threshold=10, preemptive_behaviour=False)
    return [encoding for match in matches for encoding in match.could_be_from_charset]


def _transcoded(source: Bytes, encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks(source), encoding):
            yield text.encode()
    except UnicodeError as error:
        raise DataError(
            f"{source.name} is not {encoding} text. Name its encoding with --encoding."
        ) from error
