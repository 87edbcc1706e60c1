"""Any table in any supported form reads back the same; any other bytes get a clear error."""

import csv
import gzip
import io
import random
from contextlib import suppress
from datetime import date
from decimal import Decimal
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from regcli.data import delimited
from regcli.data.numbers import plain_number
from regcli.errors import RegcliError
from tests.data.reading import read, read_text

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

NUMBERS = {
    "plain": lambda cents: f"{cents / 100:.2f}",
    "exponent": lambda cents: f"{cents}e-2",
    "dollars": lambda cents: f"${cents / 100:,.2f}" if cents >= 0 else f"(${-cents / 100:,.2f})",
    "german": lambda cents: f"{cents / 100:,.2f} €".translate(str.maketrans(",.", ".,")),
    "french": lambda cents: f"{cents / 100:,.2f}".translate(str.maketrans(",.", "\u00a0,")),
}
row = st.tuples(
    st.text('ab é"\n,;|\t5', max_size=6).map(lambda text: f"k{text}".strip()),
    st.none() | st.integers(-(10**9), 10**9),
    st.none() | st.dates(date(1900, 1, 1), date(2100, 1, 1)),
)


@seeded
@given(
    rows=st.lists(row, max_size=25),
    copies=st.integers(1, 12),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    number=st.sampled_from(list(NUMBERS)),
    day=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y"]),
    missing=st.sampled_from(["", "NA", "-", "#N/A"]),
    title=st.booleans(),
    compress=st.booleans(),
    block=st.sampled_from([40, 300, 1 << 20]),
    jobs=st.integers(1, 3),
)
def test_any_form_reads_back(
    write,
    rows,
    copies,
    delimiter,
    line_end,
    quoting,
    encoding,
    number,
    day,
    missing,
    title,
    compress,
    block,
    jobs,
):
    rows = [*rows * copies, ("last", 150, date(2020, 3, 14))]  # this date settles day and month
    lines = [["label", "amount", "day"]]
    lines += [
        [g, missing if x is None else NUMBERS[number](x), d.strftime(day) if d else missing]
        for g, x, d in rows
    ]
    text = f"Report for March{line_end}{line_end}" * title
    for line in lines:
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, quoting=quoting).writerow(line)
        text += out.getvalue()[:-2] + line_end
    path = write(gzip.compress(text.encode(encoding)) if compress else text.encode(encoding))
    with patch.multiple(delimited, BLOCK_BYTES=block, BYTES_A_COLUMN=0, END_BYTES=256):
        assert read(path, jobs).cells == {
            "label": [g for g, _, _ in rows],
            "amount": [None if x is None else x / 100 for _, x, _ in rows],
            "day": [d and (d - date(1970, 1, 1)).days for _, _, d in rows],
        }


def test_shapes_give_what_each_cell_would_give_alone(write):
    rng = random.Random(0)
    cells = [
        "".join(rng.choices("0001123459..,, -+()$%e'", k=rng.randint(1, 8))).strip() for _ in range(6000)
    ]
    for decimal in ".,":
        numbers = [cell for cell in cells if plain_number(cell, decimal)]
        assert len(numbers) > 500
        tidy = read_text(write("k;x\n" + "".join(f"a;{cell}\n" for cell in numbers)), decimal=decimal)["x"]
        expected = [plain_number(cell, decimal) for cell in numbers]
        assert all(
            new == plain or Decimal(plain) > 1e308 or Decimal(plain) < -1e308
            for new, plain in zip(tidy, expected, strict=True)
        )


@pytest.mark.parametrize(
    "pieces",
    [
        [*"0123456789", *".,-+e$%() ", "inf", "\u2212", "\n", "\n", "\n"],
        ["2020", "13", "02", "1", "00", "9999", *"-/.: T", "Mar", "pm", "Z", "+01", "2020-02-03", "\n", "\n"],
        [*',,,;\t|"" \n\n\n\r', "a", "b", "1", "2.5", "Total", "Source: x", "sep=", "é", "\0", "\x1a", "#"],
    ],
    ids=["numbers", "dates", "layout"],
)
def test_fuzz_gives_a_table_or_a_clear_error(write, pieces):
    rng, tables = random.Random(1), 0
    for _ in range(120):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 40)))
        path = write(text if "Total" in pieces else "k;x\na;" + text.replace("\n", "\na;"))
        with suppress(RegcliError):
            lengths = {len(cells) for cells in read_text(path).values()}
            assert {len(cells) for cells in read(path).cells.values()} == lengths
            tables += 1
    assert tables > 5
