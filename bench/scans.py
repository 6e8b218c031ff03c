"""Real scans for the benchmarks, read by our own program so that they need no other reader."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def read_scan(options: argparse.Namespace, path: Path) -> tuple[NDArray[np.int16], list[float]]:
    """The voxels indexed z, y, x, and the spacing, x first."""
    if not path.exists():
        sys.exit(f"{path} is missing; set TUBULA_DATA to the folder of test data")
    program = options.bin / "tubula"
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "scan.nii")
        subprocess.run([program, "convert", path, plain, "--quiet"], check=True)
        info = json.loads(subprocess.check_output([program, "info", plain, "--json"]))
        pixel_type = np.dtype(info["pixel_type"])
        header = plain.stat().st_size - int(np.prod(info["size"])) * pixel_type.itemsize
        voxels = np.fromfile(plain, pixel_type, offset=header)
    return voxels.astype(np.int16).reshape(info["size"][::-1]), info["spacing"]
