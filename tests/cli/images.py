"""Images for the tests, made and compared by SimpleITK."""

import itertools

import numpy as np
import SimpleITK as sitk

OBLIQUE = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3


def oblique_image(array):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing((0.5, 0.75, 2))
    image.SetOrigin((-120.5, 30, 407.25))
    image.SetDirection(OBLIQUE.ravel())
    return image


def noise(shape, dtype=np.int16):
    return np.random.default_rng(0).integers(0, 250, shape).astype(dtype)


def save(array, path):
    sitk.WriteImage(sitk.GetImageFromArray(array), str(path))


def load(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(str(path)))


def corners(image):
    indices = itertools.product(*[(0, length - 1) for length in image.GetSize()])
    return [image.TransformIndexToPhysicalPoint(index) for index in indices]


def assert_same_image(path, expected):
    image = sitk.ReadImage(str(path))
    np.testing.assert_array_equal(sitk.GetArrayViewFromImage(image), sitk.GetArrayViewFromImage(expected))
    np.testing.assert_allclose(corners(image), corners(expected), atol=1e-3)
