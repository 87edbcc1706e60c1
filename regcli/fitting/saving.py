"""Between fits and saved models: making one, and finding the rows of a new table that it can be scored on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from regcli.data.table import Table, open_table
from regcli.design.names import ColumnNames
from regcli.design.profile import Profile, profile_of
from regcli.design.terms import Formula, Variable
from regcli.design.view import View
from regcli.errors import DataError
from regcli.fitting.plan import usable_rows
from regcli.fitting.study import Study, refuse_unsound
from regcli.fitting.validation import Trained
from regcli.model import Model
from regcli.options.fields import FLAGS, Options
from regcli.structs import struct

_SAVED_GROUPS = ("Column spec", "Model", "Solver", "Inference", "Preparing")


def explicit_options(fits: Sequence[Trained]) -> Options:
    """Options that name the fitted terms outright, whatever chose them."""
    formula = fits[0].formula
    targets = tuple(fit.formula.targets[0] for fit in fits)
    unset: dict[str, Any] = dict.fromkeys(("select", "criterion", "keep", "max_vif"))
    return fits[0].options.but(
        formula=str(Formula(targets, formula.terms, formula.intercept)),
        target=(), features=(), exclude=(), degree=1, interactions=False, no_intercept=False, **unset,
    )  # fmt: skip


def model_of(study: Study, fits: Sequence[Trained]) -> Model:
    training, formula = fits[0].training, fits[0].formula
    roles, profile = training.setup.roles, training.book.prepared.profile
    targets = [fit.formula.targets[0].column for fit in fits]
    columns = [*targets, *formula.features, *filter(None, (roles.weights, roles.exposure))]
    numbers = {each.column: profile.number(each.column) for each in formula.variables if not each.is_category}
    kinds = {column: roles.kinds[column] for column in columns}
    reads_dates = roles.time or "date" in kinds.values()
    also_saved = ("na", "keep_sentinels", "time", *(["date_format"] if reads_dates else []))
    options = {
        name: value
        for name, value in explicit_options(fits).given()
        if (FLAGS[name].group in _SAVED_GROUPS and name != "spec") or name in also_saved
    }
    return Model(
        equations=tuple(fit.equation for fit in fits),
        recoding=study.recoding.limited_to(columns),
        adjustment=training.adjustment.limited_to(formula.features),
        kinds=kinds,
        decimal_commas=study.table.has_decimal_commas(columns),
        ranges={column: (facts.low, facts.high) for column, facts in numbers.items()},
        weights=roles.weights,
        exposure=roles.exposure,
        options=options,
    )


@contextmanager
def open_for(models: Sequence[Model], data: Any, options: Options) -> Iterator[Table]:
    """A table, read in the light of the training files: a few new rows prove little of their own spelling."""
    tokens = (*options.na, *(str(token) for model in models for token in model.options.get("na", ())))
    formats = {str(saved) for model in models if (saved := model.options.get("date_format"))}
    date_format = options.date_format or (formats.pop() if len(formats) == 1 else None)
    reading = options.but(na=tuple(dict.fromkeys(tokens)), date_format=date_format).reading
    with open_table(data, reading, options.resources) as table:
        if any(model.decimal_commas for model in models):
            table.presume_no_decimal_mark()
        yield table


@struct
class Scorable:
    view: View  # adjusted, with every column that scoring needs
    weights: str | None
    whole: Profile
    profile: Profile


def scorable_rows(model: Model, table: Table, options: Options, also: tuple[Variable, ...] = ()) -> Scorable:
    """The weights are used if the table has them."""
    names = ColumnNames(table.columns, table.name)
    weights = model.weights if model.weights and model.weights in names else None
    needed = (*model.formula.targets, *([Variable(weights)] if weights else []))
    table.retain()
    view = model.view_of(table, (*needed, *also))
    whole, columns = profile_of(view), [each.column for each in (*model.inputs, *needed)]
    keeps = options.keep_sentinels or bool(model.options.get("keep_sentinels"))
    refuse_unsound(table, whole, columns, options.but(keep_sentinels=keeps))
    view = usable_rows(view.then(model.adjustment.apply), columns, weights, model.exposure)
    profile = profile_of(view)
    if not profile.rows:
        raise DataError(f"{table.name} has no row with a value in every column that the model uses.")
    return Scorable(view, weights, whole, profile)
