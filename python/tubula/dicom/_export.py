"""From a result to its two DICOM files."""

import io
import warnings
from pathlib import Path

import pydicom

from .. import _core
from .._errors import InputError, refuse_existing
from .._graph import Graph
from .._image import Image
from ._objects import MAKER, Export
from ._sources import header_of, sources_of

_NAMES = ("segmentation.dcm", "measurements.dcm")


def _encoded(dataset: pydicom.Dataset) -> bytes:
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def export(
    graph: Graph,
    mask: Image,
    folder: Path,
    scan: Path,
    series: int | str | None,
    *,
    force: bool,
) -> tuple[Path, Path]:
    with warnings.catch_warnings(action="ignore"):
        earlier = [name for name in _NAMES if header_of(folder / name).get("Manufacturer") == MAKER]
    if not force:
        refuse_existing(folder, earlier)
    if not graph.branches:
        raise InputError("the result has no vessels, so there is nothing to export")
    sources, seen = sources_of(graph, mask, scan, series)
    result = Export(graph, mask, sources, are_airways=seen.are_airways)
    try:
        # Their warnings are about the scan's own fields, and quote the patient's name.
        with warnings.catch_warnings(action="ignore"):
            segmentation = result.segmentation()
            contents = [_encoded(segmentation), _encoded(result.report(segmentation))]
    except (AttributeError, KeyError, ValueError) as error:
        raise InputError(f"the scan's headers do not allow a segmentation of it: {error}", "scan") from error
    _core.write_files(folder, dict(zip(_NAMES, contents, strict=True)), earlier, sources.paths)
    return folder / _NAMES[0], folder / _NAMES[1]
