"""Readers of a model file's values. Each raises an error on a value of the wrong kind."""

import base64
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from regcli.arrays import Floats
from regcli.limits import MAX_DESIGN_COLUMNS

T = TypeVar("T")

_DOUBLE = "<f8"
_LARGEST = 1e150  # the square of more overflows, and no fit reaches it


def require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"bad {part}")


def text(value: Any) -> str:
    require(isinstance(value, str), "text")
    return value


def number(value: Any) -> float:
    require(isinstance(value, int | float) and math.isfinite(value), "number")
    return float(value)


def positive(value: Any) -> float:
    require(number(value) > 0, "number")
    return float(value)


def count(value: Any) -> int:
    require(isinstance(value, int) and 0 < value < 2**63, "count")
    return value


def pair(value: Any) -> tuple[float, float]:
    first, second = map(number, value)
    return first, second


def array(value: Any, shape: tuple[int, ...]) -> Floats:
    values = np.array(value)
    require(values.dtype.kind in "if" and values.shape == shape, "coefficients")
    require((np.abs(values) < _LARGEST).all(), "coefficients")
    return values.astype(float)


def optional(value: Any, read: Callable[[Any], T]) -> T | None:
    return None if value is None else read(value)


def each(by_name: Mapping[str, Any], read: Callable[[Any], T]) -> dict[str, T]:
    return {name: read(value) for name, value in by_name.items()}


def packed(matrix: Floats) -> list[str]:
    """Each row's doubles in base64, less its leading zeros. As decimals, 2,000 levels would take 100 MB."""
    rows = (np.trim_zeros(row, "f") for row in matrix.astype(_DOUBLE))
    return [base64.b64encode(row.tobytes()).decode() for row in rows]


def unpacked(rows: Any, height: int) -> Floats:
    require(isinstance(rows, list) and len(rows) == height, "root")
    tails = [np.frombuffer(base64.b64decode(text(row), validate=True), _DOUBLE) for row in rows]
    width = max(map(len, tails), default=0)
    require(
        height * width <= MAX_DESIGN_COLUMNS**2 and all(np.isfinite(tail).all() for tail in tails), "root"
    )
    matrix = np.zeros((height, max(width, 1)))
    for row, tail in zip(matrix, tails, strict=True):
        row[len(row) - len(tail) :] = tail
    return matrix
