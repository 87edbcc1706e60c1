"""What Huber and quantile regression share. A weight acts as a factor on its row's x and y."""

from __future__ import annotations

from regcli.arrays import Floats
from regcli.numerics.rows import Rows
from regcli.structs import struct


@struct
class RobustFit:
    coefficients: Floats  # (width,)
    covariance: Floats | None  # None if not asked for, or if the residuals have no spread
    scale: float | None  # Huber's; a quantile fit has none
    iterations: int
    converged: bool


def residuals(coefficients: Floats, rows: Rows) -> Floats:
    return rows.y - rows.x.times(coefficients)
