"""Which figures `explore` draws, and of which columns when there are too many for all."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from regcli.exploration import panels
from regcli.exploration.relations import Bearing, Correlations, cross_tables
from regcli.exploration.survey import Survey
from regcli.numerics.association import cramers_v
from regcli.report.charts import Axis, Figure, Heatmap, Panel

# As many as stay legible on one picture.
MOST_HISTOGRAMS = 40
MOST_PANELS = 20
MOST_BY_LEVEL = 12
MOST_LINES = 80  # columns in the heatmap or the box plot
MOST_PAIRED = 5
MOST_CROSSED, MOST_CROSSED_LEVELS = 12, 30  # categories searched for related pairs
MOST_CROSS_PANELS = 6
BOX_KEY = "A box holds the middle half; dots lie beyond 1.5 IQR."


class Gallery:
    """The target comes first, then the columns most related to it, and those that a fit leaves out last."""

    def __init__(self, survey: Survey, correlations: Correlations, bearing: Bearing | None) -> None:
        self.survey, self.correlations, self.bearing = survey, correlations, bearing
        self.target = bearing.target.name if bearing else None
        leading = [bearing.target.name, *(each.name for each in bearing.relations)] if bearing else []
        self.order = sorted(dict.fromkeys([*leading, *survey.variables]), key=survey.reasons.__contains__)
        self.numbers = self._ordered(survey.varying("number"))
        self.sampled = f" From a random sample of {survey.sample.size:,} rows." * survey.is_sampled

    def figures(self) -> tuple[Figure, ...]:
        figures = [
            *(self._of_target(self.bearing) if self.bearing else []),
            self._distributions(),
            self._counts(),
            self._boxes(),
            self._heatmap(),
            self._pair_plot(),
            self._category_pairs(),
        ]
        return tuple(figure for figure in figures if figure.panels)

    def _ordered(self, names: Iterable[str]) -> list[str]:
        wanted = set(names)
        return [name for name in self.order if name in wanted and self.survey.distinct[name][0] > 1]

    def _some(self, names: Sequence[str], most: int) -> str:
        which = "most related to the target" if self.bearing else "that come first"
        return f" Of {len(names):,} columns, the {most} {which}." if len(names) > most else ""

    def _grid(self, figure: Figure, names: Sequence[str], most: int, panel: Callable[[str], Panel]) -> Figure:
        caption = figure.caption + self._some(names, most)
        return replace(figure, panels=[panel(name) for name in names[:most]], caption=caption)

    def _of_target(self, bearing: Bearing) -> list[Figure]:
        survey, target = self.survey, bearing.target
        # The bars by category say more of a column of codes than boxes by class would.
        numbers = [name for name in self.numbers if name != target.name and name not in bearing.tables]
        groups = self._ordered([*bearing.moments, *bearing.tables])
        box_key, trend_key = BOX_KEY + self.sampled, f"The line is the trend of {target.name}.{self.sampled}"
        keys = (box_key, "The share of each class at each level.") if target.classes else (trend_key, box_key)
        by_number = Figure("target_by_predictor", f"{target.name} against each predictor", [], keys[0])
        by_level = Figure("target_by_category", f"{target.name} by category", [], keys[1])
        time = survey.roles.time or next(iter(survey.varying("date")), "")
        in_time = (
            [panels.over_time(survey, time, target)] if time in survey.shapes and time != target.name else []
        )
        caption = f"A line joins the means of equal periods.{self.sampled}"
        return [
            self._grid(by_number, numbers, MOST_PANELS, partial(panels.target_by_number, survey, bearing)),
            self._grid(by_level, groups, MOST_BY_LEVEL, partial(panels.target_by_level, survey, bearing)),
            Figure("target_over_time", f"{target.name} over time", in_time, caption),
        ]

    def _distributions(self) -> Figure:
        figure = Figure("distributions", "Distributions", [], "Rows by value.")
        return self._grid(
            figure, self._ordered(self.survey.shapes), MOST_HISTOGRAMS, partial(panels.histogram, self.survey)
        )

    def _counts(self) -> Figure:
        figure = Figure("counts", "Categories", [], "Rows at the commonest levels.")
        names = self._ordered(self.survey.varying("category"))
        return self._grid(
            figure, names, MOST_PANELS, lambda name: panels.count_bars(self.survey.groupings[name])
        )

    def _boxes(self) -> Figure:
        # The quartiles of a flag say nothing that its mean does not.
        names = [name for name in self.numbers if self.survey.distinct[name][0] > 2]
        boxes = [panels.standardised_boxes(self.survey, names[:MOST_LINES])] if names else []
        dots = " The dots are from a random sample." * self.survey.is_sampled
        return Figure("boxes", "Spread and outliers", boxes, BOX_KEY + dots + self._some(names, MOST_LINES))

    def _heatmap(self) -> Figure:
        every = self.correlations.names
        shown = set(self._ordered(every)[:MOST_LINES])
        places = [place for place, name in enumerate(every) if name in shown]
        names = Axis(names=[every[place] for place in places])
        panel = Panel("", names, names, [Heatmap(self.correlations.pearson[places][:, places])])
        caption = "Pearson's correlation, over the rows that have both columns." + self._some(
            every, MOST_LINES
        )
        return Figure("correlations", "Correlations", [panel] * (len(places) > 1), caption)

    def _pair_plot(self) -> Figure:
        # A column with few values would show only stripes.
        names = sorted(self.numbers, key=self.survey.groupings.__contains__)[:MOST_PAIRED]
        grid = panels.pair_grid(self.survey, names) if len(names) > 1 else []
        some = f" {len(names)} of {len(self.numbers):,} columns." * (len(names) < len(self.numbers))
        return Figure(
            "pairs", "Pair plot", grid, f"Each column, and each pair.{some}{self.sampled}", len(names)
        )

    def _category_pairs(self) -> Figure:
        groupings = [self.survey.groupings[name] for name in self._ordered(self.survey.groupings)]
        few = [
            each for each in groupings if each.name != self.target and len(each.levels) <= MOST_CROSSED_LEVELS
        ]
        pairs = list(combinations(sorted(few[:MOST_CROSSED], key=lambda each: -len(each.levels)), 2))
        tables = cross_tables(self.survey, pairs)
        order = np.argsort([-cramers_v(table) for table in tables], kind="stable")[
            :MOST_CROSS_PANELS
        ].tolist()
        bars = [panels.stacked_bars(pairs[at][0], pairs[at][1], tables[at]) for at in order]
        caption = f"The {len(order)} most closely related of {len(pairs)} pairs." * (len(pairs) > len(order))
        return Figure("category_pairs", "Pairs of categories", bars, caption)
