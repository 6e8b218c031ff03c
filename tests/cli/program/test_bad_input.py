"""Headers that promise too much, images with nothing in them, and runs that cannot finish."""

import fcntl
import gzip
import json
import os
import resource
import struct
import time
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

from images import load, noise, save


def nifti_header(*size):
    header = nibabel.Nifti2Header()
    header.set_data_shape(size)
    header.set_data_dtype(np.uint8)
    return header.binaryblock + bytes(4)


def png(width, height):
    chunks = [
        b"IHDR" + struct.pack(">II5B", width, height, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(99)),
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


NRRD = b"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 4000 4000 4000\nencoding: "
MHA = b"NDims = 3\nDimSize = 4000 4000 4000\nElementType = MET_UCHAR\n"
PROMISES = {
    "a.nii": nifti_header(4000, 4000, 4000) + bytes(99),
    "a.nii.gz": gzip.compress(nifti_header(4000, 4000, 4000) + bytes(99)),
    "raw.nrrd": NRRD + b"raw\n\n123",
    "text.nrrd": NRRD + b"ascii\n\n1 2 3",
    "gzip.nrrd": NRRD + b"gzip\n\n" + gzip.compress(bytes(99)),
    "raw.mha": MHA + b"ElementDataFile = LOCAL\n123",
    "text.mha": MHA + b"BinaryData = False\nElementDataFile = LOCAL\n1 2 3",
    "zlib.mha": MHA + b"CompressedData = True\nElementDataFile = LOCAL\n" + zlib.compress(bytes(99)),
    "a.png": png(60000, 60000),
    # Both are valid: a frame of one pixel on a large screen, and runs that end at once.
    "a.gif": b"GIF87a"
    + struct.pack("<HH3B6xc4HB", 1000, 1000, 128, 0, 0, b",", 0, 0, 1, 1, 0)
    + b"\2\2D\1\0;",
    "a.bmp": b"BM" + struct.pack("<3I3i2HI24x2B", 0, 0, 58, 40, 1000, 1000, 1, 8, 1, 0, 1),
    "a.pgm": b"P5 60000 60000 255 123",
}


@pytest.mark.parametrize("name", PROMISES)
def test_a_header_that_promises_more_than_its_file_holds(tubula, name):
    Path(name).write_bytes(PROMISES[name])
    assert f"{name}: it is truncated" in tubula.fails(3, "info", name)


@pytest.mark.parametrize("name", ["a.gif", "a.jpg"])
def test_a_blank_picture_is_not_taken_for_such_a_promise(tubula, name):
    Image.new("L", (3504, 2336)).save(name, optimize=True, progressive=True)
    assert tubula("info", name)["size"] == [3504, 2336, 1]


def test_sizes_beyond_the_limits_or_the_memory(tubula):
    for size, status, cause in [
        ((2**20 + 1, 1, 1), 3, "beyond the limits"),
        ((2**13,) * 2 + (2**14,), 4, "needs 1048576 MiB"),
    ]:
        with Path("a.nii").open("wb") as file:
            file.write(nifti_header(*size))
            file.truncate(544 + np.prod(size))  # A hole, which takes no room.
        assert cause in tubula.fails(status, "info", "a.nii")
    Path("a.nii").unlink()


def test_a_tiff_whose_pixels_come_last_is_cut_short(tubula):
    Image.fromarray(noise((40, 50), np.uint8)).convert("CMYK").save("a.tif")
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:-500])
    assert "pixels are missing" in tubula.fails(3, "info", "a.tif")


def tube():
    z, y, _ = np.mgrid[-12:12, -12:12, :24]
    return (300 * np.exp(-(y**2 + z**2) / 12)).astype(np.float32)


PLAIN = {
    "constant": np.full((24, 24, 24), 100, np.int16),  # As a mask, it is all set.
    "voxel": np.ones((1, 1, 1), np.int16),
    "noise": np.random.default_rng(0).normal(0, 50, (24, 24, 24)).astype(np.float32),
    "slice": tube()[12:13],
    "nan": np.full((24, 24, 24), np.nan, np.float32),
}
COMMANDS = [
    "analyze {} -o out",
    "analyze {} -o out --preset airway",
    "analyze {} -o out --preset retina",
    "analyze {} -o out --preset liver --within all.nrrd",
    "graph {} -o out",
    "ridges {} -o out",
    "ridges {} -o out --classic",
    "trace {} -o out --seed-voxel {seed}",
    "vesselness {} out.nii",
    "ved {} out.nii",
    "grow {} out.nii --seed-voxel {seed}",
    "contour {} out.nii --method snake --seed-voxel {seed}",
    "thin {} out.nii",
    "render {} out.png --size 32",
    "mesh {} out.stl",
    "score {} {}",
]


@pytest.mark.parametrize("kind", PLAIN)
def test_an_image_with_next_to_nothing_gives_a_result_or_a_message(tubula, kind):
    save(PLAIN[kind], "in.nrrd")
    save(np.ones(PLAIN[kind].shape, np.uint8), "all.nrrd")
    seed = ",".join(str(length // 2) for length in PLAIN[kind].shape[::-1])
    for command in COMMANDS:
        words = command.format("in.nrrd", "in.nrrd", seed=seed).split()
        done = tubula.run(*words, "--force", "--json", "--quiet")
        if done.returncode != 0:
            assert done.returncode == 3, (command, done.stderr)
            assert "; " in done.stderr, "it says what to do"
            assert any(word in command for word in ("--preset", "--seed", "--classic", "graph"))
            continue
        report = json.loads(done.stdout)
        if "branches" in report:
            assert report["branches"] == (kind == "slice"), command
            assert report["branches"] or report["warnings"]
        if "out.nii" in words:
            assert np.isfinite(load("out.nii")).all(), command


def test_voxels_that_are_not_finite_count_as_zero(tubula):
    holed = tube()
    holed[:3], holed[20, 3, 3], holed[12, 20, 9] = np.nan, np.inf, -np.inf
    save(holed, "holed.nrrd")
    save(np.nan_to_num(holed, posinf=0, neginf=0), "clean.nrrd")
    assert tubula("info", "holed.nrrd")["maximum"] == 300
    for name in ["holed", "clean"]:
        assert tubula("analyze", f"{name}.nrrd", "-o", name)["branches"] == 1
    assert Path("holed/graph.json").read_text() == Path("clean/graph.json").read_text()


def contents():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def earlier(tubula):
    save(tube(), "in.nii")
    tubula("ridges", "in.nii", "-o", "out")
    return contents()


@pytest.mark.parametrize("room", [100, 30_000])
def test_a_full_disk_leaves_earlier_results_whole(tubula, earlier, room):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "out/" in tubula.fails(4, "analyze", "in.nii", "-o", "out", "--force", preexec_fn=limit_file_size)
    assert contents() == earlier


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(tubula):
    # Not even root can write here.
    assert "cannot write /proc/out" in tubula.fails(2, "analyze", "absent.nii", "-o", "/proc/out")


def test_a_killed_run_leaves_earlier_results_whole_and_the_next_tidies_up(tubula, earlier):
    job = ["vesselness", "in.nii", "a.nii", "--device", "cpu"]
    first_line = tubula.run(*job).stderr.splitlines(keepends=True)[0]
    Path("a.nii").unlink()
    # With room for one line only, the program sticks at saying that it wrote a.nii, with the scales staged.
    unread, errors = os.pipe()
    os.write(errors, bytes(fcntl.fcntl(errors, fcntl.F_SETPIPE_SZ, 4096) - len(first_line)))
    with tubula.start(*job, "--scale-output", "out/mask.nii.gz", "--force", stderr=errors) as process:
        try:
            while process.poll() is None and not Path("a.nii").exists():
                time.sleep(0.01)
            tubula("convert", "in.nii", "out/b.nii")
            assert any(Path("out").glob(".tubula-partial-*/mask.nii.gz")), "the files of a living run stay"
        finally:
            process.kill()
    os.close(unread)
    os.close(errors)
    assert contents().items() >= earlier.items()
    tubula("convert", "in.nii", "out/b.nii", "--force")
    assert not any(Path("out").glob(".*"))


def test_force_removes_what_another_kind_of_run_wrote_but_never_the_input(tubula, earlier):
    Path("out/notes.txt").write_text("mine")
    tubula("ridges", "out/mask.nii.gz", "-o", "out", "--classic", "--force")
    assert {path.name for path in Path("out").iterdir()} == {
        "mask.nii.gz",
        "notes.txt",
        "ridges.nii.gz",
        "summary.json",
    }
    Path("out/mask.nii.gz").unlink()
    tubula("analyze", "in.nii", "-o", "out", "--force")
    assert contents().keys() ^ earlier.keys() == {"out/notes.txt", "out/ridge_points.csv"}


def test_names_that_are_not_utf_8_never_reach_a_text_file_raw(tubula):
    names = [os.fsdecode(name) for name in (b"M\xfcller.nii", b"M\xf6ller.nii", b"bad\xff.nii")]
    save(tube(), "in.nii")
    for name in names:
        Path(name).write_bytes(Path("in.nii").read_bytes() if "ller" in name else b"no image")
    for job in [[*names, "-o", "all"], [names[0], "-o", "one", "--within", names[1]]]:
        json.loads(tubula.run("analyze", *job, "--json", errors=None).stdout.decode())
    texts = [path for path in Path().rglob("*") if path.suffix in (".json", ".csv", ".html", ".vtp")]
    assert len({path.parent for path in texts}) == 4
    assert all(path.read_bytes().decode() for path in texts)
