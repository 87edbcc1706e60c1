"""How evidence and size become a status, and a change of options becomes a command."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from regcli.design.terms import Formula, Term, Variable
from regcli.diagnostics.subject import Subject
from regcli.errors import UsageError, listing
from regcli.options import Options
from regcli.options.rules import check_model
from regcli.report.diagnose import Check, Status

# Four checks can raise a false alarm, and they share the usual 5% and 1%.
WARN_P = 0.05 / 4
FAIL_P = 0.01 / 4
SEVERITY: Mapping[Status, int] = {"skipped": 0, "pass": 1, "note": 2, "warn": 3, "fail": 4}


@dataclass(frozen=True)
class Floors:
    """The sizes from which a fault matters. With a large file any test is significant, so size must count too."""

    warn: float
    fail: float

    def status(self, p_value: float, size: float) -> Status:
        if p_value < FAIL_P and size >= self.fail:
            return "fail"
        return "warn" if p_value < WARN_P and size >= self.warn else "pass"


def worst(statuses: Sequence[Status]) -> Status:
    return max(statuses, key=SEVERITY.__getitem__)


def at_most(status: Status, ceiling: Status) -> Status:
    return min(status, ceiling, key=SEVERITY.__getitem__)


def skipped(check: str, reason: str) -> Check:
    return Check(id=check, status="skipped", message=reason)


def command(subject: Subject, *choices: Options | None) -> str | None:
    """The first of these sets of options that regcli would accept, as a command."""
    for options in filter(None, choices):
        try:
            check_model(options, 1)
        except UsageError:
            continue
        is_default = options.model in ("ols", None) or (
            subject.formula.targets[0].is_category and subject.options.model is None
        )
        return options.but(model=None if is_default else options.model).command_line("diagnose", subject.file)
    return None


def changed(subject: Subject, **changes: Any) -> Options:
    """The user's options with some changes. The kind of model is settled, so that rules can be checked."""
    return subject.options.but(**{"model": subject.estimate.kind, **changes})


def with_formula(subject: Subject, formula: Formula) -> Options:
    """Options that fit another formula, as short as the user's own way of naming terms allows."""
    options, old = subject.options, subject.formula
    is_chosen = options.select or options.max_vif or options.degree == "auto"
    added = [term for term in formula.terms if term not in old.terms]
    gone = [column for column in old.features if column not in formula.features]
    remaining = [term for term in old.terms if not any(each.column in gone for each in term.variables)]
    if not (is_chosen or options.formula) and {*remaining, *added} == set(formula.terms):
        if not added and formula.targets == old.targets:
            named = (
                {"features": formula.features} if options.features else {"exclude": (*options.exclude, *gone)}
            )
            return changed(subject, **named)
        if (
            not (options.features or gone or options.interactions)
            and options.degree == 1
            and len(old.terms) > 4
        ):
            return changed(
                subject, target=(), formula=" + ".join([f"{formula.targets[0]} ~ .", *map(str, added)])
            )
    return subject.explicit.but(formula=str(formula))


def with_target_function(subject: Subject) -> tuple[str, Options] | None:
    """The log or root of the target, where it has none yet and its values allow one."""
    target = subject.formula.targets[0]
    if target.function or not subject.is_linear or (low := subject.profile.number(target.column).low) < 0:
        return None
    new = Variable(target.column, "log" if low > 0 else "sqrt")
    return new.name, with_formula(subject, subject.formula.for_target(new))


def names_of(terms: Sequence[Term]) -> str:
    return listing(term.name for term in terms)


def verdict(checks: Sequence[Check]) -> str:
    def named(status: Status) -> str:
        return listing(check.id.replace("_", " ") for check in checks if check.status == status)

    if failed := named("fail"):
        return f"Do not trust this model as it stands: it fails on {failed}."
    if warned := named("warn"):
        return f"Use this model with care: see {warned}."
    if sum(check.status == "skipped" for check in checks) >= len(checks) - 1:
        return "Too little could be checked to say whether to trust this model."
    return "No problem was detected that should stop you using this model."
