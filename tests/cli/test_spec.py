"""Spec files."""

import random
from pathlib import Path

import pytest

from regcli.options.fields import FLAGS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

VALUES = [
    '"a"',
    '"y"',
    '"city"',
    '""',
    '"auto"',
    '"city=York"',
    '"r2>0"',
    '","',
    '"\\u0000"',
    "true",
    "0",
    "-1",
    "2",
]
VALUES += [
    "0.5",
    "1e400",
    "nan",
    "9" * 400,
    "[]",
    '["a", "b"]',
    "[[1]]",
    "{}",
    "{city = {Hull = 1}}",
    "2020-01-01",
]


def test_flags_win(run, shops):
    Path("s.toml").write_text(
        'target = "y"\nfeatures = ["a", "b"]\ndegree = 2\nno-intercept = true\ndummies = true\n'
    )
    assert (
        run("fit shops.csv --spec s.toml -x a --format json").report["model"]["formula"] == "y ~ a + a^2 - 1"
    )
    assert (
        run("fit shops.csv --spec s.toml --formula z~b --format json").report["model"]["formula"]
        == "z ~ b - 1"
    )


def test_named_candidates(run, shops):
    Path("s.toml").write_text(
        'target = "y"\n[candidates.line]\nfeatures = "a"\n[candidates.plane]\nfeatures = "a,b"\n'
    )
    report = run("compare shops.csv --spec s.toml --format json").report
    assert {each["name"] for each in report["candidates"]} == {"line", "plane"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('targte = "y"', "Did you mean 'target'"),
        ("target = y", "line 1"),
        ("degree = 2.5", "--degree takes"),
        ("format_version = 2", "Upgrade"),
        ("candidates = 3", "a table of its own"),
        ("[candidates.a]\ncv = 3", "cannot have the key 'cv'"),
        ('[[candidates]]\nname = "a"\n[[candidates]]\nname = "a"', "same name"),
        ("a = " + "[" * 5000, "not UTF-8 TOML"),
    ],
    ids=range(8),
)
def test_mistakes(run, shops, text, words):
    Path("s.toml").write_text(text)
    assert words in run("fit shops.csv --spec s.toml", 2).err


def test_any_spec_runs_or_is_refused(run, shops):
    # A made-up scheduler would be dialled, and pictures are slow.
    names = sorted(FLAGS.keys() - {"scheduler", "plots", "html", "target"})
    draw, statuses = random.Random(0), set()
    for _ in range(250):
        lines = [f"{name} = {draw.choice(VALUES)}" for name in draw.sample(names, draw.randint(1, 2))]
        lines.insert(draw.randint(0, 2), "[candidates.x]" if draw.random() < 0.1 else "")
        Path("s.toml").write_text("\n".join(['target = "y"', *lines]))
        statuses.add(run(f"{draw.choice(['fit', 'clean'])} shops.csv --spec s.toml", None).status)
    assert {0, 2} <= statuses <= {0, 2, 3, 4}
