"""Volumes for the benchmarks, through our own program so that they need no other reader or writer."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import DATA

LUNG_VESSELS = DATA / "masks-medmpd/Lungs/Patient1/vessels.nii.gz"
NO_DATA = 77  # the exit status of a script whose real data is not there


def require(path: Path) -> Path:
    if not path.exists():
        print(f"{path} is missing; set TUBULA_DATA to the folder of test data", file=sys.stderr)
        sys.exit(NO_DATA)
    return path


def read_scan(options: argparse.Namespace, path: Path) -> tuple[NDArray[np.int16], list[float]]:
    """The voxels indexed z, y, x, and the spacing, x first."""
    program = options.bin / "tubula"
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "scan.nii")
        subprocess.run([program, "convert", require(path), plain, "--quiet"], check=True)
        info = json.loads(subprocess.check_output([program, "info", plain, "--json"]))
        pixel_type = np.dtype(info["pixel_type"])
        header = plain.stat().st_size - int(np.prod(info["size"])) * pixel_type.itemsize
        voxels = np.fromfile(plain, pixel_type, offset=header)
    return voxels.astype(np.int16).reshape(info["size"][::-1]), info["spacing"]


def write_scan(options: argparse.Namespace, volume: NDArray[Any], spacing: list[float], path: Path) -> None:
    """`volume` is int16 or float32, and `spacing` has x first."""
    header, voxels = path.with_name("plain.nhdr"), path.with_name("plain.raw")
    volume.tofile(voxels)
    fields = {
        "type": "short" if volume.dtype == np.int16 else "float",
        "dimension": 3,
        "sizes": " ".join(map(str, volume.shape[::-1])),
        "spacings": " ".join(map(str, spacing)),
        "encoding": "raw",
        "endian": sys.byteorder,
        "data file": voxels.name,
    }
    header.write_text("NRRD0004\n" + "".join(f"{key}: {value}\n" for key, value in fields.items()))
    subprocess.run([options.bin / "tubula", "convert", header, path, "--quiet", "--force"], check=True)
