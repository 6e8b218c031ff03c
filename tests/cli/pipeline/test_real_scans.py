"""`analyze` with default settings on public scans. These are skipped without the data."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

CTA = "angio-topcow-crops/example_input_dummy_cta.mha"


def voxels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(str(path)))


def branches_of(folder):
    return json.loads(Path(folder, "graph.json").read_text())["branches"]


def points_and_radii(folder):
    branches = branches_of(folder)
    return np.vstack([b["points"] for b in branches]), np.hstack([b["radii"] for b in branches])


def pieces(mask):
    return ndimage.label(mask, np.ones((3, 3, 3)))


def test_the_aorta_follows_vmtk(tubula, data):
    report = tubula("analyze", data("angio-vmtk-aorta/aorta.mha"), "-o", "out")
    points, radii = points_and_radii("out")
    vmtk = np.loadtxt(data("angio-vmtk-aorta/aorta-centerline.csv"), delimiter=",", skiprows=1)
    gaps = np.linalg.norm(vmtk[:, None, 1:4] * [-1, -1, 1] - points, axis=2)
    distances, ratios = gaps.min(axis=1), radii[gaps.argmin(axis=1)] / vmtk[:, 4]
    print(f"median distance {np.median(distances):.2f} mm, radius error {np.abs(ratios - 1).mean():.1%}")
    assert (distances < vmtk[:, 4]).all()
    assert np.median(distances) < 0.9
    assert np.abs(ratios - 1).mean() < 0.2
    assert report["total_length"] < 2000


@pytest.mark.parametrize(
    ("image", "labels", "dice", "cl_dice"),
    [
        ("synthetic-vascusynth/patientIso.nii", "gt.nii", 0.85, 0.9),
        ("micro-tubenet-octa/image.nii.gz", "label.nii.gz", 0.65, 0.5),
        ("micro-vesselnn/burgess2014_lowerRes_hiSNR/image.nii.gz", "label.nii.gz", 0.8, 0.72),
        ("micro-vesselnn/poon2015_BBB_Leakage/image.nii.gz", "label.nii.gz", 0.65, 0.72),
    ],
)
def test_a_labelled_scan_reaches_its_dice(tubula, data, image, labels, dice, cl_dice):
    tubula("analyze", data(image), "-o", "out")
    score = tubula("score", "out/mask.nii.gz", data(image).with_name(labels))["mask"]
    assert score["dice"] >= dice
    assert score["cl_dice"] >= cl_dice


@pytest.mark.parametrize("name", ["angio-niivue/chris_MRA.nii.gz", "angio-niivue/CT_AVM.nii.gz"])
def test_a_cleaned_scan_gives_its_bright_voxels_and_no_background(tubula, data, name):
    tubula("analyze", data(name), "-o", "out")
    scan, mask = voxels(data(name)), voxels("out/mask.nii.gz") > 0
    assert mask[scan > 0.6 * scan.max()].mean() > 0.85
    assert (scan[mask] == 0).mean() < 0.05


@pytest.mark.parametrize("name", [CTA, "angio-avf/avf_float_32.nii.gz", "angio-niivue/chris_MRA.nii.gz"])
def test_mask_and_graph_have_the_same_pieces_and_volume(tubula, data, name):
    report = tubula("analyze", data(name), "-o", "out")
    mask = sitk.ReadImage("out/mask.nii.gz")
    assert pieces(sitk.GetArrayFromImage(mask))[1] == report["components"]
    volume = sitk.GetArrayFromImage(mask).sum() * np.prod(mask.GetSpacing())
    assert volume == pytest.approx(report["total_volume"], rel=0.1)


def test_a_head_cta_has_both_carotids_no_dense_bone_and_its_vein_apart(tubula, data):
    assert 200 < tubula("analyze", data(CTA), "-o", "out")["total_length"] < 290
    scan, mask = voxels(data(CTA)), voxels("out/mask.nii.gz")
    assert mask[scan > 550].mean() < 0.05
    # Where each carotid enters the lowest slices, in the left and the right half.
    assert mask[1, 10:45, :45].sum() > 50
    assert mask[1, 10:45, 45:].sum() > 50
    labels = pieces(mask)[0]
    vein, middle_cerebral, posterior = labels[14, 62, 67], labels[17, 42, 82], labels[9, 68, 62]
    assert 0 != vein != middle_cerebral == posterior


def test_a_pulmonary_angiogram_has_all_its_great_vessels_and_little_tissue(tubula, data):
    path = data("angio-pulmonary-ct/ct_cropped.nii.gz")
    tubula("analyze", path, "-o", "out")
    scan, mask = voxels(path), voxels("out/mask.nii.gz") > 0
    artery = voxels(path.with_name("pulmonary_artery.nii.gz")) > 0
    assert mask[artery].mean() > 0.95
    assert len(np.unique(pieces(mask)[0][artery & mask])) == 1
    ascending_aorta, stented_aorta, vein_of_injection = mask[85, 45, 52], mask[90, 90, 62], mask[85, 58, 35]
    assert ascending_aorta and stented_aorta and vein_of_injection
    soft_tissue = ndimage.binary_erosion((scan > -150) & (scan < 120))
    assert mask[soft_tissue].mean() < 0.02


def test_a_head_without_contrast_has_no_vessels(tubula, data):
    done = tubula.run("analyze", data("dicom-tilt-uneven/GE"), "-o", "out", "--json")
    assert json.loads(done.stdout)["total_length"] < 50
    assert "no contrast agent" in done.stderr
