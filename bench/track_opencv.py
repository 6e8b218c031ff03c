"""The tracker's steps in OpenCV. Its tables are made beforehand, and it masks and fits nothing."""

import time
from collections import defaultdict
from typing import Any

import cv2
import numpy as np

Array = Any  # OpenCV's annotations do not accept its own results


class Steps:
    """Times the four steps on each frame."""

    def __init__(self, camera: dict[str, Any]) -> None:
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

    def take(self, frame: Array) -> None:
        raise NotImplementedError

    def run(self, frames: Array, repeats: int) -> dict[str, float]:
        """The median seconds of each step."""
        for _ in range(repeats):
            for frame in frames:
                self.last_end = time.perf_counter()
                self.take(frame)
        return {step: float(np.median(seconds)) for step, seconds in self.seconds.items()}


def ring_table(centre: Array, radii: Array, columns: int, margin: int) -> Array:
    angles = np.arange(-margin, columns + margin) * 2 * np.pi / columns
    x, y = centre[0] + np.outer(radii, np.cos(angles)), centre[1] + np.outer(radii, np.sin(angles))
    return cv2.convertMaps(x.astype(np.float32), y.astype(np.float32), cv2.CV_16SC2)


def window(width: int, height: int) -> Array:
    bell = cv2.getGaussianKernel(height, height / 3) @ cv2.getGaussianKernel(width, height / 3).T
    return bell.astype(np.float32)


def best_shift(area: Array, cell: Array) -> Array:
    return cv2.minMaxLoc(cv2.matchTemplate(area, cell, cv2.TM_CCORR_NORMED))[3]


class SameSteps(Steps):
    """With Tubula's sizes, strips, cells, shifts and passes."""

    def __init__(self, camera: dict[str, Any]) -> None:
        super().__init__(camera)
        self.matrix[:2] /= 2
        self.undistortion = self.table(np.array([[100, 0, 127.5], [0, 100, 127.5], [0, 0, 1]]), (256, 256))
        self.window = window(64, 64)
        self.shapes = []
        for columns, rows, cell_rows, reach, level in ((128, 40, 10, 7, 2), (256, 80, 16, 3, 1)):
            radii = 100 / np.sinh(0.7 + np.arange(-reach, rows + reach) * 2 * np.pi / columns) / 2**level
            table = ring_table([128 >> level] * 2, radii, columns, reach)
            self.shapes.append((columns, rows, cell_rows, reach, level, table))

    @staticmethod
    def strip(plane: Array, table: Array) -> Array:
        values = cv2.log(cv2.remap(plane, table[0], table[1], cv2.INTER_LINEAR) + 16)
        return cv2.subtract(values, cv2.blur(values, (7, 7)))

    def take(self, frame: Array) -> None:
        half = cv2.resize(
            cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
        )
        pyramid: list[Array] = [
            cv2.remap(half, self.undistortion[0], self.undistortion[1], cv2.INTER_LINEAR).astype(np.float32)
        ]
        for _ in range(3):
            pyramid.append(cv2.pyrDown(pyramid[-1]))
        self.end("undistort")
        cv2.minMaxLoc(cv2.multiply(pyramid[2], self.window))
        self.end("flare")
        previous, self.previous = self.previous or pyramid, pyramid
        strips = [
            [self.strip(views[level], table) for views in (previous, pyramid, pyramid)]
            for *_, level, table in self.shapes
        ]
        self.end("unroll")
        for (columns, rows, cell_rows, reach, *_), (before, *passes) in zip(self.shapes, strips, strict=True):
            for now in passes:
                for y in range(0, rows, cell_rows):
                    for x in range(0, columns, 16):
                        area = now[y : y + cell_rows + 2 * reach, x : x + 16 + 2 * reach]
                        best_shift(
                            area, before[y + reach : y + reach + cell_rows, x + reach : x + reach + 16]
                        )
        self.end("correlate")


class PaperSteps(Steps):
    """As published: at full size, with shifts of 20 in roll and of 50 in depth, here in eight sectors."""

    def __init__(self, camera: dict[str, Any]) -> None:
        super().__init__(camera)
        self.undistortion = self.table(self.matrix, (camera["width"], camera["height"]))
        self.window = window(camera["width"], camera["height"])
        centre = self.matrix[:2, 2]
        self.polar = ring_table(centre, np.linspace(10, 110, 100), 360, 20)
        self.wall = ring_table(centre, camera["fx"] / np.linspace(1, 4, 200), 360, 0)

    def take(self, frame: Array) -> None:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        grey = cv2.remap(grey, self.undistortion[0], self.undistortion[1], cv2.INTER_LINEAR).astype(
            np.float32
        )
        self.end("undistort")
        cv2.minMaxLoc(cv2.multiply(grey, self.window))
        self.end("flare")
        polar, wall = (
            cv2.remap(grey, table[0], table[1], cv2.INTER_LINEAR) for table in (self.polar, self.wall)
        )
        self.end("unroll")
        (polar_before, wall_before), self.previous = self.previous or (polar, wall), (polar, wall)
        best_shift(polar, polar_before[:, 20:-20])
        for x in range(0, 360, 45):
            best_shift(wall[:, x : x + 45], wall_before[50:-50, x : x + 45])
        self.end("correlate")
