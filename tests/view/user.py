"""Works the window as a person does: by mouse and keys, on widgets that are in view."""

import threading
import time

import numpy as np
from qtpy.QtCore import QEvent, QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog, QProgressBar, QWidget

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "tubula.view"]


class User:
    def __init__(self, viewer, monkeypatch):
        self.viewer = viewer
        self.layers = viewer.layers
        self._monkeypatch = monkeypatch
        self.open_panel()
        self.canvas = viewer.window._qt_viewer.canvas.native

    def open_panel(self):
        self.dock, self.panel = self.viewer.window.add_plugin_dock_widget("tubula", "Vessels")
        self.pause()

    def close_panel(self):
        self.viewer.window.remove_dock_widget(self.dock)
        self.dock = None
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def leave(self):
        if self.dock is not None:
            self.close_panel()
        self.layers.clear()
        self.viewer.dims.ndisplay = 2
        self.until(lambda: not workers())

    def pause(self):
        for _ in range(3):
            QApplication.processEvents()

    def until(self, done):
        deadline = time.monotonic() + 120
        self.pause()
        while not done():
            assert time.monotonic() < deadline, "the viewer hangs"
            time.sleep(0.005)
            self.pause()

    def wait(self):
        bars = self.panel.findChildren(QProgressBar)
        self.until(lambda: not workers() and all(bar.parent().isHidden() for bar in bars))

    def find(self, name):
        self.pause()
        [widget] = [
            w for w in self.panel.findChildren(QWidget) if w.accessibleName() == name and w.isVisible()
        ]
        return widget

    @property
    def status(self):
        self.wait()
        return self.find("Status").text()

    def tab(self, title):
        bar = self.find("Tools").tabBar()
        index = [bar.tabText(index) for index in range(bar.count())].index(title)
        QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(index).center())

    def press(self, name):
        widget = self.find(name)
        QTest.mouseClick(widget, LEFT, PLAIN, QPoint(8, widget.height() // 2))
        self.pause()

    def choose(self, name, text):
        box = self.find(name)
        assert box.findText(text) >= 0
        box.setCurrentIndex(box.findText(text))

    def type(self, name, text):
        field = self.find(name)
        field.selectAll()
        QTest.keyClicks(field, str(text))
        QTest.keyClick(field, Qt.Key.Key_Return)

    def slide(self, name, share):
        """Drags a slider's handle to a share of its length."""
        slider = self.find(name)
        now = (slider.value() - slider.minimum()) / (slider.maximum() - slider.minimum())
        ends = [QPoint(round(8 + at * (slider.width() - 16)), slider.height() // 2) for at in (now, share)]
        self.stroke(slider, *ends)

    def stroke(self, widget, start, end):
        QTest.mousePress(widget, LEFT, PLAIN, start)
        for step in (1, 2, 3):
            QTest.qWait(20)  # vispy drops moves that follow each other sooner.
            QTest.mouseMove(widget, start + (end - start) * (step / 3))
        QTest.mouseRelease(widget, LEFT, PLAIN, end)
        self.pause()

    def answer_dialog(self, name, path):
        """Presses a button, and picks a path in the dialog that opens."""
        for dialog in ("getOpenFileName", "getSaveFileName"):
            self._monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        self._monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        self.press(name)
        self.wait()

    def open(self, path):
        self.tab("Open")
        self.answer_dialog("Open folder…" if path.is_dir() else "Open file…", path)

    def pixel(self, world):
        """Where the canvas draws a point."""
        self.pause()
        scene = self.viewer.window._qt_viewer.canvas.view
        shown = np.asarray(world, float)[list(self.viewer.dims.displayed)][::-1]
        x, y, _, w = (scene.transform * scene.scene.transform).map(shown)
        return QPoint(round(x / w), round(y / w))

    def go_to(self, world):
        self.viewer.dims.point = tuple(world)

    def click(self, world, modifier=PLAIN):
        QTest.mouseClick(self.canvas, LEFT, modifier, self.pixel(world))
        self.pause()

    def drag(self, start, end):
        self.stroke(self.canvas, self.pixel(start), self.pixel(end))

    def shows(self, world, color):
        """Whether the canvas has that colour at a point, or beside it."""
        at = self.pixel(world)
        picture = self.viewer.screenshot(flash=False)
        around = picture[at.y() - 2 : at.y() + 3, at.x() - 2 : at.x() + 3, :3].astype(int)
        return np.abs(around - color).max(axis=-1).min() < 40
