"""The candidates that a call to `compare` names, or a sensible set for its target."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from regcli.data.table import Table
from regcli.design.defaults import Request
from regcli.design.profile import Profile, profile_of
from regcli.design.roles import Roles, select_columns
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
    target, predictors = request.named.targets[0], request.mentioned() or request.named.variables
    select_columns(table, (target, *predictors), request.roles)
    head = profile_of(View(table).head())
    facts = None if target.is_category else head.number(target.column)
    is_binary = facts is not None and set(facts.details.counts or ()) == {0, 1}
    plain: dict[str, Any] = {"model": "logistic"} if is_binary else {} if facts is None else {"model": "ols"}
    tries = {"degree 1": plain}
    if any(
        not each.is_category and head.number(each.column).distinct > 2
        for each in predictors
        if request.roles.kinds[each.column] != "date"
    ):
        tries |= {
            f"degree {degree}": {**plain, "degree": degree}
            for degree in ((2, 3) if plain.get("model") == "ols" else (2,))
        }
    if 1 < len(predictors) <= _MOST_TO_CROSS and not shared.interactions and _has_few_levels(head):
        tries["interactions"] = {**plain, "interactions": True}
    if plain.get("model") == "ols":
        tries |= {kind: {"model": kind} for kind in ("ridge", "lasso", "huber")}
        tries |= {"poisson": {"model": "poisson"}} if facts and facts.details.whole and facts.low >= 0 else {}
    else:
        tries["penalised"] = {**plain, "alpha": shared.alpha or "auto"}
    for name, own in tries.items():
        if _goes_together(_applied(shared, {"model": CLASSIFIERS[0], **own})):
            yield name, own


def _has_few_levels(head: Profile) -> bool:
    return all(0 < len(facts.counts) <= _MOST_TO_CROSS for facts in head.labels.values())


def _goes_together(options: Options) -> bool:
    try:
        check_model(options, 1)
    except UsageError:
        return False
    return True
