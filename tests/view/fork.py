"""A bright Y and a separate rod, at known places in the patient frame, on any grid."""

import numpy as np

import tubula

CENTRE = np.array([10.0, -20.0, 30.0])
FOOT, LEFT_TIP, RIGHT_TIP = CENTRE + np.array([(0, 0, -11), (9, -1, 8), (-6, 2, 6)])
ROD = CENTRE + np.array([(-7, 8, -7), (7, 8, -5)])
TUBES = [(CENTRE, FOOT), (CENTRE, LEFT_TIP), (CENTRE, RIGHT_TIP), tuple(ROD)]
RADIUS = 1.5


def turn(axis, degrees):
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.roll([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]], axis, (0, 1))


# Sagittal slices, two axes against the patient's; then the same tilted about two axes.
SAGITTAL = np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]])
OBLIQUE = turn(0, 14) @ turn(2, -9) @ SAGITTAL


def distance(points, tubes=TUBES):
    """To the nearest axis."""
    distances = []
    for start, end in tubes:
        along = np.clip((points - start) @ (end - start) / np.sum((end - start) ** 2), 0, 1)
        distances.append(np.linalg.norm(points - start - along[..., None] * (end - start), axis=-1))
    return np.min(distances, axis=0)


def scan(direction):
    shape, spacing = np.array([40, 54, 60]), np.array([0.8, 0.6, 0.5])
    origin = CENTRE - direction @ (spacing * (shape // 2))[::-1]
    places = origin + (np.moveaxis(np.indices(shape), 0, -1) * spacing)[..., ::-1] @ direction.T
    values = 20 + 300 / (1 + np.exp((distance(places) - RADIUS) / 0.3))
    values += np.random.default_rng(0).normal(0, 4, shape)
    return tubula.Image(values.astype(np.int16), spacing=spacing, origin=origin, direction=direction)


def on_screen(point):
    """Where the oblique scan's point lies in napari's world: untilted, and z first."""
    return (SAGITTAL @ OBLIQUE.T @ point)[::-1]


def in_patient(layer, indices):
    """The opposite, for the rows of `indices` into a layer."""
    world = np.asarray(indices) * layer.scale + layer.translate
    return world[..., ::-1] @ SAGITTAL @ OBLIQUE.T
