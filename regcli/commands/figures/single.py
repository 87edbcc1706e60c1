"""Small builders that the commands' figures share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from regcli.report.charts import Axis, Figure, Layer, Panel


def single(name: str, title: str, x: Axis, y: Axis, layers: Sequence[Layer], caption: str = "") -> Figure:
    return Figure(name, title, [Panel("", x, y, layers)], caption.strip())


def for_response(figures: Iterable[Figure], name: str) -> list[Figure]:
    """Told apart from those of the other targets."""
    return [replace(each, name=f"{name}_{each.name}", title=f"{name}: {each.title}") for each in figures]
