"""What every stage does around its work: take the image, choose the device, and give back the result."""

import math
import os
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import (
    Any,
    Concatenate,
    Generic,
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
Roots: TypeAlias = Points | Mapping[str, Points]
Device: TypeAlias = Literal["auto", "cpu", "cuda"]
Size: TypeAlias = int | str
Progress: TypeAlias = Callable[[str, float], object]
#: A function's keywords by name, which `locals()` gives at its start.
Options: TypeAlias = Mapping[str, Any]


class Shared(TypedDict, total=False):
    """The keywords that every stage on an image takes, for a function that passes them on.

    Attributes
    ----------
    spacing
        The voxel size in mm, in place of the image's. An array without one is measured in pixels.
    device
        "cpu", "cuda", or "auto": the GPU that holds the array, or else the faster for this one job, the GPU's
        start included. In a loop over small images, "cuda" is faster.
    threads
        CPU threads. By default one per core.
    max_memory
        The most working memory, in bytes or as in "2G". Input and output on the host come on top.
    progress
        Called now and then with a stage's name and the fraction done. If it raises, the call ends.

    Examples
    --------
    >>> modest = tubula.Shared(device="cpu", threads=2, max_memory="1G")
    >>> tubula.vesselness(np.zeros((32, 32)), **modest).shape
    (32, 32)
    """

    spacing: Spacing | None
    device: Device
    threads: int | None
    max_memory: Size | None
    progress: Progress | None


_Keywords = ParamSpec("_Keywords")
Kind = TypeVar("Kind")


class ImageStage(Protocol[_Keywords]):
    """A stage whose result is of its input's kind."""

    @overload
    def __call__(self, image: FilePath, /, *args: _Keywords.args, **options: _Keywords.kwargs) -> Image: ...
    @overload
    def __call__(
        self, image: NDArray[Any], /, *args: _Keywords.args, **options: _Keywords.kwargs
    ) -> NDArray[Any]: ...
    @overload
    def __call__(self, image: Kind, /, *args: _Keywords.args, **options: _Keywords.kwargs) -> Kind: ...


def image_stage(stage: Callable[Concatenate[Any, _Keywords], object]) -> ImageStage[_Keywords]:
    """Only tells a type checker so."""
    return cast(ImageStage[_Keywords], stage)


# A worker keeps the memory of its calls, so that the next needs none from the driver.
_idle: dict[tuple[int, int], list[_core.Worker]] = {}
_forsaken: list[object] = []


def _forsake_workers() -> None:
    """A forked process may not even release what is on the GPU."""
    _forsaken.append(dict(_idle))
    _idle.clear()


os.register_at_fork(after_in_child=_forsake_workers)


def cuda_available() -> bool:
    """Asks for a GPU, which loads its driver.

    Returns
    -------
    bool
        Whether this build has the CUDA code and a GPU answers, so that `device="cuda"` can work.

    Examples
    --------
    >>> device = "cuda" if tubula.cuda_available() else "cpu"
    """
    return _core.cuda_available()


def release_memory() -> None:
    """Hands back the GPU memory that is kept between calls, once the results that lie in it are gone.

    Examples
    --------
    >>> tubula.release_memory()
    """
    _idle.clear()


def byte_count(name: str, size: Size | None) -> int:
    """As the library takes it, where 0 is no bound."""
    if size is None:
        return 0
    match = re.fullmatch(r"(\d+\.?\d*) ?([KMGT]?)(I?B)?", str(size).upper())
    count = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    if not 1 <= count < 1e18:
        raise UsageError(f"{name} cannot be {size!r}; give bytes, or a size such as '512M' or '2G'", name)
    return count


def numbers(name: str, value: ArrayLike | None, *counts: int) -> list[float] | None:
    """One number or several, as a list. `counts` are the lengths that it may have."""
    if value is None:
        return None
    given = finite_list(name, value)
    if counts and len(given) not in counts:
        raise UsageError(f"{name} cannot be {value!r}; give {' or '.join(map(str, counts))} numbers", name)
    return given


def check_range(lowest: float, highest: float, **options: ArrayLike | None) -> None:
    for name, value in options.items():
        if not all(lowest <= number <= highest for number in numbers(name, value) or ()):
            raise UsageError(f"{name} cannot be {value!r}; keep it between {lowest:g} and {highest:g}", name)


def point_lists(name: str, points: Points | None, inputs: list[Path]) -> list[list[float]]:
    """Points of two numbers or three, for an image that is not at hand. Their file joins `inputs`."""
    if isinstance(points, str | os.PathLike):
        inputs.append(Path(points).absolute())
        return [list(point) for point in _core.read_markups(existing(points))]
    if points is None or (given := finite(name, points)).size == 0:
        return []
    if given.shape[-1:] not in ((2,), (3,)):
        raise UsageError(f"{name} cannot be {points!r}; give X, Y, Z, or X, Y in 2D", name)
    return list(given.reshape(-1, given.shape[-1]).tolist())


def named_roots(
    roots: Roots | None, places_of: Callable[[Points | None], list[list[float]]]
) -> tuple[list[list[float]], list[str]]:
    """Their places, and a name for each if they have names."""
    if not isinstance(roots, Mapping):
        return places_of(roots), []
    pairs = [(place, str(name)) for name, points in roots.items() for place in places_of(points)]
    return [place for place, _ in pairs], [name for _, name in pairs]


def computing_in(options: Options) -> tuple[Device, int, int]:
    """The arguments of the library's `DeviceChoice`."""
    device, progress = options.get("device", "auto"), options.get("progress")
    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(f"device cannot be {device!r}; give 'auto', 'cpu' or 'cuda'", "device")
    if progress is not None and not callable(progress):
        raise TypeError("progress must be a function of a stage's name and the fraction done, or None")
    return device, thread_count(options.get("threads")), byte_count("max_memory", options.get("max_memory"))


class Work:
    """A worker, for the length of a `with` block.

    For `device="auto"`, `gpu` is where the input lies, and the job costs `voxels` times `cost` nanoseconds on
    one core.
    """

    def __init__(self, options: Options, voxels: int = 0, cost: float = 0, gpu: int | None = None) -> None:
        device, self._threads, self._max_memory = computing_in(options)
        if device == "auto" and gpu is not None:
            device = "cuda"
        choice = _core.DeviceChoice(device, self._threads, self._max_memory)
        idle = None
        if choice.tries_gpu(voxels, cost):
            gpu = _core.current_gpu() if gpu is None else gpu
            idle = self._idle_on(gpu)
        self.worker = idle or _core.Worker(choice, -1 if gpu is None else gpu, voxels, cost)
        self.device = "cpu" if self.worker.gpu is None else "cuda"
        self.worker.watch(options.get("progress"), threading.current_thread() is threading.main_thread())

    def _idle_on(self, gpu: int) -> _core.Worker | None:
        """If none suits, the others make room for a new one."""
        # Results count against a budget while they live, so one with a budget is not used twice.
        try:
            if not self._max_memory:
                return _idle[gpu, self._threads].pop()
        except LookupError:
            pass
        for key in list(_idle):
            if key[0] == gpu:
                _idle.pop(key, None)
        return None

    def __enter__(self) -> Self:
        self.worker.begin()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.worker.watch(None, False)
        self.worker.finish()
        gpu = self.worker.gpu
        if gpu is not None and not self._max_memory and failure is not ResourceError:
            _idle.setdefault((gpu, self._threads), []).append(self.worker)


class Call(Work, Generic[Kind]):
    """The same with an image: `given` is it as an `Image`, and `image` as the library takes it.

    `stages` are the names under which the library knows the costs of the work.
    """

    def __init__(self, source: Kind | FilePath, options: Options, *stages: str) -> None:
        self._spacing = options["spacing"]
        self.given, self._restore, self._is_reversed = adopt(source, self._spacing, options["threads"])
        grid, gpu = self.given._grid, _arrays.gpu_of(self.given.array)
        is_open = options["device"] == "auto" and gpu is None
        cost = sum(_core.cost(stage, grid, **options) for stage in stages) if is_open else 0
        super().__init__(options, math.prod(grid.size), cost, gpu)
        self.image = self.given._to_core(self.worker)
        #: The files that were read for it.
        self.inputs = [self.given._path] if self.given._path else []
        #: What their readers noticed.
        self.notices = [f"the input: {notice}" for notice in self.given._notices]

    def take(self, name: str, source: ImageLike) -> _core.Image:
        """A further image. One without a geometry of its own lies on the first one's grid."""
        if has_geometry(source):
            other = adopt(source).image
            self.inputs += [other._path] if other._path else []
            self.notices += [f"the mask: {notice}" for notice in other._notices]
            if self._spacing is not None and other.shape == self.given.shape[: other._axes]:
                other = other._with_spacing(self.given.spacing)
            return other._to_core(self.worker)
        array = _arrays.as_array(source)
        shape = self.given.shape[: self.given._axes]
        expected = shape[::-1] if self._is_reversed else shape
        if tuple(array.shape[: len(shape)]) != expected or len(array.shape) > len(shape) + self.given.color:
            raise InputError(
                f"{name} has the shape {tuple(array.shape)}; give one like the image's, {expected}", name
            )
        array = array.swapaxes(0, len(shape) - 1) if self._is_reversed else array
        return Image._on_grid(array, self.given._grid, len(array.shape) > len(shape))._to_core(self.worker)

    def points(self, name: str, points: Points | None) -> list[list[float]]:
        if isinstance(points, str | os.PathLike):
            return point_lists(name, points, self.inputs)
        if points is None or finite(name, points).size == 0:
            return []
        return self.given._in_space(name, points).reshape(-1, 3).tolist()

    def point(self, name: str, point: Points | None) -> list[float] | None:
        places = self.points(name, point)
        if len(places) > 1:
            raise UsageError(f"{name} has {len(places)} points; give one", name)
        return places[0] if places else None

    def seeds(
        self,
        points: Points | None,
        voxels: ArrayLike | None,
        names: tuple[str, str] = ("seeds", "seed_voxels"),
    ) -> list[list[float]]:
        seeds = self.points(names[0], points)
        if voxels is None or (indices := np.atleast_2d(finite(names[1], voxels))).size == 0:
            return seeds
        order = slice(None, None, -1 if self._is_reversed else 1)
        places = self.given.index_to_world(indices[..., order])
        shape = self.given.shape[: self.given._axes][order]
        if ((indices < -0.5) | (indices >= np.subtract(shape, 0.5))).any():
            raise InputError(
                f"a seed in {voxels!r} is outside the image; give indices into its shape, {shape}", names[1]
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
    ) -> Kind | Image:
        """An image on the given one's grid, in the caller's kind."""
        return cast("Kind | Image", self._restore(self.wrap(result, info, is_mask=is_mask)))

    def pick(self, mask: _core.Image, label: ArrayLike | None) -> tuple[_core.Image, list[str]]:
        """An image that is not zero where a mask is set, and warnings."""
        return _core.prepare_mask(self.worker, mask, label=picked_labels(label, {}, self.given))
