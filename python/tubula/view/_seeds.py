"""The points that the user clicks."""

from typing import Any

import numpy as np

from tubula.view._controls import Action, button, row
from tubula.view._frame import Floats
from tubula.view._layers import Slot, placement
from tubula.view._scan import Box, Scan
from tubula.view._workspace import Workspace, click


class Seeds:
    """They are a points layer, so napari's own tools move and delete them."""

    def __init__(self, workspace: Workspace) -> None:
        self.on_change: list[Action] = []
        self._workspace = workspace
        self._slot = Slot(workspace.viewer)
        self._unwatch: Action | None = None
        self.toggle = button("Click seeds", lambda: None, checkable=True)
        self.widget = row(self.toggle, button("Undo", self._undo), button("Clear", self._slot.clear))
        workspace.lend_mouse(self.toggle, click(self._add))
        workspace.on_scan.append(self._slot.clear)
        workspace.on_layers.append(self._layers_changed)

    def in_box(self) -> tuple[list[list[float]], int]:
        """The seeds inside the box, in the patient frame, and how many lie outside."""
        scan, layer = self._workspace.scan, self._slot.layer
        if scan is None or layer is None:
            return [], 0
        voxels = np.round(layer.data)
        inside = _inside(voxels, self._workspace.box)
        return scan.frame.to_patient(scan.grid.to_world(voxels[inside])).tolist(), int((~inside).sum())

    def bring_to_front(self) -> None:
        layers, layer = self._workspace.viewer.layers, self._slot.layer
        if layer is not None and layers[-1] is not layer:
            layers.move(layers.index(layer), len(layers))

    def _changed(self) -> None:
        for action in self.on_change:
            action()

    def _layers_changed(self) -> None:
        if self._unwatch and self._slot.layer is None:
            self._unwatch()
            self._unwatch = None
            self._changed()

    def _undo(self) -> None:
        if (layer := self._slot.layer) is not None:
            layer.data = layer.data[:-1]

    def _add(self, event: Any) -> None:
        scan, box = self._workspace.scan, self._workspace.box
        if scan is None:
            return
        voxel: Floats | None = scan.grid.to_index(event.position[-scan.dimension :]).round()
        if len(event.dims_displayed) == 3 and scan.dimension == 3:
            voxel = _brightest_on_ray(scan, box, event.position[-3:], event.view_direction[-3:])
        if voxel is None or not _inside(voxel, scan.whole):
            return
        layer = self._slot.layer
        if layer is None:
            self._layers_changed()
            options = {
                "name": "Seeds",
                "size": max(2, max(scan.grid.shape) / 80),
                "face_color": "yellow",
                "blending": "translucent_no_depth",
            }
            layer = self._slot.show((voxel[None], options | placement(scan.frame, scan.grid), "points"))
            self._unwatch = self._workspace.listen(layer.events.data, self._changed)
            self._changed()
        else:
            layer.data = np.vstack([layer.data, voxel])


def _inside(voxels: Floats, box: Box) -> Any:
    return np.all((voxels >= [part.start for part in box]) & (voxels < [part.stop for part in box]), axis=-1)


def _brightest_on_ray(scan: Scan, box: Box, position: Any, direction: Any) -> Floats | None:
    """The voxel that the maximum-intensity projection shows under the pointer."""
    start = scan.grid.to_index(position)
    step = np.asarray(direction) / scan.grid.scale
    step /= np.linalg.norm(step)
    shape = np.array(scan.grid.shape)
    middle, reach = (shape / 2 - start) @ step, np.linalg.norm(shape) / 2 + 1
    voxels: Floats = (start + np.arange(middle - reach, middle + reach, 0.5)[:, None] * step).round()
    voxels = voxels[_inside(voxels, box)]
    if len(voxels) == 0:
        return None
    data = scan.layer.data
    # Lazy arrays, such as Dask's and Zarr's, look up single voxels through `vindex`.
    found = getattr(data, "vindex", data)[tuple(voxels.astype(int).T)]
    values = np.nan_to_num(np.asarray(found, float), nan=-np.inf).reshape(len(voxels), -1).sum(axis=1)
    # Of a flat top, the middle is the furthest from the vessel's wall.
    brightest = np.flatnonzero(values == values.max())
    return np.array(voxels[brightest[len(brightest) // 2]])
