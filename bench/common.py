"""What the benchmarks share: options, timing, running our C++ side, and the table of results."""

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

T = TypeVar("T")
DATA = Path(os.environ.get("TUBULA_DATA", Path(__file__).resolve().parent.parent.parent / "shared/data"))


@dataclass
class Run:
    """One run of a benchmark program."""

    seconds: float  # the median
    report: dict[str, Any]
    output: bytes  # what it wrote to the request's "output" file, if anything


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
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build" / "bin")
    return parser


def median_time(work: Callable[[], T], repeats: int) -> tuple[float, T]:
    """The median in seconds, and the last result. Warming up is left to the caller."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def run_program(
    name: str,
    options: argparse.Namespace,
    volume: NDArray[np.float32] | NDArray[np.int16] | NDArray[np.uint8],
    settings: Mapping[str, Any],
    spacing: Sequence[float] = (1, 1, 1),
) -> Run:
    """Runs bench_NAME on a volume indexed z, y, x. `spacing` is x first."""
    program = options.bin / f"bench_{name}"
    if not program.exists():
        sys.exit(f"{program} is missing; build it with `cmake --preset dev && cmake --build build`")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "input"), Path(folder, "output")
        volume.tofile(source)
        request = {
            "input": str(source),
            "output": str(target),
            "type": volume.dtype.name,
            "size": volume.shape[::-1],
            "spacing": list(spacing),
            "device": options.device,
            "threads": options.threads,
            "repeats": options.repeats,
            **settings,
        }
        finished = subprocess.run([program, json.dumps(request)], stdout=subprocess.PIPE, check=False)
        if finished.returncode != 0:
            sys.exit(f"{program} failed")
        report = json.loads(finished.stdout)
        output = target.read_bytes() if target.exists() else b""
        return Run(statistics.median(report["seconds"]), report, output)


def tubula(options: argparse.Namespace, *arguments: str | Path) -> dict[str, Any]:
    """The report of one run of the program."""
    shared = ["--device", options.device, "--threads", str(options.threads), "--force", "--quiet", "--json"]
    command = [options.bin / "tubula", *arguments, *shared]
    return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def print_row(name: str, seconds: float, remark: str) -> None:
    print(f"{name:<12}{seconds * 1000:12.2f} ms   {remark}", flush=True)
