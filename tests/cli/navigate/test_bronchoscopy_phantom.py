"""The fly-through and its truth, checked with OpenCV's geometry, and the scores of a track."""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from images import OBLIQUE

FILM = ("phantom", "bronchoscopy", "-o", "film")
POSITION = ["x_mm", "y_mm", "z_mm"]
SHIFT = ["shift_x_mm", "shift_y_mm", "advance_mm"]


def poses():
    """Each frame's position, and its rotation from camera to patient."""
    table = pd.read_csv("film/poses.csv")
    axes = table[["qx", "qy", "qz"]].to_numpy()
    sines = np.linalg.norm(axes, axis=1)
    turns = axes * (2 * np.arctan2(sines, table.qw.to_numpy()) / sines)[:, None]
    return table[POSITION].to_numpy(), [cv2.Rodrigues(turn)[0] for turn in turns]


def project(points, frame):
    camera = json.loads(Path("film/camera.json").read_text())
    matrix = np.array([[camera["fx"], 0, camera["cx"]], [0, camera["fy"], camera["cy"]], [0, 0, 1]])
    positions, rotations = poses()
    seen = (points - positions[frame]) @ rotations[frame]
    pixels, _ = cv2.projectPoints(
        seen.reshape(-1, 3), np.zeros(3), np.zeros(3), matrix, np.array(camera["distortion"])
    )
    return pixels.reshape(*points.shape[:-1], 2).astype(np.float32)


def green(frame):
    return cv2.imread(f"film/frames/{frame:06}.png")[..., 1].astype(np.float32)


def wall_agreement(frames, radius, origin=(0, 0, 0), axes=None):
    """The correlation of a band of a straight tube's wall, as two frames show it."""
    axes = np.eye(3) if axes is None else axes
    depth = (poses()[0][frames[1]] - origin) @ axes[:, 2]
    angle, z = np.meshgrid(np.linspace(0, 2 * np.pi, 250), depth + np.linspace(9, 14, 25))
    points = origin + np.dstack([radius * np.cos(angle), radius * np.sin(angle), z]) @ axes.T
    bands = [cv2.remap(green(frame), project(points, frame), None, cv2.INTER_LINEAR) for frame in frames]
    # Clipping keeps the glints from counting most.
    detail = [np.clip(band / cv2.GaussianBlur(band, (0, 0), 2) - 1, -0.04, 0.04).ravel() for band in bands]
    return np.corrcoef(*detail)[0, 1]


def write_tubes(segments, size, spacing, direction):
    """A mask of capsules, whose ends are given in mm along its own axes."""
    points = np.moveaxis(np.indices(size[::-1])[::-1], 0, -1) * np.array(spacing)
    mask = np.zeros(size[::-1], np.uint8)
    for start, end, radius in segments:
        way = np.subtract(end, start)
        share = np.clip((points - start) @ way / (way @ way), 0, 1)
        mask |= np.linalg.norm(points - start - share[..., None] * way, axis=-1) <= radius
    image = sitk.GetImageFromArray(mask)
    image.SetSpacing(spacing)
    image.SetDirection(direction.ravel())
    sitk.WriteImage(image, "mask.nrrd")
    return image


def test_the_cylinders_texture_lies_where_the_poses_say(tubula):
    tubula(*FILM, "--frames", 16, "--noise", 0, "--radius", 7)
    agreement = [wall_agreement((0, 15), radius) for radius in (6.6, 7, 7.4)]
    assert agreement[1] > 0.75
    assert agreement[1] > max(agreement[::2]) + 0.1
    motion = pd.read_csv("film/motion.csv")
    assert green(3)[round(motion.flare_y_px[3]), round(motion.flare_x_px[3])] > 250
    assert green(3)[:30, :30].max() < 10


def test_the_wall_of_an_oblique_mask_lies_where_the_mask_does(tubula):
    write_tubes([((10, 10, -20), (10, 10, 90), 7)], (41, 27, 40), (0.5, 0.75, 1.5), OBLIQUE)
    tubula(*FILM, "--mask", "mask.nrrd", "--frames", 12, "--noise", 0)
    axes = OBLIQUE * np.sign(poses()[1][0][:, 2] @ OBLIQUE[:, 2])
    agreement = [wall_agreement((2, 3), radius, OBLIQUE @ (10, 10, 0), axes) for radius in (6.5, 6.95, 7.4)]
    assert agreement[1] > 0.6
    assert agreement[1] > max(agreement[::2]) + 0.1


def test_the_motion_adds_up_to_the_poses_and_backs_up(tubula):
    tubula(*FILM, "--frames", 100, "--size", "24,16", "--blurs", 1, "--bubbles", 1, "--contacts", 1)
    positions, rotations = poses()
    motion = pd.read_csv("film/motion.csv")
    for i in range(1, 100):
        shift = rotations[i - 1] @ motion.loc[i, SHIFT].to_numpy(float)
        np.testing.assert_allclose(positions[i - 1] + shift, positions[i], atol=1e-5)
        x_axis = rotations[i - 1].T @ rotations[i][:, 0]
        assert motion.roll_deg[i] == pytest.approx(np.degrees(np.arctan2(x_axis[1], x_axis[0])), abs=0.01)
    assert motion.advance_mm.min() < -0.1
    assert abs(motion.advance_mm[30]) < 0.02
    assert (motion.confidence == 0).sum() == 1 + 3 * 9
    assert green(76).shape == (16, 24)
    assert green(76)[4:12, 8:16].std() < green(70)[4:12, 8:16].std() / 3


def test_seeds_take_different_bronchi_and_stay_inside(tubula):
    fork = (35, 10, 45)
    tubes = [((35, 10, 95), fork, 7), (fork, (8, 10, 8), 4), (fork, (62, 10, 8), 3)]
    mask = write_tubes(tubes, (70, 21, 90), (1, 1, 1), np.eye(3))
    ends = []
    for seed in (0, 1):
        options = ("--mask", "mask.nrrd", "--seed", seed, "--size", 16, "--wander", 2, "--force")
        report = tubula(*FILM, *options, "--frames", 90 - 30 * seed)
        positions, rotations = poses()
        assert len(positions) == len(list(Path("film/frames").iterdir())) == report["frames"]
        assert all(mask[mask.TransformPhysicalPointToIndex(position.tolist())] for position in positions)
        assert report["start"][2] > 75
        assert rotations[0][2, 2] < -0.8
        assert pd.read_csv("film/poses.csv").branch.nunique() == 2
        ends.append(report["end"][0])
    assert min(ends) < 30 < 40 < max(ends)


def test_the_film_does_not_depend_on_the_threads_and_takes_opencvs_cameras(tubula):
    matrix = np.array([[60, 0, 48.5], [0, 61, 40], [0, 0, 1]])
    frames = set()
    for threads, name in enumerate(["camera.yml", "camera.xml", "camera.json"], 1):
        file = cv2.FileStorage(name, cv2.FILE_STORAGE_WRITE)
        file.write("image_width", 99)
        file.write("image_height", 83)
        file.writeComment("flags: +fix_k4")
        file.write("camera_matrix", matrix)
        file.write("distortion_coefficients", np.array([[-0.125, 0.01, 0, 1e-5]]))
        file.release()
        tubula(*FILM, "--camera", name, "--frames", 1, "--threads", threads, "--force")
        camera = json.loads(Path("film/camera.json").read_text())
        assert list(camera.values()) == [99, 83, 60, 61, 48.5, 40, [-0.125, 0.01, 0, 1e-5, 0]]
        frames.add(Path("film/frames/000000.png").read_bytes())
    assert len(frames) == 1


def test_the_scope_stops_short_of_a_bronchus_that_thick_slices_close(tubula, data):
    mask = data("masks-airquant/github_demo_seg.nii.gz")
    assert tubula(*FILM, "--mask", mask, "--seed", 8, "--size", "16,16")["path_length"] > 120


def test_what_cannot_be_filmed_is_refused(tubula):
    write_tubes([], (8, 8, 8), (1, 1, 1), np.eye(3))
    assert "mask.nrrd" in tubula.fails(3, *FILM, "--mask", "mask.nrrd")
    assert "--radius" in tubula.fails(2, *FILM, "--mask", "mask.nrrd", "--radius", 5)
    assert "--bone" in tubula.fails(2, *FILM, "--bone")
    assert "spell" in tubula.fails(2, *FILM, "--frames", 20, "--blurs", 1)
    assert "--frames" in tubula.fails(2, "phantom", "tree", "-o", "tree", "--frames", 5)
    assert "--size" in tubula.fails(2, "phantom", "tree", "-o", "tree", "--size", "64,64")


def test_motion_is_scored_where_the_video_shows_it(tubula):
    tubula(*FILM, "--frames", 40, "--size", 16, "--blurs", 1)
    motion = pd.read_csv("film/motion.csv").astype(float)
    motion.advance_mm *= 1.02
    motion[["roll_deg", "shift_x_mm", "shift_y_mm"]] += [0.25, 0.03, -0.04]
    motion.loc[[21, 22], "confidence"] = 0.9
    motion.loc[22, "roll_deg"] += 3
    motion.loc[5, "confidence"] = 0.2
    motion.to_csv("found.csv", sep=";", decimal=",", encoding="utf-16", lineterminator="\r\n", index=False)
    report = tubula("score", "found.csv", "film")
    assert list(report) == ["motion"]
    assert 0.002 < report["motion"].pop("advance_error") < 0.008
    errors = {"roll_error": 0.25, "shift_error": 0.05, "drift": 0.02}
    assert report["motion"] == pytest.approx(
        {**errors, "shown": 30, "doubted": 1, "hidden": 9, "invented": 1}
    )
    assert "two .csv" in tubula.fails(2, "score", "found.csv", "film/poses.csv")
    Path("cut.csv").write_text(Path("film/motion.csv").read_text()[:-30])
    assert "cut.csv" in tubula.fails(3, "score", "cut.csv", "film")


def test_poses_are_scored_with_the_lost_ones(tubula):
    tubula(*FILM, "--frames", 20, "--size", 16)
    found = pd.read_csv("film/poses.csv").assign(lost=0)
    found[POSITION] += [0.3, 0, 0.4]
    # Each is rolled by 2 degrees, and has the other of its two signs.
    w, x, y, z = (found[name].copy() for name in ("qw", "qx", "qy", "qz"))
    turned = np.cos(np.radians(1)) * np.array([w, x, y, z]) + np.sin(np.radians(1)) * np.array([-z, y, -x, w])
    found[["qw", "qx", "qy", "qz"]] = -turned.T
    found.loc[3, "x_mm"] += 9
    found.loc[4, "lost"] = 1
    found.loc[5, "x_mm"] = None
    found.drop(19).to_csv("poses.csv", index=False)
    score = tubula("score", ".", "film")["poses"]
    assert (score["frames"], score["lost"], score["unnoticed"]) == (20, 4, 1)
    assert (score["median_position_error"], score["median_angle_error"]) == pytest.approx((0.5, 2), abs=1e-4)
    found.assign(frame=found.frame + 1).to_csv("poses.csv", index=False)
    assert "numbered alike" in tubula.fails(3, "score", ".", "film")
