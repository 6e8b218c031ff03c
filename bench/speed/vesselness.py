"""Frangi's vesselness at eight scales, beside cuCIM on the GPU, or ITK and SimpleITK on the CPU."""

import argparse
import functools
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import (
    Run,
    compare_with_cpu,
    compare_with_one_thread,
    dimensions,
    parser_for,
    process_row,
    run_program,
    same_floats,
    spans,
    timed,
    transfers,
)
from rows import PROCESS, RESIDENT, Log, Row, Work
from scans import write_scan

Volume = NDArray[np.float32]
# The call to time, and one that gives a response to compare with ours.
Peer = tuple[Callable[[], Any], Callable[[Any], Volume]]

SIGMAS = [float(sigma) for sigma in np.geomspace(1.1, 4, 8)]
GAMMA = 40.0
# Every tool has its own rule at the border, and its own way to take derivatives.
MARGIN = 12
LEAST_CORRELATION = 0.99
LARGEST_BIAS = 0.05
# The Hessian, its eigenvalues in closed form, and Frangi's formula.
OPERATIONS_OF_A_RESPONSE = 110


def operations_a_voxel(sigmas: Sequence[float], spacing: Sequence[float] = (1, 1, 1)) -> float:
    """Of all scales, each smoothed onward from the last by symmetric kernels that reach four sigmas."""
    steps = np.sqrt(np.diff(np.square([0, *sigmas])))
    radii = np.maximum(np.round(4 * np.outer(steps, np.reciprocal(spacing, dtype=float))), 1)
    return float((3 * radii + 1).sum() + OPERATIONS_OF_A_RESPONSE * len(sigmas))


def noisy_tubes(size: list[int]) -> Volume:
    """Straight tubes of height 200 and random width and direction, in noise of SD 20."""
    random = np.random.default_rng(1)
    shape = np.array(size[::-1])
    volume = 20 * random.standard_normal(tuple(shape), dtype=np.float32)
    for _ in range(max(4, volume.size // 200_000)):
        centre, axis, width = random.uniform(0, shape), random.normal(size=3), random.uniform(1.2, 4)
        axis /= np.linalg.norm(axis)
        box = tuple(
            slice(max(int(c) - 40, 0), min(int(c) + 40, n)) for c, n in zip(centre, shape, strict=True)
        )
        z, y, x = (np.float32(indices - c) for indices, c in zip(np.ogrid[box], centre, strict=True))
        along_squared = np.square(z * float(axis[0]) + y * float(axis[1]) + x * float(axis[2]))
        across = (z**2 + y**2 + x**2 - along_squared) / (2 * width**2)
        past_the_ends = np.square(np.square(along_squared / 28**2))
        # An exponential that underflows is slow.
        volume[box] += 200 * np.exp(-np.minimum(across + past_the_ends, 40))
    return volume


def cucim_peer(volume: Volume, _threads: int) -> Peer:
    import cupy
    from cucim.skimage.filters import frangi

    resident = cupy.asarray(volume)

    def work() -> None:
        frangi(resident, sigmas=SIGMAS, gamma=GAMMA, black_ridges=False)
        cupy.cuda.Device().synchronize()

    def response(_: None) -> Volume:
        # cuCIM does not multiply the Hessian by sigma squared, so each scale needs a gamma of its own.
        scales = (frangi(resident, sigmas=[s], gamma=GAMMA / s**2, black_ridges=False) for s in SIGMAS)
        return np.asarray(functools.reduce(cupy.maximum, scales).get())

    work()
    return work, response


def itk_peer(volume: Volume, threads: int) -> Peer:
    import itk

    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(threads)
    image = itk.image_from_array(volume)
    hessians = itk.Image[itk.SymmetricSecondRankTensor[itk.D, 3], 3]
    measure_type = itk.HessianToObjectnessMeasureImageFilter[hessians, type(image)]
    multiscale_type = itk.MultiScaleHessianBasedMeasureImageFilter[type(image), hessians, type(image)]

    def work() -> Any:
        measure = measure_type.New(
            Alpha=0.5,
            Beta=0.5,
            Gamma=GAMMA,
            BrightObject=True,
            ObjectDimension=1,
            ScaleObjectnessMeasure=False,
        )
        multiscale = multiscale_type.New(
            image,
            SigmaMinimum=SIGMAS[0],
            SigmaMaximum=SIGMAS[-1],
            NumberOfSigmaSteps=len(SIGMAS),
        )
        multiscale.SetHessianToMeasureFilter(measure)
        multiscale.SetSigmaStepMethodToLogarithmic()
        multiscale.Update()
        return multiscale.GetOutput()

    return work, itk.array_from_image


def simpleitk_peer(volume: Volume, threads: int) -> Peer:
    import SimpleITK

    sitk: Any = SimpleITK
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    image = sitk.GetImageFromArray(volume)

    def at_scale(sigma: float) -> Any:
        smoothed = sitk.SmoothingRecursiveGaussian(image, sigma)
        return sitk.ObjectnessMeasure(smoothed, 0.5, 0.5, GAMMA / sigma**2, scaleObjectnessMeasure=False)

    return lambda: functools.reduce(sitk.Maximum, map(at_scale, SIGMAS)), sitk.GetArrayFromImage


def agreement(ours: Volume, theirs: Volume) -> tuple[float, float]:
    """The correlation away from the border, and by what fraction our response is larger in the tubes."""
    inner = (slice(MARGIN, -MARGIN),) * 3
    ours, theirs = ours[inner].ravel(), theirs[inner].ravel()
    tubes = ours + theirs > 0.5
    return float(np.corrcoef(ours, theirs)[0, 1]), float(ours[tubes].mean() / theirs[tubes].mean() - 1)


def compare(options: argparse.Namespace, row: Row, volume: Volume, run: Run) -> None:
    ours = np.frombuffer(run.output, np.float32).reshape(volume.shape)
    peers = (
        {"cuCIM": cucim_peer} if options.device == "cuda" else {"ITK": itk_peer, "SimpleITK": simpleitk_peer}
    )
    for name, prepare in peers.items():
        with row.peer(name) as peer:
            work, response = prepare(volume, options.threads)
            peer.seconds, result = timed(work, options.peer_repeats)
            correlation, bias = agreement(ours, response(result))
            peer.agrees = correlation >= LEAST_CORRELATION and abs(bias) <= LARGEST_BIAS
            peer.remark = f"correlation {correlation:.4f}"


def main() -> int:
    parser = parser_for(__doc__)
    options = parser.parse_args()
    # The peers take minutes for the large volume on a few cores.
    is_large = options.device == "cuda" or options.threads >= 8
    size = options.size or ([512, 512, 245] if is_large else [256, 256, 128])
    if min(size) < 4 * MARGIN:
        parser.error(f"--size needs at least {4 * MARGIN} voxels along each axis")
    volume = noisy_tubes(size)
    workload = f"{dimensions(volume)}, 8 scales"
    work = Work(2 * volume.nbytes, operations_a_voxel(SIGMAS) * volume.size)
    log = Log(options)

    first = b""
    for span in spans(options):
        settings = {"sigmas": SIGMAS, "gamma": GAMMA, "span": span}
        again = functools.partial(run_program, "vesselness", volume=volume, settings=settings)
        run = again(options)
        row = run.row(
            "Vesselness", f"{workload}, gamma given", span, transfers(work, span, 2 * volume.nbytes)
        )
        first = first or run.output
        row.correct = run.output == first
        if span == RESIDENT and options.peer_repeats > 0:
            compare(options, row, volume, run)
            compare_with_one_thread(options, row, run, again)
        log.add(row)

    workload += ", automatic gamma"
    again = functools.partial(
        run_program, "vesselness", volume=volume, settings={"sigmas": SIGMAS, "span": RESIDENT}
    )
    run = again(options)
    row = run.row("Vesselness", workload, RESIDENT, work)
    # Another gamma weighs the same tubes otherwise.
    responses = (np.frombuffer(output, np.float32).reshape(volume.shape) for output in (run.output, first))
    row.correct = agreement(*responses)[0] > 0.9
    compare_with_cpu(options, row, run, again, lambda ours, theirs: same_floats(ours.output, theirs.output))
    log.add(row)
    with tempfile.TemporaryDirectory() as folder:
        scan, response = Path(folder, "scan.nii"), Path(folder, "response.nii")
        write_scan(options, volume, [1, 1, 1], scan)
        arguments: list[str | Path] = ["vesselness", scan, response, "--sigmas", ",".join(map(str, SIGMAS))]
        work = transfers(work, PROCESS, 2 * volume.nbytes)
        row = process_row(options, "Vesselness", f"{workload}, from and to .nii", work, *arguments)[0]
        row.correct = same_floats(response.read_bytes()[-len(run.output) :], run.output)
        log.add(row)
    return log.status


if __name__ == "__main__":
    sys.exit(main())
