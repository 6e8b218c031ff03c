"""Measured graphs of vessels and airways from medical images.

A stage takes a path, an `Image`, a NumPy, CuPy or PyTorch array, or a SimpleITK, ITK or nibabel image. One
that makes an image returns the same kind, and none changes its input. Arrays are [z, y, x] or [y, x], and
`spacing`, `seed_voxels` and `roi` follow their order. Points are X, Y, Z in mm, in DICOM's patient frame
(LPS). `Shared` describes the keywords that all stages take.

Stages release the GIL, and any number of threads may call them. All examples assume `import numpy as np` and
`import tubula`.

Examples
--------
>>> scan = tubula.phantom("tree", size=64)
>>> tubula.write(scan.image, "scan.nii.gz")
>>> tubula.analyze("scan.nii.gz").save("results")
"""

from . import _core
from ._bronchoscopy import Motion, Navigator, Placement, Tracker, navigate, track
from ._calibration import Calibration, calibrate, write_chessboard
from ._call import Shared, cuda_available, release_memory
from ._editing import edit
from ._errors import Error, InputError, ResourceError, TubulaWarning, UsageError
from ._files import Conversion, ImageInfo, cohort, convert, info
from ._filters import VesselnessMaps, contour, grow, thin, ved, vesselness, vesselness_maps
from ._flow import BranchFlow, Face, FlowModel, flow
from ._graph import Graph
from ._image import Image
from ._kinds import as_image
from ._measuring import RidgeFinder, analyze, graph, ridges, trace
from ._mesh import Mesh, mesh, mesh_labels
from ._phantoms import Phantom, Scores, phantom, score
from ._pictures import reformat, render
from ._reading import read
from ._records import Branch, Finding, Junction, Label, Node, Sac, Sections
from ._results import Analysis, ClassicRidges, RidgePoints, Ridges, load, read_graph
from ._video import Frame, Video
from ._writing import write

__version__: str = _core.version
__all__ = [
    "Analysis",
    "Branch",
    "BranchFlow",
    "Calibration",
    "ClassicRidges",
    "Conversion",
    "Error",
    "Face",
    "Finding",
    "FlowModel",
    "Frame",
    "Graph",
    "Image",
    "ImageInfo",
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
    "Scores",
    "Sections",
    "Shared",
    "Tracker",
    "TubulaWarning",
    "UsageError",
    "VesselnessMaps",
    "Video",
    "analyze",
    "as_image",
    "calibrate",
    "cohort",
    "contour",
    "convert",
    "cuda_available",
    "edit",
    "flow",
    "graph",
    "grow",
    "info",
    "load",
    "mesh",
    "mesh_labels",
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
    "write_chessboard",
]

# Tracebacks should name what a user can catch.
for _exception in (Error, InputError, ResourceError, TubulaWarning, UsageError):
    _exception.__module__ = __name__
