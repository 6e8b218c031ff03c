"""Synthetic scans whose answers are known, and comparison with such answers."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict, cast, overload

from . import _core
from ._call import Call, Device, Options, Progress, Size, Work, check_range, numbers
from ._errors import UsageError, existing
from ._graph import Graph
from ._image import Image, Spacing
from ._kinds import FilePath, ImageLike, has_geometry
from ._program import flags, operand, run
from ._results import Analysis, read_graph

_COMPUTING = ("device", "threads", "max_memory")
_OPTIONS_OF = {
    "tree": ("seed", "size", "spacing", "cnr", "ramp", "bone", "lesions"),
    "cylinders": (),
    "bronchoscopy": (
        *("folder", "seed", "size", "spacing", "mask", "frames", "camera", "radius", "flare"),
        *("wander", "noise", "blurs", "bubbles", "contacts", "force"),
    ),
}


class Scores(TypedDict, total=False):
    """The scores by name, for each thing that both sides have. A graph's also name their "units"."""

    mask: dict[str, float]
    graph: dict[str, float]
    motion: dict[str, float]
    poses: dict[str, float]


class Phantom(NamedTuple):
    """A scan with its exact answers."""

    image: Image
    mask: Image
    graph: Graph


def _per_axis(name: str, value: Spacing | None) -> list[float] | None:
    given = numbers(name, value, 1, 3)
    return given and given[::-1] * (3 // len(given))


def _tree(options: Options) -> Phantom:
    check_range(8, 32767, size=options["size"])
    check_range(0, 1000, lesions=options["lesions"])
    check_range(0, 1e15, seed=options["seed"], cnr=options["cnr"])
    shape, spacing = _per_axis("size", options["size"]), _per_axis("spacing", options["spacing"])
    with Work(options) as work:
        size = shape and [int(length) for length in shape]
        image, mask, graph = _core.tree(work.worker, **{**options, "size": size, "spacing": spacing})
    return Phantom(Image._from_core(image), Image._from_core(mask, is_mask=True), Graph(graph))


@overload
def phantom(
    kind: Literal["tree"],
    *,
    seed: int = 0,
    size: int | Sequence[int] = (128, 192, 192),
    spacing: Spacing = (0.6, 0.39, 0.39),
    cnr: float = 10,
    ramp: bool = False,
    bone: bool = False,
    lesions: int = 0,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Phantom: ...
@overload
def phantom(kind: Literal["cylinders"]) -> Image: ...
@overload
def phantom(
    kind: Literal["bronchoscopy"],
    *,
    folder: FilePath,
    seed: int = 0,
    size: int | Sequence[int] | None = None,
    spacing: Spacing | None = None,
    mask: FilePath | None = None,
    frames: int = 300,
    camera: FilePath | None = None,
    radius: float = 8,
    flare: bool = True,
    wander: float = 1,
    noise: float = 2,
    blurs: int = 0,
    bubbles: int = 0,
    contacts: int = 0,
    force: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
) -> dict[str, str | float | list[float]]: ...
def phantom(
    kind: Literal["tree", "cylinders", "bronchoscopy"],
    *,
    seed: int | None = None,
    size: int | Sequence[int] | None = None,
    spacing: Spacing | None = None,
    cnr: float | None = None,
    ramp: bool | None = None,
    bone: bool | None = None,
    lesions: int | None = None,
    folder: FilePath | None = None,
    mask: FilePath | None = None,
    frames: int | None = None,
    camera: FilePath | None = None,
    radius: float | None = None,
    flare: bool | None = None,
    wander: float | None = None,
    noise: float | None = None,
    blurs: int | None = None,
    bubbles: int | None = None,
    contacts: int | None = None,
    force: bool | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Phantom | Image | dict[str, str | float | list[float]]:
    """Makes a synthetic scan or video whose truth is known.

    Parameters
    ----------
    kind
        A random "tree", Ribeiro's four "cylinders", which take no options, or the video of a "bronchoscopy".
    seed
        Each seed gives another tree, or another way through the airway. By default 0.
    size
        A tree's shape, by default (128, 192, 192). Or a frame's width and height, by default 400.
    spacing
        The voxel size in mm, in the array's axis order. By default (0.6, 0.39, 0.39), or that of `mask`.
    cnr
        A tree's contrast-to-noise ratio, 10 by default. 0 adds no noise.
    ramp, bone, lesions
        Let a tree's brightness drift across the volume, add bright plates, and add so many bright balls.
    folder
        Where a bronchoscopy's frames and truth go. This and the options below are for a bronchoscopy.
    mask
        The airway to fly through, in place of a cylinder.
    frames
        The video's length, 300 by default.
    camera
        The calibration to film with.
    radius, flare
        The cylinder's radius, 8 mm by default, and whether its far end is lit, as it is by default.
    wander
        How far the camera strays, up to 2. By default 1, and 0 keeps it on the axis.
    noise
        In grey levels, 2 by default.
    blurs, bubbles, contacts
        How many spells out of focus, of foam on the lens, and of the lens on the wall.
    force
        Replace an earlier video.
    device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Phantom or Image or dict
        A tree with its mask and graph, the image of the cylinders, or the command's report on the video.

    Examples
    --------
    >>> tubula.phantom("tree", size=(40, 64, 64), seed=1).image
    <tubula.Image (40, 64, 64) int16, spacing 0.6 x 0.39 x 0.39 mm>
    """
    options = dict(locals())
    if kind not in _OPTIONS_OF:
        raise UsageError(f"kind cannot be {kind!r}; give 'tree', 'cylinders' or 'bronchoscopy'", "kind")
    for other, names in _OPTIONS_OF.items():
        for name in names:
            if options[name] is not None and name not in _OPTIONS_OF[kind]:
                raise UsageError(f"{name} is for a {other}; leave it out", name)
    if kind == "tree":
        return _tree(options)
    if kind == "cylinders":
        return Image._from_core(_core.cylinders())
    if folder is None:
        raise TypeError("a bronchoscopy needs a folder to be written to")
    given = {name: options[name] for name in (*_OPTIONS_OF[kind], *_COMPUTING) if name != "folder"}
    return run(["phantom", kind, "-o", operand(folder), *flags(**given)])


def _parts_of(value: object) -> tuple[ImageLike, Graph | None]:
    """The mask and the graph, where there is one."""
    if isinstance(value, Phantom):
        return value.mask, value.graph
    if isinstance(value, Graph):
        return value._mask if isinstance(value, Analysis) else None, value
    if not isinstance(value, str | os.PathLike):
        return value, None
    path = existing(value)
    if path.suffix.lower() == ".json":
        return None, read_graph(path)
    masks = [Path(path, name) for name in ("mask.nii.gz", "mask.png") if Path(path, name).exists()]
    graph = read_graph(path / "graph.json") if (path / "graph.json").exists() else None
    return masks[0] if masks else None if graph else path, graph


def score(
    result: ImageLike | Graph | Phantom,
    truth: ImageLike | Graph | Phantom,
    *,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Compares masks, graphs, or both.

    Parameters
    ----------
    result, truth
        Each a mask, a graph, an analysis, a phantom, or the path of a mask, graph.json or result folder. Two
        paths may also be tables of motions or poses, as for the command.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Scores
        Such as "dice" under "mask", and "overlap" under "graph".

    Examples
    --------
    >>> scan = tubula.phantom("tree", size=64)
    >>> tubula.score(tubula.analyze(scan.image), scan)["graph"]["overlap"] > 0.9
    True
    """
    options = dict(locals())
    if isinstance(result, str | os.PathLike) and isinstance(truth, str | os.PathLike):
        settings = flags(**{name: options[name] for name in ("spacing", *_COMPUTING)})
        return cast(Scores, run(["score", operand(existing(result)), operand(existing(truth)), *settings]))
    (result_mask, result_graph), (true_mask, true_graph) = _parts_of(result), _parts_of(truth)
    scores = Scores()
    if result_mask is not None and true_mask is not None:
        is_bare = not has_geometry(result_mask)
        with Call(true_mask if is_bare else result_mask, options, "score") as call:
            other = call.take("result" if is_bare else "truth", result_mask if is_bare else true_mask)
            masks = (other, call.image) if is_bare else (call.image, other)
            scores["mask"] = _core.score_masks(call.worker, *masks)
    if result_graph is not None and true_graph is not None:
        scores["graph"] = _core.score_graphs(result_graph._graph, true_graph._graph)
    if not scores:
        raise UsageError("a mask cannot be compared with a graph; give two of a kind")
    return scores
