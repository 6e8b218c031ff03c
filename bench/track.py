"""Times `track` on 720x576 frames, whole and in the four steps of its paper, beside OpenCV."""

import argparse
import statistics
import sys

import numpy as np
from numpy.typing import NDArray

from common import Run, parser_for, run_program
from rows import HOST_TO_HOST, Log, Peer, Row, Work, milliseconds
from track_scenes import Floats, Scene, render, true_motion

# Socha 2013, in ms: its C++, and a GeForce 260.
PUBLISHED = {"undistort": (18, 0.06), "flare": (13, 0.02), "unroll": (23, 0.04), "correlate": (242, 9.12)}
# Of the roll in degrees, and of the advance and the two shifts in mm, as RMS over the frames.
MOST_ERROR = np.array([0.1, 0.03, 0.03, 0.03])
PEERS = {"OpenCV, our strips": "OurStrips", "OpenCV, the paper's": "PaperStrips"}


def track(options: argparse.Namespace, scene: Scene, frames: NDArray[np.uint8]) -> Run:
    film = frames.reshape(len(frames), scene.height, -1)
    return run_program("track", options, film, {"camera": scene.camera(), "radius": scene.radius})


def rms(errors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(errors**2, axis=0)))


def published(cpu: float, gpu: float) -> str:
    return f"{cpu:g} ms in C++, {gpu:.2f} ms on a GeForce 260"


def main() -> int:
    options = parser_for(__doc__).parse_args()
    width, height, count = options.size or (720, 576, 10 if options.quick else 24)
    scene = Scene(width=width, height=height, frames=count)
    frames = render(scene)
    run = track(options, scene, frames)
    motions = np.array(run.report["motions"])[1:, :4]
    whole = run.row(
        "Tracking",
        f"A frame of {width}x{height} RGB to its motion",
        HOST_TO_HOST,
        Work(moved=frames[0].nbytes, transferred=frames[0].nbytes),
        correct=bool(np.all(rms(motions - true_motion(scene)) < MOST_ERROR)),
        note=f"{milliseconds(np.quantile(run.report['seconds'], 0.99))} ms at the 99th percentile",
        published=published(*np.sum(list(PUBLISHED.values()), axis=0)),
    )
    whole.stages = [(step, statistics.median(seconds)) for step, seconds in run.report["steps"].items()]
    steps = {
        step: Row(f"Tracking: {step}", "That step alone", HOST_TO_HOST, run.report["steps"][step])
        for step in PUBLISHED
    }
    for name, kind in PEERS.items() if options.peer_repeats else ():
        with whole.peer(name) as peer:
            import track_opencv

            theirs = getattr(track_opencv, kind)(scene.camera(), options.threads)
            found = theirs.run(frames, options.peer_repeats) * [1, scene.radius]
            peer.seconds = np.sum(list(theirs.seconds.values()), axis=0).tolist()
            peer.agrees = bool(np.all(rms(found - motions[:, :2]) < 2 * MOST_ERROR[:2]))
            for step, row in steps.items():
                row.peers.append(Peer(name, theirs.seconds[step], peer.agrees))

    log = Log(options)
    log.add(whole)
    for step, row in steps.items():
        row.published = published(*PUBLISHED[step])
        log.add(row)
    return log.status


if __name__ == "__main__":
    sys.exit(main())
