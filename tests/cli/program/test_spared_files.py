"""What --force and --resume leave alone: a run's inputs, and files that Tubula did not write."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

from conftest import Program
from images import noise, save

INPUT = "one of this run's inputs"
FOREIGN = "not even --force"
FILM = "phantom bronchoscopy --frames 2 --size 96 -o"
RESULT_COMMANDS = ["analyze", "graph", "ridges", "trace --seed-voxel 12,12,15"]


def contents() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refusal(tubula: Program, line: str) -> str:
    before = contents()
    message: str = tubula.fails(2, *line.split())
    assert contents() == before
    return message


def put(path: str, text: str = "mine") -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.fixture(autouse=True)
def scans(tubula: Program) -> None:
    _, y, x = np.indices((30, 24, 24))
    tube = (np.hypot(x - 12, y - 12) < 3).astype(np.uint8) * 200
    for name in ("a.nii", "b.nii"):
        save(tube, name)
    save(tube[:, 12], "flat.png")


@pytest.mark.parametrize(
    "line",
    [
        "convert a.nii a.nii",
        "convert a.nii new/../a.nii",
        "vesselness a.nii a.nii",
        "vesselness a.nii v.nii --scale-output a.nii",
        "vesselness a.nii v.nii --direction-output a.nii",
        "ved a.nii a.nii",
        "thin a.nii a.nii",
        "grow a.nii a.nii --seed-voxel 12,12,15",
        "contour a.nii a.nii --seed-voxel 12,12,15",
        "render a.nii flat.png --compare flat.png",
        "render a.nii flat.png --mask flat.png",
        "reformat a.nii a.nii",
        "track flat.png -o m.csv --camera b.nii --plot b.nii",
        "track flat.png -o b.nii --camera b.nii",
    ],
)
def test_a_named_output_is_never_an_input(tubula: Program, line: str) -> None:
    assert INPUT in refusal(tubula, line)
    assert INPUT in refusal(tubula, f"{line} --force")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("order", ["a.nii link.nii", "link.nii a.nii"])
def test_a_link_is_the_same_file(tubula: Program, link: Callable[[Path, str], None], order: str) -> None:
    link(Path("link.nii"), "a.nii")
    assert INPUT in refusal(tubula, f"convert {order} --force")


@pytest.mark.parametrize("source", ["s1.raw", "LIST\ns1.raw", "s%d.raw 1 1 1"])
def test_a_headers_data_file_is_an_input(tubula: Program, source: str) -> None:
    noise((1, 4, 5)).tofile("s1.raw")
    put("in.mhd", f"NDims = 3\nDimSize = 5 4 1\nElementType = MET_SHORT\nElementDataFile = {source}\n")
    assert f"s1.raw: it is {INPUT}" in refusal(tubula, "convert in.mhd s1.mhd --force")


def test_the_slices_of_a_folder_are_inputs_but_results_among_them_are_not(tubula: Program) -> None:
    Path("stack").mkdir()
    for number in range(5):
        shutil.copy("flat.png", f"stack/{number}.png")
    assert INPUT in refusal(tubula, "render stack stack/3.png --force")
    for _ in range(2):
        assert tubula("graph", "stack", "-o", "stack", "--force")["dimension"] == 3


def test_the_files_of_a_dicom_folder_are_inputs_under_any_name(tubula: Program) -> None:
    Path("series/deep").mkdir(parents=True)
    save(noise((8, 8)), "slice.dcm")
    Path("slice.dcm").rename("series/deep/slice.nii")
    assert INPUT in refusal(tubula, "convert series series/deep/slice.nii --force")


@pytest.mark.parametrize(
    "line",
    [
        "graph out/mask.nii.gz -o out",
        "graph out/mask.nii.gz -o alias",
        "graph out/graph.json -o alias",
        "edit out --delete 0 -o out",
        "ridges out/mask.nii.gz -o out",
        "trace out/mask.nii.gz -o out --seed-voxel 12,12,15",
        "analyze out/overview.png -o out",
        "analyze a.nii --within out/mask.nii.gz -o out",
        "analyze a.nii --within {dir}/out/mask.nii.gz -o out --resume",
        "analyze a.nii --seeds out/branches.csv -o out",
    ],
)
def test_an_earlier_result_stays_if_it_is_an_input(tubula: Program, line: str) -> None:
    tubula("analyze", "a.nii", "-o", "out")
    put("out/branches.csv", "x,y,z\n12,12,15\n")
    Path("alias").symlink_to("out")
    assert INPUT in refusal(tubula, f"{line} --force")


def test_one_input_of_a_cohort_does_not_replace_another(tubula: Program) -> None:
    tubula("graph", "a.nii", "b.nii", "-o", "out")
    mask = Path("out/a/mask.nii.gz").stat()
    done = tubula.run("graph", "a.nii", "out/a/mask.nii.gz", "-o", "out", "--force")
    assert done.returncode == 2
    assert INPUT in done.stderr
    assert Path("out/a/mask.nii.gz").stat().st_ino == mask.st_ino


def test_a_films_frames_and_camera_are_inputs(tubula: Program) -> None:
    tubula(*FILM.split(), "film")
    for line in [
        "track film -o m.csv --overlay film/frames",
        "track film/frames -o m.csv --plot film/frames/000001.png",
        "phantom bronchoscopy -o film --camera film/camera.json",
    ]:
        assert INPUT in refusal(tubula, f"{line} --force")
    put("path/plan.json")
    line = "navigate a.nii film -o path --camera film/camera.json --target path/plan.json --force"
    assert INPUT in refusal(tubula, line)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *[(f"{command} a.nii -o", "mask.nii.gz") for command in RESULT_COMMANDS],
        *[("analyze a.nii --resume -o", name) for name in ("summary.json", "centerlines.vtp", "report.html")],
        *[("graph a.nii -o", name) for name in ("sections.csv", "findings.csv", "labels.csv")],
        ("graph flat.png -o", "mask.png"),
        ("ridges a.nii -o", "ridge_points.csv"),
        ("ridges a.nii --classic -o", "ridges.nii.gz"),
        ("graph a.nii b.nii --resume -o", "cohort.csv"),
        ("graph a.nii b.nii --resume -o", "index.html"),
        ("phantom tree -o", "mask.nii.gz"),
        ("phantom cylinders -o", "image.nii.gz"),
        (FILM, "camera.json"),
        (FILM, "frames/000000.png"),
        ("navigate a.nii film --camera scope.json -o", "poses.csv"),
    ],
)
def test_a_users_file_is_not_replaced(tubula: Program, line: str, name: str) -> None:
    put(f"out/{name}")
    message = refusal(tubula, f"{line} out --force")
    assert f"out/{name}" in message
    assert FOREIGN in message


@pytest.mark.parametrize("command", RESULT_COMMANDS)
def test_a_users_file_is_not_removed(tubula: Program, command: str) -> None:
    names = ["out/mask.png", "out/report.html", "out/ridges.nii.gz"]
    for name in names:
        put(name)
    for _ in range(2):
        tubula(*command.split(), "a.nii", "-o", "out", "--force", "--no-report")
    assert [Path(name).read_text() for name in names] == ["mine"] * 3


def test_a_users_table_in_an_older_result_is_theirs(tubula: Program) -> None:
    tubula("graph", "a.nii", "-o", "out")
    for name in ("sections.csv", "findings.csv"):
        Path("out", name).unlink()
    put("out/labels.csv", "label,name\n1,aorta\n")
    for option in ("--force", "--resume"):
        assert FOREIGN in refusal(tubula, f"graph a.nii -o out {option}")
    tubula("ridges", "a.nii", "--classic", "-o", "out", "--force")
    assert Path("out/labels.csv").read_text() == "label,name\n1,aorta\n"


def test_a_cohort_without_pages_leaves_the_users_index(tubula: Program) -> None:
    put("out/index.html")
    for skipped in (0, 2):
        assert tubula("graph", "a.nii", "b.nii", "-o", "out", "--resume", "--no-report")["skipped"] == skipped
    assert Path("out/index.html").read_text() == "mine"


def test_a_table_that_the_user_extended_is_theirs(tubula: Program) -> None:
    tubula("graph", "a.nii", "b.nii", "-o", "out")
    put("out/cohort.csv", Path("out/cohort.csv").read_text().replace("\n", ",outcome\n"))
    assert FOREIGN in refusal(tubula, "graph a.nii b.nii -o out --resume")


def test_a_result_replaces_all_of_an_earlier_one(tubula: Program) -> None:
    tubula("ridges", "flat.png", "-o", "out")
    tubula("trace", "a.nii", "-o", "out", "--seed-voxel", "12,12,15", "--force")
    tubula("trace", "a.nii", "-o", "new", "--seed-voxel", "12,12,15")
    assert {path.name for path in Path("out").iterdir()} == {path.name for path in Path("new").iterdir()}
    assert json.loads(Path("out/summary.json").read_text())["dimension"] == 3


@pytest.mark.parametrize("kind", ["cylinders", "tree --size 64"])
def test_a_phantom_replaces_a_phantom_but_a_result_does_not(tubula: Program, kind: str) -> None:
    tubula("phantom", *kind.split(), "-o", "out")
    tubula("phantom", *kind.split(), "-o", "out", "--force")
    tubula("phantom", "tree", "--size", 64, "-o", "out", "--force")
    assert FOREIGN in refusal(tubula, "analyze out/image.nii.gz -o out --force")


def test_the_plot_that_nobody_asked_for_replaces_only_a_plot(tubula: Program) -> None:
    tubula(*FILM.split(), "film")
    track = ["track", "film", "-o", "m.csv", "--force"]
    assert tubula(*track)["plot"] == tubula(*track)["plot"] == "m.png"
    shutil.copy("flat.png", "m.png")
    assert "plot" not in tubula(*track)
    assert Path("m.png").read_bytes() == Path("flat.png").read_bytes()
