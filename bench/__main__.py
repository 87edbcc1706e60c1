"""Time whole regcli commands in turn with their peers, and print a Markdown table.

Speed is the median of the peer's time over regcli's, so above 1 regcli is ahead. Memory is the peak of the
largest process. RSCRIPT may list several Rscript programs, separated as in PATH. The exit status is 1 if a
command fails or two answers differ.
"""

import argparse
import math
import signal
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench import answers
from bench.programs import Failed, Run, Unavailable
from bench.workloads import HEADLINE, WORKLOADS, Workload, regcli

COLUMNS = (
    "Workload",
    "Data",
    "Peer",
    "regcli s",
    "Peer s",
    "Speed",
    "regcli MB",
    "Peer MB",
    "Target",
    "Answers",
)


def measure(workload: Workload, repeat: int, scale: float, folder: Path) -> tuple[list[Run], list[Run], str]:
    """regcli's runs, the peer's, and a word on their answers."""
    peer, verdict = workload.peer, "not compared"
    try:
        if peer:
            peer.launcher()
    except Unavailable as advice:
        peer, verdict = None, f"peer absent: {advice}"
    paths, peer_paths = (
        data.scaled(scale).paths() for data in (workload.data, workload.peer_data or workload.data)
    )
    if workload.setup:
        regcli(workload.setup).run(paths, folder)
    ours, theirs = [], []
    for _ in range(repeat):
        ours.append(regcli(workload.command).run(paths, folder))
        if peer:
            theirs.append(peer.run(peer_paths, folder))
    if peer and workload.answer:
        read_peer = workload.answer if peer.language == "regcli" else answers.printed
        found, expected = workload.answer(ours[-1].output, folder), read_peer(theirs[-1].output, folder)
        verdict = "agree" if agree(found, expected, workload.tolerance) else f"DIFFER: {found} and {expected}"
    return ours, theirs, verdict


def agree(ours: list[float], theirs: list[float], tolerance: float) -> bool:
    pairs = zip(ours, theirs, strict=True)
    return len(ours) == len(theirs) and all(math.isclose(a, b, rel_tol=tolerance) for a, b in pairs)


def figures(workload: Workload, ours: list[Run], theirs: list[Run]) -> list[str]:
    """The cells from `regcli s` to `Target`."""
    seconds, peak = median(run.seconds for run in ours), max(run.megabytes for run in ours)
    if not theirs:
        return [f"{seconds:.2f}", "", "", f"{peak:,.0f}", "", ""]
    peer_seconds, peer_peak = median(run.seconds for run in theirs), max(run.megabytes for run in theirs)
    speed = median(peer.seconds / own.seconds for own, peer in zip(ours, theirs, strict=True))
    targets = []
    if workload.speed:
        targets.append(f"speed {workload.speed:g}x: {'met' if speed >= workload.speed else 'missed'}")
    if workload.memory:
        outcome = "met" if peak <= workload.memory * peer_peak else "missed"
        targets.append(f"memory {workload.memory:g}x: {outcome} at {peak / peer_peak:.2f}x")
    times = [f"{seconds:.2f}", f"{peer_seconds:.2f}", f"{speed:.2f}x"]
    return [*times, f"{peak:,.0f}", f"{peer_peak:,.0f}", "; ".join(targets)]


def report(workload: Workload, repeat: int, scale: float) -> bool:
    """Print one row, and say whether it is sound."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            ours, theirs, verdict = measure(workload, repeat, scale, Path(folder))
            cells = figures(workload, ours, theirs)
        except (Failed, Unavailable) as error:
            cells, verdict = [""] * 6, f"FAILED: {error}"
    show(
        workload.name,
        str(workload.data.scaled(scale)),
        workload.peer.label if workload.peer else "",
        *cells,
        verdict,
    )
    return not verdict.startswith(("DIFFER", "FAILED"))


def show(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads to run; by default the headline ones")
    parser.add_argument("--all", action="store_true", help="run every workload")
    parser.add_argument("--list", action="store_true", help="list the workloads and run none")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each command (default 3)")
    parser.add_argument("--scale", type=float, default=1, help="multiply the rows of the large files")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"there is no workload {unknown[0]!r}; see --list")
    if options.repeat < 1 or options.scale <= 0:
        parser.error("--repeat and --scale must be positive")
    everything = WORKLOADS.values() if options.all or options.list else HEADLINE
    chosen = [WORKLOADS[name] for name in options.names] or everything
    if options.list:
        for workload in chosen:
            print(f"{workload.name:18}{workload.data!s:22}regcli {workload.command}")
        return 0
    show(*COLUMNS)
    show(*["---"] * len(COLUMNS))
    sound = [report(workload, options.repeat, options.scale) for workload in chosen]
    return 0 if all(sound) else 1


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # a closed pipe ends the run quietly
    sys.exit(main())
