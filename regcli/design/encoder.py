"""Applies a blueprint to rows. Fitting and predicting both come through here."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.blueprint import TRANSFORMS, Block, Blueprint, Levels
from regcli.design.terms import Term, Variable
from regcli.design.view import Chunk
from regcli.errors import RowError
from regcli.numerics.matrix import Matrix

UNSEEN = "\0unseen"  # a level that stands for any that training did not have
_WIDEST_DENSE = 4  # so few dummies cost less in BLAS than in sparse products
_FEW_DUMMIES = 48  # in all: BLAS is still as quick, and scipy.sparse takes as long to import as a small fit
_OTHER_FUNCTION = {"log": " log1p() or sqrt() takes zeros."}


def dense_width(blueprint: Blueprint) -> int:
    """The numbers that one row of the design takes."""
    widest = _widest_dense(blueprint)
    return sum(block.width if block.width <= widest else 1 for block in blueprint.blocks.values())


def _widest_dense(blueprint: Blueprint) -> int:
    dummies = sum(block.width for block in blueprint.blocks.values() if block.shape)
    return max(dummies, 1) if dummies <= _FEW_DUMMIES else _WIDEST_DENSE


def transformed(variable: Variable, values: Floats) -> Floats:
    """Not finite outside the function's domain."""
    with np.errstate(all="ignore"):
        return TRANSFORMS[variable.function](values) if variable.function else values


class Encoder:
    """For all of a blueprint's terms, or some, whose columns then stand side by side."""

    def __init__(self, blueprint: Blueprint, terms: Sequence[Term] | None = None) -> None:
        self._blueprint = blueprint
        blocks, start = [], 0
        for term in blueprint.blocks if terms is None else terms:
            block = blueprint.blocks[term]
            blocks.append(block if block.start == start else replace(block, start=start))
            start += block.width
        widest = _widest_dense(blueprint)
        self._sparse = [block for block in blocks if block.width > widest]
        narrow = [block for block in blocks if 0 < block.width <= widest]
        # Plain numeric columns are most of a large design, so they are made together in one array operation.
        self._constant = [block for block in narrow if not block.term.factors]
        self._linear = [block for block in narrow if _is_linear(block)]
        self._products = [block for block in narrow if block.term.factors and not _is_linear(block)]
        self.dense_at = _positions([*self._constant, *self._linear, *self._products])
        self._sparse_at = _positions(self._sparse)
        self._direct = [block.term.variables[0] for block in self._linear]
        needed = dict.fromkeys(
            each for block in (*self._products, *self._sparse) for each in block.term.variables
        )
        direct = set(self._direct)
        self._indirect = [each for each in needed if not each.is_category and each not in direct]
        self._categories = [each for each in needed if each.is_category]
        scalings = [blueprint.working[each] for each in (*self._direct, *self._indirect)]
        self._centres = np.array([scaling.centre for scaling in scalings])[:, None]
        self._factors = np.array([1 / scaling.spread for scaling in scalings])[:, None]

    def design(self, chunk: Chunk) -> Matrix:
        dense = np.empty((len(self.dense_at), chunk.size), dtype=chunk.matrix.dtype)
        first, count = len(self._constant), len(self._direct)
        dense[:first] = 1
        direct = self._standardised(chunk, self._direct, slice(0, count), dense[first : first + count])
        if not (self._products or self._sparse):
            return Matrix(dense, self.dense_at, None, self._sparse_at)
        indirect = self._standardised(chunk, self._indirect, slice(count, None), None)
        powers = _Powers(dict(zip((*self._direct, *self._indirect), (*direct, *indirect), strict=True)))
        codes = {category: self._codes(chunk, category) for category in self._categories}
        row = first + count
        for block in self._products:
            out = dense[row : row + block.width]
            if not block.shape:
                powers.write(block.term, out[0])
            else:
                out[:] = _cells(block, codes) == np.arange(block.width)[:, None]
                if (product := powers.product(block.term)) is not None:
                    out *= product
            row += block.width
        return Matrix(dense, self.dense_at, self._sparse_part(chunk, powers, codes), self._sparse_at)

    def columns_read(self, chunk: Chunk) -> Chunk:
        """The chunk with only the numbers that `design` needs."""
        columns = list(dict.fromkeys(each.column for each in (*self._direct, *self._indirect)))
        return replace(
            chunk, positions={name: at for at, name in enumerate(columns)}, matrix=chunk.block(columns)
        )

    def targets(self, chunk: Chunk) -> Floats:
        targets = np.empty((len(self._blueprint.formula.targets), chunk.size), dtype=chunk.matrix.dtype)
        for row, target in zip(targets, self._blueprint.formula.targets, strict=True):
            row[:] = self._codes(chunk, target) if target.is_category else _checked(chunk, target)
        return targets

    def _standardised(
        self, chunk: Chunk, variables: Sequence[Variable], at: slice, out: Floats | None
    ) -> Floats:
        values = chunk.block([variable.column for variable in variables])
        out = np.subtract(values, self._centres[at], out=out)
        for row, variable in enumerate(variables):
            if variable.function:
                out[row] = _checked(chunk, variable) - self._centres[at][row]
        out *= self._factors[at]
        return out

    def _codes(self, chunk: Chunk, category: Variable) -> Ints:
        code_of = self._blueprint.levels[category.column].code_of
        codes = chunk.codes(category.column, code_of, code_of.get(UNSEEN, -1))
        if codes.min(initial=0) < 0:
            labels, row = chunk.labels[category.column], int(codes.argmin())
            reason = f"{category.column} is {labels.values[labels.codes[row]]!r}, which no training row is."
            raise RowError(int(chunk.index[row]), reason)
        return codes

    def _sparse_part(self, chunk: Chunk, powers: _Powers, codes: Mapping[Variable, Ints]) -> Any:
        """One stored value a term in every row; it is zero at the reference level."""
        if not self._sparse:
            return None
        from scipy.sparse import csr_array

        shape = (chunk.size, len(self._sparse))
        indices, data, start = np.empty(shape, dtype=np.int32), np.empty(shape, dtype=chunk.matrix.dtype), 0
        for at, block in enumerate(self._sparse):
            cells, product = _cells(block, codes), powers.product(block.term)
            indices[:, at] = start + np.maximum(cells, 0)
            data[:, at] = cells >= 0 if product is None else (cells >= 0) * product
            start += block.width
        starts = np.arange(0, indices.size + 1, shape[1], dtype=np.int32)
        return csr_array((data.ravel(), indices.ravel(), starts), shape=(chunk.size, start))


class _Powers:
    def __init__(self, values: Mapping[Variable, Floats]) -> None:
        self._known = {variable: [column] for variable, column in values.items()}

    def product(self, term: Term) -> Floats | None:
        parts = [self._power(variable, power) for variable, power in term.factors if not variable.is_category]
        return functools.reduce(np.multiply, parts) if parts else None

    def write(self, term: Term, out: Floats) -> None:
        """A term of numbers alone, made in place; a power is kept there for the next."""
        *others, (variable, power) = term.factors
        known = self._known[variable]
        if others:
            first = functools.reduce(np.multiply, (self._power(*factor) for factor in others))
            np.multiply(first, self._power(variable, power), out=out)
        else:
            np.multiply(self._power(variable, power - 1), known[0], out=out)
            if len(known) < power:
                known.append(out)

    def _power(self, variable: Variable, power: int) -> Floats:
        known = self._known[variable]
        while len(known) < power:
            known.append(known[-1] * known[0])
        return known[power - 1]


def _is_linear(block: Block) -> bool:
    factors = block.term.factors
    return not block.shape and len(factors) == 1 and factors[0][1] == 1


def _positions(blocks: Sequence[Block]) -> Ints:
    return np.array(
        [block.start + offset for block in blocks for offset in range(block.width)], dtype=np.intp
    )


def _cells(block: Block, codes: Mapping[Variable, Ints]) -> Ints:
    """Each row's column within the block; negative where it has none."""
    cells: Any = None
    for category, skipped, size in zip(block.term.categories, block.skipped, block.shape, strict=True):
        own = codes[category] - skipped
        cells = own if cells is None else np.where(own < 0, -1, cells * size + own)
    return cells


def _checked(chunk: Chunk, variable: Variable) -> Floats:
    values = transformed(variable, chunk.numbers(variable.column))
    if variable.function and not np.isfinite(values).all():
        row = int(np.isfinite(values).argmin())
        value = float(chunk.numbers(variable.column)[row].real)
        hint = _OTHER_FUNCTION.get(variable.function, "") if value == 0 else ""
        raise RowError(
            int(chunk.index[row]), f"{variable.column} is {value:g}, which has no {variable.function}.{hint}"
        )
    return values


def open_to_unseen(blueprint: Blueprint, coefficients: Floats) -> tuple[Blueprint, Floats]:
    """The same model with one more level of each category, UNSEEN, whose effect is the mean effect."""
    categories = {variable.column for variable in blueprint.formula.variables if variable.is_category}
    levels = {
        column: Levels((*known.names, UNSEEN), (*known.counts, 0)) if column in categories else known
        for column, known in blueprint.levels.items()
    }
    parts = []
    for term, block in blueprint.blocks.items():
        part = coefficients[block.columns].reshape(*block.shape, coefficients.shape[1])
        for axis, (category, skipped) in enumerate(zip(term.categories, block.skipped, strict=True)):
            counts = np.array(blueprint.levels[category.column].counts)
            mean = np.tensordot(part, counts[skipped:] / counts.sum(), axes=(axis, 0))
            part = np.concatenate([part, np.expand_dims(mean, axis)], axis=axis)
        parts.append(part.reshape(-1, coefficients.shape[1]))
    return replace(blueprint, levels=levels), np.concatenate(parts)
