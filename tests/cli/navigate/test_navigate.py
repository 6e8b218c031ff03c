"""`navigate`, on a phantom's film of a small airway."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from PIL import Image

from conftest import Program

POSITION = ["x_mm", "y_mm", "z_mm"]
ORIGIN = np.array([-38.0, -20, -46])
TUBES = [
    ((0, 3, 34), (1, 0, 14), 7),
    ((1, 0, 14), (0, 0, 0), 7),
    ((0, 0, 0), (-13, 2, -18), 5.5),
    ((0, 0, 0), (20, -3, -17), 4.5),
    ((-13, 2, -18), (-31, 8, -22), 3.5),
    ((-13, 2, -18), (-16, -5, -39), 4),
    ((20, -3, -17), (33, -13, -24), 3),
    ((20, -3, -17), (28, 6, -34), 3),
]
FRAMES = 64
TARGET = np.array([-6.0, 10, -8])


def room(points, tubes=TUBES):
    """The exact distance to the wall, which is negative in the tissue."""
    rooms = []
    for start, end, radius in tubes:
        axis, offsets = np.subtract(end, start), points - np.array(start)
        along = np.clip(offsets @ axis / (axis @ axis), 0, 1)
        rooms.append(radius - np.linalg.norm(offsets - along[..., None] * axis, axis=-1))
    return np.max(rooms, axis=0)


def save(array, path, origin=ORIGIN):
    image = sitk.GetImageFromArray(array)
    image.SetOrigin(origin.tolist())
    sitk.WriteImage(image, str(path))


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    rooms = room(np.moveaxis(np.indices((90, 40, 78))[::-1], 0, -1) + ORIGIN)
    save((rooms > 0).astype(np.uint8), folder / "mask.nii")
    noise = np.random.default_rng(0).normal(0, 15, rooms.shape)
    save((40 - 1040 / (1 + np.exp(-3 * rooms)) + noise).astype(np.int16), folder / "ct.nii")
    Program(folder)(
        "phantom", "bronchoscopy", "-o", "film", "--mask", "mask.nii", "--frames", FRAMES, "--size", "160,160"
    )
    return folder


def navigate(case, *more, image="mask.nii"):
    return "navigate", case / image, case / "film", "-o", "out", "--camera", case / "film/camera.json", *more


def test_it_finds_its_place_and_follows_the_scope_into_a_bronchus(tubula, case):
    report = tubula(*navigate(case, "--no-video"))
    score = tubula("score", "out", case / "film")["poses"]
    assert score["median_position_error"] < 1
    assert score["median_angle_error"] < 3
    assert (report["frames"], report["lost_frames"]) == (FRAMES, score["lost"])
    poses, truth = pd.read_csv("out/poses.csv"), pd.read_csv(case / "film/poses.csv")
    # From afar, a fork of round tubes looks the same upside down.
    assert not poses.lost[12:].any()
    assert list(poses) == [*truth, "lost", "renders", "uncertainty_mm", "uncertainty_deg", "bronchus", "lobe"]
    errors = np.linalg.norm(poses[POSITION] - truth[POSITION], axis=1)
    assert (errors < poses.uncertainty_mm).mean() > 0.9
    assert poses.uncertainty_mm.median() < 2
    assert not any("do not match" in warning for warning in report["warnings"])
    assert (poses.branch == truth.branch).mean() > 0.85
    assert (room(poses[POSITION].to_numpy()) > 0).all()
    assert {path.name for path in Path("out").iterdir()} == {"poses.csv", "graph.json"}


def test_the_lens_is_fitted_without_a_camera_file(tubula, case):
    assert (
        tubula("navigate", case / "mask.nii", case / "film", "-o", "out", "--no-video")["camera"] == "fitted"
    )
    found, true = (
        json.loads(path.read_text()) for path in (Path("out/fitted_camera.json"), case / "film/camera.json")
    )
    assert found["fx"] == pytest.approx(true["fx"], rel=0.05)
    assert found["distortion"][0] == pytest.approx(true["distortion"][0], abs=0.05)
    assert tubula("score", "out", case / "film")["poses"]["median_position_error"] < 1


def test_another_airway_is_lost_and_gets_no_route(tubula, case, monkeypatch):
    other = [
        ((0, 0, 36), (0, 0, 2), 8),
        ((0, 0, 2), (-24, -4, -12), 4.5),
        ((0, 0, 2), (9, 3, -24), 6),
        ((9, 3, -24), (30, 8, -32), 4),
        ((9, 3, -24), (2, -6, -40), 3),
    ]
    save(
        (room(np.moveaxis(np.indices((90, 40, 78))[::-1], 0, -1) + ORIGIN, other) > 0).astype(np.uint8),
        "other.nii",
    )
    monkeypatch.setenv("PATH", "")
    report = tubula(
        *navigate(case, "--max-frames", 24, "--target", "-6,12,-8", image=Path("other.nii").resolve())
    )
    assert "do not match" in report["warnings"][-1]
    assert pd.read_csv("out/poses.csv").lost.all()
    for name in ("000000.png", "000023.png"):
        assert (
            np.asarray(Image.open(f"out/navigation/{name}"))[:, :160]
            == Image.open(case / "film/frames" / name)
        ).all()


def test_a_smooth_tube_tells_nothing(tubula):
    y, x = np.mgrid[-12:13, -12:13]
    save(np.tile(np.hypot(x, y) < 8, (240, 1, 1)).astype(np.uint8), "tube.nii")
    tubula("phantom", "bronchoscopy", "-o", "film", "--frames", 12, "--size", 128, "--no-flare")
    report = tubula("navigate", "tube.nii", "film", "-o", "out", "--camera", "film/camera.json", "--no-video")
    assert report["lost_frames"] == 12
    assert "do not match" in report["warnings"][-1]
    assert (pd.read_csv("out/poses.csv").uncertainty_mm > 5).all()


def test_a_picture_that_freezes_on_the_way_is_lost_until_it_thaws(tubula, case):
    shown = [*range(12), *[11] * 8, *range(20, 32)]
    Path("frames").mkdir()
    for number, source in enumerate(shown):
        shutil.copy(case / f"film/frames/{source:06}.png", f"frames/{number}.png")
    tubula(
        "navigate",
        case / "mask.nii",
        "frames",
        "-o",
        "out",
        "--camera",
        case / "film/camera.json",
        "--no-video",
    )
    poses, truth = pd.read_csv("out/poses.csv"), pd.read_csv(case / "film/poses.csv")[: len(shown)]
    errors = np.linalg.norm(poses[POSITION] - truth[POSITION], axis=1)
    assert errors[poses.lost == 0].max() < 3 < errors[19]
    assert not poses.lost[[11, 31]].any()


def test_a_start_in_the_ct_of_a_cast(tubula, case):
    truth = pd.read_csv(case / "film/poses.csv")[POSITION].to_numpy()[:16]
    start = ",".join(map(str, truth[0] + 1.5))
    tubula(*navigate(case, "--no-video", "--max-frames", 16, "--start", start, image="ct.nii"))
    errors = np.linalg.norm(pd.read_csv("out/poses.csv")[POSITION].to_numpy() - truth, axis=1)
    assert errors[-4:].max() < 1


def test_a_target_as_a_point_and_as_a_mask(tubula, case, monkeypatch):
    save(np.pad(np.ones((3, 3, 3), np.uint8), 2), "node.nii", TARGET - 3)
    by_mask = tubula(*navigate(case, "--max-frames", 1, "--no-video", "--target", "node.nii"))["target"]
    # Without ffmpeg the video is a folder.
    monkeypatch.setenv("PATH", "")
    point = ",".join(map(str, TARGET))
    assert tubula(*navigate(case, "--max-frames", 2, "--target", point, "--force"))["target"] == by_mask
    plan, poses = json.loads(Path("out/plan.json").read_text()), pd.read_csv("out/poses.csv")
    assert room(np.array(plan["puncture"])) == pytest.approx(0, abs=0.5)
    assert plan["depth_mm"] == pytest.approx(np.linalg.norm(TARGET - plan["puncture"]), abs=0.01)
    assert (room(np.array(plan["route"])) > 3).all()
    assert list(poses.target_mm) == pytest.approx(np.linalg.norm(poses[POSITION] - TARGET, axis=1), abs=0.01)
    picture = np.asarray(Image.open("out/navigation/000001.png"))
    assert (picture[:, :160] == Image.open(case / "film/frames/000001.png")).all(axis=2).mean() > 0.8
    assert picture[:, -160:].std() > 10
    # A later run leaves nothing of this one.
    tubula(*navigate(case, "--max-frames", 1, "--no-video", "--force"))
    assert {path.name for path in Path("out").rglob("*.*")} == {"poses.csv", "graph.json"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("node.csv", "x;y;z\r\n-6,0;10;-8\r\n"),
        ("NODE.FCSV", "# CoordinateSystem = RAS\n1,6,-10,-8,0,0,0,1,1,1,0,node,,\n"),
        ("node.MRK.JSON", json.dumps({"markups": [{"controlPoints": [{"position": list(TARGET)}]}]})),
    ],
)
def test_a_target_in_a_file_of_points(tubula, case, name, text):
    Path(name).write_text(text)
    report = tubula(*navigate(case, "--max-frames", 1, "--no-video", "--target", name))
    assert report["target"]["position"] == list(TARGET)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="no ffmpeg")
def test_a_video_of_something_else_is_lost_throughout(tubula, case):
    Path("frames").mkdir()
    for number, blotches in enumerate(np.random.default_rng(0).integers(40, 220, (3, 12, 12), np.uint8)):
        Image.fromarray(blotches).resize((160, 160)).save(f"frames/{number}.png")
    done = tubula.run(
        "navigate", case / "mask.nii", "frames", "-o", "out", "--camera", case / "film/camera.json"
    )
    assert "the video and the CT do not match" in done.stderr
    assert list(pd.read_csv("out/poses.csv").lost) == [1, 1, 1]
    assert Path("out/navigation.mp4").stat().st_size > 1000


@pytest.mark.parametrize(
    ("status", "words", "more"),
    [
        (2, "--start", ["--start", "1,2"]),
        (2, "--target", ["--target", "1,2"]),
        (2, "this is a mask", ["--seed", "0,0,5"]),
        (3, "from the nearest airway", ["--start", "90,0,0"]),
        (3, "node.nii", ["--target", "node.nii"]),
    ],
)
def test_what_cannot_be_used_is_refused(tubula, case, status, words, more):
    assert words in tubula.fails(status, *navigate(case, *more))
