"""How the commands that read a video deal with ffmpeg, devices and calibrations."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from conftest import Program

FFMPEG = shutil.which("ffmpeg")
needs_ffmpeg = pytest.mark.skipif(not FFMPEG, reason="no ffmpeg")
TRACK = ("track", "-o", "motion.csv")


def with_ffmpeg(script):
    """An environment in which a shell script stands in for ffmpeg."""
    Path("bin").mkdir()
    Path("bin/ffmpeg").write_text(f"#!/bin/sh\n{script}\n")
    Path("bin/ffmpeg").chmod(0o755)
    return {**os.environ, "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def test_without_ffmpeg_folders_work_and_files_say_what_to_install(tubula):
    tubula("phantom", "bronchoscopy", "-o", "film", "--frames", 2, "--size", 96)
    Path("exam.mp4").write_text("x")
    bare = {**os.environ, "PATH": "/nowhere"}
    assert "apt install ffmpeg" in tubula.fails(4, *TRACK, "exam.mp4", env=bare)
    assert "folder of frames" in tubula.fails(4, *TRACK, "film", "--overlay", "overlay.mp4", env=bare)
    assert tubula.run(*TRACK, "film", "--overlay", "overlay", env=bare).returncode == 0
    assert len(list(Path("overlay").iterdir())) == 2


def test_a_calibration_of_another_size_is_scaled_or_refused(tubula):
    tubula("phantom", "bronchoscopy", "-o", "film", "--frames", 2, "--size", 96)
    camera = {"width": 192, "height": 192, "fx": 100, "fy": 100, "cx": 96, "cy": 96, "distortion": [0] * 5}
    Path("wide.json").write_text(json.dumps({**camera, "width": 256}))
    Path("large.json").write_text(json.dumps(camera))
    message = tubula.fails(3, *TRACK, "film", "--camera", "wide.json")
    assert all(part in message for part in ("wide.json", "256x192", "96x96"))
    assert "scaled by 0.5" in tubula.run(*TRACK, "film", "--camera", "large.json").stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stalled_ffmpeg_ends_with_the_program(tubula, how):
    Path("exam.mp4").write_text("x")
    environment = with_ffmpeg("echo $$ > new; mv new child; exec sleep 100")
    run = tubula.start(
        *TRACK, "exam.mp4", env=environment, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    )
    wait_until(Path("child").exists)
    run.send_signal(how)
    assert run.wait(60) == -how
    wait_until(lambda: has_ended(int(Path("child").read_text())))
    assert sorted(path.name for path in Path().iterdir()) == ["bin", "child", "exam.mp4"]


@needs_ffmpeg
def test_a_capture_device_is_read_up_to_a_limit(tubula):
    # An endless test card takes the place of the device.
    swap = "for word; do shift; case $word in v4l2) word=lavfi;; /dev/null) word=testsrc=s=96x96;; esac; "
    environment = with_ffmpeg(swap + f'set -- "$@" "$word"; done; exec {FFMPEG} "$@"')
    assert "--max-frames" in tubula.fails(2, *TRACK, "/dev/null", env=environment)
    assert tubula.run(*TRACK, "/dev/null", "--max-frames", 3, env=environment).returncode == 0
    assert Path("motion.csv").read_text().splitlines()[-1].startswith("2,0.08")


@needs_ffmpeg
@pytest.mark.parametrize(("lacks", "has"), [("vsync", "fps_mode"), ("fps_mode", "vsync")])
def test_ffmpeg_may_know_either_timing_option(tubula: Program, lacks: str, has: str) -> None:
    assert FFMPEG
    card = [FFMPEG, "-nostdin", "-v", "error", "-f", "lavfi", "-i", "testsrc=s=96x96:d=0.12"]
    subprocess.run([*card, "exam.avi"], check=True)
    is_recent = (
        subprocess.run([*card, "-fps_mode", "passthrough", "-f", "null", "-"], check=False).returncode == 0
    )
    environment = with_ffmpeg(
        f"""for word; do shift; case $word in
          -{lacks}) echo "[error] Unrecognized option '{lacks}'." >&2; exit 1;;
          -{has}) word={"-fps_mode" if is_recent else "-vsync"};;
        esac; set -- "$@" "$word"; done; exec {FFMPEG} "$@" """
    )
    done = tubula.run(*TRACK, "exam.avi", "--json", env=environment)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["frames"] == 3


@needs_ffmpeg
def test_names_are_files_and_never_addresses(tubula):
    with socket.create_server(("127.0.0.1", 0)) as server:
        name = f"tcp:127.0.0.1:{server.getsockname()[1]}"
        card = ["-f", "lavfi", "-i", "testsrc=s=96x96:d=0.08", "-f", "avi"]
        subprocess.run([FFMPEG, "-nostdin", "-v", "error", *card, f"file:{name}"], check=True)
        address = name.replace("tcp:", "http://")
        Path("list.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}/a.ts\n#EXT-X-ENDLIST\n"
        )
        assert "list.m3u8" in tubula.fails(3, *TRACK, "list.m3u8", timeout=60)
        assert tubula(*TRACK, name)["frames"] == 2
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
