"""Surfaces, read back by VTK."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkFeatureEdges

from images import OBLIQUE, save
from polydata import points_of, read_polydata, text_field

FORMATS = ["stl", "ply", "vtp"]


def save_shape(name, size, spacing, direction, is_inside):
    """`is_inside` gets positions in LPS, counted from the point that is returned."""
    image = sitk.Image(size, sitk.sitkUInt8)
    image.SetSpacing(spacing)
    image.SetOrigin((-120.5, 30, 407.25))
    image.SetDirection(direction.ravel())
    centre = image.TransformContinuousIndexToPhysicalPoint([0.43 * length for length in size])
    places = sitk.PhysicalPointSource(
        sitk.sitkVectorFloat64, size, image.GetOrigin(), spacing, direction.ravel()
    )
    mask = sitk.GetImageFromArray(is_inside(sitk.GetArrayFromImage(places) - centre).astype(np.uint8))
    mask.CopyInformation(image)
    sitk.WriteImage(mask, name)
    return np.array(centre)


def signed_volume(surface):
    corners = vtk_to_numpy(surface.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return np.linalg.det(points_of(surface)[corners]).sum() / 6


def faulty_edges(surface):
    edges = vtkFeatureEdges()
    edges.SetInputData(surface)
    edges.ExtractAllEdgeTypesOff()
    edges.BoundaryEdgesOn()
    edges.NonManifoldEdgesOn()
    edges.Update()
    return edges.GetOutput().GetNumberOfLines()


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("handedness", [1, -1])
def test_a_sphere_lies_on_its_image(tubula, extension, handedness, capfd):
    axes = OBLIQUE * [1, handedness, 1]
    centre = save_shape("in.nii.gz", (44, 32, 20), (0.5, 0.75, 1.2), axes, lambda p: (p**2).sum(-1) < 64)
    report = tubula("mesh", "in.nii.gz", f"out.{extension}")
    surface = read_polydata(f"out.{extension}")
    assert capfd.readouterr().err == ""
    assert (surface.GetNumberOfPoints(), surface.GetNumberOfPolys()) == (
        report["vertices"],
        report["triangles"],
    )
    assert faulty_edges(surface) == 0
    np.testing.assert_allclose(np.linalg.norm(points_of(surface) - centre, axis=1), 8, atol=0.5)
    assert signed_volume(surface) == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.02)
    assert report["volume"] == pytest.approx(signed_volume(surface))
    assert report["area"] == pytest.approx(4 * np.pi * 8**2, rel=0.02)

    content = Path(f"out.{extension}").read_bytes()
    if extension == "vtp":
        assert (text_field(surface, "SPACE"), text_field(surface, "units")) == ("LPS", "mm")
    else:
        assert b"SPACE=LPS units=mm" in content[:80]
    if extension == "stl":
        facets = np.frombuffer(content[84:], [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")])
        assert ((facets["corners"][:, 0] - centre) * facets["normal"]).sum(1).min() > 6


def test_thick_slices_give_the_same_shape_in_mesh_and_graph(tubula):
    def capsule(p):
        return p[..., 0] ** 2 + p[..., 1] ** 2 + np.maximum(abs(p[..., 2]) - 30, 0) ** 2 < 9

    centre = save_shape("in.nrrd", (30, 30, 30), (0.3, 0.3, 3), np.eye(3), capsule)
    report = tubula("mesh", "in.nrrd", "out.ply")
    tubula("graph", "in.nrrd", "-o", "result")
    (branch,) = json.loads(Path("result/graph.json").read_text())["branches"]
    wall = points_of(read_polydata("out.ply")) - centre
    axis = points_of(read_polydata("result/centerlines.vtp")) - centre
    np.testing.assert_allclose(np.hypot(*wall[abs(wall[:, 2]) < 25, :2].T), 3, atol=0.15)
    np.testing.assert_allclose(np.hypot(*axis[:, :2].T), 0, atol=0.15)
    assert np.ptp(wall[:, 2]) == pytest.approx(66, abs=3)
    assert branch["length"] == pytest.approx(60, abs=3)
    assert branch["mean_diameter"] == pytest.approx(6, rel=0.1)
    assert report["volume"] == pytest.approx(np.pi * 9 * 64, rel=0.02)


def test_a_region_is_closed_where_it_was_cut(tubula):
    centre = save_shape("in.mha", (30, 30, 30), (1, 1, 1), np.eye(3), lambda p: (p**2).sum(-1) < 100)
    tubula("mesh", "in.mha", "half.STL", "--roi", "13,0,0,30,30,30")
    surface = read_polydata("half.STL")
    assert faulty_edges(surface) == 0
    assert points_of(surface)[:, 0].min() == -120.5 + 12.5
    assert points_of(surface)[:, 0].max() == pytest.approx(centre[0] + 10, abs=0.3)


def test_a_picture_gives_a_slab_in_pixels(tubula):
    save(np.pad(np.full((20, 30), 255, np.uint8), 3), "in.png")
    report = tubula("mesh", "in.png", "out.vtp")
    surface = read_polydata("out.vtp")
    assert report["units"] == text_field(surface, "units") == "px"
    assert surface.GetBounds()[4:] == (-0.5, 0.5)
    assert signed_volume(surface) == pytest.approx(600, rel=0.02)


@pytest.mark.parametrize("extension", FORMATS)
def test_an_empty_mask_gives_a_file_without_triangles(tubula, extension):
    save(np.zeros((4, 4, 4), np.float32), "in.mha")
    assert "the mask is empty" in tubula.run("mesh", "in.mha", f"out.{extension}").stderr
    assert read_polydata(f"out.{extension}").GetNumberOfPolys() == 0


def test_the_output_is_checked_before_the_input_is_read(tubula):
    assert ".stl, .ply or .vtp" in tubula.fails(2, "mesh", "missing.mha", "out.obj")
    Path("out.stl").touch()
    assert "--force" in tubula.fails(2, "mesh", "missing.mha", "out.stl")
    assert "missing.mha" in tubula.fails(3, "mesh", "missing.mha", "new/out.stl")


@pytest.mark.parametrize("words", ["mesh in.mha out.stl", "thin in.mha out.mha"])
def test_a_scan_in_place_of_a_mask_gets_a_warning(tubula, words):
    for values, warns in [(200, True), (7, False)]:
        save((np.arange(1000).reshape(10, 10, 10) % values).astype(np.uint8), "in.mha")
        done = tubula.run(*words.split(), "--force")
        assert done.returncode == 0
        assert ("looks like a scan" in done.stderr) == warns
