"""Small widgets. Each gets an accessible name, by which screen readers and the tests find it."""

from collections.abc import Callable, Iterable
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QSlider,
    QVBoxLayout,
    QWidget,
)

import tubula

Widget = Any
Action = Callable[[], object]


def figure(value: float) -> str:
    """Two decimals, or more for a capillary that is measured in mm."""
    return f"{value:.2f}" if value >= 0.1 else f"{value:.3g}"


def branch_count(graph: tubula.Graph) -> str:
    return "1 branch" if len(graph.branches) == 1 else f"{len(graph.branches)} branches"


def named(widget: Widget, name: str) -> Widget:
    widget.setAccessibleName(name)
    return widget


def row(*widgets: Widget) -> Widget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def form(widget: Widget) -> Any:
    layout = QFormLayout(widget)
    layout.setContentsMargins(4, 6, 4, 4)
    return layout


def button(text: str, action: Action, *, checkable: bool = False) -> Widget:
    widget = named(QPushButton(text), text)
    widget.setCheckable(checkable)
    (widget.toggled if checkable else widget.clicked).connect(lambda *_: action())
    return widget


def check_box(text: str, changed: Action = lambda: None) -> Widget:
    widget = named(QCheckBox(text), text)
    widget.toggled.connect(lambda *_: changed())
    return widget


def choice(name: str, items: Iterable[str], changed: Action = lambda: None) -> Widget:
    widget = named(QComboBox(), name)
    widget.addItems(list(items))
    # A long layer name must not widen the panel.
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.currentIndexChanged.connect(lambda *_: changed())
    return widget


def number(name: str, low: float, high: float, value: float, changed: Action) -> Widget:
    widget = named(QDoubleSpinBox(), name)
    widget.setDecimals(0)
    widget.setRange(low, high)
    widget.setValue(value)
    widget.setKeyboardTracking(False)
    widget.valueChanged.connect(lambda *_: changed())
    return widget


def plain_label(name: str, text: str = "") -> Widget:
    """Qt would take a file name that looks like HTML for HTML."""
    widget = named(QLabel(text), name)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(True)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    widget.setMinimumWidth(1)
    return widget


class Slider:
    """A slider over the multiples of a step, with a field that shows the number and takes one."""

    def __init__(self, name: str, changed: Action) -> None:
        self._changed = changed
        self._step = 1.0
        self._slider = named(QSlider(Qt.Orientation.Horizontal), name)
        self._field = number(f"{name} value", 0, 1, 0, self._typed)
        self._field.setFixedWidth(96)
        self._slider.valueChanged.connect(lambda steps: self._field.setValue(steps * self._step))
        self.widget = row(self._slider, self._field)

    @property
    def value(self) -> float:
        return float(self._field.value())

    def reset(self, low: float, high: float, value: float, decimals: int) -> None:
        """Sets everything without reporting a change."""
        self._step = 10.0**-decimals
        for widget in (self._slider, self._field):
            widget.blockSignals(True)
        self._field.setDecimals(decimals)
        self._field.setRange(low, high)
        self._field.setSingleStep(self._step)
        self._field.setValue(value)
        self._slider.setRange(round(low / self._step), round(high / self._step))
        self._slider.setValue(round(value / self._step))
        for widget in (self._slider, self._field):
            widget.blockSignals(False)

    def _typed(self) -> None:
        self._slider.setValue(round(self.value / self._step))
        self._changed()


class Status:
    """What a tool is doing, found, or failed at."""

    def __init__(self) -> None:
        self._text = plain_label("Status")
        self._bar = QProgressBar()
        self.stop = named(QPushButton("Stop"), "Stop")
        self._working = row(self._bar, self.stop)
        self.widget = QWidget()
        layout = QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._working)
        layout.addWidget(self._text)
        # Otherwise all below would jump at each move of a slider.
        policy = self._working.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._working.setSizePolicy(policy)
        self._working.hide()

    def say(self, text: str, warnings: Iterable[str] = ()) -> None:
        self._text.setStyleSheet("")
        self._text.setText("\n".join([text, *(f"Warning: {warning}" for warning in warnings)]))

    def fail(self, text: str) -> None:
        self._text.setStyleSheet("color: #f0604d")
        self._text.setText(f"Error: {text}")

    def show_progress(self, stage: str, fraction: float) -> None:
        self._bar.setValue(round(100 * fraction))
        self._bar.setFormat(stage or "working")
        self._working.show()

    def hide_progress(self) -> None:
        self._working.hide()
