"""Random patches of labelled images, cut on the device."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Warp:
    """How a patch is turned, scaled and mirrored."""

    degrees: float = 0  #: The greatest turn, in the plane of the last two axes.
    steps: tuple[float, float] = (
        1,
        1,
    )  #: The range of the pixels of an image to one of a patch, in that plane.
    mirrors: bool = False
    shift: float | None = (
        None  #: If given, patches lie within so many pixels of their centre, and may stick out.
    )


def draw_centres(weights: Tensor, count: int) -> Tensor:
    """Voxels drawn with the chances of `weights`, as rows of indices."""
    sums = weights.flatten().double().cumsum(0)
    drawn = torch.searchsorted(sums, (1 - torch.rand(count, device=sums.device)) * sums[-1])
    return torch.stack(torch.unravel_index(drawn.clamp(max=len(sums) - 1), weights.shape), 1)


class Patches:
    """Holds images, each as [channel, ...] with its labels among the channels, in one list of voxels."""

    def __init__(self, images: list[Tensor]) -> None:
        """Empties `images`, so that they are not held twice."""
        self._sizes = torch.tensor([image.shape[1:] for image in images], device=images[0].device)
        counts = self._sizes.prod(1)
        self._starts = counts.cumsum(0) - counts
        self._voxels = images[0].new_empty(int(counts.sum()), len(images[0]), dtype=torch.half)
        for part in self._voxels.split(counts.tolist()):
            part.copy_(images.pop(0).flatten(1).T)

    def cut(
        self, centres: Tensor, count: int, patch: Sequence[int], warp: Warp
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Patches around some of `centres`, whose rows are an image's number and a voxel of it.

        Returns them interpolated, the last channel of the nearest voxel, and 1 where they lie in their image.
        """
        chosen = centres[torch.randint(len(centres), (count,), device=centres.device)]
        spread = (count, *[1] * len(patch))
        starts = self._starts[chosen[:, 0]].view(spread)
        sizes = [size.view(spread) for size in self._sizes[chosen[:, 0]].T]
        places = []
        for offset, centre, side, size in zip(
            _offsets(spread, patch, warp, centres.device), chosen.T[1:], patch, sizes, strict=True
        ):
            if warp.shift is None:
                margin = (size - 1).clamp(max=side - 1) / 2
                first = (centre.view(spread).clamp(margin, size - 1 - margin) - (side - 1) / 2).floor()
                places.append(first + (side - 1) / 2 + offset)
            else:
                shift = warp.shift * (
                    torch.rand(spread, device=size.device) - torch.rand(spread, device=size.device)
                )
                places.append(centre.view(spread) + shift + offset)

        def at(indices: Sequence[Tensor]) -> Tensor:
            linear = torch.zeros_like(starts)
            for index, size in zip(indices, sizes, strict=True):
                linear = linear * size + index.long().clamp(min=0).minimum(size - 1)
            return self._voxels[starts + linear]

        # Across slices, places are whole.
        *slices, rows, columns = places
        top, left = rows.floor(), columns.floor()
        values = sum(
            at([*slices, top + down, left + right])
            * ((1 - (rows - top - down).abs()) * (1 - (columns - left - right).abs()))[..., None]
            for down, right in itertools.product((0, 1), repeat=2)
        )
        nearest = at([*slices, rows.round(), columns.round()])[..., -1]
        inside = math.prod(
            (place > -0.5) & (place < size - 0.5) for place, size in zip(places, sizes, strict=True)
        )
        return (
            torch.as_tensor(values).movedim(-1, 1).contiguous(),
            nearest[:, None].float(),
            torch.as_tensor(inside)[:, None].float(),
        )


def _offsets(spread: tuple[int, ...], patch: Sequence[int], warp: Warp, device: torch.device) -> list[Tensor]:
    """From a patch's middle to each of its voxels, along each axis of the image."""

    def between(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(spread, device=device)

    offsets = []
    for axis, side in enumerate(patch):
        shape = [side if other == axis else 1 for other in range(len(patch))]
        along = (torch.arange(side, device=device) - (side - 1) / 2).view(1, *shape)
        offsets.append(along * between(-1 if warp.mirrors else 1, 1).sign())
    angle = between(-warp.degrees, warp.degrees).deg2rad()
    step = between(*map(math.log, warp.steps)).exp()
    cosine, sine = step * angle.cos(), step * angle.sin()
    *slices, rows, columns = offsets
    return [*slices, cosine * rows + sine * columns, cosine * columns - sine * rows]
