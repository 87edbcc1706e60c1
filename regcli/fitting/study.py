"""Opens a table for modelling: settles the columns and rows, and says what was decided."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from regcli.data.table import Table
from regcli.design.defaults import Request
from regcli.design.findings import label_notes, likely_category_notes, sentinel_notes
from regcli.design.holdout import hold_out
from regcli.design.names import ColumnNames
from regcli.design.preparation import Adjustment, Recoding, fills_missing, learn_spellings, learns_from_rows
from regcli.design.profile import Profile, profile_of
from regcli.design.roles import Roles, select_columns
from regcli.design.terms import Formula, Variable
from regcli.design.view import View
from regcli.errors import DataError, counted, listing
from regcli.fitting.folds import DEFAULT_FOLDS, Partition, shuffled_folds
from regcli.fitting.plan import Columns, choose_columns, make_plan, usable_rows
from regcli.fitting.survey import Survey, survey
from regcli.fitting.training import Book, Prepared, Training, prepare
from regcli.notes import Note
from regcli.options.fields import PENALISED, Options
from regcli.report.base import RowCounts

_MOST_GUESSED_FOLDS = 50


@dataclass(frozen=True)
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
    ranks = command == "compare" or any(variant.degree == "auto" for variant in variants)
    wants_order = (
        ranks or command == "diagnose" or options.fail_on or options.se == "hac"
    ) and not roles.time
    dates = [column for column, kind in roles.kinds.items() if kind == "date" and wants_order]
    if command == "diagnose" or any(_revisits_rows(request, command) for request in requests):
        table.retain()
    recoding = _select(table, requests, dates, options)
    view = View(table).then(recoding.apply)
    partition = _known_folds(options, variants, ranks)
    is_plain = not (learns_from_rows(options) or options.test_size or options.dedupe)
    found = survey(view, requests, options, partition) if is_plain else Survey(profile_of(view))

    columns = choose_columns(view, found.whole, requests, options)
    refuse_unsound(
        table, found.whole, (*(each.column for each in columns.variables), *columns.required), options
    )
    usable = usable_rows(view, columns.required, roles.weights, roles.exposure)
    rows, test, notes = _split(usable, roles, recoding, options)
    if (profile := found.usable_profile(columns)) is None:
        prepared, ledger = prepare(rows, columns.predictors, options), None
    else:
        prepared, ledger = Prepared(Adjustment(), rows, profile, found.scalings(profile)), found.ledger
    counts, row_notes = _account(
        usable if not is_plain else None, view, found.whole, columns, prepared, test, options
    )

    order = roles.time or next((column for column in dates if sets_order(prepared.profile, column)), None)
    time = roles.time or (order if ranks and not (options.cv or roles.group) else None)
    if time != roles.time:
        message = f"The rows are sorted by {time}, so each fold is predicted from earlier rows only. --cv 10 shuffles."
        notes.append(Note("forward_folds", message, (str(time),)))
    plan = make_plan(columns, prepared.profile, options, time)
    book = (
        Book(plan.setup, prepared, partition, ledger)
        if not (time and partition)
        else Book(plan.setup, prepared)
    )
    notes = [
        *table.notes,
        *columns.notes,
        *row_notes,
        *notes,
        *plan.notes,
        *_column_notes(columns, prepared.profile),
    ]
    return Study(table, recoding, Training(rows, book), test, plan.formulas, order, counts, notes)


def _revisits_rows(request: Request, command: str) -> bool:
    """Whether more than one pass is certain, so that typed batches are worth keeping from the start."""
    options, formula = request.options, request.named
    is_curved = (
        options.degree != 1 or options.interactions or not all(term.is_plain for term in formula.terms)
    )
    return bool(
        options.model not in (None, "ols", *PENALISED)
        or any(target.function for target in formula.targets)
        or (command == "fit" and (is_curved or options.wants_figures))
        or learns_from_rows(options)
        or options.solver != "auto"
        or options.se not in (None, "classical")
        or options.cv == "loo"
        or options.weights == "auto"
        or (options.cv and options.no_intercept)
        or any(
            (options.test_size, options.dedupe, options.fold_case, options.group, options.time, options.by)
        )
        or options.fail_on
    )


def _select(table: Table, requests: Sequence[Request], dates: Sequence[str], options: Options) -> Recoding:
    roles = requests[0].roles
    targets = [target for request in requests for target in request.named.targets]
    named = [variable for request in requests for variable in request.named.variables]
    candidates = [each for request in requests for each in request.mentioned()]
    undated = [each for each in candidates if each.is_category or roles.kinds[each.column] != "date"]
    variables = list(dict.fromkeys((*named, *undated, *targets, *map(Variable, dates))))
    select_columns(table, variables, roles)
    labels = [*(each.column for each in variables if each.is_category), *roles.label_columns]
    spellings = learn_spellings(View(table), labels) if options.fold_case else {}
    return Recoding(roles.maps, spellings, tuple({each.column: None for each in targets if each.is_category}))


def _known_folds(options: Options, variants: Sequence[Options], ranks: bool) -> Partition | None:
    """Shuffled folds need nothing from the data, so the first pass can summarise by them."""
    tunes = any(each.alpha == "auto" or (each.model in PENALISED and each.alpha is None) for each in variants)
    count = (
        options.cv
        if isinstance(options.cv, int)
        else DEFAULT_FOLDS
        if tunes or (ranks and not options.cv)
        else 0
    )
    is_shuffled = not (options.group or options.time or options.by)
    return shuffled_folds(count, options.seed) if is_shuffled and 0 < count <= _MOST_GUESSED_FOLDS else None


def refuse_unsound(table: Table, profile: Profile, columns: Sequence[str], options: Options) -> None:
    """Text among numbers, ambiguous spellings and codes for missing values, in columns that a model uses."""
    used = list(dict.fromkeys(columns))
    table.require_readable(map(ColumnNames(table.columns, table.name).one, used))
    for note in () if options.keep_sentinels else sentinel_notes(profile, used):
        raise DataError(f"{table.name}: {note.message}")


def _split(
    usable: View, roles: Roles, recoding: Recoding, options: Options
) -> tuple[View, View | None, list[Note]]:
    if not (options.test_size or options.dedupe):
        return usable, None, []
    excluded = roles.names.several(options.exclude)
    held = hold_out(
        usable, roles, recoding, [name for name in roles.names.columns if name not in excluded], options
    )
    notes = (
        [Note("duplicates", f"Removed {counted(held.duplicates, 'duplicate row')}.")]
        if held.duplicates
        else []
    )
    return usable.only(held.train), usable.only(held.test) if options.test_size else None, notes


def sets_order(profile: Profile, column: str) -> bool:
    facts = profile.number(column)
    return facts.is_sorted and facts.count == profile.rows and facts.low < facts.high


def _count(view: View) -> int:
    return view.scan(lambda chunk: chunk.size, operator.add)


def _account(
    usable: View | None,
    view: View,
    whole: Profile,
    columns: Columns,
    prepared: Prepared,
    test: View | None,
    options: Options,
) -> tuple[RowCounts, list[Note]]:
    """Where the rows went. `usable` is None if they all train."""
    weights, trained = columns.roles.weights, prepared.profile.rows
    weighty = trained if usable is None else _count(usable)
    has_zeros = weights and whole.number(weights).low == 0
    complete = _count(view.complete(columns.required)) if has_zeros else weighty
    notes = []
    if complete < whole.rows:
        notes.append(_missing_note(whole, columns, whole.rows - complete, options))
    if weighty < complete:
        notes.append(
            Note(
                "zero_weights", f"Dropped {counted(complete - weighty, 'row')} of weight 0.", (str(weights),)
            )
        )
    if not trained:
        raise DataError(
            f"{view.table.name} has no row left to fit. {' '.join(note.message for note in notes)}"
        )
    used = trained + (_count(test) if test else 0)
    return RowCounts(whole.rows, used, whole.rows - used), notes


def _missing_note(whole: Profile, columns: Columns, dropped: int, options: Options) -> Note:
    gaps = {column: whole.rows - whole.filled(column) for column in columns.required}
    costliest = sorted(filter(gaps.__getitem__, gaps), key=lambda column: -gaps[column])
    predictors = columns.predictors
    is_fillable = not fills_missing(options) and {*predictors.numbers, *predictors.labels}.intersection(
        costliest
    )
    return Note(
        "missing_rows",
        f"Dropped {dropped:,} of {counted(whole.rows, 'row')} for a missing value in "
        f"{listing((f'{column} ({gaps[column]:,})' for column in costliest), most=4)}."
        + (" --missing median fills predictors instead." if is_fillable else ""),
        tuple(costliest),
    )


def _column_notes(columns: Columns, profile: Profile) -> list[Note]:
    predictors = columns.predictors
    numbers = [name for name in predictors.scalable if name not in predictors.labels]
    notes = [*label_notes(profile, predictors.labels), *likely_category_notes(profile, numbers)]
    if single := tuple(column for column in predictors.labels if len(profile.labels[column].counts) == 1):
        notes.append(
            Note(
                "constant", f"{listing(single)}: one level only in the rows used, so no coefficient.", single
            )
        )
    return notes
