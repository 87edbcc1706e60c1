"""Notes on where the rows went, and on the columns that stayed."""

from __future__ import annotations

import operator
from collections.abc import Iterator

import numpy as np

from regcli.arrays import Ints
from regcli.design.findings import label_notes, likely_category_notes
from regcli.design.preparation import Adjustment, fills_missing
from regcli.design.profile import Profile
from regcli.design.view import Chunk, View
from regcli.errors import counted, listing
from regcli.fitting.plan import Columns
from regcli.notes import Note
from regcli.options import Options
from regcli.report.base import RowCounts
from regcli.structs import struct


@struct
class Attrition:
    """How many rows are left after each cut."""

    read: int
    complete: int
    weighted: int  # above zero
    held_out: int
    duplicates: int
    trained: int

    @property
    def counts(self) -> RowCounts:
        used = self.trained + self.held_out
        return RowCounts(self.read, used, self.read - used)

    def notes(self, whole: Profile, columns: Columns, options: Options) -> Iterator[Note]:
        if self.complete < self.read:
            yield _missing_note(whole, columns, self.read - self.complete, options)
        if weightless := self.complete - self.weighted:
            message = f"Dropped {counted(weightless, 'row')} of weight 0."
            yield Note("zero_weights", message, (str(columns.roles.weights),))
        if self.duplicates:
            yield Note("duplicate_rows", f"Dropped {counted(self.duplicates, 'duplicate row')}.")
        if outlying := self.weighted - self.held_out - self.duplicates - self.trained:
            message = f"Dropped {counted(outlying, 'training row')} with a predictor beyond 1.5 IQR."
            yield Note("outliers", message)


def _missing_note(whole: Profile, columns: Columns, dropped: int, options: Options) -> Note:
    gaps = {column: whole.rows - whole.filled(column) for column in columns.required}
    costliest = sorted(filter(gaps.__getitem__, gaps), key=lambda column: -gaps[column])
    named = listing((f"{column} ({gaps[column]:,})" for column in costliest), most=4)
    message = f"Dropped {dropped:,} of {counted(whole.rows, 'row')} for a missing value in {named}."
    predictors = {*columns.predictors.numbers, *columns.predictors.labels}
    if predictors.intersection(costliest) and not fills_missing(options):
        message += " --missing median fills predictors instead."
    return Note("missing_rows", message, tuple(costliest))


def adjustment_notes(rows: View, adjustment: Adjustment, options: Options) -> Iterator[Note]:
    """What --missing and --outliers found in the training rows, which are not yet adjusted."""
    filled = [*adjustment.fills, *adjustment.label_fills]
    fenced = list(adjustment.fences) if options.outliers != "drop" else []
    if not (filled or fenced):
        return

    def count(chunk: Chunk) -> Ints:
        masks = [
            *(chunk.missing([name]) for name in filled),
            *(adjustment.outside(chunk, name) for name in fenced),
        ]
        return np.count_nonzero(masks, axis=1)

    gaps, outliers = np.split(rows.scan(count, operator.add), [len(filled)])
    did = "Clipped" if adjustment.clips else "Kept"
    for note_id, names, counts, message in (
        (
            "filled",
            filled,
            gaps,
            f"Filled missing values with the training {options.missing} or commonest level in",
        ),
        ("outliers", fenced, outliers, f"{did} values beyond 1.5 IQR in"),
    ):
        if found := {name: count for name, count in zip(names, counts.tolist(), strict=True) if count}:
            named = listing(f"{name} ({count:,})" for name, count in found.items())
            yield Note(note_id, f"{message} {named}.", tuple(found))


def column_notes(columns: Columns, profile: Profile) -> Iterator[Note]:
    predictors = columns.predictors
    yield from label_notes(profile, predictors.labels)
    yield from likely_category_notes(profile, [n for n in predictors.scalable if n not in predictors.labels])
    if single := tuple(column for column in predictors.labels if len(profile.labels[column].counts) == 1):
        yield Note(
            "constant", f"{listing(single)}: one level only in the rows used, so no coefficient.", single
        )
