"""Pictures of a scan."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from . import _core
from ._call import Call, Device, Points, Progress, Size, check_range, numbers
from ._errors import UsageError
from ._graph import Graph
from ._image import Image, Numbers, Spacing
from ._kinds import FilePath, ImageLike
from ._results import read_graph

View: TypeAlias = Literal[
    "anterior", "posterior", "left", "right", "superior", "inferior", "axial", "coronal", "sagittal"
]


def _core_graph(graph: Graph | FilePath | None) -> _core.Graph | None:
    if isinstance(graph, str | os.PathLike):
        graph = read_graph(graph)
    if graph is not None and not isinstance(graph, Graph):
        raise TypeError("graph must be an analysis, a graph, or the path of a graph.json")
    return None if graph is None else graph._graph


def _place(call: Call[object], name: str, point: Points | None, is_placed: bool) -> list[float] | None:
    """Beside its graph, a 2D image lies in the plane z = 0."""
    if is_placed and call.given.dimension == 2 and not isinstance(point, str | os.PathLike | None):
        return [*(numbers(name, point, 2, 3) or []), 0.0][:3]
    return call.point(name, point)


def _picture(call: Call[object], picture: _core.Image, info: dict[str, object]) -> Image:
    image = Image._from_core(picture)
    image.info.update(info, device=call.device)
    return image


def render(
    image: ImageLike,
    *,
    mode: Literal["mip", "volume", "surface", "slices", "walls", "inside"] | None = None,
    view: View | Sequence[View] = (),
    turn: ArrayLike = 0,
    window: Numbers | None = None,
    level: float | None = None,
    compare: ImageLike = None,
    mask: ImageLike = None,
    graph: Graph | FilePath | None = None,
    at: Points | None = None,
    toward: Points | None = None,
    fov: float | None = None,
    zoom: float = 1,
    size: int | Sequence[int] | None = None,
    bare: bool = False,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Image:
    """Draws a projection, a shaded view or slices.

    Parameters
    ----------
    image
        A path, an `Image`, or anything else that `as_image` takes.
    mode
        What to draw. By default "mip", or "slices" with a `mask`.
    view
        The side that is seen, or up to six, each in a panel.
    turn
        Degrees by which the viewer circles from there: to the right, or to the right and up.
    window
        The grey values shown as black and white. By default from the image.
    level
        The grey value of a surface or wall. By default from the image.
    compare
        A second image, shown to the right through the same camera.
    mask
        A mask to outline on slices.
    graph
        An analysis or a graph.json, whose centerlines are drawn.
    at
        The point that slices pass through, `zoom` closes in on, or the camera inside is at.
    toward
        What the camera inside looks at. By default along the lumen.
    fov
        The field of view inside, in degrees. By default 100.
    zoom
        Magnification.
    size
        A panel's width in pixels, or its width and height. By default 1024, or 640 with several views.
    bare
        Leave out the letters and the scale bar.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Image
        An RGB picture on the host.

    Examples
    --------
    >>> scan = tubula.phantom("tree", size=64)
    >>> picture = tubula.render(scan.image, graph=scan.graph, view="axial", size=(160, 120))
    >>> picture.shape
    (120, 160, 3)
    >>> tubula.write(picture, "tree.png")
    """
    options = dict(locals())
    check_range(-360, 360, turn=turn)
    check_range(-1e30, 1e30, window=window, level=level)
    check_range(1, 170, fov=fov)
    check_range(0.1, 100, zoom=zoom)
    check_range(16, 4096, size=size)
    azimuth, elevation, *_ = [*(numbers("turn", turn, 1, 2) or []), 0, 0]
    width, height, *_ = [*(numbers("size", size, 1, 2) or []), 0, 0]
    analysis = ["default analysis"] if graph is None and mode in ("walls", "inside") else []
    with Call(image, options, "render", *analysis) as call:
        # A slice that is moved to its graph no longer says where the patient is.
        is_in_patient = call.given.units == "mm" and (call.given.dimension == 3 or graph is None)
        picture, info = _core.render(
            call.worker,
            [call.image] if compare is None else [call.image, call.take("compare", compare)],
            mode=mode or ("mip" if mask is None else "slices"),
            view=[view] if isinstance(view, str) else view,
            azimuth=azimuth,
            elevation=elevation,
            window=numbers("window", window, 2),
            level=level,
            mask=None if mask is None else call.take("mask", mask),
            graph=_core_graph(graph),
            at=_place(call, "at", at, graph is not None),
            toward=call.point("toward", toward),
            fov=fov,
            zoom=zoom,
            width=int(width),
            height=int(height),
            scale_bar=not bare,
            letters=not bare and is_in_patient,
        )
        return _picture(call, picture, info)


def reformat(
    image: ImageLike,
    *,
    graph: Graph | FilePath | None = None,
    branch: int | None = None,
    start: Points | None = None,
    end: Points | None = None,
    width: float | None = None,
    angle: float = 0,
    sections: int = 8,
    window: Numbers | None = None,
    picture: bool = True,
    spacing: Spacing | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> Image:
    """Straightens a vessel, and cuts cross-sections along it.

    Parameters
    ----------
    image
        A path, an `Image`, or anything else that `as_image` takes.
    graph
        The image's analysis or graph.json. By default the image is analysed.
    branch
        The branch to follow. By default the main vessel, to its furthest end.
    start, end
        In place of that, follow the shortest path between these points: the command's `--from` and `--to`.
    width
        How much to show across. By default three times the largest diameter.
    angle
        Degrees by which the planes are turned about the path.
    sections
        How many cross-sections to draw and describe.
    window
        The grey values shown as black and white. By default from the image.
    picture
        Whether to draw an RGB picture. If not, the result is the straightened image, as float32.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Returns
    -------
    Image
        On the host. Its `info` describes the path and the sections.

    Examples
    --------
    >>> scan = tubula.phantom("tree", size=64)
    >>> len(tubula.reformat(scan.image, graph=scan.graph, sections=4).info["sections"])
    4
    """
    if (start is None) != (end is None) or (branch is not None and start is not None):
        raise UsageError("the path is unclear; give either branch, or both start and end", "start")
    if window is not None and not picture:
        raise UsageError("window applies only to a picture; leave it out", "window")
    check_range(1e-6, 1e6, width=width)
    check_range(-360, 360, angle=angle)
    check_range(0, 256, sections=sections)
    with Call(image, locals(), "default analysis" if graph is None else "reformat") as call:
        result, info = _core.reformat(
            call.worker,
            call.image,
            graph=_core_graph(graph),
            branch=branch,
            start=_place(call, "start", start, is_placed=True),
            end=_place(call, "end", end, is_placed=True),
            width=width,
            angle=angle,
            sections=sections,
            window=numbers("window", window, 2),
            picture=bool(picture),
        )
        return _picture(call, result, info)
