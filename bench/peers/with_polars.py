"""Peers that need only polars and polars-ds. `ols` finds coefficients alone, its quickest form."""

import json
import sys
from pathlib import Path

import polars as pl


def read(file: str) -> pl.DataFrame:
    if file.endswith(".parquet"):
        return pl.read_parquet(file)
    frame = pl.read_csv(sys.stdin.buffer.read() if file == "-" else file)
    grouped = [name for name in predictors(frame) if frame.schema[name] == pl.String]
    return frame.with_columns(pl.col(grouped).str.replace_all(",", "", literal=True).cast(pl.Float64))


def predictors(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.startswith("x")]


def _line(features: list[str], target: str | list[str] = "y") -> pl.Expr:
    from polars_ds import lin_reg

    # Its default test for a singular design refuses uncentred columns.
    return lin_reg(*features, target=target, add_bias=True, singular_x_tol=0.0).alias("line")


def ols(file: str) -> list[float]:
    frame = read(file)
    return [frame.select(_line(predictors(frame))).item()[0]]


def targets(file: str) -> list[float]:
    frame = read(file)
    *features, second = predictors(frame)
    return [frame.select(_line(features, ["y", second])).unnest("line").item(0, 0)[0]]


def by(file: str) -> list[float]:
    frame = read(file)
    return [frame.group_by("g12").agg(_line(predictors(frame))).sort("g12").item(0, "line")[0]]


def report(file: str, errors: str = "se") -> list[float]:
    """The coefficient table that regcli gives too: errors, t, p and intervals."""
    from polars_ds import lin_reg_report

    frame = read(file)
    table = lin_reg_report(*predictors(frame), target="y", add_bias=True, std_err=errors)
    return list(frame.select(table.alias("report")).unnest("report").row(0)[1:3])


def hc3(file: str) -> list[float]:
    return report(file, "hc3")


def clean(file: str) -> list[float]:
    frame = read(file)
    frame.write_csv("peer.csv")
    return [frame.height, frame.item(-1, "x1")]


def predict(file: str) -> list[float]:
    intercept, *slopes = json.loads(Path("fit.json").read_text())["coefficients"]
    line = intercept["estimate"] + pl.sum_horizontal(pl.col(row["term"]) * row["estimate"] for row in slopes)
    frame = read(file).with_columns(prediction=line)
    frame.write_csv("peer.csv")
    return [frame.height, frame.item(-1, "prediction")]


def describe(file: str) -> list[float]:
    frame = read(file)
    print(frame.describe(), frame.select(pl.all().n_unique()), frame.select(pl.all().rank()).corr())
    return [frame["x1"].mean(), frame.corr().item(0, "x1")]
