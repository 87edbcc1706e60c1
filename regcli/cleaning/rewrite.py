"""Applies the steps of `clean` to one batch. A cell that no step changes keeps its text, so no digit is lost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from regcli.arrays import Mask
from regcli.cleaning.plan import Cleaning
from regcli.data import arrow
from regcli.data.batch import Kind
from regcli.design.view import Chunk, label_text

Counts = Counter[tuple[str, str]]  # cells by step and column; rows where the column is ""
FLAG_COLUMN = "outlier"


def output_columns(cleaning: Cleaning) -> dict[str, Kind]:
    columns: dict[str, Kind] = {}

    def add_new(name: str) -> None:
        while name in columns or name in cleaning.kept:
            name += "_"
        columns[name] = "number"

    for column in cleaning.kept:
        if column in cleaning.dummies:
            for level in cleaning.dummies[column].names[1:]:
                add_new(f"{column}_{level}")
        else:
            is_relabelled = column in cleaning.recoding.maps and cleaning.kinds[column] != "text"
            columns[column] = "text" if is_relabelled else cleaning.kinds[column]
    if cleaning.outliers == "flag":
        add_new(FLAG_COLUMN)
    return columns


def rewrite(cleaning: Cleaning, raw: Chunk, recoded: Chunk, text: Any) -> tuple[list[list[Any]], Counts]:
    """The columns of the training rows and, in a split, of the test rows."""
    counts = Counts()
    parts = _rows(cleaning, recoded, counts)
    written, adjusted = np.any(parts, axis=0), cleaning.adjustment.apply(recoded)
    for step, column, touched in _touched_cells(cleaning, raw, recoded):
        counts[step, column] += int(np.count_nonzero(touched & written))
    columns = [
        cells
        for column in cleaning.kept
        for cells in _cells(cleaning, column, recoded, adjusted, text[column].chunk(0))
    ]
    if cleaning.outliers == "flag":
        columns.append(arrow.from_numpy((~cleaning.adjustment.inliers(recoded)).astype(np.uint8)))
    return [
        columns if rows.all() else [arrow.take(cells, np.flatnonzero(rows)) for cells in columns]
        for rows in parts
    ], counts


def _rows(cleaning: Cleaning, chunk: Chunk, counts: Counts) -> list[Mask]:
    train, test = ~chunk.missing(cleaning.required), np.zeros(chunk.size, dtype=bool)
    counts["drop missing", ""] = int((~train).sum())
    if holdout := cleaning.holdout:
        counts["drop duplicates", ""] = int(
            (train & ~holdout.train[chunk.index] & ~holdout.test[chunk.index]).sum()
        )
        train, test = holdout.train[chunk.index], holdout.test[chunk.index]
    if cleaning.outliers == "drop":
        inliers = cleaning.adjustment.inliers(chunk)
        counts["drop outliers", ""] = int((train & ~inliers).sum())
        train &= inliers
    return [train, test] if cleaning.splits else [train]


def _touched_cells(cleaning: Cleaning, raw: Chunk, recoded: Chunk) -> Iterator[tuple[str, str, Mask]]:
    recoding, adjustment = cleaning.recoding, cleaning.adjustment
    for column in filter(cleaning.kept.__contains__, {**recoding.spellings, **recoding.maps}):
        code_of = {label: code for code, label in enumerate(recoded.labels[column].values)}
        yield (
            "map" if column in recoding.maps else "fold case",
            column,
            raw.codes(column, code_of, -2) != recoded.labels[column].codes,
        )
    for column in adjustment.fences if cleaning.outliers != "drop" else ():
        yield f"{cleaning.outliers} outliers", column, adjustment.outside(recoded, column)
    for column in (*adjustment.fills, *adjustment.label_fills):
        yield "fill", column, recoded.missing([column])
    for step, columns in (("scale", adjustment.scales), ("dummies", cleaning.dummies)):
        yield from ((step, column, ~recoded.missing([column])) for column in columns)


def _cells(cleaning: Cleaning, column: str, recoded: Chunk, adjusted: Chunk, text: Any) -> list[Any]:
    if levels := cleaning.dummies.get(column):
        codes = adjusted.codes(column, levels.code_of)
        digits = arrow.blank(arrow.strings(["0", "1", ""]), np.array([False, False, True]))
        return [
            arrow.take(digits, np.where(codes < 0, 2, codes == code)) for code in range(1, len(levels.names))
        ]
    recoding, adjustment = cleaning.recoding, cleaning.adjustment
    if any(
        column in changed
        for changed in (recoding.maps, recoding.spellings, recoding.targets, adjustment.label_fills)
    ):
        return [label_text(adjusted.labels[column])]
    if column not in adjusted.positions or adjusted is recoded:
        return [text]
    values = adjusted.numbers(column)
    changed = (values != recoded.numbers(column)) & ~np.isnan(values)
    return [
        arrow.choose(changed, arrow.spell_floats(np.where(changed, values, np.nan)), text)
        if changed.any()
        else text
    ]
