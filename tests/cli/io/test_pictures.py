"""Picture files, against what Pillow writes and reads."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from images import load, noise

GREY = noise((37, 53), np.uint8)
COLOUR = noise((37, 53, 3), np.uint8)
BITS = GREY > 128


def read(tubula, name):
    tubula("convert", name, "read.nrrd", "--force")
    return load("read.nrrd")


def assert_reads_as(tubula, name, expected):
    np.testing.assert_array_equal(read(tubula, name), expected, strict=True)


def with_palette(indices, colours):
    picture = Image.fromarray(indices).convert("P")
    picture.putpalette(np.array(colours, np.uint8).tobytes())
    return picture


@pytest.mark.parametrize("name", ["a.bmp", "a.ppm", "a.tif"])
def test_grey_and_colour_are_kept(tubula, name):
    for pixels in [GREY, COLOUR]:
        Image.fromarray(pixels).save(name, compression="tiff_lzw")
        assert_reads_as(tubula, name, pixels)
    assert tubula("info", name)["units"] == "px"


@pytest.mark.parametrize(
    ("name", "compression"),
    [("a.png", None), ("a.bmp", None), ("a.pbm", None), ("a.tif", "raw"), ("a.tif", "group4")],
)
def test_one_bit_becomes_black_and_white(tubula, name, compression):
    Image.fromarray(BITS).save(name, compression=compression)
    assert_reads_as(tubula, name, BITS * np.uint8(255))


def test_a_stack_of_one_bit_pages(tubula):
    Image.fromarray(BITS).save("a.tif", save_all=True, append_images=[Image.fromarray(~BITS)])
    assert_reads_as(tubula, "a.tif", np.stack([BITS, ~BITS]) * np.uint8(255))


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.bmp", "a.tif"])
def test_palettes_are_applied_and_grey_gives_one_channel(tubula, name):
    for white in [1, 255]:
        unused_reds = [[k, 0, 0] for k in range(white)]
        with_palette(BITS * np.uint8(white), [*unused_reds, [255] * 3]).save(name, optimize=False)
        assert_reads_as(tubula, name, BITS * np.uint8(255))
    colours = noise((256, 3), np.uint8)
    with_palette(GREY, colours).save(name, interlace=False)
    assert_reads_as(tubula, name, colours[GREY])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"P1 # c\n3 2\n010\n1 1 0", np.uint8([[255, 0, 255], [0, 0, 255]])),
        (b"P2\n#c\n2#c\n2\n#c\n9\n0 1 #c\n8 9\n", np.uint8([[0, 1], [8, 9]])),
        (b"P3 1 2 1000 1 2 3\r\n4 5 1000", np.uint16([[[1, 2, 3]], [[4, 5, 1000]]])),
        (b"P5 2 2 255\n\n #\0", np.uint8([[10, 32], [35, 0]])),
        (b"P5\r\n2 1\r\n255\r\n\1\2", np.uint8([[1, 2]])),
        (b"P5 2 1 65535\n\1\2\xff\0", np.uint16([[258, 65280]])),
    ],
)
def test_kinds_of_netpbm(tubula, content, expected):
    Path("a.pnm").write_bytes(content)
    assert_reads_as(tubula, "a.pnm", expected)


def write_bmp(bits, coding, height, pixels, table=None):
    """Four pixels wide. Pillow writes none of these kinds."""
    table = b"".join(bytes([10 * k] * 4) for k in range(16)) if table is None else table
    header = struct.pack("<IiiHHI20x", 40, 4, height, 1, bits, coding) + table
    Path("a.bmp").write_bytes(b"BM" + struct.pack("<I4xI", 0, 14 + len(header)) + header + bytes(pixels))


def test_kinds_of_bmp(tubula):
    expected = np.uint8([[0, 0, 50, 50], [10, 20, 30, 40]])
    for kind in [
        (4, 0, -2, [0x00, 0x55, 0, 0, 0x12, 0x34, 0, 0]),
        (8, 1, 2, [0, 3, 1, 2, 3, 0, 1, 4, 0, 0, 0, 2, 2, 0, 2, 5, 0, 1]),
        (4, 2, 2, [2, 0x12, 2, 0x34, 0, 0, 0, 4, 0x00, 0x55, 0, 1]),
    ]:
        write_bmp(*kind)
        assert_reads_as(tubula, "a.bmp", expected)
    write_bmp(24, 0, -2, range(24), b"")
    assert_reads_as(tubula, "a.bmp", np.arange(24, dtype=np.uint8).reshape(2, 4, 3)[..., ::-1])
    write_bmp(32, 3, 2, range(32), struct.pack("<III", 0xFF0000, 0xFF00, 0xFF))
    assert_reads_as(tubula, "a.bmp", np.arange(32, dtype=np.uint8).reshape(2, 4, 4)[::-1, :, [2, 1, 0]])
    write_bmp(32, 3, 2, range(32), struct.pack("<III", 0xFF000000, 0xFF0000, 0xFF00))
    assert_reads_as(tubula, "a.bmp", np.arange(32, dtype=np.uint8).reshape(2, 4, 4)[::-1, :, [3, 2, 1]])
    write_bmp(16, 0, 1, struct.pack("<4H", 0x7C00, 0x3E0, 0x1F, 0), b"")
    assert_reads_as(tubula, "a.bmp", np.eye(4, 3, dtype=np.uint8)[None] * 255)


def test_a_frame_of_a_gif_lies_on_its_background(tubula):
    with_palette(np.uint8([[0, 1]]), [[9] * 3, [200] * 3]).save("a.gif", background=1, optimize=False)
    content = bytearray(Path("a.gif").read_bytes())
    struct.pack_into("<2H", content, 6, 4, 2)
    struct.pack_into("<2H", content, content.index(b",") + 1, 1, 1)
    Path("a.gif").write_bytes(content)
    assert_reads_as(tubula, "a.gif", np.uint8([[200] * 4, [200, 9, 200, 200]]))


def test_a_resolution_for_printing_is_no_physical_size(tubula):
    for name in ["a.png", "a.jpg", "a.tif"]:
        Image.fromarray(GREY).save(name, dpi=(300, 300))
        assert tubula("info", name)["units"] == "px"


def test_what_is_refused(tubula):
    for kind, cause in [
        ((0, 5, 1, [0] * 8), "not supported"),
        ((8, 1, 2, [4, 1]), "pixels are missing"),
    ]:
        write_bmp(*kind)
        assert cause in tubula.fails(3, "info", "a.bmp")
    for content in [
        b"P2 2 1 9 1 10",
        b"P2 2 2 9 1 2 3",
        b"P5 0 1 255 ",
        b"P6 2000000000 2000000000 65535 ab",
    ]:
        Path("a.pgm").write_bytes(content)
        assert "damaged" in tubula.fails(3, "info", "a.pgm")
    Image.fromarray(GREY).save("a.gif", save_all=True, append_images=[Image.fromarray(~GREY)])
    assert "animation" in tubula.fails(3, "info", "a.gif")
    assert "must end with" in tubula.fails(2, "convert", "a.gif", "b.gif")


@pytest.mark.parametrize("name", ["a.gif", "a.bmp", "a.ppm", "a.tif"])
def test_a_picture_that_is_cut_short_is_refused(tubula, name):
    for pixels in [BITS, COLOUR]:
        Image.fromarray(pixels).save(name)
        whole = Path(name).read_bytes()
        for length in [1, 11, len(whole) // 2, len(whole) - 2]:
            Path(name).write_bytes(whole[:length])
            assert "truncated" in tubula.fails(3, "info", name)


@pytest.mark.parametrize(
    "options", [{"subsampling": 0}, {"subsampling": 1}, {"subsampling": 2}, {"progressive": True}]
)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_large_jpeg_reads_the_same_on_many_threads(tubula, mode, options):
    Image.fromarray(noise((1003, 1101, 3), np.uint8)).convert(mode).save("large.jpg", **options)
    for threads in (1, 8):
        tubula("convert", "large.jpg", f"{threads}.nrrd", "--threads", threads)
    assert Path("1.nrrd").read_bytes() == Path("8.nrrd").read_bytes()
