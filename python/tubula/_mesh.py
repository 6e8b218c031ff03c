"""The surfaces of masks and results."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._call import Call, Device, Options, Progress, Size, Work
from ._editing import is_graph, opened
from ._errors import UsageError, warn
from ._graph import Graph
from ._image import Grid, Spacing, Units
from ._kinds import FilePath, ImageLike, adopt, has_geometry
from ._labels import picked_labels
from ._results import Analysis


@dataclass(frozen=True, eq=False)
class Mesh:
    """A closed surface in the patient frame (LPS). `write` saves it."""

    #: X, Y, Z in each row.
    vertices: NDArray[np.float32] = field(repr=False)
    #: Three vertices in each row, counter-clockwise as seen from outside.
    triangles: NDArray[np.int32] = field(repr=False)
    units: Units
    area: float
    volume: float

    @classmethod
    def _from_core(cls, vertices: bytes, triangles: bytes, units: Units, area: float, volume: float) -> Self:
        return cls(
            np.frombuffer(vertices, np.float32).reshape(-1, 3).copy(),
            np.frombuffer(triangles, np.int32).reshape(-1, 3).copy(),
            units,
            area,
            volume,
        )


def scan_of(
    result: _core.Analysis, scan: ImageLike | None, work: Work, inputs: list[Path]
) -> _core.Image | None:
    """An array without a geometry of its own lies on the result's grid. A file joins `inputs`."""
    if scan is None:
        return None
    image = adopt(scan).image
    inputs += [image._path] if image._path else []
    if not has_geometry(scan) and result.mask is not None:
        grid = Grid(*result.mask.grid)
        if image._grid.size != grid.size:
            raise UsageError(
                f"scan has the shape {image.shape}; give one like the mask's, {grid.size[::-1]}", "scan"
            )
        image = image._view(image.array, grid)
    return image._to_core(work.worker)


def _is_result(source: object) -> TypeGuard[Graph | FilePath]:
    return is_graph(source) or (isinstance(source, str | os.PathLike) and Path(source, "graph.json").exists())


def _surfaces(source: ImageLike | Graph, options: Options, *, each_label: bool) -> dict[int, Mesh]:
    label, scan = options["label"], options["scan"]
    settings = {"subvoxel": options["subvoxel"], "each_label": each_label}
    if _is_result(source):
        if options["spacing"] is not None:
            raise UsageError("spacing does not apply to a result; leave it out", "spacing")
        result, _ = opened(source)
        groups = () if label is None else Graph(result.graph).labels
        names = {group.label: group.name for group in groups if group.label is not None and group.name}
        with Work(options) as work:
            greys = scan_of(result, scan, work, [])
            meshes, doubts = _core.surfaces(
                work.worker, result, label=picked_labels(label, names), scan=greys, **settings
            )
    else:
        with Call(source, options) as call:
            greys = None if scan is None else call.take("scan", scan)
            labels = picked_labels(label, {}, call.given)
            meshes, doubts = _core.surfaces(call.worker, call.image, label=labels, scan=greys, **settings)
    warn(doubts)
    return {number: Mesh._from_core(*parts) for number, parts in meshes.items()}


def mesh(
    mask: ImageLike | Analysis,
    *,
    label: ArrayLike | None = None,
    subvoxel: bool = False,
    scan: ImageLike | None = None,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Mesh:
    """Makes a watertight, smoothed surface of a mask or a result.

    Parameters
    ----------
    mask
        A path, an `Image`, or anything else that `as_image` takes; or an analysis, or a result folder.
    label
        Use only this value or name of the mask, or these. By default all but the background.
    subvoxel
        Place the wall below the voxel and remesh it, as `flow` does. A result's always is.
    scan
        The same, on the grey values of this image.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Mesh
        Its vertices and triangles, and its area and volume.

    Examples
    --------
    >>> cube = np.pad(np.ones((20, 20, 20), bool), 2)
    >>> surface = tubula.mesh(cube, spacing=0.5)
    >>> round(surface.volume, -2), surface.units
    (1000.0, 'mm')
    >>> tubula.write(surface, "cube.stl")
    """
    (surface,) = _surfaces(mask, locals(), each_label=False).values()
    return surface


def mesh_labels(
    mask: ImageLike | Analysis,
    *,
    label: ArrayLike | None = None,
    subvoxel: bool = False,
    scan: ImageLike | None = None,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> dict[int, Mesh]:
    """Makes such a surface for each label of a label map or a result.

    Parameters
    ----------
    mask, label, subvoxel, scan
        See `mesh`.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    dict
        The surface of each label, which is closed by itself. What has no label has label 1.

    Examples
    --------
    >>> labels = np.zeros((12, 12, 30), np.uint8)
    >>> labels[2:10, 2:10, 2:12], labels[2:10, 2:10, 12:28] = 3, 7
    >>> {label: round(part.volume, -1) for label, part in tubula.mesh_labels(labels).items()}
    {3: 640.0, 7: 1020.0}
    """
    return _surfaces(mask, locals(), each_label=True)
