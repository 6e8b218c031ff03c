"""A scope's lens from a video of a chessboard (Zhang, IEEE Trans PAMI 22(11), 2000), through OpenCV."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import InputError, ResourceError, UsageError, existing, warn
from ._kinds import FilePath
from ._video import Video

MOST_LOOKS = 80  # frames that are searched for the board
FEWEST_VIEWS = 4
FEWEST_CORNERS = (5, 4)  # a board may reach out of the picture, which tells most about the rim
LEAST_CHEQUERED = 0.95  # of the pairs of cells. A glint may spoil the others
SAME_VIEW = 0.01  # of the picture's width: how far the corners must move for a view to be new
OUTLIER_RATIO = 2.5  # a view with so much more than the median error has corners in wrong places
MOST_ERROR = 0.005  # of the picture's width
MOST_FOCAL_ERROR = 0.02
LEAST_TILT_DEG = 10  # between two views. Parallel boards leave the focal length open
AMPLE_REACH = 0.8  # of the way from the picture's middle to its sides
SQUARES = (12, 9)
BOARDS = [(8, 57, 35), (4, 81, 135), (2, 93, 200)]  # a square's side, and the board's corner, in mm


class Calibration(NamedTuple):
    """What `calibrate` found."""

    #: The fields of a camera file, for the whole frames.
    camera: dict[str, Any]
    #: The root mean square distance between the corners that were seen and those that the camera predicts.
    error_px: float
    #: The standard error of the focal length.
    focal_error_px: float
    #: How many views of the board were used.
    views: int


class _View(NamedTuple):
    on_board: NDArray[np.float32]
    seen: NDArray[np.float32]


def _opencv() -> Any:
    try:
        import cv2
    except ImportError:
        raise ResourceError("calibrating needs OpenCV; install it: pip install 'tubula[calibrate]'") from None
    return cv2


def _is_chequered(grey: NDArray[np.uint8], corners: NDArray[np.float32]) -> bool:
    """OpenCV also finds grids that skip corners or run askew. Their cells are not dark and light by turns."""

    def part_way(points: NDArray[np.floating], axis: int) -> list[NDArray[np.floating]]:
        first, steps = np.delete(points, -1, axis), np.diff(points, axis=axis)
        return [first + steps / 3, first + 2 * steps / 3]

    x, y = np.moveaxis(np.rint([part_way(rows, 1) for rows in part_way(corners, 0)]).astype(int), -1, 0)
    shades = grey[y.clip(0, grey.shape[0] - 1), x.clip(0, grey.shape[1] - 1)].astype(float)
    signs = (-1) ** np.indices(shades.shape[2:]).sum(axis=0)
    shares = []
    for sign in (signs, -signs):
        # Two cells side by side sum to more than 0 if all of the light one outshines all of the dark one.
        least = (shades * sign).min(axis=(0, 1))
        shares.append(np.mean(np.append(least[1:] + least[:-1], least[:, 1:] + least[:, :-1]) > 0))
    return bool(max(shares) >= LEAST_CHEQUERED)


def _view_in(picture: NDArray[np.uint8]) -> _View | None:
    cv2 = _opencv()
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    flags = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_NORMALIZE_IMAGE
    is_found, corners, grid = cv2.findChessboardCornersSBWithMeta(grey, FEWEST_CORNERS, flags)
    if not (is_found and _is_chequered(grey, corners.reshape(*grid.shape, 2))):
        return None
    row, column = np.indices(grid.shape).reshape(2, -1)
    return _View(np.c_[column, row, 0 * row].astype(np.float32), corners.reshape(-1, 2))


def _views_in(video: Video) -> list[_View]:
    def is_like(view: _View, other: _View) -> bool:
        gaps = np.linalg.norm(view.seen[:, None] - other.seen, axis=2).min(axis=1)
        return bool(gaps.mean() < SAME_VIEW * video.crop[2])

    views: list[_View] = []
    stride = max(1, -(-video.expected_frames // MOST_LOOKS))
    for frame in video:
        view = None if frame.number % stride else _view_in(np.asarray(frame.picture.array))
        if view and not (views and is_like(view, views[-1])):
            views.append(view)
        if len(views) == MOST_LOOKS:
            break
    return views


def _reach_of(views: list[_View], size: tuple[int, int]) -> float:
    seen = np.concatenate([view.seen for view in views])
    return float(np.quantile(np.linalg.norm(2 * seen - size, axis=1), 0.98) / min(size))


def _fit(views: list[_View], video: Video, name: FilePath) -> Calibration:
    cv2 = _opencv()
    left, top, width, height = video.crop
    while True:
        if len(views) < FEWEST_VIEWS:
            raise InputError(
                f"{name} has {len(views)} distinct views of a chessboard, and {FEWEST_VIEWS} are needed; "
                "film the board from several sides, with at least 6 by 5 squares in sight"
            )
        reach = _reach_of(views, (width, height))
        # The last term shapes only the rim, and would run wild there without corners to hold it.
        flags = cv2.CALIB_USE_INTRINSIC_GUESS | (cv2.CALIB_FIX_K3 if reach < AMPLE_REACH else 0)
        guess = np.array([[0.6 * width, 0, width / 2], [0, 0.6 * width, height / 2], [0, 0, 1]])
        on_board, seen = zip(*views, strict=True)
        error, matrix, distortion, turns, _, deviations, _, errors = cv2.calibrateCameraExtended(
            on_board, seen, (width, height), guess, np.zeros(5), flags=flags
        )
        is_sound = errors.ravel() <= OUTLIER_RATIO * np.median(errors)
        if is_sound.all():
            break
        views = [view for view, keep in zip(views, is_sound, strict=True) if keep]

    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    if not error < MOST_ERROR * width:
        raise InputError(
            f"no lens explains the board in {name}, by {error:.1f} pixels; keep it flat and move slowly"
        )
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    is_tilted = np.abs(normals @ normals.T).min() < np.cos(np.radians(LEAST_TILT_DEG))
    focal_error = float(deviations.ravel()[0])
    if not (is_tilted and focal_error < MOST_FOCAL_ERROR * fx):
        raise InputError(
            f"the views in {name} leave the focal length open; tilt the board by 30 degrees, each way"
        )
    if reach < AMPLE_REACH:
        warn(
            [f"the board reaches only {reach:.0%} of the way to the picture's rim, where the lens is a guess"]
        )
    camera = dict(zip(("width", "height"), video.size, strict=True))
    lens = {"fx": fx, "fy": fy, "cx": cx + left, "cy": cy + top, "distortion": distortion.ravel().tolist()}
    return Calibration(camera | lens, error, focal_error, len(views))


def calibrate(
    video: FilePath, output: FilePath | None = None, *, crop: Sequence[int] | None = None, force: bool = False
) -> Calibration:
    """Measures a scope's lens from a video of a chessboard. It needs the extra `calibrate`, which is OpenCV.

    Parameters
    ----------
    video
        A video file or a folder of frames, which show a flat chessboard of any size from several sides.
    output
        Where to write the camera file.
    crop
        As for `track`.
    force
        Replace an existing file.

    Returns
    -------
    Calibration
        The camera, and how well it fits.

    Examples
    --------
    >>> tubula.write_chessboard("board.svg")
    >>> tubula.calibrate("board.mp4", "scope.json").error_px < 1  # doctest: +SKIP
    True
    """
    _opencv()
    sources = [existing(video)]
    if output is not None:
        _core.write_text_file(Path(output), None, sources, force)
    frames = Video(video, crop=crop)
    calibration = _fit(_views_in(frames), frames, video)
    if output is not None:
        _core.write_text_file(Path(output), json.dumps(calibration.camera, indent=2) + "\n", sources, force)
    return calibration


def write_chessboard(path: FilePath, *, force: bool = False) -> None:
    """Writes a page to print for `calibrate`, with boards of 8, 4 and 2 mm squares. Any scale will do.

    Parameters
    ----------
    path
        An .svg file.
    force
        Replace an existing file.

    Examples
    --------
    >>> tubula.write_chessboard("board.svg")
    """
    if Path(path).suffix.lower() != ".svg":
        raise UsageError(f"the board is a drawing, so {path} must end in .svg")
    squares = [
        f'<rect x="{left + column * side}" y="{top + row * side}" width="{side}" height="{side}"/>'
        for side, left, top in BOARDS
        for column, row in np.ndindex(SQUARES)
        if (column + row) % 2 == 0
    ]
    page = '<svg xmlns="http://www.w3.org/2000/svg" width="210mm" height="270mm" viewBox="0 0 210 270">'
    _core.write_text_file(Path(path), "\n".join([page, *squares, "</svg>\n"]), [], force)
