"""The tab for height ridges."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

import tubula
from tubula.view._controls import Action, Slider, branch_count, button, check_box, choice, number, row
from tubula.view._jobs import Progress
from tubula.view._layers import LayerData, finite_sample, lay_out, line_layer, mask_layer
from tubula.view._scan import Box, Scan
from tubula.view._tool import LiveTool
from tubula.view._workspace import Workspace

Band = tuple[float, float]

_LOWEST, _HIGHEST = -32768, 32767


class _Found(NamedTuple):
    layer: LayerData
    summary: str
    warnings: list[str]
    band: Band | None = None


def _bright_band(part: tubula.Image) -> Band:
    """A start that leaves out the background, whose noise is full of ridges."""
    usual, bright = np.percentile(finite_sample(part.array), [50, 99.9])
    floor = usual + 0.4 * (bright - usual)
    # The band is applied to the values, and again to half the smoothed values.
    return float(np.clip(math.floor(min(floor, floor / 2)), _LOWEST, _HIGHEST - 1)), _HIGHEST


class RidgeTool(LiveTool):
    title = "Ridges"
    hint = "Draw a box, then press Show in 3D or move a slider."

    def __init__(self, workspace: Workspace, show_box: Action) -> None:
        super().__init__(workspace)
        self._show_box = show_box
        self._prepared: tuple[Box, Callable[[], tuple[tubula.RidgeFinder, Band]]] | None = None
        self._method = choice("Method", ("classic", "multiscale"), self._method_changed)
        self._k = Slider("k", self.update)
        self._r = Slider("r", self.update)
        self._r.reset(0, 1, 0.5, decimals=2)
        self._ends = [
            number(f"Band {end}", _LOWEST, _HIGHEST, value, self._band_typed)
            for end, value in (("low", 30), ("high", 400))
        ]
        self._automatic = check_box("Auto")
        self._automatic.setChecked(True)
        self._automatic.clicked.connect(lambda *_: self.update())
        self._band = row(*self._ends, self._automatic)
        self._dark = check_box("Dark vessels", self.refresh)
        self._dark.setEnabled(False)
        self.form.addRow("Method", row(self._method, self._dark))
        self.form.addRow("Band", self._band)
        self.form.addRow("k", self._k.widget)
        self.form.addRow("r", self._r.widget)
        self.form.addRow(button("Show in 3D", self._show_in_3d))
        self.form.addRow(self.status.widget)

    @property
    def _classic(self) -> bool:
        return bool(self._method.currentText() == "classic")

    def scan_changed(self) -> None:
        super().scan_changed()
        self._prepared = None
        scan = self.workspace.scan
        # No gradient of the halved values is steeper than half the contrast.
        contrast = np.ptp(scan.layer.contrast_limits) if scan else 0
        self._k.reset(0, float(np.clip(round(contrast / 2), 100, _HIGHEST)), 30, decimals=0)
        if scan:  # The classic method needs a volume.
            self._method.setCurrentText("classic" if scan.dimension == 3 else "multiscale")
            self._dark.setChecked(scan.layer.rgb)

    def _method_changed(self) -> None:
        for widget in (self._k.widget, self._band):
            widget.setEnabled(self._classic)
        self._dark.setEnabled(not self._classic)
        self._r.reset(0, 1, 0.5 if self._classic else 0, decimals=2)
        self.refresh()

    def _band_typed(self) -> None:
        self._automatic.setChecked(False)
        self.update()

    def _show_in_3d(self) -> None:
        self.update()
        self._show_box()

    def compute(self, scan: Scan) -> None:
        find = self._classic_work(scan) if self._classic else self._multiscale_work(scan)
        self.runner.start(find, self._show, overtake=not self._classic)

    def _classic_work(self, scan: Scan) -> Callable[[Progress], _Found]:
        box, compute = self.workspace.box, self.workspace.compute

        def prepare() -> tuple[tubula.RidgeFinder, Band]:
            part = scan.part(box)
            return tubula.RidgeFinder(part, **compute), _bright_band(part)

        if self._prepared is None or self._prepared[0] != box:
            self._prepared = box, cache(prepare)
        prepared, k, r = self._prepared[1], self._k.value, self._r.value
        typed = None if self._automatic.isChecked() else (self._ends[0].value(), self._ends[1].value())

        def find(_: Progress) -> _Found:
            finder, band = prepared()
            found = finder.find(k=k, r=r, band=typed or band)
            summary = f"{found.ridge_voxels} ridge voxels of {found.candidates} candidates"
            warnings = []
            if found.candidates == 0:
                values = finite_sample(scan.part(box).array)
                warnings.append(
                    f"the box holds values from about {values.min():g} to {values.max():g}; they are rounded"
                    " to whole numbers, and the band must hold both the vessels' and half of those"
                )
            layer = mask_layer(found.mask, scan.frame, "Ridges", "lime", 1.0)
            layer[1]["blending"] = "translucent_no_depth"
            return _Found(layer, summary, warnings, band)

        return find

    def _multiscale_work(self, scan: Scan) -> Callable[[Progress], _Found]:
        box, computing, r = self.workspace.box, self.workspace.computing, self._r.value
        dark = self._dark.isChecked()

        def find(progress: Progress) -> _Found:
            found = tubula.ridges(scan.part(box), r=r, dark=dark, **computing(progress))
            layer = line_layer(lay_out(found, scan.frame, scan.grid), "Ridges", "lime")
            return _Found(layer, branch_count(found), found.warnings)

        return find

    def _show(self, found: _Found) -> None:
        self.slot.show(found.layer)
        self.status.say(found.summary, found.warnings)
        if found.band and self._automatic.isChecked():
            for field, value in zip(self._ends, found.band, strict=True):
                field.blockSignals(True)
                field.setValue(value)
                field.blockSignals(False)
