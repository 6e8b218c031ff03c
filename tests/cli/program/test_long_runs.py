"""Memory budgets, progress and interrupts. The tests wait for events, never for a length of time."""

import fcntl
import os
import pty
import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from images import load, noise, save

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
# Thousands of scales take minutes, however small the image.
ENDLESS = ["vesselness", "in.mha", "new/out.nii", "--device", "cpu", "--threads", "1", "--sigmas"]
ENDLESS += [",".join(f"{sigma:.3f}" for sigma in np.linspace(20, 30, 10000))]


@contextmanager
def running(tubula, *arguments, ignored=(), stderr=subprocess.PIPE):
    def set_signals():
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)

    with tubula.start(*arguments, stderr=stderr, preexec_fn=set_signals) as process:
        try:
            yield process
        finally:
            process.kill()


def names():
    return sorted(str(path) for path in Path().rglob("*"))


def wait_for_file(process, pattern):
    """Returns once the file exists, or the program has ended."""
    while process.poll() is None:
        with suppress(FileNotFoundError):
            if any(Path().glob(pattern)):
                return


@pytest.fixture
def volume(tubula):
    save(noise((128, 128, 128)), "in.mha")


def test_the_least_memory_that_the_error_names_is_enough_and_less_is_not(tubula):
    save(noise((40, 50, 60)), "in.mha")
    job = ["vesselness", "in.mha", "--sigmas", "1,1.5", "--device", "cpu"]
    message = tubula.fails(4, *job, "tiled.mha", "--max-memory", "1K")
    least = int(re.search(r"give --max-memory (\d+)K or more", message)[1])
    assert least * 1024 < 12 * 40 * 50 * 60 / 2
    assert tubula.fails(4, *job, "tiled.mha", "--max-memory", f"{least - 1}K") == message
    tiled = tubula(*job, "tiled.mha", "--max-memory", f"{least}K")
    assert tiled["gamma"] == pytest.approx(tubula(*job, "whole.mha")["gamma"], rel=1e-5)
    assert np.mean(np.abs(load("tiled.mha") - load("whole.mha")) > 1e-4) < 2e-5


def test_a_long_run_shows_progress_unless_quiet(tubula, volume):
    terminal, its_end = pty.openpty()
    with (
        running(tubula, *ENDLESS, "--quiet") as quiet,
        running(tubula, *ENDLESS) as logged,
        running(tubula, *ENDLESS, stderr=its_end),
    ):
        os.close(its_end)
        assert logged.stderr.readline().startswith(b"device: ")
        assert re.fullmatch(rb"vesselness: \d+%\n", logged.stderr.readline())
        shown = b""
        while shown.count(b"%") < 3:
            shown += os.read(terminal, 1)
        assert re.fullmatch(rb"device: .*\n(\rvesselness: \d+%){3}", shown)
        quiet.terminate()
        assert quiet.stderr.read() == b""
    os.close(terminal)


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_ends_the_work(tubula, volume, number):
    with running(tubula, *ENDLESS) as process:
        process.stderr.readline()
        process.send_signal(number)
        assert process.wait() == -number
    assert names() == ["in.mha"]


def test_a_signal_that_was_ignored_stays_so(tubula, volume):
    with running(tubula, *ENDLESS, ignored=[signal.SIGHUP]) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGHUP)
        assert process.stderr.readline().startswith(b"vesselness: ")


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_removes_staged_files(tubula, number):
    save(noise((8, 8, 8)), "in.mha")
    job = ["vesselness", "in.mha", "a.nii", "--scale-output", "b.nii", "--device", "cpu"]
    first_line = tubula.run(*job).stderr.splitlines(keepends=True)[0]
    Path("a.nii").unlink()
    Path("b.nii").write_text("earlier")
    # With room for one line only, the program sticks at saying that it wrote a.nii, with b.nii staged.
    unread, errors = os.pipe()
    os.write(errors, bytes(fcntl.fcntl(errors, fcntl.F_SETPIPE_SZ, 4096) - len(first_line)))
    with running(tubula, *job, "--force", stderr=errors) as process:
        wait_for_file(process, "a.nii")
        assert any(Path().glob(".tubula-partial-*/b.nii"))
        process.send_signal(number)
        assert process.wait() == -number
    os.close(unread)
    os.close(errors)
    assert names() == ["a.nii", "b.nii", "in.mha"]
    assert Path("b.nii").read_text() == "earlier"
    assert load("a.nii").shape == (8, 8, 8)


@pytest.mark.parametrize("name", ["out.nii.gz", "out.nrrd", "out.tif"])
def test_an_interrupted_write_leaves_all_or_nothing(tubula, volume, name):
    with running(tubula, "convert", "in.mha", f"new/{name}", "--quiet") as process:
        wait_for_file(process, ".tubula-partial-*/new/.tubula-partial-*/*")
        process.send_signal(signal.SIGINT)
        assert process.wait() in (-signal.SIGINT, 0)
        assert process.stderr.read() == b""
    if names() != ["in.mha"]:
        assert names() == ["in.mha", "new", f"new/{name}"]
        np.testing.assert_array_equal(load(f"new/{name}"), load("in.mha"))
