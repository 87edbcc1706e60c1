"""Learns the steps of `clean`, with the same code that prepares rows for a fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from regcli.data.batch import Kind
from regcli.data.table import Table
from regcli.design.blueprint import Levels, matched_references
from regcli.design.findings import is_identifier
from regcli.design.holdout import Holdout, hold_out
from regcli.design.preparation import (
    Adjustment,
    Predictors,
    Recoding,
    learn_adjustment,
    learn_spellings,
    learns_from_rows,
)
from regcli.design.profile import Profile, profile_of
from regcli.design.roles import Roles, select_columns
from regcli.design.view import View
from regcli.errors import DataError, UsageError, listing
from regcli.notes import Note
from regcli.options import Options


@dataclass(frozen=True)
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
    targets, named, excluded = (
        roles.names.several(each) for each in (options.target, options.features, options.exclude)
    )
    kept = [
        column
        for column in dict.fromkeys((*named, *targets) if named else table.columns)
        if column not in excluded
    ]
    if not kept:
        raise UsageError("--exclude leaves no column to write.")
    variables = [roles.variable(column) for column in kept]
    select_columns(table, variables, roles)
    if not (
        options.missing
        or options.dummies
        or options.dedupe
        or options.test_size
        or options.fold_case
        or options.map
        or learns_from_rows(options)
    ):
        return Cleaning(kept, roles.kinds, Recoding())

    table.retain()
    labels = [each.column for each in variables if each.is_category]
    spellings = learn_spellings(View(table), labels) if options.fold_case else {}
    recoding = Recoding(
        roles.maps, spellings, tuple(column for column in targets if column in labels and options.missing)
    )
    view = View(table).then(recoding.apply)
    profile = profile_of(view)
    # Filling or scaling an id or a date would ruin it, and a dummy for each id would be of no use.
    free = [
        each
        for each in variables
        if each.column in roles.free_columns(targets)
        and (each.is_category or roles.kinds[each.column] != "date")
    ]
    ids = tuple(
        each.column for each in free if each.column not in named and is_identifier(each, profile, roles.kinds)
    )
    numbers = [each.column for each in free if not each.is_category and each.column not in ids]
    categories = [each.column for each in free if each.is_category and each.column not in ids]
    required = [
        *(kept if options.missing == "drop" else ()),
        *(filter(None, (roles.time, roles.group)) if options.test_size else ()),
    ]
    table.require_readable([*required, *(numbers if learns_from_rows(options) else ())])

    rows = view.complete(required)
    if required and not (usable := profile_of(rows)).rows:
        emptiest = min(required, key=profile.filled)
        raise DataError(
            f"Every row of {table.name} lacks a value, most often in {emptiest!r}. Use --exclude, or fill with --missing median."
        )
    holdout = hold_out(rows, roles, recoding, kept, options) if options.dedupe or options.test_size else None
    adjustment, _ = learn_adjustment(
        rows.only(holdout.train) if holdout else rows, Predictors(numbers, categories, numbers), options
    )
    notes = _unmapped_notes(recoding, profile)
    if ids and (options.dummies or learns_from_rows(options)):
        notes.append(
            Note(
                "identifier",
                f"Left {listing(ids)} unchanged, as identifying rows. Name a column in --features to treat it.",
                ids,
            )
        )
    cleaning = Cleaning(
        kept,
        roles.kinds,
        recoding,
        options.outliers,
        required,
        holdout,
        bool(options.test_size),
        adjustment,
        notes=notes,
    )
    return (
        replace(cleaning, dummies=_dummies(categories, usable if required else profile, roles))
        if options.dummies
        else cleaning
    )


def _dummies(columns: Sequence[str], profile: Profile, roles: Roles) -> dict[str, Levels]:
    """From all the rows, so that both files of a split have the same columns and lose no level."""
    references = matched_references(roles.references, profile)
    levels = {column: Levels.of(column, profile, references.get(column)) for column in columns}
    return {column: found for column, found in levels.items() if len(found.names) > 1}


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
