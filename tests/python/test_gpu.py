"""CuPy and PyTorch arrays. Each test is skipped without its library, or without a GPU if it needs one."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tubula
from tubula import _arrays, _core

needs_gpu = pytest.mark.skipif(not tubula.cuda_available(), reason="no GPU")
SIGMAS = {"sigmas": (1, 2), "gamma": 20}
SEED = {"seed_voxels": (8, 20, 24)}
# About a tenth of a second: far longer than a call takes to reach its first kernel.
STALL_CYCLES = 200_000_000


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        source = 'extern "C" __global__ void stall(long long n) { n += clock64(); while (clock64() < n) {} }'
        self.kernel = self.module.RawKernel(source, "stall")

    def upload(self, array):
        return self.module.asarray(array)

    def address(self, array):
        return array.data.ptr

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def stall(self):
        self.kernel((1,), (1,), (np.int64(STALL_CYCLES),))

    def wait(self):
        self.module.cuda.Device().synchronize()

    def free_bytes(self):
        return self.module.cuda.Device().mem_info[0]


class PyTorch:
    def __init__(self):
        self.module = pytest.importorskip("torch")

    def upload(self, array):
        return self.module.tensor(array, device="cuda")

    def address(self, array):
        return array.data_ptr()

    def new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def stall(self):
        self.module.cuda._sleep(STALL_CYCLES)

    def wait(self):
        self.module.cuda.synchronize()

    def free_bytes(self):
        return self.module.cuda.mem_get_info()[0]


@pytest.fixture(params=[CuPy, PyTorch], scope="module")
def gpu(request):
    if not tubula.cuda_available():
        pytest.skip("no GPU")
    return request.param()


@pytest.fixture(scope="module")
def expected(fork):
    return tubula.vesselness(fork.array, device="cpu", **SIGMAS)


def check(result, expected, like):
    assert type(result) is type(like)
    assert getattr(result, "device", None) == getattr(like, "device", None)
    np.testing.assert_allclose(_arrays.to_numpy(result), expected, atol=2e-3)


def test_a_tensor_on_the_host_comes_back_as_one(fork, expected):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(fork.array, dtype=torch.float32, requires_grad=True)
    check(tubula.vesselness(tensor, **SIGMAS), expected, tensor)
    assert tubula.vesselness(tensor.bfloat16(), **SIGMAS).dtype == torch.float32


@needs_gpu
def test_a_host_array_goes_to_the_gpu_and_back(fork, expected):
    result = tubula.vesselness(tubula.Image(fork.array), device="cuda", **SIGMAS)
    assert result.info["device"] == "cuda"
    check(result.array, expected, fork.array)


@pytest.mark.parametrize("dtype", ["int16", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("options", [{}, {"device": "cpu"}, {"max_memory": "4M"}])
def test_the_result_is_of_the_callers_kind(gpu, fork, expected, dtype, options):
    array = gpu.upload(fork.array.astype(dtype))
    check(tubula.vesselness(array, **SIGMAS, **options), expected, array)


def test_views_need_not_be_packed_or_aligned(gpu, fork, expected):
    swapped = gpu.upload(fork.array.swapaxes(0, 2).copy()).swapaxes(0, 2)
    shifted = gpu.upload(np.insert(fork.array.ravel(), 0, 0))[1:].reshape(fork.shape)
    for array in (swapped, shifted):
        check(tubula.vesselness(array, **SIGMAS), expected, array)


def test_no_voxel_is_copied_on_the_way_in_or_out(gpu, fork):
    array, worker = gpu.upload(fork.array), _core.Worker(_core.DeviceChoice("cuda", 0, 0), 0, 0, 0)
    inside = tubula.Image(array)._to_core(worker)
    assert inside.on_gpu
    assert gpu.address(_arrays.from_library(inside, worker, array)) == gpu.address(array)


def test_a_call_waits_for_the_current_stream(gpu, fork, expected):
    source = gpu.upload(fork.array)
    array = source * 0
    array += 0 * source
    # A first call loads kernels, and the release of a result is waited for; either would hide a race.
    kept = [tubula.vesselness(array, **SIGMAS) for _ in range(2)]
    gpu.wait()
    with gpu.new_stream():
        gpu.stall()
        array += source
        check(tubula.vesselness(array, **SIGMAS), expected, array)
    assert float(kept[0].max()) == 0


def test_a_result_is_not_reused_while_another_stream_reads_it(gpu, fork, expected):
    array = gpu.upload(fork.array)
    zeros = array * 0
    result = tubula.vesselness(array, **SIGMAS)
    copy = result * 0
    copy += 0 * result
    gpu.wait()
    with gpu.new_stream():
        gpu.stall()
        copy += result
    del result
    tubula.vesselness(zeros, **SIGMAS)
    gpu.wait()
    check(copy, expected, array)


def test_every_stage_takes_an_image_on_the_gpu(gpu, fork, analysis):
    array = gpu.upload(fork.array)
    image = tubula.Image(array, spacing=fork.spacing, origin=fork.origin, direction=fork.direction)
    for stage, options in ((tubula.grow, SEED), (tubula.contour, SEED), (tubula.ved, {"iterations": 1})):
        result = stage(image, **options)
        assert (type(result.array), result.info["device"]) == (type(array), "cuda")
        assert np.mean(np.abs(np.asarray(result, float) - stage(fork, **options))) < 0.002
    mask = array > 225
    check(tubula.thin(mask), tubula.thin(fork.array > 225), array)
    assert len(tubula.graph(mask).branches) == len(tubula.graph(mask * 5, label=5).branches) == 3
    for pair in ((mask, fork.array > 225), (fork.array > 225, mask)):
        assert tubula.score(*pair)["mask"]["dice"] == 1
    assert tubula.mesh(mask).volume == pytest.approx(tubula.mesh(fork.array > 225).volume)
    for result in (
        tubula.analyze(image, within=array > 0),
        tubula.analyze(fork, within=array),
        tubula.ridges(image),
    ):
        assert result.total_length == pytest.approx(analysis.total_length, rel=0.02)
    assert len(tubula.trace(image, seed_voxel=SEED["seed_voxels"]).branches) == 1
    assert tubula.RidgeFinder(image).find().ridge_voxels == tubula.ridges(fork, classic=True).ridge_voxels
    assert tubula.render(image, mask=mask, size=64).color
    assert tubula.reformat(image, graph=analysis).color
    assert tubula.vesselness_maps(array).direction.shape == (*fork.shape, 3)


def test_threads_and_cancelled_calls_leave_the_gpu_usable(gpu, fork, expected):
    array = gpu.upload(fork.array)
    with pytest.raises(ZeroDivisionError):
        tubula.ved(array, progress=lambda *_: 1 / 0)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: tubula.vesselness(array, **SIGMAS), range(12)):
            check(result, expected, array)


def test_memory_is_reused_and_can_be_handed_back(gpu):
    array = gpu.upload(np.zeros((256, 256, 256), np.int16))
    volume_bytes = 4 * 256**3
    tubula.vesselness(array, **SIGMAS)
    settled = gpu.free_bytes()
    for _ in range(10):
        tubula.vesselness(array, **SIGMAS)
    assert gpu.free_bytes() > settled - volume_bytes
    gc.collect()  # An earlier test's traceback may still hold a worker.
    tubula.release_memory()
    assert gpu.free_bytes() > settled + volume_bytes
