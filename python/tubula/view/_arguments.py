"""The command line of the viewer."""

import argparse
import math
from pathlib import Path

import tubula


def parse_spacing(text: str) -> tuple[float, ...]:
    """From the command's X,Y[,Z] to the array's order."""
    try:
        sides = [float(side) for side in text.split(",")]
    except ValueError:
        sides = []
    if len(sides) not in (1, 2, 3) or not all(0 < side < math.inf for side in sides):
        raise tubula.UsageError(f"the spacing must be positive numbers X,Y or X,Y,Z, not {text}")
    return tuple(sides[::-1])


def parse_arguments(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("tubula view", description="Open scans in napari.", allow_abbrev=False)
    add = parser.add_argument
    add(
        "paths", nargs="*", type=Path, metavar="SCAN", help="an image, a folder of slices, or a result folder"
    )
    add("--series", metavar="ID", help="the DICOM series to read, by number or UID")
    add("--frame", type=int, metavar="N", help="the volume to read along a fourth axis, from 0")
    add("--spacing", metavar="X,Y[,Z]", help="the voxel size in mm, in place of the file's")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="where to compute")
    add("--threads", type=int, metavar="N", help="CPU threads (default one per core)")
    add("--max-memory", metavar="SIZE", help="the most working memory of each tool, such as 2G")
    return parser.parse_args(arguments)
