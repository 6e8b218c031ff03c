"""Which slices of a DICOM series belong together."""

import numpy as np
import pytest
from pydicom import uid

from dicom_files import EXPECTED, VOXELS, convert, dataset, make_slice, position, write_series
from images import assert_same_image, load

JUMBLED = np.random.default_rng(1).permutation(10).reshape(2, 5)


def volume(number, heights=range(5), **fields):
    """Slices whose values are raised by 1000 times `number`."""
    return [
        make_slice(z, ImagePositionPatient=position(height), RescaleIntercept=1000 * number, **fields)
        for z, height in enumerate(heights)
    ]


def assert_frames(tubula, source, depths):
    assert f"fourth axis, of length {len(depths)};" in tubula.fails(3, "info", source)
    for number, depth in enumerate(depths):
        assert "notice" not in convert(tubula, source, "--frame", number)
        np.testing.assert_array_equal(load("a.mha"), VOXELS[:depth] + 1000 * number)


@pytest.mark.parametrize(
    "differences",
    [
        {"TemporalPositionIdentifier": (9, 10), "AcquisitionNumber": (2, 1)},
        {"NominalPercentageOfCardiacPhase": (40, 75)},
        {"TriggerTime": (80, 120)},
        {"EchoNumbers": (1, 2)},
        {"EchoTime": (2.4, 4.8)},
        {"AcquisitionNumber": (3, 4)},
        {"DiffusionBValue": (0, 800)},
        {"ImageType": (["ORIGINAL", "PRIMARY", "M"], ["ORIGINAL", "PRIMARY", "P"])},
        {"AcquisitionDate": ("20200101", "20200102"), "AcquisitionTime": ("235950", "000010")},
    ],
    ids="+".join,
)
def test_volumes_go_by_their_own_attributes(tubula, differences):
    volumes = [volume(n, **{name: pair[n] for name, pair in differences.items()}) for n in range(2)]
    for (number, z), instance in np.ndenumerate(JUMBLED):
        volumes[number][z].InstanceNumber = int(instance)
    write_series(volumes[1] + volumes[0])
    assert_frames(tubula, "series", [5, 5])


def test_jumbled_numbers_alone_part_nothing(tubula):
    write_series(
        [make_slice(z, InstanceNumber=int(instance)) for (_, z), instance in np.ndenumerate(JUMBLED)]
    )
    assert "share a position" in tubula.fails(3, "info", "series", "--frame", 0)


def test_echoes_run_within_phases(tubula):
    order = [3, 0, 2, 1]
    write_series(
        [one for n in order for one in volume(n, TemporalPositionIdentifier=n // 2, EchoNumbers=n % 2)]
    )
    assert_frames(tubula, "series", [5] * 4)


@pytest.mark.parametrize("keyword", ["TemporalPositionIndex", "DimensionIndexValues"])
def test_jumbled_frames_of_one_file(tubula, keyword):
    stored = [divmod(int(i), 5) for i in JUMBLED.ravel()]
    one = make_slice(0, SOPClassUID=uid.EnhancedMRImageStorage, NumberOfFrames=10)
    one.PixelData = b"".join((VOXELS[z] + 1000 * number).tobytes() for number, z in stored)
    one.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=position(z))],
            FrameContentSequence=[
                dataset(**{keyword: [z + 1, number + 1] if "Values" in keyword else number + 1})
            ],
        )
        for number, z in stored
    ]
    assert_frames(tubula, write_series([one])[0], [5, 5])


@pytest.mark.parametrize(
    ("heights", "fields"),
    [
        (np.arange(5) + 0.5, {}),
        (np.arange(5) + 0.02, {}),
        (np.arange(5) + 2.3, {}),
        (range(1, 4), {}),
        (range(5), {"PixelSpacing": [0.6, 0.4]}),
    ],
)
def test_two_passes_are_two_volumes(tubula, heights, fields):
    first = volume(0, AcquisitionNumber=1, SliceThickness=2)
    write_series(volume(1, heights, AcquisitionNumber=2, SliceThickness=2, **fields) + first)
    assert_frames(tubula, "series", [5, len(heights)])


def test_two_passes_that_only_their_times_tell_apart(tubula):
    write_series(volume(1, np.arange(5) + 0.5, AcquisitionTime="1201") + volume(0, AcquisitionTime="120030"))
    assert_frames(tubula, "series", [5, 5])


@pytest.mark.parametrize("numbers", [[1, 1, 1, 2, 2], [1, 2, 1, 2, 1], [5, 4, 3, 2, 1]])
def test_acquisitions_that_complete_each_other_are_one_volume(tubula, numbers):
    write_series([make_slice(z, AcquisitionNumber=n, SliceThickness=2) for z, n in enumerate(numbers)])
    assert "notice" not in convert(tubula, "series")
    assert_same_image("a.mha", EXPECTED)


def test_passes_in_slabs_and_a_slice_that_one_lacks(tubula):
    slices = volume(0) + volume(1)
    for one, acquisition in zip(slices, [1, 1, 1, 2, 2, 3, 3, 3, 4, 4], strict=True):
        one.AcquisitionNumber = acquisition
    write_series(slices)
    assert_frames(tubula, "series", [5, 5])
    for number, one in enumerate(slices):
        one.AcquisitionNumber = number
    write_series(slices[1:], folder="short")
    assert "share a position" in tubula.fails(3, "info", "short", "--frame", 0)


@pytest.mark.parametrize(
    "fields",
    [
        {
            "ImageType": ["DERIVED", "PRIMARY", "PROJECTION IMAGE"],
            "ImageOrientationPatient": [1, 0, 0, 0, 0, -1],
        },
        {"ImageType": ["DERIVED", "SECONDARY", "MIP"]},
        {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"], "Rows": 3, "ImagePositionPatient": None},
    ],
)
def test_an_image_that_is_no_slice_is_left_out(tubula, fields):
    slices = [make_slice(z, ImageType=["ORIGINAL", "PRIMARY"]) for z in range(5)]
    paths = write_series([make_slice(2, **fields), *slices])
    for source in ["series", paths[1]]:
        assert "left out of the series: 1" in convert(tubula, source)
        assert_same_image("a.mha", EXPECTED)
    assert tubula("info", paths[0])["size"][2] == 1


def unplaced_frames(frames, **fields):
    one = make_slice(0, NumberOfFrames=len(frames), PixelData=frames.tobytes())
    del one.ImagePositionPatient, one.ImageOrientationPatient, one.PixelSpacing, one.SliceThickness
    one.update(fields)
    return write_series([one])[0]


@pytest.mark.parametrize(
    "fields",
    [
        {"Modality": "XA"},
        {"Modality": "US", "FrameIncrementPointer": 0x00181063, "FrameTime": 40, "SpacingBetweenSlices": 1},
        {"Modality": "OT", "FrameIncrementPointer": 0x00181065, "FrameTimeVector": [0, 40, 40, 80, 80]},
    ],
)
def test_a_cine_is_time(tubula, fields):
    path = unplaced_frames(VOXELS, **fields)
    assert "fourth axis, of length 5" in tubula.fails(3, "info", path)
    convert(tubula, path, "--frame", 3)
    np.testing.assert_array_equal(load("a.mha").squeeze(), VOXELS[3])


@pytest.mark.parametrize("is_radial", [False, True])
def test_an_oct_without_positions(tubula, is_radial):
    order = [2, 0, 4, 1, 3]
    measures = dataset(PixelSpacing=[0.004, 0.012], SliceThickness=0.05)
    groups = [
        dataset(
            FrameContentSequence=[dataset(StackID="1", InStackPositionNumber=z + 1)],
            OphthalmicFrameLocationSequence=[
                dataset(ReferenceCoordinates=[z, 0, 4 - z if is_radial else z, 7])
            ],
        )
        for z in order
    ]
    shared = [dataset(PixelMeasuresSequence=[measures])]
    path = unplaced_frames(
        VOXELS[order],
        Modality="OPT",
        SharedFunctionalGroupsSequence=shared,
        PerFrameFunctionalGroupsSequence=groups,
    )
    if is_radial:
        assert "fourth axis, of length 5" in tubula.fails(3, "info", path)
    else:
        assert "0.05 mm apart" in convert(tubula, path)
        np.testing.assert_array_equal(load("a.mha"), VOXELS)
        assert tubula("info", path)["spacing"] == pytest.approx([0.012, 0.004, 0.05])


def test_the_reconstruction_of_a_rotational_angiogram_is_a_volume(tubula):
    path = unplaced_frames(VOXELS, Modality="XA", PixelSpacing=[0.3, 0.3], SpacingBetweenSlices=0.4)
    report = tubula("info", path)
    assert (report["size"], report["spacing"]) == (list(VOXELS.shape[::-1]), [0.3, 0.3, 0.4])
