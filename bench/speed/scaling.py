"""Time and peak memory of the whole `analyze` and `graph`, on a usual scan and on one ten times its size.

The large scan is the usual phantom repeated 2x1x5 times, mirrored so that no seam shows. It must give ten
times the length, within 3%, in at most 12 times the memory.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from common import changed, dimensions, parser_for, process_row, transfers
from rows import PROCESS, Log, Work
from scans import read_scan, write_scan
from speed.analyze import SPACING, phantom

COPIES = (5, 1, 2)  # along z, y and x
FACTOR = int(np.prod(COPIES))


def measure(options: argparse.Namespace, log: Log, command: str, usual: Path) -> None:
    volume = read_scan(options, usual)[0]
    added = [(0, length * (copies - 1)) for length, copies in zip(volume.shape, COPIES, strict=True)]
    large = usual.with_name("large.nii.gz")
    results = []
    for path, voxels in [(usual, volume), (large, np.pad(volume, added, "symmetric"))]:
        # Both in the same way, so that they differ in nothing but their size.
        write_scan(options, voxels, list(SPACING), path)
        row, report = process_row(
            changed(options, repeats=min(options.repeats, 3)),
            f"Scaling of `{command}`",
            dimensions(voxels),
            transfers(Work(voxels.nbytes), PROCESS, voxels.nbytes),
            *(command, path, "-o", usual.with_name("result"), "--timings"),
        )
        row.workload += f", {report['branches']} branches"
        results.append((row, report["total_length"]))
    (small, small_length), (big, big_length) = results
    time, memory = big.median / small.median, big.peak_memory / small.peak_memory
    length = big_length / small_length
    big.note = f"{length:.1f} times the length in {time:.1f} times the time and {memory:.1f} times the memory"
    big.correct = abs(length / FACTOR - 1) <= 0.03 and memory <= 1.2 * FACTOR
    log.add(small)
    log.add(big)


def main() -> int:
    parser = parser_for(__doc__)
    parser.set_defaults(size=[512, 512, 245])
    options = parser.parse_args()
    log = Log(options)
    with tempfile.TemporaryDirectory() as folder:
        phantom(options, options.size, Path(folder))
        measure(options, log, "analyze", Path(folder, "image.nii.gz"))
        measure(options, log, "graph", Path(folder, "mask.nii.gz"))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
