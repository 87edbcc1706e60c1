"""The kinds of panel in `explore`'s figures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regcli.arrays import Floats
from regcli.design.preparation import iqr_fences
from regcli.exploration.groups import Grouping
from regcli.exploration.relations import Bearing, Target
from regcli.exploration.shapes import standardised
from regcli.exploration.survey import Survey
from regcli.figures import cloud, smoother
from regcli.numerics.association import GroupMoments
from regcli.numerics.binning import cell_of, even_edges, finite_pairs
from regcli.report.charts import Axis, Bars, Boxes, Layer, Line, Panel

MOST_LEVELS = 12
MOST_STACKED = 6  # more colours than this cannot be told apart in a thin bar
MOST_OUTLIERS = 60  # dots beside one box
MOST_PERIODS, ROWS_A_PERIOD = 100, 15


def axis(survey: Survey, name: str, labelled: bool = True) -> Axis:
    return Axis(name * labelled, "date" if survey.types[name] == "date" else "linear")


def histogram(survey: Survey, name: str) -> Panel:
    edges, counts = survey.shapes[name].edges, survey.shapes[name].counts
    bars = Bars(
        (edges[:-1] + edges[1:]) / 2,
        counts,
        thickness=(edges[1] - edges[0]) * (0.85 if name in survey.groupings else 1),
    )
    return Panel(name, axis(survey, name, labelled=False), Axis(), [bars])


def count_bars(grouping: Grouping) -> Panel:
    codes = grouping.commonest(MOST_LEVELS)
    bars = Bars(np.arange(len(codes)), grouping.counts[codes], horizontal=True)
    return _by_level(grouping, Axis(), [bars])


def standardised_boxes(survey: Survey, names: Sequence[str]) -> Panel:
    summaries, outliers = [], []
    for name in names:
        shape = survey.shapes[name]
        (low, high), facts = shape.whiskers, shape.facts
        values = np.append(survey.sample.numbers(name), [facts.low, facts.high])
        summaries.append(standardised(np.array([low, *shape.quartiles, high]), facts))
        outliers.append(standardised(_beyond(values, low, high), facts))
    return Panel(
        "",
        Axis("Standard deviations from the mean"),
        Axis(names=names),
        [Boxes(np.array(summaries), outliers)],
    )


def boxes_by_level(survey: Survey, grouping: Grouping, name: str) -> Panel:
    codes, values = grouping.codes(survey.sample), survey.sample.numbers(name)
    groups = [values[(codes == code) & ~np.isnan(values)] for code in grouping.commonest(MOST_LEVELS)]
    summaries = np.array([_box(group) for group in groups])
    outliers = [_beyond(group, box[0], box[-1]) for group, box in zip(groups, summaries, strict=True)]
    return _by_level(grouping, Axis(name), [Boxes(summaries, outliers)])


def stacked_bars(rows: Grouping, parts: Grouping, table: Floats) -> Panel:
    table, shown = table[rows.commonest(MOST_LEVELS)], parts.commonest(MOST_STACKED)
    counts = {parts.levels[code]: table[:, code] for code in shown}
    if len(shown) < len(parts.levels):
        counts["(others)"] = np.delete(table, shown, axis=1).sum(axis=1)
    shares = 100 * np.array(list(counts.values())) / np.maximum(table.sum(axis=1), 1)
    bars = [
        Bars(
            np.arange(len(table)),
            share,
            horizontal=True,
            base=shares[:tone].sum(axis=0),
            tone=tone,
            label=label,
        )
        for tone, (label, share) in enumerate(zip(counts, shares, strict=True))
    ]
    return _by_level(rows, Axis(f"{parts.name}, % of rows"), bars)


def target_by_number(survey: Survey, bearing: Bearing, name: str) -> Panel:
    if classes := bearing.target.classes:
        return replace(boxes_by_level(survey, classes, name), title=name, x=Axis())
    x, y = survey.sample.numbers(name), bearing.target.values(survey.sample)
    if grouping := survey.groupings.get(name):
        trend: Line | None = Line(*_group_means(grouping.codes(survey.sample), x, y), marked=True)
    else:
        trend = smoother(x, y)
    strength = "".join(f" (r = {each.pearson:z.2f})" for each in bearing.relations if each.name == name)
    return Panel(name + strength, Axis(), Axis(), [*cloud(x, y), *filter(None, [trend])])


def target_by_level(survey: Survey, bearing: Bearing, name: str) -> Panel:
    if classes := bearing.target.classes:
        return stacked_bars(survey.groupings[name], classes, bearing.tables[name])
    return boxes_by_level(survey, survey.groupings[name], bearing.target.name)


def pair_grid(survey: Survey, names: Sequence[str]) -> list[Panel]:
    """The half above the diagonal would repeat the half below, and is left blank."""

    def panel(y: str, x: str) -> Panel:
        if x == y:
            return replace(histogram(survey, x), title="", x=Axis(x), y=Axis("Rows"))
        is_below = names.index(x) < names.index(y)
        return Panel("", Axis(x), Axis(y), cloud(*survey.sample.block([x, y])) if is_below else [])

    return [panel(y, x) for y in names for x in names]


def over_time(survey: Survey, time: str, target: Target) -> Panel:
    x, y = finite_pairs(survey.sample.numbers(time), target.values(survey.sample))
    if not target.classes:
        return Panel("", axis(survey, time), Axis(target.name), [*cloud(x, y), Line(*_period_means(x, y))])
    lines = [
        Line(*_period_means(x, 100.0 * (y == code)), tone=tone, label=target.classes.levels[code])
        for tone, code in enumerate(target.classes.commonest(MOST_STACKED))
    ]
    return Panel("", axis(survey, time), Axis(f"{target.name}, % of rows"), lines)


def _by_level(grouping: Grouping, x: Axis, layers: Sequence[Layer]) -> Panel:
    names = [grouping.levels[code] for code in grouping.commonest(MOST_LEVELS)]
    some = f" ({len(names)} of {len(grouping.levels):,})" if len(names) < len(grouping.levels) else ""
    return Panel(grouping.name + some, x, Axis(names=names), layers)


def _box(values: Floats) -> Floats:
    if not len(values):
        return np.full(5, np.nan)
    quartiles = np.quantile(values, [0.25, 0.5, 0.75])
    low, high = iqr_fences(quartiles[0], quartiles[2])
    return np.array([values[values >= low].min(), *quartiles, values[values <= high].max()])


def _beyond(values: Floats, low: float, high: float) -> Floats:
    """Thinned evenly, and always with the two extremes."""
    outside = np.unique(values[(values < low) | (values > high)])
    return outside[np.linspace(0, len(outside) - 1, min(len(outside), MOST_OUTLIERS)).astype(int)]


def _period_means(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    periods = int(np.clip(len(x) // ROWS_A_PERIOD, 1, MOST_PERIODS))
    return _group_means(cell_of(x, even_edges(x.min(), x.max(), periods)), x, y) if len(x) else (x, y)


def _group_means(codes: Floats, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    codes = np.where(np.isnan(y), -1, codes)
    across, up = (GroupMoments.of(codes, codes.max(initial=0) + 1, values) for values in (x, y))
    return across.means[across.counts > 0], up.means[up.counts > 0]
