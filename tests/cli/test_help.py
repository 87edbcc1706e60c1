"""Help, completion, and what a mistaken call is told."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import regcli
from regcli.options.fields import EVERY, FLAGS, flag_name


@pytest.mark.parametrize("command", EVERY)
def test_help_fits_80_columns_with_an_example_and_every_flag(run, command):
    text = run(f"{command} --help").out
    assert max(map(len, text.splitlines())) <= 80
    assert f"Examples:\n  regcli {command} " in text
    for name, flag in FLAGS.items():
        if command in flag.commands:
            assert flag_name(name) in text and f"\n{flag.group}:\n" in text
            assert name == "format" or all(choice in re.sub(r"-\n +", "-", text) for choice in flag.choices)


def test_version(run):
    assert regcli.__version__ in run("--version").out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fti shops.csv", "Did you mean 'fit'?"),
        ("regress shops.csv", "'explore', 'fit'"),
        ("fit shops.csv --targte y", "Did you mean '--target'"),
        ("fit shops.csv -y y", "Its short flags are -t, -x and -o."),
        ("fit shops.csv -t y --dummies", "--dummies is for clean, not fit."),
        ("fit shops.csv -t y -x a b", "as in -x a,b"),
        ("fit shops.csv", "--target"),
        ("fit shop.csv -t y", "no file shop.csv"),
        ("fit shops.csv -t visit", "Did you mean 'visits'?"),
        ("fit shops.csv -t y --model linear", "takes ols, ridge"),
        ("fit shops.csv -t y --degree 1,2", "use regcli compare"),
        ("fit shops.csv -t y --level 95", "between 0 and 1"),
        ("fit shops.csv -t y --alpha 1", "--alpha needs --model ridge, lasso"),
        ("fit shops.csv -t y -o shops.csv", "would change the input"),
        ("fit shops.csv -t y -o a.json --save a.json", "Two outputs"),
        ("fit shops.csv -t y -o report.csv.gz", "Leave .gz off"),
        ("fit shops.csv -t y -o report.parquet", "cannot be written as parquet"),
        ("fit shops.csv -t y --json -", "use --format"),
        ("fit shops.csv --spec none.toml", "Cannot read the spec file none.toml"),
        ("clean shops.csv --test-size 0.2", "--test-output"),
        ("predict none.json shops.csv", "Cannot read the model file"),
    ],
)
def test_a_wrong_call_is_told_how_to_be_right(run, shops, line, words):
    ran = run(line, 2)
    assert words in ran.err and not ran.out


@pytest.mark.skipif(not shutil.which("bash") or sys.platform != "linux", reason="needs a recent bash")
def test_completion_in_bash():
    script = """
        eval "$(_REGCLI_COMPLETE=bash_source regcli)"
        for line in "di" "fit x.csv --no-i" "fit x.csv --model l"; do
            COMP_WORDS=(regcli $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
            _regcli_completion regcli; echo "${COMPREPLY[*]}"
        done"""
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    done = subprocess.run(
        ["bash", "-c", script], env={"PATH": path}, capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines() == ["diagnose", "--no-intercept", "lasso logistic lad"]
