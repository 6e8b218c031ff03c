"""The stages from an image to an image."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, Unpack

from numpy.typing import ArrayLike

from . import _core
from ._call import Call, Points, Shared, image_stage, numbers
from ._errors import UsageError
from ._image import Numbers
from ._kinds import ImageLike

# Nanoseconds per voxel on one core, for device="auto".
_COST_OF_A_SCALE = 13
_COST_OF_A_VED_SCALE = 8
_COST_OF_GROWING = {"adaptive": 8}
_COST_OF_A_CONTOUR = 2
_COST_OF_THINNING = 4
_USUAL_SCALES = 8
_USUAL_STEPS = 20


class VesselnessMaps(NamedTuple):
    """Each is of the input's kind."""

    #: The largest over the scales.
    response: Any
    #: The sigma that gave it.
    scale: Any
    #: The vessel's axis, of either sign: a unit vector X, Y, Z along a last axis.
    direction: Any


def _vesselness(image: ImageLike, sigmas: ArrayLike | None, shared: Shared, **options: Any) -> list[Any]:
    scales = numbers("sigmas", sigmas)
    with Call(image, _COST_OF_A_SCALE * (len(scales) if scales else _USUAL_SCALES), shared) as call:
        response, info, *maps = _core.vesselness(call.worker, call.image, sigmas=scales, **options)
        return [call.give(result, info) for result in [response, *(maps if options["maps"] else [])]]


@image_stage
def vesselness(
    image: ImageLike,
    *,
    sigmas: ArrayLike | None = None,
    gamma: float | None = None,
    dark: bool = False,
    method: Literal["frangi", "sato", "jerman"] = "frangi",
    **shared: Unpack[Shared],
) -> Any:
    """How much each voxel looks like the inside of a tube, as float32.

    Args:
        sigmas: The scales, in mm, or in pixels without a spacing. By default from the voxel size.
        gamma: Frangi's contrast constant, in grey values. By default from the image.
        dark: The vessels are darker than their surroundings.
        method: Frangi's and Jerman's measures lie in 0..1, and Sato's is in grey values.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    return _vesselness(image, sigmas, shared, gamma=gamma, dark=dark, method=method, maps=False)[0]


def vesselness_maps(
    image: ImageLike,
    *,
    sigmas: ArrayLike | None = None,
    gamma: float | None = None,
    dark: bool = False,
    method: Literal["frangi", "sato", "jerman"] = "frangi",
    **shared: Unpack[Shared],
) -> VesselnessMaps:
    """As `vesselness`, together with the scale that won and the vessel's direction."""
    return VesselnessMaps(
        *_vesselness(image, sigmas, shared, gamma=gamma, dark=dark, method=method, maps=True)
    )


@image_stage
def ved(
    image: ImageLike,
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
    **shared: Unpack[Shared],
) -> Any:
    """Removes noise by vessel-enhancing diffusion. The result is float32.

    Args:
        iterations: Steps, 20 by default. With `diffusion_time`, cycles of steps.
        time_step: A step's length in mm^2. By default 0.001, split where that is unstable.
        diffusion_time: The whole time in mm^2, covered by fast cycles of stable steps.
        refresh_every: The steps, or cycles, that one diffusion tensor serves.
        sigmas: The scales, in mm or pixels. By default eight from 0.2 to 3.
        dark: The vessels are darker than their surroundings.
        omega: The diffusivity along a vessel.
        epsilon: The diffusivity across a vessel.
        sensitivity: Higher values treat fainter tubes as vessels.
        alpha: Frangi's constant against plates.
        beta: Frangi's constant against blobs.
        gamma: Frangi's contrast constant, in grey values. By default from the image.
        smoothness: Manniesing's c, which fades the weakest curvature.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    scales = numbers("sigmas", sigmas)
    sweeps = 1 + (iterations or _USUAL_STEPS) / (refresh_every or 1)
    with Call(
        image, _COST_OF_A_VED_SCALE * (len(scales) if scales else _USUAL_SCALES) * sweeps, shared
    ) as call:
        result, info = _core.ved(
            call.worker,
            call.image,
            iterations=iterations,
            time_step=time_step,
            diffusion_time=diffusion_time,
            refresh_every=refresh_every,
            sigmas=scales,
            dark=dark,
            omega=omega,
            epsilon=epsilon,
            sensitivity=sensitivity,
            alpha=alpha,
            beta=beta,
            gamma=gamma,
            smoothness=smoothness,
        )
        return call.give(result, info)


def _some_seeds(call: Call, seeds: Points | None, seed_voxels: ArrayLike | None) -> list[list[float]]:
    if places := call.seeds(seeds, seed_voxels):
        return places
    raise UsageError("a seed is needed; give seeds as points, or seed_voxels as array indices")


@image_stage
def grow(
    image: ImageLike,
    *,
    seeds: Points | None = None,
    seed_voxels: ArrayLike | None = None,
    rule: Literal["adaptive", "classic", "band"] | None = None,
    k: float | None = None,
    band: Numbers | None = None,
    **shared: Unpack[Shared],
) -> Any:
    """Grows a vessel's mask from seeds, as uint8 0 and 1. A leak is a warning.

    Args:
        seeds: One point or several, as X, Y, Z in mm (LPS) or pixels, or a 3D Slicer markups file.
        seed_voxels: The same as array indices.
        rule: What joins: values like the seed's ("adaptive", the default), low gradients, or a band.
        k: Larger values grow further. By default 0.5 if adaptive, and 0.05 if classic.
        band: The lowest and the highest value that join. It implies `rule="band"`.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    rule = rule or ("adaptive" if band is None else "band")
    with Call(image, _COST_OF_GROWING.get(rule, 1), shared) as call:
        places = _some_seeds(call, seeds, seed_voxels)
        mask, info = _core.grow(call.worker, call.image, seeds=places, rule=rule, k=k, band=band)
        return call.give(mask, info, is_mask=True)


@image_stage
def contour(
    image: ImageLike,
    *,
    seeds: Points | None = None,
    seed_voxels: ArrayLike | None = None,
    method: Literal["chan-vese", "snake"] = "chan-vese",
    level: float | None = None,
    smoothness: float = 1,
    **shared: Unpack[Shared],
) -> Any:
    """Outlines the region around each seed with an active contour, as uint8 0 and 1.

    Args:
        seeds: One point or several, as X, Y, Z in mm (LPS) or pixels, or a 3D Slicer markups file.
        seed_voxels: The same as array indices.
        method: What stops the contour: grey values, or edges.
        level: Between 0 and 1; lower takes more. By default 0.5, or 0.4 for the snake.
        smoothness: Higher gives a rounder outline that keeps out of narrow gaps.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    with Call(image, _COST_OF_A_CONTOUR, shared) as call:
        places = _some_seeds(call, seeds, seed_voxels)
        mask, info = _core.contour(
            call.worker, call.image, seeds=places, method=method, level=level, smoothness=smoothness
        )
        return call.give(mask, info, is_mask=True)


@image_stage
def thin(
    mask: ImageLike,
    *,
    method: Literal["safe", "zhang-suen"] = "safe",
    label: ArrayLike | None = None,
    **shared: Unpack[Shared],
) -> Any:
    """Thins a mask to a skeleton, one voxel thick, as uint8 0 and 1.

    Args:
        method: "safe" keeps every piece, loop and cavity. "zhang-suen" is the rule of 1984, for 2D.
        label: Use only this value of the mask, or these. By default all but 0.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    with Call(mask, _COST_OF_THINNING, shared) as call:
        chosen, doubts = call.pick(call.image, label)
        return call.give(_core.thin(call.worker, chosen, method=method), {"warnings": doubts}, is_mask=True)
