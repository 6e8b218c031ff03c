"""The box that bounds every tool's work, as `--roi` does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from superqt import QRangeSlider

from tubula.view._controls import button, named, plain_label, row
from tubula.view._layers import Layer, Slot, placement
from tubula.view._planes import bring_into_view
from tubula.view._scan import Box, Scan
from tubula.view._workspace import Workspace

_LEAST_SIDE = 2  # One slice of a volume would be a 2D image.


class BoxControls:
    """The box is shown as a layer of the voxels inside it, so it can be seen in 3D without the rest."""

    def __init__(self, workspace: Workspace, layout: Any) -> None:
        self._workspace = workspace
        self._slot = Slot(workspace.viewer)
        self._hidden: Layer | None = None
        self._draw = button("Draw box", self._arm, checkable=True)
        self._size = plain_label("Box size")
        self._size.setWordWrap(False)
        layout.addRow("Box", row(self._draw, button("Whole scan", self._reset)))
        self._sliders = [named(QRangeSlider(Qt.Orientation.Horizontal), f"Box {axis}") for axis in "zyx"]
        for axis, slider in reversed(list(zip("zyx", self._sliders, strict=True))):
            slider.valueChanged.connect(lambda *_: self._slid())
            layout.addRow(axis, slider)
        self._depth_row = self._sliders[0], layout.labelForField(self._sliders[0])
        layout.addRow(self._size)

        workspace.lend_mouse(self._draw, self._drag, drags=True)
        workspace.on_scan.append(self._scan_changed)
        workspace.on_box.append(self._show)
        workspace.on_layers.append(self._layers_changed)
        workspace.listen(workspace.viewer.dims.events.ndisplay, self._display_changed)

    @property
    def layers(self) -> list[Layer]:
        """The box's layer, or none if the box is the whole scan."""
        return [] if self._slot.layer is None else [self._slot.layer]

    def show_in_3d(self) -> None:
        if scan := self._workspace.scan:
            self._workspace.viewer.dims.ndisplay = scan.dimension
            bring_into_view(self._workspace.viewer, self.layers or [scan.layer])

    def _arm(self) -> None:
        if self._draw.isChecked():
            self._workspace.viewer.dims.ndisplay = 2

    def _reset(self) -> None:
        if scan := self._workspace.scan:
            self._workspace.set_box(scan.whole)

    def _layers_changed(self) -> None:
        if not self.layers:
            self._reset()

    def _scan_changed(self) -> None:
        self._slot.clear()
        scan = self._workspace.scan
        for slider in self._sliders:
            slider.setEnabled(False)
        for widget in self._depth_row:
            widget.setVisible(scan is None or scan.dimension == 3)
        self._show()
        self._draw.setEnabled(scan is not None)

    def _display_changed(self) -> None:
        if self._workspace.viewer.dims.ndisplay == 3:
            self._draw.setChecked(False)
        self._hide_surroundings()

    def _hide_surroundings(self) -> None:
        """In 3D the rest of the scan would cover the box."""
        scan = self._workspace.scan
        if scan and self.layers and self._workspace.viewer.dims.ndisplay == 3:
            if scan.layer.visible and self._hidden is None:
                self._hidden, scan.layer.visible = scan.layer, False
        elif self._hidden is not None:
            self._hidden.visible, self._hidden = True, None

    def _slid(self) -> None:
        if scan := self._workspace.scan:
            ends = np.array([slider.value() for slider in self._sliders[-scan.dimension :]])
            self._workspace.set_box(_box_between(scan, ends[:, 0], ends[:, 1]))

    def _drag(self, event: Any) -> Iterator[None]:
        """Sets the two sides in the slice. The third stays, so a second drag in another plane bounds it."""
        scan, before = self._workspace.scan, self._workspace.box
        if scan is None:
            return
        shift = len(event.position) - scan.dimension
        in_slice = np.isin(np.arange(scan.dimension) + shift, event.dims_displayed)
        start = scan.grid.to_index(event.position[shift:])

        def reached() -> Box:
            corners = np.array([start, scan.grid.to_index(event.position[shift:])]).round()
            if np.ptp(corners, axis=0).max() == 0:
                return before
            return _box_between(
                scan,
                np.where(in_slice, corners.min(axis=0), [part.start for part in before]),
                np.where(in_slice, corners.max(axis=0) + 1, [part.stop for part in before]),
            )

        yield
        while event.type == "mouse_move" and self._workspace.scan is scan:
            self._show(reached())
            yield
        if self._workspace.scan is scan and reached() != before:
            self._draw.setChecked(False)
            self._workspace.set_box(reached())
        else:
            self._show()

    def _show(self, box: Box | None = None) -> None:
        scan, box = self._workspace.scan, box or self._workspace.box
        if scan is None or box == scan.whole:
            self._slot.clear()
        else:
            self._show_layer(scan, box)
        self._hide_surroundings()
        self._size.setText(_describe(scan, box) if scan else "")
        sizes = scan.grid.shape if scan else ()
        for slider, part, size in zip(self._sliders[::-1], box[::-1], sizes[::-1], strict=False):
            slider.blockSignals(True)
            slider.setRange(0, size)
            slider.setValue((part.start, part.stop))
            slider.blockSignals(False)
            slider.setEnabled(True)

    def _show_layer(self, scan: Scan, box: Box) -> None:
        new = not self.layers
        options = placement(scan.frame, scan.grid) | {
            "name": "Box",
            "translate": scan.grid.to_world([part.start for part in box]),
            "rgb": scan.layer.rgb,
            "contrast_limits": scan.layer.contrast_limits,
        }
        layer = self._slot.show((scan.layer.data[box], options, "image"))
        if new:
            layer.bounding_box.update({"visible": True, "points": False, "line_color": "gold"})
            self._workspace.lay_over_scan(layer)


def _box_between(scan: Scan, starts: Any, stops: Any) -> Box:
    sizes = np.array(scan.grid.shape)
    starts = np.clip(starts, 0, np.maximum(sizes - _LEAST_SIDE, 0))
    stops = np.clip(stops, starts + _LEAST_SIDE, sizes)
    return tuple(slice(int(start), int(stop)) for start, stop in zip(starts, stops, strict=True))


def _describe(scan: Scan, box: Box) -> str:
    """As the command takes it: the file's own indices, x first."""
    parts = scan.grid.stored_slices(box)[::-1]
    size = " \N{MULTIPLICATION SIGN} ".join(str(part.stop - part.start) for part in parts)
    corners = ",".join(str(index) for index in [*(p.start for p in parts), *(p.stop for p in parts)])
    return size if box == scan.whole else f"{size}, --roi {corners}"
