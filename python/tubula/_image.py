"""An array with its place in the patient."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _core
from ._errors import InputError, UsageError

if TYPE_CHECKING:
    import nibabel
    import SimpleITK

Units: TypeAlias = Literal["mm", "px"]
Numbers: TypeAlias = Sequence[float] | NDArray[Any]
Spacing: TypeAlias = float | Numbers
Floats: TypeAlias = NDArray[np.float64]

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
_COLOR_CHANNELS = (3, 4)
_SHOWN_PIXELS = 512


class Grid(NamedTuple):
    """The library's geometry, in which x comes first."""

    size: tuple[int, ...]
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    direction: tuple[tuple[float, ...], ...] = _AXES
    units: Units = "px"


def finite(name: str, value: object) -> Floats:
    try:
        numbers = np.asarray(value, np.float64)
    except (TypeError, ValueError):
        numbers = np.asarray(math.nan)
    if not np.isfinite(numbers).all():
        raise UsageError(f"{name} cannot be {value!r}; give finite numbers", name)
    return numbers


def finite_list(name: str, value: object) -> list[float]:
    # A call on a GPU is so short that NumPy's overhead would show.
    if (
        isinstance(value, list | tuple)
        and set(map(type, value)) <= {int, float}
        and math.isfinite(sum(value))
    ):
        return list(map(float, value))
    return finite(name, value).ravel().tolist()


def spacing_of(spacing: Spacing, axes: int) -> tuple[float, ...]:
    steps = finite_list("spacing", spacing)
    if len(steps) not in (1, axes) or min(steps) < 1e-6 or max(steps) > 1e6:
        raise UsageError(
            f"spacing cannot be {spacing!r}; give 1 or {axes} sizes in the array's order, "
            "from 1e-6 to 1e6 mm",
            "spacing",
        )
    return (*reversed(steps * (axes // len(steps))), 1.0)[:3]


def _origin_of(origin: ArrayLike, axes: int) -> tuple[float, ...]:
    point = finite("origin", origin)
    if point.shape not in ((axes,), (3,)):
        raise UsageError(f"origin cannot be {origin!r}; give X, Y, Z", "origin")
    return (*point.tolist(), 0.0)[:3]


def _direction_of(direction: ArrayLike, axes: int) -> tuple[tuple[float, ...], ...]:
    given = finite("direction", direction)
    matrix = np.eye(3)
    if given.size in (axes * axes, 9):
        side = math.isqrt(given.size)
        matrix[:side, :side] = given.reshape(side, side)
        if np.allclose(matrix.T @ matrix, np.eye(3), atol=2e-3):
            return tuple(map(tuple, matrix.T.tolist()))
    raise InputError("the image's axes must be unit vectors at right angles; resample it to a regular grid")


def _looks_colored(shape: tuple[int, ...], spacing: Spacing | None) -> bool:
    if len(shape) < 3 or shape[-1] not in _COLOR_CHANNELS:
        return False
    return len(shape) > 3 or (
        min(shape[:2]) > max(_COLOR_CHANNELS) and (spacing is None or np.size(spacing) != 3)
    )


class Image:
    """A 2D or 3D array with its geometry. NumPy takes it as that array.

    A notebook shows it as its projection, and it can be pickled.

    Parameters
    ----------
    array
        NumPy, CuPy or PyTorch, as [z, y, x] or [y, x], with colour last. It is not copied.
    spacing
        The voxel size in mm, as one number or in the array's axis order. Without it, lengths are in pixels.
    origin
        The centre of the first voxel, as X, Y, Z in DICOM's patient frame (LPS).
    direction
        A matrix whose columns are the directions of the x, y and z axes, as in ITK.
    units
        "mm" or "px", if `spacing` should not decide it.
    color
        Whether the last axis holds channels. By default it does if it is 3 or 4 long and `spacing` has no
        number for it.

    Attributes
    ----------
    info
        Of a stage's result, the fields that the command's `--json` gives, such as the `gamma` used.

    Examples
    --------
    >>> image = tubula.Image(np.zeros((5, 6, 7)), spacing=(2, 0.5, 0.5), origin=(10, 20, 30))
    >>> image.index_to_world((1, 0, 4)).tolist()
    [12.0, 20.0, 32.0]
    """

    #: Where it was read from, so that a result of it is not saved over that file.
    _path: Path | None = None
    #: The series and frame that were read from it.
    _part: tuple[str, int | None] = ("", None)
    #: What its reader noticed, without the file's name.
    _notices: tuple[str, ...] = ()

    def __init__(
        self,
        array: _arrays.Array,
        *,
        spacing: Spacing | None = None,
        origin: ArrayLike | None = None,
        direction: ArrayLike | None = None,
        units: Units | None = None,
        color: bool | None = None,
    ) -> None:
        if isinstance(array, Image) or hasattr(array, "GetSpacing") or hasattr(array, "dataobj"):
            raise TypeError("Image takes an array, and would lose this image's geometry; use as_image")
        array = _arrays.as_array(array)
        shape = tuple(array.shape)
        if color is None:
            color = _looks_colored(shape, spacing)
        axes = len(shape) - color
        if axes not in (2, 3) or 0 in shape or (color and shape[-1] > max(_COLOR_CHANNELS)):
            raise InputError(
                f"an image cannot have the shape {shape}; give [z, y, x] or [y, x], with colour last"
            )
        if units not in (None, "mm", "px"):
            raise UsageError(f"units cannot be {units!r}; give 'mm' or 'px'", "units")
        self._array = array
        self._color = color
        self._is_mask = _arrays.type_name(array) == "bool"
        self._grid = Grid(
            (*reversed(shape[:axes]), 1)[:3],
            (1.0, 1.0, 1.0) if spacing is None else spacing_of(spacing, axes),
            (0.0, 0.0, 0.0) if origin is None else _origin_of(origin, axes),
            _AXES if direction is None else _direction_of(direction, axes),
            units or ("px" if spacing is None else "mm"),
        )
        self.info: dict[str, Any] = {}

    @classmethod
    def _on_grid(cls, array: Any, grid: Grid, color: bool, is_mask: bool = False) -> Self:
        image = cls.__new__(cls)
        image._array, image._grid, image._color, image._is_mask, image.info = array, grid, color, is_mask, {}
        return image

    @classmethod
    def _from_voxels(cls, voxels: Any, grid: Grid, *, is_mask: bool = False, keep_z: bool = False) -> Self:
        """`voxels` has the library's four axes."""
        z, y, x, channels = voxels.shape
        shape = (z, y, x) if keep_z or z > 1 else (y, x)
        color = channels > 1
        return cls._on_grid(voxels.reshape((*shape, channels) if color else shape), grid, color, is_mask)

    @classmethod
    def _from_core(cls, host_image: _core.Image, *, is_mask: bool = False) -> Self:
        return cls._from_voxels(_arrays.from_library(host_image), Grid(*host_image.grid), is_mask=is_mask)

    def _to_core(self, worker: _core.Worker | None = None) -> _core.Image:
        return _core.Image(_arrays.for_library(self._array, worker), self._grid)

    def _with_spacing(self, spacing: Spacing | None) -> Self:
        if spacing is None:
            return self
        grid = self._grid
        steps = (*spacing_of(spacing, self._axes)[: self._axes], *grid.spacing[self._axes :])
        # The origin of a picture that was cropped is in pixels too.
        origin = tuple(np.multiply(grid.origin, steps).tolist()) if grid.units == "px" else grid.origin
        grid = grid._replace(spacing=steps, origin=origin, units="mm")
        return self._view(self._array, grid)

    def _view(self, array: Any, grid: Grid) -> Self:
        view = self._on_grid(array, grid, self._color, self._is_mask)
        view._path, view._part, view._notices = self._path, self._part, self._notices
        return view

    @property
    def _axes(self) -> int:
        return len(self._array.shape) - self._color

    @property
    def array(self) -> _arrays.Array:
        """The voxels, as [z, y, x] or [y, x], with colour last."""
        return self._array

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._array.shape)

    @property
    def dimension(self) -> int:
        """2 or 3. A volume of one slice is 2D."""
        return 2 if self._grid.size[2] == 1 else 3

    @property
    def color(self) -> bool:
        """Whether the array's last axis holds channels."""
        return self._color

    @property
    def spacing(self) -> tuple[float, ...]:
        """The voxel size, in the array's axis order."""
        return self._grid.spacing[: self._axes][::-1]

    @property
    def origin(self) -> tuple[float, ...]:
        """The centre of the first voxel, as X, Y, Z."""
        return self._grid.origin

    @property
    def direction(self) -> Floats:
        """A 3x3 matrix whose columns are the directions of the x, y and z axes."""
        return np.array(self._grid.direction).T

    @property
    def units(self) -> Units:
        return self._grid.units

    @property
    def affine(self) -> Floats:
        """The 4x4 matrix from an array index (z, y, x, 1) to (X, Y, Z, 1). In 2D, z is 0."""
        matrix = np.eye(4)
        matrix[:3, :3] = (self.direction * self._grid.spacing)[:, ::-1]
        matrix[:3, 3] = self.origin
        return matrix

    def index_to_world(self, indices: ArrayLike) -> Floats:
        """X, Y, Z of one array index, or of each row of several. They need not be whole numbers."""
        given = finite("indices", indices)
        if given.shape[-1:] != (self._axes,):
            raise UsageError(f"an index into this image has {self._axes} numbers, in the array's order")
        affine = self.affine
        return given @ affine[:3, 3 - self._axes : 3].T + affine[:3, 3]

    def world_to_index(self, points: ArrayLike) -> Floats:
        """The fractional array index of one point, or of each row of several. In 2D, X and Y suffice."""
        indices = (self._in_space("points", points) - self.origin) @ np.linalg.inv(self.affine[:3, :3]).T
        return np.asarray(indices[..., 3 - self._axes :])

    def _in_space(self, name: str, points: object) -> Floats:
        given = finite(name, points)
        is_axial = self.dimension == 2 and math.hypot(*self.direction[2, :2]) < 1e-4
        if given.shape[-1:] == (2,) and is_axial:
            return np.concatenate([given, np.full((*given.shape[:-1], 1), self.origin[2])], axis=-1)
        if given.shape[-1:] != (3,):
            raise UsageError(
                f"{name} cannot be {points!r}; give X, Y{'' if is_axial else ', Z'} in {self.units}", name
            )
        return given

    def crop(self, roi: Sequence[slice]) -> Self:
        """A view of the voxels in `roi`, such as `np.s_[10:40, :, 5:]`, each at its old position."""
        are_slices = isinstance(roi, Sequence) and all(isinstance(part, slice) for part in roi)
        if not are_slices or len(roi) != self._axes or any(part.step not in (None, 1) for part in roi):
            raise UsageError(f"roi cannot be {roi!r}; give {self._axes} slices without a step", "roi")
        spans = [range(size)[part] for size, part in zip(self.shape, roi, strict=False)]
        if not all(spans):
            raise UsageError(f"roi {roi!r} holds no voxel of an image of shape {self.shape}", "roi")
        grid = self._grid._replace(
            size=(*map(len, reversed(spans)), 1)[:3],
            origin=tuple(self.index_to_world([span.start for span in spans]).tolist()),
        )
        return self._view(self._array[tuple(roi)], grid)

    def to_simpleitk(self) -> SimpleITK.Image:
        """A copy as a SimpleITK image."""
        import SimpleITK

        array = np.asarray(_arrays.for_library(self.array))
        # A 2D image of SimpleITK cannot lie anywhere in space.
        is_flat = self._axes == 2 and self.origin[2] == 0 and np.allclose(self.direction[2, :2], 0)
        axes = 2 if is_flat else 3
        result = SimpleITK.GetImageFromArray(
            array if self._axes == axes else array[None], isVector=self.color
        )
        result.SetSpacing(self._grid.spacing[:axes])
        result.SetOrigin(self.origin[:axes])
        result.SetDirection(self.direction[:axes, :axes].ravel().tolist())
        return result

    def _x_first(self) -> NDArray[Any]:
        return np.asarray(self).swapaxes(0, self._axes - 1)

    def to_nibabel(self) -> nibabel.Nifti1Image:
        """A nibabel NIfTI image, with x first and its affine in RAS."""
        import nibabel

        array = np.asarray(_arrays.for_library(self._x_first()))
        result = nibabel.Nifti1Image(array, RAS_TO_LPS @ self.affine[:, [2, 1, 0, 3]])
        result.header.set_xyzt_units("mm" if self.units == "mm" else "unknown")
        return result

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        host = _arrays.to_numpy(self._array)
        return np.array(host, dtype) if copy else np.asarray(host, dtype)

    def _repr_png_(self) -> bytes:
        """A notebook shows a picture as it is, and any other image as `render` draws it."""
        is_picture = (
            self.dimension == 2 and self.shape[2:] == (3,) and _arrays.type_name(self._array) == "uint8"
        )
        return (self._to_core() if is_picture else _core.preview(self._to_core(), _SHOWN_PIXELS)).png()

    def __repr__(self) -> str:
        steps = " x ".join(f"{step:.4g}" for step in self.spacing)
        return f"<tubula.Image {self.shape} {_arrays.type_name(self._array)}, spacing {steps} {self.units}>"
