"""`reformat` on tubes whose centerlines and cross-sections are known."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

ORIGIN = np.array([-20.0, -20.0, 100.0])
SIZE = (81, 81, 61)
SPACING = (0.5, 0.5, 0.8)
POINTS = np.moveaxis(np.indices(SIZE[::-1])[::-1], 0, -1) * SPACING + ORIGIN
X, Y, Z = np.moveaxis(POINTS, -1, 0)


def write(name, values):
    image = sitk.GetImageFromArray(values.astype(np.uint8 if values.dtype == bool else np.float32))
    image.SetSpacing(SPACING)
    image.SetOrigin(ORIGIN)
    sitk.WriteImage(image, name)


def write_graph(lines, radius, units="mm"):
    """Lines that share an end share its node."""
    lines = [np.array(line, float).tolist() for line in lines]
    ends = [tuple(line[end]) for line in lines for end in (0, -1)]
    places = list(dict.fromkeys(ends))
    kinds = ["end" if ends.count(place) == 1 else "junction" for place in places]
    nodes = [{"id": i, "kind": kinds[i], "position": place} for i, place in enumerate(places)]
    branches = [
        {
            "id": i,
            "nodes": [places.index(tuple(line[end])) for end in (0, -1)],
            "points": line,
            "radii": [radius] * len(line),
        }
        for i, line in enumerate(lines)
    ]
    head = {"format": "tubula-graph", "version": 1, "space": "LPS", "units": units}
    Path("graph.json").write_text(json.dumps({**head, "nodes": nodes, "branches": branches}))


def column(report, key):
    return np.array([section[key] for section in report["sections"]])


def reformat(tubula, *arguments):
    return tubula("reformat", *arguments, "--graph=graph.json", "--force")


@pytest.fixture
def parallel_tubes(tubula):
    distance = np.minimum(np.hypot(X + 3, Y), np.hypot(X - 3, Y))
    write("mask.nii", distance <= 2.1)
    write("scan.nii", 100 + 300 * np.clip((2.1 - distance) / 0.8 + 0.5, 0, 1))
    write_graph([[(x, 0, 104), (x, 0, 144)] for x in (-3, 3)], 2.1)


@pytest.mark.usefixtures("parallel_tubes")
def test_each_section_of_parallel_tubes_holds_its_own_lumen(tubula):
    for name in ("scan.nii", "mask.nii"):
        report = reformat(tubula, name, "straight.nrrd", "--branch=1", "--width=20")
        assert column(report, "area") == pytest.approx(np.pi * 2.1**2, rel=0.04)
    straight = sitk.ReadImage("straight.nrrd")
    assert (straight.GetSize(), straight.GetSpacing()) == ((41, 41, 81), (0.5, 0.5, 0.5))
    assert straight.GetOrigin() == (-10, -10, 0)
    disc = np.hypot(*np.mgrid[-20:21, -20:21]) * 0.5 <= 2.1
    assert (sitk.GetArrayFromImage(straight) == disc).all()


@pytest.mark.usefixtures("parallel_tubes")
def test_the_picture_has_true_proportions_and_turns(tubula):
    for angle, tubes in ((0, [2, 1]), (90, [1, 2])):
        options = ("--branch=0", "--width=20", "--window=100,400", f"--angle={angle}", "--sections=0")
        reformat(tubula, "scan.nii", "out.png", *options)
        bright = np.array(Image.open("out.png"))[:606, :, 2] > 127
        mm_per_pixel = 40 / bright.sum(axis=1).max()
        widths = [strip[:, 700].sum() * mm_per_pixel for strip in np.split(bright, 2)]
        assert widths == pytest.approx(4.2 * np.array(tubes), rel=0.03)


@pytest.mark.usefixtures("parallel_tubes")
@pytest.mark.parametrize(
    ("status", "options", "words"),
    [
        (3, ["--from=-3,0,110", "--to=3,0,130"], "not connected"),
        (3, ["--from=-3,0,110", "--to=3,40,130"], "40.0 mm from the nearest centerline"),
        (3, ["--from=-3,0,110", "--to=-3,0,110"], "too short"),
        (3, ["--roi=0,0,0,10,10,10"], "outside the image"),
        (2, ["--from=-3,0,110"], "--to"),
        (2, ["--branch=2"], "no branch 2"),
        (4, ["--width=100000"], "--width"),
    ],
)
def test_errors_name_their_cause(tubula, status, options, words):
    assert words in tubula.fails(status, "reformat", "scan.nii", "out.nii", "--graph=graph.json", *options)


def test_frames_on_a_helix_do_not_twist(tubula):
    radius, rise = 10, 1.6
    turn = np.linspace(0, 6 * np.pi, 400)
    write_graph([np.stack([radius * np.cos(turn), radius * np.sin(turn), 108 + rise * turn], axis=1)], 2)
    length_per_radian = np.hypot(radius, rise)
    height = (Z - 108 - rise * np.arctan2(Y, X) + np.pi * rise) % (2 * np.pi * rise) - np.pi * rise
    write("mask.nii", np.hypot(np.hypot(X, Y) - radius, height * radius / length_per_radian) < 2)
    report = reformat(tubula, "mask.nii", "straight.nii", "--width=26", "--sections=60")
    assert report["length"] == pytest.approx(6 * np.pi * length_per_radian, rel=1e-3)
    assert column(report, "area") == pytest.approx(np.pi * 4, rel=0.12)
    # The neighbouring turns cut each plane too, 10 mm away.
    assert np.abs(np.argwhere(sitk.GetArrayFromImage(sitk.ReadImage("straight.nii")))[:, 1:] - 26).max() <= 5

    # Frenet's normal points at the axis, and twists by the torsion. A frame without twist falls behind it.
    inward = column(report, "position") * [-1, -1, 0] / radius
    across, binormal = column(report, "across"), np.cross(column(report, "ahead"), inward)
    angle = np.unwrap(np.arctan2((across * binormal).sum(axis=1), (across * inward).sum(axis=1)))
    twist = angle + column(report, "along") * rise / length_per_radian**2
    assert np.degrees(np.ptp(angle)) > 160
    assert np.degrees(np.ptp(twist)) < 1


@pytest.mark.parametrize(
    ("start", "goal", "length"),
    [
        ("0,0,103", "0,0,143", 40),  # past a longer way round
        ("0,0,143", "0,1,103", 40),
        ("0,0,115", "0,0,125", 10),  # within one branch
        ("2,0,110", "2,0,130", 24),  # out of a branch and back into it
        ("15,0,112", "0,0,100", 27),
    ],
)
def test_a_path_takes_the_shortest_way(tubula, start, goal, length):
    write("scan.nii", Z)
    low, high = (0, 0, 110), (0, 0, 130)
    write_graph(
        [[low, (0, 0, 100)], [low, (15, 0, 110), (15, 0, 130), high], [high, low], [high, (0, 0, 145)]], 1
    )
    report = reformat(tubula, "scan.nii", "out.nii", f"--from={start}", f"--to={goal}", "--sections=40")
    assert report["length"] == pytest.approx(length)
    assert column(report, "position")[[0, -1]] == pytest.approx(
        np.array(json.loads(f"[[{start}],[{goal}]]")), abs=1.1
    )
    assert (column(report, "across")[1:] * column(report, "across")[:-1]).sum(axis=1).min() > 0.5


def test_an_arc_in_a_picture_becomes_straight_without_a_graph(tubula):
    y, x = np.indices((90, 160))
    Image.fromarray((abs(np.hypot(x - 80, y - 100) - 70) < 4) & (y < 75)).save("arc.png")
    report = tubula("reformat", "arc.png", "straight.nrrd")
    straight = sitk.GetArrayFromImage(sitk.ReadImage("straight.nrrd"))[8:-8]
    assert report["units"] == "px"
    assert len(straight) > 130
    assert straight.sum(axis=1) == pytest.approx(8, abs=1)
    assert straight[:, straight.shape[1] // 2 + np.arange(-2, 3)].all()
    tubula("reformat", "arc.png", "out.png")
    assert Image.open("out.png").width == 1400
