"""`train` on the CPU."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tubula

from ..docstrings import check_docstring
from .scans import dice, strokes

pytest.importorskip("torch").set_num_threads(1)
from tubula.train import train  # noqa: E402
from tubula.train._examples import example_of  # noqa: E402

MODEL = "mine.safetensors"


def test_classes_are_learned_from_a_partly_labelled_picture_and_name_the_branches():
    image, labels = strokes(0, (160, 320), 16)
    labels[:, 220:] = 255
    training = train([image], [labels], MODEL, minutes=3, unlabelled=255, names={3: "bright", 7: "dark"})
    assert (training.steps, training.left_out) == (180, "a slab of each scan")
    assert training.dice > 0.8
    unseen, truth = strokes(1)
    analysis = tubula.analyze(unseen, model=MODEL)
    assert dice(analysis.mask, truth) > 0.85
    assert {(branch.label, branch.name) for branch in analysis.branches} == {(3, "bright"), (7, "dark")}
    unseen[5, 5:14] = 4000
    padded = tubula.analyze(np.pad(unseen, 40), model=MODEL)
    assert dice(np.asarray(padded.mask)[40:-40, 40:-40], truth) > 0.75
    right = [
        truth[tuple(np.rint(point[1::-1]).astype(int).clip(0, 159))] == branch.label
        for branch in analysis.branches
        for point in branch.points
    ]
    assert np.mean(right) > 0.85


def test_a_volume_is_learned_from_single_slices_and_found_on_another_grid():
    image, labels = strokes(0, (40, 48, 48), 12)
    labels[np.arange(40) % 4 != 0] = 0
    with pytest.warns(tubula.TubulaWarning, match="separate slices"):
        training = train([tubula.Image(image, spacing=0.5)], [labels > 0], MODEL, minutes=1.5)
    assert training.spacing == (0.5, 0.5, 0.5)
    unseen, truth = (array.repeat(2, 2) for array in strokes(1, (32, 32, 32), 4))
    turned = tubula.Image(unseen, spacing=(0.5, 0.5, 0.25), direction=[[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    assert dice(tubula.analyze(turned, model=MODEL).mask, truth) > 0.7


def lopsided(shape=(24, 48, 64)):
    """A tube that no flip or turn maps onto itself."""
    z, y, x = np.indices(shape)
    return (np.hypot(z - 6 - x / 16, y - 10 - x / 8) < 3) & (x < 50)


def under_labels(example):
    return float(example.values[0][example.lumen()].mean())


def test_labels_are_placed_and_read_as_for_analysis():
    mask = lopsided()
    values = (100 + 40 * mask + np.random.default_rng(0).normal(0, 3, mask.shape)).astype(np.float32)
    scan = tubula.Image(values, spacing=1, direction=np.diag([-1, -1, 1]))
    flipped = tubula.Image(mask[:, ::-1, ::-1].copy(), spacing=1, origin=(-63, -47, 0))
    for labels in (mask, np.uint8(255) * mask, tubula.Image(mask), flipped):
        example = example_of(scan, labels, None, 1)
        assert under_labels(example) == pytest.approx(140, abs=1)
        assert np.array_equal(example.lumen(), mask[:, ::-1, ::-1])
        assert example.labels in ([], [1])
    with pytest.raises(tubula.InputError, match="mask 1"):
        example_of(scan, tubula.Image(mask, spacing=1, origin=(200, 200, 200)), None, 1)


def test_a_ct_is_learned_in_hounsfield_units_however_it_is_stored():
    mask = lopsided()
    values = 40 + 260 * mask + np.random.default_rng(0).normal(0, 10, mask.shape)
    values[:, 36:] -= 1040
    stored = np.pad(values + 1024, ((0, 0), (9, 9), (0, 0)), constant_values=-2000).astype(np.int16)
    scan, labels = tubula.Image(stored, spacing=1), np.pad(mask, ((0, 0), (9, 9), (0, 0)))
    example = example_of(scan, labels, None, 1)
    assert example.is_ct
    assert under_labels(example) == pytest.approx(300, abs=30)
    train([scan], [labels], MODEL, minutes=1)
    assert dice(tubula.analyze(scan, model=MODEL).mask, labels) > 0.7
    assert dice(tubula.analyze(values, spacing=1, model=MODEL).mask, mask) > 0.7
    with pytest.warns(tubula.TubulaWarning, match="learned from CT"):
        tubula.analyze(np.abs(2 * values + 3000), spacing=1, model=MODEL)


def test_of_many_scans_whole_ones_are_left_out():
    images, labels = zip(*(strokes(seed, (48, 48), 2) for seed in range(10)), strict=True)
    assert train(images, labels, MODEL, minutes=0.02).left_out == "whole scans"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda image, labels: ([image], []), "one for each"),
        (lambda image, labels: ([image], [labels[1:]]), "shape"),
        (lambda image, labels: ([labels], [image]), "mask 1: "),
        (lambda image, labels: ([image], [labels * 0]), "0 everywhere"),
        (lambda image, labels: ([image], [labels == 0]), "inverted"),
        (lambda image, labels: ([image, tubula.Image(image, spacing=1)], [labels] * 2), "voxel size"),
    ],
)
def test_data_that_cannot_be_learned_from_is_refused(change, cause):
    with pytest.raises(tubula.Error, match=cause):
        train(*change(*strokes(0)), MODEL)
    assert not Path(MODEL).exists()


def test_the_docstring_is_whole_and_its_example_runs():
    check_docstring(train)


def start_command(*options):
    for name, array in zip(("a.nrrd", "a-mask.nrrd"), strokes(0), strict=True):
        Path(name).unlink(missing_ok=True)
        tubula.write(array, name)
    words = ["train", "--images", "a.nrrd", "a.nrrd", "--labels", "a-mask.nrrd", "a-mask.nrrd", "-o", MODEL]
    return subprocess.Popen(
        [Path(tubula.__file__).parent / "bin/tubula", *words, "--threads", "1", *options],
        env=os.environ | {"TUBULA_PYTHON": sys.executable},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_the_command_reports_and_replaces_no_model_unasked(command):
    report, progress = start_command("--minutes", "0.01", "--json").communicate()
    assert json.loads(report)["output"] == MODEL
    assert "training: 100%" in progress
    assert len(command("analyze", "a.nrrd", "-o", "out", "--model", MODEL)["settings"]["model"]) == 8
    again = start_command()
    assert again.communicate()[1].startswith(f"tubula: error: {MODEL} exists already")
    assert again.returncode == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_the_command_keeps_a_model(command, stop):
    run = start_command("--minutes", "60")
    assert "training" in run.stderr.readline()
    run.send_signal(stop)
    assert f"kept {MODEL}" in run.communicate()[1]
    assert run.returncode == 128 + stop
    command("analyze", "a.nrrd", "-o", "out", "--model", MODEL)
