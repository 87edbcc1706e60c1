"""The candidates that a call to `compare` names, or a sensible set for its target."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from regcli.data.table import Table
from regcli.design.defaults import Request
from regcli.design.findings import reason_to_leave_out
from regcli.design.profile import Profile, profile_of
from regcli.design.roles import Roles, select_columns
from regcli.design.terms import Variable
from regcli.design.view import View
from regcli.errors import UsageError
from regcli.options.fields import CLASSIFIERS, Options
from regcli.options.loading import overlaid, with_implied
from regcli.options.rules import check_model, without_unmet

MOST_CANDIDATES = 200
_MOST_TO_CROSS = 8  # columns, and levels of each, for the default set to try their products


def candidate_options(table: Table, options: Options) -> dict[str, Options]:
    """By name."""
    shared = options.but(lists={}, candidates={})
    single = {name: values[0] for name, values in options.lists.items() if len(values) == 1}
    settings = {name: overlaid(single, own) for name, own in options.candidates.items()}
    if options.lists and (len(single) < len(options.lists) or not settings):
        for values in itertools.islice(itertools.product(*options.lists.values()), MOST_CANDIDATES + 1):
            own = dict(zip(options.lists, values, strict=True))
            varied = {name: value for name, value in own.items() if name not in single}
            settings[_name(varied or own)] = own
    if len(settings) > MOST_CANDIDATES:
        raise UsageError(f"That is over {MOST_CANDIDATES} candidates, which is the limit. Shorten the lists.")
    return {name: _applied(shared, own) for name, own in (settings or dict(_defaults(table, shared))).items()}


def _name(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"degree {value}" if name == "degree" else str(value) for name, value in settings.items()
    )


def _applied(shared: Options, own: Mapping[str, Any]) -> Options:
    if "formula" in own:
        shared = shared.but(features=(), interactions=False)
    options = with_implied(shared.but(**own))
    # A text target's kind of model is not known yet, and may be what a penalty is meant for.
    return without_unmet(options) if options.model else options


def _defaults(table: Table, shared: Options) -> Iterator[tuple[str, dict[str, Any]]]:
    request = Request.of(shared, Roles.of(table, shared))
    target, offered = request.named.targets[0], request.mentioned()
    select_columns(table, (target, *offered, *request.named.variables), request.roles)
    profile = profile_of(View(table))
    usable = (each for each in offered if not reason_to_leave_out(each, profile, request.roles.kinds))
    predictors = [*request.named.variables, *usable]
    plain = _plain_model(target, profile)
    is_linear = plain.get("model") == "ols"
    tries = {"degree 1": plain}
    if any(not each.is_category and profile.number(each.column).distinct > 2 for each in predictors):
        tries |= {
            f"degree {degree}": {**plain, "degree": degree} for degree in ((2, 3) if is_linear else (2,))
        }
    if not shared.interactions and _are_few(predictors, profile):
        tries["interactions"] = {**plain, "interactions": True}
    if is_linear:
        facts = profile.number(target.column)
        counts = ("poisson",) if facts.details.whole and facts.low >= 0 else ()
        tries |= {kind: {"model": kind} for kind in ("ridge", "lasso", "huber", *counts)}
    else:
        tries["penalised"] = {**plain, "alpha": shared.alpha or "auto", "l1_ratio": shared.l1_ratio or 0.0}
    for name, own in tries.items():
        if _goes_together(_applied(shared, {"model": CLASSIFIERS[0], **own})):
            yield name, own


def _plain_model(target: Variable, profile: Profile) -> dict[str, Any]:
    """A text target chooses its own."""
    if target.is_category:
        return {}
    is_binary = set(profile.number(target.column).details.counts or ()) == {0, 1}
    return {"model": "logistic" if is_binary else "ols"}


def _are_few(predictors: Sequence[Variable], profile: Profile) -> bool:
    levels = (len(profile.labels[each.column].counts) for each in predictors if each.is_category)
    return 1 < len(predictors) <= _MOST_TO_CROSS and all(0 < count <= _MOST_TO_CROSS for count in levels)


def _goes_together(options: Options) -> bool:
    try:
        check_model(options, 1)
    except UsageError:
        return False
    return True
