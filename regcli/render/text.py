"""A document as lines of a given width, for a terminal or a text file."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len

from regcli.render import document as doc
from regcli.render.spelling import printable
from regcli.render.tables import GAP, NARROWEST_LABELS, STATUS_STYLES, Line, table_lines
from regcli.structs import struct

WIDEST_PAGE = 110  # longer lines of prose are hard to read
INDENT = " " * 6  # past a status word


def plain(lines: Sequence[Line]) -> str:
    return "".join("".join(text for text, _ in line).rstrip(" ") + "\n" for line in lines)


@struct
class Page:
    width: int
    spell: Callable[[str], str] = printable  # makes any text fit to be written

    def lines(self, document: doc.Document) -> list[Line]:
        lines: list[Line] = []
        previous: doc.Block | None = None
        for block in document:
            if new := list(self._block(block)):
                lines += [[]] * (previous is not None and not _joined(previous, block)) + new
                previous = block
        return lines

    def _block(self, block: doc.Block) -> Iterator[Line]:
        match block:
            case doc.Heading():
                yield from self._wrapped(block.text, "bold" if block.level == 3 else "bold blue")
            case doc.Paragraph():
                yield from self._wrapped(block.text, "dim" if block.quiet else "")
            case doc.Command():
                yield [("  ", ""), (self.spell(block.text), "cyan")]
            case doc.Bullets():
                for item in block.items:
                    yield from self._wrapped(item, first="- ", rest="  ")
            case doc.Facts():
                yield from self._facts(block)
            case doc.Verdict():
                yield from self._verdict(block)
            case doc.Table():
                yield from self._table(block)

    def _wrapped(self, text: str, style: str = "", first: str = "", rest: str = "") -> list[Line]:
        lines = _wrap(self.spell(text), min(self.width, WIDEST_PAGE) - len(rest))
        return [[(rest if place else first, ""), (line, style)] for place, line in enumerate(lines)]

    def _verdict(self, verdict: doc.Verdict) -> Iterator[Line]:
        word = doc.STATUS_WORDS[verdict.status]
        lead = (word.ljust(len(INDENT)), STATUS_STYLES[word])
        subject = self._wrapped(verdict.subject, "bold", INDENT, INDENT)
        message = self._wrapped(verdict.message, "dim" if word == "SKIP" else "", INDENT, INDENT)
        first, *rest = subject + message or [[]]
        yield from ([lead, *first[1:]], *rest)
        if verdict.fix:
            yield [(INDENT + "  ", ""), (self.spell(verdict.fix), "cyan")]

    def _facts(self, facts: doc.Facts) -> Iterator[Line]:
        """In as many columns as fit, read across."""
        pairs = [(self.spell(label), self.spell(value)) for label, value in facts.pairs]
        for count in range(min(len(pairs), 4), 0, -1):
            widths = [
                [max(map(cell_len, side)) for side in zip(*pairs[at::count], strict=True)]
                for at in range(count)
            ]
            if sum(label + value + 3 * GAP for label, value in widths) - 2 * GAP <= self.width:
                break
        for start in range(0, len(pairs), count):
            line: Line = []
            for (label, value), (label_width, value_width) in zip(pairs[start:], widths, strict=False):
                line += [
                    (_left(label, label_width + GAP), "dim"),
                    (_right(value, value_width) + " " * 2 * GAP, ""),
                ]
            yield line

    def _table(self, table: doc.Table) -> Iterator[Line]:
        spelt = [
            replace(column, header=self.spell(column.header), cells=list(map(self.spell, column.cells)))
            for column in table.columns
        ]
        yield from table_lines(replace(table, columns=spelt), self.width, self.spell("─"))
        yield from self._wrapped(table.footnote, "dim")


def _joined(previous: doc.Block, block: doc.Block) -> bool:
    """Whether no blank line goes between two blocks."""
    if isinstance(block, doc.Heading):
        return isinstance(previous, doc.Heading) and previous.level > 1
    alike = type(previous) is type(block) and isinstance(block, doc.Verdict | doc.Paragraph)
    return alike or isinstance(previous, doc.Heading) or isinstance(block, doc.Command)


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, max(width, NARROWEST_LABELS), break_long_words=False, break_on_hyphens=False)


def _left(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def _right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text
