"""From a mask or a scan to its branches, with SimpleITK, scikit-image and skan, or with kimimaro."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def _sitk() -> Any:
    import SimpleITK

    return SimpleITK


def read_mask(path: Path) -> tuple[Mask, Sequence[float]]:
    """With its spacing, x first."""
    image = _sitk().ReadImage(path)
    return _sitk().GetArrayFromImage(image) != 0, image.GetSpacing()


def length_of(mask: Mask, spacing: Sequence[float]) -> float:
    """From a table of the branches, with their radii."""
    import skan
    from skimage.morphology import skeletonize

    sitk = _sitk()
    image = sitk.GetImageFromArray(mask.view(np.uint8))
    image.SetSpacing(spacing)
    depth = sitk.SignedMaurerDistanceMap(
        image, insideIsPositive=True, squaredDistance=False, useImageSpacing=True
    )
    radii = skeletonize(mask) * (sitk.GetArrayFromImage(depth) + spacing[0])
    table = skan.summarize(skan.Skeleton(radii, spacing=spacing[::-1]), separator="_")
    return float(table["branch_distance"].sum())


def warm_up() -> None:
    """So that imports and skan's compilation are not timed."""
    cross = np.zeros((16, 16, 16), bool)
    cross[8, 8, 2:14] = cross[8, 2:14, 8] = True
    length_of(cross, (1.0, 1.0, 1.0))


def of_mask(path: Path) -> float:
    return length_of(*read_mask(path))


def of_scan(path: Path, threshold: float) -> tuple[Mask, float]:
    """What a Gaussian of one voxel leaves above the threshold, and its length."""
    sitk = _sitk()
    image = sitk.ReadImage(path, sitk.sitkFloat32)
    mask = sitk.GetArrayFromImage(sitk.SmoothingRecursiveGaussian(image, min(image.GetSpacing()))) > threshold
    return mask, length_of(mask, image.GetSpacing())


def by_kimimaro(path: Path) -> float:
    """Its defaults are for neurons in nanometres. These reach 1.5 radii and 2 mm around each path."""
    import kimimaro

    mask, spacing = read_mask(path)
    settings = {
        "scale": 1.5,
        "const": 2,
        "soma_detection_threshold": np.inf,
        "soma_acceptance_threshold": np.inf,
    }
    found = kimimaro.skeletonize(
        mask.T,
        kimimaro.intake.DEFAULT_TEASAR_PARAMS | settings,
        anisotropy=spacing,
        dust_threshold=10,
        progress=False,
    )
    return float(sum(skeleton.cable_length() for skeleton in found.values()))
