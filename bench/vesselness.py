"""Frangi's vesselness at eight scales, beside cuCIM on the GPU, or ITK and SimpleITK on the CPU.

Each side is timed from a volume on its device to a response there. Exits with 1 if a peer's response differs.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import median_time, parser_for, print_row, run_program

Volume = NDArray[np.float32]
# The call to time, and one that gives a response to compare with ours.
Peer = tuple[Callable[[], Any], Callable[[Any], Volume]]

SIGMAS = [float(sigma) for sigma in np.geomspace(1.1, 4, 8)]
GAMMA = 40.0
# Every tool has its own rule at the border, and its own way to take derivatives.
MARGIN = 12
LEAST_CORRELATION = 0.99
LARGEST_BIAS = 0.05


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
        z, y, x = (indices - c for indices, c in zip(np.ogrid[box], centre, strict=True))
        along = z * axis[0] + y * axis[1] + x * axis[2]
        volume[box] += 200 * np.exp(-(z**2 + y**2 + x**2 - along**2) / (2 * width**2) - (along / 28) ** 8)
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


def main() -> int:
    parser = parser_for(__doc__)
    options = parser.parse_args()
    on_gpu = options.device == "cuda"
    size = options.size or ([512, 512, 245] if on_gpu else [256, 256, 128])
    if min(size) < 4 * MARGIN:
        parser.error(f"--size needs at least {4 * MARGIN} voxels along each axis")
    volume = noisy_tubes(size)

    run = run_program("vesselness", options, volume, {"sigmas": SIGMAS, "gamma": GAMMA})
    ours = np.frombuffer(run.output, np.float32).reshape(volume.shape)
    # On the GPU the input is part of the working memory already.
    memory = run.report["peak_memory"] / volume.size + (0 if on_gpu else volume.itemsize)
    print(f"{'x'.join(map(str, size))} on {run.report['device']}")
    print_row("Tubula", run.seconds, f"{memory:.1f} bytes a voxel")

    peers = {"cuCIM": cucim_peer} if on_gpu else {"ITK": itk_peer, "SimpleITK": simpleitk_peer}
    all_agree = True
    for name, prepare in peers.items() if options.peer_repeats > 0 else ():
        try:
            work, response = prepare(volume, options.threads)
        except ImportError as error:
            print(f"{name:<12}absent ({error})")
            continue
        seconds, result = median_time(work, options.peer_repeats)
        correlation, bias = agreement(ours, response(result))
        agrees = correlation >= LEAST_CORRELATION and abs(bias) <= LARGEST_BIAS
        all_agree &= agrees
        verdict = (
            f"{'agrees' if agrees else 'DIFFERS'}: correlation {correlation:.4f}, ours {bias:+.1%} in tubes"
        )
        print_row(name, seconds, f"{seconds / run.seconds:.0f}x as long; {verdict}")
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
