"""Finding footnotes and a row of totals in the last records of a file."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from regcli.data.cells import MISSING_MARKERS
from regcli.data.columns import is_value
from regcli.data.header import Body
from regcli.data.numbers import plain_number
from regcli.data.records import Record

_REMARK = re.compile(
    r"(data )?(sources?|notes?|quelle|fuente|fonte|footnotes?) ?\d?:|[*†©#]+ ?[^\W\d_]+ |copyright "
    r"|(generated|exported|downloaded|last updated)( on| at| by| from|:)"
    r"|[-=_`~*]{3,}$|\(\d+ rows?( affected)?\)",
    re.IGNORECASE,
)
_TOTAL = r"(grand )?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|insgesamt|all|合計|合计)"
_ONLY_TOTAL = re.compile(rf"{_TOTAL} ?:?", re.IGNORECASE)
_WITH_TOTAL = re.compile(rf"\b{_TOTAL}\b", re.IGNORECASE)  # "Total sales", but also "Total Recall"
_SUMMARY = re.compile(rf"({_TOTAL}|mean|average|median) ?:?", re.IGNORECASE)
_FEWEST_SUMMED = 5  # in fewer rows, one may be the sum of the others by chance
_STANDS_OUT = 1.2  # a total with no label is worth checking if it is this many times any value near it


def footnotes(rows: Sequence[Record], body: Body) -> int:
    """Where the footnotes start among the last records. A row cut short or left empty is not one."""
    start = len(rows)
    while start and _may_be_footnote(rows[start - 1].cells, body):
        start -= 1
    above = [row.cells[0] for row in rows[:start] if row.cells]
    if not above or any(_REMARK.match(cell) for cell in above):
        return len(rows)
    most_words = max(len(cell.split()) for cell in above)
    for at, row in enumerate(rows[start:], start):
        text = row.cells[0] if row.cells else ""
        if not text or 0 in body.typed or _REMARK.match(text) or len(text.split()) > most_words + 1:
            return at
    return len(rows)


def _may_be_footnote(cells: Sequence[str], body: Body) -> bool:
    if not cells:
        return True
    first, rest = cells[0], [cell for cell in cells[1:] if cell]
    if _REMARK.match(first):
        return len(cells) != body.width or not body.is_data(cells) or ":" in first
    if body.width == 1 or first in MISSING_MARKERS or is_value(first) or not re.search(r"[^\W\d_]{2}", first):
        return False
    return not rest or (len(cells) != body.width and " " in first and not any(map(is_value, rest)))


class Totals:
    """A last row that may be the sum of those above it."""

    def __init__(self, cells: Sequence[str], above: Sequence[Sequence[str]], decimal: str) -> None:
        self._above, self.decimal = above, decimal
        self.numbers = {at: Decimal(n) for at, cell in enumerate(cells) if (n := plain_number(cell, decimal))}
        new = [cell for at, cell in enumerate(cells) if all(row[at] != cell for row in above)]
        self.is_summary = any(map(_SUMMARY.fullmatch, new))
        self._labelled = any(map(_ONLY_TOTAL.fullmatch, new))
        self._hinted = any(map(_WITH_TOTAL.search, new)) or (not cells[0] and all(row[0] for row in above))

    def is_likely(self) -> bool:
        """A cheap test, since the sums take a pass over the file."""
        if not self.numbers or not self._above:
            return False
        return (
            self._labelled or self._hinted or 2 * sum(map(self._stands_out, self.numbers)) > len(self.numbers)
        )

    def _stands_out(self, at: int) -> bool:
        near = (plain_number(row[at], self.decimal) for row in self._above)
        return all(
            abs(float(self.numbers[at])) > _STANDS_OUT * abs(float(number)) for number in near if number
        )

    def equals(self, sums: Mapping[int, float], rows: int) -> bool:
        """A labelled row may also hold means or shares, and sums taken before the cells were rounded."""
        slack = 0.5 + math.sqrt(rows) if self._labelled else 0.5
        equal = [
            math.isclose(float(total), sums[at], rel_tol=1e-9, abs_tol=_tolerance(total, slack))
            for at, total in self.numbers.items()
            if total or sums[at]
        ]
        if self._labelled:
            return any(equal)
        if self._hinted:
            return rows > 2 and 2 * sum(equal) > len(equal)
        return rows >= _FEWEST_SUMMED and len(equal) > 1 and all(equal)


def _tolerance(total: Decimal, slack: float) -> float:
    """`slack` units of the last digit written, but never more than a hundredth of the total."""
    last_digit = float(Decimal(1).scaleb(int(total.as_tuple().exponent)))
    return min(slack * last_digit, abs(float(total)) / 100)
