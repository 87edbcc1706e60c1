"""From profiles to a plan: which terms, which rows, and which kind of model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from regcli.arrays import Mask
from regcli.design.blueprint import matched_references
from regcli.design.defaults import Request, default_predictors, expanded
from regcli.design.preparation import Predictors, fills_missing
from regcli.design.profile import Profile, sorted_levels
from regcli.design.roles import Roles
from regcli.design.terms import FUNCTIONS, Formula, Variable, union
from regcli.design.view import Chunk, View
from regcli.errors import DataError, RowError, UsageError, listing
from regcli.fitting.training import Setup
from regcli.limits import MAX_CLASSES
from regcli.notes import Note
from regcli.options.fields import CLASSIFIERS, Options

_LARGEST = 1e100  # squares of larger numbers, summed, overflow


@dataclass(frozen=True)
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


def choose_columns(view: View, profile: Profile, requests: Sequence[Request], options: Options) -> Columns:
    roles, formulas, notes = requests[0].roles, [], []
    defaults: dict[tuple[Variable, ...], tuple[list[Variable], list[Note]]] = {}
    for request in requests:
        if request.candidates is None:
            formulas.append(request.named)
            continue
        candidates = request.mentioned()
        key = (*request.named.targets, *candidates)
        if key not in defaults:
            defaults[key] = default_predictors(view, profile, roles, request.named.targets, candidates)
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


@dataclass(frozen=True)
class Plan:
    setup: Setup
    formulas: Sequence[Formula]
    options: Sequence[Options]  # of each formula, with its kind of model settled
    notes: Sequence[Note]


def make_plan(columns: Columns, profile: Profile, options: Options, time: str | None) -> Plan:
    """`profile` is of the training rows."""
    _check_sizes(columns, profile)
    pairs = zip(columns.formulas, columns.requests, strict=True)
    expansions = [expanded(formula, request.options, profile) for formula, request in pairs]
    formulas = [formula for formula, _ in expansions]
    widest = union(formulas)
    references = matched_references(columns.roles.references, profile)
    for target in widest.targets:
        if target.is_category and (classes := profile.labels[target.column].counts):
            # Without regard to case, so that Yes is the event beside no.
            references.setdefault(target.column, _first_class(list(classes)))
    settled = [
        request.options.but(model=_kind(request.options.model, formula.targets, profile))
        for formula, request in zip(formulas, columns.requests, strict=True)
    ]
    setup = Setup(options, columns.roles, columns.predictors, references, widest, time)
    return Plan(setup, formulas, settled, [note for _, notes in expansions[-1:] for note in notes])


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
            if (size := max(-facts.low, facts.high)) and not 1 / _LARGEST < size < _LARGEST:
                raise DataError(f"{column!r} reaches {size:g}, and regcli works from 1e-100 to 1e100. Change its unit.")


def _kind(asked: str | None, targets: Sequence[Variable], profile: Profile) -> str:
    kinds = {_kind_for(asked, target, profile) for target in targets}
    return min(kinds, key=lambda kind: kind not in CLASSIFIERS)


def _kind_for(asked: str | None, target: Variable, profile: Profile) -> str:
    column = target.column
    if not target.is_category:
        facts = profile.number(column)
        if facts.low == facts.high:
            raise DataError(f"The target {column!r} is constant, {facts.low:g} in every row used: nothing to explain.")
        if asked == "poisson" and target.function:
            raise UsageError("--model poisson takes the log itself, so its target takes no function.")
        if asked == "poisson" and facts.low < 0:
            raise DataError(f"--model poisson needs counts, and {column!r} has a negative value, {facts.low:g}.")
        return asked or "ols"
    labels = profile.labels[column]
    classes = sorted_levels(labels.counts)
    if asked not in (None, *CLASSIFIERS):
        raise UsageError(f"--model {asked} needs numbers, and {column!r} holds classes. Use --model logistic or softmax.")
    if labels.too_many or len(classes) > MAX_CLASSES:
        raise DataError(f"The target {column!r} has over {MAX_CLASSES} classes, which is the limit. Is it meant to be numbers?")
    if len(classes) == 1:
        raise DataError(f"The target {column!r} is constant, {classes[0]!r} in every row used: nothing to explain.")
    if asked == "logistic" and len(classes) > 2:
        raise DataError(f"--model logistic needs two classes, and {column!r} has {listing(classes)}. Use --model softmax.")
    return asked or ("logistic" if len(classes) == 2 else "softmax")
