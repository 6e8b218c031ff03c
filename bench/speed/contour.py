"""The time from a click to its mask, by both contours, in a noisy slice and in a CT-sized volume."""

import sys

import numpy as np

from common import dimensions, parser_for, run_program, spans
from rows import Log, Work

SPACING = (0.7, 0.7, 1.25)


def main() -> int:
    parser = parser_for(__doc__)
    options = parser.parse_args()
    width, height, depth = options.size or (512, 512, 245)
    z, y, x = np.ogrid[:depth, :height, :width]
    across = np.hypot(x - width // 2 - 30 * np.sin((z - depth // 2) / 25), y - height // 2) * SPACING[0]
    noise = np.random.default_rng(0).standard_normal((depth, height, width), np.float32)
    middle = slice(depth // 2, depth // 2 + 1)
    cases = {
        "a vessel 10 mm wide": ((across < 5)[middle], noise[middle]),
        "20 mm of it": ((across < 5) & (abs(z - depth // 2) < 8), noise),
        "all of it": (across < 5, noise),
    }
    log = Log(options)
    for case, (truth, grain) in cases.items():
        volume = (100 + 100 * truth + 20 * grain).astype(np.int16)
        seed = [width // 2, height // 2, len(volume) // 2]
        for method in ("chan-vese", "snake"):
            run = run_program("contour", options, volume, {"seed": seed, "snake": method == "snake"}, SPACING)
            mask = np.frombuffer(run.output, np.uint8).reshape(truth.shape) > 0
            dice = 2 * np.count_nonzero(mask & truth) / (np.count_nonzero(mask) + np.count_nonzero(truth))
            workload, work = f"{dimensions(volume)}, {case}", Work(volume.size)
            job = "Snake" if method == "snake" else "Chan-Vese"
            log.add(
                run.row(job, workload, spans(options)[-1], work, note=f"Dice {dice:.3f}", correct=dice > 0.8)
            )
    return log.status


if __name__ == "__main__":
    sys.exit(main())
