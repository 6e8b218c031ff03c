"""Where things lie in napari's world.

napari cannot cut oblique slices. So its axes are the scan's own, reordered and reversed to come closest to
the patient's S, P and L. For a scan that is not oblique, its coordinates are the patient's Z, Y and X.
"""

from dataclasses import dataclass
from itertools import permutations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

import tubula

Floats = NDArray[np.float64]


def _index_axes(image: tubula.Image) -> tuple[Floats, Floats]:
    """The step along each array axis, as columns, and the first voxel's position. Both are in LPS."""
    count = image.dimension
    return image.affine[:count, 3 - count : 3], image.affine[:count, 3]


def _nearest_axes(steps: Floats) -> tuple[int, ...]:
    """For each row, the column that runs most nearly along it."""
    cosines = np.abs(steps / np.linalg.norm(steps, axis=0))
    rows = range(len(steps))
    return max(permutations(rows), key=lambda order: float(cosines[rows, order].sum()))


@dataclass(frozen=True, eq=False)
class Grid:
    """The voxels of an image as a layer holds them: along the world's axes, and rising with them."""

    order: tuple[int, ...]  # The image's axis for each of the layer's.
    reversed_axes: tuple[int, ...]  # Of the layer.
    shape: tuple[int, ...]
    scale: Floats
    translate: Floats

    def shown(self, array: NDArray[Any]) -> NDArray[Any]:
        """A view of the image's array, in the layer's order. Channels stay last."""
        channels = range(len(self.order), array.ndim)
        return np.flip(array.transpose(*self.order, *channels), self.reversed_axes)

    def stored(self, array: NDArray[Any]) -> NDArray[Any]:
        """The opposite of `shown`, for an array without channels."""
        return np.flip(array, self.reversed_axes).transpose(np.argsort(self.order))

    def stored_slices(self, box: tuple[slice, ...]) -> tuple[slice, ...]:
        """The part of the image that a part of the layer shows."""
        upright = [
            slice(size - part.stop, size - part.start) if axis in self.reversed_axes else part
            for axis, (part, size) in enumerate(zip(box, self.shape, strict=True))
        ]
        return tuple(upright[axis] for axis in np.argsort(self.order))

    def to_index(self, world: ArrayLike) -> Floats:
        return (np.asarray(world, np.float64) - self.translate) / self.scale

    def to_world(self, index: ArrayLike) -> Floats:
        return np.asarray(index, np.float64) * self.scale + self.translate


@dataclass(frozen=True, eq=False)
class Frame:
    """The map from the patient frame to napari's world."""

    matrix: Floats
    unit: str  # Of the world, by napari's name.

    @classmethod
    def of(cls, image: tubula.Image) -> Self:
        """The frame whose axes are the image's."""
        steps = _index_axes(image)[0]
        axes = (steps / np.linalg.norm(steps, axis=0))[:, _nearest_axes(steps[::-1])]
        axes *= np.where(np.diag(axes[::-1]) < 0, -1, 1)
        return cls(np.linalg.inv(axes).astype(float), "mm" if image.units == "mm" else "pixel")

    @classmethod
    def upright(cls, dimension: int, unit: str, per_mm: float = 1) -> Self:
        """The frame whose axes are the patient's."""
        return cls(np.eye(dimension)[::-1] * per_mm, unit)

    def to_world(self, points: ArrayLike) -> Floats:
        return np.asarray(points, np.float64) @ self.matrix.T

    def to_patient(self, points: ArrayLike) -> Floats:
        return np.asarray(points, np.float64) @ np.linalg.inv(self.matrix).T

    def grid(self, image: tubula.Image) -> Grid:
        """How to show an image whose axes lie along this frame's."""
        steps, origin = _index_axes(image)
        steps = self.matrix @ steps
        order = _nearest_axes(steps)
        step = np.diag(steps[:, order])
        shape = tuple(image.shape[axis] for axis in order)
        translate = self.to_world(origin) + np.minimum(step, 0) * (np.array(shape) - 1)
        return Grid(order, tuple(np.flatnonzero(step < 0).tolist()), shape, np.abs(step), translate)
