"""Small DICOM files, written with pydicom."""

from pathlib import Path

import pydicom
from pydicom import uid

from images import OBLIQUE, noise, oblique_image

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


def write_series(slices, syntax=uid.ExplicitVRLittleEndian, folder="series"):
    """Writes files whose names are in no useful order, and returns their paths."""
    Path(folder).mkdir(parents=True)
    paths = [Path(folder, f"IM{(7 * i + 3) % 11 + i // 11 * 11}") for i in range(len(slices))]
    for path, one in zip(paths, slices, strict=True):
        one.file_meta = pydicom.FileMetaDataset()
        one.file_meta.TransferSyntaxUID = syntax
        one.save_as(path, enforce_file_format=True)
    return paths


def convert(tubula, *arguments):
    """Writes a.mha, and returns what the program said."""
    done = tubula.run("convert", *arguments, "a.mha", "--force")
    assert done.returncode == 0, done.stderr
    return done.stderr
