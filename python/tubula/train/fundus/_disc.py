"""The model that outlines the optic disc."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from .._fitting import Batch
from .._model import Description, Normalisation, saturate
from .._network import Shape
from .._operations import blur, chance, log_uniform, smooth_noise, uniform
from .._patches import Patches, Warp, draw_centres
from . import _camera
from ._photographs import read_collection

_FIELD = 288
_STORED_FIELD = 352
_PATCH = 96
_BATCH = 10
_STOCK = 6000  # Patches are made beforehand, since that takes a CPU longer than to learn from them.
#: There are patches at the disc, and patches at whatever else is bright.
_AT_DISC, _ELSEWHERE = 9, 3

SHAPE = Shape(dimension=2, channels=3, outputs=1, widths=(16, 32, 48, 64), pools=((2, 2),) * 3, fold=2)
DESCRIPTION = Description(
    scale={"field": _FIELD},
    normalisation=Normalisation("local"),
    outputs=("disc",),
    origin="Tubula's disc model, trained on IDRiD",
)


def _in_other_eyes(images: Tensor, disc: Tensor) -> Tensor:
    """A rim as red as the retina, a large pale cup, and a crescent of atrophy or pigment beside the disc."""
    depth = blur(disc, 7.0)
    images = images * (1 - blur(disc, 0.8) * uniform(images, -0.15, 0.25) * uniform(images, 0.3, 1, 3))
    cup = (depth + 0.08 * smooth_noise(images, 30) - uniform(images, 0.8, 1)) * log_uniform(images, 8, 30)
    pale = _camera.colour(images, (0.1, 0.3), (0.4, 0.9), (0.4, 1.6))
    images = images * (1 + pale * cup.sigmoid() * disc * uniform(images, -0.6, 1).clamp(min=0))
    beside = (depth - (0.3 + 0.2 * smooth_noise(images, 60)).clamp(min=0.05)) * log_uniform(images, 10, 40)
    crescent = beside.clamp(0, 1) * (1 - blur(disc, 1.0)) * (1 + 0.3 * smooth_noise(images, 4))
    return images * (1 + pale * crescent * uniform(images, -0.3, 0.6) * chance(images, 0.35))


def _augmented(images: Tensor, field: Tensor, disc: Tensor) -> tuple[Tensor, Tensor]:
    images = _in_other_eyes(images, disc)
    is_spoilt = chance(images, 0.4) * (1 - disc)
    images = torch.lerp(images, _camera.with_lesions(images, 0 * disc, 0.5), is_spoilt)
    # Some cameras show far more contrast, and some far less.
    images = images + (images - blur(images, 2.0)) * uniform(images, -0.9, 1.2) * (field > 0.99)
    images = _camera.in_other_channels(_camera.in_other_light(images.clamp(min=0), _FIELD / 1024), 0.08)
    depth = _camera.aperture(images, (100, 160), 0.9) + 1e4 * chance(images, 0.75)
    field = (field > uniform(images, 0.2, 1.5).clamp(max=0.99)) * (depth > 0).float()
    return images + torch.randn_like(images) * log_uniform(images, 0.0005, 0.008), field


def _without_surround(images: Tensor, field: Tensor) -> Tensor:
    """As the library shows a photograph, since the field's edge would outweigh all within it."""
    mean = (images * field).sum((2, 3), keepdim=True) / (field.sum((2, 3), keepdim=True) + 1)
    return torch.where(field > 0.5, images, mean)


def batches(data: Path, is_left_out: Callable[[str], bool], device: torch.device) -> Callable[[], Batch]:
    images: list[Tensor] = []
    discs: list[Tensor] = []
    others: list[Tensor] = []
    for photograph in read_collection(data / "fundus-idrid", "disc", _STORED_FIELD, device):
        if is_left_out(photograph.subject):
            continue
        assert photograph.labels is not None
        green, disc = photograph.colours[1].float(), photograph.labels[0].float()
        glow = (blur(green, 3.0) - blur(green, 15.0)).clamp(min=0.003).square() * (1 - disc)
        for places, weights in ((discs, disc), (others, glow * photograph.field[0])):
            places.append(functional.pad(draw_centres(weights, 200), (1, 0), value=len(images)))
        images.append(torch.cat([photograph.colours, photograph.field, photograph.labels]))
    patches, step = Patches(images), _STORED_FIELD / _FIELD
    warp = Warp(degrees=180, steps=(step / 1.55, step * 1.65), mirrors=True, shift=10)
    parts = (torch.cat(discs), _AT_DISC), (torch.cat(others), _ELSEWHERE)

    def made() -> Tensor:
        cuts = (patches.cut(centres, count, (_PATCH, _PATCH), warp) for centres, count in parts)
        colours, field, disc = torch.cat([values * inside for values, _, inside in cuts]).split((3, 1, 1), 1)
        colours[1::2], field[1::2] = _augmented(colours[1::2], field[1::2], disc[1::2])
        colours[::4] = _camera.in_other_light(_in_other_eyes(colours[::4], disc[::4]), _FIELD / 1024)
        contrast = DESCRIPTION.normalisation.apply(_without_surround(colours, field))
        return torch.cat([contrast.clamp(-100, 100), disc * (field > 0.5)], 1).half()

    stock = torch.cat([made() for _ in range(_STOCK // (_AT_DISC + _ELSEWHERE))])

    def draw() -> Batch:
        planes = stock[torch.randint(len(stock), (_BATCH,), device=device)].float()
        for _ in range(2):
            planes = torch.where(chance(planes, 0.5) > 0, planes.flip(2), planes).transpose(2, 3)
        planes = torch.where(chance(planes, 0.5) > 0, planes.transpose(2, 3), planes)
        contrast, disc = planes.split((3, 1), 1)
        inputs = saturate(contrast * log_uniform(disc, 0.7, 2.2) * log_uniform(disc, 0.8, 1.25, 3))
        return Batch(inputs, disc, torch.ones_like(disc), torch.zeros_like(disc))

    return draw
