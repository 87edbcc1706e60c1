"""`clean` against pandas and scikit-learn."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import regcli

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = ["a", "b"]


@pytest.fixture
def raw(shops):
    """With gaps, outliers and repeated rows, and saved as raw.csv."""
    table = shops[["a", "b", "city", "y"]].assign(b=shops.b.round())
    table.loc[[3, 40], "a"] = [40.5, -25.25]
    table.loc[[5, 17], "a"] = table.loc[[6, 17], "b"] = table.loc[8, "y"] = np.nan
    table.loc[[9, 50], "city"] = np.nan
    table = pd.concat([table, table.iloc[[0, 5, 5, 20]]], ignore_index=True)
    table.to_csv("raw.csv", index=False)
    return table


def same(actual, expected):
    assert_frame_equal(actual, expected.reset_index(drop=True), check_dtype=False, rtol=1e-12, atol=1e-12)


def fences(table):
    low, high = table[NUMBERS].quantile(0.25), table[NUMBERS].quantile(0.75)
    return low - 1.5 * (high - low), high + 1.5 * (high - low)


def outside(table):
    low, high = fences(table)
    return (table[NUMBERS].lt(low) | table[NUMBERS].gt(high)).any(axis=1)


def test_no_option_loses_nothing(run):
    text = "zip,account,amount,note\n007,9007199254740993123,0.10000000000000000001,NA\n"
    text += '007,9007199254740993123,0.10000000000000000001,NA\n010,1,,"a, ""b"""\n'
    assert run("clean -", stdin=text).out == text


def test_only_the_spelling_changes(run):
    ran = run("clean -", stdin="day;price\n31.01.2020;1.234,5\n01.02.2020;N/A\n")
    assert ran.out == "day,price\n2020-01-31,1234.5\n2020-02-01,\n"
    assert ran.err == "Wrote 2 of 2 rows.\n  respell: 4 cells in day and price\n"


def test_columns_are_kept_or_dropped(run, raw):
    same(run("clean raw.csv -x B,a -t y").frame, raw[["b", "a", "y"]])
    same(run("clean raw.csv --exclude city,b").frame, raw[["a", "y"]])
    assert "no column to write" in run("clean raw.csv -x a --exclude a", 2).err


def test_rows_are_dropped(run, raw):
    same(run("clean raw.csv --dedupe").frame, raw.drop_duplicates())
    same(run("clean raw.csv --dedupe -x city,b").frame, raw[["city", "b"]].drop_duplicates())
    same(run("clean raw.csv --missing drop").frame, raw.dropna())
    same(run("clean raw.csv -t y --outliers drop").frame, raw[~outside(raw)])


def test_duplicates_are_equal_numbers_and_not_merely_equal_doubles(run):
    ran = run(
        "clean - --dedupe", stdin="n,k\n9007199254740993,1.5\n9007199254740992,1.5\n9007199254740992,1.50\n"
    )
    assert ran.cells.n.tolist() == ["9007199254740993", "9007199254740992"]


@pytest.mark.parametrize("how", ["mean", "median", "mode"])
def test_predictors_are_filled_and_the_target_is_not(run, raw, how):
    fills = raw[NUMBERS].mode().iloc[0] if how == "mode" else raw[NUMBERS].agg(how)
    same(run(f"clean raw.csv -t y --missing {how}").frame, raw.fillna({**fills, "city": raw.city.mode()[0]}))


def test_outliers_are_flagged_or_clipped(run, raw):
    same(run("clean raw.csv -t y --outliers flag").frame, raw.assign(outlier=outside(raw).astype(int)))
    clipped = raw[NUMBERS].clip(*fences(raw), axis=1)
    same(run("clean raw.csv -t y --outliers clip").frame, raw.assign(**clipped))


@pytest.mark.parametrize(("how", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
def test_a_split_is_scaled_by_its_training_rows(run, raw, how, scaler):
    ran = run(f"clean raw.csv -t y --scale {how} --test-size 0.3 --seed 5 --test-output test.csv")
    train, test = (part.sort_index() for part in train_test_split(raw, test_size=0.3, random_state=5))
    fitted = scaler().set_output(transform="pandas").fit(train[NUMBERS])
    same(ran.frame, train.assign(**fitted.transform(train[NUMBERS])))
    same(pd.read_csv("test.csv"), test.assign(**fitted.transform(test[NUMBERS])))


@pytest.mark.parametrize("size", ["1e200", "1e-200"])
def test_a_column_that_scaling_would_ruin_is_refused(run, size):
    ran = run("clean - --scale standard", 3, stdin=f"x\n{size}\n-{size}\n")
    assert "Change its unit" in ran.err and not ran.out


def test_a_split_by_group_or_time(run, shops):
    train = run("clean shops.csv --test-size 1 --group city --test-output test.csv").frame
    test = pd.read_csv("test.csv")
    assert test.city.nunique() == 1 and set(test.city).isdisjoint(train.city) and len(train) + len(test) == 90
    run("clean shops.csv --test-size 10 --time a --test-output test.csv")
    same(pd.read_csv("test.csv"), shops.nlargest(10, "a").sort_index())


def test_dummies_lose_the_reference_and_keep_gaps(run, raw):
    dummies = pd.get_dummies(raw.city, prefix="city", dtype=float).mask(raw.city.isna(), axis=0)
    same(run("clean raw.csv -x a,city --dummies").frame, raw[["a"]].join(dummies.iloc[:, 1:]))
    ran = run("clean raw.csv -x a,city --dummies --reference city=york")
    same(ran.frame, raw[["a"]].join(dummies.iloc[:, :2]))


def test_new_columns_never_replace_old_ones(run):
    ran = run("clean - --dummies --outliers flag", stdin="g,g_b,outlier\na,5,7\nb,3,9\na,4,8\n")
    assert ran.out.splitlines()[:2] == ["g_b_,g_b,outlier,outlier_", "0,5,7,0"]


def test_codes_are_mapped_and_case_is_folded(run):
    text = "season,city\n1,York\n2.0,york\n3,YORK\n1,york\n"
    ran = run("clean - --map 'season=1.0:spring,2:a\\,b' --fold-case", stdin=text)
    assert ran.cells.to_dict("list") == {"season": ["spring", "a,b", "3", "spring"], "city": ["york"] * 4}
    assert "no label for 3" in ran.err
    assert "CODE:LABEL" in run("clean - --map season=", 2, stdin=text).err


def test_all_steps_together(run, raw):
    steps = "--dedupe --outliers clip --missing median --scale standard --dummies"
    ran = run(f"clean raw.csv -t y {steps} --json report.json")
    table = raw.drop_duplicates()
    numbers = table[NUMBERS].clip(*fences(table), axis=1)
    numbers = numbers.fillna(numbers.median())
    dummies = pd.get_dummies(
        table.city.fillna(table.city.mode()[0]), prefix="city", drop_first=True, dtype=int
    )
    same(ran.frame, ((numbers - numbers.mean()) / numbers.std(ddof=0)).join(dummies).join(table.y))
    report = json.loads(Path("report.json").read_text())
    touched = {(each["step"], each["column"]): each["cells"] or each["rows"] for each in report["changes"]}
    assert report["rows"] == {"read": 94, "used": 90, "dropped": 4}
    assert (touched["drop duplicates", None], touched["fill", "a"], touched["dummies", "city"]) == (4, 2, 90)


def test_many_batches_give_what_pandas_gives(run):
    random = np.random.default_rng(0)
    numbers = random.integers(0, 300, (150_000, 2))
    table = pd.DataFrame(numbers, columns=NUMBERS).assign(note="some words to make the file longer")
    table.to_csv("long.csv", index=False)
    expected = table.drop_duplicates()
    scaled = expected.assign(**(expected[NUMBERS] / 299))
    same(run("clean long.csv --dedupe --scale minmax --memory 1MB").frame, scaled)


def test_identifiers_dates_and_roles_are_not_scaled(run):
    text = "id,day,w,x\n1,2020-01-01,2,0\n2,2020-01-05,9,4\n3,2020-01-09,4,1\n"
    ran = run("clean - --scale minmax --weights w", stdin=text)
    assert ran.out == text.replace(",4\n", ",1\n").replace("4,1\n", "4,0.25\n")


def test_missing_tokens_are_a_list_unless_they_are_one_number(run):
    assert run("clean - --na -200,-999", stdin="k,x\na,-200\nb,-999\nc,0\n").cells.x.tolist() == ["", "", "0"]
    assert run("clean - --na -200,0", stdin="k;x\na;-200,0\nb;1,5\nc;0\n").cells.x.tolist() == [
        "",
        "1.5",
        "0",
    ]


def test_each_file_format(run, raw):
    for name in ("t.parquet", "t.json", "t.csv.gz", "t.json.gz", "t.tsv", "t.csv.zst", "t.csv.bz2"):
        run(f"clean raw.csv -o {name}")
    same(pd.read_parquet("t.parquet"), raw)
    same(pd.read_json("t.json"), raw)
    same(pd.read_csv("t.csv.gz"), raw)
    same(pd.read_csv("t.csv.bz2"), raw)
    same(pd.read_csv("t.tsv", sep="\t"), raw)
    same(run("clean t.csv.zst").frame, raw)
    assert gzip.decompress(Path("t.json.gz").read_bytes()) == Path("t.json").read_bytes()


def test_format_outranks_the_extension(run, raw):
    run("clean raw.csv --format csv -o rows.json")
    same(pd.read_csv("rows.json"), raw)


@pytest.mark.parametrize("name", ["t.xlsx", "t.html", "t.jsonl", "t.parquet.gz", "t.md.gz"])
def test_a_format_that_is_not_written_is_refused(run, raw, name):
    run(f"clean raw.csv -o {name}", 2)
    run(f"clean raw.csv --test-size 5 --test-output {name}", 2)
    assert not Path(name).exists()


def test_tables_and_markdown_keep_every_digit(run):
    text = "zip,note,v\n007,a|b,0.12345678901234567890\n010,=1+1,\n"
    assert run("clean - --format markdown", stdin=text).out.splitlines() == [
        "| zip | note | v |",
        "| ---: | :--- | ---: |",
        "| 007 | a\\|b | 0.12345678901234567890 |",
        "| 010 | =1+1 |  |",
    ]
    assert run("clean - --format table", stdin=text).out.splitlines()[2:] == [
        "007  a|b   0.12345678901234567890",
        "010  =1+1",
    ]
    ran = run("clean - -o long.md", 2, stdin="x\n" + "1\n" * 10_001)
    assert "--format csv" in ran.err and not Path("long.md").exists()


def test_one_spec_serves_clean_fit_and_predict(run, raw):
    Path("spec.toml").write_text(
        'formula = "y ~ a + b + city"\nmissing = "median"\nscale = "standard"\noutliers = "clip"\n'
        'level = 0.9\ncv = 3\n[map.city]\nHull = "east"\nLeeds = "west"\nYork = "east"\n'
    )
    raw.dropna(subset="y").to_csv("raw.csv", index=False)
    tidy = run("clean raw.csv --spec spec.toml").frame
    assert tidy.y.tolist() == raw.y.dropna().tolist()
    direct = run("fit raw.csv --spec spec.toml --save model.json --format csv").frame
    by_steps = regcli.fit(tidy, formula="y ~ a + b + city")
    assert direct.estimate.tolist() == pytest.approx(by_steps.frame().estimate.tolist())
    predicted = run("predict model.json raw.csv --spec spec.toml").frame.prediction
    assert predicted.tolist() == pytest.approx(regcli.predict(by_steps, tidy).data.prediction.tolist())
