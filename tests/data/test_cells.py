"""Numbers, dates, missing values and labels."""

from datetime import UTC, datetime

import pytest

from regcli.data.cells import MISSING_MARKERS
from regcli.data.table import open_table
from regcli.errors import DataError
from tests.data.reading import labels_of, read, read_text


@pytest.fixture
def column(write):
    def column(*cells, delimiter=",", other="k"):
        return write(f"x{delimiter}other\n" + "".join(f'"{cell}"{delimiter}"{other}"\n' for cell in cells))

    return column


def days(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp() / 86400


@pytest.mark.parametrize(
    ("cell", "tidy"),
    [
        ("1,468", "1468"),
        ("1.234", "1.234"),
        ("1.234,5", "1234.5"),
        ("1 234,5", "1234.5"),
        ("1\u202f234", "1234"),
        ("1'234.50", "1234.50"),
        ("1.234.567", "1234567"),
        ("12,5", "12.5"),
        ("0,125", "0.125"),
        ("$0.70", "0.70"),
        ("-$1,000.05 ", "-1000.05"),
        ("($12)", "-12"),
        ("12,50 €", "12.50"),
        ("58.1%", "58.1"),
        ("\u22123", "-3"),
        ("12-", "-12"),
        ("+5", "5"),
        ("1,5E-03", "1.5E-03"),
        ("007", "007"),
        ("9007199254740993123", "9007199254740993123"),
    ],
)
def test_numbers(column, cell, tidy):
    assert read(column(cell, "3")).cells["x"] == [float(tidy), 3]
    assert read_text(column(cell, "3"))["x"] == [tidy, "3"]


@pytest.mark.parametrize(
    "cells",
    [
        ("A12", "12", "13", "B7", "15"),
        ("18:00", "19:30"),
        ("18.00.00", "19.00.00"),
        ("true", "FALSE"),
        ("+441632960001", "+441632960002"),
        ("555-0100", "555-0101"),
        ("1,2,3", "12,34,567"),
        ("1.2.10", "1.3.11"),
        ("0x10", "0x1F"),
        ("NA", "None", "FR"),
    ],
)
def test_text_stays_as_written(column, cells):
    assert read(column(*cells)).cells["x"] == list(cells)


def test_markers_are_missing_among_numbers_and_dates(column):
    for value, read_as in (("2", 2), ("$2", 2), ("1970-01-03", 2)):
        assert read(column(*MISSING_MARKERS, " ", value)).cells["x"] == [None] * (
            len(MISSING_MARKERS) + 1
        ) + [read_as]


def test_na_matches_text_and_equal_numbers(column):
    assert read(column("-200,0", "1,5", "-200", "gone"), na=("-200", "gone")).cells["x"] == [
        None,
        1.5,
        None,
        None,
    ]
    assert read_text(column("-200.0", "1.5"), na=("-200",))["x"] == [None, "1.5"]
    assert read(column("NA", "FR", ""), na=("NA",)).cells["x"] == [None, "FR", None]


def test_an_open_decimal_mark_is_settled_by_the_rest_of_the_file_or_refused(column):
    assert read(column("1.234", delimiter=";", other="2,5")).cells["x"] == [1234]
    assert read(column("1.234", delimiter=";", other="2.5")).cells["x"] == [1.234]
    assert read(column("1,234", other="2,5")).cells["x"] == [1.234]
    assert read(column("1.234", "0.567", delimiter="\t")).cells["x"] == [1.234, 0.567]
    assert read(column("1.234", delimiter=";"), decimal=",").cells["x"] == [1234]
    assert read(column("1,234", delimiter=";"), thousands=",").cells["x"] == [1234]
    with pytest.raises(DataError, match="--decimal"):
        read(column("1.234", "12", delimiter=";"))


def test_one_slip_does_not_turn_thousands_into_decimals(column):
    with pytest.raises(DataError, match=r"line 12.*'1,46'"):
        read(column(*["1,468"] * 10, "1,46"))


@pytest.mark.parametrize(
    ("cell", "moment", "tidy"),
    [
        ("2020-03-14", (2020, 3, 14), "2020-03-14"),
        ("2020/3/4", (2020, 3, 4), "2020-03-04"),
        ("14/03/2020", (2020, 3, 14), "2020-03-14"),
        ("3-14-20", (2020, 3, 14), "2020-03-14"),
        ("04.03.1969", (1969, 3, 4), "1969-03-04"),
        ("14-Mar-99", (1999, 3, 14), "1999-03-14"),
        ("14mar2020", (2020, 3, 14), "2020-03-14"),
        ("Saturday, March 14th, 2020", (2020, 3, 14), "2020-03-14"),
        ("3/14/2020 12:05 AM", (2020, 3, 14, 0, 5), "2020-03-14 00:05:00"),
        ("2020-02-29T10:00:01.250+05:30", (2020, 2, 29, 4, 30, 1, 250000), "2020-02-29 10:00:01.250+05:30"),
        ("2020-03-14T23:00:00Z", (2020, 3, 14, 23), "2020-03-14 23:00:00Z"),
    ],
)
def test_dates(column, cell, moment, tidy):
    assert read(column(cell)).cells["x"] == [pytest.approx(days(*moment), abs=1e-9)]
    assert read_text(column(cell))["x"] == [tidy]


def test_day_and_month_are_settled_or_refused(column):
    assert read(column("03-01-20", "05/14/2020")).cells["x"] == [days(2020, 3, 1), days(2020, 5, 14)]
    assert read(column("03/01/2020", other="25/12/2020")).cells["x"] == [days(2020, 1, 3)]
    assert read(column("03/01/2020"), date_format="%m/%d/%Y").cells["x"] == [days(2020, 3, 1)]
    assert read(column("20200301", other="123456"), date_format="%Y%m%d").cells == {
        "x": [days(2020, 3, 1)],
        "other": [123456],
    }
    assert read_text(column("03/01/2020"))["x"] == ["03/01/2020"]
    with pytest.raises(DataError, match="--date-format"):
        read(column("03/01/2020"))
    with pytest.raises(DataError, match=r"line 4.*2021-02-29"):
        read(column("2021-02-27", "2021-02-28", "2021-02-29"))


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (
            ["1", "1.0", "+1", "1e0", "-0.0", ".50", "007", "NA", "3+"],
            ["1", "1", "1", "1", "0", "0.5", "007", None, "3+"],
        ),
        (["1,0", "1", "2,50"], ["1", "1", "2.5"]),
        (["14/03/2020", "2020-03-14 00:00", "?"], ["2020-03-14", "2020-03-14", None]),
        ([" é\u00a0", "e\u0301", "É", "'=1+1", "'tis", " "], ["é", "é", "É", "=1+1", "'tis", None]),
    ],
)
def test_labels(column, cells, labels):
    with open_table(column(*cells)) as table:
        table.select([], ["x"])
        batch = table.scan(lambda batch: batch, max)
        table.require_readable(["x"])
    assert labels_of(batch, "x") == labels
    assert sorted(batch.labels["x"].values) == sorted(set(filter(None, labels)))
