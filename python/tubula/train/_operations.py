"""Image operations on batches. None waits for the device, so that a whole step can be one CUDA graph."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_FAINTEST = -30  # An exponent. Numbers near the end of their range take a CPU many times as long.


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """One number for each image of a batch, or for each of its channels."""
    shape = (len(like), channels, *[1] * (like.ndim - 2))
    return low + (high - low) * torch.rand(shape, device=like.device)


def log_uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return uniform(like, math.log(low), math.log(high), channels).exp()


def chance(like: Tensor, probability: float) -> Tensor:
    """1 or 0 for each image."""
    return (uniform(like, 0, 1) < probability).float()


def samples_of(images: Tensor, count: int) -> Tensor:
    """So many values of each channel, from the places that the library takes, as a row for each image."""
    values = images.flatten(2)
    places = torch.arange(count, device=images.device) * 0x9E3779B9 % (1 << 32)
    return values[..., places * values.shape[2] >> 32].flatten(1)


def quantile(images: Tensor, share: float) -> Tensor:
    """Of each image."""
    ordered = samples_of(images, 1 << 11).sort().values
    return ordered[:, round(share * (ordered.shape[1] - 1))].view(-1, *[1] * (images.ndim - 1))


def blur(images: Tensor, sigma: float | Tensor) -> Tensor:
    """A Gaussian along the last two axes, with the edge repeated. `sigma` may be one for each image."""
    for _ in range(2):
        side = images.shape[-1]
        places = torch.arange(side, device=images.device)
        # As a matrix product it takes the same time at any width.
        reach = torch.arange(-64, side + 64, device=images.device)
        bell = (-0.5 * ((reach[:, None] - places) / sigma).square()).clamp(min=_FAINTEST).exp()
        bell = bell / bell.sum(-2, keepdim=True)
        ends = bell[..., :65, :].sum(-2, keepdim=True), bell[..., -65:, :].sum(-2, keepdim=True)
        images = (images @ torch.cat([ends[0], bell[..., 65:-65, :], ends[1]], -2)).transpose(-1, -2)
    return images


def smooth_noise(like: Tensor, period: float, channels: int = 1) -> Tensor:
    """Noise with a deviation near 1 that changes over about `period` pixels. Slices differ more."""
    sides = [max(round(side / period), 1) + 2 for side in like.shape[-2:]]
    if like.ndim == 5:
        coarse = torch.randn(len(like), channels, max(like.shape[2] // 4, 2), *sides, device=like.device)
        return 1.5 * functional.interpolate(coarse, like.shape[2:], mode="trilinear")
    coarse = torch.randn(len(like), channels, *sides, device=like.device)
    return 1.15 * functional.interpolate(coarse, like.shape[2:], mode="bicubic")
