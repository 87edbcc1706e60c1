"""Triangular factors that skip dependent columns: such a column's row is all zeros.

scipy.linalg has most of this, but costs more to import than a small fit takes.
"""

from contextlib import suppress

import numpy as np

from regcli.arrays import Floats

DEPENDENT = 1e-9  # a column is dependent if less than this share of its length is its own
_GRAM_RESOLUTION = 1e-11  # the least share of a squared length that cross-products tell from rounding
_SMALL = 64  # columns below which splitting a problem costs more than it saves


def solve_upper(upper: Floats, right: Floats) -> Floats:
    half = len(upper) // 2
    if len(upper) <= _SMALL:
        # With nothing below the diagonal there is no pivoting, so this is back substitution.
        return np.linalg.solve(upper, right) if len(upper) else right.copy()
    lower = solve_upper(upper[half:, half:], right[half:])
    return np.concatenate(
        [solve_upper(upper[:half, :half], right[:half] - upper[:half, half:] @ lower), lower]
    )


def solve_transposed(upper: Floats, right: Floats) -> Floats:
    """Reversing both axes makes the lower-triangular system an upper one."""
    return solve_upper(upper.T[::-1, ::-1].copy(), right[::-1].copy())[::-1].copy()


def invert_upper(upper: Floats) -> Floats:
    inverse = np.zeros(upper.shape)
    _invert_into(inverse, upper)
    return inverse


def _invert_into(inverse: Floats, upper: Floats) -> None:
    half = len(upper) // 2
    if len(upper) <= _SMALL:
        inverse[:] = solve_upper(upper, np.eye(len(upper)))
        return
    top, bottom = inverse[:half, :half], inverse[half:, half:]
    _invert_into(top, upper[:half, :half])
    _invert_into(bottom, upper[half:, half:])
    inverse[:half, half:] = -(top @ upper[:half, half:]) @ bottom


def gram_root(gram: Floats, floor: Floats | float = 0.0) -> Floats:
    """R with R'R = gram. A column whose pivot is not above its floor is dependent."""
    return _cholesky(gram, np.maximum(np.square(floor), _GRAM_RESOLUTION * gram.diagonal()))


def _cholesky(gram: Floats, least: Floats) -> Floats:
    live = np.flatnonzero(gram.diagonal() > least)
    root = np.zeros_like(gram)
    if len(live) == len(gram):
        with suppress(np.linalg.LinAlgError):
            whole = np.linalg.cholesky(gram.T).T  # LAPACK takes it by columns
            if (whole.diagonal() ** 2 > least).all():
                return whole
    if len(gram) <= _SMALL:
        for at in live:
            rest = gram[at, at:] - root[:at, at] @ root[:at, at:]
            if rest[0] > least[at]:
                root[at, at:] = rest / np.sqrt(rest[0])
    elif len(live):
        half = len(gram) // 2
        root[:half, :half] = top = _cholesky(gram[:half, :half], least[:half])
        kept = np.flatnonzero(top.diagonal())
        across = solve_transposed(top[np.ix_(kept, kept)], gram[kept, half:])
        root[kept, half:] = across
        root[half:, half:] = _cholesky(gram[half:, half:] - across.T @ across, least[half:])
    return root


def householder_root(columns: Floats) -> Floats:
    root = np.asarray(np.linalg.qr(columns, mode="r"))
    return root * np.where(root.diagonal() < 0, -1, 1)[:, None]


def column_root(columns: Floats, floor: Floats) -> Floats:
    """R with R'R = A'A, by orthogonal steps on A itself."""
    height, width = columns.shape
    if height >= width:
        whole = householder_root(columns)
        if (whole.diagonal() > floor).all():
            return whole
    root, basis = np.zeros((width, width)), np.zeros((width, height))
    for start in range(0, width, _SMALL):
        panel = slice(start, start + _SMALL)
        rest = columns[:, panel].copy()
        root[:start, panel] = _project_out(basis[:start], rest)
        for at, column in enumerate(rest.T, start):
            root[start:at, at] = _project_out(basis[start:at], column)
            if (length := np.linalg.norm(column)) > floor[at]:
                root[at, at], basis[at] = length, column / length
    return root


def _project_out(basis: Floats, columns: Floats) -> Floats:
    """In place, and twice, which makes Gram-Schmidt as exact as Householder's method."""
    first = basis @ columns
    columns -= basis.T @ first
    second = basis @ columns
    columns -= basis.T @ second
    return first + second


def lengths(columns: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->j", columns, columns))
