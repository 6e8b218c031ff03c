"""Times `track` on 720x576 frames against OpenCV, or measures its accuracy."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from common import DATA, parser_for, tubula
from track_scenes import SCENES, Scene, render, true_motion

# Socha 2013, in ms on a GeForce 260.
PUBLISHED = {"undistort": 0.06, "flare": 0.02, "unroll": 0.04, "correlate": 9.12}


def track(options: argparse.Namespace, scene: Scene, frames: Any, repeats: int) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile() as file:
        frames.tofile(file.name)
        request = {
            "input": file.name,
            "camera": scene.camera(),
            "radius": scene.radius,
            "device": options.device,
            "threads": options.threads,
            "repeats": repeats,
        }
        command = [options.bin / "bench_track", json.dumps(request)]
        return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def accuracy_of(scene: Scene, report: dict[str, Any]) -> str:
    found, truth = np.array(report["motions"])[1:, :4], true_motion(scene)
    roll, advance, *sideways = np.sqrt(np.mean((found - truth) ** 2, axis=0))
    drift = found[:, 1].sum() / truth[:, 1].sum() - 1
    return (
        f"roll {roll:.3f} deg, advance {advance:.4f} mm, sideways {max(sideways):.4f} mm, drift {drift:+.1%}"
    )


def peers_on(options: argparse.Namespace, scene: Scene, frames: Any) -> dict[str, dict[str, float]]:
    if options.peer_repeats == 0:
        return {}
    import cv2

    from track_opencv import PaperSteps, SameSteps

    cv2.setNumThreads(options.threads)
    peers = {"OpenCV, same": SameSteps, "OpenCV, paper": PaperSteps}
    return {name: steps(scene.camera()).run(frames, options.peer_repeats) for name, steps in peers.items()}


def speed(options: argparse.Namespace) -> None:
    width, height, count = options.size or (720, 576, 24)
    scene = Scene(width=width, height=height, frames=count, glints=True, surround=True)
    frames = render(scene)
    report = track(options, scene, frames, options.repeats)
    ours = {step: float(np.median(seconds)) for step, seconds in report["stages"].items()}
    peers = peers_on(options, scene, frames)
    columns = {"Tubula": ours, **peers, "published": {step: ms / 1000 for step, ms in PUBLISHED.items()}}
    print(f"{width}x{height} RGB from the host, on {report['device']}; ms a frame")
    print(f"{'':10}" + "".join(f"{name:>15}" for name in columns))
    for step in [*PUBLISHED, "fit"]:
        print(
            f"{step:10}"
            + "".join(f"{1000 * times[step]:15.3f}" for times in columns.values() if step in times)
        )
    whole, slow = np.quantile(report["seconds"], [0.5, 0.99])
    print(f"without waiting between steps: {1000 * whole:.3f} ms, {1000 * slow:.3f} at the 99th percentile")
    for name, times in peers.items():
        print(f"{name}: {1000 * sum(times.values()):.2f} ms, {sum(times.values()) / whole:.1f} times as long")
    print("working memory: {first_memory} bytes after one run, {peak_memory} after all".format(**report))
    print(accuracy_of(scene, report))


def robot_videos(options: argparse.Namespace) -> None:
    for folder in sorted(DATA.glob("broncho-phantom/run-*")):
        with tempfile.TemporaryDirectory() as scratch:
            table = Path(scratch, "motion.csv")
            report = tubula(
                options, "track", folder / "00_frameVideo.mp4", "--crop", "0,0,400,400", "-o", table
            )
            motion = np.genfromtxt(table, delimiter=",", names=True)
        states = [
            frame["state"]
            for frame in json.loads((folder / "00_episodeData.json").read_text())["frames"].values()
        ]
        print(folder.name, "{frames} frames, {doubtful_frames} doubtful, {lost_frames} lost".format(**report))
        for ours, theirs in (("advance_mm", "extensionReal_mm"), ("roll_deg", "rotationReal_deg")):
            found, steps = motion[ours][1:], np.diff([state[theirs] for state in states])
            pairs = {
                "per frame": (found, steps),
                "a frame late": (found[1:], steps[:-1]),
                "summed": (found.cumsum(), steps.cumsum()),
            }
            correlations = ", ".join(f"{name} {np.corrcoef(*pair)[0, 1]:.2f}" for name, pair in pairs.items())
            print(f"  {ours}: {found.sum():.0f}, the robot {steps.sum():.0f}; correlation {correlations}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--accuracy", action="store_true", help="in rendered cylinders, and on the robot's videos"
    )
    options = parser.parse_args()
    if not options.accuracy:
        speed(options)
        return
    for name, scene in SCENES.items():
        print(f"{name:38}{accuracy_of(scene, track(options, scene, render(scene), 0))}", flush=True)
    robot_videos(options)


if __name__ == "__main__":
    main()
