"""An airway's wall as a mesh, a simulated CT of it, and the ways that a scope can take."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import SimpleITK as sitk
from scipy import ndimage, spatial
from vtkmodules.util import numpy_support
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

from fly_throughs import Floats

GRID_MM = 0.6
CT_SPACING = (0.7, 0.7, 1.0)
NARROWEST_RADIUS = 1.9  # that a scope enters
SHORTEST_LIMB = 10  # a shorter twig makes no new generation


@dataclass
class Route:
    """Points half a millimetre apart, from the trachea down."""

    points: Floats
    radii: Floats
    generations: Floats


class Airway:
    """`mask` is the lumen, and `graph` its graph.json. Arrays are indexed z, y, x."""

    def __init__(self, mask: Path, graph: Path) -> None:
        self.tree = rooted(json.loads(graph.read_text())["branches"])
        points = np.concatenate([branch["points"] for *_, branch in self.tree.edges(data=True)])
        self.origin = points.min(axis=0) - [25, 25, 15]
        size = (points.max(axis=0) + np.array([25, 25, 5]) - self.origin) / GRID_MM
        image = sitk.Cast(sitk.ReadImage(str(mask)) > 0, sitk.sitkFloat32)
        # Enough to hide the steps of the voxels, whatever their size.
        image = sitk.SmoothingRecursiveGaussian(image, [max(0.5, 0.6 * side) for side in image.GetSpacing()])
        grid = {"outputOrigin": self.origin.tolist(), "outputSpacing": [GRID_MM] * 3}
        image = sitk.Resample(image, size.astype(int).tolist(), **grid)
        self.air = ndimage.gaussian_filter(sitk.GetArrayFromImage(image), 0.7)

    def air_at(self, points: Floats) -> Floats:
        return np.asarray(
            ndimage.map_coordinates(self.air, ((points - self.origin) / GRID_MM).T[::-1], order=1)
        )

    def mesh(self) -> tuple[Floats, Any, Floats]:
        """Vertices, triangles, and how far each vertex lies on a ring of cartilage, which the CT lacks."""
        image = vtkImageData(dimensions=self.air.shape[::-1], origin=self.origin, spacing=[GRID_MM] * 3)
        image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(self.air.ravel()))
        contour = vtkFlyingEdges3D(input_data=image)
        contour.SetValue(0, 0.5)
        contour.Update()
        surface = contour.GetOutput()
        vertices = numpy_support.vtk_to_numpy(surface.GetPoints().GetData())
        triangles = numpy_support.vtk_to_numpy(surface.GetPolys().GetConnectivityArray()).reshape(-1, 3)

        branches = [branch for *_, branch in self.tree.edges(data=True)]
        axis, radii, depths = (
            np.concatenate([b[key] for b in branches]) for key in ("points", "radii", "depths")
        )
        gaps, nearest = spatial.cKDTree(axis).query(vertices, 8)
        weights = np.exp(2 * (gaps[:, :1] - gaps))
        weights /= weights.sum(axis=1, keepdims=True)
        rings = (weights * np.sin(depths * 2 * np.pi / 4.5)[nearest] * np.clip(radii / 7, 0, 1)[nearest]).sum(
            1
        )
        inward = axis[nearest[:, 0]] - vertices
        return vertices + inward * (0.2 * rings / gaps[:, 0])[:, None], triangles, rings

    def ct(self, random: np.random.Generator) -> Any:
        """Two lungs in soft tissue, with thin walls round the bronchi, a scanner's blur, and noise."""
        wall = np.clip(8 * ndimage.gaussian_filter(self.air, 1.0 / GRID_MM), 0, 1)
        top = self.routes()[0].points[0]
        lung = np.zeros_like(self.air)
        lung[8:-8, 12:-12, 12:-12] = 1
        lung[..., np.abs(self.origin[0] + GRID_MM * np.arange(lung.shape[2]) - top[0]) < 26] = 0
        values = 40 - 890 * lung * (1 - wall)
        values += np.clip(4 * self.air - 1.5, 0, 1) * (-1000 - values)
        image = sitk.GetImageFromArray(ndimage.gaussian_filter(values, np.array([0.6, 0.45, 0.45]) / GRID_MM))
        image.SetOrigin(self.origin.tolist())
        image.SetSpacing([GRID_MM] * 3)
        size = (np.array(image.GetSize()) * GRID_MM / CT_SPACING - 2).astype(int).tolist()
        image = sitk.Resample(
            image, size, outputOrigin=(self.origin + 0.3).tolist(), outputSpacing=CT_SPACING
        )
        noise = 20 * random.standard_normal(size[::-1], np.float32)
        scan = sitk.GetImageFromArray((sitk.GetArrayFromImage(image) + noise).astype(np.int16))
        scan.CopyInformation(image)
        return scan

    def routes(self) -> list[Route]:
        """The deepest way into each lung."""
        root = self.tree.graph["root"]
        deepest: dict[Any, Route] = {}
        for nodes in nx.shortest_path(self.tree, root).values():
            branches = [self.tree.edges[edge] for edge in nx.utils.pairwise(nodes)]
            if not branches or min(np.median(branch["radii"]) for branch in branches) < NARROWEST_RADIUS:
                continue
            lung = next((id(branch) for branch in branches if branch["generation"] == 1), None)
            route = route_along(branches)
            if lung and (lung not in deepest or rank_of(route) > rank_of(deepest[lung])):
                deepest[lung] = route
        return sorted(deepest.values(), key=rank_of, reverse=True)[:2]


def rank_of(route: Route) -> tuple[float, int]:
    return min(route.generations[-1], 5), len(route.points)


def route_along(branches: list[dict[str, Any]]) -> Route:
    rows = np.concatenate(
        [
            np.c_[b["points"], b["radii"], np.full(len(b["radii"]), b["generation"]), b["depths"]]
            for b in branches
        ]
    )
    depths = np.arange(0, rows[-1, 5], 0.5)
    rows = np.transpose([np.interp(depths, rows[:, 5], column) for column in rows.T])
    return Route(rows[:, :3], rows[:, 3], rows[:, 4].round())


def rooted(branches: list[dict[str, Any]]) -> Any:
    """A tree from the top of the trachea, whose edges have points, radii, depths and a generation."""
    graph = nx.Graph([(*branch["nodes"], branch) for branch in branches])
    trachea = max(branches, key=lambda branch: branch["length"] * branch["mean_diameter"] ** 2)
    graph.remove_edge(*trachea["nodes"])
    root = min(trachea["nodes"], key=lambda node: len(nx.node_connected_component(graph, node)))
    graph.remove_nodes_from(nx.node_connected_component(graph, root))
    graph.add_edge(*trachea["nodes"], **trachea)
    tree = nx.bfs_tree(graph, root)
    tree.graph["root"] = root
    reach: dict[int, float] = {}
    for node in nx.dfs_postorder_nodes(tree, root):
        reach[node] = max((reach[end] + graph[node][end]["length"] for end in tree[node]), default=0)
    above = {root: (0.0, 0)}
    for start, end in nx.bfs_edges(tree, root):
        branch = graph[start][end]
        way = 1 if branch["nodes"][0] == start else -1
        points = np.array(branch["points"])[::way]
        depth, generation = above[start]
        generation += (
            sum(reach[other] + graph[start][other]["length"] > SHORTEST_LIMB for other in tree[start]) > 1
        )
        depths = depth + np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
        radii = np.array(branch["radii"])[::way]
        tree.edges[start, end].update(points=points, radii=radii, depths=depths, generation=generation)
        above[end] = depths[-1], generation
    return tree
