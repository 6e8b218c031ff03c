"""What runs on a worker: the library's task, with its input and its scratch folder."""

import uuid
from pathlib import Path
from typing import Any, NamedTuple

import zarr
from numcodecs import Zstd

from .. import _arrays, _core
from .._errors import InputError
from .._image import Grid, Image
from ._pool import Terms
from ._volume import Corner, View

# It marks what a killed writer has left, as it does in Zarr's own stores.
UNFINISHED = ".partial"


class Storage(NamedTuple):
    """All that a task needs besides its description. The library calls read, write, get and put."""

    terms: Terms
    threads: int
    scratch: Path
    #: Beside the output's final place.
    staging: Path
    source: View
    #: If given, the input is read as the mask of all above this value.
    threshold: float | None = None

    def path_of(self, volume: str) -> Path:
        return self.staging / volume / "0" if volume == _core.cluster.OUTPUT else self.scratch / volume

    def _open(self, volume: str) -> Any:
        return zarr.open_array(self.path_of(volume), mode="r+")

    def read(self, volume: str, begin: Corner, end: Corner) -> _core.Image:
        box = self.source.box(begin, end)
        if volume != _core.cluster.INPUT:
            voxels = self._open(volume)[box]
        else:
            try:
                voxels = self.source.read(box)
            except (OSError, RuntimeError, ValueError, EOFError) as error:
                place = ", ".join(f"{part.start}:{part.stop}" for part in box)
                raise InputError(
                    f"the input cannot be read at [{place}] ({error}); check the store for damaged chunks"
                ) from None
            if self.threshold is not None:
                voxels = voxels > self.threshold
        return _core.Image(_arrays.for_library(voxels), Grid((*reversed(voxels.shape), 1)[:3]))

    def write(self, volume: str, begin: Corner, end: Corner, floats: _core.Image) -> None:
        box = self.source.box(begin, end)
        voxels = Image._from_core(floats).array
        self._open(volume)[box] = voxels.reshape([part.stop - part.start for part in box])

    def get(self, key: str) -> bytes:
        return bytes(Zstd().decode((self.scratch / key).read_bytes()))

    def put(self, key: str, content: bytes) -> None:
        path = self.scratch / key
        path.parent.mkdir(exist_ok=True)
        draft = path.with_name(f"{uuid.uuid4().hex}{UNFINISHED}")
        draft.write_bytes(Zstd(1).encode(content))
        draft.replace(path)

    def run(self, task: bytes) -> bytes:
        self.terms.check()
        with self.terms.work(self.threads) as work:
            return bytes(_core.cluster.run_task(work.worker, self, task))
