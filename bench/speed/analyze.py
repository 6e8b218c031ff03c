"""From a scan to a measured graph, beside a script of SimpleITK, scikit-image and skan.

The scan is `tubula phantom tree`. Our length must be within 3% of the truth, and the script's within 20%.
"""

import argparse
import functools
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import dimensions, parser_for, process_row, run_program, spans, timed, transfers, tubula
from peers.skeletons import branches_of
from rows import PROCESS, Log, Work
from scans import read_scan

SPACING = (0.39, 0.39, 0.6)
# The peer is told what Tubula has to find out: the scales, in mm, and thresholds that suit this phantom.
PEER_SIGMAS = [0.5, 0.8, 1.3, 2.1]
PEER_GAMMA = 60.0
PEER_THRESHOLDS = (0.1, 0.4)


def phantom(
    options: argparse.Namespace, size: list[int], folder: Path
) -> tuple[NDArray[np.int16], dict[str, Any]]:
    """Leaves image.nii.gz in the folder, and gives its voxels and the truth's totals."""
    shape = ["--size", ",".join(map(str, size)), "--spacing", ",".join(map(str, SPACING))]
    truth = tubula(options, "phantom", "tree", "-o", folder, *shape)
    return read_scan(options, folder / "image.nii.gz")[0], truth


def peer_graph(volume: NDArray[np.int16], threads: int) -> tuple[int, float]:
    """Frangi, hysteresis, a skeleton and its branches with their radii. Returns their number and length."""
    import SimpleITK
    import skimage

    sitk: Any = SimpleITK
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    image = sitk.GetImageFromArray(volume.astype(np.float32))
    image.SetSpacing(SPACING)

    def at_scale(sigma: float) -> Any:
        smoothed = sitk.SmoothingRecursiveGaussian(image, sigma)
        return sitk.ObjectnessMeasure(smoothed, 0.5, 0.5, PEER_GAMMA / sigma**2, scaleObjectnessMeasure=False)

    response = sitk.GetArrayFromImage(functools.reduce(sitk.Maximum, map(at_scale, PEER_SIGMAS)))
    scikit: Any = skimage
    mask = scikit.filters.apply_hysteresis_threshold(response, *PEER_THRESHOLDS)
    return branches_of(mask, SPACING)


def measure(options: argparse.Namespace, log: Log, folder: Path) -> None:
    volume, truth = phantom(options, options.size, folder)

    def share(length: float) -> float:
        return float(length / truth["total_length"])

    def found(branches: int, length: float) -> str:
        return f"{branches} branches, {share(length):.1%} of the length"

    # The scan comes in, and the mask goes out.
    images, span = 3 * volume.size, spans(options)[-1]
    run = run_program("analyze", options, volume, {}, SPACING)
    workload = f"{dimensions(volume)}, a tree of {truth['branches']} branches"
    row = run.row("Analysis", workload, span, transfers(Work(images), span, images))
    row.note = found(run.report["branches"], run.report["length"])
    row.correct = abs(share(run.report["length"]) - 1) <= 0.03
    if options.peer_repeats > 0 and options.device == "cpu" and not options.quick:
        with row.peer("SimpleITK, scikit-image and skan") as peer:
            # A small run first, so that imports and skan's compilation are not timed.
            peer_graph(phantom(options, [96, 96, 64], folder / "small")[0], options.threads)
            peer.seconds, theirs = timed(lambda: peer_graph(volume, options.threads), options.peer_repeats)
            peer.agrees, peer.remark = abs(share(theirs[1]) - 1) <= 0.2, found(*theirs)
    log.add(row)

    command: list[str | Path] = ["analyze", folder / "image.nii.gz", "-o", folder / "result", "--timings"]
    work = transfers(Work(images), PROCESS, images)
    workload = f"{dimensions(volume)}, from .nii.gz to all files"
    row, summary = process_row(options, "Analysis", workload, work, *command)
    row.correct = abs(share(summary["total_length"]) - 1) <= 0.03
    log.add(row)


def main() -> int:
    parser = parser_for(__doc__)
    parser.set_defaults(size=[512, 512, 245], peer_repeats=1)
    options = parser.parse_args()
    log = Log(options)
    with tempfile.TemporaryDirectory() as folder:
        measure(options, log, Path(folder))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
