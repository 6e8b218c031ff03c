"""A chunked array with its place in space."""

from __future__ import annotations

import operator
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import zarr
from numpy.typing import ArrayLike, NDArray

from .._errors import InputError, UsageError, existing, warn
from .._image import Grid, Image, Spacing, _origin_of, spacing_of
from . import _ngff

if TYPE_CHECKING:
    import dask.array

#: A path or URL, an array of Zarr, Dask or NumPy, a Zarr group, or a `Volume`.
VolumeLike: TypeAlias = Any
Corner: TypeAlias = tuple[int, int, int]

_PICKED_BY = {"t": "frame", "c": "channel"}


class View(NamedTuple):
    """The axes in space of an array that may have others."""

    stored: Any
    #: For each of its axes, the index that is picked, or its letter of "zyx".
    axes: tuple[int | str, ...]

    @classmethod
    def of(cls, array: Any) -> View:
        return cls(array, tuple("zyx"[-len(array.shape) :]))

    @property
    def _order(self) -> list[int]:
        letters = [axis for axis in self.axes if isinstance(axis, str)]
        return [letters.index(letter) for letter in sorted(letters, reverse=True)]

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = [
            size for size, axis in zip(self.stored.shape, self.axes, strict=True) if isinstance(axis, str)
        ]
        return tuple(sizes[place] for place in self._order)

    def box(self, begin: Corner, end: Corner) -> tuple[slice, ...]:
        """One of the library's, in the array's order."""
        return tuple(map(slice, begin, end))[: len(self.shape)][::-1]

    def cut(self, box: tuple[slice, ...]) -> Any:
        """`box` and the result are [z, y, x] or [y, x]."""
        parts = dict(zip("xyz", reversed(box), strict=False))
        key = tuple(parts[axis] if isinstance(axis, str) else axis for axis in self.axes)
        return self.stored[key].transpose(self._order)

    def read(self, box: tuple[slice, ...]) -> NDArray[Any]:
        return np.asarray(self.cut(box))


def _open(location: str | os.PathLike[str]) -> Any:
    text = os.fspath(location)
    try:
        return zarr.open(text if "://" in text else existing(text).resolve(), mode="r")
    except FileNotFoundError as error:
        if error.errno is not None:
            raise
        raise InputError(
            f"{text} is no Zarr store; give the folder that holds zarr.json or .zattrs"
        ) from None
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{text} cannot be opened as a Zarr store ({error}); other formats go to tubula.read"
        ) from None


def _level_of_array(location: str | os.PathLike[str]) -> _ngff.Level | None:
    """What the image that an array belongs to says of it."""
    path = Path(location).resolve()
    for parent in [] if "://" in os.fspath(location) else list(path.parents)[:2]:
        if not ((parent / "zarr.json").exists() or (parent / ".zgroup").exists()):
            break
        attributes = dict(_open(parent).attrs)
        if _ngff.multiscales_in(attributes):
            levels = _ngff.levels_in(attributes, str(parent))
            return next((level for level in levels if parent / level.path == path), None)
    return None


def _array_in(group: Any, level: int, name: str) -> tuple[Any, _ngff.Level]:
    attributes = dict(group.attrs)
    if not _ngff.multiscales_in(attributes):
        members = ", ".join(sorted(group.keys())[:8]) or "nothing"
        raise InputError(
            f"{name} is a group and no OME-Zarr image; give the path of what it holds: {members}"
        )
    levels = _ngff.levels_in(attributes, name)
    if not 0 <= operator.index(level) < len(levels):
        raise UsageError(f"level cannot be {level}; {name} has the levels 0 to {len(levels) - 1}", "level")
    array = group.get(levels[level].path)
    if not isinstance(array, zarr.Array):
        raise InputError(f"{name} lacks its array {levels[level].path!r}; copy or write it again")
    return array, levels[level]


def _plain_level(array: Any, name: str) -> _ngff.Level:
    """Without metadata, only the names of its axes can tell which lie in space."""
    count = len(array.shape)
    names = getattr(getattr(array, "metadata", None), "dimension_names", None) or ()
    roles = "".join(str(name).lower() for name in names)
    if not (len(roles) == len(set(roles)) == count and set("yx") <= set(roles) <= set("tczyx")):
        if count not in (2, 3):
            raise InputError(
                f"{name} has the shape {tuple(array.shape)}; give [z, y, x] or [y, x], for instance by "
                "indexing it as a Dask array"
            )
        roles = "zyx"[-count:]
    return _ngff.Level("", roles, [1.0] * count, [0.0] * count, None)


def _view_of(array: Any, roles: str, name: str, **picked: int | None) -> View:
    if len(roles) != len(array.shape):
        raise InputError(f"{name} lists {len(roles)} axes, but its array has {len(array.shape)}; mend it")
    if not all(size > 0 for size in array.shape):
        raise InputError(f"{name} has the shape {tuple(array.shape)}; give known sizes of 1 or more")
    if np.dtype(array.dtype).kind not in "biuf":
        raise InputError(f"{name} holds {array.dtype}; give real numbers")
    sizes = {_PICKED_BY[role]: size for role, size in zip(roles, array.shape, strict=True) if role in "tc"}
    for keyword, index in picked.items():
        size = sizes.get(keyword, 1)
        if index is None and size > 1:
            raise UsageError(
                f"{name} has {size} {keyword}s; pick one, as in Volume(source, {keyword}=0)", keyword
            )
        if not 0 <= operator.index(index or 0) < size:
            raise UsageError(f"{keyword} cannot be {index}; {name} has {size}, counted from 0", keyword)
    return View(array, tuple(int(picked[_PICKED_BY[role]] or 0) if role in "tc" else role for role in roles))


class Volume:
    """A 2D or 3D array in chunks, with its geometry. Making one reads no voxels.

    Parameters
    ----------
    source
        The path or URL of a Zarr or OME-Zarr store; or a Zarr group; or an array of Zarr, Dask or NumPy, as
        [z, y, x] or [y, x].
    spacing
        The voxel size in mm, as one number or in that order, in place of the store's. Without any, lengths
        are in pixels.
    origin
        The centre of the first voxel, as X, Y, Z in mm, in place of the store's translation.
    channel, frame
        The indices along the axes c and t. Each is needed if its axis is longer than 1.
    level
        Of a multiscale image, where 0 is the finest.

    Attributes
    ----------
    info
        Of a stage's result, the `sigmas`, `gamma`, `block`, `halo` and `device` that were used.

    Examples
    --------
    >>> tubula.cluster.Volume(np.zeros((8, 16, 16), np.uint8), spacing=(0.002, 0.001, 0.001))
    <tubula.cluster.Volume (8, 16, 16) uint8, spacing 0.002 x 0.001 x 0.001 mm>
    """

    def __init__(
        self,
        source: VolumeLike,
        *,
        spacing: Spacing | None = None,
        origin: ArrayLike | None = None,
        channel: int | None = None,
        frame: int | None = None,
        level: int = 0,
    ) -> None:
        self.info: dict[str, Any] = {}
        if isinstance(source, Volume):
            if channel or frame or level:
                raise UsageError("a Volume has one channel, frame and level; pick them from its source")
            self._view: View = source._view
            self._grid: Grid = source._grid
            self._unit: str | None = source._unit
        else:
            self._take(source, level, spacing is None, channel=channel, frame=frame)
        axes = len(self.shape)
        if spacing is not None:
            steps = spacing_of(spacing, axes)
            # An origin without a unit keeps its place among the voxels.
            factors = np.divide(steps, self._grid.spacing) if self._unit is None else 1
            corner = tuple(np.multiply(self._grid.origin, factors).tolist())
            self._grid = self._grid._replace(spacing=steps, origin=corner, units="mm")
            self._unit = self._unit or "millimeter"
        if origin is not None:
            self._grid = self._grid._replace(origin=_origin_of(origin, axes))

    def _take(self, source: Any, level: int, needs_scale: bool, **picked: int | None) -> None:
        is_location = isinstance(source, str | os.PathLike)
        name = os.fspath(source) if is_location else "the array"
        array = _open(source) if is_location else source
        if isinstance(array, zarr.Group):
            array, found = _array_in(array, level, name)
        elif isinstance(array, Image) or not all(hasattr(array, part) for part in ("shape", "dtype")):
            raise TypeError(f"a volume cannot be {type(array).__name__}; give a Zarr store or an array")
        elif level:
            raise UsageError(f"level needs a multiscale image, and {name} is a single array", "level")
        else:
            found = (_level_of_array(source) if is_location else None) or _plain_level(array, name)
        self._view, self._unit = _view_of(array, found.roles, name, **picked), found.unit

        places = [found.roles.index(letter) for letter in "xyz" if letter in found.roles]
        scale, shift = ([values[place] for place in places] for values in (found.scale, found.translation))
        if not (np.isfinite([scale, shift]).all() and min(scale) > 0):
            if needs_scale:
                raise InputError(f"{name} has the scale {scale[::-1]}; give its spacing")
            scale, shift = [1.0] * len(places), [0.0] * len(places)
        if needs_scale and found.unit is None and set(scale) != {1}:
            warn([f"{name} has a scale but no unit, so lengths are in that scale and called px"])
        self._grid = Grid(
            (*reversed(self.shape), 1)[:3],
            (*scale, 1.0)[:3],
            (*shift, 0.0)[:3],
            units="px" if found.unit is None else "mm",
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape

    @property
    def spacing(self) -> tuple[float, ...]:
        """The voxel size, in the array's axis order."""
        return self._grid.spacing[: len(self.shape)][::-1]

    @property
    def origin(self) -> tuple[float, ...]:
        """The centre of the first voxel, as X, Y, Z."""
        return self._grid.origin

    @property
    def units(self) -> str:
        """Of all lengths: "mm" or "px"."""
        return self._grid.units

    @property
    def array(self) -> dask.array.Array:
        """The voxels as a Dask array, [z, y, x] or [y, x]."""
        # Workers do without it, and start sooner.
        import dask.array as da

        stored = self._view.stored
        lazy = da.from_zarr(stored) if isinstance(stored, zarr.Array) else da.asarray(stored)
        return self._view._replace(stored=lazy).cut((slice(None),) * len(self.shape))

    def with_array(self, array: Any) -> Volume:
        """Other voxels on the same grid, such as an expression in `array`."""
        other = Volume(array)
        if other.shape != self.shape:
            raise UsageError(f"the array has the shape {other.shape}; give one of {self.shape}")
        other._grid, other._unit = self._grid, self._unit
        return other

    def __repr__(self) -> str:
        steps = " x ".join(f"{step:.4g}" for step in self.spacing)
        return f"<tubula.cluster.Volume {self.shape} {self._view.stored.dtype}, spacing {steps} {self.units}>"
