"""The Segmentation, and the report that refers to it."""

from typing import Any, NamedTuple

import highdicom as hd
import numpy as np
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from .. import _core
from .._graph import Graph
from .._image import Image
from .._records import Branch, Finding, Label
from ._sources import Sources

MAKER = "Tubula"
# After the scanner's own series.
_FIRST_SERIES = 9001
_CONFIDENT = 0.5
_LONGEST_LABEL = 64
_PERCENT = Code("%", "UCUM", "percent")
_RATIO = Code("1", "UCUM", "no units")


class Segment(NamedTuple):
    """The branches that share a label and a name."""

    title: str
    uid: str
    totals: Label
    voxels: int


def _identity(number: int, description: str) -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": _FIRST_SERIES + number,
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "series_description": f"{MAKER} {description}, for research only",
        "manufacturer": MAKER,
        "manufacturer_model_name": MAKER,
        "software_versions": _core.version,
        "device_serial_number": "0",
        "specific_character_set": "ISO_IR 192",
    }


def _plain(text: str) -> str:
    """Without what DICOM's strings may not hold."""
    return "".join(letter if letter.isprintable() else " " for letter in text).replace("\\", "/")


class Export:
    """A result on its source images."""

    def __init__(self, graph: Graph, mask: Image, sources: Sources, *, are_airways: bool) -> None:
        self._graph, self._mask, self._sources = graph, mask, sources
        self._kind = codes.SCT.AirwayStructure if are_airways else codes.SCT.BloodVessel
        numbers = {(group.label, group.name): number for number, group in enumerate(graph.labels, 1)}
        self._voxels = np.array(mask.array, np.min_scalar_type(len(numbers)))
        if len(numbers) > 1:
            indices = np.nonzero(self._voxels)
            places = mask.index_to_world(np.transpose(indices))
            places = np.pad(places[:, : graph.dimension], ((0, 0), (0, 3 - graph.dimension)))
            nearest = np.frombuffer(_core.nearest_branches(graph._graph, places.tobytes()), np.int64)
            self._voxels[indices] = np.take([numbers[b.label, b.name] for b in graph.branches], nearest)
        counts = np.bincount(self._voxels[self._voxels > 0], minlength=len(numbers) + 1)[1:]
        unnamed = "Airways" if are_airways else "Vessels"
        self._segments = [
            Segment(
                _plain(group.name or (unnamed if group.label is None else f"Label {group.label}")),
                hd.UID(),
                group,
                int(count),
            )
            for group, count in zip(graph.labels, counts, strict=True)
        ]

    def segmentation(self) -> hd.seg.Segmentation:
        algorithm = hd.AlgorithmIdentificationSequence(
            MAKER, codes.cid7162.MorphologicalOperations, _core.version
        )
        descriptions = [
            hd.seg.SegmentDescription(
                segment_number=number,
                segment_label=segment.title.encode()[:_LONGEST_LABEL].decode(errors="ignore"),
                segmented_property_category=codes.SCT.AnatomicalStructure,
                segmented_property_type=self._kind,
                algorithm_type="AUTOMATIC",
                algorithm_identification=algorithm,
                tracking_uid=segment.uid,
                tracking_id=segment.title,
            )
            for number, segment in enumerate(self._segments, 1)
        ]
        frames = self._sources.frames_of(self._voxels, self._mask)
        return hd.seg.Segmentation(
            self._sources.headers, frames, "BINARY", descriptions, **_identity(0, "segmentation")
        )

    def report(self, segmentation: hd.seg.Segmentation) -> hd.sr.Comprehensive3DSR:
        findings = [finding for finding in self._graph.findings if finding.confidence >= _CONFIDENT]
        groups = [
            *(
                self._of_segment(segmentation, number, segment)
                for number, segment in enumerate(self._segments, 1)
                if segment.voxels
            ),
            *(self._of_finding(number, finding) for number, finding in enumerate(findings, 1)),
            *map(self._of_branch, self._graph.branches),
        ]
        device = hd.sr.DeviceObserverIdentifyingAttributes(hd.UID(), name=MAKER)
        content = hd.sr.MeasurementReport(
            observation_context=hd.sr.ObservationContext(
                observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
            ),
            procedure_reported=codes.SCT.ImagingProcedure,
            imaging_measurements=groups,
        )
        return hd.sr.Comprehensive3DSR(
            [*self._sources.headers, segmentation],
            content[0],
            is_complete=True,
            **_identity(1, "measurements"),
        )

    def _size(
        self, name: Code, value: float, derivation: Code | None = None, power: int = 1
    ) -> hd.sr.Measurement:
        unit = "mm" + str(power) * (power > 1) if self._graph.units == "mm" else "{pixels}"
        return hd.sr.Measurement(
            name, float(value), Code(unit, "UCUM", unit.strip("{}")), derivation=derivation
        )

    def _calibre(self, part: Label | Branch) -> list[hd.sr.Measurement]:
        diameters = {
            codes.SCT.Mean: part.mean_diameter,
            codes.SCT.Minimum: part.min_diameter,
            codes.SCT.Maximum: part.max_diameter,
        }
        return [
            self._size(codes.SCT.Length, part.length),
            *(
                self._size(codes.SCT.Diameter, value, kind)
                for kind, value in diameters.items()
                if value is not None
            ),
        ]

    def _of_segment(
        self, segmentation: hd.seg.Segmentation, number: int, segment: Segment
    ) -> hd.sr.ContentSequence:
        axes = self._graph.dimension
        series = hd.sr.SourceSeriesForSegmentation(self._sources.headers[0].SeriesInstanceUID)
        filled = segment.voxels * np.prod(self._mask.spacing[-axes:])
        return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(segment.uid, segment.title),
            referenced_segment=hd.sr.ReferencedSegment(
                segmentation.SOPClassUID, segmentation.SOPInstanceUID, number, source_series=series
            ),
            finding_type=self._kind,
            measurements=[
                self._size(codes.SCT.Volume if axes == 3 else codes.SCT.Area, filled, power=axes),
                *self._calibre(segment.totals),
            ],
        )

    def _of_branch(self, branch: Branch) -> hd.sr.ContentSequence:
        measurements = self._calibre(branch)
        if branch.tortuosity is not None:
            measurements.append(hd.sr.Measurement(codes.SCT.Tortuosity, branch.tortuosity, _RATIO))
        title = f"Branch {branch.id}" + (f": {_plain(branch.name)}" if branch.name else "")
        return hd.sr.MeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(hd.UID(), title), finding_type=self._kind, measurements=measurements
        )

    def _of_finding(self, number: int, finding: Finding) -> hd.sr.ContentSequence:
        measurements = [
            self._size(codes.SCT.Diameter, finding.diameter),
            self._size(codes.SCT.Length, finding.length),
        ]
        if finding.kind == "stenosis":
            lost = 100 * (1 - finding.diameter / finding.reference_diameter)
            measurements.append(hd.sr.Measurement(codes.SCT.LumenDiameterStenosis, lost, _PERCENT))
        described = {
            "tracking_identifier": hd.sr.TrackingIdentifier(
                hd.UID(), f"Finding {number}, branch {finding.branch}"
            ),
            "finding_type": codes.SCT.Stenosis if finding.kind == "stenosis" else codes.SCT.Aneurysm,
            "measurements": measurements,
        }
        if not self._sources.planes:
            return hd.sr.MeasurementsAndQualitativeEvaluations(**described)
        place = np.array([[finding.x, finding.y, finding.z]])
        region = hd.sr.ImageRegion3D("POINT", place, self._sources.headers[0].FrameOfReferenceUID)
        return hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations(referenced_region=region, **described)
