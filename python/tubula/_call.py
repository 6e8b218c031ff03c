"""What every stage does around its work: take the image, choose the device, and give back the result."""

import contextlib
import math
import os
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import (
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypedDict,
    TypeVar,
    cast,
    overload,
)

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _core
from ._errors import InputError, ResourceError, UsageError, existing, warn
from ._image import Grid, Image, Spacing, finite, finite_list
from ._kinds import FilePath, ImageLike, adopt, has_geometry
from ._labels import picked_labels
from ._reading import thread_count

#: One point or several, or the path of a 3D Slicer markups file.
Points: TypeAlias = ArrayLike | FilePath


class Computing(TypedDict, total=False):
    """The keywords that say where and how a stage runs."""

    device: Literal["auto", "cpu", "cuda"]
    threads: int | None
    max_memory: int | str | None
    progress: Callable[[str, float], object] | None


class Shared(Computing, total=False):
    """The keywords that every stage on an image takes. `help(tubula)` describes them."""

    spacing: Spacing | None


_Options = ParamSpec("_Options")
_Kind = TypeVar("_Kind")


class ImageStage(Protocol[_Options]):
    """A stage whose result is of its input's kind."""

    @overload
    def __call__(self, image: FilePath, /, *args: _Options.args, **options: _Options.kwargs) -> Image: ...
    @overload
    def __call__(
        self, image: NDArray[Any], /, *args: _Options.args, **options: _Options.kwargs
    ) -> NDArray[Any]: ...
    @overload
    def __call__(self, image: _Kind, /, *args: _Options.args, **options: _Options.kwargs) -> _Kind: ...


def image_stage(stage: Callable[Concatenate[Any, _Options], Any]) -> ImageStage[_Options]:
    """Only tells a type checker so."""
    return cast(ImageStage[_Options], stage)


# A worker keeps the memory of its calls, so that the next needs none from the driver.
_idle: dict[tuple[int, int], list[_core.Worker]] = {}
_forsaken: list[object] = []


def _forsake_workers() -> None:
    """A forked process may not even release what is on the GPU."""
    _forsaken.append(dict(_idle))
    _idle.clear()


os.register_at_fork(after_in_child=_forsake_workers)


def cuda_available() -> bool:
    """Whether this build has the CUDA code, and a GPU answers. Asking loads the driver."""
    return _core.cuda_available()


def release_memory() -> None:
    """Hands back the GPU memory that is kept between calls, once the results that lie in it are gone."""
    _idle.clear()


def byte_count(size: int | str | None) -> int:
    """As the library takes it, where 0 is no bound."""
    if size is None:
        return 0
    match = re.fullmatch(r"(\d+\.?\d*) ?([KMGT]?)(I?B)?", str(size).upper())
    count = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    if not 1 <= count < 1e18:
        raise UsageError(f"max_memory cannot be {size!r}; give bytes, or a size such as '512M' or '2G'")
    return count


def numbers(name: str, value: ArrayLike | None, *counts: int) -> list[float] | None:
    """One number or several, as a list. `counts` are the lengths that it may have."""
    if value is None:
        return None
    given = finite_list(name, value)
    if counts and len(given) not in counts:
        raise UsageError(f"{name} cannot be {value!r}; give {' or '.join(map(str, counts))} numbers")
    return given


def check_range(lowest: float, highest: float, **options: ArrayLike | None) -> None:
    for name, value in options.items():
        if not all(lowest <= number <= highest for number in numbers(name, value) or ()):
            raise UsageError(f"{name} cannot be {value!r}; keep it between {lowest:g} and {highest:g}")


class Work:
    """A worker, for the length of a `with` block.

    For `device="auto"`, `gpu` is where the input lies, and the job costs `voxels` times `cost` nanoseconds on
    one core.
    """

    def __init__(
        self, options: Mapping[str, Any], voxels: int = 0, cost: float = 0, gpu: int | None = None
    ) -> None:
        device, progress = options.get("device", "auto"), options.get("progress")
        if device not in ("auto", "cpu", "cuda"):
            raise UsageError(f"device cannot be {device!r}; give 'auto', 'cpu' or 'cuda'")
        if progress is not None and not callable(progress):
            raise TypeError("progress must be a function of a stage's name and the fraction done, or None")
        self._threads = thread_count(options.get("threads"))
        self._max_memory = byte_count(options.get("max_memory"))
        worker = None
        if device == "cuda" or (device == "auto" and gpu is not None):
            worker = self._on_gpu(gpu)
        elif device == "auto" and _core.gpu_is_faster(voxels, cost, self._threads) and cuda_available():
            with contextlib.suppress(ResourceError):
                worker = self._on_gpu(None)
        self.worker = worker or _core.Worker(None, self._threads, self._max_memory)
        self.device = "cpu" if worker is None else "cuda"
        self.worker.watch(progress, threading.current_thread() is threading.main_thread())

    def _on_gpu(self, gpu: int | None) -> _core.Worker:
        gpu = _core.current_gpu() if gpu is None else gpu
        # Results count against a budget while they live, so one with a budget is not used twice.
        try:
            if not self._max_memory:
                return _idle[gpu, self._threads].pop()
        except LookupError:
            pass
        for key in list(_idle):
            if key[0] == gpu:
                _idle.pop(key, None)
        return _core.Worker(gpu, self._threads, self._max_memory)

    def __enter__(self) -> Self:
        self.worker.begin()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.worker.watch(None, False)
        self.worker.finish()
        gpu = self.worker.gpu
        if gpu is not None and not self._max_memory and failure is not ResourceError:
            _idle.setdefault((gpu, self._threads), []).append(self.worker)


# The commands' options that have another name or place here.
_INSTEAD = {
    **{name: f"give tubula.read(path, {name}=...) as the image" for name in ("frame", "series")},
    "roi": "crop the image first, with tubula.read(path, roi=...) or Image.crop",
    **{name: f"a stage that takes several calls them {name}s" for name in ("root", "seed", "seed_voxel")},
}


def check_keywords(options: Mapping[str, Any], known: type[Any]) -> None:
    if unknown := options.keys() - known.__optional_keys__:
        name = min(unknown)
        advice = f"; {_INSTEAD[name]}" if name in _INSTEAD and known is Shared else ""
        raise TypeError(f"got an unexpected keyword argument {name!r}{advice}")


class Call(Work):
    """The same with an image: `given` is it as an `Image`, and `image` as the library takes it."""

    def __init__(self, source: ImageLike, cost: float, options: Mapping[str, Any]) -> None:
        check_keywords(options, Shared)
        self._spacing = options.get("spacing")
        self.given, self._restore, self._is_reversed = adopt(source, self._spacing, options.get("threads"))
        super().__init__(options, math.prod(self.given._grid.size), cost, _arrays.gpu_of(self.given.array))
        self.image = self.given._to_core(self.worker)
        #: The files that were read for it.
        self.inputs = [self.given._path] if self.given._path else []

    def take(self, name: str, source: ImageLike) -> _core.Image:
        """A further image. One without a geometry of its own lies on the first one's grid."""
        if has_geometry(source):
            other = adopt(source).image
            self.inputs += [other._path] if other._path else []
            if self._spacing is not None and other.shape == self.given.shape[: other._axes]:
                other = other._with_spacing(self.given.spacing)
            return other._to_core(self.worker)
        array = _arrays.as_array(source)
        shape = self.given.shape[: self.given._axes]
        expected = shape[::-1] if self._is_reversed else shape
        if tuple(array.shape[: len(shape)]) != expected or len(array.shape) > len(shape) + self.given.color:
            raise InputError(
                f"{name} has the shape {tuple(array.shape)}; give one like the image's, {expected}"
            )
        array = array.swapaxes(0, len(shape) - 1) if self._is_reversed else array
        return Image._on_grid(array, self.given._grid, len(array.shape) > len(shape))._to_core(self.worker)

    def points(self, name: str, points: Points | None) -> list[list[float]]:
        if isinstance(points, str | os.PathLike):
            self.inputs.append(Path(points).absolute())
            return [list(point) for point in _core.read_markups(existing(points))]
        if points is None or finite(name, points).size == 0:
            return []
        return self.given._in_space(name, points).reshape(-1, 3).tolist()

    def point(self, name: str, point: Points | None) -> list[float] | None:
        places = self.points(name, point)
        if len(places) > 1:
            raise UsageError(f"{name} has {len(places)} points; give one")
        return places[0] if places else None

    def seeds(self, points: Points | None, voxels: ArrayLike | None) -> list[list[float]]:
        seeds = self.points("seeds", points)
        if voxels is None or (indices := np.atleast_2d(finite("seed_voxels", voxels))).size == 0:
            return seeds
        order = slice(None, None, -1 if self._is_reversed else 1)
        places = self.given.index_to_world(indices[..., order])
        shape = self.given.shape[: self.given._axes][order]
        if ((indices < -0.5) | (indices >= np.subtract(shape, 0.5))).any():
            raise InputError(
                f"a seed in {voxels!r} is outside the image; give indices into its shape, {shape}"
            )
        return [*seeds, *places.reshape(-1, 3).tolist()]

    def wrap(
        self, result: _core.Image, info: Mapping[str, Any] | None = None, *, is_mask: bool = False
    ) -> Image:
        """An `Image` whose array is of the given one's kind."""
        voxels = _arrays.from_library(result, self.worker, self.given.array)
        image = Image._from_voxels(voxels, Grid(*result.grid), is_mask=is_mask, keep_z=self.given._axes == 3)
        image.info.update(info or {}, device=self.device)
        warn(image.info.get("warnings", ()))
        return image

    def give(
        self, result: _core.Image, info: Mapping[str, Any] | None = None, *, is_mask: bool = False
    ) -> Any:
        """An image on the given one's grid, in the caller's kind."""
        return self._restore(self.wrap(result, info, is_mask=is_mask))

    def pick(self, mask: _core.Image, label: ArrayLike | None) -> tuple[_core.Image, list[str]]:
        """An image that is not zero where a mask is set, and warnings."""
        return _core.prepare_mask(self.worker, mask, label=picked_labels(label))
