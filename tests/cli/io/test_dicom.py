"""DICOM series that pydicom writes, and real ones."""

import os
import resource
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.encaps import encapsulate

from dicom_files import EXPECTED, VOXELS, convert, dataset, make_slice, position, write_series
from images import assert_same_image, load, noise, oblique_image


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian]
)
def test_slices_go_by_position_not_name_number_or_thickness(tubula, syntax):
    write_series([make_slice(z) for z in reversed(range(5))], syntax)
    Path("series/README.txt").write_text("stray")
    tubula("convert", "series", "a.mha")
    assert_same_image("a.mha", EXPECTED)


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.ExplicitVRBigEndian])
def test_run_lengths_and_big_endian(tubula, syntax):
    slices = [make_slice(z) for z in range(5)]
    for z, one in enumerate(slices):
        if syntax.is_compressed:
            one.file_meta = pydicom.FileMetaDataset()
            one.compress(syntax, VOXELS[z])
        else:
            one.PixelData = VOXELS[z].byteswap().tobytes()
    write_series(slices, syntax)
    tubula("convert", "series", "a.mha")
    assert_same_image("a.mha", EXPECTED)


@pytest.mark.parametrize("coding", ["JPEG", "JPEG2000"])
def test_lossless_jpeg_as_simpleitk_writes_it(tubula, coding):
    pixels = noise((40, 50))
    sitk.WriteImage(sitk.GetImageFromArray(pixels), "a.dcm", useCompression=True, compressor=coding)
    assert pydicom.dcmread("a.dcm").file_meta.TransferSyntaxUID.is_compressed
    tubula("convert", "a.dcm", "a.mha")
    np.testing.assert_array_equal(load("a.mha").squeeze(), pixels)


def test_a_lone_file_is_one_slice(tubula):
    tubula("convert", write_series([make_slice(2)])[0], "a.mha")
    assert_same_image("a.mha", EXPECTED[:, :, 2:3])


@pytest.mark.parametrize("slopes", [[2] * 5, [1, 1, 1000, 1, 1], [1, 0.5, 1000, 1, 1]])
def test_each_slice_is_rescaled(tubula, slopes):
    write_series([make_slice(z, RescaleSlope=slopes[z], RescaleIntercept=-1024) for z in range(5)])
    tubula("convert", "series", "a.mha")
    np.testing.assert_array_equal(load("a.mha"), VOXELS * np.reshape(slopes, (5, 1, 1)) - 1024)


def test_decimal_commas(tubula):
    for path in write_series([make_slice(z, RescaleSlope=2.5, RescaleIntercept=0) for z in range(5)]):
        path.write_bytes(
            path.read_bytes().replace(b"\0002.5 ", b"\0002,5 ").replace(b"0.75\\0.5", b"0,75\\0,5")
        )
    tubula("convert", "series", "a.mha")
    assert_same_image("a.mha", oblique_image(VOXELS * 2.5))


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_frames_of_one_file_go_by_position_with_their_own_rescaling(tubula, syntax):
    order = [4, 2, 3, 0, 1]
    one = make_slice(0, SOPClassUID=uid.EnhancedCTImageStorage, NumberOfFrames=5)
    one.PixelData = b"".join(((VOXELS[z] + z) * 2**z).tobytes() for z in order)
    one.SharedFunctionalGroupsSequence = [
        dataset(
            PlaneOrientationSequence=[dataset(ImageOrientationPatient=one.ImageOrientationPatient)],
            PixelMeasuresSequence=[dataset(PixelSpacing=one.PixelSpacing)],
        )
    ]
    one.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=position(z))],
            PixelValueTransformationSequence=[dataset(RescaleSlope=0.5**z, RescaleIntercept=-z)],
        )
        for z in order
    ]
    del one.ImagePositionPatient, one.ImageOrientationPatient, one.PixelSpacing
    tubula("convert", write_series([one], syntax)[0], "a.mha")
    assert_same_image("a.mha", EXPECTED)


@pytest.mark.parametrize(
    ("last_slice", "cause"),
    [
        ({"ImagePositionPatient": position(5)}, "missing: IM2 and IM9 are 4 mm apart where the step is 2 mm"),
        ({"ImagePositionPatient": position(40.5)}, "missing: IM2 and IM9"),
        ({"ImagePositionPatient": position(4, 1e5)}, "too far apart"),
        ({"ImagePositionPatient": position(3)}, "share a position (IM2 and IM9)"),
        ({"ImagePositionPatient": None}, "lacks a position"),
        ({"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}, "differ in orientation"),
        ({"PixelSpacing": [0.7, 0.5]}, "differ in pixel spacing"),
        ({"Rows": 3}, "differ in size"),
        ({"Rows": 7}, "fewer pixels"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "mosaic"),
    ],
)
def test_what_is_no_volume_is_refused(tubula, last_slice, cause):
    write_series([make_slice(z) for z in range(4)] + [make_slice(4, **last_slice)])
    assert cause in tubula.fails(3, "info", "series")


def write_sphere(heights, tilt, folder="series"):
    """A ball of radius 8 mm around voxel 24,16,6 of EXPECTED, in a stack that leans by `tilt`."""
    y, x = np.mgrid[:40, :48]
    slices = []
    for height in heights:
        shift = (height - 12) * np.tan(np.radians(tilt))
        radius = np.sqrt((0.5 * x - 12) ** 2 + (0.75 * y + shift - 12) ** 2 + (height - 12) ** 2)
        pixels = (1000 * np.clip(0.5 + (8 - radius) / 2, 0, 1)).astype(np.int16)
        place = position(height / 2, shift / 0.75)
        slices.append(
            make_slice(0, ImagePositionPatient=place, Rows=40, Columns=48, PixelData=pixels.tobytes())
        )
    write_series(slices, folder=folder)


@pytest.mark.parametrize(
    ("heights", "tilt", "notice"),
    [
        (np.arange(25), -25, "gantry tilt of 25.0 degrees"),
        (np.r_[0:12:0.6, 12:25:1.2], 0, "uneven slice steps, from 0.6 to 1.2 mm"),
        (np.r_[0:12:1, 11.3:25:1.5], 18, "18.0 degrees and uneven"),
    ],
)
def test_a_sphere_stays_round(tubula, heights, tilt, notice):
    write_sphere(heights, tilt)
    assert notice in convert(tubula, "series")
    image = sitk.ReadImage("a.mha")
    weights = load("a.mha").ravel() / 1000
    indices = np.indices(image.GetSize()[::-1]).reshape(3, -1)[::-1].T
    points = image.GetOrigin() + (indices * image.GetSpacing()) @ np.reshape(image.GetDirection(), (3, 3)).T
    centre = EXPECTED.TransformContinuousIndexToPhysicalPoint((24, 16, 6))
    np.testing.assert_allclose(np.average(points, 0, weights), centre, atol=0.05)
    np.testing.assert_allclose(
        np.sqrt(5 * np.linalg.eigvalsh(np.cov(points.T, aweights=weights))), 8.15, rtol=0.015
    )
    assert weights.sum() * np.prod(image.GetSpacing()) == pytest.approx(4 / 3 * np.pi * (8**3 + 8), rel=0.01)


def test_notices_reach_the_user_in_a_cohort_unless_quiet(tubula):
    write_sphere(np.arange(25), 0, "upright")
    write_sphere(np.arange(25), 20, "tilted")
    said = tubula.run("graph", "upright", "tilted", "-o", "out").stderr
    assert said.count("notice: ") == 1
    assert "notice: tilted: resampling" in said
    assert tubula.run("info", "tilted", "--quiet").stderr == ""


@pytest.mark.parametrize("kept", [[0, 1, 2, 4, 5, 6], [0, 2, 3, 4], [0, 1, 2, 4, 6, 7], [0, 1, 3]])
def test_gaps_are_named(tubula, kept):
    write_series([make_slice(0, ImagePositionPatient=position(z)) for z in kept])
    assert "4 mm apart where the step is 2 mm" in tubula.fails(3, "info", "series")


def scouts(**changes):
    planes = [[1, 0, 0, 0, 1, 0], [1, 0, 0, 0, 0, -1], [0, 1, 0, 0, 0, -1]]
    return [make_slice(z, ImageOrientationPatient=plane, **changes) for z, plane in enumerate(planes)]


def test_copies_and_scouts_within_a_series_are_left_out(tubula):
    paths = write_series(
        [make_slice(z) for z in range(5)] + scouts(ImageType=["DERIVED", "PRIMARY", "LOCALIZER"])
    )
    Path("series/copy").write_bytes(paths[0].read_bytes())
    said = convert(tubula, "series")
    assert "copies of slices left out: 1" in said
    assert "scout images left out of the series: 3" in said
    assert_same_image("a.mha", EXPECTED)


def test_series_of_a_disc_are_listed_and_picked(tubula):
    write_series(scouts(SeriesInstanceUID="1.2.1", SeriesNumber=1), folder="cd/A/1")
    paths = write_series(
        [make_slice(z, SeriesNumber=7, SeriesDescription="Arterial") for z in range(5)], folder="cd/A/2"
    )
    write_series([dataset(SOPClassUID=uid.MediaStorageDirectoryStorage, SOPInstanceUID="1.9")], folder="x")[
        0
    ].rename("cd/DICOMDIR")
    Path("cd/autorun.inf").write_text("stray")
    for source in ["cd", "cd/DICOMDIR"]:
        assert "reading series 7, the only volume among 2" in convert(tubula, source)
        assert_same_image("a.mha", EXPECTED)

    write_series([make_slice(z, SeriesInstanceUID="1.2.4", SeriesNumber=1) for z in range(3)], folder="cd/B")
    listed = tubula("info", "cd")["series"]
    assert [(one["id"], one["size"][2]) for one in listed] == [("1.2.1", 3), ("1.2.4", 3), ("7", 5)]
    assert "CT, 8 x 6 x 5, Arterial" in tubula.run("info", "cd").stdout
    assert "3 DICOM series" in tubula.fails(3, "convert", "cd", "b.mha")
    assert "give one of 1.2.1, 1.2.4, 7" in tubula.fails(2, "info", "cd", "--series", 1)
    assert tubula("info", "cd", "--series", "1.2.4")["size"] == [8, 6, 3]
    for arguments in [("cd", "--series", 7), ("cd", "--series", "1.2.3"), (paths[2],)]:
        convert(tubula, *arguments)
        assert_same_image("a.mha", EXPECTED)


def test_a_slice_means_its_series_also_for_resuming(tubula):
    others = [make_slice(z, SeriesInstanceUID="1.2.4") for z in range(3)]
    paths = write_series([make_slice(z) for z in range(5)] + others)
    assert "all 5 files" in convert(tubula, paths[1])
    assert_same_image("a.mha", EXPECTED)
    command = ["graph", paths[1], "-o", "out", "--resume"]
    tubula(*command)
    assert "done already" in tubula.run(*command).stderr
    paths[4].unlink()
    assert "done already" not in tubula.run(*command).stderr


def test_a_frame_of_a_time_series(tubula):
    later = [make_slice(z, InstanceNumber=10 + z) for z in range(5)]
    write_series(later + [make_slice(z, RescaleSlope=1, RescaleIntercept=9) for z in range(5)])
    assert "fourth axis, of length 2" in tubula.fails(3, "info", "series")
    assert "no attribute tells its volumes apart" in convert(tubula, "series", "--frame", 1)
    assert_same_image("a.mha", EXPECTED)


@pytest.mark.parametrize(("signed", "white"), [(0, 4095), (1, -1)])
def test_monochrome_1_is_inverted(tubula, signed, white):
    fields = {
        "BitsStored": 12,
        "HighBit": 11,
        "PixelRepresentation": signed,
        "PhotometricInterpretation": "MONOCHROME1",
    }
    write_series([make_slice(z, PixelData=(white - VOXELS[z]).tobytes(), **fields) for z in range(5)])
    assert "MONOCHROME1" in convert(tubula, "series")
    assert_same_image("a.mha", EXPECTED)


@pytest.mark.parametrize("padding", [-2000, 32767])
def test_padding_is_never_bright(tubula, padding):
    pixels = VOXELS[0].copy()
    pixels[0] = padding
    one = make_slice(0, PixelData=pixels.tobytes())
    one.add_new("PixelPaddingValue", "SS", padding)
    assert ("padding" in convert(tubula, write_series([one])[0])) == (padding > 0)
    pixels[0] = pixels.min()
    np.testing.assert_array_equal(load("a.mha")[0], pixels)


def test_compressed_pixels_that_cannot_be_as_many_as_promised(tubula):
    one = make_slice(0)
    one.file_meta = pydicom.FileMetaDataset()
    one.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    one.compress(uid.RLELossless)
    one.Rows = one.Columns = 60000
    assert "fewer pixels" in tubula.fails(3, "info", write_series([one], uid.RLELossless)[0])


def test_a_last_slice_that_is_cut_short_is_not_passed_over(tubula):
    last = write_series([make_slice(z) for z in range(5)])[-1]
    whole = last.read_bytes()
    before_pixels = len(whole) - VOXELS[0].nbytes - 12
    for length in [0, 100, 132, 200, before_pixels, len(whole) - 1]:
        last.write_bytes(whole[:length])
        for source in ["series", "series/IM3"]:
            assert str(last) in tubula.fails(3, "info", source)


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.DeflatedExplicitVRLittleEndian])
def test_compressed_pixels_that_are_cut_short(tubula, syntax):
    one = make_slice(0)
    if syntax == uid.RLELossless:
        one.file_meta = pydicom.FileMetaDataset()
        one.compress(syntax, VOXELS[0])
    path = write_series([one], syntax)[0]
    path.write_bytes(path.read_bytes()[:-20])
    assert "truncated" in tubula.fails(3, "info", path)


def test_a_length_that_the_file_cannot_hold_takes_no_memory(tubula):
    path = write_series([make_slice(0)], uid.ImplicitVRLittleEndian)[0]
    path.write_bytes(path.read_bytes().replace(b"\2\0\0\0CT", b"\0\0\0\xf0CT"))
    run = tubula.start("info", path)
    _, status, usage = os.wait4(run.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 3
    # In KiB. A child's peak starts at its parent's.
    assert usage.ru_maxrss < resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + (1 << 18)


def test_what_cannot_be_decoded_does_not_spoil_other_series(tubula):
    paths = write_series([make_slice(z) for z in range(5)])
    newer = make_slice(0, SeriesInstanceUID="1.2.4", PixelData=encapsulate([bytes(40)]))
    write_series([newer], uid.HTJ2KLossless, "series/more")
    convert(tubula, "series")
    assert_same_image("a.mha", EXPECTED)
    assert uid.HTJ2KLossless in tubula.fails(3, "info", "series/more")
    Path("series/broken.dcm").write_bytes(paths[0].read_bytes()[:150])
    convert(tubula, paths[0])
    assert_same_image("a.mha", EXPECTED)


def test_a_real_series_reads_as_in_simpleitk(tubula, data):
    folder = data("liver-ircad-17/PATIENT_DICOM")
    tubula("convert", folder, "a.mha")
    assert_same_image("a.mha", sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder)))


def test_real_transfer_syntaxes(tubula, data):
    folder = data("dicom-pydicom")
    plain_twins = {"MR_small": "MR_small.dcm", "emri": "emri_small.dcm", "693": "693_UNCR.dcm"}
    for path in folder.glob("*.dcm"):
        convert(tubula, path)
        twin = next((twin for start, twin in plain_twins.items() if path.name.startswith(start)), path.name)
        plain = pydicom.dcmread(folder / twin)
        if plain.file_meta.TransferSyntaxUID.is_compressed:  # pydicom needs plug-ins for JPEG.
            expected = load(path)
        elif "SharedFunctionalGroupsSequence" in plain:
            shared = plain.SharedFunctionalGroupsSequence[0]
            normal = np.cross(*np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3)))
            places = [
                one.PlanePositionSequence[0].ImagePositionPatient
                for one in plain.PerFrameFunctionalGroupsSequence
            ]
            stored = plain.pixel_array[np.argsort(np.dot(places, normal))]
            expected = pydicom.pixels.apply_rescale(stored, shared.PixelValueTransformationSequence[0])
        else:
            expected = pydicom.pixels.apply_rescale(plain.pixel_array, plain)
        np.testing.assert_array_equal(load("a.mha").squeeze(), expected.squeeze(), path.name)


def test_a_real_disc(tubula, data):
    assert len(tubula("info", data("dicom-pydicom/multi-series"))["series"]) == 13
    assert tubula("info", data("dicom-pydicom/multi-series/98892001"))["size"] == [16, 16, 5]


def test_a_real_tilted_series_has_its_values_where_the_slices_put_them(tubula, data):
    folder = data("dicom-tilt-uneven")
    assert "18.5 degrees and uneven" in convert(tubula, folder)
    image = sitk.ReadImage("a.mha")
    slices = [sitk.ReadImage(path) for path in sorted(folder.glob("GE/*"))]
    heights = [image.TransformPhysicalPointToContinuousIndex(one.GetOrigin())[2] for one in slices]
    assert [heights[0], heights[-1]] == pytest.approx([0, image.GetDepth() - 1], abs=1e-3)
    for z in [5, 14, 30]:
        expected = 0
        for one, weights in zip(slices, np.eye(len(slices)), strict=True):
            if weight := np.interp(z, heights, weights):
                one.SetSpacing((*one.GetSpacing()[:2], 100))
                expected += (
                    weight * sitk.GetArrayFromImage(sitk.Resample(one, image[100:400, 200:400, z : z + 1]))[0]
                )
        np.testing.assert_allclose(sitk.GetArrayViewFromImage(image)[z, 200:400, 100:400], expected, atol=2)


def test_all_slices_of_a_series_are_one_input(tubula):
    first = write_series([make_slice(z) for z in range(5)])
    second = write_series([make_slice(z, SeriesInstanceUID="1.2.4") for z in range(3)], folder="other")
    assert tubula("graph", *first, "-o", "one")["size"] == [8, 6, 5]
    assert tubula("graph", *second, *first, "-o", "two")["inputs"] == 2
