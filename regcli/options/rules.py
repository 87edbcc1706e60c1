"""Which options go together. A trait is a flag, or a flag with its value."""

from collections.abc import Collection, Iterable
from typing import Any

from regcli.errors import UsageError, either
from regcli.options.fields import (
    CLASSIFIERS,
    DESCENTS,
    ERRORS,
    FLAGS,
    GENERALISED,
    MODELS,
    PENALISED,
    ROBUST,
    Options,
    flag_name,
)

SEVERAL_TARGETS = "several targets"

Need = tuple[str, tuple[str, ...]]  # this needs any of these


def _each(flag: str, values: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{flag} {value}" for value in values)


def _models_but(*kinds: str) -> tuple[str, ...]:
    return _each("--model", [kind for kind in MODELS if kind not in kinds])


_PENALTY = (*_each("--model", PENALISED), "--alpha")
_ROBUST_MODELS = _each("--model", ROBUST)
_DESCENTS = _each("--solver", DESCENTS)
_STEPWISE = _each("--select", ("stepwise", "forward", "backward"))
_CHOOSING = ("--select", "--max-vif", "--degree auto")
_TRAINING_GROUPS = ("Terms", "Model", "Solver", "Selection", "Preparing")
_DEFINING = (
    *(
        flag_name(name)
        for name, flag in FLAGS.items()
        if flag.group in _TRAINING_GROUPS and name != "model_file"
    ),
    *("--target", "--features", "--exclude", "--categorical", "--reference", "--formula", "--weights"),
    *("--exposure", "--test-size", "--test", "--cv", "--group", "--se"),
)
_ONE_MACHINE = (
    *_ROBUST_MODELS,
    *_DESCENTS,
    *("--test-size", "--dedupe", "--residuals", "--missing mode"),
)

# (any of these, with any of these, why not)
CONFLICTS: tuple[tuple[tuple[str, ...], tuple[str, ...], str], ...] = (
    (("--model-file",), _DEFINING, "a saved model is used as it was fitted"),
    (("--formula",), ("--features", "--degree", "--interactions"), "the formula alone names the terms"),
    (("--test",), ("--test-size",), "there is one test set"),
    (("--group",), ("--time",), "rows are held out either by group or by time"),
    (("--cv loo",), ("--time",), "leaving one row out trains on its future; use --cv 10"),
    (("--cluster",), _each("--se", set(ERRORS) - {"cluster"}), "it asks for --se cluster"),
    (("--lags",), _each("--se", set(ERRORS) - {"hac"}), "it asks for --se hac"),
    (_PENALTY, ("--se",), "a penalised fit has no standard errors"),
    (_PENALTY, ("--no-intercept",), "the penalty is on centred columns, beside a free intercept"),
    (_PENALTY, _STEPWISE, "a penalised fit has no AIC or BIC; --model lasso selects by itself"),
    (_PENALTY, ("--solver",), "penalised fits have one solver"),
    (_ROBUST_MODELS, ("--se", "--solver"), "that model has a method of its own"),
    (_ROBUST_MODELS, _STEPWISE, "that model has no AIC or BIC; use --select rfe"),
    (
        ("--model theil-sen",),
        ("--weights", "--degree", "--interactions", "--no-intercept", *_CHOOSING),
        "Theil-Sen fits one unweighted straight line; use --model huber or lad",
    ),
    (("--weights auto",), _models_but("ols"), "weights are estimated for least squares only"),
    (("--weights auto",), ("--solver", *_CHOOSING), "the weights belong to one fixed, exact fit"),
    (_each("--solver", ("qr", "normal")), _each("--model", GENERALISED), "it solves least squares only"),
    (_DESCENTS, _each("--model", ("softmax", "poisson")), "descent fits linear and logistic models"),
    (_DESCENTS, ("--se", *_CHOOSING), "that needs the exact solver"),
    (("--model softmax",), _each("--se", ("hc2", "hc3")), "use --se hc0, hc1, hac or cluster"),
    ((SEVERAL_TARGETS,), _each("--model", CLASSIFIERS), "fit each class column on its own"),
    ((SEVERAL_TARGETS,), (*_CHOOSING, "--by"), "run it for each target on its own"),
    (("--by",), ("--save", "--test", "--fail-on"), "fit the group on its own, or put it in the formula"),
    (("--scheduler",), _ONE_MACHINE, "it keeps rows on one machine"),
)

NEEDS: tuple[Need, ...] = (
    ("--alpha", _each("--model", (*PENALISED, *GENERALISED))),
    ("--l1-ratio", _each("--model", ("elasticnet", *GENERALISED))),
    ("--l1-ratio", ("--alpha", "--model elasticnet")),
    ("--quantile", ("--model quantile",)),
    ("--exposure", ("--model poisson",)),
    ("--learning-rate", _DESCENTS),
    ("--epochs", _DESCENTS),
    ("--batch-size", ("--solver minibatch",)),
    ("--se cluster", ("--cluster",)),
    ("--criterion", _STEPWISE),
    ("--keep", ("--select rfe",)),
    ("--ignore", ("--fail-on",)),
    ("--test-output", ("--test-size",)),
)

# The same for one command. A spec file may hold these for another, so they apply to typed options alone.
COMMAND_NEEDS: dict[str, tuple[Need, ...]] = {
    "clean": (("--reference", ("--dummies",)), ("--group", ("--test-size",)), ("--time", ("--test-size",))),
    "predict": (("--level", ("--interval",)),),
}


def traits(options: Options, targets: int = 1) -> set[str]:
    settings: list[tuple[str, Any]] = [*options.given()]
    settings += [(name, value) for name, values in options.lists.items() for value in values]
    found = {flag_name(name) for name, _ in settings}
    found |= {f"{flag_name(name)} {value}" for name, value in settings if isinstance(value, str)}
    return found | ({SEVERAL_TARGETS} if targets > 1 else set())


def check_combination(command: str, options: Options, typed: Collection[str]) -> None:
    """What can be refused before the file is read, when the target's type is still unknown."""
    present = traits(options)
    # Among compare's candidates, a pair that cannot go together fails that candidate alone.
    _refuse_conflicts(present if "--model-file" in present else traits(options.but(lists={})))
    if not options.candidates:
        _refuse_unmet(present if "--model" in present else present | set(_each("--model", CLASSIFIERS)))
    typed_flags = set(map(flag_name, typed))
    _refuse_unmet(present, [rule for rule in COMMAND_NEEDS.get(command, ()) if rule[0] in typed_flags])
    if command == "clean" and options.test_size and not options.test_output:
        raise UsageError("--test-size needs --test-output PATH, so that the held-out rows are not lost.")


def check_model(options: Options, targets: int) -> None:
    """The same for one model, once its kind is settled."""
    present = traits(options, targets)
    _refuse_conflicts(present)
    _refuse_unmet(present)


def without_unmet(options: Options) -> Options:
    """For one of compare's candidates: less the options that are meant for the others."""
    unmet = [trait.removeprefix("--").replace("-", "_") for trait, _ in _unmet(traits(options))]
    return options.but(**{name: None for name in unmet if name in FLAGS and name != "exposure"})


def _refuse_conflicts(present: set[str]) -> None:
    for these, those, reason in CONFLICTS:
        first, second = sorted(present.intersection(these)), sorted(present.intersection(those))
        if first and second:
            raise UsageError(f"Cannot combine {first[0]} with {second[0]}: {reason}.")


def _unmet(present: set[str], needs: Iterable[Need] = NEEDS) -> list[Need]:
    return [(trait, needed) for trait, needed in needs if trait in present and present.isdisjoint(needed)]


def _refuse_unmet(present: set[str], needs: Iterable[Need] = NEEDS) -> None:
    for trait, (first, *others) in _unmet(present, needs):
        same_flag = first.split()[0] + " "
        raise UsageError(
            f"{trait} needs {either([first, *(each.removeprefix(same_flag) for each in others)])}."
        )
