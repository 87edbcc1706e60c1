"""A document as lines of a given width, for a terminal or a text file."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from regcli.render import document as doc
from regcli.render.spelling import printable

Span = tuple[str, str]  # text, and its style as rich names it
Line = list[Span]

STATUS_STYLES = {"PASS": "green", "NOTE": "cyan", "WARN": "bold yellow", "FAIL": "bold red", "SKIP": "dim"}
GAP = 2
NARROWEST_PROSE = 20
NARROWEST_LABELS = 10
WIDEST_PAGE = 110  # longer lines of prose are hard to read
INDENT = " " * 6  # past a status word


def width_of(text: str) -> int:
    """In a terminal's cells, of which some letters take two and accents none."""
    if text.isascii() or max(text) < "\u0300":
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def plain(lines: Sequence[Line]) -> str:
    return "".join("".join(text for text, _ in line).rstrip(" ") + "\n" for line in lines)


@dataclass(frozen=True)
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
                [max(map(width_of, side)) for side in zip(*pairs[at::count], strict=True)]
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
        first, *others = [
            replace(
                column, header=self.spell(column.header), cells=[self.spell(cell) for cell in column.cells]
            )
            for column in table.columns
        ]
        for place, part in enumerate(_parts(first, others, self.width)):
            yield from [[]] * bool(place)
            yield from _grid([first, *part], self.width, table.summary_rows, self.spell("─"))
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
    return text + " " * (width - width_of(text))


def _right(text: str, width: int) -> str:
    return " " * (width - width_of(text)) + text


def _widest(column: doc.Column) -> int:
    return max(map(width_of, [column.header, *column.cells]))


def _needed(column: doc.Column) -> int:
    return GAP + (min(_widest(column), NARROWEST_PROSE) if column.kind == "prose" else _widest(column))


def _parts(first: doc.Column, others: list[doc.Column], width: int) -> list[list[doc.Column]]:
    """The columns to set beside the row labels: all, or all but optional ones, or else a few at a time."""
    usual = sorted(map(width_of, first.cells))[len(first.cells) * 3 // 4]
    room = width - max(min(usual, width // 3), width_of(first.header))
    for spare in [column for column in reversed(others) if column.optional]:
        if sum(map(_needed, others)) > room:
            others = [column for column in others if column is not spare]
    if sum(map(_needed, others)) <= max(room, width - max(NARROWEST_LABELS, width_of(first.header))):
        return [others]
    parts: list[list[doc.Column]] = [[]]
    for column in others:
        overflows = sum(map(_needed, [*parts[-1], column])) > room
        if parts[-1] and column.header and (overflows or column.fold_here):
            parts.append([])
        parts[-1].append(column)
    return parts


def _grid(columns: list[doc.Column], width: int, summary_rows: int, stroke: str) -> Iterator[Line]:
    first, *others = columns
    widths = [min(_widest(first), max(width - sum(map(_needed, others)), width_of(first.header), 1))]
    for place, column in enumerate(others):
        left_over = width - sum(widths) - GAP * len(widths) - sum(map(_needed, others[place + 1 :]))
        widths.append(max(min(_widest(column), left_over), _needed(column) - GAP))
    rule = [(stroke * (sum(widths) + GAP * len(others)), "dim")]
    for line in _row([column.header for column in columns], columns, widths):
        yield [(text, "bold") for text, _ in line]
    for place, cells in enumerate(doc.Table(columns).rows):
        if place in (0, len(first.cells) - summary_rows):
            yield rule
        yield from _row(list(cells), columns, widths)


def _row(cells: list[str], columns: list[doc.Column], widths: list[int]) -> Iterator[Line]:
    """A label too long for its column gets a line of its own, and prose runs on below."""
    if width_of(cells[0]) > widths[0]:
        yield [(cells[0], "")]
        cells[0] = ""
    pieces = [
        _wrap(cell, width) if column.kind == "prose" else [cell]
        for cell, column, width in zip(cells, columns, widths, strict=True)
    ]
    for depth in range(max(map(len, pieces))):
        line: Line = []
        for piece, column, width in zip(pieces, columns, widths, strict=True):
            text = piece[depth] if depth < len(piece) else ""
            style = (
                STATUS_STYLES.get(text, "") if column.kind == "status" else "blue" * (column.kind == "bars")
            )
            line.append(
                (" " * GAP * bool(line) + (_right if column.kind == "number" else _left)(text, width), style)
            )
        yield line
