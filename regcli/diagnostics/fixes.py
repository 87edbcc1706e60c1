"""Changes to the user's options that address a finding, and the command that makes them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from regcli.design.terms import Formula, Term, Variable
from regcli.diagnostics.subject import Subject
from regcli.errors import UsageError, listing
from regcli.options import Options
from regcli.options.rules import check_model

_SHORT_FORMULA = 4  # terms that are clearer spelt out than as a dot
_LEAST_SQUARES_ONLY = ("se", "cluster", "lags", "learning_rate", "batch_size", "epochs", "alpha", "l1_ratio")


def command(subject: Subject, *choices: Options | None) -> str | None:
    """The first of these sets of options that regcli would accept, as a command."""
    for options in filter(None, choices):
        try:
            check_model(options, 1)
        except UsageError:
            continue
        is_chosen_by_target = subject.options.model is None and options.model == subject.estimate.kind
        model = None if options.model == "ols" or is_chosen_by_target else options.model
        return options.but(model=model).command_line("diagnose", subject.file)
    return None


def changed(subject: Subject, **changes: Any) -> Options:
    """The user's options with some changes. The kind of model is filled in, so that rules can be checked."""
    return subject.options.but(**{"model": subject.estimate.kind, **changes})


def with_huber(subject: Subject) -> Options:
    options = subject.explicit if _chooses_terms(subject.options) else subject.options
    weights = None if options.weights == "auto" else options.weights
    return options.but(model="huber", solver="auto", weights=weights, **dict.fromkeys(_LEAST_SQUARES_ONLY))


def with_formula(subject: Subject, formula: Formula) -> Options:
    """Options that fit another formula, as short as the user's own way of naming terms allows."""
    options, old = subject.options, subject.formula
    added = [term for term in formula.terms if term not in old.terms]
    gone = [column for column in old.features if column not in formula.features]
    remaining = [term for term in old.terms if not any(each.column in gone for each in term.variables)]
    if options.formula or _chooses_terms(options) or {*remaining, *added} != set(formula.terms):
        return subject.explicit.but(formula=str(formula))
    if formula.terms and not added and formula.targets == old.targets:
        if options.features:
            return changed(subject, features=formula.features)
        return changed(subject, exclude=(*options.exclude, *gone))
    uses_defaults = not (options.features or gone or options.interactions) and options.degree == 1
    if uses_defaults and len(old.terms) > _SHORT_FORMULA:
        dotted = " + ".join([f"{formula.targets[0]} ~ .", *map(str, added)])
        return changed(subject, target=(), formula=dotted)
    return subject.explicit.but(formula=str(formula))


def _chooses_terms(options: Options) -> bool:
    return bool(options.select or options.max_vif or options.degree == "auto")


def steadier_target(subject: Subject) -> Variable | None:
    """The log or root of the target, where it has none yet and its values allow one."""
    (target,) = subject.formula.targets
    if target.function or (low := subject.profile.number(target.column).low) < 0:
        return None
    return Variable(target.column, "log" if low > 0 else "sqrt")


def with_steadier_target(subject: Subject) -> Options | None:
    target = steadier_target(subject)
    return with_formula(subject, subject.formula.for_target(target)) if target else None


def names_of(terms: Iterable[Term]) -> str:
    return listing(term.name for term in terms)
