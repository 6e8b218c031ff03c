"""The sizes and colours of DICOM pixels, and segmentations."""

import io
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, convert_color_space

from dicom_files import VOXELS, convert, dataset, make_slice, position, write_series
from images import assert_same_image, load, oblique_image

BYTES = {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PixelRepresentation": 0}
RGB = np.stack(np.broadcast_arrays(230, *(60 + 3 * np.mgrid[:6, :8])), -1).astype(np.uint8)
YBR = convert_color_space(RGB, "RGB", "YBR_FULL")
FACTOR = {"EstimatedRadiographicMagnificationFactor": 1.5}


@pytest.mark.parametrize(
    ("fields", "spacing", "notice"),
    [
        (FACTOR, [0.2, 0.4], "magnification of 1.5"),
        (
            {"DistanceSourceToDetector": 1200, "DistanceSourceToPatient": 600},
            [0.15, 0.3],
            "magnification of 2",
        ),
        ({"PixelSpacing": [0.6, 0.3], **FACTOR}, [0.2, 0.4], "magnification of 1.5"),
        ({"PixelSpacing": [0.5, 0.25], **FACTOR}, [0.25, 0.5], None),
        ({"PixelSpacing": [0.6, 0.3], "PixelSpacingCalibrationType": "FIDUCIAL", **FACTOR}, [0.3, 0.6], None),
        ({"DistanceSourceToDetector": 1200}, [0.3, 0.6], "at the detector"),
    ],
)
def test_a_projection_is_measured_in_the_patient(tubula, fields, spacing, notice):
    absent = dict.fromkeys(["PixelSpacing", "ImagePositionPatient", "ImageOrientationPatient"])
    path = write_series([make_slice(0, Modality="XA", ImagerPixelSpacing=[0.6, 0.3], **absent | fields)])[0]
    assert tubula("info", path)["spacing"][:2] == pytest.approx(spacing)
    said = convert(tubula, path)
    assert notice in said if notice else "notice" not in said


def coded(kind, pixels=RGB, bare=False, **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind, **options)
    return encapsulate([stream.getvalue().replace(b"JFIF", b"none") if bare else stream.getvalue()])


@pytest.mark.parametrize(
    ("stated", "syntax", "stored", "planar"),
    [
        ("RGB", uid.ExplicitVRLittleEndian, RGB.transpose(2, 0, 1).tobytes(), 1),
        ("YBR_FULL", uid.ExplicitVRLittleEndian, YBR.transpose(2, 0, 1).tobytes(), 1),
        ("YBR_FULL_422", uid.ExplicitVRLittleEndian, YBR.reshape(-1, 6)[:, [0, 3, 1, 2]].tobytes(), 0),
        ("YBR_FULL_422", uid.JPEGBaseline8Bit, coded("JPEG", quality=98, bare=True), 0),
        ("RGB", uid.JPEGBaseline8Bit, coded("JPEG", quality=98), 0),
        ("YBR_FULL", uid.JPEGBaseline8Bit, coded("JPEG", quality=98, keep_rgb=True, subsampling=0), 0),
        ("YBR_RCT", uid.JPEG2000Lossless, coded("JPEG2000", no_jp2=True, mct=1), 0),
        ("YBR_FULL", uid.JPEG2000Lossless, coded("JPEG2000", no_jp2=True, mct=1), 0),
        ("YBR_FULL", uid.JPEG2000Lossless, coded("JPEG2000", YBR, no_jp2=True, mct=0), 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_colours_become_rgb_whatever_the_header_says_of_a_stream(tubula, stated, syntax, stored, planar):
    fields = {"PhotometricInterpretation": stated, "PlanarConfiguration": planar, "PixelData": stored}
    convert(tubula, write_series([make_slice(0, SamplesPerPixel=3, **fields, **BYTES)], syntax)[0])
    np.testing.assert_allclose(load("a.mha").squeeze(), RGB.astype(int), atol=6)


def test_a_palette_is_applied(tubula):
    indices = VOXELS[0].astype(np.uint8)
    one = make_slice(0, PhotometricInterpretation="PALETTE COLOR", PixelData=indices.tobytes(), **BYTES)
    for step, colour in enumerate(["Red", "Green", "Blue"], 1):
        one.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        one.add_new(
            f"{colour}PaletteColorLookupTableData",
            "OW",
            (np.arange(256) * step % 256 * 257).astype("u2").tobytes(),
        )
    path = write_series([one])[0]
    convert(tubula, path)
    np.testing.assert_array_equal(
        load("a.mha").squeeze(), apply_color_lut(indices, pydicom.dcmread(path)) >> 8
    )


LABELS = np.zeros(VOXELS.shape, np.uint8)
LABELS[1, 1:3, 2:7] = 1
LABELS[2, 3:5, 1:4] = 2


@pytest.mark.parametrize("folder", ["study/scan", "study/drawn/scan", "elsewhere/scan"])
def test_a_segmentation_takes_the_grid_of_a_scan_nearby(tubula, folder):
    write_series([make_slice(z) for z in range(5)], folder=folder)
    one = make_slice(
        0, SOPClassUID=uid.SegmentationStorage, SeriesInstanceUID="1.2.9", NumberOfFrames=2, **BYTES
    )
    one.PixelData = (LABELS[1:3] > 0).tobytes()
    one.SegmentSequence = [dataset(SegmentNumber=n, SegmentLabel=f"part {n}") for n in (1, 2)]
    one.ReferencedSeriesSequence = [dataset(SeriesInstanceUID="1.2.3")]
    one.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=position(n))],
            SegmentIdentificationSequence=[dataset(ReferencedSegmentNumber=n)],
        )
        for n in (1, 2)
    ]
    path = write_series([one], folder="new")[0]
    Path("study/drawn").mkdir(parents=True, exist_ok=True)
    convert(tubula, path.rename("study/drawn/labels.dcm"))
    depth = 4 if folder.startswith("elsewhere") else 5
    assert_same_image("a.mha", oblique_image(LABELS[:depth]))


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize("omits", [False, True])
def test_segmentations_that_highdicom_writes(tubula, kind, omits):
    highdicom = pytest.importorskip("highdicom")
    blank = ["PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"]
    study = dict.fromkeys([*blank, "StudyDate", "StudyTime"], "")
    scan = [make_slice(z, StudyInstanceUID="1.2", FrameOfReferenceUID="1.3", **study) for z in range(5)]
    paths = write_series(scan, folder="study/scan")
    code = highdicom.sr.CodedConcept("85756007", "SCT", "Tissue")
    segments = [highdicom.seg.SegmentDescription(n, f"part {n}", code, code, "MANUAL") for n in (1, 2)]
    identity = ["1.2.9", 2, "1.2.9.1", 1, "maker", "model", "1", "1"]
    drawn = highdicom.seg.Segmentation(scan, LABELS, kind, segments, *identity, omit_empty_frames=omits)
    drawn.save_as("study/labels.dcm")
    convert(tubula, "study/labels.dcm")
    assert_same_image("a.mha", oblique_image(LABELS))
    for path in paths:
        path.unlink()
    convert(tubula, "study/labels.dcm")
    assert_same_image("a.mha", oblique_image(LABELS[: 4 if omits else 5]))
