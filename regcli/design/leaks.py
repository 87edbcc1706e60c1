"""Columns that give the target away: they add up to it, or relabel it."""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.profile import Profile
from regcli.design.terms import Variable
from regcli.design.view import Chunk, View
from regcli.errors import listing
from regcli.notes import Note
from regcli.numerics.rows import add
from regcli.numerics.triangular import gram_root, solve_upper
from regcli.structs import struct

_ROUNDING = 1e-11  # of decimal cells added in binary, relative to their size
_EXACT = 1e-9  # of the target's sum of squares; a fit this close is then checked row by row
_ROWS_A_COLUMN = 4  # with no more rows than columns, any fit is exact
_FEW_VALUES = 20
_ROWS_A_VALUE = 2  # with fewer, any two columns of distinct values would relabel each other


@struct
class Leak:
    target: str
    columns: tuple[str, ...]
    signs: tuple[int, ...] = ()  # none where the column relabels the target

    def __str__(self) -> str:
        if not self.signs:
            return f"{self.columns[0]} relabels {self.target} one to one"
        parts = sorted(zip(self.signs, self.columns, strict=True), key=lambda part: -part[0])
        total = " ".join(f"{'+' if sign > 0 else '-'} {column}" for sign, column in parts)
        return f"{self.target} = {total.removeprefix('+ ')}"

    @property
    def note(self) -> Note:
        message = (
            f"Left out {listing(self.columns)}, because {self}: the answer would leak into the predictors."
        )
        return Note("leak", message, self.columns)


# Whether it is already known that no sum of these columns is this target.
NoSum = Callable[[str, Sequence[str]], bool]


def is_exact_fit(residual_squares: float, total_squares: float) -> bool:
    return bool(residual_squares <= _EXACT * total_squares)


def find_leaks(
    view: View,
    profile: Profile,
    target: Variable,
    candidates: Sequence[Variable],
    no_sum: NoSum | None = None,
) -> list[Leak]:
    """The relabellings, then up to two sums that share no column."""
    leaks = _relabellings(view, profile, target, candidates)
    numbers = [variable.column for variable in candidates if not variable.is_category]
    for _ in range(0 if target.is_category else 2):
        numbers = [column for column in numbers if not any(column in leak.columns for leak in leaks)]
        if (no_sum and no_sum(target.column, numbers)) or not (
            found := _exact_sum(view, profile, target.column, numbers)
        ):
            break
        leaks.append(found)
    return leaks


def _exact_sum(view: View, profile: Profile, target: str, columns: Sequence[str]) -> Leak | None:
    if not (columns and profile.filled(target)):
        return None
    # What holds in every row holds in a few batches, which spares most tables a pass.
    samples = (view.head(), view.thinned(profile.rows, _ROWS_A_COLUMN * len(columns)), view)
    for some in {sample.every: sample for sample in samples}.values():
        slopes, rows, is_exact = _regress(some, profile, target, columns)
        if not is_exact:
            return None
    signs = np.rint(slopes)
    if rows < 3 or np.abs(signs).max() != 1:
        return None
    parts = [column for column, sign in zip(columns, signs, strict=True) if sign]
    signs = signs[signs != 0]

    def misses(chunk: Chunk) -> int:
        block = chunk.block(parts)
        gaps = np.abs(signs @ block - chunk.numbers(target))
        return int(np.count_nonzero(gaps > _ROUNDING * np.abs(block).sum(axis=0)))

    return None if view.scan(misses, operator.add) else Leak(target, tuple(parts), tuple(map(int, signs)))


def _regress(view: View, profile: Profile, target: str, columns: Sequence[str]) -> tuple[Floats, int, bool]:
    """The target's slopes on the columns, the rows that have them all, and whether the fit is exact."""
    names = [*columns, target]
    facts = [profile.number(name) for name in names]
    means = np.array([[each.mean] for each in facts])
    # In units of each column's size, so that no product overflows.
    sizes = np.array([[max(-each.low, each.high) or 1] for each in facts])

    def products(chunk: Chunk) -> tuple[Floats, int]:
        with np.errstate(over="ignore", invalid="ignore"):
            block = np.vstack([np.ones(chunk.size), (chunk.block(names) - means) / sizes])
            return np.dot(block, block.T), chunk.size

    gram, rows = view.complete(names).scan(products, add)
    root = gram_root(np.nan_to_num(gram, posinf=0, neginf=0))
    kept = np.flatnonzero(root.diagonal()[:-1])
    slopes = np.zeros(len(names))
    slopes[kept] = solve_upper(root[np.ix_(kept, kept)], root[kept, -1])
    with np.errstate(over="ignore"):
        slopes[1:] = slopes[1:] * sizes[-1] / sizes[:-1, 0]
    return slopes[1:], rows, is_exact_fit(root[-1, -1] ** 2, gram[-1, -1])


def _relabellings(
    view: View, profile: Profile, target: Variable, candidates: Sequence[Variable]
) -> list[Leak]:
    values = _few_values(profile, target)
    if len(values) < 2 or profile.rows < _ROWS_A_VALUE * len(values):
        return []
    alike = {
        variable: own for variable in candidates if len(own := _few_values(profile, variable)) == len(values)
    }
    for rows in (view.head(), view):
        alike = _one_to_one(rows, target, values, alike) if alike else {}
    return [Leak(target.column, (variable.column,)) for variable in alike]


def _few_values(profile: Profile, variable: Variable) -> list:
    column = variable.column
    counts = profile.labels[column].counts if variable.is_category else profile.number(column).details.counts
    return sorted(counts) if counts and len(counts) <= _FEW_VALUES else []


def _one_to_one(
    view: View, target: Variable, values: list, alike: dict[Variable, list]
) -> dict[Variable, list]:
    size = len(values)

    def tables(chunk: Chunk) -> Ints:
        target_codes = _codes(chunk, target, values)
        pairs = [
            (target_codes + 1) * (size + 1) + _codes(chunk, each, own) + 1 for each, own in alike.items()
        ]
        return np.array([np.bincount(pair, minlength=(size + 1) ** 2) for pair in pairs])

    seen = view.scan(tables, operator.add).reshape(-1, size + 1, size + 1)[:, 1:, 1:] > 0
    matches = (seen.sum(axis=1).max(axis=1) <= 1) & (seen.sum(axis=2).max(axis=1) <= 1)
    return {variable: own for (variable, own), match in zip(alike.items(), matches, strict=True) if match}


def _codes(chunk: Chunk, variable: Variable, values: list) -> Ints:
    if variable.is_category:
        return chunk.codes(variable.column, {value: code for code, value in enumerate(values)})
    numbers = chunk.numbers(variable.column)
    return np.where(np.isnan(numbers), -1, np.searchsorted(values, numbers))
