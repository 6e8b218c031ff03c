"""report.html and a cohort's index.html, in headless Chromium without WebGL."""

import base64
import csv
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from playwright.sync_api import sync_playwright

from browser import Tab
from conftest import Program
from images import OBLIQUE, save

MARKUP = "<img src=x onerror=alert(1)><!--<script>&amp;'\"{{data}} #?%41"
DASH = "\N{EN DASH}"


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium")
    if not program:
        pytest.skip("no chromium; run scripts/install-packages test")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-3d-apis", "--disable-gpu"])


@pytest.fixture(scope="module")
def shared_tab(chromium):
    return Tab(chromium.new_page(viewport={"width": 1100, "height": 640}, offline=True))


@pytest.fixture
def tab(shared_tab):
    """Every test also shows that its pages log no error, and ask for nothing but local files."""
    shared_tab.errors.clear()
    shared_tab.requests.clear()
    yield shared_tab
    assert shared_tab.errors == []
    assert all(url.startswith(("file:", "data:")) for url in shared_tab.requests)


def three_tubes():
    """Along z, at rising x: a short thin tube, a long one that tapers, and a middling one."""
    z, y, x = np.mgrid[:60, :36, :64]
    tubes = [(10, 10, 2, 20, 40), (30, 24, 5.5 - z / 20, 8, 54), (52, 14, 3, 14, 46)]
    inside = [
        (x - cx) ** 2 + (y - cy) ** 2 + (z - z.clip(low, high)) ** 2 <= r**2 for cx, cy, r, low, high in tubes
    ]
    return np.any(inside, axis=0).astype(np.uint8)


def branches_of(folder):
    with Path(folder, "branches.csv").open() as table:
        return list(csv.DictReader(table))


@pytest.fixture(scope="module")
def tubes(tmp_path_factory):
    """The result folder of the three tubes, and their ids from the patient's right to left."""
    folder = tmp_path_factory.mktemp("tubes")
    save(three_tubes(), folder / "tubes.mha")
    Program(folder)("graph", "tubes.mha", "-o", "out")
    branches = json.loads((folder / "out/graph.json").read_text())["branches"]
    return folder / "out", [branch["id"] for branch in sorted(branches, key=lambda b: b["points"][0][0])]


def test_stands_alone_and_shows_the_results(tab, tubes, tmp_path):
    folder, _ = tubes
    page = tab.open(shutil.copy(folder / "report.html", tmp_path))
    assert [url for url in tab.requests if not url.startswith("data:")] == [page.url]
    assert page.text_content("h1") == "tubes.mha"
    assert "research software" in page.text_content("header")
    assert json.loads((folder / "summary.json").read_text())["tubula"] in page.text_content("#settings")
    names = ["id", "length", "mean_diameter", "min_diameter", "max_diameter", "tortuosity"]
    expected = [[float(branch[name]) for name in names] for branch in branches_of(folder)]
    np.testing.assert_allclose(np.array(tab.rows())[:, :6].astype(float), expected, atol=0.051)
    lengths = page.locator("#histograms svg").nth(1).locator("title").all_text_contents()
    assert sum(int(label.split(": ")[1]) for label in lengths) == 3


def test_table_and_view_are_linked_both_ways(tab, tubes):
    folder, ids = tubes
    page = tab.open(folder / "report.html")
    assert len(tab.marked()) == 0
    places = []
    for branch in ids:
        page.locator("tbody tr").nth(branch).click()
        assert tab.chosen() == branch
        assert page.text_content("#chosen-title") == f"Branch {branch}"
        places.append(tab.marked().mean(axis=0))
    # Seen from the front, the patient's left is to the right.
    assert places[0][0] < places[1][0] < places[2][0]
    assert "L to the right and S at the top" in page.get_attribute("#view", "aria-label")
    for branch, place in zip(ids, places, strict=True):
        tab.click(place)
        assert tab.chosen() == branch
    tab.click((3, 3))
    assert tab.chosen() is None


def test_profile_runs_from_the_root(tab, tubes):
    folder, ids = tubes
    page = tab.open(folder / "report.html")
    page.locator("tbody tr").nth(ids[1]).click()
    box = page.locator("#profile polyline").bounding_box()
    for share, z in [(0.25, 19.5), (0.75, 42.5)]:
        page.mouse.move(box["x"] + share * box["width"], box["y"])
        reading = page.locator("#profile text", has_text="wide at").text_content()
        assert float(reading.split()[0]) == pytest.approx(11 - z / 10, abs=0.5)


def test_sorts_and_keeps_the_choice(tab, tubes):
    folder, (short, long, middling) = tubes
    page = tab.open(folder / "report.html")
    page.locator("tbody tr").nth(middling).click()
    for order in [long, middling, short], [short, middling, long]:
        page.click("th:has-text('Length')")
        assert [int(row[0]) for row in tab.rows()] == order
        assert tab.chosen() == middling
    page.keyboard.press("ArrowDown")
    assert tab.chosen() == long


def test_turns_zooms_and_recolours(tab, tubes):
    folder, ids = tubes
    page = tab.open(folder / "report.html")
    by_diameter = tab.pixels()
    page.select_option("#colour", "tortuosity")
    assert "Tortuosity" in page.text_content("#legend")
    is_yellow = [
        ((image[..., 0] > 150) & (image[..., 2] < 80)).any() for image in (by_diameter, tab.pixels())
    ]
    assert is_yellow == [True, False]

    page.locator("tbody tr").nth(ids[0]).click()
    height = np.ptp(tab.marked()[:, 1])
    page.hover("#view")
    page.mouse.wheel(0, 200)
    assert np.ptp(tab.marked()[:, 1]) < 0.8 * height
    # Pulling the front to the right brings the patient's right side forward.
    box = page.locator("#view").bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 196, box["y"] + box["height"] / 2)
    page.mouse.up()
    dragged = tab.marked()
    assert "A to the right and S at the top" in page.get_attribute("#view", "aria-label")
    assert dragged[:, 0].mean() > box["width"] / 2
    assert tab.chosen() == ids[0]


def assert_chosen_lies_on_bright(tab, selectors):
    for row in range(len(tab.rows())):
        tab.page.locator("tbody tr").nth(row).click()
        lines = [tab.marked(selector) for selector in selectors]
        tab.page.uncheck("#overlay")
        for selector, line in zip(selectors, lines, strict=True):
            assert len(line) > 20
            assert (tab.pixels(selector)[line[:, 1], line[:, 0]] > 120).all(axis=1).mean() > 0.95
        tab.page.check("#overlay")
    tab.click(lines[0][len(lines[0]) // 2], selectors[0])
    assert tab.chosen() == row


def test_centerlines_lie_on_the_projections_of_an_oblique_scan(tubula, tab):
    image = sitk.GetImageFromArray(three_tubes()[:, :, 20:44])
    image.SetSpacing((0.5, 0.6, 0.9))
    image.SetOrigin((-120, 30, 407))
    image.SetDirection(OBLIQUE.ravel())
    sitk.WriteImage(image, "oblique.nrrd")
    tubula("graph", "oblique.nrrd", "-o", "out")
    tab.open("out/report.html")
    views = [f"#mips figure:nth-child({n}) canvas" for n in (1, 2, 3)]
    # In one of them the tube is seen end on, and is marked by a ring around it.
    spreads = {view: np.argwhere(tab.pixels(view).min(axis=2) > 120).std(axis=0) for view in views}
    views.sort(key=lambda view: spreads[view].max() / spreads[view].min())
    assert_chosen_lies_on_bright(tab, views[1:])


def test_a_picture_is_shown_under_its_branches(tubula, tab):
    picture = three_tubes().max(axis=1) * 150 + np.random.default_rng(0).normal(30, 3, (60, 64))
    save(picture.astype(np.uint8), "flat.png")
    assert tubula("analyze", "flat.png", "-o", "out")["branches"] == 3
    page = tab.open("out/report.html")
    assert page.is_hidden("#projections")
    assert "angio" in page.text_content("#settings")
    assert "Diameter (px)" in page.text_content("#legend")
    assert_chosen_lies_on_bright(tab, ["#view"])


def test_a_long_table_reaches_every_branch(tubula, tab):
    lines = np.arange(260) % 12 < 3
    save((lines[:, None] | lines).astype(np.uint8), "grid.png")
    count = tubula("graph", "grid.png", "-o", "out")["branches"]
    page = tab.open("out/report.html")
    assert len(tab.rows()) < count / 2
    page.eval_on_selector("#scroller", "list => { list.scrollTop = list.scrollHeight; }")
    page.click(f'tr[data-row="{count - 1}"]')
    assert page.text_content("#chosen-title") == f"Branch {count - 1}"
    drawn = np.argwhere(np.ptp(tab.pixels(), axis=2) > 60)[:, ::-1]
    tab.click(drawn[len(drawn) // 2])
    assert 0.3 * count < tab.chosen() < 0.7 * count
    row, table = (
        page.locator('tr[aria-selected="true"]').bounding_box(),
        page.locator("#scroller").bounding_box(),
    )
    assert table["y"] < row["y"] <= table["y"] + table["height"] - row["height"] + 1


def test_an_empty_graph_has_its_warning(tubula, tab):
    save(np.zeros((8, 8, 8), np.uint8), "empty.mha")
    (warning,) = tubula("graph", "empty.mha", "-o", "out")["warnings"]
    page = tab.open("out/report.html")
    assert warning in page.inner_text("#warnings").lower()
    page.select_option("#colour", "tortuosity")
    page.click("th:has-text('Length')")
    tab.click((50, 50))
    page.keyboard.press("ArrowLeft")
    assert len(tab.marked()) == 0
    assert tab.rows() == []
    assert not any(word in page.inner_text("body") for word in ("NaN", "undefined", "null"))


def test_a_cohort_has_an_index_and_names_stay_text(tubula, tab):
    # A name cannot hold a slash, so it takes a folder to spell the end of a script.
    Path("<").mkdir()
    name = b"script>" + MARKUP.encode() + b"\xff.mha"
    save(three_tubes(), "good.mha")
    odd = Path("good.mha").rename(Path("<", os.fsdecode(name)))
    Path("</script>bad.mha").write_text("no image")
    assert tubula.run("graph", odd, "</script>bad.mha", "-o", "out").returncode == 3
    assert all("\ufffd" in path.read_text("utf-8") for path in Path("out").rglob("*.html"))

    page = tab.open("out/index.html")
    done, failed = tab.rows()
    assert MARKUP in done[1]
    assert done[2:4] == ["done", "3"]
    assert failed[2] == "failed"
    assert "</script>bad.mha" in failed[-1]
    assert page.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 600
    page.click("td:nth-child(2) a")
    page.wait_for_load_state()
    assert page.text_content("h1") == name.decode(errors="replace")
    assert page.locator("img").count() == 0
    assert len(tab.rows()) == 3


def test_holds_nothing_of_the_header_or_the_path(tubula):
    image = sitk.GetImageFromArray(three_tubes().max(axis=1) * np.int16(300))
    secrets = {
        "0010|0010": "Roe^Jane",
        "0010|0020": "ID-77123",
        "0010|0030": "19510412",
        "0008|0080": "St-Elsewhere",
    }
    for tag, value in secrets.items():
        image.SetMetaData(tag, value)
    Path("ward-9").mkdir()
    sitk.WriteImage(image, "ward-9/slice.dcm")
    assert b"Roe^Jane" in Path("ward-9/slice.dcm").read_bytes()
    tubula("analyze", "ward-9/slice.dcm", "-o", "out")
    text = Path("out/report.html").read_text()
    assert not any(secret in text for secret in [*secrets.values(), "ward-9"])


def test_no_report_leaves_none_of_an_earlier_run(tubula):
    for name in "ab":
        save(three_tubes().max(axis=1), f"{name}.png")
    cohort = ["graph", "a.png", "b.png", "-o", "out"]

    def pages():
        return sorted(str(path) for path in Path("out").rglob("*.html"))

    tubula(*cohort)
    every = ["out/a/report.html", "out/b/report.html", "out/index.html"]
    assert pages() == every
    tubula(*cohort, "--no-report", "--force")
    assert pages() == []
    assert tubula(*cohort, "--no-report", "--resume")["skipped"] == 2
    assert tubula(*cohort, "--resume")["computed"] == 2
    assert pages() == every
    tubula("ridges", "a.png", "-o", "out/a", "--force", "--no-report")
    tubula("trace", "b.png", "-o", "out/b", "--force", "--no-report", "--seed-voxel", "52,30")
    assert pages() == ["out/index.html"]


def test_a_tree_is_not_first_seen_on_edge_nor_a_histogram_ruled_by_one_branch(tab, tubula):
    mask = np.zeros((9, 200, 130), np.uint8)
    for tube in range(12):
        mask[3:6, 5 : 195 if tube == 0 else 15 + tube, 5 + 10 * tube : 8 + 10 * tube] = 1
    save(mask, "slab.mha")
    tubula("graph", "slab.mha", "-o", "out")
    page = tab.open("out/report.html")
    page.locator("tbody tr").nth(int(np.argmax([float(b["length"]) for b in branches_of("out")]))).click()
    assert np.ptp(tab.marked(), axis=0).max() > 200
    bars = page.locator("#histograms svg").nth(1).locator("title").all_text_contents()
    assert bars[-1].endswith("and above: 1")


def with_data(report, target, change):
    """A copy of a report, after `change` has worked on its data."""
    before, rest = Path(report).read_text().split('type="application/json">')
    text, after = rest.split("</script>", 1)
    data = json.loads(text)
    change(data)
    text = json.dumps(data).replace("<", "\\u003c")
    target.write_text(f'{before}type="application/json">{text}</script>{after}')
    return target


def packed(values):
    return base64.b64encode(np.float32(values).tobytes()).decode()


def test_labels_colour_the_tree_and_names_stay_text(tab, tubes, tmp_path):
    folder, ids = tubes

    def label(data):
        data["groups"] = [
            {"label": 3, "name": MARKUP, "colour": [0, 200, 0]},
            {"label": 8, "name": "", "colour": [0, 0, 250]},
        ]
        data["measures"]["group"] = packed([{ids[0]: 0, ids[2]: 1}.get(branch, -1) for branch in range(3)])
        data["measures"]["generation"] = packed([np.nan] * 3)

    page = tab.open(with_data(folder / "report.html", tmp_path / "labels.html", label))
    assert page.locator("#legend li").all_text_contents() == [MARKUP, "label 8", "no label"]
    assert [tab.rows()[branch][1:3] for branch in ids] == [["3", MARKUP], [DASH, DASH], ["8", DASH]]
    assert [row[-1] for row in tab.rows()] == [DASH] * 3
    for view in "#view", "#mips figure:nth-child(2) canvas":
        red, green, blue = np.moveaxis(tab.pixels(view), 2, 0)
        assert np.argwhere(green > red + 90)[:, 1].max() < np.argwhere(blue > red + 90)[:, 1].min()
    page.click("th:has-text('Label')")
    assert [int(row[0]) for row in tab.rows()] == [ids[0], ids[2], ids[1]]
    page.locator("tbody tr").first.click()
    assert page.text_content("#chosen-title") == f"Branch {ids[0]}, label 3, {MARKUP}"
    assert page.locator("img").count() == 0
    page.select_option("#colour", "diameter")
    assert "Diameter" in page.text_content("#legend")


@pytest.fixture(scope="module")
def stenosis(tmp_path_factory):
    """The report of a tube along z that is 12 mm wide, and 4 mm at z = 50."""
    folder = tmp_path_factory.mktemp("stenosis")
    z, y, x = np.mgrid[:140, :32, :32]
    radius = 6 - 4 * np.exp(-(((z - 50) / 6) ** 2))
    inside = (x - 15.5) ** 2 + (y - 15.5) ** 2 + (z - z.clip(10, 130)) ** 2 <= radius**2
    save(inside.astype(np.uint8), folder / "tube.mha")
    Program(folder)("graph", "tube.mha", "-o", "out")
    return folder / "out/report.html"


def assert_narrows_where_the_profile_does(page):
    curve = page.locator("#straightened .curve").first.get_attribute("points")
    x, _ = max((tuple(map(float, point.split(","))) for point in curve.split()), key=lambda point: point[1])
    shot = np.asarray(Image.open(io.BytesIO(page.locator("#straightened").screenshot())).convert("RGB"))
    strip = page.locator("#straightened .strip").first
    left, width, height = (float(strip.get_attribute(name)) for name in ("x", "width", "height"))
    heights = (shot[: int(height), :, 0] > 125).sum(axis=0)
    scale = width / float(strip.get_attribute("viewBox").split()[2])
    assert heights[round(x)] / scale == pytest.approx(4, abs=1.2)
    for side in -20, 20:
        assert left < x + side * scale < left + width
        assert heights[round(x + side * scale)] / scale == pytest.approx(12, abs=1.2)


def test_a_finding_is_shown_straightened_over_its_profile(tab, stenosis):
    page = tab.open(stenosis)
    assert page.is_hidden("#finding")
    page.locator("#confident button").first.click()
    assert float(page.text_content("#finding-title").split()[-1][:-1]) == pytest.approx(67, abs=8)
    assert page.locator("#straightened image").count() == 2
    assert_narrows_where_the_profile_does(page)

    # The ring lies 40 of the tube's 120 mm above its lower end.
    ring = tab.marked().mean(axis=0)
    tube = np.flatnonzero((np.ptp(tab.pixels(), axis=2) > 60).any(axis=1))
    assert (tube.max() - ring[1]) / np.ptp(tube) == pytest.approx(46 / 132, abs=0.03)
    page.keyboard.press("Escape")
    assert page.is_visible("#list")
    tab.click(ring)
    assert page.is_visible("#finding")
    page.click("#finding-branch button")
    assert tab.chosen() == 0
    assert page.is_hidden("#finding")


def test_doubtful_findings_are_folded_away_and_drawn_from_the_radii(tab, stenosis, tmp_path):
    def add_doubtful(data):
        first = data["findings"][0]
        plain = {name: value for name, value in first.items() if name != "picture"}
        plain.update(confidence=0.2, confident=False)
        sac = {**plain, "kind": "aneurysm", "diameter": 9, "neck": 4, "height": 8, "place": [60, 10]}
        data["findings"] = [first, plain, *[sac] * 500]

    page = tab.open(with_data(stenosis, tmp_path / "doubtful.html", add_doubtful))
    assert page.locator("#findings button:visible").count() == 1
    page.click("summary:has-text('501 doubtful')")
    page.locator("#doubtful button").first.click()
    assert "drawn from its diameters" in page.text_content("#finding-remarks")
    assert_narrows_where_the_profile_does(page)
    page.keyboard.press("ArrowDown")
    assert page.text_content("#finding-title") == "Sac of 9.0 mm"
    assert "Neck 4 mm, height 8 mm" in page.text_content("#finding-remarks")
    assert not any(word in page.inner_html("main") for word in ("NaN", "undefined", "null"))


def test_a_retina_shows_its_calibres_and_its_disc(tubula, tab):
    rows, columns = np.indices((300, 300)) - 150
    picture = np.zeros((300, 300, 3), np.uint8)
    for spoke in range(6):
        turned = (columns + 1j * rows) * np.exp(-1j * spoke * np.pi / 3)
        picture[(abs(turned.imag) < 3) & (turned.real > 20) & (turned.real < 140), 2 * (spoke % 2)] = 255
    Image.fromarray(picture).save("eye.png")
    summary = tubula("graph", "eye.png", "-o", "small", "--disc", "150,150,30")
    tubula("graph", "eye.png", "-o", "large", "--disc", "150,150,50")
    assert f"{summary['retina']['avr']:.2f}" in tab.open("small/report.html").inner_text("#totals")
    small = tab.pixels().min(2) > 240
    tab.open("large/report.html")
    assert (tab.pixels().min(2) > 240).sum() / small.sum() == pytest.approx(50 / 30, rel=0.2)
