"""The jobs that go from files to files."""

from __future__ import annotations

import csv
import json
import operator
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, cast

from numpy.typing import ArrayLike

from . import _core
from ._call import (
    Device,
    Options,
    Points,
    Progress,
    Roots,
    Size,
    check_range,
    computing_in,
    named_roots,
    numbers,
    point_lists,
)
from ._errors import UsageError, existing, warn
from ._image import Spacing, Units
from ._kinds import FilePath
from ._labels import Names, label_names, numbers_and_names
from ._measuring import Preset, model_path
from ._reading import part_of

#: A row of a CSV file, by column. An empty number is None.
Row: TypeAlias = dict[str, str | float | None]

_TEXT_COLUMNS = {
    "input",
    "folder",
    "status",
    "error",
    "preset",
    "units",
    "reason",
    "eye",
    "bronchus",
    "lobe",
    "device",
    "warnings",
}


class ImageInfo(TypedDict, total=False):
    """What `info` finds. Sizes and vectors have x first, and `direction` has a row for each axis."""

    format: str
    series: list[dict[str, str | list[int]]]
    dimension: int
    size: list[int]
    spacing: list[float]
    units: Units
    space: str
    origin: list[float]
    direction: list[list[float]]
    pixel_type: str
    channels: int
    minimum: float | None
    maximum: float | None


class Conversion(TypedDict, total=False):
    """What `convert` wrote. The counts are those of a segmentation, a graph and an SWC file."""

    output: str
    segments: int
    branches: int
    units: Units
    loops_cut: int
    crossings_cut: int


def rows_of(table: Path) -> list[Row]:
    def number(cell: str) -> float | None:
        return (int(cell) if cell.lstrip("-").isdigit() else float(cell)) if cell else None

    with table.open(newline="", encoding="utf-8") as file:
        rows = csv.DictReader(file)
        return [
            {name: cell if name in _TEXT_COLUMNS else number(cell) for name, cell in row.items()}
            for row in rows
        ]


def corners_of(roi: Sequence[slice]) -> list[int]:
    """As the library takes them for a file, whose size is not known yet."""
    parts = roi[::-1] if isinstance(roi, Sequence) and len(roi) in (2, 3) else [None]
    corners = []
    for part in parts:
        if not (isinstance(part, slice) and part.stop and part.step in (None, 1)):
            raise UsageError(
                f"roi cannot be {roi!r}; give 2 or 3 slices with an end and without a step", "roi"
            )
        corners.append((operator.index(part.start or 0), operator.index(part.stop)))
    return [corner for side in zip(*corners, strict=True) for corner in side]


def session_of(options: Options, inputs: list[FilePath]) -> dict[str, Any]:
    """The options of the library's session. They can be pickled."""
    series, frame = part_of(options["series"], options["frame"])
    spacing, roi = options.get("spacing"), options.get("roi")
    check_range(1e-6, 1e6, spacing=spacing)
    return {
        "computing": computing_in(options),
        "series": series,
        "frame": frame,
        "spacing": (numbers("spacing", spacing, 1, 2, 3) or [])[::-1],
        "roi": None if roi is None else corners_of(roi),
        "force": options.get("force"),
        "inputs": inputs,
        "spared": [],
    }


def info(path: FilePath, *, series: str | int | None = None, frame: int | None = None) -> ImageInfo:
    """Describes an image file or a DICOM folder.

    Parameters
    ----------
    path, series, frame
        As for `read`.

    Returns
    -------
    ImageInfo
        If a folder holds several series, "series" lists them, and the rest is missing unless one is picked or
        obvious.

    Examples
    --------
    >>> tubula.write(np.zeros((5, 6, 7), np.int16), "scan.nrrd")
    >>> tubula.info("scan.nrrd")["size"]
    [7, 6, 5]
    """
    return cast(ImageInfo, json.loads(_core.info(existing(path), **session_of(locals(), [path]))))


def convert(
    source: FilePath,
    target: FilePath,
    *,
    roots: Points | None = None,
    series: str | int | None = None,
    frame: int | None = None,
    spacing: Spacing | None = None,
    roi: Sequence[slice] | None = None,
    force: bool = False,
    threads: int | None = None,
) -> Conversion:
    """Writes an image, a mask or a graph in another format.

    Parameters
    ----------
    source
        An image file, a folder of DICOM slices, or a graph.json.
    target
        Its extension gives the format: one of those of `write`.
    roots
        Where the trees start in an SWC file. By default as in the result.
    series, frame, spacing, roi, threads
        As for `read`, but each slice of `roi` needs its end.
    force
        Replace an existing file, unless it is the source.

    Returns
    -------
    Conversion
        The command's report.

    Examples
    --------
    >>> tubula.write(np.uint8([[[0, 1], [2, 2]]] * 2), "labels.nii")
    >>> tubula.convert("labels.nii", "labels.seg.nrrd")["segments"]
    2
    """
    session = session_of(locals(), [source])
    session["roots"] = point_lists("roots", roots, session["spared"])
    return cast(Conversion, json.loads(_core.convert(existing(source), target, **session)))


def job_of(options: Options) -> dict[str, Any]:
    """The keywords of `cohort`, as the library takes them."""
    paths = [] if isinstance(options["inputs"], str | os.PathLike) else list(options["inputs"])
    if len(paths) < 2:
        raise UsageError(
            f"a cohort needs a list of two paths or more; for one, use {options['stage']}(path).save(folder)",
            "inputs",
        )
    job = {**options, **session_of(options, paths)}
    spared = job["spared"]
    voxels = point_lists("seed_voxels", options["seed_voxels"], spared)
    labels, picked_names = numbers_and_names(options["label"])
    roots, root_names = named_roots(options["roots"], lambda points: point_lists("roots", points, spared))
    return job | {
        "model": model_path(options["model"], spared),
        "label": labels,
        "picked_names": picked_names,
        "names": label_names(options["names"], spared),
        "seeds": point_lists("seeds", options["seeds"], spared),
        "seed_voxels": [[round(index) for index in reversed(voxel)] for voxel in voxels],
        "roots": roots,
        "root_names": root_names,
        "sigmas": numbers("sigmas", options["sigmas"]),
    }


def cohort_rows(folder: FilePath) -> list[Row]:
    rows = rows_of(Path(folder, "cohort.csv"))
    warn(f"{row['input']} failed: {row['error']}" for row in rows if row["status"] == "failed")
    return rows


def cohort(
    inputs: Iterable[FilePath],
    folder: FilePath,
    *,
    stage: Literal["analyze", "graph"] = "analyze",
    resume: bool = False,
    force: bool = False,
    report: bool = True,
    preset: Preset = "auto",
    model: FilePath | None = None,
    within: FilePath | None = None,
    mask: FilePath | None = None,
    label: ArrayLike | None = None,
    names: Names | None = None,
    seeds: Points | None = None,
    seed_voxels: ArrayLike | None = None,
    roots: Roots | None = None,
    dark: bool = False,
    denoise: bool | None = None,
    sigmas: ArrayLike | None = None,
    low_contrast: float | None = None,
    high_contrast: float | None = None,
    floor: float | None = None,
    ceiling: float | None = None,
    series: str | int | None = None,
    frame: int | None = None,
    spacing: Spacing | None = None,
    roi: Sequence[slice] | None = None,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> list[Row]:
    """Gives each of several files a result folder, and lists them in cohort.csv, as the command does.

    An input that fails is a warning and a row with the status "failed", and the others go on. Ctrl-C keeps
    what is done.

    Parameters
    ----------
    inputs
        Two paths or more.
    folder
        It gets the table, an index page, and a folder for each input.
    stage
        What is done to each. "graph" takes only `label`, `names` and `roots` of the options of `analyze`.
    resume
        Skip the inputs that are done already with these settings, also by the command.
    force
        Replace earlier results.
    report
        Write report.html and the index page.
    within, mask
        As for `analyze`, but paths, in which {name} and {dir} stand for each input's.
    preset, model, label, names, seeds, seed_voxels, roots
        As for `analyze`. The same points serve all inputs.
    dark, denoise, sigmas, low_contrast, high_contrast, floor, ceiling
        As for `analyze`.
    series, frame, spacing, roi
        As for `read`, but each slice of `roi` needs its end.
    device, threads, max_memory, progress
        See `Shared`. `progress` is told of the stage "cohort" between inputs, and of "analysing" meanwhile.

    Returns
    -------
    list of dict
        The rows of cohort.csv. An empty number is None.

    Examples
    --------
    >>> for width in (4, 8):
    ...     tubula.write(np.pad(np.ones((width, 80), bool), 10), f"{width}.png")
    >>> rows = tubula.cohort(["4.png", "8.png"], "study", stage="graph")
    >>> [(row["status"], round(row["mean_diameter"])) for row in rows]
    [('done', 4), ('done', 8)]
    """
    _core.Cohort(**job_of(locals())).run(progress)
    return cohort_rows(folder)
