"""The tab for region growing."""

import math

import tubula
from tubula.view._controls import Slider, button, choice, figure
from tubula.view._jobs import Progress
from tubula.view._layers import LayerData, mask_layer
from tubula.view._scan import Scan
from tubula.view._seeds import Seeds
from tubula.view._tool import LiveTool
from tubula.view._workspace import Workspace

# Each rule's k: the least, the greatest, the default, and its decimals.
_RULES = {"adaptive": (0.01, 0.99, 0.5, 2), "classic": (0.001, 0.3, 0.05, 3)}


class GrowTool(LiveTool):
    title = "Grow"
    hint = "Press Click seeds, then click in a vessel, in a slice or in 3D."

    def __init__(self, workspace: Workspace, seeds: Seeds) -> None:
        super().__init__(workspace)
        self._seeds = seeds
        self._rule = choice("Rule", _RULES, self._rule_changed)
        self._k = Slider("k", self.update)
        self._k.reset(*_RULES["adaptive"])
        self.form.addRow("Seeds", seeds.widget)
        self.form.addRow("Rule", self._rule)
        self.form.addRow("k", self._k.widget)
        self.form.addRow(button("Save region…", lambda: self.save_image("region")))
        self.form.addRow(self.status.widget)
        seeds.on_change.append(self._seeds_changed)

    def _rule_changed(self) -> None:
        self._k.reset(*_RULES[self._rule.currentText()])
        self.restart()

    def _seeds_changed(self) -> None:
        if self.workspace.scan:
            self.restart()

    def refresh(self) -> None:
        self.restart()

    def compute(self, scan: Scan) -> None:
        seeds, outside = self._seeds.in_box()
        notes = [f"seeds outside the box are left out: {outside}"] if outside else []
        if not seeds:
            self.clear()
            self.status.say(self.hint, notes)
            return
        box, computing = self.workspace.box, self.workspace.computing
        rule, k = self._rule.currentText(), self._k.value

        def grow(progress: Progress) -> tuple[tubula.Image, LayerData]:
            mask = tubula.grow(scan.part(box), seeds=seeds, rule=rule, k=k, **computing(progress))
            return mask, mask_layer(mask, scan.frame, "Region", "orange", 0.6)

        def show(grown: tuple[tubula.Image, LayerData]) -> None:
            self.image, layer = grown
            self.slot.show(layer)
            self._seeds.bring_to_front()
            self.status.say(_describe(self.image), [*notes, *self.image.info["warnings"]])

        self.runner.start(grow, show, overtake=False)


def _describe(region: tubula.Image) -> str:
    count = region.info["voxels"]
    things, power = ("voxels", "³") if region.dimension == 3 else ("pixels", "²")
    return f"{count} {things}, {figure(count * math.prod(region.spacing))} {region.units}{power}"
