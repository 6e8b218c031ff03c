"""Fixtures for tests of the Python package."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tubula


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def command():
    """Runs the package's own program, and gives its report."""

    def run(*arguments):
        program = Path(tubula.__file__).parent / "bin/tubula"
        done = subprocess.run(
            [program, *map(str, arguments), "--json"], capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def python():
    """Starts another interpreter on some code, with the same package."""

    def start(code, **options):
        environment = {**os.environ, "PYTHONPATH": str(Path(tubula.__file__).parents[1])}
        return subprocess.Popen(
            [sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE, text=True, **options
        )

    return start


@pytest.fixture(scope="session")
def fork():
    """A bright Y of radius 1.5 mm in an int16 volume whose axes differ in length, spacing and direction.

    Its stem passes through the voxel (8, 20, 24).
    """
    spacing = np.array([0.8, 0.6, 0.5])
    place = np.moveaxis(np.indices((32, 40, 48)), 0, -1) * spacing
    middle, *ends = np.array([(15, 20, 24), (3, 20, 24), (27, 12, 10), (27, 28, 38)]) * spacing
    distance = np.inf
    for end in ends:
        along = np.clip((place - middle) @ (end - middle) / np.sum((end - middle) ** 2), 0, 1)
        distance = np.minimum(
            distance, np.linalg.norm(place - middle - along[..., None] * (end - middle), axis=-1)
        )
    values = (
        100
        + 250 / (1 + np.exp((distance - 1.5) / 0.2))
        + np.random.default_rng(0).normal(0, 4, distance.shape)
    )
    array = values.astype(np.int16)
    array.flags.writeable = False
    return tubula.Image(
        array, spacing=spacing, origin=(10, -20, 30), direction=[[0, -1, 0], [1, 0, 0], [0, 0, 1]]
    )


@pytest.fixture(scope="session")
def fork_file(fork, tmp_path_factory):
    path = tmp_path_factory.mktemp("fork") / "fork.nrrd"
    tubula.write(fork, path)
    return path


@pytest.fixture(scope="session")
def analysis(fork):
    return tubula.analyze(fork)
