"""The table of branches, tied to the picture both ways."""

from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QItemSelectionModel, QSortFilterProxyModel, Qt
from qtpy.QtWidgets import QHeaderView, QTableView

from tubula.view._controls import button, figure, named
from tubula.view._layers import Result, Slot, line_layer
from tubula.view._workspace import Workspace, click

# The attribute of a branch, and its heading, in which {} is the unit.
_COLUMNS = (
    ("id", "Id"),
    ("length", "Length\n{}"),
    ("mean_diameter", "Diameter\n{}"),
    ("tortuosity", "Tortuosity"),
    ("name", "Name"),
    ("generation", "Gen."),
)
_NAME_COLUMN = 4
_PICK_PIXELS = 12


class _Branches(QAbstractTableModel):  # type: ignore[misc]
    """A model makes no widget per cell, which matters for trees of many thousand branches."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self._rows: list[list[Any]] = []
        self._units = ""

    def fill(self, result: Result | None) -> None:
        self.beginResetModel()
        branches = result.analysis.branches if result else ()
        self._rows = [[getattr(branch, name) for name, _ in _COLUMNS] for branch in branches]
        self._units = result.analysis.units if result else ""
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self._rows)

    def columnCount(self, parent: Any = None) -> int:
        return len(_COLUMNS)

    def headerData(self, section: int, orientation: Any, role: Any = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return _COLUMNS[section][1].format(self._units)
        return None

    def data(self, index: Any, role: Any = Qt.ItemDataRole.DisplayRole) -> Any:
        value = self._rows[index.row()][index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return "" if value is None else figure(value) if isinstance(value, float) else str(value)
        if role == Qt.ItemDataRole.UserRole:  # Sorts.
            if index.column() == _NAME_COLUMN:
                return value or ""
            return -1.0 if value is None else float(value)
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None


class BranchTable:
    def __init__(self, workspace: Workspace) -> None:
        self.result: Result | None = None
        self._viewer = workspace.viewer
        self._slot = Slot(workspace.viewer)
        self._following = True
        self.widget = view = named(QTableView(), "Branches")
        self._model = _Branches(view)
        self._sorted = QSortFilterProxyModel(view)
        self._sorted.setSourceModel(self._model)
        self._sorted.setSortRole(Qt.ItemDataRole.UserRole)
        view.setModel(self._sorted)
        view.setSortingEnabled(True)
        view.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 6)
        view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for narrow in (0, len(_COLUMNS) - 1):
            view.horizontalHeader().setSectionResizeMode(narrow, QHeaderView.ResizeMode.Fixed)
            view.setColumnWidth(narrow, view.fontMetrics().horizontalAdvance("000000"))
        view.selectionModel().selectionChanged.connect(lambda *_: self._selected())
        self.toggle = button("Click branches", lambda: None, checkable=True)
        workspace.lend_mouse(self.toggle, click(self._pick))
        view.setColumnHidden(_NAME_COLUMN, True)

    def show(self, result: Result | None) -> None:
        self.result = result
        self._slot.clear()
        self._model.fill(result)
        has_names = result is not None and any(branch.name for branch in result.analysis.branches)
        self.widget.setColumnHidden(_NAME_COLUMN, not has_names)

    @property
    def picked(self) -> list[int]:
        """The ids of the selected branches."""
        return [
            int(row.data(Qt.ItemDataRole.UserRole)) for row in self.widget.selectionModel().selectedRows()
        ]

    def _selected(self) -> None:
        ids = self.picked
        if self.result is None or not ids:
            self._slot.clear()
            return
        layer = line_layer(self.result, "Picked", "yellow", ids)
        self._slot.show(layer)
        segments = layer[0]
        if self._following and len(ids) == 1 and len(segments) > 0:
            self._go_to(self.result.grid.to_world(segments[len(segments) // 2, 0].round()))

    def _go_to(self, position: Any) -> None:
        dims = self._viewer.dims
        axes = range(dims.ndim - len(position), dims.ndim)
        dims.set_point(axes, position.tolist())
        camera, spot = self._viewer.scene.camera, np.array([dims.point[axis] for axis in dims.displayed])
        reach = 0.45 * np.array(self._viewer.canvas.size) / camera.zoom
        if dims.ndisplay == 2 and np.any(np.abs(spot - camera.center[1:]) > reach):
            camera.center = spot.tolist()

    def segment_at(self, event: Any) -> int | None:
        """The piece of a centerline that is drawn nearest to the pointer, if any is near."""
        result = self.result
        if result is None or len(result.segments) == 0:
            return None
        count = len(result.grid.shape)
        offsets = result.grid.to_world(result.segments[:, 0] + result.segments[:, 1] / 2)
        offsets -= event.position[-count:]
        if len(event.dims_displayed) == 3:
            direction = np.asarray(event.view_direction)[-count:]
            offsets -= np.outer(offsets @ direction, direction)
        distances = np.linalg.norm(offsets, axis=1)
        nearest = int(distances.argmin())
        reach = max(_PICK_PIXELS / self._viewer.scene.camera.zoom, 2 * result.grid.scale.max())
        return nearest if distances[nearest] <= reach else None

    def _pick(self, event: Any) -> None:
        segment = self.segment_at(event)
        flags = QItemSelectionModel.SelectionFlag
        adding = "Shift" in event.modifiers or "Control" in event.modifiers
        if self.result is None or segment is None:
            if not adding:
                self.widget.clearSelection()
            return
        index = self._sorted.mapFromSource(self._model.index(int(self.result.branch_ids[segment]), 0))
        self._following = False  # The branch is in view already.
        self.widget.selectionModel().select(
            index, (flags.Toggle if adding else flags.ClearAndSelect) | flags.Rows
        )
        self._following = True
        self.widget.scrollTo(index)
