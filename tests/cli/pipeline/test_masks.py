"""What the commands make of the masks that users have."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy import ndimage

from conftest import Program
from images import load, save
from segmentations import DEPTH, ROD, STEM, TIP, X, Z, write_dicom_segmentation, write_slicer


@pytest.fixture
def files(tubula: Program) -> None:
    save(ROD.astype(np.uint8), "rod.nii")
    save((STEM + 2 * TIP).astype(np.uint8), "labels.nii")
    save((100 + 300 * np.clip(DEPTH + 0.5, 0, 1)).astype(np.int16), "scan.nii")
    Path("names.csv").write_text("1,stem\n2,tip\n")


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("top", [1, 255])
def test_a_resampled_mask_has_its_own_diameter(tubula: Program, order: int, top: int) -> None:
    save(ndimage.shift(ROD * np.float32(top), 0.4, order=order), "mask.nii")
    report = tubula("graph", "mask.nii", "-o", "out")
    assert (report["branches"], report["mean_diameter"]) == (1, pytest.approx(7, abs=0.2))
    assert f"the wall at {top / 2}" in report["warnings"][0]


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_jpeg_is_the_mask_that_was_saved(tubula: Program, mode: str) -> None:
    Image.fromarray(ROD[7]).convert(mode).save("mask.jpg", quality=70)
    assert tubula("graph", "mask.jpg", "-o", "out")["branches"] == 1
    np.testing.assert_array_equal(load("out/mask.png") > 0, ROD[7])


@pytest.mark.usefixtures("files")
def test_a_scan_or_an_inverted_mask_is_refused(tubula: Program) -> None:
    save((~ROD).astype(np.uint8), "inverted.nii")
    assert "looks like a scan" in tubula.fails(3, "graph", "scan.nii", "-o", "out")
    for command in (["graph"], ["analyze", "scan.nii", "--mask"]):
        assert "--label 0" in tubula.fails(3, *command, "inverted.nii", "-o", "out")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("command", ["thin {}.nii {}.mha", "mesh {}.nii {}.stl"])
def test_other_commands_take_the_half_level_too(tubula: Program, command: str) -> None:
    save(1 / (1 + np.exp(-3 * DEPTH)), "soft.nii")
    for name in ("rod", "soft"):
        tubula(*command.format(name, name).split())
    assert Path("soft" + command[-4:]).read_bytes() == Path("rod" + command[-4:]).read_bytes()
    assert tubula("score", "soft.nii", "rod.nii")["mask"]["dice"] == 1


@pytest.mark.usefixtures("files")
def test_a_region_with_a_background_of_one_may_be_smaller_than_its_scan(tubula: Program) -> None:
    region = sitk.GetImageFromArray((1 + (X < 11)).astype(np.uint8))
    sitk.WriteImage(region[1:50], "region.nii")
    assert tubula("analyze", "scan.nii", "--within", "region.nii", "-o", "out")["examined"] == 10 * 21 * 15


def test_the_layers_of_a_slicer_segmentation_become_one_label_map(tubula: Program) -> None:
    organ = (DEPTH > -3) & (X < 40)
    write_slicer("a.seg.nrrd", [{"stem": STEM, "tip": TIP}, {"organ": organ}])
    assert f"overlap in {(organ & ROD).sum()} voxels" in tubula.run("convert", "a.seg.nrrd", "all.mha").stderr
    np.testing.assert_array_equal(load("all.mha"), np.select([STEM, TIP, organ], [1, 2, 3]))
    tubula("convert", "a.seg.nrrd", "one.mha", "--frame", 1)
    np.testing.assert_array_equal(load("one.mha"), organ)


@pytest.mark.parametrize("bits", [1, 8])
def test_a_dicom_segmentation_is_a_label_map(tubula: Program, bits: int) -> None:
    plate = Z == 13
    write_dicom_segmentation("a.dcm", {"stem": STEM, "tip": TIP, "plate": plate}, bits)
    tubula("convert", "a.dcm", "a.mha")
    np.testing.assert_array_equal(load("a.mha"), np.select([STEM, TIP, plate], [1, 2, 3])[3:15])
    image = sitk.ReadImage("a.mha")
    assert (image.GetOrigin(), image.GetSpacing()) == ((0, 0, 3), (1, 1, 1))


@pytest.mark.usefixtures("files")
def test_the_names_count_for_resume_and_are_never_overwritten(tubula: Program) -> None:
    command = ["graph", "labels.nii", "-o", "out", "--resume", "--names"]
    tubula(*command, "names.csv")
    assert "done already" in tubula.run(*command, "names.csv").stderr
    Path("names.csv").write_text("1,trunk\n2,tip\n")
    assert "wrote 2 branches" in tubula.run(*command, "names.csv").stderr
    Path("out/branches.csv").write_text("1,root\n")
    assert "branches.csv" in tubula.fails(2, *command, "out/branches.csv", "--force")


@pytest.mark.usefixtures("files")
def test_a_cohort_finds_each_scans_mask(tubula: Program) -> None:
    Path("other.nii").write_bytes(Path("scan.nii").read_bytes())
    Path("labels.nii").rename("scan_mask.nii")
    Path("rod.nii").rename("other_mask.nii")
    command = ["analyze", "scan.nii", "other.nii", "-o", "out", "--resume"]
    tubula(*command, "--mask", "{dir}/{name}_mask.nii")
    for name, branches in (("scan", 2), ("other", 1)):
        summary = json.loads(Path("out", name, "summary.json").read_text())
        assert (summary["branches"], summary["settings"]["mask"]) == (branches, True)
    assert tubula(*command, "--mask", "{dir}/{name}_mask.nii")["skipped"] == 2
    assert tubula(*command, "--within", "{dir}/{name}_mask.nii")["skipped"] == 0


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("option", ["--within rod.nii", "--sigmas 1", "--denoise", "--preset liver"])
def test_options_that_seek_vessels_contradict_a_mask(tubula: Program, option: str) -> None:
    message = tubula.fails(2, "analyze", "scan.nii", "--mask", "rod.nii", "-o", "out", *option.split())
    assert option.split()[0] in message
    assert "--mask" in message


@pytest.mark.usefixtures("files")
def test_names_need_a_mask(tubula: Program) -> None:
    assert "--mask" in tubula.fails(2, "analyze", "scan.nii", "--names", "names.csv", "-o", "out")
