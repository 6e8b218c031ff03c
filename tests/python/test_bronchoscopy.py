"""Frames in memory give what the commands give for the same frames in files."""

import json
from pathlib import Path

import numpy as np
import pytest

import tubula
from tubula._files import rows_of

DEVICES = ["cpu", *(["cuda"] if tubula.cuda_available() else [])]


def frames_in(folder):
    return [tubula.read(path).array for path in sorted(Path(folder, "frames").iterdir())]


@pytest.mark.parametrize("device", DEVICES)
def test_the_tracker_equals_track(device):
    tubula.phantom("bronchoscopy", folder="video", frames=4, size=200)
    rows = tubula.track("video", camera="video/camera.json", device=device)
    tracker = tubula.Tracker(json.loads(Path("video/camera.json").read_text()), device=device)
    frames = frames_in("video")
    motions = [tracker.track(frame) for frame in frames]
    assert all(motion.confidence > 0 for motion in motions[1:])
    assert [motion.shift_mm[2] for motion in motions] == pytest.approx(
        [row["advance_mm"] for row in rows], abs=1e-4
    )
    assert [motion.turn_deg[2] for motion in motions] == pytest.approx(
        [row["roll_deg"] for row in rows], abs=1e-4
    )
    tracker.reset()
    assert tracker.track(frames[-1]).confidence == 0
    with pytest.raises(ValueError, match="200"):
        tracker.track(frames[0][1:])


@pytest.mark.parametrize("device", DEVICES)
def test_the_navigator_equals_navigate(fork, device):
    airway = tubula.Image(fork.array[::-1] > 225, spacing=np.multiply(fork.spacing, 4))
    tubula.write(airway, "airway.nii")
    tubula.phantom("bronchoscopy", folder="video", mask="airway.nii", frames=3, size=96)
    truth = rows_of(Path("video/poses.csv"))[0]
    start = [truth[name] for name in ("x_mm", "y_mm", "z_mm", "qw", "qx", "qy", "qz")]
    tubula.write(tubula.Image(np.roll(airway.array, 3, axis=1), spacing=airway.spacing), "vessels.nii")
    options = {"start": start, "target": (10, 20, 20), "vessels": "vessels.nii", "device": device}
    rows = tubula.navigate("airway.nii", "video", "out", camera="video/camera.json", draw=False, **options)
    navigator = tubula.Navigator("airway.nii", "video/camera.json", **options)
    for frame, row in zip(frames_in("video"), rows, strict=True):
        placement = navigator.locate(frame)
        assert placement.position == pytest.approx((row["x_mm"], row["y_mm"], row["z_mm"]), abs=1e-3)
        assert placement.orientation == pytest.approx((row["qw"], row["qx"], row["qy"], row["qz"]), abs=1e-4)
        assert (placement.lost, placement.target_mm) == (
            row["lost"],
            pytest.approx(row["target_mm"], abs=0.01),
        )
        assert (placement.bronchus, placement.lobe) == (row["bronchus"], row["lobe"])
    plan = json.loads(Path("out/plan.json").read_text())
    assert set(navigator.plan) == set(plan) - {"space"}
    assert navigator.plan["puncture"] == pytest.approx(plan["puncture"])
    assert navigator.plan["vessel_clearance_mm"] == pytest.approx(float(plan["vessel_clearance_mm"]))
    assert navigator.draw(frame).color
    assert len(navigator.graph.branches) == 3


def test_a_video_gives_the_picture_and_its_camera():
    tubula.phantom("bronchoscopy", folder="video", frames=3, size=128)
    pictures = frames_in("video")
    Path("screen").mkdir()
    for number, picture in enumerate(pictures):
        tubula.write(
            tubula.Image(np.pad(picture, ((8, 0), (90, 6), (0, 0))), color=True), f"screen/{number}.png"
        )
    video = tubula.Video("screen")
    assert (video.crop, video.size) == ((90, 8, 128, 128), (224, 136))
    camera = json.loads(Path("video/camera.json").read_text())
    wider = camera | {"width": 132, "cx": camera["cx"] + 2}
    assert video.camera(wider)["cx"] == pytest.approx(camera["cx"])
    for frame, picture in zip(video, pictures, strict=True):
        assert np.array_equal(frame.picture.array, picture)
