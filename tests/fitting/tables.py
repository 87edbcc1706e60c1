"""A table with a little of everything, and ways to read a report."""

import numpy as np
import pandas as pd
import pytest

from regcli.design.view import Chunk
from regcli.fitting.folds import shuffled_folds


def table(rows=240, seed=0):
    """`g` makes dense dummies and `h` sparse ones. The targets are y, y2, pos, flag, kind and count."""
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, rows))
    g, h = rng.integers(3, size=rows), rng.integers(7, size=rows)
    t = rng.uniform(1, 3, rows)
    signal = 0.8 * a - 0.5 * b + 0.4 * g + 0.1 * h + 0.3 * a * b
    utilities = np.outer(signal, [0, 0.6, -0.6]) + rng.gumbel(size=(rows, 3))
    return pd.DataFrame(
        {
            "a": a + 3,
            "b": 2 * b + 0.5 * a,
            "c": rng.uniform(1, 9, rows),
            "g": np.array(list("pqr"))[g],
            "h": np.array(list("stuvwxz"))[h],
            "w": rng.uniform(0.5, 3, rows),
            "t": t,
            "firm": rng.integers(12, size=rows),
            "day": rng.permutation(rows) * 2.0,
            "y": 5 + signal + noise * np.exp(0.3 * a),
            "y2": a + 0.5 * noise + rng.normal(size=rows),
            "pos": np.exp(1 + 0.3 * signal + 0.3 * noise),
            "flag": (rng.logistic(size=rows) < signal - 0.7).astype(int),
            "kind": np.array(["k0", "k1", "k2"])[utilities.argmax(axis=1)],
            "count": rng.poisson(t * np.exp(0.3 * signal)),
        }
    )


def column(rows, name):
    return np.array([getattr(row, name) for row in rows], dtype=float)


def estimates(report):
    return column(report.coefficients, "estimate")


def errors(report):
    return column(report.coefficients, "std_error")


def note_ids(report):
    return {note.id for note in report.notes}


def close(expected, rel=1e-8):
    values = np.asarray(expected, dtype=float)
    return pytest.approx(values if values.ndim else float(values), rel=rel, abs=rel * 1e-3, nan_ok=True)


def design(frame, *names, like=None):
    """An intercept, then each column, or its dummies for the levels of `like`."""
    columns = [np.ones(len(frame))]
    for name in names:
        if pd.api.types.is_numeric_dtype(frame[name]):
            columns.append(frame[name])
        else:
            levels = sorted(set((frame if like is None else like)[name]))
            columns += [frame[name] == level for level in levels[1:]]
    return np.column_stack(columns).astype(float)


def shuffled_splits(frame, count, seed=0):
    """The rows of each fold are regcli's choice, so the oracles take them from it."""

    folds = shuffled_folds(count, seed).assign(Chunk(frame.index.to_numpy(), {}, np.empty((0, 0)), {}))
    return [(frame[folds != fold], frame[folds == fold]) for fold in np.unique(folds)]


def pooled_rmse(splits, predict, target="y"):
    misses = np.concatenate([held[target] - predict(train, held) for train, held in splits])
    return np.sqrt(np.mean(misses**2))


def least_squares(*names, target="y"):
    def predict(train, held):
        return design(held, *names, like=train) @ np.linalg.lstsq(design(train, *names), train[target])[0]

    return predict


def assert_same(left, right, rel=1e-9, at="report"):
    """Two JSON reports, less their words and what a solver says of its route."""
    if isinstance(left, dict):
        assert left.keys() == right.keys(), at
        for key in left.keys() - {"file", "solver", "message", "fix", "fit_command", "reason"}:
            assert_same(left[key], right[key], 1e3 * rel if "p_value" in key else rel, f"{at}.{key}")
    elif isinstance(left, list):
        assert len(left) == len(right), at
        for place, (one, other) in enumerate(zip(left, right, strict=True)):
            assert_same(one, other, rel, f"{at}[{place}]")
    elif isinstance(left, float):
        assert left == pytest.approx(right, rel=rel, abs=rel / 10), at
    else:
        assert left == right, at
