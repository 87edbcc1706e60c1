"""The short ways through a column give what the long way does."""

import numpy as np
import pytest

from regcli.data import arrow, columns
from regcli.data.cells import MISSING_MARKERS, is_missing
from regcli.data.reading import Reading
from regcli.data.schema import ColumnType

PLAIN = ["1.234", "-12.500", "0.125", "1234.567", "7", "-3", "2.5", ".125", "999.999", "", "NA"]


@pytest.mark.parametrize("seed", range(5))
def test_columns_judged_together_have_the_evidence_of_each_alone(seed):
    rng = np.random.default_rng(seed)
    pools = [rng.choice(PLAIN, 3).tolist() + ["x", "1,5"] * (at % 37 == seed) for at in range(70)]
    cells = [arrow.strings(rng.choice(pool, 20).tolist()) for pool in pools]
    alone = [+columns.Cells(each, Reading()).tally() for each in cells]
    assert [+tally for tally in columns.tallies_of(cells, Reading())] == alone


def test_varied_cells_are_read_like_repeated_ones():
    amounts = np.random.default_rng(0).permutation(3000) * 1234.5 - 1e6
    written = [f"${amount:,.2f}" if amount >= 0 else f"({-amount:,.2f})" for amount in amounts]
    written[5], written[2000], written[2500] = " n/a", "oops", written[0]
    amounts[[5, 2000, 2500]] = np.nan, np.nan, amounts[0]
    column = columns.read_column(arrow.strings(written), ColumnType("number"), Reading())
    np.testing.assert_array_equal(column.values, amounts)
    labels = column.labels()
    assert (column.strays.tolist(), labels.codes[5], labels.codes[2500]) == ([2000], -1, labels.codes[0])


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["1", "0", "", "007", "99"], ["1", "0", "007"]),
        (["1.250", "2.5", "", "99", "-0"], ["1.25", "2.5", "0"]),
    ],
)
def test_numbers_read_for_their_labels_are_the_same_numbers(written, labels):
    column = columns.read_column(arrow.strings(written), ColumnType("number"), Reading(na=("99",)))
    expected = [np.nan if cell in ("", "99") else float(cell) for cell in written]
    np.testing.assert_array_equal(column.values, expected)
    assert column.labels().values == labels
    assert +column.tally == {"filled": 3, "number": 3}


@pytest.mark.parametrize("na", [(), ("-99", "é", "")])
def test_missing_cells(na):
    cells = ["", "5", "-99", "é", "NAN!", "A", *MISSING_MARKERS, ""]
    expected = [cell in MISSING_MARKERS or cell in na for cell in cells]
    assert is_missing(arrow.strings(cells), na).tolist() == expected
    assert is_missing(arrow.strings(cells)[2:], na).tolist() == expected[2:]


def test_only():
    allowed = b"-0123456789"
    passing = [byte for byte in range(256) if arrow.only(arrow.strings(["-9", "", chr(byte)]), allowed)]
    assert bytes(passing) == allowed


@pytest.mark.parametrize(
    ("date_format", "cell", "iso", "is_respelt"),
    [
        ("%d/%m/%Y %H:%M", "04/01/2023 10:05", "2023-01-04 10:05:00", False),
        ("%m/%d/%y %I:%M %p", "01/04/23 12:05 AM", "2023-01-04 00:05:00", False),
        ("%d %b %Y", "04 Jan 2023", "2023-01-04", False),
        ("%d/%m/%Y %H:%M", "04/01/2023 10:5", "2023-01-04 10:05:00", True),
        ("%d/%m/%Y %I:%M", "04/01/2023 12:05", "2023-01-04 00:05:00", True),
        ("%m.%d.%Y", "01.04.2023", "2023-01-04", True),
        ("%y/%m/%d", "23/01/04", "2023-01-04", True),
    ],
)
def test_only_an_unusual_spelling_is_respelt_cell_by_cell(date_format, cell, iso, is_respelt):
    cells, reading = arrow.strings([cell]), Reading(date_format=date_format)
    column = columns.read_column(cells, ColumnType("date", day_first=reading.day_first), reading)
    assert column.text().to_pylist() == [iso]
    assert columns.Cells(cells, reading).shapes.data.tobytes().decode() == (iso if is_respelt else cell)
