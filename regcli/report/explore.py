"""The report of `explore`."""

from dataclasses import dataclass
from typing import Literal

from regcli.report.base import Report

ColumnType = Literal["number", "category", "date", "text"]


@dataclass(frozen=True, kw_only=True)
class Level:
    value: str
    count: int
    target_mean: float | None = None  # for a target of two classes, the share of the event
    target_sd: float | None = None


@dataclass(frozen=True, kw_only=True)
class ColumnSummary:
    name: str
    type: ColumnType
    missing: int
    distinct: int
    distinct_estimated: bool = False
    mean: float | None = None
    sd: float | None = None
    min: float | None = None
    q1: float | None = None
    median: float | None = None
    q3: float | None = None
    max: float | None = None
    skew: float | None = None
    outliers: int | None = None  # beyond 1.5 IQR from the quartiles
    correlation: float | None = None  # Pearson's, with the target
    earliest: str | None = None
    latest: str | None = None
    histogram: tuple[int, ...] = ()  # in bins of equal width from the least value to the greatest
    levels: tuple[Level, ...] = ()  # the commonest, for labels and for numbers with few values


@dataclass(frozen=True, kw_only=True)
class Correlation:
    """Of two columns of numbers, over the rows that have both."""

    first: str
    second: str
    pearson: float
    spearman: float | None
    n: int


@dataclass(frozen=True, kw_only=True)
class Relation:
    """How much one column alone says about the target."""

    name: str
    measure: Literal["r", "eta", "V"]  # Pearson's without its sign, the correlation ratio, or Cramér's
    strength: float  # from 0 to 1
    pearson: float | None = None
    spearman: float | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class ExploreReport(Report):
    command = "explore"
    main_table = "columns"

    target: str | None
    event: str | None = None  # the class counted as 1, for a target of two classes
    columns: tuple[ColumnSummary, ...]
    head: tuple[tuple[str | None, ...], ...]  # the first rows, in the order of `columns`
    correlations: tuple[Correlation, ...]  # the strongest first
    relations: tuple[Relation, ...] = ()  # likewise
    sample: int | None = None  # the rows behind Spearman's correlations, unless that is all of them
    fit_command: str | None = None
