"""Makes a batch of RGB photographs, from 0 to 1, look like those of other eyes and cameras."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from .._operations import blur, chance, log_uniform, quantile, smooth_noise, uniform


def colour(like: Tensor, *ranges: tuple[float, float]) -> Tensor:
    return torch.cat([uniform(like, *extremes) for extremes in ranges], 1)


def coordinates(like: Tensor) -> tuple[Tensor, Tensor]:
    """In pixels from the middle."""
    rows, columns = (torch.arange(side, device=like.device) - (side - 1) / 2 for side in like.shape[2:])
    return rows[:, None], columns


def _blobs(like: Tensor, period: float, least: float) -> Tensor:
    """Patches with ragged edges, from sharp to soft, that cover what lies above `least` deviations."""
    noise = smooth_noise(like, period) + uniform(like, 0, 0.5) * smooth_noise(like, period / 3)
    return ((noise - uniform(like, least, least + 1.2)) * log_uniform(like, 1, 8)).clamp(0, 1)


def curves(like: Tensor, period: float) -> Tensor:
    """Winding bands, from 0 to 1."""
    return (-(smooth_noise(like, period) * log_uniform(like, 2, 7)).square()).exp()


def with_lesions(images: Tensor, vessels: Tensor, scale: float) -> Tensor:
    """Haemorrhages, exudates and the choroid's pattern. `scale` is 1 for a field of 1024 pixels."""
    region = (smooth_noise(images, 150 * scale) + uniform(images, -0.5, 1)).clamp(0, 1)
    blood = colour(images, (0.03, 0.25), (0.35, 0.55), (0.1, 0.4)) * uniform(images, 0.3, 1.1)
    fat = colour(images, (0.1, 0.5), (0.6, 1), (0.1, 1)) * log_uniform(images, 0.25, 1.8)
    for period, least in ((10 * scale, 2), (32 * scale, 1.1)):
        images = images * (1 - blood * chance(images, 0.2) * region * _blobs(images, period, least))
        exudates = chance(images, 0.2) * region * _blobs(images, 0.8 * period, least - 0.8)
        images = images * (1 + fat * exudates * (1 - 0.8 * vessels))
    for period in (22 * scale, 45 * scale):
        choroid = colour(images, (0.15, 0.35), (0.03, 0.25), (0, 0.1)) * uniform(images, 0.3, 1.2)
        images = images * (1 + choroid * chance(images, 0.13) * curves(images, period))
    return images


def with_rim(images: Tensor, vessels: Tensor) -> Tensor:
    """The pale atrophy around some optic discs, whose pigmented edge is as dark as a vessel."""
    rows, columns = coordinates(images)
    reach = torch.hypot(rows - uniform(images, -120, 120), columns - uniform(images, -120, 120))
    noise = smooth_noise(images, 90)
    depth = uniform(images, 50, 160) - reach + uniform(images, 0, 9) * noise
    pale = colour(images, (0.1, 0.3), (0.4, 1), (0.4, 1.6)) * log_uniform(images, 0.15, 1.2)
    pigment = (
        (-(depth / uniform(images, 3, 12)).square()).exp()
        * uniform(images, 0, 0.35)
        * (noise + 0.7).clamp(0, 1)
    )
    change = (1 + pale * (depth / uniform(images, 1.5, 6)).sigmoid() * (1 - 0.5 * vessels)) * (1 - pigment)
    return images * torch.lerp(torch.ones_like(change), change, chance(images, 0.12))


def in_other_light(images: Tensor, scale: float) -> Tensor:
    """Haze, uneven light, colour balance and exposure."""
    veil = images.mean((2, 3), keepdim=True) * log_uniform(images, 0.7, 1.4, 3)
    images = torch.lerp(
        images, veil * (images.amax(1, keepdim=True) * 12).clamp(0, 1), uniform(images, 0, 0.8) ** 3
    )
    unevenness = uniform(images, 0, 0.35) * smooth_noise(images, 400 * scale)
    images = images * (unevenness + uniform(images, 0, 0.12) * smooth_noise(images, 500 * scale, 3)).exp()
    level = quantile(images, 0.9) + 0.02
    images = level * (images / level).clamp(min=1e-4) ** log_uniform(images, 0.65, 1.45)
    images = images * log_uniform(images, 0.7, 1.4, 3) * log_uniform(images, 0.7, 1.8)
    images = images * torch.lerp(torch.ones_like(veil), uniform(images, 0.15, 0.6), chance(images, 0.08))
    return images.clamp(0, 1)


def in_other_channels(images: Tensor, grey_share: float) -> Tensor:
    """Red-free, grey, or stored from blue to red."""
    red, green, blue = images.split(1, 1)
    images = torch.lerp(images, images.flip(1), chance(images, grey_share / 3))
    images = torch.lerp(images, green * colour(images, (0, 0.1), (1, 1), (0, 0.5)), chance(images, 0.02))
    images = torch.lerp(images, green, chance(images, grey_share))
    return torch.lerp(images, 0.3 * red + 0.59 * green + 0.11 * blue, chance(images, grey_share / 2))


def aperture(like: Tensor, radius: tuple[float, float], offset: float, square_share: float = 0.2) -> Tensor:
    """The signed distance into a disc, square or octagon, which two parallel edges may cut."""
    rows, columns = coordinates(like)
    size = uniform(like, *radius)
    rows, columns = (
        rows - size * uniform(like, -offset, offset),
        columns - size * uniform(like, -offset, offset),
    )
    angle = uniform(like, 0, math.pi) * chance(like, 0.3)
    across = (rows * angle.cos() + columns * angle.sin()).abs()
    along = (columns * angle.cos() - rows * angle.sin()).abs()
    polygon = across.maximum(along).maximum((across + along) * uniform(like, 0.4, 0.72))
    reach = torch.lerp(torch.hypot(rows, columns), polygon, chance(like, square_share))
    return (size - reach).minimum(size * uniform(like, 0.7, 1.5) - across)


def surround(like: Tensor) -> Tensor:
    """Black, a dark tint, white or grey."""
    tint = uniform(like, 0, 0.2, 3) * uniform(like, 0, 1) * chance(like, 0.5)
    return torch.lerp(tint, uniform(like, 0.4, 2.5).clamp(max=1), chance(like, 0.25))


def lettering(like: Tensor, stroke: int) -> Tensor:
    """A few lines of shapes like letters, from 0 to 1, in a random box of some of the images."""
    cells = [side // stroke for side in like.shape[2:]]
    rows, columns = (
        torch.arange(cells[0], device=like.device)[:, None],
        torch.arange(cells[1], device=like.device),
    )
    # Each stroke of a segment display is three cells long.
    bars = torch.rand(len(like), 2, cells[0] // 3 + 1, cells[1] // 3 + 1, device=like.device) < 0.55
    bars = bars[:, :, rows // 3, columns // 3]
    flat = bars[:, :1] & (rows % 3 == 0) & (rows % 12 < 7) & (columns % 6 < 3)
    upright = bars[:, 1:] & (columns % 3 == 0) & (rows % 12 < 6)
    letters = functional.interpolate((flat | upright).float(), like.shape[2:], mode="bilinear")
    down, right = coordinates(like)
    side = like.shape[2]
    is_in_lines = (down - uniform(like, -0.5, 0.5) * side).abs() < uniform(like, 4, 18) * stroke
    is_in_columns = (right - uniform(like, -0.5, 0.5) * side).abs() < uniform(like, 0.08, 0.3) * side
    return (1.5 * letters).clamp(max=1) * is_in_lines * is_in_columns


def _compressed(images: Tensor) -> Tensor:
    """JPEG's loss: cosine coefficients of blocks are rounded, the finer and those of colour more coarsely."""
    order = torch.arange(8, device=images.device)
    basis = ((2 * order + 1) * order[:, None] * math.pi / 16).cos() * (
        0.25 - 0.125 * (order[:, None] == 0)
    ).sqrt()
    steps = (10 + 1.5 * (order[:, None] + order).square()).clamp(max=110) / 255
    strength = log_uniform(images, 0.08, 1.6)[..., None, None]

    def rounded(planes: Tensor, coarseness: float) -> Tensor:
        blocks = planes.unflatten(3, (-1, 8)).unflatten(2, (-1, 8)).transpose(3, 4)
        coefficients = (blocks.flatten(4) @ torch.kron(basis, basis).T).unflatten(4, (8, 8))
        step = steps * strength * coarseness
        blocks = ((coefficients / step).round() * step).flatten(4) @ torch.kron(basis, basis)
        return blocks.unflatten(4, (8, 8)).transpose(3, 4).reshape(planes.shape)

    red, green, blue = images.split(1, 1)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    chroma = rounded(functional.avg_pool2d(images - luma, 2), 2.5)
    return rounded(luma, 1) + functional.interpolate(chroma, images.shape[2:], mode="bilinear")


def as_recorded(images: Tensor, widest_blur: float) -> Tensor:
    """Blur or sharpening, noise, compression and eight bits. The sides are multiples of 16."""
    sigma = 0.2 + widest_blur * uniform(images, 0, 1) ** 3
    is_sharpened = chance(images, 0.15)
    images = torch.lerp(
        images, blur(images, sigma + is_sharpened), 1 - is_sharpened * uniform(images, 1, 2.2)
    )
    grain = torch.randn_like(images[:, :1]) + torch.randn_like(images) * uniform(images, 0, 1) * _has_colour(
        images
    )
    images = images + grain * log_uniform(images, 0.001, 0.025) * (images + 0.02).clamp(
        min=0
    ).sqrt() * chance(images, 0.8)
    images = torch.lerp(images, _compressed(images), chance(images, 0.35))
    return (images.clamp(0, 1) * 255).round() / 255


def _has_colour(images: Tensor) -> Tensor:
    return (images[:, :1] - images[:, 1:2]).abs().amax((2, 3), keepdim=True) > 1e-3


def drawing(like: Tensor, widths: tuple[float, float]) -> tuple[Tensor, Tensor]:
    """An even retina with a few straight vessels, as in a phantom, and the share of each pixel in one."""
    rows, columns = coordinates(like)
    half = like.shape[2] / 2
    row, column, length = (uniform(like, low, half, 5) for low in (-half, -half, 0.2 * half))
    angle = uniform(like, 0, math.pi, 5)
    along = ((rows - row) * angle.sin() + (columns - column) * angle.cos()).abs()
    across = (rows - row) * angle.cos() - (columns - column) * angle.sin()
    depth = log_uniform(like, *widths, 5) / 2 + 0.5 - torch.hypot((along - length).clamp(min=0), across)
    lines = (depth.clamp(0, 1) * (uniform(like, 0, 1, 5) < 0.7)).amax(1, keepdim=True)
    ground = colour(like, (0.9, 1), (0.3, 0.65), (0.05, 0.3)) * uniform(like, 0.5, 1)
    ground = ground * (1 - uniform(like, 0, 0.25) * (rows.square() + columns.square()) / half**2)
    return ground * (
        1 - lines * colour(like, (0.1, 0.6), (0.7, 1), (0.1, 0.9)) * uniform(like, 0.15, 0.6)
    ), lines
