"""One vessel from a seed."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK

TRACE = ("trace", "tube.nii.gz", "-o", "out", "--force")


def points():
    (branch,) = json.loads(Path("out/graph.json").read_text())["branches"]
    return np.array(branch["points"])


@pytest.fixture
def tube(tubula):
    """Along z through voxel 12,20, which is at x = -12 and y = -20 in LPS."""
    x, y, _ = np.mgrid[:48, :40, :30]
    values = 300 * np.exp(-((x - 12) ** 2 + (y - 20) ** 2) / 8)
    nibabel.save(nibabel.Nifti1Image(values.astype(np.int16), np.diag([1, 1, 2, 1])), "tube.nii.gz")


@pytest.mark.usefixtures("tube")
@pytest.mark.parametrize(
    ("seed", "length"),
    [
        (("--seed", "-13,-20.5,30"), 58),
        (("--seed=-12,-20,30", "--sigma", 3), 58),
        (("--seed-voxel", "12,21,3"), 58),
        (("--seed-voxel", "12,20,25", "--roi", "2,10,10,30,40,30"), 38),
    ],
)
def test_each_way_to_give_the_seed_finds_the_tube(tubula, seed, length):
    report = tubula(*TRACE, *seed)
    assert (report["branches"], report["ends"]) == (1, 2)
    assert report["total_length"] == pytest.approx(length, abs=1.1)
    assert np.abs(points()[:, :2] - [-12, -20]).max() < 0.05
    assert {"mask.nii.gz", "overview.png", "branches.csv"} <= {path.name for path in Path("out").iterdir()}


@pytest.mark.usefixtures("tube")
@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (2, (), "needs one seed"),
        (2, ("--seed", "1,2,3", "--seed-voxel", "1,2,3"), "needs one seed"),
        (2, ("--seed", "-12,-20"), "X,Y,Z"),
        (2, ("--seed-voxel", "12,20"), "the image is 3D"),
        (3, ("--seed", "12,20,30"), "12,20,30 mm is outside"),
        (3, ("--seed-voxel", "12,20,30"), "voxel 12,20,30 is outside"),
        (3, ("--seed-voxel", "-1,20,3"), "voxel -1,20,3 is outside"),
        (3, ("--seed-voxel", "44,3,10"), "no bright ridge near the seed at -44,-3,20 mm"),
    ],
)
def test_a_seed_that_cannot_be_used_is_explained(tubula, status, arguments, cause):
    assert cause in tubula.fails(status, *TRACE, *arguments)


def test_a_dark_line_in_a_picture(tubula):
    y, x = np.mgrid[:60, :80]
    values = 200 - 100 * np.exp(-((y - x / 2 - 10) ** 2) / 10)
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(values.astype(np.uint8)), "line.png")
    report = tubula("trace", "line.png", "-o", "out", "--seed", "40,31", "--dark")
    assert (report["units"], report["total_length"]) == ("px", pytest.approx(88, abs=2))
    x, y = points().T
    assert np.abs(y - x / 2 - 10).max() < 1


def test_the_aorta_follows_the_centerline_of_vmtk(tubula, data):
    table = np.genfromtxt(data("angio-vmtk-aorta/aorta-centerline.csv"), delimiter=",", names=True)
    theirs = np.stack([-table["x_ras"], -table["y_ras"], table["z_ras"]], axis=1)
    trunk = theirs[np.argsort(table["radius_mm"])[-40:]]
    seed = ",".join(map(str, trunk[0] + 2))
    report = tubula("trace", data("angio-vmtk-aorta/aorta.mha"), "-o", "out", "--seed", seed)
    assert report["total_length"] > 300
    assert np.linalg.norm(trunk[:, None] - points(), axis=2).min(axis=1).mean() < 1
