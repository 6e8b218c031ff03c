"""Height ridges: the classic method beside NumPy, the traversal, and the default method beside ITKTubeTK."""

import argparse
import itertools
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from common import changed, dimensions, on_host, parser_for, process_row, run_program, timed, tubula
from rows import RESIDENT, Log, Row, Work

Volume = NDArray[np.int16]

LOW, HIGH, K, R = 30, 400, 30, 0.5
PUBLISHED_SIZE = [350, 350, 100]
TUBE_PITCH = 25
TUBE_WAVE = 4


def waving_tubes(size: list[int]) -> Volume:
    """A lattice of tubes along z in noise, so wide that 11% of the voxels are candidates."""
    z, y, x = (indices.astype(np.float32) for indices in np.ogrid[: size[2], : size[1], : size[0]])
    dx = (x - TUBE_WAVE * np.sin(z / 12)) % TUBE_PITCH - TUBE_PITCH / 2
    dy = (y - TUBE_WAVE * np.sin(z / 17)) % TUBE_PITCH - TUBE_PITCH / 2
    noise = np.random.default_rng(1).standard_normal(size[::-1], dtype=np.float32)
    return np.asarray(330 * np.exp(-(dx**2 + dy**2) / 12.6) + 10 * noise, np.int16)


def numpy_classic(volume: Volume) -> tuple[NDArray[np.uint8], int]:
    """The seven steps on whole arrays, with derivatives and eigenvectors at the candidates only."""
    sums = volume[1:, 1:, 1:].astype(np.int32)
    sums = sums[:-2] + 2 * sums[1:-1] + sums[2:]
    sums = sums[:, :-2] + 2 * sums[:, 1:-1] + sums[:, 2:]
    sums = sums[:, :, :-2] + 2 * sums[:, :, 1:-1] + sums[:, :, 2:]
    inner = (slice(2, -1),) * 3
    smoothed = np.zeros(volume.shape, np.float32)
    kept = (volume[inner] > LOW) & (volume[inner] < HIGH)
    smoothed[inner][kept] = np.trunc(sums[kept] / 64) / 2
    flat = smoothed.ravel()
    at = np.flatnonzero((flat > LOW) & (flat < HIGH))

    steps = [1, volume.shape[2], volume.shape[2] * volume.shape[1]]
    centre = flat[at]
    gradient = np.stack([flat[at + a] - centre for a in steps], axis=1)
    gradient[np.abs(gradient) < K] = 0
    hessian = np.zeros((len(at), 3, 3))
    for i, a in enumerate(steps):
        hessian[:, i, i] = flat[at + a] + flat[at - a] - 2 * centre
    for (i, a), (j, b) in itertools.combinations(enumerate(steps), 2):
        hessian[:, j, i] = (flat[at + a + b] + flat[at - a - b] - flat[at + a - b] - flat[at - a + b]) / 4
    values, vectors = np.linalg.eigh(hessian)
    level = np.abs(np.einsum("nij,ni->nj", vectors[:, :, :2], gradient)).max(axis=1) < 1e-9
    ridges = np.zeros(volume.size, np.uint8)
    ridges[at] = level & (values[:, 1] < -1e-9) & (values[:, 1] <= (R - 1e-6) * values[:, 0])
    return ridges, len(at)


def compare_classic(options: argparse.Namespace, log: Log) -> None:
    volume = waving_tubes(options.size)
    run = run_program("ridges", options, volume, {})
    candidates = run.report["candidates"]
    workload = f"{dimensions(volume)}, {candidates / volume.size:.1%} candidates"
    row = run.row("Classic ridges", workload, RESIDENT, Work(3 * volume.size))
    row.note = f"{float(f'{candidates / run.seconds / 1000:.2g}'):,.0f} candidates per ms"
    if options.size == PUBLISHED_SIZE:
        on_gpu = options.device == "cuda"
        row.published = "7.27 s, 182 per ms, GeForce 8800 GTS" if on_gpu else "15.8 per ms, a CPU of 2011"
    if options.peer_repeats > 0:
        with row.peer(on_host(options, "NumPy")) as peer:
            peer.seconds, (ridges, count) = timed(lambda: numpy_classic(volume), options.peer_repeats)
            peer.agrees, peer.remark = (
                count == candidates and ridges.tobytes() == run.output,
                "the same voxels",
            )
    log.add(row)
    for option, seconds in run.report["changes"].items():
        log.add(
            Row(
                "Classic ridges",
                f"Another {option} on that volume",
                RESIDENT,
                seconds,
                work=Work(volume.size),
            )
        )


def time_traversal(options: argparse.Namespace) -> Row:
    volume = waving_tubes([4 * TUBE_PITCH, 4 * TUBE_PITCH, 400]).astype(np.float32)
    seed = [1.5 * TUBE_PITCH, 1.5 * TUBE_PITCH, 0]
    run = run_program("ridges", changed(options, device="cpu"), volume, {"seed": seed})
    note = f"{run.report['points'] / run.seconds / 1000:.0f} points per ms"
    workload = "One tube through 400 slices, on one thread"
    return run.row(
        "Ridge traversal", workload, RESIDENT, Work(), note=note, published="0.1 per ms, a CPU of 2011"
    )


def compare_default(options: argparse.Namespace, folder: Path) -> Row:
    scan, truth = folder / "phantom/image.nii.gz", folder / "phantom/graph.json"
    tubula(options, "phantom", "tree", "-o", scan.parent)

    def accuracy(graph: Path, least_overlap: float) -> tuple[bool, str]:
        score = tubula(options, "score", graph, truth)["graph"]
        distance, radius = (score[key] or float("nan") for key in ("mean_distance", "radius_error"))
        remark = f"overlap {score['overlap']:.3f}, {distance:.3f} mm off, radius {radius:.3f} mm off"
        return score["overlap"] >= least_overlap, remark

    row = process_row(options, "Ridges", "The default tree phantom", Work(), "ridges", scan, "-o", folder)[0]
    row.correct, row.note = accuracy(folder / "graph.json", 0.95)
    if options.peer_repeats > 0 and options.device == "cpu" and not options.quick:
        with row.peer("ITKTubeTK") as peer:
            from peers import tubetk

            peer.seconds, graph = timed(lambda: tubetk.extract(scan, options.threads), options.peer_repeats)
            (folder / "peer.json").write_text(json.dumps(graph))
            peer.agrees, peer.remark = accuracy(folder / "peer.json", 0.8)
    return row


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=["classic", "traversal", "default"])
    parser.set_defaults(size=PUBLISHED_SIZE, peer_repeats=1)
    options = parser.parse_args()
    log = Log(options)
    if options.only in (None, "classic"):
        compare_classic(options, log)
    if options.only == "traversal" or (options.only is None and options.device == "cpu"):
        log.add(time_traversal(options))
    if options.only in (None, "default"):
        with tempfile.TemporaryDirectory() as folder:
            log.add(compare_default(options, Path(folder)))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
