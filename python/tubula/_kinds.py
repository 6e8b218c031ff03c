"""What a stage accepts as an image, and how a result becomes the same kind."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core
from ._errors import InputError
from ._image import RAS_TO_LPS, Image, Spacing
from ._reading import read

FilePath: TypeAlias = str | os.PathLike[str]
#: A path, an `Image`, a NumPy, CuPy or PyTorch array, or a SimpleITK, ITK or nibabel image.
ImageLike: TypeAlias = object


class Given(NamedTuple):
    image: Image
    restore: Callable[[Image], Any]
    #: Whether the caller's array has x first.
    is_reversed: bool = False


class _Kept:
    """A view that keeps its memory's owner alive."""

    def __init__(self, view: NDArray[Any], owner: object) -> None:
        self.__array_interface__ = view.__array_interface__
        self.owner = (view, owner)


def _from_itk_parts(array: NDArray[Any], source: Any, direction: Any, channels: int) -> Image:
    spacing = tuple(source.GetSpacing())
    if len(spacing) > 3:
        raise InputError(f"the image has {len(spacing)} dimensions; take one volume of it")
    return Image(
        array,
        spacing=spacing[::-1],
        origin=tuple(source.GetOrigin()),
        direction=direction,
        # That is what ITK makes of a picture without a physical size.
        units="px" if spacing == (1, 1) else "mm",
        color=channels > 1,
    )


def _from_simpleitk(source: Any) -> Given:
    sitk = sys.modules["SimpleITK"]
    view = np.asarray(_Kept(sitk.GetArrayViewFromImage(source), sitk.Image(source)))

    def restore(result: Image) -> Any:
        image = sitk.GetImageFromArray(result.array, isVector=result.color)
        image.CopyInformation(source)
        image.SetSpacing(result.spacing[::-1])
        image.SetOrigin(result.origin[: result._axes])
        return image

    channels = source.GetNumberOfComponentsPerPixel()
    return Given(_from_itk_parts(view, source, source.GetDirection(), channels), restore)


def _from_itk(source: Any) -> Given:
    itk = sys.modules["itk"]

    def restore(result: Image) -> Any:
        image = itk.image_from_array(result.array, is_vector=result.color)
        image.SetSpacing(result.spacing[::-1])
        image.SetOrigin(result.origin[: result._axes])
        image.SetDirection(source.GetDirection())
        return image

    view = np.asarray(_Kept(itk.array_view_from_image(source), source))
    direction = itk.array_from_matrix(source.GetDirection())
    return Given(_from_itk_parts(view, source, direction, source.GetNumberOfComponentsPerPixel()), restore)


def _from_nibabel(source: Any) -> Given:
    array = np.asarray(source.dataobj)
    if any(size > 1 for size in array.shape[3:]):
        raise InputError(f"the image has the shape {array.shape}; take one volume, as with .slicer[..., 0]")
    unit = source.header.get_xyzt_units()[0] if hasattr(source.header, "get_xyzt_units") else "mm"
    given_affine = source.header.get_best_affine() if source.affine is None else source.affine
    affine = (RAS_TO_LPS @ given_affine)[:3] * (_core.millimetres_per(unit) or 1)
    array = array.reshape(array.shape[:3]).T
    steps = np.linalg.norm(affine[:, :3], axis=0)
    if not steps.all():
        raise InputError("the image's affine gives its voxels no size; repair its header")
    image = Image(
        array,
        spacing=steps[: array.ndim][::-1],
        origin=affine[:, 3],
        direction=affine[:, :3] / steps,
        color=False,
    )

    def restore(result: Image) -> Any:
        stretch = [*np.divide(result._grid.spacing, image._grid.spacing), 1]
        restored = sys.modules["nibabel"].Nifti1Image(result._x_first(), given_affine * stretch)
        restored.header.set_xyzt_units(unit)
        # The codes say whether the affine leads to the scanner or to an atlas.
        if hasattr(source, "get_sform") and (source.header["sform_code"] or source.header["qform_code"]):
            restored.set_sform(restored.affine, int(source.header["sform_code"]))
            restored.set_qform(restored.affine, int(source.header["qform_code"]))
        return restored

    return Given(image, restore, is_reversed=True)


def has_geometry(source: object) -> bool:
    return isinstance(source, Image | str | os.PathLike) or _converter_for(source) is not None


def _converter_for(source: object) -> Callable[[Any], Given] | None:
    if isinstance(source, np.ndarray):
        return None
    if _arrays.is_instance(source, "SimpleITK", "Image"):
        return _from_simpleitk
    if _arrays.is_instance(source, "nibabel.spatialimages", "SpatialImage"):
        return _from_nibabel
    return _from_itk if type(source).__module__.startswith("itk.") else None


def adopt(source: ImageLike, spacing: Spacing | None = None, threads: int | None = None) -> Given:
    if isinstance(source, str | os.PathLike):
        source = read(source, threads=threads)
    if isinstance(source, Image):
        return Given(source._with_spacing(spacing), lambda result: result)
    converter = _converter_for(source)
    if converter is None:
        return Given(Image(source, spacing=spacing), lambda result: result.array)
    given = converter(source)
    if spacing is not None and given.is_reversed:
        spacing = np.flip(spacing)
    return given._replace(image=given.image._with_spacing(spacing))


def as_image(image: ImageLike, *, spacing: Spacing | None = None) -> Image:
    """Makes an `Image` of anything that a stage accepts.

    A packed array of 8, 16 or 32-bit integers, or of 32 or 64-bit floats, is not copied. A second image
    without a geometry, such as a stage's `mask`, lies on the first one's grid.

    Parameters
    ----------
    image
        A path, or an `Image`: a stage returns an `Image`, whose `info` has the command's `--json` fields.
        A NumPy, CuPy or PyTorch array of any real or boolean type and any layout: a stage returns that kind,
        on the same device. A SimpleITK or ITK image, which is in pixels if it is 2D with a spacing of 1: a
        stage returns that kind. A nibabel image, whose array has x first and whose affine is turned from RAS:
        a stage returns a `Nifti1Image`.
    spacing
        The voxel size in mm, in the array's axis order, in place of the image's.

    Returns
    -------
    Image
        It shares the voxels where it can.

    Examples
    --------
    >>> tubula.as_image(np.zeros((5, 6, 7), np.int16), spacing=(2, 0.5, 0.5))
    <tubula.Image (5, 6, 7) int16, spacing 2 x 0.5 x 0.5 mm>
    """
    return adopt(image, spacing).image
