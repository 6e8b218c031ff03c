"""Thinning and `tubula graph` on a mask, by default Med-MPD's lung vessels, beside scikit-image and skan."""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import (
    compare_with_cpu,
    dimensions,
    near_in,
    parser_for,
    process_row,
    run_program,
    spans,
    timed,
    transfers,
)
from peers import skeletons
from rows import PROCESS, RESIDENT, Log, Peer, Row, Work
from scans import LUNG_VESSELS, read_scan

Mask = NDArray[np.uint8]
NEAR = 3  # voxels


def compare_skeletons(peer: Peer, ours: NDArray[Any], theirs: NDArray[Any]) -> None:
    """No two rules give the same voxels. Each skeleton must mostly lie near the other."""
    from scipy.spatial import KDTree

    points = [np.argwhere(ours), np.argwhere(theirs)]
    near = min(np.mean(KDTree(points[side]).query(points[1 - side])[0] <= NEAR) for side in (0, 1))
    peer.agrees, peer.remark = near >= 0.9, f"{near:.0%} within {NEAR} voxels"


def thinning(options: argparse.Namespace, mask: Mask, spacing: list[float]) -> Row:
    again = partial(run_program, "thin", volume=mask, settings={"span": RESIDENT}, spacing=spacing)
    run = again(options)
    workload = f"{dimensions(mask)}, {np.count_nonzero(mask):,} voxels set"
    row = run.row("Thinning", workload, RESIDENT, Work(2 * mask.size))
    compare_with_cpu(options, row, run, again)
    if options.peer_repeats > 0 and options.device == "cpu":
        with row.peer("scikit-image") as peer:
            from skimage.morphology import skeletonize

            peer.seconds, theirs = timed(lambda: skeletonize(mask.view(bool)), options.peer_repeats)
            compare_skeletons(peer, np.frombuffer(run.output, np.uint8).reshape(mask.shape), theirs)
    return row


def command(options: argparse.Namespace, mask: Mask, length: float, folder: Path) -> Row:
    work = transfers(Work(mask.size), PROCESS, mask.size)
    arguments = ["graph", options.mask, "-o", folder, "--timings"]
    workload = f"{dimensions(mask)}, from .nii.gz to all files"
    row, summary = process_row(options, "Graph of a mask", workload, work, *arguments)
    row.correct = abs(summary["total_length"] / length - 1) <= 0.01
    if options.peer_repeats > 0 and options.device == "cpu" and not options.quick:
        with row.peer("scikit-image, SimpleITK and skan") as peer:
            for module in ("SimpleITK", "skan"):
                importlib.import_module(module)
            script: list[str | Path] = [
                sys.executable,
                skeletons.__file__,
                options.mask,
                folder / "peer.csv",
            ]
            threads = os.environ | {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": str(options.threads)}
            peer.seconds, output = timed(
                lambda: subprocess.check_output(script, env=threads), options.peer_repeats
            )
            branches, theirs = json.loads(output)
            share = theirs / summary["total_length"]
            peer.agrees, peer.remark = (
                abs(share - 1) <= 0.2,
                f"{branches} branches, {share:.0%} of our length",
            )
    return row


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("mask", nargs="?", type=Path, default=LUNG_VESSELS)
    parser.set_defaults(peer_repeats=1)
    options = parser.parse_args()
    voxels, spacing = read_scan(options, options.mask)
    mask = (voxels != 0).astype(np.uint8)
    log = Log(options)
    log.add(thinning(options, mask, spacing))
    again = partial(run_program, "analyze", volume=mask, settings={"mask": True}, spacing=spacing)
    run, span = again(options), spans(options)[-1]
    workload = f"{dimensions(mask)}, {run.report['branches']} branches"
    row = run.row("Graph of a mask", workload, span, transfers(Work(mask.size), span, mask.size))
    compare_with_cpu(options, row, run, again, near_in("length"))
    log.add(row)
    with tempfile.TemporaryDirectory() as folder:
        log.add(command(options, mask, run.report["length"], Path(folder)))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
