"""Every image among the real test data, against pydicom, nibabel, dcm2niix, SimpleITK and Pillow.

The largest need TUBULA_HUGE_TESTS=1, and `pytest -s` prints the counts. pydicom decodes JPEG only with
pylibjpeg[libjpeg,openjpeg].
"""

import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from images import assert_same_image, load

LEFT_OUT = (
    set() if os.environ.get("TUBULA_HUGE_TESTS") else {"masks-medmpd", "chest-ricord", "liver-ircad-17"}
)


@pytest.fixture
def files(data):
    def ending_in(*endings):
        found = [path for path in sorted(data("dicom-pydicom").parent.rglob("*")) if path.is_file()]
        return [
            path for path in found if path.name.lower().endswith(endings) and LEFT_OUT.isdisjoint(path.parts)
        ]

    return ending_in


def read(tubula, *arguments):
    """The voxels indexed x, y, z, and the matrix from their indices to LPS."""
    tubula("convert", *arguments, "a.mha", "--force")
    image = sitk.ReadImage("a.mha")
    if image.GetDimension() == 2:
        image = sitk.JoinSeries([image])
    steps = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return sitk.GetArrayFromImage(image).T, nibabel.affines.from_matvec(steps, image.GetOrigin())


def assert_same_places(found, expected, shape, name):
    corners = np.array(list(np.ndindex(2, 2, 2))) * (np.array(shape) - 1)
    places = [nibabel.affines.apply_affine(matrix, corners) for matrix in (found, expected)]
    np.testing.assert_allclose(*places, atol=0.01, err_msg=str(name))


def in_lps(affine):
    return np.diag([-1, -1, 1, 1]) @ affine


def test_nifti_as_in_nibabel(tubula, files):
    paths = files(".nii", ".nii.gz")
    for path in paths:
        image = nibabel.load(path)
        volumes = np.asanyarray(image.dataobj).reshape(*image.shape[:3], -1)
        voxels, matrix = read(tubula, path, "--frame", volumes.shape[3] - 1)
        same = np.array_equal if voxels.dtype.kind in "iu" else np.allclose
        assert same(voxels, volumes[..., -1]), path
        assert_same_places(matrix, in_lps(image.affine), voxels.shape, path)
    print(len(paths), "NIfTI files")


def test_nrrd_and_metaimage_as_in_simpleitk(tubula, files):
    paths = files(".nrrd", ".nhdr", ".mha")
    for path in paths:
        tubula("convert", path, "a.mha", "--force")
        assert_same_image("a.mha", sitk.ReadImage(path))
    print(len(paths), "NRRD and MetaImage files")


def test_pictures_as_in_pillow(tubula, files):
    paths = files(".ppm", ".tif", ".gif", ".png", ".jpg")
    for path in paths:
        tubula("convert", path, "a.mha", "--force")
        with Image.open(path) as picture:
            expected = np.array(picture.convert("RGB"))
            if picture.mode != "RGB" and (expected == expected[..., :1]).all():
                expected = expected[..., 0]
        assert np.array_equal(load("a.mha"), expected), path
    print(len(paths), "pictures")


@pytest.fixture
def dicom_images(files):
    """Lists of paths that are one image: a series of parallel slices, or else a file."""
    series = defaultdict(list)
    for path in filter(pydicom.misc.is_dicom, files("")):
        header = pydicom.dcmread(path, stop_before_pixels=True)
        # The samples of transfer syntaxes share their series, and the tilted one has a test of its own.
        if "Rows" in header and "dicom-tilt-uneven" not in path.parts:
            key = path if path.parent.name == "dicom-pydicom" else path.parent
            series[key, header.SeriesInstanceUID, str(header.get("ImageOrientationPatient"))].append(path)
    return list(series.values())


def alone(paths):
    shutil.rmtree("series", ignore_errors=True)
    Path("series").mkdir()
    for path in paths:
        shutil.copyfile(path, Path("series", path.name))
    return "series"


def frames_of(file):
    """The values of each frame, with the tags that place it."""
    stored = file.pixel_array.reshape(-1, file.Rows, file.Columns).astype(float)
    if file.PhotometricInterpretation == "MONOCHROME1":
        stored = 2**file.BitsStored - 1 - stored
    for number, pixels in enumerate(stored):
        tags = {element.keyword: element.value for element in file}
        for keyword, item in [("Shared", 0), ("PerFrame", number)]:
            if groups := file.get(f"{keyword}FunctionalGroupsSequence"):
                tags |= {element.keyword: element.value for element in groups[item].iterall()}
        yield pixels * float(tags.get("RescaleSlope", 1)) + float(tags.get("RescaleIntercept", 0)), tags


def has_gap(paths):
    """As in the one series of pydicom's disc that was thinned out unevenly."""
    places = [pydicom.dcmread(path, stop_before_pixels=True).get("ImagePositionPatient") for path in paths]
    return len(paths) > 2 and np.ptp(np.diff(np.sort(np.array(places, float)[:, 2]))) > 1


def test_dicom_as_in_pydicom(tubula, dicom_images):
    pytest.importorskip("libjpeg")
    pytest.importorskip("openjpeg")
    counts = defaultdict(int)
    for paths in dicom_images:
        if has_gap(paths):
            assert "slices are missing" in tubula.fails(3, "info", alone(paths))
            counts["refused for a gap"] += len(paths)
            continue
        voxels, matrix = read(tubula, alone(paths))
        frames = [frame for path in paths for frame in frames_of(pydicom.dcmread(path))]
        assert len(frames) == voxels.shape[2]
        for z, (values, tags) in enumerate(frames):
            if position := tags.get("ImagePositionPatient"):
                z = round(np.linalg.solve(matrix, [*position, 1])[2])
                axes = np.reshape(tags["ImageOrientationPatient"], (2, 3)).T * tags["PixelSpacing"][::-1]
                plane = nibabel.affines.from_matvec(np.c_[axes, [0, 0, 0]], position)
                shifted = matrix @ nibabel.affines.from_matvec(np.eye(3), [0, 0, z])
                assert_same_places(shifted, plane, (*voxels.shape[:2], 1), paths[0])
            # Decoders of lossy JPEG may round differently.
            tolerance = 3 if paths[0].name == "JPGExtended.dcm" else 1e-3
            assert np.abs(voxels[..., z].T - values).max() <= tolerance, paths[0]
        counts["equal"] += len(paths)
    print("DICOM files:", dict(counts))


@pytest.mark.skipif(not shutil.which("dcm2niix"), reason="no dcm2niix")
def test_dicom_volumes_as_in_dcm2niix(tubula, dicom_images):
    series = [paths for paths in dicom_images if len(paths) > 2 and not has_gap(paths)]
    series += [paths for paths in dicom_images if paths[0].name == "eCT_Supplemental.dcm"]
    for paths in series:
        voxels, matrix = read(tubula, alone(paths))
        command = [
            "dcm2niix",
            "-g",
            "i",
            "-z",
            "n",
            "-b",
            "n",
            "-w",
            "1",
            "-f",
            "theirs",
            "-o",
            ".",
            "series",
        ]
        subprocess.run(command, check=True, capture_output=True)
        theirs = nibabel.load("theirs.nii")
        ours = nibabel.orientations.io_orientation(in_lps(matrix))
        theirs = theirs.as_reoriented(
            nibabel.orientations.ornt_transform(nibabel.orientations.io_orientation(theirs.affine), ours)
        )
        assert np.array_equal(voxels, theirs.get_fdata(dtype=np.float32)), paths[0]
        assert_same_places(matrix, in_lps(theirs.affine), voxels.shape, paths[0])
    print(len(series), "DICOM volumes")
