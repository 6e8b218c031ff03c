"""What the measuring stages return, and result folders."""

import base64
import html
import importlib.util
import json
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from . import _core
from ._errors import InputError, ResourceError, UsageError, existing, refuse_existing
from ._graph import Graph
from ._image import Floats, Grid, Image
from ._kinds import FilePath
from ._reading import read

_TABLES = ("branches.csv", "junctions.csv")
_REPORT = "report.html"
_POINTS = "ridge_points.csv"


class _Content(Protocol):
    """A result, as a stage left it or as files."""

    def table(self, file_name: str, /) -> str | None: ...
    def volume(self, file_name: str, /) -> _core.Image | None: ...
    def summary(self) -> str: ...
    def write(self, folder: _core.ResultFolder, report: bool, /) -> None: ...


class _Files(NamedTuple):
    content: dict[str, bytes]

    @classmethod
    def of(cls, folder: Path) -> Self:
        paths = (folder / name for name in _core.result_files_in(folder))
        return cls({path.name: path.read_bytes() for path in paths if path.exists()})

    def table(self, file_name: str, /) -> str | None:
        return self.content[file_name].decode(errors="replace") if file_name in self.content else None

    def volume(self, file_name: str, /) -> _core.Image | None:
        if file_name not in self.content:
            return None
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, file_name).write_bytes(self.content[file_name])
            return read(Path(folder, file_name))._to_core()

    def summary(self) -> str:
        return self.content["summary.json"].decode(errors="replace")

    def _summary_without_path(self) -> bytes:
        """Version 1 of summary.json holds the path to the input, which a copy must not pass on."""
        summary = json.loads(self.summary())
        if "input" not in (summary.get("source") or {}):
            return self.content["summary.json"]
        return f"{json.dumps(summary | {'source': None}, indent=2)}\n".encode()

    def write(self, folder: _core.ResultFolder, report: bool, /) -> None:
        for name, content in (self.content | {"summary.json": self._summary_without_path()}).items():
            if report or name != _REPORT:
                folder.stage(name).write_bytes(content)
        folder.commit()


class Analysis(Graph):
    """A graph, with what else a result folder holds.

    A notebook shows it as its overview and its longest branches, and it can be pickled.

    Attributes
    ----------
    overview
        An RGB picture of the centerlines over the image's projections.

    Examples
    --------
    >>> analysis = tubula.graph(np.pad(np.ones((5, 80), bool), 10))
    >>> analysis.summary["branches"], analysis.mask.shape
    (1, (25, 100))
    """

    def __init__(self, graph: _core.Graph, content: _Content, mask: Image | None, overview: Image) -> None:
        super().__init__(graph, content.table)
        self._content = content
        self._mask = mask
        self.overview = overview
        # The files that it was made from, which `save` must spare.
        self._inputs: list[Path] = []
        # Those that `load` read, which a result that is made from this one must spare.
        self._loaded_from: list[Path] = []

    @property
    def mask(self) -> Image:
        """The vessels as uint8 0 and 1, on the input's grid and on the host. A graph alone has none."""
        if self._mask is None:
            raise AttributeError("this result has no mask, as it was made without one in memory")
        return self._mask

    @cached_property
    def label_picture(self) -> Image:
        """A retina's labels.png: 1 in an artery, 2 in a vein, and 3 where they cross."""
        if "retina" not in self._parts:
            raise AttributeError("only a retina has a picture of its arteries and veins")
        return Image._from_core(_core.label_picture(self._graph, self.mask._to_core()))

    def _volume(self, file_name: str, lack: str) -> Image:
        if (volume := self._content.volume(file_name)) is None:
            raise AttributeError(f"this result has no {file_name}, which {lack}")
        return Image._from_core(volume)

    @cached_property
    def organ(self) -> Image:
        """organ.nii.gz: 1 in the liver, or 1 in the right lung and 2 in the left."""
        return self._volume("organ.nii.gz", "only the liver and lung presets give")

    @cached_property
    def label_volume(self) -> Image:
        """labels.nii.gz: the mask, with the label of each voxel's tree."""
        return self._volume("labels.nii.gz", "needs trees that were named from their roots")

    @cached_property
    def territories(self) -> Image:
        """territories.nii.gz: the liver, with the numbers of `to_pandas("territories")`."""
        return self._volume("territories.nii.gz", "needs a liver with a portal tree")

    @classmethod
    def _from_core(cls, analysis: _core.Analysis, inputs: list[Path]) -> Self:
        result = cls(
            analysis.graph,
            analysis,
            None if analysis.mask is None else Image._from_core(analysis.mask, is_mask=True),
            Image._from_core(analysis.overview),
        )
        result._inputs = inputs
        return result

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The fields of summary.json: totals, the settings that were chosen, and the device."""
        return dict(json.loads(self._content.summary()))

    @property
    def warnings(self) -> list[str]:
        """What deserves a look, as it was worded when the result was made."""
        return list(self.summary["warnings"])

    def _root_positions(self) -> list[list[float]]:
        return [[*self.nodes[node].position.tolist(), 0.0][:3] for node in self.summary["root_nodes"]]

    def _write(self, folder: _core.ResultFolder, report: bool) -> None:
        self._content.write(folder, report)

    def save(self, folder: FilePath, *, force: bool = False, report: bool = True) -> None:
        """Writes the files that the command would, all or none.

        Parameters
        ----------
        folder
            It is made if needed.
        force
            Replace an earlier result. Without it, that is a FileExistsError. A file that the analysis was
            made from, or that is no part of a result, is never replaced: that is a `UsageError`.
        report
            Write report.html too.
        """
        output = _core.ResultFolder(Path(folder), report, self._inputs)
        try:
            if not force:
                refuse_existing(folder, _core.result_files_in(Path(folder)))
            self._write(output, report)
        finally:
            # A traceback would keep it, and so the files that it has staged.
            output.discard()

    def save_dicom(
        self,
        folder: FilePath,
        scan: FilePath | None = None,
        *,
        series: int | str | None = None,
        force: bool = False,
    ) -> tuple[Path, Path]:
        """Writes a DICOM Segmentation and a measurement report (TID 1500), which refer to the scan's images.

        Unlike any other output, both hold the patient's data. It needs the extra `dicom`.

        Parameters
        ----------
        folder
            It is made if needed.
        scan
            The DICOM folder or file that was analysed. An analysis that was just made from it knows it.
        series
            Its number or UID, if the mask lies on several.
        force
            Replace an earlier export. Without it, that is a FileExistsError. No other file is ever replaced.

        Returns
        -------
        tuple
            The paths of segmentation.dcm and measurements.dcm.

        Examples
        --------
        >>> tubula.analyze("series").save_dicom("export")  # doctest: +SKIP
        """
        if importlib.util.find_spec("highdicom") is None:
            raise ResourceError("DICOM export needs highdicom; install it: pip install 'tubula[dicom]'")
        from .dicom._export import export

        if scan is None and (not self._inputs or self._inputs[0].name == "graph.json"):
            raise UsageError("this result does not know its scan; give the DICOM folder or file", "scan")
        if self._mask is None:
            raise InputError("the result has no mask, so there is no segmentation to export")
        source = existing(self._inputs[0] if scan is None else scan)
        return export(self, self._mask, Path(folder), source, series, force=force)

    def _files(self) -> _Files:
        if isinstance(self._content, _Files):
            return self._content
        with tempfile.TemporaryDirectory() as folder:
            self.save(folder)
            return _Files.of(Path(folder))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._graph, self._files(), self._mask, self.overview)

    def _repr_html_(self) -> str:
        picture = base64.b64encode(self.overview._to_core().png()).decode()
        warnings = "".join(f"<p>Warning: {html.escape(warning)}</p>" for warning in self.warnings)
        image = f'<img src="data:image/png;base64,{picture}" alt="The centerlines" style="max-width:100%">'
        return image + warnings + super()._repr_html_()


class RidgePoints(NamedTuple):
    """Places on the vessels' axes, a row each."""

    position: Floats
    #: A unit vector, of either sign.
    tangent: Floats
    sigma: Floats
    radius: Floats


class Ridges(Analysis):
    """An analysis that was linked from ridge points.

    Attributes
    ----------
    points
        Those that the lines were linked from.
    candidates
        The voxels, over all scales, in which the grey value peaks across a tube.
    """

    points: RidgePoints
    candidates: int
    _ridges: _core.Ridges | None = None

    @classmethod
    def _from_ridges(cls, found: _core.Ridges, inputs: list[Path]) -> Self:
        ridges = cls._from_core(found.analysis, inputs)
        rows, axes = np.frombuffer(found.points()).reshape(-1, 8), ridges.dimension
        ridges.points = RidgePoints(rows[:, :axes], rows[:, 3 : 3 + axes], rows[:, 6], rows[:, 7])
        ridges.candidates, ridges._ridges = found.candidates, found
        return ridges

    @property
    def ridge_voxels(self) -> int:
        return len(self.points.sigma)

    def _write(self, folder: _core.ResultFolder, report: bool) -> None:
        if self._ridges is not None:
            self._ridges.write_points(folder.stage(_POINTS))
        super()._write(folder, report)

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {"points": self.points, "candidates": self.candidates}


class ClassicRidges(NamedTuple):
    """The voxels that pass the published test."""

    #: uint8 0 and 1. Its `info` has the settings, and its array is on the GPU if the input was.
    mask: Image
    #: The voxels that pass the band.
    candidates: int
    ridge_voxels: int


def _mask_in(folder: Path, files: _Files, graph: Graph) -> Image | None:
    summary = json.loads(files.summary())
    if not files.content.keys() & {"mask.nii.gz", "mask.png"}:
        return None
    if summary["dimension"] == 3:
        mask = read(folder / "mask.nii.gz")
    else:
        picture = read(folder / "mask.png").array
        mask = Image((picture > 0).view(np.uint8), spacing=summary["spacing"][::-1], units=summary["units"])
        # A PNG file does not say where it lies.
        if "image" in graph._parts and (grid := Grid(*graph._parts["image"][0])).size == mask._grid.size:
            mask._grid = grid
    mask._is_mask = True
    return mask


def load(path: FilePath) -> Analysis:
    """Opens a result folder.

    Parameters
    ----------
    path
        A folder that `save` wrote, or the command `analyze`, `graph`, `edit`, `ridges` or `trace`.

    Returns
    -------
    Analysis
        With the tables as they were written.

    Examples
    --------
    >>> tubula.graph(np.pad(np.ones((5, 80), bool), 10)).save("result")
    >>> len(tubula.load("result").branches)
    1
    """
    folder = existing(path)
    files = _Files.of(folder)
    for name in ("graph.json", "summary.json", "overview.png", *_TABLES):
        if name not in files.content:
            raise InputError(
                f"{folder} is no result folder, as it has no {name}; read_graph opens a graph.json"
            )
    graph = read_graph(folder / "graph.json")
    try:
        mask = _mask_in(folder, files, graph)
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{folder / 'summary.json'} is damaged ({error}); run the analysis again") from None
    analysis = Analysis(graph._graph, files, mask, read(folder / "overview.png"))
    analysis._loaded_from = [folder.absolute() / name for name in files.content]
    return analysis


def read_graph(path: FilePath) -> Graph:
    """Reads a graph, and measures it anew.

    Parameters
    ----------
    path
        A graph.json file.

    Returns
    -------
    Graph
        It has no mask and no summary.

    Examples
    --------
    >>> tubula.write(tubula.phantom("tree", size=64).graph, "graph.json")
    >>> tubula.read_graph("graph.json").units
    'mm'
    """
    return Graph(_core.read_graph(existing(path)))
