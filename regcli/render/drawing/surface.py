"""A panel in three dimensions, which is left to matplotlib's own axes."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from regcli.arrays import Ints
from regcli.render.drawing import palette
from regcli.render.drawing.canvas import DPI, LABEL, SMALL, Box
from regcli.report.charts import Panel, Surface

STYLE: dict = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": SMALL.size,
    "grid.color": palette.GRID,
}


def surface_pixels(panel: Panel, surface: Surface, cell: Box) -> Ints:
    with mpl.rc_context(STYLE):
        canvas = FigureCanvasAgg(Figure(figsize=(cell.width / DPI, cell.height / DPI), dpi=DPI))
        axes: Any = canvas.figure.add_axes((0, 0.05, 1, 0.98), projection="3d", computed_zorder=False)
        x, y = np.meshgrid(surface.x, surface.y)
        colour = palette.colour("model")
        axes.plot_surface(x, y, surface.z, rcount=20, ccount=20, color=colour, alpha=0.35, shade=False)
        axes.scatter(*surface.points, s=14, color=palette.colour("data"), linewidths=0)
        labels = panel.x.label, panel.y.label, surface.z_label
        for axis, label in zip((axes.xaxis, axes.yaxis, axes.zaxis), labels, strict=True):
            axis.set_label_text(LABEL.shortened(label, cell.height / 2))
            axis.labelpad = 12
            axis.set_pane_color(palette.PAPER)
        axes.locator_params(nbins=5)
        axes.view_init(elev=22, azim=-125)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())
