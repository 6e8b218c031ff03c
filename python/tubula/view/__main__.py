"""What `tubula view` starts. The exit status is as for the other commands."""

import argparse
import os
import sys
import warnings
from typing import Any

import numpy as np

import tubula
from tubula._errors import complain, exit_status_of
from tubula.view._arguments import parse_arguments, parse_spacing

_INSTEAD = "Without a screen, use `tubula render`, or the report.html that `tubula analyze` writes"


def _require_viewer() -> None:
    try:
        import napari  # noqa: F401
        import qtpy.QtWidgets  # noqa: F401
    except ImportError as error:
        advice = "pip install 'tubula[view]'"
        if "cannot open shared object" in str(error):
            advice = "the system packages that docs/tools.md names"
        raise tubula.ResourceError(
            f"the viewer needs napari and Qt ({error}); install them: {advice}"
        ) from None


def _require_display() -> None:
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(os.environ.get(name) for name in screens):
        raise tubula.ResourceError(f"there is no display for the viewer; over SSH, use ssh -X. {_INSTEAD}")


def _start_qt() -> None:
    """Qt aborts if it cannot reach the display, and napari draws nothing without OpenGL."""
    from napari.qt import get_qapp
    from qtpy.QtCore import QtMsgType, qInstallMessageHandler
    from qtpy.QtGui import QOpenGLContext

    def on_message(kind: Any, _: Any, text: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            complain(
                f"Qt cannot open a window on the display {os.environ.get('DISPLAY', '')}; check that it runs,"
                f" and install the system packages that docs/tools.md names. {_INSTEAD}"
            )
            os._exit(4)

    earlier = qInstallMessageHandler(on_message)
    get_qapp()
    drawable = QOpenGLContext().create()
    qInstallMessageHandler(earlier)
    if not drawable:
        raise tubula.ResourceError(f"the display has no OpenGL; install Mesa or the GPU's driver. {_INSTEAD}")


def _view(arguments: argparse.Namespace) -> None:
    spacing = None if arguments.spacing is None else parse_spacing(arguments.spacing)
    reading = {"series": arguments.series, "frame": arguments.frame, "spacing": spacing}
    compute = tubula.Shared(
        device=arguments.device, threads=arguments.threads, max_memory=arguments.max_memory
    )
    # A trial on a few pixels refuses wrong options now, and not at the first click.
    tubula.thin(tubula.Image(np.zeros((4, 4), np.uint8)), **compute)
    _require_viewer()
    _require_display()

    from tubula.view._reader import open_path

    with warnings.catch_warnings(action="ignore", category=tubula.TubulaWarning):  # The panel shows them.
        opened = [open_path(path, reading) for path in arguments.paths]
    _start_qt()

    import napari
    from napari.qt import get_qapp

    from tubula.view._panel import Panel

    viewer = napari.Viewer(title="Tubula")
    viewer.canvas.overlays.scale_bar.visible = True
    panel = Panel(viewer, compute)
    viewer.window.add_dock_widget(panel, name="Vessels (Tubula)")
    get_qapp().processEvents()  # A scan is fitted to the room that the panel leaves.
    while opened:
        panel.show_opened(opened.pop(0))
    napari.run()


def main(arguments: list[str] | None = None) -> int:
    return exit_status_of(lambda: _view(parse_arguments(arguments)))


if __name__ == "__main__":
    sys.exit(main())
