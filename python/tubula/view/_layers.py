"""Tubula's images and graphs as napari's layer data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tubula
from tubula.view._frame import Floats, Frame, Grid

Layer = Any
Viewer = Any
LayerData = tuple[Any, dict[str, Any], str]

# Keys of a layer's metadata.
SOURCE = "tubula.source"
RESULT = "tubula.result"
MASK_OF = "tubula.mask_of"  # The result whose mask the layer shows.
MADE = "tubula.made"  # Marks what the panel itself keeps up to date.

_WINDOW_SAMPLES = 200_000


@dataclass(frozen=True, eq=False)
class Source:
    """An image as it was read, so that results equal the command's and are saved in the patient frame."""

    image: tubula.Image
    shown: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Result:
    """An analysis, and how its centerlines are laid out in the viewer."""

    analysis: tubula.Analysis
    frame: Frame
    grid: Grid
    segments: Floats  # A start and a step each, in the layer's indices.
    branch_ids: NDArray[np.int64]  # Of each segment.


def placement(frame: Frame, grid: Grid) -> dict[str, Any]:
    count = len(grid.shape)
    return {
        "scale": grid.scale,
        "translate": grid.translate,
        "units": (frame.unit,) * count,
        "axis_labels": ("z", "y", "x")[-count:],
    }


def finite_sample(array: Any) -> Floats:
    stride = max(1, int((np.prod(array.shape) / _WINDOW_SAMPLES) ** (1 / array.ndim)))
    sample = np.asarray(array[(slice(None, None, stride),) * array.ndim], float)
    sample = sample[np.isfinite(sample)]
    return sample if sample.size > 0 else np.zeros(1)


def grey_window(array: Any) -> tuple[float, float]:
    """Contrast limits that ignore NaN and a few extreme voxels, such as metal."""
    sample = finite_sample(array)
    low, high = np.percentile(sample, [0.5, 99.95])
    if low == high:
        low, high = sample.min(), sample.max()
    return float(low), float(high if high > low else low + 1)


def scan_layer(image: tubula.Image, name: str) -> LayerData:
    frame = Frame.of(image)
    grid = frame.grid(image)
    shown = grid.shown(image.array)
    rgb = image.color and shown.shape[-1] >= 3
    if image.color:
        shown = shown[..., :3] if rgb else shown[..., 0]  # The stages ignore alpha too.
    options = {"name": name, "rgb": rgb, "metadata": {SOURCE: Source(image, shown)}}
    if not (rgb and shown.dtype == np.uint8):
        options["contrast_limits"] = grey_window(shown)
    return shown, options | placement(frame, grid), "image"


def grey_layer(image: tubula.Image, frame: Frame, name: str) -> LayerData:
    grid = frame.grid(image)
    return grid.shown(image.array), {"name": name, "rgb": False} | placement(frame, grid), "image"


def mask_layer(mask: tubula.Image, frame: Frame, name: str, color: str, opacity: float) -> LayerData:
    """What the user paints in the layer goes into `mask`."""
    grid = frame.grid(mask)
    options = {
        "name": name,
        "colormap": {0: "transparent", None: color},
        "opacity": opacity,
    }
    return grid.shown(mask.array), options | placement(frame, grid), "labels"


def _segments(branches: Sequence[tubula.Branch], frame: Frame, grid: Grid) -> Floats:
    lines = [np.empty((0, 2, len(grid.shape)))]
    for branch in branches:
        # A point beyond the outer voxels would shift the steps of napari's slice slider off the slices.
        points = np.clip(grid.to_index(frame.to_world(branch.points)), 0, np.array(grid.shape) - 1)
        lines.append(np.stack([points[:-1], np.diff(points, axis=0)], axis=1))
    return np.concatenate(lines)


def lay_out(analysis: tubula.Analysis, frame: Frame, grid: Grid) -> Result:
    branches = analysis.branches
    counts = [len(branch.points) - 1 for branch in branches]
    ids = np.repeat(np.array([branch.id for branch in branches], np.int64), np.array(counts, np.int64))
    return Result(analysis, frame, grid, _segments(branches, frame, grid), ids)


def line_layer(result: Result, name: str, color: str, ids: Sequence[int] | None = None) -> LayerData:
    """All centerlines, or with `ids` some of them in a heavier stroke."""
    width = max(0.8, max(result.grid.shape) / 400)
    options = {
        "name": name,
        "edge_color": color,
        "edge_width": width if ids is None else 2.5 * width,
        "vector_style": "line",
        "opacity": 1.0,
        "blending": "translucent_no_depth",
    }
    segments = result.segments if ids is None else result.segments[np.isin(result.branch_ids, ids)]
    return segments, options | placement(result.frame, result.grid), "vectors"


def centerline_layer(result: Result, prefix: str) -> LayerData:
    """The panel lists the branches of any layer that holds a `Result`."""
    segments, options, kind = line_layer(result, f"{prefix}Centerlines", "cyan")
    return segments, options | {"metadata": {RESULT: result}}, kind


def result_layers(analysis: tubula.Analysis, frame: Frame, prefix: str = "") -> list[LayerData]:
    result = lay_out(analysis, frame, frame.grid(analysis.mask))
    color = "tomato" if analysis.dimension == 3 else "blue"  # A photograph of the fundus is red.
    mask, options, kind = mask_layer(analysis.mask, frame, f"{prefix}Vessels", color, 0.4)
    # A copy, so that painting in it cannot part the saved mask from its graph.
    return [(mask.copy(), options | {"metadata": {MASK_OF: result}}, kind), centerline_layer(result, prefix)]


class Slot:
    """A place in the layer list that is filled again and again. The user may delete the layer at any time."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._layer: Layer | None = None
        self._kind = ""

    @property
    def layer(self) -> Layer | None:
        return self._layer if self._layer is not None and self._layer in self._viewer.layers else None

    def show(self, layer_data: LayerData) -> Layer:
        """Keeps how the user has styled the layer, if it is there."""
        data, options, kind = layer_data
        metadata = options.get("metadata", {}) | {MADE: True}
        layer = self.layer
        if layer is not None and kind == self._kind:
            layer.data = data
            for key in ("scale", "translate"):
                if not np.array_equal(getattr(layer, key), options[key]):
                    setattr(layer, key, options[key])
            layer.metadata = metadata
            return layer
        self.clear()
        self._kind = kind
        # A new layer becomes the active one, which would take the mouse from a tool that is in use.
        active = self._viewer.layers.selection.active
        self._layer = getattr(self._viewer, f"add_{kind}")(data, **options | {"metadata": metadata})
        if active is not None:
            self._viewer.layers.selection.active = active
        return self._layer

    def clear(self) -> None:
        layer, self._layer = self.layer, None
        if layer is not None:
            self._viewer.layers.remove(layer)
