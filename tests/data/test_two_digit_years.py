"""Dates such as 23/01/04, whose year may be at either end."""

import pandas as pd
import pytest

from regcli.errors import DataError
from tests.data.reading import read, read_text

pytestmark = pytest.mark.usefixtures("small_blocks")


def column(write, dates, spelling):
    return write("day,n\n" + "".join(f"{date:{spelling}},1\n" for date in dates))


def days(dates):
    return (dates - pd.Timestamp(0)).days.tolist()


@pytest.mark.parametrize("spelling", ["%y/%m/%d", "%y-%m-%d", "%y.%m.%d", "%y/%m/%d %H:%M"])
@pytest.mark.parametrize(("step", "count"), [("D", 31), ("D", 900), ("W", 52), ("MS", 24), ("ME", 24)])
def test_year_first_is_not_taken_for_day_first(write, spelling, step, count):
    dates = pd.date_range("2021-01-01", periods=count, freq=step)
    path = column(write, dates, spelling)
    with pytest.raises(DataError, match="year first or last"):
        read(path)
    assert read_text(path)["day"] == dates.strftime(spelling).tolist()
    assert read(path, date_format=spelling).cells["day"] == days(dates)


def test_a_format_that_does_not_fit_settles_nothing(write):
    path = column(write, pd.date_range("2021-01-01", periods=90), "%y.%m.%d")
    with pytest.raises(DataError, match="year first or last"):
        read(path, date_format="%y/%m/%d")


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y"])
@pytest.mark.parametrize(
    ("start", "step", "count"),
    [
        ("2001-01-01", "D", 200),
        ("2023-01-10", "D", 12),
        ("2001-01-01", "W", 1600),
        ("2001-01-01", "ME", 320),
        ("2001-01-01", "YE", 27),
        ("1995-01-01", "QE", 150),
    ],
)
def test_year_last_needs_no_flag(write, spelling, start, step, count):
    dates = pd.date_range(start, periods=count, freq=step)
    assert read(column(write, dates, spelling)).cells["day"] == days(dates)


def test_years_that_look_like_days_can_be_declared(write):
    dates = pd.date_range("2010-01-01", "2031-12-31", freq="YE")
    path = column(write, dates, "%d/%m/%y")
    with pytest.raises(DataError, match="year first or last"):
        read(path)
    assert read(path, date_format="%d/%m/%y").cells["day"] == days(dates)


@pytest.mark.parametrize("typo", ["23/02/30", "01/02/30"])
def test_a_cell_that_breaks_a_year_first_format_is_not_read_year_last(write, typo):
    with pytest.raises(DataError, match=f"line 4.*{typo}"):
        read(write(f"day,n\n23/01/04,1\n23/01/05,1\n{typo},1\n"), date_format="%y/%m/%d")


@pytest.mark.parametrize("other", ["%Y-%m-%d", "%Y%m%d", "%b %d %Y", "%Y-%m"])
@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%m/%d/%Y"])
def test_a_format_of_another_shape_says_nothing_of_day_and_month(write, other, spelling):
    dates = pd.date_range("2023-01-04", periods=11)
    assert read(column(write, dates, spelling), date_format=other).cells["day"] == days(dates)
    with pytest.raises(DataError, match="day first or month first"):
        read(column(write, dates[:3], spelling), date_format=other)
