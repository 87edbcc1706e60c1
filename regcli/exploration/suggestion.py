"""A first `regcli fit` command, with the flags that the findings call for."""

from collections.abc import Sequence

from regcli.design.findings import likely_category_notes, sentinel
from regcli.design.leaks import Leak
from regcli.design.terms import quoted
from regcli.exploration.findings import complete_rows, logged, unreadable
from regcli.exploration.relations import Bearing
from regcli.exploration.survey import Survey
from regcli.options import Options
from regcli.report.explore import Relation

WORTH_A_CATEGORY = 0.01  # the R² that its levels must add to a straight line
ROWS_A_COEFFICIENT = 2  # with fewer, least squares is mostly noise
EVENTS_A_COEFFICIENT = 10  # with fewer, classes are apt to separate
FEWEST_KEPT = 0.8  # of the rows; if missing values leave fewer, they are filled
FEWEST_A_LEVEL = 5
NEARLY_SEPARATES = 0.8  # a relation so strong that the classes may not overlap
MOST_NAMED = 5


def likely_target(survey: Survey) -> str | None:
    """People put what they want to explain last."""
    usable = [name for name in survey.variables if name not in survey.reasons]
    return next(
        (name for name in reversed(usable) if name in survey.shapes or survey.distinct[name][0] == 2), None
    )


def fit_command(survey: Survey, bearing: Bearing, leaks: Sequence[Leak], options: Options) -> str | None:
    """None where nothing is left to predict from."""
    target, table = bearing.target.name, survey.view.table
    # Of several stray cells only the first is known, so --na might not mend their column.
    strays = {name: stray.cell for name, stray in table.strays.items() if stray.count == 1 or name == target}
    broken = [name for name in unreadable(survey) if name not in strays and name not in survey.reasons]
    leaking = {name for leak in leaks for name in leak.columns}
    usable = [
        each.name for each in bearing.relations if each.name not in {*broken, *leaking, *survey.reasons}
    ]
    if not usable or target in broken:
        return None
    if options.features or sum(bool(leak.signs) for leak in leaks) > 1:
        usable = usable if options.features else usable[:MOST_NAMED]
        options = options.but(features=tuple(usable), exclude=())
    else:
        options = options.but(exclude=(*options.exclude, *broken))
    used = [name for name in survey.variables if name in {target, *usable}]
    codes = {sentinel(survey.shapes[name].facts) for name in used if name in survey.shapes} - {None}
    markers = [strays[name] for name in used if name in strays]
    markers += [] if options.keep_sentinels else sorted(f"{code:g}" for code in codes)
    categories = _better_as_categories(survey, bearing, [name for name in used if name != target])
    options = options.but(
        target=(target,),
        na=tuple(dict.fromkeys((*options.na, *markers))),
        categorical=(*options.categorical, *categories),
        missing="median"
        if complete_rows(survey, used) < FEWEST_KEPT * survey.profile.filled(target)
        else None,
    )
    width = sum(
        survey.distinct[name][0] - 1 if name in (*survey.profile.labels, *categories) else 1
        for name in usable
    )
    return _with_model(options, survey, bearing, usable, width).command_line("fit", table.name)


def _better_as_categories(survey: Survey, bearing: Bearing, names: Sequence[str]) -> list[str]:
    lines = {each.name: each.pearson for each in bearing.relations if each.pearson is not None}
    notes = likely_category_notes(
        survey.profile, [name for name in names if name in lines and name in bearing.moments]
    )
    likely = [
        name
        for note in notes
        for name in note.columns
        if survey.groupings[name].counts.min() >= FEWEST_A_LEVEL
    ]
    return [
        name
        for name in likely
        if bearing.moments[name].correlation_ratio() ** 2 > lines[name] ** 2 + WORTH_A_CATEGORY
    ]


def _with_model(
    options: Options, survey: Survey, bearing: Bearing, usable: Sequence[str], width: int
) -> Options:
    target = bearing.target.name
    if grouping := bearing.target.classes:
        kind = "logistic" if len(grouping.levels) == 2 else "softmax"
        is_crowded = grouping.counts.min() < EVENTS_A_COEFFICIENT * width
        is_crowded = is_crowded or any(
            _may_separate(bearing, each) for each in bearing.relations if each.name in usable
        )
        return options.but(model=kind, alpha="auto" if is_crowded else None)
    if survey.profile.filled(target) < ROWS_A_COEFFICIENT * (width + 1):
        options = options.but(model="ridge")
    if log := logged(survey, target):
        right = " + ".join(map(quoted, options.features)) or "."
        return options.but(formula=f"{log} ~ {right}", target=(), features=())
    return options


def _may_separate(bearing: Bearing, relation: Relation) -> bool:
    """A level that lacks a class, a class at one value of a number, or a very strong relation."""
    if (table := bearing.tables.get(relation.name)) is not None:
        fewest_levels = len(table) if relation.measure == "V" else 2
        if (table > 0).sum(axis=0).min() < fewest_levels:
            return True
    return relation.strength > NEARLY_SEPARATES
