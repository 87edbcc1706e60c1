"""A batch whose rows will be widened is handed over in parts, and that changes no result."""

import pandas as pd
import pytest

import regcli
from regcli.data import table


def results():
    fitted = regcli.fit(
        "shops.csv", target="y", features="a,b,city", degree=2, interactions=True, se="hac", cv=5
    )
    figures = [fitted.cv.rmse, *fitted.frame().estimate, *fitted.frame().std_error]
    return (
        figures,
        regcli.predict(fitted, "shops.csv").data,
        regcli.clean("shops.csv", dummies=True, dedupe=True).data,
    )


def test_parts_of_batches_give_the_same_results(shops, monkeypatch):
    whole = results()
    monkeypatch.setattr(table, "_MOST_CELLS", 100)
    monkeypatch.setattr(table, "_FEWEST_BATCH_ROWS", 7)
    parted = results()
    assert parted[0] == pytest.approx(whole[0], rel=1e-9)
    pd.testing.assert_frame_equal(parted[1], whole[1])
    pd.testing.assert_frame_equal(parted[2], whole[2])


def test_parts_are_as_short_as_the_width_requires(shops, monkeypatch):
    monkeypatch.setattr(table, "_FEWEST_BATCH_ROWS", 1)
    with table.open_table("shops.csv") as opened:
        opened.expect_width(table._MOST_CELLS // 40)
        assert list(opened.stream(lambda batch: (batch.start, batch.size))) == [(0, 40), (40, 40), (80, 10)]
