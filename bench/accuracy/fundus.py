"""The tables of docs/models.md on the fundus models: cross-validation, recognition, and stable diameters."""

import argparse
import importlib
import io
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage

from accuracy.sets import Scan, fundus_sets, photographs
from common import DATA, dice, parser_for
from scans import require

Picture = Image.Image
#: No model has learned from these volumes.
VOLUMES = [
    "micro-vesselnn/*/image.nii.gz",
    "angio-niivue/*.gz",
    "angio-topcow-crops/*.mha",
    "angio-avf/avf_float_32.nii.gz",
    "angio-vmtk-aorta/aorta.mha",
    "angio-pulmonary-ct/ct_cropped.nii.gz",
    "synthetic-vascusynth/patientIso.nii",
]


def analyze(picture: Picture, **options: object) -> Any:
    tubula = importlib.import_module("tubula")
    return tubula.analyze(tubula.Image(np.asarray(picture), color=picture.mode == "RGB"), **options)


def as_jpeg(picture: Picture, quality: int) -> Picture:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return Image.open(file)


def turned(picture: Picture, degrees: float) -> Picture:
    return picture.rotate(degrees, Image.Resampling.BICUBIC, expand=True)


def on_white(picture: Picture) -> Picture:
    pixels = np.array(picture)
    is_lit = pixels.max(2) > pixels[:15, :15].max(2).mean() + 14
    pixels[~ndimage.binary_fill_holes(ndimage.binary_opening(is_lit, iterations=4))] = 255
    return Image.fromarray(pixels)


def lettered(picture: Picture) -> Picture:
    picture = picture.copy()
    font = ImageFont.load_default(picture.width // 28)
    ImageDraw.Draw(picture).text((5, 5), "ID 0042  1961-04-02\nOD 45 deg", font=font)
    return picture


DISGUISES: dict[str, Callable[[Picture], Picture]] = {
    "as it is": lambda picture: picture,
    "dim": lambda picture: picture.point(lambda value: value // 5),
    "turned": lambda picture: turned(picture, 33),
    "grey": lambda picture: picture.convert("L"),
    "red-free": lambda picture: picture.getchannel("G"),
    "blue first": lambda picture: Image.merge("RGB", picture.split()[::-1]),
    "middle quarter": lambda picture: ImageOps.crop(picture, (picture.width // 4, picture.height // 4)),
    "top third": lambda picture: picture.crop((0, 0, picture.width, picture.height // 3)),
    "padded": lambda picture: ImageOps.expand(picture, picture.width // 2),
    "on white": on_white,
    "lettered": lettered,
    "JPEG 10": lambda picture: as_jpeg(picture, 10),
}


def other_pictures(data: Path) -> Iterator[tuple[str, Picture]]:
    for path in (path for pattern in VOLUMES for path in sorted(data.glob(pattern))):
        volume = np.asarray(importlib.import_module("tubula").read(path), np.float32)
        for view in (volume.max(0), volume.mean(0), volume[len(volume) // 2]):
            levels = (view - view.min()) / (np.quantile(view, 0.995) - view.min())
            grey = Image.fromarray(np.uint8(255 * levels.clip(0, 1))).resize((256, 256))
            field = Image.new("L", grey.size)
            ImageDraw.Draw(field).ellipse((3, 3, 252, 252), 255)
            yield "grey", grey
            yield "red", ImageOps.colorize(grey, "black", "red")
            yield "negative", ImageOps.invert(grey)
            yield (
                "negative in a circle",
                Image.composite(grey.point(lambda value: 187 - value // 2), field, field),
            )


def print_recognition(data: Path, unseen: list[Scan]) -> None:
    pictures = [ImageOps.contain(Image.open(scan.image), (700, 700)) for scan in unseen]
    eyes = ((name, change(picture)) for name, change in DISGUISES.items() for picture in pictures)
    print("| Pictures | Taken for a fundus |\n|---|---|")
    for title, cases in (("Photographs", eyes), ("Angiograms and micrographs", other_pictures(data))):
        taken: dict[str, list[bool]] = {}
        for name, picture in cases:
            taken.setdefault(name, []).append(analyze(picture).summary["settings"]["preset"] == "retina")
        counts = ", ".join(f"{name} {sum(each)}" for name, each in taken.items())
        print(f"| {title}, {len(taken[name])} of each | {counts} |", flush=True)


def print_stability(sets: dict[str, list[Scan]]) -> None:
    print("| Change of mean diameter: median, worst | JPEG 75 | Turned by 10 or 45 degrees |\n|---|---|---|")
    for name, scans in sets.items():
        diameters = []
        for picture in (Image.open(scan.image) for scan in scans):
            copies = picture, as_jpeg(picture, 75), turned(picture, 10), turned(picture, 45)
            diameters.append([analyze(copy, preset="retina").summary["mean_diameter"] for copy in copies])
        moves = np.abs(np.array(diameters)[:, 1:] / np.array(diameters)[:, :1] - 1)
        cells = (f"{np.median(part):.1%}, {part.max():.1%}" for part in (moves[:, 0], moves[:, 1:]))
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def print_cross_validation(data: Path, folders: list[Path]) -> None:
    recipe = importlib.import_module("tubula.train.fundus._photographs")
    print("| Set | Dice | Worst | Density: r | Slope |\n|---|---|---|---|---|")
    for name in ("fundus-hrf", "fundus-chase", "fundus-fives"):
        rows = []
        for scan in photographs(data / name):
            folder = folders[recipe.fold_of(recipe.subject_of(name, scan.image.stem), len(folders))]
            found = (
                np.asarray(analyze(Image.open(scan.image), model=folder / "fundus-vessels.safetensors").mask)
                > 0
            )
            truth = np.asarray(Image.open(scan.labels[0]).convert("L")) > 0
            field = (
                np.asarray(Image.open(scan.within).convert("L")) > 0 if scan.within else np.ones_like(truth)
            )
            rows.append((dice(found & field, truth & field), found[field].mean(), truth[field].mean()))
        scores, ours, theirs = np.transpose(rows)
        fit = f"{np.corrcoef(ours, theirs)[0, 1]:.2f} | {np.polyfit(theirs, ours, 1)[0]:.2f}"
        print(f"| {name} | {scores.mean():.3f} | {scores.min():.2f} | {fit} |", flush=True)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--folds", type=Path, nargs="+", help="the folders of models trained with --leave-out, in order"
    )
    options: argparse.Namespace = parser.parse_args()
    sys.path.append(str(options.bin.parent / "python"))
    warnings.simplefilter("ignore")
    data = require(DATA)
    if options.folds:
        return print_cross_validation(data, options.folds)
    sets = {scans.name: scans.scans for scans in fundus_sets(data) if scans.name.endswith(("STARE", "ORVS"))}
    print_recognition(data, [scan for scans in sets.values() for scan in scans])
    print_stability(sets | {"Fundus, CHASE_DB1": photographs(data / "fundus-chase")[:8]})


if __name__ == "__main__":
    main()
