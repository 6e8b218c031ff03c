"""What a call costs from Python, against the same call from C++.

Run it with the package installed, or with PYTHONPATH=build/python.
"""

import argparse
import importlib
import importlib.util
import statistics
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import tubula
from common import median_time, parser_for, run_program

SPACING = (0.6, 0.39, 0.39)
SCALES: dict[str, Any] = {"sigmas": np.geomspace(0.43, 1.56, 8).tolist(), "gamma": 50}
STAGES: dict[str, Callable[..., object]] = {
    "vesselness": partial(tubula.vesselness, **SCALES),
    "ved": partial(tubula.ved, iterations=2),
    "analyze": tubula.analyze,
}
# The two sides take turns, so that a change in the machine's load meets both.
ROUNDS = 3


def kinds_of(volume: Any, device: str) -> dict[str, Any]:
    kinds = {"numpy": volume}
    if device == "cuda" and importlib.util.find_spec("cupy"):
        kinds["cupy"] = importlib.import_module("cupy").asarray(volume)
    if device == "cuda" and importlib.util.find_spec("torch"):
        kinds["torch"] = importlib.import_module("torch").from_numpy(volume).cuda()
    return kinds


def compare(options: argparse.Namespace, stage: str, volume: Any, arrays: dict[str, Any]) -> None:
    def call(array: Any) -> None:
        STAGES[stage](array, spacing=SPACING, device=options.device, threads=options.threads)

    settings = {"stage": stage, "resident": "numpy" not in arrays, **SCALES}
    native = []
    ours: dict[str, list[float]] = {kind: [] for kind in arrays}
    for _ in range(ROUNDS):
        native.append(run_program("python_calls", options, volume, settings, SPACING[::-1]).seconds)
        for kind, array in arrays.items():
            call(array)
            ours[kind].append(median_time(partial(call, array), options.repeats)[0])
    base = statistics.median(native)
    for kind, rounds in ours.items():
        seconds = statistics.median(rounds)
        print(
            f"{stage:<12}{kind:<8}{base * 1000:10.2f}{seconds * 1000:12.2f}{seconds / base - 1:+9.1%}",
            flush=True,
        )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--stages", nargs="+", choices=list(STAGES), default=list(STAGES))
    options = parser.parse_args()
    size = options.size or ((512, 512, 245) if options.device == "cuda" else (192, 192, 128))
    volume = tubula.phantom("tree", size=size[::-1], spacing=SPACING).image.array
    resident = kinds_of(volume, options.device)
    host = {"numpy": resident.pop("numpy")}
    warnings.simplefilter("ignore", tubula.TubulaWarning)
    print(f"{'x'.join(map(str, size)):<20}{'C++, ms':>10}{'Python, ms':>12}")
    for stage in options.stages:
        for arrays in filter(None, (host, resident)):
            compare(options, stage, volume, arrays)


if __name__ == "__main__":
    main()
