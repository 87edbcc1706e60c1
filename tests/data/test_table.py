"""Passes: order, kept batches, late surprises, progress and imports."""

import errno
import io
import operator
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import numpy as np
import pytest

from regcli import progress
from regcli.data.blocks import Block
from regcli.data.fingerprints import fingerprints
from regcli.data.reading import Resources
from regcli.data.table import Retyped, Stray, open_table
from regcli.errors import DataError, UsageError
from tests.data.reading import cells_of, piped, read, read_text

pytestmark = pytest.mark.usefixtures("small_blocks")

ROWS = 3000
COUNTED = "n,half,g\n" + "".join(f"{n},{n / 2},g{n % 3}\n" for n in range(ROWS))


@pytest.fixture
def parses(monkeypatch):
    offsets, original = [], Block.read
    monkeypatch.setattr(
        Block, "read", lambda block, *args: offsets.append(block.offset) or original(block, *args)
    )
    return offsets


def spans(table, **options):
    return table.scan(
        lambda batch: [(batch.start, batch.numbers("n")[0], batch.size)], operator.add, **options
    )


def test_batches_know_their_place_and_are_the_same_for_any_jobs_and_from_a_pipe(write):
    with open_table(write(COUNTED), resources=Resources(jobs=1)) as table:
        expected = spans(table)
        assert table.row_count == ROWS
        assert spans(table, every=4) == expected[::4]
        assert table.locate(2500).endswith("t.csv, line 2502")
    assert all(start == first for start, first, _ in expected)
    with piped(COUNTED.encode()) as path, open_table(path, resources=Resources(jobs=4)) as table:
        assert spans(table) == spans(table) == expected


def test_stdin(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(COUNTED.encode())))
    assert read("-").cells["n"] == list(range(ROWS))


@pytest.mark.parametrize("memory", [0, 20_000, 10**8])
def test_retained_batches_are_not_parsed_again(write, parses, memory):
    with open_table(write(COUNTED), resources=Resources(memory=memory)) as table:
        table.select(["half", "g"], ["n"])
        table.retain()
        parses.clear()
        table.first()
        passes = []
        for _ in range(2):
            table.select(["half", "g"], ["n"])
            passes.append(table.scan(lambda b: [[cells_of(b, name) for name in table.columns]], operator.add))
        assert passes[0] == passes[1]
        assert len(parses) == len(passes[0])


def test_without_retain_a_big_table_is_not_kept(write, parses):
    with open_table(write(COUNTED)) as table:
        batches = len(spans(table))
        parses.clear()
        spans(table)
        assert len(parses) >= batches - 4


def test_a_full_temporary_disk_is_a_clear_error(write, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with open_table(write(COUNTED), resources=Resources(memory=0)) as table:
        table.retain()
        with pytest.raises(DataError, match=r"No space.*TMPDIR"):
            spans(table)


@pytest.mark.parametrize(
    ("early", "late", "first", "last"),
    [
        ("", ["word"], None, "word"),
        ("", ["1970-01-02"], None, 1),
        ("7", ["word"] * 2000, "7", "word"),
        ("7", ["1,5"], 7, 1.5),
        ("7", ["#N/A", "-"], 7, None),
        ("7", ["1.5"], 7, 1.5),
        ("1.234", ["1.234,5"], 1234, 1234.5),
        ("1.234", ["0.5"], 1.234, 0.5),
        ("02/01/1970", ["01/13/1970"], 31, 12),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_type_holds_for_the_whole_column(write, early, late, first, last):
    cells = read(write("k;x\n" + "".join(f"a;{cell}\n" for cell in [early] * 1000 + late))).cells["x"]
    assert (cells[0], cells[-1]) == (first, last)


def test_numbers_after_a_run_of_text_are_still_numbers(write):
    with pytest.raises(DataError, match=r"line 2.*unknown"):
        read(write("k,x\n" + "a,unknown\n" * 300 + "a,1.5\n" * 2000))


def test_one_restart_settles_every_column(write):
    with open_table(write("a;b;c\n" + ";1;01/02/2020\n" * 1000 + "x;1,5;01/13/2020\n")) as table:
        with pytest.raises(Retyped):
            table.scan(lambda batch: batch.size, operator.add)
        assert table.scan(lambda batch: batch.size, operator.add) == 1001
        assert table.kinds == {"a": "text", "b": "number", "c": "date"}


def test_strays_become_nan_and_are_recorded(write):
    with open_table(write(COUNTED.replace("\n2000,", "\noops,").replace("\n2500,", "\n-inf,"))) as table:
        assert table.scan(lambda batch: np.isnan(batch.numbers("n")).sum(), operator.add) == 2
        assert table.strays == {"n": Stray(2002, "oops", 2)}
        table.require_readable(["half"])


def test_unselected_columns_are_not_converted_but_rows_are_checked(write):
    with open_table(write(COUNTED.replace(",1000.0,", ",oops,").replace(",1400.0,", ","))) as table:
        table.select(["n"])
        with pytest.raises(DataError, match="line 2802"):
            spans(table)


def test_forced_kinds(write):
    with open_table(write("a,b\n1.0,x\n2,3\n2,y\n")) as table:
        table.select(["a", "b"], kinds={"a": "text", "b": "number"})
        batch = table.scan(lambda batch: batch, max)
        assert (cells_of(batch, "a"), cells_of(batch, "b")) == (["1.0", "2", "2"], [None, 3, None])
        assert table.strays["b"].count == 2
        with pytest.raises(UsageError, match="no column"):
            table.select(["c"])


def test_text_as_written_is_streamed_once_though_a_convention_is_settled_late(write):
    cells = ["7"] * 1000 + ["1.234"] * 1000 + ["2,5"]
    with open_table(write("k;x\n" + "".join(f"a;{cell}\n" for cell in cells))) as table:
        table.select(["x"], kinds={"x": "number"})
        parts = list(table.stream_text(lambda b, text: (cells_of(b, "x"), text["x"].to_pylist()), tidy=False))
    assert [cell for _, written in parts for cell in written] == cells
    assert [value for values, _ in parts for value in values] == [7] * 1000 + [1234] * 1000 + [2.5]


def test_tidy_text_is_settled_first_and_counted(write):
    path = write("x;y;land\n" + "1.234;a;NA\n" * 1000 + "2,5; b ;NA\nNA;;NA\noops;c;NA\n")
    text = read_text(path)
    assert text["x"] == ["1234"] * 1000 + ["2.5", None, "oops"]
    assert set(text["land"]) == {"NA"}
    with open_table(path) as table:
        table.select([])
        assert sum(table.stream_text(lambda batch, _: batch.size, tidy=True)) == 1003
        assert table.tidied == {"x": 1002, "y": 1}


@pytest.mark.parametrize(
    ("last", "once"),
    [("1;b;", True), ("0,5;b;", False), ("1;b;Namibia", False)],
    ids=["no surprise", "a late decimal mark", "late text beside NA"],
)
def test_revocable_tidy_text_takes_one_pass_unless_a_late_row_changes_it(
    write, parses, monkeypatch, last, once
):
    monkeypatch.setattr("regcli.data.table._SAMPLE_CELLS", 0)
    path = write("x;y;land\n" + "1.234;a;NA\n" * 1000 + last + "\n")
    with open_table(path) as table:
        table.select([])
        parts = table.attempt(
            lambda: list(table.stream_text(lambda _, text: text.to_pydict(), tidy=True, revocable=True))
        )
    assert (parses.count(sorted(set(parses))[1]) == 1) == once
    assert {name: [cell for part in parts for cell in part[name]] for name in parts[0]} == read_text(path)


def wait_for_read_ahead(table):
    table.read_ahead()
    table._runner._ahead._reading.exception()


@pytest.mark.parametrize(("values", "labels", "again"), [(["half", "n"], [], 0), (["n"], ["half"], 7)])
def test_blocks_read_ahead_are_used_if_they_suit(write, parses, values, labels, again):
    with open_table(write(COUNTED), resources=Resources(jobs=2)) as table:
        wait_for_read_ahead(table)
        table.select(values, labels)
        batches = table.scan(lambda batch: [batch], operator.add)
        assert table.locate(150).endswith("line 152")
    assert [n for batch in batches for n in cells_of(batch, "n")] == list(range(ROWS))
    assert [float(cell) for batch in batches for cell in cells_of(batch, "half")][-1] == (ROWS - 1) / 2
    assert len(parses) == 1 + len(batches) + again


@pytest.mark.parametrize(("row", "problem"), [("1,2,3,4", "4 fields"), ('1,"2,3', "quote opens")])
def test_a_fault_met_in_reading_ahead_is_reported_by_the_pass(write, row, problem):
    lines = COUNTED.splitlines()
    path = write("\n".join([*lines[:200], row, *lines[200:]]))
    with (
        pytest.raises(DataError, match=f"line 201.*{problem}"),
        open_table(path, None, Resources(2)) as table,
    ):
        wait_for_read_ahead(table)
        spans(table)


def test_fingerprints_are_equal_exactly_for_equal_rows(write):
    rng = np.random.default_rng(0)
    rows = [tuple(rng.choice(["", "a", "b", "ab", "a" * 8, "a" * 9], 3)) for _ in range(2000)]
    rows = [row for row in rows if any(row)]
    with open_table(write("p,q,r\n" + "".join(",".join(row) + "\n" for row in rows))) as table:
        batches = table.stream_text(lambda _, text: fingerprints(text), tidy=True)
        prints = list(map(tuple, np.concatenate(list(batches)).tolist()))
    assert len(set(prints)) == len(set(rows)) == len(set(zip(prints, rows, strict=True)))


def test_an_interrupt_stops_the_scan(write):
    seen = []

    def interrupt(*_):
        raise KeyboardInterrupt

    with open_table(write(COUNTED), resources=Resources(jobs=2)) as table, pytest.raises(KeyboardInterrupt):
        table.scan(seen.append, interrupt)
    assert len(seen) < 10


def test_progress_adds_up(write):
    totals, steps = [], []

    class Listener:
        @contextmanager
        def task(self, description, total):
            totals.append(total)
            yield steps.append

    with progress.listening(Listener()), open_table(write(COUNTED)) as table:
        spans(table)
        spans(table)
    assert sum(steps) == pytest.approx(sum(totals), abs=0.01)


def test_a_file_that_shrinks_between_passes_is_refused(write):
    with open_table(write(COUNTED)) as table:
        spans(table)
        write(COUNTED[:9000])
        with pytest.raises(DataError, match="changed"):
            spans(table)


def test_reading_and_writing_csv_import_nothing_slow(write):
    script = """
import io, sys
from regcli.data.table import open_table
from regcli.data.writers import table_writer
with open_table(sys.argv[1]) as table, table_writer(io.BytesIO(), table.kinds) as writer:
    table.select(table.columns, table.columns)
    for encoded in table.stream_text(lambda batch, text: writer.encode(text), tidy=True):
        writer.write(encoded)
print(writer.rows, *{"pandas", "pyarrow.compute", "charset_normalizer"} & set(sys.modules))
"""
    path = write('a,b,c,d\n1.0,"$1,200",14/03/2020,=x\nNA,3,,"y,z"\n')
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "2\n"
