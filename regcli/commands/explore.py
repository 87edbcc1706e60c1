"""`explore`: the first look at a table."""

from typing import Any

from regcli.data.table import Table, open_table
from regcli.design.holdout import hold_out
from regcli.design.preparation import Recoding, learn_spellings
from regcli.design.profile import profile_of
from regcli.design.roles import Roles, select_columns
from regcli.design.view import View
from regcli.errors import UsageError
from regcli.exploration import columns
from regcli.exploration.figures import Gallery
from regcli.exploration.findings import findings, leaks_of
from regcli.exploration.relations import Bearing, Correlations, Target
from regcli.exploration.suggestion import fit_command, likely_target
from regcli.exploration.survey import Survey
from regcli.notes import Note
from regcli.options import Options
from regcli.report.base import RowCounts
from regcli.report.explore import ExploreReport


def explore(data: Any, options: Options) -> ExploreReport:
    with open_table(data, options.reading, options.resources) as table:
        table.retain()
        return table.attempt(lambda: _explore(table, options))


def _explore(table: Table, options: Options) -> ExploreReport:
    roles = Roles.of(table, options)
    named, *others = roles.names.several(options.target) or [None]
    if others:
        raise UsageError("explore takes one --target. Run it for each, or leave the flag out.")
    survey = _survey(table, roles, named, options)
    # With no target named, a likely one serves the leak search and the suggested command alone.
    name = named or likely_target(survey)
    target = Target.of(survey, name) if name else None
    correlations = Correlations.of(survey, target)
    bearing = Bearing.of(survey, target, correlations) if target else None
    leaks = leaks_of(survey, target.name) if target else []
    pairs, shown = correlations.strongest(), bearing if named else None
    notes = [*table.notes, *findings(survey, named, leaks, pairs, options)]
    if named and not target:
        message = f"{named} has one value only, or is text with too many, so nothing is set against it."
        notes.insert(0, Note("unusable_target", message, (named,)))
    read, used = table.row_count or 0, survey.profile.rows
    return ExploreReport(
        file=table.name,
        rows=RowCounts(read, used, read - used),
        notes=tuple(notes),
        target=named,
        event=shown.target.event if shown else None,
        columns=columns.summaries(survey, shown),
        head=columns.head(survey),
        correlations=tuple(pairs),
        relations=tuple(shown.relations) if shown else (),
        sample=survey.sample.size if survey.is_sampled else None,
        fit_command=fit_command(survey, bearing, leaks, options) if bearing else None,
        figures=Gallery(survey, correlations, shown).figures() if options.wants_figures else (),
    )


def _survey(table: Table, roles: Roles, target: str | None, options: Options) -> Survey:
    excluded = set(roles.names.several(options.exclude))
    chosen = set(roles.names.several(options.features) or table.columns) - excluded
    variables = [
        roles.variable(name) for name in table.columns if name in chosen or name in (target, roles.time)
    ]
    if not variables:
        raise UsageError(f"--exclude leaves no column of {table.name} to explore.")
    select_columns(table, variables, roles)
    view = View(table)
    labels = [variable.column for variable in variables if variable.is_category]
    spellings = learn_spellings(view, labels) if options.fold_case else {}
    recoding = Recoding(roles.maps, spellings, (target,) if target else ())
    view = view.then(recoding.apply)
    if options.dedupe:
        compared = [name for name in table.columns if name not in excluded]
        view = view.only(hold_out(view, roles, recoding, compared, options).train)
    return Survey.of(view, roles, profile_of(view), variables, options.seed)
