"""Checks flow models: the wall against phantoms and VMTK's level set, and real trees in TetGen, gmsh and
svZeroDSolver. It needs requirements/flow.txt.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import spatial
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkImplicitPolyDataDistance
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from common import DATA, parser_for, tubula

Array = NDArray[Any]
AORTA = DATA / "angio-vmtk-aorta"
TREES: dict[str, tuple[str | Path, ...]] = {
    "Aorta MRA": ("analyze", AORTA / "aorta.mha"),
    "TopCoW CTA": ("analyze", DATA / "angio-topcow-crops/example_input_dummy_cta.mha"),
    "TopCoW MRA": ("analyze", DATA / "angio-topcow-crops/example_input_dummy_mra.mha"),
    "Liver CT, IRCAD": (
        "analyze", DATA / "liver-ircad-17/PATIENT_DICOM", "--preset", "liver",
        "--within", DATA / "liver-ircad-17/masks/liver.nii.gz",
    ),
    "Portal vein, mask": ("graph", DATA / "masks-medmpd/Liver/Patient2/portalVein.nii.gz"),
    "Airways in CT, RICORD": ("analyze", DATA / "chest-ricord", "--preset", "airway"),
    "Airways, mask of 3 mm slices": ("graph", DATA / "masks-airquant/github_demo_seg.nii.gz"),
    "Held out: portal vein, IRCAD's mask": ("graph", DATA / "liver-ircad-17/masks/portalvein.nii.gz"),
    "Held out: bronchi, mask": ("graph", DATA / "masks-medmpd/Lungs/Patient1/bronchialTree.nii.gz"),
    "Held out: circle of Willis, mask": ("graph", DATA / "masks-topcow/topcow_ct_roi_023.nii.gz"),
}  # fmt: skip


def read_surface(model: Path) -> Any:
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(model / "surface.vtp"))
    reader.Update()
    return reader.GetOutput()


def arrays_of(surface: Any) -> tuple[Array, Array]:
    triangles = vtk_to_numpy(surface.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return vtk_to_numpy(surface.GetPoints().GetData()).astype(float), triangles.astype(np.int32)


def wall_samples(model: Path) -> Array:
    """Points spread evenly over the surface, but for its extensions."""
    vertices, triangles = arrays_of(read_surface(model))
    corners, random = vertices[triangles], np.random.default_rng(0)
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    chosen = corners[random.choice(len(areas), 20_000, p=areas / areas.sum())]
    points: Array = np.einsum("nk,nkx->nx", random.dirichlet([1, 1, 1], len(chosen)), chosen)
    for cap in pandas.read_csv(model / "faces.csv")[1:].itertuples():
        offsets = points - [cap.x, cap.y, cap.z]
        along = offsets @ [cap.normal_x, cap.normal_y, cap.normal_z]
        aside = (offsets**2).sum(1) - along**2
        points = points[(along < -cap.extension) | (along > 0.01) | (aside > 4 * cap.area / np.pi)]
    return points


def beyond_tubes(points: Array, graph: Path) -> Array:
    lines = [np.column_stack([b["points"], b["radii"]]) for b in json.loads(graph.read_text())["branches"]]
    starts, ends = np.vstack([line[:-1] for line in lines]), np.vstack([line[1:] for line in lines])
    near = spatial.KDTree((starts + ends)[:, :3] / 2).query(points, 96)[1]
    runs, offsets = (ends - starts)[near], points[:, None] - starts[near, :3]
    shares = np.clip((offsets * runs[..., :3]).sum(-1) / (runs[..., :3] ** 2).sum(-1), 0, 1)
    apart = np.linalg.norm(offsets - shares[..., None] * runs[..., :3], axis=-1)
    return np.asarray((apart - starts[near, 3] - shares * runs[..., 3]).min(1))


def on_phantoms(options: argparse.Namespace, folder: Path) -> None:
    print(
        "| Voxels, mm | CNR | From the result | With the scan | From the true mask |\n|---|---|---|---|---|"
    )
    for spacing, cnr in [("0.39,0.39,0.6", "10"), ("0.39,0.39,0.6", "5"), ("0.5,0.5,0.5", "20")]:
        errors = []
        for seed in "1" if options.quick else "234":
            tubula(
                options,
                "phantom",
                "tree",
                "-o",
                folder / "tree",
                "--seed",
                seed,
                "--spacing",
                spacing,
                "--cnr",
                cnr,
            )
            scan = folder / "tree/image.nii.gz"
            tubula(options, "analyze", scan, "-o", folder / "found", "--no-report")
            tubula(options, "graph", folder / "tree/mask.nii.gz", "-o", folder / "given", "--no-report")
            for result, *more in [("found",), ("found", "--scan", str(scan)), ("given",)]:
                tubula(options, "flow", folder / result, "-o", folder / "model", *more)
                errors.append(
                    abs(beyond_tubes(wall_samples(folder / "model"), folder / "tree/graph.json")).mean()
                )
        means = np.reshape(errors, (-1, 3)).mean(0) / float(spacing.split(",")[0])
        print(
            f"| {spacing.replace(',', 'x')} | {cnr} | " + " | ".join(f"{mean:.3f}" for mean in means) + " |"
        )


def level_set_wall() -> Array:
    """The vertices of VMTK's surface, but for those within 5 mm of where it was cut off along the body."""
    levels = sitk.ReadImage(AORTA / "aorta-final-levelset.mha")
    grid, contour = vtkImageData(), vtkFlyingEdges3D()
    grid.SetDimensions(levels.GetSize())
    grid.GetPointData().SetScalars(numpy_to_vtk(sitk.GetArrayFromImage(levels).ravel(), deep=True))
    contour.SetInputData(grid)
    contour.SetValue(0, 0)
    contour.Update()
    indices = arrays_of(contour.GetOutput())[0]
    points: Array = np.array(
        [levels.TransformContinuousIndexToPhysicalPoint(index) for index in indices.tolist()]
    )
    along = points[:, 1]
    return np.asarray(points[(along > along.min() + 5) & (along < along.max() - 5)])


def beside_level_set(options: argparse.Namespace, folder: Path) -> None:
    tubula(options, "analyze", AORTA / "aorta.mha", "-o", folder / "found", "--no-report")
    theirs = level_set_wall()
    for title, more in [("From the result", []), ("With the scan", ["--scan", str(AORTA / "aorta.mha")])]:
        tubula(options, "flow", folder / "found", "-o", folder / "model", *more)
        ours = vtkImplicitPolyDataDistance()
        ours.SetInput(read_surface(folder / "model"))
        apart = np.array([ours.EvaluateFunction(point) for point in theirs])
        gaps = f"{abs(apart).mean():.2f} mm away, {np.median(abs(apart)):.2f} at the median"
        print(f"{title}: VMTK's wall lies {gaps}, and {apart.mean():+.2f} mm outside")


def tetgen_cells(model: Path) -> tuple[int, float]:
    """Their number and volume."""
    import tetgen

    nodes, cells, *_ = tetgen.TetGen(*arrays_of(read_surface(model))).tetrahedralize(switches="pYQ")
    return len(cells), abs(np.linalg.det(nodes[cells[:, 1:4]] - nodes[cells[:, :1]])).sum() / 6


def gmsh_cells(model: Path) -> tuple[int, float]:
    import gmsh

    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    gmsh.merge(str(model / "surface.stl"))
    gmsh.model.geo.addVolume([gmsh.model.geo.addSurfaceLoop([1])])
    gmsh.model.geo.synchronize()
    gmsh.model.mesh.generate(3)
    cells = gmsh.model.mesh.getElementsByType(4)[0]
    volume = gmsh.model.mesh.getElementQualities(cells, "volume").sum()
    gmsh.finalize()
    return len(cells), float(volume)


def solver_gap(model: Path) -> float:
    """The most that svZeroDSolver's flow in a branch differs from ours, as a share of the largest."""
    import svzerod

    theirs = svzerod.simulate(str(model / "model.json")).groupby("name").last()
    ours = pandas.read_csv(model / "flow.csv")
    flows = theirs.loc[[f"branch{number}_seg0" for number in ours["id"]], "flow_in"].to_numpy()
    return float(abs(flows - ours["flow"]).max() / ours["flow"].max())


def least_angles(model: Path) -> Array:
    vertices, triangles = arrays_of(read_surface(model))
    sides = vertices[np.roll(triangles, 1, 1)] - vertices[triangles]
    sides /= np.linalg.norm(sides, axis=-1, keepdims=True)
    return np.asarray(np.degrees(np.arccos(-(sides * np.roll(sides, 1, 1)).sum(-1))).min(1))


def on_real_trees(options: argparse.Namespace, folder: Path) -> bool:
    counts = "Outlets | Closed ends | Loops | Handles | Triangles"
    print(f"| Tree | {counts} | Mean least angle | Over 30° | TetGen | gmsh | Solver |")
    print("|---" * 11 + "|")
    are_filled = True
    for title, arguments in TREES.items():
        tubula(options, *arguments, "-o", folder / "found", "--no-report")
        model = folder / "model"
        report = tubula(options, "flow", folder / "found", "-o", model)
        angles = least_angles(model)
        cells = [
            title,
            *(f"{report[key]:,}" for key in ("outlets", "closed_ends", "loops", "handles", "triangles")),
        ]
        cells += [f"{angles.mean():.0f}°", f"{(angles > 30).mean():.1%}"]
        for count, volume in (tetgen_cells(model), gmsh_cells(model)):
            is_filled = abs(volume / report["volume"] - 1) < 1e-4
            are_filled &= is_filled
            cells.append(f"{count:,}" if is_filled else "FAILED")
        print("| " + " | ".join(cells) + f" | {solver_gap(model):.0e} |", flush=True)
    return are_filled


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=["phantoms", "aorta", "trees"],
        help="by default all: phantoms aorta trees",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if "phantoms" in options.parts:
            on_phantoms(options, Path(name))
        if "aorta" in options.parts:
            beside_level_set(options, Path(name))
        return int("trees" in options.parts and not on_real_trees(options, Path(name)))


if __name__ == "__main__":
    sys.exit(main())
