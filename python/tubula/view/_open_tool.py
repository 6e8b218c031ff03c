"""The tab that opens files off the UI thread, with the options that napari's own dialog lacks."""

from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QFileDialog, QLineEdit

import tubula
from tubula.view._arguments import parse_spacing
from tubula.view._controls import button, named, row
from tubula.view._layers import LayerData, finite_sample, placement
from tubula.view._planes import bring_into_view
from tubula.view._reader import Opened, open_path
from tubula.view._tool import Tool
from tubula.view._workspace import Workspace

_MOST_LABELS = 16


class OpenTool(Tool):
    title = "Open"
    hint = "Open a scan, a folder of DICOM files or slices, or a result folder."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.form.addRow(
            row(button("Open file…", self._open_file), button("Open folder…", self._open_folder))
        )
        self._series = self._field("Series", "if the folder has several")
        self._frame = self._field("Frame", "along a fourth axis, from 0")
        self._spacing = self._field("Spacing", "X,Y,Z in mm, if the file has none")
        self.form.addRow(self.status.widget)

    def _field(self, name: str, placeholder: str) -> Any:
        field = named(QLineEdit(), name)
        field.setPlaceholderText(placeholder)
        self.form.addRow(name, field)
        return field

    def _open_file(self) -> None:
        self._open(QFileDialog.getOpenFileName(self.widget, "Open a scan")[0])

    def _open_folder(self) -> None:
        self._open(QFileDialog.getExistingDirectory(self.widget, "Open a folder"))

    def _open(self, path: str) -> None:
        if not path:
            return
        series, frame, spacing = (
            field.text().strip() for field in (self._series, self._frame, self._spacing)
        )

        def options() -> dict[str, Any]:
            if frame and not frame.isdecimal():
                raise tubula.UsageError(f"the frame must be a whole number from 0, not {frame}")
            return {
                "series": series or None,
                "frame": int(frame) if frame else None,
                "spacing": parse_spacing(spacing) if spacing else None,
            }

        self.runner.start(lambda _: open_path(Path(path), options()), self.show)

    def _as_overlay(self, layer: LayerData) -> LayerData:
        """A mask of the scan becomes labels, which do not cover it."""
        data, options, kind = layer
        scan = self.workspace.scan
        if scan is None or kind != "image" or data.shape != scan.grid.shape or data.dtype.kind not in "iu":
            return layer
        values = np.unique(finite_sample(data))
        shift = scan.grid.to_index(options["translate"])
        if values[0] != 0 or len(values) > _MOST_LABELS or np.abs(shift).max() > 0.05:
            return layer
        return data, {key: options[key] for key in ("name", *placement(scan.frame, scan.grid))}, "labels"

    def show(self, opened: Opened) -> None:
        viewer = self.workspace.viewer
        layers = [
            getattr(viewer, f"add_{kind}")(data, **options)
            for data, options, kind in map(self._as_overlay, opened.layers)
        ]
        bring_into_view(viewer, layers)
        self.status.say(f"Opened {', '.join(layer.name for layer in layers)}", opened.notices)
