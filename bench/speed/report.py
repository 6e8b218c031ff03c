"""What the pictures and the report add to the CPU time of `tubula analyze`.

It takes the images given, or else a phantom and those of the real test data that are there. Exits with 1 if
they add more than a quarter to the command.
"""

import argparse
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from common import DATA, parser_for, run_job, tubula

REAL = [
    "angio-niivue/chris_MRA.nii.gz",
    "angio-topcow-crops/example_input_dummy_cta.mha",
    "retina-stare/im0077.ppm",
    "retina-chase/Image_01L.jpg",
    "retina-hrf/01_h.jpg",
]
MOST_ADDED = 0.25


def command_seconds(options: argparse.Namespace, image: Path, folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    tubula(options, "analyze", image, "-o", folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def added_share(options: argparse.Namespace, image: Path, folder: Path) -> float:
    """Prints a row: the share of the command, and of the same work in a program that has already started."""
    runs = run_job("report", options, {"image": str(image), "folder": str(folder), "device": "cpu"})
    whole, pictures, report = (
        statistics.median(run[key] for run in runs) for key in ("whole", "pictures", "report")
    )
    command = statistics.median(command_seconds(options, image, folder) for _ in range(options.repeats))
    added = pictures + report
    share = added / (command - added)
    times = "".join(f"{seconds * 1000:10.1f}" for seconds in (command, pictures, report))
    size = (folder / "report.html").stat().st_size / 1000
    print(f"{image.name:<30}{times}{share:8.1%}{added / (whole - added):12.1%}{size:9.0f}", flush=True)
    return float(share)


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("images", nargs="*", type=Path)
    parser.set_defaults(size=[256, 256, 128], repeats=5)
    options = parser.parse_args()
    if options.device != "cpu":
        parser.error("this measures CPU time; leave out --device")
    with tempfile.TemporaryDirectory() as scratch:
        images = options.images
        if not images:
            tubula(options, "phantom", "tree", "-o", scratch, "--size", ",".join(map(str, options.size)))
            phantom = Path(scratch, "image.nii.gz").rename(Path(scratch, "phantom.nii.gz"))
            images = [phantom, *(DATA / name for name in REAL if (DATA / name).exists())]
        print(f"{'CPU ms':<30}   analyze  pictures    report   added  in library  page kB")
        shares = [added_share(options, image, Path(scratch, f"{i}")) for i, image in enumerate(images)]
    return 0 if max(shares) <= MOST_ADDED else 1


if __name__ == "__main__":
    sys.exit(main())
