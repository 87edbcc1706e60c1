import csv
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from regcli.render import document as doc
from regcli.render.formats import as_notebook_html, render, render_outcomes
from regcli.render.junit import junit
from regcli.render.markdown import as_markdown
from regcli.render.plots import draw
from regcli.render.spelling import number, p_value, printable
from regcli.report.charts import Figure
from regcli.report.fit import FitReport, ManovaRow, Metrics, Part
from tests.render import samples

AWKWARD = [
    "<script>x</script>",
    "weight [kg]",
    "a|b *c* _d_ `e` &amp; $f$ ~~g~~",
    "[x](y)",
    "a:b:c",
    "50% \\ #1",
]
seeded = settings(derandomize=True, database=None, deadline=None)


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def markdown_as_html(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e308, max_value=1e308))
def test_a_number_keeps_four_digits(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=5.001e-4, abs=5e-324)


def test_spellings():
    values = 0.99996, 1.068e-12, 123456.7, 2020.0, 1234, None, float("nan"), -0.0
    assert [number(value) for value in values] == [
        "1.000",
        "1.068e-12",
        "123,457",
        "2020",
        "1,234",
        "",
        "",
        "0",
    ]
    assert [p_value(p) for p in (0.0, 1e-200, 0.04321, None)] == ["<1e-300", "1.000e-200", "0.04321", ""]
    assert printable("a\x1b[31m\n\u202e\udc80é") == r"a\x1b[31m\n\u202e\udc80é"


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("format", ["html", "markdown"])
def test_names_stay_text(name, format):
    def parsed(name):
        texts = [render(report, format) for report in samples.every_report(name)]
        texts.append(render_outcomes(samples.outcomes(name), format))
        return [Parsed(text if format == "html" else markdown_as_html(text)) for text in texts]

    for page, ordinary in zip(parsed(name), parsed("x"), strict=True):
        assert page.tags == ordinary.tags
        assert name in "".join(page.texts)


@seeded
@given(st.text("ab1 .)-+=_*`[]()<>&|\\!#~:;", min_size=1, max_size=8).map(str.strip).filter(bool))
def test_any_text_survives_markdown(text):
    blocks = [
        doc.Paragraph(text),
        doc.Bullets([text]),
        doc.Table([doc.Column(text, [text])]),
        doc.Command(text),
    ]
    texts = Parsed(markdown_as_html(as_markdown(blocks))).texts
    assert [piece.strip() for piece in texts if piece.strip()] == [text] * 5


def test_a_page_is_self_contained():
    images = draw([Figure("a", "A <b>", [], in_overview=True)])
    page = Parsed(render(samples.diagnosis(), "html", images=images))
    assert [address[:22] for address in page.addresses] == ["data:image/png;base64,"]
    assert not page.tags & {"script", "link", "b"}


def test_the_index_links_to_the_pages_that_exist():
    assert Parsed(render_outcomes(samples.outcomes(), "html", links=True)).addresses == [
        "houses%20%231/report.html"
    ]


def test_a_notebook_gets_only_scoped_styles():
    style = re.search(r"<style>(.*)</style>", as_notebook_html(samples.fit()), re.DOTALL)[1]
    selectors = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/|@media print \{", "", style))
    assert {part.split()[0] for selector in selectors for part in selector.split(",")} == {".regcli"}


def test_json_and_csv_keep_every_digit():
    report = samples.fit("=1+1", coefficients=(samples.coefficient("=1+1", -0.1 - 0.2),))
    assert json.loads(render(report, "json"))["coefficients"][0]["estimate"] == -0.1 - 0.2
    [row] = csv.DictReader(io.StringIO(render(report, "csv")))
    assert (row["term"], float(row["estimate"])) == ("'=1+1", -0.1 - 0.2)
    assert "\n=1+1," in render(report, "csv", raw_text=True)


def test_csv_spreads_out_nested_figures():
    rows = list(csv.DictReader(io.StringIO(render(samples.comparison(), "csv"))))
    assert [row["cv.rmse"] for row in rows] == ["", "177.211", "177.211"]
    assert "cv" not in rows[0]


def test_many_files_leave_the_bad_one_out_of_json_and_csv():
    lines = render_outcomes(samples.outcomes(), "json").splitlines()
    assert [json.loads(line)["file"] for line in lines] == ["houses.csv"]
    rows = csv.DictReader(io.StringIO(render_outcomes(samples.outcomes(), "csv")))
    assert [(row["file"], row["status"]) for row in rows] == [
        ("houses.csv", s) for s in ("warn", "fail", "skipped")
    ]


def test_latex_sets_models_side_by_side():
    text = render(samples.comparison("a_b & 5%"), "latex")
    assert r"a\_b \& 5\% &  & $-1.068 \times 10^{-12}{}^{***}$ \\" in text
    assert r" & $(13.39)$ & $(13.39)$ \\" in text
    assert text.count("{") == text.count("}")


def test_an_uncentred_r2_is_labelled():
    assert "R² (uncentred)" in render(FitReport(**samples.fit_fields(intercept=False)), "table")
    assert "uncentred" not in render(samples.fit(), "table")


def test_a_classifier_shows_ratios_and_confusion():
    fields = samples.fit_fields(kind="logistic", event="yes", classes=("no", "yes"), statistic="z")
    fields |= {"coefficients": (samples.coefficient("x", 0.73, ratio=2.075),), "confusion": ((7, 2), (1, 9))}
    text = render(FitReport(**fields), "table")
    assert "log odds(price = yes) = 0.73000 × x" in text
    assert re.search(r"2\.075 +1\.699 +2\.535", text)
    assert re.search(r"no +7 +2\nyes +1 +9", text)


def test_several_targets_get_a_section_each():
    report = samples.fit(
        coefficients=tuple(samples.coefficient("x", 1.5, response=name) for name in "ab"),
        metrics=Metrics(n=200),
        responses=tuple(Part(name=name, metrics=samples.METRICS, cv=samples.SCORES) for name in "ab"),
        manova=(ManovaRow(term="x", df=1, pillai=0.25, wilks=0.75, f=3.0, p_value=0.01),),
    )
    headings = re.findall(r"^## (.*)", render(report, "markdown"), re.MULTILINE)
    assert {"Coefficients: a", "Coefficients: b", "Fit", "Cross-validation", "MANOVA"} <= set(headings)


def test_junit_fails_only_what_a_gate_failed():
    root = ElementTree.fromstring(junit(samples.outcomes("<a>\x00&")))
    assert root.attrib == {"name": "regcli", "tests": "5", "failures": "2", "errors": "1", "skipped": "1"}
    assert [case.get("name") for case in root.findall(".//failure/..")] == ["constant_variance", "r2>0.9"]
    assert samples.FIX in root.find(".//failure").text


def test_json_needs_neither_rich_nor_matplotlib():
    code = (
        "import sys; from tests.render import samples; from regcli.render import formats;"
        "formats.render(samples.fit(), 'json');"
        "assert not {'rich', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
