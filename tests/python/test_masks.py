"""The `mask`, `label` and `names` keywords."""

from pathlib import Path

import numpy as np
import pytest

import tubula

Z, Y, X = np.mgrid[:15, :21, :61]
DEPTH = 3.5 - np.sqrt((X - X.clip(8, 52)) ** 2 + (Y - 10.2) ** 2 + (Z - 7.1) ** 2)
LABELS = np.where(X <= 20, 1, 2) * (DEPTH > 0)
SCAN = 100 + 300 * np.clip(DEPTH + 0.5, 0, 1)


def names_in(analysis: tubula.Analysis) -> dict[int | None, str | None]:
    return {branch.label: branch.name for branch in analysis.branches}


def test_names_are_a_dictionary_either_way_round_or_a_file() -> None:
    Path("names.tsv").write_text("stem\t1\ntip\t2\n")
    for names in (
        {1: "stem", np.int16(2): "tip"},
        {"stem": 1, "tip": 2},
        {"1": "stem", "2": "tip"},
        "names.tsv",
    ):
        assert names_in(tubula.graph(LABELS, names=names)) == {1: "stem", 2: "tip"}
    assert names_in(tubula.analyze(SCAN, mask=LABELS, names="names.tsv")) == {1: "stem", 2: "tip"}


def test_a_segmentation_brings_its_names() -> None:
    tubula.write(LABELS.astype(np.uint8), "a.seg.nrrd", spacing=1)
    expected = {1: "Label 1", 2: "Label 2"}
    assert (
        names_in(tubula.graph("a.seg.nrrd")) == names_in(tubula.graph(tubula.read("a.seg.nrrd"))) == expected
    )
    assert names_in(tubula.analyze(SCAN, spacing=1, mask="a.seg.nrrd")) == expected


def test_labels_are_picked_by_name() -> None:
    tubula.write(LABELS.astype(np.uint8), "a.seg.nrrd", spacing=1)
    assert names_in(tubula.graph("a.seg.nrrd", label="label 2")) == {2: "Label 2"}
    assert set(names_in(tubula.graph(LABELS, names={2: "tip"}, label=[1, "tip"]))) == {1, 2}
    assert tubula.mesh("a.seg.nrrd", label="Label 1").volume == tubula.mesh("a.seg.nrrd", label=1).volume
    with pytest.raises(tubula.UsageError, match=r"1 \(Label 1\), 2"):
        tubula.analyze(SCAN, spacing=1, within="a.seg.nrrd", label="vein")


def test_a_result_keeps_what_the_reader_noticed() -> None:
    Path("patient").mkdir()
    for z, plane in enumerate(LABELS.astype(np.uint8)):
        tubula.write(plane, f"patient/{z}.png")
    with pytest.warns(tubula.TubulaWarning, match="stacked 15") as told:
        analysis = tubula.graph("patient")
    assert len(told) == 1
    assert analysis.warnings == ["the input: stacked 15 pictures as slices, in the order of their numbers"]


def test_a_scan_is_cut_where_the_labels_of_its_mask_change() -> None:
    lengths = sorted(branch.length for branch in tubula.analyze(SCAN, mask=LABELS).branches)
    assert lengths == pytest.approx([12.5, 31.5], abs=1)


def test_probabilities_are_cut_at_one_half() -> None:
    with pytest.warns(tubula.TubulaWarning, match="wall at 0.5"):
        analysis = tubula.graph(1 / (1 + np.exp(-3 * DEPTH)))
    np.testing.assert_array_equal(analysis.mask, DEPTH > 0)


def test_what_cannot_be_meant_is_refused() -> None:
    with pytest.raises(tubula.UsageError, match="whole number and a name"):
        tubula.graph(LABELS, names={1.5: "stem"})
    with pytest.raises(tubula.UsageError, match="give both"):
        tubula.analyze(SCAN, names={1: "stem"})
    with pytest.raises(tubula.InputError, match="inverted"):
        tubula.graph(LABELS == 0)


def test_a_dictionary_of_roots_parts_the_trees(tmp_path):
    z, y, x = np.mgrid[:34, :60, :80]
    artery = (np.hypot(y - 30, z - 15) < 3.2) & (abs(x - 40) < 36)
    vein = (np.hypot(x - 40, z - 19) < 2.6) & (abs(y - 30) < 28)
    result = tubula.graph(artery | vein, spacing=1, roots={"artery": (5, 30, 15), "vein": (40, 3, 19)})
    result.save(tmp_path / "result")
    for copy in (result, tubula.load(tmp_path / "result")):
        assert {(branch.label, branch.name) for branch in copy.branches} == {(1, "artery"), (2, "vein")}
        assert np.asarray(copy.label_volume)[[15, 19], [30, 10], [10, 40]].tolist() == [1, 2]
        with pytest.raises(AttributeError, match="liver and lung presets"):
            _ = copy.organ
