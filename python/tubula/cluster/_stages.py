"""The stages on a volume. Their options are those of the functions with the same names in `tubula`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import zarr
from numpy.typing import ArrayLike

from .. import _core
from .._call import Device, Options, Points, Progress, Size, Work, numbers, point_lists
from .._errors import UsageError, warn
from .._image import Image, Spacing
from .._kinds import FilePath
from .._labels import Names, label_names, picked_labels
from .._results import Analysis
from . import _ngff
from ._job import Job, block_of, check_target, hidden_folder, publish
from ._pool import ClusterLike, open_pool
from ._volume import Volume, VolumeLike


def _filter(stage: Callable[..., dict[str, Any]], options: Options) -> Volume:
    volume = Volume(options["source"], spacing=options["spacing"])
    axes = len(volume.shape)
    block = block_of(options["block"], axes)
    options = {**options, "sigmas": numbers("sigmas", options["sigmas"])}
    stored = volume._view.stored
    zarr_format = options["zarr_format"] or (
        stored.metadata.zarr_format if isinstance(stored, zarr.Array) else 3
    )
    attributes = _ngff.describe(volume.spacing, volume.origin[:axes][::-1], volume._unit, zarr_format)
    path = check_target(options["target"], volume, options["force"])
    path.parent.mkdir(parents=True, exist_ok=True)

    with hidden_folder(path.parent) as staging, hidden_folder(options["scratch"] or staging) as scratch:
        with open_pool(options) as pool, Work({"device": "cpu", "threads": pool.threads}) as work:
            info = stage(work.worker, Job(pool, volume, block, scratch, staging, zarr_format), **options)
        # Something may have come to its place meanwhile.
        publish(staging, attributes, zarr_format, check_target(path, volume, options["force"]))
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
    force: bool = False,
    zarr_format: Literal[2, 3] | None = None,
    spacing: Spacing | None = None,
    block: ArrayLike | None = None,
    scratch: FilePath | None = None,
    cluster: ClusterLike = None,
    workers: int | None = None,
    memory_limit: Size | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Volume:
    """Writes `tubula.vesselness` of a volume as an OME-Zarr image, which appears whole or not at all.

    Parameters
    ----------
    source
        A `Volume`, or what one is made from.
    target
        A path on a file system.
    sigmas, gamma, dark, method
        As for `tubula.vesselness`. Scales are in mm, whatever the store's unit.
    force
        Replace an earlier store.
    zarr_format
        2 for NGFF 0.4, or 3 for 0.5. By default the input's, or else 3.
    spacing, block, scratch, cluster, workers, memory_limit, device, threads, progress
        See `tubula.cluster`.

    Returns
    -------
    Volume
        What was written, as float32.

    Examples
    --------
    >>> tube = np.pad(np.ones((3, 3, 32)), ((8, 8), (8, 8), (0, 0)))
    >>> tubula.cluster.vesselness(tube, "tubes.zarr", sigmas=1.5, spacing=1, cluster=client)
    <tubula.cluster.Volume (19, 19, 32) float32, spacing 1 x 1 x 1 mm>
    """
    return _filter(_core.cluster.vesselness, locals() | {"maps": False})


def ved(
    source: VolumeLike,
    target: FilePath,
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
    force: bool = False,
    zarr_format: Literal[2, 3] | None = None,
    spacing: Spacing | None = None,
    block: ArrayLike | None = None,
    scratch: FilePath | None = None,
    cluster: ClusterLike = None,
    workers: int | None = None,
    memory_limit: Size | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Volume:
    """Writes `tubula.ved` of a volume as an OME-Zarr image, which appears whole or not at all.

    Parameters
    ----------
    source, target, force, zarr_format
        As for `vesselness`.
    iterations, time_step, diffusion_time, refresh_every, sigmas
        As for `tubula.ved`. The defaults suit voxels of about 1 mm; for microscopy, give `sigmas` and
        `diffusion_time`.
    dark, omega, epsilon, sensitivity, alpha, beta, gamma, smoothness
        As for `tubula.ved`.
    spacing, block, scratch, cluster, workers, memory_limit, device, threads, progress
        See `tubula.cluster`.

    Returns
    -------
    Volume
        What was written, as float32.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> tubula.cluster.ved(noise, "smooth.zarr", iterations=1, spacing=1, cluster=client).shape
    (16, 16, 16)
    """
    return _filter(_core.cluster.ved, locals())


def graph(
    mask: VolumeLike,
    *,
    label: ArrayLike | None = None,
    names: Names | None = None,
    threshold: float | None = None,
    roots: Points | None = None,
    spacing: Spacing | None = None,
    block: ArrayLike | None = None,
    scratch: FilePath | None = None,
    cluster: ClusterLike = None,
    workers: int | None = None,
    memory_limit: Size | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Measures the vessels of a mask as one graph: the one that `tubula.graph` gives.

    Parameters
    ----------
    mask
        A `Volume`, or what one is made from.
    label, names, roots
        As for `tubula.graph`.
    threshold
        Use the voxels above this value. Probabilities and vesselness images need it.
    spacing, block, scratch, cluster, workers, memory_limit, device, threads, progress
        See `tubula.cluster`.

    Returns
    -------
    Analysis
        It keeps no `mask`.

    Examples
    --------
    >>> tube = np.pad(np.full((3, 3, 32), 0.9), ((8, 8), (8, 8), (0, 0)))
    >>> len(tubula.cluster.graph(tube, threshold=0.5, cluster=client).branches)
    1
    """
    options = dict(locals())
    volume = Volume(mask, spacing=spacing)
    sides = block_of(block, len(volume.shape))
    inputs: list[Path] = []
    known = label_names(names, inputs)
    labels, levels = picked_labels(label, known), numbers("threshold", threshold, 1)
    if labels and levels:
        raise UsageError("label and threshold contradict each other; give one", "label")
    if places := point_lists("roots", roots, inputs):
        frame = Image._on_grid(np.broadcast_to(False, volume.shape), volume._grid, color=False)
        places = frame._in_space("roots", places).tolist()

    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(hidden_folder(scratch or Path.cwd()))
        pool = stack.enter_context(open_pool(options))
        job = Job(pool, volume, sides, folder, folder, threshold=levels[0] if levels else None)
        worker = stack.enter_context(Work({"device": "cpu"})).worker
        result = _core.cluster.graph(worker, job, places, labels, known)
    analysis = Analysis(result.graph, result, None, Image._from_core(result.overview))
    analysis._inputs += inputs
    warn(analysis.warnings)
    return analysis
