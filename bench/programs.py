"""The programs that are timed: how to find them, how to install them, and how to run them."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Unavailable(Exception):
    """A program is not installed. The message says how to get it."""


class Failed(Exception):
    """A program exited with an error."""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # the peak of the largest process
    output: str


@dataclass(frozen=True)
class Program:
    label: str
    language: str  # regcli, python, r or gretl
    arguments: str  # FILE stands for the data's paths; - pipes the data in
    packages: tuple[str, ...] = ()

    def launcher(self) -> list[str]:
        if self.language == "regcli":
            return [_find("regcli", "pip install -e .")]
        if self.language == "gretl":
            return [_find("gretlcli", "apt install gretl"), "--batch", "--quiet", str(PEERS / "ols.inp")]
        if self.language == "r":
            return [_rscript(self.packages), str(PEERS / "models.R")]
        if not all(map(find_spec, self.packages)):
            raise Unavailable("pip install -e '.[bench]'")
        return [sys.executable, str(PEERS / "run.py")]

    def run(self, paths: list[Path], folder: Path) -> Run:
        words = shlex.split(self.arguments)
        command = self.launcher()
        for word in words:
            command += map(str, paths) if word == "FILE" else [word]
        with ExitStack() as stack:
            output, errors = (
                stack.enter_context((folder / name).open("w+")) for name in ("stdout", "stderr")
            )
            started, stdin = time.perf_counter(), None
            if "-" in words:
                stdin = stack.enter_context(subprocess.Popen(["cat", *paths], stdout=subprocess.PIPE)).stdout
            environment = os.environ | {"BENCH_FILE": str(paths[0])}  # gretl scripts take no arguments
            child = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=stdin, stdout=output, stderr=errors
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if child.returncode:
            reason = " ".join((folder / "stderr").read_text().split())[-200:]
            raise Failed(f"{self.label} exited {child.returncode}: {reason}")
        return Run(seconds, usage.ru_maxrss * MAXRSS_BYTES / 1e6, (folder / "stdout").read_text())


def _find(name: str, install: str) -> str:
    if found := shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name):
        return found
    raise Unavailable(install)


@cache
def _rscript(packages: tuple[str, ...]) -> str:
    """The first Rscript, of those listed in $RSCRIPT and then on PATH, that has all the packages."""
    check = "stopifnot(all(commandArgs(TRUE) %in% .packages(TRUE)))"
    for name in [*os.environ.get("RSCRIPT", "").split(os.pathsep), "Rscript"]:
        path = shutil.which(name)
        if path and not subprocess.run([path, "-e", check, *packages], capture_output=True).returncode:
            return path
    raise Unavailable(
        f"install R and run install.packages(c({', '.join(map(repr, packages))})), or set RSCRIPT"
    )
