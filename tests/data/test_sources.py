"""Folders, Parquet, Excel, Stata and DataFrames."""

import gzip
from datetime import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from regcli.errors import DataError, UsageError
from tests.data.reading import piped, read, read_text

FRAME = pd.DataFrame(
    {
        "x": [1.5, np.nan, 1.234],
        "n": [1, 2, 3],
        "g": pd.Categorical(["a", None, "b"]),
        "name": [" Ann", "Bo", "Cy"],
        "day": pd.to_datetime(["1970-01-02", None, "1970-02-01"]),
    }
)
CELLS = {
    "x": [1.5, None, 1.234],
    "n": [1, 2, 3],
    "g": ["a", None, "b"],
    "name": ["Ann", "Bo", "Cy"],
    "day": [1, None, 31],
}


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.parquet", lambda path: FRAME.set_axis([5, 9, 2]).to_parquet(path, row_group_size=2)),
        ("t.xlsx", lambda path: FRAME.to_excel(path, index=False)),
        ("t.dta", lambda path: FRAME.to_stata(path, write_index=False)),
        ("t.dta", lambda path: FRAME.to_stata(path, write_index=False, version=118)),
    ],
)
def test_binary_formats_from_a_file_or_a_pipe_and_damaged(tmp_path, write, name, save):
    save(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    assert read(tmp_path / name).cells == CELLS
    with piped(content) as path:
        assert read(path).cells == CELLS
    with pytest.raises(DataError, match="cannot be read as"):
        read(write(content[: len(content) // 2], name))


def test_dataframe():
    assert read(FRAME).cells == CELLS
    assert read_text(FRAME)["day"] == ["1970-01-02", None, "1970-02-01"]
    assert read(FRAME.set_index("name")).cells == CELLS


def test_dataframe_of_odd_columns():
    frame = pd.DataFrame(
        {
            0: [True, False],
            "codes": pd.Categorical([1, 2]),
            "mixed": [1, "2.5"],
            "nullable": pd.array([None, 2**62 + 1], "Int64"),
            "zoned": pd.to_datetime(["1970-01-02 01:00", "1970-01-02 13:00"]).tz_localize("Europe/Paris"),
            "wait": pd.to_timedelta(["1s", "1min"]),
            "month": pd.period_range("2020-01", periods=2, freq="M"),
            "bins": pd.cut([1, 9], [0, 5, 10]),
            "lists": [[1], [2, 3]],
            "nothing": [None, None],
            "big": [1e12, 0.1],
        }
    )
    assert read(frame).cells == {
        "0": ["True", "False"],
        "codes": ["1", "2"],
        "mixed": [1, 2.5],
        "nullable": [None, float(2**62)],
        "zoned": [1, 1.5],
        "wait": [1, 60],
        "month": ["2020-01", "2020-02"],
        "bins": ["(0, 5]", "(5, 10]"],
        "lists": ["[1]", "[2, 3]"],
        "nothing": [None, None],
        "big": [1e12, 0.1],
    }
    text = read_text(frame)
    assert (text["nullable"], text["big"]) == ([None, str(2**62 + 1)], ["1000000000000", "0.1"])


def test_a_long_dataframe_comes_in_batches():
    values = np.random.default_rng(0).normal(size=(5000, 130))
    table = read(pd.DataFrame(values))
    assert table.batches > 1
    np.testing.assert_array_equal(np.array(list(table.cells.values())).T, values)


def test_unusable_dataframes():
    with pytest.raises(DataError, match=r"row 2.*inf"):
        read(pd.DataFrame({"x": [1, np.inf]}))
    with pytest.raises(DataError, match="no rows"):
        read(FRAME[:0])
    with pytest.raises(UsageError, match="DataFrame"):
        read([1, 2])


def test_parquet_decimals_keep_their_digits(tmp_path):
    parquet.write_table(pa.table({"x": [Decimal("1.230"), None]}), tmp_path / "t.pq")
    assert read_text(tmp_path / "t.pq", decimal=",") == {"x": ["1.230", None]}


def test_a_workbook_with_a_cover_a_title_and_a_total(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Sales"],
        [],
        ["g", "x", "at"],
        ["a", 1.5, datetime(1970, 1, 2, 12)],
        ["b", "#DIV/0!"],
        ["c", 2],
        ["Total", 3.5],
    ]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read(tmp_path / "t.xlsx")
    assert table.cells == {"g": ["a", "b", "c"], "x": [1.5, None, 2], "at": [1.5, None, None]}
    assert set(table.notes) == {"sheet", "skipped_lines"}
    assert (
        read(tmp_path / "t.xlsx", sheet="data").cells
        == read(tmp_path / "t.xlsx", sheet="2").cells
        == table.cells
    )
    with pytest.raises(UsageError, match="Did you mean 'Data'"):
        read(tmp_path / "t.xlsx", sheet="Date")


def test_a_folder_is_one_table(tmp_path, write):
    write("x,g\n", "p/part-0.csv")
    write("x,g\n1,a\n", "p/part-1.csv")
    write(gzip.compress(b"Title\ng;x\nb;2\n"), "p/part-2.csv.gz")
    pd.DataFrame({"x": [3], "g": ["c"]}).to_parquet(tmp_path / "p/part-10.parquet")
    for name in ("README.txt", "_SUCCESS", ".hidden.csv"):
        write("not data", f"p/{name}")
    assert read(tmp_path / "p").cells == {"x": [1, 2, 3], "g": ["a", "b", "c"]}
    write("x,g\n4,d\noops,e\n", "p/part-11.csv")
    with pytest.raises(DataError, match=r"part-11.csv, line 3"):
        read(tmp_path / "p")
    write("x,h\n4,d\n", "p/part-11.csv")
    with pytest.raises(DataError, match="share one header"):
        read(tmp_path / "p")


def test_nothing_to_read(tmp_path):
    with pytest.raises(UsageError, match="no file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(DataError, match="no CSV"):
        read(tmp_path)
