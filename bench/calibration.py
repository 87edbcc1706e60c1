"""How often `diagnose` alarms on correct models, and how often it catches planted faults.

python -m bench.calibration [--runs N] [--seed N]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import regcli

# rows: the share of --runs, since large tables are slow
SIZES = {30: 1.0, 50: 1.0, 100: 1.0, 200: 1.0, 1_000: 1.0, 10_000: 0.4, 100_000: 0.2}
DESIGNS = ("normal", "correlated", "skewed", "categories", "mixed")
FAULT_ROWS = 200

Planter = Callable[[pd.DataFrame, np.ndarray, np.random.Generator], np.ndarray]


def predictors(design: str, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Four numbers. By design they are correlated at 0.6, two are log-normal, or two categories join them."""
    shared = 0.6 if design in ("correlated", "mixed") else 0.0
    values = (1 - shared) ** 0.5 * rng.normal(size=(rows, 4)) + shared**0.5 * rng.normal(size=(rows, 1))
    if design in ("skewed", "mixed"):
        values[:, 2:] = np.exp(values[:, 2:])
    frame = pd.DataFrame(values, columns=list("abcd"))
    if design in ("categories", "mixed"):
        frame["g"] = rng.choice(list("pqrs"), rows, p=[0.4, 0.3, 0.2, 0.1])
        frame["h"] = rng.choice(["no", "yes"], rows)
    frame["t"] = np.arange(rows)
    return frame


def signal(frame: pd.DataFrame) -> np.ndarray:
    mean = 1 + frame[list("abcd")].to_numpy() @ [1.0, -1.0, 0.5, 0.25]
    return mean + (frame["g"] == "q") - 0.5 * (frame["h"] == "yes") if "g" in frame else mean


def serial(noise: np.ndarray, correlation: float) -> np.ndarray:
    errors = noise.copy()
    for at in range(1, len(errors)):
        errors[at] += correlation * errors[at - 1]
    return errors


def plant_outlier(frame: pd.DataFrame, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    row = rng.integers(len(frame))
    frame.loc[row, "a"] = 5.0
    noise[row] = 10.0
    return noise


def plant_twin(frame: pd.DataFrame, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    frame["b"] = frame["a"] + 0.15 * rng.normal(size=len(frame))
    return noise


# fault: the check that should catch it, and the errors that it adds to the signal
FAULTS: dict[str, tuple[str, Planter]] = {
    "square": ("linearity", lambda frame, noise, _: noise + 0.4 * frame["a"] ** 2),
    "cube": ("linearity", lambda frame, noise, _: noise + 0.3 * frame["a"] ** 3),
    "interaction": ("linearity", lambda frame, noise, _: noise + 0.6 * frame["a"] * frame["b"]),
    "funnel": ("constant_variance", lambda frame, noise, _: noise * np.exp(0.5 * frame["a"])),
    "autocorrelation": ("independence", lambda _, noise, __: serial(noise, 0.4)),
    "outlier": ("influence", plant_outlier),
    "twin predictors": ("collinearity", plant_twin),
}


def statuses(rows: int, fault: str | None, seed: int, run: int) -> dict[str, str]:
    rng = np.random.default_rng([seed, rows, run])
    frame, noise = predictors(DESIGNS[run % len(DESIGNS)], rows, rng), rng.normal(size=rows)
    errors = FAULTS[fault][1](frame, noise, rng) if fault else noise
    frame["y"] = signal(frame) + errors
    report = regcli.diagnose(frame, target="y", time="t", jobs=1)
    return {"all": report.status, **{check.id: check.status for check in report.checks}}


def simulate(pool: Any, rows: int, fault: str | None, seed: int, runs: int) -> Counter[tuple[str, str]]:
    results = pool.map(statuses, [rows] * runs, [fault] * runs, [seed] * runs, range(runs), chunksize=10)
    return Counter(item for result in results for item in result.items())


def tables(pool: Any, runs: int, seed: int) -> Iterator[str]:
    yield "| Rows | Correct models | Warned or failed | Failed | Alarms by check |\n|--:|--:|--:|--:|---|"
    for rows, share in SIZES.items():
        count = max(int(runs * share), 1)
        seen = simulate(pool, rows, None, seed, count)
        alarms = {check: seen[check, "warn"] + seen[check, "fail"] for check, _ in seen}
        by_check = ", ".join(
            f"{check} {alarms[check]}" for check in alarms if check != "all" and alarms[check]
        )
        warned, failed = alarms["all"] / count, seen["all", "fail"] / count
        yield f"| {rows:,} | {count:,} | {warned:.1%} | {failed:.1%} | {by_check} |"
    yield f"\n| Fault planted in {FAULT_ROWS} rows | Check | Models | Caught |\n|---|---|--:|--:|"
    for fault, (check, _) in FAULTS.items():
        count = max(runs // 5, 1)
        seen = simulate(pool, FAULT_ROWS, fault, seed, count)
        yield f"| {fault} | {check} | {count:,} | {(seen[check, 'warn'] + seen[check, 'fail']) / count:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        for line in tables(pool, options.runs, options.seed):
            print(line, flush=True)


if __name__ == "__main__":
    main()
