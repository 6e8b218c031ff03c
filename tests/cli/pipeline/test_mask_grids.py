"""A mask on another grid than its image."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from images import load, oblique_image, save

ANALYZE = ["analyze", "scan.mha", "--no-report", "--force"]


@pytest.fixture
def organ(tubula):
    """Writes a scan of two tubes, and returns a mask around a part of one."""
    z, y, x = np.mgrid[:12, :48, :64]
    tubes = sum(300 * np.exp(-((0.75 * (y - at)) ** 2 + (2 * (z - 6)) ** 2) / 8) for at in (12, 36))
    sitk.WriteImage(oblique_image(tubes.astype(np.int16)), "scan.mha")
    mask = oblique_image(7 * ((x >= 8) & (x < 48) & (y >= 2) & (y < 24)).astype(np.uint8))
    sitk.WriteImage(mask, "organ.mha")
    return mask


def result(tubula, mask, *options):
    report = tubula(*ANALYZE, "--within", mask, "-o", "out", *options)
    return report["warnings"], (report["examined"], Path("out/branches.csv").read_text())


def resampled(image, spacing, turn=0.0):
    size = [
        int(n * old / new) for n, old, new in zip(image.GetSize(), image.GetSpacing(), spacing, strict=True)
    ]
    direction = np.reshape(image.GetDirection(), (3, 3)) @ np.reshape(
        sitk.Euler3DTransform((0, 0, 0), 0, 0, turn).GetMatrix(), (3, 3)
    )
    origin = image.TransformContinuousIndexToPhysicalPoint((0.13, 0.21, 0.17))
    return sitk.Resample(
        image, size, sitk.Transform(), sitk.sitkNearestNeighbor, origin, spacing, direction.ravel().tolist()
    )


@pytest.mark.parametrize("options", [[], ["--roi", "4,0,1,40,30,12", "--spacing", "0.6,0.8,2", "--label", 7]])
def test_a_flipped_cropped_or_padded_mask_gives_the_same_result(tubula, organ, options):
    expected = result(tubula, "organ.mha", *options)
    assert expected[1][1].count("\n") == 2
    for other in [
        sitk.PermuteAxes(organ[::-1, :, ::-1], (2, 0, 1)),
        sitk.Cast(organ[6:50, 1:25, :], sitk.sitkFloat32),
        sitk.ConstantPad(organ, (3, 0, 9), (1, 5, 0)),
    ]:
        sitk.WriteImage(other, "other.nii")
        assert result(tubula, "other.nii", *options) == expected


@pytest.mark.parametrize(("spacing", "turn"), [((1.3, 1.1, 3), 0), ((0.4, 0.4, 0.9), 0.2)])
def test_a_mask_is_resampled_as_by_simpleitk(tubula, organ, spacing, turn):
    other = resampled(organ, spacing, turn)
    sitk.WriteImage(other, "other.mha")
    sitk.WriteImage(sitk.Resample(other, organ, sitk.Transform(), sitk.sitkNearestNeighbor), "back.mha")
    warnings, found = result(tubula, "other.mha")
    assert "the mask is resampled" in warnings[-1]
    assert found[0] == pytest.approx(result(tubula, "back.mha")[1][0], rel=1e-3)
    if turn == 0:
        sitk.WriteImage(other[:, :, :-1], "other.mha")
        assert tubula("score", "other.mha", "back.mha")["mask"]["precision"] == 1


def test_the_mask_of_an_earlier_run_serves_with_the_same_options(tubula, organ):
    options = ["--roi", "4,0,1,40,30,12", "--spacing", "0.6,0.8,2"]
    tubula("convert", "organ.mha", "cut.mha", *options)
    assert result(tubula, "cut.mha", *options) == result(tubula, "organ.mha", *options)


def test_a_stack_of_pictures_is_matched_voxel_for_voxel_in_a_cohort_too(tubula, organ):
    save(load("organ.mha"), "organ.tif")
    warnings, found = result(tubula, "organ.tif")
    assert "voxel for voxel" in warnings[-1]
    assert found == result(tubula, "organ.mha")[1]
    tubula(*ANALYZE, "organ.mha", "--within", "organ.tif", "-o", "both")
    assert json.loads(Path("both/scan/summary.json").read_text())["warnings"] == warnings


def test_a_mask_that_cannot_be_placed_is_refused(tubula, organ):
    save(load("organ.mha"), "bare.nii")
    save(load("organ.mha")[1:], "short.tif")
    organ.SetOrigin((900, 0, 0))
    sitk.WriteImage(organ, "far.nii")
    for name, cause in [
        ("bare.nii", "lost its header"),
        ("short.tif", "no position"),
        ("far.nii", "outside"),
    ]:
        message = tubula.fails(3, *ANALYZE, "--within", name, "-o", "out")
        assert name in message
        assert cause in message


def test_a_score_never_leaves_a_part_of_the_result_out(tubula, organ):
    sitk.WriteImage(organ[:28], "half.mha")
    assert tubula("score", "half.mha", "organ.mha")["mask"]["recall"] == 0.5
    assert "50% of the result" in tubula.fails(3, "score", "organ.mha", "half.mha")
