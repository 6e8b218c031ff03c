"""The scores of `analyze` and `ridges` on tree phantoms, with default settings, as a Markdown table."""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import parser_for, tubula

CASES = {
    "10": [],
    "6, with ramp, bone and lesions": ["--cnr", "6", "--ramp", "--bone", "--lesions", "8"],
    "3": ["--cnr", "3"],
    "2": ["--cnr", "2"],
}
COLUMNS = ["Overlap", "Distance, mm", "Radius error, mm", "Length ratio", "Dice", "Branch ratio"]


def scores_of(options: argparse.Namespace, command: str, phantom: Path) -> list[float]:
    result = phantom.with_name("result")
    tubula(options, command, phantom / "image.nii.gz", "-o", result)
    score = tubula(options, "score", result, phantom)
    graph = score["graph"]
    measures = [graph[key] for key in ("overlap", "mean_distance", "radius_error", "length_ratio")]
    measures += [score["mask"]["dice"], graph["result_branches"] / graph["true_branches"]]
    return [float("nan") if value is None else value for value in measures]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="phantoms per row")
    options = parser.parse_args()
    print("| Command | Contrast-to-noise |", " | ".join(COLUMNS), "|")
    print("|---" * (2 + len(COLUMNS)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        phantom = Path(folder, "phantom")
        for case, flags in CASES.items():
            rows: dict[str, list[list[float]]] = {"analyze": [], "ridges": []}
            for seed in range(options.seeds):
                tubula(options, "phantom", "tree", "-o", phantom, "--seed", str(seed), *flags)
                for command, scores in rows.items():
                    scores.append(scores_of(options, command, phantom))
            for command, scores in rows.items():
                means = (f"{statistics.mean(column):.3f}" for column in zip(*scores, strict=True))
                print(f"| `{command}` | {case} |", " | ".join(means), "|", flush=True)


if __name__ == "__main__":
    main()
