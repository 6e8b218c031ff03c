"""The measures of `graph` and `analyze` on arcs, helices, Ys and narrowings with known answers.

Each shape is drawn in random poses, as a mask and as a blurred, noisy scan. The table gives the largest
errors. The last line counts the runs that miss an aim.
"""

import argparse
import csv
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, spatial

Floats = NDArray[np.float64]

GRIDS = {"2D": (1.0, 1.0), "2D 1x1.5": (1.0, 1.5), "3D": (1.0, 1.0, 1.0), "3D 1x1x2": (1.0, 1.0, 2.0)}
DIAMETERS = (3.0, 5.0, 9.0)  # In the voxel's longest side, as are all the shapes' sizes.
BLUR = 0.6  # In voxels, on top of their own width.
CONTRAST_TO_NOISE = 15
TARGETS = {"length": 1, "diameter": 5, "angle": 3, "narrowing": 5, "inflections": 0, "topology": 0}
COLUMNS = ("length", "diameter", "angle", "narrowing", "curvature", "torsion", "inflections", "topology")


@dataclass
class Shape:
    """Axes with their radii. A Y's start at its junction, the parent's first."""

    name: str
    axes: list[Floats]
    radii: list[Floats]
    truth: dict[str, float] = field(default_factory=dict)


def shapes(diameter: float, size: float, solid: bool) -> Iterator[Shape]:
    t = np.linspace(0, 1, 600)
    radius = np.full_like(t, diameter * size / 2)

    def line(degrees: float, length: float) -> Floats:
        return np.outer(t * length * size, [np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0])

    def coil(bend: float, rise: float, turn: float) -> Floats:
        return size * np.stack([bend * np.cos(turn * t), bend * np.sin(turn * t), rise * turn * t], axis=1)

    yield Shape("arc", [coil(30, 0, 3)], [radius], {"curvature": 1 / (30 * size), "narrowing": 0})
    if solid:
        truth = {"curvature": 14 / (14**2 + 5**2) / size, "torsion": 5 / (14**2 + 5**2) / size}
        yield Shape("helix", [coil(14, 5, 10)], [radius], truth)
    yield Shape(
        "Y", [line(180, 40), line(30, 40), line(-45, 40)], [radius * 1.4, radius * 1.2, radius], {"angle": 75}
    )
    # A cosine, two healthy diameters long, down to `diameter`.
    length = max(80, 10 * diameter)
    dip = (1 + np.cos(np.pi * np.clip((t - 0.45) * length / (2 * diameter), -1, 1))) / 2
    yield Shape("narrowing", [line(0, length)], [radius * (2 - dip)], {"narrowing": 50})
    # A flat waist, one healthy diameter long, between ramps half as long.
    dip = np.clip(2 - np.abs(t - 0.55) * length / diameter, 0, 1)
    yield Shape("waist", [line(0, length)], [radius * (2 - dip)], {"narrowing": 50})


def draw(shape: Shape, spacing: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """In a random pose: the signed distance from each voxel's centre to the wall, and its filled share."""
    rank = len(spacing)
    rotation = np.linalg.qr(random.normal(size=(rank, rank)))[0]
    points = np.vstack(shape.axes)[:, :rank] @ rotation
    radii = np.concatenate(shape.radii)
    margin = radii.max() + 8 * spacing
    points += margin + random.random(rank) * spacing - points.min(axis=0)
    size = ((points.max(axis=0) + margin) / spacing).astype(int) + 1
    axes = [spatial.cKDTree(part) for part in np.split(points, len(shape.axes))]

    def depth(places: Floats) -> Floats:
        result = np.full(len(places), np.inf)
        for axis, own in zip(axes, shape.radii, strict=True):
            gaps, nearest = axis.query(places, distance_upper_bound=radii.max() + spacing.max())
            result = np.minimum(result, gaps - own[np.minimum(nearest, len(own) - 1)])
        return result

    centres = np.indices(size).reshape(rank, -1).T * spacing
    wall = depth(centres)
    filled = (wall < 0).astype(float)
    near = np.abs(wall) < spacing.max()
    offsets = (np.indices([2] * rank).reshape(rank, -1).T / 2 - 0.25) * spacing
    ramps = [np.clip(0.5 - depth(centres[near] + offset) / (spacing.min() / 2), 0, 1) for offset in offsets]
    filled[near] = np.mean(ramps, axis=0)
    return wall.reshape(size), filled.reshape(size)


def write_nrrd(path: Path, voxels: NDArray[Any], spacing: Floats) -> None:
    header = (
        f"NRRD0004\ntype: short\ndimension: {voxels.ndim}\nsizes: {' '.join(map(str, voxels.shape))}\n"
        f"spacings: {' '.join(map(str, spacing))}\nendian: little\nencoding: raw\n\n"
    )
    path.write_bytes(header.encode() + voxels.astype("<i2").tobytes(order="F"))


def errors(shape: Shape, folder: Path) -> dict[str, float]:
    """Angles are in degrees, the narrowing in points, and the others in percent."""
    branches, junctions = (
        list(csv.DictReader((folder / name).read_text().splitlines()))
        for name in ("branches.csv", "junctions.csv")
    )
    if len(branches) != len(shape.axes):
        return {"topology": 1}
    branches.sort(key=lambda row: -float(row["mean_diameter"]))
    length = sum(np.linalg.norm(np.diff(axis, axis=0), axis=1).sum() for axis in shape.axes)
    widths = [
        float(row["mean_diameter"]) / (2 * own.mean()) for row, own in zip(branches, shape.radii, strict=True)
    ]
    found = {
        "topology": 0,
        "length": 100 * (sum(float(row["length"]) for row in branches) / length - 1),
        "diameter": 100 * max((width - 1 for width in widths), key=abs),
        "inflections": sum(int(row["inflections"]) for row in branches),
    }
    for name, value in shape.truth.items():
        measured = float((junctions if name == "angle" else branches)[0][name] or 0)
        found[name] = measured - value if name in ("angle", "narrowing") else 100 * (measured / value - 1)
    return found


def cases(folder: Path, poses: int) -> Iterator[tuple[str, Shape, str]]:
    """Draws whatever `folder` lacks. Gives each case's grid, shape and file name."""
    for number, (grid, sides) in enumerate(GRIDS.items()):
        spacing = np.array(sides)
        for diameter in DIAMETERS:
            for kind, shape in enumerate(shapes(diameter, spacing.max(), len(sides) == 3)):
                for pose in range(poses):
                    name = f"{grid.replace(' ', '_')}-{shape.name}-{diameter:g}-{pose}"
                    if not (folder / "analyze" / f"{name}.nrrd").exists():
                        random = np.random.default_rng([number, int(diameter), kind, pose])
                        wall, filled = draw(shape, spacing, random)
                        scan = ndimage.gaussian_filter(filled, BLUR) + random.normal(
                            0, 1 / CONTRAST_TO_NOISE, wall.shape
                        )
                        write_nrrd(folder / "graph" / f"{name}.nrrd", wall < 0, spacing)
                        write_nrrd(folder / "analyze" / f"{name}.nrrd", 100 + 300 * scan, spacing)
                    yield grid, shape, name


def report(folder: Path, program: Path, poses: int, verbose: bool) -> None:
    for command in ("graph", "analyze"):
        (folder / command).mkdir(exist_ok=True)
    drawn = list(cases(folder, poses))
    missed: set[tuple[str, str]] = set()
    print(f"{'':32}" + "".join(f"{column:>12}" for column in COLUMNS))
    for command in ("graph", "analyze"):
        output = folder / f"{command}-results"
        inputs = [folder / command / f"{name}.nrrd" for _, _, name in drawn]
        subprocess.run([program, command, *inputs, "-o", output, "--force", "--quiet"], check=True)
        rows: dict[str, dict[str, float]] = defaultdict(dict)
        for grid, shape, name in drawn:
            row = rows[name if verbose else grid]
            for column, error in errors(shape, output / name).items():
                row[column] = max(row.get(column, 0), error, key=abs)
                if abs(error) > TARGETS.get(column, np.inf):
                    missed.add((command, name))
        for label, row in rows.items():
            cells = (f"{row[column]:12.1f}" if column in row else " " * 12 for column in COLUMNS)
            print(f"{command:8}{label:24}" + "".join(cells))
    print(f"{len(missed)} of {2 * len(drawn)} runs miss an aim:", *map(" ".join, sorted(missed)), sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[2] / "build" / "bin")
    parser.add_argument("--poses", type=int, default=2, help="of each shape, size and grid")
    parser.add_argument("--keep", type=Path, help="a folder in which the images stay for the next run")
    parser.add_argument("--verbose", action="store_true", help="a row for every image")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        report(folder, options.bin / "tubula", options.poses, options.verbose)


if __name__ == "__main__":
    main()
