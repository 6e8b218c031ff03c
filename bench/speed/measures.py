"""From a graph and its mask in host memory to all measures: for `tubula phantom tree`, and for 2D masks."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from common import Run, parser_for, run_program
from rows import HOST_TO_HOST, Log, Row, Work
from speed.analyze import SPACING, phantom


def row_of(name: str, run: Run, voxels: int) -> Row:
    return run.row("Measures", f"{name}, {run.report['branches']} branches", HOST_TO_HOST, Work(voxels))


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("masks", type=Path, nargs="*", help="pictures, such as the labels of STARE")
    parser.set_defaults(size=[512, 512, 245], repeats=101)
    options = parser.parse_args()
    log = Log(options)
    for path in options.masks:
        from PIL import Image

        mask = np.asarray(Image.open(path).convert("L"), np.int16)
        log.add(row_of(path.name, run_program("measures", options, mask[np.newaxis], {}), mask.size))
    with tempfile.TemporaryDirectory() as folder:
        volume = phantom(options, options.size, Path(folder))[0]
    log.add(row_of("A phantom", run_program("measures", options, volume, {}, SPACING), volume.size))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
