"""The stages on a volume. Their options are those of the functions with the same names in `tubula`."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import zarr
from numpy.typing import ArrayLike

from .. import _core
from .._call import Points, Work, check_keywords, numbers
from .._errors import UsageError, existing, warn
from .._image import Image, finite
from .._kinds import FilePath
from .._labels import Names, label_names, picked_labels
from .._results import Analysis
from . import _ngff
from ._job import Blocking, Job, block_of, check_target, hidden_folder, publish
from ._pool import open_pool
from ._volume import Volume, VolumeLike


class Writing(Blocking, total=False):
    """The keywords of a stage that writes a store."""

    force: bool
    zarr_format: Literal[2, 3] | None


class Diffusing(Writing, total=False):
    """With those of `tubula.ved`."""

    iterations: int | None
    time_step: float | None
    diffusion_time: float | None
    refresh_every: int
    sigmas: ArrayLike | None
    dark: bool
    omega: float
    epsilon: float
    sensitivity: float
    alpha: float
    beta: float
    gamma: float | None
    smoothness: float


def _filter(
    stage: Callable[..., dict[str, Any]],
    source: VolumeLike,
    target: FilePath,
    shared: Writing,
    **options: Any,
) -> Volume:
    volume = Volume(source, spacing=shared.get("spacing"))
    axes = len(volume.shape)
    block = block_of(shared.get("block"), axes)
    options["sigmas"] = numbers("sigmas", options["sigmas"])
    stored = volume._view.stored
    zarr_format = shared.get("zarr_format") or (
        stored.metadata.zarr_format if isinstance(stored, zarr.Array) else 3
    )
    attributes = _ngff.describe(volume.spacing, volume.origin[:axes][::-1], volume._unit, zarr_format)
    path = check_target(target, volume, shared.get("force", False))
    path.parent.mkdir(parents=True, exist_ok=True)

    with hidden_folder(path.parent) as staging, hidden_folder(shared.get("scratch") or staging) as scratch:
        with open_pool(shared) as pool, Work({"device": "cpu", "threads": pool.threads}) as work:
            info = stage(work.worker, Job(pool, volume, block, scratch, staging, zarr_format), **options)
        # Something may have come to its place meanwhile.
        publish(staging, attributes, zarr_format, check_target(path, volume, shared.get("force", False)))
    result = volume.with_array(zarr.open_array(path / "0", mode="r"))
    result.info = info | {name: info[name][:axes][::-1] for name in ("block", "halo")}
    return result


def vesselness(
    source: VolumeLike,
    target: FilePath,
    *,
    sigmas: ArrayLike | None = None,
    gamma: float | None = None,
    dark: bool = False,
    method: Literal["frangi", "sato", "jerman"] = "frangi",
    **shared: Unpack[Writing],
) -> Volume:
    """Writes `tubula.vesselness` of a volume as an OME-Zarr image, which appears whole or not at all.

    Args:
        sigmas: The scales, in mm, or in pixels without a spacing. By default from the voxel size.
        gamma: Frangi's contrast constant, in grey values. By default from the whole volume.
        dark: The vessels are darker than their surroundings.
        method: Frangi's and Jerman's measures lie in 0..1, and Sato's is in grey values.
        force: Replace an earlier store.
        zarr_format: 2 for NGFF 0.4, or 3 for 0.5. By default the input's, or else 3.
    """
    check_keywords(shared, Writing)
    options = {"sigmas": sigmas, "gamma": gamma, "dark": dark, "method": method, "maps": False}
    return _filter(_core.cluster.vesselness, source, target, shared, **options)


def ved(source: VolumeLike, target: FilePath, **options: Unpack[Diffusing]) -> Volume:
    """Writes `tubula.ved` of a volume as an OME-Zarr image, which appears whole or not at all.

    It takes that function's keywords, and `force` and `zarr_format` as `vesselness` does. The default scales
    and time suit voxels of about 1 mm; for microscopy, give `sigmas` and `diffusion_time`.
    """
    check_keywords(options, Diffusing)
    own = {name: options.get(name) for name in Diffusing.__optional_keys__ - Writing.__optional_keys__}
    return _filter(_core.cluster.ved, source, target, options, **own)


def _roots_in(volume: Volume, roots: Points | None) -> list[list[float]]:
    if isinstance(roots, str | os.PathLike):
        return [list(point) for point in _core.read_markups(existing(roots))]
    if roots is None or finite("roots", roots).size == 0:
        return []
    frame = Image._on_grid(np.broadcast_to(False, volume.shape), volume._grid, color=False)
    return list(frame._in_space("roots", roots).reshape(-1, 3).tolist())


def graph(
    mask: VolumeLike,
    *,
    label: ArrayLike | None = None,
    names: Names | None = None,
    threshold: float | None = None,
    roots: Points | None = None,
    **shared: Unpack[Blocking],
) -> Analysis:
    """Measures the vessels of a mask as one graph: the one that `tubula.graph` gives. It keeps no `mask`.

    Args:
        label: Use only this value of the mask, or these. By default all but the background.
        names: What the labels are called: a dictionary, or the path of a file.
        threshold: Use the voxels above this value, as of probabilities or a vesselness image.
        roots: Points at which the trees start. By default, each one's widest end.
    """
    check_keywords(shared, Blocking)
    volume = Volume(mask, spacing=shared.get("spacing"))
    block = block_of(shared.get("block"), len(volume.shape))
    labels, levels = picked_labels(label), numbers("threshold", threshold, 1)
    if labels and levels:
        raise UsageError("label and threshold contradict each other; give one")
    inputs = [Path(roots).absolute()] if isinstance(roots, str | os.PathLike) else []
    known = label_names(names, inputs)
    places = _roots_in(volume, roots)

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(hidden_folder(shared.get("scratch") or Path.cwd()))
        pool = stack.enter_context(open_pool(shared))
        job = Job(pool, volume, block, scratch, scratch, threshold=levels[0] if levels else None)
        worker = stack.enter_context(Work({"device": "cpu"})).worker
        result = _core.cluster.graph(worker, job, places, labels, known)
    analysis = Analysis(result.graph, result, None, Image._from_core(result.overview))
    analysis._inputs += inputs
    warn(analysis.warnings)
    return analysis
