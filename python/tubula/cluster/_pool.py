"""The workers of one call: found or started, and given rounds of tasks."""

import contextlib
import itertools
import operator
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import distributed
from dask.system import CPU_COUNT
from distributed.client import ClosedClientError
from distributed.system import MEMORY_LIMIT

from .. import _core
from .._call import Options, Work, byte_count, computing_in
from .._errors import ResourceError, UsageError

#: A scheduler's address, a Dask client or a Dask cluster.
ClusterLike: TypeAlias = object
_Argument = TypeVar("_Argument")
_Answer = TypeVar("_Answer")

_MOST_LOCAL_WORKERS = 8
# What a worker holds before its first task, and what it gets here if the machine allows.
_IDLE_BYTES = 120 << 20
_AMPLE_BYTES = 2 << 30
_LEAST_LIMIT = 200 << 20
# The GPU's driver takes some hundred MB of a worker's own memory.
_LEAST_LIMIT_FOR_A_GPU = 10**9
# Dask pauses a worker at 0.8 of its limit.
_USABLE_SHARE = 0.75
# Voxels and their cost. A worker has many tasks, so starting its GPU always pays.
_ENDLESS_WORK = (10**12, 1e3)
_QUEUED_PER_THREAD = 4
_SECONDS_TO_CLOSE = 20
_SECONDS_TO_RESTART = 300


class Terms(NamedTuple):
    """What a worker must meet. Every task checks it, since workers come and go."""

    version: str
    device: str
    #: Files or folders that it must see.
    shared: tuple[Path, ...]

    def check(self) -> None:
        if self.version != _core.version:
            raise ResourceError(
                f"a worker has tubula {_core.version} and the client {self.version}; install the same on all"
            )
        for path in self.shared:
            if not path.exists():
                raise ResourceError(
                    f"a worker cannot see {path}; keep inputs, outputs and scratch on a file system that all "
                    "workers share"
                )

    def work(self, threads: int | None) -> Work:
        """On the worker's GPU, if it has one and that is wanted."""
        limit = distributed.get_worker().memory_manager.memory_limit
        has_room = not limit or limit >= _LEAST_LIMIT_FOR_A_GPU
        if self.device == "cuda" and not has_room:
            raise ResourceError(
                f"a GPU's driver does not fit in a worker's {limit >> 20}M; give each 1G or more",
                "memory_limit",
            )
        return Work({"device": self.device if has_room else "cpu", "threads": threads}, *_ENDLESS_WORK)


def _memory_per_task(terms: Terms) -> int:
    terms.check()
    if terms.device == "cuda":
        with terms.work(None):
            pass
    return _spare_memory(distributed.get_worker())


def _spare_memory(dask_worker: Any) -> int:
    limit, threads = dask_worker.memory_manager.memory_limit, dask_worker.state.nthreads
    return int(max(limit * _USABLE_SHARE - _IDLE_BYTES, limit / 16) / threads) if limit else _AMPLE_BYTES


def _holds_any(keys: set[str], dask_worker: Any) -> bool:
    return not keys.isdisjoint(dask_worker.state.tasks)


def _cut_off() -> ResourceError:
    return ResourceError("the cluster has ended, or has cancelled the tasks; see whether memory ran out")


@contextlib.contextmanager
def _in_contact() -> Iterator[None]:
    """Around what is said to the scheduler."""
    try:
        yield
    except (CancelledError, ClosedClientError, OSError) as error:
        raise _cut_off() from error


class Pool:
    """A client, with the options of the call."""

    def __init__(self, client: Any, options: Options, threads: int, is_own: bool = False) -> None:
        self.client = client
        self.device = options.get("device", "auto")
        self.threads = options.get("threads") or threads
        self.progress = options.get("progress") or (lambda stage, fraction: None)
        self._is_own = is_own
        self._deserted_since: float | None = None

    def terms(self, *shared: Path) -> Terms:
        return Terms(_core.version, self.device, shared)

    def memory_per_task(self, terms: Terms) -> int:
        """The least over the workers. It waits for the first, and fails if that does not meet the terms."""
        ((_, first),) = self.map("waiting for a worker", _memory_per_task, [terms], 1)
        with _in_contact():
            answers = self.client.run(_spare_memory, on_error="return").values()
        return min([first, *(answer for answer in answers if isinstance(answer, int))])

    def map(
        self,
        stage: str,
        function: Callable[[_Argument], _Answer],
        arguments: Iterable[_Argument],
        count: int,
        instead: Callable[[ResourceError], _Answer] | None = None,
    ) -> Iterator[tuple[int, _Answer]]:
        """Each argument's number and answer, as they finish. Few are under way at a time.

        A task that keeps killing its worker is an error, unless `instead` makes an answer of that.
        """
        waiting = enumerate(arguments)
        running: dict[Any, int] = {}
        done = 0
        self.progress(stage, 0)
        try:
            room = self._room()
            while done < count:
                for number, argument in itertools.islice(waiting, max(room - len(running), 0)):
                    with _in_contact():
                        running[self.client.submit(function, argument, pure=False)] = number
                finished = self._finished_soon(list(running))
                if not finished or done % room == room - 1:
                    room = self._room()
                for future in finished:
                    yield running.pop(future), self._answer(future, stage, instead)
                    done += 1
                    self.progress(stage, done / count)
        finally:
            # A local cluster is about to be ended.
            if running and not self._is_own and self.client.status == "running":
                with contextlib.suppress(OSError, RuntimeError):
                    self._withdraw(list(running))

    def _withdraw(self, futures: list[Any]) -> None:
        """Dask cannot stop a task that has begun, and it would write into a folder that is being removed."""
        keys = {future.key for future in futures}
        self.client.cancel(futures)
        for _ in range(_SECONDS_TO_CLOSE * 10):
            if True not in self.client.run(_holds_any, keys, on_error="return").values():
                return
            time.sleep(0.1)

    def _finished_soon(self, futures: list[Any]) -> list[Any]:
        with _in_contact(), self.client.as_current(), contextlib.suppress(TimeoutError):
            return list(distributed.wait(futures, timeout=2, return_when="FIRST_COMPLETED").done)
        return []

    def _room(self) -> int:
        if self.client.status != "running":
            raise _cut_off()
        with _in_contact():
            threads = int(sum(self.client.nthreads().values()))
        # A joined cluster may get workers at any time.
        self._deserted_since = None if threads else self._deserted_since or time.monotonic()
        if (
            self._is_own
            and self._deserted_since
            and time.monotonic() - self._deserted_since > _SECONDS_TO_RESTART
        ):
            raise ResourceError(
                "the local workers have died and do not start again; see whether memory ran out"
            )
        return _QUEUED_PER_THREAD * max(threads, 1)

    @staticmethod
    def _answer(future: Any, stage: str, instead: Callable[[ResourceError], _Answer] | None) -> Any:
        try:
            return future.result()
        except CancelledError as cause:
            raise _cut_off() from cause
        except distributed.KilledWorker:
            error = ResourceError(
                f"a task ({stage}) lost one worker after another, most likely for lack of memory; give them "
                "more, or give a smaller block, or store the input in smaller chunks"
            )
        if instead is None:
            raise error
        return instead(error)


@contextlib.contextmanager
def _local_cluster(workers: int, limit: int, device: str) -> Iterator[str]:
    """Its address. It keeps nothing of worth, so it is ended at once, and what it says then is dropped."""
    with (
        tempfile.TemporaryDirectory(prefix="tubula-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile("w+", errors="replace") as messages,
        subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("_local.py"), str(workers), str(limit), device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
            text=True,
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
                "DASK_TEMPORARY_DIRECTORY": folder,
            },
            start_new_session=True,
        ) as process,
    ):
        try:
            assert process.stdout is not None
            if not (address := process.stdout.readline().strip()):
                messages.seek(0)
                raise ResourceError(f"the local cluster did not start:\n{messages.read()[-2000:]}")
            yield address
        finally:
            # The group is the cluster's own.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            # The workers share its standard output, so this waits for them too.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_SECONDS_TO_CLOSE)


@contextlib.contextmanager
def _local_pool(options: Options) -> Iterator[Pool]:
    workers = options.get("workers")
    limit = byte_count("memory_limit", options.get("memory_limit"))
    if workers is None:
        workers = max(min(CPU_COUNT, _MOST_LOCAL_WORKERS, MEMORY_LIMIT // (limit or _AMPLE_BYTES)), 1)
    if operator.index(workers) < 1:
        raise UsageError(f"workers cannot be {workers}; give 1 or more", "workers")
    # The client and the scheduler take a share too.
    limit = limit or MEMORY_LIMIT // (workers + 1)
    if limit < _LEAST_LIMIT:
        raise UsageError(
            f"a worker cannot work within {limit >> 20}M; give each {_LEAST_LIMIT >> 20}M or more",
            "memory_limit",
        )

    with (
        _local_cluster(workers, limit, options.get("device", "auto")) as address,
        distributed.Client(address, set_as_default=False) as client,
    ):
        yield Pool(client, options, max(CPU_COUNT // workers, 1), is_own=True)


@contextlib.contextmanager
def open_pool(options: Options) -> Iterator[Pool]:
    """Whatever it starts or connects is closed afterwards, and whatever it was given stays open."""
    computing_in(options)
    cluster = options.get("cluster")
    sizes_its_own = options.get("workers") is not None or options.get("memory_limit") is not None
    if cluster is not None and sizes_its_own:
        raise UsageError(
            "workers and memory_limit are those of a new cluster; leave out them or cluster", "cluster"
        )
    if cluster is None and not sizes_its_own:
        with contextlib.suppress(ValueError):
            cluster = distributed.Client.current()

    if cluster is None:
        with _local_pool(options) as pool:
            yield pool
    elif isinstance(cluster, distributed.Client):
        yield Pool(cluster, options, 1)
    else:
        try:
            client = distributed.Client(cluster, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ResourceError(
                f"no scheduler answers at {cluster} ({error}); check its address", "cluster"
            ) from None
        with client:
            yield Pool(client, options, 1)
