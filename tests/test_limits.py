"""Input past each limit is refused by name, within a cap on memory and on processor time."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

resource = pytest.importorskip("resource")

MEMORY_CAP = 1 << 30
SECONDS_CAP = 30  # of processor time: far above what a refusal takes, and far below what the work would
TWENTY = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 21))).add_prefix("x").to_csv(index=False)


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))


def wide():
    return ",".join(f"x{at}" for at in range(100_000)) + "\n" + ("1," * 99_999 + "1\n") * 2


def levels(count):
    return lambda: "x0,g,h\n" + "".join(f"{at % 7},g{at},h{at}\n" for at in range(count))


CASES = {
    "columns": (wide, "", 3, "100,000 columns"),
    "degree": (lambda: TWENTY, "--degree 50 --interactions", 2, "from 1 to 30"),
    "terms": (lambda: TWENTY, "--degree 30 --interactions", 2, "10,000 terms"),
    "levels": (levels(1_000_000), "-x g", 3, "10,000 levels"),
    "design": (levels(2_000), "--formula '~ g:h'", 3, "the limit is 10,000"),
    "cell": (lambda: "x0,g\n1,2\n2," + "a" * 40_000_000 + "\n", "", 3, "line 3"),
    "nesting": (lambda: TWENTY, f"--formula '~ {'(' * 5000}x1{')' * 5000}'", 2, "nest 50 deep"),
    "expansion": (lambda: TWENTY, f"--formula '~ {'(.)^3 + ' * 10_000}x1'", 2, "limit"),
}


@pytest.mark.parametrize(("content", "flags", "status", "words"), CASES.values(), ids=CASES)
def test_past_a_limit(spawn, content, flags, status, words):
    Path("t.csv").write_text(content())
    ran = spawn(f"fit t.csv -t x0 --jobs 2 {flags}", preexec_fn=capped, env={"OPENBLAS_NUM_THREADS": "1"})
    assert ran.status == status and words in ran.err and len(ran.err) < 400


@pytest.mark.parametrize(
    ("length", "words"), [(70_000, "200,000 characters"), (2_000_000, "5,000,000 bytes")]
)
def test_a_huge_formula_or_spec(run, shops, length, words):
    Path("s.toml").write_text(f'formula = "y ~ {"a + " * length}a"')
    assert words in run("fit shops.csv --spec s.toml", 2).err
