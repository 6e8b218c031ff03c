"""What happens while work is under way. A gate holds the stage back, so that nothing depends on timing."""

import threading

import numpy as np
import pytest

import tubula

from . import fork


class Gate:
    """Stands before a stage, and notes its calls."""

    def __init__(self, monkeypatch, name):
        self.opened = threading.Event()
        self.calls = []
        self.finished = 0
        stage = getattr(tubula, name)

        def held_back(image, **options):
            assert threading.current_thread() is not threading.main_thread()
            self.calls.append(options)
            assert self.opened.wait(120)
            result = stage(image, **options)
            self.finished += 1
            return result

        monkeypatch.setattr(tubula, name, held_back)


@pytest.fixture
def diffusing(user, scan, monkeypatch):
    gate = Gate(monkeypatch, "ved")
    user.open(scan)
    user.tab("VED")
    user.press("Preview")
    user.until(lambda: gate.calls)
    yield gate
    gate.opened.set()


def test_of_many_slider_moves_the_last_is_computed_and_stays(user, scan, monkeypatch):
    gate = Gate(monkeypatch, "grow")
    user.open(scan)
    user.tab("Grow")
    user.press("Click seeds")
    user.go_to(fork.on_screen(fork.CENTRE))
    user.click(fork.on_screen(fork.CENTRE))
    user.until(lambda: gate.calls)
    for k in (0.9, 0.2, 0.7):
        user.type("k value", k)
    gate.opened.set()
    user.wait()
    assert [call["k"] for call in gate.calls] == [0.5, 0.7]
    monkeypatch.undo()
    expected = tubula.grow(scan, seeds=gate.calls[-1]["seeds"], k=0.7)
    assert np.count_nonzero(user.layers["Region"].data) == expected.info["voxels"]


def test_a_new_box_cancels_the_work_on_the_old_one(user, diffusing):
    user.find("Box x").setValue((10, 30))
    diffusing.opened.set()
    user.wait()
    assert (len(diffusing.calls), diffusing.finished) == (2, 1)
    assert user.layers["VED"].data.shape[2] == 20


def test_stop_cancels_and_the_tool_works_again(user, diffusing):
    user.press("Stop")
    diffusing.opened.set()
    assert user.status == "Stopped."
    assert diffusing.finished == 0
    user.press("Preview")
    user.wait()
    assert "VED" in user.layers


def test_the_scan_may_be_deleted_meanwhile(user, diffusing):
    user.layers.clear()
    user.pause()
    diffusing.opened.set()
    user.wait()
    assert len(user.layers) == 0
    user.press("Preview")
    assert user.status == "Error: open a scan first"


def test_the_panel_may_be_closed_meanwhile(user, diffusing):
    from .user import workers

    callbacks = len(user.viewer.mouse_drag_callbacks)
    user.close_panel()
    diffusing.opened.set()
    user.until(lambda: not workers())
    assert diffusing.finished == 0
    assert len(user.layers) == 1
    assert len(user.viewer.mouse_drag_callbacks) == callbacks - 1
    user.open_panel()
    assert user.find("Scan").currentText() == "fork.nrrd"
