"""The DICOM images that a mask lies on."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray

from .._errors import InputError, UsageError, warn
from .._graph import Graph
from .._image import Floats, Image
from .._reading import read
from ._evidence import Evidence, evidence_of

# The standard lets these be empty, and anonymisers remove them. A derived object must still have them.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate",
    "StudyTime", "ReferringPhysicianName",
)  # fmt: skip
_REQUIRED = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")
# In voxels.
_SAME_PLACE = 0.05


@dataclass(frozen=True)
class Sources:
    """The headers of one volume's files, and where each frame lies."""

    paths: list[Path]
    headers: list[pydicom.Dataset]
    #: For each frame: its first pixel, and the steps to the next row and column. Empty for a lone picture.
    planes: list[Floats]

    def frames_of(self, voxels: NDArray[Any], grid: Image) -> NDArray[Any]:
        """The value at each pixel, of voxels that lie as those of `grid` do."""
        shape = self.headers[0].Rows, self.headers[0].Columns
        if not self.planes:
            return voxels.reshape(1, *shape)
        frames = np.zeros((len(self.planes), *shape), voxels.dtype)
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        for frame, (origin, down, right) in zip(frames, self.planes, strict=True):
            first, below, beside = grid.world_to_index([origin, origin + down, origin + right])
            steps = zip(first, below - first, beside - first, strict=True)
            indices = [
                np.rint(start + rows * row + columns * column).astype(np.intp) for start, row, column in steps
            ]
            inside = np.all(
                [(index >= 0) & (index < size) for index, size in zip(indices, voxels.shape, strict=True)], 0
            )
            frame[inside] = voxels[tuple(index[inside] for index in indices)]
        return frames


def header_of(path: Path) -> pydicom.Dataset:
    """Empty if the file is no DICOM."""
    try:
        return pydicom.dcmread(path, stop_before_pixels=True, force=True, defer_size="1 MB")
    except Exception:  # A file of another kind can fail in any way.
        return pydicom.Dataset()


def _planes_of(header: pydicom.Dataset) -> list[Floats]:
    shared = header.get("SharedFunctionalGroupsSequence") or []

    def value(frame: pydicom.Dataset, group: str, key: str) -> Floats:
        holders = [item for groups in (frame, *shared) for item in groups.get(group) or []]
        return np.array(
            next((holder.get(key) for holder in (*holders, header) if holder.get(key)), []), float
        )

    planes = []
    for frame in header.get("PerFrameFunctionalGroupsSequence") or [header]:
        origin = value(frame, "PlanePositionSequence", "ImagePositionPatient")
        axes = value(frame, "PlaneOrientationSequence", "ImageOrientationPatient")
        spacing = value(frame, "PixelMeasuresSequence", "PixelSpacing")
        if (origin.size, axes.size, spacing.size) != (3, 6, 2):
            return []
        planes.append(np.array([origin, axes[3:] * spacing[0], axes[:3] * spacing[1]]))
    return planes


def _images_in(scan: Path) -> dict[str, list[tuple[Path, pydicom.Dataset]]]:
    """By series."""
    top = scan.parent if scan.name.upper() == "DICOMDIR" else scan
    series: dict[str, dict[str, tuple[Path, pydicom.Dataset]]] = defaultdict(dict)
    for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
        header = header_of(path) if path.is_file() else pydicom.Dataset()
        if "Rows" in header and header.get("Modality") != "SEG" and header.get("SeriesInstanceUID"):
            # A file may be there twice.
            series[header.SeriesInstanceUID].setdefault(header.get("SOPInstanceUID", ""), (path, header))
    return {uid: list(images.values()) for uid, images in series.items()}


def _holds(volume: Image, mask: Image) -> bool:
    """Whether the mask has the volume's voxels, or a box of them."""
    if len(volume.spacing) != len(mask.shape):
        return False
    corners = np.vstack([np.zeros(len(mask.shape)), np.diag(np.subtract(mask.shape, 1))])
    places = mask.index_to_world(corners)
    indices = volume.world_to_index(places)
    expected = corners + np.rint(indices[0])
    return bool(
        np.allclose(volume.index_to_world(expected), places, rtol=0, atol=_SAME_PLACE * min(volume.spacing))
        and ((expected >= 0) & (expected < volume.shape[: len(mask.shape)])).all()
    )


def _evidence_in(scan: Path, uid: str, graph: Graph, mask: Image) -> Evidence | None:
    """None unless the mask lies on that series."""
    try:
        volume = read(scan, series=uid if scan.is_dir() or scan.name.upper() == "DICOMDIR" else None)
    except (InputError, UsageError):
        return None
    return evidence_of(graph, volume) if _holds(volume, mask) else None


def _as_one_frame(header: pydicom.Dataset) -> None:
    """The class of a photograph or an X-ray may have several frames, so highdicom seeks their groups."""
    header.setdefault("NumberOfFrames", 1)
    groups, measures = pydicom.Dataset(), pydicom.Dataset()
    if "PixelSpacing" in header:
        measures.PixelSpacing = header.PixelSpacing
    groups.PixelMeasuresSequence = [measures]
    header.setdefault("SharedFunctionalGroupsSequence", [groups])
    header.setdefault("PerFrameFunctionalGroupsSequence", [pydicom.Dataset()])


def _volume_among(images: list[tuple[Path, pydicom.Dataset]], mask: Image) -> Sources:
    """Leaves out projections and screenshots, as the reader does."""
    if mask.dimension == 2:
        (path, header), *others = images
        if (
            others
            or (header.Rows, header.Columns) != mask.shape[-2:]
            or int(header.get("NumberOfFrames") or 1) > 1
        ):
            raise InputError("a 2D result needs the one DICOM file that it was made from, whole", "scan")
        _as_one_frame(header)
        return Sources([path], [header], [])
    normal = mask.direction[:, 2]
    located = [(path, header, _planes_of(header)) for path, header in images]
    kept = [
        (path, header, planes)
        for path, header, planes in located
        if planes
        and np.allclose(planes[0][1:] @ normal, 0, atol=1e-3)
        and np.allclose(np.linalg.norm(planes[0][1:], axis=1), mask.spacing[1:], rtol=1e-3)
    ]
    kept.sort(key=lambda image: image[2][0][0] @ normal)
    planes = [plane for _, _, own in kept for plane in own]
    if not planes:
        raise InputError("the scan's images do not say where they lie, so nothing can refer to them", "scan")
    heights = np.sort([plane[0] @ normal for plane in planes])
    if (np.diff(heights) < 1e-3).any() or 1 < len(kept) < len(planes):
        raise InputError(
            "the series holds several volumes; give a folder with only the one that was analysed",
            "scan",
        )
    return Sources([path for path, _, _ in kept], [header for _, header, _ in kept], planes)


def sources_of(graph: Graph, mask: Image, scan: Path, series: int | str | None) -> tuple[Sources, Evidence]:
    """Of the series in `scan`, the one that the mask lies on and that shows its vessels."""
    with warnings.catch_warnings(action="ignore"):
        found = _images_in(scan)
        if not found:
            raise InputError(f"{scan} holds no DICOM images; give the series that was analysed", "scan")
        numbers = {uid: str(images[0][1].get("SeriesNumber") or "") for uid, images in found.items()}
        named = [uid for uid in found if series is None or str(series) in (uid, numbers[uid])]
        if not named:
            raise UsageError(f"{scan} has no series {series}; `tubula info` lists them", "series")
        beneath = {uid: seen for uid in named if (seen := _evidence_in(scan, uid, graph, mask))}
    if not beneath:
        raise InputError(
            f"the result does not lie on the voxels of {scan}; give its series, analysed at its own spacing",
            "scan",
        )
    fitting = [uid for uid, seen in beneath.items() if seen.shows_vessels]
    if not fitting:
        raise InputError(
            f"{scan} does not show the result's vessels, and may be another patient's; give the one analysed",
            "scan",
        )
    if len(fitting) > 1:
        listed = ", ".join(numbers[uid] or uid for uid in fitting)
        raise UsageError(f"the result fits the series {listed}; name the series that was analysed", "series")
    sources = _volume_among(found[fitting[0]], mask)
    for header in sources.headers:
        if missing := [key for key in _REQUIRED if not header.get(key)]:
            raise InputError(f"the scan has no {missing[0]}, so nothing can refer to it", "scan")
        for key in _MAY_BE_EMPTY:
            header.setdefault(key, None)
    if sources.planes and not all(header.get("FrameOfReferenceUID") for header in sources.headers):
        warn(["the scan has no FrameOfReferenceUID, so a viewer must go by the images that are referred to"])
        for header in sources.headers:
            header.FrameOfReferenceUID = pydicom.uid.generate_uid(entropy_srcs=fitting)
    return sources, beneath[fitting[0]]
