"""The manual is true: its examples run, and what it quotes is current. `make docs` brings it up to date."""

import ast
import re

import pytest

from regcli import limits
from regcli.cli import cli
from tools.examples import DOCS, PAGES, ROOT, among_samples, run_command, run_page
from tools.reference import reference


def read(page):
    return page.read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_pasted_output_is_real(page, tmp_path):
    assert run_page(read(page), tmp_path) == read(page)


def test_wrong_output_is_corrected(tmp_path):
    page = "```console\n$ regcli fit day.csv -t cnt -x temp\n...\n\nEquation\ncnt = 1\n```"
    assert "...\n\nEquation\ncnt = 1214.6 + 6640.7 × temp\n```" in run_page(page, tmp_path)


def test_a_broken_example_is_caught(tmp_path):
    with pytest.raises(RuntimeError, match="exited 2"):
        run_page("Run `regcli fit day.csv -t absent`.", tmp_path)


@pytest.mark.parametrize("command", cli.commands)
def test_examples_in_the_help_run(command, tmp_path):
    with among_samples(tmp_path):
        run_command("regcli clean day.csv -o export.csv")
        run_command("regcli fit day.csv -t cnt --save model.json")
        for line in cli.commands[command].epilog.splitlines():
            run_command(line.strip(), may_fail_gate=True)


def test_reference_is_current():
    assert read(DOCS / "reference.md") == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in headings]


def test_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read(PAGES[0])] == []


def test_every_note_id_is_explained():
    nodes = (node for file in ROOT.glob("regcli/**/*.py") for node in ast.walk(ast.parse(read(file))))
    calls = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "Note")
    ids = {call.args[0].value for call in calls if call.args and isinstance(call.args[0], ast.Constant)}
    assert "leak" in ids
    assert ids - set(re.findall(r"`(\w+)`", read(DOCS / "formats.md"))) == set()


def test_limits_are_stated():
    stated = set(re.findall(r"\d[\d,e]*", read(DOCS / "limits.md")))
    values = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert {f"{value:,}".replace("+", "") for value in values} <= stated


def test_architecture_names_every_package_and_only_real_files():
    page = read(DOCS / "architecture.md")
    packages = {f"{init.parent.name}/" for init in ROOT.glob("regcli/*/__init__.py")}
    named = set(re.findall(r"`([\w/]+(?:\.py|/))`", page))
    assert packages <= named
    assert [name for name in named if not ((ROOT / "regcli" / name).exists() or (ROOT / name).exists())] == []
