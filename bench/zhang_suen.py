"""Times Zhang-Suen thinning of retinal vessel masks, beside scikit-image and OpenCV."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from common import DATA, median_time, parser_for, run_program

BATCH = 40


def peers(threads: int) -> dict[str, Callable[[NDArray[np.uint8]], Any]]:
    """Those that are installed."""
    found: dict[str, Callable[[NDArray[np.uint8]], Any]] = {}
    try:
        from skimage.morphology import skeletonize

        found["scikit-image"] = partial(skeletonize, method="zhang")
    except ImportError:
        print("scikit-image is not installed")
    try:
        import cv2

        cv2.setNumThreads(threads)
        found["OpenCV"] = cv2.ximgproc.thinning
    except (ImportError, AttributeError):
        print("OpenCV's contrib modules are not installed")
    return found


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("masks", nargs="*", type=Path, help="pictures of one size; by default STARE's")
    options = parser.parse_args()
    paths = options.masks or sorted((DATA / "retina-stare").glob("*.ah.ppm"))
    if not paths:
        sys.exit("no masks; name some, or set TUBULA_DATA")
    masks = np.stack([np.array(Image.open(path).convert("L")) != 0 for path in paths[:BATCH]])

    run = run_program("zhang_suen", options, masks[np.arange(BATCH) % len(masks)].astype(np.int16), {})
    skeletons = np.frombuffer(run.output, np.uint8).reshape(BATCH, *masks.shape[1:])
    singles = np.median(run.report["singles"], axis=1)
    print(
        f"{len(masks)} masks of {masks.shape[2]}x{masks.shape[1]} on {run.report['device']}; mean ms a mask"
    )
    print(f"{'one by one':<14}{singles.mean() * 1000:9.4f}   slowest {singles.max() * 1000:.4f}")
    print(f"{f'batch of {BATCH}':<14}{run.seconds / BATCH * 1000:9.4f}")

    for name, thin in peers(options.threads).items() if options.peer_repeats else ():
        # OpenCV never deletes a pixel on the border.
        padded = [np.pad(mask, 1) * np.uint8(255) for mask in masks]
        times, results = zip(
            *(median_time(partial(thin, mask), options.peer_repeats) for mask in padded), strict=True
        )
        differing = np.count_nonzero((np.stack(results)[:, 1:-1, 1:-1] != 0) != skeletons[: len(masks)])
        seconds = np.mean(times)
        remark = f"{seconds / singles.mean():.0f}x ours; {differing} pixels differ"
        print(f"{name:<14}{seconds * 1000:9.4f}   {remark}")


if __name__ == "__main__":
    main()
