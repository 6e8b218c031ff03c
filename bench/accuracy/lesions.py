"""Paints sacs and stenoses into real angiograms, and counts those that `tubula analyze` finds and sizes.

The places, and the vessel's calibre and grey values there, come from the graph of the unpainted scan. Every
confident finding in that scan counts as false.
"""

import argparse
import csv
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage, spatial

from common import DATA, parser_for, tubula
from scans import require

Floats = NDArray[np.float64]
CONFIDENT = 0.5
ANGIOGRAMS = {
    "Aorta MRA, VMTK": "angio-vmtk-aorta/aorta.mha",
    "Fistula MRA": "angio-avf/avf_float_32.nii.gz",
    "Brain MRA, niivue": "angio-niivue/chris_MRA.nii.gz",
    "Head CTA, niivue": "angio-niivue/CT_AVM.nii.gz",
    "Circle of Willis MRA, TopCoW": "angio-topcow-crops/example_input_dummy_mra.mha",
    "Circle of Willis CTA, TopCoW": "angio-topcow-crops/example_input_dummy_cta.mha",
    "Abdominal CTA, KiTS 0": "ct-tcia/cta-abdomen-kits-00000.nii.gz",
}


@dataclass
class Site:
    """On a centerline. Positions are mm along the array's axes."""

    line: Floats
    radii: Floats
    point: int


@dataclass
class Lesion:
    kind: str
    position: Floats
    diameter: float
    parent_diameter: float


@dataclass
class Finding(Lesion):
    confidence: float = 0


@dataclass
class Tally:
    painted: dict[str, int] = field(default_factory=lambda: {"aneurysm": 0, "stenosis": 0})
    found: dict[str, int] = field(default_factory=lambda: {"aneurysm": 0, "stenosis": 0})
    sized: dict[str, int] = field(default_factory=lambda: {"aneurysm": 0, "stenosis": 0})
    false: int = 0
    metres: float = 0

    def row(self, name: str) -> str:
        cells = [
            f"{counts[kind]}" for kind in self.painted for counts in (self.painted, self.found, self.sized)
        ]
        return f"| {name} | {' | '.join(cells)} | {self.false} | {self.metres:.1f} |"


class Angiogram:
    def __init__(self, options: argparse.Namespace, path: Path, work: Path) -> None:
        self.options, self.work = options, work
        self.image = sitk.ReadImage(path, sitk.sitkFloat32)
        self.values = sitk.GetArrayFromImage(self.image)
        self.spacing = np.array(self.image.GetSpacing()[::-1])
        self.false = [finding for finding in self.analyze(self.values) if finding.confidence >= CONFIDENT]
        self.summary = json.loads((work / "result/summary.json").read_text())
        self.mask = sitk.GetArrayFromImage(sitk.ReadImage(work / "result/mask.nii.gz")) > 0
        branches = json.loads((work / "result/graph.json").read_text())["branches"]
        self.lines = [(self.placed(branch["points"]), np.array(branch["radii"])) for branch in branches]
        # The search smooths by 0.6 voxels, and interpolation by half of one.
        self.blur = max(
            np.sqrt(max(self.summary["blur"] ** 2 - 0.61 * self.spacing.min() ** 2, 0)),
            0.3 * self.spacing.min(),
        )

    def placed(self, points: list[list[float]]) -> Floats:
        axes = np.reshape(self.image.GetDirection(), (3, 3))
        return np.asarray((np.array(points) - self.image.GetOrigin()) @ axes)[:, ::-1]

    def analyze(self, values: NDArray[np.float32]) -> list[Finding]:
        image = sitk.GetImageFromArray(values)
        image.CopyInformation(self.image)
        sitk.WriteImage(image, self.work / "scan.mha")
        tubula(self.options, "analyze", self.work / "scan.mha", "-o", self.work / "result", "--no-report")
        with (self.work / "result/findings.csv").open() as table:
            return [
                Finding(
                    row["kind"],
                    self.placed([[float(row[axis]) for axis in "xyz"]])[0],
                    *(float(row[column]) for column in ("diameter", "reference_diameter", "confidence")),
                )
                for row in csv.DictReader(table)
            ]

    def sites(self, random: np.random.Generator) -> Iterator[Site]:
        """In any order: on vessels at least three voxels wide, and three diameters from a free end."""
        tips = np.array([line[end] for line, _ in self.lines for end in (0, -1)])
        places, counts = np.unique(tips.round(3), axis=0, return_counts=True)
        free_ends = spatial.KDTree(places[counts == 1])
        sites = [
            Site(line, radii, int(point))
            for line, radii in self.lines
            for point in np.flatnonzero(
                (radii > 1.5 * self.spacing.min()) & (free_ends.query(line)[0] > 6 * radii)
            )
        ]
        return filter(self.is_plain, (sites[number] for number in random.permutation(len(sites))))

    def is_plain(self, site: Site) -> bool:
        """Of even calibre for two diameters each way, outside any wider vessel, and half as bright as
        the scan's plainest ones.
        """
        near = np.linalg.norm(site.line - site.line[site.point], axis=1) < 4 * site.radii[site.point]
        blood, tissue = self.blood_and_tissue(site)
        middle, radius = site.line[site.point], site.radii[site.point]
        for line, radii in self.lines:
            if ((radii > 1.4 * radius) & (np.linalg.norm(line - middle, axis=1) < radii + radius)).any():
                return False
        is_bright = blood - max(tissue, 0) > 1.5 * self.summary["settings"]["high_contrast"]
        return bool(is_bright and site.radii[near].max() < 1.4 * site.radii[near].min())

    def around(self, centre: Floats, reach: float) -> tuple[tuple[slice, ...], Floats]:
        """A box, and its voxels' places."""
        first = np.maximum((centre - reach) // self.spacing, 0).astype(int)
        last = np.minimum((centre + reach) // self.spacing + 2, self.values.shape).astype(int)
        box = tuple(map(slice, first, last))
        return box, np.moveaxis(np.mgrid[box], 0, -1) * self.spacing

    def imaged(self, distance_inside: Floats) -> Floats:
        filled = np.clip(0.5 + distance_inside / self.spacing.mean(), 0, 1)
        return np.asarray(ndimage.gaussian_filter(filled, self.blur / self.spacing))

    def blood_and_tissue(self, site: Site) -> tuple[float, float]:
        centre, radius = site.line[site.point], site.radii[site.point]
        box, places = self.around(centre, radius + 5 * self.spacing.max())
        near = np.linalg.norm(places - centre, axis=-1) < max(radius / 2, 0.9 * self.spacing.max())
        outside = ~ndimage.binary_dilation(self.mask[box])
        return float(np.quantile(self.values[box][near], 0.7)), float(np.median(self.values[box][outside]))

    def paint_sac(
        self, values: NDArray[np.float32], site: Site, random: np.random.Generator
    ) -> Lesion | None:
        """A ball of 3 to 12 mm, where neither another vessel nor anything bright is in its way."""
        radius, parent = random.uniform(1.5, 6), site.radii[site.point]
        way = np.cross(np.gradient(site.line, axis=0)[site.point], random.normal(size=3))
        way /= np.linalg.norm(way)
        centre = site.line[site.point] + way * (parent + random.uniform(0.5, 0.85) * radius)
        reach = radius + 2 * self.spacing.max()
        if (centre < reach).any() or (centre + reach > self.spacing * values.shape).any():
            return None
        box, places = self.around(centre, reach + 2 * self.blur)
        away = np.linalg.norm(places - centre, axis=-1)
        beyond_wall = (places - site.line[site.point]) @ way > parent + self.spacing.max()
        blood, tissue = self.blood_and_tissue(site)
        if (values[box][(away < reach) & beyond_wall] > (blood + tissue) / 2).any():
            return None
        values[box] = np.maximum(
            values[box], np.minimum(values[box] + (blood - tissue) * self.imaged(radius - away), blood)
        )
        return Lesion("aneurysm", centre, 2 * radius, 2 * parent)

    def paint_stenosis(
        self, values: NDArray[np.float32], site: Site, random: np.random.Generator
    ) -> Lesion | None:
        """A loss of 40 to 90% of the diameter, as a cosine over two to four diameters."""
        loss, radius = random.uniform(0.4, 0.9), site.radii[site.point]
        half = random.uniform(2, 4) * radius
        along = np.append(0, np.linalg.norm(np.diff(site.line, axis=0), axis=1).cumsum())
        along -= along[site.point]
        # Its flank may reach into a junction, but not the other vessels there.
        if min(-along[0], along[-1]) < 0.8 * half + radius:
            return None
        fine = np.linspace(-half - radius, half + radius, 200)
        line = np.stack([np.interp(fine, along, coordinates) for coordinates in site.line.T], axis=1)
        box, places = self.around(site.line[site.point], half + 2 * radius + 3 * self.blur)
        away, nearest = spatial.KDTree(line).query(places)
        share = np.where(abs(fine) < half, np.cos(np.pi / 2 * fine / half) ** 2, 0)[nearest]
        wall = np.interp(fine, along, site.radii)[nearest]
        blood, tissue = self.blood_and_tissue(site)
        narrowed = tissue + (blood - tissue) * self.imaged(wall * (1 - loss * share) - away)
        noise = 1.48 * np.median(abs(np.diff(self.values[box])[~self.mask[box][..., 1:]])) / np.sqrt(2)
        weight = np.minimum(4 * share, 1) * np.clip((1.3 * wall - away) / self.spacing.mean() + 2, 0, 1)
        values[box] += weight * (narrowed + random.normal(0, noise, narrowed.shape) - values[box])
        return Lesion("stenosis", site.line[site.point], 2 * radius * (1 - loss), 2 * radius)

    def is_sized(self, lesion: Lesion, finding: Finding) -> bool:
        points = 100 * abs(
            finding.diameter / finding.parent_diameter - lesion.diameter / lesion.parent_diameter
        )
        return abs(finding.diameter - lesion.diameter) <= self.spacing.max() or (
            lesion.kind == "stenosis" and points <= 8
        )

    def trial(self, seed: int) -> Iterator[tuple[Lesion, Finding | None]]:
        """Up to eight lesions that are far apart, each with the most confident finding at its place."""
        random = np.random.default_rng(seed)
        values = self.values.copy()
        lesions: list[Lesion] = []
        for site in self.sites(random):
            if len(lesions) == 8:
                break
            apart = 16 + 10 * site.radii[site.point]
            if any(np.linalg.norm(other.position - site.line[site.point]) < apart for other in lesions):
                continue
            paint = self.paint_sac if (len(lesions) + seed) % 2 else self.paint_stenosis
            if lesion := paint(values, site, random):
                lesions.append(lesion)
        findings = self.analyze(values)
        for lesion in lesions:
            reach = max(lesion.diameter / 2, lesion.parent_diameter) + self.spacing.max()
            near = (each for each in findings if np.linalg.norm(each.position - lesion.position) < reach)
            yield lesion, next((each for each in near if each.kind == lesion.kind), None)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 6], metavar=("FIRST", "END"))
    parser.add_argument(
        "--misses", action="store_true", help="list the lesions that were missed or sized wrongly"
    )
    options = parser.parse_args()
    print("| Scan | Sacs | Found | Sized | Stenoses | Found | Sized | False | Metres |\n" + "|---" * 9 + "|")
    total = Tally()
    for name, path in ANGIOGRAMS.items():
        with tempfile.TemporaryDirectory() as work:
            scan = Angiogram(options, require(DATA / path), Path(work))
            tally = Tally()
            for each in (tally, total):
                each.false += len(scan.false)
                each.metres += scan.summary["total_length"] / 1000
            for seed in range(*options.seeds):
                for lesion, finding in scan.trial(seed):
                    is_found = finding is not None and finding.confidence >= CONFIDENT
                    is_sized = finding is not None and is_found and scan.is_sized(lesion, finding)
                    for each in (tally, total):
                        each.painted[lesion.kind] += 1
                        each.found[lesion.kind] += is_found
                        each.sized[lesion.kind] += is_sized
                    if options.misses and not is_sized:
                        print(f"seed {seed}: {lesion} gave {finding}")
        print(tally.row(name), flush=True)
    print(total.row("All"))


if __name__ == "__main__":
    main()
