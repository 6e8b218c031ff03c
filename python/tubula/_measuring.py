"""The stages from an image to centerlines."""

from __future__ import annotations

import os
import threading
from typing import Any, Literal, Unpack, overload

from numpy.typing import ArrayLike

from . import _core
from ._call import Call, Points, Shared, numbers
from ._editing import is_graph, measure_again
from ._errors import UsageError, warn
from ._image import Image, Numbers
from ._kinds import ImageLike
from ._labels import Names, label_names, picked_labels
from ._reading import read
from ._results import Analysis, ClassicRidges, Ridges

# Nanoseconds per voxel on one core, for device="auto".
COST_OF_ANALYSIS = 50
_COST_OF_DENOISING = 150
_COST_OF_A_GRAPH = 20
_COST_OF_CLASSIC_RIDGES = 5


def _delivered(call: Call, result: _core.Analysis) -> Analysis:
    analysis = Analysis._from_core(result, call.inputs)
    warn(analysis.warnings)
    return analysis


def analyze(
    image: ImageLike,
    *,
    preset: Literal["auto", "angio", "retina", "liver", "airway", "microscopy"] = "auto",
    within: ImageLike = None,
    mask: ImageLike = None,
    label: ArrayLike | None = None,
    names: Names | None = None,
    seeds: Points | None = None,
    seed_voxels: ArrayLike | None = None,
    roots: Points | None = None,
    dark: bool = False,
    denoise: bool | None = None,
    sigmas: ArrayLike | None = None,
    low_contrast: float | None = None,
    high_contrast: float | None = None,
    floor: float | None = None,
    ceiling: float | None = None,
    **shared: Unpack[Shared],
) -> Analysis:
    """Finds the vessels in a scan, and measures them as a graph. Whatever is None is taken from the image.

    Args:
        preset: The kind of image. "auto" is "retina" for a colour photograph of the fundus,
            "microscopy" for an optical stack, and else "angio".
        within: Seek vessels only where this mask is set.
        mask: Take this mask as the vessels, and fit their centres and radii on the image.
        label: Use only this value of `mask` or `within`, or these.
        names: What the labels of `mask` are called, as in `graph`.
        seeds: Keep only what is connected to these points: X, Y, Z in mm (LPS) or pixels.
        seed_voxels: The same as array indices.
        roots: Points at which the trees start. By default, each one's widest end.
        dark: The vessels are darker than their surroundings.
        denoise: Run vessel-enhancing diffusion first. By default, if the scan is very noisy.
        sigmas: The scales searched, in mm or pixels.
        low_contrast: Follow vessels down to this contrast, in grey values.
        high_contrast: Keep trees that somewhere reach this one.
        floor: Wide tubes darker than this are tissue.
        ceiling: Tubes brighter than this are bone.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    if label is not None and within is None and mask is None:
        raise UsageError("label picks from the mask of mask or within; give one of them")
    if isinstance(mask, str | os.PathLike):
        mask = read(mask, threads=shared.get("threads"))
    with Call(image, COST_OF_ANALYSIS + (_COST_OF_DENOISING if denoise else 0), shared) as call:
        result = _core.analyze(
            call.worker,
            call.image,
            preset=preset,
            within=None if within is None else call.take("within", within),
            mask=None if mask is None else call.take("mask", mask),
            label=picked_labels(label),
            names=label_names(names, call.inputs, mask if isinstance(mask, Image) else None),
            seeds=call.seeds(seeds, seed_voxels),
            roots=call.points("roots", roots),
            dark=dark,
            denoise=denoise,
            sigmas=numbers("sigmas", sigmas),
            low_contrast=low_contrast,
            high_contrast=high_contrast,
            floor=floor,
            ceiling=ceiling,
        )
        return _delivered(call, result)


def graph(
    mask: ImageLike,
    *,
    label: ArrayLike | None = None,
    names: Names | None = None,
    roots: Points | None = None,
    **shared: Unpack[Shared],
) -> Analysis:
    """Measures the vessels of a finished mask as a graph, or a graph.json or a `Graph` again.

    The mask may be binary, a label map, probabilities, or a picture of red arteries and blue veins.

    Args:
        label: Use only this value of the mask, or these. By default all but the background.
        names: What the labels are called: a dictionary such as {1: "aorta"}, or the path of a table, a
            colour table or JSON. By default from the file of a Slicer or DICOM segmentation.
        roots: Points at which the trees start. By default, each one's widest end.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    if is_graph(mask):
        return measure_again(mask, roots, shared, label=label, names=names)
    with Call(mask, _COST_OF_A_GRAPH, shared) as call:
        places, known = call.points("roots", roots), label_names(names, call.inputs, call.given)
        return _delivered(call, _core.graph(call.worker, call.image, places, picked_labels(label), known))


def trace(
    image: ImageLike,
    *,
    seed: Points | None = None,
    seed_voxel: ArrayLike | None = None,
    dark: bool = False,
    sigma: float | None = None,
    **shared: Unpack[Shared],
) -> Analysis:
    """Follows one vessel both ways from a seed, and measures it as a graph of one branch.

    Args:
        seed: A point in or beside the vessel: X, Y, Z in mm (LPS) or pixels.
        seed_voxel: The same as an array index.
        dark: The vessel is darker than its surroundings.
        sigma: The scale to start at, in mm or pixels. By default from the vessel.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    with Call(image, 0, shared) as call:
        places = call.seeds(seed, seed_voxel)
        if len(places) != 1:
            raise UsageError("trace needs one seed; give either seed or seed_voxel")
        return _delivered(call, _core.trace(call.worker, call.image, seed=places[0], dark=dark, sigma=sigma))


def _classic(call: Call, mask: _core.Image, info: dict[str, Any]) -> ClassicRidges:
    return ClassicRidges(call.wrap(mask, info, is_mask=True), info["candidates"], info["ridge_voxels"])


@overload
def ridges(
    image: ImageLike,
    *,
    classic: Literal[False] = False,
    r: float | None = None,
    band: Numbers | None = None,
    dark: bool = False,
    sigmas: ArrayLike | None = None,
    **shared: Unpack[Shared],
) -> Ridges: ...
@overload
def ridges(
    image: ImageLike,
    *,
    classic: Literal[True],
    k: float | None = None,
    r: float | None = None,
    band: Numbers | None = None,
    **shared: Unpack[Shared],
) -> ClassicRidges: ...
def ridges(
    image: ImageLike,
    *,
    classic: bool = False,
    k: float | None = None,
    r: float | None = None,
    band: Numbers | None = None,
    dark: bool = False,
    sigmas: ArrayLike | None = None,
    **shared: Unpack[Shared],
) -> Ridges | ClassicRidges:
    """Finds centerlines as height ridges of the grey values.

    Args:
        classic: Test each voxel of a volume, as Ribeiro published it. That gives voxels, and no graph.
        k: Gradient components below this count as zero. For `classic` only, and 30 by default.
        r: The least roundness of a ridge. By default 0.5 with `classic`, else any.
        band: The grey values to keep, ends excluded. By default (30, 400) with `classic`, else all.
        dark: The vessels are darker than their surroundings.
        sigmas: The scales searched, in mm or pixels. By default from the image.
        shared: `spacing`, `device`, `threads`, `max_memory` and `progress`; see `help(tubula)`.
    """
    if classic:
        if dark or sigmas is not None:
            raise UsageError("classic=True works on bright vessels at one scale; leave out dark and sigmas")
        with Call(image, _COST_OF_CLASSIC_RIDGES, shared) as call:
            return _classic(call, *_core.classic_ridges(call.worker, call.image, k=k, r=r, band=band))
    if k is not None:
        raise UsageError("k belongs to the published method; leave it out, or add classic=True")
    with Call(image, COST_OF_ANALYSIS, shared) as call:
        scales = numbers("sigmas", sigmas)
        result = Ridges._from_ridges(
            _core.ridges(call.worker, call.image, r=r, band=band, dark=dark, sigmas=scales), call.inputs
        )
    warn(result.warnings)
    return result


class RidgeFinder:
    """A volume that is smoothed once for `ridges(classic=True)`, so that a slider can drive the options.

    It may share the volume's voxels, which must not change meanwhile.
    """

    def __init__(self, image: ImageLike, **shared: Unpack[Shared]) -> None:
        # The finder keeps its worker, so the call never ends.
        self._call = Call(image, _COST_OF_CLASSIC_RIDGES, shared)
        self._finder = _core.RidgeFinder(self._call.worker, self._call.image)
        self._lock = threading.Lock()

    def find(
        self, *, k: float | None = None, r: float | None = None, band: Numbers | None = None
    ) -> ClassicRidges:
        """As `ridges(classic=True)`. It is quickest if `band` is the last call's."""
        with self._lock:
            return _classic(self._call, *self._finder.find(self._call.worker, k=k, r=r, band=band))
