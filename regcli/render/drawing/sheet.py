"""A whole picture: a title, a grid of panels and a caption."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from regcli.render.drawing.canvas import SMALL, TITLE, Box, Canvas
from regcli.render.drawing.palette import every_colour
from regcli.render.drawing.panel import MARGIN, draw_panel, panel_size
from regcli.render.spelling import printable
from regcli.report.charts import Figure, Panel, Surface

# In pixels.
LONE_PANEL = 720, 420
PANEL_BY_COLUMNS = {1: (720, 260), 2: (500, 320), 3: (420, 300), 4: (340, 250)}
SMALLEST_PANEL = 290, 220
TITLE_HEIGHT, CAPTION_LINE = 38, 18
LETTER_WIDTH = 7.1  # of a caption, on the safe side of the average
TILE = 720, 510
MOST_COLUMNS = 5
FAST_COMPRESSION = 1
COLOURS = every_colour()


def picture(figure: Figure) -> Image.Image:
    with warnings.catch_warnings():
        # A letter that no installed font has is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support|AutoDateLocator")
        return Image.fromarray(_drawn(figure).pixels()).convert("RGB")


def tiled(pictures: Sequence[Image.Image]) -> Image.Image:
    columns = _columns(len(pictures))
    sheet = Image.new("RGB", (columns * TILE[0], math.ceil(len(pictures) / columns) * TILE[1]), "white")
    for place, tile in enumerate(pictures):
        if tile.width > TILE[0] or tile.height > TILE[1]:
            tile = tile.copy()
            tile.thumbnail(TILE)
        sheet.paste(tile, (place % columns * TILE[0], place // columns * TILE[1]))
    return sheet


def png(image: Image.Image) -> bytes:
    """In indexed colour, which is much quicker to compress, and smaller."""
    indexed, buffer = Image.new("P", (1, 1)), io.BytesIO()
    indexed.putpalette(COLOURS)
    image.quantize(palette=indexed, dither=Image.Dither.NONE).save(
        buffer, "png", compress_level=FAST_COMPRESSION
    )
    return buffer.getvalue()


def _columns(count: int) -> int:
    return max(1, count if count <= 3 else min(math.ceil(math.sqrt(count)), MOST_COLUMNS))


def _cells(panels: Sequence[Panel], columns: int, as_tile: bool) -> list[Box]:
    usual = PANEL_BY_COLUMNS.get(columns, SMALLEST_PANEL)
    if len(panels) == 1 or (as_tile and len(panels) == 2):
        usual = LONE_PANEL[0] // columns, LONE_PANEL[1] // math.ceil(len(panels) / columns)
    sizes = [panel_size(panel, *usual) for panel in panels]
    width, top, cells = max((width for width, _ in sizes), default=0), TITLE_HEIGHT, []
    for first in range(0, len(panels), columns):
        row = sizes[first : first + columns]
        bottom = top + max(height for _, height in row)
        cells += [Box(place * width, top, (place + 1) * width, bottom) for place in range(len(row))]
        top = bottom
    return cells


def _drawn(figure: Figure) -> Canvas:
    panels = [replace(panel, title="") if panel.title == figure.title else panel for panel in figure.panels]
    cells = _cells(panels, figure.columns or _columns(len(panels)), figure.in_overview)
    width = max([LONE_PANEL[0], *(cell.right for cell in cells)])
    bottom = cells[-1].bottom if cells else TITLE_HEIGHT
    caption = textwrap.wrap(printable(figure.caption), int((width - 2 * MARGIN) / LETTER_WIDTH))
    canvas = Canvas.blank(width, bottom + len(caption) * CAPTION_LINE + MARGIN)
    canvas.text(MARGIN, TITLE_HEIGHT / 2 + 4, TITLE.shortened(figure.title, width - 2 * MARGIN), TITLE)
    for panel, cell in zip(panels, cells, strict=True):
        if surfaces := [layer for layer in panel.layers if isinstance(layer, Surface)]:
            from regcli.render.drawing.surface import surface_pixels

            canvas.image(cell.left, cell.top, surface_pixels(panel, surfaces[0], cell))
        elif panel.layers:
            draw_panel(canvas, panel, cell)
    for place, line in enumerate(caption):
        canvas.text(MARGIN, bottom + (place + 0.6) * CAPTION_LINE, line, SMALL)
    return canvas
