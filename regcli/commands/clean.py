"""`clean`: write a tidy table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from regcli.cleaning.plan import Cleaning, plan_cleaning
from regcli.cleaning.rewrite import Counts, output_columns, rewrite
from regcli.commands.rows_out import STDOUT, rows_out
from regcli.data.batch import Batch
from regcli.data.table import Table, open_table
from regcli.design.findings import label_notes, sentinel_notes
from regcli.design.profile import Profile
from regcli.design.view import Chunk, attempt
from regcli.errors import counted
from regcli.notes import Note
from regcli.options import Options
from regcli.report.base import RowCounts
from regcli.report.clean import Change, CleanReport


def clean(data: Any, options: Options) -> CleanReport:
    with open_table(data, options.reading, options.resources) as table:
        return attempt(table, lambda: _clean(table, options))


def _clean(table: Table, options: Options) -> CleanReport:
    cleaning = plan_cleaning(table, options)
    columns, paths = output_columns(cleaning), [options.output, *filter(None, [options.test_output])]
    counts = Counts()
    profiles: list[Profile] = []
    with ExitStack() as stack:
        outs = [stack.enter_context(rows_out(path, columns, options)) for path in paths]

        def work(batch: Batch, text: Any) -> tuple[list[Any], Counts, Profile]:
            chunk = cleaning.recoding.apply(Chunk.of(batch))
            parts, touched = rewrite(cleaning, Chunk.of(batch), chunk, text)
            return (
                [out.encode(part) for out, part in zip(outs, parts, strict=True)],
                touched,
                Profile.of(chunk),
            )

        for parts, touched, profile in table.stream_text(work, tidy=True):
            for out, encoded in zip(outs, parts, strict=True):
                out.write(encoded)
            counts.update(touched)
            profiles = [profiles[0] + profile if profiles else profile]
    (profile,), written = profiles, [out.writer.rows for out in outs]
    notes = [
        *table.notes,
        *cleaning.notes,
        *_stray_notes(table, cleaning.kept),
        *([] if options.keep_sentinels else sentinel_notes(profile, cleaning.kept)),
        *label_notes(profile, [column for column in cleaning.kept if column in profile.labels]),
        *(note for out in outs for note in out.notes),
    ]
    return CleanReport(
        file=table.name,
        rows=RowCounts(profile.rows, sum(written), profile.rows - sum(written)),
        notes=tuple(notes),
        changes=tuple(_changes(table, cleaning, counts, written, options)),
        files=tuple(path for path in paths if path and path != STDOUT),
        data=outs[0].frame(),
    )


def _stray_notes(table: Table, columns: Sequence[str]) -> Iterator[Note]:
    for column, stray in table.strays.items():
        if column in columns:
            message = f"{column} has {counted(stray.count, 'cell')} of other text, left as written: first {stray.cell!r:.60} on line {stray.line}."
            yield Note("stray_text", message, (column,))


def _changes(
    table: Table,
    cleaning: Cleaning,
    counts: Counter[tuple[str, str]],
    written: Sequence[int],
    options: Options,
) -> Iterator[Change]:
    for column in table.columns:
        if column not in cleaning.kept:
            yield Change(step="drop column", column=column)
    for column in cleaning.kept:
        if cells := table.tidied.get(column):
            yield Change(step="respell", column=column, cells=cells)
    for (step, column), count in counts.items():
        if count:
            amount: Mapping[str, Any] = {"column": column, "cells": count} if column else {"rows": count}
            yield Change(step=step, **amount, detail=_detail(cleaning, step, column))
    if options.test_size:
        yield Change(step="split", rows=written[1], detail=f"held out; {written[0]:,} train")


def _detail(cleaning: Cleaning, step: str, column: str) -> str:
    adjustment = cleaning.adjustment
    if step == "fill":
        return f"with {adjustment.label_fills[column] if column in adjustment.label_fills else format(adjustment.fills[column], '.7g')}"
    if step.endswith("outliers") and column:
        return "outside {:.7g} to {:.7g}".format(*adjustment.fences[column])
    if step == "scale":
        return "less {:.7g}, over {:.7g}".format(*adjustment.scales[column])
    if step == "dummies":
        return f"{counted(len(cleaning.dummies[column].names) - 1, 'column')}; the reference is {cleaning.dummies[column].names[0]}"
    return ""
