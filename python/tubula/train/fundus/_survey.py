"""The model that surveys a picture: its field of view, whether that is a retina, and the optic disc."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import tubula

from .._fitting import Batch
from .._model import Description, Normalisation, saturate
from .._network import Shape
from .._operations import blur, chance, log_uniform, smooth_noise, uniform
from .._patches import Patches, Warp
from . import _camera
from ._photographs import read_collection

_FRAME = 256
_STORED_FIELD = 352
#: A batch has whole photographs, parts of photographs, and other pictures.
_WHOLE, _PARTS, _OTHERS = 17, 6, 17
_COLLECTIONS = ("fundus-hrf", "fundus-fives", "fundus-chase", "fundus-avrdb", "fundus-idrid")

SHAPE = Shape(
    dimension=2, channels=3, outputs=3, widths=(16, 32, 48, 64, 64, 64), pools=((2, 2),) * 5, fold=2
)
DESCRIPTION = Description(
    scale={"frame": _FRAME},
    normalisation=Normalisation("image"),
    outputs=("field", "retina", "disc"),
    origin="Tubula's survey model, trained on HRF, CHASE_DB1, FIVES, AVRDB, IDRiD, LIDC-IDRI, C4KC-KiTS, "
    "HCC-TACE-Seg and tUbeNet",
)


def _views_of(scan: tubula.Image, count: int, device: torch.device) -> Iterator[Tensor]:
    """Slices, and the maxima and means of slabs, from 0 to 1."""
    volume = torch.from_numpy(np.array(scan, np.float32)).to(device)
    for number in range(count):
        axis = number % 3
        depth = max(int(volume.shape[axis] * (0, 0.1, 0.5, 0.1, 0.6)[number % 5]), 1)
        slab = volume.narrow(axis, int(torch.randint(volume.shape[axis] - depth + 1, ())), depth)
        view = slab.amax(axis) if number % 5 < 3 else slab.mean(axis)
        low, high = view.flatten().quantile(
            torch.rand(2, device=device) * view.new_tensor([0.5, -0.05]) + view.new_tensor([0, 1])
        )
        view = ((view - low) / (high - low + 1e-6)).clamp(0, 1)
        yield functional.interpolate(view[None, None], _STORED_FIELD, mode="bilinear", antialias=True)[0]


def _other_pictures(views: Tensor, trees: Tensor) -> Tensor:
    """Scans, X-ray angiograms, and micrographs, stained or fluorescent."""
    views = torch.lerp(views, 1 - views, chance(views, 0.5))
    texture = sum(uniform(views, 0, 1) ** 3 * smooth_noise(views, period) for period in (2, 4, 8, 16, 40))
    ground = (texture * log_uniform(views, 0.2, 6) + uniform(views, -2, 2)).sigmoid()
    ground = torch.lerp(ground, views, (uniform(views, -1, 2.5)).clamp(0, 1))
    is_faint = chance(views, 0.45)
    ground = torch.lerp(ground, uniform(views, 0.05, 0.9), is_faint * uniform(views, 0.5, 1.2).clamp(max=1))
    bands = sum(
        _camera.curves(views, period).square()
        * (smooth_noise(views, 60) + 0.5).clamp(0, 1)
        * chance(views, 0.6)
        for period in (14, 45, 150)
    )
    bands = torch.as_tensor(bands).clamp(max=1)
    tubes = torch.lerp(bands, trees, chance(views, 0.5)).maximum(
        _camera.drawing(views, (1, 20))[1] * chance(views, 0.3)
    )
    tubes = blur(tubes, uniform(views, 0.3, 1.2)) * chance(views, 0.4).maximum(is_faint)
    ground = torch.lerp(ground, chance(views, 0.5), tubes * uniform(views, 0.3, 1))
    dark, light = uniform(views, 0, 0.7, 3) * chance(views, 0.6), uniform(views, 0.2, 1.2, 3).clamp(max=1)
    stained = torch.lerp(dark, light, ground) + 0.15 * chance(views, 0.4) * smooth_noise(views, 12, 3)
    # One dye's colour, which is often as red as a retina.
    dye = light * (uniform(views, 0, 1, 3) < 0.5)
    dye = torch.lerp(dye + 0.05, _camera.colour(views, (1, 1), (0, 0.5), (0, 0.2)), chance(views, 0.6))
    stained = torch.lerp(stained, dye * ground, chance(views, 0.45))
    is_stained = chance(views, 0.5)
    pictures = torch.lerp(ground.expand_as(stained), stained.clamp(0, 1), is_stained)
    # Uneven light and spots must be no sign of a retina.
    uneven = _camera.in_other_light(_camera.with_lesions(pictures, 0 * trees, 0.3), 0.4)
    pictures = torch.lerp(
        pictures, torch.lerp(uneven[:, 1:2].expand_as(uneven), uneven, is_stained), chance(views, 0.5)
    )
    spots = blur((smooth_noise(views, 7) * smooth_noise(views, 30) - uniform(views, 1, 3)).clamp(0, 1), 0.7)
    return torch.lerp(
        pictures, (pictures * uniform(views, 0.03, 0.3) + 2 * spots).clamp(max=1), chance(views, 0.12)
    )


def _framed(images: Tensor, field: Tensor, is_whole: Tensor) -> tuple[Tensor, Tensor]:
    """Some get a narrower field, and all a surround and maybe letters."""
    depth = _camera.aperture(images, (0.3 * _FRAME, 0.62 * _FRAME), 0.15) + 1e4 * is_whole
    field = field * (depth + 0.5).clamp(0, 1)
    # A picture that was turned or padded has a second surround.
    is_padding = (_camera.aperture(images, (0.3 * _FRAME, 0.6 * _FRAME), 0.1, square_share=1) < 0) * chance(
        images, 0.3
    )
    surround = torch.lerp(_camera.surround(images).expand_as(images), _camera.surround(images), is_padding)
    images = torch.lerp(surround, images, field)
    letters = _camera.lettering(images, 1).maximum(_camera.lettering(images, 2) * chance(images, 0.4))
    images = torch.lerp(images, chance(images, 0.7) * uniform(images, 0.6, 1), letters * chance(images, 0.25))
    return _camera.as_recorded(images, 1.2), field


def _augmented(eyes: Tensor, others: Tensor, trees: Tensor) -> Batch:
    images, field, disc, has_disc, vessels = eyes.split((3, 1, 1, 1, 1), 1)
    # Some cameras show far more contrast than those of the collections.
    detail = (images - blur(images, 5)) * (blur(field, 5) > 0.97)
    images = (images + detail * uniform(images, -1.5, 2.5).clamp(min=0)).clamp(min=0)
    images = _camera.in_other_light(_camera.with_lesions(images, vessels, 0.3), 0.5)
    shadow = (smooth_noise(images, 200) * 1.5 + 1).sigmoid()
    images = _camera.in_other_channels(
        images * (1 - chance(images, 0.2) * uniform(images, 0.6, 1) * (1 - shadow)), 0.25
    )
    # Vessels that are bright belong to an angiogram, also in the eye.
    is_inverted, is_drawn = chance(images, 0.16), chance(images, 0.05)
    negative = images[:, 1:2].amax((2, 3), keepdim=True) - images[:, 1:2]
    lit = images * (1 + blur(vessels, 0.6) * log_uniform(images, 0.8, 6))
    lit = lit / lit.amax((1, 2, 3), keepdim=True).clamp(min=1)
    is_lit = chance(images, 0.7) * (1 - has_disc.amax((2, 3), keepdim=True))
    spoilt = torch.lerp(negative.expand_as(lit), lit, is_lit)
    # Nor is grey shading without vessels a retina.
    shading = blur(images[:, 1:2], 9.0) + torch.randn_like(field) * uniform(images, 0, 0.06)
    images = torch.lerp(images, torch.lerp(spoilt, shading, chance(images, 0.3)), is_inverted)
    images = torch.lerp(images, _camera.drawing(images, (1, 6))[0], is_drawn)
    images, field = _framed(images, field.maximum(is_drawn), chance(images, 0.8) * (1 - is_drawn))
    is_retina = (1 - is_inverted).maximum(is_drawn)
    targets = torch.cat([field, field * is_retina, field * disc * (1 - is_drawn)], 1)
    known_disc = has_disc.amax((2, 3), keepdim=True).maximum(is_drawn) * is_retina
    weights = torch.cat([torch.ones_like(is_retina), torch.ones_like(is_retina), 4 * known_disc], 1)

    others, their_field = _framed(_other_pictures(others, trees), torch.ones_like(trees), chance(others, 0.6))
    their_weights = torch.cat(
        [0.05 * torch.ones_like(trees), torch.ones_like(trees), torch.zeros_like(trees)], 1
    )
    inputs = saturate(DESCRIPTION.normalisation.apply(torch.cat([images, others])))
    targets = torch.cat([targets, functional.pad(their_field, (0, 0, 0, 0, 0, 2))])
    return Batch(
        inputs, targets, torch.cat([weights.expand(-1, -1, _FRAME, _FRAME), their_weights]), 0 * inputs[:, :1]
    )


def _middles(images: list[Tensor], numbers: list[int]) -> Tensor:
    rows = [(number, *(side // 2 for side in images[number].shape[1:])) for number in numbers]
    return torch.tensor(rows, device=images[0].device)


def batches(data: Path, is_left_out: Callable[[str], bool], device: torch.device) -> Callable[[], Batch]:
    eyes: list[Tensor] = []
    with_trees: list[int] = []
    for name in _COLLECTIONS:
        has_disc = name == "fundus-idrid"
        for photograph in read_collection(
            data / name, "disc" if has_disc else "vessels", _STORED_FIELD, device
        ):
            if is_left_out(photograph.subject):
                continue
            field, labels = photograph.field, photograph.labels
            assert labels is not None
            with_trees += [] if has_disc else [len(eyes)]
            eyes.append(
                torch.cat(
                    [photograph.colours, field, labels * has_disc, field * has_disc, labels * (not has_disc)]
                )
            )
    scans = [*sorted(data.glob("ct-tcia/*.nii.gz")), *[data / "micro-tubenet-octa/image.nii.gz"] * 2]
    views = [view for path in scans for view in _views_of(tubula.read(path), 60, device)]
    for seed in range(12):
        views += _views_of(tubula.phantom("tree", size=96, seed=seed).image, 15, device)
    all_eyes, trees = _middles(eyes, list(range(len(eyes)))), _middles(eyes, with_trees)
    all_views = _middles(views, list(range(len(views))))
    eye_patches, view_patches = Patches(eyes), Patches(views)
    step, frame = _STORED_FIELD / _FRAME, (_FRAME, _FRAME)

    def cut(
        patches: Patches, centres: Tensor, count: int, widths: tuple[float, float], shift: float
    ) -> Tensor:
        """`widths` are those of the frame, and `shift` is that of its middle, in widths of the field."""
        warp = Warp(180, (widths[0] * step, widths[1] * step), mirrors=True, shift=shift * _STORED_FIELD)
        values, _, inside = patches.cut(centres, count, frame, warp)
        return values * inside

    def draw() -> Batch:
        photographs = [
            cut(eye_patches, all_eyes, _WHOLE, (0.85, 2.1), 0.12),
            cut(eye_patches, all_eyes, _PARTS, (0.35, 0.85), 0.25),
        ]
        others = cut(view_patches, all_views, _OTHERS, (0.3, 1.1), 0.15)
        return _augmented(
            torch.cat(photographs), others, cut(eye_patches, trees, _OTHERS, (0.12, 0.5), 0.3)[:, -1:]
        )

    return draw
