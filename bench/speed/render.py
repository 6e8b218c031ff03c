"""Times the ray caster on a noisy vessel tree: 1024x1024 views of 512x512x245, and many poses in a lumen."""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from common import CPU_PATH, changed, dimensions, has_cpu_peer, parser_for, run_program, tubula
from rows import HOST_TO_HOST, RESIDENT, Log, Peer, Row, Work

SPACING = (0.39, 0.39, 0.6)
POSES = 256
POSE_PIXELS = 64


def slowest(views: list[list[float]]) -> list[float]:
    return max(views, key=statistics.median)


def row_of(workload: str, work: Work, views: dict[str, Any], on_cpu: dict[str, Any] | None) -> Row:
    row = Row("Rays", workload, RESIDENT, slowest(views["device"]), work=work)
    row.correct = min(views["brightness"]) > 0
    if on_cpu:
        agrees = np.allclose(views["brightness"], on_cpu["brightness"], rtol=0.01, atol=0)
        row.peers = [Peer(CPU_PATH, slowest(on_cpu["device"]), agrees)]
    return row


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
    on_cpu: dict[str, Any] = {}
    if has_cpu_peer(options):
        other = run_program(
            "render", changed(options, device="cpu", repeats=1), volume, settings | inside, SPACING
        )
        on_cpu = other.report["views"] | {"inside": other.report["inside"]}
    log = Log(options)
    log.add(run.row("Rays", f"Preparing {dimensions(volume)}, once", RESIDENT, Work(4 * volume.size)))
    picture = 3 * options.pixels**2
    for mode, views in run.report["views"].items():
        workload = f"`{mode}`, {options.pixels}x{options.pixels}, the slowest of {len(views['device'])} views"
        log.add(row_of(workload, Work(picture), views, on_cpu.get(mode)))
        if "host" in views and mode == "volume":
            log.add(
                Row("Rays", workload, HOST_TO_HOST, slowest(views["host"]), work=Work(picture, 0, picture))
            )
    workload = f"{POSES} poses of {POSE_PIXELS}x{POSE_PIXELS} in a lumen, with depth"
    log.add(row_of(workload, Work(8 * POSES * POSE_PIXELS**2), run.report["inside"], on_cpu.get("inside")))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
