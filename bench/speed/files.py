"""Reading a DICOM series, and writing and reading it as .nii.gz, beside SimpleITK. All on the CPU."""

import argparse
import gzip
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import DATA, changed, dimensions, parser_for, run_program, timed
from rows import HOST_TO_HOST, Log, Row, Work
from scans import read_scan, require

Volume = NDArray[np.int16]
MOST_GROWTH = 0.15  # of our file over SimpleITK's


def simple_itk(options: argparse.Namespace) -> Any:
    import SimpleITK

    sitk: Any = SimpleITK
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(options.threads)
    return sitk


def reading(
    options: argparse.Namespace, volume: Volume, path: Path, workload: str, peer_read: Callable[[Any], Any]
) -> Row:
    run = run_program("files", options, volume[:1, :1, :1], {"file": str(path), "write": False})
    row = Row(
        "Reading", workload, HOST_TO_HOST, run.report["seconds"], correct=run.output == volume.tobytes()
    )
    row.work = Work(volume.nbytes)
    if options.peer_repeats > 0:
        with row.peer("SimpleITK") as peer:
            sitk = simple_itk(options)
            peer.seconds, image = timed(lambda: peer_read(sitk), options.peer_repeats)
            peer.agrees = np.array_equal(sitk.GetArrayViewFromImage(image), volume)
    return row


def writing(options: argparse.Namespace, volume: Volume, ours: Path, theirs: Path) -> Row:
    """Leaves both files. Without SimpleITK, `theirs` is ours as zlib compresses it, which is ITK's way."""
    run = run_program("files", options, volume, {"file": str(ours), "write": True})
    plain = gzip.decompress(ours.read_bytes())
    row = Row("Writing", f"{dimensions(volume)} of it as .nii.gz", HOST_TO_HOST, run.report["seconds"])
    row.work, row.correct = Work(volume.nbytes), plain.endswith(volume.tobytes())
    if options.peer_repeats > 0:
        with row.peer("SimpleITK") as peer:
            sitk = simple_itk(options)
            image = sitk.GetImageFromArray(volume)
            peer.seconds, _ = timed(lambda: sitk.WriteImage(image, theirs), options.peer_repeats)
            peer.agrees = gzip.decompress(theirs.read_bytes()).endswith(volume.tobytes())
    if not theirs.exists():
        theirs.write_bytes(gzip.compress(plain, 6))
    growth = ours.stat().st_size / theirs.stat().st_size - 1
    row.note = f"{growth:+.1%} in size over zlib's default"
    row.correct &= growth <= MOST_GROWTH
    return row


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("series", nargs="?", type=Path, default=DATA / "chest-ricord/dicom")
    parser.set_defaults(repeats=5)
    options = changed(parser.parse_args(), device="cpu")
    series, log = require(options.series), Log(options)
    volume = read_scan(options, series)[0]

    def read_series(sitk: Any) -> Any:
        return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series)))

    log.add(reading(options, volume, series, f"A DICOM series of {dimensions(volume)}", read_series))
    if options.quick:
        volume = volume[: len(volume) // 4 + 1]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.nii.gz"), Path(folder, "theirs.nii.gz")
        log.add(writing(options, volume, ours, theirs))
        log.add(
            reading(options, volume, theirs, "That as zlib wrote it", lambda sitk: sitk.ReadImage(theirs))
        )
        log.add(reading(options, volume, ours, "That as we wrote it", lambda sitk: sitk.ReadImage(ours)))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
