"""Saved models: they open again, predict the same, give nothing away, and fail clearly when damaged."""

import copy
import json
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import regcli
from regcli.options.fields import MODELS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

FIXTURES = Path(__file__).parent / "fixtures"
SAVED = sorted((FIXTURES / "models").glob("*.json"))
NEW, TRAINING = FIXTURES / "new.csv", FIXTURES / "training.csv"
ODD_VALUES = [None, True, -1, 0, 2, 0.5, 1e308, -1e308, 5e-324, 10**400, float("nan"), "", "a", "city", "C"]
ODD_VALUES += ["log", "softmax", "text", "date", "\ud800", "AAAA", [], [[]], [0, 0], ["a"], {}, {"a": 1}]


def interval_of(saved):
    if "lower" not in saved.with_suffix(".csv").read_text():
        return None
    return "confidence" if json.loads(saved.read_text())["equations"][0]["sigma"] is None else "prediction"


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.stem)
def test_models_saved_by_earlier_versions_predict_the_same(run, saved):
    flag = f"--interval {interval}" if (interval := interval_of(saved)) else ""
    ran = run(f"predict '{saved}' '{NEW}' {flag}")
    assert_frame_equal(ran.frame, pd.read_csv(saved.with_suffix(".csv")), rtol=1e-11)


def test_every_kind_of_model_is_kept():
    assert {json.loads(path.read_text())["equations"][0]["kind"] for path in SAVED} == set(MODELS)


@settings(max_examples=20, derandomize=True, database=None, deadline=None)
@given(
    seed=st.integers(0, 1000),
    unit=st.sampled_from([1e-30, 1.0, 1e30]),
    formula=st.sampled_from(["y ~ .", "log(y) ~ poly(a, 4)", "sqrt(y) + b ~ a*g", "y ~ a:g + log(b) - 1"]),
    model=st.sampled_from(["ols", "huber", "lad"]),
    missing=st.sampled_from([None, "mean"]),
    scale=st.sampled_from([None, "standard"]),
)
def test_saving_and_loading_changes_no_prediction(tmp_path_factory, seed, unit, **options):
    draw, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "model.json"
    table = pd.DataFrame(draw.lognormal(size=(70, 3)) * unit, columns=["a", "b", "y"])
    table["g"] = np.resize(["é", "NA", "a,b", '"', "=x", "7"], 70)
    table.loc[3, "a"] = np.nan
    report = regcli.fit(table, save=path, **options)
    fresh, loaded = (regcli.predict(model, table, interval="confidence").data for model in (report, path))
    assert_frame_equal(fresh, loaded, check_exact=True)


@pytest.mark.parametrize(
    "formula", ["y ~ 1", "y ~ x0 + copy", "y ~ " + ":".join(f"x{at}" for at in range(18)), "y ~ . - copy"]
)
def test_unusual_fits_open_again(folder, formula):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(21, 19))).add_prefix("x")
    table = table.assign(y=np.arange(21) % 7, copy=table.x0)
    report = regcli.fit(table, formula=formula, save="model.json")
    assert_frame_equal(regcli.predict("model.json", table).data, regcli.predict(report, table).data)


def test_a_model_holds_no_row_and_no_path(run, shops, folder):
    shops.assign(owner=[f"owner {at % 30}" for at in range(90)]).to_csv("private.csv", index=False)
    Path("secret.toml").write_text(f"test = '{folder}/private.csv'\njson = '{folder}/report.json'\n")
    flags = "-t y -x a,b --cluster owner --fold-case --spec secret.toml --save model.json"
    run(f"fit {folder}/private.csv {flags}")
    text = Path("model.json").read_text()
    assert not re.search(f"private|secret|report|owner \\d|{folder.name}", text)
    numbers = set(map(float, re.findall(r"\d+\.\d+", text)))
    assert numbers & {*shops.a, *shops.b, *shops.y} == {
        *shops[["a", "b"]].agg(["min", "max"]).to_numpy().flat
    }


def test_many_levels_take_a_few_bytes_for_each_pair(folder):
    levels = 400
    table = pd.DataFrame({"g": np.arange(4 * levels) % levels, "y": np.sin(np.arange(4 * levels))})
    regcli.fit(table, formula="y ~ C(g)", save="model.json")
    assert Path("model.json").stat().st_size < 7 * levels**2
    predicted = regcli.predict("model.json", table, interval="confidence").data
    assert np.allclose(predicted.prediction, table.groupby("g").y.transform("mean"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[: len(text) // 2], "not valid JSON"),
        (lambda text: "", "not a regcli model"),
        (lambda text: "a,b\n1,2\n", "before the data"),
        (lambda text: '{"a":' * 100_000, "not valid JSON"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade regcli"),
        (lambda text: text.replace('"coefficients"', '"other"'), "lacks 'coefficients'"),
        (lambda text: text.replace('"options": {', '"options": {"spec": "other.toml",'), "bad options"),
    ],
)
def test_a_damaged_or_newer_file_is_named(run, change, words):
    Path("bad.json").write_text(change((FIXTURES / "models/ols.json").read_text()))
    ran = run(f"predict bad.json '{NEW}'", 3)
    assert "bad.json" in ran.err and words in ran.err


def places(node):
    """Every container in a JSON value, with each of its keys."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def mutate(content, draw):
    every = list(places(content))
    (node, key), (other, other_key) = draw.choice(every), draw.choice(every)
    if draw.random() < 0.2:
        del node[key]
    else:
        node[key] = copy.deepcopy(other[other_key] if draw.random() < 0.3 else draw.choice(ODD_VALUES))


def test_a_mutated_model_predicts_or_is_refused(folder):
    draw, predicted = random.Random(0), 0
    for _ in range(500):
        saved = draw.choice(SAVED)
        content = json.loads(saved.read_text())
        mutate(content, draw)
        Path("model.json").write_text(json.dumps(content))
        with suppress(regcli.RegcliError):
            report = regcli.predict("model.json", TRAINING, interval=interval_of(saved), output="out.csv")
            assert report.rows.read == 80 == len(Path("out.csv").read_text().splitlines()) - 1
            predicted += 1
    assert 50 < predicted < 450
