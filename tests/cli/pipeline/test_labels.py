"""--label gives what a mask of those labels alone gives."""

from pathlib import Path

import numpy as np
import pytest

from images import save


@pytest.fixture
def masks(tubula):
    labels = np.zeros((16, 54, 40), np.int16)
    scan = labels.copy()
    for y, label in [(2, 1), (20, 300), (38, 7)]:
        labels[1:15, y : y + 14, 1:39] = label
        scan[7:10, y + 6 : y + 9, 5:35] = 100
    save(labels, "labels.nii")
    save(np.isin(labels, [7, 300]).astype(np.uint8), "chosen.nii")
    save(scan, "scan.nii")


@pytest.mark.usefixtures("masks")
@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("thin {}.nii {}.mha", "{}.mha"),
        ("mesh {}.nii {}.stl", "{}.stl"),
        ("graph {}.nii -o {} --no-report", "{}/mask.nii.gz"),
        ("analyze scan.nii --within {}.nii -o {} --no-report", "{}/branches.csv"),
    ],
)
def test_labels_are_picked(tubula, command, result):
    tubula(*command.format("chosen", "expected").split())
    tubula(*command.format("labels", "all").split())
    tubula(*command.format("labels", "found").split(), "--label", "7,300")
    expected, everything, found = (
        Path(result.format(name)).read_bytes() for name in ["expected", "all", "found"]
    )
    assert found == expected != everything
    assert "--label 2" in tubula.fails(3, *command.format("labels", "none").split(), "--label", 2)


@pytest.mark.usefixtures("masks")
def test_a_label_needs_a_mask(tubula):
    assert "--within" in tubula.fails(2, "analyze", "scan.nii", "-o", "out", "--label", 1)
