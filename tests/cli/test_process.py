"""regcli as a process: its imports, pipes, signals and failed writes."""

import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

resource = pytest.importorskip("resource")

OLD = "the old output\n"


def imported(spawn, line):
    ran = spawn(line, python=["-X", "importtime"])
    assert ran.status == 0
    modules = set(re.findall(r"\| +([\w.]+)$", ran.err, re.MULTILINE))
    return modules | {module.partition(".")[0] for module in modules}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def files():
    return sorted(os.listdir())


def test_help_imports_nothing_heavy(spawn):
    modules = imported(spawn, "fit --help")
    assert "click" in modules and not modules & {"numpy", "pyarrow", "rich"}


def test_a_plain_fit_imports_no_more_than_it_needs(spawn, shops):
    modules = imported(spawn, "fit shops.csv -t y -x a,b,city --save model.json")
    modules |= imported(spawn, "predict model.json shops.csv") | imported(spawn, "clean shops.csv --dummies")
    assert "numpy" in modules and not modules & {"pandas", "statsmodels", "matplotlib", "scipy.stats"}


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("clean shops.csv", 0),
        ("fit shops.csv -t y -x a --require r2>2", 4),
        ("fit shops.csv -t y --format json", 0),
    ],
)
def test_a_closed_pipe_is_quiet_and_hides_no_gate(spawn, shops, line, status):
    reader, writer = os.pipe()
    os.close(reader)
    ran = spawn(line, stdout=writer)
    os.close(writer)
    assert (ran.status, ran.err) == (status, "")


@pytest.mark.parametrize("line", ["clean shops.csv -o out.csv", "fit shops.csv -t y --save out.csv"])
def test_a_write_that_fails_part_way_leaves_the_old_output(spawn, shops, line):
    Path("out.csv").write_text(OLD)
    ran = spawn(line, python=["-B"], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
    assert (ran.status, ran.err) == (3, "Error: Cannot write out.csv: File too large.\n")
    assert Path("out.csv").read_text() == OLD and files() == ["out.csv", "shops.csv"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("line", ["fit shops.csv -t y", "--help"])
def test_standard_output_on_a_full_disk(spawn, shops, line):
    with open("/dev/full", "w") as full:
        ran = spawn(line, stdout=full)
    assert ran.status == 3 and re.fullmatch("Error: .*No space left on device.\n", ran.err)


@pytest.mark.parametrize("flag", ["-o .", "-o out/", "--save shops.csv/m.json", "--plots shops.csv"])
def test_an_unwritable_output_is_refused_before_reading(run, shops, flag):
    assert "Cannot write" in run(f"fit absent.csv -t y {flag}", 3).err


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_is_refused_before_reading(run):
    Path("locked").mkdir(mode=0o500)
    assert "Permission denied" in run("fit absent.csv -t y -o locked/new/out.json", 3).err


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_during_a_write_leaves_the_old_output(run, start, shops, stop, status):
    run("fit shops.csv -t y -x a --save model.json")
    Path("out.csv").write_text(OLD)
    before = files()
    process = start(
        "predict model.json - -o out.csv", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    process.stdin.write("a\n")
    while files() == before:  # the input stays open, so the run cannot end before the signal
        process.stdin.write("10.12345\n" * 100_000)
    process.stdin.flush()
    process.send_signal(stop)
    _, err = process.communicate(timeout=60)
    assert (process.returncode, err.strip()) == (status, "")
    assert Path("out.csv").read_text() == OLD
    assert stop == signal.SIGKILL or files() == before


@pytest.mark.skipif(sys.platform != "linux", reason="files are diagnosed in parallel on Linux only")
def test_a_killed_worker_is_an_error_and_no_hang(start, shops):
    os.mkfifo("stalled.csv")
    process = start("diagnose stalled.csv shops.csv -t y -x a --jobs 2 --residuals residuals.csv")
    with open("stalled.csv", "w"):  # opens once a worker is reading it
        wait_for(Path("shops/residuals.csv").exists)  # the other is about to fall idle
        for worker in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
            with suppress(ProcessLookupError):  # regcli ends the rest as soon as one has died
                os.kill(int(worker), signal.SIGKILL)
        assert process.wait(30) == 3
    assert "--jobs 1" in process.stderr.read()


def test_the_same_seed_gives_the_same_bytes(spawn, shops):
    def written(hash_seed, seed):
        flags = (
            "--model lasso --cv 3 --test-size 0.2 --missing mean --scale standard --fold-case --save m.json"
        )
        ran = spawn(
            f"fit shops.csv -t y {flags} --format json --seed {seed}", env={"PYTHONHASHSEED": hash_seed}
        )
        return ran.out, Path("m.json").read_bytes()

    assert written("1", 5) == written("2", 5) != written("1", 6)
