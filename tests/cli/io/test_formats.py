"""Image files, against what SimpleITK and nibabel write and read."""

import gzip
import shutil
import struct
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from images import OBLIQUE, assert_same_image, load, noise, oblique_image, save

VOLUME_NAMES = ["a.nii", "a.nii.gz", "a.nrrd", "a.nhdr", "a.mha", "a.mhd"]
RAS_TO_LPS = np.diag([-1, -1, 1])


def assert_placed_by(report, affine):
    np.testing.assert_allclose(report["origin"], RAS_TO_LPS @ affine[:3, 3], atol=1e-4)
    steps = np.transpose(report["direction"]) * report["spacing"]
    np.testing.assert_allclose(steps, RAS_TO_LPS @ affine[:3, :3], atol=1e-5)


def oblique_affine():
    return nibabel.affines.from_matvec(OBLIQUE * [0.5, 0.75, -2], [25.4, 213.7, -283.3])


@pytest.mark.parametrize("name", VOLUME_NAMES)
def test_volumes_pass_through_unchanged(tubula, name):
    image = oblique_image(noise((3, 5, 7)))
    sitk.WriteImage(image, name, useCompression=True)
    tubula("convert", name, f"out/{name}")
    assert_same_image(f"out/{name}", image)


def test_nibabel_places_our_nifti_where_it_was(tubula):
    sitk.WriteImage(oblique_image(noise((3, 5, 7))), "a.mha")
    tubula("convert", "a.mha", "a.nii.gz")
    written = nibabel.load("a.nii.gz")
    np.testing.assert_array_equal(written.get_fdata().T, noise((3, 5, 7)))
    assert_placed_by(tubula("info", "a.mha"), written.affine)


@pytest.mark.parametrize("version", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("form", ["sform", "qform", "both"])
def test_nifti_is_placed_as_nibabel_places_it(tubula, form, version):
    image = version(noise((7, 5, 3)), None)
    if form != "sform":
        image.set_qform(oblique_affine() if form == "qform" else np.eye(4), "scanner")
    if form != "qform":
        image.set_sform(oblique_affine(), "aligned")
    image.to_filename("a.nii")
    assert_placed_by(tubula("info", "a.nii"), oblique_affine())


@pytest.mark.parametrize("flips", [(1, 1, 1), (-1, -1, 1), (-1, 1, 1), (1, -1, -1)])
def test_a_qform_of_half_turns_in_metres(tubula, flips):
    affine = nibabel.affines.from_matvec(np.diag(flips)[[1, 0, 2]] * [0.5, 0.75, 2], [1, 2, 3])
    image = nibabel.Nifti1Image(noise((7, 5, 3)), None)
    image.set_qform(np.diag([1e-3, 1e-3, 1e-3, 1]) @ affine, "scanner")
    image.header.set_xyzt_units("meter")
    image.to_filename("a.nii")
    assert_placed_by(tubula("info", "a.nii"), affine)


def test_nifti_without_a_form_is_placed_as_in_simpleitk(tubula):
    image = nibabel.Nifti1Image(noise((7, 5, 3)), None)
    image.header.set_zooms((0.5, 0.75, 2))
    image.to_filename("a.nii")
    tubula("convert", "a.nii", "a.mha")
    assert_same_image("a.mha", sitk.ReadImage("a.nii"))


@pytest.mark.parametrize("version", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("dtype", [">i2", ">f8", "<i8", ">u8"])
def test_nifti_values_are_swapped_and_scaled(tubula, dtype, version):
    header = version.header_class(endianness=dtype[0])
    image = version(noise((7, 5, 3, 1), dtype), np.eye(4), header, dtype=dtype)
    image.header.set_slope_inter(0.5, -10)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"moves the voxels"))
    image.to_filename("a.nii.gz")
    tubula("convert", "a.nii.gz", "a.mha")
    np.testing.assert_array_equal(load("a.mha"), noise((7, 5, 3)).T * 0.5 - 10)


def test_gzip_of_several_members(tubula):
    save(noise((30, 50, 70)), "a.nii")
    whole = Path("a.nii").read_bytes()
    for piece in [whole[:100], whole[100:-9], whole[-9:]]:
        with gzip.open("b.nii.gz", "ab") as file:
            file.write(piece)
    tubula("convert", "b.nii.gz", "b.mha")
    np.testing.assert_array_equal(load("b.mha"), noise((30, 50, 70)))


def write_nrrd(fields, values):
    Path("a.nrrd").write_bytes(f"NRRD0004\ntype: uint8\nencoding: raw\n{fields}\n\n".encode() + bytes(values))


def test_microns_become_millimetres(tubula):
    image = nibabel.Nifti1Image(noise((2, 2, 2)), np.diag([2, 2, 5, 1]))
    image.header.set_xyzt_units("micron")
    image.to_filename("a.nii")
    write_nrrd('dimension: 3\nsizes: 2 2 2\nspacings: 2 2 5\nunits: "um" "um" "um"', 8)
    for name in ["a.nii", "a.nrrd"]:
        assert tubula("info", name)["spacing"] == pytest.approx([0.002, 0.002, 0.005])


@pytest.mark.parametrize(
    ("space", "signs"), [("LPS", [1, 1, 1]), ("RAS", [-1, -1, 1]), ("left-anterior-superior", [1, -1, 1])]
)
def test_the_spaces_of_nrrd(tubula, space, signs):
    place = f"space: {space}\nspace directions: (0,2,0) (3, 0, 0) (0,0,4)\nspace origin: (5,6,7)"
    write_nrrd(f"dimension: 3\nsizes: 2 2 2\n{place}", 8)
    matrix = nibabel.affines.from_matvec(np.array([[0, 3, 0], [2, 0, 0], [0, 0, 4]]), [5, 6, 7])
    assert_placed_by(tubula("info", "a.nrrd"), np.diag([*RAS_TO_LPS @ signs, 1]) @ matrix)


def write_mhd(fields):
    Path("a.mhd").write_text(f"NDims = 3\nDimSize = 5 4 3\nElementType = MET_SHORT\n{fields}\n")


@pytest.mark.parametrize("source", ["LIST\ns01.raw\ns02.raw\ns03.raw", "s%02d.raw 1 3 1", "s%02d.raw"])
def test_metaimage_with_a_file_for_each_slice(tubula, source):
    volume = noise((3, 4, 5))
    for number, one in enumerate(volume, 1):
        one.tofile(f"s0{number}.raw")
    write_mhd(f"ElementDataFile = {source}")
    tubula("convert", "a.mhd", "a.mha")
    np.testing.assert_array_equal(load("a.mha"), volume)
    Path("s03.raw").write_bytes(bytes(39))
    assert "s03.raw: it is truncated" in tubula.fails(3, "info", "a.mhd")
    Path("s03.raw").unlink()
    assert "s03.raw is missing" in tubula.fails(3, "info", "a.mhd")


def test_slips_in_a_typed_metaimage_header_are_named(tubula):
    noise((6, 4, 5)).tofile("1.raw")
    for fields, cause in [
        ("ElementDataFile = LIST\n1.raw", "names 1 of 3 data files"),
        ("ElementDataFile = %s.raw 1 3 1", "no pattern"),
        (f"ElementDataFile = {'x' * 300}", "x is missing"),
        ("ElementSpacing = 0,5 0,5 2\nElementDataFile = 1.raw", "ElementSpacing holds a comma"),
    ]:
        write_mhd(fields)
        assert cause in tubula.fails(3, "info", "a.mhd")
    write_mhd("ElementDataFile = 1.raw")
    assert "240 bytes, of which the header uses 120" in tubula.run("info", "a.mhd").stderr


def test_a_second_download_is_known_by_its_content(tubula):
    save(noise((3, 4, 5)), "a.nii.gz")
    assert tubula("info", Path("a.nii.gz").rename("a.nii (1).gz"))["size"] == [5, 4, 3]
    assert "unpack it" in tubula.fails(3, "info", shutil.make_archive("a", "zip", base_dir="a.nii (1).gz"))


def test_a_fourth_axis_needs_a_frame(tubula):
    volumes = noise((3, 2, 4, 5), np.uint8)
    for name in ["b.nii", "b.nii.gz", "b.nrrd", "b.mha"]:
        sitk.WriteImage(
            sitk.JoinSeries([oblique_image(volume) for volume in volumes]), name, useCompression=True
        )
    write_nrrd(
        "dimension: 4\nsizes: 3 5 4 2\nkinds: list domain domain domain", np.moveaxis(volumes, 0, 3).tobytes()
    )
    for name in ["b.nii", "b.nii.gz", "b.nrrd", "b.mha", "a.nrrd"]:
        assert "fourth axis, of length 3; pick one with --frame" in tubula.fails(3, "info", name)
        assert "give 0 to 2" in tubula.fails(2, "info", name, "--frame", 3)
        for frame in [0, 2]:
            tubula("convert", name, "c.mha", "--frame", frame, "--force")
            np.testing.assert_array_equal(load("c.mha"), volumes[frame])
        if name != "a.nrrd":
            assert_same_image("c.mha", oblique_image(volumes[2]))
    assert "no fourth axis" in tubula.run("info", "c.mha", "--frame", 1).stderr


def write_tiff(description, widths):
    """Pages of two rows that hold their number. SimpleITK writes no description, nor pages that differ."""
    text = description.encode().ljust(200, b"\0")
    content = b"II*\0" + struct.pack("<I", 208) + text
    for page, width in enumerate(widths, 1):
        pixels_at = len(content) + 2 + 12 * 7 + 4
        numbers = {256: width, 257: 2, 258: 8, 262: 1, 273: pixels_at, 279: 2 * width}
        entries = sorted([(tag, 4, 1, value) for tag, value in numbers.items()] + [(270, 2, len(text), 8)])
        content += struct.pack("<H", 7) + b"".join(struct.pack("<HHII", *entry) for entry in entries)
        content += struct.pack("<I", pixels_at + 2 * width if page < len(widths) else 0) + bytes(
            [page] * 2 * width
        )
    Path("a.tif").write_bytes(content)


def test_tiff_pages_must_be_the_slices_of_one_volume(tubula):
    write_tiff("ImageJ=1.54\nimages=6\nslices=6\n", [4] * 6)
    assert tubula("info", "a.tif")["size"] == [4, 2, 6]
    for description in ["ImageJ=1.54\nimages=6\nslices=2\nframes=3\n", '<OME><Pixels SizeZ="2" SizeC="3"/>']:
        write_tiff(description, [4] * 6)
        assert "fourth axis, of length 3" in tubula.fails(3, "info", "a.tif")
    write_tiff("ImageJ=1.54\nimages=6\nslices=6\n", [4])
    assert "does not list its pages" in tubula.fails(3, "info", "a.tif")
    for widths in ([4, 4, 8], [8, 8, 4]):
        write_tiff("", widths)
        assert "pages differ" in tubula.fails(3, "info", "a.tif")


@pytest.mark.parametrize("order", ["ImageJ", "ZCT", "ZTC", "CZT", "TZC", "CTZ", "TCZ"])
def test_a_frame_of_a_hyperstack(tubula, order):
    ome = f'<OME><Pixels DimensionOrder="XY{order}" SizeZ="4" SizeC="2" SizeT="3"/>'
    write_tiff(
        "ImageJ=1.54\nimages=24\nchannels=2\nslices=4\nframes=3\n" if order == "ImageJ" else ome, [4] * 24
    )
    axes = order.replace("ImageJ", "CZT")[::-1]
    pages = np.arange(1, 25).reshape([{"Z": 4, "C": 2, "T": 3}[axis] for axis in axes])
    tubula("convert", "a.tif", "a.mha", "--frame", 3)
    np.testing.assert_array_equal(
        load("a.mha")[:, 0, 0], np.moveaxis(pages, axes.index("Z"), 2).reshape(6, 4)[3]
    )


def test_a_sheared_grid_is_refused_despite_an_upright_qform(tubula):
    image = nibabel.Nifti1Image(noise((7, 5, 3)), None)
    image.set_qform(np.eye(4), "scanner")
    image.set_sform(np.eye(4) + np.diag([0, 0.3, 0], 1), "scanner")
    image.to_filename("a.nii")
    assert "gantry tilt" in tubula.fails(3, "info", "a.nii")


def test_nifti_2_that_promises_too_much(tubula):
    whole = nibabel.Nifti2Image(noise((7, 5, 3)), np.eye(4)).to_bytes()
    huge = whole[:16] + struct.pack("<5q", 4, *[2**32] * 4) + whole[56:]
    for content in [whole[:500], whole[:-1], huge]:
        Path("a.nii").write_bytes(content)
        assert "a.nii: it is truncated" in tubula.fails(3, "info", "a.nii")


@pytest.mark.parametrize(
    ("name", "compress"),
    [(name, False) for name in ["a.nii", "a.nii.gz", "a.png", "a.jpg"]]
    + [(name, compress) for name in ["a.nrrd", "a.mha", "a.tif"] for compress in (False, True)],
)
def test_a_file_that_is_cut_short_is_refused(tubula, name, compress):
    shape = (40, 50) if name in ("a.png", "a.jpg") else (4, 40, 50)
    sitk.WriteImage(sitk.GetImageFromArray(noise(shape, np.uint8)), name, compress)
    whole = Path(name).read_bytes()
    for length in [0, 60, len(whole) // 2, len(whole) - 100]:
        Path(name).write_bytes(whole[:length])
        message = tubula.fails(3, "convert", name, "out/b.nrrd")
        assert name in message
        assert ("truncated" if length else "empty") in message


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha", "a.png"])
def test_a_wrong_checksum_is_noticed(tubula, name):
    sitk.WriteImage(sitk.GetImageFromArray(noise((40, 50), np.uint8)), name, useCompression=True)
    content = bytearray(Path(name).read_bytes())
    content[-200] ^= 1
    Path(name).write_bytes(content)
    assert "damaged" in tubula.fails(3, "info", name)


def test_a_decoder_that_gives_up_ends_in_an_input_error(tubula):
    save(noise((40, 50), np.uint8), "a.jpg")
    no_quantisation_table = Path("a.jpg").read_bytes().replace(b"\xff\xdb", b"\xff\xfe")
    Path("a.jpg").write_bytes(no_quantisation_table)
    assert "a.jpg" in tubula.fails(3, "info", "a.jpg")


@pytest.mark.parametrize("name", ["a.mhd", "a.nhdr"])
def test_a_detached_data_file_must_be_whole(tubula, name):
    save(noise((4, 5, 6)), name)
    Path("a.raw").write_bytes(Path("a.raw").read_bytes()[:-1])
    assert "truncated" in tubula.fails(3, "info", name)
    Path("a.raw").unlink()
    assert "a.raw" in tubula.fails(3, "info", name)


def test_missing_and_foreign_files(tubula):
    assert "absent.nii: No such file" in tubula.fails(3, "info", "absent.nii")
    assert "no DICOM" in tubula.fails(3, "info", ".")
    for name in ["a.txt", "a.png", "a.dcm", *VOLUME_NAMES]:
        Path(name).write_text("<html>Not found</html>\n" * 30)
        assert name in tubula.fails(3, "info", name)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Pair, nibabel.Nifti2Pair, nibabel.Spm2AnalyzeImage])
@pytest.mark.parametrize("ending", ["", ".gz"])
def test_either_file_of_a_pair_reads_as_in_nibabel(tubula, kind, ending):
    values = noise((7, 5, 3))
    values[0, 0, 0] = -29921  # The signature of gzip.
    image = kind(values, oblique_affine())
    image.to_filename(f"a.img{ending}")
    Path(f"a.mat{ending}").unlink(missing_ok=True)
    for name in [f"a.hdr{ending}", f"a.img{ending}"]:
        assert_placed_by(tubula("info", name), nibabel.load(name).affine)
        tubula("convert", name, "a.mha", "--force")
        np.testing.assert_array_equal(load("a.mha"), values.T)
    Path(f"a.img{ending}").write_bytes(Path(f"a.img{ending}").read_bytes()[:-12])
    assert "truncated" in tubula.fails(3, "info", f"a.hdr{ending}")
    Path(f"a.img{ending}").unlink()
    assert "a.img is missing" in tubula.fails(3, "info", f"a.hdr{ending}")
    assert "must end with" in tubula.fails(2, "convert", "a.mha", "b.hdr")
