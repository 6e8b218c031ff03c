"""`analyze --preset liver`, as its users call it."""

import numpy as np
import pandas
import pytest
import SimpleITK as sitk
from scipy import ndimage

from images import load, save

LIVER = ["analyze", "scan.nii", "--preset", "liver", "--within", "organ.nii"]


@pytest.fixture
def organ(tubula):
    """Writes a box of tissue that holds one vessel, and returns its mask."""
    z, y, x = np.mgrid[:30, :44, :70]
    inside = (abs(z - 16) < 12) & (abs(y - 24) < 16) & (abs(x - 40) < 26)
    vessel = np.hypot(z - 15, y - 22) < 3
    noise = np.random.default_rng(0).normal(0, 10, z.shape)
    save((np.where(inside, 100, -80) + 70 * vessel + noise).astype(np.int16), "scan.nii")
    save(inside.astype(np.uint8), "organ.nii")
    return inside


def test_the_mask_may_be_stored_in_any_way(tubula, organ):
    report = tubula(*LIVER, "-o", "plain")
    assert report["branches"] == 1
    assert report["examined"] == organ.sum()
    assert not load("plain/mask.nii.gz")[~organ].any()
    turned = sitk.DICOMOrient(sitk.ReadImage("organ.nii") * 255, "IRA")
    sitk.WriteImage(turned, "organ.nii")
    tubula(*LIVER, "-o", "turned")
    np.testing.assert_array_equal(load("turned/mask.nii.gz"), load("plain/mask.nii.gz"))


@pytest.mark.usefixtures("organ")
def test_thresholds_are_honoured(tubula):
    assert tubula(*LIVER, "-o", "faint", "--high-contrast", "90")["branches"] == 0
    assert tubula(*LIVER, "-o", "bright", "--ceiling", "130")["branches"] == 0
    settings = tubula(*LIVER, "-o", "given", "--low-contrast", "20", "--ceiling", "300")["settings"]
    assert (settings["preset"], settings["low_contrast"], settings["ceiling"]) == ("liver", 20, 300)


def test_what_does_not_apply_is_refused(tubula, organ):
    assert "--within" in tubula.fails(3, *LIVER[:4], "-o", "out")
    assert "--sigmas" in tubula.fails(2, *LIVER, "-o", "out", "--sigmas", "2")
    assert "--floor" in tubula.fails(2, *LIVER, "-o", "out", "--floor", "2")
    save(np.zeros(organ.shape, np.uint8), "organ.nii")
    assert "zero everywhere" in tubula.fails(3, *LIVER, "-o", "out")


def test_a_single_slice_gets_a_warning(tubula, organ):
    assert "single slice" not in tubula.run(*LIVER, "-o", "whole").stderr
    save(load("scan.nii")[15], "scan.nii")
    save(organ[15].astype(np.uint8), "organ.nii")
    assert "single slice" in tubula.run(*LIVER, "-o", "slice").stderr


def dice(ours, truth):
    return 2 * (ours & truth).sum() / (ours.sum() + truth.sum())


@pytest.mark.parametrize("is_given", [False, True])
def test_a_real_liver_has_its_organ_its_two_trees_and_territories(tubula, data, is_given):
    case = data("liver-ircad-17")
    paths = [case / f"masks/{name}.nii.gz" for name in ("liver", "portalvein", "venoussystem")]
    liver, portal, venous = (load(path) > 0 for path in paths)
    within = ["--within", paths[0]] if is_given else []
    report = tubula("analyze", case / "PATIENT_DICOM", "--preset", "liver", *within, "-o", "out")
    organ, labels = load("out/organ.nii.gz") > 0, load("out/labels.nii.gz")
    assert dice(organ, liver) > (0.999 if is_given else 0.9)
    assert dice((load("out/mask.nii.gz") > 0) & liver, (portal | venous) & liver) > 0.66
    assert report["components"] <= 12
    for label, tree in enumerate((portal, venous), 1):
        assert (labels[tree & (labels > 0)] == label).mean() > 0.9
        assert (labels[tree & ~liver] == label).sum() > 5000, "its trunk"

    territories, table = load("out/territories.nii.gz"), pandas.read_csv("out/territories.csv")
    np.testing.assert_array_equal(territories > 0, organ)
    shares = np.bincount(territories[organ])[table["territory"]] / organ.sum()
    np.testing.assert_allclose(table["percent"], 100 * shares, atol=0.01)
    assert table["volume"].sum() == pytest.approx(report["liver"]["volume"], rel=1e-4)
    assert tubula("graph", "out/graph.json", "-o", "again")["liver"] == report["liver"]


@pytest.mark.parametrize("change", ["noise", "fat", "bright tumour"])
def test_an_altered_liver_keeps_its_organ_and_its_two_trees(tubula, data, change):
    case = data("liver-ircad-17")
    liver, portal, venous = (
        load(case / f"masks/{name}.nii.gz") > 0 for name in ("liver", "portalvein", "venoussystem")
    )
    tubula("convert", case / "PATIENT_DICOM", "plain.nii")
    scan = sitk.ReadImage("plain.nii")
    values = sitk.GetArrayFromImage(scan).astype(np.float32)
    if change == "noise":
        values += 20 * np.random.default_rng(0).standard_normal(values.shape, np.float32)
    elif change == "fat":
        values -= 45 * ndimage.gaussian_filter((liver & ~portal & ~venous).astype(np.float32), 1)
    else:
        spacing = scan.GetSpacing()[::-1]
        depths = ndimage.distance_transform_edt(liver[::2, ::4, ::4], np.multiply(spacing, (2, 4, 4)))
        centre = np.multiply(np.unravel_index(depths.argmax(), depths.shape), (2, 4, 4))
        axes = zip(np.ogrid[tuple(map(slice, values.shape))], centre, spacing, strict=True)
        values[sum(((at - middle) * step) ** 2 for at, middle, step in axes) < 35**2] = 150
    altered = sitk.GetImageFromArray(values.astype(np.int16))
    altered.CopyInformation(scan)
    sitk.WriteImage(altered, "altered.nii")
    tubula("analyze", "altered.nii", "--preset", "liver", "-o", "out")
    assert dice(load("out/organ.nii.gz") > 0, liver) > 0.9
    labels = load("out/labels.nii.gz")
    # The tumour cuts vessels off from their trees, so only the trunks are judged.
    judged = (labels > 0) & (~liver if change == "bright tumour" else liver)
    for label, tree in enumerate((portal, venous), 1):
        assert (labels[tree & judged] == label).mean() > 0.9


@pytest.mark.parametrize("name", ["007", "015"])
def test_thick_slices_keep_the_portal_tree(tubula, data, name):
    scan = sitk.ReadImage(data(f"ct-tcia/liver-hcc-{name}.nii.gz"))
    sitk.WriteImage(sitk.BinShrink(scan, [1, 1, 2]), "thick.nii")
    liver = tubula("analyze", "thick.nii", "--preset", "liver", "-o", "out")["liver"]
    assert liver["portal_length"] > 0.25 * liver["hepatic_length"] > 0


def test_a_liver_without_contrast_agent_is_refused(tubula, data):
    chest = data("ct-tcia/chest-lidc-0009.nii.gz")
    assert "contrast agent" in tubula.fails(3, "analyze", chest, "--preset", "liver", "-o", "out")


def test_a_head_has_no_liver_and_no_lung(tubula, data):
    for organ in ("liver", "lung"):
        message = tubula.fails(3, "analyze", data("dicom-tilt-uneven/GE"), "--preset", organ, "-o", "out")
        assert f"shows no {organ}" in message
