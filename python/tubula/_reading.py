"""Reading images."""

from __future__ import annotations

import operator
import os
from collections.abc import Sequence
from pathlib import Path

from . import _core
from ._errors import UsageError, existing, warn
from ._image import Image, Spacing


def thread_count(threads: int | None) -> int:
    """As the library takes it, where 0 is every core."""
    if threads is not None and not 1 <= operator.index(threads) <= 4096:
        raise UsageError(f"threads cannot be {threads}; give 1 to 4096, or None for one per core", "threads")
    return operator.index(threads or 0)


def part_of(series: str | int | None, frame: int | None) -> tuple[str, int | None]:
    """As the library takes them."""
    if frame is not None and (frame := operator.index(frame)) < 0:
        raise UsageError(f"frame cannot be {frame}; they count from 0", "frame")
    return "" if series is None else str(series), frame


def read(
    path: str | os.PathLike[str],
    *,
    series: str | int | None = None,
    frame: int | None = None,
    spacing: Spacing | None = None,
    roi: Sequence[slice] | None = None,
    threads: int | None = None,
) -> Image:
    """Reads an image file, or a folder of DICOM slices or numbered pictures.

    Parameters
    ----------
    path
        A file that is damaged, even so that its decoder crashes, is an `InputError`.
    series
        The number or UID of a DICOM series, if the folder holds several. `info` lists them.
    frame
        The volume to read along a fourth axis, from 0.
    spacing
        The voxel size in mm, in the array's axis order, in place of the file's.
    roi
        Slices to keep, as in `Image.crop`.
    threads
        For decoding. By default one per core.

    Returns
    -------
    Image
        Whatever was picked, left out or resampled is a warning, and is listed in its `info["warnings"]`.

    Examples
    --------
    >>> tubula.write(np.zeros((5, 6, 7), np.int16), "scan.nii.gz", spacing=0.5)
    >>> tubula.read("scan.nii.gz", roi=np.s_[1:3, :, :])
    <tubula.Image (2, 6, 7) int16, spacing 0.5 x 0.5 x 0.5 mm>
    """
    part = part_of(series, frame)
    stored, notices, bare = _core.read_image(existing(path), thread_count(threads), *part)
    image = Image._from_core(stored)
    image._path, image._part = Path(path).absolute(), part
    image._notices = tuple(bare)
    image = image._with_spacing(spacing)
    if roi is not None:
        image = image.crop(roi)
        image._array = image.array.copy()
    image.info["warnings"] = notices
    warn(notices)
    return image
