"""The surfaces of flow models, and those of `mesh` below the voxel, against shapes that are known exactly."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from vessel_models import Model, Surface, save_graph, save_vessels, tube, union

from images import OBLIQUE, load, save
from polydata import read_polydata

FORK = union(
    tube((-22, 0, 0), (0, 0, 0), 4), tube((0, 0, 0), (19, 11, 2), 3), tube((0, 0, 0), (19, -11, -2), 2)
)


def model_of(tubula, shape, extent, *options, **grid):
    save_vessels(shape, extent, **grid)
    tubula("graph", "mask.nrrd", "-o", "result", "--no-report")
    report = tubula("flow", "result", "-o", "model", *options)
    model = Model()
    assert (report["triangles"], report["handles"]) == (len(model.triangles), model.handles)
    assert report["closed_ends"] == 0
    return model


@pytest.mark.parametrize("options", [[], ["--scan", "scan.nrrd"]], ids=["mask", "scan"])
def test_a_fork_on_an_oblique_mirrored_grid_of_thick_slices(tubula, options):
    model = model_of(tubula, FORK, (62, 62, 62), *options, spacing=(0.7, 0.7, 1.2), axes=OBLIQUE * [1, -1, 1])
    assert model.handles == 0
    assert model.mean_gap(FORK, abs(model.centres[:, 0]) < 15) < 0.1 * 0.7
    assert model.least_angles.min() > 20
    assert model.least_angles.mean() > 50
    trunk, twig = model.centres[:, 0] < -8, (model.centres[:, 0] > 8) & (model.centres[:, 1] < 0)
    assert model.areas[trunk].mean() > 2 * model.areas[twig].mean()
    assert read_polydata("model/surface.stl").GetNumberOfPoints() == len(model.vertices)

    assert list(model.faces["kind"]) == ["wall", "inlet", "outlet", "outlet"]
    assert model.faces["area"][1] == pytest.approx(model.areas[model.face_ids == 1].sum())
    ways = [(-1, 0, 0), (19, 11, 2), (19, -11, -2)]
    for cap, way, radius in zip(model.caps.itertuples(), ways, (4, 3, 2), strict=True):
        own, normal = model.face_ids == cap.Index, np.array([cap.normal_x, cap.normal_y, cap.normal_z])
        assert normal @ way / np.linalg.norm(way) > np.cos(np.radians(6))
        assert cap.area == pytest.approx(np.pi * radius**2, rel=0.1)
        assert cap.extension == pytest.approx(3 * 2 * radius, rel=0.06)
        np.testing.assert_allclose(model.normals[own].sum(0), cap.area * normal, atol=1e-3)
        assert model.areas[own].sum() == pytest.approx(cap.area, rel=1e-4)
        rim = np.intersect1d(model.triangles[own], model.triangles[~own])
        assert np.ptp(np.linalg.norm(model.vertices[rim] - [cap.x, cap.y, cap.z], axis=1)) < 1e-3


def test_the_scan_corrects_a_mask_that_is_too_wide(tubula):
    vessel = tube((-18, -3, 1), (18, 3, -1), 5)
    save_vessels(lambda points: vessel(points) - 0.6, (56, 26, 24))
    tubula("graph", "mask.nrrd", "-o", "result", "--no-report")
    save_vessels(vessel, (56, 26, 24))
    save(-load("scan.nrrd"), "elsewhere.nrrd")
    sitk.WriteImage(-sitk.ReadImage("scan.nrrd"), "dark.nrrd")
    tubula("mesh", "result", "plain.vtp")
    assert Surface("plain.vtp").mean_gap(vessel) == pytest.approx(0.6, abs=0.1)
    for scan in ("scan.nrrd", "dark.nrrd"):
        tubula("mesh", "result", "fitted.vtp", "--scan", scan, "--force")
        assert Surface("fitted.vtp").mean_gap(vessel) < 0.15
    assert "--scan does not show" in tubula.fails(
        3, "flow", "result", "-o", "model", "--scan", "elsewhere.nrrd"
    )


def test_a_stenosis_and_a_sac_are_kept(tubula):
    def narrowed(points):
        return tube((-32, 0, 0), (32, 0, 0), 4)(points) + 2.4 * np.exp(-((points[..., 0] + 14) ** 2) / 32)

    shape = union(narrowed, tube((12, 6.5, 0), (12, 6.5, 0), 4.5))
    model = model_of(tubula, shape, (80, 30, 18))
    throat = abs(model.centres[:, 0] + 14) < 1
    assert np.hypot(*model.centres[throat, 1:].T).mean() == pytest.approx(1.6, abs=0.2)
    assert model.vertices[:, 1].max() == pytest.approx(11, abs=0.4)
    assert model.mean_gap(shape, abs(model.centres[:, 0]) < 25) < 0.1
    assert len(model.caps) == 2


def test_a_loop_is_a_handle_and_a_pinhole_is_none(tubula):
    def ring(points):
        return np.hypot(np.hypot(points[..., 0], points[..., 1]) - 12, points[..., 2]) - 2.5

    vessels = union(ring, tube((-38, 0, 0), (-12, 0, 0), 6), tube((12, 0, 0), (30, 0, 0), 3))
    pin = tube((-26, 0, -9), (-26, 0, 9), 1.3)
    model = model_of(tubula, lambda points: np.maximum(vessels(points), -pin(points)), (92, 36, 20))
    assert model.handles == 1
    near = abs(model.centres[:, 0] + 26) < 4
    assert vessels(model.centres[near]).min() > -2.5


def test_vessels_that_touch_are_kept_apart(tubula):
    positions = [
        (-25, 0, 0),
        (-10, 0, 0),
        (0, 7, 0),
        (0, -7, 0),
        (14, 2.3, 0),
        (14, -2.3, 0),
        (28, 9, 0),
        (28, -9, 0),
    ]
    save_graph(
        positions, [(0, 1, 3.5), *((a, b, 2.6) for a, b in [(1, 2), (1, 3), (2, 4), (3, 5), (4, 6), (5, 7)])]
    )
    assert tubula("flow", "graph.json", "-o", "model")["outlets"] == 2
    assert Model().handles == 0


def test_an_extension_stops_short_of_another_vessel(tubula):
    positions = [(0, -30, 0), (0, 0, 0), (0, 14, 0), (20, 0, 0), (20, 23, 0), (-20, 23, 0)]
    save_graph(positions, [(0, 1, 3), (1, 2, 2), (1, 3, 2.5), (3, 4, 2.5), (4, 5, 2.5)])
    tubula("flow", "graph.json", "-o", "model")
    caps = Model().caps.set_index("branch")
    assert caps["extension"][4] == pytest.approx(15, rel=0.05)
    assert 3 < caps["extension"][1] < 11
    assert caps["y"][1] < 20.5


def test_a_vessel_that_leaves_the_image_aslant_is_cut_where_it_is_whole(tubula):
    model = model_of(tubula, tube((-60, -45, 0), (60, 45, 0), 4), (70, 30, 16))
    np.testing.assert_allclose(model.caps["area"], 16 * np.pi, rtol=0.06)
    np.testing.assert_allclose(abs(model.caps[["normal_x", "normal_y"]]), [[0.8, 0.6]] * 2, atol=0.05)


def test_a_stub_and_a_thread_get_outlets_unless_they_are_left_out(tubula):
    positions = [(-20, 0, 0), (0, 0, 0), (10, 0, 0), (30, 0, 0), (0, 2.5, 0), (12, -12, 3)]
    save_graph(positions, [(0, 1, 4.2), (1, 2, 4), (2, 3, 4), (1, 4, 1.5), (2, 5, 0.5)])
    for options, branches in [([], {0, 2, 3, 4}), (["--min-diameter", 2], {0, 2, 3})]:
        tubula("flow", "graph.json", "-o", "model", "--force", *options)
        assert set(Model().caps["branch"]) == branches


def test_a_branch_that_is_left_out_leaves_the_mask_too(tubula):
    model = model_of(tubula, FORK, (60, 36, 16), "--min-diameter", 5)
    assert len(model.caps) == 2
    assert model.vertices[:, 1].min() > -5.5


def test_mesh_makes_a_surface_for_each_label(tubula):
    save_vessels(FORK, (60, 36, 16))
    mask = sitk.ReadImage("mask.nrrd")
    voxels = load("mask.nrrd") * np.where(np.arange(60) < 20, 3, 7).astype(np.uint8)
    labels = sitk.GetImageFromArray(voxels)
    labels.CopyInformation(mask)
    sitk.WriteImage(labels, "labels.nrrd")
    tubula("graph", "labels.nrrd", "-o", "result", "--no-report")
    for words, tolerance in [
        (["labels.nrrd"], 0.02),
        (["labels.nrrd", "--subvoxel"], 0.05),
        (["result"], 0.25),
    ]:
        report = tubula("mesh", words[0], "parts/fork.vtp", "--each-label", "--force", *words[1:])
        assert [part["output"] for part in report["surfaces"]] == ["parts/fork_3.vtp", "parts/fork_7.vtp"]
        for label in (3, 7):
            surface = Surface(f"parts/fork_{label}.vtp")
            assert surface.volume == pytest.approx((voxels == label).sum(), rel=tolerance)
            assert (surface.centres[:, 0].mean() < -10) == (label == 3)
    Path("parts/fork_7.vtp").write_text("mine")
    assert "fork_7.vtp" in tubula.fails(2, "mesh", "labels.nrrd", "parts/fork.vtp", "--each-label", "--force")


def test_mesh_below_the_voxel_keeps_a_piece_without_a_centerline(tubula):
    shape = union(tube((-15, 6, 0), (15, 6, 2), 2.5), tube((0, -7, 0), (0, -7, 0), 4))
    save_vessels(shape, (44, 30, 16))
    tubula("mesh", "mask.nrrd", "out.vtp", "--subvoxel")
    surface = Surface("out.vtp")
    assert surface.euler_number == 4
    assert surface.mean_gap(shape) < 0.1
    save(np.zeros((4, 4, 4), np.uint8), "empty.mha")
    assert tubula("mesh", "empty.mha", "none.stl", "--subvoxel")["triangles"] == 0


def test_the_aorta_is_one_piece_with_an_outlet_for_each_end(tubula, data):
    tubula("analyze", data("angio-vmtk-aorta/aorta.mha"), "-o", "result", "--no-report")
    report = tubula("flow", "result", "-o", "model")
    model = Model()
    assert model.handles == report["loops"] == report["closed_ends"] == 0
    assert model.caps["area"].idxmax() == 2
    conditions = json.loads(Path("model/model.json").read_text())["boundary_conditions"]
    assert [condition["bc_name"] for condition in conditions] == list(model.caps["name"])
