"""From `tubula phantom tree` to a measured graph, whose length must be within 3% of the truth."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import dimensions, parser_for, process_row, run_program, spans, transfers, tubula
from rows import PROCESS, Log, Work
from scans import read_scan

SPACING = (0.39, 0.39, 0.6)


def phantom(
    options: argparse.Namespace, size: list[int], folder: Path
) -> tuple[NDArray[np.int16], dict[str, Any]]:
    """Leaves image.nii.gz in the folder, and gives its voxels and the truth's totals."""
    shape = ["--size", ",".join(map(str, size)), "--spacing", ",".join(map(str, SPACING))]
    truth = tubula(options, "phantom", "tree", "-o", folder, *shape)
    return read_scan(options, folder / "image.nii.gz")[0], truth


def measure(options: argparse.Namespace, log: Log, folder: Path) -> None:
    volume, truth = phantom(options, options.size, folder)

    def share(length: float) -> float:
        return float(length / truth["total_length"])

    # The scan comes in, and the mask goes out.
    images, span = 3 * volume.size, spans(options)[-1]
    run = run_program("analyze", options, volume, {}, SPACING)
    workload = f"{dimensions(volume)}, a tree of {truth['branches']} branches"
    row = run.row("Analysis", workload, span, transfers(Work(images), span, images))
    row.note = f"{run.report['branches']} branches, {share(run.report['length']):.1%} of the length"
    row.correct = abs(share(run.report["length"]) - 1) <= 0.03
    log.add(row)

    command: list[str | Path] = ["analyze", folder / "image.nii.gz", "-o", folder / "result", "--timings"]
    work = transfers(Work(images), PROCESS, images)
    workload = f"{dimensions(volume)}, from .nii.gz to all files"
    row, summary = process_row(options, "Analysis", workload, work, *command)
    row.correct = abs(share(summary["total_length"]) - 1) <= 0.03
    log.add(row)


def main() -> int:
    parser = parser_for(__doc__)
    parser.set_defaults(size=[512, 512, 245])
    options = parser.parse_args()
    log = Log(options)
    with tempfile.TemporaryDirectory() as folder:
        measure(options, log, Path(folder))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
