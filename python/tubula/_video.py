"""The frames of a video, one at a time."""

from __future__ import annotations

import json
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from . import _core
from ._errors import UsageError, existing, warn
from ._image import Image
from ._kinds import FilePath

#: A calibration file, or the fields of Tubula's: width, height, fx, fy, cx, cy and distortion.
Camera: TypeAlias = FilePath | Mapping[str, Any]


@contextmanager
def file_of(camera: Camera) -> Iterator[Path]:
    if isinstance(camera, str | os.PathLike):
        yield existing(camera)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "camera.json")
        path.write_text(json.dumps({name: np.asarray(value).tolist() for name, value in camera.items()}))
        yield path


class Frame(NamedTuple):
    """One frame of a `Video`. Its number counts from 0, with the frames that were dropped."""

    picture: Image
    number: int
    time_s: float


class Video:
    """Iterates once over the scope's picture in a video, for a `Tracker` or a `Navigator`.

    Parameters
    ----------
    video, crop, fps
        As for `track`.
    live
        Take the newest frame each time, and drop those that were missed. `video` may then be a pipe or the
        address of a stream too, and a file plays at its own speed.

    Attributes
    ----------
    crop
        X, Y, width and height of the scope's picture.
    size
        The width and height of the whole frames.
    expected_frames
        Exact for a folder, a guess for a file, and 0 if unknown.

    Examples
    --------
    >>> _ = tubula.phantom("bronchoscopy", folder="video", frames=2, size=200)
    >>> video = tubula.Video("video")
    >>> tracker = tubula.Tracker(video.camera("video/camera.json"))
    >>> [tracker.track(frame.picture).confidence > 0 for frame in video]
    [False, True]
    """

    def __init__(
        self,
        video: FilePath,
        *,
        crop: Sequence[int] | None = None,
        fps: float | None = None,
        live: bool = False,
    ) -> None:
        if crop is not None and len(crop) != 4:
            raise UsageError("crop takes four numbers: X, Y, width and height", "crop")
        self._reader = _core.Video(
            os.fspath(video) if live else existing(video), crop=crop, fps=fps, live=live
        )
        self._lock = threading.Lock()
        self.crop, self.size, self.expected_frames = self._reader.format()

    def camera(self, calibration: Camera) -> dict[str, Any]:
        """The camera of the pictures, from a calibration of them or of the whole frames, at any scale."""
        with file_of(calibration) as path:
            return dict(self._reader.camera(path))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        with self._lock:
            # Python looks for Ctrl-C between two waits.
            while not self._reader.wait():
                pass
            frame = self._reader.read()
            warn(self._reader.take_notices())
        if frame is None:
            raise StopIteration
        return Frame(Image._from_core(frame[0]), *frame[1:])
