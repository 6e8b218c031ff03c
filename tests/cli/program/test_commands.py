"""Each command, from files to files."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from images import OBLIQUE, corners, load, noise, oblique_image, save


def tube_along_x(width=2.0):
    z, y, _ = np.mgrid[-12:13, -12:13, 0:30]
    return (100 * np.exp(-(y**2 + z**2) / (2 * width**2))).astype(np.float32)


def test_info(tubula):
    array = noise((3, 5, 7), np.float32)
    array[0, 0, :3] = np.nan, -2.5, 999
    sitk.WriteImage(oblique_image(array), "a.mha")
    report = tubula("info", "a.mha")
    np.testing.assert_allclose(report.pop("direction"), OBLIQUE.T)
    assert report == {
        "format": "MetaImage",
        "dimension": 3,
        "size": [7, 5, 3],
        "spacing": [0.5, 0.75, 2],
        "units": "mm",
        "space": "LPS",
        "origin": [-120.5, 30, 407.25],
        "pixel_type": "float32",
        "channels": 1,
        "minimum": -2.5,
        "maximum": 999,
    }
    assert "spacing 0.5, 0.75, 2 " in " ".join(tubula.run("info", "a.mha").stdout.split())


def test_vesselness_writes_response_scale_and_direction(tubula):
    image = oblique_image(tube_along_x())
    image.SetSpacing((0.5, 0.5, 0.5))
    sitk.WriteImage(image, "in.nii")
    extras = ["--scale-output", "scale.nrrd", "--direction-output", "axis.nii.gz"]
    report = tubula("vesselness", "in.nii", "out.nii.gz", "--sigmas", "2.5,0.4,1", "--gamma", "10", *extras)
    assert (report["sigmas"], report["gamma"]) == ([0.4, 1, 2.5], 10)
    response = load("out.nii.gz")
    assert 0.8 < response[12, 12, 15] <= 1
    assert response[0, 0, 15] < 0.01
    np.testing.assert_allclose(corners(sitk.ReadImage("out.nii.gz")), corners(image), atol=1e-3)
    assert load("scale.nrrd")[12, 12, 15] == 1
    assert abs(load("axis.nii.gz")[12, 12, 15] @ OBLIQUE[:, 0]) > 0.999


def test_vesselness_heeds_dark_and_method(tubula):
    save(-tube_along_x(), "in.nii")
    tubula("vesselness", "in.nii", "bright.nii", "--sigmas", "2", "--method", "sato")
    tubula("vesselness", "in.nii", "dark.nii", "--sigmas", "2", "--method", "sato", "--dark")
    assert load("bright.nii")[12, 12, 15] == 0
    assert load("dark.nii")[12, 12, 15] > 10


@pytest.mark.parametrize(("name", "white"), [("out.png", 255), ("out.nii", 1)])
def test_thin_leaves_a_line_that_is_visible_in_a_picture(tubula, name, white):
    bar = np.zeros((11, 40), np.uint8)
    bar[3:8, 2:38] = 7
    save(bar, "in.png")
    tubula("thin", "in.png", name, "--method", "safe")
    expected = np.zeros((11, 20))
    expected[5] = white
    np.testing.assert_array_equal(load(name)[:, 10:30], expected)


def test_phantom_follows_its_options(tubula):
    def make(folder, *options):
        report = tubula("phantom", "tree", "-o", folder, "--size", "48,44,40", "--spacing", "0.7", *options)
        assert report["branches"] == len(json.loads(Path(folder, "graph.json").read_text())["branches"])
        return load(f"{folder}/image.nii.gz")

    plain = make("plain")
    assert {path.name for path in Path("plain").iterdir()} == {"image.nii.gz", "mask.nii.gz", "graph.json"}
    assert plain.shape == (40, 44, 48)
    assert sitk.ReadImage("plain/mask.nii.gz").GetSpacing() == pytest.approx([0.7] * 3)
    np.testing.assert_array_equal(make("again"), plain)
    for option in ["--seed=1", "--cnr=5", "--ramp", "--bone", "--lesions=2"]:
        assert not np.array_equal(make(option.strip("-"), option), plain)


def write_line_graph(path, y):
    points = [[0, y, 0], [10, y, 0]]
    graph = {"format": "tubula-graph", "version": 1, "space": "LPS", "units": "mm"}
    graph["nodes"] = [{"id": i, "kind": "end", "position": point} for i, point in enumerate(points)]
    graph["branches"] = [{"id": 0, "nodes": [0, 1], "points": points, "radii": [1 + y, 1 + y]}]
    Path(path).write_text(json.dumps(graph))


def test_score_compares_masks_graphs_and_folders(tubula):
    for folder, length, y in [("result", 10, 0.25), ("truth", 20, 0)]:
        Path(folder).mkdir()
        mask = np.zeros((5, 5, 20), np.uint8)
        mask[1:4, 1:4, :length] = 1
        save(mask, f"{folder}/mask.nii.gz")
        write_line_graph(f"{folder}/graph.json", y)
    both = tubula("score", "result", "truth")
    assert [both["mask"][key] for key in ("dice", "precision", "recall")] == pytest.approx([2 / 3, 1, 0.5])
    assert [both["graph"][key] for key in ("mean_distance", "radius_error")] == pytest.approx([0.25, 0.25])
    assert tubula("score", "result/mask.nii.gz", "truth/mask.nii.gz") == {"mask": both["mask"]}
    assert tubula("score", "result", "truth/graph.json") == {"graph": both["graph"]}
    assert "dice 0.666667" in " ".join(tubula.run("score", "result", "truth").stdout.split())

    assert "two masks" in tubula.fails(2, "score", "result/graph.json", "truth/mask.nii.gz")
    assert "absent" in tubula.fails(3, "score", "result/graph.json", "absent")
    save(np.ones((5, 5, 5), np.uint8), "small.nii")
    assert "small.nii with truth/mask.nii.gz" in tubula.fails(3, "score", "small.nii", "truth")
