"""The tab for vessel-enhancing diffusion."""

import math

import numpy as np

import tubula
from tubula.view._box import BoxControls
from tubula.view._controls import Slider, button, check_box, row
from tubula.view._jobs import Progress
from tubula.view._layers import grey_layer
from tubula.view._scan import Scan
from tubula.view._tool import LiveTool
from tubula.view._workspace import Workspace


class VedTool(LiveTool):
    title = "VED"
    hint = "Press Preview to denoise the box. A small box answers sooner."

    def __init__(self, workspace: Workspace, box: BoxControls) -> None:
        super().__init__(workspace)
        self._box = box
        self._time = Slider("Time", self.update)
        self._time.reset(0.01, 1, 0.12, decimals=2)
        self._dark = check_box("Dark vessels", self.refresh)
        self._original = check_box("Show the original", self._compare)
        self.form.addRow("Time", self._time.widget)
        self.form.addRow(row(self._dark, self._original))
        self.form.addRow(row(button("Preview", self.update), button("Save…", lambda: self.save_image("ved"))))
        self.form.addRow(self.status.widget)

    def scan_changed(self) -> None:
        super().scan_changed()
        if scan := self.workspace.scan:
            self._dark.setChecked(scan.layer.rgb)
            # For voxels h wide, h² / 8 is a good start, and h² blurs thin vessels.
            longest = (scan.grid.scale.min() / np.linalg.norm(scan.frame.matrix[0])) ** 2
            decimals = max(0, 2 - math.floor(math.log10(longest)))
            self._time.reset(longest / 100, longest, longest / 8, decimals)

    def _compare(self) -> None:
        if (layer := self.slot.layer) is not None:
            layer.visible = not self._original.isChecked()

    def compute(self, scan: Scan) -> None:
        box, computing = self.workspace.box, self.workspace.computing
        time, dark = self._time.value, self._dark.isChecked()

        def diffuse(progress: Progress) -> tubula.Image:
            return tubula.ved(scan.part(box), diffusion_time=time, dark=dark, **computing(progress))

        def show(image: tubula.Image) -> None:
            self.image = image
            new = self.slot.layer is None
            layer = self.slot.show(grey_layer(image, scan.frame, "VED"))
            if new:
                self.workspace.lay_over_scan(layer, above=self._box.layers)
            self._original.setChecked(False)
            self.status.say(f"A diffusion time of {time:g} {image.units}², in {image.info['steps']} steps")

        self.runner.start(diffuse, show)
