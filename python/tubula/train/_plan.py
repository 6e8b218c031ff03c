"""A model's settings, derived from the data by rules (after Isensee and others, Nature Methods 2021)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

import tubula

from ._examples import Example
from ._model import Normalisation
from ._network import Shape

_WIDEST_MEAN_RADIUS = 3  # In voxels. Finer ones would cost time and show nothing more.
_MOST_CLASSES = 63
_WIDTHS = {2: (32, 48, 64, 96), 3: (16, 32, 64, 96)}
#: The voxels of a patch, and the patches of a batch.
_BATCHES = {
    (2, "cuda"): (256**2, 16),
    (3, "cuda"): (56**3, 4),
    (2, "cpu"): (96**2, 4),
    (3, "cpu"): (28**3, 2),
}


@dataclass(frozen=True)
class Plan:
    """Sizes along axes are in the arrays' order."""

    shape: Shape
    spacing: tuple[float, ...]
    units: str
    normalisation: Normalisation
    labels: tuple[int, ...]
    patch: tuple[int, ...]
    batch: int


def skeleton_of(mask: Tensor) -> Tensor:
    return torch.as_tensor(tubula.thin(tubula.Image(mask.cpu().numpy(), color=False), device="cpu").array)


def _mean_radius(example: Example) -> float:
    lumen = example.lumen()
    section = (
        float(lumen.sum())
        * math.prod(example.spacing)
        / (float(skeleton_of(lumen).sum()) * max(example.spacing))
    )
    return section / 2 if lumen.ndim == 2 else math.sqrt(section / math.pi)


def _normalisation(examples: Sequence[Example]) -> Normalisation:
    if any(len(example.values) == 3 for example in examples):
        return Normalisation("local")
    # Hounsfield units mean the same in every scan.
    if all(example.is_ct for example in examples):
        inside = torch.cat([example.values[0][example.lumen()] for example in examples])
        return Normalisation("fixed", float(inside.mean()), max(1.5 * float(inside.std()), 50))
    return Normalisation("peak")


def _pools(spacing: Sequence[float], sides: Sequence[float], count: int) -> tuple[tuple[int, ...], ...]:
    """An axis is halved once the others' voxels are nearly as long, and while it has enough of them."""
    voxel, left = np.array(spacing), np.array(sides)
    pools = []
    for _ in range(count):
        pool = np.where((voxel < 1.9 * voxel.min()) & (left >= 8), 2, 1)
        voxel, left = voxel * pool, left / pool
        pools.append(tuple(pool.tolist()))
    return tuple(pools)


def _patch(
    spacing: Sequence[float], sides: Sequence[float], stride: Sequence[int], voxels: int
) -> tuple[int, ...]:
    """As near to a cube as the scans allow."""
    patch = [2 * step if side > step else step for step, side in zip(stride, sides, strict=True)]
    while math.prod(patch) < voxels and (
        short := [a for a, side in enumerate(sides) if patch[a] + stride[a] / 2 < side]
    ):
        axis = min(short, key=lambda a: patch[a] * spacing[a])
        patch[axis] += stride[axis]
    return tuple(patch)


def plan_for(examples: Sequence[Example], device: torch.device) -> Plan:
    dimension, units = len(examples[0].spacing), examples[0].units
    if any(len(example.spacing) != dimension for example in examples):
        raise tubula.InputError("some of the scans are 2D and some 3D; train a model for each kind")
    if any(example.units != units for example in examples):
        raise tubula.InputError(
            "some of the scans have a voxel size and some have none; give all or none one"
        )
    with_vessels = [example for example in examples if example.lumen().any()]
    if not with_vessels:
        raise tubula.InputError("the labels are 0 everywhere; give masks of the vessels")
    finest = float(np.median([_mean_radius(example) for example in with_vessels[:9]])) / _WIDEST_MEAN_RADIUS
    spacing = np.maximum(np.median([example.spacing for example in examples], 0), finest).tolist()
    sides = (np.median([np.multiply(e.classes.shape, e.spacing) for e in examples], 0) / spacing).tolist()
    labels = tuple(sorted({label for e in examples for label in e.labels}))
    if len(labels) > _MOST_CLASSES:
        raise tubula.InputError(f"the masks have {len(labels)} labels in all; give at most {_MOST_CLASSES}")
    widths = _WIDTHS[dimension]
    shape = Shape(
        dimension,
        channels=max(len(example.values) for example in examples),
        outputs=1 + len(labels) if len(labels) > 1 else 1,
        widths=widths,
        pools=_pools(spacing, sides, len(widths) - 1),
        fold=2 if dimension == 2 else 1,
    )
    voxels, batch = _BATCHES[dimension, device.type]
    patch = _patch(spacing, sides, shape.stride, voxels)
    return Plan(shape, tuple(spacing), units, _normalisation(examples), labels, patch, batch)
