"""From a graph and its mask in host memory to all measures: for `tubula phantom tree`, and for 2D masks."""

from pathlib import Path

import numpy as np

from analyze import SPACING, phantom
from common import Run, parser_for, print_row, run_program


def show(name: str, run: Run) -> None:
    print_row(name, run.seconds, f"{run.report['branches']} branches, {run.report['length']:.0f} long")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("masks", type=Path, nargs="*", help="pictures, such as the labels of STARE")
    parser.set_defaults(size=[512, 512, 245], repeats=101)
    options = parser.parse_args()
    for path in options.masks:
        from PIL import Image

        mask = np.asarray(Image.open(path).convert("L"), np.int16)
        show(path.name[:11], run_program("measures", options, mask[np.newaxis], {}))
    volume = phantom(options.bin / "tubula", options.size)[0]
    show("phantom", run_program("measures", options, volume, {}, SPACING))


if __name__ == "__main__":
    main()
