"""Ways to store or sample a scan anew that should leave its measures as they are."""

import itertools
import math
from collections.abc import Callable

import numpy as np
import SimpleITK as sitk

Change = Callable[[sitk.Image], sitk.Image]
AIR = -1024.0


def least(image: sitk.Image) -> float:
    return max(float(sitk.GetArrayViewFromImage(image).min()), AIR)


def is_ct(image: sitk.Image) -> bool:
    return least(image) < -700


def padded(value: float) -> Change:
    def change(image: sitk.Image) -> sitk.Image:
        margins = [30, 30, 10][: image.GetDimension()]
        return sitk.ConstantPad(image, margins, margins, value)

    return change


def resampled(
    image: sitk.Image, origin: list[float], size: list[int], factor: float, turn: float
) -> sitk.Image:
    """With cubic splines. `origin` is in the image's indices, and `turn` in degrees about its last axis."""
    dimension = image.GetDimension()
    axes = np.reshape(image.GetDirection(), (dimension, dimension))
    cos, sin = math.cos(math.radians(turn)), math.sin(math.radians(turn))
    rotation = np.eye(dimension)
    rotation[:2, :2] = [[cos, -sin], [sin, cos]]
    result = sitk.Resample(
        image,
        size,
        sitk.Transform(dimension, sitk.sitkIdentity),
        sitk.sitkBSpline,
        image.TransformContinuousIndexToPhysicalPoint(origin),
        [factor * step for step in image.GetSpacing()],
        (axes @ rotation).ravel().tolist(),
        least(image),
    )
    return sitk.Clamp(result, result.GetPixelID(), float(sitk.GetArrayViewFromImage(image).min()))


def shifted(image: sitk.Image) -> sitk.Image:
    return resampled(image, [0.5] * image.GetDimension(), [n - 1 for n in image.GetSize()], 1, 0)


def scaled(factor: float) -> Change:
    def change(image: sitk.Image) -> sitk.Image:
        size = [int(n / factor) for n in image.GetSize()]
        return resampled(image, [(factor - 1) / 2] * len(size), size, factor, 0)

    return change


def in_cubes(image: sitk.Image) -> sitk.Image:
    """Of 2.1 mm, in which a rib no longer shows its marrow."""
    size = [int(n * step / 2.1) for n, step in zip(image.GetSize(), image.GetSpacing(), strict=True)]
    grid = (image.GetOrigin(), [2.1] * 3, image.GetDirection())
    return sitk.Resample(image, size, sitk.Transform(), sitk.sitkBSpline, *grid, AIR)


def turned(image: sitk.Image) -> sitk.Image:
    """By 10 degrees, on a grid that holds all of it."""
    angle = math.radians(10)
    rotation = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    spacing = np.array(image.GetSpacing()[:2])
    corners = (
        np.array(list(itertools.product(*[(0, n - 1) for n in image.GetSize()[:2]]))) * spacing @ rotation
    )
    first = rotation @ corners.min(axis=0) / spacing
    size = np.ceil(np.ptp(corners, axis=0) / spacing).astype(int) + 1
    rest = image.GetSize()[2:]
    return resampled(image, [*first.tolist(), *[0.0] * len(rest)], [*size.tolist(), *rest], 1, 10)


def changes_for(image: sitk.Image) -> dict[str, dict[str, Change]]:
    """By the scoreboard's column, and then by name."""
    storage = {"pad0": padded(0)}
    if is_ct(image):
        storage |= {"pad-3024": padded(-3024), "plus1024": lambda scan: scan + 1024}
    return {
        "Padded": storage,
        "Shifted, turned": {"shifted": shifted, "turned": turned},
        "Finer": {"finer": scaled(0.7)},
        "Coarser": {"coarser": scaled(1.4)},
    }
