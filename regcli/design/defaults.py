"""From options to a formula: the default predictors, and the powers and products asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from regcli.design.findings import COUNTER, left_out_notes, reason_to_leave_out
from regcli.design.formula import parse_formula
from regcli.design.leaks import Leak, NoSum, find_leaks
from regcli.design.profile import Profile
from regcli.design.roles import Roles
from regcli.design.terms import CATEGORY, Formula, Term, Variable, polynomial
from regcli.design.view import View
from regcli.errors import DataError, UsageError, listing, nearest
from regcli.notes import Note
from regcli.options.fields import CLASSIFIERS, Options
from regcli.structs import struct

AUTO_DEGREES = range(1, 7)


@struct
class Request:
    """What one set of options asks for, before any row is seen."""

    options: Options
    roles: Roles
    named: Formula  # with no default predictor, power or product yet
    candidates: tuple[Variable, ...] | None  # for default predictors, if they are wanted

    @staticmethod
    def of(options: Options, roles: Roles) -> Request:
        wants_defaults = False

        def no_defaults() -> list[Variable]:
            nonlocal wants_defaults
            wants_defaults = True
            return []

        named = _formula(options, roles, no_defaults)
        targets = [target.column for target in named.targets]
        excluded = roles.names.several(options.exclude)
        for column in named.features:
            if column in targets or (column in excluded and options.formula):
                other_role = "the target" if column in targets else "excluded"
                raise UsageError(f"{column!r} cannot be both {other_role} and a predictor.")
        free = tuple(map(roles.variable, roles.free_columns((*targets, *excluded))))
        return Request(options, roles, named, free if wants_defaults else None)

    def formula(self, defaults: Sequence[Variable]) -> Formula:
        return _formula(self.options, self.roles, lambda: defaults)

    def mentioned(self) -> list[Variable]:
        """The candidates that the formula would use: `. - a` does not use a."""
        candidates = self.candidates or ()
        used = set(self.formula(candidates).variables if self.options.formula else candidates)
        return [variable for variable in candidates if variable in used]


def _formula(options: Options, roles: Roles, defaults: Callable[[], Sequence[Variable]]) -> Formula:
    targets = tuple(map(roles.variable, roles.names.several(options.target)))
    if options.formula:
        formula = parse_formula(options.formula, roles.variable, defaults)
        if targets and formula.targets and {t.column for t in targets} != {t.column for t in formula.targets}:
            raise UsageError("--target and the formula name different targets. Leave out one of them.")
        formula = replace(formula, targets=formula.targets or targets)
    else:
        taken = roles.names.several(options.exclude)
        named = [roles.variable(name) for name in roles.names.several(options.features) if name not in taken]
        formula = Formula(targets, tuple(map(Term.of, named if options.features else defaults())))
    if not formula.targets:
        raise UsageError(
            f"Say which column to explain, with --target or --formula. {nearest('', roles.names.columns)}"
        )
    if options.model in CLASSIFIERS:
        if any(target.function not in ("", CATEGORY) for target in formula.targets):
            raise UsageError(f"--model {options.model} predicts classes, so its target takes no function.")
        classes = [replace(target, function=CATEGORY, is_text=True) for target in formula.targets]
        formula = replace(formula, targets=tuple(classes))
    return replace(formula, intercept=formula.intercept and not options.no_intercept)


def default_predictors(
    view: View,
    profile: Profile,
    roles: Roles,
    targets: Sequence[Variable],
    candidates: Sequence[Variable],
    no_sum: NoSum,
) -> tuple[list[Variable], list[Note]]:
    reasons = {
        each.column: why for each in candidates if (why := reason_to_leave_out(each, profile, roles.kinds))
    }
    if len(reasons) == len(candidates):
        reasons = {column: reason for column, reason in reasons.items() if reason != COUNTER}
    usable = [variable for variable in candidates if variable.column not in reasons]
    leaks: list[Leak] = []
    for target in targets:
        found = find_leaks(view, profile, target, usable, no_sum)
        if len(sums := [leak for leak in found if leak.signs]) > 1:
            raise UsageError(
                f"The columns add up to {target.column} in more than one way: {sums[0]}; and {sums[1]}. "
                "Name the predictors with --features."
            )
        leaks += found
    honest = [variable for variable in usable if not any(variable.column in leak.columns for leak in leaks)]
    notes = left_out_notes(reasons)
    if not usable:
        why = " ".join(note.message for note in notes) or "It has no other column."
        raise DataError(
            f"{view.table.name} has no column to predict {listing(t.column for t in targets)} from. {why}"
        )
    return (honest, notes + [leak.note for leak in leaks]) if honest else (usable, notes)


def expanded(formula: Formula, options: Options, profile: Profile) -> tuple[Formula, list[Note]]:
    """With --degree and --interactions. A column has no more powers than its distinct values less one."""
    degree = AUTO_DEGREES[-1] if options.degree == "auto" else options.degree
    if degree == 1 and not options.interactions:
        return formula, []
    highest = {
        variable: 1
        if variable.is_category
        else max(1, min(degree, profile.number(variable.column).distinct - 1))
        for variable in formula.variables
    }
    capped = {each.column: top for each, top in highest.items() if top < degree and not each.is_category}
    details = listing((f"{column} ({top})" for column, top in capped.items()), most=12)
    message = f"Too few distinct values for degree {degree}, so the powers stop early in {details}."
    notes = [Note("degree_capped", message, tuple(capped))] if capped and options.degree != "auto" else []
    return formula.with_terms(polynomial(highest, max(degree, 2) if options.interactions else 1)), notes


def up_to_degree(formula: Formula, degree: int) -> Formula:
    """What `expanded` gives for a lower degree."""

    def fits(term: Term) -> bool:
        total = sum(power for _, power in term.factors)
        return total <= (degree if len(term.factors) == 1 else max(degree, 2))

    return formula.with_terms(filter(fits, formula.terms))
