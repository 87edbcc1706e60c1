"""Scans on a real scheduler and worker processes, on loopback."""

import gzip
import operator
import os
import signal
import socket
import sys

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from regcli.data import cluster
from regcli.data.reading import Resources
from regcli.data.table import open_table
from regcli.errors import DataError, UsageError
from tests.data.reading import piped

pytestmark = pytest.mark.usefixtures("small_blocks")
SMALL_BLOCKS = (
    "from regcli.data import delimited as d\nd.BLOCK_BYTES, d.BYTES_A_COLUMN, d.END_BYTES = 1024, 0, 512"
)


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(
        preload=SMALL_BLOCKS,
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=50,
    ) as running:
        yield running.scheduler_address


@pytest.fixture
def folder(tmp_path, write, monkeypatch):
    monkeypatch.setattr(cluster, "PIECES_A_TASK", 2)

    def rows(numbers):
        return "n,late\n" + "".join(f"{n},\n" for n in numbers)

    write(rows(range(3000)), "p/0.csv")
    write(gzip.compress(f"Title\n{rows(range(3000, 4000))}".encode()), "p/1.csv.gz")
    pd.DataFrame({"n": range(4000, 5000), "late": "word"}).to_parquet(tmp_path / "p/2.parquet")
    write("n,late\noops,word\n", "p/3.csv")
    return tmp_path / "p"


def outcome(data, **resources):
    """What a scan finds, and the processes that did it."""

    def summarise(batch):
        misplaced = np.nansum(np.abs(batch.numbers("n") - batch.start - np.arange(batch.size)))
        return [(os.getpid(), (batch.start, batch.size, misplaced, list(batch.labels)))]

    with open_table(data, resources=Resources(**resources)) as table:
        visits = table.attempt(lambda: table.scan(summarise, operator.add))
        table.select(["n"])
        table.retain()
        visits += table.scan(summarise, operator.add, every=3)
        found = [
            [seen for _, seen in visits],
            table.row_count,
            table.kinds,
            table.strays,
            table.notes,
            table.locate(3500),
        ]
        return found, {process for process, _ in visits}


@pytest.mark.parametrize("memory", [0, 10**8])
def test_workers_do_the_scanning_and_find_the_same(scheduler, folder, memory):
    found, processes = outcome(folder, scheduler=scheduler, memory=memory)
    assert found == outcome(folder)[0]
    assert not any(misplaced for _, _, misplaced, _ in found[0])
    assert processes and os.getpid() not in processes


def test_errors_come_back_as_they_are(scheduler, folder, write):
    write("n,late\n1,a\n2\n3,b\n", "p/3.csv")
    with pytest.raises(DataError, match=r"3.csv, line 3"):
        outcome(folder, scheduler=scheduler)


def test_a_killed_worker_changes_nothing(scheduler, folder, tmp_path):
    killed, client = tmp_path / "killed", os.getpid()

    def summarise(batch):
        if batch.start > 1500 and os.getpid() != client and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.nansum(batch.numbers("n"))

    with open_table(folder, resources=Resources(scheduler=scheduler)) as table:
        table.select(["n"])
        assert table.scan(summarise, operator.add) == sum(range(5000))
        with pytest.raises(UsageError, match="--scheduler"):
            table.stream(summarise)
    assert killed.exists()


def test_local_starts_its_own_workers_and_leaves_the_environment_alone(write, monkeypatch):
    for left_by_other_clusters in ("PYTHONHASHSEED", "__DASK_PARENT_PID"):
        monkeypatch.delenv(left_by_other_clusters, raising=False)
    environment = dict(os.environ)
    found, processes = outcome(
        write("n\n" + "".join(f"{n}\n" for n in range(4000))), scheduler="local", jobs=1
    )
    assert found[1] == 4000
    assert os.getpid() not in processes
    assert dict(os.environ) == environment


def test_what_cannot_be_distributed_is_refused(write, monkeypatch):
    path = write("n\n1\n")
    with piped(b"n\n1\n") as pipe, pytest.raises(UsageError, match="pipe"):
        outcome(pipe, scheduler="local")
    with pytest.raises(UsageError, match="DataFrame"):
        outcome(pd.DataFrame({"n": [1]}), scheduler="local")
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(UsageError, match="No Dask scheduler"):
            outcome(path, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UsageError, match=r"regcli\[dask\]"):
        outcome(path, scheduler="local")
