"""One panel: its margins, grid, ticks, labels and legend, round the marks."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regcli.render.drawing import marks, palette
from regcli.render.drawing.canvas import LABEL, PANEL_TITLE, SMALL, SMALL_INK, Box, Canvas
from regcli.render.drawing.scales import Range, Scale, Ticks
from regcli.report import charts

# In pixels.
LINE = 22  # of text
GAP = 8
MARGIN = 14
SWATCH = 22
ROOM_FOR_X_TICK, ROOM_FOR_Y_TICK = 70, 48
LONGEST_NAME = 260
NAME_PITCH, TIGHTEST_PITCH = 22, 15
HEAT_CELL, WIDEST_HEATMAP = 46, 1300

MOST_NAMES = 120  # an axis with more names only some of them
MOST_IN_LEGEND = 12

Keyed = charts.Points | charts.Line | charts.Band | charts.Rule | charts.Bars | charts.Intervals


def panel_size(panel: charts.Panel, width: int, height: int) -> tuple[int, int]:
    """The usual size, enlarged until each name on an axis has a line of its own."""
    across, down = (min(len(axis.names), MOST_NAMES) for axis in (panel.x, panel.y))
    if _has(panel, charts.Heatmap):
        side = max(min(across * HEAT_CELL, WIDEST_HEATMAP), across * TIGHTEST_PITCH, height // 2)
        names = int(min(_longest(panel.y.names), LONGEST_NAME))
        return max(width, side + names + 3 * MARGIN), side + names + 3 * LINE
    if _has(panel, charts.Surface):
        return width, int(width * 0.85)
    around = (3 + len(_legend_places(panel, width))) * LINE + MARGIN
    return max(width, across * TIGHTEST_PITCH + 5 * LINE), max(height, down * NAME_PITCH + around)


def draw_panel(canvas: Canvas, panel: charts.Panel, cell: Box) -> None:
    x_range, y_range = _ranges(panel)
    top = _heading(canvas, panel, cell)
    room = cell.height // (TIGHTEST_PITCH if panel.y.names else ROOM_FOR_Y_TICK)
    y_ticks = _shortened(y_range.ticks(max(5, room - 1)), min(LONGEST_NAME, cell.width * 0.38))
    left = cell.left + MARGIN + LINE * bool(panel.y.label) + _longest([text for _, text in y_ticks]) + GAP
    box = Box(int(left), top, cell.right - MARGIN, cell.bottom - GAP - LINE * bool(panel.x.label))
    x_ticks, upright = _x_ticks(x_range, box)
    below = int(_longest([text for _, text in x_ticks])) + GAP if upright else LINE
    box = replace(box, bottom=box.bottom - below)
    y_ends = (box.top, box.bottom) if panel.y.names else (box.bottom, box.top)
    frame = marks.Frame(
        canvas.clipped(box), box, Scale(x_range, box.left, box.right), Scale(y_range, *y_ends)
    )

    x, y = frame.x([at for at, _ in x_ticks]), frame.y([at for at, _ in y_ticks])
    if not _has(panel, charts.Heatmap):
        canvas.segments((x, x), (box.top, box.bottom), palette.GRID)
        canvas.segments((box.left, box.right), (y, y), palette.GRID)
        canvas.line([box.left, box.left, box.right], [box.top, box.bottom, box.bottom], palette.AXIS)
    for layer in panel.layers:
        marks.paint(layer, frame)

    for at, (_, text) in zip(y, y_ticks, strict=True):
        canvas.text(box.left - GAP + 2, at, text, SMALL_INK if panel.y.names else SMALL, anchor=1)
    for at, (_, text) in zip(x, x_ticks, strict=True):
        if upright:
            canvas.text(at, box.bottom + 4, text, SMALL_INK, anchor=1, upright=True)
        elif at + SMALL.width(text) / 2 <= cell.right:
            canvas.text(
                at, box.bottom + LINE / 2 + 2, text, SMALL_INK if panel.x.names else SMALL, anchor=0.5
            )
    x_label, y_label = LABEL.shortened(panel.x.label, box.width), LABEL.shortened(panel.y.label, box.height)
    canvas.text((box.left + box.right) / 2, cell.bottom - GAP - LINE / 2, x_label, LABEL, anchor=0.5)
    canvas.text(
        cell.left + MARGIN + GAP, (box.top + box.bottom) / 2, y_label, LABEL, anchor=0.5, upright=True
    )


def _has(panel: charts.Panel, kind: type) -> bool:
    return any(isinstance(layer, kind) for layer in panel.layers)


def _longest(texts: Sequence[str]) -> float:
    return max(map(SMALL.width, texts), default=0)


def _shortened(ticks: Ticks, room: float) -> Ticks:
    return [(at, SMALL.shortened(text, room)) for at, text in ticks]


def _ranges(panel: charts.Panel) -> tuple[Range, Range]:
    reaches = [marks.reach(layer) for layer in panel.layers]
    lying = {layer.horizontal for layer in panel.layers if isinstance(layer, charts.Bars)}

    def covering(axis: charts.Axis, side: int) -> Range:
        values = np.concatenate([[], *(np.ravel(part) for reach in reaches for part in reach[side])])
        return Range.covering(axis, values, _has(panel, charts.Heatmap), from_zero=(side == 0) in lying)

    return covering(panel.x, 0), covering(panel.y, 1)


def _x_ticks(shown: Range, box: Box) -> tuple[Ticks, bool]:
    """Ticks whose labels do not collide, and whether they must stand upright for that."""
    if shown.axis.names:
        ticks = _shortened(shown.ticks(box.width // TIGHTEST_PITCH + 1), min(LONGEST_NAME, box.height / 2))
        return ticks, (_longest([text for _, text in ticks]) + GAP) * len(ticks) > box.width
    ticks = shown.ticks(max(5, box.width // ROOM_FOR_X_TICK))
    closest = np.diff(shown.share([at for at, _ in ticks])).min(initial=1) * box.width
    return ticks[:: math.ceil((_longest([text for _, text in ticks]) + GAP) / closest)], False


def _heading(canvas: Canvas, panel: charts.Panel, cell: Box) -> int:
    """Draw the title and the legend, which is above the data so as to hide none. Gives the y below them."""
    left, y = cell.left + MARGIN, cell.top + GAP
    if panel.title:
        canvas.text(left, y + GAP, PANEL_TITLE.shortened(panel.title, cell.width - 2 * MARGIN), PANEL_TITLE)
        y += LINE
    if _has(panel, charts.Heatmap):
        _colour_key(canvas, cell.right - MARGIN, y + GAP)
        y += LINE
    for line in _legend_places(panel, cell.width):
        for offset, text, layer in line:
            _swatch(canvas, layer, left + offset, y + GAP)
            canvas.text(left + offset + SWATCH + 4, y + GAP, text, SMALL_INK)
        y += LINE
    return y + 2


def _legend_places(panel: charts.Panel, width: int) -> list[list[tuple[float, str, Keyed]]]:
    """Lines of entries, each with its offset and its text."""
    labelled = {layer.label: layer for layer in panel.layers if isinstance(layer, Keyed) and layer.label}
    lines: list[list[tuple[float, str, Keyed]]] = []
    offset = math.inf
    for label, layer in list(labelled.items())[:MOST_IN_LEGEND]:
        text = SMALL.shortened(label, width * 0.42)
        length = SWATCH + SMALL.width(text) + 2 * GAP
        if offset + length > width - MARGIN:
            lines.append([])
            offset = 0
        lines[-1].append((offset, text, layer))
        offset += length
    return lines


def _swatch(canvas: Canvas, layer: Keyed, x: float, y: float) -> None:
    colour = palette.colour(layer.tone)
    if isinstance(layer, charts.Points | charts.Intervals):
        canvas.dots([x + SWATCH - 6], [y], colour, 4)
    elif isinstance(layer, charts.Band | charts.Bars):
        alpha = 1 if isinstance(layer, charts.Bars) else 0.25
        canvas.rectangles((x + 6, x + SWATCH), (y - 6, y + 6), colour, alpha)
    else:
        canvas.line([x, x + SWATCH], [y, y], colour, 2, isinstance(layer, charts.Rule) or layer.dashed)


def _colour_key(canvas: Canvas, right: float, y: float) -> None:
    ramp = palette.shades(np.tile(np.linspace(0, 1, 160), (10, 1)), palette.DIVERGING)
    left = right - LINE - ramp.shape[1]
    canvas.image(left, y - len(ramp) / 2, ramp)
    canvas.text(left - 4, y, "-1", SMALL, anchor=1)
    canvas.text(right, y, "+1", SMALL, anchor=1)
