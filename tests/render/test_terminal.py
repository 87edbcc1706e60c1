import io
import os
import re

import pytest
from rich.cells import cell_len

from regcli import progress
from regcli.render import document as doc
from regcli.render import terminal
from regcli.render.text import Page, plain
from tests.render import samples


class Screen(io.StringIO):
    def isatty(self):
        return True

    def fileno(self):
        return 1


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(os, "get_terminal_size", lambda *_: os.terminal_size((60, 24)))
    return Screen()


def shown(result, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    terminal.show(result, stream)
    stream.seek(0)
    return stream.read()


@pytest.mark.parametrize("result", [*samples.every_report(), samples.outcomes()], ids=type)
def test_only_a_command_is_wider_than_a_pipe(result):
    text = shown(result)
    assert {line.strip() for line in text.splitlines() if len(line) > 80} <= {samples.FIX}
    assert "\x1b" not in text


@pytest.mark.parametrize("width", [20, 40, 80, 200])
def test_no_number_or_name_is_cut(width):
    numbers = [doc.Column(f"c{at}", [f"-{at}.068e-112", f"{at},234,567"]) for at in range(1, 10)]
    table = doc.Table([doc.Column("Term", ["x", samples.LONG_TERM], "label"), *numbers])
    text = plain(Page(width).lines([table]))
    assert {cell for column in numbers for cell in column.cells} <= set(text.split())
    assert all(len(line) <= width or line == samples.LONG_TERM for line in text.splitlines())


def test_wide_letters_keep_columns_straight():
    table = doc.Table(
        [doc.Column("Term", ["面積", "e\u0301", "area"], "label"), doc.Column("n", ["1", "2", "3"])]
    )
    assert len({cell_len(line) for line in plain(Page(80).lines([table])).splitlines()}) == 1


def test_the_verdict_comes_first_and_a_fix_is_one_line(screen):
    terminal.show(samples.diagnosis("[bold]a:smile:"), screen)
    assert "\x1b[" in screen.getvalue()
    lines = [line.strip() for line in re.sub(r"\x1b\[[\d;]*m", "", screen.getvalue()).splitlines()]
    assert "FAIL  Do not trust the errors yet." in lines[:3]
    assert {samples.FIX, "[bold]a:smile: bends."} <= set(lines)


def test_no_color_is_honoured(screen, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    terminal.show(samples.diagnosis("a\x1b[31m"), screen)
    assert "\x1b" not in screen.getvalue()
    assert r"a\x1b[31m bends." in screen.getvalue()


@pytest.mark.parametrize(
    ("encoding", "expected"), [("ascii", ["R2", r"\xe9\u9762"]), ("latin-1", ["R²", r"é\u9762"])]
)
def test_a_narrow_encoding_gets_plain_spellings(encoding, expected):
    assert {*expected} <= set(shown(samples.fit("é面"), encoding).split())


def test_notes_and_errors_are_single_lines(capsys):
    stream = io.StringIO()
    terminal.show_notes(samples.diagnosis("a\nb"), stream)
    assert [line.split(":")[0] for line in stream.getvalue().splitlines()] == ["Note", "Failed", "Failed"]
    terminal.show_error("no column 'a\x1b]0;'")
    assert capsys.readouterr().err == "Error: no column 'a\\x1b]0;'\n"


@pytest.mark.parametrize(("patience", "drawn"), [(-1, True), (1e9, False)])
def test_only_long_work_gets_a_bar(screen, monkeypatch, patience, drawn):
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(terminal, "PATIENCE", patience)
    with terminal.progress_bars(), progress.task("Reading [a].csv", 10) as advance:
        advance(5)
    assert ("Reading [a].csv" in screen.getvalue()) == drawn
    assert screen.getvalue().count("\x1b[?25l") == screen.getvalue().count("\x1b[?25h")
