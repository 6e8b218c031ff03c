"""Prints the tables of `track` in docs/accuracy.md: cylinders, spoilt frames, and the robot's videos."""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from accuracy.spoilt_frames import SPELL, SPELLS, spoilt
from common import DATA, changed, parser_for, tubula
from fly_throughs import SCENES, Floats, Scene, render, true_motion
from speed.track import rms, track


def print_line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_line(*cells)
    print("|---" * len(cells) + "|")


def motions_in(options: argparse.Namespace, scene: Scene, frames: NDArray[np.uint8]) -> Floats:
    return np.array(track(changed(options, repeats=0), scene, frames).report["motions"])[1:]


def compressed(frames: NDArray[np.uint8], crf: int) -> NDArray[np.uint8]:
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{frames.shape[2]}x{frames.shape[1]}"]
    h264 = ["-c:v", "libx264", "-threads", "1", "-crf", str(crf), "-pix_fmt", "yuv420p", "-f", "h264"]
    data = frames.tobytes()
    for source, target in ((raw, h264), (["-f", "h264"], raw)):
        data = subprocess.check_output(
            ["ffmpeg", "-v", "error", *source, "-i", "-", *target, "-"], input=data
        )
    return np.frombuffer(data, np.uint8).reshape(frames.shape)


def print_errors(name: str, found: Floats, truth: Floats) -> None:
    roll, advance, *sideways = rms(found[:, :4] - truth)
    drift = found[:, 1].sum() / truth[:, 1].sum() - 1
    errors = [f"{error:.3f}" for error in (roll, advance, np.hypot(*sideways))]
    print_line(name, *errors, f"{drift:+.1%}", f"{np.median(found[:, 4]):.2f}")


def videos(options: argparse.Namespace) -> None:
    faint = Scene(contrast=0.08, grain=1, flare=False)
    for wall, scene, crf in (("", Scene(), 23), ("", Scene(), 28), (", a faint wall", faint, 28)):
        found = motions_in(options, scene, compressed(render(scene), crf))
        print_errors(f"H.264 at CRF {crf}{wall}", found, true_motion(scene))


def cylinders(options: argparse.Namespace) -> None:
    print_header("Cylinder", "Roll, degrees", "Advance, mm", "Sideways, mm", "Drift", "Median confidence")
    for seed in range(2):
        with tempfile.TemporaryDirectory() as scratch:
            folder, table = Path(scratch, "phantom"), Path(scratch, "motion.csv")
            tubula(options, "phantom", "bronchoscopy", "-o", folder, "--seed", str(seed))
            tubula(options, "track", folder / "frames", "--camera", folder / "camera.json", "-o", table)
            found, truth = (
                np.loadtxt(path, delimiter=",", skiprows=2, usecols=range(4, 9))
                for path in (table, folder / "motion.csv")
            )
        print_errors(f"`phantom bronchoscopy --seed {seed}`", found, truth[:, :4])
    for name, scene in SCENES.items():
        print_errors(name, motions_in(options, scene, render(scene)), true_motion(scene))
    if shutil.which("ffmpeg"):
        videos(options)


def spells(options: argparse.Namespace) -> None:
    print_header("Spell", "Steps that touch it", "Doubted", "Trusted and wrong", "Doubted after it")
    scene = Scene(frames=24)
    frames, truth = render(scene), true_motion(scene)
    for name in SPELLS:
        found = motions_in(options, scene, spoilt(frames, name))
        doubted = found[:, 4] < 0.5
        wrong = (np.abs(found[:, :4] - truth) > [0.5, 0.1, 0.1, 0.1]).any(axis=1)
        during = doubted[SPELL.start - 1 : SPELL.stop]
        print_line(name, len(during), during.sum(), (wrong & ~doubted).sum(), doubted[SPELL.stop :].sum())


def robot(options: argparse.Namespace) -> None:
    print_header("Video", "Frames", "Doubtful", "Motion", "Correlation", "With a frame's lag", "Of the sums")
    for folder in sorted(DATA.glob("broncho-phantom/run-*")):
        with tempfile.TemporaryDirectory() as scratch:
            table = Path(scratch, "motion.csv")
            video = folder / "00_frameVideo.mp4"
            report = tubula(options, "track", video, "-o", table)
            motion = np.genfromtxt(table, delimiter=",", names=True)
        records = json.loads((folder / "00_episodeData.json").read_text())["frames"].values()
        for ours, theirs in (("advance_mm", "extensionReal_mm"), ("roll_deg", "rotationReal_deg")):
            found, steps = motion[ours][1:], np.diff([record["state"][theirs] for record in records])
            pairs = ((found, steps), (found[1:], steps[:-1]), (found.cumsum(), steps.cumsum()))
            correlations = [f"{np.corrcoef(*pair)[0, 1]:.2f}" for pair in pairs]
            print_line(folder.name, report["frames"], report["doubtful_frames"], f"`{ours}`", *correlations)


def run_parts(parser: argparse.ArgumentParser, *parts: Callable[[argparse.Namespace], None]) -> None:
    parser.add_argument("--only", choices=[part.__name__ for part in parts])
    options = parser.parse_args()
    for part in parts:
        if options.only in (None, part.__name__):
            part(options)


if __name__ == "__main__":
    run_parts(parser_for(__doc__), cylinders, spells, robot)
