"""`contour`, as its users call it."""

import numpy as np
import pytest
import SimpleITK as sitk

from images import load, oblique_image, save


@pytest.mark.parametrize("method", ["chan-vese", "snake"])
def test_two_balls_in_an_oblique_scan(tubula, method):
    z, y, x = np.mgrid[:16, :40, :100] * np.reshape([2, 0.75, 0.5], (3, 1, 1, 1))
    balls = [(x - centre) ** 2 + (y - 15) ** 2 + (z - 16) ** 2 < 49 for centre in (12, 36)]
    noise = np.random.default_rng(0).normal(0, 20, z.shape)
    image = oblique_image((100 + 200 * balls[0] - 90 * balls[1] + noise).astype(np.int16))
    sitk.WriteImage(image, "in.nii")
    point = ",".join(map(str, image.TransformIndexToPhysicalPoint((24, 20, 8))))
    report = tubula(
        "contour", "in.nii", "out.nii", "--method", method, f"--seed={point}", "--seed-voxel", "72,20,8"
    )
    mask, truth = load("out.nii") > 0, balls[0] | balls[1]
    assert 2 * (mask & truth).sum() / (mask.sum() + truth.sum()) > 0.95
    assert report["method"] == method
    assert report["voxels"] == mask.sum()
    assert [region["inside"] for region in report["regions"]] == pytest.approx([300, 10], abs=15)


def test_seeds_are_checked(tubula):
    save(np.full((20, 30), 9, np.uint8), "flat.png")
    assert "--seed" in tubula.fails(2, "contour", "flat.png", "out.png")
    assert "40,5" in tubula.fails(3, "contour", "flat.png", "out.png", "--seed", "40,5")
    assert "4,5 px has the value 9" in tubula.fails(3, "contour", "flat.png", "out.png", "--seed", "4,5")
    assert "--level" in tubula.fails(2, "contour", "flat.png", "out.png", "--seed", "4,5", "--level", "2")


@pytest.mark.parametrize("method", ["chan-vese", "snake"])
def test_a_seed_in_noise_is_named(tubula, method):
    _, y, x = np.mgrid[:24, :48, :48]
    noise = np.random.default_rng(0).normal(100, 10, x.shape)
    voxels = (noise + 100 * (np.hypot(x - 36, y - 36) < 4)).astype(np.int16)
    save(voxels, "in.nii")
    seeds = ("--seed-voxel", "36,36,12", "10,12,12")
    (warning,) = tubula("contour", "in.nii", "out.nii", "--method", method, *seeds)["warnings"]
    assert f"10,12,12 mm has the value {voxels[12, 12, 10]}, and its region hardly stands out" in warning
