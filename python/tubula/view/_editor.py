"""The controls that correct the result in the table, with undo."""

from collections import deque
from typing import Any

import numpy as np
from qtpy.QtWidgets import QLineEdit

import tubula
from tubula.view._branch_table import BranchTable
from tubula.view._controls import button, named, row
from tubula.view._jobs import Progress
from tubula.view._layers import MASK_OF, RESULT, Layer, Result, Slot, lay_out, placement
from tubula.view._tool import Tool
from tubula.view._workspace import click

_HISTORY = "tubula.history"  # In the metadata of a layer of centerlines.
_MOST_UNDOS = 20  # Each may hold a mask.


class Editor:
    """Edits that take branches use the picked ones, and those that take points the marked ones."""

    def __init__(self, tool: Tool, table: BranchTable) -> None:
        self._tool, self._table = tool, table
        self._viewer = tool.workspace.viewer
        self._marks = Slot(self._viewer)
        self._name = named(QLineEdit(), "Name")
        self._name.setPlaceholderText("Name, then Enter")
        self._name.returnPressed.connect(self._rename)
        self.toggle = button("Mark", self.forget_marks, checkable=True)
        tool.workspace.lend_mouse(self.toggle, click(self._mark))
        self.rows = (
            row(
                button("Delete", lambda: self._edit_picked(delete=table.picked)),
                button("Join", self._join),
                self._name,
                button("Undo", self._undo),
            ),
            row(
                self.toggle,
                button("Split", lambda: self._edit_at_marks("split")),
                button("Root", lambda: self._edit_at_marks("roots")),
                button("Path", lambda: self._edit_at_marks("path")),
                button("Subtree", lambda: self._edit_at_marks("subtree")),
            ),
        )

    def forget_marks(self) -> None:
        self._marks.clear()

    def _mark(self, event: Any) -> None:
        result, segment = self._table.result, self._table.segment_at(event)
        if result is None or segment is None:
            return
        start, step = result.segments[segment]
        earlier = [] if self._marks.layer is None else self._marks.layer.data
        options = {"name": "Marks", "face_color": "magenta", "size": max(2, max(result.grid.shape) / 100)}
        marks = np.array([*earlier, start + step / 2])
        self._marks.show((marks, options | placement(result.frame, result.grid), "points"))

    def _edit_at_marks(self, keyword: str) -> None:
        result, marks = self._table.result, self._marks.layer
        if result is None or marks is None or len(marks.data) == 0:
            self._tool.status.fail("press Mark, and click on a centerline first")
        else:
            self._start(result, {keyword: result.frame.to_patient(result.grid.to_world(marks.data))})

    def _edit_picked(self, **edits: Any) -> None:
        if self._table.result is None or not self._table.picked:
            self._tool.status.fail("pick a branch first, in the table or with Click branches")
        else:
            self._start(self._table.result, edits)

    def _join(self) -> None:
        if len(self._table.picked) == 2:
            self._edit_picked(join=self._table.picked)
        else:
            self._tool.status.fail("pick the two branches to join; Ctrl adds to the choice")

    def _rename(self) -> None:
        self._edit_picked(names=dict.fromkeys(self._table.picked, self._name.text().strip()))

    def _start(self, result: Result, edits: dict[str, Any]) -> None:
        computing = self._tool.workspace.computing

        def edit(progress: Progress) -> Result:
            options: dict[str, Any] = {**edits, **computing(progress)}
            return lay_out(tubula.edit(result.analysis, **options), result.frame, result.grid)

        def show(edited: Result) -> None:
            for lines in self._layers(RESULT, result):
                lines.metadata.setdefault(_HISTORY, deque(maxlen=_MOST_UNDOS)).append(result)
            self._replace(result, edited)

        self._tool.runner.start(edit, show)

    def _undo(self) -> None:
        self._tool.runner.cancel()
        result = self._table.result
        histories = [lines.metadata.get(_HISTORY) for lines in self._layers(RESULT, result)]
        if result is None or not histories or not histories[-1]:
            self._tool.status.fail("there is nothing to undo")
        else:
            self._replace(result, histories[-1].pop())

    def _layers(self, key: str, result: Result | None) -> list[Layer]:
        return [layer for layer in self._viewer.layers if layer.metadata.get(key, False) is result]

    def _replace(self, old: Result, new: Result) -> None:
        for lines in self._layers(RESULT, old):
            lines.data = new.segments
            lines.metadata[RESULT] = new
        for mask in self._layers(MASK_OF, old):
            mask.metadata[MASK_OF] = new
            mask.visible = hasattr(new.analysis, "mask") and mask.visible
            if hasattr(new.analysis, "mask"):
                mask.data = new.grid.shown(new.analysis.mask.array).copy()
        self._tool.workspace.layers_changed()
