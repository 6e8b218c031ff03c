"""What ImageJ, OME and tifffile say about a TIFF's pages, and the units of every format."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile

from images import assert_same_image, load, noise, oblique_image, save

STACKS = noise((2, 3, 5, 6, 9), np.uint16)
STACK = STACKS[0, 0]


def read(tubula, name, *options):
    tubula("convert", name, "read.mha", "--force", *options)
    return load("read.mha")


def size_of(tubula, name):
    report = tubula("info", name)
    return pytest.approx(report["spacing"]), report["units"]


@pytest.mark.parametrize(
    ("fields", "spacing", "units"),
    [
        ({"unit": "micron", "spacing": 3}, [5e-4, 25e-5, 3e-3], "mm"),
        ({"unit": "\\u00B5m"}, [5e-4, 25e-5, 1e-3], "mm"),
        ({"unit": "mm", "yunit": "cm", "zunit": "nm", "spacing": 500}, [0.5, 2.5, 5e-4], "mm"),
        ({"unit": "pixel", "spacing": 3}, [1, 1, 1], "px"),
        ({"unit": "a.u."}, [1, 1, 1], "px"),
        ({}, [1, 1, 1], "px"),
    ],
)
def test_the_voxel_size_of_imagej(tubula, fields, spacing, units):
    tifffile.imwrite("a.tif", STACK, imagej=True, resolution=(2, 4), metadata={"axes": "ZYX", **fields})
    assert (spacing, units) == size_of(tubula, "a.tif")
    assert ("--spacing" in tubula.run("info", "a.tif").stderr) == (fields.get("unit") == "a.u.")


def test_each_image_of_ome_has_its_own_size(tubula):
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(STACK, metadata={**sizes, "PhysicalSizeZ": 3})
        file.write(STACK[:2, :4], metadata=sizes)
        file.write(STACK[0], metadata={**sizes, "axes": "YX"})
    first, without_step, flat = (tubula("info", "a.ome.tif", "--frame", frame) for frame in range(3))
    assert (first["spacing"], first["units"]) == (pytest.approx([5e-4, 25e-5, 3e-3]), "mm")
    assert (without_step["size"], without_step["units"]) == ([9, 4, 2], "px")
    assert (flat["spacing"][:2], flat["units"]) == (pytest.approx([5e-4, 25e-5]), "mm")


@pytest.mark.parametrize(
    ("calibration", "expected"),
    [
        ("cf=0\nc0=-32768.0\nc1=1.0", (STACK - np.int32(32768)).astype(np.int16)),
        ("cf=0\nc0=-50\nc1=0.5\nzeroclip=true", np.maximum(STACK / 2 - 50, 0)),
        ("cf=1\nc0=1\nc1=2\nc2=0.5", 1 + 2.0 * STACK + STACK**2.0 / 2),
        ("cf=4\nc0=2\nc1=0.01", 2 * np.exp(STACK / 100)),
        ("cf=12\nc0=2\nc1=3", STACK),
    ],
)
def test_the_values_are_calibrated_as_in_imagej(tubula, calibration, expected):
    text = f"ImageJ=1.54f\nimages=5\nslices=5\n{calibration}\nvunit=Gray Value\n"
    tifffile.imwrite("a.tif", STACK, description=text, metadata=None)
    np.testing.assert_allclose(read(tubula, "a.tif"), expected, rtol=1e-6)
    assert ("not supported" in tubula.run("info", "a.tif").stderr) == (expected is STACK)


@pytest.mark.parametrize(("name", "imagej"), [("a.tif", True), ("a.tif", False), ("a.ome.tif", False)])
def test_a_frame_is_a_channel_of_a_flat_picture(tubula, name, imagej):
    options = {"imagej": imagej, "photometric": "minisblack", "metadata": {"axes": "CYX"}}
    tifffile.imwrite(name, STACK[:3], **options)
    assert "of length 3" in tubula.fails(3, "info", name)
    np.testing.assert_array_equal(read(tubula, name, "--frame", 2), STACK[2])
    many = STACKS.reshape(30, 6, 9)
    tifffile.imwrite(name, many, **options)
    np.testing.assert_array_equal(read(tubula, name), many)
    assert "taken for slices" in tubula.run("info", name).stderr


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_several_images_in_a_file_are_not_mixed(tubula, name):
    with tifffile.TiffWriter(name) as file:
        for channels in STACKS:
            file.write(channels.swapaxes(0, 1), photometric="minisblack", metadata={"axes": "ZCYX"})
    assert "of length 6" in tubula.fails(3, "info", name)
    for frame in [0, 2, 4]:
        np.testing.assert_array_equal(read(tubula, name, "--frame", frame), STACKS[divmod(frame, 3)])


def test_an_array_for_each_page_is_one_stack(tubula):
    with tifffile.TiffWriter("a.tif") as file:
        for page in STACK:
            file.write(page)
    np.testing.assert_array_equal(read(tubula, "a.tif"), STACK)


@pytest.mark.parametrize("has_companion", [False, True])
def test_a_set_of_ome_files(tubula, has_companion):
    """A file for each time, with its planes in reverse order."""
    planes = "".join(
        f'<TiffData FirstT="{t}" FirstC="{c}" FirstZ="{z}" IFD="{14 - 5 * c - z}">'
        f'<UUID FileName="t{t}.ome.tif">urn:uuid:{t}</UUID></TiffData>'
        for t, c, z in np.ndindex(2, 3, 5)
    )
    whole = f'<Image><Pixels DimensionOrder="XYCZT" SizeZ="5" SizeC="3" SizeT="2">{planes}</Pixels></Image>'
    Path("all.companion.ome").write_text(f"<OME>{whole}</OME>")
    for t, pages in enumerate(STACKS.reshape(2, 15, 6, 9)):
        content = '<BinaryOnly MetadataFile="all.companion.ome"/>' if has_companion else whole
        text = f'<OME UUID="urn:uuid:{t}">{content}</OME>'
        tifffile.imwrite(f"t{t}.ome.tif", pages[::-1], description=text, metadata=None, ome=False)
    Path("t0.ome.tif").rename("renamed.tif")
    for frame in [1, 5]:
        np.testing.assert_array_equal(read(tubula, "renamed.tif", "--frame", frame), STACKS[divmod(frame, 3)])
    assert "inputs" in tubula.fails(2, "convert", "renamed.tif", "t1.ome.tif", "--frame", 0, "--force")
    assert "t0.ome.tif is missing" in tubula.fails(3, "info", "t1.ome.tif", "--frame", 0)


def test_a_written_tiff_keeps_its_place_unless_it_is_turned(tubula):
    image = oblique_image(STACK)
    sitk.WriteImage(image, "turned.mha")
    tubula("convert", "turned.mha", "turned.tif")
    assert size_of(tubula, "turned.tif") == ([1, 1, 1], "px")
    image.SetDirection(np.eye(3).ravel())
    sitk.WriteImage(image, "a.mha")
    tubula("convert", "a.mha", "a.tif")
    with tifffile.TiffFile("a.tif") as file:
        np.testing.assert_array_equal(file.asarray(), STACK)
        assert (file.imagej_metadata["spacing"], file.pages[0].resolution[0]) == (2, 2)
    read(tubula, "a.tif")
    assert_same_image("read.mha", image)


def test_a_png_mask_keeps_the_place_of_its_result(tubula):
    mask = np.zeros((60, 90), np.uint8)
    mask[28:35] = 255
    save(mask, "a.png")
    tubula("graph", "a.png", "-o", "first", "--spacing", "0.02,0.03", "--roi", "10,20,80,50")
    tubula("graph", "first/mask.png", "-o", "again")
    first, again = (json.loads(Path(name, "graph.json").read_text()) for name in ["first", "again"])
    assert (again["units"], again["image"]["origin"]) == ("mm", pytest.approx([0.2, 0.6, 0]))
    assert again["branches"] == first["branches"]
    assert sitk.ReadImage("first/mask.png").GetSpacing() == pytest.approx((0.02, 0.03))


SPACE = "dimension: 3\nsizes: 2 2 2\nspace: LPS\nspace origin: (1,1,1)\n"
SPACE += "space directions: (0,2,0) (3,0,0) (0,0,4)\n"
PLAIN = "dimension: 3\nsizes: 2 2 2\nspacings: 3 2 4\n"


def write_nrrd(fields):
    Path("a.nrrd").write_bytes(f"NRRD0004\ntype: uint8\nencoding: raw\n{fields}\n\n".encode() + bytes(8))


@pytest.mark.parametrize(
    ("fields", "spacing", "units"),
    [
        (SPACE + 'space units: "Micrometres" "cm" "mm"', [20, 3e-3, 4], "mm"),
        (PLAIN + 'units: "μm" "µm" "nanometer"', [3e-3, 2e-3, 4e-6], "mm"),
        (PLAIN + 'units: "microns" "microns" ""', [3e-3, 2e-3, 4e-3], "mm"),
        (PLAIN + 'units: "pixel" "pixels" "px"', [3, 2, 4], "px"),
        (
            'dimension: 4\nsizes: 1 2 2 2\nkinds: vector domain domain domain\nunits: "HU" "m" "um" "mm"',
            [1e3, 1e-3, 1],
            "mm",
        ),
    ],
)
def test_each_axis_of_nrrd_has_its_unit(tubula, fields, spacing, units):
    write_nrrd(fields)
    assert (spacing, units) == size_of(tubula, "a.nrrd")
    if fields.startswith(SPACE):
        assert tubula("info", "a.nrrd")["origin"] == pytest.approx([1e-3, 10, 1])


@pytest.mark.parametrize("units", ['"furlong" "mm" "mm"', '"mm" "mm" "pixel"'])
def test_an_unknown_unit_is_refused(tubula, units):
    write_nrrd(f"{PLAIN}units: {units}")
    assert units in tubula.fails(3, "info", "a.nrrd")


def test_the_lookup_table_of_an_imagej_stack_only_shows_its_values(tubula):
    stack, table = noise((4, 6, 9), np.uint8), noise((3, 256), np.uint8).astype(np.uint16) * 257
    tifffile.imwrite("stack.tif", stack, imagej=True, colormap=table, metadata={"axes": "ZYX"})
    np.testing.assert_array_equal(read(tubula, "stack.tif"), stack)
    tifffile.imwrite("picture.tif", stack[0], imagej=True, colormap=table)
    np.testing.assert_array_equal(read(tubula, "picture.tif"), table.T[stack[0]] // 257)


@pytest.mark.parametrize(("name", "is_kept"), [("a.png", True), ("a.tif", True), ("a.jpg", False)])
def test_a_picture_tells_whether_it_keeps_its_size(tubula, name, is_kept):
    save(noise((6, 9), np.uint8), "in.mha")
    said = tubula.run("convert", "in.mha", name, "--spacing", 0.25).stderr
    assert (tubula("info", name)["spacing"][0] == 0.25) == is_kept
    assert ("keeps no spacing" not in said) == is_kept
