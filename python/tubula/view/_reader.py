"""Opens scans and result folders."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import napari
import numpy as np

import tubula
from tubula.view import _planes
from tubula.view._frame import Frame, Grid
from tubula.view._layers import LayerData, centerline_layer, lay_out, result_layers, scan_layer

_RESULT_FILES = ("graph.json", "summary.json")


@dataclass(frozen=True)
class Opened:
    layers: list[LayerData]
    notices: list[str]


def _result_folder(path: Path) -> Path | None:
    folder = path.parent if path.name in _RESULT_FILES else path
    return folder if all((folder / name).is_file() for name in _RESULT_FILES) else None


def open_path(path: Path, options: dict[str, Any]) -> Opened:
    """Reads on any thread. `options` are those of `tubula.read`."""
    if folder := _result_folder(path):
        return _open_result(tubula.load(folder), f"{folder.resolve().name}: ")
    image = tubula.read(path, **options)
    return Opened([scan_layer(_lying_flat(image), path.resolve().name)], image.info["warnings"])


def _open_result(analysis: tubula.Analysis, prefix: str) -> Opened:
    if not hasattr(analysis, "mask"):
        frame = Frame.upright(analysis.dimension, "mm" if analysis.units == "mm" else "pixel")
        return Opened([_centerlines_alone(analysis, frame, prefix)], [])
    mask, frame = analysis.mask, Frame.of(analysis.mask)
    if mask.dimension == 3 or not analysis.branches:
        return Opened(result_layers(analysis, frame, prefix), [])
    # Version 1 of graph.json does not say where a PNG lies, which matters if the picture was cropped.
    points = np.concatenate([branch.points for branch in analysis.branches])
    pixels = mask.world_to_index(points).round().astype(int)
    inside = np.all((pixels >= 0) & (pixels < mask.shape), axis=1)
    if np.count_nonzero(mask.array[tuple(pixels[inside].T)]) > 0.8 * len(points):
        return Opened(result_layers(analysis, frame, prefix), [])
    return Opened(
        [_centerlines_alone(analysis, frame, prefix)], ["mask.png is left out, as its position is unknown"]
    )


def _centerlines_alone(analysis: tubula.Analysis, frame: Frame, prefix: str) -> LayerData:
    """On a grid around them, whose voxels are as long as their steps."""
    lines = [branch.points for branch in analysis.branches] or [np.zeros((1, analysis.dimension))]
    world = frame.to_world(np.concatenate(lines))
    scale = np.full(analysis.dimension, analysis.total_length / len(world) or 1.0)
    shape = tuple(int(side) + 2 for side in np.ptp(world, axis=0) / scale)
    grid = Grid(tuple(range(analysis.dimension)), (), shape, scale, world.min(axis=0))
    return centerline_layer(lay_out(analysis, frame, grid), prefix)


def _lying_flat(image: tubula.Image) -> tubula.Image:
    """A single slice that is not axial becomes a picture, since its graph has only X and Y."""
    if image.dimension == 3 or abs(image.direction[2][2]) > 1 - 1e-6:
        return image
    return tubula.Image(image.array, spacing=image.spacing, units=image.units, color=image.color)


def _is_ours(path: Path) -> bool:
    """napari has matched the name against the manifest's patterns, but offers every folder."""
    if path.suffix == ".json":
        return _result_folder(path) is not None
    return path.exists() and not any(
        (path / marker).exists() for marker in ("zarr.json", ".zgroup", ".zarray")
    )


def _read_for_napari(path: str) -> list[LayerData]:
    # Not above, so that the command can refuse a file before it spends seconds on loading napari.
    from napari.utils.notifications import show_warning

    with warnings.catch_warnings(action="ignore", category=tubula.TubulaWarning):
        opened = open_path(Path(path), {})
    for notice in opened.notices:
        # napari would draw a series' description that looks like HTML as HTML.
        show_warning(notice.replace("<", "<\N{WORD JOINER}"))
    if viewer := napari.current_viewer():
        _planes.unmirror(viewer)
    return opened.layers


def get_reader(path: str | os.PathLike[str] | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari's reader contribution. A list is a stack of files, which is left to napari."""
    return _read_for_napari if not isinstance(path, list) and _is_ours(Path(path)) else None
