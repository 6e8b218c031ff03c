"""`analyze --preset lung`."""

import numpy as np
import pandas
import pytest
import SimpleITK as sitk
from scipy import ndimage

from images import load, save


@pytest.fixture
def lungs(tubula):
    """Writes a chest with a vessel of 1.1 mm radius in the right lung, and one of 2.5 mm in the left."""
    z, y, x = np.ogrid[-45:45, -60:60, -110:110]
    sides = ((z / 40) ** 4 + (y / 45) ** 4 + ((abs(x) - 55) / 40) ** 4 < 1) * np.where(x < 0, 1, 2)
    random = np.random.default_rng(0)
    body = np.where((y / 56) ** 6 + (x / 106) ** 6 < 1, 30, -1000)
    scan = np.where(sides > 0, -850 + 150 * np.sin(y / 15) * np.sin(x / 15) * np.sin(z / 15) ** 2, body)
    for centre, radius in ((-55, 1.1), (55, 2.5)):
        share = np.clip(radius + 0.5 - np.hypot(y - 0.2, x - centre - 0.3), 0, 1) * (abs(z) < 25)
        scan += share * (40 - scan)
    save((scan + random.normal(0, 10, scan.shape)).astype(np.int16), "chest.nii")
    save((sides > 0).astype(np.uint8), "lungs.nii")
    return sides


@pytest.mark.parametrize("options", [[], ["--within", "lungs.nii"]])
def test_each_side_has_its_volume_and_its_vessel(tubula, lungs, options):
    lung = tubula("analyze", "chest.nii", "--preset", "lung", *options, "-o", "out")["lung"]
    assert (load("out/organ.nii.gz") != lungs).sum() < 0.06 * (lungs > 0).sum()
    for label, (side, radius) in enumerate((("right", 1.1), ("left", 2.5)), 1):
        assert lung[side]["volume"] == pytest.approx((lungs == label).sum(), rel=0.06)
        assert lung[side]["tbv"] == pytest.approx(np.pi * radius**2 * 49, rel=0.2)
    assert lung["bv5"] == pytest.approx(lung["right"]["tbv"], rel=0.1)
    assert lung["left"]["bv10"] < 0.05 * lung["left"]["tbv"]
    assert tubula("graph", "out/graph.json", "-o", "again")["lung"] == lung


@pytest.mark.parametrize("blur", [0.6, 0.9])
def test_a_vessel_thinner_than_the_blur_keeps_its_area(tubula, blur):
    y, x = np.ogrid[-20:20:0.125, -40:40:0.125]
    radii = {-25: 0.75, 0: 0.9, 25: 1.4}
    blood = sum(np.hypot(y - 0.2, x - centre - 0.3) < radius for centre, radius in radii.items())
    section = ndimage.gaussian_filter(-850 + 890.0 * blood, 8 * blur)[::8, ::8]
    body = np.pad(np.pad(section, 16, constant_values=30), 12, constant_values=-1000)
    save((body + np.random.default_rng(0).normal(0, 8, (60, *body.shape))).astype(np.int16), "chest.nii")
    save(np.pad(np.ones((60, 34, 74), np.uint8), ((0, 0), (31, 31), (31, 31))), "lungs.nii")
    tubula("analyze", "chest.nii", "--preset", "lung", "--within", "lungs.nii", "-o", "out")
    found = sorted(pandas.read_csv("out/branches.csv")["mean_diameter"] / 2)
    assert found == pytest.approx(list(radii.values()), abs=0.08)


@pytest.mark.usefixtures("lungs")
def test_a_cohort_has_the_lungs_columns(tubula):
    save(load("chest.nii")[:, :, ::-1].copy(), "mirrored.nii")
    tubula("analyze", "chest.nii", "mirrored.nii", "--preset", "lung", "-o", "study")
    table = pandas.read_csv("study/cohort.csv")
    assert table["lung_left_tbv"][0] == pytest.approx(table["lung_right_tbv"][1], rel=0.02)
    assert "liver_volume" not in table


@pytest.mark.parametrize("name", ["ct-tcia/chest-lidc-0009.nii.gz", "chest-ricord/dicom"])
def test_real_lungs_lie_on_their_sides_and_hold_their_vessels(tubula, data, name):
    lung = tubula("analyze", data(name), "--preset", "lung", "-o", "out")["lung"]
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.ComputePerimeterOff()
    shapes.Execute(sitk.ReadImage("out/organ.nii.gz"))
    assert 100 < shapes.GetCentroid(2)[0] - shapes.GetCentroid(1)[0] < 190
    assert 0.8 < lung["right"]["volume"] / lung["left"]["volume"] < 1.5
    assert 0.02 < lung["tbv"] / lung["volume"] < 0.08
    assert not load("out/mask.nii.gz")[load("out/organ.nii.gz") == 0].any()


def test_a_missing_lung_is_told_of(tubula, lungs):
    save(np.where(lungs == 2, 30, load("chest.nii")).astype(np.int16), "one.nii")
    report = tubula("analyze", "one.nii", "--preset", "lung", "-o", "out")
    assert report["lung"]["left"]["volume"] == 0
    assert any("no left lung" in warning for warning in report["warnings"])


@pytest.mark.usefixtures("lungs")
def test_a_scan_that_ends_within_the_lungs_is_told_of(tubula):
    save(load("chest.nii")[25:], "cut.nii")
    for name, is_cut in (("chest", False), ("cut", True)):
        warnings = tubula("analyze", f"{name}.nii", "--preset", "lung", "-o", name)["warnings"]
        assert any("ends within the lungs" in warning for warning in warnings) == is_cut


@pytest.mark.usefixtures("lungs")
def test_thick_slices_are_told_of(tubula):
    save(load("chest.nii")[::5].copy(), "thick.nii")
    report = tubula("analyze", "thick.nii", "--spacing", "1,1,5", "--preset", "lung", "-o", "out")
    assert any("slices 5 mm apart" in warning for warning in report["warnings"])


def test_dense_ground_glass_is_lung_and_keeps_its_vessel(tubula, lungs):
    scan = load("chest.nii").astype(float)
    z = np.arange(len(scan))[:, None, None]
    is_dense = (lungs == 2) & (z < 50)
    scan[is_dense] += (40 - scan[is_dense]) * 0.6
    save(scan.astype(np.int16), "dense.nii")
    left = tubula("analyze", "dense.nii", "--preset", "lung", "-o", "out")["lung"]["left"]
    assert left["volume"] == pytest.approx((lungs == 2).sum(), rel=0.1)
    assert left["tbv"] == pytest.approx(np.pi * 2.5**2 * 49, rel=0.3)


def test_a_pneumothorax_is_told_of(tubula, lungs):
    y = np.arange(lungs.shape[1])[:, None]
    save(np.where((lungs == 1) & (y < 40), -1000, load("chest.nii")).astype(np.int16), "air.nii")
    for name, has_air in (("chest", False), ("air", True)):
        warnings = tubula("analyze", f"{name}.nii", "--preset", "lung", "-o", name)["warnings"]
        assert any("pneumothorax" in warning for warning in warnings) == has_air


def test_an_airless_lobe_with_open_bronchi_is_told_of(tubula, data):
    scan = sitk.ReadImage(data("ct-tcia/chest-lidc-0009.nii.gz"))
    sitk.WriteImage(scan, "plain.nii")
    assert tubula("analyze", "plain.nii", "--preset", "lung", "-o", "plain")["warnings"] == []
    values, is_solid = sitk.GetArrayFromImage(scan), load("plain/organ.nii.gz") == 1
    is_solid[np.nonzero(is_solid.any((1, 2)))[0].mean().astype(int) :] = False
    solid = sitk.GetImageFromArray(np.where(is_solid, np.maximum(values, 30), values))
    solid.CopyInformation(scan)
    sitk.WriteImage(solid, "solid.nii")
    warnings = tubula("analyze", "solid.nii", "--preset", "lung", "-o", "solid")["warnings"]
    assert any("airless tissue" in warning for warning in warnings)
