"""`track`, on frames from the benchmark's renderer and on the robot's videos."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[3] / "bench"))
from accuracy.spoilt_frames import SPELL, spoilt
from fly_throughs import Scene, render, true_motion

HEADER = "frame,time_s,flare_x_px,flare_y_px,roll_deg,advance_mm,shift_x_mm,shift_y_mm,confidence"
SMALL = Scene(width=160, height=128, frames=4)
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="no ffmpeg")


def film(scene, change=lambda frames: frames):
    Path("frames").mkdir()
    for number, frame in enumerate(change(render(scene))):
        Image.fromarray(frame).save(f"frames/{number}.png", compress_level=1)
    Path("camera.json").write_text(json.dumps(scene.camera()))


def table(path="motion.csv"):
    assert Path(path).read_text().splitlines()[0] == HEADER
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


@pytest.mark.parametrize(
    "scene",
    [
        Scene(width=300, height=300, frames=12, offset=3, tilt=8, nod=1, flare=False),
        Scene(width=320, height=240, frames=12, radius=5, advance=-0.6, roll=6, glints=True, surround=True),
        Scene(frames=12, contrast=0.04, grain=1.5),
    ],
    ids=["off the axis", "backing up fast", "a faint wall"],
)
def test_motion_in_another_renderers_cylinder(tubula, scene):
    film(scene)
    report = tubula(
        "track", "frames", "-o", "motion.csv", "--camera", "camera.json", "--radius", scene.radius
    )
    rows, truth = table(), true_motion(scene)
    assert list(rows[:, 0]) == list(range(scene.frames))
    assert not rows[0, 4:].any()
    assert (np.sqrt(np.mean((rows[1:, 4:8] - truth) ** 2, axis=0)) < [0.1, 0.03, 0.03, 0.03]).all()
    assert report["advance_mm"] == pytest.approx(truth[:, 1].sum(), rel=0.03)
    assert (report["frames"], report["doubtful_frames"], report["camera"]) == (scene.frames, 0, "calibrated")
    assert np.asarray(Image.open("motion.png")).std() > 5


@pytest.mark.parametrize("spell", ["A few bubbles that drift", "Foam that slides as one", "Wall contact"])
def test_a_spell_adds_no_motion_and_tracking_resumes(tubula, spell):
    scene = Scene(width=256, height=256, frames=20)
    film(scene, lambda frames: spoilt(frames, spell))
    tubula("track", "frames", "-o", "motion.csv", "--camera", "camera.json")
    rows, after = table(), SPELL.stop + 1
    assert not rows[SPELL.start + 1 : SPELL.stop, 4:].any()
    assert (rows[after:, 8] > 0.5).all()
    assert rows[after:, 4:8] == pytest.approx(true_motion(scene)[after - 1 :], abs=0.03)


def test_a_bare_wall_shows_no_motion(tubula):
    film(Scene(width=256, height=256, frames=6, contrast=0, nod=0.3))
    assert tubula("track", "frames", "-o", "motion.csv", "--camera", "camera.json")["lost_frames"] == 5


def test_a_crop_of_grey_frames_without_a_camera(tubula):
    film(SMALL, lambda frames: np.pad(frames[..., 0], ((0, 0), (10, 0), (70, 5)), constant_values=200))
    done = tubula.run(
        "track", "frames", "-o", "motion.csv", "--crop", "70,10,160,128", "--fps", 10, "--overlay", "seen"
    )
    assert "millimetres are approximate" in done.stderr
    rows = table()
    assert rows[:, 1] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert rows[:, 2:4] == pytest.approx(np.tile([83, 62], (4, 1)), abs=1.5)
    assert rows[1:, 5] == pytest.approx(true_motion(SMALL)[:, 1], rel=0.3)
    pictures = sorted(Path("seen").iterdir())
    assert len(pictures) == 4
    red, green, _ = Image.open(pictures[-1]).getpixel((83 + 5, 62))
    assert green > red + 50


def test_a_table_among_the_frames_adds_no_frame(tubula):
    film(SMALL)
    for _ in range(2):
        assert tubula("track", "frames", "-o", "frames/motion.csv", "--force")["frames"] == 4


def test_a_picture_of_the_same_name_does_not_stop_the_table(tubula):
    film(SMALL)
    Path("motion.png").write_text("mine")
    assert "motion.png" in tubula.fails(2, "track", "frames", "-o", "motion.csv", "--plot", "motion.png")
    assert "plot" not in tubula("track", "frames", "-o", "motion.csv")
    assert (len(table()), Path("motion.png").read_text()) == (4, "mine")
    assert "motion.csv exists" in tubula.fails(2, "track", "frames", "-o", "motion.csv")


def test_one_frame(tubula):
    film(SMALL)
    assert tubula("track", "frames", "-o", "motion.csv", "--max-frames", 1)["advance_mm"] == 0
    assert len(table()) == 1


def test_refusals_leave_nothing_behind(tubula):
    film(SMALL)
    assert "is a folder" in tubula.fails(2, "track", "frames", "-o", "frames")
    assert "named twice" in tubula.fails(2, "track", "frames", "-o", "motion.png")
    assert "named twice" in tubula.fails(
        2, "track", "frames", "-o", "m.csv", "--overlay", "frames/", "--force"
    )
    assert "--radius" in tubula.fails(2, "track", "frames", "-o", "m.csv", "--radius", 0)
    assert "20x20" in tubula.fails(3, "track", "frames", "-o", "m.csv", "--crop", "0,0,20,20")
    Path("frames/2.png").write_bytes(b"\x89PNG")
    assert "2.png" in tubula.fails(3, "track", "frames", "-o", "m.csv", "--overlay", "seen")


@needs_ffmpeg
@pytest.mark.parametrize("run", ["run-132227", "run-150349"])
def test_advance_follows_the_robot(tubula, data, run):
    folder = data(f"broncho-phantom/{run}")
    report = tubula("track", folder / "00_frameVideo.mp4", "-o", "motion.csv")
    assert report["crop"] == pytest.approx([0, 0, 400, 400], abs=2)
    frames = json.loads((folder / "00_episodeData.json").read_text())["frames"].values()
    insertion = np.diff([frame["state"]["extensionReal_mm"] for frame in frames])
    advance = table()[1:, 5]
    assert len(advance) == len(insertion)
    # The pictures lag behind the robot's record by about a frame.
    assert np.corrcoef(advance[1:], insertion[:-1])[0, 1] > 0.5
