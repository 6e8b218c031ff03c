"""The Segmentation and the report, read back by DCMTK and by the library's own GDCM."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pydicom
import pytest
from pydicom import uid
from scipy.spatial.transform import Rotation

import tubula

AXES = Rotation.from_euler("xyz", (20, 10, 30), degrees=True).as_matrix()
Z, Y, X = np.ogrid[:20, :36, :90]
RADII = 4.5 - 2.7 * np.exp(-((X - 55) ** 2) / 40)
FILLED = np.clip(RADII - np.hypot(Y - 17.3, 1.5 * (Z - 9.6)) + 0.5, 0, 1)
VOXELS = np.random.default_rng(0).normal(100 + 400 * FILLED, 8).astype(np.int16)


def write_series(folder, number=3, shift=0.0, voxels=VOXELS):
    """From the top down, and without the fields that an anonymiser removes. Returns the slices' UIDs."""
    Path(folder).mkdir(exist_ok=True)
    series, names = uid.generate_uid(), []
    for z, pixels in enumerate(voxels):
        image = pydicom.Dataset()
        image.set_pixel_data(pixels, "MONOCHROME2", 16)
        image.update({
            "SpecificCharacterSet": "ISO_IR 100", "SOPClassUID": uid.MRImageStorage, "Modality": "MR",
            "PatientName": "Müller^Anna", "PatientID": "P7", "StudyInstanceUID": "1.2.3",
            "FrameOfReferenceUID": "1.2.4", "SeriesInstanceUID": series, "SeriesNumber": number,
            "PixelSpacing": [0.5, 0.5], "SliceThickness": 0.75,
            "ImageOrientationPatient": list(AXES.T[:2].ravel().round(7)),
            "ImagePositionPatient": list((AXES[:, 2] * 0.75 * z + [shift, -40, 300]).round(4)),
        })  # fmt: skip
        image.save_as(f"{folder}/{number}-{99 - z}", enforce_file_format=True)
        names.append(image.SOPInstanceUID)
    return names


def groups_in(report):
    """By their tracking identifiers, as DCMTK reads them."""
    done = subprocess.run(["dsr2xml", report], capture_output=True, check=True)
    assert b"E:" not in done.stderr
    root = ElementTree.fromstring(done.stdout)
    groups = [
        item for item in root.iter("container") if item.findtext("concept/meaning") == "Measurement Group"
    ]
    return {group.findtext("text/value"): group for group in groups}


def numbers_in(group):
    return {
        (number.findtext("concept/meaning"), number.findtext("code/meaning")): float(number.findtext("value"))
        for number in group.iter("num")
    }


def test_both_files_hold_the_result_and_refer_to_the_scan():
    slices = write_series("scan")
    analysis = tubula.analyze("scan")
    segmentation, report = analysis.save_dicom("export")

    again = tubula.read(segmentation)
    np.testing.assert_array_equal(again.array, analysis.mask.array)
    np.testing.assert_allclose(again.affine, analysis.mask.affine, atol=1e-3)
    stored = pydicom.dcmread(segmentation)
    assert (stored.PatientName, stored.StudyInstanceUID) == ("Müller^Anna", "1.2.3")
    for frame, pixels in zip(stored.PerFrameFunctionalGroupsSequence, stored.pixel_array, strict=True):
        z = slices.index(frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID)
        np.testing.assert_array_equal(pixels, analysis.mask.array[z])

    assert pydicom.dcmread(report).ContentTemplateSequence[0].TemplateIdentifier == "1500"
    groups, (branch,), finding = groups_in(report), analysis.branches, analysis.findings[0]
    assert numbers_in(groups["Vessels"])["Volume", None] == pytest.approx(
        analysis.mask.array.sum() * 0.1875, rel=1e-3
    )
    assert groups["Vessels"].find("image/value/instance").get("uid") == stored.SOPInstanceUID
    assert numbers_in(groups["Branch 0"])["Length", None] == pytest.approx(branch.length)
    assert numbers_in(groups["Branch 0"])["Diameter", "Minimum"] == pytest.approx(branch.min_diameter)
    stenosis = groups["Finding 1, branch 0"]
    assert numbers_in(stenosis)["Lumen Diameter Stenosis", None] == pytest.approx(60, abs=8)
    place = [float(part) for part in stenosis.findtext("scoord3d/data").split("/")]
    assert place == pytest.approx([finding.x, finding.y, finding.z], abs=1e-3)


def test_named_branches_of_a_cropped_scan_are_segments():
    write_series("scan")
    box = np.s_[2:18, 5:30, 10:80]
    analysis = tubula.analyze(tubula.read("scan", roi=box))
    halves = tubula.edit(analysis, split=analysis.mask.index_to_world((8, 12, 20)))
    named = tubula.edit(halves, names={0: "Aorta \\ über", 1: "Iliac"})
    segmentation, report = named.save_dicom("export", "scan")
    labels = tubula.read(segmentation).array
    np.testing.assert_array_equal(labels[box] > 0, named.mask.array)
    assert {labels[10, 17, 15], labels[10, 17, 70]} == {1, 2}
    assert {"Aorta / über", "Iliac", "Branch 1: Iliac"} <= groups_in(report).keys()


def test_the_command_finds_the_series_and_spares_other_files():
    def export(*words):
        command = [
            Path(tubula.__file__).parent / "bin/tubula",
            "dicom",
            "result",
            "-o",
            "out",
            "--json",
            *words,
        ]
        return subprocess.run(
            command,
            capture_output=True,
            text=True,
            check=False,
            env=os.environ | {"TUBULA_PYTHON": sys.executable},
        )

    write_series("study")
    analysis = tubula.analyze("study")
    analysis.save("result")
    write_series("study", 4, shift=7.2)
    assert json.loads(export("--scan", "study").stdout)["measurements"] == "out/measurements.dcm"
    refused = export("--scan", "study")
    assert (refused.returncode, "--force" in refused.stderr) == (2, True)
    with pytest.raises(tubula.InputError, match="does not lie on"):
        analysis.save_dicom("other", series=4)
    write_series("study", 5)
    with pytest.raises(tubula.UsageError, match="fits the series 3, 5"):
        analysis.save_dicom("other")
    with pytest.raises(tubula.InputError, match="no DICOM images"):
        analysis.save_dicom("other", "result")
    Path("out/measurements.dcm").write_text("mine")
    with pytest.raises(tubula.UsageError, match=r"measurements\.dcm"):
        analysis.save_dicom("out", series=3, force=True)
    assert Path("out/measurements.dcm").read_text() == "mine"
    assert not Path("other").exists()


def test_another_patient_on_the_same_grid_is_refused():
    write_series("scan")
    write_series("other", voxels=np.random.default_rng(1).permuted(VOXELS, axis=None))
    with pytest.raises(tubula.InputError, match="another patient"):
        tubula.analyze("scan").save_dicom("export", scan="other")
    assert not Path("export").exists()


def test_a_lumen_of_air_is_an_airway_also_after_a_correction():
    write_series("scan", voxels=(-2 * VOXELS).astype(np.int16))
    edited = tubula.edit(tubula.analyze("scan", dark=True), names={0: "RMB"})
    (segment,) = pydicom.dcmread(edited.save_dicom("export", scan="scan")[0]).SegmentSequence
    assert "Airway" in segment.SegmentedPropertyTypeCodeSequence[0].CodeMeaning


@pytest.mark.parametrize(
    "kind", [uid.XRayAngiographicImageStorage, uid.OphthalmicPhotography16BitImageStorage]
)
def test_a_single_picture_of_a_class_with_frames_is_exported(kind):
    write_series("scan")
    picture = pydicom.dcmread("scan/3-89")
    del picture.ImagePositionPatient, picture.ImageOrientationPatient, picture.FrameOfReferenceUID
    picture.SOPClassUID = picture.file_meta.MediaStorageSOPClassUID = kind
    picture.save_as("picture.dcm")
    analysis = tubula.analyze("picture.dcm")
    segmentation, report = analysis.save_dicom("export")
    np.testing.assert_array_equal(pydicom.dcmread(segmentation).pixel_array, analysis.mask.array)
    assert "Branch 0" in groups_in(report)
