"""What the tools share: the scan, the box, the seeds and the mouse."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from napari.experimental import link_layers
from qtpy.QtCore import QTimer

import tubula
from tubula.view._controls import Action, Widget
from tubula.view._layers import Layer, Viewer
from tubula.view._scan import Box, Scan

Gesture = Callable[[Any], Iterator[None]]  # Takes napari's mouse event, and yields for each later one.

_CLICK_PIXELS = 4


def click(action: Callable[[Any], None]) -> Gesture:
    """A press and release in one place. Dragging is left to the camera."""

    def gesture(event: Any) -> Iterator[None]:
        x, y = event.pos
        dragged = False
        yield
        while event.type == "mouse_move":
            dragged = dragged or abs(event.pos[0] - x) + abs(event.pos[1] - y) > _CLICK_PIXELS
            yield
        if not dragged:
            action(event)

    return gesture


class Workspace:
    def __init__(self, viewer: Viewer, owner: Widget, compute: tubula.Shared) -> None:
        self.viewer = viewer
        self.compute = compute  # The keywords `device`, `threads` and `max_memory` of the stages.
        self.scan: Scan | None = None
        self.box: Box = ()
        self.on_scan: list[Action] = []
        self.on_box: list[Action] = []
        self.on_layers: list[Action] = []
        self.on_close: list[Action] = []
        self._owner = owner
        self._closed = False
        self._gestures: dict[Widget, tuple[Gesture, bool]] = {}

        viewer.mouse_drag_callbacks.append(self._on_press)
        self.on_close.append(lambda: viewer.mouse_drag_callbacks.remove(self._on_press))
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            self.listen(event, self.layers_changed)

    def computing(self, progress: Callable[[str, float], None]) -> tubula.Shared:
        return self.compute | {"progress": progress}

    def listen(self, event: Any, action: Action) -> Action:
        """Calls `action` soon after each event, as layers must not change while napari changes them.

        Returns what ends this.
        """
        timer = QTimer(self._owner)
        timer.setSingleShot(True)
        timer.timeout.connect(lambda: None if self._closed else action())

        def schedule(_: Any) -> None:
            timer.start(0)

        def forget() -> None:
            event.disconnect(schedule)
            self.on_close.remove(forget)

        event.connect(schedule)
        self.on_close.append(forget)
        return forget

    def set_scan(self, scan: Scan | None) -> None:
        self.scan = scan
        self.box = scan.whole if scan else ()
        for action in self.on_scan:
            action()

    def set_box(self, box: Box) -> None:
        if box != self.box:
            self.box = box
            for action in self.on_box:
                action()

    def lay_over_scan(self, layer: Layer, *, above: Sequence[Layer] = ()) -> None:
        """Puts a new image layer just above the scan and `above`, and shows it as the scan is shown."""
        if self.scan is None:
            return
        layers, scan = self.viewer.layers, self.scan.layer
        layers.move(layers.index(layer), max(layers.index(below) for below in (scan, *above)) + 1)
        if not scan.rgb:
            layer.contrast_limits_range = scan.contrast_limits_range
            link_layers([scan, layer], ("contrast_limits", "gamma", "colormap"))

    def lend_mouse(self, toggle: Widget, gesture: Gesture, *, drags: bool = False) -> None:
        """While the button is down, the left mouse button makes the gesture. One button is down at most."""
        self._gestures[toggle] = gesture, drags
        toggle.toggled.connect(lambda down: self._toggled(toggle, down))

    def close(self) -> None:
        """Leaves the viewer alone from now on. It touches no widget, as they may be gone."""
        self._closed = True
        actions = list(self.on_close)
        for action in actions:
            action()
        self.on_close.clear()

    def layers_changed(self) -> None:
        for action in self.on_layers:
            action()

    def _toggled(self, toggle: Widget, down: bool) -> None:
        if not down:
            return
        for other in self._gestures:
            if other is not toggle:
                other.setChecked(False)
        active = self.viewer.layers.selection.active
        if active is not None:
            active.mode = "pan_zoom"

    def _on_press(self, _: Viewer, event: Any) -> Iterator[None]:
        active = self.viewer.layers.selection.active
        if event.button != 1 or (active is not None and active.mode != "pan_zoom"):
            return
        for toggle, (gesture, drags) in self._gestures.items():
            if toggle.isChecked():
                camera = self.viewer.scene.camera
                camera.mouse_pan = not drags
                try:
                    yield from gesture(event)
                finally:
                    camera.mouse_pan = True
                return
