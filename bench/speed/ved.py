"""Vessel-enhancing diffusion at the four sizes and settings of Wang et al. (2012)."""

import argparse
import functools
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import (
    compare_with_cpu,
    compare_with_one_thread,
    dimensions,
    parser_for,
    process_row,
    run_program,
    same_floats,
    spans,
    transfers,
)
from rows import PROCESS, RESIDENT, Log, Row, Work
from scans import write_scan
from speed.vesselness import noisy_tubes, operations_a_voxel

SPACING = (0.39, 0.39, 0.6)
SIGMAS_IN_MM = tuple(np.geomspace(0.2, 3, 8))
# The size, the steps, and the seconds that they took on a GeForce GTX 275.
PUBLISHED = [
    ([73, 144, 142], 30, 39.8),
    ([512, 512, 100], 20, 1476.0),
    ([512, 512, 240], 20, 1905.0),
    ([512, 512, 245], 20, 2063.0),
]

# The tensor, and a stencil of 19 points.
OPERATIONS_OF_A_STEP = 130


def noise_of(volume: NDArray[Any]) -> float:
    """From the median deviation, which the few voxels in tubes hardly move."""
    return float(1.4826 * np.median(np.abs(volume[::3, ::3, ::3])))


def is_denoised(volume: NDArray[np.int16], result: NDArray[np.float32]) -> bool:
    """The noise has fallen, and the tubes have kept most of their brightness."""
    tubes = volume > 150
    kept = result[tubes].mean() / volume[tubes].mean()
    return noise_of(result) < 0.8 * noise_of(volume) and 0.8 < kept < 1.01


def work_of(volume: NDArray[np.int16], steps: int, span: str) -> Work:
    each = operations_a_voxel(SIGMAS_IN_MM, SPACING) + OPERATIONS_OF_A_STEP
    return transfers(Work(8 * steps * volume.size, each * steps * volume.size), span, 6 * volume.size)


def time_volume(options: argparse.Namespace, log: Log, size: list[int], steps: int, published: float) -> None:
    volume = noisy_tubes(size).round().astype(np.int16)
    workload = f"{dimensions(volume)}, {steps} steps"
    is_largest = size == PUBLISHED[-1][0]
    for span in spans(options) if is_largest else spans(options)[-1:]:
        again = functools.partial(
            run_program, "ved", volume=volume, settings={"iterations": steps, "span": span}, spacing=SPACING
        )
        run = again(options)
        result = np.frombuffer(run.output, np.float32).reshape(volume.shape)
        row = run.row("Diffusion", workload, span, work_of(volume, steps, span))
        row.correct = is_denoised(volume, result)
        if size == PUBLISHED[0][0]:
            compare_with_cpu(
                options, row, run, again, lambda ours, theirs: same_floats(ours.output, theirs.output)
            )
        if published and span == spans(options)[-1]:
            row.published = f"{published:g} s, GeForce GTX 275"
        log.add(row)
    variants: dict[str, dict[str, float]] = {
        "a tensor every 5 steps": {"iterations": steps, "refresh_every": 5},
        "the same time in cycles": {"diffusion_time": steps / 1000},
    }
    for name, settings in variants.items() if options.variants else ():
        other = run_program("ved", options, volume, {**settings, "span": span}, SPACING)
        note = f"differs by {np.std(np.frombuffer(other.output, np.float32) - result.ravel()):.2f} RMS"
        log.add(other.row("Diffusion", f"{workload}, {name}", span, Work(), note=note))
    if is_largest and options.device == "cuda":
        with tempfile.TemporaryDirectory() as folder:
            scan, work = Path(folder, "scan.nii"), work_of(volume, steps, PROCESS)
            write_scan(options, volume, list(SPACING), scan)
            quiet = Path(folder, "quiet.nii")
            command: list[str | Path] = ["ved", scan, quiet, "--iterations", str(steps)]
            row = process_row(options, "Diffusion", f"{workload}, from and to .nii", work, *command)[0]
            row.correct = same_floats(quiet.read_bytes()[-len(run.output) :], run.output)
            log.add(row)


def on_all_threads_and_one(options: argparse.Namespace) -> Row:
    volume = noisy_tubes(PUBLISHED[1][0]).round().astype(np.int16)
    again = functools.partial(
        run_program, "ved", volume=volume, settings={"iterations": 2, "span": RESIDENT}, spacing=SPACING
    )
    run = again(options)
    row = run.row("Diffusion", f"{dimensions(volume)}, 2 steps", RESIDENT, work_of(volume, 2, RESIDENT))
    compare_with_one_thread(options, row, run, again)
    return row


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--variants", action="store_true", help="also time the faster ways to the same diffusion time"
    )
    parser.set_defaults(repeats=3, peer_repeats=1)
    options = parser.parse_args()

    log = Log(options)
    if options.size:
        jobs = [job for job in PUBLISHED if job[0] == options.size] or [(options.size, 20, 0.0)]
    elif options.device == "cuda":
        jobs = PUBLISHED[-1:] if options.quick else PUBLISHED
    else:
        jobs = PUBLISHED[:1]
    for job in jobs:
        time_volume(options, log, *job)
    if options.device == "cpu" and options.peer_repeats > 0 and not options.size and options.threads >= 4:
        log.add(on_all_threads_and_one(options))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
