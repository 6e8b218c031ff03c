"""The public photographs that the fundus models learn from."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import tubula


@dataclass(frozen=True)
class Photograph:
    """Its planes are resampled to one width of the field of view, and run from 0 to 1."""

    collection: str
    subject: str
    colours: Tensor
    field: Tensor
    labels: Tensor | None


def fold_of(subject: str, folds: int) -> int:
    """For cross-validation. Both eyes of a child are one subject."""
    return zlib.crc32(subject.encode()) % folds


def subject_of(collection: str, name: str) -> str:
    return name.rstrip("LR") if collection == "fundus-chase" else name


def _planes(path: Path, device: torch.device) -> Tensor:
    pixels = torch.from_numpy(np.atleast_3d(np.array(tubula.read(path))))
    return pixels.to(device).movedim(-1, 0)[:3].float()


def _field_of(colours: Tensor) -> Tensor:
    """All these photographs have a black surround and a convex field."""
    brightness = functional.avg_pool2d(colours.amax(0, keepdim=True), 5, 1, 2)
    is_lit = brightness > brightness[0, -20:, :20].median() + 10
    # An opening removes letters and tabs.
    side = colours.shape[1] // 25 | 1
    body = is_lit.float()
    for window in ((side, 1), (1, side)):
        body = (functional.avg_pool2d(body, window, 1, (window[0] // 2, window[1] // 2)) > 0.999).float()
    for window in ((side, 1), (1, side)):
        body = functional.max_pool2d(body, window, 1, (window[0] // 2, window[1] // 2))
    for axis in (1, 2):
        body = body.cummax(axis).values * body.flip(axis).cummax(axis).values.flip(axis)
    return body


def read_collection(folder: Path, labels: str, field_width: int, device: torch.device) -> list[Photograph]:
    """`labels` names the folder of masks, which a collection may lack."""

    def read(path: Path) -> Photograph:
        colours = _planes(path, device)
        field = _field_of(colours)
        mask = next((folder / labels).glob(f"{path.stem}.*"), None)
        planes = [colours / 255, field] + ([(_planes(mask, device)[:1] > 0).float()] if mask else [])
        zoom = field_width / float(field.sum(2).max())
        size = [round(side * zoom) for side in colours.shape[1:]]
        small = functional.interpolate(torch.cat(planes)[None], size, mode="bilinear", antialias=True)[
            0
        ].half()
        return Photograph(
            folder.name,
            subject_of(folder.name, path.stem),
            small[:3],
            small[3:4],
            small[4:] if mask else None,
        )

    paths = sorted(folder.glob("images/*"))
    if not paths:
        raise tubula.InputError(f"{folder} has no folder of images; docs/models.md lists the data")
    with ThreadPoolExecutor() as pool:
        return list(pool.map(read, paths))
