"""How the columns go with each other and with the target."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regcli.arrays import Floats
from regcli.design.view import Chunk
from regcli.exploration.groups import Grouping
from regcli.exploration.shapes import standardised
from regcli.exploration.survey import Survey
from regcli.limits import MAX_CLASSES
from regcli.numerics import association
from regcli.numerics.rows import add
from regcli.report.explore import Correlation, Relation

MOST_CORRELATED = 1_000  # columns; the work grows as their square
MOST_PAIRS = 5_000  # all the pairs of 100 columns
FEWEST_ROWS = 3  # any two points lie on a line


@dataclass(frozen=True)
class Target:
    name: str
    classes: Grouping | None  # for a category
    centre: float = 0.0
    unit: float = 1.0

    @staticmethod
    def of(survey: Survey, name: str) -> Target | None:
        """None for a column that no model could explain."""
        if survey.distinct[name][0] < 2:
            return None
        if name in survey.shapes:
            facts = survey.shapes[name].facts
            return Target(name, None, facts.mean, facts.sd)
        is_class = survey.types[name] == "category" and survey.distinct[name][0] <= MAX_CLASSES
        return Target(name, survey.groupings[name]) if is_class else None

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

    def scores(self, chunk: Chunk) -> Floats:
        return (self.values(chunk) - self.centre) / self.unit


@dataclass(frozen=True)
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
        facts = {name: survey.shapes[name].facts for name in others}

        def scores(chunk: Chunk) -> Floats:
            columns = [each.scores(chunk) for each in lead]
            columns += [standardised(chunk.numbers(name), facts[name]) for name in others]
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


@dataclass(frozen=True)
class Bearing:
    """What the other columns say about the target."""

    target: Target
    relations: Sequence[Relation]  # the strongest first
    sums: Mapping[str, Floats]  # by grouping: `group_sums` of the target's scores, if it is an amount
    tables: Mapping[str, Floats]  # by grouping: rows by level and class, if it has classes

    @staticmethod
    def of(survey: Survey, target: Target, correlations: Correlations) -> Bearing:
        groupings = {
            name: each
            for name, each in survey.groupings.items()
            if name != target.name and survey.types[name] != "text"
        }
        sums = _sums_by_level(survey, target, groupings) if target.is_amount else {}
        tables = (
            cross_tables(survey, [(each, target.classes) for each in groupings.values()])
            if target.classes
            else []
        )
        by_class = dict(zip(groupings, tables, strict=False))
        relations = _correlated(correlations) if target.is_amount else _spread_by_class(survey, target)
        for name in filter(survey.profile.labels.__contains__, groupings):
            if target.classes:
                relations.append(
                    Relation(name=name, measure="Cramér's V", strength=association.cramers_v(by_class[name]))
                )
            else:
                relations.append(
                    Relation(name=name, measure="eta", strength=association.correlation_ratio(sums[name]))
                )
        ranked = sorted(
            (each for each in relations if math.isfinite(each.strength)), key=lambda each: -each.strength
        )
        return Bearing(target, ranked, sums, by_class)

    def level_moments(self, name: str) -> tuple[Floats, Floats]:
        """The target's mean and SD at each level of a column."""
        counts, totals, squares = self.sums[name]
        with np.errstate(invalid="ignore", divide="ignore"):
            means = totals / counts
            variances = np.maximum(squares - totals * means, 0) / np.where(counts > 1, counts - 1, np.nan)
        return self.target.centre + means * self.target.unit, np.sqrt(variances) * self.target.unit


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


def _sums_by_level(survey: Survey, target: Target, groupings: Mapping[str, Grouping]) -> dict[str, Floats]:
    def sums(chunk: Chunk) -> tuple[Floats, ...]:
        scores = target.scores(chunk)
        return tuple(
            association.group_sums(each.codes(chunk), len(each.levels), scores) for each in groupings.values()
        )

    return dict(zip(groupings, survey.view.scan(sums, add), strict=True)) if groupings else {}


def _correlated(correlations: Correlations) -> list[Relation]:
    pairs = [correlations.pair(0, other) for other in range(1, len(correlations.names))]
    return [
        Relation(
            name=pair.second,
            measure="|r|",
            strength=abs(pair.pearson),
            pearson=pair.pearson,
            spearman=pair.spearman,
        )
        for pair in pairs
    ]


def _spread_by_class(survey: Survey, target: Target) -> list[Relation]:
    facts = {name: survey.shapes[name].facts for name in survey.varying("number")}
    classes = survey.groupings[target.name]

    def sums(chunk: Chunk) -> tuple[Floats, ...]:
        codes = classes.codes(chunk)
        columns = (standardised(chunk.numbers(name), own) for name, own in facts.items())
        return tuple(association.group_sums(codes, len(classes.levels), column) for column in columns)

    by_column = zip(facts, survey.view.scan(sums, add), strict=True)
    return [
        Relation(name=name, measure="eta", strength=association.correlation_ratio(own))
        for name, own in by_column
    ]
