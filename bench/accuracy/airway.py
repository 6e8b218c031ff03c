"""Scores `analyze --preset airway` on synthetic chest CTs, beside the best threshold that does not leak."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import cKDTree

from accuracy.chest import MARGIN, Anatomy, Array, branching_tree, ideal_chest, resampled, scanned

CHECKOUT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("TUBULA_DATA", CHECKOUT.parent / "shared/data"))
MASKS = {
    "medmpd": "masks-medmpd/Lungs/Patient1/bronchialTree.nii.gz",
    "airquant": "masks-airquant/github_demo_seg.nii.gz",
}
# The voxel (z, y, x) and the blur in mm, the noise in HU, and whether there is emphysema.
SCANS = {
    "thin": ((0.6, 0.6, 0.6), 0.45, 25, False),
    "sharp": ((0.8, 0.65, 0.65), 0.3, 110, False),
    "thick": ((2.5, 0.7, 0.7), 0.55, 15, False),
    "emphysema": ((1.0, 0.7, 0.7), 0.45, 35, True),
}


def anatomy_of(name: str) -> Anatomy:
    if name == "tree":
        return branching_tree()
    path, fine = DATA / MASKS[name], np.full(3, 0.6)
    image = sitk.ReadImage(path)
    spacing, lumen = np.array(image.GetSpacing()[::-1]), sitk.GetArrayFromImage(image) > 0
    vessel_path = path.with_name("vessels.nii.gz")
    vessels = (
        sitk.GetArrayFromImage(sitk.ReadImage(vessel_path)) > 0 if vessel_path.exists() else lumen & False
    )
    box = tuple(
        slice(max(side.start - int(15 / step), 0), side.stop + int(15 / step))
        for side, step in zip(ndimage.find_objects(lumen.view(np.uint8))[0], spacing, strict=True)
    )
    lumen, vessels = (
        resampled(mask[box].astype(np.float32), spacing, fine) > 0.5 for mask in (lumen, vessels)
    )
    return Anatomy(lumen, vessels, fine)


def as_image(array: Array, spacing: Array) -> Any:
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(spacing[::-1].tolist())
    return image


def best_threshold(scan: Any, seed: list[float], true_volume: float) -> Any:
    """The largest region from the seed whose volume is no more than 15% above the truth's."""
    index, low, high = scan.TransformPhysicalPointToIndex(seed), -1000, -400
    while high - low > 2:
        middle = (low + high) // 2
        voxels = sitk.GetArrayFromImage(sitk.ConnectedThreshold(scan, [index], -1100, middle)).sum()
        low, high = (
            (low, middle) if voxels * np.prod(scan.GetSpacing()) > 1.15 * true_volume else (middle, high)
        )
    return sitk.ConnectedThreshold(scan, [index], -1100, low)


def branches_of(program: Path, image: Any, *command: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        sitk.WriteImage(image, f"{folder}/in.mha")
        subprocess.run([program, *command, f"{folder}/in.mha", "-o", f"{folder}/out", "--quiet"], check=True)
        return list(json.loads(Path(folder, "out/graph.json").read_text())["branches"])


def reached(branches: list[dict[str, Any]], whole: list[dict[str, Any]]) -> int:
    """Counts the true branches of which 80% lie within their radius and 0.5 mm of a found centre line."""
    found = cKDTree(np.concatenate([branch["points"] for branch in branches]))
    near = (found.query(true["points"])[0] < np.array(true["radii"]) + 0.5 for true in whole)
    return sum(bool(points.mean() >= 0.8) for points in near)


def verdict(branches: list[dict[str, Any]], whole: list[dict[str, Any]], lumen: Any) -> str:
    """A branch is false if most of it lies over 1 mm from the true lumen. The rest include surface spurs."""
    false = sum(np.median(lumen.query(branch["points"])[0]) > 1 for branch in branches)
    length = sum(branch["length"] for branch in branches)
    return f"{reached(branches, whole):4} reached {len(branches):4} in graph {false:3} false {length:5.0f} mm"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--anatomy", choices=["tree", *MASKS], default="tree")
    parser.add_argument("--scans", nargs="+", choices=list(SCANS), default=list(SCANS))
    parser.add_argument("--program", type=Path, default=CHECKOUT / "build/bin/tubula")
    options = parser.parse_args()

    anatomy = anatomy_of(options.anatomy)
    truth = np.pad(anatomy.lumen, [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)])
    inside = (np.argwhere(truth) * anatomy.spacing)[:, ::-1]
    lumen = cKDTree(inside)
    seed = inside[np.abs(inside[:, 2] - inside[:, 2].max() + 15) < 1].mean(0).tolist()
    whole = branches_of(options.program, as_image(truth.view(np.uint8), anatomy.spacing), "graph")
    print(f"{'truth':<10}{verdict(whole, whole, lumen)}")
    chests = {ill: ideal_chest(anatomy, ill) for ill in {SCANS[name][3] for name in options.scans}}
    for name in options.scans:
        voxel, blur, noise, ill = SCANS[name]
        scan = as_image(scanned(chests[ill], anatomy.spacing, np.array(voxel), blur, noise), np.array(voxel))
        ours = branches_of(options.program, scan, "analyze", "--preset", "airway")
        region = best_threshold(scan, seed, len(inside) * anatomy.spacing.prod())
        plain = branches_of(options.program, region, "graph")
        print(
            f"{name:<10}{verdict(ours, whole, lumen)}   threshold {verdict(plain, whole, lumen)}", flush=True
        )


if __name__ == "__main__":
    main()
