"""The disc, arteries and veins, calibres and quality. Real photographs are skipped without the data."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

DISC = "300,280,80"


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def of_six(width, k):
    """Knudtson's equivalent of six equal vessels."""
    return width * k * k * np.sqrt(4 * k * k + 2)


@pytest.fixture
def drawing(tubula):
    """Six arteries 6 pixels wide and six veins of 10 leave the disc. Each vein's tip crosses an artery."""
    rows, columns = np.indices((600, 620))
    places = columns - 300 + 1j * (rows - 280)
    kinds = np.zeros(places.shape, np.uint8)
    for spoke in range(6):
        turned = places * np.exp(-1j * (0.1 + spoke * np.pi / 3))
        kinds[(abs(turned.imag) < 3) & (turned.real > 25) & (turned.real < 270)] |= 1
        turned *= np.exp(-1j * np.pi / 6)
        kinds[(abs(turned.imag) < 5) & (turned.real > 25) & (turned.real < 225)] |= 2
        kinds[(abs(abs(places) - 220) < 5) & (np.angle(turned) > 0) & (np.angle(turned) < 0.75)] |= 2
    Image.fromarray(np.uint8([[0, 0, 0], [255, 0, 0], [0, 0, 255], [0, 255, 0]])[kinds]).save("drawn.png")
    return kinds


def test_a_picture_of_arteries_and_veins_gives_their_calibres(tubula, drawing):
    retina = tubula("graph", "drawn.png", "-o", "out", "--disc", DISC, "--spacing", "0.01")["retina"]
    assert (retina["disc"], retina["disc_diameter"]) == (pytest.approx([300, 280]), pytest.approx(80))
    assert [retina["crae"], retina["crve"]] == pytest.approx([of_six(6, 0.88), of_six(10, 0.95)], rel=0.03)
    assert retina["crve_um"] == pytest.approx(10 * retina["crve"])
    assert retina["crve_dd"] == pytest.approx(retina["crve"] / 80)
    assert retina["artery_density"] == pytest.approx(6 * 6 * 245 / (0.83 * np.pi * 270**2), rel=0.1)
    assert retina["gradable"]
    assert retina["quality"] is None
    labels = np.asarray(Image.open("out/labels.png"))
    assert ((labels > 0) == (drawing > 0)).all()
    assert (labels == drawing)[drawing > 0].mean() > 0.99
    assert (labels == 3)[drawing == 3].mean() > 0.8


def test_a_result_gives_the_same_again_from_its_graph_and_its_labels(tubula, drawing):
    first = tubula("graph", "drawn.png", "-o", "out", "--disc", DISC)["retina"]
    assert tubula("graph", "out/graph.json", "-o", "again")["retina"] == first
    edited = tubula("edit", "out", "-o", "edited", "--split", "400,290")["retina"]
    assert edited["crae"] == pytest.approx(first["crae"], rel=0.002)
    labelled = tubula("graph", "out/labels.png", "-o", "labelled", "--disc", DISC)
    assert labelled["retina"]["avr"] == pytest.approx(first["avr"], rel=0.01)
    assert labelled["branches"] == 12


def test_a_missing_calibre_is_explained(tubula, drawing):
    colours = np.array(Image.open("drawn.png"))
    colours[:, :380][drawing[:, :380] == 1] = 0
    Image.fromarray(colours).save("few.png")
    summary = tubula("graph", "few.png", "-o", "out", "--disc", DISC)
    assert summary["retina"]["crae"] is None
    assert summary["retina"]["crve"] == pytest.approx(of_six(10, 0.95), rel=0.03)
    assert "fewer than three" in summary["warnings"][-1]


def test_the_disc_is_corrected_in_a_saved_graph(tubula, drawing):
    first = tubula("graph", "drawn.png", "-o", "out", "--disc", "900,280,400")
    assert "zone B" in first["warnings"][-1]
    second = tubula("graph", "out/graph.json", "-o", "again", "--disc", DISC)
    assert second["warnings"] == []
    assert second["retina"]["crae"] == pytest.approx(of_six(6, 0.88), rel=0.03)
    nodes = json.loads(Path("again/graph.json").read_text())["nodes"]
    assert all(
        np.hypot(*np.subtract(nodes[root]["position"], (300, 280))) < 40 for root in second["root_nodes"]
    )


@pytest.mark.parametrize("disc", ["300,280", "300,280,0", "300,280,nan", "5000,280,80"])
def test_a_disc_that_cannot_be_is_refused(tubula, drawing, disc):
    assert "--disc" in tubula.fails(2, "graph", "drawn.png", "-o", "out", "--disc", disc)


def test_a_binary_mask_is_said_to_have_no_arteries(tubula, drawing):
    Image.fromarray(drawing > 0).save("binary.png")
    assert "--mask" in tubula("graph", "binary.png", "-o", "out", "--disc", DISC)["warnings"][-1]


def test_one_disc_is_not_taken_for_a_cohort(tubula, drawing):
    Image.open("drawn.png").save("other.png")
    assert "one picture" in tubula.fails(2, "graph", "drawn.png", "other.png", "-o", "out", "--disc", DISC)


def test_only_its_own_labels_are_replaced(tubula, drawing):
    Path("out").mkdir()
    Path("out/labels.png").write_text("mine")
    assert "labels.png" in tubula.fails(2, "graph", "drawn.png", "-o", "out", "--force")
    Path("out/labels.png").unlink()
    tubula("graph", "drawn.png", "-o", "out")
    Path("out/labels.png").unlink()
    tubula("graph", "drawn.png", "-o", "out", "--resume")
    assert Path("out/labels.png").exists()
    tubula("graph", "out/mask.png", "-o", "plain")
    tubula("graph", "plain/mask.png", "-o", "out", "--force")
    assert not Path("out/labels.png").exists()


def test_a_real_photograph_agrees_with_its_experts(tubula, data):
    summary = tubula("analyze", data("fundus-hrf/images/09_h.jpg"), "-o", "out")
    retina, labels = summary["retina"], np.asarray(Image.open("out/labels.png"))
    red, green, blue = np.moveaxis(
        np.asarray(Image.open(data("fundus-hrf/av/09_h.png")).convert("RGB")) > 127, 2, 0
    )
    truth = (red + 2 * blue) * ~green
    assert (labels == truth)[(truth > 0) & np.isin(labels, (1, 2))].mean() > 0.93
    disc = ",".join(map(str, [*retina["disc"], retina["disc_diameter"]]))
    theirs = tubula("graph", data("fundus-hrf/av/09_h.png"), "-o", "theirs", "--disc", disc)["retina"]
    assert [retina["crae"], retina["crve"]] == pytest.approx([theirs["crae"], theirs["crve"]], rel=0.15)
    assert retina["eye"] == theirs["eye"] == ("right" if retina["fovea"][0] < retina["disc"][0] else "left")
    rooted = sum(float(row["length"]) for row in rows_of("out/branches.csv") if row["generation"])
    assert rooted > 0.8 * summary["total_length"]


def test_the_disc_of_a_real_photograph_is_found_or_said_to_be_missing(tubula, data):
    picture = Image.open(data("fundus-idrid/images/IDRiD_10.jpg"))
    rows, columns = np.nonzero(np.asarray(Image.open(data("fundus-idrid/disc/IDRiD_10.png")).convert("L")))
    diameter = 2 * np.sqrt(len(rows) / np.pi)
    picture.save("eye.png")
    retina = tubula("analyze", "eye.png", "-o", "out")["retina"]
    assert [*retina["disc"], retina["disc_diameter"]] == pytest.approx(
        [columns.mean(), rows.mean(), diameter], abs=0.06 * diameter
    )
    wrong = f"{picture.width - columns.mean()},{rows.mean()},{diameter}"
    tubula("analyze", "eye.png", "-o", "wrong", "--disc", wrong)
    right = f"{columns.mean()},{rows.mean()},{diameter}"
    mended = tubula("graph", "wrong/graph.json", "-o", "mended", "--disc", right)["retina"]
    assert (mended["eye"], mended["gradable"], mended["fovea"]) == (retina["eye"], True, None)
    ImageOps.mirror(picture).save("other.png")
    assert {retina["eye"], tubula("analyze", "other.png", "-o", "other")["retina"]["eye"]} == {
        "left",
        "right",
    }
    ImageDraw.Draw(picture).rectangle(
        (columns.mean() - diameter, 0, columns.mean() + diameter, picture.height), "black"
    )
    picture.save("cut.png")
    summary = tubula("analyze", "cut.png", "-o", "cut", "--preset", "retina")
    assert (summary["retina"]["disc"], summary["retina"]["crae"]) == (None, None)
    assert "--disc" in summary["warnings"][-1]


def test_a_blurred_photograph_has_no_measures_in_the_cohort(tubula, data):
    picture = Image.open(data("fundus-chase/images/01L.jpg"))
    picture.save("sharp.png")
    picture.filter(ImageFilter.GaussianBlur(6)).save("blurred.png")
    tubula("analyze", "sharp.png", "blurred.png", "-o", "study")
    sharp, blurred = rows_of("study/cohort.csv")
    assert (sharp["gradable"], sharp["reason"], sharp["eye"]) == ("1", "", "left")
    assert 0.5 < float(sharp["avr"]) < 0.9
    assert (blurred["status"], blurred["gradable"], blurred["reason"]) == ("done", "0", "it is blurred")
    assert {blurred[name] for name in ("mean_diameter", "density", "crae", "vein_tortuosity")} == {""}
    assert float(blurred["disc_x"]) == pytest.approx(float(sharp["disc_x"]), abs=20)
    assert Path("study/blurred/labels.png").exists()
    table = Path("study/cohort.csv").read_text()
    assert tubula("analyze", "sharp.png", "blurred.png", "-o", "study", "--resume")["skipped"] == 2
    assert Path("study/cohort.csv").read_text() == table


def test_a_mask_of_a_real_photograph_is_parted_too(tubula, data):
    photograph = data("fundus-chase/images/01L.jpg")
    own = tubula("analyze", photograph, "-o", "own")["retina"]
    for mask in ("own/labels.png", data("fundus-chase/vessels/01L.png")):
        given = tubula("analyze", photograph, "-o", "given", "--mask", mask, "--force")["retina"]
        assert given["disc"] == pytest.approx(own["disc"], abs=5)
        assert [given["crae"], given["crve"]] == pytest.approx([own["crae"], own["crve"]], rel=0.1)
