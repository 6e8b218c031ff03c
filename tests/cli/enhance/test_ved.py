"""The ved command."""

import re
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from images import corners, load, oblique_image, save

JOB = ["ved", "in.nii", "out.nii", "--force", "--spacing", "0.4"]


@pytest.fixture
def tube(tubula):
    z, y, _ = np.mgrid[-10:11, -10:11, 0:60]
    clean = 300 * np.exp(-(y**2 + z**2) / 8)
    noisy = (clean + np.random.default_rng(1).normal(0, 60, clean.shape)).astype(np.int16)
    save(noisy, "in.nii")
    return noisy


def test_quiets_a_tube_and_reports_what_it_used(tubula, tube):
    report = tubula(*JOB)
    assert (report["steps"], report["refreshes"], report["time_step"]) == (20, 20, pytest.approx(0.001))
    np.testing.assert_allclose(report["sigmas"], np.geomspace(0.2, 3, 8))
    assert report["gamma"] > 0
    result = load("out.nii")
    assert result.dtype == np.float32
    assert result.mean() == pytest.approx(tube.mean(), abs=1e-3)
    assert result[10, 10].std() < 0.5 * tube[10, 10].std()
    assert result[10, 10].mean() > 0.95 * tube[10, 10].mean()


def test_keeps_the_grid(tubula, tube):
    image = oblique_image(tube)
    sitk.WriteImage(image, "in.mha")
    tubula("ved", "in.mha", "out.nrrd", "--iterations", "1")
    np.testing.assert_allclose(corners(sitk.ReadImage("out.nrrd")), corners(image), atol=1e-3)


def test_heeds_every_parameter(tubula, tube):
    options = ["--time-step 0.0005", "--diffusion-time 0.01", "--refresh-every 2", "--sigmas 1", "--dark"]
    options += ["--omega 9", "--epsilon 0", "--sensitivity 2", "--alpha 1", "--beta 1", "--gamma 9"]
    options += ["--smoothness 50", ""]
    results = set()
    for option in options:
        tubula(*JOB, "--iterations", "2", *option.split())
        results.add(Path("out.nii").read_bytes())
    assert len(results) == len(options)


def test_names_the_largest_stable_time_step(tubula, tube):
    largest = re.search(r"largest allowed is ([\d.]+),", tubula.fails(2, *JOB, "--time-step", "0.01"))[1]
    assert float(largest) == pytest.approx(0.4**2 / 150, rel=1e-3)
    assert tubula(*JOB, "--time-step", largest)["steps"] == 20
    assert "--diffusion-time" in tubula.fails(2, *JOB, "--time-step", "1e-4", "--diffusion-time", "1")
