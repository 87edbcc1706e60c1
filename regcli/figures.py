"""The layers that many figures share, bounded in size whatever the number of rows."""

from regcli.arrays import Floats
from regcli.numerics.binning import even_edges, finite_pairs, grid_counts, smooth
from regcli.report.charts import Density, Layer, Line, Points

MOST_POINTS = 3000  # more than this run together into a blot
GRID = 96, 64  # cells across and up, each large enough that a lone row shows
FEWEST_TO_SMOOTH = 10


def cloud(x: Floats, y: Floats) -> list[Layer]:
    """A scatter of the finite pairs: each as a point when they are few, or else counted on a grid."""
    x, y = finite_pairs(x, y)
    if len(x) <= MOST_POINTS:
        return [Points(x, y)]
    x_edges, y_edges = even_edges(x.min(), x.max(), GRID[0]), even_edges(y.min(), y.max(), GRID[1])
    return [Density(x_edges, y_edges, grid_counts(x, y, x_edges, y_edges))]


def smoother(x: Floats, y: Floats) -> Line | None:
    """The trend of y in x, where there are enough rows and x varies."""
    x, y = finite_pairs(x, y)
    if len(x) < FEWEST_TO_SMOOTH or x.min() == x.max():
        return None
    return Line(*smooth(x, y), sets_range=False)
