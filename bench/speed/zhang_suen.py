"""Times Zhang-Suen thinning of retinal vessel masks, beside scikit-image and OpenCV."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from common import DATA, compare_with_cpu, dimensions, on_host, parser_for, run_program, timed
from rows import RESIDENT, Log, Row, Work
from scans import require

BATCH = 40


def scikit_image(_threads: int) -> Callable[[NDArray[np.uint8]], Any]:
    from skimage.morphology import skeletonize

    return partial(skeletonize, method="zhang")


def opencv(threads: int) -> Callable[[NDArray[np.uint8]], Any]:
    import cv2
    from cv2 import ximgproc

    cv2.setNumThreads(threads)
    return ximgproc.thinning


def share_near(skeletons: NDArray[np.bool_], others: NDArray[np.bool_]) -> float:
    """The share of their pixels that are the others' or touch those."""
    around = [np.roll(others, (down, across), (1, 2)) for down in (-1, 0, 1) for across in (-1, 0, 1)]
    return float(np.any(around, axis=0)[skeletons].mean())


def is_near(ours: NDArray[np.bool_], theirs: NDArray[np.bool_]) -> bool:
    is_as_thin = abs(int(ours.sum()) / int(theirs.sum()) - 1) < 0.2
    return is_as_thin and min(share_near(ours, theirs), share_near(theirs, ours)) > 0.95


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("masks", nargs="*", type=Path, help="pictures of one size; by default STARE's")
    options = parser.parse_args()
    paths = options.masks or sorted(require(DATA / "retina-stare").glob("*.ah.ppm"))
    masks = np.stack([np.array(Image.open(path).convert("L")) != 0 for path in paths[:BATCH]])
    batch = masks[np.arange(BATCH) % len(masks)].astype(np.int16)
    again = partial(run_program, "zhang_suen", volume=batch, settings={})
    run = again(options)
    ours = np.frombuffer(run.output, np.uint8).reshape(BATCH, *masks.shape[1:])[: len(masks)] != 0

    work = Work(2 * masks[0].size)
    workload = f"A mask of {dimensions(masks[0])}, the mean of {len(masks)}"
    row = Row("Zhang-Suen", workload, RESIDENT, list(np.mean(run.report["singles"], axis=0)), work=work)
    row.published = "3.07 ms, GeForce GTS 450" if options.device == "cuda" else "94.7 ms, one core"
    # OpenCV never deletes a pixel on the border.
    padded = [np.pad(mask, 1) * np.uint8(255) for mask in masks]
    for name, prepare in {"scikit-image": scikit_image, "OpenCV": opencv}.items():
        if options.peer_repeats == 0:
            break
        with row.peer(on_host(options, name)) as peer:
            thin = np.vectorize(prepare(options.threads), otypes=[np.uint8], signature="(y,x)->(y,x)")
            seconds, results = timed(partial(thin, padded), options.peer_repeats)
            peer.seconds = [each / len(masks) for each in seconds]
            theirs = results[:, 1:-1, 1:-1] != 0
            peer.agrees = np.array_equal(ours, theirs) if name == "OpenCV" else is_near(ours, theirs)
            peer.remark = "the same pixels" if name == "OpenCV" else "another rule"
    log = Log(options)
    log.add(row)
    each = [seconds / BATCH for seconds in run.report["seconds"]]
    batched = Row(
        "Zhang-Suen", f"Each in a batch of {BATCH}", RESIDENT, each, run.report["peak_memory"], work
    )
    compare_with_cpu(options, batched, run, again)
    for peer in batched.peers:
        peer.seconds = [seconds / BATCH for seconds in peer.seconds]
    log.add(batched)
    return log.status


if __name__ == "__main__":
    sys.exit(main())
