"""Synthetic chest CTs around a known airway lumen. Arrays are indexed z, y, x, and so are spacings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Array = NDArray[Any]
TISSUE = 30
AIR = -1000
MARGIN = 16  # The voxels of chest wall and air that `ideal_chest` adds on each side of a slice.


@dataclass
class Anatomy:
    lumen: Array
    vessels: Array
    spacing: Array


def draw_tube(mask: Array, spacing: Array, start: Array, end: Array, radius: float) -> None:
    low = np.maximum((np.minimum(start, end) - radius) / spacing, 0).astype(int)
    high = np.minimum((np.maximum(start, end) + radius) / spacing + 2, mask.shape).astype(int)
    if (high <= low).any():
        return
    box = tuple(map(slice, low, high))
    offsets = (np.moveaxis(np.indices(high - low), 0, -1) + low) * spacing - start
    along = np.clip(offsets @ (end - start) / np.sum((end - start) ** 2), 0, 1)
    mask[box] |= np.linalg.norm(offsets - along[..., None] * (end - start), axis=-1) < radius


def branching_tree(generations: int = 8) -> Anatomy:
    """Airways down to about 1.3 mm across, each with an artery beside it, and scattered veins."""
    random = np.random.default_rng(1)
    spacing = np.full(3, 0.5)
    lumen, vessels = np.zeros((2, 400, 280, 440), bool)

    def grow(start: Array, axis: Array, side: Array, radius: float, generation: int) -> None:
        end = start + axis * (70 if generation == 0 else 4 + 5 * radius * random.uniform(0.8, 1.2))
        draw_tube(lumen, spacing, start, end, radius)
        if generation > 1:
            shift = np.cross(axis, side) * (2.2 * radius + 0.4)
            draw_tube(vessels, spacing, start + shift, end + shift, radius)
        for sign in (-1, 1) if generation < generations and radius > 0.85 else ():
            angle = sign * (0.8 if generation == 0 else random.uniform(0.45, 0.75))
            turned = axis * np.cos(angle) + side * np.sin(angle)
            grow(end, turned, np.cross(axis, side), radius * random.uniform(0.62, 0.78), generation + 1)

    grow(np.array([205.0, 70, 110]), np.array([-1.0, 0, 0]), np.array([0, 0, 1.0]), 8, 0)
    for _ in range(2500):
        start = random.uniform(0, lumen.shape) * spacing
        draw_tube(vessels, spacing, start, start + random.normal(0, 8, 3), 0.4 + random.exponential(0.35))
    return Anatomy(lumen, vessels, spacing)


def texture(shape: tuple[int, ...], voxels: Array, seed: int) -> Array:
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape, np.float32), voxels)
    return np.asarray(field / field.std())


def ideal_chest(anatomy: Anatomy, emphysema: bool) -> Array:
    """Lungs either side of a mediastinum with an air-filled oesophagus, in a body with air around it."""
    lumen, spacing = anatomy.lumen, anatomy.spacing
    top = np.flatnonzero(lumen.any((1, 2)))[-1] - 3
    centre = np.argwhere(lumen[top]).mean(0) * spacing[1:]
    sideways = np.abs(np.arange(lumen.shape[2]) * spacing[2] - centre[1])
    middle = sideways < 7
    lung = -870 + 25 * texture(lumen.shape, 1 / spacing, 2)
    if emphysema:
        lung = np.where(texture(lumen.shape, 1.5 / spacing, 3) > 0.1, -995, lung - 20)
    chest = np.where(anatomy.vessels, TISSUE, lung).astype(np.float32)
    chest[..., sideways < 18] = TISSUE
    oesophagus = np.zeros_like(lumen)
    behind = np.array([np.flatnonzero(lumen[..., middle].any((0, 2)))[-1] * spacing[1] + 7, centre[1]])
    draw_tube(oesophagus, spacing, np.r_[0, behind], np.r_[top * spacing[0], behind], 5)
    chest[oesophagus] = AIR

    # A wall is 0.2 mm thick, and a fifth of the lumen's radius more.
    box = tuple(
        slice(max(side.start - 8, 0), side.stop + 8) for side in ndimage.find_objects(lumen.view(np.uint8))[0]
    )
    inside = ndimage.distance_transform_edt(lumen[box], spacing).astype(np.float32)
    radius = ndimage.maximum_filter(inside, 2 * (3 / spacing).astype(int) + 1)
    outside = ndimage.distance_transform_edt(~lumen[box], spacing)
    chest[box] += (TISSUE - chest[box]) * np.clip((0.2 + radius / 5 - outside) / spacing.min() + 1, 0, 1)
    chest[lumen] = AIR
    border = [(0, 0), (MARGIN // 2,) * 2, (MARGIN // 2,) * 2]
    return np.pad(np.pad(chest, border, constant_values=TISSUE), border, constant_values=AIR)


def resampled(volume: Array, spacing: Array, voxel: Array) -> Array:
    """Voxel 0,0,0 stays in place."""
    shape = tuple(((np.array(volume.shape) - 1) * spacing / voxel).astype(int) + 1)
    return np.asarray(ndimage.affine_transform(volume, voxel / spacing, output_shape=shape, order=1))


def scanned(volume: Array, spacing: Array, voxel: Array, blur: float, noise: float) -> Array:
    """Blurred by `blur` mm and by the slice thickness, sampled, and with noise of that standard deviation."""
    sigma = np.array([np.sqrt(blur**2 + max(voxel[0] ** 2 - spacing[0] ** 2, 0) / 12), blur, blur])
    scan = resampled(ndimage.gaussian_filter(volume.astype(np.float32), sigma / spacing), spacing, voxel)
    return np.asarray(
        np.maximum(scan + noise * texture(scan.shape, np.array([0, 0.5, 0.5]), 4), -1024), np.int16
    )
