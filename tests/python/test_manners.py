"""Errors, threads, Ctrl-C and processes."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tubula

NAN = float("nan")
SEED = {"seed_voxels": (8, 20, 24)}


@pytest.mark.parametrize(
    ("stage", "options", "words"),
    [
        (tubula.vesselness, {"method": "other"}, "'frangi', 'sato', 'jerman'"),
        (tubula.vesselness, {"sigmas": (1, -1)}, "sigma"),
        (tubula.vesselness, {"gamma": NAN}, "gamma"),
        (tubula.vesselness, {"spacing": (1, 1)}, "array's order"),
        (tubula.vesselness, {"device": "gpu"}, "'cuda'"),
        (tubula.vesselness, {"threads": 0}, "threads"),
        (tubula.vesselness, {"max_memory": "much"}, "2G"),
        (tubula.ved, {"time_step": 10}, " time_step|^time_step"),
        (tubula.grow, {}, "seed is needed"),
        (tubula.grow, {"seed_voxels": (8, 20, 48)}, "outside"),
        (tubula.grow, {"seeds": (1, 2)}, "X, Y, Z"),
        (tubula.grow, {**SEED, "rule": "band"}, r'rule="band" needs .* with band$'),
        (tubula.contour, {**SEED, "level": 2}, "level"),
        (tubula.analyze, {"label": 1}, "within"),
        (tubula.ridges, {"k": 1}, "classic=True"),
        (tubula.render, {"level": 1}, "level does not apply to mode mip"),
        (tubula.reformat, {"branch": -1}, "no branch -1"),
    ],
)
def test_a_wrong_value_is_a_value_error_that_names_it(fork, stage, options, words):
    with pytest.raises(ValueError, match=words) as caught:
        stage(fork, **options)
    assert isinstance(caught.value, tubula.Error)


def test_a_wrong_type_is_a_type_error(fork):
    for image in (None, {}, np.zeros((4, 4), complex), ["a.nii", "b.nii"]):
        with pytest.raises(TypeError, match="an image cannot be"):
            tubula.vesselness(image)
    with pytest.raises(TypeError, match="gamma"):
        tubula.vesselness(fork, gamma="high")
    with pytest.raises(TypeError, match="sigma'"):
        tubula.vesselness(fork, sigma=1)


@pytest.mark.parametrize("shape", [(), (9,), (0, 9), (5, 5, 5, 5)])
def test_a_wrong_shape_is_an_input_error(shape):
    with pytest.raises(tubula.InputError, match="shape"):
        tubula.vesselness(np.zeros(shape))


def test_what_is_missing_has_its_usual_error(fork):
    with pytest.raises(FileNotFoundError):
        tubula.analyze("absent.nii")
    with pytest.raises(tubula.ResourceError, match=r"[^-]max_memory"):
        tubula.vesselness(fork, max_memory=100)
    if not tubula.cuda_available():
        with pytest.raises(RuntimeError, match='device="cpu"'):
            tubula.vesselness(fork, device="cuda")


def test_a_damaged_file_is_an_input_error(fork_file, capfd):
    Path("cut.nrrd").write_bytes(fork_file.read_bytes()[:2000])
    with pytest.raises(tubula.InputError, match=r"cut\.nrrd"):
        tubula.read("cut.nrrd")
    assert tubula.read(fork_file).shape == (32, 40, 48)
    assert capfd.readouterr() == ("", "")


def test_a_file_that_crashes_its_decoder_costs_one_read(fork, fork_file):
    tubula.write(fork.array[8], "crash.jpg")
    Path("crash.jpg").write_bytes(Path("crash.jpg").read_bytes().replace(b"\xff\xdb", b"\xff\xfe"))
    with pytest.raises(tubula.InputError, match=r"crash\.jpg"):
        tubula.analyze("crash.jpg")
    assert tubula.read(fork_file).shape == (32, 40, 48)


def test_progress_is_told_and_may_stop_the_call(fork):
    told = []
    tubula.vesselness(fork, progress=lambda *step: told.append(step))
    assert told == sorted(told)
    assert told[-1] == ("vesselness", 1)
    with pytest.raises(ZeroDivisionError):
        tubula.analyze(fork, progress=lambda *_: 1 / 0)


def test_other_threads_run_during_a_call(fork):
    """With forced switches put off, this thread gets a turn only if the call gives up the GIL."""
    stop, has_begun = threading.Event(), threading.Event()

    def check(*_):
        has_begun.set()
        if stop.is_set():
            raise InterruptedError

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with ThreadPoolExecutor() as pool:
            call = pool.submit(tubula.ved, fork, iterations=2000, progress=check)
            has_begun.wait()
            stop.set()
            assert isinstance(call.exception(), InterruptedError)
    finally:
        sys.setswitchinterval(interval)


def test_calls_from_several_threads_agree(fork_file):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(tubula.vesselness, [fork_file] * 4)
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_ctrl_c_ends_a_call_that_would_take_hours(python):
    code = """
import signal, numpy, tubula
image = numpy.random.rand(40, 40, 40)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    tubula.ved(image, iterations=900_000)
except KeyboardInterrupt:
    print(tubula.vesselness(image).shape)
"""
    assert output_of(python(code)) == "(40, 40, 40)\n"


@pytest.mark.parametrize("progress", ["None", "lambda *_: None", "lambda *_: time.sleep(0.05)"])
def test_a_daemon_thread_may_be_in_a_call_at_exit(python, progress):
    code = f"""
import sys, threading, time, numpy, tubula
image, has_begun = numpy.random.rand(20, 20, 20), threading.Event()
def work():
    while True:
        tubula.ved(image, iterations=2, progress={progress})
        has_begun.set()
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
sys.slow = SlowToGo()
threading.Thread(target=work, daemon=True).start()
has_begun.wait()
time.sleep(0.01)
"""
    process = python(code)
    output_of(process)
    assert process.returncode == 0


def test_forked_processes_can_read_and_compute(python, fork_file):
    code = f"""
import multiprocessing, tubula
tubula.analyze({str(fork_file)!r})
with multiprocessing.get_context("fork").Pool(2) as pool:
    print([len(result.branches) for result in pool.map(tubula.analyze, [{str(fork_file)!r}] * 2)])
print(tubula.read({str(fork_file)!r}).dimension)
"""
    assert output_of(python(code)) == "[3, 3]\n3\n"


def test_importing_needs_only_numpy(python):
    code = (
        "import sys, tubula; print({'pandas', 'networkx', 'napari', 'dask', 'SimpleITK'} & set(sys.modules))"
    )
    assert output_of(python(code)) == "set()\n"


def output_of(process: subprocess.Popen):
    try:
        return process.communicate(timeout=120)[0]
    finally:
        process.kill()
