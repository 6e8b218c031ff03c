"""Times the ray caster on a noisy vessel tree: 1024x1024 views of 512x512x245, and many poses in a lumen."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from common import dimensions, parser_for, run_program, tubula
from rows import HOST_TO_HOST, RESIDENT, Log, Row, Work

SPACING = (0.39, 0.39, 0.6)
POSES = 256
POSE_PIXELS = 64


def main() -> int:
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
    log = Log(options)
    log.add(run.row("Rays", f"Preparing {dimensions(volume)}, once", RESIDENT, Work(4 * volume.size)))
    picture = 3 * options.pixels**2
    for mode, views in run.report["views"].items():
        slowest = {place: max(seconds, key=np.median) for place, seconds in views.items()}
        workload = f"`{mode}`, {options.pixels}x{options.pixels}, the slowest of {len(views['device'])} views"
        log.add(Row("Rays", workload, RESIDENT, slowest["device"], work=Work(picture)))
        if "host" in slowest and mode == "volume":
            log.add(
                Row(
                    "Rays",
                    "The same, with the picture's copy",
                    HOST_TO_HOST,
                    slowest["host"],
                    work=Work(picture, 0, picture),
                )
            )
    workload = f"{POSES} poses of {POSE_PIXELS}x{POSE_PIXELS} in a lumen, with depth"
    log.add(Row("Rays", workload, RESIDENT, run.report["inside"], work=Work(8 * POSES * POSE_PIXELS**2)))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
