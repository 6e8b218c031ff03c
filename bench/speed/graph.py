"""Thinning and `tubula graph` on a mask, by default Med-MPD's lung vessels."""

import argparse
import sys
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
    run_program,
    spans,
    timed,
    transfers,
)
from rows import RESIDENT, Log, Peer, Row, Work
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
    return log.status


if __name__ == "__main__":
    sys.exit(main())
