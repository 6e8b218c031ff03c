"""The surface of a mask."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._call import Call, Device, Progress, Size
from ._errors import warn
from ._image import Spacing, Units
from ._kinds import ImageLike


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


def mesh(
    mask: ImageLike,
    *,
    label: ArrayLike | None = None,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Mesh:
    """Makes a watertight, smoothed surface of a mask.

    Parameters
    ----------
    mask
        A path, an `Image`, or anything else that `as_image` takes.
    label
        Use only this value or name of the mask, or these. By default all but the background.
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
    with Call(mask, locals()) as call:
        chosen, doubts = call.pick(call.image, label)
        vertices, triangles, area, volume = _core.mesh(call.worker, chosen)
    warn(doubts)
    return Mesh(
        np.frombuffer(vertices, np.float32).reshape(-1, 3).copy(),
        np.frombuffer(triangles, np.int32).reshape(-1, 3).copy(),
        call.given.units,
        area,
        volume,
    )
