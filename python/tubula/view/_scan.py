"""An image layer as the input of a stage."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

import tubula
from tubula.view._frame import Frame, Grid
from tubula.view._layers import SOURCE, Layer

Box = tuple[slice, ...]  # A part of the layer's array.
LazyImage = Callable[[], tubula.Image]


def lies_on(layer: Layer, grid: Grid) -> bool:
    """Whether the layer's voxels are those of the grid, to a twentieth of a voxel."""
    if layer.multiscale or tuple(layer.data.shape[: layer.ndim]) != grid.shape:
        return False
    corners = np.vstack([np.zeros(layer.ndim), np.diag(grid.shape)])
    placed = grid.to_index([layer.data_to_world(corner) for corner in corners])
    return bool(np.allclose(placed, corners, rtol=0, atol=0.05))


@dataclass(frozen=True, eq=False)
class Scan:
    """A layer's voxels and geometry. Only `layer` is bound to the UI thread."""

    layer: Layer
    frame: Frame
    grid: Grid
    image: LazyImage  # Another plugin's layer may have to be loaded first, so workers call this.

    @classmethod
    def of(cls, layer: Layer) -> Self:
        """Raises a usage error if the stages cannot take the layer."""
        if source := layer.metadata.get(SOURCE):
            frame = Frame.of(source.image)
            grid = frame.grid(source.image)
            if layer.data is source.shown and lies_on(layer, grid):
                return cls(layer, frame, grid, lambda: source.image)
        return cls._of_foreign(layer)

    @classmethod
    def _of_foreign(cls, layer: Layer) -> Self:
        count, data, color = layer.ndim, layer.data, layer.rgb
        if layer.multiscale:
            raise tubula.UsageError(f"{layer.name} has several resolutions; add one of them as a layer")
        if count > 3 or min(data.shape[:count]) < 2:
            raise tubula.UsageError(
                f"{layer.name} is neither a picture nor a volume; split it in napari first"
            )
        translate = np.array(layer.data_to_world(np.zeros(count)))
        steps = np.array([layer.data_to_world(step) for step in np.eye(count)]) - translate
        scale = np.diag(steps)
        if scale.min() <= 0 or not np.allclose(steps, np.diag(scale), atol=1e-6 * scale.max()):
            raise tubula.UsageError(f"{layer.name} is turned or mirrored; reset its transform")

        unit = layer.units[-1]
        if any(other != unit for other in layer.units):
            raise tubula.UsageError(f"the axes of {layer.name} differ in their units; give all the same")
        physical = unit.is_compatible_with("mm")
        mm = float((1 * unit).m_as("mm")) if physical else 1.0
        in_pixels = not physical and bool(np.all(scale == 1))

        @cache
        def image() -> tubula.Image:
            return tubula.Image(
                np.asarray(data),
                spacing=(scale * mm).tolist(),
                origin=(translate[::-1] * mm).tolist(),
                units="px" if in_pixels else "mm",
                color=color,
            )

        grid = Grid(tuple(range(count)), (), tuple(data.shape[:count]), scale, translate)
        return cls(layer, Frame.upright(count, str(unit), 1 / mm), grid, image)

    @property
    def dimension(self) -> int:
        return len(self.grid.shape)

    @property
    def whole(self) -> Box:
        return tuple(slice(0, size) for size in self.grid.shape)

    def part(self, box: Box) -> tubula.Image:
        return self.image() if box == self.whole else self.image().crop(self.grid.stored_slices(box))

    def mask_part(self, shown: Any, box: Box) -> tubula.Image:
        """The same part of another layer's array on this grid, set where that is not zero."""
        part = self.part(box)
        return tubula.Image(
            self.grid.stored(np.asarray(shown[box]) != 0).astype(np.uint8),
            spacing=part.spacing,
            origin=part.origin,
            direction=part.direction,
            units=part.units,
        )
