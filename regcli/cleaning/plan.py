"""Learns the steps of `clean`, with the same code that prepares rows for a fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field

from regcli.cleaning.columns import Chosen
from regcli.data.batch import Kind
from regcli.data.table import Table
from regcli.design.blueprint import Levels, matched_references
from regcli.design.holdout import Holdout, hold_out
from regcli.design.preparation import (
    Adjustment,
    Recoding,
    learn_adjustment,
    learn_spellings,
    learns_from_rows,
)
from regcli.design.profile import Profile, profile_of
from regcli.design.roles import Roles, select_columns
from regcli.design.view import View
from regcli.errors import DataError, listing
from regcli.notes import Note
from regcli.options import Options
from regcli.structs import struct

_STEPS = ("missing", "map", "fold_case", "dedupe", "outliers", "scale", "dummies", "test_size")


@struct
class Cleaning:
    kept: Sequence[str]
    kinds: Mapping[str, Kind]
    recoding: Recoding
    outliers: str | None = None
    required: Sequence[str] = ()  # a row without one of these is dropped
    holdout: Holdout | None = None
    splits: bool = False
    adjustment: Adjustment = field(default_factory=Adjustment)
    dummies: Mapping[str, Levels] = field(default_factory=dict)
    notes: Sequence[Note] = ()


def plan_cleaning(table: Table, options: Options) -> Cleaning:
    roles = Roles.of(table, options)
    chosen = Chosen.of(roles, options)
    select_columns(table, chosen.variables, roles)
    if not any(getattr(options, step) for step in _STEPS):
        return Cleaning(chosen.kept, roles.kinds, Recoding())
    table.retain()
    recoding = _recoding(table, chosen, options)
    view = View(table).then(recoding.apply)
    profile = profile_of(view)
    predictors, ids = chosen.treatable(profile)
    required = _required(chosen, options)
    table.require_readable([*required, *(predictors.numbers if learns_from_rows(options) else ())])
    rows = view.complete(required)
    usable = profile_of(rows) if required else profile
    if not usable.rows:
        raise DataError(
            f"Every row of {table.name} lacks a value, most often in {min(required, key=profile.filled)!r}. "
            "Use --exclude, or fill with --missing median."
        )
    holdout = None
    if options.dedupe or options.test_size:
        holdout = hold_out(rows, roles, recoding, chosen.kept, options)
    adjustment, _ = learn_adjustment(rows.only(holdout.train) if holdout else rows, predictors, options)
    return Cleaning(
        kept=chosen.kept,
        kinds=roles.kinds,
        recoding=recoding,
        outliers=options.outliers,
        required=required,
        holdout=holdout,
        splits=bool(options.test_size),
        adjustment=adjustment,
        dummies=_dummies(predictors.labels, usable, roles) if options.dummies else {},
        notes=[*_unmapped_notes(recoding, profile), *_identifier_notes(ids, options)],
    )


def _recoding(table: Table, chosen: Chosen, options: Options) -> Recoding:
    labels = [each.column for each in chosen.variables if each.is_category]
    spellings = learn_spellings(View(table), labels) if options.fold_case else {}
    classes = tuple(column for column in chosen.targets if column in labels) if options.missing else ()
    return Recoding(chosen.roles.maps, spellings, classes)


def _required(chosen: Chosen, options: Options) -> list[str]:
    every = chosen.kept if options.missing == "drop" else []
    split_by = (chosen.roles.time, chosen.roles.group) if options.test_size else ()
    return [*every, *filter(None, split_by)]


def _dummies(columns: Sequence[str], profile: Profile, roles: Roles) -> dict[str, Levels]:
    """From all the rows, so that both files of a split have the same columns and lose no level."""
    references = matched_references(roles.references, profile)
    levels = {column: Levels.of(column, profile, references.get(column)) for column in columns}
    return {column: found for column, found in levels.items() if len(found.names) > 1}


def _identifier_notes(ids: tuple[str, ...], options: Options) -> list[Note]:
    message = f"Left {listing(ids)} unchanged, as identifying rows. Name a column in --features to treat it."
    return (
        [Note("identifier", message, ids)] if ids and (options.dummies or learns_from_rows(options)) else []
    )


def _unmapped_notes(recoding: Recoding, profile: Profile) -> list[Note]:
    left = {
        column: sorted(profile.labels[column].counts.keys() - set(codes.values()))
        for column, codes in recoding.maps.items()
        if column in profile.labels
    }
    return [
        Note("unmapped", f"--map gives {column} no label for {listing(codes)}, left as written.", (column,))
        for column, codes in left.items()
        if codes
    ]
