"""The classic ridges, and the phantom on which they were published."""

import json

import nibabel
import numpy as np
import pytest

CLASSIC = ("ridges", "phantom/image.nii.gz", "-o", "out", "--classic")


@pytest.fixture
def cylinders(tubula):
    tubula("phantom", "cylinders", "-o", "phantom")
    return np.asarray(nibabel.load("phantom/image.nii.gz").dataobj)


def test_cylinders_have_the_published_values(cylinders):
    assert (cylinders.shape, cylinders.dtype) == ((80, 80, 30), np.int16)
    assert (cylinders == cylinders[:, :, :1]).all()
    along_x = cylinders[[9, 15, 16, 20, 26, 45, 65, 75, 76], 50, 0]
    assert list(along_x) == [-1000, 200, 100, -153, 129, 200, 250, 26, -1000]


@pytest.mark.parametrize("option", [("--seed", 0), ("--size", 64), ("--spacing", 1), ("--bone",)])
def test_cylinders_refuse_the_options_of_a_tree(tubula, option):
    assert option[0] in tubula.fails(2, "phantom", "cylinders", "-o", "phantom", *option)


@pytest.mark.usefixtures("cylinders")
def test_classic_writes_the_axes_and_the_counts(tubula):
    report = tubula(*CLASSIC, "-k", 25, "-r", 0.8)
    assert (report["candidates"], report["ridge_voxels"]) == (7992, 100)
    assert report == {**json.loads((tubula.folder / "out/summary.json").read_text()), "output": "out"}
    x, y, _ = np.nonzero(np.asarray(nibabel.load("out/ridges.nii.gz").dataobj))
    assert (len(x), set(x), set(y)) == (100, {15, 25, 45, 65}, {50})


@pytest.mark.usefixtures("cylinders")
def test_classic_works_in_little_memory(tubula):
    report = tubula(*CLASSIC, "-k", 25, "--max-memory", "300K")
    assert (report["candidates"], report["ridge_voxels"]) == (7992, 728)


@pytest.mark.usefixtures("cylinders")
def test_classic_takes_a_band(tubula):
    assert tubula(*CLASSIC, "--band", "-100,400")["candidates"] > 7992
    assert "no voxel passed --band" in tubula.run(*CLASSIC, "--band", "300,400", "--force").stderr


@pytest.mark.usefixtures("cylinders")
def test_classic_refuses_what_it_cannot_use(tubula):
    assert "--band" in tubula.fails(2, *CLASSIC, "--band", "400,30")
    assert "-r" in tubula.fails(2, *CLASSIC, "-r", 2)
    assert "one slice" in tubula.fails(3, *CLASSIC, "--roi", "0,0,5,80,80,6")
