"""The jobs that go from files to files, which the package's own program does."""

from __future__ import annotations

import csv
import json
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ._errors import UsageError, existing, make_error, warn
from ._kinds import FilePath

PROGRAM = Path(__file__).parent / "bin" / "tubula"

_ERROR_PREFIX = "tubula: error: "
_LISTS_OF_POINTS = {"seeds": "--seed", "seed_voxels": "--seed-voxel", "roots": "--root"}
_IN_ARRAY_ORDER = {"seed_voxels", "spacing"}
_ON_UNLESS_DENIED = {"report", "prediction", "video", "flare"}
_TEXT_COLUMNS = {"input", "folder", "status", "error", "preset", "units", "device", "warnings"}


def _joined(values: Any) -> str:
    return ",".join(map(str, np.ravel(values)))


def _flags_for(name: str, value: Any) -> Iterator[str]:
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, bool | np.bool_):
        if value and name not in _ON_UNLESS_DENIED:
            yield flag
        elif not value and name in {"denoise", *_ON_UNLESS_DENIED}:
            yield f"--no-{name}"
    elif isinstance(value, str | os.PathLike):
        yield f"{flag}={os.fspath(value)}"
    elif name in _LISTS_OF_POINTS:
        points = np.atleast_2d(value)[:, :: -1 if name in _IN_ARRAY_ORDER else 1]
        yield from (f"{_LISTS_OF_POINTS[name]}={_joined(point)}" for point in points if point.size)
    elif name == "roi":
        if not all(isinstance(part, slice) and part.stop and part.step in (None, 1) for part in value):
            raise UsageError(f"roi cannot be {value!r}; give slices with an end and without a step")
        parts = value[::-1]
        yield f"{flag}={_joined([part.start or 0 for part in parts] + [part.stop for part in parts])}"
    else:
        yield f"{flag}={_joined(np.flip(value) if name in _IN_ARRAY_ORDER else value)}"


def flags(**keywords: Any) -> list[str]:
    """The program's options for a function's keywords. None leaves one out."""
    return [flag for name, value in keywords.items() if value is not None for flag in _flags_for(name, value)]


def operand(path: FilePath) -> str:
    """A path that the program cannot take for an option."""
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def failure(status: int, errors: str) -> Exception:
    """The exception for an exit status, and what went to standard error."""
    message = errors.rpartition(_ERROR_PREFIX)[2].strip()
    return make_error(status, message or f"the tubula program ended with status {status}")


def run(arguments: Iterable[str]) -> dict[str, Any]:
    """The report of a command. A cohort gives one even if some of its inputs failed."""
    with subprocess.Popen(
        [PROGRAM, *arguments, "--json", "--quiet"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            report, errors = process.communicate()
        except BaseException:
            # It then removes what it has half written.
            process.terminate()
            process.wait()
            raise
    if not report or process.returncode < 0:
        raise failure(process.returncode, errors)
    return dict(json.loads(report))


def rows_of(table: Path, text_columns: Iterable[str] = _TEXT_COLUMNS) -> list[dict[str, Any]]:
    """The rows of a CSV file of the program's. An empty number is None."""

    def number(cell: str) -> float | None:
        return (int(cell) if cell.lstrip("-").isdigit() else float(cell)) if cell else None

    with table.open(newline="", encoding="utf-8") as file:
        rows = csv.DictReader(file)
        return [
            {name: cell if name in text_columns else number(cell) for name, cell in row.items()}
            for row in rows
        ]


def info(path: FilePath, *, series: str | int | None = None, frame: int | None = None) -> dict[str, Any]:
    """Describes an image file or a DICOM folder, as `tubula info --json` does: with x first.

    If a folder holds several series, "series" lists them.
    """
    return run(["info", operand(existing(path)), *flags(series=series, frame=frame)])


def convert(source: FilePath, target: FilePath, *, force: bool = False, **options: Any) -> dict[str, Any]:
    """Writes an image, a mask or a graph.json in the format that `target` names, and returns the report.

    Args:
        force: Replace an existing file.
        options: `series`, `frame`, `spacing` and `roi` as in `read`, and `roots` for an SWC file.
    """
    return run(["convert", operand(existing(source)), operand(target), *flags(force=force, **options)])


def cohort(
    inputs: Iterable[FilePath],
    folder: FilePath,
    *,
    stage: Literal["analyze", "graph"] = "analyze",
    resume: bool = False,
    force: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """Gives each of several files a result folder inside `folder`, and returns the rows of cohort.csv.

    An input that fails is a warning and a row with the status "failed", and the others go on.

    Args:
        stage: What is done to each.
        resume: Skip the inputs that are done already with these settings.
        force: Replace earlier results.
        options: The stage's keywords but `progress`, those of `read`, and `report=False`. `within` is a
            path, in which {name} and {dir} stand for each input's.
    """
    paths = [] if isinstance(inputs, str | os.PathLike) else [operand(path) for path in inputs]
    if len(paths) < 2:
        raise UsageError(
            f"a cohort needs a list of two paths or more; for one, use {stage}(path).save(folder)"
        )
    if stage not in ("analyze", "graph"):
        raise UsageError(f"stage cannot be {stage!r}; give 'analyze' or 'graph'")
    run([stage, *paths, "-o", operand(folder), *flags(resume=resume, force=force, **options)])
    rows = rows_of(Path(folder, "cohort.csv"))
    warn(f"{row['input']} failed: {row['error']}" for row in rows if row["status"] == "failed")
    return rows
