"""Synthetic scans whose answers are known, and comparison with such answers."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Unpack, overload

from . import _core
from ._call import Call, Computing, Shared, Work, check_keywords, check_range, numbers
from ._errors import UsageError, existing
from ._graph import Graph
from ._image import Image, Spacing
from ._kinds import FilePath, ImageLike, has_geometry
from ._program import flags, operand, run
from ._results import Analysis, read_graph

# Nanoseconds per voxel on one core, for device="auto".
_COST_OF_SCORING = 8


class Phantom(NamedTuple):
    """A scan with its exact answers."""

    image: Image
    mask: Image
    graph: Graph


def _per_axis(name: str, value: Spacing | None) -> list[float] | None:
    given = numbers(name, value, 1, 3)
    return given and given[::-1] * (3 // len(given))


def _tree(
    *,
    seed: int = 0,
    size: int | Sequence[int] | None = None,
    spacing: Spacing | None = None,
    cnr: float = 10,
    ramp: bool = False,
    bone: bool = False,
    lesions: int = 0,
    **computing: Unpack[Computing],
) -> Phantom:
    check_keywords(computing, Computing)
    check_range(8, 32767, size=size)
    check_range(0, 1000, lesions=lesions)
    check_range(0, 1e15, seed=seed, cnr=cnr)
    shape = _per_axis("size", size)
    with Work(computing) as work:
        image, mask, graph = _core.tree(
            work.worker,
            seed=seed,
            size=shape and [int(length) for length in shape],
            spacing=_per_axis("spacing", spacing),
            cnr=cnr,
            ramp=ramp,
            bone=bone,
            lesions=lesions,
        )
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
    **computing: Unpack[Computing],
) -> Phantom: ...
@overload
def phantom(kind: Literal["cylinders"]) -> Image: ...
@overload
def phantom(kind: Literal["bronchoscopy"], *, folder: FilePath, **options: Any) -> dict[str, Any]: ...
def phantom(kind: str, **options: Any) -> Phantom | Image | dict[str, Any]:
    """Makes a synthetic scan: a random "tree" with its answers, or the image of Ribeiro's four "cylinders".

    A "bronchoscopy" is a video with its truth. It goes to a `folder`, takes the command's options, and
    returns its report.

    Args:
        seed: Each seed gives another tree.
        size: The array's shape. By default (128, 192, 192).
        spacing: The voxel size in mm, in the array's axis order. By default (0.6, 0.39, 0.39).
        cnr: The contrast-to-noise ratio, 10 by default. 0 adds no noise.
        ramp: Let the brightness drift across the volume.
        bone: Add bright plates near the vessels.
        lesions: Add so many bright balls.
    """
    if kind == "tree":
        return _tree(**options)
    if kind == "bronchoscopy":
        if "folder" not in options:
            raise TypeError("a bronchoscopy needs a folder to be written to")
        return run(["phantom", kind, "-o", operand(options.pop("folder")), *flags(**options)])
    if kind != "cylinders":
        raise UsageError(f"kind cannot be {kind!r}; give 'tree', 'cylinders' or 'bronchoscopy'")
    if options:
        raise UsageError(f"{min(options)} is for a tree, and the cylinders are always the same; leave it out")
    return Image._from_core(_core.cylinders())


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


def score(result: object, truth: object, **shared: Unpack[Shared]) -> dict[str, dict[str, Any]]:
    """Compares masks, graphs, or both, and gives the scores under "mask" and "graph".

    Each is a mask, a graph, an analysis, a phantom, or the path of a mask, graph.json or result folder.
    Two paths may also be tables of motions or poses, as for the command.
    """
    if isinstance(result, str | os.PathLike) and isinstance(truth, str | os.PathLike):
        check_keywords(shared, Shared)
        settings = flags(**{**shared, "progress": None})
        return run(["score", operand(existing(result)), operand(existing(truth)), *settings])
    (result_mask, result_graph), (true_mask, true_graph) = _parts_of(result), _parts_of(truth)
    scores = {}
    if result_mask is not None and true_mask is not None:
        is_bare = not has_geometry(result_mask)
        with Call(true_mask if is_bare else result_mask, _COST_OF_SCORING, shared) as call:
            other = call.take("result" if is_bare else "truth", result_mask if is_bare else true_mask)
            masks = (other, call.image) if is_bare else (call.image, other)
            scores["mask"] = _core.score_masks(call.worker, *masks)
    if result_graph is not None and true_graph is not None:
        scores["graph"] = _core.score_graphs(result_graph._graph, true_graph._graph)
    if not scores:
        raise UsageError("a mask cannot be compared with a graph; give two of a kind")
    return scores
