"""How the columns go with each other and with the target."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.design.view import Chunk
from regcli.exploration.groups import Grouping
from regcli.exploration.shapes import standardised
from regcli.exploration.survey import Survey
from regcli.limits import MAX_CLASSES
from regcli.numerics import association
from regcli.numerics.association import GroupMoments
from regcli.numerics.rows import add
from regcli.report.explore import Correlation, Relation
from regcli.structs import struct

MOST_CORRELATED = 1_000  # columns; the work grows as their square
MOST_PAIRS = 5_000  # all the pairs of 100 columns
FEWEST_ROWS = 3  # any two points lie on a line


@struct
class Target:
    name: str
    classes: Grouping | None  # for a category, or a column of 0 and 1

    @staticmethod
    def of(survey: Survey, name: str) -> Target | None:
        """None for a column that no model could explain."""
        grouping, distinct = survey.groupings.get(name), survey.distinct[name][0]
        if distinct < 2:
            return None
        if name in survey.shapes:
            return Target(name, grouping if grouping and grouping.levels == ["0", "1"] else None)
        return (
            Target(name, grouping) if survey.types[name] == "category" and distinct <= MAX_CLASSES else None
        )

    @property
    def event(self) -> str | None:
        return self.classes.levels[1] if self.classes and len(self.classes.levels) == 2 else None

    @property
    def is_amount(self) -> bool:
        """A number, or two classes counted as 0 and 1."""
        return self.classes is None or self.event is not None

    def values(self, chunk: Chunk) -> Floats:
        if self.classes is None:
            return chunk.numbers(self.name)
        codes = self.classes.codes(chunk)
        return np.where(codes < 0, np.nan, codes)


@struct
class Correlations:
    names: Sequence[str]  # the target first, if it is an amount
    pearson: Floats
    counts: Floats
    ranks: association.Ranks  # of the sample

    @staticmethod
    def of(survey: Survey, target: Target | None) -> Correlations:
        lead = [target] if target and target.is_amount else []
        others = [name for name in survey.varying("number") if not (lead and name == lead[0].name)][
            :MOST_CORRELATED
        ]
        numbers = [each.name for each in lead if not each.classes] + others
        facts = {name: survey.shapes[name].facts for name in numbers}

        def scores(chunk: Chunk) -> Floats:
            columns = [each.values(chunk) for each in lead if each.classes]
            columns += [standardised(chunk.numbers(name), facts[name]) for name in facts]
            return np.array(columns).reshape(len(columns), chunk.size)

        sums = survey.view.scan(lambda chunk: association.pair_sums(scores(chunk)), add)
        pearson = np.where(sums[0] >= FEWEST_ROWS, association.pearson(sums), np.nan)
        names = [each.name for each in lead] + others
        return Correlations(names, pearson, sums[0], association.Ranks(scores(survey.sample)))

    def pair(self, first: int, second: int) -> Correlation:
        return Correlation(
            first=self.names[first],
            second=self.names[second],
            pearson=float(self.pearson[first, second]),
            spearman=known(self.ranks.spearman(first, second)),
            n=int(self.counts[first, second]),
        )

    def strongest(self) -> list[Correlation]:
        pairs = np.argwhere(np.triu(np.isfinite(self.pearson), 1))
        order = np.argsort(-np.abs(self.pearson[pairs[:, 0], pairs[:, 1]]), kind="stable")
        return [self.pair(*pair) for pair in pairs[order[:MOST_PAIRS]].tolist()]


@struct
class Bearing:
    """What the other columns say about the target."""

    target: Target
    relations: Sequence[Relation]  # the strongest first
    moments: Mapping[str, GroupMoments]  # the target's at each level of a column, if it is an amount
    tables: Mapping[str, Ints]  # rows by a column's level and the target's class, if it has classes

    @staticmethod
    def of(survey: Survey, target: Target, correlations: Correlations) -> Bearing:
        groupings = {
            name: grouping
            for name, grouping in survey.groupings.items()
            if name != target.name and survey.types[name] != "text"
        }
        moments = _moments_by_level(survey, target, groupings) if target.is_amount else {}
        relations = _correlated(correlations) if target.is_amount else _spread_by_class(survey, target)
        categories = [name for name in groupings if survey.types[name] == "category"]
        tables = {}
        if target.classes:
            pairs = [(grouping, target.classes) for grouping in groupings.values()]
            tables = dict(zip(groupings, cross_tables(survey, pairs), strict=True))
            relations += [
                Relation(name=name, measure="V", strength=association.cramers_v(tables[name]))
                for name in categories
            ]
        else:
            relations += [_eta(name, moments[name]) for name in categories]
        measured = [relation for relation in relations if math.isfinite(relation.strength)]
        return Bearing(target, sorted(measured, key=lambda relation: -relation.strength), moments, tables)


def known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def cross_tables(survey: Survey, pairs: Sequence[tuple[Grouping, Grouping]]) -> Sequence[Floats]:
    groupings = {each.name: each for pair in pairs for each in pair}

    def count(chunk: Chunk) -> tuple[Floats, ...]:
        codes = {name: grouping.codes(chunk) for name, grouping in groupings.items()}
        return tuple(
            association.cross_table(
                codes[first.name], codes[second.name], (len(first.levels), len(second.levels))
            )
            for first, second in pairs
        )

    return survey.view.scan(count, add) if pairs else ()


def _moments_by_level(
    survey: Survey, target: Target, groupings: Mapping[str, Grouping]
) -> dict[str, GroupMoments]:
    def moments(chunk: Chunk) -> tuple[GroupMoments, ...]:
        values = target.values(chunk)
        return tuple(
            GroupMoments.of(each.codes(chunk), len(each.levels), values) for each in groupings.values()
        )

    return dict(zip(groupings, survey.view.scan(moments, add), strict=True)) if groupings else {}


def _correlated(correlations: Correlations) -> list[Relation]:
    pairs = [correlations.pair(0, other) for other in range(1, len(correlations.names))]
    return [
        Relation(
            name=pair.second,
            measure="r",
            strength=abs(pair.pearson),
            pearson=pair.pearson,
            spearman=pair.spearman,
        )
        for pair in pairs
    ]


def _spread_by_class(survey: Survey, target: Target) -> list[Relation]:
    names, classes = survey.varying("number"), survey.groupings[target.name]

    def moments(chunk: Chunk) -> tuple[GroupMoments, ...]:
        codes = classes.codes(chunk)
        return tuple(GroupMoments.of(codes, len(classes.levels), chunk.numbers(name)) for name in names)

    return list(map(_eta, names, survey.view.scan(moments, add)))


def _eta(name: str, moments: GroupMoments) -> Relation:
    return Relation(name=name, measure="eta", strength=moments.correlation_ratio())
