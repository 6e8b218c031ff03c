"""Whether a scan is the one that a result was made from. Many share a grid, and a result holds no name."""

from typing import NamedTuple

import numpy as np

from .._graph import Graph
from .._image import Image

_MOST_POINTS = 20_000
#: Of the points that stand out one way, less those that do the other. Another patient's scan gives about 0.
_LEAST_AGREEMENT = 0.4
_AIR = -500


class Evidence(NamedTuple):
    shows_vessels: bool
    #: The lumen is as dark as air in a CT.
    are_airways: bool


def evidence_of(graph: Graph, scan: Image) -> Evidence:
    """Compares the scan on the centerlines with the scan just outside their walls."""
    branches = [branch for branch in graph.branches if len(branch.points) > 1]
    if not branches:
        return Evidence(shows_vessels=False, are_airways=False)
    points, radii, tangents = (
        np.concatenate(parts)[:: 1 + sum(len(branch.points) for branch in branches) // _MOST_POINTS]
        for parts in zip(*((b.points, b.radii, np.gradient(b.points, axis=0)) for b in branches), strict=True)
    )
    axes, voxels = graph.dimension, np.asarray(scan)
    # The rows after the first are at right angles to a tangent.
    across = np.linalg.svd(tangents[:, None])[2][:, 1:] * (1.3 * radii + 2 * min(scan.spacing))[:, None, None]
    places = points[:, None] + np.concatenate([0 * across[:, :1], across, -across], 1)
    indices = np.rint(scan.world_to_index(places.reshape(-1, axes))).astype(np.intp)
    values = voxels[tuple(indices.clip(0, np.subtract(voxels.shape[:axes], 1)).T)].astype(float)
    values = values.reshape(*places.shape[:2], -1).mean(2)
    agreement = np.sign(values[:, 0] - values[:, 1:].mean(1)).mean()
    return Evidence(
        bool(abs(agreement) >= _LEAST_AGREEMENT), bool(agreement < 0 and np.median(values[:, 0]) < _AIR)
    )
