"""Vessels whose shape is known exactly, and flow models as other programs read them."""

import json
from pathlib import Path

import numpy as np
import pandas
import SimpleITK as sitk
import tetgen
from scipy import ndimage
from vtkmodules.util.numpy_support import vtk_to_numpy

from polydata import points_of, read_polydata


def tube(start, end, radius):
    """Gives how far points lie outside it."""
    start, run = np.array(start, float), np.subtract(end, start)

    def beyond(points):
        along = np.clip((points - start) @ run / max(run @ run, 1e-9), 0, 1)
        return np.linalg.norm(points - start - along[..., None] * run, axis=-1) - radius

    return beyond


def union(*shapes):
    return lambda points: np.min([shape(points) for shape in shapes], axis=0)


def save_vessels(shape, extent, spacing=(1, 1, 1), axes=None):
    """Writes mask.nrrd, and scan.nrrd with a scanner's blur, on a grid around the origin."""
    axes = np.eye(3) if axes is None else axes
    size = np.ceil(np.divide(extent, spacing)).astype(int)
    origin = axes @ (np.multiply(0.23 - size / 2, spacing))
    points = np.moveaxis(np.indices(size[::-1])[::-1], 0, -1) * spacing @ axes.T + origin
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) / 2 * spacing @ axes.T
    filled = np.mean(
        [np.clip(0.5 - 2 * shape(points + corner) / min(spacing), 0, 1) for corner in corners], 0
    )
    scan = 100 + 400 * ndimage.gaussian_filter(filled, 0.5)
    for name, voxels in [("mask", (shape(points) < 0).astype(np.uint8)), ("scan", scan.astype(np.float32))]:
        image = sitk.GetImageFromArray(voxels)
        image.SetSpacing([float(side) for side in spacing])
        image.SetOrigin(origin)
        image.SetDirection(axes.ravel())
        sitk.WriteImage(image, f"{name}.nrrd")


def save_graph(positions, branches, name="graph.json"):
    """In version 1 of the format. A branch is two nodes, and a radius or one for each end."""
    degrees = np.bincount([node for branch in branches for node in branch[:2]])
    nodes = [
        {"id": number, "kind": "end" if degrees[number] == 1 else "junction", "position": list(position)}
        for number, position in enumerate(positions)
    ]
    lines = [
        {
            "id": number,
            "nodes": [a, b],
            "points": np.linspace(positions[a], positions[b], 11).tolist(),
            "radii": np.linspace(radii[0], radii[-1], 11).tolist(),
        }
        for number, (a, b, *radii) in enumerate(branches)
    ]
    header = {"format": "tubula-graph", "version": 1, "space": "LPS", "units": "mm", "dimension": 3}
    Path(name).write_text(json.dumps(header | {"nodes": nodes, "branches": lines}))


class Surface:
    """It must be closed, and TetGen must fill it as it is."""

    def __init__(self, path):
        self.polydata = read_polydata(path)
        self.vertices = points_of(self.polydata)
        self.triangles = vtk_to_numpy(self.polydata.GetPolys().GetConnectivityArray()).reshape(-1, 3)
        corners = self.vertices[self.triangles]
        self.centres = corners.mean(1)
        self.normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
        self.areas = np.linalg.norm(self.normals, axis=1)
        self.volume = np.linalg.det(corners).sum() / 6
        sides = np.roll(corners, 1, 1) - corners
        sides /= np.linalg.norm(sides, axis=-1, keepdims=True)
        self.least_angles = np.degrees(np.arccos(-(sides * np.roll(sides, 1, 1)).sum(-1))).min(1)

        edges = {
            (a, b)
            for triangle in self.triangles.tolist()
            for a, b in zip(triangle, triangle[1:] + triangle[:1], strict=True)
        }
        assert len(edges) == self.triangles.size
        assert edges == {(b, a) for a, b in edges}
        self.euler_number = len(self.vertices) - len(self.triangles) // 2
        filling = tetgen.TetGen(self.vertices, self.triangles.astype(np.int32))
        nodes, cells, *_ = filling.tetrahedralize(switches="pYQ")
        filled = abs(np.linalg.det(nodes[cells[:, 1:4]] - nodes[cells[:, :1]])).sum() / 6
        np.testing.assert_allclose(filled, self.volume, rtol=1e-6)

    def mean_gap(self, shape, chosen=slice(None)):
        """From the true wall, over the area."""
        corners = self.vertices[self.triangles[chosen]]
        places = (corners + self.centres[chosen, None]) / 2
        return np.average(abs(shape(places)).mean(1), weights=self.areas[chosen])


class Model(Surface):
    def __init__(self, folder="model"):
        super().__init__(f"{folder}/surface.vtp")
        self.face_ids = vtk_to_numpy(self.polydata.GetCellData().GetArray("ModelFaceID"))
        self.faces = pandas.read_csv(f"{folder}/faces.csv", index_col="id")
        self.caps = self.faces[self.faces["kind"] != "wall"]
        self.handles = 1 - self.euler_number // 2
