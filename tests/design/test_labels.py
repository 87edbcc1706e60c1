"""Labels that may not mean what they say."""

import numpy as np
import pandas as pd
import pytest

import regcli


def table(rows=90):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"x": rng.normal(size=rows), "y": rng.normal(size=rows), "city": ["Hull", "York"] * (rows // 2)}
    )


@pytest.mark.parametrize(
    ("twin", "flag"), [("HULL", "--fold-case"), ("Hull.", "--map"), ("Ｈｕｌｌ", "--map")]
)
def test_near_twins_are_kept_apart_and_named(twin, flag):
    frame = table()
    frame.loc[0, "city"] = twin
    report = regcli.fit(frame, target="y")
    assert len(report.coefficients) == 4
    assert [flag in note.message for note in report.notes if note.id == "similar_levels"] == [True]


def test_numbers_with_a_unit_never_become_dummies_unasked():
    frame = table().assign(length=[f"{30 + at % 25}.5 mm" for at in range(90)])
    with pytest.raises(regcli.DataError, match=r"length holds numbers with a unit, such as '30\.5 mm'"):
        regcli.fit(frame, target="y")
    assert len(regcli.fit(frame, target="y", categorical="length").coefficients) == 27
    left_out = regcli.fit(frame.assign(length=[f"{at} kg" for at in range(90)]), target="y")
    assert [note.id for note in left_out.notes] == ["identifier", "unit_in_cells"]
