"""Writing one file."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from . import _core
from ._errors import UsageError, warn
from ._graph import Graph
from ._image import Spacing
from ._kinds import FilePath, ImageLike, as_image
from ._mesh import Mesh


def _write_graph(graph: Graph, path: Path) -> None:
    if path.name.lower().endswith(".json") and not path.name.lower().endswith(".mrk.json"):
        _core.write_graph(graph._graph, path)
    elif cuts := _core.export_graph(graph._graph, path, graph._root_positions()):
        warn([f"SWC holds only trees, so {path} leaves out {cuts} connections; its header says where"])


def write(value: ImageLike | Graph | Mesh, path: FilePath, *, spacing: Spacing | None = None) -> None:
    """Writes an image, a graph or a mesh in the format that the extension names.

    Parameters
    ----------
    value
        An image can be NIfTI, NRRD, MetaImage, TIFF, PNG or JPEG, and a mask also a 3D Slicer segmentation
        (.seg.nrrd). A graph can be .json, .vtp, .mrk.json, .swc or .graphml, and a mesh .stl, .ply or .vtp.
    path
        An existing file is replaced, and only by a complete one.
    spacing
        An image's voxel size in mm, in the array's axis order.

    Examples
    --------
    >>> scan = tubula.phantom("tree", size=64)
    >>> tubula.write(scan.mask, "mask.seg.nrrd")
    >>> tubula.write(scan.graph, "tree.swc")
    """
    if isinstance(value, str | Path):
        raise TypeError("write takes what to write first, and then the path")
    path = Path(path)
    if isinstance(value, Graph):
        return _write_graph(value, path)
    if isinstance(value, Mesh):
        vertices, triangles = np.asarray(value.vertices, np.float32), np.asarray(value.triangles, np.int32)
        if triangles.size and not 0 <= triangles.min() <= triangles.max() < vertices.size // 3:
            raise UsageError("the mesh's triangles name vertices that it does not have")
        return _core.write_mesh(vertices.tobytes(), triangles.tobytes(), value.units, path)
    image = as_image(value, spacing=spacing)
    if path.name.lower().endswith(".seg.nrrd"):
        _core.write_segmentation(image._to_core(), path)
    else:
        (_core.write_mask if image._is_mask else _core.write_image)(image._to_core(), path)
