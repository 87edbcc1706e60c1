"""python generate.py KIND ROWS COLUMNS COPIES PATH...: writes seeded data, one seed for each path."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

CENTRE, SPREAD, DECIMALS = 50, 10, 4
FACTORS = {"factors": (12, 200), "levels": (2000,)}
MISSING_SHARE = 0.01


def target(kind: str, signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if kind == "binary":
        return (signal > rng.logistic(size=len(signal))).astype(int)
    if kind == "counts":
        return rng.poisson(np.exp(1 + signal / 3))
    if kind == "classes":
        utilities = np.outer(signal, [0, 1, -1, 0.5]) + rng.gumbel(size=(len(signal), 4))
        return np.array(list("abcd"))[utilities.argmax(axis=1)]
    return (CENTRE + SPREAD * (signal + rng.normal(size=len(signal)))).round(DECIMALS)


def table(kind: str, rows: int, columns: int, rng: np.random.Generator) -> pa.Table:
    """x1 has the largest effect, and every second predictor has none."""
    z = rng.normal(size=(columns, rows))
    if kind == "correlated":
        z = 0.1 * z + rng.normal(size=rows)
    order = np.arange(columns)
    signal = ((order % 2 == 0) / np.sqrt(1 + order)) @ z
    if kind == "curved":
        signal += 0.3 * z[0] ** 2
    cells = {f"x{at + 1}": (CENTRE + SPREAD * values).round(DECIMALS) for at, values in enumerate(z)}
    for levels in FACTORS.get(kind, ()):
        codes = rng.permutation(rows) % levels
        signal += rng.normal(size=levels)[codes]
        cells[f"g{levels}"] = pa.array([f"L{level:04}" for level in range(levels)]).take(codes)
    if kind == "missing":
        cells = {name: pa.array(cell, mask=rng.random(rows) < MISSING_SHARE) for name, cell in cells.items()}
    if kind == "quoted":
        cells |= {name: [f"{1000 * value:,.1f}" for value in cells[name]] for name in ("x1", "x2", "x3")}
    return pa.table({"y": target(kind, signal, rng), **cells})


def write(data: pa.Table, copies: int, quoted: bool, path: Path) -> None:
    """Under another name first, so that an interrupted run leaves no short file in the cache."""
    unfinished = path.with_name(f"unfinished-{path.name}")
    if path.suffix == ".parquet":
        parquet.write_table(data, unfinished)
    else:
        body = pa.BufferOutputStream()
        csv.write_csv(
            data, body, csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
        )
        with pa.output_stream(unfinished) as stream:  # compressed if the name ends in .gz
            stream.writelines([",".join(data.column_names).encode(), b"\n", *[body.getvalue()] * copies])
    unfinished.replace(path)


if __name__ == "__main__":
    kind, (rows, columns, copies) = sys.argv[1], map(int, sys.argv[2:5])
    for seed, name in enumerate(sys.argv[5:]):
        write(table(kind, rows, columns, np.random.default_rng(seed)), copies, kind == "quoted", Path(name))
