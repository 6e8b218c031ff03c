"""Scores `tubula analyze` on fundus photographs, and times it on those of STARE.

F1 is taken inside the field-of-view mask where a set has one, and over the whole picture otherwise.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from common import CPU_PATH, DATA, changed, dice, has_cpu_peer, parser_for, run_program, spans, transfers
from rows import Log, Peer, Row, Work
from scans import require

Mask = NDArray[np.bool_]


@dataclass
class Case:
    photograph: Path
    labels: Path
    field: Path | None = None


def public_sets(data: Path) -> dict[str, list[Case]]:
    return {
        "STARE": [Case(p, p.with_suffix(".ah.ppm")) for p in sorted(data.glob("retina-stare/im????.ppm"))],
        "CHASE_DB1": [
            Case(p, p.with_name(f"{p.stem}_1stHO.png")) for p in sorted(data.glob("retina-chase/*.jpg"))
        ],
        "HRF": [
            Case(p, p.with_suffix(".tif"), p.with_name(f"{p.stem}_mask.tif"))
            for p in sorted(data.glob("retina-hrf/*.jpg"))
        ],
    }


def drive_sets(folder: Path) -> dict[str, list[Case]]:
    """Each half of DRIVE that has the first observer's labels. `folder` may be one half by itself."""
    sets = {}
    for half in (folder, folder / "training", folder / "test"):
        cases = [
            Case(
                p,
                half / "1st_manual" / f"{p.stem.split('_')[0]}_manual1.gif",
                half / "mask" / f"{p.stem}_mask.gif",
            )
            for p in sorted(half.glob("images/*.tif"))
        ]
        if cases and (half / "1st_manual").is_dir():
            sets[f"DRIVE {half.name}"] = cases
    if not sets:
        sys.exit(
            f"{folder} is not DRIVE: it needs images/, 1st_manual/ and mask/, in it or in training/ or test/"
        )
    return sets


def read_mask(path: Path) -> Mask:
    """Whichever two values or palette entries a mask uses, the lighter one is set."""
    if not path.exists():
        sys.exit(f"{path} is missing")
    grey = np.asarray(Image.open(path).convert("L"))
    return np.asarray(grey > grey.max() / 2)


def segment(options: argparse.Namespace, photograph: Path) -> Mask:
    with tempfile.TemporaryDirectory() as folder:
        command = [options.bin / "tubula", "analyze", photograph, "-o", folder, "--preset", "retina"]
        command += ["--device", options.device, "--threads", str(options.threads), "--quiet"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return read_mask(Path(folder, "mask.png"))


def score(options: argparse.Namespace, name: str, cases: list[Case]) -> None:
    scores = []
    for case in cases:
        found, truth = segment(options, case.photograph), read_mask(case.labels)
        field = read_mask(case.field) if case.field else np.ones_like(truth)
        scores.append(dice(found & field, truth & field))
        print(f"  {case.photograph.name:<18}{scores[-1]:.3f}")
    print(f"{name:<20}{statistics.mean(scores):.3f} mean F1, least {min(scores):.3f}", flush=True)


def medians(reports: list[dict[str, Any]], key: str) -> list[float]:
    return [statistics.median(report[key]) for report in reports]


def lengths(reports: list[dict[str, Any]]) -> list[float]:
    return [report["length"] for report in reports]


def time_photographs(options: argparse.Namespace, cases: list[Case]) -> int:
    """The range of a row is that of the photographs' medians, and its stages are the middle photograph's."""
    pictures = [np.asarray(Image.open(case.photograph), dtype=np.int16) for case in cases]
    reports = [run_program("retina", options, picture, {}).report for picture in pictures]
    on_cpu = [
        run_program("retina", changed(options, device="cpu", repeats=3), picture, {}).report
        for picture in (pictures if has_cpu_peer(options) else ())
    ]
    # Three colours come in, and the mask goes out.
    images, span = 4 * pictures[0][..., 0].size, spans(options)[-1]
    work, peak = transfers(Work(images), span, images), max(report["peak_memory"] for report in reports)
    each = f"{len(cases)} STARE photographs, each"
    workloads = {"seconds": f"{each} to its measures", "whole": f"{each} recognised, measured and drawn"}
    log = Log(options)
    for key, workload in workloads.items():
        row = Row("Retina", workload, span, medians(reports, key), peak, work)
        if key == "seconds":
            row.stages = reports[np.argsort(row.seconds)[len(reports) // 2]]["stages"]
        row.correct = all(report["branches"] > 0 for report in reports)
        if on_cpu:
            agrees = np.allclose(lengths(reports), lengths(on_cpu), rtol=0.02)
            row.peers = [Peer(CPU_PATH, medians(on_cpu, key), agrees)]
        log.add(row)
    return log.status


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--drive", type=Path, help="a copy of DRIVE, in its usual layout")
    parser.add_argument("--only", choices=["scores", "times"])
    parser.set_defaults(repeats=31)
    options = parser.parse_args()
    if not options.drive:
        require(options.data)
    sets = public_sets(options.data) | (drive_sets(options.drive) if options.drive else {})
    if not any(sets.values()):
        sys.exit(f"no photographs in {options.data}; give --data or --drive")
    status = time_photographs(options, sets["STARE"]) if options.only != "scores" and sets["STARE"] else 0
    if options.only != "times":
        for name, cases in sets.items():
            if cases:
                score(options, name, cases)
    return status


if __name__ == "__main__":
    sys.exit(main())
