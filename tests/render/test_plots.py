import io
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from PIL import Image
from statsmodels.nonparametric.smoothers_lowess import lowess

from regcli.figures import cloud, smoother
from regcli.render.drawing import palette
from regcli.render.drawing.scales import Range
from regcli.render.plots import draw
from regcli.report import charts
from regcli.report.charts import Axis, Figure, Panel

pytestmark = pytest.mark.filterwarnings("error")
NAME = "cost_$:rev_$ \\frac{ 面積 \x1b שלום " * 5
PLAIN = Axis()


def figure(*layers, x=PLAIN, y=PLAIN, name="plot"):
    return Figure(name, NAME, [Panel(NAME[1:], x, y, layers)], caption=NAME)


def pixels(image):
    return np.asarray(Image.open(io.BytesIO(image.png)).convert("RGB"))


def every_layer(values):
    at = np.arange(len(values))
    return [
        *cloud(np.tile(values, 2000), np.tile(values, 2000)),
        charts.Points(values, values, label=NAME),
        charts.Line(values, values, tone=12, label="line", dashed=True, marked=True),
        charts.Band(values, values, values * 2, label="band"),
        charts.Rule("x", 0.0, label="rule"),
        charts.Tags(values, values, [NAME] * len(values)),
        charts.Bars(at, values, horizontal=True, label="bars"),
        charts.Intervals(at, values, values * np.nan, values),
        charts.Boxes(np.repeat(values[:, None], 5, axis=1), [values] * len(values)),
    ]


@pytest.mark.parametrize("scale", ["linear", "log", "date"])
@pytest.mark.parametrize(
    "values",
    [[], [0.0], [5.0, 5.0], [np.nan, np.inf, 1.0], [1e-300, 3e-300], [-1e300, 1e300], [1.7e9, 1.7e9 + 1e-3]],
)
def test_awkward_values_are_drawn_without_a_warning(values, scale):
    layers, axis = every_layer(np.array(values)), Axis(NAME, scale)
    images = draw([figure(layers[0], x=axis, y=axis), figure(*layers, x=axis, y=axis)])
    assert all(pixels(image).std() > 0 for image in images)


def test_a_mark_lands_where_its_values_say():
    corners = charts.Points(np.array([0.0, 10.0]), np.array([0.0, 100.0]), tone=1)
    [image] = draw([figure(corners, charts.Line(np.array([2.5]), np.array([75.0]), tone=2, marked=True))])
    drawn = pixels(image) / 255
    ends = np.argwhere((drawn[..., 0] - drawn[..., 2]) > 0.5)
    mark = np.argwhere(np.abs(drawn - to_rgb(palette.colour(2))).max(axis=2) < 0.02).mean(axis=0)
    low, high = ends.min(axis=0) + 3, ends.max(axis=0) - 3
    assert (mark - low) / (high - low) == pytest.approx([0.25, 0.25], abs=0.01)


def test_a_heatmap_has_its_first_row_on_top():
    names = Axis(names=["a", "b"])
    [image] = draw([figure(charts.Heatmap(np.array([[np.nan, -1], [np.nan, 1]])), x=names, y=names)])
    drawn = pixels(image) / 255
    negative, positive = (
        np.median(np.argwhere(np.abs(drawn - to_rgb(colour)).max(axis=2) < 0.01), axis=0)
        for colour in palette.DIVERGING[::4]
    )
    assert negative[0] < positive[0]
    assert negative[1] > drawn.shape[1] / 2


def test_bytes_do_not_depend_on_jobs_and_settings_are_left_alone():
    grid = np.linspace(0, 1, 5)
    surface = figure(charts.Surface(grid, grid, np.outer(grid, grid), np.ones((3, 4)), NAME), x=Axis(NAME))
    figures = [replace(figure(*every_layer(grid)), in_overview=True), surface]
    before = dict(dict.items(mpl.rcParams))
    assert draw(figures, 1) == draw(figures, 2)
    assert dict(dict.items(mpl.rcParams)) == before


def test_file_names_are_safe_and_distinct():
    stems = ["../a/b", "A b", "a_b", "overview", "", "é" * 300]
    images = draw([Figure(stem, "", [], in_overview=True) for stem in stems])
    expected = ["a_b", "a_b-2", "a_b-3", "overview-2", "plot", "é" * 60, "overview"]
    assert [image.name for image in images] == [f"{stem}.png" for stem in expected]


def test_many_names_get_a_line_each():
    at = np.arange(80)
    [image] = draw([figure(charts.Bars(at, at, horizontal=True), y=Axis(names=[f"level {i}" for i in at]))])
    assert len(pixels(image)) > 80 * 20


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(-1e4, 1e4), st.floats(1e-3, 1e4), st.integers(-30, 30), st.integers(3, 12))
def test_tick_labels_say_their_values(start, length, exponent, most):
    ticks = Range(PLAIN, start * 10.0**exponent, (start + length) * 10.0**exponent).ticks(most)
    suffixes = str.maketrans({",": "", "k": "e3", "M": "e6", "B": "e9", "T": "e12"})
    read = [float(text.translate(suffixes)) for _, text in ticks]
    assert len(ticks) >= 2
    assert read == pytest.approx([at for at, _ in ticks], rel=0, abs=length * 10.0**exponent / 1e4)


def test_dates_count_from_1970():
    assert (18262.0, "2020") in Range(Axis(scale="date"), 17000, 19000).ticks(6)


def test_a_dense_cloud_counts_every_finite_pair():
    x, y = np.random.default_rng(0).normal(size=(2, 10_000))
    [layer] = cloud(np.append(x, np.nan), np.append(y, 0))
    assert np.array_equal(layer.counts, np.histogram2d(x, y, [layer.x_edges, layer.y_edges])[0])


def test_the_smoother_follows_lowess_and_ignores_a_wild_row():
    random = np.random.default_rng(1)
    x = random.uniform(0, 3, 900)
    y = np.sin(x) + random.normal(0, 0.2, len(x))
    line = smoother(x, np.where(np.arange(len(x)) == 5, 50, y))
    assert line.y == pytest.approx(lowess(y, x, frac=0.35, xvals=line.x), abs=0.04)
    assert smoother(np.ones(50), y[:50]) is None
