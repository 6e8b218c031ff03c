"""`tubula train` on the two-photon stacks, leaving out one field at a time, as a Markdown table."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from common import DATA, dice, parser_for, tubula
from scans import require
from score import cl_dice, read_mask, result_mask

#: Two stacks show the first.
FIELDS = ["Leakage", "Disruption", "lowerRes", "mixedSize", "tumor"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--minutes", default="2")
    parser.add_argument(
        "--work", type=Path, default=Path("build/training"), help="models that lie here are used"
    )
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    stacks = sorted(require(DATA).glob("micro-vesselnn/*/"))
    scores = []
    print("| Left out | Dice | clDice |\n|---|---|---|")
    for field in FIELDS:
        model = options.work / f"{field}.safetensors"
        others = [stack for stack in stacks if field not in stack.name]
        command = [
            options.bin / "tubula",
            "train",
            "-o",
            model,
            "--minutes",
            options.minutes,
            "--device",
            options.device,
        ]
        command += ["--images", *(stack / "image.nii.gz" for stack in others)]
        command += ["--labels", *(stack / "label.nii.gz" for stack in others)]
        if not model.exists():
            subprocess.run(command, check=True, env=os.environ | {"TUBULA_PYTHON": sys.executable})
        for stack in (stack for stack in stacks if stack not in others):
            tubula(
                options, "analyze", stack / "image.nii.gz", "-o", options.work / "result", "--model", model
            )
            found, truth = result_mask(options.work / "result"), read_mask(stack / "label.nii.gz")
            scores.append((dice(found, truth), cl_dice(found, truth)))
            print(f"| {stack.name} | {scores[-1][0]:.2f} | {scores[-1][1]:.2f} |", flush=True)
    print("| Mean | {:.3f} | {:.3f} |".format(*np.mean(scores, 0)))


if __name__ == "__main__":
    main()
