"""Times `track` on 720x576 frames, whole and in the four steps of its paper, beside OpenCV."""

import argparse
import statistics
import sys
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from common import Run, on_host, parser_for, run_program
from fly_throughs import Floats, Scene, render, true_motion
from rows import HOST_TO_HOST, Log, Peer, Row, Work, milliseconds

# Socha 2013, in ms: its C++, and a GeForce 260.
PUBLISHED = {"undistort": (18, 0.06), "flare": (13, 0.02), "unroll": (23, 0.04), "correlate": (242, 9.12)}
# Of the roll in degrees, and of the advance and the two shifts in mm, as RMS over the frames.
MOST_ERROR = np.array([0.1, 0.03, 0.03, 0.03])
PEERS = {"OpenCV with our strips": "OurStrips", "OpenCV with the paper's": "PaperStrips"}


def track(
    options: argparse.Namespace, scene: Scene, frames: NDArray[np.uint8], pageable: bool = False
) -> Run:
    settings = {"camera": scene.camera(), "radius": scene.radius, "pageable": pageable}
    return run_program("track", options, frames.reshape(len(frames), scene.height, -1), settings)


def rms(errors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(errors**2, axis=0)))


def published(cpu: float, gpu: float) -> str:
    return f"{cpu:g} ms in C++, {gpu:.2f} ms on a GeForce 260"


def row_of(run: Run, scene: Scene, workload: str) -> Row:
    size = 3 * scene.width * scene.height
    errors = rms(np.array(run.report["motions"])[1:, :4] - true_motion(scene))
    note = f"{milliseconds(np.quantile(run.report['seconds'], 0.99))} ms at the 99th percentile"
    work = Work(moved=size, transferred=size)
    return run.row(
        "Tracking", workload, HOST_TO_HOST, work, correct=bool(np.all(errors < MOST_ERROR)), note=note
    )


def main() -> int:
    options = parser_for(__doc__).parse_args()
    width, height, count = options.size or (720, 576, 10 if options.quick else 24)
    scene = Scene(width=width, height=height, frames=count)
    frames = render(scene)
    run = track(options, scene, frames)
    motions = np.array(run.report["motions"])[1:]
    memory = ", in pinned memory as `track` reads it" if options.device == "cuda" else ""
    whole = row_of(run, scene, f"A frame of {width}x{height} RGB{memory}")
    whole.published = published(*np.sum(list(PUBLISHED.values()), axis=0))
    whole.stages = [(step, statistics.median(seconds)) for step, seconds in run.report["steps"].items()]
    steps = {
        step: Row(f"Tracking: {step}", "That step alone", HOST_TO_HOST, run.report["steps"][step])
        for step in PUBLISHED
    }
    for name, kind in PEERS.items() if options.peer_repeats else ():
        with whole.peer(on_host(options, name)) as peer:
            from peers import opencv_tracker

            theirs = getattr(opencv_tracker, kind)(scene.camera(), options.threads)
            found = theirs.run(frames, options.peer_repeats) * [1, scene.radius]
            peer.seconds = np.sum(list(theirs.seconds.values()), axis=0).tolist()
            peer.agrees = bool(np.all(rms(found - motions[:, :2]) < 2 * MOST_ERROR[:2]))
            for step, row in steps.items():
                row.peers.append(Peer(peer.name, theirs.seconds[step], peer.agrees))

    log = Log(options)
    log.add(whole)
    for step, row in steps.items():
        row.published = published(*PUBLISHED[step])
        log.add(row)
    if options.device == "cuda":
        log.add(row_of(track(options, scene, frames, pageable=True), scene, "The frame in pageable memory"))
    if not options.quick:
        fast = replace(scene, frames=10, advance=1.2, roll=10, nod=2)
        log.add(row_of(track(options, fast, render(fast)), fast, "Fast motion, which takes one more pass"))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
