"""Times the smoothed surface of a mask, beside scikit-image's marching cubes, which does not smooth."""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from common import compare_with_cpu, dimensions, near_in, parser_for, run_program, spans, timed, transfers
from rows import Log, Work
from scans import LUNG_VESSELS, read_scan


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("mask", nargs="?", type=Path, default=LUNG_VESSELS)
    options = parser.parse_args()
    mask = read_scan(options, options.mask)[0] != 0
    if options.size:
        middle = zip(mask.shape, options.size[::-1], strict=True)
        mask = mask[tuple(slice(max(whole - part, 0) // 2, (whole + part) // 2) for whole, part in middle)]
    voxels = max(np.count_nonzero(mask), 1)

    again = partial(run_program, "mesh", volume=mask.astype(np.uint8), settings={})
    run, span = again(options), spans(options)[-1]
    workload = f"A mask of {dimensions(mask)}, {run.report['triangles']:,} triangles"
    row = run.row("Surface", workload, span, transfers(Work(mask.size), span, mask.size))
    row.note = f"{run.report['volume'] / voxels:.1%} of the voxels' volume"
    compare_with_cpu(options, row, run, again, near_in("volume"))
    if options.peer_repeats > 0 and options.device == "cpu":
        with row.peer("scikit-image") as peer:
            from skimage.measure import marching_cubes

            # It works on floats, and closes a surface only inside the image. Their making is not timed.
            floats = np.pad(mask, 1).astype(np.float32)
            peer.seconds, (vertices, triangles, *_) = timed(
                lambda: marching_cubes(floats, 0.5), options.peer_repeats
            )
            volume = abs(np.linalg.det(vertices[triangles].astype(float)).sum()) / 6
            peer.agrees = abs(volume / run.report["volume"] - 1) < 0.1
            peer.remark = f"{volume / voxels:.1%}, not smoothed"
    log = Log(options)
    log.add(row)
    return log.status


if __name__ == "__main__":
    sys.exit(main())
