"""Picks from regcli's output the numbers that its peer prints."""

import json
from collections import deque
from collections.abc import Callable
from pathlib import Path

Answer = Callable[[str, Path], list[float]]  # of the standard output and the working folder


def _x1(report: str) -> dict[str, float]:
    """The first group's, response's or class's, where there are several."""
    return next(row for row in json.loads(report)["coefficients"] if row["term"] == "x1")


def slope(output: str, _: Path) -> list[float]:
    return [_x1(output)["estimate"]]


def slope_and_error(output: str, _: Path) -> list[float]:
    return [_x1(output)["estimate"], _x1(output)["std_error"]]


def slope_and_influence(output: str, _: Path) -> list[float]:
    return [_x1(output)["estimate"], max(row["cooks_d"] for row in json.loads(output)["influence"])]


def slope_by_file(output: str, _: Path) -> list[float]:
    return [_x1(line)["estimate"] for line in output.splitlines()]


def least_cv_error(output: str, _: Path) -> list[float]:
    return [min(candidate["cv"]["rmse"] for candidate in json.loads(output)["candidates"])]


def mean_and_correlation(output: str, _: Path) -> list[float]:
    column = next(column for column in json.loads(output)["columns"] if column["name"] == "x1")
    return [column["mean"], column["correlation"]]


def rows_and_last(column: str) -> Answer:
    """The number of rows in out.csv, and the last one's value in a column."""

    def answer(_: str, folder: Path) -> list[float]:
        with (folder / "out.csv").open() as lines:
            names = [name.strip('"\n') for name in next(lines).split(",")]
            ((rows, last),) = deque(enumerate(lines, 1), maxlen=1)
        return [rows, float(last.split(",")[names.index(column)])]

    return answer


def printed(output: str, _: Path) -> list[float]:
    """What a peer prints after the word `answer`."""
    line = next(line for line in output.splitlines() if line.startswith("answer "))
    return [float(word) for word in line.split()[1:]]
