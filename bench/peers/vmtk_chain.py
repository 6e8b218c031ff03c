"""VMTK's scripted way from an angiogram to a capped, remeshed surface, as its tutorials give it.

It runs under a Python that has VMTK, and takes the scan, a faces.csv, a graph.json, the surface to write, a
threshold and the length of an edge. What a user would click, the ends of the vessels, comes from those two
files at no cost. It prints the seconds of each step.
"""

import csv
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import vtk
from vmtk import vmtkscripts

SECONDS: dict[str, float] = {}


def step(script: str, **settings: Any) -> Any:
    start = time.perf_counter()
    stage = getattr(vmtkscripts, script)()
    stage.LogOn = 0
    for name, value in settings.items():
        setattr(stage, name, value)
    stage.Execute()
    SECONDS[script] = SECONDS.get(script, 0) + time.perf_counter() - start
    return stage


def ends_in(faces: Path, graph: Path) -> list[tuple[Any, Any, float]]:
    """A place in each end, its outward direction and its radius, in RAS as VMTK reads a scan."""
    branches = json.loads(graph.read_text())["branches"]
    ends = []
    for face in list(csv.DictReader(faces.read_text().splitlines()))[1:]:
        branch = branches[int(face["branch"])]
        points = np.array(branch["points"])[:: 1 if branch["nodes"][0] == int(face["node"]) else -1] * [
            -1,
            -1,
            1,
        ]
        back = min(14, len(points) // 2 + 1)
        outward = points[max(back - 4, 0)] - points[back]
        ends.append((points[back], outward / np.linalg.norm(outward), np.sqrt(float(face["area"]) / np.pi)))
    return ends


def opened(surface: Any, ends: list[tuple[Any, Any, float]]) -> Any:
    """What the interactive clipper does, which is not timed."""
    for place, outward, radius in ends:
        ball, plane, both = vtk.vtkSphere(), vtk.vtkPlane(), vtk.vtkImplicitBoolean()
        ball.SetCenter(place)
        ball.SetRadius(2 * radius + 1)
        plane.SetOrigin(place)
        plane.SetNormal(-outward)
        both.SetOperationTypeToIntersection()
        both.AddFunction(ball)
        both.AddFunction(plane)
        clip = vtk.vtkClipPolyData()
        clip.SetInputData(surface)
        clip.SetClipFunction(both)
        clip.Update()
        surface = clip.GetOutput()
    return step("vmtkSurfaceConnectivity", Surface=surface, CleanOutput=1).Surface


def main() -> None:
    scan, faces, graph, output = sys.argv[1:5]
    threshold, edge = map(float, sys.argv[5:7])
    image = step("vmtkImageReader", InputFileName=scan).Image
    features = step("vmtkImageFeatures", Image=image, FeatureImageType="gradient").FeatureImage
    start = step("vmtkImageShiftScale", Image=image, Shift=-threshold, Scale=-1.0, OutputType="float").Image
    levels = step(
        "vmtkLevelSetSegmentation", Image=image, FeatureImage=features, InitialLevelSets=start,
        NumberOfIterations=300, PropagationScaling=0.0, CurvatureScaling=0.0, AdvectionScaling=1.0,
    ).LevelSets  # fmt: skip
    surface = step("vmtkMarchingCubes", Image=levels, Level=0.0, Connectivity=1).Surface
    surface = step("vmtkSurfaceSmoothing", Surface=surface, PassBand=0.1, NumberOfIterations=30).Surface
    surface = opened(surface, ends := ends_in(Path(faces), Path(graph)))
    lines = step(
        "vmtkCenterlines", Surface=surface, SeedSelectorName="pointlist", AppendEndPoints=1,
        SourcePoints=list(ends[0][0]), TargetPoints=[value for end in ends[1:] for value in end[0]],
    ).Centerlines  # fmt: skip
    surface = step(
        "vmtkFlowExtensions", Surface=surface, Centerlines=lines, Interactive=0, AdaptiveExtensionLength=1,
        ExtensionRatio=6.0,
    ).Surface  # fmt: skip
    surface = step("vmtkSurfaceCapper", Surface=surface, Interactive=0, Method="centerpoint").Surface
    surface = step(
        "vmtkSurfaceRemeshing", Surface=surface, ElementSizeMode="edgelength", TargetEdgeLength=edge,
        CellEntityIdsArrayName="CellEntityIds",
    ).Surface  # fmt: skip
    step("vmtkSurfaceWriter", Surface=surface, OutputFileName=output)
    mass = vtk.vtkMassProperties()
    mass.SetInputData(surface)
    print()
    print(
        json.dumps(
            {"seconds": SECONDS, "area": mass.GetSurfaceArea(), "triangles": surface.GetNumberOfCells()}
        )
    )


if __name__ == "__main__":
    main()
