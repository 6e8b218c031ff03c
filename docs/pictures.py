"""Runs the commands of the recipes on phantoms, and draws the manual's pictures from their results.

Each recipe's inputs and results stay in a folder of its name under --work.
"""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

DOCS = Path(__file__).resolve().parent
Array = NDArray[Any]
Tube = tuple[Array, Array, float]  # Its two ends and its radius, in voxels.


def shell(commands: str) -> None:
    subprocess.run(["bash", "-ec", commands], check=True)


def write(voxels: Array, name: str, like: str | None = None) -> None:
    image = sitk.GetImageFromArray(voxels)
    if like:
        image.CopyInformation(sitk.ReadImage(like))
    sitk.WriteImage(image, name)


def depth_in(tubes: list[Tube], shape: tuple[int, ...]) -> Array:
    """How far each voxel lies inside the nearest wall. It is negative outside, down to -4."""
    depth = np.full(shape, -4, np.float32)
    for start, end, radius in tubes:
        low = np.clip(np.minimum(start, end) - radius - 4, 0, shape).astype(int)
        high = np.clip(np.maximum(start, end) + radius + 5, 0, shape).astype(int)
        box, axis = tuple(map(slice, low, high)), end - start
        offsets = np.moveaxis(np.indices(high - low), 0, -1) + low - start
        along = np.clip(offsets @ axis / (axis @ axis), 0, 1)
        depth[box] = np.maximum(
            depth[box], radius - np.linalg.norm(offsets - along[..., None] * axis, axis=-1)
        )
    return depth


def label_maps() -> None:
    for folder in ("scans", "masks"):
        Path(folder).mkdir()
    for case in (1, 2):
        shell(
            f"tubula phantom tree -o tree --seed {case} --force; cp tree/image.nii.gz scans/case{case}.nii.gz"
        )
        branches = json.loads(Path("tree/graph.json").read_text())["branches"]
        kinds = [3 - np.digitize(b["mean_diameter"], [1.8, 3.5]) for b in branches for _ in b["points"]]
        axes = spatial.KDTree([point for branch in branches for point in branch["points"]])
        mask = sitk.ReadImage("tree/mask.nii.gz")
        labels = sitk.GetArrayFromImage(mask)
        places = np.argwhere(labels)[:, ::-1] * mask.GetSpacing() + mask.GetOrigin()
        labels[labels > 0] = np.take(kinds, axes.query(places)[1])
        write(labels, f"masks/case{case}.nii.gz", like="tree/mask.nii.gz")
    Path("names.csv").write_text("1,Trunk\n2,Branch\n3,Twig\n")


def angiogram() -> None:
    shell("tubula phantom tree -o tree --cnr 12; cp tree/image.nii.gz scan.nii.gz")


def draw_model() -> None:
    """The surface from the front, with its triangles' edges, the inlet in blue and the outlets in red."""
    facets = np.fromfile(
        "model/surface.stl", [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")], offset=84
    )
    corners, centres = facets["corners"], facets["corners"].mean(1)
    colours = np.tile([235.0, 205, 180], (len(facets), 1))
    for cap in list(csv.DictReader(Path("model/faces.csv").read_text().splitlines()))[1:]:
        offsets = centres - [float(cap[axis]) for axis in "xyz"]
        heights = offsets @ [float(cap[f"normal_{axis}"]) for axis in "xyz"]
        is_near = (heights > -float(cap["extension"])) & (heights < 0.01)
        is_near &= (offsets**2).sum(1) - heights**2 < 0.6 * float(cap["area"])
        colours[is_near] = [90, 140, 240] if cap["kind"] == "inlet" else [235, 90, 80]
    colours *= 0.45 + 0.55 * abs(facets["normal"][:, 1:2])
    places = (corners[..., ::2] - corners[..., ::2].min((0, 1)) + 2) * 24
    picture = Image.new("RGB", tuple(places.max((0, 1)).astype(int) + 48), "white")
    pen = ImageDraw.Draw(picture)
    for number in np.argsort(-centres[:, 1]):
        fill, edge = (tuple((colours[number] * share).astype(int)) for share in (1, 0.75))
        pen.polygon(places[number].ravel().tolist(), fill, edge)
    picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM).save("picture.png")


def chest(unevenness_mm: float = 0) -> None:
    """Two lungs in a body, on voxels of 1 mm. Each bronchus has a wall, and an artery beside it."""
    random = np.random.default_rng(1)
    shape = (170, 120, 200)
    bronchi: list[Tube] = []
    arteries: list[Tube] = []

    def grow(start: Array, axis: Array, side: Array, radius: float, generation: int) -> None:
        end = start + axis * (65 if generation == 0 else 5 + 4 * radius * random.uniform(0.8, 1.2))
        normal = np.cross(axis, side)
        bronchi.append((start, end, radius))
        if generation > 1:
            arteries.append(
                (start + normal * (2 * radius + 2), end + normal * (2 * radius + 2), radius * 0.8)
            )
        for sign in (-1, 1) if radius > 1.8 else ():
            angle = sign * (0.85 if generation == 0 else random.uniform(0.45, 0.7))
            turned = axis * np.cos(angle) + side * np.sin(angle)
            grow(end, turned, normal, radius * random.uniform(0.66, 0.78), generation + 1)

    grow(np.array([170.0, 60, 100]), np.array([-1.0, 0, 0]), np.array([0, 0, 1.0]), 8, 0)
    z, y, x = np.ogrid[:170, -60:60, -100:100]
    lungs = ((z - 75) / 72) ** 4 + (y / 48) ** 4 + ((abs(x) - 50) / 38) ** 4 < 1
    scan = np.where(lungs, -860.0, np.where((y / 56) ** 6 + (x / 96) ** 6 < 1, 30, -1000))
    lumen = depth_in(bronchi, shape)
    for depth, value in ((depth_in(arteries, shape), 250), (lumen + 1.2, 30), (lumen, -1000)):
        scan += (value - scan) * np.clip(depth + 0.5, 0, 1)
    if unevenness_mm:
        shifts = ndimage.gaussian_filter(random.normal(size=(3, *shape)), (0, 5, 5, 5), mode="wrap")
        places = np.indices(shape) + shifts * unevenness_mm / shifts.std()
        scan, lumen = (
            ndimage.map_coordinates(part, places, order=1, mode="nearest") for part in (scan, lumen)
        )
    write((ndimage.gaussian_filter(scan, 0.5) + random.normal(0, 15, shape)).astype(np.int16), "chest.nii.gz")
    write((lumen > 0).astype(np.uint8), "lumen.nii.gz")


def abdomen() -> None:
    """A liver with its two trees of veins, beside the spine and the vena cava, on voxels of 1.5 mm."""
    random = np.random.default_rng(1)
    shape = (120, 140, 200)
    z, y, x = np.ogrid[:120, :140, :200]
    liver = ((z - 62) / 50) ** 2 + ((y - 66) / 48) ** 2 + ((x - 55) / 42) ** 2 < 1

    def grow(start: Array, end: Array, side: Array, radius: float) -> Iterator[Tube]:
        yield start, end, radius
        axis = (end - start) / np.linalg.norm(end - start)
        for sign in (-1, 1) if radius > 1.5 else ():
            angle = sign * random.uniform(0.5, 0.7)
            tip = end + (axis * np.cos(angle) + side * np.sin(angle)) * (6 + 3.5 * radius)
            if liver[tuple(tip.astype(int))]:
                yield from grow(end, tip, np.cross(axis, side), radius * 0.72)

    across = np.array([0, 1.0, 0])
    portal = [*grow(np.array([25.0, 56, 112]), np.array([42.0, 58, 78]), across, 4.5)]
    hepatic = [*grow(np.array([96.0, 80, 92]), np.array([89.0, 72, 68]), across, 3.6)]
    cava = [(np.array([0.0, 80, 94]), np.array([120.0, 80, 94]), 7.0)]
    scan = np.where(liver, 110.0, np.where(((y - 70) / 66) ** 4 + ((x - 100) / 96) ** 4 < 1, -90, -1000))
    scan = np.where(np.hypot(y - 110, x - 102) < 13, 400, scan)
    for tubes, value in ((cava, 160), (hepatic, 185), (portal, 200)):
        scan += (value - scan) * np.clip(depth_in(tubes, shape) + 0.5, 0, 1)
    image = sitk.GetImageFromArray(
        (ndimage.gaussian_filter(scan, 0.5) + random.normal(0, 8, shape)).astype(np.int16)
    )
    image.SetSpacing([1.5] * 3)
    sitk.WriteImage(image, "abdomen.nii.gz")


def retinal_vessel(
    random: np.random.Generator, start: Array, heading: float, bend: float, radius: float
) -> Iterator[Tube]:
    for step in range(1, int(12 * radius)):
        heading += bend + random.normal(0, 0.07)
        end = start + 10 * np.array([np.sin(heading), np.cos(heading)])
        yield start, end, radius
        start, radius = end, radius * 0.989
        if step % 9 == 0 and radius > 1.9:
            turn = 0.9 if step % 2 else -0.9
            yield from retinal_vessel(random, start, heading + turn, -turn / 50, radius * 0.6)


def photographs() -> None:
    Path("photos").mkdir()
    y, x = np.ogrid[:640, :640]
    out, disc = np.hypot(y - 320, x - 320) / 310, np.array([320.0, 190])
    pallor = np.exp(-((np.hypot(y - disc[0], x - disc[1]) / 40) ** 10))[..., None] * [40, 80, 60]
    macula = np.exp(-((np.hypot(y - 330, x - 395) / 40) ** 2))
    light = (out < 1) * (1 - 0.4 * out**2) * (1 - 0.25 * macula)
    # For veins and arteries: each trunk's heading and bend, the radius, and how dark they are in each colour.
    kinds = (
        (((1.55, -0.036), (2.7, 0)), 4.2, [0.16, 0.4, 0.2]),
        (((0.95, -0.03), (2.15, 0)), 3.2, [0.05, 0.24, 0.12]),
    )
    for eye in (1, 2, 3):
        random = np.random.default_rng(eye)
        colours = (pallor + np.array([205, 105, 45])) * light[..., None]
        for trunks, radius, darkness in kinds:
            courses = [(side * heading, side * bend) for side in (-1, 1) for heading, bend in trunks]
            tubes = [tube for course in courses for tube in retinal_vessel(random, disc, *course, radius)]
            vessels = ndimage.gaussian_filter(np.clip(depth_in(tubes, out.shape) + 0.5, 0, 1), 0.7)
            colours *= 1 - vessels[..., None] * darkness
        noisy = np.clip(colours + random.normal(0, 1.5, colours.shape), 0, 255)
        Image.fromarray(noisy.astype(np.uint8)).save(f"photos/eye{eye}.jpg", quality=95)


def bronchoscopy() -> None:
    # Round tubes all look alike, so the scope would be lost in them.
    chest(unevenness_mm=1.2)
    shell("""
        tubula phantom bronchoscopy -o film --mask lumen.nii.gz --frames 60 --size 320,320
        ffmpeg -loglevel error -i film/frames/%06d.png -pix_fmt yuv420p exam.mp4
        cp film/camera.json scope.json
        rm -r film""")


# For each recipe: what makes its inputs, and what turns its results into picture.png.
RECIPES: dict[str, tuple[Callable[[], None], str | Callable[[], None]]] = {
    "masks": (label_maps, "cp study/case1/overview.png picture.png"),
    "angiogram": (angiogram, "cp vessel.png picture.png"),
    "flow": (angiogram, draw_model),
    "chest": (chest, "cp airways.png picture.png"),
    "liver": (abdomen, "cp liver/overview.png picture.png"),
    "fundus": (photographs, "cp study/eye1/overview.png picture.png"),
    "bronchoscopy": (
        bronchoscopy,
        "ffmpeg -loglevel error -ss 0.96 -i guided/navigation.mp4 -frames:v 1 picture.png",
    ),
}


def shrink(source: str, target: Path) -> None:
    picture = Image.open(source).convert("RGB")
    picture.thumbnail((900, 480), Image.Resampling.LANCZOS)
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(target, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=list(RECIPES), help="by default all")
    parser.add_argument("--bin", type=Path, default=DOCS.parent / "build/bin", help="the program's folder")
    parser.add_argument("--work", type=Path, default=DOCS.parent / "build/recipes")
    parser.add_argument("--output", type=Path, default=DOCS / "images", help="where the pictures go")
    options = parser.parse_args()
    work, output = options.work.resolve(), options.output.resolve()
    os.environ["PATH"] = f"{options.bin.resolve()}{os.pathsep}{os.environ['PATH']}"
    for name in options.recipes:
        make_inputs, take_picture = RECIPES[name]
        shutil.rmtree(work / name, ignore_errors=True)
        (work / name).mkdir(parents=True)
        os.chdir(work / name)
        make_inputs()
        for commands in re.findall(r"```sh\n(.*?)```", (DOCS / f"recipes/{name}.md").read_text(), re.DOTALL):
            shell(commands)
        if isinstance(take_picture, str):
            shell(take_picture)
        else:
            take_picture()
        shrink("picture.png", output / f"{name}.png")
        if name == "angiogram":
            shrink("walls.png", output / "tree.png")


if __name__ == "__main__":
    main()
