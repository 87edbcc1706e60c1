"""Opens a table for modelling: settles the columns and rows, and says what was decided."""

from __future__ import annotations

from collections.abc import Sequence

from regcli.data.table import Table
from regcli.design.defaults import Request
from regcli.design.findings import sentinel_notes, unit_notes
from regcli.design.holdout import hold_out
from regcli.design.names import ColumnNames
from regcli.design.preparation import Adjustment, Recoding, learn_spellings
from regcli.design.profile import Profile, profile_of
from regcli.design.roles import Roles, select_columns
from regcli.design.terms import Formula, Variable
from regcli.design.view import View
from regcli.errors import DataError
from regcli.fitting.accounting import Attrition, adjustment_notes, column_notes
from regcli.fitting.foresight import Foresight
from regcli.fitting.ledger import Ledger
from regcli.fitting.plan import Columns, choose_columns, make_plan, usable_rows
from regcli.fitting.survey import Survey, survey
from regcli.fitting.training import Book, Prepared, Training, prepare
from regcli.notes import Note
from regcli.options.fields import Options
from regcli.report.base import RowCounts
from regcli.structs import struct


@struct
class Study:
    table: Table
    recoding: Recoding
    training: Training
    test: View | None
    formulas: Sequence[Formula]
    order: str | None  # --time, or a date column that the rows are sorted by
    rows: RowCounts
    notes: Sequence[Note]

    @property
    def profile(self) -> Profile:
        return self.training.book.prepared.profile


def open_study(table: Table, options: Options, variants: Sequence[Options], command: str) -> Study:
    """`variants` are the models to be fitted, all on the same rows."""
    roles = Roles.of(table, options)
    requests = [Request.of(variant, roles) for variant in variants]
    ahead = Foresight(command, options, requests)
    if ahead.revisits_rows:
        table.retain()
    recoding = _select(table, ahead)
    view, folds = View(table).then(recoding.apply), ahead.folds()
    found = survey(view, requests, options, folds) if ahead.trains_on_all else Survey(profile_of(view))

    columns = choose_columns(view, found.whole, requests, options, found.rules_out_sum)
    used = (*(variable.column for variable in columns.variables), *columns.required)
    refuse_unsound(table, found.whole, used, options)
    texts = [
        each.column for each in columns.variables if each.is_text and each.column not in roles.categorical
    ]
    for note in unit_notes(found.whole, texts):
        raise DataError(f"{table.name}: {note.message}")
    rows = _choose_rows(view, recoding, found, columns, ahead)
    prepared = rows.prepared
    row_notes = list(rows.attrition.notes(found.whole, columns, options))
    if not prepared.profile.rows:
        raise DataError(
            f"{table.name} has no row left to fit. {' '.join(note.message for note in row_notes)}"
        )

    order = roles.time or next(
        (column for column in ahead.dates if sets_order(prepared.profile, column)), None
    )
    time = roles.time or (order if ahead.ranks and not (options.cv or roles.group) else None)
    plan = make_plan(columns, prepared.profile, options, time)
    # The first pass may have summarised by shuffled folds, before the rows were known to be in date order.
    book = Book(plan.setup, prepared) if time and folds else Book(plan.setup, prepared, folds, rows.guessed)
    notes = [
        *table.notes,
        *columns.notes,
        *unit_notes(found.whole, [column for note in columns.notes for column in note.columns]),
        *row_notes,
        *adjustment_notes(rows.train, prepared.adjustment, options),
        *([_forward_note(time)] if time and not roles.time else []),
        *plan.notes,
        *column_notes(columns, prepared.profile),
    ]
    training = Training(rows.train, book)
    return Study(table, recoding, training, rows.test, plan.formulas, order, rows.attrition.counts, notes)


def _select(table: Table, ahead: Foresight) -> Recoding:
    """Has the table read only the columns that may be used."""
    requests, roles = ahead.requests, ahead.requests[0].roles
    targets = [target for request in requests for target in request.named.targets]
    named = [variable for request in requests for variable in request.named.variables]
    candidates = [each for request in requests for each in request.mentioned()]
    undated = [each for each in candidates if each.is_category or roles.kinds[each.column] != "date"]
    variables = list(dict.fromkeys((*named, *undated, *targets, *map(Variable, ahead.dates))))
    select_columns(table, variables, roles)
    labels = [*(each.column for each in variables if each.is_category), *roles.label_columns]
    spellings = learn_spellings(View(table), labels) if ahead.options.fold_case else {}
    classes = dict.fromkeys(target.column for target in targets if target.is_category)
    return Recoding(roles.maps, spellings, tuple(classes))


def refuse_unsound(table: Table, profile: Profile, columns: Sequence[str], options: Options) -> None:
    """Text among numbers, ambiguous spellings and codes for missing values, in columns that a model uses."""
    used = list(dict.fromkeys(columns))
    table.require_readable(map(ColumnNames(table.columns, table.name).one, used))
    for note in () if options.keep_sentinels else sentinel_notes(profile, used):
        raise DataError(f"{table.name}: {note.message}")


@struct
class _ChosenRows:
    train: View
    test: View | None
    prepared: Prepared
    guessed: Ledger | None  # from the first pass, if that was of these same rows
    attrition: Attrition


def _choose_rows(
    view: View, recoding: Recoding, found: Survey, columns: Columns, ahead: Foresight
) -> _ChosenRows:
    roles, options = columns.roles, ahead.options
    gappy = [column for column in columns.required if found.whole.filled(column) < found.whole.rows]
    train = usable = usable_rows(view, gappy, roles.weights, roles.exposure)
    test, held_out, duplicates = None, 0, 0
    if options.test_size or options.dedupe:
        excluded = roles.names.several(options.exclude)
        compared = [column for column in roles.names.columns if column not in excluded]
        held = hold_out(usable, roles, recoding, compared, options)
        train, held_out, duplicates = usable.only(held.train), int(held.test.sum()), held.duplicates
        test = usable.only(held.test) if held_out else None
    if (profile := found.usable_profile(columns)) is None:
        prepared, guessed = prepare(train, columns.predictors, options), None
    else:
        prepared, guessed = Prepared(Adjustment(), train, profile, found.scalings(profile)), found.ledger
    trained = prepared.profile.rows
    weighted = usable.count() if options.outliers == "drop" else trained + held_out + duplicates
    has_zeros = roles.weights and found.whole.number(roles.weights).low == 0
    complete = view.complete(gappy).count() if has_zeros else weighted
    attrition = Attrition(found.whole.rows, complete, weighted, held_out, duplicates, trained)
    return _ChosenRows(train, test, prepared, guessed, attrition)


def sets_order(profile: Profile, column: str) -> bool:
    facts = profile.number(column)
    return facts.is_sorted and facts.count == profile.rows and facts.low < facts.high


def _forward_note(column: str) -> Note:
    message = (
        f"The rows are sorted by {column}, so each fold is predicted from earlier rows. --cv 10 shuffles."
    )
    return Note("forward_folds", message, (column,))
