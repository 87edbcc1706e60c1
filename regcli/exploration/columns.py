"""The report's summary of each column, and its first rows."""

from dataclasses import replace

import numpy as np

from regcli.design.view import Chunk
from regcli.exploration.relations import Bearing, known
from regcli.exploration.survey import Survey
from regcli.report.explore import ColumnSummary, Level

MOST_LEVELS = 30
HEAD_ROWS = 5


def summaries(survey: Survey, bearing: Bearing | None) -> tuple[ColumnSummary, ...]:
    correlations = {relation.name: relation.pearson for relation in bearing.relations} if bearing else {}
    return tuple(
        replace(
            _summary(survey, name), correlation=correlations.get(name), levels=_levels(survey, name, bearing)
        )
        for name in survey.variables
    )


def head(survey: Survey) -> tuple[tuple[str | None, ...], ...]:
    """As read, so that a misread column shows."""
    first = survey.view.head().collect(lambda chunk: chunk)[0]
    rows = range(min(first.size, HEAD_ROWS))
    return tuple(tuple(_cell(survey, first, name, row) for name in survey.variables) for row in rows)


def _summary(survey: Survey, name: str) -> ColumnSummary:
    distinct, estimated = survey.distinct[name]
    missing = survey.profile.rows - survey.profile.filled(name)
    summary = ColumnSummary(
        name=name, type=survey.types[name], missing=missing, distinct=distinct, distinct_estimated=estimated
    )
    if not (shape := survey.shapes.get(name)):
        return summary
    facts, summary = shape.facts, replace(summary, histogram=tuple(shape.coarse_counts.tolist()))
    if summary.type == "date":
        return replace(summary, earliest=_date(facts.low), latest=_date(facts.high))
    q1, median, q3 = shape.quartiles.tolist()
    summary = replace(
        summary, min=facts.low, q1=q1, median=median, q3=q3, max=facts.high, outliers=shape.outliers
    )
    skew = known(shape.skew) if distinct > 1 else None
    return replace(summary, mean=known(facts.mean), sd=known(shape.sd), skew=skew)


def _levels(survey: Survey, name: str, bearing: Bearing | None) -> tuple[Level, ...]:
    if not (grouping := survey.groupings.get(name)):
        return ()
    moments = bearing.moments.get(name) if bearing else None

    def level(code: int) -> Level:
        plain = Level(value=grouping.levels[code], count=int(grouping.counts[code]))
        if not moments or not (count := moments.counts[code]):
            return plain
        sd = known(np.sqrt(moments.squares[code] / (count - 1))) if count > 1 else None
        return replace(plain, target_mean=known(moments.means[code]), target_sd=sd)

    return tuple(map(level, grouping.commonest(MOST_LEVELS)))


def _cell(survey: Survey, chunk: Chunk, name: str, row: int) -> str | None:
    if labels := chunk.labels.get(name):
        return labels.values[labels.codes[row]] if labels.codes[row] >= 0 else None
    value = float(chunk.numbers(name)[row])
    if np.isnan(value):
        return None
    return _date(value) if survey.types[name] == "date" else repr(value).removesuffix(".0")


def _date(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")
