"""The model that finds a photograph's vessels."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

import tubula

from .._fitting import Batch
from .._model import Description, Normalisation, saturate
from .._network import Shape
from .._operations import chance, log_uniform, uniform
from .._patches import Patches, Warp, draw_centres
from . import _camera
from ._photographs import read_collection

_FIELD = 1024
_STORED_FIELD = 1280
_PATCH = 288
#: Some patches of a batch stay as they were photographed. They teach the detail that the others lose.
_PLAIN, _AUGMENTED = 11, 15
#: How often each collection is drawn from. HRF has the finest labels.
_SHARES = {"fundus-hrf": 4, "fundus-fives": 3, "fundus-chase": 2}

SHAPE = Shape(dimension=2, channels=3, outputs=1, widths=(32, 48, 64, 96), pools=((2, 2),) * 3, fold=2)
DESCRIPTION = Description(
    scale={"field": _FIELD},
    normalisation=Normalisation("local"),
    outputs=("lumen",),
    origin="Tubula's fundus model, trained on HRF, CHASE_DB1 and FIVES",
    level=0.4,  # There, masks of photographs that were left out have the experts' area.
)


def _at_lower_resolution(images: Tensor, vessels: Tensor, side: int) -> tuple[Tensor, Tensor]:
    small = functional.interpolate(torch.cat([images, vessels], 1), side, mode="bilinear", antialias=True)
    # No one draws a vessel thinner than a pixel.
    drawn = ((small[:, 3:] - 0.15) * 2.2).clamp(0, 1)
    large = functional.interpolate(
        torch.cat([_camera.as_recorded(small[:, :3], 0.6), drawn], 1), _PATCH, mode="bilinear"
    )
    return large[:, :3], large[:, 3:]


def _augmented(images: Tensor, vessels: Tensor) -> tuple[Tensor, Tensor]:
    drawn, lines = _camera.drawing(images, (2.5, 22))
    is_drawn = chance(images, 0.06)
    images = _camera.in_other_light(_camera.with_rim(_camera.with_lesions(images, vessels, 1), vessels), 1)
    images, vessels = torch.lerp(images, drawn, is_drawn), torch.lerp(vessels, lines, is_drawn)
    depth = _camera.aperture(images, (400, 600), 1.1) + 1e4 * chance(images, 0.7) * (1 - is_drawn)
    field = (depth * log_uniform(images, 0.2, 1.5) + 0.5).clamp(0, 1)
    letters = _camera.lettering(images, 2).maximum(
        _camera.lettering(images, 4) * chance(images, 0.5)
    ) * chance(images, 0.08)
    images = torch.lerp(_camera.surround(images), _camera.in_other_channels(images, 0.12), field)
    images = torch.lerp(images, chance(images, 0.7) * uniform(images, 0.8, 1), letters)
    vessels = vessels * (field > 0.5)

    whole, reduced, halved = zip(images.tensor_split((9, 12)), vessels.tensor_split((9, 12)), strict=True)
    parts = [
        (_camera.as_recorded(whole[0], 1.8), whole[1]),
        _at_lower_resolution(*reduced, _PATCH * 2 // 3),
        _at_lower_resolution(*halved, _PATCH // 2),
    ]
    images, vessels = (torch.cat(planes) for planes in zip(*parts, strict=True))
    return images, vessels


def batches(data: Path, is_left_out: Callable[[str], bool], device: torch.device) -> Callable[[], Batch]:
    images: list[Tensor] = []
    centres = []
    for name, share in _SHARES.items():
        photographs = read_collection(data / name, "vessels", _STORED_FIELD, device)
        photographs = [photograph for photograph in photographs if not is_left_out(photograph.subject)]
        for photograph in photographs:
            assert photograph.labels is not None
            skeleton = torch.as_tensor(tubula.thin((photograph.labels[0] > 0.4).cpu().numpy(), device="cpu"))
            places = draw_centres(photograph.field[0], share * 20_000 // len(photographs))
            centres.append(functional.pad(places, (1, 0), value=len(images)))
            images.append(
                torch.cat([photograph.colours, photograph.labels, skeleton[None].to(photograph.labels)])
            )
    patches, pool = Patches(images), torch.cat(centres)
    step = _STORED_FIELD / _FIELD

    def cut(count: int, zoom: float) -> Tensor:
        warp = Warp(degrees=180, steps=(step / zoom, step * zoom), mirrors=True)
        values, _, inside = patches.cut(pool, count, (_PATCH, _PATCH), warp)
        return values * inside

    def draw() -> Batch:
        images, vessels, skeleton = torch.cat([cut(_PLAIN, 1.1), cut(_AUGMENTED, 1.42)]).split((3, 1, 1), 1)
        images[_PLAIN:], vessels[_PLAIN:] = _augmented(images[_PLAIN:], vessels[_PLAIN:])
        inputs = saturate(DESCRIPTION.normalisation.apply(images) * log_uniform(images, 0.8, 1.25))
        return Batch(inputs, vessels, torch.ones_like(vessels), skeleton * vessels)

    return draw
