import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import skew
from scipy.stats.contingency import association

from regcli.commands.explore import explore
from regcli.errors import UsageError
from regcli.exploration import survey
from regcli.numerics.association import GroupMoments
from regcli.numerics.distinct import Distinct
from regcli.options import Options
from regcli.render.formats import render
from regcli.render.plots import draw

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def houses(rows=400):
    random = np.random.default_rng(0)
    area, town = random.lognormal(4, 0.7, rows).round(2), random.choice(["east", "north", "west"], rows)
    frame = pd.DataFrame({"id": np.arange(rows) + 1, "area": area, "town": town})
    frame["sold"] = (np.datetime64("2020-01-01") + random.integers(0, 900, rows)).astype(str)
    frame["season"] = random.integers(1, 5, rows)
    frame["age"] = np.where(random.random(rows) < 0.1, np.nan, random.integers(0, 80, rows))
    frame["clock"] = 1.7e9 + random.normal(size=rows).round(3)
    frame["price"] = (
        area * 3 + (town == "west") * 90 + (frame.season == 2) * 150 + random.normal(100, 20, rows)
    ).round(1)
    return frame


@pytest.fixture
def run(tmp_path):
    def run(frame, *target, **options):
        frame.to_csv(tmp_path / "a file.csv", index=False)
        return explore(str(tmp_path / "a file.csv"), Options(target=target, **options))

    return run


def by_name(items):
    return {item.name: item for item in items}


def noted(report, note_id):
    return [note.columns for note in report.notes if note.id == note_id]


@pytest.mark.parametrize("rows", [400, 90_000])
def test_every_row_counts(run, rows):
    frame = houses(rows)
    report = run(frame, "price")
    columns = by_name(report.columns)
    for name in ("area", "age", "clock"):
        values, found = frame[name].dropna(), columns[name]
        q1, median, q3 = values.quantile([0.25, 0.5, 0.75])
        assert (found.missing, found.distinct, sum(found.histogram)) == (
            rows - len(values),
            values.nunique(),
            len(values),
        )
        assert (found.mean, found.q1, found.median, found.q3) == pytest.approx(
            (values.mean(), q1, median, q3), rel=1e-13
        )
        assert (found.sd, found.correlation) == pytest.approx(
            (values.std(), frame[name].corr(frame.price)), rel=1e-6
        )
        assert found.skew == pytest.approx(skew(values - values.min()), abs=1e-5)
        assert found.outliers == (~values.between(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))).sum()
    expected = frame.groupby("town").price.agg(["size", "mean", "std"]).to_numpy()
    levels = [(level.count, level.target_mean, level.target_sd) for level in columns["town"].levels]
    assert np.array(levels) == pytest.approx(expected)
    assert (columns["sold"].earliest, columns["sold"].latest) == (frame.sold.min(), frame.sold.max())
    assert bool(noted(report, "sampled")) == (rows > survey.SAMPLE_ROWS) == (report.sample is not None)
    assert report.correlations[0].spearman == pytest.approx(
        frame.area.corr(frame.price, "spearman"), abs=0.01
    )


def test_correlations_use_the_rows_that_each_pair_has(run):
    frame = houses().select_dtypes("number").drop(columns="clock")
    frame.loc[::7, "area"] = np.nan
    pairs = run(frame).correlations
    assert len(pairs) == 10
    for pair in pairs:
        both = frame[[pair.first, pair.second]].dropna()
        expected = both.corr().iloc[0, 1], both.corr("spearman").iloc[0, 1], len(both)
        assert (pair.pearson, pair.spearman, pair.n) == pytest.approx(expected)


def test_categories_are_ranked_beside_numbers(run):
    frame = houses()
    relations = run(frame, "price").relations
    assert [relation.name for relation in relations[:2]] == ["area", "town"]
    assert relations[1].strength ** 2 == pytest.approx(smf.ols("price ~ town", frame).fit().rsquared_adj)


def test_a_target_of_classes(run):
    frame = houses(5000)
    frame["dear"] = np.where(frame.price > 300, "yes", "no")
    report = run(frame, "dear")
    relations = by_name(report.relations)
    assert report.event == "yes"
    assert relations["area"].pearson == pytest.approx(frame.area.corr(frame.dear == "yes"))
    assert relations["town"].strength == pytest.approx(
        association(pd.crosstab(frame.town, frame.dear)), abs=0.002
    )
    by_town = by_name(run(frame, "town").relations)
    assert by_town["price"].strength ** 2 == pytest.approx(smf.ols("price ~ town", frame).fit().rsquared_adj)


def troubled():
    frame = houses()
    frame["tax"] = np.random.default_rng(1).integers(1, 50, len(frame))
    frame["net"] = (frame.price - frame.tax).round(1)
    frame["square feet"] = (frame.area * 10.76).round()
    frame["damp"] = np.where(frame.id % 9 == 0, -200, frame.id % 37)
    frame["rooms"] = np.where(frame.id == 7, "about 3", (frame.id % 23).astype(str))
    return frame


def test_findings(run):
    report = run(troubled(), "price")
    assert noted(report, "leak") == [("tax", "net")]
    assert noted(report, "identifier") == [("id",)]
    assert noted(report, "sentinel") == [("damp",)]
    assert noted(report, "stray_text") == [("rooms",)]
    assert noted(report, "likely_category") == [("season",)]
    assert ("area", "square feet") in noted(report, "collinear")
    assert "area" in noted(report, "skewed")[0]
    assert not noted(run(troubled(), "price", na=("-200",)), "sentinel")


def test_the_suggested_command_runs(run):
    words = shlex.split(run(troubled(), "price").fit_command)
    done = subprocess.run([sys.executable, "-m", *words, "--format", "json"], capture_output=True, check=True)
    terms = {row["term"] for row in json.loads(done.stdout)["coefficients"]}
    assert {"season[2]", "damp", "rooms"} <= terms


def test_preparing_options_apply(run):
    frame = pd.DataFrame({"code": [1, 2, 2, 2], "word": ["a", "A", "a", "a"], "x": [1.5, 2, 3, 3], "y": 1})
    report = run(frame, map=("code=1:one,2:two",), fold_case=True, dedupe=True, exclude=("y",))
    assert (report.rows.used, report.rows.dropped) == (3, 1)
    assert report.head == (("one", "a", "1.5"), ("two", "a", "2"), ("two", "a", "3"))
    with pytest.raises(UsageError, match="one --target"):
        run(frame, "x,y")


def test_wide_tables_are_capped_and_say_so(run):
    frame = pd.DataFrame(np.random.default_rng(2).normal(size=(60, 120)).round(3)).add_prefix("x")
    report = run(frame, "x119", plots="out")
    figures = by_name(report.figures)
    assert (len(report.correlations), len(report.relations)) == (5000, 119)
    assert noted(report, "capped")
    assert len(figures["distributions"].panels) == 40
    assert "Of 120 columns, the 40" in figures["distributions"].caption


CELLS = [
    [1, 2, 3.5],
    [0, 1],
    [7],
    [1e150, -1e150, 1],
    [1e-200, 0],
    ["a", "b", "c"],
    ["2020-01-05", "2021-03-01"],
    [None],
]


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(
    st.lists(st.sampled_from(CELLS), min_size=1, max_size=4), st.sampled_from([1, 2, 5, 30]), st.booleans()
)
def test_any_small_table_gets_a_report(tmp_path_factory, kinds, rows, has_target):
    random, path = np.random.default_rng(rows), tmp_path_factory.mktemp("small") / "t.csv"
    cells = {f"c{at}": random.choice(np.array([*kind, None], object), rows) for at, kind in enumerate(kinds)}
    pd.DataFrame(cells).assign(kept="k").to_csv(path, index=False)
    report = explore(str(path), Options(target=("c0",) * has_target, plots="out"))
    assert [column.missing for column in report.columns[:-1]] == [
        pd.isna(each).sum() for each in cells.values()
    ]
    assert json.loads(render(report, "json"))["rows"]["used"] == rows
    assert "Exploring" in render(report, "table")
    assert len(draw(report.figures)) == len(report.figures)


def test_all_the_figures_are_drawn(run):
    names = [image.name.removesuffix(".png") for image in draw(run(houses(), "price", plots="out").figures)]
    assert names == [
        *("target_by_predictor", "target_by_category", "target_over_time"),
        *("distributions", "counts", "boxes", "correlations", "pairs", "category_pairs"),
    ]


def test_distinct_values_are_exact_up_to_the_cap_and_close_beyond():
    keys = np.random.default_rng(3).integers(0, 60_000, 200_000)

    def count(most):
        first, *rest = (Distinct.of(part, most) for part in np.split(keys, 50))
        return sum(rest, first).count()

    assert count(60_000) == (len(set(keys)), False)
    assert count(4096) == (pytest.approx(len(set(keys)), rel=0.05), True)


def test_a_small_group_keeps_its_spread_beside_a_huge_one():
    codes, values = np.array([0, 1, 0, 1]), np.array([0.001, 1e12, 0.003, 2e12])
    moments = GroupMoments.of(codes[:1], 2, values[:1]) + GroupMoments.of(codes[1:], 2, values[1:])
    assert moments.squares == pytest.approx([2e-6, 5e23], rel=1e-12)
