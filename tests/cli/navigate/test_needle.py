"""`navigate` in a drawn chest: the names of its bronchi, and the needle's way among its vessels."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from conftest import Program

ORIGIN = np.array([-78.0, -42, -72])
SHAPE = (132, 84, 156)
#: By name and lobe: each tube's ends and radius, in LPS.
BRONCHI = {
    ("trachea", ""): ((0, 0, 56), (0, 0, 12), 7),
    ("RMB", ""): ((0, 0, 12), (-20, 0, -4), 5.5),
    ("RUL", "RUL"): ((-20, 0, -4), (-40, -3, 14), 3.5),
    ("BI", ""): ((-20, 0, -4), (-28, 2, -24), 4.5),
    ("RML", "RML"): ((-28, 2, -24), (-42, -20, -34), 3),
    ("RLL", "RLL"): ((-28, 2, -24), (-37, 10, -52), 3.5),
    ("LMB", ""): ((0, 0, 12), (28, 0, -10), 5),
    ("LUL", "LUL"): ((28, 0, -10), (48, -5, 8), 3.5),
    ("LLL", "LLL"): ((28, 0, -10), (36, 4, -32), 4),
    ("LLL+1", "LLL"): ((36, 4, -32), (48, 4, -52), 3),
}
SIDE_BRANCH = ((36, 4, -32), (30, 16, -52), 2.5)
TARGET = np.array([-50.0, 7, -46])
#: It runs across the shortest stab.
VESSEL = ((-42, -12, -42.5), (-42, 24, -42.5), 2)


def room(points, tubes):
    """The exact distance to the tubes' surface, which is negative outside."""
    rooms = -np.inf
    for start, end, radius in tubes:
        axis, offsets = np.subtract(end, start), points - np.array(start)
        along = np.clip(offsets @ axis / (axis @ axis), 0, 1)
        rooms = np.maximum(rooms, radius - np.linalg.norm(offsets - along[..., None] * axis, axis=-1))
    return rooms


def save(array, path, origin=ORIGIN):
    image = sitk.GetImageFromArray(array)
    image.SetOrigin(origin.tolist())
    sitk.WriteImage(image, str(path))


def voxels():
    return np.moveaxis(np.indices(SHAPE)[::-1], 0, -1) + ORIGIN


@pytest.fixture(scope="module")
def chest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chest")
    points = voxels()
    x, y, z = np.moveaxis(points, -1, 0)
    lumen, blood = room(points, [*BRONCHI.values(), SIDE_BRANCH]), room(points, [VESSEL])
    lungs = ((abs(x) - 42) / 26) ** 4 + (y / 32) ** 4 + ((z + 14) / 52) ** 4 < 1
    scan = np.where(
        lungs,
        -850 + 120 * np.sin(x / 9) * np.sin(y / 9),
        np.where((y / 39) ** 8 + (x / 75) ** 8 < 1, 30, -1000),
    )
    for depth, value in ((blood, 40), (lumen + 1.5, 30), (lumen, -1000)):
        scan += np.clip(depth + 0.5, 0, 1) * (value - scan)
    save((scan + np.random.default_rng(0).normal(0, 10, SHAPE)).astype(np.int16), folder / "ct.nii")
    save((lumen > 0).astype(np.uint8), folder / "airways.nii")
    save((blood > 0).astype(np.uint8), folder / "vessel.nii")
    Program(folder)(
        "phantom", "bronchoscopy", "-o", "film", "--mask", "airways.nii", "--frames", 120, "--size", 128
    )
    return folder


def navigate(chest, image, *more):
    film = chest / "film"
    return "navigate", chest / image, film, "-o", "out", "--camera", film / "camera.json", "--no-video", *more


def plan_for(tubula, chest, image, *more, target=TARGET):
    spelled = target if isinstance(target, str) else ",".join(map(str, target))
    report = tubula(*navigate(chest, image, "--max-frames", 1, "--force", "--target", spelled, *more))
    plan = json.loads(Path("out/plan.json").read_text())
    assert set(plan["warnings"]) <= set(report["warnings"])
    return plan


def true_clearance(plan):
    return -room(np.linspace(plan["puncture"], plan["position"], 200), [VESSEL]).max()


def test_the_needle_avoids_the_vessel_in_the_ct_or_in_a_mask(tubula, chest):
    blind = plan_for(tubula, chest, "airways.nii")
    assert true_clearance(blind) < -1
    assert blind["vessel_clearance_mm"] is None
    assert "knows nothing of vessels" in blind["warnings"][0]
    for inputs in (["ct.nii"], ["airways.nii", "--vessels", chest / "vessel.nii"]):
        plan = plan_for(tubula, chest, *inputs)
        assert true_clearance(plan) > 1
        assert plan["vessel_clearance_mm"] == pytest.approx(true_clearance(plan), abs=0.7)
        assert plan["depth_mm"] < blind["depth_mm"] + 5
        assert plan["angle_deg"] < 90
        assert (plan["bronchus"], plan["lobe"]) == ("RLL", "RLL")
        (warning,) = plan["warnings"]
        assert f"leaves at {plan['angle_deg']:.0f} degrees" in warning


def test_a_target_in_a_vessel_is_warned_of_unless_its_mask_covers_that(tubula, chest):
    centre = np.array([-50.0, 7, -46])
    save((room(voxels(), [(centre, centre + 0.01, 4)]) > 0).astype(np.uint8), "nodule.nii")
    plan = plan_for(tubula, chest, "airways.nii", "--vessels", "nodule.nii", target=centre)
    assert plan["vessel_clearance_mm"] == 0
    assert float(plan["warnings"][0].split("runs ")[1].split()[0]) == pytest.approx(4, abs=0.7)
    assert (
        plan_for(tubula, chest, "airways.nii", "--vessels", "nodule.nii", target="nodule.nii")["warnings"]
        == []
    )


def test_a_stab_between_the_lungs_is_warned_of(tubula, chest):
    assert "no vessels were sought" in plan_for(tubula, chest, "ct.nii", target=(0, -20, 20))["warnings"][0]


@pytest.mark.parametrize(
    ("target", "words"),
    [((-42, 15, -66), []), ((-50, 22, -100), ["beyond the wall"]), ((0, -20, 52), ["degrees"])],
)
def test_a_long_or_steep_stab_is_warned_of(tubula, chest, target, words):
    plan = plan_for(tubula, chest, "airways.nii", target=target)
    for text, is_due in {"beyond the wall": plan["depth_mm"] > 30, "degrees": plan["angle_deg"] > 50}.items():
        assert any(text in warning for warning in plan["warnings"]) == is_due == (text in words)


def test_a_small_mask_of_vessels_tells_nothing_of_the_rest(tubula, chest):
    save(np.pad(np.ones((3, 3, 3), np.uint8), 3), "elsewhere.nii", np.array([40.0, 0, 0]))
    plan = plan_for(tubula, chest, "airways.nii", "--vessels", "elsewhere.nii")
    assert "no vessels were sought" in plan["warnings"][0]


def test_a_branch_without_a_name_counts_the_forks_since_one(tubula, chest):
    plan = plan_for(tubula, chest, "airways.nii", target=(53, 4, -60))
    assert (plan["bronchus"], plan["lobe"]) == ("LLL+1", "LLL")


def test_each_trusted_pose_names_its_bronchus(tubula, chest):
    tubula(*navigate(chest, "airways.nii"))
    poses = pd.read_csv("out/poses.csv", keep_default_na=False)
    places = pd.read_csv(chest / "film/poses.csv")[["x_mm", "y_mm", "z_mm"]].to_numpy()
    assert (poses[poses.lost == 1][["bronchus", "lobe"]] == "").all(axis=None)
    trusted = poses[poses.lost == 0]
    assert {"LMB", "LLL"} <= set(trusted.bronchus)
    for row in trusted.itertuples():
        tubes = [BRONCHI[row.bronchus, row.lobe], *([SIDE_BRANCH] if row.bronchus == "LLL+1" else [])]
        assert room(places[row.frame], tubes) > -1, row


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="no ffmpeg")
def test_a_file_that_plays_live_waits_for_the_plan(tubula, chest):
    subprocess.run(["ffmpeg", "-i", chest / "film/frames/%06d.png", "film.mp4"], check=True)
    start = pd.read_csv(chest / "film/poses.csv").loc[0, "x_mm":"qz"].to_numpy(float)
    more = "--start", ",".join(map(str, start)), "--target", "-50,7,-46"
    arguments = navigate(chest, "ct.nii", "--live", "--max-frames", 5, *more)
    printed = tubula.run(*arguments[:2], "film.mp4", *arguments[3:]).stdout
    assert printed == Path("out/poses.csv").read_text()
    assert printed.splitlines()[0].endswith(",bronchus,lobe")
    poses = pd.read_csv("out/poses.csv")
    assert len(poses) == 5
    assert np.linalg.norm(poses.loc[0, "x_mm":"z_mm"].to_numpy(float) - start[:3]) < 5


def test_masks_that_cannot_be_used_are_refused(tubula, chest):
    save(np.zeros((4, 4, 4), np.uint8), "empty.nii")
    assert "--target" in tubula.fails(2, *navigate(chest, "airways.nii", "--vessels", chest / "vessel.nii"))
    for words, vessels in {
        "is empty": "empty.nii",
        "looks like a scan": chest / "ct.nii",
        "without a place": chest / "film/frames/000000.png",
    }.items():
        arguments = navigate(chest, "airways.nii", "--target", "0,0,0", "--vessels", vessels)
        assert words in tubula.fails(3, *arguments)
        assert words in tubula.fails(3, *navigate(chest, "airways.nii", "--target", vessels))
