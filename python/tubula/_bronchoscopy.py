"""Following a bronchoscope: through a video file as the commands do, or one frame at a time."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from . import _core
from ._call import Call, Device, Points, Progress, Size, Work, check_range, numbers
from ._errors import existing, warn
from ._files import Row, rows_of
from ._graph import Graph
from ._image import Grid, Image, Numbers, Spacing
from ._kinds import FilePath, ImageLike, as_image
from ._program import flags, operand, run
from ._video import Camera, file_of

Similarity: TypeAlias = Literal["shading", "mutual-information"]


def track(
    video: FilePath,
    output: FilePath | None = None,
    *,
    camera: FilePath | None = None,
    radius: float = 8,
    crop: Sequence[int] | None = None,
    fps: float | None = None,
    max_frames: int | None = None,
    live: bool = False,
    plot: FilePath | None = None,
    overlay: FilePath | None = None,
    force: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
) -> list[Row]:
    """Measures a bronchoscope's motion from a video. `Tracker` takes frames in memory.

    Parameters
    ----------
    video
        A video file, a capture device, or a folder of frames.
    output
        Where to keep the table, with its plot beside it.
    camera
        The calibration. Without it, millimetres are approximate.
    radius
        The airway's radius in mm, to which all lengths are in proportion.
    crop
        X, Y, width and height of the scope's picture in each frame. By default it is found.
    fps
        Frames a second, in place of the video's own times. A folder has 25.
    max_frames
        Stop after this many frames.
    live
        As for `Video`, which gives the frames as they come. This function returns at the video's end.
    plot
        Another place for the picture of the path.
    overlay
        Also draw the flare and the strips, to an .mp4 file or a folder.
    force
        Replace existing files.
    device, threads, max_memory
        See `Shared`.

    Returns
    -------
    list of dict
        The rows of motion.csv.

    Examples
    --------
    >>> _ = tubula.phantom("bronchoscopy", folder="video", frames=3, size=200)
    >>> tubula.track("video", camera="video/camera.json")[-1]["confidence"] > 0
    True
    """
    options = {name: value for name, value in locals().items() if name not in ("video", "output")}
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(output or Path(scratch, "motion.csv"))
        run(["track", operand(video if live else existing(video)), "-o", operand(table), *flags(**options)])
        return rows_of(table)


def navigate(
    ct: FilePath,
    video: FilePath,
    folder: FilePath | None = None,
    *,
    camera: FilePath | None = None,
    start: Numbers | None = None,
    target: Points | None = None,
    vessels: FilePath | None = None,
    similarity: Similarity = "shading",
    prediction: bool = True,
    draw: bool = True,
    seeds: Points | None = None,
    seed_voxels: ArrayLike | None = None,
    crop: Sequence[int] | None = None,
    fps: float | None = None,
    max_frames: int | None = None,
    live: bool = False,
    series: str | int | None = None,
    frame: int | None = None,
    spacing: Spacing | None = None,
    roi: Sequence[slice] | None = None,
    force: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
) -> list[Row]:
    """Follows a video through a chest CT. `Navigator` takes frames in memory.

    Parameters
    ----------
    ct
        A chest CT, or a mask of the airways.
    camera
        The calibration. Without it the lens is fitted to the video, and kept as fitted_camera.json.
    video, crop, fps, max_frames, live
        As for `track`.
    folder
        Where to keep the table, the plan, and the video of real and virtual views.
    start
        The tip's first place X, Y, Z, and perhaps its quaternion. By default the trachea is searched.
    target
        What to reach: a point, or the path of a 3D Slicer markups file or a mask.
    vessels
        A mask of what the needle must avoid. By default, the vessels in the lungs of the CT.
    similarity
        How views are compared with frames.
    prediction
        Start each frame from the video's own motion, and not from the last pose.
    draw
        Whether the folder gets that video.
    seeds, seed_voxels
        Points in the airways, or array indices, if the trachea is not found by itself.
    series, frame, spacing, roi
        For the CT, as for `read`, but each slice of `roi` needs its end.
    force
        Replace an earlier result.
    device, threads, max_memory
        See `Shared`.

    Returns
    -------
    list of dict
        The rows of poses.csv.

    Examples
    --------
    >>> tubula.write(tubula.phantom("tree", size=64).mask, "airways.nii", spacing=1.5)
    >>> _ = tubula.phantom("bronchoscopy", folder="video", mask="airways.nii", frames=2, size=96)
    >>> len(tubula.navigate("airways.nii", "video", camera="video/camera.json"))
    2
    """
    options = {name: value for name, value in locals().items() if name not in ("ct", "folder", "draw")}
    settings = flags(
        **options | {"video": draw and folder is not None, "camera": camera and existing(camera)}
    )
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(folder or scratch)
        files = [operand(existing(ct)), operand(video if live else existing(video))]
        warn(run(["navigate", *files, "-o", operand(output), *settings])["warnings"])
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
    #: Whether the frame only repeats an earlier one. The next new frame then gets all the motion.
    repeated: bool


class Tracker:
    """Measures a bronchoscope's motion from frames in memory.

    A frame is a uint8 array of the camera's size, grey or RGB. With `device="cuda"` it may be on the GPU.

    Parameters
    ----------
    camera
        A calibration file, or the fields of Tubula's: width, height, fx, fy, cx, cy and distortion.
    device, threads, max_memory, progress
        See `Shared`.

    Examples
    --------
    >>> _ = tubula.phantom("bronchoscopy", folder="video", frames=2, size=200)
    >>> tracker = tubula.Tracker("video/camera.json")
    >>> [tracker.track(f"video/frames/{number:06}.png").confidence > 0 for number in range(2)]
    [False, True]
    """

    def __init__(
        self,
        camera: Camera,
        *,
        device: Device = "auto",
        threads: int | None = None,
        max_memory: Size | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._worker = Work(locals(), 1, _core.cost("track", Grid((1, 1, 1)))).worker
        self._lock = threading.Lock()
        with file_of(camera) as path:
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
    #: The pose's error is less 19 times in 20. While `lost`, these reach to other places that fit.
    uncertainty_mm: float
    uncertainty_deg: float
    #: As in poses.csv, such as "RUL+2" and "RUL". Both are empty while `lost`.
    bronchus: str
    lobe: str


class Navigator:
    """Follows frames in memory through a chest CT, or a mask of the airways. Frames are as for `Tracker`.

    Parameters
    ----------
    ct
        A path, an `Image`, or anything else that `as_image` takes.
    camera
        As for `Tracker`.
    target, target_mask
        What to reach: one point, or a mask.
    vessels
        A mask of what the needle must avoid. By default, the vessels in the lungs of the CT.
    start, similarity, prediction, seeds, seed_voxels
        As for `navigate`.
    spacing, device, threads, max_memory, progress
        See `Shared`.

    Attributes
    ----------
    graph
        The airways' centerlines.
    plan
        With a target, the fields of plan.json.

    Examples
    --------
    >>> tubula.write(tubula.phantom("tree", size=64).mask, "airways.nii", spacing=1.5)
    >>> film = tubula.phantom("bronchoscopy", folder="video", mask="airways.nii", frames=2, size=96)
    >>> navigator = tubula.Navigator("airways.nii", "video/camera.json", start=film["start"])
    >>> len(navigator.locate("video/frames/000000.png").position)
    3
    """

    def __init__(
        self,
        ct: ImageLike,
        camera: Camera,
        *,
        start: Numbers | None = None,
        target: Points | None = None,
        target_mask: ImageLike = None,
        vessels: ImageLike = None,
        similarity: Similarity = "shading",
        prediction: bool = True,
        seeds: Points | None = None,
        seed_voxels: ArrayLike | None = None,
        spacing: Spacing | None = None,
        device: Device = "auto",
        threads: int | None = None,
        max_memory: Size | None = None,
        progress: Progress | None = None,
    ) -> None:
        pose = numbers("start", start, 3, 7)
        # The navigator keeps its worker, so the call never ends.
        call = Call(ct, locals(), "navigate")
        self._worker = call.worker
        self._lock = threading.Lock()
        with file_of(camera) as path:
            self._navigator = _core.Navigator(
                call.worker,
                call.image,
                path,
                start=pose and pose[:3],
                orientation=pose and pose[3:],
                target=call.point("target", target),
                target_mask=None if target_mask is None else call.take("target_mask", target_mask),
                vessels=None if vessels is None else call.take("vessels", vessels),
                similarity=similarity,
                prediction=prediction,
                seeds=call.seeds(seeds, seed_voxels),
            )
        self.graph = Graph(self._navigator.graph())
        self.plan = self._navigator.plan()
        warn([*self._navigator.warnings(), *(self.plan["warnings"] if self.plan else [])])

    def locate(self, frame: ImageLike) -> Placement:
        """Takes the next frame."""
        with self._lock:
            return Placement(**self._navigator.locate(self._worker, as_image(frame)._to_core(self._worker)))

    @property
    def warnings(self) -> list[str]:
        """What the frames so far say as a whole: that video and CT do not match, if most were lost."""
        with self._lock:
            return self._navigator.doubts()

    def draw(self, frame: ImageLike) -> Image:
        """The frame that was last located beside its virtual view, with the route and the target on both."""
        with self._lock:
            return Image._from_core(
                self._navigator.draw(self._worker, as_image(frame)._to_core(self._worker))
            )
