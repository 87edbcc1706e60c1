"""Forked workers that finish, fail and are killed. Each case has a new interpreter, free of threads."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")

KILLED = "DataError: A worker process was killed"
PRELUDE = """
import multiprocessing, os, signal, struct, sys, time
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from regcli.api import forked
from regcli.api.forked import in_processes

def until(name):
    deadline = time.monotonic() + 90  # so that a failed test leaves no worker behind
    while not os.path.exists(name) and time.monotonic() < deadline:
        time.sleep(0.005)

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def kill(pid):
    os.kill(pid, signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)

def die_after(name):
    until(name)
    die()
"""


@pytest.fixture
def script(tmp_path):
    def run(code):
        """Ends only when the workers have too, since they hold its output open."""
        words = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
        ran = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        return ran.stdout.strip(), ran.stderr.strip()

    return run


@pytest.mark.parametrize("jobs", [2, 3, 9])
def test_results_keep_their_order_when_the_first_is_last_to_finish(script, jobs):
    ran = script(f"""
        tasks = [partial(until, "last"), *(partial(pow, n, 2) for n in range(5)), Path("last").touch]
        print(list(in_processes(tasks, {jobs})), multiprocessing.active_children())
    """)
    assert ran == ("[None, 0, 1, 4, 9, 16, None] []", "")


def test_an_exception_comes_back_with_where_it_arose(script):
    out, err = script("""
        def faulty():
            raise MemoryError("none left")
        for result in in_processes([int, faulty], 2):
            print(result)
    """)
    assert out == "0" and "MemoryError: none left" in err and "in faulty" in err


def test_a_worker_killed_with_nothing_left_to_do_costs_nothing(script):
    ran = script("""
        results = in_processes([os.getpid, partial(until, "killed")], 2)
        kill(next(results))
        Path("killed").touch()
        print(list(results))
    """)
    assert ran == ("[None]", "")


def test_a_worker_killed_between_tasks(script):
    _, err = script("""
        results = in_processes([os.getpid, partial(until, "never"), int], 2)
        kill(next(results))
        list(results)
    """)
    assert KILLED in err


def test_a_worker_killed_half_way_through_its_answer(script):
    _, err = script("""
        whole = Connection.send
        def send(pipe, message):
            if message == "answer":
                os.write(pipe.fileno(), struct.pack("!i", 1000) + b"half")
                die()
            whole(pipe, message)
        Connection.send = send
        list(in_processes([lambda: "answer", partial(until, "never")], 2))
    """)
    assert KILLED in err


def test_the_others_clean_up_after_a_death_even_if_signalled_twice(script):
    out, err = script("""
        def writing():
            try:
                Path("started").touch()
                until("never")
            finally:
                os.kill(os.getpid(), signal.SIGTERM)
                print("cleaned")
        list(in_processes([writing, partial(die_after, "started")], 2))
    """)
    assert out == "cleaned" and KILLED in err


def test_a_worker_that_will_not_stop_is_killed(script):
    _, err = script("""
        forked._UNWIND_SECONDS = 0.05
        def deaf():
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            Path("started").touch()
            until("never")
        list(in_processes([deaf, partial(die_after, "started")], 2))
    """)
    assert KILLED in err


def test_workers_leave_quietly_when_the_parent_is_killed(script):
    ran = script("""
        parent = os.getpid()
        def outlast():
            while os.getppid() == parent:
                time.sleep(0.005)
        results = in_processes([int, outlast], 3)
        print(next(results), flush=True)
        die()
    """)
    assert ran == ("0", "")
