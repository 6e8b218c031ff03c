"""`analyze` and `graph`: their files, read back by other libraries, and their errors."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from images import load, oblique_image, save

FILES = {
    "graph.json",
    "branches.csv",
    "junctions.csv",
    "sections.csv",
    "findings.csv",
    "labels.csv",
    "summary.json",
    "centerlines.vtp",
    "overview.png",
    "report.html",
}
# A T, in mm along the axes of `oblique_image`.
JUNCTION = np.array([20.0, 15, 24])
ENDS = np.array([[5.0, 12, 20], [35, 18, 28], [17, 38, 24]])


def tee():
    z, y, x = np.mgrid[:24, :60, :80]
    points = np.stack([x * 0.5, y * 0.75, z * 2.0], axis=-1) - JUNCTION
    gaps = []
    for arm in ENDS - JUNCTION:
        share = np.clip(points @ arm / (arm @ arm), 0, 1)
        gaps.append(np.linalg.norm(points - share[..., None] * arm, axis=-1))
    return np.clip(3 - np.min(gaps, axis=0), 0, 1)


def read_json(path):
    return json.loads(Path(path).read_text())


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.fixture
def scan(tubula):
    voxels = 50 + 400 * tee() + np.random.default_rng(0).normal(0, 20, (24, 60, 80))
    image = oblique_image(voxels.astype(np.int16))
    sitk.WriteImage(image, "scan.nii.gz")
    return image


def test_the_files_agree_and_lie_on_an_oblique_scan(tubula, scan):
    report = tubula("analyze", "scan.nii.gz", "-o", "out")
    assert {path.name for path in Path("out").iterdir()} == FILES | {"mask.nii.gz"}
    assert report == read_json("out/summary.json") | {"output": "out"}
    assert (report["branches"], report["junctions"], report["ends"]) == (3, 1, 3)

    graph = read_json("out/graph.json")
    nodes = np.array([node["position"] for node in graph["nodes"]])
    for local in [JUNCTION, *ENDS]:
        expected = scan.TransformContinuousIndexToPhysicalPoint(local / scan.GetSpacing())
        assert np.linalg.norm(nodes - expected, axis=1).min() < 1  # half a slice

    points = np.vstack([branch["points"] for branch in graph["branches"]])
    mask = sitk.ReadImage("out/mask.nii.gz")
    assert all(mask[mask.TransformPhysicalPointToIndex(point)] == 1 for point in points)
    assert sitk.GetArrayViewFromImage(mask).sum() == pytest.approx((tee() > 0.5).sum(), rel=0.1)

    reader = vtkXMLPolyDataReader()
    reader.SetFileName("out/centerlines.vtp")
    reader.Update()
    np.testing.assert_allclose(vtk_to_numpy(reader.GetOutput().GetPoints().GetData()), points, atol=1e-3)
    assert np.median(vtk_to_numpy(reader.GetOutput().GetPointData().GetArray("radius"))) == pytest.approx(
        2.5, abs=0.1
    )

    lengths = [float(row["length"]) for row in read_rows("out/branches.csv")]
    assert sum(lengths) == pytest.approx(np.linalg.norm(ENDS - JUNCTION, axis=1).sum(), rel=0.02)
    assert [row["degree"] for row in read_rows("out/junctions.csv")] == ["3"]


@pytest.mark.parametrize("command", ["analyze", "graph"])
def test_a_root_orients_the_tree(tubula, scan, command):
    sitk.WriteImage(oblique_image((tee() > 0.5).astype(np.uint8)), "mask.nii.gz")
    arguments = [command, "scan.nii.gz" if command == "analyze" else "mask.nii.gz", "-o", "out", "--force"]
    for end, first, second in (ENDS - JUNCTION, np.roll(ENDS - JUNCTION, 1, axis=0)):
        root = scan.TransformContinuousIndexToPhysicalPoint((JUNCTION + end) / scan.GetSpacing())
        (node,) = tubula(*arguments, "--root", ",".join(map(str, root)))["root_nodes"]
        assert np.linalg.norm(np.subtract(read_json("out/graph.json")["nodes"][node]["position"], root)) < 2
        (trunk,) = (row for row in read_rows("out/branches.csv") if row["generation"] == "0")
        assert (trunk["upstream_node"], trunk["strahler_order"]) == (str(node), "2")
        (junction,) = read_rows("out/junctions.csv")
        angle = np.degrees(np.arccos(first @ second / np.linalg.norm(first) / np.linalg.norm(second)))
        assert (junction["parent"], float(junction["angle"])) == (trunk["id"], pytest.approx(angle, abs=3))
    assert "outside the image" in tubula(*arguments, "--root", "0,0,0")["warnings"][0]
    assert "X,Y,Z" in tubula.fails(2, *arguments, "--root", "1,2")


def test_settings_are_recorded_and_can_be_given(tubula, scan):
    chosen = tubula("analyze", "scan.nii.gz", "-o", "a")["settings"]
    assert chosen["sigmas"][0] == 0.5
    assert 0 < chosen["low_contrast"] < chosen["high_contrast"] < 400
    assert (chosen["floor"], chosen["denoise"]) == (None, False)
    assert (chosen["within"], chosen["seeds"], chosen["roots"]) == (False, [], [])
    assert tubula("analyze", "scan.nii.gz", "-o", "a", "--force", "--denoise")["settings"]["denoise"]
    assert "--no-denoise" in tubula.fails(2, "analyze", "scan.nii.gz", "-o", "c", "--denoise", "--no-denoise")

    given = tubula("analyze", "scan.nii.gz", "-o", "b", "--sigmas", "2,1", "--ceiling", "200")
    assert (given["settings"]["sigmas"], given["settings"]["ceiling"]) == ([1, 2], 200)
    assert given["branches"] == 0
    assert "no bright vessels" in given["warnings"][0]


def test_a_region_keeps_its_place(tubula, scan):
    assert tubula("analyze", "scan.nii.gz", "-o", "part", "--roi", "20,32,4,60,60,20")["branches"] == 1
    nodes = np.array([node["position"] for node in read_json("part/graph.json")["nodes"]])
    tip = scan.TransformContinuousIndexToPhysicalPoint(ENDS[2] / scan.GetSpacing())
    assert np.linalg.norm(nodes - tip, axis=1).min() < 1  # half a slice


def test_a_picture_is_measured_in_pixels(tubula):
    picture = np.zeros((40, 100), np.uint8)
    picture[10:15] = 255
    save(picture, "bar.png")
    save(np.stack([picture] * 3), "slab.nii")
    tubula("graph", "slab.nii", "-o", "out")
    save(255 - picture // 2, "dark.png")
    for arguments, beyond in ((["graph", "bar.png"], 0.5), (["analyze", "dark.png", "--dark"], 0)):
        assert tubula(*arguments, "-o", "out", "--force")["units"] == "px"
        (branch,) = read_json("out/graph.json")["branches"]
        np.testing.assert_allclose(
            sorted([branch["points"][0], branch["points"][-1]]), [[-beyond, 12], [99 + beyond, 12]], atol=0.1
        )
        assert branch["mean_diameter"] == pytest.approx(5, abs=0.1)
        np.testing.assert_array_equal(load("out/mask.png"), picture)
    assert not Path("out/mask.nii.gz").exists()


def test_an_empty_mask_gives_a_valid_graph(tubula):
    save(np.zeros((9, 9, 9), np.uint8), "empty.nii")
    report = tubula("graph", "empty.nii", "-o", "out")
    assert [report[name] for name in ("settings", "mean_diameter", "fractal_dimension")] == [None] * 3
    assert [report[name] for name in ("components", "loops", "density", "total_length")] == [0] * 4
    assert read_json("out/graph.json")["branches"] == []
    assert read_rows("out/branches.csv") == []


@pytest.mark.parametrize("command", ["analyze", "graph"])
def test_failures_leave_nothing_behind(tubula, scan, command):
    Path("cut.nii.gz").write_bytes(Path("scan.nii.gz").read_bytes()[:5000])
    Path("notes.txt").write_text("not an image")
    for name in ("missing.nii", "cut.nii.gz", "notes.txt"):
        assert name in tubula.fails(3, command, name, "-o", "out")
    save(tee().astype(np.uint8), "mask.nii")
    assert "--max-memory" in tubula.fails(4, command, "mask.nii", "-o", "out", "--max-memory", "100K")

    Path("out").mkdir()
    Path("out/graph.json").write_text("mine")
    assert "--force" in tubula.fails(2, command, "scan.nii.gz", "-o", "out")
    assert Path("out/graph.json").read_text() == "mine"


def test_ridges_writes_the_same_files_and_its_points(tubula, scan):
    report = tubula("ridges", "scan.nii.gz", "-o", "out")
    assert {path.name for path in Path("out").iterdir()} == FILES | {"mask.nii.gz", "ridge_points.csv"}
    assert (report["branches"], report["junctions"]) == (3, 1)
    assert sorted(row["generation"] for row in read_rows("out/branches.csv")) == ["0", "1", "1"]
    rows = read_rows("out/ridge_points.csv")
    assert report["candidates"] > report["ridge_voxels"] == len(rows)
    indices = [scan.TransformPhysicalPointToIndex([float(row[axis]) for axis in "xyz"]) for row in rows]
    assert all(tee()[index[::-1]] == 1 for index in indices)

    assert tubula("ridges", "scan.nii.gz", "-o", "none", "--band", "600,900")["branches"] == 0
    assert "--classic" in tubula.fails(2, "ridges", "scan.nii.gz", "-o", "other", "-k", "5")
    assert "--dark" in tubula.fails(2, "ridges", "scan.nii.gz", "-o", "other", "--classic", "--dark")


@pytest.mark.parametrize(("command", "stage"), [("analyze", "finding ridges"), ("graph", "thinning")])
def test_timings_name_the_stages_and_leave_the_result_alone(tubula, command, stage):
    sitk.WriteImage(oblique_image((tee() > 0.5).astype(np.uint8)), "tee.nii")
    plain = tubula(command, "tee.nii", "-o", "plain")
    done = tubula.run(command, "tee.nii", "-o", "timed", "--timings", "--json")
    timings = json.loads(done.stdout)["timings"]
    total = timings.pop("total")
    assert list(timings)[:2] == ["reading", "starting the device"]
    assert list(timings)[-1] == "writing"
    assert timings[stage] > 0
    assert sum(timings.values()) == pytest.approx(total)
    assert stage in done.stderr
    assert "timings" not in plain
    assert read_json("timed/summary.json") == read_json("plain/summary.json")
