"""Follows phantom fly-throughs of real airways: the time of a frame, or with --accuracy the errors."""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np

from common import DATA, changed, parser_for, run_job
from rows import HOST_TO_HOST, Log, Row, Work, milliseconds
from scans import require
from tables import table

MASKS = {
    "Med-MPD": DATA / "masks-medmpd/Lungs/Patient1/bronchialTree.nii.gz",
    "AirQuant": DATA / "masks-airquant/github_demo_seg.nii.gz",
}
VARIANTS = {
    "Shading": {"information": False, "predict": True},
    "Shading, no prediction": {"information": False, "predict": False},
    "Mutual information": {"information": True, "predict": True},
    "Mutual information, no prediction": {"information": True, "predict": False},
}
Frames = dict[str, list[float]]


def follow(options: argparse.Namespace, mask: Path, seeds: list[int], variants: list[str]) -> dict[str, Any]:
    """The report's "paths" has the frames of each seed, and within that of each variant."""
    request = {
        "mask": str(require(mask)),
        "scan": str(options.scan or mask),
        "seeds": seeds,
        "variants": [VARIANTS[name] for name in variants],
        **{name: getattr(options, name) for name in ("picture", "frames", "spells")},
    }
    return dict(run_job("navigate", options, request))


def joined(runs: list[Frames]) -> Frames:
    return {key: [value for run in runs for value in run[key]] for key in runs[0]}


def lost_share(run: Frames) -> float:
    """As `score` counts it, but only among the frames that no spell spoils."""
    lost = np.array(run["lost"]) | (np.array(run["mm"]) > 5) | (np.degrees(run["radians"]) > 20)
    return float(lost[np.logical_not(run["spoiled"])].mean())


def is_accurate(run: Frames) -> bool:
    """Hardly a pose is far off, though some are called lost until the view tells the place."""
    is_near = np.median(run["mm"]) < 1 and np.degrees(np.median(run["radians"])) < 3
    far_off = lost_share(run | {"lost": [False] * len(run["lost"])})
    return bool(is_near and far_off < 0.02 and lost_share(run) <= 0.15)


def figures(run: Frames) -> list[str]:
    errors = np.percentile([run["mm"], np.degrees(run["radians"])], [50, 95], axis=1).T
    return [
        *(f"{median:.2f} ({most:.2f})" for median, most in errors),
        f"{lost_share(run):.1%}",
        f"{np.mean(run['renders']):.1f}",
    ]


def print_accuracy(options: argparse.Namespace, masks: dict[str, Path]) -> int:
    """A line for each mask and variant. Seeds in a row lead to the five lobes in turn."""
    variants = list(VARIANTS)[: 1 if options.quick else None]
    seeds = list(range(options.first_seed, options.first_seed + 5))
    lines, status = [], 0
    for name, mask in masks.items():
        paths = follow(options, mask, seeds, variants)["paths"]
        for variant, runs in zip(variants, zip(*paths, strict=True), strict=True):
            good = sum(is_accurate(run) for run in runs)
            lines.append([name, variant, *figures(joined(list(runs))), f"{good} of {len(runs)}"])
            status |= variant == variants[0] and good < len(runs)
            for seed, run in zip(seeds, runs, strict=True):
                print(name, variant, f"seed {seed}", *figures(run), sep="; ", file=sys.stderr)
    header = ["Airway", "Measure", "Error, mm", "Error, degrees", "Lost", "Renders a frame", "Good paths"]
    print(table(header, lines))
    return status


def timed_row(options: argparse.Namespace, masks: dict[str, Path]) -> Row:
    reports = [follow(options, mask, [options.first_seed], ["Shading"]) for mask in masks.values()]
    run = joined([report["paths"][0][0] for report in reports])
    width, height = options.picture
    spoiled = f", {sum(run['spoiled'])} of them spoiled" if options.spells else ""
    return Row(
        "Navigation",
        f"each of {len(run['mm'])} frames of {width}x{height}{spoiled}",
        HOST_TO_HOST,
        run["seconds"],
        max(report["peak_memory"] for report in reports),
        Work(moved=3 * width * height, transferred=3 * width * height),
        correct=is_accurate(run),
        note=f"99% within {milliseconds(float(np.percentile(run['seconds'], 99)))} ms",
    )


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--accuracy", action="store_true", help="five paths in each airway, by each measure")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--picture", type=int, nargs=2, default=[720, 576], metavar=("W", "H"))
    parser.add_argument("--spells", type=int, default=0, help="of blur, of bubbles and of wall contact")
    parser.add_argument("--first-seed", type=int, default=0, help="for other motion and texture")
    parser.add_argument("--mask", type=Path, help="in place of the usual airways")
    parser.add_argument("--scan", type=Path, help="a CT to navigate in, whose true lumen is --mask")
    options = parser.parse_args()
    if options.scan and not options.mask:
        parser.error("--scan needs --mask")
    masks = {options.mask.name: options.mask} if options.mask else MASKS
    if options.accuracy:
        return print_accuracy(options, masks)

    log = Log(options)
    last = dict(list(masks.items())[-1:])
    log.add(timed_row(options, last if options.quick else masks))
    if not options.quick and not options.spells:
        log.add(timed_row(changed(options, spells=1), masks))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
