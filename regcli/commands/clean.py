"""`clean`: write a tidy table."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import reduce
from typing import Any

from regcli.cleaning.plan import Cleaning, plan_cleaning
from regcli.cleaning.rewrite import Counts, output_columns, rewrite
from regcli.commands.rows_out import RowsOut, rows_out
from regcli.data.batch import Batch
from regcli.data.table import Table, open_table
from regcli.data.writers import Encoded
from regcli.design.findings import label_notes, sentinel_notes
from regcli.design.profile import Profile
from regcli.design.view import Chunk, attempt
from regcli.errors import counted
from regcli.notes import Note
from regcli.options import Options
from regcli.options.formats import STDOUT
from regcli.report.base import RowCounts
from regcli.report.clean import Change, CleanReport


def clean(data: Any, options: Options) -> CleanReport:
    with open_table(data, options.reading, options.resources) as table:
        return attempt(table, lambda: _clean(table, options))


def _clean(table: Table, options: Options) -> CleanReport:
    cleaning = plan_cleaning(table, options)
    columns, paths = output_columns(cleaning), [options.output, *filter(None, [options.test_output])]
    table.expect_width(len(columns))
    with ExitStack() as stack:
        outs = [stack.enter_context(rows_out(path, columns, options)) for path in paths]
        counts, profile = _write_rows(table, cleaning, outs)
    written = [out.writer.rows for out in outs]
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
        changes=tuple(_changes(table, cleaning, counts, written)),
        files=tuple(path for path in paths if path and path != STDOUT),
        data=outs[0].frame(),
    )


def _write_rows(table: Table, cleaning: Cleaning, outs: Sequence[RowsOut]) -> tuple[Counts, Profile]:
    """What each step touched, and a profile of the recoded rows."""

    def work(batch: Batch, text: Any) -> tuple[list[Encoded], Counts, Profile]:
        raw = Chunk.of(batch)
        recoded = cleaning.recoding.apply(raw)
        parts, touched = rewrite(cleaning, raw, recoded, text)
        return [out.encode(part) for out, part in zip(outs, parts, strict=True)], touched, Profile.of(recoded)

    counts = Counts()

    def write(result: tuple[list[Encoded], Counts, Profile]) -> Profile:
        parts, touched, profile = result
        for out, encoded in zip(outs, parts, strict=True):
            out.write(encoded)
        counts.update(touched)
        return profile

    results = table.stream_text(work, tidy=True, revocable=all(out.is_revocable for out in outs))
    return counts, reduce(operator.add, map(write, results))


def _stray_notes(table: Table, columns: Sequence[str]) -> Iterator[Note]:
    for column, stray in table.strays.items():
        if column in columns:
            message = (
                f"{column} has {counted(stray.count, 'cell')} of other text, left as written: "
                f"first {stray.cell!r:.60} on line {stray.line}."
            )
            yield Note("stray_text", message, (column,))


def _changes(table: Table, cleaning: Cleaning, counts: Counts, written: Sequence[int]) -> Iterator[Change]:
    kept = set(cleaning.kept)
    yield from (Change(step="drop column", column=column) for column in table.columns if column not in kept)
    for column in cleaning.kept:
        if cells := table.tidied.get(column):
            yield Change(step="respell", column=column, cells=cells)
    for (step, column), count in (+counts).items():
        if column:
            yield Change(step=step, column=column, cells=count, detail=_detail(cleaning, step, column))
        else:
            yield Change(step=step, rows=count)
    if cleaning.splits:
        yield Change(step="split", rows=written[1], detail=f"held out; {written[0]:,} train")


def _detail(cleaning: Cleaning, step: str, column: str) -> str:
    adjustment = cleaning.adjustment
    if step == "fill" and column in adjustment.label_fills:
        return f"with {adjustment.label_fills[column]}"
    if step == "fill":
        return f"with {adjustment.fills[column]:.7g}"
    if step.endswith("outliers"):
        return "outside {:.7g} to {:.7g}".format(*adjustment.fences[column])
    if step == "scale":
        return "less {:.7g}, over {:.7g}".format(*adjustment.scales[column])
    if step == "dummies":
        reference, *others = cleaning.dummies[column].names
        return f"{counted(len(others), 'column')}; the reference is {reference}"
    return ""
