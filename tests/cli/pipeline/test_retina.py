"""`analyze` on fundus photographs. Tests on real ones are skipped without the data."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from images import load


def read_mask(path):
    return np.asarray(Image.open(path).convert("L")) > 0


@pytest.fixture
def photograph(tubula):
    picture = Image.new("RGB", (300, 280))
    pen = ImageDraw.Draw(picture)
    pen.ellipse((20, 10, 280, 270), (200, 100, 40))
    pen.line((70, 90, 230, 190), (180, 70, 35), 4)
    pen.line((70, 190, 230, 90), (180, 70, 35), 4)
    picture.save("eye.png")
    return "eye.png"


def test_a_photograph_is_recognised_and_its_settings_repeat_the_run(tubula, photograph):
    tubula("analyze", photograph, "-o", "out", "--spacing", "0.04,0.04")
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["settings"]["preset"] == "retina"
    assert (summary["units"], summary["branches"], summary["crossings"]) == ("mm", 4, 1)
    assert summary["total_length"] == pytest.approx(2 * np.hypot(160, 100) * 0.04, rel=0.03)
    sigmas = ",".join(map(str, summary["settings"]["sigmas"]))
    tubula("analyze", photograph, "-o", "again", "--spacing", "0.04,0.04", "--sigmas", sigmas, "--dark")
    assert (read_mask("again/mask.png") == read_mask("out/mask.png")).all()


def test_the_memory_budget_is_kept(tubula, photograph):
    tubula("analyze", photograph, "-o", "out")
    tubula("analyze", photograph, "-o", "spilled", "--max-memory", "24M")
    assert (read_mask("spilled/mask.png") == read_mask("out/mask.png")).all()
    assert "--max-memory" in tubula.fails(4, "analyze", photograph, "-o", "small", "--max-memory", "10K")


@pytest.mark.parametrize(
    "option",
    ["--denoise", "--floor 3", "--ceiling 9", "--low-contrast 1", "--high-contrast 1", "--sigmas 40"],
)
def test_options_that_do_not_apply_are_refused(tubula, photograph, option):
    assert option.split()[0] in tubula.fails(2, "analyze", photograph, "-o", "out", *option.split())


def test_images_that_cannot_show_a_retina_are_refused(tubula):
    slices = [Image.new("L", (100, 100))] * 3
    slices[0].save("stack.tif", save_all=True, append_images=slices[1:])
    assert "3 slices" in tubula.fails(3, "analyze", "stack.tif", "-o", "out", "--preset", "retina")
    Image.new("RGB", (20, 1)).save("tiny.png")
    assert "field of view" in tubula.fails(3, "analyze", "tiny.png", "-o", "out", "--preset", "retina")


@pytest.mark.parametrize(
    ("name", "labels", "least"),
    [
        ("retina-stare/im0077.tif", "im0077.ah.gif", 0.81),
        ("retina-stare/im0044.ppm", "im0044.ah.ppm", 0.79),
        ("retina-chase/Image_01L.jpg", "Image_01L_1stHO.png", 0.8),
        ("retina-hrf/01_h.jpg", "01_h.tif", 0.8),
    ],
)
def test_real_photographs_agree_with_their_labels(tubula, data, name, labels, least):
    tubula("analyze", data(name), "-o", "out")
    found, truth = read_mask("out/mask.png"), read_mask(data(name).with_name(labels))
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > least


@pytest.mark.parametrize(
    "change",
    [
        lambda picture: picture.convert("L"),
        lambda picture: picture.getchannel("G"),
        lambda picture: picture.point(lambda value: value // 5),
        lambda picture: picture.rotate(30, Image.BICUBIC, expand=True),
        lambda picture: ImageOps.crop(picture, 150),
        lambda picture: picture.crop((0, 0, picture.width, picture.height // 3)),
        lambda picture: ImageOps.expand(picture, 200, "white"),
    ],
)
def test_a_real_photograph_is_recognised_in_disguise(tubula, data, change):
    change(Image.open(data("retina-stare/im0162.ppm"))).save("eye.png")
    assert tubula("analyze", "eye.png", "-o", "out")["settings"]["preset"] == "retina"


@pytest.mark.parametrize(
    "name", ["micro-vesselnn/santos2015_tumor/image.nii.gz", "angio-niivue/CT_AVM.nii.gz"]
)
@pytest.mark.parametrize("colours", [("black", "white"), ("white", "black"), ("black", "red")])
def test_a_projection_of_other_vessels_is_no_photograph(tubula, data, name, colours):
    projection = load(data(name)).max(0).astype(float)
    grey = Image.fromarray(np.uint8(255 * (projection - projection.min()) / np.ptp(projection)))
    ImageOps.colorize(grey, *colours).save("other.png")
    assert tubula("analyze", "other.png", "-o", "out")["settings"]["preset"] != "retina"


def test_a_white_page_around_a_photograph_is_no_vessel(tubula, data):
    picture = Image.open(data("fundus-fives/images/test_18_A.jpg")).reduce(2)
    ImageOps.expand(picture, 128, "white").save("page.bmp")
    tubula("analyze", "page.bmp", "-o", "out")
    mask = read_mask("out/mask.png")
    assert mask.sum() == mask[128:-128, 128:-128].sum() > 0


def test_no_disc_is_made_up_in_a_crop_without_one(tubula, data):
    picture = Image.open(data("fundus-chase/images/03L.jpg"))
    picture.crop((0, 0, picture.width, picture.height // 3)).save("top.bmp")
    retina = tubula("analyze", "top.bmp", "-o", "out")["retina"]
    assert retina["disc"] is None
    assert retina["avr"] is None


def test_enlarging_a_photograph_adds_no_bends_or_narrowings(tubula, data):
    picture = Image.open(data("retina-stare/im0077.ppm"))
    counts = []
    for factor in (1, 2):
        picture.resize((factor * picture.width, factor * picture.height), Image.LANCZOS).save("eye.bmp")
        tubula("analyze", "eye.bmp", "-o", "out", "--force")
        table = np.genfromtxt("out/branches.csv", delimiter=",", names=True)
        counts.append([np.nansum(table["inflections"]), np.sum(table["narrowing"] > 0)])
    np.testing.assert_allclose(counts[1], counts[0], rtol=0.3)


def test_a_mask_that_was_saved_as_jpeg_gets_a_warning(tubula):
    mask = Image.new("L", (64, 64))
    ImageDraw.Draw(mask).line((5, 9, 60, 50), 255, 5)
    mask.save("mask.jpg", quality=90)
    summary = tubula("graph", "mask.jpg", "-o", "out")
    assert summary["branches"] == 1
    assert "wall at 127.5" in summary["warnings"][-1]
