"""From a scan in host memory to a measured graph, beside a script of SimpleITK, scikit-image and skan.

The scan is `tubula phantom tree`. Exits with 1 if Tubula's total length is more than 3% from the truth.
"""

import functools
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import median_time, parser_for, print_row, run_program

SPACING = (0.39, 0.39, 0.6)
# The peer is told what Tubula has to find out: the scales, in mm, and thresholds that suit this phantom.
PEER_SIGMAS = [0.5, 0.8, 1.3, 2.1]
PEER_GAMMA = 60.0
PEER_THRESHOLDS = (0.1, 0.4)


def phantom(program: Path, size: list[int]) -> tuple[NDArray[np.int16], dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        shape = ["--size", ",".join(map(str, size)), "--spacing", ",".join(map(str, SPACING))]
        command = [str(program), "phantom", "tree", "-o", folder, *shape, "--json", "--quiet"]
        truth = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        content = gzip.decompress(Path(folder, "image.nii.gz").read_bytes())
    # The voxels end a NIfTI file.
    voxels = np.frombuffer(content[-2 * int(np.prod(size)) :], np.int16)
    return voxels.reshape(size[::-1]), truth


def peer_graph(volume: NDArray[np.int16], threads: int) -> tuple[int, float]:
    """Frangi, hysteresis, a skeleton and its branches with their radii. Returns their number and length."""
    import SimpleITK
    import skan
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
    mask_image = sitk.GetImageFromArray(mask.astype(np.uint8))
    mask_image.SetSpacing(SPACING)
    depth = sitk.SignedMaurerDistanceMap(
        mask_image, insideIsPositive=True, squaredDistance=False, useImageSpacing=True
    )
    radii = scikit.morphology.skeletonize(mask) * (sitk.GetArrayFromImage(depth) + SPACING[0])
    table = skan.summarize(skan.Skeleton(radii, spacing=SPACING[::-1]), separator="_")
    return len(table), float(table["branch_distance"].sum())


def main() -> int:
    parser = parser_for(__doc__)
    parser.set_defaults(size=[512, 512, 245], peer_repeats=1)
    options = parser.parse_args()
    volume, truth = phantom(options.bin / "tubula", options.size)

    def found(branches: int, length: float) -> str:
        return (
            f"{branches} branches of {truth['branches']}, {length / truth['total_length']:.1%} of the length"
        )

    run = run_program("analyze", options, volume, {}, SPACING)
    # On the GPU the input is part of the working memory already.
    memory = run.report["peak_memory"] / volume.size + (0 if options.device == "cuda" else volume.itemsize)
    print(f"{'x'.join(map(str, options.size))} on {run.report['device']}")
    ours = found(run.report["branches"], run.report["length"])
    print_row("Tubula", run.seconds, f"{memory:.1f} bytes a voxel; {ours}")

    if options.peer_repeats > 0:
        try:
            # A small run first, so that imports and skan's compilation are not timed.
            peer_graph(phantom(options.bin / "tubula", [96, 96, 64])[0], options.threads)
            seconds, theirs = median_time(lambda: peer_graph(volume, options.threads), options.peer_repeats)
            print_row("Script", seconds, f"{seconds / run.seconds:.0f}x as long; {found(*theirs)}")
        except ImportError as error:
            print(f"{'Script':<12}absent ({error})")
    return 0 if abs(run.report["length"] / truth["total_length"] - 1) <= 0.03 else 1


if __name__ == "__main__":
    sys.exit(main())
