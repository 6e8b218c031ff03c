"""Times the ray caster on a noisy vessel tree: 1024x1024 views of 512x512x245, and many poses in a lumen."""

import json
import tempfile
from pathlib import Path

import numpy as np

from common import parser_for, print_row, run_program, tubula

SPACING = (0.39, 0.39, 0.6)
POSES = 256
POSE_PIXELS = 64


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--pixels", type=int, default=1024, help="the width and height of a view")
    parser.set_defaults(repeats=3)
    options = parser.parse_args()
    size = options.size or (512, 512, 245)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tubula(options, "phantom", "tree", "-o", folder, "--size", ",".join(map(str, size)), "--bone")
        tubula(options, "convert", folder / "image.nii.gz", folder / "image.mhd")
        volume = np.fromfile(folder / "image.raw", np.int16).reshape(size[::-1])
        branches = json.loads((folder / "graph.json").read_text())["branches"]
    trunk = max(branches, key=lambda branch: branch["mean_diameter"])["points"]

    # The phantom's background is 200 with noise of 40, and its vessels are 600.
    settings = {"window": [340, 600], "level": 400, "black": 200, "pixels": options.pixels}
    inside = {"eye": trunk[len(trunk) // 2], "poses": POSES, "pose_pixels": POSE_PIXELS}
    run = run_program("render", options, volume, settings | inside, SPACING)
    print(f"{'x'.join(map(str, size))} on {run.report['device']}")
    print_row("prepare", run.seconds, "once for a volume")
    for mode, views in run.report["views"].items():
        slowest = {place: np.median(seconds, axis=1).max() for place, seconds in views.items()}
        copied = f"; {slowest['host'] * 1000:.2f} ms with its copy to the host" if "host" in slowest else ""
        print_row(mode, slowest["device"], f"the slowest of {len(views['device'])} views{copied}")
    remark = f"{POSES} poses of {POSE_PIXELS}x{POSE_PIXELS} with depth, left on the device"
    print_row("inside", float(np.median(run.report["inside"])), remark)


if __name__ == "__main__":
    main()
