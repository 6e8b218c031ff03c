"""Models for flow simulation."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._call import Device, Points, Progress, Size, Work
from ._editing import opened, places_in
from ._errors import refuse_existing, warn
from ._graph import Graph
from ._kinds import FilePath, ImageLike
from ._mesh import Mesh, scan_of
from ._records import rows_in


@dataclass(frozen=True, slots=True, eq=False)
class BranchFlow:
    """A row of flow.csv. Flows are in mL/s, pressures in mmHg, and shear stresses in Pa."""

    id: int
    name: str | None
    upstream_node: int
    downstream_node: int
    length: float
    mean_diameter: float
    resistance: float
    flow: float
    pressure: float
    pressure_drop: float
    wall_shear: float
    max_wall_shear: float


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """A row of faces.csv: the wall, or the cap of an inlet or outlet."""

    id: int
    kind: Literal["wall", "inlet", "outlet"]
    name: str
    x: float
    y: float
    z: float
    normal_x: float | None
    normal_y: float | None
    normal_z: float | None
    area: float
    branch: int | None
    node: int | None
    extension: float | None


class FlowModel:
    """A capped surface and a network with its steady flow. It comes from `flow`."""

    def __init__(self, model: _core.FlowModel, inputs: list[Path]) -> None:
        self._model = model
        self._inputs = inputs

    @cached_property
    def surface(self) -> Mesh:
        """One closed piece. With `surface=False` it has no triangles."""
        return Mesh._from_core(*self._model.surface())

    @cached_property
    def face_ids(self) -> NDArray[np.int32]:
        """For each triangle, the id of its face."""
        return np.frombuffer(self._model.face_ids(), np.int32)

    @cached_property
    def faces(self) -> tuple[Face, ...]:
        return tuple(Face(**row) for row in rows_in(self._model.faces_csv(), Face))

    @cached_property
    def branches(self) -> tuple[BranchFlow, ...]:
        return tuple(BranchFlow(**row) for row in rows_in(self._model.flow_csv(), BranchFlow))

    @property
    def network(self) -> dict[str, Any]:
        """A fresh copy of model.json, as svZeroDSolver's `simulate` takes it."""
        return dict(json.loads(self._model.solver_json()))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What the command prints with --json."""
        return dict(json.loads(self._model.summary()))

    @property
    def warnings(self) -> list[str]:
        return self._model.warnings

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Writes the files that the command would, all or none.

        Parameters
        ----------
        folder
            It is made if needed.
        force
            Replace an earlier model. Without it, that is a FileExistsError. No other file is ever replaced.
        """
        if not force:
            refuse_existing(folder, _core.model_files_in(Path(folder)))
        self._model.write(Path(folder), self._inputs)

    def __repr__(self) -> str:
        return "<tubula.FlowModel: {branches} branches, {inflow:.3g} mL/s at {pressure:.3g} mmHg>".format(
            **self.summary
        )


def flow(
    result: Graph | FilePath,
    *,
    scan: ImageLike | None = None,
    inlet: Points | None = None,
    min_diameter: float = 0,
    extension: float = 3,
    inflow: float | None = None,
    pressure: float | None = None,
    resistance: float | None = None,
    viscosity: float = 4,
    density: float = 1.06,
    surface: bool = True,
    device: Device = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    progress: Progress | None = None,
) -> FlowModel:
    """Makes a capped surface and a network of one tree, and solves its steady flow.

    Parameters
    ----------
    result
        An analysis or a graph in mm, or the path of a result folder or a graph.json.
    scan
        Place the wall on the grey values of this image.
    inlet
        One point or several, each of which picks the nearest end. By default the longest tree's widest end.
    min_diameter
        Leave out branches of a smaller mean diameter, in mm, and all that they feed.
    extension
        The length of the tube at each end, in its diameters.
    inflow
        Through all inlets, in mL/s. By default what gives the outlets a wall shear of 1 Pa.
    pressure
        At the inlets, in mmHg, in place of `inflow`.
    resistance
        Of all outlets in parallel, in mmHg s/mL. By default 100 mmHg over the default inflow.
    viscosity, density
        Of the fluid, in mPa s and g/mL.
    surface
        Without it, only the network is made.
    device, threads, max_memory, progress
        See `Shared`. The work is done on the CPU.

    Returns
    -------
    FlowModel
        Its `save` writes the files.

    Examples
    --------
    >>> scan = tubula.phantom("tree", size=64)
    >>> model = tubula.flow(tubula.analyze(scan.image), scan=scan.image, inflow=2)
    >>> [face.kind for face in model.faces[:3]]
    ['wall', 'inlet', 'outlet']
    >>> round(max(branch.flow for branch in model.branches), 6)
    2.0
    >>> model.save("model")
    """
    options = dict(locals())
    saved, inputs = opened(result)
    options["inlet"] = places_in("inlet", inlet, Graph(saved.graph).dimension, inputs)
    with Work(options) as work:
        options["scan"] = scan_of(saved, scan, work, inputs)
        model = FlowModel(_core.flow(work.worker, saved, **options), inputs)
    warn(model.warnings)
    return model
