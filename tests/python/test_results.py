"""Analyses as tables, graphs, files and notebook output."""

import base64
import json
import pickle
import re
from pathlib import Path

import networkx
import numpy as np
import pandas
import pytest
from PIL import Image

import tubula


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_branches_and_nodes_are_those_of_graph_json(analysis):
    analysis.save("out")
    saved = json.loads(Path("out/graph.json").read_text())
    assert [node.kind for node in analysis.nodes] == [node["kind"] for node in saved["nodes"]]
    for branch, entry in zip(analysis.branches, saved["branches"], strict=True):
        for name, value in entry.items():
            np.testing.assert_allclose(getattr(branch, name), value, atol=1e-6)
    (junction,) = analysis.junctions
    assert sorted(junction.branches) == [0, 1, 2]


@pytest.mark.parametrize("table", ["branches", "junctions", "sections", "findings", "labels"])
def test_a_data_frame_has_every_column_of_the_csv_file(analysis, table):
    analysis.save("out")
    index = "id" if table in ("branches", "junctions") else None
    ours, saved = analysis.to_pandas(table), pandas.read_csv(f"out/{table}.csv", index_col=index)
    assert list(ours.columns) == list(saved.columns)
    numbers = saved.select_dtypes("number").columns
    np.testing.assert_allclose(ours[numbers].astype(float), saved[numbers])


def test_networkx_gets_the_tree(analysis):
    graph = analysis.to_networkx()
    assert networkx.is_tree(graph)
    assert graph.size(weight="length") == pytest.approx(analysis.summary["total_length"])
    assert sorted(degree for _, degree in graph.degree) == [1, 1, 1, 3]


@pytest.mark.filterwarnings("ignore::tubula.TubulaWarning")
def test_an_empty_result_converts_too():
    empty = tubula.graph(np.zeros((8, 9), bool))
    assert empty.branches == empty.nodes == ()
    assert empty.to_pandas()["length"].sum() == len(empty.to_networkx()) == 0
    assert "0 branches" in empty._repr_html_()


@pytest.mark.parametrize("flat", [False, True])
def test_a_result_survives_loading_and_pickling(fork, analysis, flat):
    original = tubula.graph(fork.array.max(axis=1) > 225, spacing=(0.8, 0.5)) if flat else analysis
    original.save("first")
    for copy in (tubula.load("first"), pickle.loads(pickle.dumps(original))):
        pandas.testing.assert_frame_equal(copy.to_pandas(), original.to_pandas())
        np.testing.assert_array_equal(copy.mask, original.mask)
        np.testing.assert_allclose(copy.mask.affine, original.mask.affine, atol=1e-6)
        copy.save("second", force=True)
        assert contents("second") == contents("first")
    assert tubula.read_graph("first/graph.json").total_length == pytest.approx(original.total_length)


def test_ridges_keep_their_points_when_pickled(fork):
    ridges = tubula.ridges(fork)
    copy = pickle.loads(pickle.dumps(ridges))
    copy.save("out")
    table = pandas.read_csv("out/ridge_points.csv")
    np.testing.assert_allclose(copy.points.position, table[["x", "y", "z"]], atol=1e-6)
    np.testing.assert_allclose(copy.points.radius, table["radius"], atol=1e-6)
    assert copy.ridge_voxels == len(table) > 0


def test_save_replaces_only_with_force(analysis):
    analysis.save("out")
    with pytest.raises(FileExistsError, match="force=True"):
        analysis.save("out")
    analysis.save("out", force=True, report=False)
    assert "report.html" not in contents("out")


def test_save_spares_the_files_that_the_analysis_was_made_from(
    fork: tubula.Image, analysis: tubula.Analysis
) -> None:
    analysis.save("out")
    before, mask = contents("out"), "out/mask.nii.gz"
    for result in (
        tubula.graph(mask),
        tubula.graph(tubula.read(mask, spacing=1).crop(np.s_[1:, :, :])),
        tubula.analyze(fork, within=mask),
        tubula.ridges(mask),
    ):
        with pytest.raises(tubula.UsageError, match="one of this run's inputs"):
            result.save("out", force=True)
    assert contents("out") == before


def test_save_spares_the_users_files(analysis: tubula.Analysis) -> None:
    Path("out").mkdir()
    for name in ("mask.png", "mask.nii.gz"):
        Path("out", name).write_text("mine")
    with pytest.raises(tubula.UsageError, match="not even force=True"):
        analysis.save("out", force=True)
    assert contents("out") == {"mask.png": b"mine", "mask.nii.gz": b"mine"}
    Path("out/mask.nii.gz").unlink()
    analysis.save("out")
    tubula.load("out").save("out", force=True)
    assert contents("out")["mask.png"] == b"mine"


def test_a_summary_of_version_1_opens_and_its_path_is_not_copied(analysis: tubula.Analysis) -> None:
    analysis.save("old")
    source = {"input": "../Doe_Jane/ct.nii", "fingerprint": "0" * 16}
    Path("old/summary.json").write_text(json.dumps(analysis.summary | {"version": 1, "source": source}))
    tubula.load("old").save("copy")
    assert tubula.load("copy").summary == analysis.summary | {"version": 1}


def test_a_damaged_result_is_an_input_error(analysis):
    analysis.save("out")
    Path("out/branches.csv").write_text("id\n0\n")
    with pytest.raises(tubula.InputError, match="damaged"):
        tubula.load("out").to_pandas()
    with pytest.raises(tubula.InputError, match="no result folder"):
        tubula.load(".")


@pytest.mark.parametrize("ending", ["vtp", "mrk.json", "swc", "graphml"])
def test_a_graph_is_exported_as_by_convert(analysis, ending):
    tubula.write(analysis, "graph.json")
    tubula.write(tubula.read_graph("graph.json"), f"written.{ending}")
    assert tubula.convert("graph.json", f"converted.{ending}")["branches"] == 3
    assert Path(f"written.{ending}").read_bytes() == Path(f"converted.{ending}").read_bytes()


def test_a_notebook_shows_pictures_and_a_table(fork, analysis):
    page = analysis._repr_html_()
    assert page.count("<tr>") == 4
    Path("overview.png").write_bytes(base64.b64decode(re.search('base64,([^"]+)', page)[1]))
    np.testing.assert_array_equal(Image.open("overview.png"), analysis.overview)
    Path("image.png").write_bytes(fork._repr_png_())
    assert np.ptp(Image.open("image.png")) > 200
