"""The tracker's four steps in OpenCV, for a camera that looks along the axis.

All tables are made beforehand, nothing is masked, and turning the peaks into a motion is not timed.
"""

import time
from collections import defaultdict
from typing import Any

import cv2
import numpy as np

Array = Any  # OpenCV's annotations do not accept its own results


class Steps:
    def __init__(self, camera: dict[str, Any], threads: int) -> None:
        cv2.setNumThreads(threads)
        self.matrix = np.array([[camera["fx"], 0, camera["cx"]], [0, camera["fy"], camera["cy"]], [0, 0, 1]])
        self.distortion = np.array(camera["distortion"], float)
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.previous: Array = None
        self.last_end = 0.0

    def table(self, matrix: Array, size: tuple[int, int]) -> Array:
        return cv2.initUndistortRectifyMap(
            self.matrix, self.distortion, np.eye(3), matrix, size, cv2.CV_16SC2
        )

    def end(self, step: str) -> None:
        now = time.perf_counter()
        self.seconds[step].append(now - self.last_end)
        self.last_end = now

    def take(self, frame: Array) -> tuple[float, float]:
        """The roll in degrees and the advance in radii."""
        raise NotImplementedError

    def run(self, frames: Array, repeats: int) -> Array:
        """The motions from the second frame on."""
        for _ in range(repeats):
            motions = []
            for frame in frames:
                self.last_end = time.perf_counter()
                motions.append(self.take(frame))
        return np.array(motions[1:])


def ring_table(centre: Array, radii: Array, columns: int, margin: int) -> Array:
    angles = np.arange(-margin, columns + margin) * 2 * np.pi / columns
    x, y = centre[0] + np.outer(radii, np.cos(angles)), centre[1] + np.outer(radii, np.sin(angles))
    return cv2.convertMaps(x.astype(np.float32), y.astype(np.float32), cv2.CV_16SC2)


def window(width: int, height: int) -> Array:
    bell = cv2.getGaussianKernel(height, height / 3) @ cv2.getGaussianKernel(width, height / 3).T
    return bell.astype(np.float32)


def strip(plane: Array, table: Array, mean_side: int) -> Array:
    """Without the light's fall-off."""
    values = cv2.log(cv2.remap(plane, table[0], table[1], cv2.INTER_LINEAR) + 16)
    return cv2.subtract(values, cv2.blur(values, (mean_side, mean_side)))


def peak(area: Array, cell: Array) -> tuple[Array, Array]:
    scores = cv2.matchTemplate(area, cell, cv2.TM_CCORR_NORMED)
    return scores, cv2.minMaxLoc(scores)[3]


def shift_of(scores: Array, top: Array) -> list[float]:
    """In x and y from the middle of the scores, by a parabola through the top."""
    shift = []
    for line, at in ((scores[top[1]], top[0]), (scores[:, top[0]], top[1])):
        before, here, after = line[at - 1 : at + 2] if 0 < at < len(line) - 1 else (0, 1, 0)
        shift.append(at - len(line) // 2 + (after - before) / (2 * (2 * here - before - after) + 1e-9))
    return shift


class OurStrips(Steps):
    """With Tubula's view, strips, cells and shifts, but in two passes where Tubula makes three or four."""

    SHAPES = ((128, 40, 10, 7, 1), (256, 80, 16, 3, 0))  # columns, rows, a cell's rows, reach, level
    FOCAL = 100
    FIRST_ROW = 0.85  # in Mercator's coordinate

    def __init__(self, camera: dict[str, Any], threads: int) -> None:
        super().__init__(camera, threads)
        self.matrix[:2, 2] -= 0.5
        self.matrix[:2] /= 2
        view = np.array([[self.FOCAL, 0, 128], [0, self.FOCAL, 128], [0, 0, 1]])
        self.undistortion = self.table(view, (256, 256))
        self.window = window(64, 64)
        self.tables = []
        for columns, rows, _, reach, level in self.SHAPES:
            depths = np.sinh(self.FIRST_ROW + np.arange(-reach, rows + reach) * 2 * np.pi / columns)
            self.tables.append(ring_table([128 >> level] * 2, self.FOCAL / depths / 2**level, columns, reach))

    def take(self, frame: Array) -> tuple[float, float]:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        half = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        view = cv2.remap(half, self.undistortion[0], self.undistortion[1], cv2.INTER_LINEAR)
        pyramid: list[Array] = [view.astype(np.float32)]
        for _ in range(2):
            pyramid.append(cv2.pyrDown(pyramid[-1]))
        self.end("undistort")
        cv2.minMaxLoc(cv2.multiply(pyramid[2], self.window))
        self.end("flare")
        strips = [
            strip(pyramid[shape[4]], table, 7) for shape, table in zip(self.SHAPES, self.tables, strict=True)
        ]
        previous, self.previous = self.previous or strips, strips
        self.end("unroll")
        peaks = []
        for (columns, rows, tall, reach, _), before, now in zip(self.SHAPES, previous, strips, strict=True):
            for y in range(0, rows, tall):
                for x in range(0, columns, 16):
                    cell = before[y + reach : y + reach + tall, x + reach : x + reach + 16]
                    area = now[y : y + tall + 2 * reach, x : x + 16 + 2 * reach]
                    peaks.append((2 * np.pi / columns, y + (tall - 1) / 2, peak(area, cell)))
        self.end("correlate")
        motions = []
        for pitch, row, found in peaks:
            across, down = shift_of(*found)
            start, end = np.sinh(self.FIRST_ROW + np.array([row, row + down]) * pitch)
            if start < 3:  # further ahead the wall is dark
                motions.append((-np.degrees(across * pitch), start - end))
        roll, advance = np.median(motions, axis=0)
        return roll, advance


class PaperStrips(Steps):
    """As published: at full size, with shifts of 20 in roll and of 50 in depth, here in eight sectors."""

    DEPTH_STEP = 0.01  # in radii

    def __init__(self, camera: dict[str, Any], threads: int) -> None:
        super().__init__(camera, threads)
        self.undistortion = self.table(self.matrix, (camera["width"], camera["height"]))
        self.window = window(camera["width"], camera["height"])
        centre, focal = self.matrix[:2, 2], camera["fx"]
        self.polar = ring_table(centre, focal * np.linspace(0.2, 0.55, 100), 360, 20)
        self.wall = ring_table(centre, focal / (1.05 + self.DEPTH_STEP * np.arange(200)), 360, 0)

    def take(self, frame: Array) -> tuple[float, float]:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        view = cv2.remap(grey, self.undistortion[0], self.undistortion[1], cv2.INTER_LINEAR)
        view = view.astype(np.float32)
        self.end("undistort")
        cv2.minMaxLoc(cv2.multiply(view, self.window))
        self.end("flare")
        polar, wall = strip(view, self.polar, 31), strip(view, self.wall, 31)
        (polar_before, wall_before), self.previous = self.previous or (polar, wall), (polar, wall)
        self.end("unroll")
        roll = peak(polar, polar_before[:, 20:-20])
        sectors = [peak(wall[:, x : x + 45], wall_before[50:-50, x : x + 45]) for x in range(0, 360, 45)]
        self.end("correlate")
        return -shift_of(*roll)[0], -self.DEPTH_STEP * float(np.mean([shift_of(*one)[1] for one in sectors]))
