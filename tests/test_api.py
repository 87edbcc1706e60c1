"""The Python API."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import regcli

LINE = {"target": "y", "features": ["a", "b", "city"]}

UNTOUCHED = """
import gc, random, signal, sys, warnings
import regcli

assert not {"numpy", "pyarrow", "pandas", "click", "rich"} & sys.modules.keys()
import matplotlib, numpy, pandas, scipy.linalg, scipy.sparse, scipy.special, threadpoolctl

def settings():
    return {
        "warnings": list(warnings.filters),
        "matplotlib": dict.copy(matplotlib.rcParams),
        "numpy": (numpy.geterr(), numpy.get_printoptions(), numpy.random.get_state()[1].tolist()),
        "threads": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "python": (gc.isenabled(), gc.get_threshold(), sys.getrecursionlimit(), random.getstate()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
    }

before, line = settings(), {"target": "y", "features": "a,b"}
regcli.clean("shops.csv", test_size=0.2, test_output="test.csv")
regcli.explore("shops.csv")
regcli.predict(regcli.fit("shops.csv", **line, plots="plots"), "shops.csv")
regcli.diagnose("shops.csv", **line)
regcli.diagnose(["shops.csv", "test.csv"], **line)
regcli.compare("shops.csv", **line)
print([name for name, value in settings().items() if value != before[name]])
"""


def test_the_import_is_light_and_no_call_prints_or_changes_a_setting(shops):
    done = subprocess.run([sys.executable, "-c", UNTOUCHED], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_a_frame_a_path_and_the_command_line_agree(run, shops):
    expected = run("fit shops.csv -t y -x a,b,city --degree 2 --format json").report["coefficients"]
    for data in (shops, "shops.csv", Path("shops.csv")):
        assert regcli.fit(data, **LINE, degree=2).to_dict()["coefficients"] == expected


@pytest.mark.parametrize("command", ["clean", "explore", "fit", "diagnose", "compare", "predict"])
def test_each_report_displays_and_leaves_the_frame_alone(shops, command):
    shops = shops.rename(columns={"b": "<b>"}).set_axis(np.arange(90)[::-1])
    shops.loc[5, "a"] = np.nan
    before, options = shops.copy(deep=True), {"target": "y", "features": ["a", "<b>"]}
    if command == "predict":
        report = regcli.predict(regcli.fit(shops, **options, missing="mean", scale="minmax"), shops)
    else:
        steps = {} if command == "explore" else {"missing": "median", "scale": "standard", "outliers": "clip"}
        report = getattr(regcli, command)(shops, **options, **steps)
    assert_frame_equal(shops, before)
    assert len(report.frame()) > 0 and report.frame("rows").read[0] == 90
    assert "the DataFrame" in repr(report) and "the DataFrame" in report._repr_html_()
    assert "<b>" not in report._repr_html_().replace("<b>PASS", "")


def test_numpy_and_pandas_values_are_options(shops):
    plain = {"features": ["a", "b"], "degree": 2, "cv": 3, "level": 0.5, "interactions": True}
    typed = {
        "features": shops.columns[:2],
        "degree": np.int64(2),
        "cv": np.uint8(3),
        "level": np.float32(0.5),
    }
    expected = regcli.fit(shops, target="y", **plain).to_dict()
    assert regcli.fit(shops, target=np.str_("y"), **typed, interactions=np.True_).to_dict() == expected
    compared = regcli.compare(shops, **LINE, degree=np.arange(1, 3), model=("ols",))
    assert sorted(compared.frame().degree) == [1, 2]


def test_mappings_and_a_test_frame(shops):
    labels = {"city": {"Hull": "a, b", "York": "c: d"}}
    report = regcli.fit(shops[:60], **LINE, map=labels, reference={"city": "a, b"}, test=shops[60:])
    assert report.frame().term.tolist()[-2:] == ["city[Leeds]", "city[c: d]"] and report.test.n == 30


def test_predictions_keep_the_frames_index(shops):
    report, some = regcli.fit(shops, **LINE), shops.iloc[[40, 7, 22]]
    every = regcli.predict(report, shops).data.prediction
    pd.testing.assert_series_equal(regcli.predict(report, some).data.prediction, every[some.index])


def test_a_failed_gate_does_not_raise(shops):
    assert not regcli.fit(shops, **LINE, require="r2>1").passed


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda table: regcli.fit(table, targte="y"), "Did you mean 'target'"),
        (lambda table: regcli.fit(table, target="y", dummies=True), "is for clean"),
        (lambda table: regcli.fit(table, target="y", weights=table.w), "--weights takes text"),
        (lambda table: regcli.fit(table, target="y", interactions="no"), "true or false"),
        (lambda table: regcli.fit(table, target="y", features=[]), "empty"),
        (lambda table: regcli.fit(table.to_numpy(), target="y"), "not ndarray"),
        (lambda table: regcli.fit(table.y, target="y"), "not a Series"),
        (lambda table: regcli.diagnose([table, table], target="y"), "paths"),
        (lambda table: regcli.predict(table, table), "saved model"),
    ],
)
def test_a_wrong_call_raises_a_usage_error(shops, call, words):
    with pytest.raises(regcli.UsageError, match=words):
        call(shops)
