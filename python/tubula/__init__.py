"""Measured graphs of vessels and airways from medical images.

    analysis = tubula.analyze("scan.nii.gz")
    analysis.to_pandas()
    analysis.save("results")

A stage takes a path, an `Image`, a NumPy, CuPy or PyTorch array, or a SimpleITK, ITK or nibabel image. One
that makes an image returns the same kind. Arrays are [z, y, x] or [y, x], and `spacing` and `seed_voxels`
follow their order. Points are X, Y, Z in mm, in DICOM's patient frame (LPS).

Every stage also takes these keywords:

    spacing: The voxel size in mm, in place of the image's. An array without one is measured in pixels.
    device: "cpu", "cuda", or "auto": the GPU that holds the array, else the faster for the job.
    threads: CPU threads. By default one per core.
    max_memory: The most working memory, in bytes or as in "2G". Input and output on the host come on top.
    progress: Called now and then with a stage's name and the fraction done. If it raises, the call ends.
"""

from . import _core
from ._bronchoscopy import Motion, Navigator, Placement, Tracker, navigate, track
from ._call import Shared, cuda_available, release_memory
from ._editing import edit
from ._errors import Error, InputError, ResourceError, TubulaWarning, UsageError
from ._filters import VesselnessMaps, contour, grow, thin, ved, vesselness, vesselness_maps
from ._graph import Graph
from ._image import Image
from ._kinds import as_image
from ._measuring import RidgeFinder, analyze, graph, ridges, trace
from ._mesh import Mesh, mesh
from ._phantoms import Phantom, phantom, score
from ._pictures import reformat, render
from ._program import cohort, convert, info
from ._reading import read
from ._records import Branch, Finding, Junction, Label, Node, Sac, Sections
from ._results import Analysis, ClassicRidges, RidgePoints, Ridges, load, read_graph
from ._writing import write

__version__: str = _core.version
__all__ = [
    "Analysis",
    "Branch",
    "ClassicRidges",
    "Error",
    "Finding",
    "Graph",
    "Image",
    "InputError",
    "Junction",
    "Label",
    "Mesh",
    "Motion",
    "Navigator",
    "Node",
    "Phantom",
    "Placement",
    "ResourceError",
    "RidgeFinder",
    "RidgePoints",
    "Ridges",
    "Sac",
    "Sections",
    "Shared",
    "Tracker",
    "TubulaWarning",
    "UsageError",
    "VesselnessMaps",
    "analyze",
    "as_image",
    "cohort",
    "contour",
    "convert",
    "cuda_available",
    "edit",
    "graph",
    "grow",
    "info",
    "load",
    "mesh",
    "navigate",
    "phantom",
    "read",
    "read_graph",
    "reformat",
    "release_memory",
    "render",
    "ridges",
    "score",
    "thin",
    "trace",
    "track",
    "ved",
    "vesselness",
    "vesselness_maps",
    "write",
]

# Tracebacks should name what a user can catch.
for _exception in (Error, InputError, ResourceError, TubulaWarning, UsageError):
    _exception.__module__ = __name__
