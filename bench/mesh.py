"""Times the smoothed surface of a mask, beside scikit-image's marching cubes, which does not smooth."""

import sys
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from common import DATA, median_time, parser_for, print_row, run_program


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "mask", nargs="?", type=Path, default=DATA / "masks-medmpd/Lungs/Patient1/vessels.nii.gz"
    )
    options = parser.parse_args()
    if not options.mask.exists():
        sys.exit(f"no {options.mask}; name a mask, or set TUBULA_DATA")
    mask = sitk.GetArrayFromImage(sitk.ReadImage(str(options.mask))) != 0
    if options.size:
        middle = zip(mask.shape, options.size[::-1], strict=True)
        mask = mask[tuple(slice(max(whole - part, 0) // 2, (whole + part) // 2) for whole, part in middle)]
    voxels = np.count_nonzero(mask)

    run = run_program("mesh", options, mask.astype(np.int16), {})
    print(f"{'x'.join(map(str, mask.shape[::-1]))}, {voxels} voxels set, on {run.report['device']}")
    volume = run.report["volume"] / max(int(voxels), 1)
    print_row(
        "Tubula", run.seconds, f"{run.report['triangles']} triangles, {volume:.2%} of the voxels' volume"
    )
    if not options.peer_repeats:
        return
    try:
        from skimage.measure import marching_cubes
    except ImportError:
        sys.exit("scikit-image is not installed")
    # It works on floats. Their making is not timed.
    floats = mask.astype(np.float32)
    seconds, (vertices, triangles, *_) = median_time(
        lambda: marching_cubes(floats, 0.5), options.peer_repeats
    )
    volume = abs(np.linalg.det(vertices[triangles].astype(float)).sum()) / 6 / voxels
    print_row(
        "scikit-image",
        seconds,
        f"{len(triangles)} triangles, {volume:.2%}; {seconds / run.seconds:.1f}x ours",
    )


if __name__ == "__main__":
    main()
