"""The tab for `analyze`."""

from pathlib import Path

from napari.layers import Image, Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox

import tubula
from tubula.view._branch_table import BranchTable
from tubula.view._controls import branch_count, button, check_box, choice, figure, row
from tubula.view._editor import Editor
from tubula.view._jobs import Progress
from tubula.view._layer_choice import LayerChoice
from tubula.view._layers import MADE, RESULT, Layer, LayerData, Result, Slot, result_layers
from tubula.view._scan import lies_on
from tubula.view._seeds import Seeds
from tubula.view._tool import Tool
from tubula.view._workspace import Workspace

_PRESETS = ("auto", "angio", "retina", "liver", "airway", "lung", "microscopy")


class AnalyzeTool(Tool):
    title = "Analyze"
    hint = "Press Analyze to find and measure the vessels in the box."

    def __init__(self, workspace: Workspace, seeds: Seeds) -> None:
        super().__init__(workspace)
        self._seeds = seeds
        self._slots = Slot(workspace.viewer), Slot(workspace.viewer)
        self._preset = choice("Preset", _PRESETS)
        self._within = LayerChoice("Within", none="everywhere")
        self._dark = check_box("Dark vessels")
        self._seeded = check_box("Only from the seeds")
        self.table = BranchTable(workspace)
        self.editor = Editor(self, self.table)
        self.form.addRow("Preset", self._preset)
        self.form.addRow("Within", self._within.widget)
        self.form.addRow(row(self._dark, self._seeded))
        self.form.addRow(
            row(button("Analyze", self._analyze), self.table.toggle, button("Save…", self._save))
        )
        for controls in self.editor.rows:
            self.form.addRow(controls)
        self.form.addRow(self.status.widget)
        self.form.addRow(self.table.widget)
        workspace.on_scan += [self.runner.cancel, self._list_masks]
        workspace.on_layers += [self._list_masks, self._list_branches]

    def _is_mask(self, layer: Layer) -> bool:
        scan = self.workspace.scan
        if scan is None or layer is scan.layer or not isinstance(layer, Image | Labels):
            return False
        grey = isinstance(layer, Image)
        return not (grey and (layer.rgb or MADE in layer.metadata)) and lies_on(layer, scan.grid)

    def _list_masks(self) -> None:
        self._within.offer([layer for layer in self.workspace.viewer.layers if self._is_mask(layer)])

    def _list_branches(self) -> None:
        """Lists the topmost result, whether it was made here or opened."""
        results = [
            layer.metadata[RESULT] for layer in self.workspace.viewer.layers if RESULT in layer.metadata
        ]
        result = results[-1] if results else None
        if result is self.table.result:
            return
        self.table.show(result)
        self.editor.forget_marks()
        if result is None:
            self.status.say(self.hint)
        else:
            self.status.say(_describe(result), result.analysis.warnings)

    def _analyze(self) -> None:
        scan, box, computing = self.workspace.scan, self.workspace.box, self.workspace.computing
        seeds = self._seeds.in_box()[0] if self._seeded.isChecked() else None
        if scan is None or seeds == []:
            self.status.fail("the box holds no seed; click one under Grow" if scan else "open a scan first")
            return
        preset, dark = self._preset.currentText(), self._dark.isChecked()
        within = None if self._within.layer is None else self._within.layer.data

        def analyze(progress: Progress) -> list[LayerData]:
            analysis = tubula.analyze(
                scan.part(box),
                preset=preset,
                within=None if within is None else scan.mask_part(within, box),
                seeds=seeds,
                dark=dark,
                **computing(progress),
            )
            return result_layers(analysis, scan.frame)

        self.runner.start(analyze, self._show)

    def _show(self, layers: list[LayerData]) -> None:
        for slot, layer in zip(self._slots, layers, strict=True):
            slot.clear()
            slot.show(layer)
        self._list_branches()

    def _save(self) -> None:
        if self.table.result is None:
            self.status.fail("there is nothing to save yet")
            return
        analysis = self.table.result.analysis
        if chosen := QFileDialog.getExistingDirectory(self.widget, "Save the result into"):
            folder = Path(chosen)
            taken = (folder / "graph.json").exists()
            if not taken or self._may_replace(folder):
                self.save(folder, lambda: analysis.save(folder, force=taken))

    def _may_replace(self, folder: Path) -> bool:
        buttons = QMessageBox.StandardButton
        text = f"{folder} holds a result already. Replace it?"
        box = QMessageBox(QMessageBox.Icon.Question, "Save", text, buttons.Yes | buttons.No, self.widget)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(buttons.No)
        return bool(box.exec() == buttons.Yes)


def _describe(result: Result) -> str:
    analysis = result.analysis
    return f"{branch_count(analysis)}, {figure(analysis.total_length)} {analysis.units} in all"
