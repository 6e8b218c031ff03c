"""Region growing on a slice of a liver CT, and over both lungs of a chest CT.

It is timed from an int32 image on the device to a mask there. On the GPU it runs beside the other ways to
control the kernel and beside CuPy's label, and on the CPU beside SimpleITK.
"""

import argparse
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import DATA, Run, compare_with_cpu, dimensions, parser_for, run_program, timed
from rows import RESIDENT, Log, Peer, Row, Work
from scans import read_scan

LUNGS = (-1100, -500)
TRACHEA = (254, 159, 195)
LIVER_SLICE = 76
HEPATIC_VEIN = (212, 145, 0)
PARENCHYMA = (120, 250, 0)

Volume = NDArray[np.int16]
# The work to time, and what makes a mask of its result.
Contender = tuple[Callable[[], Any], Callable[[Any], NDArray[Any]]]


def cupy_peer(volume: Volume, threads: int) -> Contender:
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


def simpleitk_peer(volume: Volume, threads: int) -> Contender:
    import SimpleITK

    sitk: Any = SimpleITK
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    image = sitk.GetImageFromArray(volume)
    return lambda: sitk.ConnectedThreshold(image, [TRACHEA], *LUNGS), sitk.GetArrayFromImage


def overlap(ours: Run, theirs: Run) -> bool:
    """The adaptive rule smooths, so rounding can move a few voxels."""
    first, second = np.frombuffer(ours.output, np.uint8), np.frombuffer(theirs.output, np.uint8)
    return bool(np.count_nonzero(first != second) < 0.01 * np.count_nonzero(second))


def run_case(
    title: str,
    options: argparse.Namespace,
    volume: Volume,
    spacing: list[float],
    settings: dict[str, Any],
    peers: Mapping[str, Callable[[Volume, int], Contender]] | None = None,
) -> Row:
    again = partial(run_program, "grow", volume=volume, settings=settings, spacing=spacing)
    run = again(options)
    mask = np.frombuffer(run.output, np.uint8).reshape(volume.shape)
    voxels = int(np.count_nonzero(mask))
    # Only the region's own values need be read.
    work = Work(volume.size + 4 * voxels)
    row = run.row(
        "Region growing", f"{dimensions(volume)}, {title}", RESIDENT, work, note=f"{voxels:,} voxels"
    )
    row.peers = [
        Peer(name, other["seconds"], other["equal"]) for name, other in run.report["variants"].items()
    ]
    compare_with_cpu(options, row, run, again, overlap)
    for name, prepare in peers.items() if peers and options.peer_repeats > 0 else ():
        with row.peer(name) as peer:
            grow, mask_of = prepare(volume, options.threads)
            peer.seconds, result = timed(grow, options.peer_repeats)
            peer.agrees = np.array_equal(mask_of(result), mask)
    return row


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--chest", type=Path, default=DATA / "chest-ricord/dicom", help="or a converted copy")
    parser.add_argument("--liver", type=Path, default=DATA / "liver-ircad-17/PATIENT_DICOM", help="likewise")
    options = parser.parse_args()
    if options.size:
        parser.error("--size does not apply to real scans")

    liver, spacing = read_scan(options, options.liver)
    section = liver[LIVER_SLICE : LIVER_SLICE + 1]
    log = Log(options)
    cases: dict[str, dict[str, Any]] = {
        "classic with k 0.05, flooding the body": {"seed": PARENCHYMA, "k": 0.05},
        "classic with k 0.12": {"seed": PARENCHYMA, "k": 0.12},
        "a vein by band": {"seed": HEPATIC_VEIN, "band": (140, 400)},
        "a vein, adaptive": {"seed": HEPATIC_VEIN},
    }
    for title, settings in cases.items():
        log.add(run_case(title, options, section, spacing, settings))

    chest, spacing = read_scan(options, options.chest)
    peers = {"CuPy label": cupy_peer} if options.device == "cuda" else {"SimpleITK": simpleitk_peer}
    log.add(run_case("both lungs by band", options, chest, spacing, {"seed": TRACHEA, "band": LUNGS}, peers))
    log.add(run_case("the trachea, adaptive", options, chest, spacing, {"seed": TRACHEA}))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
