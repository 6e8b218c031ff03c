"""`analyze` with default settings on public scans. These are skipped without the data."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk


def points_and_radii(folder):
    branches = json.loads(Path(folder, "graph.json").read_text())["branches"]
    return np.vstack([b["points"] for b in branches]), np.hstack([b["radii"] for b in branches])


def test_the_aorta_follows_vmtk(tubula, data):
    tubula("analyze", data("angio-vmtk-aorta/aorta.mha"), "-o", "out")
    points, radii = points_and_radii("out")
    vmtk = np.loadtxt(data("angio-vmtk-aorta/aorta-centerline.csv"), delimiter=",", skiprows=1)
    gaps = np.linalg.norm(vmtk[:, None, 1:4] * [-1, -1, 1] - points, axis=2)
    distances, ratios = gaps.min(axis=1), radii[gaps.argmin(axis=1)] / vmtk[:, 4]
    print(f"median distance {np.median(distances):.2f} mm, radius error {np.abs(ratios - 1).mean():.1%}")
    assert (distances < vmtk[:, 4]).all()
    assert np.median(distances) < 0.9
    assert np.abs(ratios - 1).mean() < 0.2


def test_vascusynth_reaches_its_dice(tubula, data):
    tubula("analyze", data("synthetic-vascusynth/patientIso.nii"), "-o", "out")
    dice = tubula("score", "out/mask.nii.gz", data("synthetic-vascusynth/gt.nii"))["mask"]["dice"]
    print(f"Dice {dice:.3f}")
    assert dice >= 0.8


@pytest.mark.parametrize("name", ["angio-niivue/chris_MRA.nii.gz", "angio-niivue/CT_AVM.nii.gz"])
def test_the_bright_voxels_of_a_cleaned_scan_are_covered(tubula, data, name):
    tubula("analyze", data(name), "-o", "out")
    scan, mask = (
        sitk.GetArrayFromImage(sitk.ReadImage(str(path))) for path in (data(name), "out/mask.nii.gz")
    )
    covered = mask[scan > 0.6 * scan.max()].mean()
    print(f"{covered:.1%} covered")
    assert covered > 0.85


def test_dense_bone_is_left_out_of_a_cta(tubula, data):
    path = data("angio-topcow-crops/example_input_dummy_cta.mha")
    assert tubula("analyze", path, "-o", "out")["total_length"] > 150
    scan, mask = (sitk.GetArrayFromImage(sitk.ReadImage(str(path))) for path in (path, "out/mask.nii.gz"))
    taken = mask[scan > 550].mean()
    print(f"{taken:.1%} of dense bone taken")
    assert taken < 0.05
