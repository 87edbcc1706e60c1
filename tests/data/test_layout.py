"""Delimiters, encodings, headers, footers and broken rows."""

import bz2
import gzip
import random

import pyarrow as pa
import pytest

from regcli.data.reading import MAX_COLUMNS, MAX_ROW_BYTES
from regcli.errors import DataError, UsageError
from tests.data.reading import piped, read

ROWS = "Hull,55.4,1832\nYork,99.9,2900\nLeeds,112.2,3350\nHull,43.5,1668\n"
PLAIN = "city,area,price\n" + ROWS
CELLS = {
    "city": ["Hull", "York", "Leeds", "Hull"],
    "area": [55.4, 99.9, 112.2, 43.5],
    "price": [1832, 2900, 3350, 1668],
}
SAME = {
    "semicolons": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "aligned": "  " + PLAIN.replace(",", "    ").replace("\n", " \n "),
    "sep line": "sep=:\n" + PLAIN.replace(",", ":"),
    "spaces after separators": PLAIN.replace(",", ", "),
    "spaces before quotes": PLAIN.replace(",", '", "').replace("\n", '"\n"').join('"\n')[:-2],
    "mixed line ends": PLAIN.replace("\n", "\r", 2).replace("0\n", "0\r\n"),
    "no last line end": PLAIN[:-1],
    "blank lines": "\n\n" + PLAIN.replace("\n", "\n \n,,\n\n") + "\x1a",
    "quoted bare separators": PLAIN + '"","",""\n',
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "trailing separators in rows": "city,area,price\n" + ROWS.replace("\n", ",\n"),
    "trailing separator in header": "city,area,price,\n" + ROWS,
    "trailing separator in one row": PLAIN.replace("2900", "2900,"),
    "padded names": " city , area,price \n" + ROWS,
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 without bom": PLAIN.encode("utf-16-be"),
    "gzip in two members": gzip.compress(PLAIN[:30].encode()) + gzip.compress(PLAIN[30:].encode()),
    "bz2": bz2.compress(PLAIN.encode()),
    "zstd": pa.compress(PLAIN.encode(), "zstd", asbytes=True),
}
SKIPPED = {
    "title": "Sales by city\n" + PLAIN,
    "padded title": "Sales by city,,\n,,\n" + PLAIN,
    "metadata": "Source,Land Registry,\nYear,2020,\n\n" + PLAIN,
    "title as wide as the table": "Sales, by city, final\n\n" + PLAIN,
    "comment": "# made by us, on Monday, in haste\n" + PLAIN,
    "long preamble": "".join(f"setting {n}: on\n" for n in range(40)) + PLAIN,
    "group names": "Place,Measures,\n" + PLAIN,
    "units": "city,area,price\n,m2,EUR\n" + ROWS,
    "dashes for units": "city,area,price\n,-,-\n" + ROWS,
    "rule under the header": "city,area,price\n----,----,-----\n" + ROWS,
    "units in brackets": "city,area,price\n(name),[m2],[1000 EUR]\n" + ROWS,
    "footnote": PLAIN + "Source: Land Registry, 2020\n",
    "footnote after a gap": PLAIN + ",,\nProvisional,,\n",
    "sentence": PLAIN + "Prices are rounded to whole pounds\n",
    "fence": "```csv\n" + PLAIN + "```\n",
    "total": PLAIN + "Total,311.0,9750\n",
    "total and footnote": PLAIN + "\nGrand Total,,9750\n\nNote: rounded\n",
    "total without a label": PLAIN + ",311,9750\n",
}


@pytest.mark.parametrize("form", SAME)
def test_forms_read_alike(write, form):
    table = read(write(SAME[form]))
    assert (table.cells, table.notes) == (CELLS, [])


@pytest.mark.parametrize("form", SKIPPED)
def test_lines_round_the_data_are_skipped_with_a_note(write, form):
    table = read(write(SKIPPED[form]))
    assert (table.cells, set(table.notes)) == (CELLS, {"skipped_lines"})


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("full name\nAnn Lee\nBo Li\n", {"full name": ["Ann Lee", "Bo Li"]}),
        (
            "town      sale price\nNew York  1,200\nHull      950\n",
            {"town": ["New York", "Hull"], "sale price": [1200, 950]},
        ),
        ('"a" "b"\n"r1" 1 "x y"\n"r2" 2 "z"\n', {"column_1": ["r1", "r2"], "a": [1, 2], "b": ["x y", "z"]}),
        ('a,b\n5" wide,"x,\n""y"""\n6",z\n', {"a": ['5" wide', '6"'], "b": ['x,\n"y"', "z"]}),
        (",a,a,a_2\n1,2,3,4\n", {"column_1": [1], "a": [2], "a_3": [3], "a_2": [4]}),
        ("a,b,\n1,2,\n3,4,seen\n", {"a": [1, 3], "b": [2, 4], "column_3": [None, "seen"]}),
        (
            "Title\nland,2019,2020\nA,1.5,2.5\nB,3.5,4\n",
            {"land": ["A", "B"], "2019": [1.5, 3.5], "2020": [2.5, 4]},
        ),
        ("Site,Oslo\nYear,1999\n\nx,y\n1,2\n3,4\n5,6\n", {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ("a,b,c\nHull,1,2\nNew York,,\n", {"a": ["Hull", "New York"], "b": [1, None], "c": [2, None]}),
        ("x,y\n1,2\n2,4\n3,6\n6,12\n", {"x": [1, 2, 3, 6], "y": [2, 4, 6, 12]}),
        (
            "film,won,gross\nUp,1,7\nBig,0,2\nHer,0,3\nTotal Recall,1,5\n",
            {"film": ["Up", "Big", "Her", "Total Recall"], "won": [1, 0, 0, 1], "gross": [7, 2, 3, 5]},
        ),
    ],
)
def test_awkward_tables(write, content, cells):
    assert read(write(content)).cells == cells


def test_a_total_that_is_not_the_sum_stays_with_a_note(write):
    table = read(write(PLAIN + "Total,500,12000\n"))
    assert (table.cells["city"][-1], table.notes) == ("Total", ["kept_total"])


@pytest.mark.parametrize("label", ["Total,", ""])
def test_totals_of_a_big_pipe(small_blocks, label):
    rows = "".join(f"{label and 'a,'}{n},{n % 7}\n" for n in range(2000))
    total = f"{label}{sum(range(2000))},{sum(n % 7 for n in range(2000))}\nSource: us\n"
    with piped(f"{label and 'g,'}x,y\n{rows}{total}".encode()) as path:
        table = read(path)
    assert table.cells["x"] == list(range(2000))
    assert table.batches > 5


def test_options_override_the_layout(write):
    assert read(write('junk,"\nmore\n' + PLAIN), skip_rows=2).cells == CELLS
    assert list(read(write(ROWS), no_header=True).cells.values()) == list(CELLS.values())
    assert read(write(ROWS)).notes == ["numeric_header"]
    assert read(write(PLAIN.replace(",", "~")), delimiter="~").cells == CELLS
    assert read(write("町,x\n東京,1\n".encode("shift_jis")), encoding="shift_jis").cells["町"] == ["東京"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["Zürich", "é", "5 €", "m²", "Ærø – “x”", "£", "ÅÄÖ", "São João"])
def test_the_first_accent_may_come_late(write, small_blocks, encoding, word):
    content = "name,x\n" + "plain,1\n" * 1000 + f"{word},2\n"
    assert read(write(content.encode(encoding))).cells["name"][-1] == word


def test_utf8_is_never_taken_for_windows_1252(write):
    rng = random.Random(0)
    letters = [chr(code) for code in (*range(0xA1, 0x17F), *range(0x410, 0x450), 0x4E2D, 0x20AC, 0x1F600)]
    for _ in range(150):
        word = "".join(rng.choices(letters + list("abc" * 50), k=rng.randint(1, 6)))
        assert read(write(f"name,x\nz{word},1\n")).cells["name"] == [f"z{word}"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("York,3100", "2 fields"),
        ("York", "1 field"),
        ("York,1,200.5,3100", "4 fields"),
        ('York,1,"seen', "quote"),
        ('York,1,"seen\nHull,2,"3"', "quote"),
        ('York,1,"seen\nHull,2,5"', "quote"),
        ("York,about 90,1", "about 90"),
        ("York,inf,1", "'inf'"),
        ("York,1e999,1", "1e999"),
        ('York,"1,5",1', "--decimal"),
    ],
)
@pytest.mark.parametrize(("before", "after"), [(1, 1), (1, 0), (200, 200), (200, 0)])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_bad_row_is_refused_with_its_line(write, small_blocks, row, words, before, after, line_end):
    content = 'city,area,price\n"two\nlines",1.5,2\n\n' + ROWS * before + row + "\n" + ROWS * after
    with pytest.raises(DataError, match=f"line {5 + 4 * before}: .*{words}"):
        read(write(content.replace("\n", line_end)))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n,\n\n", "no rows"),
        ('a,"b\n1,2\n', "line 1: a quote"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "line 2: the row has 3"),
        ("a,b,c\n1,2,\n1,2,3\n1,2,\n4,1,200,\n", "line 5"),
        ("a,b,c\n1,2,3,\n1,2,3,\n1,2,3,\n1,2,\n", "line 5: the row has 2"),
        ("a,b,c\n" + "1,2,\n" * 5 + "4,1,200,\n", "line 7"),
        ("g,x\nHull,n.d.\nYork,2\nLeeds,3\n", "line 2.*n.d."),
        (random.Random(0).randbytes(5000), "binary"),
        (bytes(5000), "binary"),
        ('[{"a": 1}]', "JSON"),
        (gzip.compress(PLAIN.encode())[:-12], "Cannot read"),
        (b"a,b\n\x81\x8d,1\n", "line 2.*--encoding"),
        (",".join(["a"] * (MAX_COLUMNS + 1)) + "\n", "at most 20,000"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_unusable_files(write, content, words):
    with pytest.raises(DataError, match=words):
        read(write(content))


def test_a_huge_cell_is_read_up_to_the_limit(write):
    assert len(read(write(f'a,b\n1,"{"x" * 3_000_000}"\n2,y\n')).cells["b"][0]) == 3_000_000
    with pytest.raises(DataError, match=r"line 3.*16 MB"):
        read(write(f"a,b\n1,y\n2,{'x' * (MAX_ROW_BYTES + 99_999)}\n"))


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": "ab"},
        {"decimal": "x"},
        {"decimal": ",", "thousands": ","},
        {"encoding": "zlib"},
        {"encoding": "nonesuch"},
        {"date_format": "dd/mm/yyyy"},
        {"skip_rows": -1},
        {"sheet": "1"},
    ],
    ids=str,
)
def test_wrong_options_name_their_flag(write, options):
    with pytest.raises(UsageError, match="--" + next(iter(options)).replace("_", "-")):
        read(write(PLAIN), **options)
