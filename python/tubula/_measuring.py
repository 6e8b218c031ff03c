"""The stages from an image to centerlines."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import Any, Literal, TypeAlias, overload

from numpy.typing import ArrayLike

from . import _core
from ._call import Call, Device, Points, Progress, Roots, Size, named_roots, numbers
from ._editing import is_graph, measure_again
from ._errors import UsageError, existing, warn
from ._image import Image, Numbers, Spacing
from ._kinds import FilePath, ImageLike
from ._labels import Names, label_names, picked_labels
from ._reading import read
from ._results import Analysis, ClassicRidges, Ridges

Preset: TypeAlias = Literal["auto", "angio", "retina", "liver", "airway", "lung", "microscopy"]


def _delivered(call: Call[object], result: _core.Analysis) -> Analysis:
    _tell(call, result)
    return Analysis._from_core(result, call.inputs)


def _tell(call: Call[object], result: _core.Analysis) -> None:
    """The readers have told their notices already."""
    warn(result.warnings)
    result.warnings = call.notices + result.warnings


def model_path(model: FilePath | None, inputs: list[Path]) -> Path | None:
    """The file joins `inputs`."""
    if model is None:
        return None
    inputs.append(Path(existing(model)).absolute())
    return inputs[-1]


def analyze(
    image: ImageLike,
    *,
    preset: Preset = "auto",
    model: FilePath | None = None,
    within: ImageLike = None,
    mask: ImageLike = None,
    label: ArrayLike | None = None,
    names: Names | None = None,
    seeds: Points | None = None,
    seed_voxels: ArrayLike | None = None,
    roots: Roots | None = None,
    disc: ArrayLike | None = None,
    dark: bool = False,
    denoise: bool | None = None,
    sigmas: ArrayLike | None = None,
    low_contrast: float | None = None,
    high_contrast: float | None = None,
    floor: float | None = None,
    ceiling: float | None = None,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Finds the vessels in a scan, and measures them as a graph. Whatever is None is taken from the image.

    Parameters
    ----------
    image
        A path, an `Image`, or anything else that `as_image` takes.
    preset
        The kind of image. "auto" is "retina" for a photograph of the fundus, "microscopy" for an
        optical stack, and else "angio". "liver" and "lung" find their organ in a CT, unless
        `within` gives it.
    model
        Segment with this file, which `tubula.train.train` wrote, in place of the preset's method.
    within
        Seek vessels only where this mask is set.
    mask
        Take this mask as the vessels, and fit their centres and radii on the image.
    label
        Use only this value or name of `mask` or `within`, or these.
    names
        What the labels of `mask` or `model` are called, as in `graph`.
    seeds
        Keep only what is connected to these points: X, Y, Z in mm (LPS) or pixels, or a markups file.
    seed_voxels
        The same as array indices.
    roots
        Points at which the trees start. By default, each one's widest end. A dictionary of names and their
        points, such as {"portal": (0, 10, 5), "hepatic": (5, 30, 70)}, also splits trees that touch.
    disc
        A retina's optic disc, as X, Y and its diameter in pixels. By default, the one that is found.
    dark
        The vessels are darker than their surroundings.
    denoise
        Run vessel-enhancing diffusion first. By default, if the scan is very noisy.
    sigmas
        The scales searched, in mm or pixels.
    low_contrast, high_contrast
        Follow vessels down to the first, in grey values, and keep trees that somewhere reach the second.
    floor, ceiling
        Wide tubes that are darker than the first are tissue, and tubes brighter than the second are bone.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Analysis
        The graph with its measures, and the mask.

    Examples
    --------
    >>> scan = tubula.phantom("tree", size=64)
    >>> analysis = tubula.analyze(scan.image)
    >>> widest = max(analysis.branches, key=lambda branch: branch.mean_diameter)
    >>> widest.units, widest.generation
    ('mm', 0)
    """
    options = locals() | {"sigmas": numbers("sigmas", sigmas), "disc": numbers("disc", disc, 3)}
    models: list[Path] = []
    options["model"] = model_path(model, models)
    if label is not None and within is None and mask is None:
        raise UsageError("label picks from the mask of mask or within; give one of them", "label")
    if isinstance(mask, str | os.PathLike):
        mask = read(mask, threads=threads)
    if isinstance(within, str | os.PathLike):
        within = read(within, threads=threads)
    with Call(image, options, "analyze") as call:
        call.inputs += models
        known = label_names(names, call.inputs, mask if isinstance(mask, Image) else None)
        places, root_names = named_roots(roots, lambda points: call.points("roots", points))
        options.update(
            label=picked_labels(label, known, within),
            within=None if within is None else call.take("within", within),
            mask=None if mask is None else call.take("mask", mask),
            names=known,
            seeds=call.seeds(seeds, seed_voxels),
            roots=places,
            root_names=root_names,
        )
        return _delivered(call, _core.analyze(call.worker, call.image, **options))


def graph(
    mask: ImageLike,
    *,
    label: ArrayLike | None = None,
    names: Names | None = None,
    roots: Roots | None = None,
    disc: ArrayLike | None = None,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Measures the vessels of a finished mask as a graph.

    Parameters
    ----------
    mask
        A binary mask, a label map, probabilities, or a picture of red arteries and blue veins, in any form
        that `as_image` takes. Or a `Graph` or the path of a graph.json, which is measured again.
    label
        Use only this value or name of the mask, or these. By default all but the background.
    names
        What the labels are called: a dictionary such as {1: "aorta"}, or the path of a table, a colour table
        or JSON. By default from the file of a Slicer or DICOM segmentation.
    roots
        Points at which the trees start. By default, each one's widest end. A dictionary of names and their
        points, such as {"portal": (0, 10, 5), "hepatic": (5, 30, 70)}, also splits trees that touch.
    disc
        A retina's optic disc, as in `analyze`.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Analysis
        The graph with its measures.

    Examples
    --------
    >>> bar = np.pad(np.ones((6, 80), np.uint8), 10)
    >>> (branch,) = tubula.graph(bar, names={1: "aorta"}, spacing=0.5).branches
    >>> branch.name, round(branch.mean_diameter), branch.units
    ('aorta', 3, 'mm')
    """
    if is_graph(mask):
        return measure_again(mask, locals())
    with Call(mask, locals(), "graph") as call:
        places, root_names = named_roots(roots, lambda points: call.points("roots", points))
        known = label_names(names, call.inputs, call.given)
        return _delivered(
            call,
            _core.graph(
                call.worker,
                call.image,
                places,
                picked_labels(label, known),
                known,
                root_names,
                numbers("disc", disc, 3),
            ),
        )


def trace(
    image: ImageLike,
    *,
    seed: Points | None = None,
    seed_voxel: ArrayLike | None = None,
    dark: bool = False,
    sigma: float | None = None,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Follows one vessel both ways from a seed.

    Parameters
    ----------
    image
        A path, an `Image`, or anything else that `as_image` takes.
    seed
        A point in or beside the vessel: X, Y, Z in mm (LPS) or pixels.
    seed_voxel
        The same as an array index.
    dark
        The vessel is darker than its surroundings.
    sigma
        The scale to start at, in mm or pixels. By default from the vessel.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Analysis
        A graph of one branch, with its measures.

    Examples
    --------
    >>> scan = tubula.phantom("tree", size=64)
    >>> points = scan.graph.branches[0].points
    >>> len(tubula.trace(scan.image, seed=points[len(points) // 2]).branches)
    1
    """
    with Call(image, locals()) as call:
        places = call.seeds(seed, seed_voxel, ("seed", "seed_voxel"))
        if len(places) != 1:
            raise UsageError("trace needs one seed; give either seed or seed_voxel", "seed")
        return _delivered(call, _core.trace(call.worker, call.image, seed=places[0], dark=dark, sigma=sigma))


def _classic(call: Call[object], mask: _core.Image, info: dict[str, Any]) -> ClassicRidges:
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
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Ridges: ...
@overload
def ridges(
    image: ImageLike,
    *,
    classic: Literal[True],
    k: float | None = None,
    r: float | None = None,
    band: Numbers | None = None,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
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
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Ridges | ClassicRidges:
    """Finds centerlines as height ridges of the grey values.

    Parameters
    ----------
    image
        A path, an `Image`, or anything else that `as_image` takes.
    classic
        Test each voxel of a volume, as Ribeiro published it. That gives voxels, and no graph.
    k
        Gradient components below this count as zero. For `classic` only, and 30 by default.
    r
        The least roundness of a ridge. By default 0.5 with `classic`, else any.
    band
        The grey values to keep, ends excluded. By default (30, 400) with `classic`, else all.
    dark
        The vessels are darker than their surroundings.
    sigmas
        The scales searched, in mm or pixels. By default from the image.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Ridges or ClassicRidges
        An `Analysis` with the points that it was linked from, or with `classic` a mask and its counts.

    Examples
    --------
    >>> scan = tubula.phantom("tree", size=64)
    >>> tubula.ridges(scan.image).points.position.shape[1]
    3
    """
    options = locals() | {"sigmas": numbers("sigmas", sigmas)}
    if classic:
        if dark or sigmas is not None:
            raise UsageError(
                "classic=True works on bright vessels at one scale; leave out dark and sigmas", "classic"
            )
        with Call(image, options, "classic ridges") as call:
            return _classic(call, *_core.classic_ridges(call.worker, call.image, **options))
    if k is not None:
        raise UsageError("k belongs to the published method; leave it out, or add classic=True", "k")
    with Call(image, options, "ridges") as call:
        found = _core.ridges(call.worker, call.image, **options)
    _tell(call, found.analysis)
    return Ridges._from_ridges(found, call.inputs)


class RidgeFinder:
    """A volume that is smoothed once for `ridges(classic=True)`, so that a slider can drive the options.

    Parameters
    ----------
    image
        Its voxels may be shared, and must not change meanwhile.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Examples
    --------
    >>> finder = tubula.RidgeFinder(tubula.phantom("cylinders"))
    >>> finder.find(r=0.2).ridge_voxels >= finder.find(r=0.8).ridge_voxels
    True
    """

    def __init__(
        self,
        image: ImageLike,
        *,
        spacing: Spacing | None = None,
        device: Device = "auto",
        threads: int | None = None,
        max_memory: Size | None = None,
        progress: Progress | None = None,
    ) -> None:
        # The finder keeps its worker, so the call never ends.
        self._call = Call(image, locals(), "classic ridges")
        self._finder = _core.RidgeFinder(self._call.worker, self._call.image)
        self._lock = threading.Lock()

    def find(
        self, *, k: float | None = None, r: float | None = None, band: Numbers | None = None
    ) -> ClassicRidges:
        """As `ridges(classic=True)`. It is quickest if `band` is the last call's."""
        with self._lock:
            return _classic(self._call, *self._finder.find(self._call.worker, k=k, r=r, band=band))
