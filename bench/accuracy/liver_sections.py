"""Dice, precision and leaks of every seeded method on the 95 cross-sections of vessels in liver-ircad-17.

They are the 4-connected pieces of 40 pixels or more of the veins inside the liver, in every fourth slice.
Each is seeded at its deepest pixel. A result leaks if its false area exceeds the vessel's area. Slices 0, 8,
16, ... are for tuning, and slices 4, 12, 20, ... are held out.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from common import DATA, parser_for, run_program
from scans import read_scan

SLICE_STEP = 4
LEAST_AREA = 40
# Every knob is tried at as many settings.
STEPS = np.arange(1, 40)


@dataclass
class Method:
    name: str
    settings: NDArray[np.float64]
    default: float | None = None  # without one, the best setting on the tuning half is used
    smoothing: float = 0  # in pixels


METHODS = {
    "adaptive": Method("adaptive", STEPS / 40, default=0.5),
    "classic": Method("classic", STEPS / 300),
    "classic, smoothed": Method("classic", STEPS / 300, smoothing=1.5),
    "band": Method("band", 95 + 2.5 * STEPS),
    "band, smoothed": Method("band", 95 + 2.5 * STEPS, smoothing=1.5),
    "chan-vese": Method("chan-vese", (STEPS + 8) / 50, default=0.5),
    "snake": Method("snake", (STEPS + 8) / 50, default=0.4),
}


@dataclass
class Sections:
    slices: NDArray[np.int16]
    spacing: list[float]
    numbers: NDArray[np.int16]  # of the pieces, slice by slice
    seeds: list[tuple[int, int, int]]
    areas: list[int]


def find_sections(options: argparse.Namespace) -> Sections:
    folder = DATA / "liver-ircad-17"
    chosen = slice(options.first_slice, None, SLICE_STEP)
    scan, spacing = read_scan(options, folder / "PATIENT_DICOM")
    liver, portal, hepatic = (
        read_scan(options, folder / f"masks/{name}.nii.gz")[0][chosen] != 0
        for name in ["liver", "portalvein", "venoussystem"]
    )
    numbers = np.array([ndimage.label(veins)[0] for veins in (portal | hepatic) & liver], np.int16)
    sections = Sections(scan[chosen], spacing, numbers, [], [])
    for z, pieces in enumerate(numbers):
        for number, (rows, columns) in enumerate(ndimage.find_objects(pieces), 1):
            piece = np.pad(pieces[rows, columns] == number, 1)
            if piece.sum() < LEAST_AREA or (options.tuning_only and z % 2 == 1):
                continue
            y, x = np.unravel_index(ndimage.distance_transform_edt(piece).argmax(), piece.shape)
            sections.seeds.append((int(columns.start + x - 1), int(rows.start + y - 1), z))
            sections.areas.append(int(piece.sum()))
    return sections


def sweep(options: argparse.Namespace, sections: Sections, method: Method) -> NDArray[np.float64]:
    """Dice, precision and whether it leaks, each by section and setting."""
    slices = ndimage.gaussian_filter(
        sections.slices.astype(np.float32), (0, method.smoothing, method.smoothing)
    )
    with tempfile.TemporaryDirectory() as folder:
        truth = Path(folder, "truth")
        sections.numbers.tofile(truth)
        request = {
            "method": method.name,
            "settings": method.settings.tolist(),
            "seeds": sections.seeds,
            "truth": str(truth),
        }
        run = run_program("liver_sections", options, slices, request, sections.spacing)
    found, correct = np.moveaxis(np.array(run.report["counts"]), 2, 0)
    areas = np.array(sections.areas)[:, None]
    return np.array([2 * correct / (found + areas), correct / np.maximum(found, 1), found - correct > areas])


def cells(scores: NDArray[np.float64]) -> str:
    dice, precision, leaks = scores.mean(axis=1)
    return f"{dice:.3f} | {precision:.3f} | {leaks:.1%}"


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--method", choices=METHODS, action="append", help="in place of all")
    parser.add_argument("--tuning-only", action="store_true", help="leave the held-out half unseen")
    parser.add_argument(
        "--first-slice", type=int, choices=range(SLICE_STEP), default=0, help="for other sections"
    )
    parser.set_defaults(threads=1)
    options = parser.parse_args()
    sections = find_sections(options)
    tuning = np.array([z % 2 == 0 for _, _, z in sections.seeds])
    halves = {"tuning": tuning}
    if not options.tuning_only:
        halves |= {"held out": ~tuning, "all": np.ones_like(tuning)}
    print("| Method | Sections | Setting | Dice | Precision | Leaks | Best: Dice | Precision | Leaks |")
    print("|---" * 9 + "|")
    for title in options.method or METHODS:
        method = METHODS[title]
        scores = sweep(options, sections, method)
        tuned = scores[0, tuning].mean(axis=0).argmax()
        one = tuned if method.default is None else np.abs(method.settings - method.default).argmin()
        best = scores[:, np.arange(len(tuning)), scores[0].argmax(axis=1)]
        for name, half in halves.items():
            start = f"| {title} | {name}, {half.sum()} | {method.settings[one]:.3g}"
            print(f"{start} | {cells(scores[:, half, one])} | {cells(best[:, half])} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
