"""Labels and names, from a mask to the tables."""

import csv
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

from conftest import Program
from images import load, save
from segmentations import DEPTH, ROD, STEM, TIP, write_dicom_segmentation, write_slicer


def lengths(table: str = "labels") -> dict[tuple[str, str], float]:
    with Path(f"out/{table}.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    sums = {(row["label"], row["name"]): 0.0 for row in rows}
    for row in rows:
        sums[row["label"], row["name"]] += float(row["length"])
    return sums


@pytest.mark.parametrize(
    "words",
    [
        "graph labels.nii --names names.csv",
        "graph one.seg.nrrd",
        "graph two.seg.nrrd",
        "graph seg.dcm",
        "analyze scan.nii --mask labels.nii --names names.csv",
        "analyze scan.nii --mask seg.dcm",
    ],
)
def test_each_segment_has_its_name_and_length(tubula: Program, words: str) -> None:
    save((100 + 300 * np.clip(DEPTH + 0.5, 0, 1)).astype(np.int16), "scan.nii")
    save((STEM + 2 * TIP).astype(np.uint8), "labels.nii")
    Path("names.csv").write_text("label;name\n1;stem, left\n2;tip\n")
    write_slicer("one.seg.nrrd", [{"stem, left": STEM, "tip": TIP}])
    write_slicer("two.seg.nrrd", [{"stem, left": STEM}, {"tip": TIP}])
    write_dicom_segmentation("seg.dcm", {"stem, left": STEM, "tip": TIP})
    tubula(*words.split(), "-o", "out")
    expected = pytest.approx({("1", "stem, left"): 12.5, ("2", "tip"): 31.5}, abs=1)
    assert lengths("branches") == expected
    assert lengths() == expected


def test_given_names_go_over_the_files_own(tubula: Program) -> None:
    write_slicer("a.seg.nrrd", [{"stem": STEM, "tip": TIP}])
    Path("dataset.json").write_text('{"labels": {"background": 0, "end": 2}}')
    tubula("graph", "a.seg.nrrd", "-o", "out", "--names", "dataset.json")
    assert set(lengths()) == {("1", "stem"), ("2", "end")}


@pytest.mark.parametrize("mask", ["two.seg.nrrd", "seg.dcm"])
def test_segments_are_picked_by_name(tubula: Program, mask: str) -> None:
    write_slicer("two.seg.nrrd", [{"stem": STEM}, {"Left tip": TIP}])
    write_dicom_segmentation("seg.dcm", {"stem": STEM, "Left tip": TIP})
    save((100 + 300 * np.clip(DEPTH + 0.5, 0, 1)).astype(np.int16), "scan.nii")
    tubula("graph", mask, "-o", "out", "--label", "left TIP")
    assert set(lengths()) == {("2", "Left tip")}
    tubula("analyze", "scan.nii", "--mask", mask, "-o", "out", "--force", "--label", "1,Left tip")
    assert set(lengths()) == {("1", "stem"), ("2", "Left tip")}
    for words, field in [
        (["mesh", mask, "a.stl"], "volume"),
        (["analyze", "scan.nii", "--within", mask, "-o", "out"], "total_length"),
    ]:
        sizes = [tubula(*words, "--force", "--label", label)[field] for label in ("Left tip", 2, 1)]
        assert sizes[0] == sizes[1] != sizes[2]
    assert "1 (stem), 2 (Left tip)" in tubula.fails(2, "graph", mask, "-o", "other", "--label", "vein")


def test_a_name_is_sought_in_each_input_of_a_cohort(tubula: Program) -> None:
    write_slicer("a.seg.nrrd", [{"stem": STEM, "tip": TIP}])
    write_slicer("b.seg.nrrd", [{"tip": TIP, "stem": STEM}])
    tubula("graph", "a.seg.nrrd", "b.seg.nrrd", "-o", "out", "--label", "tip")
    assert lengths("a.seg/labels")["2", "tip"] == lengths("b.seg/labels")["1", "tip"]
    tubula("graph", "a.seg.nrrd", "b.seg.nrrd", "-o", "out", "--label", "stem", "--resume")
    assert set(lengths("a.seg/labels")) == {("1", "stem")}


@pytest.mark.parametrize(
    ("words", "start", "folder"),
    [
        ("graph patient", "the input", "out"),
        ("ridges patient", "the input", "out"),
        ("graph patient scan.nii --label 1", "the input", "out/patient"),
        ("analyze scan.nii --mask patient", "the mask", "out"),
    ],
)
def test_what_a_reader_noticed_reaches_the_summary(
    tubula: Program, words: str, start: str, folder: str
) -> None:
    Path("patient").mkdir()
    write_dicom_segmentation("patient/name.dcm", {"rod": ROD, "tip": TIP})
    save(ROD.astype(np.uint8), "scan.nii")
    said = tubula.run(*words.split(), "-o", "out").stderr
    summary = Path(folder, "summary.json").read_text()
    assert json.loads(summary)["warnings"][0].startswith(f"{start}: its segments overlap")
    assert "patient" not in summary
    assert said.count("segments overlap") == 1


def test_a_binary_mask_has_a_label_once_it_is_picked(tubula: Program) -> None:
    save(ROD.astype(np.uint8), "rod.nii")
    for options, label in (([], ""), (["--label", "1"], "1")):
        tubula("graph", "rod.nii", "-o", "out", "--force", *options)
        assert set(lengths("branches")) == {(label, "")}


def test_the_segments_of_a_circle_of_willis_add_up(tubula: Program, data: Callable[[str], Path]) -> None:
    path = data("masks-topcow/topcow_mr_roi_003.nii.gz")
    labels = load(path)
    save(labels, "labels.nii")
    save((labels > 0).astype(np.uint8), "whole.nii")
    tubula("graph", "labels.nii", "-o", "out")
    assert {int(label) for label, _ in lengths()} == set(range(1, 13))
    assert sum(lengths().values()) == pytest.approx(
        tubula("graph", "whole.nii", "-o", "whole")["total_length"], abs=0.01
    )


def test_a_drawing_of_the_fundus_has_arteries_and_veins(tubula: Program, data: Callable[[str], Path]) -> None:
    tubula("graph", data("fundus-avrdb/av/IM000135.png"), "-o", "out", "--no-report")
    assert 0.4 < lengths()["1", "artery"] / lengths()["2", "vein"] < 2.5
