"""Times reading a DICOM series, and reading and writing it as .nii.gz, beside SimpleITK."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from common import DATA, median_time, parser_for, print_row, run_program


def compare(name: str, ours: float, peer: Callable[[], object], options: argparse.Namespace) -> None:
    theirs, _ = median_time(peer, max(options.peer_repeats, 1))
    print_row(f"{name:<34}", ours, f"SimpleITK {theirs * 1000:.0f} ms, {theirs / ours:.1f}x ours")


def time_reading(
    name: str, path: Path, peer: Callable[[], sitk.Image], options: argparse.Namespace
) -> sitk.Image:
    image = peer()
    run = run_program("files", options, np.zeros((1, 1, 1), np.int16), {"file": str(path), "write": False})
    expected = sitk.GetArrayViewFromImage(image)
    # Our integers may be narrower.
    dtype = expected.dtype if len(run.output) == expected.nbytes else np.dtype(np.int16)
    if not np.array_equal(np.frombuffer(run.output, dtype), expected.ravel()):
        sys.exit(f"{path} reads differently in SimpleITK")
    compare(name, run.seconds, peer, options)
    return image


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("series", nargs="?", type=Path, default=DATA / "chest-ricord/dicom")
    parser.set_defaults(repeats=3)
    options = parser.parse_args()
    if not options.series.exists():
        sys.exit(f"no {options.series}; name a folder of DICOM slices, or set TUBULA_DATA")
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(options.threads)

    def read_series() -> sitk.Image:
        return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(options.series)))

    image = sitk.Cast(time_reading("read DICOM", options.series, read_series, options), sitk.sitkInt16)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.nii.gz"), Path(folder, "theirs.nii.gz")
        volume = sitk.GetArrayFromImage(image)
        run = run_program("files", options, volume, {"file": str(ours), "write": True})
        compare("write .nii.gz", run.seconds, lambda: sitk.WriteImage(image, theirs), options)
        time_reading("read the .nii.gz of SimpleITK", theirs, lambda: sitk.ReadImage(theirs), options)
        time_reading("read the .nii.gz of Tubula", ours, lambda: sitk.ReadImage(ours), options)
        size = "x".join(map(str, image.GetSize()))
        growth = ours.stat().st_size / theirs.stat().st_size - 1
        print(f"{size} on {run.report['device']}; our file is {growth:+.1%} in size")


if __name__ == "__main__":
    main()
