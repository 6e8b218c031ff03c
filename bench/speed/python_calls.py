"""What a call costs from Python, beside the same call from C++."""

import argparse
import importlib
import importlib.util
import statistics
import sys
import warnings
from functools import partial
from typing import Any

import numpy as np

from common import dimensions, parser_for, run_program, timed
from rows import HOST_TO_HOST, RESIDENT, Log, Peer, Row

SPACING = (0.6, 0.39, 0.39)
SCALES = {"sigmas": np.geomspace(0.43, 1.56, 8).tolist(), "gamma": 50}
STAGES: dict[str, dict[str, Any]] = {"vesselness": SCALES, "ved": {"iterations": 2}, "analyze": {}}
# The two sides take turns, so that a change in the machine's load meets both.
ROUNDS = 3


def on_gpu(volume: Any) -> dict[str, Any]:
    arrays = {}
    if importlib.util.find_spec("cupy"):
        arrays["CuPy"] = importlib.import_module("cupy").asarray(volume)
    if importlib.util.find_spec("torch"):
        arrays["PyTorch"] = importlib.import_module("torch").from_numpy(volume).cuda()
    return arrays


def checksum(result: Any) -> float:
    """As python_calls.cpp has it."""
    if hasattr(result, "total_length"):
        return float(result.total_length)
    return float(np.asarray(importlib.import_module("tubula").as_image(result)).sum(dtype=float))


def compare(options: argparse.Namespace, stage: str, volume: Any, arrays: dict[str, Any]) -> list[Row]:
    function = getattr(importlib.import_module("tubula"), stage)
    call = partial(function, spacing=SPACING, device=options.device, threads=options.threads, **STAGES[stage])
    span = HOST_TO_HOST if "NumPy" in arrays and options.device == "cuda" else RESIDENT
    native: list[float] = []
    rows = {kind: Row("From Python", f"{stage}, {kind}, {dimensions(volume)}", span, []) for kind in arrays}
    for _ in range(1 if options.quick else ROUNDS):
        settings = {"stage": stage, "resident": span == RESIDENT, **SCALES}
        report = run_program("python_calls", options, volume, settings, SPACING[::-1]).report
        native += report["seconds"]
        for kind, array in arrays.items():
            agrees = bool(np.isclose(checksum(call(array)), report["checksum"], rtol=1e-6))
            # A result is released within its time, as it is in C++.
            rows[kind].seconds += timed(partial(lambda given: call(given) is None, array), options.repeats)[0]
            excess = rows[kind].median / statistics.median(native) - 1
            rows[kind].peers = [Peer("C++", native, agrees, f"Python takes {excess:+.1%}")]
            rows[kind].peak_memory = report["peak_memory"]
    return list(rows.values())


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--stages", nargs="+", choices=list(STAGES), default=list(STAGES))
    options = parser.parse_args()
    sys.path.insert(0, str(options.bin.parent / "python"))
    tubula = importlib.import_module("tubula")
    warnings.simplefilter("ignore", tubula.TubulaWarning)
    size = options.size or ((512, 512, 245) if options.device == "cuda" else (192, 192, 128))
    volume = tubula.phantom("tree", size=size[::-1], spacing=SPACING).image.array
    groups = [{"NumPy": volume}, on_gpu(volume) if options.device == "cuda" else {}]
    log = Log(options)
    for stage in options.stages:
        for arrays in filter(None, groups):
            for row in compare(options, stage, volume, arrays):
                log.add(row)
    return log.status


if __name__ == "__main__":
    sys.exit(main())
