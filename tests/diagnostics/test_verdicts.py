"""Planted faults are caught, their fixes work, and sound models are left alone."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import regcli
from bench import calibration
from regcli.cli import cli

ROWS = 400


def sound(seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=ROWS), "it's b": rng.normal(size=ROWS)})
    frame["day"] = pd.date_range("2020-01-01", periods=ROWS).strftime("%Y-%m-%d")
    return frame, frame.a - frame["it's b"], rng.normal(size=ROWS), rng


def planted(fault):
    frame, signal, noise, rng = sound()
    a, b = frame.a, frame["it's b"]
    targets = {
        "curve": lambda: signal + a**2 + 0.5 * b**3 + noise,
        "interaction": lambda: signal + a * b + noise,
        "funnel": lambda: signal + noise * np.exp(0.6 * a),
        "serial": lambda: signal + calibration.serial(noise, 0.7),
        "outlier": lambda: signal + noise + 60 * (a == a.max()),
        "twin": lambda: signal + noise,
        "curved odds": lambda: np.where(signal + 1.5 * a**2 - 1.5 + rng.logistic(size=ROWS) > 0, "yes", "no"),
        "steep odds": lambda: np.where(3 * signal + rng.logistic(size=ROWS) > 0, "yes", "no"),
        "clumped counts": lambda: rng.negative_binomial(2, 2 / (2 + np.exp(2 + 0.3 * a))),
    }
    frame["y"] = targets[fault]()
    return frame.assign(twin=a + 0.05 * noise[::-1]) if fault == "twin" else frame


def checks_of(arguments):
    result = CliRunner().invoke(cli, [*arguments, "--format", "json"])
    assert result.exit_code == 0, result.stderr
    return {check["id"]: check for check in json.loads(result.stdout)["checks"]}


@pytest.mark.parametrize(
    ("fault", "flags", "check"),
    [
        ("curve", "", "linearity"),
        ("curve", "--model lasso", "linearity"),
        ("curve", "--select backward", "linearity"),
        ("curve", "-x a --model theil-sen", "linearity"),
        ("interaction", "--model huber", "linearity"),
        ("funnel", "", "constant_variance"),
        ("funnel", "--solver sgd --epochs 500", "constant_variance"),
        ("funnel", "--model huber", "constant_variance"),
        ("serial", "", "independence"),
        ("serial", "--model ridge", "independence"),
        ("serial", "--model lad", "independence"),
        ("outlier", "--se hc3", "influence"),
        ("twin", "", "collinearity"),
        ("twin", "--degree 2", "collinearity"),
        ("curved odds", "", "linearity"),
        ("curved odds", "-x a", "calibration"),
        ("steep odds", "--alpha 0.2", "calibration"),
        ("clumped counts", "--model poisson --se classical", "dispersion"),
    ],
)
def test_a_fault_is_caught_and_its_command_addresses_it(fault, flags, check, tmp_path):
    path = tmp_path / "my data.csv"
    planted(fault).to_csv(path, index=False)
    found = checks_of(["diagnose", str(path), "-t", "y", *flags.split()])[check]
    assert found["status"] in ("warn", "fail")
    program, *arguments = shlex.split(found["fix"])
    assert program == "regcli"
    assert checks_of(arguments)[check]["status"] in ("pass", "note", "skipped")


def test_sound_models_are_seldom_alarmed():
    statuses = [calibration.statuses(60, None, 1, run)["all"] for run in range(60)]
    assert statuses.count("warn") + statuses.count("fail") <= 4


def test_a_trivial_departure_in_many_rows_passes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60_000)
    report = regcli.diagnose(
        pd.DataFrame({"x": x, "y": x + 0.04 * x**2 + rng.normal(size=len(x))}), target="y"
    )
    assert next(test for test in report.tests if test.id == "reset").p_value < 1e-6
    assert report.status == "pass"


def test_file_order_alone_is_at_most_a_note():
    report = regcli.diagnose(planted("serial").drop(columns="day"), target="y")
    assert next(check for check in report.checks if check.id == "independence").status == "note"


def test_the_right_weights_remove_a_funnel():
    frame = planted("funnel")
    for weights in ("auto", "w"):
        report = regcli.diagnose(
            frame.assign(w=np.exp(-1.2 * frame.a)), target="y", features="a,it's b", weights=weights
        )
        assert next(check for check in report.checks if check.id == "constant_variance").status == "pass"


@pytest.mark.parametrize("rows", [3, 12])
def test_checks_are_skipped_without_residuals_to_speak_of(rows):
    report = regcli.diagnose(
        pd.DataFrame({"x": np.arange(rows) * 1.5, "y": np.arange(rows) * 3.0 + 1}), target="y"
    )
    assert {check.status for check in report.checks if check.id != "collinearity"} == {"skipped"}
    assert report.verdict.startswith("Too little")


def test_a_saved_model_is_diagnosed_without_refitting(tmp_path):
    frame, signal, noise, _ = sound()
    frame["y"], path = signal + noise, tmp_path / "model.json"
    fitted = regcli.fit(frame, target="y", save=path)
    same, fresh = regcli.diagnose(frame, model_file=path), regcli.diagnose(frame, target="y")
    assert [test.statistic for test in same.tests] == pytest.approx([test.statistic for test in fresh.tests])
    assert same.status == "pass"
    drifted = regcli.diagnose(frame.assign(y=frame.y + frame.a), model_file=path)
    assert [row.estimate for row in drifted.coefficients] == [row.estimate for row in fitted.coefficients]
    assert drifted.metrics.rss == pytest.approx(fitted.metrics.rss + (frame.a**2).sum())
    assert next(check for check in drifted.checks if check.id == "calibration").status == "fail"


@pytest.mark.parametrize(
    ("fault", "options", "plots"),
    [
        ("funnel", {}, {"residuals_vs_fitted", "qq", "scale_location", "leverage", "autocorrelation"}),
        ("curved odds", {}, {"binned_residuals", "calibration", "leverage"}),
    ],
)
def test_plots_suit_the_family(fault, options, plots, tmp_path):
    regcli.diagnose(planted(fault), target="y", plots=tmp_path, **options)
    shared = {"overview", "residuals_in_order", "partial_residuals", "vif"}
    assert {path.stem for path in tmp_path.glob("*.png")} >= plots | shared


def test_a_saved_model_whose_terms_are_all_zero_is_refused(tmp_path):
    frame, signal, noise, _ = sound()
    regcli.fit(frame.assign(y=signal + noise), formula="y ~ a - 1", save=tmp_path / "model.json")
    with pytest.raises(regcli.DataError, match="nothing to check"):
        regcli.diagnose(frame.assign(a=0.0, y=noise), model_file=tmp_path / "model.json")
