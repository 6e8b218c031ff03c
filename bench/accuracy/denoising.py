"""What diffusion does to a segmentation, beside Gaussians and no filter, as Markdown tables."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from common import DATA, parser_for, tubula

# In voxels of the finest spacing, and in their squares.
GAUSSIAN_WIDTHS = [0.5, 0.75, 1.0, 1.25, 1.5]
DIFFUSION_TIMES = [0.125, 0.25, 0.5]


def voxels_of(path: Path) -> NDArray[Any]:
    return np.asarray(sitk.GetArrayFromImage(sitk.ReadImage(str(path))))


def write_like(voxels: NDArray[Any], model: Path, path: Path) -> None:
    image = sitk.GetImageFromArray(voxels)
    image.CopyInformation(sitk.ReadImage(str(model)))
    sitk.WriteImage(image, str(path))


def filtered(
    options: argparse.Namespace, scan: Path, result: Path, variants: Sequence[list[str]] = ()
) -> Iterator[str]:
    """Writes each filter's output to `result` in turn, and gives its name. `variants` are flags for `ved`."""
    voxels = voxels_of(scan).astype(np.float32)
    spacing = np.array(sitk.ReadImage(str(scan)).GetSpacing()[::-1])
    write_like(voxels, scan, result)
    yield "None"
    for width in GAUSSIAN_WIDTHS:
        sigma = width * spacing.min()
        write_like(ndimage.gaussian_filter(voxels, sigma / spacing), scan, result)
        yield f"Gaussian of {sigma:.2f} mm"
    times = [["--diffusion-time", f"{time * spacing.min() ** 2:.2g}"] for time in DIFFUSION_TIMES]
    for flags in [[], *times, *variants]:
        tubula(options, "ved", scan, result, *flags)
        yield f"`{' '.join(['ved', *flags])}`"


def best_threshold(values: NDArray[Any], truth: NDArray[np.bool_]) -> tuple[float, float]:
    """The threshold with the highest Dice, and that Dice."""
    counts, edges = np.histogram(values, 4096)
    hits = np.histogram(values[truth], edges)[0]
    dice = 2 * np.cumsum(hits[::-1])[::-1] / (np.cumsum(counts[::-1])[::-1] + truth.sum())
    return float(edges[dice.argmax()]), float(dice.max())


def print_table(columns: Sequence[str], rows: dict[str, list[list[float]]]) -> None:
    """Each row is the mean of its runs."""
    print("\n| Filter |", " | ".join(columns), "|")
    print("|---" * (1 + len(columns)) + "|")
    for name, runs in rows.items():
        print(f"| {name} |", " | ".join(f"{mean:.3f}" for mean in np.mean(runs, axis=0)), "|", flush=True)


def measure_liver(options: argparse.Namespace, folder: Path) -> None:
    case = DATA / "liver-ircad-17"
    scan, result, truth_path, mask = (folder / f"{name}.nii" for name in ("scan", "result", "truth", "mask"))
    liver, portal, venous = (
        voxels_of(case / f"masks/{name}.nii.gz") > 0 for name in ("liver", "portalvein", "venoussystem")
    )
    box = tuple(
        slice(max(side.start - 8, 0), side.stop + 8)
        for side in ndimage.find_objects(liver.astype(np.uint8))[0]
    )
    liver, truth = liver[box], ((portal | venous) & liver)[box]
    first = [side.start for side in box[::-1]]
    roi = ",".join(map(str, [*first, *np.add(first, liver.shape[::-1])]))
    tubula(options, "convert", case / "PATIENT_DICOM", scan, "--roi", roi)
    write_like(truth.astype(np.uint8), scan, truth_path)
    rows = {}
    # Bone and air set the default gamma, far above the contrast of a liver's vessels.
    for name in filtered(options, scan, result, [["--diffusion-time", "0.14", "--gamma", "15"]]):
        voxels = voxels_of(result)
        threshold = best_threshold(voxels[liver], truth[liver])[0]
        write_like((liver & (voxels >= threshold)).astype(np.uint8), scan, mask)
        score = tubula(options, "score", mask, truth_path)["mask"]
        rows[name] = [[score["dice"], score["cl_dice"]]]
    print_table(["Dice", "clDice"], rows)

    write_like(liver.astype(np.uint8), scan, mask)
    rows = {}
    for flag in ("--no-denoise", "--denoise"):
        tubula(options, "analyze", scan, "--preset", "liver", "--within", mask, flag, "-o", folder / "out")
        score = tubula(options, "score", folder / "out/mask.nii.gz", truth_path)["mask"]
        rows[f"`--preset liver {flag}`"] = [[score["dice"], score["cl_dice"]]]
    print_table(["Dice", "clDice"], rows)


def measure_trees(options: argparse.Namespace, folder: Path) -> None:
    phantom, result, analysis = folder / "phantom", folder / "result.nii", folder / "out"
    rows: dict[str, list[list[float]]] = {}
    for seed in range(options.seeds):
        tubula(options, "phantom", "tree", "--cnr", "3", "--seed", str(seed), "-o", phantom)
        truth = voxels_of(phantom / "mask.nii.gz") > 0
        for name in filtered(options, phantom / "image.nii.gz", result):
            dice = best_threshold(voxels_of(result), truth)[1]
            tubula(options, "analyze", result, "--no-denoise", "-o", analysis)
            score = tubula(options, "score", analysis, phantom)
            rows.setdefault(name, []).append([dice, score["graph"]["overlap"], score["mask"]["dice"]])
    print_table(["Best threshold: Dice", "`analyze`: overlap", "`analyze`: Dice"], rows)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="tree phantoms")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure_trees(options, Path(folder))
        if (DATA / "liver-ircad-17").exists():
            measure_liver(options, Path(folder))
        else:
            print("\nThe liver is left out; set TUBULA_DATA to the folder of test data.")


if __name__ == "__main__":
    main()
