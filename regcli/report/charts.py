"""Plots as data: bounded series that say what to draw and not how."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from regcli.arrays import Floats

# A meaning, or the number of a series among its peers; the renderer chooses the colour.
Tone = Literal["data", "model", "guide", "alert"] | int


@dataclass(frozen=True)
class Points:
    x: Floats
    y: Floats
    tone: Tone = "data"
    label: str = ""


@dataclass(frozen=True)
class Density:
    """Too many points to draw, counted on a grid."""

    x_edges: Floats
    y_edges: Floats
    counts: Floats  # (x, y)


@dataclass(frozen=True)
class Line:
    x: Floats
    y: Floats
    tone: Tone = "model"
    label: str = ""
    dashed: bool = False
    marked: bool = False
    sets_range: bool = True


@dataclass(frozen=True)
class Band:
    x: Floats
    low: Floats
    high: Floats
    tone: Tone = "model"
    label: str = ""


@dataclass(frozen=True)
class Rule:
    """A line across the panel, at a value of the x or the y axis."""

    axis: Literal["x", "y"]
    at: float
    tone: Tone = "guide"
    label: str = ""


@dataclass(frozen=True)
class Tags:
    """Points picked out and named."""

    x: Floats
    y: Floats
    names: Sequence[str]


@dataclass(frozen=True)
class Bars:
    at: Floats
    lengths: Floats
    thickness: float = 0.8
    horizontal: bool = False
    base: Floats | None = None
    tone: Tone = "data"
    label: str = ""


@dataclass(frozen=True)
class Intervals:
    """Estimates along x, at the positions `at` of y. A NaN bound draws no whisker."""

    at: Floats
    estimates: Floats
    low: Floats
    high: Floats
    tone: Tone = "data"
    label: str = ""


@dataclass(frozen=True)
class Boxes:
    """Horizontal boxes at y = 0, 1, ..."""

    summaries: Floats  # (boxes, 5): low whisker, the three quartiles, high whisker
    outliers: Sequence[Floats]


@dataclass(frozen=True)
class Heatmap:
    """Values from -1 to 1; cell (i, j) lies at y = i, x = j."""

    values: Floats


@dataclass(frozen=True)
class Surface:
    """A fitted surface over a grid, with points of the data. It makes its panel 3D."""

    x: Floats
    y: Floats
    z: Floats  # (y, x)
    points: Floats  # (3, points)
    z_label: str


Layer = Points | Density | Line | Band | Rule | Tags | Bars | Intervals | Boxes | Heatmap | Surface


@dataclass(frozen=True)
class Axis:
    label: str = ""
    scale: Literal["linear", "log", "date"] = "linear"  # a date is days since 1970
    names: Sequence[str] = ()  # of the positions 0, 1, ...; on the y axis the first is on top


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    layers: Sequence[Layer]


@dataclass(frozen=True)
class Figure:
    """One PNG: a panel, or a grid of small ones."""

    name: str  # the file's stem, before it is made safe
    title: str
    panels: Sequence[Panel]
    caption: str = ""  # how to read it, and whether it shows a sample
    columns: int | None = None
    in_overview: bool = False  # such figures are also tiled into overview.png
