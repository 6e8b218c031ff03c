"""The stages from an image to an image."""

from __future__ import annotations

from typing import Generic, Literal, NamedTuple

from numpy.typing import ArrayLike

from . import _core
from ._call import Call, Device, Kind, Points, Progress, Size, image_stage, numbers
from ._errors import UsageError
from ._image import Image, Numbers, Spacing
from ._kinds import FilePath


class VesselnessMaps(NamedTuple, Generic[Kind]):
    """Each is of the input's kind.

    Attributes
    ----------
    response
        The largest over the scales.
    scale
        The sigma that gave it.
    direction
        The vessel's axis, of either sign: a unit vector X, Y, Z along a last axis.
    """

    response: Kind
    scale: Kind
    direction: Kind


@image_stage
def vesselness(
    image: Kind | FilePath,
    *,
    sigmas: ArrayLike | None = None,
    gamma: float | None = None,
    dark: bool = False,
    method: Literal["frangi", "sato", "jerman"] = "frangi",
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Kind | Image:
    """Scores how much each voxel looks like the inside of a tube.

    Parameters
    ----------
    image
        A path, an `Image`, or anything else that `as_image` takes.
    sigmas
        The scales, in mm, or in pixels without a spacing. By default from the voxel size.
    gamma
        Frangi's contrast constant, in grey values. By default from the image.
    dark
        The vessels are darker than their surroundings.
    method
        Frangi's and Jerman's measures lie in 0..1, and Sato's is in grey values.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    image
        The largest response over the scales, as float32 of the input's kind.

    Examples
    --------
    >>> line = np.zeros((32, 32))
    >>> line[15:18] = 100
    >>> int(tubula.vesselness(line, sigmas=(1, 2))[:, 10].argmax())
    16
    """
    options = locals() | {"sigmas": numbers("sigmas", sigmas), "maps": False}
    with Call(image, options, "vesselness") as call:
        response, info, *_ = _core.vesselness(call.worker, call.image, **options)
        return call.give(response, info)


def vesselness_maps(
    image: Kind | FilePath,
    *,
    sigmas: ArrayLike | None = None,
    gamma: float | None = None,
    dark: bool = False,
    method: Literal["frangi", "sato", "jerman"] = "frangi",
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> VesselnessMaps[Kind | Image]:
    """Gives `vesselness` together with the scale that won and the vessel's direction.

    Parameters
    ----------
    image, sigmas, gamma, dark, method
        As for `vesselness`.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    VesselnessMaps
        The response, the scale and the direction.

    Examples
    --------
    >>> line = np.zeros((32, 32))
    >>> line[15:18] = 100
    >>> np.abs(tubula.vesselness_maps(line).direction[16, 10]).round().tolist()
    [1.0, 0.0, 0.0]
    """
    options = locals() | {"sigmas": numbers("sigmas", sigmas), "maps": True}
    with Call(image, options, "vesselness") as call:
        response, info, *maps = _core.vesselness(call.worker, call.image, **options)
        return VesselnessMaps(*(call.give(result, info) for result in (response, *maps)))


@image_stage
def ved(
    image: Kind | FilePath,
    *,
    iterations: int | None = None,
    time_step: float | None = None,
    diffusion_time: float | None = None,
    refresh_every: int = 1,
    sigmas: ArrayLike | None = None,
    dark: bool = False,
    omega: float = 25,
    epsilon: float = 0.01,
    sensitivity: float = 5,
    alpha: float = 0.5,
    beta: float = 0.5,
    gamma: float | None = None,
    smoothness: float = 1e-6,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Kind | Image:
    """Removes noise by vessel-enhancing diffusion.

    Parameters
    ----------
    image
        A path, an `Image`, or anything else that `as_image` takes.
    iterations
        Steps, 20 by default. With `diffusion_time`, cycles of steps.
    time_step
        A step's length in mm^2. By default 0.001, split where that is unstable.
    diffusion_time
        The whole time in mm^2, covered by fast cycles of stable steps.
    refresh_every
        The steps, or cycles, that one diffusion tensor serves.
    sigmas
        The scales, in mm or pixels. By default eight from 0.2 to 3.
    dark
        The vessels are darker than their surroundings.
    omega, epsilon
        The diffusivities along a vessel and across it.
    sensitivity
        Higher values treat fainter tubes as vessels.
    alpha, beta
        Frangi's constants against plates and against blobs.
    gamma
        Frangi's contrast constant, in grey values. By default from the image.
    smoothness
        Manniesing's c, which fades the weakest curvature.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    image
        As float32 of the input's kind.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> bool(tubula.ved(noise, spacing=0.5, diffusion_time=0.1).std() < 0.5)
    True
    """
    options = locals() | {"sigmas": numbers("sigmas", sigmas)}
    with Call(image, options, "ved") as call:
        return call.give(*_core.ved(call.worker, call.image, **options))


def _some_seeds(call: Call[Kind], seeds: Points | None, seed_voxels: ArrayLike | None) -> list[list[float]]:
    if places := call.seeds(seeds, seed_voxels):
        return places
    raise UsageError("a seed is needed; give seeds as points, or seed_voxels as array indices", "seeds")


@image_stage
def grow(
    image: Kind | FilePath,
    *,
    seeds: Points | None = None,
    seed_voxels: ArrayLike | None = None,
    rule: Literal["adaptive", "classic", "band"] | None = None,
    k: float | None = None,
    band: Numbers | None = None,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Kind | Image:
    """Grows a vessel's mask from seeds. A leak is a warning.

    Parameters
    ----------
    image
        A path, an `Image`, or anything else that `as_image` takes.
    seeds
        One point or several, as X, Y, Z in mm (LPS) or pixels, or a 3D Slicer markups file.
    seed_voxels
        The same as array indices.
    rule
        What joins: values like the seed's ("adaptive", the default), low gradients, or a band.
    k
        Larger values grow further. By default 0.5 if adaptive, and 0.05 if classic.
    band
        The lowest and the highest value that join. It implies `rule="band"`.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    image
        As uint8 0 and 1, of the input's kind.

    Examples
    --------
    >>> lines = np.zeros((32, 32))
    >>> lines[4:7] = lines[20:22] = 100
    >>> int(tubula.grow(lines, seed_voxels=(5, 10), band=(50, 150)).sum())
    96
    """
    options = locals() | {"rule": rule or ("adaptive" if band is None else "band")}
    with Call(image, options, "grow") as call:
        options["seeds"] = _some_seeds(call, seeds, seed_voxels)
        return call.give(*_core.grow(call.worker, call.image, **options), is_mask=True)


@image_stage
def contour(
    image: Kind | FilePath,
    *,
    seeds: Points | None = None,
    seed_voxels: ArrayLike | None = None,
    method: Literal["chan-vese", "snake"] = "chan-vese",
    level: float | None = None,
    smoothness: float = 1,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Kind | Image:
    """Outlines the region around each seed with an active contour.

    Parameters
    ----------
    image, seeds, seed_voxels
        As for `grow`.
    method
        What stops the contour: grey values, or edges.
    level
        Between 0 and 1; lower takes more. By default 0.5, or 0.4 for the snake.
    smoothness
        Higher gives a rounder outline that keeps out of narrow gaps.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    image
        As uint8 0 and 1, of the input's kind.

    Examples
    --------
    >>> disc = 100.0 * (np.hypot(*np.ogrid[-32:32, -32:32]) < 12)
    >>> tubula.contour(disc, seed_voxels=(32, 32))[32, [10, 22, 42, 54]].tolist()
    [0, 1, 1, 0]
    """
    options = dict(locals())
    with Call(image, options, "contour") as call:
        options["seeds"] = _some_seeds(call, seeds, seed_voxels)
        return call.give(*_core.contour(call.worker, call.image, **options), is_mask=True)


@image_stage
def thin(
    mask: Kind | FilePath,
    *,
    method: Literal["safe", "zhang-suen"] = "safe",
    label: ArrayLike | None = None,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Kind | Image:
    """Thins a mask to a skeleton, one voxel thick. `graph` goes on to measure it.

    Parameters
    ----------
    mask
        A path, an `Image`, or anything else that `as_image` takes.
    method
        "safe" keeps every piece, loop and cavity. "zhang-suen" is the rule of 1984, for 2D.
    label
        Use only this value or name of the mask, or these. By default all but the background.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    image
        As uint8 0 and 1, of the input's kind.

    Examples
    --------
    >>> bar = np.pad(np.ones((3, 20), bool), 2)
    >>> tubula.thin(bar)[:, 10].tolist()
    [0, 0, 0, 1, 0, 0, 0]
    """
    with Call(mask, locals(), "zhang-suen" if method == "zhang-suen" else "thin") as call:
        chosen, doubts = call.pick(call.image, label)
        return call.give(_core.thin(call.worker, chosen, method=method), {"warnings": doubts}, is_mask=True)
