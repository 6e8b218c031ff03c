"""Reading images. Some decoders abort on a damaged file, so they run in a process of their own."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import io
import operator
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from . import _core
from ._errors import InputError, ResourceError, UsageError, existing, make_error, warn
from ._image import Grid, Image, Spacing

# The formats that Tubula decodes by itself.
_TRUSTED_FORMATS = {"NIfTI", "BMP", "Netpbm"}
_PIPE_BYTES = 1 << 20


class _Decoder:
    """A process that reads one file after another. It ends when its standard input is closed."""

    def __init__(self) -> None:
        # Ctrl-C must not reach it, or it would pass for a crash.
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("_decoder.py"), _core.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._requests = cast(io.BufferedWriter, self._process.stdin)
        self._replies = cast(io.BufferedReader, self._process.stdout)
        with contextlib.suppress(OSError):
            fcntl.fcntl(self._replies.fileno(), fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def has_started(self) -> bool:
        try:
            return bool(pickle.load(self._replies) == "ready")
        except (EOFError, pickle.UnpicklingError):
            return False

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def read(self, path: Path, *options: object) -> tuple[Image, list[str]]:
        try:
            pickle.dump(("/" if path.is_absolute() else str(Path.cwd()), str(path), *options), self._requests)
            self._requests.flush()
            reply = pickle.load(self._replies)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise self._failure(path) from None
        if isinstance(reply, RuntimeError) and len(reply.args) == 2:
            raise make_error(*reply.args)
        if isinstance(reply, Exception):
            raise reply
        shape, pixel_type, grid, notices = reply
        voxels = np.empty(shape, pixel_type)
        if self._replies.readinto(voxels.data) != voxels.nbytes:
            raise self._failure(path)
        return Image._from_voxels(voxels, Grid(*grid)), notices

    def _failure(self, path: Path) -> Exception:
        if self._process.wait() == -signal.SIGKILL:
            return ResourceError(f"cannot read {path}: its decoder was killed, probably for lack of memory")
        return InputError(
            f"cannot read {path}: its decoder failed, so it is probably damaged; copy or export it again"
        )

    def close(self) -> None:
        # After a fork the process is not a child, which Popen takes for one that has ended, and leaves alone.
        with contextlib.suppress(OSError), self._process:
            self._process.kill()


_idle: list[_Decoder] = []


def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


atexit.register(_close_idle)
os.register_at_fork(after_in_child=_close_idle)


def _take_decoder() -> _Decoder | None:
    """Nothing in a program that embeds Python, and has no interpreter to start."""
    with contextlib.suppress(IndexError):
        while not (decoder := _idle.pop()).is_alive():
            decoder.close()
        return decoder
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return None
    decoder = _Decoder()
    if decoder.has_started():
        return decoder
    decoder.close()
    return None


def _decode(path: Path, threads: int, series: str, frame: int | None) -> tuple[Image, list[str]]:
    decoder = None if _core.format_of(path) in _TRUSTED_FORMATS else _take_decoder()
    if decoder is None:
        image, notices = _core.read_image(path, threads, series, frame)
        return Image._from_core(image), notices
    try:
        result = decoder.read(path, threads, series, frame)
    except BaseException:
        decoder.close()
        raise
    _idle.append(decoder)
    return result


def thread_count(threads: int | None) -> int:
    """As the library takes it, where 0 is every core."""
    if threads is not None and not 1 <= operator.index(threads) <= 4096:
        raise UsageError(f"threads cannot be {threads}; give 1 to 4096, or None for one per core")
    return operator.index(threads or 0)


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

    Args:
        series: The number or UID of a DICOM series, if the folder holds several. `info` lists them.
        frame: The volume to read along a fourth axis, from 0.
        spacing: The voxel size in mm, in the array's axis order, in place of the file's.
        roi: Slices to keep, as in `Image.crop`.
        threads: For decoding. By default one per core.

    Whatever was picked, left out or resampled is a warning, and is listed in the image's `info["warnings"]`.
    """
    if frame is not None and (frame := operator.index(frame)) < 0:
        raise UsageError(f"frame cannot be {frame}; they count from 0")
    part = ("" if series is None else str(series), frame)
    image, notices = _decode(existing(path), thread_count(threads), *part)
    image._path, image._part = Path(path).absolute(), part
    image = image._with_spacing(spacing)
    if roi is not None:
        image = image.crop(roi)
        image._array = image.array.copy()
    image.info["warnings"] = notices
    warn(notices)
    return image
