"""Writing one file."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from . import _core
from ._errors import UsageError, warn
from ._graph import Graph
from ._image import Spacing
from ._kinds import FilePath, ImageLike, as_image
from ._mesh import Mesh

_GRAPH_WRITERS: dict[str, Callable[[_core.Graph, Path], None]] = {
    ".mrk.json": _core.write_markups,
    ".json": _core.write_graph,
    ".vtp": _core.write_vtp,
    ".graphml": _core.write_graphml,
}


def _write_graph(graph: Graph, path: Path) -> None:
    name = path.name.lower()
    if name.endswith(".swc"):
        if cuts := _core.write_swc(graph._graph, path, graph._root_positions()):
            warn([f"SWC holds only trees, so {path} leaves out {cuts} connections; its header says where"])
        return
    for ending, writer in _GRAPH_WRITERS.items():
        if name.endswith(ending):
            return writer(graph._graph, path)
    raise UsageError(
        f"cannot write a graph to {path}; end its name with .json, .vtp, .mrk.json, .swc or .graphml"
    )


def write(value: ImageLike | Graph | Mesh, path: FilePath, *, spacing: Spacing | None = None) -> None:
    """Writes an image, a graph or a mesh in the format that the extension names.

    An image can be NIfTI, NRRD, MetaImage, TIFF, PNG or JPEG, and a mask also a 3D Slicer segmentation
    (.seg.nrrd). A graph can be .json, .vtp, .mrk.json, .swc or .graphml, and a mesh .stl, .ply or .vtp. An
    existing file is replaced, and only by a complete one.

    Args:
        spacing: An image's voxel size in mm, in the array's axis order.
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
