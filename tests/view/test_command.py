"""`tubula view` as a process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tubula

PACKAGES = Path(tubula.__file__).parents[1]

# Closes the window while an analysis runs, which would go on for ever unless it is cancelled.
CLOSE_WHILE_WORKING = """
import sys, threading, time
import napari, tubula
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QPushButton
from tubula.view.__main__ import main

working = threading.Event()
def endless(image, progress, **options):
    print(image.shape, image.spacing, options["threads"])
    working.set()
    while True:
        tubula.ved(image, progress=progress)

def act():
    [button] = [w for w in QApplication.allWidgets() if isinstance(w, QPushButton) and w.text() == "Analyze"]
    button.click()
    assert working.wait(60)
    button.window().close()

run = napari.run
tubula.analyze, napari.run = endless, lambda: (QTimer.singleShot(0, act), run())
sys.exit(main(sys.argv[1:]))
"""


def python(*arguments, **changes):
    environment = {name: value for name, value in (os.environ | changes).items() if value is not None}
    environment["PYTHONPATH"] = os.pathsep.join([changes.get("PYTHONPATH", ""), str(PACKAGES)]).strip(
        os.pathsep
    )
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180, check=False)


def complaint(status, *arguments, **changes):
    done = python("-m", "tubula", "view", *arguments, **changes)
    assert done.returncode == status, done.stderr
    assert done.stderr.startswith("tubula: error: ")
    assert done.stderr.count("\n") == 1
    return done.stderr


def test_without_the_extra_it_says_what_to_install(tmp_path):
    (tmp_path / "napari.py").write_text("raise ModuleNotFoundError('No module named napari')")
    assert "pip install 'tubula[view]'" in complaint(4, PYTHONPATH=str(tmp_path))


def test_without_a_display_it_says_so(display, scan):
    assert "no display" in complaint(4, scan, DISPLAY=None, WAYLAND_DISPLAY=None, QT_QPA_PLATFORM=None)


def test_a_qt_that_cannot_start_does_not_abort(display, scan):
    assert "cannot open a window" in complaint(4, scan, QT_QPA_PLATFORM="absent")


@pytest.mark.parametrize("option", ["--spacing=0", "--max-memory=much"])
def test_a_wrong_option_is_refused_at_once(option):
    complaint(2, option)


def test_an_unusable_scan_opens_no_window(display, tmp_path):
    (tmp_path / "empty.nii").touch()
    assert "empty.nii" in complaint(3, tmp_path / "empty.nii")


def test_closing_the_window_ends_the_work_and_the_process(display, scan):
    done = python("-c", CLOSE_WHILE_WORKING, "--threads=1", "--spacing=1,2,3", "--", scan)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert done.stdout == "(40, 54, 60) (3.0, 2.0, 1.0) 1\n"
