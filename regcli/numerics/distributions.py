"""Tail areas and critical values, from survival functions so that 1e-200 is not 0. No `dof` means normal."""

from typing import Any

import numpy as np
from scipy import special


def two_sided_p(statistic: Any, dof: float | None) -> Any:
    return 2 * (special.ndtr(-np.abs(statistic)) if dof is None else special.stdtr(dof, -np.abs(statistic)))


def critical_value(level: float, dof: float | None) -> float:
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if dof is None else special.stdtrit(dof, tail))


def chi2_p(statistic: float, df: float) -> float:
    return float(special.chdtrc(df, max(statistic, 0)))


def f_p(statistic: float, df: float, dof: float) -> float:
    return float(special.fdtrc(df, dof, max(statistic, 0)))
