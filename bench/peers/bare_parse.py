"""The floor under regcli: importing its libraries, and Arrow's parse of plain numbers on every core."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pyarrow as pa
from pyarrow import csv

BLOCK_BYTES = 4 << 20


def parse(file: str) -> list[float]:
    for library in ("click", "numpy"):
        import_module(library)
    with open(file, "rb") as stream:
        names, cuts, size = (
            stream.readline().decode().strip().split(","),
            [stream.tell()],
            os.path.getsize(file),
        )
        while cuts[-1] < size:
            stream.seek(cuts[-1] + max(BLOCK_BYTES, 8192 * len(names)))
            stream.readline()
            cuts.append(min(stream.tell(), size))
        conversion = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64()))

        def rows(start: int, end: int) -> int:
            reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=end - start + 1)
            block = pa.py_buffer(os.pread(stream.fileno(), end - start, start))
            return csv.read_csv(pa.BufferReader(block), reading, convert_options=conversion).num_rows

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [sum(pool.map(rows, cuts, cuts[1:]))]
