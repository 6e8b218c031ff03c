"""How a hand moves a scope down a route, while the patient breathes."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from films.airway import Airway, Route
from fly_throughs import Floats

FRAME_RATE = 25
TRACHEA_MM = 45  # above the carina, where a flight starts


@dataclass
class Flight:
    """For each frame. Positions are in the CT, so they move with the tree."""

    positions: Floats
    axes: Floats  # of the camera, as columns
    stretches: Floats  # of the tree along x, y and z, about the top of the trachea
    generations: Floats
    breath_mm: float  # how far the route's end moves


def wander(random: np.random.Generator, frames: int, columns: int, patience: float) -> Floats:
    """Smooth noise of unit spread, which changes over so many frames."""
    noise = ndimage.gaussian_filter1d(random.normal(size=(frames, columns)), patience, axis=0)
    return np.asarray(noise / noise.std(axis=0))


def flight_along(airway: Airway, route: Route, frames: int, random: np.random.Generator) -> Flight:
    depths = 0.5 * np.arange(len(route.points))
    line = ndimage.gaussian_filter1d(route.points, 5, axis=0, mode="nearest")

    def at(places: Floats, values: Floats = line) -> Floats:
        return np.transpose([np.interp(places, depths, column) for column in values.T])

    # The CT was taken at full inspiration. The lungs shrink from there, most from foot to head.
    breath_mm = random.uniform(5, 10)
    shrinking = np.array([0.7, 0.7, 1]) * breath_mm / np.linalg.norm([0.7, 0.7, 1] * (line[-1] - line[0]))
    out = np.sin(np.pi * (np.arange(frames) / FRAME_RATE / random.uniform(3, 4.5) + random.uniform())) ** 2
    stretches = 1 - out[:, None] * shrinking

    # Slower in the narrow airways, with halts and steps back.
    first = max(5, depths[np.argmax(route.generations > 0)] - TRACHEA_MM)
    places = np.linspace(first, depths[-1] - 5, 500)
    effort = np.cumsum(at(places, route.radii[:, None])[:, 0] ** -0.6)
    progress = np.cumsum(1 + 0.7 * wander(random, frames, 1, 7)[:, 0])
    places = np.interp(progress / progress.max() * effort[-1], effort, places)
    # The scope is held at the mouth, so the tree slides up it.
    places = np.minimum(places * (1 + 0.6 * out * breath_mm / depths[-1]), depths[-1] - 4)

    radii = at(places, ndimage.gaussian_filter1d(route.radii, 6)[:, None])
    positions = at(places) + np.clip(0.22 * wander(random, frames, 3, 14), -0.4, 0.4) * (radii - 1)
    middles = at(places, route.points)
    for _ in range(20):
        too_near = ndimage.gaussian_filter1d((airway.air_at(positions) < 0.9).astype(float), 3)
        positions += 0.3 * too_near[:, None] * (middles - positions)

    ahead = at(places + 4 + 1.2 * radii[:, 0]) - at(places - 2)
    ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
    right, axes = random.normal(size=3), []
    for direction in ahead:
        right = right - direction * (right @ direction)
        right /= np.linalg.norm(right)
        axes.append(np.c_[right, np.cross(direction, right), direction])
    tilt = np.radians(7 * wander(random, frames, 2, 10) + 0.4 * wander(random, frames, 2, 1.5))
    roll = np.radians(35 * wander(random, frames, 1, 20))
    turns = Rotation.from_rotvec(np.c_[tilt, 0 * roll]) * Rotation.from_rotvec(np.c_[0 * tilt, roll])
    generations = at(places, route.generations[:, None])[:, 0].round()
    return Flight(positions, np.array(axes) @ turns.as_matrix(), stretches, generations, breath_mm)
