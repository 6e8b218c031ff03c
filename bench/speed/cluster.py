"""Each stage on two worker processes, over a volume four times a worker's memory limit, against one process.

A worker is killed part-way. Exits with 1 if a result differs, or if a worker was lost otherwise. Needs the
package with its extra "dask", about 7 GB of memory for the single process, and 20 GB of disk.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import pickle
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import zarr
from numpy.typing import NDArray

import tubula
import tubula.cluster

MICROMETRES = (1.5, 1.0, 1.0)
SPACING = tuple(step * 1e-3 for step in MICROMETRES)
OPTIONS: dict[str, dict[str, Any]] = {
    "vesselness": {"sigmas": [0.0015, 0.003]},
    "ved": {"sigmas": [0.0015], "diffusion_time": 1e-7, "iterations": 2},
    "graph": {},
}
KILLED_IN = {"vesselness": "vesselness", "ved": "diffusion 2/2", "graph": "thinning 2"}
SLAB = 64


def paint(mask: NDArray[np.uint8], start: NDArray[Any], end: NDArray[Any], radius: float) -> None:
    """Places and the radius are in micrometres."""
    low = np.clip((np.minimum(start, end) - radius) / MICROMETRES, 0, mask.shape).astype(int)
    high = np.clip((np.maximum(start, end) + radius) / MICROMETRES + 2, 0, mask.shape).astype(int)
    box = tuple(map(slice, low, high))
    axes = [
        (index * step - at).astype("f")
        for index, step, at in zip(np.ogrid[box], MICROMETRES, start, strict=True)
    ]
    way = (end - start).tolist()
    along = np.clip(
        sum(axis * step for axis, step in zip(axes, way, strict=True)) / float(np.dot(way, way)), 0, 1
    )
    mask[box] |= sum((axis - along * step) ** 2 for axis, step in zip(axes, way, strict=True)) < radius**2


def vessels(shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Winding capillaries that sprout from one another, and one vessel that is 60 micrometres thick."""
    random = np.random.default_rng(0)
    mask = np.zeros(shape, np.uint8)
    extent = np.multiply(shape, MICROMETRES)
    trunk = np.linspace(extent * (0.3, 0.5, 0), extent * (0.6, 0.5, 1), 24)
    for start, end in itertools.pairwise(trunk):
        paint(mask, start, end, 30)
    sprouts = list(trunk)
    for number in range(mask.size // 2_000_000):
        place = sprouts[random.integers(len(sprouts))] if number % 2 else random.random(3) * extent
        heading, radius = random.normal(size=3), random.uniform(2, 5)
        for _ in range(20):
            heading = heading / np.linalg.norm(heading) + random.normal(0, 0.3, 3)
            paint(mask, place, place := place + 20 * heading, radius)
            sprouts.append(place)
    return mask


def store(path: Path, array: NDArray[Any]) -> None:
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": MICROMETRES}]}
    metadata = {"ome": {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}}
    group = zarr.create_group(path, attributes=metadata)
    group.create_array("0", data=array, chunks=(SLAB, SLAB, SLAB), dimension_names=tuple("zyx"))


def in_one_process(stage: str, byte_count: int, device: str, folder: Path) -> float:
    """Leaves the input and the expected result in `folder`, and returns the stage's seconds."""
    voxels = byte_count if stage == "graph" else byte_count // 4
    side = round(voxels ** (1 / 3))
    volume: NDArray[Any] = vessels((-(-voxels // side**2), side, side))
    if stage != "graph":
        random = np.random.default_rng(1)
        volume = volume.astype(np.float32)
        for depth, plane in enumerate(volume):
            plane[:] = plane * (60 + depth / 4) + random.integers(0, 16, plane.shape, np.uint8)
    store(folder / "input.zarr", volume)

    start = time.perf_counter()
    # The graph over blocks is the CPU's on any device.
    where = {"device": "cpu", "max_memory": "4G"} if stage == "graph" else {"device": device}
    result = getattr(tubula, stage)(volume, spacing=SPACING, **where, **OPTIONS[stage])
    seconds = time.perf_counter() - start
    if stage == "graph":
        (folder / "expected").write_bytes(pickle.dumps(branches_of(result)))
    else:
        np.save(folder / "expected.npy", result)
    return seconds


def branches_of(analysis: tubula.Analysis) -> list[tuple[Any, ...]]:
    return [(branch.nodes, branch.length, branch.points, branch.radii) for branch in analysis.branches]


class Watch(threading.Thread):
    """Follows the peak resident memory of this process and of those that it starts."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.peaks: dict[str, int] = {}
        self.workers: dict[int, Any] = {}
        self.ended = threading.Event()

    def look(self) -> None:
        client = psutil.Process()
        for process in [client, *client.children(recursive=True)]:
            with contextlib.suppress(psutil.Error, OSError, IndexError):
                role = "client" if process == client else "scheduler"
                if process != client and "spawn_main" in " ".join(process.cmdline()):
                    role, self.workers[process.pid] = "worker", process
                peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                self.peaks[role] = max(self.peaks.get(role, 0), peak >> 10)

    def run(self) -> None:
        while not self.ended.wait(0.5):
            self.look()


def on_the_cluster(stage: str, options: argparse.Namespace, folder: Path) -> dict[str, Any]:
    watch = Watch()
    killed: list[int] = []

    def progress(name: str, fraction: float) -> None:
        if options.kill and name == KILLED_IN[stage] and fraction > 0.4 and not killed:
            watch.look()
            killed.append(max(watch.workers))
            watch.workers[killed[0]].kill()

    shared = {"workers": 2, "memory_limit": options.memory_limit << 20, "device": options.device}
    shared |= {"progress": progress, "scratch": folder, **OPTIONS[stage]}
    watch.start()
    start = time.perf_counter()
    target = [] if stage == "graph" else [folder / "output.zarr"]
    result = getattr(tubula.cluster, stage)(folder / "input.zarr", *target, **shared)
    seconds = time.perf_counter() - start
    watch.ended.set()
    watch.look()
    lost = len(watch.workers) - 2 - len(killed)
    if stage == "graph":
        (folder / "found").write_bytes(pickle.dumps(branches_of(result)))
    device = (result.summary if stage == "graph" else result.info)["device"]
    return {"seconds": seconds, "killed": len(killed), "lost": max(lost, 0), "device": device, **watch.peaks}


def compare_graphs(folder: Path) -> tuple[bool, str]:
    found, expected = (pickle.loads((folder / name).read_bytes()) for name in ("found", "expected"))
    if [branch[0] for branch in found] != [branch[0] for branch in expected]:
        return False, f"another topology: {len(found)} branches for {len(expected)}"
    pairs = list(zip(found, expected, strict=True))
    worst = max(abs(a[1] / b[1] - 1) for a, b in pairs)
    same = sum(np.array_equal(a[2], b[2]) and np.array_equal(a[3], b[3]) for a, b in pairs)
    return worst <= 1e-3, f"{same} of {len(pairs)} branches to the bit, lengths within {worst:.1e}"


def compare_images(folder: Path) -> tuple[bool, str]:
    expected, found = (
        np.load(folder / "expected.npy", mmap_mode="r"),
        zarr.open_array(folder / "output.zarr/0"),
    )
    slabs = [slice(z, z + SLAB) for z in range(0, len(expected), SLAB)]
    worst = max(float(np.abs(found[slab] - expected[slab]).max()) for slab in slabs) / float(expected.max())
    return worst == 0, f"largest difference {worst:.1e} of the largest value"


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, whose memory counts for nothing else."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stages", nargs="+", choices=list(OPTIONS), default=list(OPTIONS))
    parser.add_argument(
        "--memory-limit", type=int, metavar="MIB", help="of each worker: 256, or 1024 with a GPU"
    )
    parser.add_argument("--ratio", type=float, default=4, help="the volume's bytes over that limit")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--no-kill", dest="kill", action="store_false", help="let all workers live")
    options = parser.parse_args()
    options.memory_limit = options.memory_limit or (256 if options.device == "cpu" else 1024)
    byte_count = int(options.ratio * (options.memory_limit << 20))

    passed = True
    for stage in options.stages:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            alone = apart(in_one_process, stage, byte_count, options.device, folder)
            run = apart(on_the_cluster, stage, options, folder)
            agrees, verdict = compare_graphs(folder) if stage == "graph" else compare_images(folder)
            stored = zarr.open_array(folder / "input.zarr/0")
        print(
            f"{stage}: {stored.shape} {stored.dtype}, {stored.nbytes >> 20} MiB, on {run['device']}",
            verdict,
            f"workers killed {run['killed']}, lost otherwise {run['lost']}",
            f"peak MiB: worker {run['worker']}, client {run['client']}, scheduler {run['scheduler']}",
            f"{run['seconds']:.1f} s with the cluster's start and the stores, {alone:.1f} s in one process",
            sep="\n  ",
            flush=True,
        )
        passed &= (
            agrees and run["device"] == options.device and run["lost"] == 0 and run["killed"] == options.kill
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
