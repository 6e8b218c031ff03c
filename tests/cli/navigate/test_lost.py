"""`navigate` in a drawn tree that is too large to be searched in a few frames."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk

POSITION = ["x_mm", "y_mm", "z_mm"]


def drawn_tree():
    rng = np.random.default_rng(0)
    mask = np.zeros((190, 130, 190), np.uint8)

    def grow(start, way, radius, length):
        for along in np.linspace(0, length, int(2 * length)):
            centre = start + way * along
            box = np.moveaxis(np.indices([int(2 * radius) + 3] * 3), 0, -1) + (centre - radius).astype(int)
            mask[tuple(box[np.linalg.norm(box - centre, axis=-1) < radius].T)] = 1
        if radius < 2.6:
            return
        across = np.cross(way, rng.normal([0, 1, 0], 0.5))
        across /= np.linalg.norm(across)
        for side in (-1, 1):
            turned = way + side * across * rng.uniform(0.5, 0.9)
            turned /= np.linalg.norm(turned)
            grow(
                start + way * length,
                turned,
                radius * rng.uniform(0.7, 0.82),
                3 * radius * rng.uniform(0.9, 1.2),
            )

    grow(np.array([175.0, 65, 95]), np.array([-1.0, 0, 0]), 8, 60)
    return sitk.GetImageFromArray(mask)


def test_a_scope_that_has_left_the_trachea_unseen_is_sought_in_the_whole_tree(tubula):
    sitk.WriteImage(drawn_tree(), "tree.nii")
    tubula("phantom", "bronchoscopy", "-o", "film", "--mask", "tree.nii", "--frames", 200, "--size", 128)
    Path("deep").mkdir()
    for frame in range(140, 180):
        shutil.copy(f"film/frames/{frame:06}.png", "deep")
    options = "--camera", "film/camera.json", "--start", "95,65,170", "--no-video"
    tubula("navigate", "tree.nii", "deep", "-o", "out", *options)
    poses = pd.read_csv("out/poses.csv")
    errors = np.linalg.norm(
        poses[POSITION] - pd.read_csv("film/poses.csv")[POSITION][140:180].to_numpy(), axis=1
    )
    assert errors[0] > 50
    assert errors[16:].max() < 3
    assert errors[poses.lost == 0].max() < 3
    assert not poses.lost[26:].any()
