"""Results that are corrected, or measured again."""

from __future__ import annotations

import operator
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeGuard

from . import _core
from ._call import Device, Options, Points, Progress, Size, Work, named_roots, numbers, point_lists
from ._errors import UsageError, existing, warn
from ._graph import Graph
from ._kinds import FilePath
from ._results import Analysis


def opened(result: Graph | FilePath) -> tuple[_core.Analysis, list[Path]]:
    """The library's form of a result, and the files that it came from."""
    if isinstance(result, Analysis):
        inputs = [*result._inputs, *result._loaded_from]
        if isinstance(result._content, _core.Analysis):
            return result._content, inputs
        with tempfile.TemporaryDirectory() as folder:
            result.save(folder, report=False)
            return _core.read_result(Path(folder)), inputs
    if isinstance(result, Graph):
        return _core.result_of(result._graph), []
    path = existing(result).absolute()
    graph = path / "graph.json" if path.is_dir() else path
    return _core.read_result(graph), [graph, *_core.files_beside_graph(graph)]


def places_in(name: str, points: Points | None, dimension: int, inputs: list[Path]) -> list[list[float]]:
    given = point_lists(name, points, inputs)
    if any(len(point) < dimension for point in given):
        raise UsageError(f"{name} cannot be {points!r}; give X, Y, Z", name)
    return [[*point, 0.0][:3] for point in given]


def _ids(name: str, value: Any) -> list[int]:
    try:
        return [operator.index(item) for item in (value if isinstance(value, Iterable) else [value])]
    except TypeError:
        raise UsageError(f"{name} cannot be {value!r}; give the ids of branches", name) from None


def _pairs(join: Iterable[Any]) -> list[list[int]]:
    given = list(join)
    pairs = [_ids("join", pair) for pair in given]
    if given and not isinstance(given[0], Iterable):
        pairs = [_ids("join", given)]
    if any(len(pair) != 2 for pair in pairs):
        raise UsageError(f"join cannot be {given!r}; give pairs of ids", "join")
    return pairs


def edit(
    result: Graph | FilePath,
    *,
    delete: int | Iterable[int] = (),
    join: Iterable[int] | Iterable[Iterable[int]] = (),
    names: Mapping[int, str] | None = None,
    split: Points | None = None,
    roots: Points | None = None,
    path: Points | None = None,
    subtree: Points | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Corrects a result's graph, and gives a new result with a mask and measures to match.

    The one that is given stays as it is, so keeping it is the way to undo. All ids are its own. Points are
    X, Y, Z in mm (LPS) or pixels, in or just beside a vessel.

    Parameters
    ----------
    result
        An analysis or a graph, or the path of a result folder or a graph.json.
    delete
        The branches to remove. Two of one label and name that are left at a junction become one.
    join
        A pair of branches to make one of, across a gap if need be, or several pairs.
    names
        The new name of each of these branches, by id. An empty one removes it.
    split
        Points at which a branch becomes two.
    roots
        Points at which the trees start.
    path
        Keep only the shortest ways from the first point to the others.
    subtree
        Keep only what is downstream of the first point, up to any others.
    device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Analysis
        The corrected result.

    Examples
    --------
    >>> scan = tubula.phantom("tree", size=64)
    >>> tubula.edit(scan.graph, names={0: "trunk"}).branches[0].name
    'trunk'
    """
    options = dict(locals())
    saved, inputs = opened(result)
    dimension = Graph(saved.graph).dimension
    places = {
        name: places_in(name, options[name], dimension, inputs)
        for name in ("split", "roots", "path", "subtree")
    }
    with Work(options) as work:
        edited = _core.edit(
            work.worker,
            saved,
            delete=_ids("delete", delete),
            join=_pairs(join),
            names=list(zip(_ids("names", names or {}), (names or {}).values(), strict=True)),
            **places,
        )
    analysis = Analysis._from_core(edited, inputs)
    # The earlier ones were given when an analysis was made.
    warn(
        text for text in analysis.warnings if not isinstance(result, Analysis) or text not in result.warnings
    )
    return analysis


def is_graph(source: object) -> TypeGuard[Graph | FilePath]:
    is_path = isinstance(source, str | os.PathLike)
    return isinstance(source, Graph) or (is_path and str(source).lower().endswith(".json"))


def measure_again(result: Graph | FilePath, options: Options) -> Analysis:
    """What `graph` does with a graph."""
    for name in ("label", "names", "spacing"):
        if options[name] is not None:
            raise UsageError(f"{name} does not apply to a graph; leave it out, or use tubula.edit", name)
    saved, inputs = opened(result)
    dimension = Graph(saved.graph).dimension
    places, root_names = named_roots(
        options["roots"], lambda points: places_in("roots", points, dimension, inputs)
    )
    with Work(options) as work:
        analysis = Analysis._from_core(
            _core.measure_again(work.worker, saved, places, root_names, numbers("disc", options["disc"], 3)),
            inputs,
        )
    warn(analysis.warnings)
    return analysis
