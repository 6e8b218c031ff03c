"""One napari window on an X server of its own, and scans whose vessels are known."""

import gc
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tubula

from . import fork


@pytest.fixture(scope="session")
def display(tmp_path_factory):
    if importlib.util.find_spec("napari") is None or shutil.which("Xvfb") is None:
        pytest.skip("needs Xvfb, and the packages of requirements/view.txt")
    # Qt ends its process when it loses the server, so the server ends by itself after its last client.
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-terminate", "-nolisten", "tcp", "-screen", "0", "1500x1000x24"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    home = tmp_path_factory.mktemp("settings")
    os.environ.update(
        DISPLAY=f":{server.stdout.readline().strip()}",
        QT_QPA_PLATFORM="xcb",
        LIBGL_ALWAYS_SOFTWARE="1",
        NAPARI_CONFIG=str(home / "settings.yaml"),
        XDG_CACHE_HOME=str(home),
    )
    try:
        from napari.qt import get_qapp

        return get_qapp()
    except BaseException:
        server.terminate()
        raise


@pytest.fixture(scope="session")
def viewer(display):
    import napari
    import npe2

    # A build folder has no entry point.
    plugins = npe2.PluginManager.instance()
    if "tubula" not in plugins:
        plugins.register(npe2.PluginManifest.from_file(Path(tubula.__file__).parent / "view/napari.yaml"))
    window = napari.Viewer()
    # Drawing without a GPU is most of these tests' time.
    for dock in (window.window._qt_viewer.dockLayerControls, window.window._qt_viewer.dockLayerList):
        dock.hide()
    window.window.resize(680, 620)
    gc.freeze()  # napari collects garbage whenever a layer goes.
    yield window
    gc.unfreeze()
    window.close()


@pytest.fixture
def user(viewer, tmp_path, monkeypatch):
    """A user in front of an empty viewer and a new panel. No exception may escape into Qt's event loop."""
    from .user import User

    monkeypatch.chdir(tmp_path)
    escaped = []
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: escaped.append(error))
    user = User(viewer, monkeypatch)
    yield user
    user.leave()
    if escaped:
        raise escaped[0]


@pytest.fixture(scope="session")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "fork.nrrd"
    tubula.write(fork.scan(fork.OBLIQUE), path)
    return path


@pytest.fixture(scope="session")
def data():
    checkout = Path(__file__).resolve().parents[2]
    folder = Path(os.environ.get("TUBULA_DATA", checkout.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("needs the real test data; set TUBULA_DATA")
    return folder
