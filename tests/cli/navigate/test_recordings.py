"""What recorders do to a scope's video: panels, text and other cameras beside it, and repeated frames."""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

sys.path.append(str(Path(__file__).resolve().parents[3] / "bench"))
from fly_throughs import Scene, render, true_motion

SIDE = 160
SCENE = Scene(width=SIDE, height=SIDE, frames=12, advance=0.6, roll=3)
LEFT, TOP = 203, 27
TRACK = ("track", "-o", "motion.csv", "--force")
pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="no ffmpeg")
rendered = functools.cache(render)


def record(frames, crf=23):
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-i", "-"]
    h264 = ["-crf", str(crf), "-preset", "veryfast", "-g", "8", "-threads", "1", "-pix_fmt", "yuv420p"]
    subprocess.run(["ffmpeg", "-v", "error", *raw, *h264, "exam.mp4"], input=frames.tobytes(), check=True)
    return "exam.mp4"


def beside(number):
    """What may lie round the picture, on a screen of 400x220."""
    y, x = np.mgrid[:220, :400]
    waves = np.sin(x / 9 + number) * np.sin(y / 13 - number / 2)
    grain = np.random.default_rng(number).normal(0, 3, x.shape)
    return {
        "noisy black": (16 + grain)[..., None] + [0, 0, 0],
        "a blue panel": 0 * x[..., None] + [40, 70, 140],
        "a larger X-ray picture": np.where(x < LEFT, 110 + 70 * waves + grain, 0)[..., None] + [0, 0, 0],
        "a room behind it": (90 + 30 * np.sin(x / 17) * np.cos(y / 23) + grain)[..., None] * [1, 0.9, 0.8],
    }


@pytest.mark.parametrize(
    ("shape", "surround"),
    [
        ("round", "noisy black"),
        ("round", "a blue panel"),
        ("octagon", "a larger X-ray picture"),
        ("square", "a larger X-ray picture"),
        ("square", "a room behind it"),
    ],
)
def test_the_picture_is_found(tubula, shape, surround):
    y, x = np.abs(np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2)
    shown = {"round": np.hypot(x, y), "octagon": (x + y) / 1.5, "square": 0 * x}[shape] < SIDE / 2
    frames = []
    for number, picture in enumerate(rendered(SCENE)):
        frame = beside(number)[surround].clip(0, 255).astype(np.uint8)
        frame[TOP : TOP + SIDE, LEFT : LEFT + SIDE][shown] = picture[shown]
        screen = Image.fromarray(frame)
        ImageDraw.Draw(screen).text((LEFT + 60, TOP + SIDE - 3), f"10:15:{number * 7:02}", "white")
        frames.append(np.asarray(screen))
    report = tubula(*TRACK, record(np.array(frames)))
    assert report["crop"] == pytest.approx([LEFT, TOP, SIDE, SIDE], abs=3)
    assert report["roll_deg"] == pytest.approx(true_motion(SCENE)[:, 0].sum(), abs=1)


@pytest.mark.parametrize("contrast", [0.15, 0.01])
def test_a_picture_that_fills_the_frame_stays_whole(tubula, contrast):
    scene = Scene(width=200, height=SIDE, frames=5, contrast=contrast, rings=0.2, advance=0.05, surge=0)
    assert tubula(*TRACK, record(render(scene), 30))["crop"] == [0, 0, 200, SIDE]


def test_repeated_and_frozen_frames_add_no_motion_and_lose_none(tubula):
    shown = [0, 1, 1, 2, 3, 3, *[4] * 12, 5, 6, 7]
    Path("camera.json").write_text(json.dumps(SCENE.camera()))
    report = tubula(*TRACK, record(rendered(SCENE)[shown], 18), "--camera", "camera.json")
    rows = np.loadtxt("motion.csv", delimiter=",", skiprows=2)
    is_new = np.diff(shown) > 0
    assert not rows[~is_new, 4:].any()
    assert rows[is_new, 5] == pytest.approx(true_motion(SCENE)[:7, 1], abs=0.05)
    assert (report["repeated_frames"], report["doubtful_frames"]) == ((~is_new).sum(), 0)


def test_steps_that_compression_has_shortened_are_doubted(tubula):
    scene = Scene(width=256, height=256, frames=8, contrast=0.06, grain=1, flare=False)
    Path("camera.json").write_text(json.dumps(scene.camera()))
    report = tubula(*TRACK, record(render(scene), 30), "--camera", "camera.json")
    assert report["advance_mm"] < 0.9 * true_motion(scene)[:, 1].sum()
    assert report["doubtful_frames"] >= 6
