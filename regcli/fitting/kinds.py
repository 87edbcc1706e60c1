"""Which kind of model a target calls for, and whether it allows the one asked for."""

from regcli.design.profile import Profile, sorted_levels
from regcli.design.terms import Formula, Variable
from regcli.errors import DataError, UsageError, listing
from regcli.limits import MAX_CLASSES
from regcli.options.fields import CLASSIFIERS, Options
from regcli.options.rules import check_model


def settled(options: Options, formula: Formula, profile: Profile) -> Options:
    """With the model's kind filled in, and checked against the other options."""
    kinds = [
        (_kind_for_classes if target.is_category else _kind_for_amounts)(options.model, target, profile)
        for target in formula.targets
    ]
    options = options.but(model=min(kinds, key=lambda kind: kind not in CLASSIFIERS))
    check_model(options, len(kinds))
    return options


def _kind_for_amounts(asked: str | None, target: Variable, profile: Profile) -> str:
    column, facts = target.column, profile.number(target.column)
    if facts.low == facts.high:
        raise _constant(column, f"{facts.low:g}")
    if asked == "poisson" and target.function:
        raise UsageError("--model poisson takes the log itself, so its target takes no function.")
    if asked == "poisson" and facts.low < 0:
        raise DataError(f"--model poisson needs counts, and {column!r} has a negative value, {facts.low:g}.")
    return asked or "ols"


def _kind_for_classes(asked: str | None, target: Variable, profile: Profile) -> str:
    column, labels = target.column, profile.labels[target.column]
    classes = sorted_levels(labels.counts)
    if asked not in (None, *CLASSIFIERS):
        raise UsageError(
            f"--model {asked} needs numbers, and {column!r} holds classes. Use --model logistic or softmax."
        )
    if labels.too_many or len(classes) > MAX_CLASSES:
        raise DataError(
            f"The target {column!r} has over {MAX_CLASSES} classes, which is the limit. "
            "Is it meant to be numbers?"
        )
    if len(classes) == 1:
        raise _constant(column, repr(classes[0]))
    if asked == "logistic" and len(classes) > 2:
        raise DataError(
            f"--model logistic needs two classes, and {column!r} has {listing(classes)}. Use --model softmax."
        )
    return asked or ("logistic" if len(classes) == 2 else "softmax")


def _constant(column: str, value: str) -> DataError:
    return DataError(f"The target {column!r} is constant, {value} in every row used: nothing to explain.")
