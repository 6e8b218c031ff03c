"""Pictures as cameras, paint programs and microscopes save them, against Pillow."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from images import load, noise, save


def read(tubula, name, *options):
    tubula("convert", name, "read.mha", "--force", *options)
    return load("read.mha")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_a_picture_is_turned_as_its_tag_says(tubula, name):
    stored = Image.fromarray(noise((6, 9), np.uint8))
    for orientation in range(1, 9):
        stored.getexif()[274] = orientation
        stored.save(name, exif=stored.getexif(), **({"quality": 100} if name == "a.jpg" else {}))
        np.testing.assert_allclose(
            read(tubula, name), ImageOps.exif_transpose(stored), atol=2, err_msg=str(orientation)
        )
    assert "turned" in tubula.run("info", name).stderr


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_inks_become_colours(tubula, name):
    Image.frombytes("CMYK", (9, 6), noise((6, 9, 4), np.uint8).tobytes()).save(name)
    with Image.open(name) as picture:
        np.testing.assert_allclose(read(tubula, name), picture.convert("RGB"), atol=2)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_lacks_its_middle_is_refused(tubula, progressive):
    Image.fromarray(noise((64, 64), np.uint8)).save("a.jpg", progressive=progressive)
    whole = Path("a.jpg").read_bytes()
    Path("a.jpg").write_bytes(whole[: len(whole) // 2] + whole[-2:])
    assert "a.jpg: it is truncated" in tubula.fails(3, "info", "a.jpg")


@pytest.mark.parametrize("mode", ["L", "RGB", "YCbCr"])
def test_a_tiff_whose_jpeg_breaks_off_is_refused(tubula, mode):
    Image.fromarray(noise((64, 64, 3), np.uint8)).convert(mode).save("a.tif", compression="jpeg")
    assert read(tubula, "a.tif").shape[:2] == (64, 64)
    with tifffile.TiffFile("a.tif") as file:
        middle = file.pages[0].dataoffsets[0] + file.pages[0].databytecounts[0] // 2
    with Path("a.tif").open("r+b") as file:
        file.seek(middle)
        file.write(b"\xff\xd9")
    assert "cannot be decoded" in tubula.fails(3, "info", "a.tif")


@pytest.mark.parametrize("mode", ["I;16", "P"])
def test_a_deep_or_indexed_tiff_is_turned_too(tubula, mode):
    stored = Image.fromarray(noise((6, 9), np.uint8)).convert(mode)
    for orientation, expected in {
        3: np.rot90(stored, 2),
        4: np.flipud(stored),
        6: np.rot90(stored, -1),
    }.items():
        stored.save("a.tif", tiffinfo={274: orientation})
        np.testing.assert_array_equal(read(tubula, "a.tif"), expected)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "f4", "f8"])
def test_tiff_keeps_its_values_in_strips_and_tiles(tubula, dtype):
    volume = noise((9, 21, 37), dtype)
    for layout in [{"tile": (16, 16), "bigtiff": True}, {"rowsperstrip": 5, "byteorder": ">"}]:
        tifffile.imwrite("a.tif", volume, compression="zlib", **layout)
        np.testing.assert_array_equal(read(tubula, "a.tif"), volume)


def test_arrays_as_tifffile_saves_them(tubula):
    values = noise((2, 3, 6, 9), np.uint16)
    pair = np.moveaxis(values, 0, -1)
    for array, options, frame, expected in [
        (values[0], {"photometric": "rgb", "planarconfig": "separate"}, 0, np.moveaxis(values[0], 0, -1)),
        (values[0, 0] > 99, {}, 0, 255 * (values[0, 0] > 99)),
        (values, {"photometric": "minisblack"}, 1, values[1]),
        (values, {"photometric": "minisblack", "metadata": {"axes": "ZCYX"}}, 2, values[:, 2]),
        (values, {"photometric": "minisblack", "metadata": {"axes": "CZYX"}}, 1, values[1]),
        (pair, {"photometric": "minisblack", "planarconfig": "contig"}, 1, values[1]),
    ]:
        tifffile.imwrite("a.tif", array, **options)
        np.testing.assert_array_equal(read(tubula, "a.tif", "--frame", frame), expected)
    for array, options, cause in [
        (values, {}, "fourth axis, of length 2"),
        (values[0], {"truncate": True}, "does not list its pages"),
        (values[0], {"volumetric": True}, "a whole volume"),
        (values[0].astype(np.float16), {}, "16 bits, sample format 3"),
    ]:
        tifffile.imwrite("a.tif", array, photometric="minisblack", **options)
        assert cause in tubula.fails(3, "info", "a.tif")
    tifffile.imwrite("a.tif", values[0, 0], colormap=np.zeros((3, 1 << 16), np.uint16))
    assert "not supported" in tubula.fails(3, "info", "a.tif")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_masks_with_alpha(tubula, name, mode):
    shape = Image.new("L", (30, 20))
    shape.paste(255, (3, 8, 27, 13))
    black, white = Image.new("L", shape.size), Image.new("L", shape.size, 255)
    shape.save("plain.png")
    tubula("thin", "plain.png", "expected.png")
    for colour, alpha in [(shape, white), (shape, shape), (black, shape), (white, shape)]:
        Image.merge(mode, [colour] * (len(mode) - 1) + [alpha]).save(name)
        tubula("thin", name, "found.png", "--force")
        np.testing.assert_array_equal(load("found.png"), load("expected.png"))


def write_slices(names, volume=None):
    Path("stack").mkdir()
    for name, one in zip(
        names, noise((len(names), 6, 9), np.uint8) if volume is None else volume, strict=True
    ):
        save(one, f"stack/{name}")


@pytest.mark.parametrize(("name", "dtype"), [("scan2_{}.png", np.uint8), ("{}0_ch1.tif", np.uint16)])
def test_numbered_slices_go_by_number(tubula, name, dtype):
    volume = noise((12, 6, 9), dtype) * (np.iinfo(dtype).max // 255)
    write_slices([name.format(z + 1) for z in range(12)], volume)
    save(volume[0, :3], "stack/preview1.png")
    Path("stack/log1.txt").write_text("stray")
    np.testing.assert_array_equal(read(tubula, "stack"), volume)
    assert "stacked 12 pictures" in tubula.run("info", "stack").stderr
    report = tubula("info", "stack", "--spacing", "1,1,3")
    assert (report["spacing"], report["units"]) == ([1, 1, 3], "mm")


@pytest.mark.parametrize(
    ("stems", "cause"),
    [
        ("s1 s2 s4", "missing between s2.png and s4.png"),
        ("s1 s01 s2", "one number, s01.png and s1.png"),
        ("s1 s2 mask1 mask2", "several sets"),
        ("z1c1 z1c2 z2c1 z2c2", "count more than slices"),
        ("a1 b2", "named alike"),
    ],
)
def test_pictures_that_are_no_stack(tubula, stems, cause):
    write_slices([f"{stem}.png" for stem in stems.split()])
    assert cause in tubula.fails(3, "info", "stack")


def test_a_bad_slice_is_named(tubula):
    write_slices(["1.png", "2.png", "3.png"])
    save(noise((9, 6), np.uint8), "stack/3.png")
    assert "differ between 1.png and 3.png" in tubula.fails(3, "info", "stack")
    Path("stack/3.png").write_bytes(b"")
    assert "stack/3.png" in tubula.fails(3, "info", "stack")
