"""What a formula means, and that any text gives a formula or a clear error."""

import random
from contextlib import suppress

import pytest

import regcli
from regcli.design.formula import parse_formula
from regcli.design.names import ColumnNames
from regcli.design.terms import Variable

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def parsed(text):
    return str(parse_formula(text, Variable, lambda: [Variable(name) for name in "abc"]))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a*b", "a + b + a:b"),
        ("a:b + b:a + a:a", "a + a:b"),
        ("a^2 + a**2 + I(a^2)", "a^2"),
        ("poly(log(a), 3)", "log(a) + log(a)^2 + log(a)^3"),
        ("(a + b + c)^2", "a + b + c + a:b + a:c + b:c"),
        ("(a + b):C(g)", "a:C(g) + b:C(g)"),
        (". - b", "a + c"),
        ("a*b - a:b - 1", "a + b - 1"),
        ("0 + a", "a - 1"),
        ("a + -1", "a - 1"),
        ("0 + a + 1", "a"),
        ("1", "1"),
        ("`cost ($)` + `a``b` + sepal.width", "`cost ($)` + `a``b` + sepal.width"),
    ],
)
def test_meaning(text, meaning):
    assert parsed(f"y ~ {text}") == f"y ~ {meaning}" == parsed(f"y ~ {meaning}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y = a", "needs a ~"),
        ("y ~", "expected a column but found the end"),
        ("y ~ (a", "expected ')'"),
        ("y ~ unit price", "backticks"),
        ("y ~ exp(a)", "exp is not one of its functions"),
        ("y ~ log(a + 1)", "log1p(a)"),
        ("y ~ I(a*b)", "a:b for a product"),
        ("y ~ a^0.5", "whole number"),
        ("y ~ (a^30)^2", "highest power"),
        ("y ~ C(g)^2", "no powers"),
        ("y^2 ~ a", "left of the ~"),
    ],
)
def test_mistakes(text, words):
    with pytest.raises(regcli.UsageError) as refused:
        parsed(text)
    assert words in str(refused.value)


def test_names_match_loosely_where_that_is_unambiguous():
    names = ColumnNames(["Unit Price", "a", "A", "x,y", "x", "k=v"], "f.csv")
    assert names.several([" unit  price,x,A", "X,Y"]) == ("Unit Price", "x", "A", "x,y")
    assert names.assignment("k=v=a=b") == ("k=v", "a=b")
    with pytest.raises(regcli.UsageError, match="Did you mean 'Unit Price'"):
        names.one("unit_prize")


def expression(draw, depth):
    if depth == 0 or draw.random() < 0.25:
        column = draw.choice(["a", "b", "city", "visits", "sold", "w"])
        function = draw.choice(["", "", "", "log", "sqrt", "log1p", "C", "I"])
        return draw.choice([f"{function}({column})"] * 6 + [".", "0", "1", f"poly({column}, 2)"])
    left, right = expression(draw, depth - 1), expression(draw, depth - 1)
    return draw.choice([f"{left} {sign} {right}" for sign in "++-*:"] + [f"({left})^2"])


def test_any_formula_fits_or_is_refused(shops):
    draw, fitted = random.Random(0), 0
    for _ in range(120):
        text = f"{draw.choice(['y', 'y', 'y', 'log(y)', '', expression(draw, 1)])} ~ {expression(draw, 2)}"
        if draw.random() < 0.3:
            at = draw.randrange(len(text))
            text = text[:at] + draw.choice(["", *"`~()^,-=\n\\é", "**", "99"]) + text[at + 1 :]
        with suppress(regcli.RegcliError):
            report = regcli.fit("shops.csv", formula=text, save="model.json")
            assert regcli.predict("model.json", "shops.csv", output="out.csv").rows.used == report.rows.used
            fitted += 1
    assert fitted > 20
