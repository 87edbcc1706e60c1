"""Real reports hold to docs/report.schema.json, and damaged ones do not."""

import json

import pytest
from jsonschema import Draft202012Validator

from tools.examples import DOCS, among_samples, run_command
from tools.schema import schema_text

PUBLISHED = (DOCS / "report.schema.json").read_text("utf-8")
VALIDATOR = Draft202012Validator(json.loads(PUBLISHED))
BIKES = "day.csv -t cnt -x temp,hum"
VOTES = "anes96.csv -x selfLR,age"
CALLS = [
    "clean day.csv --categorical season --dummies --outliers clip -o tidy.csv",
    "explore day.csv -t cnt",
    "explore grunfeld.csv -t firm",
    f"fit {BIKES} --degree 2 --cv 5 --test-size 0.2 --require r2>0",
    f"fit {BIKES} --degree auto --select stepwise",
    f"fit {BIKES} --solver gd",
    *(f"fit {BIKES} --model {kind}" for kind in ("ridge", "lasso", "elasticnet", "quantile", "lad", "huber")),
    "fit day.csv -t cnt -x temp --model theil-sen",
    "fit day.csv -t cnt -x temp,season,yr,weekday,holiday,workingday --categorical weekday",
    "fit day.csv -t casual,registered -x temp,hum --cv 3",
    "fit grunfeld.csv -t invest -x value --by firm",
    f"fit {VOTES} -t PID --model softmax",
    f"diagnose {BIKES}",
    f"diagnose {BIKES} --model poisson",
    f"diagnose {VOTES} -t vote --model logistic --cv 3",
    "diagnose day.csv --model-file model.json",
    f"compare {BIKES} --degree 1,2 --model ols,theil-sen",
    f"compare {VOTES} -t vote --model logistic --degree 1,2",
    "predict model.json day.csv --interval prediction -o scored.csv",
]


@pytest.fixture
def report_of(tmp_path):
    def run(call):
        run_command(f"regcli {call} --json report.json")
        return json.loads((tmp_path / "report.json").read_text("utf-8"))

    with among_samples(tmp_path):
        run_command(f"regcli fit {BIKES} --save model.json")
        yield run


def test_schema_is_valid_and_current():
    Draft202012Validator.check_schema(VALIDATOR.schema)
    assert schema_text() == PUBLISHED


@pytest.mark.parametrize("call", CALLS)
def test_report_validates(report_of, call):
    VALIDATOR.validate(report_of(call))


@pytest.mark.parametrize(
    "damage",
    [
        lambda report: report.pop("rows"),
        lambda report: report.update(command="fit"),
        lambda report: report.update(format_version=2),
        lambda report: report["metrics"].update(r_squared=0.5),
        lambda report: report["coefficients"][0].update(estimate="1.5"),
        lambda report: report["checks"][0].update(status="bad"),
        lambda report: report["checks"][0].update(id="unknown"),
    ],
)
def test_damaged_report_is_refused(report_of, damage):
    report = report_of(f"diagnose {BIKES}")
    damage(report)
    assert not VALIDATOR.is_valid(report)
