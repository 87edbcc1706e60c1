"""Safe files, and the table writers."""

import csv
import io
import json
import os
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from regcli.data.cells import unguard
from regcli.data.output import atomic_write, guard_formula, refuse_overwrite, unguard_formula
from regcli.data.writers import format_of, table_writer
from regcli.errors import DataError, UsageError
from tests.data.reading import read_text


def written(kinds, batches, *form, **options):
    file = io.BytesIO()
    with table_writer(file, kinds, *form, **options) as writer:
        for batch in batches:
            writer.write(
                writer.encode([pa.array(c, pa.string()) if isinstance(c, list) else c for c in batch])
            )
    return file.getvalue(), writer


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, failure):
    path = write("old")
    with pytest.raises((KeyboardInterrupt, DataError)), atomic_write(path) as file:
        file.write(b"new")
        raise failure
    assert (path.read_text(), os.listdir(path.parent)) == ("old", [path.name])


def test_a_write_keeps_mode_and_links_and_makes_folders(tmp_path, write):
    path = write("old")
    path.chmod(0o640)
    (tmp_path / "link").symlink_to(path)
    for target in ("link", "a/b/new", os.devnull):
        with atomic_write(tmp_path / target) as file:
            file.write(b"new")
    assert path.read_text() == (tmp_path / "a/b/new").read_text() == "new"
    assert path.stat().st_mode & 0o777 == 0o640
    for target in (tmp_path, path / "below"):
        with pytest.raises(DataError, match="Cannot write"), atomic_write(target):
            pass


def test_inputs_are_never_overwritten(tmp_path, write):
    path = write("x", "in/t.csv")
    (tmp_path / "soft").symlink_to(path)
    (tmp_path / "hard").hardlink_to(path)
    for outputs, source in [
        (["soft"], path),
        (["hard"], path),
        (["soft"], path.parent),
        (["in/new.csv"], path.parent),
        (["o", "in/../o"], path),
    ]:
        with pytest.raises(UsageError):
            refuse_overwrite([tmp_path / output for output in outputs], [source])
    refuse_overwrite([tmp_path / "in/report.html", None, os.devnull, os.devnull], [path.parent, object()])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("'=+-@ \t\n\",1.e$x", min_size=1, max_size=5), min_size=1, max_size=20))
def test_csv_guards_as_one_cell_is_guarded_and_the_reader_undoes_it(cells):
    guarded = [row[0] for row in csv.reader(io.StringIO(written({"a": "text"}, [[cells]])[0].decode()))][1:]
    assert guarded == [guard_formula(cell) for cell in cells]
    assert unguard(pa.array(guarded)).to_pylist() == [unguard_formula(cell) for cell in guarded] == cells


def test_csv():
    kinds = {"=name": "text", "x": "number", "fit": "number"}
    batch = [["@a", 'b,"c"', None], ["-2.5", "-1e-3", None], np.array([0.1, 2e10, np.nan])]
    data, writer = written(kinds, [batch])
    assert data.decode() == '\'=name,x,fit\n\'@a,-2.5,0.1\n"b,""c""",-1e-3,20000000000\n"",,\n'
    assert (writer.rows, writer.guarded) == (3, {"=name": 2})
    assert written(kinds, [batch], raw_text=True)[0].startswith(b"=name,x,fit\n@a,")
    assert written({"a": "text"}, [])[0] == b"a\n"


@pytest.mark.parametrize("name", ["o.csv", "o.TSV", "o.csv.gz", "o.csv.bz2", "o.csv.zst", "o.parquet"])
def test_what_is_written_reads_back(write, name):
    batch = [["=1+1", None, "é\n,\t"], ["007", None, "-1.50"]]
    data, _ = written({"a": "text", "b": "number"}, [batch, [[], []], batch], *format_of(name))
    assert read_text(write(data, name), tidy=False) == {"a": batch[0] * 2, "b": batch[1] * 2}


def test_json_has_numbers_only_where_no_digit_is_lost():
    cells = ["1.50", "-.5", "007", "9007199254740993123", "1e999", "oops", None]
    texts = ['a"\\\n', "é", "1", "b", "c", "d", None]
    rows = json.loads(written({'"x"': "number", "t": "text"}, [[cells, texts]] * 2, "json")[0])
    assert [row['"x"'] for row in rows] == [1.5, -0.5, *cells[2:]] * 2
    assert [row["t"] for row in rows] == texts * 2
    assert json.loads(written({"a": "text"}, [], "json")[0]) == []


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("number", ["1", "9007199254740993123"], [1, 9007199254740993123]),
        ("number", ["1", "0.30000000000000004", None], [1.0, 0.30000000000000004, None]),
        ("number", ["1", "007"], ["1", "007"]),
        ("number", ["9007199254740993123", "0.5"], ["9007199254740993123", "0.5"]),
        ("number", ["0.5", "0.12345678901234567890123"], ["0.5", "0.12345678901234567890123"]),
        ("date", ["2020-03-14", None], [date(2020, 3, 14), None]),
        ("date", ["2020-03-14", "2020-03-14 10:00:00"], [datetime(2020, 3, 14), datetime(2020, 3, 14, 10)]),
        ("date", ["2020-03-14", "03/04/2020"], ["2020-03-14", "03/04/2020"]),
        ("text", ["1", "2"], ["1", "2"]),
    ],
)
def test_parquet_types_hold_every_batch(kind, cells, values):
    data, _ = written({"x": kind}, [[[cell]] for cell in cells], "parquet")
    assert repr(parquet.read_table(io.BytesIO(data))["x"].to_pylist()) == repr(values)
