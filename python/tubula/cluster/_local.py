"""The program behind a local cluster: it prints its address, and ends when its standard input does.

Dask's workers import the main module of whatever started them. Being that module spares users' scripts a
`__main__` guard, and the cluster cannot outlive its client.
"""

import logging
import os
import sys

import dask
from distributed import Nanny, Scheduler, SpecCluster

from tubula import _core

_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
SETTINGS = {
    # Tasks leave only small answers in a worker, so there is nothing to spill, and a pause would never end.
    **{f"distributed.worker.memory.{name}": False for name in ("target", "spill", "pause")},
    # By default a worker is given up for good if it is missing 15 s after a death, as on a busy machine.
    "distributed.deploy.lost-worker-timeout": "365d",
    # These feed the dashboard, at some percent of a core in each process.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
}


def _gpu_orders(workers: int, wants_gpus: bool) -> list[dict[str, str]]:
    """Each worker's environment. It takes the first GPU that it sees."""
    count = _core.cluster.gpu_count() if wants_gpus else 0
    if count < 2:
        return [{}] * workers
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible else [str(gpu) for gpu in range(count)]
    return [{"CUDA_VISIBLE_DEVICES": gpus[worker % count]} for worker in range(workers)]


def main(workers: int, memory_limit: int, device: str) -> None:
    options = {**_LOOPBACK, "nthreads": 1, "memory_limit": memory_limit, "silence_logs": logging.ERROR}
    specification = {
        number: {"cls": Nanny, "options": {**options, "env": environment}}
        for number, environment in enumerate(_gpu_orders(workers, device != "cpu"))
    }
    with (
        dask.config.set(SETTINGS),
        SpecCluster(
            specification, {"cls": Scheduler, "options": _LOOPBACK}, silence_logs=logging.ERROR
        ) as cluster,
    ):
        print(cluster.scheduler_address, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
