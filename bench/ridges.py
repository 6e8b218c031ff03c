"""Height ridges: the classic method beside NumPy, the traversal, and the default method beside ITKTubeTK.

Exits with 1 if NumPy's ridge voxels or its count of candidates differ from ours.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from common import median_time, parser_for, print_row, run_program, tubula

Volume = NDArray[np.int16]

LOW, HIGH, K, R = 30, 400, 30, 0.5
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


def compare_classic(options: argparse.Namespace) -> bool:
    volume = waving_tubes(options.size)
    run = run_program("ridges", options, volume, {})
    candidates = run.report["candidates"]

    def rate(seconds: float) -> str:
        return f"{candidates / seconds / 1000:,.0f} candidates per ms"

    size = "x".join(map(str, options.size))
    print(f"Classic, {size} with {candidates / volume.size:.1%} candidates, on {run.report['device']}")
    print_row("Tubula", run.seconds, rate(run.seconds))
    for option, times in run.report["changes"].items():
        print_row(f"  new {option}", statistics.median(times), "on the prepared volume")
    if options.peer_repeats == 0:
        return True
    seconds, (ridges, count) = median_time(lambda: numpy_classic(volume), options.peer_repeats)
    equal = bool(count == candidates and ridges.tobytes() == run.output)
    verdict = f"the same {ridges.sum():,} ridge voxels" if equal else "DIFFERS"
    print_row("NumPy", seconds, f"{rate(seconds)}; {seconds / run.seconds:.0f}x as long; {verdict}")
    return equal


def time_traversal(options: argparse.Namespace) -> None:
    volume = waving_tubes([4 * TUBE_PITCH, 4 * TUBE_PITCH, 400]).astype(np.float32)
    on_cpu = argparse.Namespace(**{**vars(options), "device": "cpu"})
    run = run_program("ridges", on_cpu, volume, {"seed": [1.5 * TUBE_PITCH, 1.5 * TUBE_PITCH, 0]})
    points = run.report["points"]
    print("Traversal of one such tube through 400 slices, on one CPU thread")
    print_row("Tubula", run.seconds, f"{points} points, {points / run.seconds / 1000:.1f} per ms")


def compare_default(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scan, truth = folder / "phantom/image.nii.gz", folder / "phantom/graph.json"
        tubula(options, "phantom", "tree", "-o", scan.parent)

        def accuracy(graph: Path) -> str:
            score = tubula(options, "score", graph, truth)["graph"]
            distance, radius = (score[key] or float("nan") for key in ("mean_distance", "radius_error"))
            return (
                f"overlap {score['overlap']:.3f}, {distance:.3f} mm off, radius {radius:.3f} mm off, "
                f"{score['result_branches']} branches of {score['true_branches']}"
            )

        print("Default, from the file of `tubula phantom tree` to a graph")
        ours, _ = median_time(lambda: tubula(options, "ridges", scan, "-o", folder), options.repeats)
        print_row("Tubula", ours, accuracy(folder / "graph.json"))
        if options.peer_repeats == 0:
            return
        try:
            import ridges_tubetk
        except ImportError as error:
            print(f"{'ITKTubeTK':<12}absent ({error})")
            return
        seconds, graph = median_time(
            lambda: ridges_tubetk.extract(scan, options.threads), options.peer_repeats
        )
        (folder / "peer.json").write_text(json.dumps(graph))
        print_row("ITKTubeTK", seconds, f"{seconds / ours:.0f}x as long; {accuracy(folder / 'peer.json')}")


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=["classic", "traversal", "default"])
    parser.set_defaults(size=[350, 350, 100], peer_repeats=1)
    options = parser.parse_args()
    equal = compare_classic(options) if options.only in (None, "classic") else True
    if options.only in (None, "traversal"):
        time_traversal(options)
    if options.only in (None, "default"):
        compare_default(options)
    return 0 if equal else 1


if __name__ == "__main__":
    sys.exit(main())
