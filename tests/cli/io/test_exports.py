"""Graphs and segmentations for other programs, read back by VTK, networkx and SimpleITK."""

import itertools
import json
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import SimpleITK as sitk
from vtkmodules.util.numpy_support import vtk_to_numpy

from images import assert_same_image, load, oblique_image, save
from polydata import points_of, read_polydata, text_field

FORMATS = ["vtp", "mrk.json", "swc", "graphml"]


def make_graph(places, links, units="mm"):
    """A link is two nodes, a radius, and the points between."""
    degrees = np.bincount([node for link in links for node in link[:2]], minlength=len(places))
    kinds = [{0: "end", 1: "end", 2: "loop"}.get(degree, "junction") for degree in degrees]
    nodes = [{"id": i, "kind": kinds[i], "position": place} for i, place in enumerate(places)]
    branches = []
    for first, last, radius, *between in links:
        points = [places[first], *between, places[last]]
        branches.append({"id": len(branches), "nodes": [first, last], "points": points})
        branches[-1]["radii"] = [radius] * len(points)
    header = {"format": "tubula-graph", "version": 1, "space": "LPS", "units": units}
    return {**header, "nodes": nodes, "branches": branches}


FORK = [[0, 0, 7], [0, 10, 7], [-5, 15, 7.25], [5, 15, 8]]
CROSS = [[0, 0], [-20, 0], [20, 0], [0, -20], [0, 20]]
GRAPHS = {
    "empty": make_graph([], []),
    "point": make_graph([[1, 2, 3]], []),
    "fork": make_graph(FORK, [(2, 1, 1), (1, 0, 2, [0.5, 5, 7]), (1, 3, 1)]),
    "ring": make_graph([[0, 0, 1]], [(0, 0, 0.5, [4, 0, 1], [4, 3, 1], [0, 3, 2])]),
    "theta": make_graph(FORK[:2], [(0, 1, 2), (0, 1, 1, [3, 5, 7]), (1, 0, 1, [-3, 5, 7])]),
    "bypass": make_graph(FORK, [(0, 1, 2), (1, 2, 0.5, [-9, 9, 7]), (1, 2, 1.5), (2, 3, 1)]),
    "lasso": make_graph([[0, 0], [9, 0]], [(0, 1, 2), (1, 1, 1, [12, 3], [15, 0], [12, -3])], "px"),
    "crossing": make_graph(CROSS, [(0, 1, 2), (0, 2, 2), (0, 3, 1), (0, 4, 1)], "px"),
}


def in_3d(points):
    return [tuple([*point, 0][:3]) for point in points]


def steps_of(lines):
    return sorted(sorted(step) for line in lines for step in itertools.pairwise(in_3d(line)))


def read_swc(name):
    rows = [line.split() for line in Path(name).read_text().splitlines() if not line.startswith("#")]
    return np.array(rows, float).reshape(-1, 7)


@pytest.fixture(params=GRAPHS)
def graph(request, tubula):
    Path("graph.json").write_text(json.dumps(GRAPHS[request.param]))
    return GRAPHS[request.param]


def test_vtp(tubula, graph):
    tubula("convert", "graph.json", "out.vtp")
    lines = read_polydata("out.vtp")
    assert (text_field(lines, "SPACE"), text_field(lines, "units")) == ("LPS", graph["units"])
    assert lines.GetNumberOfLines() == len(graph["branches"])
    for branch in graph["branches"]:
        cell = lines.GetCell(branch["id"])
        points = [cell.GetPointId(i) for i in range(cell.GetNumberOfPoints())]
        assert in_3d(points_of(lines)[points]) == in_3d(branch["points"])
        assert list(vtk_to_numpy(lines.GetPointData().GetArray("radius"))[points]) == branch["radii"]
        assert lines.GetCellData().GetArray("branch_id").GetValue(branch["id"]) == branch["id"]


def test_markups(tubula, graph):
    tubula("convert", "graph.json", "out.mrk.json")
    content = json.loads(Path("out.mrk.json").read_text())
    assert content["@schema"].endswith("markups-schema-v1.0.3.json#")
    for curve, branch in zip(content["markups"], graph["branches"], strict=True):
        assert (curve["name"], curve["coordinateSystem"]) == (f"branch {branch['id']}", "LPS")
        assert curve.get("coordinateUnits") == ("mm" if graph["units"] == "mm" else None)
        points = [tuple(point["position"]) for point in curve["controlPoints"]]
        assert curve["measurements"][0]["controlPointValues"] == branch["radii"][: len(points)]
        is_ring = branch["nodes"][0] == branch["nodes"][1]
        assert curve["type"] == ("ClosedCurve" if is_ring else "Curve")
        assert points + points[:is_ring] == in_3d(branch["points"])


def test_graphml(tubula, graph):
    tubula("convert", "graph.json", "out.graphml")
    network = nx.read_graphml("out.graphml", node_type=int, force_multigraph=True)
    assert (network.graph["space"], network.graph["units"]) == ("LPS", graph["units"])
    nodes = [(i, node["kind"], (node["x"], node["y"], node["z"])) for i, node in network.nodes(data=True)]
    assert nodes == [(node["id"], node["kind"], *in_3d([node["position"]])) for node in graph["nodes"]]
    edges = sorted(network.edges(data=True), key=lambda edge: edge[2]["branch_id"])
    for (*ends, edge), branch in zip(edges, graph["branches"], strict=True):
        assert sorted(ends) == sorted(branch["nodes"])
        assert edge["first_node"] == branch["nodes"][0]
        assert (json.loads(edge["points"]), json.loads(edge["radii"])) == (branch["points"], branch["radii"])
        assert edge["length"] == pytest.approx(
            np.linalg.norm(np.diff(branch["points"], axis=0), axis=1).sum()
        )
        assert edge["mean_diameter"] == 2 * branch["radii"][0]
        assert ("tortuosity" in edge) == (ends[0] != ends[1])


def test_swc_holds_trees_and_its_cuts_restore_the_graph(tubula, graph):
    report = tubula("convert", "graph.json", "out.swc")
    text = Path("out.swc").read_text()
    assert f"# space: LPS\n# units: {graph['units']}\n# loops cut: {report['loops_cut']}\n" in text
    rows = read_swc("out.swc")
    assert list(rows[:, 0]) == list(range(1, len(rows) + 1))
    assert all(rows[:, 6] < rows[:, 0])
    place = dict(zip(rows[:, 0], in_3d(rows[:, 2:5]), strict=True))
    links = [(row[0], row[6]) for row in rows if row[6] != -1]
    expected = steps_of(branch["points"] for branch in graph["branches"])
    assert steps_of([place[child], place[parent]] for child, parent in links) == expected

    cuts = re.findall(r"# (loop|crossing) cut at node (\d+): sample (\d+) joins sample (\d+)", text)
    for _, node, sample, other in cuts:
        assert [place[int(sample)]] == [place[int(other)]] == in_3d([graph["nodes"][int(node)]["position"]])
    assert len(rows) - len(cuts) == len(set(place.values()))
    assert len(cuts) == report["loops_cut"] + report["crossings_cut"]
    assert report["loops_cut"] == len(graph["branches"]) - len(graph["nodes"]) + bool(graph["nodes"])


@pytest.mark.parametrize("graph", ["bypass"], indirect=True)
def test_swc_starts_at_the_root_and_cuts_the_thinnest_branch(tubula, graph):
    assert "loops cut: 1" in tubula.run("convert", "graph.json", "widest.swc").stderr
    rows = read_swc("widest.swc")
    assert list(rows[0]) == [1, 0, *FORK[0], 2, -1]
    assert {row[5] for row in rows if row[0] not in rows[:, 6]} == {0.5, 1}
    tubula("convert", "graph.json", "given.swc", "--root", "5,14,8")
    assert list(read_swc("given.swc")[0]) == [1, 0, *FORK[3], 1, -1]


def test_every_export_lies_on_the_image(tubula):
    z, y, x = np.mgrid[:20, :30, :70] * np.array([2, 0.75, 0.5])[:, None, None, None]
    image = oblique_image((np.hypot(np.hypot(x - 20, z - 24) - 10, y - 7) < 3).astype(np.uint8))
    sitk.WriteImage(image, "mask.nii.gz")
    tubula("graph", "mask.nii.gz", "-o", "result")
    for extension in FORMATS:
        tubula("convert", "result/graph.json", f"out.{extension}")
    (curve,) = json.loads(Path("out.mrk.json").read_text())["markups"]
    ((*_, edge),) = nx.read_graphml("out.graphml").edges(data=True)
    for points in (
        points_of(read_polydata("out.vtp")),
        [point["position"] for point in curve["controlPoints"]],
        read_swc("out.swc")[:, 2:5],
        json.loads(edge["points"]),
    ):
        assert len(points) > 20
        assert all(image[image.TransformPhysicalPointToIndex(list(point))] for point in points)


@pytest.mark.parametrize(
    ("dtype", "label", "stored"), [("u1", 255, "u1"), ("i2", 7, "u1"), ("f4", 300, "u2"), ("u4", 70000, "i4")]
)
def test_a_segmentation_keeps_its_labels(tubula, dtype, label, stored):
    labels = np.zeros((5, 6, 7), dtype)
    labels[1:3, 2:6, 3:7] = label
    labels[0, 1, 0] = labels[4, 0, 2] = 2
    sitk.WriteImage(oblique_image(labels), "in.nii.gz")
    assert tubula("convert", "in.nii.gz", "out.seg.nrrd")["segments"] == 2
    assert_same_image("out.seg.nrrd", oblique_image(labels))
    assert load("out.seg.nrrd").dtype == stored
    field = sitk.ReadImage("out.seg.nrrd").GetMetaData
    assert field("NRRD_space") == "left-posterior-superior"
    assert (field("Segment0_LabelValue"), field("Segment0_Extent")) == ("2", "0 2 0 1 0 4")
    assert (field("Segment1_LabelValue"), field("Segment1_Extent")) == (str(label), "3 6 2 5 1 2")
    assert field("Segment0_ID") != field("Segment1_ID")
    assert field("Segment0_Color") != field("Segment1_Color")


@pytest.mark.parametrize("value", [0, 255])
def test_a_grey_picture_becomes_a_segmentation_of_one_slice(tubula, value):
    grey = np.eye(4, 6, dtype=np.uint8) * value
    sitk.WriteImage(sitk.GetImageFromArray(np.dstack([grey] * 3), isVector=True), "in.png")
    assert tubula("convert", "in.png", "out.SEG.nrrd")["segments"] == bool(value)
    np.testing.assert_array_equal(load("out.SEG.nrrd"), grey[None])
    assert tubula("info", "out.SEG.nrrd")["units"] == "px"


@pytest.mark.parametrize("value", [-1000, 0.5])
def test_a_scan_is_not_a_segmentation(tubula, value):
    save(np.full((2, 2, 2), value, np.float32), "scan.mha")
    message = tubula.fails(3, "convert", "scan.mha", "new/out.seg.nrrd")
    assert f"scan.mha: the image is not a mask: voxel 0,0,0 holds {value};" in message


@pytest.mark.parametrize("graph", ["fork"], indirect=True)
def test_errors_say_what_to_do(tubula, graph):
    assert ".mrk.json, .swc or .graphml" in tubula.fails(2, "convert", "graph.json", "out.nii")
    assert "tubula graph" in tubula.fails(2, "convert", "mask.nii.gz", "out.swc")
    assert "tubula mesh" in tubula.fails(2, "convert", "mask.nii.gz", "out.stl")
    assert "--roi" in tubula.fails(2, "convert", "graph.json", "out.vtp", "--roi", "0,0,0,1,1,1")
    assert "--root" in tubula.fails(2, "convert", "graph.json", "out.vtp", "--root", "0,0,0")
    assert "X,Y,Z" in tubula.fails(2, "convert", "graph.json", "new/out.swc", "--root", "0,0")
    Path("cut.json").write_text(json.dumps(graph)[:-9])
    assert "cut.json" in tubula.fails(3, "convert", "cut.json", "out.graphml")
    tubula("convert", "graph.json", "out.swc")
    assert "--force" in tubula.fails(2, "convert", "graph.json", "out.swc")
