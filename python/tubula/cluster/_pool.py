"""The workers of one call: found or started, and given rounds of tasks."""

import contextlib
import itertools
import operator
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar

import distributed
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from .. import _core
from .._call import Work, byte_count
from .._errors import ResourceError, UsageError
from .._reading import thread_count

_Argument = TypeVar("_Argument")
_Answer = TypeVar("_Answer")

_MOST_LOCAL_WORKERS = 8
# What a worker holds before its first task, and what it gets here if the machine allows.
_IDLE_BYTES = 120 << 20
_AMPLE_BYTES = 2 << 30
# Dask pauses a worker at 0.8 of its limit.
_USABLE_SHARE = 0.75
_QUEUED_PER_THREAD = 4
_SECONDS_TO_CLOSE = 20


class Spreading(TypedDict, total=False):
    """The keywords that say where a job runs. `help(tubula.cluster)` describes them."""

    cluster: Any
    workers: int | None
    memory_limit: int | str | None
    device: Literal["auto", "cpu", "cuda"]
    threads: int | None
    progress: Callable[[str, float], object] | None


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


def _memory_per_task(terms: Terms) -> int:
    terms.check()
    if terms.device == "cuda":
        with Work({"device": "cuda"}):
            pass
    return _spare_memory(distributed.get_worker())


def _spare_memory(dask_worker: Any) -> int:
    limit, threads = dask_worker.memory_manager.memory_limit, dask_worker.state.nthreads
    return int(max(limit * _USABLE_SHARE - _IDLE_BYTES, limit / 16) / threads) if limit else _AMPLE_BYTES


def _holds_any(keys: set[str], dask_worker: Any) -> bool:
    return not keys.isdisjoint(dask_worker.state.tasks)


class Pool:
    """A client, with the options of the call."""

    def __init__(self, client: Any, options: Spreading, threads: int, process: Any = None) -> None:
        self.client = client
        self.device = options.get("device", "auto")
        self.threads = options.get("threads") or threads
        self.progress = options.get("progress") or (lambda stage, fraction: None)
        self._process = process

    def terms(self, *shared: Path) -> Terms:
        return Terms(_core.version, self.device, shared)

    def memory_per_task(self, terms: Terms) -> int:
        """The least over the workers. It waits for the first, and fails if that does not meet the terms."""
        ((_, first),) = self.map("waiting for a worker", _memory_per_task, [terms], 1)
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
            if running and self._process is None:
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
        with self.client.as_current(), contextlib.suppress(TimeoutError):
            return list(distributed.wait(futures, timeout=2, return_when="FIRST_COMPLETED").done)
        return []

    def _room(self) -> int:
        if self._process is not None and self._process.poll() is not None:
            raise ResourceError("the local cluster has ended; see whether the system ran out of memory")
        return _QUEUED_PER_THREAD * max(int(sum(self.client.nthreads().values())), 1)

    @staticmethod
    def _answer(future: Any, stage: str, instead: Callable[[ResourceError], _Answer] | None) -> Any:
        try:
            return future.result()
        except distributed.KilledWorker:
            error = ResourceError(
                f"a task ({stage}) lost one worker after another, most likely for lack of memory; give them "
                "more, or give a smaller block, or store the input in smaller chunks"
            )
        if instead is None:
            raise error
        return instead(error)


def _stop(process: "subprocess.Popen[str]", at_once: bool) -> None:
    assert process.stdin is not None
    process.stdin.close()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(0 if at_once else _SECONDS_TO_CLOSE)
    # The group is the cluster's own. It also holds the programs that a cohort's tasks have started.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
    process.wait()


@contextlib.contextmanager
def _local_pool(options: Spreading) -> Iterator[Pool]:
    workers = options.get("workers")
    try:
        limit = byte_count(options.get("memory_limit"))
    except UsageError as error:
        raise UsageError(str(error).replace("max_memory", "memory_limit")) from None
    if workers is None:
        workers = max(min(CPU_COUNT, _MOST_LOCAL_WORKERS, MEMORY_LIMIT // (limit or _AMPLE_BYTES)), 1)
    if operator.index(workers) < 1:
        raise UsageError(f"workers cannot be {workers}; give 1 or more")
    # The client and the scheduler take a share too.
    limit = limit or MEMORY_LIMIT // (workers + 1)
    if limit * _USABLE_SHARE < _IDLE_BYTES:
        raise UsageError(f"a worker cannot start within {limit >> 20}M; give a memory_limit of 200M or more")

    device = options.get("device", "auto")
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("_local.py"), str(workers), str(limit), device],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)},
        start_new_session=True,
    ) as process:
        failed = True
        try:
            assert process.stdout is not None
            if not (address := process.stdout.readline().strip()):
                raise ResourceError("the local cluster did not start; its messages are on standard error")
            with distributed.Client(address, set_as_default=False) as client:
                yield Pool(client, options, max(CPU_COUNT // workers, 1), process)
            failed = False
        finally:
            _stop(process, at_once=failed)


@contextlib.contextmanager
def open_pool(options: Spreading) -> Iterator[Pool]:
    """Whatever it starts or connects is closed afterwards, and whatever it was given stays open."""
    if (device := options.get("device", "auto")) not in ("auto", "cpu", "cuda"):
        raise UsageError(f"device cannot be {device!r}; give 'auto', 'cpu' or 'cuda'")
    if not callable(options.get("progress") or print):
        raise TypeError("progress must be a function of a stage's name and the fraction done, or None")
    thread_count(options.get("threads"))
    cluster = options.get("cluster")
    sizes_its_own = options.get("workers") is not None or options.get("memory_limit") is not None
    if cluster is not None and sizes_its_own:
        raise UsageError("workers and memory_limit are those of a new cluster; leave out them or cluster")
    if cluster is None and not sizes_its_own:
        with contextlib.suppress(ValueError):
            cluster = distributed.default_client()

    if cluster is None:
        with _local_pool(options) as pool:
            yield pool
    elif isinstance(cluster, distributed.Client):
        yield Pool(cluster, options, 1)
    else:
        try:
            client = distributed.Client(cluster, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ResourceError(f"no scheduler answers at {cluster} ({error}); check its address") from None
        with client:
            yield Pool(client, options, 1)
