"""DICOM series that pydicom writes, and real ones."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from images import OBLIQUE, assert_same_image, load, noise, oblique_image

VOXELS = noise((5, 6, 8))
EXPECTED = oblique_image(VOXELS)


def position(z, y=0):
    return [round(value, 4) for value in EXPECTED.TransformContinuousIndexToPhysicalPoint((0, y, z))]


def dataset(**fields):
    result = pydicom.Dataset()
    result.update(fields)
    return result


def make_slice(z, **changes):
    fields = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": "1.2.3",
        "Modality": "CT",
        "InstanceNumber": 3 * z % 5,
        "ImagePositionPatient": position(z),
        "ImageOrientationPatient": list(OBLIQUE.T[:2].ravel().round(7)),
        "PixelSpacing": [0.75, 0.5],
        "SliceThickness": 5,
        "Rows": 6,
        "Columns": 8,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "PixelData": VOXELS[z].tobytes(),
    }
    return dataset(**fields | changes)


def write_series(slices, syntax=uid.ExplicitVRLittleEndian):
    """Writes files whose names are in no useful order, and returns their paths."""
    Path("series").mkdir()
    paths = [Path("series", f"IM{(7 * i + 3) % 11}") for i in range(len(slices))]
    for path, one in zip(paths, slices, strict=True):
        one.file_meta = pydicom.FileMetaDataset()
        one.file_meta.TransferSyntaxUID = syntax
        one.save_as(path, enforce_file_format=True)
    return paths


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian]
)
def test_slices_go_by_position_not_name_number_or_thickness(tubula, syntax):
    write_series([make_slice(z) for z in reversed(range(5))], syntax)
    Path("series/README.txt").write_text("stray")
    tubula("convert", "series", "a.mha")
    assert_same_image("a.mha", EXPECTED)


def test_one_file_is_one_slice(tubula):
    tubula("convert", write_series([make_slice(2)])[0], "a.mha")
    assert_same_image("a.mha", EXPECTED[:, :, 2:3])


@pytest.mark.parametrize("slopes", [[2] * 5, [1, 0.5, 1000, 1, 1]])
def test_each_slice_is_rescaled(tubula, slopes):
    write_series([make_slice(z, RescaleSlope=slopes[z], RescaleIntercept=-1024) for z in range(5)])
    tubula("convert", "series", "a.mha")
    np.testing.assert_array_equal(load("a.mha"), VOXELS * np.reshape(slopes, (5, 1, 1)) - 1024)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_frames_of_one_file_go_by_position(tubula, syntax):
    order = [4, 2, 3, 0, 1]
    one = make_slice(0, SOPClassUID=uid.EnhancedCTImageStorage, NumberOfFrames=5)
    one.PixelData = VOXELS[order].tobytes()
    one.SharedFunctionalGroupsSequence = [
        dataset(
            PlaneOrientationSequence=[dataset(ImageOrientationPatient=one.ImageOrientationPatient)],
            PixelMeasuresSequence=[dataset(PixelSpacing=one.PixelSpacing)],
        )
    ]
    one.PerFrameFunctionalGroupsSequence = [
        dataset(PlanePositionSequence=[dataset(ImagePositionPatient=position(z))]) for z in order
    ]
    del one.ImagePositionPatient, one.ImageOrientationPatient, one.PixelSpacing
    tubula("convert", write_series([one], syntax)[0], "a.mha")
    assert_same_image("a.mha", EXPECTED)


@pytest.mark.parametrize(
    ("last_slice", "cause"),
    [
        ({"ImagePositionPatient": position(5)}, "missing: IM2 and IM9 are 4 mm apart where the step is 2 mm"),
        ({"ImagePositionPatient": position(4.4)}, "uneven"),
        ({"ImagePositionPatient": position(3)}, "fourth axis"),
        ({"ImagePositionPatient": None}, "lacks a position"),
        ({"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}, "differ in orientation"),
        ({"PixelSpacing": [0.7, 0.5]}, "differ in pixel spacing"),
        ({"Rows": 3}, "differ in size"),
        ({"Rows": 7}, "fewer pixels"),
        ({"SeriesInstanceUID": "1.2.4"}, "2 DICOM series"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "mosaic"),
    ],
)
def test_what_is_no_regular_grid_is_refused(tubula, last_slice, cause):
    write_series([make_slice(z) for z in range(4)] + [make_slice(4, **last_slice)])
    assert cause in tubula.fails(3, "info", "series")


def test_gantry_tilt_is_refused(tubula):
    shift = 2 * np.tan(np.radians(15)) / 0.75
    write_series([make_slice(z, ImagePositionPatient=position(z, z * shift)) for z in range(5)])
    assert "gantry tilt of 15.0 degrees" in tubula.fails(3, "info", "series")


def test_a_last_slice_that_is_cut_short_is_not_passed_over(tubula):
    last = write_series([make_slice(z) for z in range(5)])[-1]
    whole = last.read_bytes()
    before_pixels = len(whole) - VOXELS[0].nbytes - 12
    for length in [0, 100, 132, 200, before_pixels, len(whole) - 1]:
        last.write_bytes(whole[:length])
        assert str(last) in tubula.fails(3, "info", "series")


def test_a_real_series_reads_as_in_simpleitk(tubula, data):
    folder = data("liver-ircad-17/PATIENT_DICOM")
    tubula("convert", folder, "a.mha")
    assert_same_image("a.mha", sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder)))


@pytest.mark.parametrize("syntax", ["RLE", "bigendian", "jp2klossless", "jpeg_ls_lossless", "padded"])
def test_real_transfer_syntaxes(tubula, data, syntax):
    tubula("convert", data(f"dicom-pydicom/MR_small_{syntax}.dcm"), "a.mha")
    plain = pydicom.dcmread(data("dicom-pydicom/MR_small.dcm"))
    np.testing.assert_array_equal(load("a.mha")[0], plain.pixel_array)
