"""A few new rows prove less of their spelling than the training file did. The model knows the rest."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regcli

DAYS = pd.date_range("2021-01-01", "2023-12-31")
NEW_DAYS = pd.date_range("2023-01-04", periods=8)
FORMATS = ["%y/%m/%d", "%y.%m.%d", "%m.%d.%Y", "%Y/%d/%m", "%d/%m/%Y", "%m/%d/%y", "%Y%m%d"]


def by_day(path, days, spelling):
    """y counts the days, give or take a quarter."""
    y = (days - DAYS[0]).days + np.resize([0.25, -0.25], len(days))
    pd.DataFrame({"day": days.strftime(spelling), "y": y}).to_csv(path, index=False)
    return y


@pytest.fixture
def dated(run):
    def fit(spelling):
        by_day("training.csv", DAYS, spelling)
        run(f"fit training.csv -t y -x day --date-format {spelling} --save model.json")

    return fit


@pytest.mark.parametrize("spelling", FORMATS)
@pytest.mark.parametrize("is_iso", [False, True])
def test_dates_are_read_as_in_training_or_as_iso(run, dated, spelling, is_iso):
    dated(spelling)
    y = by_day("new.csv", NEW_DAYS, "%Y-%m-%d" if is_iso else spelling)
    assert_allclose(run("predict model.json new.csv").frame.prediction, y, atol=0.3)


def test_diagnose_and_compare_read_them_alike(dated):
    dated("%y/%m/%d")
    by_day("new.csv", NEW_DAYS, "%y/%m/%d")
    assert regcli.diagnose("new.csv", model_file="model.json").metrics.rmse == pytest.approx(0.25, abs=1e-3)
    best = regcli.compare("new.csv", model_file=["model.json"]).candidates[0]
    assert best.cv.rmse == pytest.approx(0.25, abs=1e-3)


def test_dates_used_as_levels_are_found_again(run):
    y = by_day("new.csv", NEW_DAYS.repeat(2), "%y/%m/%d")
    run("fit new.csv --formula 'y ~ C(day)' --date-format %y/%m/%d --save model.json")
    assert_allclose(run("predict model.json new.csv").frame.prediction, np.round(y))


def test_another_order_is_refused_until_it_is_named(run, dated):
    dated("%d/%m/%Y")
    y = by_day("new.csv", pd.date_range("2023-01-04", periods=12), "%m/%d/%Y")
    assert "--date-format" in run("predict model.json new.csv", 3).err
    assert_allclose(run("predict model.json new.csv --date-format %m/%d/%Y").frame.prediction, y, atol=0.3)


def test_a_year_first_format_leaves_other_dates_in_doubt(run, dated):
    dated("%Y-%m-%d")
    by_day("new.csv", NEW_DAYS, "%d/%m/%Y")
    assert "day first or month first" in run("predict model.json new.csv", 3).err


def test_a_damaged_date_format_is_the_models_fault(run, dated):
    dated("%Y%m%d")
    saved = json.loads(Path("model.json").read_text())
    saved["options"]["date_format"] = "%Q"
    Path("model.json").write_text(json.dumps(saved))
    assert "model.json is damaged" in run("predict model.json training.csv", 3).err


@pytest.fixture(params=[",", ";"])
def commas(request, run):
    """y = 2x, fitted to a file with decimal commas."""
    x = np.arange(1, 3000, 7.25)
    pd.DataFrame({"x": x, "y": 2 * x}).to_csv("training.csv", index=False, sep=request.param, decimal=",")
    run("fit training.csv -t y -x x --save model.json")


@pytest.mark.parametrize(("cell", "x"), [('"1,234"', 1.234), ("1.234", 1234)])
def test_after_decimal_commas_a_point_is_not_presumed(run, commas, cell, x):
    Path("new.csv").write_text(f"id,x\n1,{cell}\n")
    assert "--decimal" in run("predict model.json new.csv", 3).err
    assert_allclose(run("predict model.json new.csv --decimal ,").frame.prediction, [2 * x])


@pytest.mark.parametrize(
    ("rows", "x"), [("1,1.234\n2,1.5", [1.234, 1.5]), ("0.5,1.234", [1.234]), ("1,7", [7])]
)
def test_rows_that_settle_their_own_mark_need_no_flag(run, commas, rows, x):
    Path("new.csv").write_text(f"other,x\n{rows}\n")
    assert_allclose(run("predict model.json new.csv").frame.prediction, np.multiply(2, x))


def test_typed_numbers_need_no_flag(commas):
    assert_allclose(regcli.predict("model.json", pd.DataFrame({"x": [1.234]})).data.prediction, [2.468])
