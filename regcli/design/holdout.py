"""Which rows train and which are held out: --test-size and --dedupe. Each keeps a few values a row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from regcli.arrays import Ints, Mask
from regcli.data import arrow
from regcli.data.batch import Batch
from regcli.data.fingerprints import fingerprints
from regcli.data.table import Table
from regcli.design.preparation import Recoding
from regcli.design.profile import label_counts, sorted_levels
from regcli.design.roles import TRAILING_ZEROS, Roles
from regcli.design.view import Chunk, View, label_text
from regcli.errors import DataError, counted
from regcli.options import Options
from regcli.structs import struct


@struct
class Holdout:
    """Masks over the whole table."""

    train: Mask
    test: Mask
    duplicates: int


def hold_out(
    usable: View, roles: Roles, recoding: Recoding, compared: Sequence[str], options: Options
) -> Holdout:
    """A duplicate repeats an earlier row in every `compared` column, once recoded."""
    index = np.concatenate(usable.collect(lambda chunk: chunk.index))
    train, test = np.zeros((2, usable.table.row_count or 0), dtype=bool)
    if options.test_size:
        test[index[_test_positions(usable, len(index), roles, options.test_size, options.seed)]] = True
    train[index] = ~test[index]
    repeats = np.zeros_like(train)
    if options.dedupe:
        # Test rows come first, so that no copy of one is trained on.
        rows = np.concatenate([np.flatnonzero(test), np.flatnonzero(train)])
        repeats[rows[_repeats(_fingerprints(usable.table, recoding, compared)[rows])]] = True
    return Holdout(train & ~repeats, test, int((train & repeats).sum()))


def _test_positions(usable: View, rows: int, roles: Roles, size: float, seed: int) -> Ints:
    if time := roles.time:
        times = np.concatenate(usable.collect(lambda chunk: chunk.numbers(time).copy()))
        return np.argsort(times, kind="stable")[-_test_count(size, rows, "row") :]
    if group := roles.group:
        groups = sorted_levels(label_counts(usable, [group])[group])
        held = {groups[at]: 1 for at in _shuffled_share(size, len(groups), seed, "group")}
        return np.flatnonzero(np.concatenate(usable.collect(lambda chunk: chunk.codes(group, held) == 1)))
    return _shuffled_share(size, rows, seed, "row")


def _shuffled_share(size: float, count: int, seed: int, noun: str) -> Ints:
    """The legacy generator, because that picks what scikit-learn's train_test_split picks."""
    return np.random.RandomState(seed).permutation(count)[: _test_count(size, count, noun)]


def _test_count(size: float, count: int, noun: str) -> int:
    held = math.ceil(size * count) if size < 1 else int(size)
    if held >= count:
        raise DataError(
            f"--test-size {size:g} leaves none of the {counted(count, noun)} to train on. Lower it."
        )
    return held


def _fingerprints(table: Table, recoding: Recoding, columns: Sequence[str]) -> Ints:
    def cells(chunk: Chunk, text: Any, column: str) -> Any:
        if column in chunk.labels:
            return label_text(chunk.labels[column])
        written = text[column].chunk(0)
        # 1.50 and 1.5 are one number. The text is compared because long ids are not distinct as doubles.
        return arrow.replace(written, TRAILING_ZEROS, r"\1") if table.kinds[column] == "number" else written

    def of_batch(batch: Batch, text: Any) -> Ints:
        chunk = recoding.apply(Chunk.of(batch))
        compared = [cells(chunk, text, column) for column in columns]
        return fingerprints(pa.Table.from_arrays(compared, names=list(columns)))

    return np.concatenate(list(table.stream_text(of_batch, tidy=True)))


def _repeats(prints: Ints) -> Ints:
    """The positions of fingerprints that equal one before them."""
    order = np.lexsort(prints.T)
    ranked = prints[order]
    return order[1:][(ranked[1:] == ranked[:-1]).all(axis=1)]
