"""The surface of a mask."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._call import Call, Shared
from ._errors import warn
from ._image import Units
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


def mesh(mask: ImageLike, *, label: ArrayLike | None = None, **shared: Unpack[Shared]) -> Mesh:
    """Makes a watertight, smoothed surface of a mask.

    Args:
        label: Use only this value of the mask, or these. By default all but 0.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    with Call(mask, 0, shared) as call:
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
