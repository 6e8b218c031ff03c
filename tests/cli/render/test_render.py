"""The pictures of `render`, measured as a viewer would measure them."""

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

ORIGIN = np.array([-70.0, 35.0, 210.0])
SMALL = ("--size", 128)


def write(name, value, size=(48, 48, 48), spacing=(1, 1, 1), direction=(1, 0, 0, 0, 1, 0, 0, 0, 1)):
    """A volume of `value(x, y, z)`, in mm along L, P and S from its middle. Returns that middle."""
    steps = np.reshape(direction, (3, 3)) * spacing
    index = np.moveaxis(np.indices(size[::-1])[::-1], 0, -1) - (np.array(size) - 1) / 2
    values = value(*np.moveaxis(index @ steps.T, -1, 0))
    image = sitk.GetImageFromArray(values.astype(np.uint8 if values.dtype == bool else np.float32))
    image.SetSpacing(spacing)
    image.SetOrigin(ORIGIN)
    image.SetDirection(direction)
    sitk.WriteImage(image, name)
    return ORIGIN + steps @ (np.array(size) - 1) / 2


def ball(centre, radius):
    def value(x, y, z):
        distance = np.sqrt((x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2)
        return 500 * np.clip((radius - distance) / 4 + 0.5, 0, 1)

    return value


def picture(name="out.png"):
    return np.array(Image.open(name)).astype(int)


def to_pixel(report, point):
    camera = report["cameras"][0]
    offset = (point - np.array(camera["position"])) / report["pixel_size"]
    return np.array([offset @ camera["right"], offset @ camera["down"]]) + (np.array(report["size"]) - 1) / 2


def centre_of(pixels):
    return np.argwhere(pixels).mean(axis=0)[::-1]


def joined(point):
    return ",".join(map(str, point))


@pytest.mark.parametrize(
    ("mode", "options", "least"),
    [
        ("mip", ["--window=0,500"], 127),
        ("slices", ["--window=0,500"], 127),
        ("surface", ["--level=250"], 10),
        ("walls", ["--level=250", "--graph=empty.json"], 10),
        ("volume", ["--window=240,300"], 10),
    ],
)
def test_thick_slices_keep_a_ball_round(tubula, tmp_path, mode, options, least):
    graph = '{"format":"tubula-graph","version":1,"space":"LPS","units":"mm","nodes":[],"branches":[]}'
    (tmp_path / "empty.json").write_text(graph)
    write("ball.nrrd", ball((0, 0, 0), 15), (100, 100, 11), (0.4, 0.4, 4))
    report = tubula(
        "render", "ball.nrrd", "out.png", "--mode", mode, "--view=left", "--bare", *SMALL, *options
    )
    extent = np.ptp(np.argwhere(picture()[..., 0] > least), axis=0) + 1
    assert extent * report["pixel_size"] == pytest.approx([30, 30], abs=1.6)


@pytest.mark.parametrize(
    ("view", "right", "down"),
    [
        ("anterior", 12, -4),
        ("posterior", -12, -4),
        ("left", -8, -4),
        ("right", 8, -4),
        ("axial", 12, -8),
        ("superior", -12, -8),
    ],
)
def test_views_are_anatomical_whatever_the_voxel_order(tubula, view, right, down):
    middle = write("blob.nii", ball((12, -8, 4), 4), direction=(0, -1, 0, 0, 0, 1, -1, 0, 0))
    report = tubula("render", "blob.nii", "out.png", "--view", view, "--bare", *SMALL)
    seen = centre_of(picture()[..., 0] > 127)
    assert (seen - 63.5) * report["pixel_size"] == pytest.approx([right, down], abs=0.3)
    assert seen == pytest.approx(to_pixel(report, middle + np.array([12, -8, 4])), abs=0.5)


def test_scale_bar_and_letters(tubula):
    write("blob.nii", ball((0, 0, 0), 4))
    report = tubula("render", "blob.nii", "front.png", "--size", 512)
    tubula("render", "blob.nii", "back.png", "--size", 512, "--view", "posterior")
    front, back = (picture(name) @ [1, 0, -1] > 60 for name in ("front.png", "back.png"))
    assert front[480:, 300:].sum(axis=1).max() * report["pixel_size"] == pytest.approx(10, abs=0.3)
    # R has more ink than L, and they change places.
    assert front[240:270, :30].sum() > 1.4 * front[240:270, -30:].sum() > 0
    assert back[240:270, -30:].sum() > 1.4 * back[240:270, :30].sum() > 0


def test_a_mask_on_another_grid_is_outlined_where_it_lies(tubula):
    middle = write("blob.nii", ball((12, -8, 4), 7))
    write("mask.nii", lambda x, y, z: ball((12, -8, 4), 7)(x, y, z) > 250, (95, 95, 95), (0.5, 0.5, 0.5))
    report = tubula(
        "render", "blob.nii", "out.png", "--mask", "mask.nii", "--view", "axial", "--bare", *SMALL
    )
    outline = np.argwhere(picture() @ [-1, 1, 0] > 100)[:, ::-1]
    radii = np.linalg.norm(outline - to_pixel(report, middle + np.array([12, -8, 4])), axis=1)
    assert report["mode"] == "slices"
    assert len(radii) > 80
    assert radii * report["pixel_size"] == pytest.approx(7, abs=0.7)


def test_before_and_after_share_camera_and_window(tubula):
    write("before.nii", ball((0, 0, 0), 12))
    write("after.nii", lambda x, y, z: 0.8 * ball((0, 0, 0), 6)(x, y, z))
    report = tubula(
        "render", "before.nii", "out.png", "--compare", "after.nii", "--window=0,500", "--bare", *SMALL
    )
    before, after = picture()[:, :128, 0], picture()[:, -128:, 0]
    assert report["size"] == [260, 128]
    assert (before.max(), after.max()) == (255, 204)
    assert (before > 127).sum() / (after > 102).sum() == pytest.approx(4, rel=0.06)
    write("after.nii", lambda x, y, z: 0.8 * ball((0, 0, 0), 12)(x, y, z))
    write("small.nii", lambda x, y, z: ball((0, 0, 0), 12)(x, y, z) / 600)
    for other, is_shared in (("after.nii", True), ("small.nii", False)):
        windows = tubula("render", "before.nii", "out.png", "--compare", other, "--force", *SMALL)["windows"]
        assert (windows[0] == windows[1]) == is_shared


def test_walls_have_white_centerlines_inside(tubula):
    middle = write("tube.nii", lambda x, y, z: (np.hypot(x - 6, y) < 4) & (abs(z) < 18))
    report = tubula("render", "tube.nii", "out.png", "--mode", "walls", "--bare", "--size", 256)
    row = picture()[128]
    axis = to_pixel(report, middle + np.array([6, 0, 0]))[0]
    assert row[:, 2].argmax() == pytest.approx(axis, abs=1.5)
    assert row[:, 2].max() > 130
    red, green, _ = row[round(axis + 2 / report["pixel_size"])]
    assert red > 3 * green > 0


@pytest.mark.parametrize(("lumen", "wall"), [(-1000, 40), (400, 40), (True, False), (False, True)])
def test_inside_finds_the_wall_and_looks_along_the_lumen(tubula, lumen, wall):
    middle = write("tube.nii", lambda x, y, z: np.where((np.hypot(x, z) < 6) & (abs(y) < 21), lumen, wall))
    eye = middle + np.array([0, -15, 0])
    report = tubula(
        "render", "tube.nii", "out.png", "--mode", "inside", f"--at={joined(eye)}", "--bare", *SMALL
    )
    assert report["windows"][0][0] == pytest.approx((lumen + wall) / 2)
    assert report["cameras"][0]["ahead"][1] > 0.97
    assert 0 < picture()[64, 64].sum() < picture()[4, 4].sum() / 2


def test_a_photograph_keeps_its_colours_and_shape(tubula):
    photograph = np.random.default_rng(1).integers(0, 256, (40, 64, 3), np.uint8)
    Image.fromarray(photograph).save("photo.png")
    report = tubula("render", "photo.png", "out.png", "--size", 64, "--bare")
    assert (report["units"], report["pixel_size"]) == ("px", 1)
    assert np.array_equal(picture(), photograph)
    assert "2D" in tubula.fails(2, "render", "photo.png", "other.png", "--mode", "volume")


@pytest.mark.parametrize("mode", ["mip", "volume", "surface", "slices", "walls"])
@pytest.mark.parametrize("value", [0, -3.5])
def test_a_constant_volume_is_no_error(tubula, mode, value):
    write("flat.nii", lambda x, y, z: 0 * x + value, (9, 8, 7))
    tubula("render", "flat.nii", "out.png", "--mode", mode, "--bare", "--size", 16)
    assert picture().max() == 0


def test_threads_and_memory_budget_do_not_change_the_picture(tubula):
    write("blob.nii", ball((3, 2, 1), 20), (96, 96, 64))
    for name, options in (
        ("a.png", ["--threads=1"]),
        ("b.png", ["--threads=3", "--max-memory=1M", "--device=cpu"]),
    ):
        tubula("render", "blob.nii", name, "--mode=volume", "--turn=30,10", *SMALL, *options)
    assert np.array_equal(picture("a.png"), picture("b.png"))


@pytest.mark.parametrize(
    ("status", "options", "words"),
    [
        (2, ["--window=5,5"], "--window"),
        (2, ["--view=top"], "superior"),
        (2, ["--level=3"], "--level does not apply to --mode mip"),
        (2, ["--mode=slices", "--at=1,2"], "X,Y,Z"),
        (3, ["--mode=slices", "--at=0,0,0"], "outside the image"),
        (3, ["--mode=inside", "--at=-68,37,212"], "not in a lumen"),
        (3, ["--compare=missing.nii"], "missing.nii"),
    ],
)
def test_errors_name_their_cause(tubula, status, options, words):
    write("blob.nii", ball((0, 0, 0), 4))
    assert words in tubula.fails(status, "render", "blob.nii", "out.png", *options)


def test_a_mask_or_graph_from_elsewhere_is_refused(tubula):
    write("rod.mha", lambda x, y, z: x**2 + y**2 < 9, size=(16, 16, 24))
    tubula("graph", "rod.mha", "-o", "rod")
    moved = sitk.ReadImage("rod.mha")
    moved.SetOrigin(ORIGIN + 100)
    sitk.WriteImage(moved, "moved.mha")
    for option in ("--mask=rod.mha", "--graph=rod/graph.json"):
        tubula("render", "rod.mha", "own.png", option, *SMALL, "--force")
        assert "lies outside the image" in tubula.fails(3, "render", "moved.mha", "out.png", option)
