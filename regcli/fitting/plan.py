"""From profiles to a plan: which terms and which rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regcli.arrays import Mask
from regcli.design.blueprint import learn_blueprint, matched_references
from regcli.design.defaults import Request, default_predictors, expanded
from regcli.design.encoder import transformed
from regcli.design.leaks import NoSum
from regcli.design.preparation import Predictors, fills_missing
from regcli.design.profile import Profile, sorted_levels
from regcli.design.roles import Roles
from regcli.design.terms import FUNCTIONS, Formula, Variable, union
from regcli.design.view import Chunk, View
from regcli.errors import DataError, RowError
from regcli.fitting.training import Setup
from regcli.limits import MAX_MAGNITUDE
from regcli.notes import Note
from regcli.options.fields import Options
from regcli.structs import struct


@struct
class Columns:
    """The columns in use, as the whole table's profile settles them."""

    requests: Sequence[Request]
    formulas: Sequence[Formula]  # before powers and products
    required: tuple[str, ...]  # a row without one of these is dropped
    notes: Sequence[Note]

    @property
    def roles(self) -> Roles:
        return self.requests[0].roles

    @property
    def variables(self) -> tuple[Variable, ...]:
        every = union(self.formulas)
        return (*every.targets, *every.variables)

    @property
    def predictors(self) -> Predictors:
        variables = union(self.formulas).variables
        numbers = list(dict.fromkeys(each.column for each in variables if not each.is_category))
        # A scaled value may leave a function's domain, and the function sets its own scale.
        under_function = {each.column for each in variables if each.function in FUNCTIONS}
        labels = [each.column for each in variables if each.is_category]
        return Predictors(numbers, labels, [column for column in numbers if column not in under_function])


def choose_columns(
    view: View, profile: Profile, requests: Sequence[Request], options: Options, no_sum: NoSum
) -> Columns:
    roles, formulas, notes = requests[0].roles, [], []
    defaults: dict[tuple[Variable, ...], tuple[list[Variable], list[Note]]] = {}
    for request in requests:
        if request.candidates is None:
            formulas.append(request.named)
            continue
        candidates = request.mentioned()
        key = (*request.named.targets, *candidates)
        if key not in defaults:
            defaults[key] = default_predictors(
                view, profile, roles, request.named.targets, candidates, no_sum
            )
            notes += defaults[key][1]
        formulas.append(request.formula(defaults[key][0]))
    every = union(formulas)
    required = (
        *(target.column for target in every.targets),
        *(() if fills_missing(options) else every.features),
        *roles.number_columns,
        *roles.label_columns,
    )
    return Columns(requests, formulas, tuple(dict.fromkeys(required)), notes)


def usable_rows(view: View, required: Sequence[str], weights: str | None, exposure: str | None) -> View:
    def checked(chunk: Chunk) -> Chunk:
        if weights:
            _refuse(chunk, weights, chunk.numbers(weights) < 0, "a weight cannot be negative")
            chunk = chunk.take(chunk.numbers(weights) > 0)
        if exposure:
            _refuse(chunk, exposure, chunk.numbers(exposure) <= 0, "an exposure must be above zero")
        return chunk

    return view.complete(required).then(checked)


def _refuse(chunk: Chunk, column: str, faulty: Mask, reason: str) -> None:
    for row in faulty.nonzero()[0][:1]:
        raise RowError(int(chunk.index[row]), f"{column} is {chunk.numbers(column)[row]:g}, and {reason}.")


@struct
class Plan:
    setup: Setup
    formulas: Sequence[Formula]
    notes: Sequence[Note]


def make_plan(columns: Columns, profile: Profile, options: Options, time: str | None) -> Plan:
    """`profile` is of the training rows."""
    _check_sizes(columns, profile)
    pairs = zip(columns.formulas, columns.requests, strict=True)
    expansions = [expanded(formula, request.options, profile) for formula, request in pairs]
    formulas = [formula for formula, _ in expansions]
    # One candidate that cannot be made must not spoil the summary that the others share.
    sound = [formula for formula in formulas if len(formulas) > 1 and _can_be_made(formula, profile)]
    widest = union(sound or formulas[:1])
    references = matched_references(columns.roles.references, profile)
    for target in union(formulas).targets:
        if target.is_category and (classes := profile.labels[target.column].counts):
            # Without regard to case, so that Yes is the event beside no.
            references.setdefault(target.column, _first_class(list(classes)))
    setup = Setup(options, columns.roles, columns.predictors, references, widest, time)
    return Plan(setup, formulas, [note for _, notes in expansions[-1:] for note in notes])


def _can_be_made(formula: Formula, profile: Profile) -> bool:
    try:
        learn_blueprint(formula, profile, {}, {})
    except DataError:
        return False
    under_function = (each for each in (*formula.targets, *formula.variables) if each.function in FUNCTIONS)
    return all(
        np.isfinite(transformed(each, np.array(profile.number(each.column).low))) for each in under_function
    )


def _first_class(classes: list[str]) -> str:
    by_folded = {name.casefold(): name for name in sorted(classes, reverse=True)}
    return by_folded[sorted_levels(by_folded)[0]]


def _check_sizes(columns: Columns, profile: Profile) -> None:
    for variable in columns.variables:
        column = variable.column
        if profile.filled(column) < profile.rows:
            raise DataError(f"{column!r} has no value in the training rows to fill from. Leave it out.")
        if not variable.is_category:
            facts = profile.number(column)
            if (size := max(-facts.low, facts.high)) and not 1 / MAX_MAGNITUDE < size < MAX_MAGNITUDE:
                raise DataError(
                    f"{column!r} reaches {size:g}, and regcli works from 1e-100 to 1e100. Change its unit."
                )
