"""An answer does not depend on units, row order, batch size, jobs or machines."""

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import regcli
from regcli.data import delimited
from tests.fitting.tables import assert_same, close, column, table

DATA = table(400)
SMALL = {"BLOCK_BYTES": 8192, "BYTES_A_COLUMN": 0, "END_BYTES": 1024}
MODELS = {
    "ols": {"formula": "y ~ poly(a, 3) + a*b + h", "se": "hc3", "weights": "w"},
    "auto weights": {"formula": "y ~ a + b", "weights": "auto"},
    "stepwise": {"formula": "y ~ a*b + c + h", "select": "stepwise"},
    "gd": {"formula": "y ~ a + b", "solver": "gd"},
    "ridge": {"formula": "y ~ a + b + h", "model": "ridge"},
    "lasso": {"formula": "y ~ a + b + h", "model": "lasso"},
    "lad": {"formula": "y ~ a + b", "model": "lad"},
    "quantile": {"formula": "y ~ a + b", "model": "quantile", "quantile": 0.77},
    "huber": {"formula": "y ~ a + b + h", "model": "huber"},
    "theil-sen": {"formula": "y ~ a", "model": "theil-sen"},
    "logistic": {"formula": "flag ~ a*b + h", "model": "logistic", "cluster": "firm"},
    "penalised logistic": {"formula": "flag ~ a + b", "model": "logistic", "alpha": 0.02},
    "softmax": {"formula": "kind ~ a + b"},
    "poisson": {"formula": "count ~ a + b + g", "model": "poisson", "exposure": "t"},
}


@pytest.mark.parametrize("name", MODELS)
def test_units_change_nothing(name):
    plain = regcli.fit(DATA, **MODELS[name])
    for seed in range(2):
        units = 10 ** np.random.default_rng(seed).uniform(-12, 12, 3)
        data = DATA.assign(a=DATA.a * units[0], b=DATA.b * units[1], y=DATA.y * units[2])
        scaled = regcli.fit(data, **MODELS[name])
        for figure in ("standardized", "statistic"):
            assert column(scaled.coefficients, figure) == close(column(plain.coefficients, figure), 1e-6)


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("ridge", "lasso")])
def test_row_order_changes_nothing(name):
    shuffled = DATA.sample(frac=1, random_state=0)
    assert_same(*(regcli.fit(data, **MODELS[name]).to_dict() for data in (DATA, shuffled)), rel=1e-6)


LATE = DATA.index >= 380
FILES = {
    "plain": DATA,
    "sorted by a predictor": DATA.assign(a=np.exp(2 * DATA.a)).sort_values("a"),
    "sorted by the target": DATA.sort_values(["flag", "y"]),
    "sorted by level": DATA.sort_values("h", ascending=False),
    "late level": DATA.assign(g=DATA.g.mask(LATE, "new")),
    "late gaps": DATA.assign(b=DATA.b.mask(LATE), h=DATA.h.mask(DATA.index == 300)),
    "early gaps": DATA.assign(b=DATA.b.mask(DATA.index < 100)),
    "constant at first": DATA.assign(b=DATA.b * (DATA.index > 200)),
    "dependent at first": DATA.assign(b=DATA.b.mask(DATA.index < 200, 2 * DATA.a)),
    "nearly dependent": DATA.assign(b=DATA.a + 1e-5 * DATA.b),
    "weightless at first": DATA.assign(w=DATA.w * (DATA.index > 100)),
}
CALLS = [
    {"target": "y", "weights": "w", "cv": 4},
    {"target": "y", "degree": 2, "se": "hac"},
    {"target": "y", "model": "ridge"},
    {"target": "flag", "model": "logistic", "se": "hc1"},
]


def shrink_blocks(patch):
    for name, value in SMALL.items():
        patch.setattr(delimited, name, value)


@pytest.mark.parametrize("name", FILES)
def test_batch_size_and_jobs_change_nothing(name, tmp_path, monkeypatch):
    FILES[name].to_csv(path := tmp_path / "t.csv", index=False)
    others = ["c", "t", "firm", "day", "y2", "pos", "kind", "count"]
    whole = [regcli.fit(path, exclude=others, **call).to_dict() for call in CALLS]
    shrink_blocks(monkeypatch)
    for at, (call, expected) in enumerate(zip(CALLS, whole, strict=True)):
        found = regcli.fit(path, exclude=others, jobs=1 + at % 2, **call).to_dict()
        assert_same(found, expected, rel=1e-5 if name == "nearly dependent" else 1e-7)


def test_the_default_candidates_do_not_depend_on_the_first_batch(tmp_path, monkeypatch):
    DATA.sort_values("flag").to_csv(path := tmp_path / "t.csv", index=False)
    shrink_blocks(monkeypatch)
    report = regcli.compare(path, target="flag", features="g", alpha=0.1, cv=2)
    assert {each.kind for each in report.candidates} == {"logistic"}


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(
        preload=f"from regcli.data import delimited\nvars(delimited).update({SMALL})",
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=50,
    ) as running:
        yield running.scheduler_address


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("fit", {**MODELS["ols"], "cv": 3}),
        ("fit", {"formula": "y ~ a + b", "by": "g", "se": "hac"}),
        ("fit", {**MODELS["lasso"], "cv": 5}),
        ("fit", {**MODELS["logistic"], "cv": 2}),
        ("fit", MODELS["poisson"]),
        ("diagnose", {"formula": "y ~ a + b + h"}),
        ("compare", {"target": "y", "features": "a", "degree": [1, 2], "model": ["ols", "ridge"]}),
    ],
)
def test_a_cluster_gives_the_single_machine_answer(command, options, scheduler, tmp_path, monkeypatch):
    for part in range(2):
        DATA[200 * part : 200 * (part + 1)].to_csv(tmp_path / f"{part}.csv", index=False)
    run = getattr(regcli, command)
    expected = run(tmp_path, **options).to_dict()
    shrink_blocks(monkeypatch)
    assert_same(run(tmp_path, scheduler=scheduler, **options).to_dict(), expected)


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if "h" in model["formula"]])
def test_dense_dummies_give_what_sparse_ones_do(name, monkeypatch):
    sparse = regcli.fit(DATA, **MODELS[name]).to_dict()
    monkeypatch.undo()
    assert_same(regcli.fit(DATA, **MODELS[name]).to_dict(), sparse, rel=1e-6)


@pytest.mark.parametrize("scale", [1, 300])
def test_a_leak_is_found_though_the_first_batch_has_fewer_rows_than_columns(tmp_path, monkeypatch, scale):
    for name, size in SMALL.items():
        monkeypatch.setattr(delimited, name, size)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 40)).round(3)).add_prefix("x")
    frame.x38 = (frame.x38 + scale * frame.x37).round(3)
    frame.assign(y=(frame.x38 - frame.x39).round(3)).to_csv(tmp_path / "wide.csv", index=False)
    notes = regcli.fit(tmp_path / "wide.csv", target="y").notes
    assert [note.columns for note in notes if note.id == "leak"] == [("x38", "x39")]
