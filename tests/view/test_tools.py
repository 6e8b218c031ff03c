"""Each tool, from the mouse to the picture and the saved file."""

from pathlib import Path

import numpy as np
import pytest

import tubula

from . import fork
from .fork import on_screen

STEM = (fork.CENTRE + fork.FOOT) / 2


@pytest.fixture(autouse=True)
def _opened(user, scan):
    user.open(scan)


def set_voxels(layer):
    return fork.in_patient(layer, np.argwhere(layer.data))


def boxed_part(user, scan):
    """The part of the file that the panel's `--roi` names."""
    corners = [int(index) for index in user.find("Box size").text().split("--roi ")[1].split(",")]
    return tubula.read(scan, roi=[slice(corners[axis], corners[axis + 3]) for axis in (2, 1, 0)])


def draw_box_around_the_stem(user):
    middle = on_screen(STEM)
    for plane, reach in (("Axial", (0, 4, 5)), ("Coronal", (3, 0, 5))):
        user.press(plane)
        user.press("Draw box")
        view = user.viewer.scene.camera.center
        user.drag(middle + reach, middle - reach)
        assert user.viewer.scene.camera.center == pytest.approx(view)


def test_ridges_in_a_drawn_box_follow_the_sliders(user, scan):
    draw_box_around_the_stem(user)
    assert np.allclose(user.layers["Box"].extent.world - on_screen(STEM), [(-3, -4, -5), (3, 4, 5)], atol=0.6)
    part = boxed_part(user, scan)
    user.tab("Ridges")
    user.press("Show in 3D")
    user.wait()
    assert user.viewer.dims.ndisplay == 3
    assert not user.layers["fork.nrrd"].visible

    counts = []
    for slider, share in (("k", 0.35), ("r", 0.1)):
        user.slide(slider, share)
        user.wait()
        k, r, *band = (user.find(name).value() for name in ("k value", "r value", "Band low", "Band high"))
        expected = tubula.ridges(part, classic=True, k=k, r=r, band=band)
        assert user.status == f"{expected.ridge_voxels} ridge voxels of {expected.candidates} candidates"
        shown = set_voxels(user.layers["Ridges"])
        places = part.index_to_world(np.argwhere(expected.mask.array))
        assert np.allclose(np.sort(shown, axis=0), np.sort(places, axis=0), atol=1e-4)
        counts.append(len(shown))
    assert counts[1] > counts[0]
    assert fork.distance(shown).max() < fork.RADIUS + 0.5  # None in the background's noise.
    assert user.shows(on_screen(shown[len(shown) // 2]), (0, 225, 0))

    user.press("Whole scan")
    user.wait()
    assert user.layers["fork.nrrd"].visible
    assert np.count_nonzero(user.layers["Ridges"].data) > counts[1]
    user.choose("Method", "multiscale")
    assert user.status == "4 branches"


def test_a_wrong_band_is_explained(user):
    user.tab("Ridges")
    user.type("Band low", 500)
    assert user.status.startswith("Error: ")
    user.type("Band high", 900)
    assert "the box holds values from" in user.status
    user.press("Auto")
    assert "Warning" not in user.status


def test_a_region_grows_from_clicks_and_follows_the_slider(user, scan):
    user.tab("Grow")
    user.press("Click seeds")
    user.go_to(on_screen(STEM))
    user.click(on_screen(STEM))
    user.wait()
    region = user.layers["Region"]
    first = set_voxels(region)
    assert fork.distance(first, fork.TUBES[:3]).max() < fork.RADIUS + 0.6
    assert np.linalg.norm(first - fork.LEFT_TIP, axis=1).min() < 1
    user.slide("k", 0.8)
    assert int(user.status.split()[0]) == np.count_nonzero(region.data) > len(first)

    user.press("3D")
    user.drag(on_screen(fork.CENTRE), on_screen(fork.CENTRE + 2))  # Turns the volume, and sets no seed.
    assert user.viewer.scene.camera.angles != (0, 0, 0)
    user.click(on_screen(fork.ROD.mean(axis=0)))
    user.wait()
    seeds = fork.in_patient(user.layers["Seeds"], user.layers["Seeds"].data)
    assert np.linalg.norm(seeds - [STEM, fork.ROD.mean(axis=0)], axis=1).max() < 1.2
    user.answer_dialog("Save region…", "region.nrrd")
    saved, expected = (
        tubula.read("region.nrrd"),
        tubula.grow(scan, seeds=seeds, k=user.find("k value").value()),
    )
    assert np.array_equal(saved.array, expected.array)
    assert np.allclose(saved.affine, expected.affine)

    region.paint((2, 2, 2), 1)
    user.answer_dialog("Save region…", "region.nrrd")
    assert tubula.read("region.nrrd").array.sum() == region.data.sum() > expected.array.sum()

    user.press("Undo")
    user.wait()
    assert fork.distance(set_voxels(region), fork.TUBES[3:]).min() > 3
    user.press("Clear")
    user.wait()
    assert [layer.name for layer in user.layers] == ["fork.nrrd"]


def test_ved_is_previewed_in_the_box(user, scan):
    draw_box_around_the_stem(user)
    user.tab("VED")
    user.press("Preview")
    user.wait()
    box, preview = user.layers["Box"], user.layers["VED"]
    assert user.layers.index(preview) > user.layers.index(box)
    assert np.allclose(preview.extent.world, box.extent.world)
    background = fork.distance(fork.in_patient(box, np.moveaxis(np.indices(box.data.shape), 0, -1))) > 4
    noise = preview.data[background].std()
    assert noise < 0.8 * box.data[background].std()
    user.slide("Time", 0.7)
    user.wait()
    assert preview.data[background].std() < 0.6 * noise
    user.layers["fork.nrrd"].contrast_limits = (30, 100)
    assert preview.contrast_limits == [30, 100]
    user.press("Show the original")
    assert not preview.visible

    user.answer_dialog("Save…", "quiet.nrrd")
    expected = tubula.ved(boxed_part(user, scan), diffusion_time=user.find("Time value").value())
    assert np.array_equal(tubula.read("quiet.nrrd").array, expected.array)


def test_branches_are_picked_in_the_table_and_in_the_picture(user):
    from qtpy.QtCore import QPoint, Qt
    from qtpy.QtTest import QTest

    from .user import LEFT, PLAIN

    user.tab("Analyze")
    user.press("Analyze")
    assert user.status.startswith("4 branches")
    table = user.find("Branches")
    header, model = table.horizontalHeader(), table.model()
    QTest.mouseClick(header.viewport(), LEFT, PLAIN, QPoint(header.sectionPosition(1) + 20, 8))
    lengths = [float(model.index(row, 1).data()) for row in range(4)]
    assert lengths == pytest.approx(sorted(np.linalg.norm(b - a) for a, b in fork.TUBES), abs=1)

    QTest.mouseClick(table.viewport(), LEFT, PLAIN, table.visualRect(model.index(3, 1)).center())
    picked = user.layers["Picked"]
    assert fork.distance(fork.in_patient(picked, picked.data[:, 0]), fork.TUBES[3:]).max() < 0.5
    assert user.shows(on_screen(fork.ROD.mean(axis=0)), (255, 255, 0))  # The slice has moved there.

    user.press("Coronal")
    user.press("3D")
    user.press("Click branches")
    user.click(on_screen((fork.CENTRE + fork.RIGHT_TIP) / 2))
    assert [index.row() for index in table.selectionModel().selectedRows()] == [0]
    user.click(on_screen((fork.CENTRE + fork.LEFT_TIP) / 2), Qt.KeyboardModifier.ShiftModifier)
    assert [index.row() for index in table.selectionModel().selectedRows()] == [0, 2]
    user.click(on_screen(fork.CENTRE + np.array([12, 0, 0])))
    assert "Picked" not in user.layers


def test_the_saved_result_is_the_commands_and_replaces_only_on_request(user, scan, monkeypatch):
    from qtpy.QtWidgets import QMessageBox

    user.tab("Analyze")
    user.press("Analyze")
    user.wait()
    user.answer_dialog("Save…", "result")
    tubula.analyze(scan).save("expected")
    graph = Path("result/graph.json")
    assert graph.read_text() == Path("expected/graph.json").read_text()

    graph.write_text("mine")
    for answer, kept in ((QMessageBox.StandardButton.No, True), (QMessageBox.StandardButton.Yes, False)):
        monkeypatch.setattr(QMessageBox, "exec", lambda _, answer=answer: answer)
        user.answer_dialog("Save…", "result")
        assert (graph.read_text() == "mine") == kept
    user.answer_dialog("Save…", "result/graph.json/below")
    assert user.status.startswith("Error: ")


def test_analyze_keeps_to_a_painted_mask_or_to_the_seeds(user):
    layer = user.layers["fork.nrrd"]
    places = fork.in_patient(layer, np.moveaxis(np.indices(layer.data.shape), 0, -1))
    near_the_rod = (fork.distance(places, fork.TUBES[3:]) < 4).astype(np.uint8)
    user.viewer.add_labels(
        near_the_rod, name="organ", scale=layer.scale, translate=layer.translate, units=layer.units
    )
    user.tab("Analyze")
    user.choose("Within", "organ")
    user.press("Analyze")
    assert user.status.startswith("1 branch,")

    user.choose("Within", "everywhere")
    user.press("Only from the seeds")
    user.press("Analyze")
    assert user.status.startswith("Error: the box holds no seed")
    user.tab("Grow")
    user.press("Click seeds")
    user.go_to(on_screen(STEM))
    user.click(on_screen(STEM))
    user.tab("Analyze")
    user.press("Analyze")
    assert user.status.startswith("3 branches")
