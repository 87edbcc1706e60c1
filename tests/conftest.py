"""Fixtures for tests that use regcli as its users do."""

import io
import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from regcli.cli import cli


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)

    @property
    def frame(self):
        return pd.read_csv(io.StringIO(self.out))

    @property
    def cells(self):
        return pd.read_csv(io.StringIO(self.out), dtype=str, keep_default_na=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(folder, monkeypatch):
    """Runs a command line in this process, and requires its exit status unless that is None."""
    monkeypatch.setenv("REGCLI_DEBUG", "1")

    def invoke(line, status=0, stdin=None):
        result = CliRunner().invoke(cli, shlex.split(line), stdin, prog_name="regcli", catch_exceptions=False)
        assert status in (None, result.exit_code), result.stderr
        return Ran(result.exit_code, result.stdout, result.stderr)

    return invoke


@pytest.fixture
def start(folder):
    """Starts a command line as a process, which is ended with the test."""
    started = []

    def popen(line, python=(), env=None, **settings):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        words = [sys.executable, *python, "-m", "regcli", *shlex.split(line)]
        started.append(subprocess.Popen(words, env={**os.environ, **(env or {})}, **{**pipes, **settings}))
        return started[-1]

    yield popen
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def spawn(start):
    """Runs a command line as a process, to its end."""

    def finish(line, **settings):
        process = start(line, **settings)
        out, err = process.communicate(timeout=120)
        return Ran(process.returncode, out, err)

    return finish


@pytest.fixture
def shops(folder):
    """A small table with a target for every kind of model. It is also the file shops.csv."""
    random, rows = np.random.default_rng(7), 90
    a, b = random.normal(10, 2, rows).round(3), random.uniform(1, 5, rows).round(3)
    city = random.choice(["Hull", "Leeds", "York"], rows)
    signal = 0.5 * (a - 10) - 0.3 * (b - 3) + 0.6 * (city == "York")
    table = pd.DataFrame(
        {
            "a": a,
            "b": b,
            "city": city,
            "w": random.uniform(0.5, 2, rows).round(2),
            "y": (20 + 3 * signal + random.normal(0, 1, rows)).round(3),
            "z": (5 - signal + random.normal(0, 1, rows)).round(3),
            "visits": random.poisson(np.exp(1 + 0.4 * signal)),
            "sold": np.where(signal + random.logistic(size=rows) > 0, "yes", "no"),
            "size": np.array(["s", "m", "l"])[np.digitize(signal + random.logistic(size=rows), [-1, 1])],
        }
    )
    table.to_csv("shops.csv", index=False)
    return table
