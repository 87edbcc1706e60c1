"""How far each kind of layer reaches, and how it is drawn."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regcli.arrays import Floats, Ints
from regcli.render.drawing import palette
from regcli.render.drawing.canvas import SMALL_INK, Box, Canvas, Font
from regcli.render.drawing.scales import Scale
from regcli.report import charts
from regcli.structs import struct

THICKEST_BOX = 26  # pixels
SMALLEST_NUMBERED_CELL = 36
LONGEST_TAG, TAG_RADIUS = 140, 4


@struct
class Frame:
    """The part of a panel that holds the data."""

    canvas: Canvas
    box: Box
    x: Scale
    y: Scale


def reach(layer: charts.Layer) -> tuple[list[Floats], list[Floats]]:
    """The values of x and of y that must be in view."""
    match layer:
        case charts.Points() | charts.Tags() | charts.Line(sets_range=True):
            return [layer.x], [layer.y]
        case charts.Density():
            return [layer.x_edges], [layer.y_edges]
        case charts.Band():
            return [layer.x], [layer.low, layer.high]
        case charts.Rule():
            return ([np.array([layer.at])], []) if layer.axis == "x" else ([], [np.array([layer.at])])
        case charts.Bars():
            return _bar_sides(layer, thickness=layer.thickness)
        case charts.Intervals():
            return [layer.estimates, layer.low, layer.high], [layer.at]
        case charts.Boxes():
            return [layer.summaries, *layer.outliers], [np.array([-0.6, len(layer.summaries) - 0.4])]
    return [], []


def paint(layer: charts.Layer, frame: Frame) -> None:
    PAINTERS[type(layer)](layer, frame)


def _points(layer: charts.Points, frame: Frame) -> None:
    pixels_each = frame.box.width * frame.box.height / max(len(layer.x), 1)
    radius, alpha = (np.interp(pixels_each, [30, 300, 3000], by) for by in ([1.7, 2.6, 3.6], [0.4, 0.6, 0.8]))
    frame.canvas.dots(frame.x(layer.x), frame.y(layer.y), palette.colour(layer.tone), radius, alpha)


def _cells(frame: Frame, colours: Ints, x_edges: Floats, y_edges: Floats) -> None:
    """Stretch the colours of a grid, given as (y, x, 4), over the frame."""
    bordered = np.pad(colours, ((1, 1), (1, 1), (0, 0)))
    columns = np.searchsorted(x_edges, frame.x.values_at_pixels())
    rows = np.searchsorted(y_edges, frame.y.values_at_pixels())
    frame.canvas.image(frame.box.left, frame.box.top, bordered.take(columns, axis=1).take(rows, axis=0))


def _density(layer: charts.Density, frame: Frame) -> None:
    counts = np.where(layer.counts > 0, layer.counts, np.nan).T
    shares = np.log(counts) / np.log(max(layer.counts.max(), 2))
    _cells(frame, palette.shades(shares, palette.DENSITY), layer.x_edges, layer.y_edges)


def _heatmap(layer: charts.Heatmap, frame: Frame) -> None:
    rows, columns = layer.values.shape
    colours = palette.shades((layer.values + 1) / 2, palette.DIVERGING)
    _cells(frame, colours, np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5)
    if frame.box.width / columns < SMALLEST_NUMBERED_CELL:
        return
    x, y = frame.x(np.arange(columns)), frame.y(np.arange(rows))
    for row, column in np.argwhere(np.isfinite(layer.values)):
        value = layer.values[row, column]
        font = Font(12, palette.PAPER if abs(value) > 0.75 else palette.INK)
        frame.canvas.text(x[column], y[row], f"{value:z.2f}", font, anchor=0.5)


def _line(layer: charts.Line, frame: Frame) -> None:
    x, y, colour = frame.x(layer.x), frame.y(layer.y), palette.colour(layer.tone)
    width = 1.5 if layer.dashed or layer.tone in ("guide", "data") else 2.2
    frame.canvas.line(x, y, colour, width, layer.dashed)
    if layer.marked:
        frame.canvas.dots(x, y, colour, 4)


def _band(layer: charts.Band, frame: Frame) -> None:
    x = frame.x(np.concatenate([layer.x, layer.x[::-1]]))
    outline = np.column_stack([x, frame.y(np.concatenate([layer.low, layer.high[::-1]]))])
    outline = outline[np.isfinite(outline).all(axis=1)]
    if len(outline):
        frame.canvas.shapes(outline[None], palette.colour(layer.tone), alpha=0.18)


def _rule(layer: charts.Rule, frame: Frame) -> None:
    box, twice = frame.box, [layer.at] * 2
    x = frame.x(twice) if layer.axis == "x" else np.array([box.left, box.right])
    y = frame.y(twice) if layer.axis == "y" else np.array([box.top, box.bottom])
    frame.canvas.line(x, y, palette.colour(layer.tone), 1.2, dashed=True)


def _tags(layer: charts.Tags, frame: Frame) -> None:
    font, box = replace(SMALL_INK, colour=palette.colour("alert")), frame.box
    frame.canvas.dots(frame.x(layer.x), frame.y(layer.y), font.colour, TAG_RADIUS)
    spots = list(zip(frame.x(layer.x), frame.y(layer.y), strict=True))
    taken = [(x - TAG_RADIUS, x + TAG_RADIUS, y) for x, y in spots]
    for (x, y), name in zip(spots, layer.names, strict=True):
        if not np.isfinite(x + y):
            continue
        text = font.shortened(name, LONGEST_TAG)
        width, gap = font.width(text), 2 * TAG_RADIUS
        left = x + gap if x + gap + width < box.right else x - gap - width
        inwards = font.size if y < (box.top + box.bottom) / 2 else -font.size
        while any(
            left < end and start < left + width and abs(y - at) < font.size for start, end, at in taken
        ):
            y += inwards
        taken.append((left, left + width, y))
        frame.canvas.text(left, y, text, font)


def _bar_sides(layer: charts.Bars, thickness: float) -> tuple[list[Floats], list[Floats]]:
    at = np.asarray(layer.at)
    base = np.zeros(len(at)) if layer.base is None else layer.base
    along, across = [base, base + layer.lengths], [at - thickness / 2, at + thickness / 2]
    return (along, across) if layer.horizontal else (across, along)


def _bars(layer: charts.Bars, frame: Frame) -> None:
    x, y = _bar_sides(layer, layer.thickness)
    left, right, low, high = frame.x(x[0]), frame.x(x[1]), frame.y(y[0]), frame.y(y[1])
    # Zero is off a log axis, so there a bar rises from the edge.
    left, low = np.nan_to_num(left, nan=frame.x.start), np.nan_to_num(low, nan=frame.y.start)
    frame.canvas.rectangles((left, right), (low, high), palette.colour(layer.tone))


def _intervals(layer: charts.Intervals, frame: Frame) -> None:
    y, colour = frame.y(layer.at), palette.colour(layer.tone)
    frame.canvas.segments((frame.x(layer.low), frame.x(layer.high)), (y, y), colour, 2)
    frame.canvas.dots(frame.x(layer.estimates), y, colour, 4.2)


def _boxes(layer: charts.Boxes, frame: Frame) -> None:
    canvas, colour = frame.canvas, palette.colour("data")
    low, first, median, third, high = frame.x(layer.summaries).T
    y = frame.y(np.arange(len(low)))
    half = min(0.6 * frame.box.height / max(len(y), 1), THICKEST_BOX) / 2
    canvas.segments(([low, third], [first, high]), (y, y), colour, 1.5)
    canvas.rectangles((first, third), (y - half, y + half), colour, alpha=0.45)
    canvas.segments((median, median), (y - half, y + half), palette.INK, 2)
    for at, outliers in zip(y, layer.outliers, strict=False):
        canvas.dots(frame.x(outliers), np.full(len(outliers), at), colour, 2.2, alpha=0.6)


PAINTERS: dict[type, Callable[[Any, Frame], None]] = {
    charts.Points: _points,
    charts.Density: _density,
    charts.Heatmap: _heatmap,
    charts.Line: _line,
    charts.Band: _band,
    charts.Rule: _rule,
    charts.Tags: _tags,
    charts.Bars: _bars,
    charts.Intervals: _intervals,
    charts.Boxes: _boxes,
}
