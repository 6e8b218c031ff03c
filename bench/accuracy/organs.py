"""Scores the liver and lung presets, and the splitting of trees that touch, on real scans."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy.spatial import cKDTree

from accuracy.airway import CHECKOUT, DATA
from accuracy.chest import Array
from common import dice

CHESTS = ("ct-tcia/chest-lidc-0004.nii.gz", "ct-tcia/chest-lidc-0009.nii.gz", "chest-ricord/dicom")


def run(program: Path, folder: Path, *arguments: object) -> Any:
    """The summary."""
    subprocess.run([program, *map(str, arguments), "-o", folder, "--force", "--quiet"], check=True)
    return json.loads((folder / "summary.json").read_text())


def set_voxels(path: Path) -> Array:
    return np.asarray(sitk.GetArrayFromImage(sitk.ReadImage(path)) > 0)


def places_in(path: Path) -> Array:
    image = sitk.ReadImage(path)
    steps = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return np.asarray(np.argwhere(set_voxels(path))[:, ::-1] @ steps.T + image.GetOrigin())


def share_in_right_tree(folder: Path, trees: list[Path]) -> float:
    """Of the length within 2 mm of a true tree. A branch without a label is wrong."""
    indices = [cKDTree(places_in(tree)) for tree in trees]
    right = judged = 0.0
    for branch in json.loads((folder / "graph.json").read_text())["branches"]:
        apart = np.array([index.query(branch["points"])[0] for index in indices])
        is_near = apart.min(0) < 2
        judged += branch["length"] * is_near.mean()
        right += branch["length"] * (is_near & (apart.argmin(0) + 1 == branch.get("label"))).mean()
    return right / judged


def score_liver(program: Path, folder: Path) -> None:
    case = DATA / "liver-ircad-17"
    organ, *trees = (case / f"masks/{name}.nii.gz" for name in ("liver", "portalvein", "venoussystem"))
    inside = set_voxels(organ)
    veins = (set_voxels(trees[0]) | set_voxels(trees[1])) & inside
    for name, options in (("from the CT alone", []), ("with its mask", ["--within", organ])):
        run(program, folder, "analyze", case / "PATIENT_DICOM", "--preset", "liver", *options)
        print(
            f"IRCAD 17 {name}: organ {dice(set_voxels(folder / 'organ.nii.gz'), inside):.3f},",
            f"veins {dice(set_voxels(folder / 'mask.nii.gz') & inside, veins):.3f},",
            f"in the right tree {share_in_right_tree(folder, trees):.1%}",
        )


def score_merged_masks(program: Path, folder: Path) -> None:
    """Each root is the widest end of its own mask's graph."""
    for case in sorted(DATA.glob("masks-medmpd/Liver/*")):
        trees = [case / "portalVein.nii.gz", case / "hepaticVein.nii.gz"]
        roots = []
        for name, tree in zip(("portal", "hepatic"), trees, strict=True):
            node = run(program, folder, "graph", tree)["root_nodes"][0]
            place = json.loads((folder / "graph.json").read_text())["nodes"][node]["position"]
            roots += ["--root", f"{name}={','.join(map(str, place))}"]
        merged = folder.with_name("merged.nii")
        sitk.WriteImage((sitk.ReadImage(trees[0]) > 0) | (sitk.ReadImage(trees[1]) > 0), merged)
        run(program, folder, "graph", merged, *roots)
        print(f"Med-MPD's {case.name}, merged: in the right tree {share_in_right_tree(folder, trees):.1%}")


def score_lungs(program: Path, folder: Path) -> None:
    plain, shifted = folder.with_name("plain.nii"), folder.with_name("shifted.nii")
    for name in CHESTS:
        subprocess.run([program, "convert", DATA / name, plain, "--force", "--quiet"], check=True)
        image = sitk.ReadImage(plain)
        half = sitk.TranslationTransform(3, [step / 2 for step in image.GetSpacing()])
        sitk.WriteImage(
            sitk.Resample(image, half, sitk.sitkLinear, useNearestNeighborExtrapolator=True), shifted
        )
        lung, moved = (
            run(program, folder, "analyze", scan, "--preset", "lung")["lung"] for scan in (plain, shifted)
        )
        print(
            f"{name}: {lung['volume'] / 1000:.0f} ml of lung, TBV {lung['tbv'] / 1000:.0f} ml,",
            f"BV5 / TBV {lung['bv5'] / lung['tbv']:.3f},",
            f"shifted by half a voxel {moved['bv5'] / moved['tbv']:.3f}",
        )


def main() -> None:
    parts = {"liver": score_liver, "trees": score_merged_masks, "lung": score_lungs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--program", type=Path, default=CHECKOUT / "build/bin/tubula")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in options.only:
            parts[part](options.program, Path(folder, "result"))


if __name__ == "__main__":
    main()
