"""What the benchmarks share: options, timing, and running our C++ side."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rows import HOST_TO_HOST, PROCESS, RESIDENT, Row, Work

T = TypeVar("T")
CPU_PATH = "Our CPU path"
DATA = Path(os.environ.get("TUBULA_DATA", Path(__file__).resolve().parent.parent.parent / "shared/data"))


@dataclass
class Run:
    """One run of a benchmark program."""

    report: dict[str, Any]
    output: bytes  # what it wrote to the request's "output" file, if anything

    @property
    def seconds(self) -> float:
        return float(statistics.median(self.report["seconds"]))

    def row(self, job: str, workload: str, span: str, work: Work, **more: Any) -> Row:
        report = self.report
        stages = report.get("stages", [])
        return Row(job, workload, span, report["seconds"], report["peak_memory"], work, stages=stages, **more)


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--threads", type=int, default=len(os.sched_getaffinity(0)), help="for us and the peers"
    )
    parser.add_argument(
        "--size", type=int, nargs=3, metavar=("X", "Y", "Z"), help="in place of the usual volume"
    )
    parser.add_argument("--repeats", type=int, default=9, help="timed runs of Tubula")
    parser.add_argument(
        "--peer-repeats", type=int, default=3, help="timed runs of each peer; 0 leaves them out"
    )
    parser.add_argument("--quick", action="store_true", help="leave out the slowest cases")
    parser.add_argument("--record", type=Path, help="append the rows to this file, as lines of JSON")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build" / "bin")
    return parser


def timed(work: Callable[[], T], repeats: int) -> tuple[list[float], T]:
    """The seconds of each run, and the last result. Warming up is left to the caller."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return seconds, result


def changed(options: argparse.Namespace, **changes: Any) -> argparse.Namespace:
    return argparse.Namespace(**{**vars(options), **changes})


def on_host(options: argparse.Namespace, peer: str) -> str:
    """The name of a peer that has no use for a GPU."""
    return f"{peer} on the CPU" if options.device == "cuda" else peer


def dimensions(volume: NDArray[Any]) -> str:
    return "x".join(str(length) for length in volume.shape[::-1] if length > 1)


def spans(options: argparse.Namespace) -> list[str]:
    """Those that differ on this device, within one process."""
    return [RESIDENT, HOST_TO_HOST] if options.device == "cuda" else [RESIDENT]


def transfers(work: Work, span: str, images: float) -> Work:
    """`work` with the bytes of the input and output images to carry, if the span has them."""
    return Work(work.moved, work.operations, 0 if span == RESIDENT else images)


def run_job(name: str, options: argparse.Namespace, settings: Mapping[str, Any]) -> Any:
    """The report of a job of tubula_bench."""
    program = options.bin / "tubula_bench"
    if not program.exists():
        sys.exit(f"{program} is missing; build it with `make build-tests`")
    request = {"device": options.device, "threads": options.threads, "repeats": options.repeats, **settings}
    finished = subprocess.run([program, name, json.dumps(request)], stdout=subprocess.PIPE, check=False)
    if finished.returncode != 0:
        sys.exit(f"{program} {name} failed")
    return json.loads(finished.stdout)


def run_program(
    name: str,
    options: argparse.Namespace,
    volume: NDArray[np.float32] | NDArray[np.int16] | NDArray[np.uint8],
    settings: Mapping[str, Any],
    spacing: Sequence[float] = (1, 1, 1),
) -> Run:
    """Runs such a job on a volume indexed z, y, x. `spacing` is x first."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "input"), Path(folder, "output")
        volume.tofile(source)
        request = {
            "input": str(source),
            "output": str(target),
            "type": volume.dtype.name,
            "size": volume.shape[::-1],
            "spacing": list(spacing),
            **settings,
        }
        report = run_job(name, options, request)
        output = target.read_bytes() if target.exists() else b""
        return Run(report, output)


def ceilings(options: argparse.Namespace) -> dict[str, Any]:
    """The device's name, and how fast it moves bytes and does arithmetic."""
    return dict(run_job("ceilings", changed(options, repeats=9), {}))


def command_line(options: argparse.Namespace, *arguments: str | Path) -> list[str | Path]:
    shared = ["--device", options.device, "--threads", str(options.threads), "--force", "--quiet", "--json"]
    return [options.bin / "tubula", *arguments, *shared]


def tubula(options: argparse.Namespace, *arguments: str | Path) -> dict[str, Any]:
    """The report of one run of the program."""
    return dict(json.loads(subprocess.check_output(command_line(options, *arguments))))


def process_row(
    options: argparse.Namespace, job: str, workload: str, work: Work, *arguments: str | Path
) -> tuple[Row, dict[str, Any]]:
    """Times the program from start to end, with its files in the system's cache. Gives its report too."""
    # A child's peak of memory starts at its parent's size, so a small process stands between.
    watcher = [sys.executable, Path(__file__).with_name("watch.py"), *command_line(options, *arguments)]
    runs = [json.loads(subprocess.check_output(watcher)) for _ in range(min(options.repeats, 5))]
    report = json.loads(runs[-1]["output"])
    stages = [stage for stage in report.get("timings", {}).items() if stage[0] != "total"]
    seconds, peak = [run["seconds"] for run in runs], max(run["peak_memory"] for run in runs)
    return Row(job, workload, PROCESS, seconds, peak, work, stages=stages), report


def has_cpu_peer(options: argparse.Namespace) -> bool:
    """Whether the same job on the CPU is a peer, as it is on a GPU."""
    return bool(options.device == "cuda" and options.peer_repeats > 0)


def compare_with_cpu(
    options: argparse.Namespace,
    row: Row,
    run: Run,
    again: Callable[..., Run],
    agree: Callable[[Run, Run], bool] = lambda ours, theirs: ours.output == theirs.output,
) -> None:
    """On a GPU, adds the same job on the CPU as a peer. `again(options)` runs it."""
    if has_cpu_peer(options):
        with row.peer(CPU_PATH) as peer:
            other = again(changed(options, device="cpu", repeats=3))
            peer.seconds, peer.agrees = other.report["seconds"], agree(run, other)


def near_in(key: str) -> Callable[[Run, Run], bool]:
    """Whether two runs report the same numbers under this key, within 1%."""
    return lambda ours, theirs: np.allclose(ours.report[key], theirs.report[key], rtol=0.01, atol=0)


def same_floats(ours: bytes, theirs: bytes) -> bool:
    """Within a hundredth of their spread, RMS."""
    first, second = np.frombuffer(ours, np.float32), np.frombuffer(theirs, np.float32)
    return bool(np.sqrt(np.mean(np.square(first - second))) < 0.01 * second.std())


def compare_with_one_thread(
    options: argparse.Namespace, row: Row, run: Run, again: Callable[..., Run]
) -> None:
    """On many cores, adds the same job on one as a peer. `again(options)` runs it."""
    if options.device == "cpu" and options.threads >= 4 and options.peer_repeats > 0:
        with row.peer("One thread") as peer:
            alone = again(changed(options, threads=1, repeats=1))
            peer.seconds, peer.agrees = alone.report["seconds"], alone.output == run.output
            # Threads that share a core, or a clock that falls under load, cap the gain.
            gain = ceilings(options)["arithmetic"] / ceilings(changed(options, threads=1))["arithmetic"]
            peer.remark = f"bare arithmetic gains {gain:.1f}x"


def dice(found: NDArray[np.bool_], truth: NDArray[np.bool_]) -> float:
    return float(2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth)))
