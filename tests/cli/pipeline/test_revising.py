"""`graph` on a graph.json, and `edit`."""

import csv
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.typing import NDArray

from conftest import Program
from images import load, oblique_image, save
from polydata import read_polydata

TABLES = ["branches.csv", "junctions.csv", "sections.csv", "findings.csv", "labels.csv"]
# Ends and radius, in voxels with x first. The trunk leaves the image, and the tail lies beyond a gap.
TRUNK, TWIG, TAIL = (
    ((-5, 20, 16), (60, 20, 16), 5),
    ((30, 20, 16), (30, 52, 16), 2.5),
    ((76, 20, 16), (100, 20, 16), 4),
)
Tube = tuple[tuple[int, ...], tuple[int, ...], float]


def tubes(*parts: Tube) -> NDArray[np.uint8]:
    places = np.moveaxis(np.indices((32, 60, 110))[::-1], 0, -1)
    inside = np.zeros(places.shape[:3], bool)
    for start, end, radius in parts:
        axis = np.subtract(end, start)
        share = np.clip((places - start) @ axis / (axis @ axis), 0, 1)
        inside |= np.linalg.norm(places - start - share[..., None] * axis, axis=-1) <= radius
    return inside.astype(np.uint8)


def rows(path: str) -> list[dict[str, str]]:
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def texts(folder: str, names: list[str] = TABLES) -> list[bytes]:
    return [Path(folder, name).read_bytes() for name in names]


def rewrite(path: str, change: Callable[[Any], object]) -> None:
    content = json.loads(Path(path).read_text())
    change(content)
    Path(path).write_text(json.dumps(content))


def branch_at(folder: str, point: tuple[float, ...]) -> int:
    table = rows(f"{folder}/sections.csv")
    places = np.array([[float(row[axis]) for axis in "xyz"] for row in table])
    return int(table[np.linalg.norm(places - point, axis=1).argmin()]["branch"])


@pytest.fixture
def result(tubula: Program) -> Any:
    save(tubes(TRUNK, TWIG, TAIL), "mask.nii")
    return tubula("graph", "mask.nii", "-o", "result")


@pytest.mark.parametrize(
    "line",
    [
        "analyze scan.nrrd --within organ.nrrd --root -100,80,430",
        "graph mask.nrrd",
        "ridges scan.nrrd",
        "trace scan.nrrd --seed-voxel 45,20,16",
        "analyze scan.png --spacing 0.013 --roi 5,5,105,58",
        "graph slice.nrrd --root 15,38",
    ],
)
def test_a_graph_gives_the_tables_of_the_run_that_wrote_it(tubula: Program, line: str) -> None:
    mask = tubes(TRUNK, TWIG, TAIL)
    scan = (40 + 150 * mask + np.random.default_rng(0).normal(0, 6, mask.shape)).astype(np.uint8)
    organ = np.ones_like(mask)
    organ[:3] = 0
    for name, array in (("scan", scan), ("mask", mask), ("organ", organ), ("slice", mask[16:17])):
        image = oblique_image(array)
        image.SetSpacing((0.61, 0.7, 2 / 3))
        sitk.WriteImage(image, f"{name}.nrrd")
    save(scan[16], "scan.png")
    first = tubula(*line.split(), "-o", "first")
    assert first["branches"] > 0
    shutil.copy("first/graph.json", "moved.json")
    for source, folder in (("first/graph.json", "beside"), ("moved.json", "alone")):
        again = tubula("graph", source, "-o", folder)
        names = [*TABLES, "graph.json", "centerlines.vtp"]
        assert texts(folder, names) == texts("first", names)
        for field in ("size", "spacing", "examined", "density", "fractal_dimension", "root_nodes"):
            assert again[field] == first[field]
    for name in ("mask.png" if first["dimension"] == 2 else "mask.nii.gz", "overview.png"):
        np.testing.assert_array_equal(load(f"beside/{name}"), load(f"first/{name}"))
    assert not list(Path("alone").glob("mask.*"))


@pytest.mark.parametrize("flat", [False, True])
def test_a_result_of_version_1_is_measured_with_its_mask_and_roots(tubula: Program, flat: bool) -> None:
    mask = tubes(TRUNK, TWIG)
    save(mask[16] if flat else mask, name := "mask.png" if flat else "mask.nii")
    first = tubula("graph", name, "-o", "old", "--spacing", 0.5, "--root", "15,25,8")
    table = texts("old", TABLES[:2])

    def downgrade(graph: dict[str, Any]) -> None:
        for key in graph.keys() - {"format", "space", "units", "nodes", "branches"}:
            del graph[key]
        graph["version"] = 1

    rewrite("old/graph.json", downgrade)
    for name in TABLES[2:]:
        Path("old", name).unlink()
    again = tubula("graph", "old/graph.json", "-o", "new")
    assert (again["density"], again["root_nodes"]) == (first["density"], first["root_nodes"])
    assert [row["touches_edge"] for row in rows("new/branches.csv")].count("1") == 1
    assert texts("new", TABLES[1:2]) == table[1:]
    assert {row["min_diameter"] for row in rows("new/sections.csv")} == {""}


def test_what_was_changed_by_hand_is_not_carried_over(tubula: Program, result: Any) -> None:
    shutil.copytree("result", "painted")
    save(tubes(TRUNK), "painted/mask.nii.gz")
    rewrite("result/graph.json", lambda graph: graph["branches"].pop())
    for folder, density in (("painted", result["density"]), ("result", None)):
        again = tubula("graph", f"{folder}/graph.json", "-o", "again", "--force")
        assert (again["density"], Path("again/mask.nii.gz").exists()) == (density, False)
        assert "mask.nii.gz is left out" in again["warnings"][0]


@pytest.mark.usefixtures("result")
def test_graphs_form_a_cohort_that_resumes(tubula: Program) -> None:
    shutil.copy("result/graph.json", "lone.json")
    line = ["graph", "result/graph.json", "lone.json", "mask.nii", "-o", "study", "--resume"]
    assert [tubula(*line)["computed"] for _ in range(2)] == [3, 0]
    for row in rows("study/cohort.csv"):
        assert texts(f"study/{row['folder']}") == texts("result")
    assert [row["folder"] for row in rows("study/cohort.csv")] == ["result", "lone", "mask"]


@pytest.mark.usefixtures("result")
@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("graph result/graph.json --label 1", 2, "--label does not apply to a graph"),
        ("graph result/graph.json --spacing 2", 2, "--spacing does not apply"),
        ("graph result/graph.json --root 1,2", 2, "give X,Y,Z"),
        ("graph result/summary.json", 3, "give a graph.json"),
        ("edit result", 2, "nothing to do"),
        ("edit absent --delete 0", 3, "absent"),
        ("edit result --delete 9", 2, "no branch 9"),
        ("edit result --join 1", 2, "2 whole numbers"),
        ("edit result --name aorta", 2, "3,4=Aorta"),
        ("edit result --name 1,=aorta", 2, "3,4=Aorta"),
        ("edit result --split 1,2", 2, "give X,Y,Z"),
        ("edit result --split 500,20,16", 2, "from the nearest branch"),
    ],
)
def test_a_mistake_is_named(tubula: Program, line: str, status: int, cause: str) -> None:
    assert cause in tubula.fails(status, *line.split(), "-o", "out")


def test_the_mask_and_density_follow_a_deletion_and_a_join(tubula: Program, result: Any) -> None:
    twig, end, tail = (branch_at("result", point) for point in ((30, 45, 16), (50, 20, 16), (90, 20, 16)))
    report = tubula("edit", "result", "-o", "out", "--delete", twig, "--join", f"{end},{tail}")
    assert (result["branches"], report["branches"], report["warnings"]) == (4, 1, [])
    assert report["total_length"] == pytest.approx(100, abs=5)
    mask = load("out/mask.nii.gz")
    assert mask[tubes(TRUNK, TAIL, ((60, 20, 16), (76, 20, 16), 3)) == 1].all()
    assert not mask[:, 28:].any()
    assert report["density"] == pytest.approx(mask.mean())
    assert tubula("graph", "out/graph.json", "-o", "again")["warnings"] == []
    assert texts("again") == texts("out")

    shutil.copy("result/graph.json", "moved.json")
    report = tubula("edit", "moved.json", "-o", "alone", "--delete", twig)
    assert report["density"] is None
    assert "density is left empty" in report["warnings"][0]


@pytest.mark.usefixtures("result")
def test_a_path_and_a_subtree_are_kept(tubula: Program) -> None:
    path = tubula("edit", "result", "-o", "path", "--path", "10,20,16", "30,40,16")
    assert (path["branches"], path["total_length"]) == (1, pytest.approx(40, abs=2))
    assert not load("path/mask.nii.gz")[:, :, 38:].any()
    below = tubula("edit", "result", "-o", "below", "--root", "30,52,16", "--subtree", "30,40,16", "45,20,16")
    assert (below["branches"], below["total_length"]) == (3, pytest.approx(65, abs=6))


@pytest.mark.usefixtures("result")
def test_labels_and_names_reach_every_table_and_export(tubula: Program) -> None:
    def add_labels(graph: dict[str, Any]) -> None:
        for branch, label in zip(graph["branches"], (3, 12, 3, 12), strict=True):
            branch["label"] = label

    rewrite("result/graph.json", add_labels)
    name = '=Artère <"1">, & more'
    report = tubula("edit", "result", "-o", "out", "--name", f"0,2={name}", "--name", "1=two\nlines")
    branches, labels = rows("out/branches.csv"), rows("out/labels.csv")
    assert [row["name"] for row in branches] == [f"'{name}", "two\nlines", f"'{name}", ""]
    assert [(row["label"], row["branches"]) for row in labels] == [("3", "2"), ("12", "1"), ("12", "1")]
    for column in ("length", "volume"):
        assert sum(float(row[column]) for row in labels) == pytest.approx(report[f"total_{column}"])
    lengths, diameters = ([float(row[key]) for row in branches[::2]] for key in ("length", "mean_diameter"))
    assert float(labels[0]["mean_diameter"]) == pytest.approx(np.average(diameters, weights=lengths))

    cells = read_polydata("out/centerlines.vtp").GetCellData()
    assert [cells.GetArray("label").GetValue(i) for i in range(4)] == [3, 12, 3, 12]
    assert [cells.GetAbstractArray("name").GetValue(i) for i in range(4)] == [name, "two lines", name, ""]
    for ending in ("graphml", "swc", "mrk.json"):
        tubula("convert", "out/graph.json", f"tree.{ending}")
    edges = {edge["branch_id"]: edge for *_, edge in nx.read_graphml("tree.graphml").edges(data=True)}
    assert (edges[2]["label"], edges[2]["name"]) == (3, name)
    assert set(np.loadtxt("tree.swc", encoding="utf-8")[:, 1]) == {3, 12}
    assert f"# type 3: {name}\n" in Path("tree.swc").read_text(encoding="utf-8")
    curve = json.loads(Path("tree.mrk.json").read_bytes())["markups"][0]
    assert (curve["name"], curve["description"]) == (f"branch 0: {name}", "label 3")


def test_a_long_table_of_sections_is_whole_and_in_order(tubula: Program) -> None:
    x = np.arange(9000.0)
    radii = (1 + x / 9000).round(3)
    branch = {"nodes": [0, 1], "points": [[value, 0] for value in x], "radii": radii.tolist()}
    branch |= {"min_diameters": radii.tolist(), "max_diameters": (4 * radii).tolist()}
    nodes = [{"id": i, "kind": "end", "position": [x[-i], 0]} for i in (0, 1)]
    header = {"format": "tubula-graph", "version": 2, "space": "LPS", "units": "mm"}
    Path("line.json").write_text(json.dumps(header | {"nodes": nodes, "branches": [branch]}))
    tubula("graph", "line.json", "-o", "out")
    table = np.loadtxt("out/sections.csv", delimiter=",", skiprows=1, usecols=(1, 2, 5, 6, 7, 8))
    np.testing.assert_allclose(table.T, [x, x, np.pi * radii**2, 2 * radii, radii, 4 * radii], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "counted"),
    [
        ("masks-topcow/topcow_ct_roi_003.nii.gz", False),
        ("masks-topcow/topcow_mr_roi_003.nii.gz", False),
        ("masks-topcow/topcow_ct_roi_023.nii.gz", True),
        ("masks-medmpd/Liver/Patient2/portalVein.nii.gz", True),
    ],
)
def test_a_real_tree_has_generations_and_a_circle_of_willis_none(
    tubula: Program, data: Callable[[str], Path], name: str, counted: bool
) -> None:
    tubula("graph", data(name), "-o", "out", "--no-report")
    longest = [row for row in rows("out/branches.csv") if row["component"] == "0"]
    assert {bool(row[column]) for row in longest for column in ("generation", "strahler_order")} == {counted}
