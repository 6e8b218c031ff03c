"""From a mask to its branches with scikit-image, a SimpleITK distance map and skan.

As a program it takes a mask's file and the path for a table of branches. It prints their number and length.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def branches_of(
    mask: NDArray[Any], spacing: Sequence[float], table_path: Path | None = None
) -> tuple[int, float]:
    """Their number and total length. The radii are measured too. `spacing` has x first."""
    import SimpleITK
    import skan
    from skimage.morphology import skeletonize

    sitk: Any = SimpleITK
    image = sitk.GetImageFromArray(mask.astype(np.uint8))
    image.SetSpacing(spacing)
    depth = sitk.SignedMaurerDistanceMap(
        image, insideIsPositive=True, squaredDistance=False, useImageSpacing=True
    )
    radii = skeletonize(mask) * (sitk.GetArrayFromImage(depth) + spacing[0])
    table = skan.summarize(skan.Skeleton(radii, spacing=spacing[::-1]), separator="_")
    if table_path:
        table.to_csv(table_path)
    return len(table), float(table["branch_distance"].sum())


def main() -> None:
    import SimpleITK

    sitk: Any = SimpleITK
    image = sitk.ReadImage(sys.argv[1])
    print(json.dumps(branches_of(sitk.GetArrayFromImage(image) != 0, image.GetSpacing(), Path(sys.argv[2]))))


if __name__ == "__main__":
    main()
