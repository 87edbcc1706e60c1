"""Figures as PNG files."""

import importlib
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from regcli.report.charts import Figure

OVERVIEW = "overview.png"
LONGEST_STEM = 60  # characters, each of up to four bytes in a name of at most 255


@dataclass(frozen=True)
class Image:
    name: str  # a safe file name, unlike the others drawn with it
    title: str
    caption: str
    png: bytes

    @property
    def width(self) -> int:
        return int.from_bytes(self.png[16:20])  # where every PNG has it


def preload() -> None:
    """Import matplotlib now: while data is being read, or before workers are forked."""
    importlib.import_module("regcli.render.drawing.sheet")


def draw(figures: Sequence[Figure], jobs: int | None = None) -> list[Image]:
    """An image for each figure, and last the overview if any of them asks for it."""
    from regcli.render.drawing.sheet import picture, png, tiled

    headings = [(figure.title, figure.caption) for figure in figures]
    names = _file_names(figure.name for figure in figures)
    tiles, files = [], []
    # Compression lets other threads run, so it overlaps the drawing.
    with ThreadPoolExecutor(jobs) as pool:
        for figure in figures:
            drawn = picture(figure)
            files.append(pool.submit(png, drawn))
            if figure.in_overview:
                tiles.append(drawn)
        if tiles:
            files.append(pool.submit(png, tiled(tiles)))
            headings.append(("Overview", ""))
            names.append(OVERVIEW)
    return [
        Image(name, *heading, file.result())
        for name, heading, file in zip(names, headings, files, strict=True)
    ]


def _file_names(stems: Iterable[str]) -> list[str]:
    """In lower case, since some file systems take A.png and a.png for one file."""
    names = [OVERVIEW]
    for stem in stems:
        safe = re.sub(r"[^\w-]+", "_", stem.lower())[:LONGEST_STEM].strip("_-") or "plot"
        candidates = (
            f"{safe}-{copy}.png" if copy > 1 else f"{safe}.png" for copy in range(1, len(names) + 2)
        )
        names.append(next(name for name in candidates if name not in names))
    return names[1:]
