"""Prints the tables of docs/accuracy.md for films of real airways, which Mitsuba renders once."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import spatial
from scipy.spatial.transform import Rotation

from accuracy.track import print_header, print_line, run_parts
from common import DATA, tubula
from films.make import make, parser_with_films
from fly_throughs import Floats

NEAR_MM = 3
FRAMES = np.arange(150)
# The frames that are shown, and those of the same moments.
EDITS = {
    "Frozen for a second": (np.where((FRAMES > 30) & (FRAMES < 55), 30, FRAMES), FRAMES),
    "Every other frame repeated": (FRAMES // 2 * 2, FRAMES),
    "Two frames in three dropped": (np.r_[:250:3],) * 2,
    "A cut ahead": (np.r_[:40, 130:240],) * 2,
    "A cut back": (np.r_[:140, 20:70],) * 2,
}
POSE_COLUMNS = [
    "Frames",
    "Error, mm",
    "Error, degrees",
    "Right",
    "Lost",
    "Within its mm",
    "Within its degrees",
]
POSITION = ["x_mm", "y_mm", "z_mm"]


def turns_of(poses: Any) -> Any:
    return Rotation.from_quat(poses[["qx", "qy", "qz", "qw"]].to_numpy().copy())


def flights(options: argparse.Namespace) -> list[Path]:
    return [film for name in options.airways for film in sorted(make(options, name).glob("flight-*"))]


def navigate(options: argparse.Namespace, ct: Path, video: Path, *more: str | Path) -> tuple[Any, Any, Any]:
    """The report, the poses and the graph."""
    with tempfile.TemporaryDirectory() as out:
        report = tubula(options, "navigate", ct, video, "-o", out, "--no-video", *more)
        if report["camera"] == "fitted":
            report["lens"] = json.loads(Path(out, "fitted_camera.json").read_text())
        return report, pd.read_csv(Path(out, "poses.csv")), json.loads(Path(out, "graph.json").read_text())


def scored(poses: Any, graph: Any, truth: Any) -> Any:
    """A branch is right if it is the nearest to the true path anywhere within 3 mm of the true position."""
    places = truth[POSITION].to_numpy()
    ids = np.concatenate([[branch["id"]] * len(branch["points"]) for branch in graph["branches"]])
    axis = spatial.cKDTree(np.concatenate([branch["points"] for branch in graph["branches"]]))
    true_ids = ids[axis.query(places)[1]]
    near = spatial.distance.cdist(places, places) <= NEAR_MM
    mm = np.linalg.norm(poses[POSITION].to_numpy() - places, axis=1)
    return poses.assign(
        mm=mm,
        degrees=np.degrees((turns_of(poses).inv() * turns_of(truth)).magnitude()),
        is_right=(mm <= NEAR_MM) & (near & (true_ids == poses.branch.to_numpy()[:, None])).any(axis=1),
        generation=truth.generation,
    )


def print_poses(name: str, frames: Any) -> None:
    found = frames[frames.lost == 0]
    shares = [
        found.is_right,
        frames.lost,
        found.mm <= found.uncertainty_mm,
        found.degrees <= found.uncertainty_deg,
    ]
    errors = [f"{frames[key].median():.2f}" for key in ("mm", "degrees")]
    print_line(name, len(frames), *errors, *(f"{share.mean():.1%}" for share in shares))


def poses(options: argparse.Namespace) -> None:
    print_header("Films", *POSE_COLUMNS)
    runs = []
    for film in flights(options):
        _, found, graph = navigate(
            options, film.parent / "ct.nii", film / "video.mp4", "--camera", film / "camera.json"
        )
        runs.append(scored(found, graph, pd.read_csv(film / "poses.csv")).assign(airway=film.parent.name))
    frames = pd.concat(runs)
    for name, group in frames.groupby("airway", sort=False):
        print_poses(name, group)
    print_poses("All", frames)
    for generation, group in frames.groupby(frames.generation.clip(upper=4)):
        print_poses(f"Generation {generation:g}{' and on' * (generation == 4)}", group)


def edited(film: Path, shown: Any, path: Path) -> Path:
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24"]
    camera = json.loads((film / "camera.json").read_text())
    data = subprocess.check_output(["ffmpeg", "-v", "error", "-i", film / "video.mp4", *raw, "-"])
    frames = np.frombuffer(data, np.uint8).reshape(-1, camera["height"], camera["width"], 3)[shown]
    source = [*raw, "-s", f"{camera['width']}x{camera['height']}", "-i", "-"]
    h264 = ["-crf", "18", "-preset", "veryfast", "-threads", "1", "-pix_fmt", "yuv420p"]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *source, *h264, path], input=frames.tobytes(), check=True)
    return path


def edits(options: argparse.Namespace) -> None:
    print_header("Edit", *POSE_COLUMNS)
    for name, (shown, moments) in EDITS.items():
        runs = []
        for film in flights(options)[::2]:
            with tempfile.TemporaryDirectory() as scratch:
                video = edited(film, shown, Path(scratch, "video.mp4"))
                _, found, graph = navigate(
                    options, film.parent / "ct.nii", video, "--camera", film / "camera.json"
                )
            runs.append(scored(found, graph, pd.read_csv(film / "poses.csv").iloc[moments].reset_index()))
        print_poses(name, pd.concat(runs))


def strangers(options: argparse.Namespace) -> None:
    print_header("Video", "In the CT of", "Lost", "Warned")
    cts = [make(options, name) / "ct.nii" for name in options.airways]
    cases: list[tuple[Path, Path, list[str | Path]]] = [
        (
            film / "video.mp4",
            cts[cts.index(film.parent / "ct.nii") - 1 - number % 2],
            ["--camera", film / "camera.json"],
        )
        for number, film in enumerate(flights(options))
    ]
    cases += [(video, ct, []) for video in sorted(DATA.glob("broncho-phantom/*/*.mp4")) for ct in cts[:2]]
    for video, ct, more in cases:
        report, found, _ = navigate(options, ct, video, *more)
        name = "/".join(video.parts[-3:-1])
        print_line(
            name,
            ct.parent.name,
            f"{found.lost.mean():.0%}",
            any("do not match" in text for text in report["warnings"]),
        )


def steps(options: argparse.Namespace) -> None:
    """A video shows no scale, so the roll is judged, and the advance by its sign."""
    print_header("Film", "Doubted", "Wrong", "Trusted and wrong")
    for film in flights(options):
        with tempfile.TemporaryDirectory() as out:
            table = Path(out, "motion.csv")
            tubula(options, "track", film / "video.mp4", "--camera", film / "camera.json", "-o", table)
            found = pd.read_csv(table)[1:]
        truth = pd.read_csv(film / "poses.csv")
        before, after = turns_of(truth)[:-1], turns_of(truth)[1:]
        roll = (before.inv() * after).as_rotvec(degrees=True)[:, 2]
        advance = before.inv().apply(np.diff(truth[POSITION], axis=0))[:, 2]
        is_wrong = (np.abs(found.roll_deg - roll) > 0.5) | (
            (np.abs(advance) > 0.1) & (found.advance_mm * advance <= 0)
        )
        is_doubted = found.confidence < 0.5
        print_line(
            "/".join(film.parts[-2:]), is_doubted.sum(), is_wrong.sum(), (is_wrong & ~is_doubted).sum()
        )


def radii_of(camera: dict[str, Any], slopes: Floats) -> Floats:
    k1, k2, _, _, k3 = camera["distortion"]
    return np.asarray(camera["fx"] * (slopes + k1 * slopes**3 + k2 * slopes**5 + k3 * slopes**7))


def lenses(options: argparse.Namespace) -> None:
    print_header(
        "Film", "Focal length", "Radius at 45 degrees", "k1", "True k1", "Error, mm", "Right", "Lost"
    )
    for film in flights(options):
        report, found, graph = navigate(options, film.parent / "ct.nii", film / "video.mp4")
        frames = scored(found, graph, pd.read_csv(film / "poses.csv"))
        ours, true = report["lens"], json.loads((film / "camera.json").read_text())
        slopes = np.array([1e-3, 1])
        print_line(
            "/".join(film.parts[-2:]),
            *(f"{ratio - 1:+.1%}" for ratio in radii_of(ours, slopes) / radii_of(true, slopes)),
            *(f"{value:.2f}" for value in (ours["distortion"][0], true["distortion"][0], frames.mm.median())),
            *(f"{share.mean():.0%}" for share in (frames.is_right[frames.lost == 0], frames.lost)),
        )


if __name__ == "__main__":
    run_parts(parser_with_films(__doc__), poses, edits, strangers, steps, lenses)
