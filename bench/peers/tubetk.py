"""ITKTubeTK's ridge extraction as a peer of `tubula ridges`, with settings that suit the tree phantom."""

from pathlib import Path
from typing import Any

import itk
import numpy as np
from itk import TubeTK

# Asking for these loads ITK's modules, which is then not timed.
FLOATS = itk.Image[itk.F, 3]
SEGMENT_TUBES = TubeTK.SegmentTubes[FLOATS]
RESAMPLE = TubeTK.ResampleImage[FLOATS]
BLUR = itk.SmoothingRecursiveGaussianImageFilter[FLOATS, FLOATS]
READER = itk.ImageFileReader[FLOATS]

SEED_SIGMA = 0.6
SEED_THRESHOLD = 330
START_RADIUS = 0.7


def seeds(image: Any) -> list[list[int]]:
    """The indices of the bright local maxima, brightest first: the peer needs a seed in every tube."""
    blur = BLUR.New(Input=image, Sigma=SEED_SIGMA)
    blur.Update()
    values = itk.array_from_image(blur.GetOutput())
    bright = np.argwhere(values[1:-1, 1:-1, 1:-1] > SEED_THRESHOLD) + 1
    around = np.max([values[tuple((bright + np.array(step) - 1).T)] for step in np.ndindex(3, 3, 3)], axis=0)
    peaks = bright[values[tuple(bright.T)] == around]
    return list(peaks[np.argsort(-values[tuple(peaks.T)]), ::-1].tolist())


def extract(scan: Path, threads: int) -> dict[str, Any]:
    """The tubes in the format of graph.json, each a branch with two ends."""
    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(threads)
    reader = READER.New(FileName=str(scan))
    reader.Update()
    resample = RESAMPLE.New(Input=reader.GetOutput(), MakeHighResIso=True)
    resample.Update()
    image = resample.GetOutput()

    segmenter = SEGMENT_TUBES.New(Input=image)
    segmenter.SetMinCurvature(0)
    segmenter.SetMinRoundness(0.02)
    segmenter.SetMinRidgeness(0.5)
    segmenter.SetMinLevelness(0)
    segmenter.SetBorderInIndexSpace(3)
    nodes: list[dict[str, Any]] = []
    branches: list[dict[str, Any]] = []
    for number, seed in enumerate(seeds(image)):
        segmenter.SetRadiusInObjectSpace(START_RADIUS)
        tube = segmenter.ExtractTubeInObjectSpace(image.TransformIndexToPhysicalPoint(seed), number + 1)
        if tube is None:
            continue
        samples = [tube.GetPoint(i) for i in range(tube.GetNumberOfPoints())]
        points = [list(sample.GetPositionInObjectSpace()) for sample in samples]
        radii = [sample.GetRadiusInObjectSpace() for sample in samples]
        ends = [len(nodes), len(nodes) + 1]
        nodes += [{"id": ends[side], "kind": "end", "position": points[-side]} for side in (0, 1)]
        branches.append({"id": len(branches), "nodes": ends, "points": points, "radii": radii})
    header = {"format": "tubula-graph", "version": 1, "space": "LPS", "units": "mm"}
    return {**header, "nodes": nodes, "branches": branches}
