"""The hardware and software that a set of benchmarks ran on."""

import argparse
import platform
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from common import ceilings
from rows import Work

PACKAGES = [
    "numpy",
    "SimpleITK",
    "itk",
    "itk-tubetk",
    "scikit-image",
    "skan",
    "kimimaro",
    "opencv-python",
    "opencv-python-headless",
    "opencv-contrib-python",
    "opencv-contrib-python-headless",
    "vmtk",
    "cucim-cu12",
    "cucim-cu13",
    "cupy-cuda12x",
    "cupy-cuda13x",
    "torch",
]


@dataclass
class Machine:
    device: str  # as the library names it
    host: str
    versions: list[str]
    bandwidth: float  # bytes read and written a second
    arithmetic: float  # operations a second
    link: float = 0  # bytes a second from the host to a GPU

    def floor(self, work: Work) -> float:
        """In seconds: the longest of the times that moving, computing and carrying take by themselves."""
        carrying = work.transferred / self.link if self.link else 0
        return max(work.moved / self.bandwidth, work.operations / self.arithmetic, carrying)


def processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return re.sub(r"\((R|TM)\)| Processor", "", found[1])
    return platform.machine()


def survey(options: argparse.Namespace) -> Machine:
    versions = [subprocess.check_output([options.bin / "tubula", "--version"], text=True).splitlines()[0]]
    if options.device == "cuda":
        with suppress(OSError, subprocess.CalledProcessError):
            query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
            versions.append(f"driver {subprocess.check_output(query, text=True).split()[0]}")
    versions.append(f"Python {platform.python_version()}")
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return Machine(host=f"{processor()}, {options.threads} threads", versions=versions, **ceilings(options))
