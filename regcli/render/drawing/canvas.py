"""Text, lines, dots and shapes, in pixels from the top left corner."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties, get_font_names
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox
from numpy.typing import ArrayLike

from regcli.arrays import Floats, Ints
from regcli.render.drawing.palette import INK, MUTED
from regcli.render.spelling import printable
from regcli.structs import struct

DPI = 72  # so that a point is a pixel
# DejaVu comes with matplotlib. The others, where installed, have the scripts that it lacks.
FAMILIES = "DejaVu Sans", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS"
LONGEST_LABEL = 200  # characters; no panel has room for more


@dataclass(frozen=True)
class Font:
    size: int
    colour: str = INK
    bold: bool = False

    def width(self, text: str) -> float:
        """An estimate that ignores kerning, at a small part of the cost of laying the text out."""
        return sum(_advance(letter, self.size, self.bold) for letter in text)

    def shortened(self, text: str, room: float) -> str:
        """Cut in the middle, since long names often differ only at their ends."""
        text = short = printable(text)
        keep = min(len(text), LONGEST_LABEL)
        while keep > 1 and self.width(short[:LONGEST_LABEL]) > room:
            keep -= 1
            short = f"{text[: keep - keep // 2]}…{text[len(text) - keep // 2 :]}"
        return short


TITLE, PANEL_TITLE, LABEL = Font(18, bold=True), Font(14, bold=True), Font(14)
SMALL, SMALL_INK = Font(13, MUTED), Font(13)


@cache
def _families() -> list[str]:
    installed = set(get_font_names())
    return [family for family in FAMILIES if family in installed]


@cache
def _properties(size: int, bold: bool) -> FontProperties:
    return FontProperties(family=_families(), style="normal", weight="bold" if bold else "normal", size=size)


@lru_cache(maxsize=4096)
def _advance(letter: str, size: int, bold: bool) -> float:
    measure = RendererAgg(1, 1, DPI).get_text_width_height_descent
    font = _properties(size, bold)
    return measure(f"|{letter}|", font, ismath=False)[0] - measure("||", font, ismath=False)[0]


@lru_cache(maxsize=2048)
def _lettering(text: str, font: Font) -> Ints:
    """Text as RGBA pixels, kept because the same ticks and titles come up in panel after panel."""
    renderer = RendererAgg(int(font.width(text)) + font.size, int(font.size * 1.4), DPI)
    pen = renderer.new_gc()
    pen.set_foreground(font.colour)
    renderer.draw_text(pen, 1, font.size + 1, text, _properties(font.size, font.bold), 0, ismath=False)
    pixels = np.array(renderer.buffer_rgba())
    return pixels[:, : np.flatnonzero(pixels[..., 3].any(axis=0)).max(initial=0) + 2]


@struct
class Box:
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top


@struct
class Canvas:
    renderer: RendererAgg
    flip: Affine2D  # Agg counts from the bottom
    clip: Bbox | None = None

    @staticmethod
    def blank(width: int, height: int) -> Canvas:
        renderer = RendererAgg(width, height, DPI)
        np.asarray(renderer.buffer_rgba()).fill(255)
        return Canvas(renderer, Affine2D().scale(1, -1).translate(0, height))

    def clipped(self, box: Box) -> Canvas:
        height = self.renderer.height
        return replace(self, clip=Bbox([[box.left, height - box.bottom], [box.right, height - box.top]]))

    def pixels(self) -> Ints:
        return np.asarray(self.renderer.buffer_rgba())

    def text(
        self, x: float, y: float, text: str, font: Font, anchor: float = 0, upright: bool = False
    ) -> None:
        """Centred across its line. `anchor` is the share of its length that comes before (x, y)."""
        pixels = _lettering(text, font)
        height, length = pixels.shape[:2]
        if upright:
            self.image(x - height / 2, y - length * (1 - anchor), np.rot90(pixels))
        else:
            self.image(x - length * anchor, y - height / 2, pixels)

    def image(self, left: float, top: float, pixels: Ints) -> None:
        bottom = self.renderer.height - round(top) - len(pixels)
        self.renderer.draw_image(self._pen(INK, 0), round(left), bottom, np.ascontiguousarray(pixels[::-1]))

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, width: float = 1, dashed: bool = False) -> None:
        """Broken at each NaN."""
        pen = self._pen(colour, width)
        if dashed:
            pen.set_dashes(0, [6, 4])
        self.renderer.draw_path(pen, Path(np.column_stack([x, y])), self.flip)

    def segments(self, x: Sequence[ArrayLike], y: Sequence[ArrayLike], colour: str, width: float = 1) -> None:
        """Separate strokes, each from (x[0], y[0]) to (x[1], y[1])."""
        ends = np.stack(np.broadcast_arrays(*x, np.nan, *y, np.nan), axis=-1).reshape(-1, 6)
        self.line(ends[:, :3].ravel(), ends[:, 3:].ravel(), colour, width)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, radius: float, alpha: float = 1) -> None:
        centres = Path(np.column_stack([x, y]))
        size, fill = Affine2D().scale(radius), to_rgba(colour, alpha)
        self.renderer.draw_markers(self._pen(colour, 0), Path.unit_circle(), size, centres, self.flip, fill)

    def shapes(self, corners: Floats, colour: str, alpha: float = 1) -> None:
        """Filled polygons, given as (polygons, corners, 2)."""
        path = Path.make_compound_path_from_polys(corners[np.isfinite(corners).all(axis=(1, 2))])
        self.renderer.draw_path(self._pen(colour, 0), path, self.flip, to_rgba(colour, alpha))

    def rectangles(
        self, x: Sequence[ArrayLike], y: Sequence[ArrayLike], colour: str, alpha: float = 1
    ) -> None:
        """Each between x[0] and x[1], and y[0] and y[1]."""
        corners = np.broadcast_arrays(x[0], y[0], x[1], y[0], x[1], y[1], x[0], y[1])
        self.shapes(np.stack(corners, axis=-1).reshape(-1, 4, 2), colour, alpha)

    def _pen(self, colour: str, width: float) -> GraphicsContextBase:
        pen = self.renderer.new_gc()
        pen.set_foreground(colour)
        pen.set_linewidth(width)
        pen.set_clip_rectangle(self.clip)
        return pen
