"""The scoreboard: `tubula analyze` with default settings on every real scan, as one Markdown table.

Results, altered scans and a contact sheet stay in the work folder. Altered scans are made once and take 7 GB.
"""

import argparse
import json
import re
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import skeletonize

from accuracy.changes import Change, changes_for, in_cubes
from accuracy.sets import Scan, ScanSet, all_sets
from common import DATA, dice, parser_for, tubula
from scans import require

Mask = NDArray[np.bool_]
Cells = dict[str, str]
PICTURES = {".jpg", ".png", ".ppm"}
SCORES = ["Dice", "clDice", "Worst Dice", "Baseline Dice"]
SOUNDNESS = [
    "Length",
    "Padded",
    "Shifted, turned",
    "Finer",
    "Coarser",
    "Mask / graph",
    "Own mask",
    "In bone",
    "In bone, altered",
]


def read_scan(path: Path) -> sitk.Image:
    if path.suffix in PICTURES:
        return sitk.GetImageFromArray(np.asarray(Image.open(path).convert("RGB")), isVector=True)
    return sitk.ReadImage(path)


def read_mask(path: Path) -> Mask:
    if path.suffix in PICTURES:
        return np.asarray(Image.open(path).convert("L")) > 127
    return np.asarray(sitk.GetArrayFromImage(sitk.ReadImage(path)) > 0)


def result_mask(result: Path) -> Mask:
    return read_mask(next(result.glob("mask.*")))


def cl_dice(found: Mask, truth: Mask) -> float:
    if not (found & truth).any():
        return 0
    shares = [float(a[skeletonize(b)].mean()) for a, b in ((truth, found), (found, truth))]
    return statistics.harmonic_mean(shares)


def baseline(image: sitk.Image, within: Mask) -> Mask:
    """A Gaussian of one voxel and Otsu's threshold. In a photograph, the dark side of the green channel
    within the lit field.
    """
    values = sitk.GetArrayFromImage(image).astype(np.float32)
    if image.GetNumberOfComponentsPerPixel() > 1:
        within = within & (values[..., 0] > values[..., 0].max() / 8)
        values = -values[..., 1]
    spacing = np.array(image.GetSpacing()[::-1])
    smoothed = ndimage.gaussian_filter(values, spacing.min() / spacing)
    return np.asarray((smoothed > threshold_otsu(smoothed[within])) & within)


def bone_of(image: sitk.Image, level: float) -> Mask:
    """The pieces of 1 ml or more above `level`, closed by 3 mm, with their marrow."""
    spacing = np.array(image.GetSpacing())
    smoothed = sitk.DiscreteGaussian(sitk.Cast(image, sitk.sitkFloat32), 0.25, useImageSpacing=False)
    cortex = sitk.RelabelComponent(sitk.ConnectedComponent(smoothed > level), int(1000 / spacing.prod())) > 0
    closed = sitk.BinaryMorphologicalClosing(cortex, np.maximum(3 / spacing, 1).astype(int).tolist())
    return np.array([ndimage.binary_fill_holes(plane) for plane in sitk.GetArrayViewFromImage(closed)])


def share_inside(region: Mask, grid: sitk.Image, result: Path) -> float:
    """Of a result's centerlines."""
    branches = json.loads((result / "graph.json").read_text())["branches"]
    if not branches:
        return 0
    voxels = np.array([grid.TransformPhysicalPointToIndex(p) for b in branches for p in b["points"]])
    return float(region[tuple(np.clip(voxels[:, ::-1], 0, np.array(region.shape) - 1).T)].mean())


class Scorer:
    """Scores one set."""

    def __init__(self, options: argparse.Namespace, scans: ScanSet) -> None:
        self.options, self.set = options, scans
        self.folder = options.work / re.sub(r"\W+", "-", scans.name.lower())
        self.folder.mkdir(parents=True, exist_ok=True)

    def plain_file(self, scan: Scan, number: int) -> Path:
        """Tubula's own reader turns DICOM into a grid, so that all runs start from the same one."""
        if not scan.image.is_dir() and scan.noise == 0:
            return scan.image
        path = self.options.work / f"{scan.image.parent.name}-{number}.mha"
        if not path.exists():
            tubula(self.options, "convert", scan.image, path)
            if scan.noise > 0:
                image = sitk.ReadImage(path, sitk.sitkFloat32)
                sitk.WriteImage(sitk.AdditiveGaussianNoise(image, scan.noise, seed=1), path)
        return Path(path)

    def analyze(self, path: Path, name: str) -> dict[str, Any]:
        tubula(self.options, "analyze", path, "-o", self.folder / name, "--no-report", *self.set.options)
        return dict(json.loads((self.folder / name / "summary.json").read_text()))

    def against_labels(self) -> Cells:
        rows = []
        for number, scan in enumerate(self.set.scans):
            path = self.plain_file(scan, number)
            self.analyze(path, str(number))
            truth = np.any([read_mask(label) for label in scan.labels], axis=0)
            within = read_mask(scan.within) if scan.within else np.ones_like(truth)
            found, truth = result_mask(self.folder / str(number)) & within, truth & within
            if self.set.partly_labelled:
                return {"Dice": f"recall {found[truth].mean():.2f}"}
            plain = baseline(read_scan(path), within)
            rows.append((dice(found, truth), cl_dice(found, truth), dice(plain, truth)))
        dices, cl_dices, baselines = np.transpose(rows)
        scores = (dices.mean(), cl_dices.mean(), dices.min(), baselines.mean())
        return {column: f"{score:.2f}" for column, score in zip(SCORES, scores, strict=True)}

    def changed(self, path: Path, name: str, change: Change) -> Path:
        is_picture = path.suffix in PICTURES
        target = self.options.work / f"{path.name.split('.')[0]}-{name}.{'png' if is_picture else 'mha'}"
        if target.exists():
            return Path(target)
        stored = read_scan(path)
        if is_picture:
            colours = [sitk.VectorIndexSelectionCast(stored, i, sitk.sitkFloat32) for i in range(3)]
            planes = [sitk.GetArrayFromImage(change(colour)) for colour in colours]
            Image.fromarray(np.dstack(planes).round().clip(0, 255).astype(np.uint8)).save(target)
        else:
            sitk.WriteImage(change(sitk.Cast(stored, sitk.sitkFloat32)), target)
        return Path(target)

    def movement(self, plain: dict[str, Any], path: Path, name: str, change: Change) -> tuple[float, float]:
        """Of total length and mean diameter, as shares."""
        other = self.analyze(self.changed(path, name, change), name)
        # A picture has no spacing, so it is measured in its own pixels.
        unit = {"finer": 0.7, "coarser": 1.4}.get(name, 1) if plain["units"] == "px" else 1
        length, diameter = (
            unit * (other[key] or 0) / plain[key] - 1 if plain[key] else float(bool(other[key]))
            for key in ("total_length", "mean_diameter")
        )
        return length, diameter

    def in_bone(self, path: Path, image: sitk.Image, bone: Mask, result: Path) -> Cells:
        """The copies have been analysed, but for the coarsest."""
        cells = {"In bone": f"{share_inside(bone, image, result):.1%}"}
        if not self.options.quick:
            self.analyze(self.changed(path, "cubes", in_cubes), "cubes")
            names = ["cubes", *(name for changes in changes_for(image).values() for name in changes)]
            worst = max(share_inside(bone, image, self.folder / name) for name in names)
            cells["In bone, altered"] = f"{worst:.1%}"
        return cells

    def soundness(self) -> Cells:
        """Means over the scans. Each column of changes has the largest movements among its own."""
        cells: Cells = {}
        lengths, ratios = [], []
        moves: dict[str, list[tuple[float, float]]] = {}
        for number, scan in enumerate(self.set.scans):
            path, result = self.plain_file(scan, number), self.folder / str(number)
            plain, image = self.analyze(path, str(number)), read_scan(path)
            lengths.append(plain["total_length"])
            if plain["dimension"] == 3 and plain["total_volume"] > 0:
                ratios.append(result_mask(result).sum() * np.prod(plain["spacing"]) / plain["total_volume"])
            for column, changes in ({} if self.options.quick else changes_for(image)).items():
                moves.setdefault(column, []).extend(
                    self.movement(plain, path, *item) for item in changes.items()
                )
            if plain["total_length"] > 0:
                mask = next(result.glob("mask.*"))
                again = tubula(self.options, "graph", mask, "-o", self.folder / "own-mask", "--no-report")
                length, diameter = (again[key] / plain[key] - 1 for key in ("total_length", "mean_diameter"))
                moves.setdefault("Own mask", []).append((length, diameter))
            if self.set.bone is not None:
                cells |= self.in_bone(path, image, bone_of(image, self.set.bone), result)
        cells["Length"] = f"{statistics.mean(lengths):,.0f} {plain['units']}"
        if ratios:
            cells["Mask / graph"] = f"{statistics.mean(ratios):.2f}"
        for column, pairs in moves.items():
            cells[column] = ", ".join(
                f"{round(100 * max(each, key=abs)):+d}%" for each in zip(*pairs, strict=True)
            )
        return cells

    def row(self) -> list[str]:
        cells = self.against_labels() if self.set.scans[0].labels else {}
        if not cells or self.set.partly_labelled:
            cells |= self.soundness()
        head = [self.set.name, str(len(self.set.scans)), self.set.tuned]
        return head + [cells.get(column, "") for column in SCORES + SOUNDNESS]


def draw_contact_sheet(overviews: dict[str, Path], path: Path) -> None:
    width, height, columns = 750, 270, 3
    sheet = Image.new("RGB", (columns * width, -(-len(overviews) // columns) * height))
    for place, (name, overview) in enumerate(overviews.items()):
        picture = Image.open(overview)
        picture.thumbnail((width - 10, height - 20))
        left, top = place % columns * width, place // columns * height
        sheet.paste(picture, (left, top + 16))
        ImageDraw.Draw(sheet).text((left, top + 2), name)
    sheet.save(path)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--only", default="", metavar="PATTERN", help="the sets whose names match this")
    parser.add_argument("--work", type=Path, default=Path(__file__).parent.parent / "build" / "score")
    options = parser.parse_args()
    columns = ["Set", "Scans", "Used in tuning", *SCORES, *SOUNDNESS]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    overviews = {}
    for scans in all_sets(require(DATA)):
        if scans.scans and scans.scans[0].image.exists() and re.search(options.only, scans.name):
            scorer = Scorer(options, scans)
            print("|", " | ".join(scorer.row()), "|", flush=True)
            overviews[scans.name] = scorer.folder / "0/overview.png"
    if overviews:
        draw_contact_sheet(overviews, options.work / "contact-sheet.png")
        print(f"\nLook at {options.work / 'contact-sheet.png'}")


if __name__ == "__main__":
    main()
