"""Following a bronchoscope: through a video file as the commands do, or one frame at a time."""

from __future__ import annotations

import json
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._call import Call, Computing, Points, Shared, Work, check_keywords, check_range, numbers
from ._errors import existing, warn
from ._graph import Graph
from ._image import Image, Numbers
from ._kinds import FilePath, ImageLike, as_image
from ._program import flags, operand, rows_of, run

#: A calibration file, or the fields of Tubula's: width, height, fx, fy, cx, cy and distortion.
Camera: TypeAlias = FilePath | Mapping[str, Any]
Similarity: TypeAlias = Literal["shading", "mutual-information"]

# For device="auto": a video's length is not known beforehand. Costs are in nanoseconds on one core.
_USUAL_FRAMES = 10_000
_COST_OF_TRACKING_A_FRAME = 1e6
_COST_OF_NAVIGATING_PER_VOXEL = 2000


@contextmanager
def _file_of(camera: Camera) -> Iterator[Path]:
    if isinstance(camera, str | os.PathLike):
        yield existing(camera)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "camera.json")
        path.write_text(json.dumps({name: np.asarray(value).tolist() for name, value in camera.items()}))
        yield path


def track(
    video: FilePath,
    output: FilePath | None = None,
    *,
    camera: FilePath | None = None,
    radius: float = 8,
    force: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """Measures a bronchoscope's motion from a video or a folder of frames, and returns motion.csv's rows.

    Args:
        output: Where to keep that table, with its plot beside it.
        camera: The calibration. Without it, millimetres are approximate.
        radius: The airway's radius in mm, to which all lengths are in proportion.
        force: Replace existing files.
        options: The command's others, such as `crop`, `fps`, `max_frames`, `overlay` and `device`.
    """
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(output or Path(scratch, "motion.csv"))
        settings = flags(camera=camera, radius=radius, force=force, **options)
        run(["track", operand(existing(video)), "-o", operand(table), *settings])
        return rows_of(table)


def navigate(
    ct: FilePath,
    video: FilePath,
    folder: FilePath | None = None,
    *,
    camera: FilePath,
    start: Numbers | None = None,
    target: Points | None = None,
    similarity: Similarity = "shading",
    prediction: bool = True,
    draw: bool = True,
    force: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """Follows a video through a chest CT, or a mask of the airways, and returns the rows of poses.csv.

    Args:
        folder: Where to keep that table, the plan, and the video of real and virtual views.
        camera: The calibration.
        start: The tip's first place X, Y, Z, and perhaps its quaternion. By default the trachea is searched.
        target: What to reach: a point, or the path of a 3D Slicer markups file or a mask.
        similarity: How views are compared with frames.
        prediction: Start each frame from the video's own motion, and not from the last pose.
        draw: Whether the folder gets that video.
        force: Replace an earlier result.
        options: The command's others, such as `seeds`, `crop`, `max_frames` and `device`.
    """
    options = {"video": draw and folder is not None, "camera": existing(camera), "force": force, **options}
    settings = flags(start=start, target=target, similarity=similarity, prediction=prediction, **options)
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(folder or scratch)
        run(["navigate", operand(existing(ct)), operand(existing(video)), "-o", operand(output), *settings])
        return rows_of(output / "poses.csv")


class Motion(NamedTuple):
    """From the previous frame, in its camera's axes: x to the right, y down and z ahead."""

    #: What marks the way ahead, and where the frame shows it, as x, y.
    landmark: Literal["none", "lumen", "flare"]
    flare_px: tuple[float, float]
    #: z is the advance.
    shift_mm: tuple[float, float, float]
    #: The rotation's axis times its angle. z is the roll.
    turn_deg: tuple[float, float, float]
    #: Below 0.5 the motion is doubtful. At 0, as in the first frame, none was measured.
    confidence: float


class Tracker:
    """Measures a bronchoscope's motion from frames in memory.

    A frame is a uint8 array of the camera's size, grey or RGB. With `device="cuda"` it may be on the GPU.
    """

    def __init__(self, camera: Camera, **computing: Unpack[Computing]) -> None:
        check_keywords(computing, Computing)
        self._worker = Work(computing, _USUAL_FRAMES, _COST_OF_TRACKING_A_FRAME).worker
        self._lock = threading.Lock()
        with _file_of(camera) as path:
            self._tracker = _core.Tracker(self._worker, path)

    def track(self, frame: ImageLike, *, radius: float = 8) -> Motion:
        """Takes the next frame. The shift is in proportion to `radius`, the airway's in mm."""
        check_range(0.01, 1000, radius=radius)
        with self._lock:
            return Motion(**self._tracker.track(self._worker, as_image(frame)._to_core(self._worker), radius))

    def reset(self) -> None:
        """Forgets the frames so far, as after a cut."""
        with self._lock:
            self._tracker.reset()


class Placement(NamedTuple):
    """Where the camera is in one frame. While the scope is `lost`, it is the best guess."""

    position: tuple[float, float, float]
    #: The quaternion w, x, y, z that turns the camera's axes into the patient's.
    orientation: tuple[float, float, float, float]
    #: The nearest in the navigator's graph.
    branch: int
    confidence: float
    lost: bool
    #: With a target, the straight distances to it and to the puncture point.
    target_mm: float | None
    puncture_mm: float | None


class Navigator:
    """Follows frames in memory through a chest CT, or a mask of the airways. Frames are as for `Tracker`.

    The keywords are those of `navigate`, but a target is either one point or a `target_mask`.

    Attributes:
        graph: The airways' centerlines.
        plan: With a target, the fields of plan.json.
    """

    def __init__(
        self,
        ct: ImageLike,
        camera: Camera,
        *,
        start: Numbers | None = None,
        target: Points | None = None,
        target_mask: ImageLike = None,
        similarity: Similarity = "shading",
        prediction: bool = True,
        seeds: Points | None = None,
        seed_voxels: ArrayLike | None = None,
        **shared: Unpack[Shared],
    ) -> None:
        pose = numbers("start", start, 3, 7)
        # The navigator keeps its worker, so the call never ends.
        call = Call(ct, _COST_OF_NAVIGATING_PER_VOXEL, shared)
        self._worker = call.worker
        self._lock = threading.Lock()
        with _file_of(camera) as path:
            self._navigator = _core.Navigator(
                call.worker,
                call.image,
                path,
                start=pose and pose[:3],
                orientation=pose and pose[3:],
                target=call.point("target", target),
                target_mask=None if target_mask is None else call.take("target_mask", target_mask),
                similarity=similarity,
                prediction=prediction,
                seeds=call.seeds(seeds, seed_voxels),
            )
        self.graph = Graph(self._navigator.graph())
        self.plan = self._navigator.plan()
        warn(self._navigator.warnings())

    def locate(self, frame: ImageLike) -> Placement:
        """Takes the next frame."""
        with self._lock:
            return Placement(**self._navigator.locate(self._worker, as_image(frame)._to_core(self._worker)))

    def draw(self, frame: ImageLike) -> Image:
        """The frame that was last located beside its virtual view, with the route and the target on both."""
        with self._lock:
            return Image._from_core(
                self._navigator.draw(self._worker, as_image(frame)._to_core(self._worker))
            )
