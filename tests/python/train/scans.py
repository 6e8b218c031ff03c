"""Labelled images that a network learns in seconds."""

import numpy as np
from scipy import ndimage


def strokes(seed, shape=(160, 160), count=8):
    """Noisy straight tubes and their labels: 3 for the bright and 7 for the dark. No preset finds both."""
    random = np.random.default_rng(seed)
    labels = np.zeros(shape, np.uint8)
    for label in [3, 7] * (count // 2):
        line = np.ones(shape, bool)
        line[tuple(np.linspace(*random.random((2, len(shape))) * shape, 400).astype(int).T)] = False
        labels[ndimage.distance_transform_edt(line) < 2.5] = label
    values = 100 + 40 * (labels == 3) - 40 * (labels == 7) + random.normal(0, 5, shape)
    return values.astype(np.float32), labels


def dice(found, truth):
    found, truth = np.asarray(found) > 0, np.asarray(truth) > 0
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())
