"""The client's side of a stage over blocks: its scratch folder, its rounds of tasks, and its output."""

import contextlib
import errno
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import is_instance
from .._errors import UsageError, existing
from .._image import finite
from .._kinds import FilePath
from ._pool import Pool
from ._storage import UNFINISHED, Storage
from ._volume import Corner, View, Volume

_STORE_MARKS = ("zarr.json", ".zgroup", ".zarray")
# By the number of axes. A halo reads whole chunks, so they are smaller than blocks.
_LONGEST_CHUNK_SIDE = {2: 1024, 3: 128}


def block_of(block: ArrayLike | None, axes: int) -> tuple[int, ...]:
    """As the library takes it."""
    if block is None:
        return (0, 0, 0)
    sides = finite("block", block).ravel().tolist()
    if len(sides) not in (1, axes) or not all(side.is_integer() and 1 <= side < 2**16 for side in sides):
        raise UsageError(
            f"block cannot be {block!r}; give 1 or {axes} whole numbers from 1 to 65535", "block"
        )
    return (*map(int, reversed(sides * (axes // len(sides)))), 1)[:3]


def _chunks_within(block: Sequence[int], shape: Sequence[int]) -> tuple[int, ...]:
    """No chunk lies in two blocks, so that each has one writer."""
    longest = _LONGEST_CHUNK_SIDE[len(shape)]

    def side_for(side: int, size: int) -> int:
        if side >= size:
            return min(size, longest)
        return next((part for part in range(longest, longest // 4 - 1, -1) if side % part == 0), side)

    return tuple(map(side_for, block, shape))


def folder_of(stored: object) -> Path | None:
    """Where a Zarr array lies, if that is on a file system."""
    if isinstance(stored, zarr.Array) and isinstance(stored.store, zarr.storage.LocalStore):
        return Path(stored.store.root, stored.path).resolve()
    return None


def _folders_read_by(volume: Volume) -> list[Path]:
    arrays = [stored := volume._view.stored]
    if is_instance(stored, "dask.array", "Array"):
        # Dask keeps each array that an expression starts from in a layer of its own.
        layers = getattr(stored.dask, "layers", {}).values()
        arrays = [value for layer in layers if layer.is_materialized() for value in layer.values()]
    return [folder for array in arrays if (folder := folder_of(array))]


def check_target(target: FilePath, source: Volume, force: bool) -> Path:
    if "://" in str(target):
        raise UsageError(
            f"{target} cannot appear all at once; write to a file system, and copy it there", "target"
        )
    path = Path(target).resolve()
    if any(folder.is_relative_to(path) for folder in _folders_read_by(source)):
        raise UsageError(f"{target} holds the input; choose another place", "target")
    if path.exists() and (path.is_file() or any(path.iterdir())):
        if not any((path / mark).exists() for mark in _STORE_MARKS):
            raise FileExistsError(errno.EEXIST, "Only a Zarr store is replaced; choose another", str(target))
        if not force:
            raise FileExistsError(errno.EEXIST, "Give force=True to replace it, or another path", str(target))
    return path


@contextlib.contextmanager
def hidden_folder(parent: FilePath) -> Iterator[Path]:
    """A new folder that is gone afterwards."""
    folder = existing(parent).resolve() / f".tubula-{uuid.uuid4().hex[:12]}"
    try:
        folder.mkdir()
    except OSError as error:
        raise type(error)(
            error.errno, f"{error.strerror}; choose another scratch or target", str(parent)
        ) from None
    try:
        yield folder
    finally:
        # A task that was cancelled may still be writing, and finds no folder then.
        with contextlib.suppress(OSError):
            folder = folder.rename(folder.with_name(f"{folder.name}-old"))
        shutil.rmtree(folder, ignore_errors=True)


def publish(staging: Path, attributes: dict[str, Any], zarr_format: int, target: Path) -> None:
    """Only now does the output become an image, and get its name. `staging` takes what it replaces."""
    image = staging / _core.cluster.OUTPUT
    for leftover in list(image.rglob(f"*{UNFINISHED}")):
        leftover.unlink(missing_ok=True)
    zarr.open_group(image, mode="a", zarr_format=zarr_format).attrs.update(attributes)
    earlier = target.rename(staging / "earlier") if target.exists() else None
    try:
        image.rename(target)
    except BaseException:
        if earlier is not None and not target.exists():
            earlier.rename(target)
        raise


class Job:
    """The workers, as the library's coordinator takes them."""

    def __init__(
        self,
        pool: Pool,
        volume: Volume,
        block: tuple[int, ...],
        scratch: Path,
        staging: Path,
        zarr_format: int = 3,
        **selection: Any,
    ) -> None:
        self.grid, self.block = volume._grid, block
        self._pool, self._shape, self._format = pool, volume.shape, zarr_format
        folder = folder_of(volume._view.stored)
        terms = pool.terms(scratch, staging, *([folder] if folder else []))
        self.memory = pool.memory_per_task(terms)
        source = self._reachable(volume, folder, scratch)
        self._storage = Storage(terms, pool.threads, scratch, staging, source, **selection)

    def _reachable(self, volume: Volume, folder: Path | None, scratch: Path) -> View:
        """What is in no store is written to one, so that it is computed once and can be read with halos."""
        view = volume._view
        if folder is not None:
            return view._replace(stored=zarr.open_array(folder, mode="r"))
        if isinstance(view.stored, zarr.Array) and not isinstance(
            view.stored.store, zarr.storage.MemoryStore
        ):
            return view
        self._pool.progress("storing", 0)
        lazy = volume.array if is_instance(view.stored, "dask.array", "Array") else None
        chunks = _chunks_within(self._shape if lazy is None else lazy.chunksize, self._shape)
        dtype = np.dtype(view.stored.dtype).newbyteorder("=")
        copy = zarr.create_array(scratch / _core.cluster.INPUT, shape=self._shape, chunks=chunks, dtype=dtype)
        if lazy is not None:
            lazy.rechunk(lazy.chunksize).store(copy, lock=False, scheduler=self._pool.client)
        else:
            for corners in _core.cluster.blocks_of(self.grid.size, (*reversed(chunks), 1)[:3]):
                copy[view.box(*corners)] = view.read(view.box(*corners))
        self._pool.progress("storing", 1)
        return View.of(copy)

    def run(
        self, stage: str, count: int, describe: Callable[[int], bytes], receive: Callable[[int, bytes], None]
    ) -> None:
        for task, answer in self._pool.map(stage, self._storage.run, map(describe, range(count)), count):
            receive(task, answer)

    def create(self, volume: str, block: Corner) -> None:
        axes = len(self._shape)
        is_output = volume == _core.cluster.OUTPUT
        layout: dict[str, Any] = {"dimension_names": tuple("zyx"[-axes:])}
        if is_output and self._format == 2:
            layout = {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}}
        zarr.create_array(
            self._storage.path_of(volume),
            shape=self._shape,
            chunks=_chunks_within(block[:axes][::-1], self._shape),
            dtype="float32",
            fill_value=0,
            **layout,
        )

    def remove(self, volume: str) -> None:
        shutil.rmtree(self._storage.path_of(volume), ignore_errors=True)
