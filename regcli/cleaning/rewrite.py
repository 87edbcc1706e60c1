"""Applies the steps of `clean` to one batch. A cell that no step changes keeps its text and every digit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from regcli.arrays import Mask
from regcli.cleaning.plan import Cleaning
from regcli.data import arrow
from regcli.data.batch import Kind, Labels
from regcli.design.blueprint import Levels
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
    for step, column, touched in _touched_cells(cleaning, raw, recoded, adjusted):
        counts[step, column] += int(np.count_nonzero(touched & written))
    columns = []
    for column in cleaning.kept:
        if column in cleaning.dummies:
            columns += _dummy_cells(adjusted, column, cleaning.dummies[column])
        else:
            columns.append(_cells(cleaning, column, recoded, adjusted, text[column].chunk(0)))
    if cleaning.outliers == "flag":
        columns.append(arrow.from_numpy((~cleaning.adjustment.inliers(recoded)).astype(np.uint8)))
    return [_only(columns, rows) for rows in parts], counts


def _only(columns: list[Any], rows: Mask) -> list[Any]:
    positions = np.flatnonzero(rows)
    return columns if rows.all() else [arrow.take(cells, positions) for cells in columns]


def _rows(cleaning: Cleaning, chunk: Chunk, counts: Counts) -> list[Mask]:
    complete = ~chunk.missing(cleaning.required)
    train, test = complete, np.zeros(chunk.size, dtype=bool)
    counts["drop missing", ""] = int((~complete).sum())
    if holdout := cleaning.holdout:
        train, test = holdout.train[chunk.index], holdout.test[chunk.index]
        counts["drop duplicates", ""] = int((complete & ~train & ~test).sum())
    if cleaning.outliers == "drop":
        inliers = cleaning.adjustment.inliers(chunk)
        counts["drop outliers", ""] = int((train & ~inliers).sum())
        train = train & inliers
    return [train, test] if cleaning.splits else [train]


def _touched_cells(
    cleaning: Cleaning, raw: Chunk, recoded: Chunk, adjusted: Chunk
) -> Iterator[tuple[str, str, Mask]]:
    """By step and column."""
    recoding, adjustment = cleaning.recoding, cleaning.adjustment
    for column in {**recoding.spellings, **recoding.maps}:
        if column in cleaning.kept:
            step = "map" if column in recoding.maps else "fold case"
            yield step, column, _is_relabelled(raw, recoded, column)
    for column in adjustment.fences if cleaning.outliers != "drop" else ():
        yield f"{cleaning.outliers} outliers", column, adjustment.outside(recoded, column)
    for column in (*adjustment.fills, *adjustment.label_fills):
        yield "fill", column, recoded.missing([column])
    for step, columns in (("scale", adjustment.scales), ("dummies", cleaning.dummies)):
        yield from ((step, column, ~adjusted.missing([column])) for column in columns)


def _is_relabelled(raw: Chunk, recoded: Chunk, column: str) -> Mask:
    labels = recoded.labels[column]
    code_of = {label: code for code, label in enumerate(labels.values)}
    return raw.codes(column, code_of, otherwise=len(code_of)) != labels.codes


def _dummy_cells(chunk: Chunk, column: str, levels: Levels) -> list[Any]:
    """Empty where the label is missing."""
    codes = chunk.codes(column, levels.code_of)
    digits = label_text(Labels(np.array([0, 1, -1]), ["0", "1"]))
    return [arrow.take(digits, np.where(codes < 0, 2, codes == code)) for code in range(1, len(levels.names))]


def _cells(cleaning: Cleaning, column: str, recoded: Chunk, adjusted: Chunk, text: Any) -> Any:
    recoding = cleaning.recoding
    relabelling = (recoding.maps, recoding.spellings, recoding.targets, cleaning.adjustment.label_fills)
    if any(column in columns for columns in relabelling):
        return label_text(adjusted.labels[column])
    if column not in adjusted.positions or adjusted is recoded:
        return text
    values = adjusted.numbers(column)
    changed = (values != recoded.numbers(column)) & ~np.isnan(values)
    if not changed.any():
        return text
    return arrow.choose(changed, arrow.spell_floats(np.where(changed, values, np.nan)), text)
