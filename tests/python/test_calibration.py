"""`calibrate`, on pictures of its own printed page through a known lens."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import tubula
from tubula._calibration import _is_chequered
from tubula._program import PROGRAM

SIDE, CORNER = 240, (60, 10)
FOCAL, CENTRE, BARREL = 150, (123, 117), (-0.22, 0.04)
PER_MM = 4


def command(*words):
    environment = os.environ | {"TUBULA_PYTHON": sys.executable, "PYTHONPATH": str(PROGRAM.parents[2])}
    return subprocess.run([PROGRAM, "calibrate", *words], capture_output=True, text=True, env=environment)


def printed(path):
    page = np.full((270 * PER_MM, 210 * PER_MM), 220.0)
    for square in ElementTree.parse(path).getroot():
        x, y, side = (int(square.get(name)) * PER_MM for name in ("x", "y", "width"))
        page[y : y + side, x : x + side] = 40
    return page


def slopes_at(x, y):
    slopes = np.linspace(0, 3, 3000)
    bent = slopes + BARREL[0] * slopes**3 + BARREL[1] * slopes**5
    seen = (np.stack([x, y], axis=-1) - CENTRE) / FOCAL
    out = np.linalg.norm(seen, axis=-1, keepdims=True) + 1e-9
    return seen * np.interp(out, bent, slopes) / out


def film(tilt_deg, views=9):
    tubula.write_chessboard("board.svg")
    page, random = printed("board.svg"), np.random.default_rng(1)
    y, x = np.mgrid[: 2 * SIDE, : 2 * SIDE] / 2 - 0.25
    rays = np.dstack([slopes_at(x, y), np.ones_like(x)])
    Path("frames").mkdir()
    for number in range(views):
        way = np.array([np.cos(2.4 * number), np.sin(2.4 * number)])
        turn = Rotation.from_rotvec([*(tilt_deg * way), 25 * number], degrees=True)
        position = [*(np.array([105, 71]) + 9 * way), 0] - turn.apply([0, 0, random.uniform(60, 75)])
        sights = rays @ turn.as_matrix().T
        places = (position - sights * position[2] / sights[..., 2:])[..., :2] * PER_MM
        column, row = np.clip(places, 0, [209 * PER_MM, 125 * PER_MM]).astype(int).T
        picture = page[row, column].T.reshape(SIDE, 2, SIDE, 2).mean(axis=(1, 3))
        frame = np.zeros((260, 320), np.uint8)
        frame[CORNER[1] :, CORNER[0] :][:SIDE, :SIDE] = picture + random.normal(0, 2, picture.shape)
        Image.fromarray(frame).save(f"frames/{number}.png", compress_level=1)


def test_the_command_finds_the_lens():
    film(25)
    done = command("frames", "-o", "scope.json", "--json")
    assert done.returncode == 0, done.stderr
    report, camera = json.loads(done.stdout), json.loads(Path("scope.json").read_text())
    assert report["error_px"] < 0.3
    assert (camera["width"], camera["height"]) == (320, 260)
    assert [camera["fx"], camera["fy"]] == pytest.approx([FOCAL] * 2, rel=0.01)
    assert [camera["cx"], camera["cy"]] == pytest.approx(np.add(CENTRE, CORNER), abs=1)
    assert camera["distortion"][0] == pytest.approx(BARREL[0], abs=0.015)
    assert tubula.Video("frames").camera("scope.json")["cx"] == pytest.approx(CENTRE[0], abs=1)
    with pytest.raises(tubula.UsageError, match="exists"):
        tubula.calibrate("frames", "scope.json")
    with pytest.raises(tubula.UsageError, match="input"):
        tubula.calibrate("frames", "frames/0.png", force=True)


@pytest.mark.parametrize(("tilt", "views", "words"), [(0, 5, "tilt the board"), (25, 2, "2 distinct views")])
def test_views_that_tell_too_little_are_refused(tilt, views, words):
    film(tilt, views)
    with pytest.raises(tubula.InputError, match=words):
        tubula.calibrate("frames", "scope.json")
    assert not Path("scope.json").exists()


def test_only_the_boards_own_grid_passes_for_one():
    y, x = np.mgrid[:200, :200]
    board = np.where((x // 10 + y // 10) % 2 == 0, 40, 220).astype(np.uint8)
    steps = np.moveaxis(np.mgrid[:4, :5][::-1], 0, -1)
    for across, down, is_true in [
        ((10, 0), (0, 10), True),
        ((0, 10), (-10, 0), True),
        ((20, 0), (0, 10), False),
        ((10, 0), (10, 10), False),
        ((10, 10), (-10, 10), False),
    ]:
        assert _is_chequered(board, 59.5 + steps @ np.array([across, down])) == is_true, (across, down)


def test_the_command_writes_the_board():
    assert command("--board", "board.svg").returncode == 0
    assert printed("board.svg").min() == 40
    assert command("--board", "board.png").returncode == command("-o", "scope.json").returncode == 2
