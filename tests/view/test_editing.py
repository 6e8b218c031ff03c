"""Corrections in the Analyze tab."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

import tubula

from . import fork
from .fork import on_screen

STEM = (fork.CENTRE + fork.FOOT) / 2
RIGHT_ARM = (fork.CENTRE + fork.RIGHT_TIP) / 2


def click_on(user: Any, *points: Any) -> None:
    for point in points:
        user.go_to(on_screen(point))
        user.click(on_screen(point))


def test_branches_are_deleted_and_named_and_that_is_undone(user: Any, scan: Path) -> None:
    user.open(scan)
    user.tab("Analyze")
    user.press("Analyze")
    user.wait()
    user.press("Delete")
    assert user.status.startswith("Error: pick a branch")
    lines, mask = user.layers["Centerlines"], user.layers["Vessels"]
    whole = mask.data.copy()

    user.press("Click branches")
    click_on(user, RIGHT_ARM)
    user.press("Delete")
    assert user.status.startswith("2 branches")
    assert np.linalg.norm(fork.in_patient(lines, lines.data[:, 0]) - RIGHT_ARM, axis=1).min() > 3
    assert np.linalg.norm(fork.in_patient(mask, np.argwhere(mask.data)) - RIGHT_ARM, axis=1).min() > 1
    click_on(user, fork.ROD.mean(axis=0))
    user.type("Name", "rod")
    user.wait()
    user.answer_dialog("Save…", "corrected")
    (rod,) = (branch for branch in tubula.load("corrected").branches if branch.name == "rod")
    assert fork.distance(rod.points, fork.TUBES[3:]).max() < 1

    for expected in ("2 branches", "4 branches", "Error: there is nothing to undo"):
        user.press("Undo")
        assert user.status.startswith(expected)
    assert np.array_equal(mask.data, whole)


def test_a_graph_without_a_mask_is_split_joined_and_cut_down_to_a_path(user: Any, scan: Path) -> None:
    from qtpy.QtCore import Qt
    from qtpy.QtTest import QTest

    from .user import LEFT

    tubula.write(tubula.analyze(scan), "moved.json")
    tubula.graph("moved.json").save("alone")
    user.open(Path("alone"))
    user.tab("Analyze")
    user.press("Mark")

    def mark(*points: Any) -> None:
        for point in points:
            user.go_to(point[::-1])
            user.click(point[::-1])

    mark(STEM, RIGHT_ARM)
    user.press("Path")
    count, length = user.status.split(" mm")[0].split(", ")
    assert count == "1 branch"
    assert float(length) == pytest.approx(
        np.linalg.norm([STEM, RIGHT_ARM] - fork.CENTRE, axis=1).sum(), abs=1
    )
    assert "Marks" not in user.layers
    mark(fork.CENTRE)
    user.press("Split")
    assert user.status.startswith("2 branches")
    table = user.find("Branches")
    for number in (0, 1):
        cell = table.visualRect(table.model().index(number, 1)).center()
        QTest.mouseClick(table.viewport(), LEFT, Qt.KeyboardModifier.ControlModifier, cell)
    user.press("Join")
    assert user.status.startswith("1 branch,")
