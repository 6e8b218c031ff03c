"""`edit`, `graph` on a graph, and the records that labels, sections and sacs add."""

import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import pytest

import tubula


def test_an_edit_is_the_commands_from_any_source(
    analysis: tubula.Analysis, command: Callable[..., Any]
) -> None:
    analysis.save("first")
    point = analysis.branches[1].points[8]
    command(
        "edit",
        "first",
        "-o",
        "expected",
        "--delete",
        0,
        "--name",
        "2=left",
        f"--split={','.join(map(str, point))}",
    )
    for source in (analysis, tubula.load("first"), "first", Path("first/graph.json")):
        edited = tubula.edit(source, delete=np.int64(0), names={2: "left"}, split=point)
        edited.save("out", force=True)
        for name in ("graph.json", "branches.csv", "labels.csv", "overview.png"):
            assert Path("out", name).read_bytes() == Path("expected", name).read_bytes()
        assert edited.mask.array.sum() < analysis.mask.array.sum()
    assert [node.kind for node in edited.nodes].count("border") == 2
    assert len(tubula.edit(edited, join=[(0, 1), (0, 2)]).branches) == 1
    assert len(analysis.branches) == 3


def test_a_graph_is_measured_again(analysis: tubula.Analysis) -> None:
    tip = next(node for node in reversed(analysis.nodes) if node.kind == "end")
    rooted = tubula.graph(analysis, roots=tip.position)
    assert rooted.summary["root_nodes"] == [tip.id] != analysis.summary["root_nodes"]
    tubula.write(rooted, "moved.json")
    alone = tubula.graph("moved.json")
    for graph in (alone, tubula.read_graph("moved.json"), pickle.loads(pickle.dumps(alone))):
        pandas.testing.assert_frame_equal(graph.to_pandas(), rooted.to_pandas())
    assert alone.summary["density"] == analysis.summary["density"]
    assert not hasattr(alone, "mask")


def test_the_result_that_was_edited_is_spared(analysis: tubula.Analysis) -> None:
    analysis.save("out")
    for source in ("out", tubula.load("out")):
        with pytest.raises(tubula.UsageError, match="one of this run's inputs"):
            tubula.edit(source, delete=[0]).save("out", force=True)


@pytest.mark.parametrize("name", ["=1+1", "'-x", 'a,"b"\r\nc', "Aorte thoracique é\u2028"])
def test_a_name_comes_back_as_it_was_given(analysis: tubula.Analysis, name: str) -> None:
    tubula.edit(analysis, names={1: name}).save("out")
    loaded = tubula.load("out")
    assert [branch.name for branch in loaded.branches] == [None, name, None]
    assert loaded.to_pandas()["name"][1] == loaded.labels[1].name == name


def test_labels_widths_and_sacs_survive_pickling(analysis: tubula.Analysis) -> None:
    tubula.write(analysis, "graph.json")
    saved = json.loads(Path("graph.json").read_text())
    for branch in saved["branches"]:
        branch["min_diameters"] = branch["max_diameters"] = None
    middle = saved["branches"][1]
    widths = np.arange(len(middle["radii"]))
    middle |= {"label": 0, "min_diameters": widths.tolist(), "max_diameters": (2 * widths).tolist()}
    sizes = {"diameter": 4, "neck": 2, "height": 3, "volume": 30, "confidence": 0.75}
    saved["sacs"] = [{"base": middle["points"][5], "centre": [1, 2, 3], **sizes}]
    Path("graph.json").write_text(json.dumps(saved))
    graph = pickle.loads(pickle.dumps(tubula.read_graph("graph.json")))
    assert [branch.label for branch in graph.branches] == [None, 0, None]
    assert graph.branches[2].min_diameters is None
    np.testing.assert_array_equal(graph.branches[1].max_diameters, 2 * widths)
    np.testing.assert_array_equal(graph.sections.min_diameter[graph.sections.branch == 1], widths)
    assert np.isnan(graph.sections.min_diameter[0])
    (sac,) = graph.sacs
    assert (sac.centre.tolist(), {name: getattr(sac, name) for name in sizes}) == ([1, 2, 3], sizes)


def test_a_folder_without_the_later_tables_and_columns_opens(analysis: tubula.Analysis) -> None:
    analysis.save("old")
    for name in ("sections", "findings", "labels"):
        Path(f"old/{name}.csv").unlink()
    table = Path("old/branches.csv")
    table.write_text("".join(line.rsplit(",", 2)[0] + "\n" for line in table.read_text().splitlines()))
    old = tubula.load("old")
    assert {(branch.label, branch.name) for branch in old.branches} == {(None, None)}
    assert old.labels[0].length == pytest.approx(old.total_length)
    assert len(old.sections.area) == sum(len(branch.points) for branch in old.branches)


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"delete": 1.5}, "ids of branches"),
        ({"delete": 3}, "no branch 3"),
        ({"join": (0, 1, 2)}, "pairs of ids"),
        ({"split": (1, 2)}, "give X, Y, Z"),
        ({"path": (1, 2, 3)}, "^path needs two points"),
    ],
)
def test_a_mistake_is_named(analysis: tubula.Analysis, edits: dict[str, Any], cause: str) -> None:
    with pytest.raises(tubula.UsageError, match=cause):
        tubula.edit(analysis, **edits)
