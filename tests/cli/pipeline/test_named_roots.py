"""Roots with names part the trees that touch."""

import numpy as np
import pandas
import pytest

from images import load, save

ROOTS = ["--root", "artery=5,30,15", "--root", "vein=40,3,19"]


@pytest.fixture
def vessels(tubula):
    """Writes a mask of two vessels that cross and touch, and returns each."""
    z, y, x = np.mgrid[:34, :60, :80]
    artery = (np.hypot(y - 30, z - 15) < 3.2) & (abs(x - 40) < 36)
    vein = (np.hypot(x - 40, z - 19) < 2.6) & (abs(y - 30) < 28)
    save((artery | vein).astype(np.uint8), "mask.nii")
    return artery, vein


@pytest.mark.parametrize("source", ["mask.nii", "joined/graph.json"])
def test_each_vessel_gets_the_name_of_its_root(tubula, vessels, source):
    assert tubula("graph", "mask.nii", "-o", "joined")["components"] == 1
    assert tubula("graph", source, "-o", "out", *ROOTS)["components"] == 2
    table = pandas.read_csv("out/labels.csv")
    assert list(zip(table["label"], table["name"], strict=True)) == [(1, "artery"), (2, "vein")]
    np.testing.assert_allclose(table["length"], [71, 55], rtol=0.1)
    labels = load("out/labels.nii.gz")
    for label, vessel in enumerate(vessels, 1):
        assert (labels[vessel] == label).mean() > 0.93


@pytest.mark.usefixtures("vessels")
def test_the_labels_go_with_their_result_but_a_users_file_stays(tubula, tmp_path):
    tubula("graph", "mask.nii", "-o", "out", *ROOTS)
    tubula("graph", "mask.nii", "-o", "out", "--force")
    labels = tmp_path / "out/labels.nii.gz"
    assert not labels.exists()
    labels.write_text("mine")
    assert "labels.nii.gz" in tubula.fails(2, "graph", "mask.nii", "-o", "out", "--force", *ROOTS)
    assert labels.read_text() == "mine"
