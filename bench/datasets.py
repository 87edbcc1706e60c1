"""The files that workloads read. Each is written once, from a seed, into bench/data/."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

FOLDER = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Data:
    """A target y and numeric predictors x1, x2...; bench/generate.py says what each kind adds."""

    kind: str
    rows: int
    columns: int
    suffix: str = "csv"
    files: int = 1
    copies: int = 1  # of the same rows

    def __str__(self) -> str:
        shape = f"{self.rows * self.copies:,} x {self.columns}"
        return shape if self.files == 1 else f"{self.files} files of {shape}"

    def scaled(self, factor: float) -> Data:
        """Small files keep their size, and none becomes too short to fit."""
        fewest = min(self.rows, max(1000, 4 * self.columns))
        rows = self.rows if self.rows <= fewest else max(fewest, round(self.rows * factor))
        return replace(self, rows=rows)

    def paths(self) -> list[Path]:
        """Missing files are written by another process: a child's peak memory would include this one's."""
        stem = f"{self.kind}-{self.rows * self.copies}x{self.columns}" + "-repeated" * (self.copies > 1)
        paths = [FOLDER / f"{stem}-{seed}.{self.suffix}" for seed in range(self.files)]
        if not all(path.exists() for path in paths):
            FOLDER.mkdir(exist_ok=True)
            arguments = [self.kind, self.rows, self.columns, self.copies, *paths]
            subprocess.run(
                [sys.executable, FOLDER.with_name("generate.py"), *map(str, arguments)], check=True
            )
        return paths
