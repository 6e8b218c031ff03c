"""The dock widget."""

import warnings
from functools import partial
from typing import Any

from napari.layers import Image
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication, QTabWidget, QVBoxLayout, QWidget

import tubula
from tubula.view import _planes
from tubula.view._analyze_tool import AnalyzeTool
from tubula.view._box import BoxControls
from tubula.view._controls import Action, button, form, named, plain_label, row
from tubula.view._grow_tool import GrowTool
from tubula.view._layer_choice import LayerChoice
from tubula.view._layers import MADE, SOURCE, Layer, Viewer
from tubula.view._open_tool import OpenTool
from tubula.view._reader import Opened
from tubula.view._ridge_tool import RidgeTool
from tubula.view._scan import Scan, lies_on
from tubula.view._seeds import Seeds
from tubula.view._ved_tool import VedTool
from tubula.view._workspace import Workspace


class Panel(QWidget):  # type: ignore[misc]
    """The scan and the box, above a tab for each tool."""

    def __init__(self, napari_viewer: Viewer, compute: tubula.Shared | None = None) -> None:
        super().__init__()
        # The tools show these in place. napari would add a pop-up for each move of a slider.
        warnings.filterwarnings("ignore", category=tubula.TubulaWarning, module=r"tubula\.view\.")
        # napari's proxy wraps each layer anew at every access, so that none would be identical to itself.
        viewer: Viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self._workspace = workspace = Workspace(viewer, self, compute or {})
        self._watched: Layer | None = None
        self._unwatch: list[Action] = []

        top = QWidget()
        layout = form(top)
        self._choice = LayerChoice("Scan", self._choose_scan)
        self._problem = plain_label("Scan problem")
        layout.addRow("Scan", self._choice.widget)
        layout.addRow(self._problem)
        planes = [button(name, partial(_planes.show_plane, viewer, name)) for name in _planes.PLANES]
        self._views = row(*planes, button("3D", lambda: box.show_in_3d()))
        layout.addRow("View", self._views)
        box = BoxControls(workspace, layout)

        seeds = Seeds(workspace)
        self._open = OpenTool(workspace)
        self._analyze = AnalyzeTool(workspace, seeds)
        tools = RidgeTool(workspace, box.show_in_3d), GrowTool(workspace, seeds), VedTool(workspace, box)
        self._tools = (self._open, *tools, self._analyze)
        self._tabs = named(QTabWidget(), "Tools")
        for tool in self._tools:
            self._tabs.addTab(tool.widget, tool.title)
        for toggle in (seeds.toggle, self._analyze.table.toggle, self._analyze.editor.toggle):
            self._tabs.currentChanged.connect(lambda _, toggle=toggle: toggle.setChecked(False))

        column = QVBoxLayout(self)
        column.addWidget(top)
        column.addWidget(self._tabs, stretch=1)
        self.setMinimumWidth(370)

        workspace.on_layers.insert(0, self._list_scans)
        workspace.listen(viewer.dims.events.order, self._unmirror)
        self.destroyed.connect(lambda *_: workspace.close())
        QApplication.instance().aboutToQuit.connect(workspace.close)
        workspace.set_scan(None)
        workspace.layers_changed()

    def show_opened(self, opened: Opened) -> None:
        self._open.show(opened)
        self._workspace.layers_changed()
        if self._analyze.table.result is not None:
            self._tabs.setCurrentWidget(self._analyze.widget)

    def changeEvent(self, event: Any) -> None:
        # That is how napari closes a dock widget.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._workspace.close()
        super().changeEvent(event)

    def _list_scans(self) -> None:
        layers = self._workspace.viewer.layers
        scans = [layer for layer in layers if isinstance(layer, Image) and MADE not in layer.metadata]
        # A new layer takes over, unless it lies on the scan and so was probably made from it.
        scan = self._workspace.scan
        new = [layer for layer in scans if layer not in self._choice.layers]
        others = [layer for layer in new if scan is None or not lies_on(layer, scan.grid)]
        self._choice.offer(scans, others[-1] if others else None)
        if self._choice.layer is not self._watched:
            self._choose_scan()

    def _choose_scan(self) -> None:
        while self._unwatch:
            self._unwatch.pop()()
        self._watched = layer = self._choice.layer
        if layer is not None:
            for change in ("data", "scale", "translate", "rotate", "shear", "affine", "units"):
                self._unwatch.append(self._workspace.listen(getattr(layer.events, change), self._take_scan))
        self._take_scan()

    def _take_scan(self) -> None:
        scan, problem = None, ""
        try:
            scan = None if self._watched is None else Scan.of(self._watched)
        except tubula.UsageError as error:
            problem = f"Error: {error}"
        self._problem.setText(problem)
        self._problem.setVisible(bool(problem))
        self._views.setEnabled(scan is not None and scan.dimension == 3)
        self._workspace.set_scan(scan)
        self._unmirror()

    def _unmirror(self) -> None:
        if self._watched is not None and SOURCE in self._watched.metadata:
            _planes.unmirror(self._workspace.viewer)
