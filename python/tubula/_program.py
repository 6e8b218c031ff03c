"""The jobs on videos and tables of poses, which the package's own program does."""

import json
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import make_error
from ._files import corners_of
from ._kinds import FilePath

PROGRAM = Path(__file__).parent / "bin" / "tubula"

_LISTS_OF_POINTS = {"seeds": "--seed", "seed_voxels": "--seed-voxel"}
_IN_ARRAY_ORDER = {"seed_voxels", "spacing"}
_ON_UNLESS_DENIED = {"prediction", "video", "flare"}


def _joined(values: Any) -> str:
    return ",".join(map(str, np.ravel(values)))


def _flags_for(name: str, value: Any) -> Iterator[str]:
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, bool | np.bool_):
        if bool(value) != (name in _ON_UNLESS_DENIED):
            yield flag if value else f"--no-{name}"
    elif isinstance(value, str | os.PathLike):
        yield f"{flag}={os.fspath(value)}"
    elif name in _LISTS_OF_POINTS:
        points = np.atleast_2d(value)[:, :: -1 if name in _IN_ARRAY_ORDER else 1]
        yield from (f"{_LISTS_OF_POINTS[name]}={_joined(point)}" for point in points if point.size)
    elif name == "roi":
        yield f"{flag}={_joined(corners_of(value))}"
    else:
        yield f"{flag}={_joined(np.flip(value) if name in _IN_ARRAY_ORDER else value)}"


def flags(**keywords: Any) -> list[str]:
    """The program's options for a function's keywords. None leaves one out."""
    return [flag for name, value in keywords.items() if value is not None for flag in _flags_for(name, value)]


def operand(path: FilePath) -> str:
    """A path that the program cannot take for an option."""
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def run(arguments: Iterable[str]) -> dict[str, Any]:
    """The report of a command."""
    with subprocess.Popen(
        [PROGRAM, *arguments, "--json", "--quiet"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"TUBULA_FOR_PYTHON": "1"},
    ) as process:
        try:
            answer, errors = process.communicate()
        except BaseException:
            # It then removes what it has half written.
            process.terminate()
            process.wait()
            raise
    report = dict(json.loads(answer or "{}"))
    if status := process.returncode:
        message = report.get("error") or f"the tubula program ended with status {status}. {errors}".strip()
        raise make_error(status, message, report.get("option", ""))
    return report
