"""Fixtures for tests that drive the program."""

import json
import os
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TUBULA_PROGRAM", CHECKOUT / "build/bin/tubula")).resolve()


class Program:
    """Runs tubula in one folder."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace", **options}
        return subprocess.run([PROGRAM, *map(str, arguments)], cwd=self.folder, check=False, **options)

    def start(self, *arguments, **options):
        """A run that goes on in the background."""
        return subprocess.Popen([PROGRAM, *map(str, arguments)], cwd=self.folder, **options)

    def __call__(self, *arguments):
        """The report of a run that must succeed."""
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def fails(self, status, *arguments, **options):
        """The message of a run that must fail cleanly: one line, no report, and no file made or removed."""
        before = set(self.folder.rglob("*"))
        done = self.run(*arguments, "--json", "--quiet", **options)
        assert done.returncode == status, done.stderr
        assert done.stdout == ""
        assert done.stderr.startswith("tubula: error: ")
        assert done.stderr.count("\n") == 1
        assert set(self.folder.rglob("*")) == before
        return done.stderr


@pytest.fixture
def tubula(tmp_path, monkeypatch):
    """The program, in an empty folder that is also the test's working folder."""
    monkeypatch.chdir(tmp_path)
    return Program(tmp_path)


@pytest.fixture
def data():
    """Finds a file of the real test data, or skips the test."""

    def find(name):
        for root in filter(None, [os.environ.get("TUBULA_DATA"), CHECKOUT.parent / "shared/data"]):
            if (Path(root) / name).exists():
                return Path(root) / name
        pytest.skip(f"no {name}; set TUBULA_DATA")

    return find
