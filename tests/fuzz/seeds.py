"""Small, valid files for each fuzz target to start from."""

import gzip
import io
import json
import struct
import zlib

import nibabel
import numpy as np
import pydicom
import tifffile
from PIL import Image
from pydicom import uid

VOXELS = np.arange(24, dtype=np.int16).reshape(2, 3, 4)


def seed(content, *, slices=2, channels=1, other_name=False, frame=None):
    """The choices that targets.cpp reads, for a decoder that finds 4x3 int16 voxels, and then the file."""
    content = content.encode() if isinstance(content, str) else content
    choices = [
        3 | 2 << 2 | (slices - 1) << 4,
        3 | (channels - 1) << 3,
        other_name,
        0 if frame is None else frame + 1,
    ]
    return bytes(choices) + content


def nifti():
    for kind in (nibabel.Nifti1Image, nibabel.Nifti2Image):
        for order, dtype in (("<", "i2"), (">", "f4"), ("<", "i8")):
            image = kind(
                VOXELS.astype(dtype), np.diag([-0.5, 0.5, 2, 1]), kind.header_class(endianness=order)
            )
            image.set_data_dtype(dtype)
            yield seed(image.to_bytes())
            image.set_qform(image.affine, 1)
            image.set_sform(None, 0)
            yield seed(gzip.compress(image.to_bytes(), mtime=0))
        yield seed(kind(VOXELS.reshape(2, 2, 2, 3), np.eye(4)).to_bytes(), frame=1)


def nrrd_and_metaimage():
    raw = VOXELS.tobytes()
    nrrd = 'NRRD0004\ntype: short\nspace units: "cm" "cm" "cm"\nendian: little\nkinds: {}\nencoding: {}\n\n'
    yield seed(nrrd.format("domain", "raw").encode() + raw)
    yield seed(nrrd.format("domain", "gzip").encode() + gzip.compress(raw, mtime=0))
    yield seed(nrrd.format("list", "raw").encode() + raw, channels=2, frame=1)
    meta = "NDims = 3\nBinaryData = True\nElementByteOrderMSB = False\n{}\nElementDataFile = {}\n"
    yield seed(meta.format("HeaderSize = 4", "LOCAL").encode() + raw, other_name=True)
    yield seed(meta.format("CompressedData = True", "LOCAL").encode() + zlib.compress(raw), other_name=True)
    yield seed(meta.format("", "a.nrrd"), other_name=True)


def pictures():
    def saved(mode, kind, **options):
        file = io.BytesIO()
        picture = Image.fromarray(VOXELS[0].astype(np.uint8) * 20).convert(mode)
        (picture.quantize(4) if kind == "GIF" else picture).save(file, kind, **options)
        return file.getvalue()

    exif = Image.Exif()
    exif[274] = 6
    for kind, modes in {"BMP": "1 L RGB RGBA", "PPM": "1 L I RGB", "GIF": "L"}.items():
        yield from (seed(saved(mode, kind)) for mode in modes.split())
    for kind, modes in {"PNG": "P RGBA", "JPEG": "L CMYK", "TIFF": "1 L RGB"}.items():
        for mode in modes.split():
            yield seed(saved(mode, kind, exif=exif), slices=1, channels=len(mode))
    for description in (b"ImageJ=1\nimages=12\nslices=3\nframes=2\n", b'<OME "XYCTZ" SizeZ="3" SizeT="2"'):
        pages = {"save_all": True, "append_images": [Image.new("L", VOXELS[0].shape[::-1])] * 11}
        yield seed(saved("L", "TIFF", description=description, **pages), frame=1)
    for options in ({"tile": (16, 16), "compression": "zlib"}, {"planarconfig": "separate", "bigtiff": True}):
        tifffile.imwrite(file := io.BytesIO(), np.stack([VOXELS] * 2), photometric="minisblack", **options)
        yield seed(file.getvalue(), frame=1)
    yield from map(seed, ("P1 2 2\n0 1 10", "P2 # note\n2 1 300\n0 299\n", "P3 1 1 9 1 2 3"))
    for bits, coding in ((8, 1), (4, 2), (16, 3)):
        header = struct.pack("<2s4x4xI I2i2HI20x", b"BM", 70, 40, 4, 2, 1, bits, coding)
        yield seed(header + bytes(range(16)) + b"\2\1\0\2\1\0\0\0\0\3\1\2\3\0\0\1")


def dicom_file(number, syntax=uid.ExplicitVRLittleEndian, **fields):
    file = pydicom.Dataset()
    file.file_meta = pydicom.dataset.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = syntax
    file.update(
        {
            "SOPClassUID": uid.CTImageStorage,
            "SOPInstanceUID": f"1.{number}",
            "SeriesInstanceUID": "1.9",
            "SeriesNumber": 1,
            "InstanceNumber": number,
            "ImageType": ["ORIGINAL", "AXIAL"],
            "ImagePositionPatient": [0, 0, number],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            "PixelSpacing": [0.5, 0.5],
            "Rows": 3,
            "Columns": 4,
            "BitsAllocated": 16,
            "PixelRepresentation": 1,
            "RescaleSlope": 2,
            "RescaleIntercept": -1024,
            "PixelData": VOXELS.tobytes(),
            **fields,
        }
    )
    saved = io.BytesIO()
    file.save_as(saved, enforce_file_format=True)
    return saved.getvalue()


def dicom():
    def sequence(**fields):
        item = pydicom.Dataset()
        item.update(fields)
        item.is_undefined_length_sequence_item = True
        return [item]

    def series(files, **choices):
        return seed(b"NEXTFILE".join(files), **choices)

    for syntax in (uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian):
        yield seed(dicom_file(1, syntax, PhotometricInterpretation="MONOCHROME1", PixelPaddingValue=11))
    yield series((dicom_file(k) for k in range(3)), other_name=True)
    yield series(dicom_file(k, ImagePositionPatient=[0, k, z]) for k, z in enumerate((0, 1, 2.5, 4)))
    yield series((dicom_file(k, ImagePositionPatient=[0, 0, k % 2]) for k in range(4)), frame=1)
    yield series([dicom_file(1), dicom_file(2, SeriesInstanceUID="1.8", ImageType="LOCALIZER")])
    places = [sequence(PlanePositionSequence=sequence(ImagePositionPatient=[0, 0, z]))[0] for z in (0, 2)]
    yield seed(dicom_file(1, NumberOfFrames=2, PerFrameFunctionalGroupsSequence=places))


def points():
    point = {"position": [1, -2.5, 3e1], "positionStatus": "defined"}
    markup = {
        "type": "Fiducial",
        "coordinateSystem": "RAS",
        "coordinateUnits": "um",
        "controlPoints": [point],
    }
    yield seed(json.dumps({"markups": [markup]}), other_name=True)
    yield seed('# CoordinateSystem = LPS\n# columns = id,x,y,z,label\n1,2.5,-3,+4,"a, b"\n')
    yield seed("\ufeff# CoordinateSystem = 0\r\n1;2,5;-3;4;;;;;;;;;;;2\r\n")
    yield from map(seed, ("-1.5, 2,+3e1", "12", "1.5GiB"))


def graph():
    for dimension, units in ((2, "px"), (3, "mm")):
        ends = [[0, 0, 0][:dimension], [1.5, -2, 3][:dimension]]
        head = {"format": "tubula-graph", "version": 1, "space": "LPS", "units": units}
        nodes = [{"id": k, "kind": kind, "position": ends[k]} for k, kind in enumerate(("end", "junction"))]
        branches = [{"id": 0, "nodes": [0, 1], "points": ends, "radii": [1, 0.5]}]
        yield seed(json.dumps({**head, "nodes": nodes, "branches": branches}))


def camera_and_table():
    matrix = [200, 0, 100, 0, 200, 100, 0, 0, 1]
    lens = {"width": 200, "height": 200, "fx": 200, "fy": 200, "cx": 100, "cy": 100}
    yield seed(json.dumps({**lens, "distortion": [-0.2, 0.05, 0, 0, 0]}))
    yield seed(f"%YAML:1.0\n---\nimage_size: [200, 200]\ncamera_matrix: !!opencv-matrix\n  data: {matrix}\n")
    yield seed(f"K: &k {matrix}\ndistortion_model: plumb_bob\nD:\n- 0.1\n- 0\n- 0\n- 0\nP: *k\n")
    numbers = " ".join(map(str, matrix))
    yield seed(f'<?xml version="1.0"?><s><mtx type_id="m"><rows>3</rows><data>{numbers}</data></mtx></s>')
    yield seed("frame,time_s,x_mm\n0,0,1.5\n1,0.04,nan\n", other_name=True)
    yield seed('\ufeffMotion\r\n"frame";"x_mm"\r\n0;1,5\r\n2;\r\n', other_name=True)


def deflate_blocks():
    text = np.random.default_rng(0).geometric(0.3, 400).astype(np.uint8).tobytes()
    for level, strategy in ((0, zlib.Z_DEFAULT_STRATEGY), (9, zlib.Z_DEFAULT_STRATEGY), (9, zlib.Z_FIXED)):
        packer = zlib.compressobj(level, wbits=-15, strategy=strategy)
        blocks = [packer.compress(text[at:]) + packer.flush(zlib.Z_BLOCK) for at in (200, 0)]
        stream = b"".join(blocks) + packer.flush()
        yield from (seed(stream, other_name=searches) for searches in (False, True))


MAKERS = (nifti, nrrd_and_metaimage, pictures, dicom, points, graph, camera_and_table, deflate_blocks)
TARGETS = {make.__name__: make for make in MAKERS}
