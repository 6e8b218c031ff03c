"""What the tabs of the panel have in common."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

import tubula
from tubula.view._controls import Status, form
from tubula.view._jobs import Runner
from tubula.view._layers import Slot
from tubula.view._scan import Scan
from tubula.view._workspace import Workspace


class Tool:
    title = ""
    hint = ""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.widget = QWidget()
        self.form = form(self.widget)
        self.status = Status()
        self.status.say(self.hint)
        self.runner = Runner(self.status)
        # Saving has its own, so that new work does not cancel it.
        self.saver = Runner(self.status)
        self.status.stop.clicked.connect(lambda *_: self._stop())
        workspace.on_close.append(self.runner.cancel)

    def _stop(self) -> None:
        if self.runner.wanted:
            self.runner.cancel()
            self.status.say("Stopped.")

    def save(self, path: Path, write: Callable[[], object]) -> None:
        self.saver.start(lambda _: write(), lambda _: self.status.say(f"Saved {path}"), overtake=False)


class LiveTool(Tool):
    """Once it has been used, its layer follows the controls and the box."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.slot = Slot(workspace.viewer)
        self.image: tubula.Image | None = None  # The result on show, if it is an image.
        workspace.on_scan.append(self.scan_changed)
        workspace.on_box.append(self.refresh)

    def compute(self, scan: Scan) -> None:
        raise NotImplementedError

    def update(self) -> None:
        if scan := self.workspace.scan:
            self.compute(scan)
        else:
            self.status.fail("open a scan first")

    def restart(self) -> None:
        """For a change after which a job under way is of no interest."""
        self.runner.cancel()
        self.update()

    def refresh(self) -> None:
        """The same, if the tool is in use."""
        if self.slot.layer is not None or self.runner.wanted:
            self.restart()

    def clear(self) -> None:
        self.runner.cancel()
        self.slot.clear()
        self.image = None
        self.status.say(self.hint)

    def scan_changed(self) -> None:
        self.clear()

    def save_image(self, name: str) -> None:
        image = self.image
        if image is None or self.slot.layer is None:
            self.status.fail("there is nothing to save yet")
            return
        ending = ".nii.gz" if image.dimension == 3 else ".tif"
        path, _ = QFileDialog.getSaveFileName(self.widget, "Save", name + ending)
        if path:  # The dialog has asked about overwriting.
            self.save(Path(path), lambda: tubula.write(image, path))
