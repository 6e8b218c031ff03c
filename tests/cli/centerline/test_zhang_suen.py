"""`thin --method zhang-suen`, against OpenCV."""

import cv2
import numpy as np
import pytest
from PIL import Image

from images import load, noise, save


def assert_thins_as_opencv(tubula, path, mask):
    # OpenCV never deletes a pixel on the border.
    expected = cv2.ximgproc.thinning(np.pad(mask, 1) * np.uint8(255))[1:-1, 1:-1]
    tubula("thin", path, "out.png", "--method", "zhang-suen", "--force")
    np.testing.assert_array_equal(load("out.png"), expected, err_msg=str(path))


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [("retina-stare", "*.[av][hk].*"), ("retina-chase", "*HO.png"), ("retina-hrf", "*_h.tif")],
)
def test_retina_masks(tubula, data, folder, pattern):
    paths = list(data(folder).glob(pattern))
    assert paths
    for path in paths:
        assert_thins_as_opencv(tubula, path, np.array(Image.open(path).convert("L")) != 0)


def test_any_value_but_zero_is_set(tubula):
    values = np.minimum(noise((70, 131), np.float32) - 200, 0) / 1000
    save(values, "in.mha")
    assert_thins_as_opencv(tubula, "in.mha", values != 0)


def test_a_volume_is_refused(tubula):
    save(noise((3, 8, 8)), "in.mha")
    assert "2D masks only" in tubula.fails(3, "thin", "in.mha", "out.mha", "--method", "zhang-suen")
