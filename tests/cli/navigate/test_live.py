"""--live, on a pipe and a loopback stream that the test feeds frame by frame."""

import io
import os
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="no ffmpeg")
TRACK = ("track", "-o", "motion.csv")
HEADER = b"YUV4MPEG2 W96 H96 F25:1 Ip A1:1 Cmono\n"
WHOLE = ("--crop", "0,0,96,96")


@pytest.fixture
def frames(tubula):
    tubula("phantom", "bronchoscopy", "-o", "film", "--frames", 60, "--size", 96)
    paths = sorted(Path("film/frames").iterdir())
    return [b"FRAME\n" + Image.open(path).convert("L").tobytes() for path in paths]


def numbers_in(text):
    return list(np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1, ndmin=2)[:, 0])


def test_a_stream_prints_rows_as_they_come_and_ends_on_ctrl_c(tubula, frames):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        run = tubula.start(
            *TRACK,
            f"tcp://127.0.0.1:{server.getsockname()[1]}",
            "--live",
            *WHOLE,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        with server.accept()[0] as link:
            link.sendall(HEADER + b"".join(frames[:20]))
            printed = run.stdout.readline() + run.stdout.readline()
            link.sendall(b"".join(frames[20:]))
            while numbers_in(printed)[-1] < 30:
                printed += run.stdout.readline()
            run.send_signal(signal.SIGINT)
            printed += run.stdout.read()
            assert run.wait(60) == 0
    assert Path("motion.csv").read_text() == printed
    rows = np.loadtxt("motion.csv", delimiter=",", skiprows=1)
    assert rows[:, 1] == pytest.approx(rows[:, 0] / 25)
    assert (np.diff(rows[:, 0]) > 0).all()


def test_a_pipe_loses_no_frame_without_live(tubula, frames):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[HEADER + b"".join(frames)], daemon=True).start()
    assert tubula(*TRACK, "pipe")["frames"] == len(frames)


def test_only_a_live_video_may_be_an_address(tubula):
    with socket.create_server(("127.0.0.1", 0)) as server:
        tubula.fails(3, *TRACK, f"tcp://127.0.0.1:{server.getsockname()[1]}")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "leave out --live" in tubula.fails(2, *TRACK, ".", "--live")
