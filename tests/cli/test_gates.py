"""Gates, and `diagnose` on many files."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

FIT = "shops.csv -t y -x a,b,city"


@pytest.fixture
def curved(shops):
    """Fails the linearity check."""
    shops.assign(y=shops.z + (shops.a - 10) ** 2).to_csv("curved.csv", index=False)


def failures(path):
    cases = ElementTree.parse(path).iter("testcase")
    return [case.get("name") for case in cases if case.find("failure") is not None]


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("r2>0.5", 0),
        ("r2 >= 0.999", 4),
        ("metrics.rmse<2,r2<0.1", 4),
        ("cv.rmse<2,test.n==18", 0),
        ("coefficients.city[York].p_value<0.05", 0),
        ("coefficients[1].estimate<0", 4),
        ("model.kind=ols", 0),
        ("model.converged!=true", 4),
        ("auc>0.5", 4),
        ("rmes<2", 2),
        ("r2", 2),
        ("r2>high", 2),
        ("metrics<1", 2),
        ("r2.x<1", 2),
    ],
)
def test_require(run, shops, rule, status):
    ran = run(f"fit {FIT} --cv 3 --test-size 0.2 --require '{rule}' --format json", status)
    assert rule.split(",")[-1] in (ran.err if status else ran.out)


def test_a_term_of_several_targets_needs_its_target_named(run, shops):
    fit = "fit shops.csv -t y,z -x a --require"
    run(f"{fit} 'coefficients.a.y.estimate>0,coefficients.a.z.estimate<0,responses.y.metrics.r2>0.5'")
    assert "'y' and 'z'" in run(f"{fit} 'coefficients.a.estimate>0'", 2).err


def test_a_term_with_a_dot_or_a_numeric_level(run, shops):
    shops.assign(**{"a.2": -shops.b}).to_csv("dots.csv", index=False)
    rules = "coefficients.a.2.estimate>0,coefficients.visits[2].p_value<=1"
    run(f"fit dots.csv --formula 'y ~ a + a.2 + C(visits)' --require '{rules}'")


@pytest.mark.parametrize("command", ["fit", "diagnose", "compare --degree 1"])
def test_a_failed_gate_still_writes_every_report(run, curved, command):
    gates = "--fail-on fail --require 'r2>0.99' --require 'rmse>0' --junit j.xml --json r.json -o r.md"
    ran = run(f"{command} curved.csv -t y -x a {gates}", 4)
    assert {"linearity", "r2>0.99"} <= set(failures("j.xml")) and "rmse>0" not in failures("j.xml")
    assert json.loads(Path("r.json").read_text())["command"] == command.split()[0]
    assert Path("r.md").read_text().startswith("# ") and "Failed: linearity" in ran.err


@pytest.mark.parametrize("command", ["fit", "diagnose", "compare --degree 1"])
def test_ignored_checks_pass(run, curved, command):
    run(f"{command} curved.csv -t y -x a")
    ignored = "--ignore linearity,normality,influence --ignore constant_variance"
    run(f"{command} curved.csv -t y -x a --fail-on warn {ignored} --junit j.xml")
    assert failures("j.xml") == []


def test_a_fix_for_piped_rows_reads_the_pipe(run, curved):
    report = run("diagnose - -t y -x a --format json", stdin=Path("curved.csv").read_text()).report
    assert report["checks"][0]["fix"].split()[2] == "-"


def test_many_files_go_on_past_a_bad_one(spawn, curved):
    Path("empty.csv").touch()
    flags = "-t y -x a --fail-on fail --format json --junit j.xml --jobs 2"
    ran = spawn(f"diagnose curved.csv empty.csv shops.csv {flags}")
    reports = [json.loads(line) for line in ran.out.splitlines()]
    assert (ran.status, [report["file"] for report in reports]) == (3, ["curved.csv", "shops.csv"])
    assert "Error: empty.csv" in ran.err and "curved.csv:\nFailed: linearity" in ran.err
    assert "--jobs" not in ran.out
    assert ElementTree.parse("j.xml").getroot().get("errors") == "1" and "linearity" in failures("j.xml")


def test_many_files_fail_a_gate_if_one_does(run, curved):
    run("diagnose shops.csv curved.csv -t y -x a --fail-on fail --jobs 1", 4)
    run("diagnose shops.csv - -t y", 2)


def test_files_of_one_name_get_a_folder_each(run, shops):
    Path("other").mkdir()
    shops.head(50).to_csv("other/Shops.csv", index=False)
    run(
        "diagnose shops.csv other/Shops.csv -t y -x a --html out/index.html --residuals out/rows.csv --jobs 1"
    )
    for name, rows in (("shops", 90), ("Shops-2", 50)):
        assert json.loads(Path("out", name, "report.json").read_text())["rows"]["used"] == rows
        assert len(Path("out", name, "rows.csv").read_text().splitlines()) == rows + 1
        assert f'href="{name}/report.html"' in Path("out/index.html").read_text()
        assert Path("out", name, "report.html").exists()
