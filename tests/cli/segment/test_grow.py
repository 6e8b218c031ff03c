"""Region growing, and the ways to give seeds."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from images import load, oblique_image, save

GROW = ("grow", "scan.nrrd", "out.nrrd")
BAND = (*GROW, "--rule", "band", "--band", "50,150")
# Three bars of different lengths, so that a count tells which were seeded.
VOXELS = [(5, 4, 3), (5, 10, 3), (5, 16, 3)]
SIZES = [90, 180, 360]


@pytest.fixture(name="points")
def scan_with_bars(tubula):
    """The bars' seeds in mm. Their x is negative."""
    array = np.zeros((8, 22, 50), np.int16)
    for (_, y, _), size in zip(VOXELS, SIZES, strict=True):
        array[2:5, y - 1 : y + 2, 2 : 2 + size // 9] = 100
    image = oblique_image(array)
    sitk.WriteImage(image, "scan.nrrd")
    return [image.TransformIndexToPhysicalPoint(voxel) for voxel in VOXELS]


def text(point):
    return ",".join(map(str, point))


def ras(point):
    return (-point[0], -point[1], point[2])


def test_the_report_and_the_mask(tubula, points):
    report = tubula(*BAND, "--seed", text(points[0]), "--device", "cpu")
    assert report == {
        "output": "out.nrrd",
        "device": "cpu",
        "rule": "band",
        "k": None,
        "voxels": 90,
        "units": "mm",
        "volume": pytest.approx(67.5),
        "leaked": False,
        "warnings": [],
    }
    expected = load("scan.nrrd") // 100
    expected[:, 7:] = 0
    np.testing.assert_array_equal(load("out.nrrd"), expected)


def test_seeds_may_follow_one_option_or_several(tubula, points):
    a, b, c = map(text, points)
    for arguments in [
        (*BAND, "--seed", a, b, c),
        (*BAND, "--seed", a, "--seed", b, f"--seed={c}"),
        (*BAND, f"--seed={a}", b, "--seed-voxel", text(VOXELS[2])),
        ("grow", "--seed", a, b, c, "scan.nrrd", "out.nrrd", "--band", "50,150"),
        (*BAND, "--roi", "1,2,1,50,22,8", "--seed-voxel", *map(text, VOXELS)),
    ]:
        assert tubula(*arguments, "--force")["voxels"] == sum(SIZES)


def markups(system, points, **fields):
    placed = [{"position": point, "positionStatus": "defined"} for point in points]
    unplaced = {"position": [0, 0, 0], "positionStatus": "undefined"}
    markup = {"type": "Fiducial", "coordinateSystem": system, "controlPoints": [unplaced, *placed], **fields}
    return json.dumps({"markups": [markup]}, indent=2)


def table(system, points):
    return (
        f"# Markups fiducial file version = 5.6\n# CoordinateSystem = {system}\n"
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
        "1,0,0,0,0,0,0,1,1,1,0,unplaced,,,0,0\n"
    ) + "".join(f'2,{text(point)},0,0,0,1,1,1,0,"vein, left",,,2,0\n' for point in points)


def rows(pattern, points):
    return "\n".join(pattern.format(*point) for point in points)


def test_markups_files_are_read_as_they_get_saved(tubula, points):
    chosen = points[1:]
    flipped = [ras(point) for point in chosen]
    micrometres = (np.array(chosen) * 1000).tolist()
    for name, content in [
        ("lps.mrk.json", markups("LPS", chosen)),
        ("ras.mrk.json", "\ufeff" + markups("RAS", flipped).replace("\n", "\r\n")),
        ("um.mrk.json", markups("LPS", micrometres, coordinateUnits=["um", "UCUM", "micrometer"])),
        ("lps.fcsv", table("LPS", chosen)),
        ("old.fcsv", table("0", flipped)),
        ("windows.fcsv", "\ufeff" + table("RAS", flipped).replace("\n", "\r\n") + ",,,\r\n"),
        ("sheet.csv", table("LPS;;;", chosen).replace(",", ";").replace(".", ",")),
        ("slicer.csv", "label,r,a,s,defined\nA,0,0,0,0\n" + rows("B,{},{},{},1", flipped)),
        ("typed.csv", "Case 3;;\nZ (mm);Y (mm);X (mm)\n" + rows("{2};{1};{0}", chosen).replace(".", ",")),
        ("wide.txt", "x\ty\tz\n" + rows("{}\t{}\t{}", chosen)),
    ]:
        Path(name).write_bytes(content.encode("utf-16" if name == "wide.txt" else "utf-8"))
        assert tubula(*BAND, "--seeds", name, "--force")["voxels"] == sum(SIZES[1:]), name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (markups("LPS", []), "no placed points"),
        (markups("IJK", [(1, 2, 3)]), '"IJK"'),
        (markups("LPS", [(1, 2, 3)]).replace('"defined"', '"placed"'), 'positionStatus "placed"'),
        (markups("LPS", [(1, 2)]), "control point 2"),
        (markups("LPS", [(1, 2, 3)])[:90], "at line 6"),
        (table("LPS", [(1, "two", 3)]), 'line 5 has "two" for y'),
        ("id,x,y,z\na,1,2,3\nTotal,1,2,3\n", "line 3 looks like"),
        ("1,-120,30,407\n", "CoordinateSystem"),
    ],
)
def test_a_markups_file_that_cannot_be_used_is_explained(tubula, points, content, cause):
    Path("seeds").write_text(content)
    assert cause in tubula.fails(3, *BAND, "--seeds", "seeds")


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (2, (), "needs a seed"),
        (2, ("--seed-voxel", "5,4,3", "--rule", "band"), "--band"),
        (2, ("--seed-voxel", "5,4,3", "--band", "9,1"), "lower value first"),
        (2, ("--seed-voxel", "5,4,3", "--band", "1,9", "-k", 0.1), "-k does not apply"),
        (2, ("--seed-voxel", "5,4,3", "--band", "1,9", "--rule", "classic"), "only to --rule band"),
        (2, ("--seed-voxel", "5,4,3", "-k", 1), "between 0 and 1"),
        (3, ("--seed", "-.5,2,3"), "-0.5,2,3 mm is outside"),
        (3, ("--seed-voxel", "5,4,3", "5,4,8"), "voxel 5,4,8 is outside"),
        (3, ("--seed-voxel", "0,0,0", "--band", "50,150"), "-120.5,30,407.25 mm has the value 0"),
        (3, ("--seeds", "none.fcsv"), "none.fcsv"),
    ],
)
def test_wrong_use_is_explained(tubula, points, status, arguments, cause):
    assert cause in tubula.fails(status, *GROW, *arguments)


def test_a_classic_seed_on_an_edge_is_kept_and_named(tubula):
    save(np.repeat([[0, 200]], 10, axis=0).repeat(10, axis=1).astype(np.uint8), "step.png")
    done = tubula.run("grow", "step.png", "out.png", "--seed", "10,4", "--rule", "classic")
    assert "warning: the seed at 10,4 px has the value 200 and a gradient of 100" in done.stderr
    assert load("out.png").sum() == 91 * 255


def test_the_airways_of_a_chest_scan(tubula, data):
    chest = ("grow", data("chest-ricord/dicom"), "out.nii", "--seed-voxel", "254,159,195")
    assert tubula(*chest, "--rule", "band", "--band", "-1100,-900")["voxels"] == 78535


def test_the_default_rule_stays_out_of_the_lungs(tubula, data):
    chest = ("grow", data("chest-ricord/dicom"), "out.nii", "--roi", "120,100,80,400,380,230")
    report = tubula(*chest, "--seed-voxel", "254,159,195")
    assert report["leaked"]
    assert "has the value -933" in report["warnings"][0]
    # In mm^3. Lungs hold fifty times as much as a trachea and its bronchi.
    assert 30_000 < report["volume"] < 80_000


def test_the_default_rule_finds_a_phantom_tree(tubula):
    tubula("phantom", "tree", "-o", "tree")
    graph = json.loads(Path("tree/graph.json").read_text())
    trunk = max(graph["branches"], key=lambda branch: branch["mean_diameter"])["points"]
    report = tubula("grow", "tree/image.nii.gz", "out.nii", "--seed", text(trunk[len(trunk) // 2]))
    assert (report["rule"], report["k"], report["warnings"]) == ("adaptive", 0.5, [])
    found, truth = load("out.nii") > 0, load("tree/mask.nii.gz") > 0
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.93
