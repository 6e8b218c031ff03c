"""Region growing on a slice of a liver CT, and over both lungs of a chest CT.

It is timed from an image on the device to a mask there. On the GPU it runs beside the static variant,
relaunching over our tiles of bits ("Relaunch/b"), the published relaunching baseline, and CuPy's label. On
the CPU it runs beside SimpleITK. Exits with 1 if any mask differs.
"""

import argparse
import statistics
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import DATA, median_time, parser_for, print_row, run_program
from scans import read_scan

LUNGS = (-1100, -500)
TRACHEA = (254, 159, 195)
LIVER_SLICE = 76
HEPATIC_VEIN = (212, 145, 0)
PARENCHYMA = (120, 250, 0)

Volume = NDArray[np.int16]
# The work to time, and what makes a mask of its result.
Peer = tuple[Callable[[], Any], Callable[[Any], NDArray[Any]]]


def cupy_peer(volume: Volume, threads: int) -> Peer:
    """Only the labelling is timed: neither the threshold before it nor the choice of the seed's piece."""
    import cupy
    from cupyx.scipy import ndimage

    admitted = cupy.asarray((volume >= LUNGS[0]) & (volume <= LUNGS[1]))

    def work() -> Any:
        labels = ndimage.label(admitted)[0]
        cupy.cuda.Device().synchronize()
        return labels

    work()
    return work, lambda labels: (labels == labels[TRACHEA[::-1]]).get()


def simpleitk_peer(volume: Volume, threads: int) -> Peer:
    import SimpleITK

    sitk: Any = SimpleITK
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    image = sitk.GetImageFromArray(volume)
    return lambda: sitk.ConnectedThreshold(image, [TRACHEA], *LUNGS), sitk.GetArrayFromImage


def compare(name: str, seconds: float, ours: float, equal: bool) -> bool:
    print_row(name, seconds, f"{seconds / ours:.1f}x as long; {'the same mask' if equal else 'DIFFERS'}")
    return equal


def run_case(
    title: str,
    options: argparse.Namespace,
    volume: Volume,
    spacing: list[float],
    settings: dict[str, Any],
    peers: Mapping[str, Callable[[Volume, int], Peer]] | None = None,
) -> bool:
    """Whether all masks are equal."""
    run = run_program("grow", options, volume, settings, spacing)
    mask = np.frombuffer(run.output, np.uint8).reshape(volume.shape)
    print(f"{title}, {'x'.join(map(str, volume.shape[::-1]))}, on {run.report['device']}")
    print_row("Tubula", run.seconds, f"{run.seconds * 1e6:.0f} us for {np.count_nonzero(mask)} voxels")
    equal = True
    for name, variant in run.report["variants"].items():
        equal &= compare(name, statistics.median(variant["seconds"]), run.seconds, variant["equal"])
    for name, prepare in peers.items() if peers and options.peer_repeats > 0 else ():
        try:
            work, mask_of = prepare(volume, options.threads)
        except ImportError as error:
            print(f"{name:<12}absent ({error})")
            continue
        seconds, result = median_time(work, options.peer_repeats)
        equal &= compare(name, seconds, run.seconds, np.array_equal(mask_of(result), mask))
    return equal


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--chest", type=Path, default=DATA / "chest-ricord/dicom", help="or a converted copy")
    parser.add_argument("--liver", type=Path, default=DATA / "liver-ircad-17/PATIENT_DICOM", help="likewise")
    options = parser.parse_args()
    if options.size:
        parser.error("--size does not apply to real scans")

    liver, spacing = read_scan(options, options.liver)
    section = liver[LIVER_SLICE : LIVER_SLICE + 1]
    equal = True
    cases: dict[str, dict[str, Any]] = {
        "Classic rule, k 0.05, in the liver": {"seed": PARENCHYMA, "k": 0.05},
        "Classic rule, k 0.12, in the liver": {"seed": PARENCHYMA, "k": 0.12},
        "Band 140..400 HU, in a vein": {"seed": HEPATIC_VEIN, "band": (140, 400)},
        "Adaptive rule, in that vein": {"seed": HEPATIC_VEIN},
    }
    for title, settings in cases.items():
        equal &= run_case(title, options, section, spacing, settings)

    chest, spacing = read_scan(options, options.chest)
    peers = {"CuPy label": cupy_peer} if options.device == "cuda" else {"SimpleITK": simpleitk_peer}
    equal &= run_case("Both lungs", options, chest, spacing, {"seed": TRACHEA, "band": LUNGS}, peers)
    equal &= run_case("Adaptive rule, in the trachea", options, chest, spacing, {"seed": TRACHEA})
    return 0 if equal else 1


if __name__ == "__main__":
    sys.exit(main())
