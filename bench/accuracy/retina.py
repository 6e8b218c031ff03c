"""The figures of docs/accuracy.md on the retina: arteries and veins, calibre, the disc, and quality."""

import importlib
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageOps
from skimage.morphology import skeletonize

from accuracy.fundus import Picture, analyze, as_jpeg
from common import DATA, dice, parser_for
from scans import require

CALIBRES = ("crae", "crve", "avr")
SHAPES = ("tortuosity", "tortuosity_density", "branching_angle")
#: DRIVE's field of view is 540 pixels wide.
SMALL = 1 / 6


def kinds_in(path: Path) -> NDArray[Any]:
    """As labels.png has them."""
    red, green, blue = np.moveaxis(np.asarray(Image.open(path).convert("RGB")) > 127, 2, 0)
    return np.where(green, 3, red + 2 * blue).astype(np.uint8)


def share_right(found: NDArray[Any], truth: NDArray[Any]) -> float:
    """Of the experts' centerline pixels that both call an artery or a vein."""
    rows, columns = np.nonzero(skeletonize(truth > 0))
    zoom = np.divide(found.shape, truth.shape)
    ours = found[((rows + 0.5) * zoom[0]).astype(int), ((columns + 0.5) * zoom[1]).astype(int)]
    theirs = truth[rows, columns]
    return float((ours == theirs)[np.isin(ours, (1, 2)) & (theirs != 3)].mean())


def icc(pairs: NDArray[Any]) -> float:
    """Of absolute agreement between single measures, ICC(2,1) of Shrout and Fleiss."""
    count = len(pairs)
    subjects, raters = 2 * pairs.mean(1).var(ddof=1), count * pairs.mean(0).var(ddof=1)
    error = np.diff(pairs).var(ddof=1) / 2
    return float((subjects - error) / (subjects + error + 2 * (raters - error) / count))


def print_hrf(data: Path) -> None:
    tubula = importlib.import_module("tubula")
    shares, calibres, is_healthy = [], [], []
    for path in sorted(data.glob("fundus-hrf/images/*")):
        picture, labels = Image.open(path), data / "fundus-hrf/av" / f"{path.stem}.png"
        results = analyze(picture), analyze(picture.reduce(round(1 / SMALL)))
        truth = kinds_in(labels)
        shares.append([share_right(np.asarray(result.label_picture), truth) for result in results])
        ours = results[0].summary["retina"]
        theirs = tubula.graph(labels, disc=[*ours["disc"], ours["disc_diameter"]]).summary["retina"]
        if ours["gradable"]:
            calibres.append([[ours[name], theirs[name]] for name in CALIBRES])
            is_healthy.append(path.stem.endswith("_h"))
    print("| HRF | Right kind | Worst | Without the first five of each group |\n|---|---|---|---|")
    for name, column in zip(("As it is", "At a sixth of its size"), np.transpose(shares), strict=True):
        print(f"| {name} | {column.mean():.1%} | {column.min():.1%} | {column[15:].mean():.1%} |")
    print(f"\n| {len(calibres)} gradable | ICC | r | Bias | In healthy eyes | In the others |\n{'|---' * 6}|")
    for name, pairs in zip(CALIBRES, np.moveaxis(np.array(calibres, float), 1, 0), strict=True):
        groups = pairs, pairs[is_healthy], pairs[np.logical_not(is_healthy)]
        biases = " | ".join(f"{group[:, 0].mean() / group[:, 1].mean() - 1:+.1%}" for group in groups)
        print(f"| {name.upper()} | {icc(pairs):.2f} | {np.corrcoef(pairs.T)[0, 1]:.2f} | {biases} |")


def print_pvbm(data: Path) -> None:
    """Both are given the experts' labels of HRF and one disc."""
    tubula = importlib.import_module("tubula")
    peer = importlib.import_module("PVBM.CentralRetinalAnalysis").CREVBMs()
    sys.setrecursionlimit(100_000)
    pairs: dict[str, list[tuple[float, float]]] = {"crae": [], "crve": []}
    for path in sorted(data.glob("fundus-hrf/images/*"))[:15]:
        found, labels = (
            analyze(Image.open(path)).summary["retina"],
            data / "fundus-hrf/av" / f"{path.stem}.png",
        )
        x, y, radius = (round(value) for value in (*found["disc"], found["disc_diameter"] / 2))
        ours = tubula.graph(labels, disc=[x, y, 2 * radius]).summary["retina"]
        # It measures between these radii, and is slow on a whole picture.
        kinds = np.pad(kinds_in(labels), 3 * radius)[y : y + 6 * radius + 1, x : x + 6 * radius + 1]
        reach = np.hypot(*np.indices(kinds.shape) - 3 * radius)
        in_zone = (reach > 2 * radius) & (reach < 3 * radius)
        for bit, name in enumerate(pairs, 1):
            vessels = kinds & bit > 0
            masks = (np.pad(mask & in_zone, 50).astype(float) for mask in (vessels, skeletonize(vessels)))
            centre = 3 * radius + 50
            theirs, _ = peer.compute_central_retinal_equivalents(
                *masks, centre, centre, radius, artery=bit == 1
            )
            if theirs[f"{name}k"] > 0:
                pairs[name].append((ours[name], theirs[f"{name}k"]))
    for name, rows in pairs.items():
        ratio, r = np.median(np.divide(*np.transpose(rows))), np.corrcoef(np.transpose(rows))[0, 1]
        print(f"{name.upper()} over PVBM's, on {len(rows)} masks: {ratio:.2f}, with r = {r:.2f}")


def print_disc(data: Path, fold: list[int] | None) -> None:
    """The Dice of the circle that a result gives."""
    scores = []
    for path in sorted(data.glob("fundus-idrid/images/*")):
        recipe = importlib.import_module("tubula.train.fundus._photographs") if fold else None
        if recipe and fold and recipe.fold_of(path.stem, fold[1]) != fold[0]:
            continue
        truth = np.asarray(Image.open(next(data.glob(f"fundus-idrid/disc/{path.stem}.*"))).convert("L")) > 0
        retina = analyze(Image.open(path)).summary["retina"]
        (x, y), (rows, columns) = retina["disc"] or (0, 0), np.indices(truth.shape)
        scores.append(dice(2 * np.hypot(columns - x, rows - y) < (retina["disc_diameter"] or 0), truth))
    print(f"Disc on {len(scores)} photographs of IDRiD: Dice {np.mean(scores):.3f}, worst {min(scores):.2f}")


def measures_of(picture: Picture) -> dict[str, float]:
    retina = analyze(picture, preset="retina").summary["retina"]
    names = [*CALIBRES, *(f"{kind}_{shape}" for shape in SHAPES for kind in ("artery", "vein"))]
    return {name: np.nan if retina[name] is None else retina[name] for name in names}


def print_mirrors(paths: list[Path]) -> None:
    """A mirror changes nothing in an eye, and much in how it is traced."""
    pairs = []
    for picture in map(Image.open, paths):
        pairs.append((measures_of(picture), measures_of(ImageOps.mirror(picture))))
    cameras = np.array([path.parts[-3] for path in paths])
    print("| Against the mirror image | Median change | r within a camera |\n|---|---|---|")
    for name in pairs[0][0]:
        values = np.array([[each[name] for each in pair] for pair in pairs])
        values -= name.endswith("tortuosity")
        for camera in set(cameras):
            values[cameras == camera] /= np.nanmedian(values[cameras == camera])
        ours, mirrored = values[np.isfinite(values).all(1)].T
        change, r = np.median(np.abs(mirrored / ours - 1)), np.corrcoef(ours, mirrored)[0, 1]
        print(f"| {name}, {len(ours)} eyes | {change:.0%} | {r:.2f} |")


def blurred(picture: Picture, share: float) -> Picture:
    return picture.filter(ImageFilter.GaussianBlur(share * min(picture.size)))


def changed(picture: Picture, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Picture:
    return Image.fromarray(change(np.asarray(picture, np.float32)).clip(0, 255).astype(np.uint8))


def hazy(picture: Picture, share: float) -> Picture:
    glow = np.asarray(blurred(picture, 0.04), np.float32)
    return changed(picture, lambda colours: colours + share * (glow - colours) + noise(colours, 1.5))


def noise(like: NDArray[Any], deviation: float) -> NDArray[Any]:
    return deviation * np.random.default_rng(0).standard_normal(like.shape, np.float32)


def shaded(picture: Picture, share: float) -> Picture:
    """An eyelid's shadow, from the top."""
    light = np.clip((np.linspace(0, 1, picture.height, dtype=np.float32) - share) * 8, 0.02, 1)[:, None, None]
    return changed(picture, lambda colours: colours * light + noise(colours, 1.5))


def coarse(picture: Picture, side: float) -> Picture:
    return ImageOps.contain(picture, (10_000, round(side))).resize(picture.size, Image.Resampling.BICUBIC)


#: How each spoils a photograph, and the range of its strength.
FLAWS: dict[str, tuple[Callable[[Picture, float], Picture], float, float]] = {
    "blur": (blurred, 0.0006, 0.003),
    "strong blur": (blurred, 0.002, 0.008),
    "few pixels": (coarse, 200, 700),
    "haze": (hazy, 0.4, 0.95),
    "dim light": (
        lambda picture, gain: changed(picture, lambda colours: colours * gain + noise(colours, 2)),
        0.06,
        0.5,
    ),
    "JPEG": (lambda picture, quality: as_jpeg(picture, round(quality)), 6, 60),
    "shadow": (shaded, 0.1, 0.6),
}


def spoilt_copies(path: Path, random: np.random.Generator) -> list[tuple[str, Picture]]:
    whole = Image.open(path)
    picture = whole.reduce(-(-whole.height // 1300))
    return [("none", picture)] + [
        (name, spoil(picture, float(np.exp(random.uniform(np.log(least), np.log(most))))))
        for name, (spoil, least, most) in FLAWS.items()
    ]


def print_quality(paths: list[Path]) -> None:
    random = np.random.default_rng(1)
    passed: dict[str, list[bool]] = {name: [] for name in ("none", *FLAWS)}
    kept: dict[str, list[bool]] = {name: [] for name in passed}
    for path in paths:
        results = {
            name: analyze(copy, preset="retina").summary["retina"]
            for name, copy in spoilt_copies(path, random)
        }
        for name, result in results.items():
            passed[name].append(result["gradable"])
            calibres = np.array(
                [[each[key] for key in CALIBRES[:2]] for each in (result, results["none"])], float
            )
            if np.isfinite(calibres).all():
                kept[name].append(bool((np.abs(calibres[0] / calibres[1] - 1) < 0.1).all()))
    print(f"| Flaw | Gradable, of {len(paths)} | Of those with calibres, both within 10% |\n|---|---|---|")
    for name in passed:
        print(f"| {name} | {sum(passed[name])} | {sum(kept[name])} of {len(kept[name])} |")
    print(f"Of all spoilt copies that pass: {np.mean([each for name in FLAWS for each in kept[name]]):.1%}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=("hrf", "pvbm", "disc", "mirrors", "quality"))
    parser.add_argument(
        "--fold", type=int, nargs=2, help="what the built-in disc model left out, as in --leave-out"
    )
    options = parser.parse_args()
    sys.path.append(str(options.bin.parent / "python"))
    warnings.simplefilter("ignore")
    data = require(DATA)
    if options.only in (None, "hrf"):
        print_hrf(data)
    if options.only in (None, "pvbm"):
        print_pvbm(data)
    if options.only in (None, "disc"):
        print_disc(data, options.fold)
    if options.only in (None, "mirrors"):
        print_mirrors(sorted(data.glob("fundus-*/images/*")))
    if options.only in (None, "quality"):
        # The rule was fitted to every fifth from the first.
        print_quality(sorted(data.glob("fundus-*/images/*"))[2::5])


if __name__ == "__main__":
    main()
