"""Which binary types can hold a column of tidy text without losing a digit."""

from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from regcli.arrays import Mask
from regcli.data import arrow
from regcli.data.arrow import Strings
from regcli.data.batch import Kind

_NUMBER = r"^-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?$"
_WHOLE = r"^(0|-?[1-9][0-9]*)$"
_SURE_DIGITS = 15  # a double holds any number of this many


def candidates(kind: Kind) -> list[Any]:
    """The types to try, the best first."""
    moments = [pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")]
    return [*{"number": [pa.int64(), pa.float64()], "date": moments, "text": []}[kind], pa.string()]


def fitting(column: Any, types: list[Any]) -> list[Any]:
    """Those of `types` that hold every cell. A column that is not text keeps its type."""
    if column.type != pa.string():
        return [column.type]
    return [kind for kind in types if _holds(column, kind)]


def narrowed(column: Any, kind: Any) -> Any:
    if pa.types.is_floating(column.type):
        return arrow.call("if_else", arrow.call("is_nan", column), pa.nulls(1, column.type)[0], column)
    return arrow.cast(column, kind)


def _holds(text: Strings, kind: Any) -> bool:
    missing = ~arrow.present(text)
    if kind == pa.float64():
        return bool((exact_floats(text) | missing).all())
    try:
        arrow.cast(text, kind)
    except pa.ArrowInvalid:
        return False
    return kind != pa.int64() or bool((arrow.matches(text, _WHOLE) | missing).all())


def exact_floats(text: Strings) -> Mask:
    """The cells that a double holds: not 007, a 19-digit id or 1e999."""
    numbers = arrow.matches(text, _NUMBER)
    values = arrow.to_floats(arrow.blank(text, ~numbers))
    doubtful = (arrow.lengths(text) > _SURE_DIGITS) | (np.abs(values) > 1e300) | (values == 0)
    rows = np.flatnonzero(numbers & doubtful)
    cells = arrow.take(text, rows)
    shortest = arrow.to_mask(
        arrow.call("equal", cells, arrow.cast(arrow.from_numpy(values[rows]), pa.string()))
    )
    rows = rows[~shortest]
    numbers[rows] = [_survives(cell) for cell in arrow.take(text, rows).to_pylist()]
    return numbers


def _survives(cell: str) -> bool:
    written, value = Decimal(cell), float(cell)
    if cell.lstrip("-").isdigit():
        return abs(written) <= 2**53
    digits = len(written.as_tuple().digits)
    return written in (Decimal(repr(value)), Decimal(f"{value:.{digits - 1}e}"))
