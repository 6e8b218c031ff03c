"""Scans and results appear where they belong."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import tubula

from . import fork


@pytest.mark.parametrize("direction", [np.eye(3), np.diag([-1, -1, 1]), np.diag([1, -1, 1]), fork.SAGITTAL])
def test_the_world_is_the_patient_frame_however_the_file_stores_it(display, tmp_path, direction):
    from tubula.view._reader import get_reader

    path = str(tmp_path / "scan.nii.gz")
    tubula.write(fork.scan(direction), path)
    [(voxels, options, kind)] = get_reader(path)(path)
    places = (np.argwhere(voxels > 170) * options["scale"] + options["translate"])[:, ::-1]
    assert (kind, options["units"]) == ("image", ("mm",) * 3)
    assert len(places) > 1000
    assert fork.distance(places).max() < fork.RADIUS + 0.1


def test_an_oblique_scan_is_shown_as_a_radiologist_expects(user, scan):
    [layer] = user.viewer.open(scan, plugin="tubula")
    assert fork.distance(fork.in_patient(layer, np.argwhere(layer.data > 170))).max() < fork.RADIUS + 0.1
    left, right, foot, back = map(fork.on_screen, (fork.LEFT_TIP, fork.RIGHT_TIP, fork.FOOT, fork.ROD[0]))
    user.press("Axial")
    user.go_to(left)
    assert user.shows(left, (255, 255, 255))
    assert user.shows(foot, (0, 0, 0))
    assert user.pixel(left).x() > user.pixel(right).x()
    assert user.pixel(back).y() > user.pixel(left).y()
    user.press("Sagittal")
    assert user.pixel(back).x() > user.pixel(left).x()
    assert user.pixel(foot).y() > user.pixel(left).y()
    user.press("Coronal")
    user.press("3D")
    assert user.pixel(left).x() > user.pixel(right).x()
    assert user.pixel(foot).y() > user.pixel(left).y()
    assert user.viewer.scene.camera.view_direction == pytest.approx((1, 0, 0), abs=1e-6)  # Front to back.


def test_a_photograph_keeps_its_colours_and_is_measured_in_pixels(user):
    picture = np.full((90, 120, 3), (200, 120, 40), np.uint8)
    picture[42:48, 10:110] = (120, 40, 20)
    tubula.write(picture, "photo.png")
    user.open(Path("photo.png"))
    assert user.shows((20, 60), (200, 120, 40))
    user.press("Draw box")
    user.drag((25, 30), (70, 115))
    user.tab("Analyze")
    user.press("Dark vessels")
    user.press("Analyze")
    assert user.status.startswith("1 branch,")
    assert " px " in user.status
    user.answer_dialog("Save…", "cropped")
    user.open(Path("cropped"))
    mask = user.layers["cropped: Vessels"]
    assert np.argwhere(mask.data)[:, 0].mean() + mask.translate[0] == pytest.approx(44.5, abs=0.5)
    user.tab("Ridges")
    user.press("Show in 3D")
    assert user.status == "1 branch"
    for lines in (user.layers[name] for name in ("Centerlines", "cropped: Centerlines", "Ridges")):
        assert lines.data[:, 0, 0] * lines.scale[0] + lines.translate[0] == pytest.approx(44.5, abs=0.5)


def test_a_result_folder_lies_on_its_scan_and_fills_the_table(user, scan):
    tubula.analyze(scan).save("result")
    user.open(scan)
    user.viewer.open("result", plugin="tubula")
    lines, mask = user.layers["result: Centerlines"], user.layers["result: Vessels"]
    assert fork.distance(fork.in_patient(lines, lines.data[:, 0])).max() < 1
    assert fork.distance(fork.in_patient(mask, np.argwhere(mask.data))).max() < fork.RADIUS + 0.8
    user.tab("Analyze")
    assert user.find("Branches").model().rowCount() == 4
    user.layers.remove(lines)
    assert user.find("Branches").model().rowCount() == 0


def test_a_stack_of_slices_takes_the_typed_spacing(user):
    Path("stack").mkdir()
    for number in range(5):
        tubula.write(np.full((8, 9), number, np.uint8), f"stack/s{number}.png")
    user.type("Spacing", "0.5,oops")
    user.open(Path("stack"))
    assert user.status.startswith("Error: the spacing must be")
    user.type("Spacing", "0.5,0.6,2")
    user.open(Path("stack"))
    assert user.layers["stack"].scale.tolist() == [2, 0.6, 0.5]


def test_a_tilted_dicom_folder_opens_with_its_notice(user, data):
    user.open(data / "dicom-tilt-uneven")
    assert "Warning:" in user.status
    assert "tilt" in user.status.split("Warning:")[1]
    assert user.layers[0].ndim == 3


def test_a_broken_file_is_an_error_in_plain_text_and_the_next_opens(user, scan):
    from qtpy.QtCore import Qt

    broken = Path("<h1>a&amp;b.nii")
    broken.write_text("no scan")
    user.open(broken)
    assert user.status.startswith("Error: ")
    assert broken.name in user.status
    assert user.find("Status").textFormat() == Qt.TextFormat.PlainText
    user.open(Path(shutil.copy(scan, "<i>fork.nrrd")))
    assert user.status == "Opened <i>fork.nrrd"
    assert user.find("Scan").currentText() == "<i>fork.nrrd"


def test_the_reader_leaves_other_files_to_other_plugins(viewer, tmp_path, scan):
    import npe2

    from tubula.view._reader import get_reader

    def offered(name):
        readers = npe2.PluginManager.instance().iter_compatible_readers([name])
        return any(reader.plugin_name == "tubula" for reader in readers)

    assert all(map(offered, ["a.nii.gz", "a.b/SCAN.NII", "result/graph.json", "a.ppm"]))
    assert not any(map(offered, ["points.csv", "a.npy"]))
    (tmp_path / "zarr.json").write_text("{}")
    for path in (tmp_path, tmp_path / "absent.nii", [str(scan)]):
        assert get_reader(path) is None


def test_a_mask_is_laid_over_its_scan_and_another_scan_takes_over(user, scan):
    tubula.write(tubula.grow(scan, seeds=fork.CENTRE), "mask.nii.gz")
    tubula.write(fork.scan(np.eye(3)), "other.nrrd")
    user.open(scan)
    user.open(Path("mask.nii.gz"))
    assert type(user.layers["mask.nii.gz"]).__name__ == "Labels"
    assert user.find("Scan").currentText() == "fork.nrrd"
    user.open(Path("other.nrrd"))
    assert user.find("Scan").currentText() == "other.nrrd"


@pytest.mark.filterwarnings("ignore:Inconsistent units")
def test_blank_images_of_two_and_three_axes_may_be_open_together(user):
    for name, shape in (("volume.nrrd", (12, 12, 12)), ("picture.png", (12, 12))):
        tubula.write(np.zeros(shape, np.uint8), name)
        user.open(Path(name))
        assert user.status == f"Opened {name}"
        user.tab("Ridges")
        user.choose("Method", "multiscale")
        user.press("Show in 3D")
        assert user.status.startswith("0 branches")
        assert user.viewer.dims.ndisplay == len(shape)


def test_another_plugins_layer_in_micrometres_is_measured_in_mm(user):
    import dask.array

    voxels = dask.array.from_array(fork.scan(np.eye(3)).array)
    layer = user.viewer.add_image(voxels, scale=(80, 60, 50), translate=(5, 0, 900), units=("um",) * 3)
    user.tab("Analyze")
    user.press("Analyze")
    length = sum(np.linalg.norm(end - start) for start, end in fork.TUBES) / 10
    assert float(user.status.split()[2]) == pytest.approx(length, rel=0.06)
    lines = user.layers["Centerlines"]
    assert np.allclose([lines.scale, lines.translate], [layer.scale, layer.translate])
    assert np.asarray(voxels)[tuple(lines.data[:, 0].round().astype(int).T)].min() > 200

    layer.rotate = 30
    assert "turned or mirrored" in user.find("Scan problem").text()
