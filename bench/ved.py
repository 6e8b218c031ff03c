"""Vessel-enhancing diffusion at the four sizes and settings of Wang et al. (2012); on the CPU beside VMTK.

Each side is timed from a volume on the host to a result there. Exits with 1 if our result is not less noisy.
"""

import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import median_time, parser_for, print_row, run_program
from vesselness import noisy_tubes

SPACING = (0.39, 0.39, 0.6)
# The size, the steps, and the seconds that they took on a GeForce GTX 275.
PUBLISHED = [
    ([73, 144, 142], 30, 39.8),
    ([512, 512, 100], 20, 1476.0),
    ([512, 512, 240], 20, 1905.0),
    ([512, 512, 245], 20, 2063.0),
]
# VMTK takes minutes a step on the larger volumes.
PEER_STEPS = 2
PEER_VOXELS = 2_000_000


def noise_of(volume: NDArray[Any]) -> float:
    """From the median deviation, which the few voxels in tubes hardly move."""
    return float(1.4826 * np.median(np.abs(volume[::3, ::3, ::3])))


def vmtk_seconds_per_step(volume: NDArray[np.int16], gamma: float, repeats: int) -> float:
    from vmtk import vtkvmtk
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonDataModel import vtkImageData

    image: Any = vtkImageData()
    image.SetDimensions(volume.shape[::-1])
    image.SetSpacing(SPACING)
    image.GetPointData().SetScalars(numpy_to_vtk(volume.astype(np.float32).ravel(), deep=True))
    settings = {
        "InputData": image,
        "SigmaMin": 0.2,
        "SigmaMax": 3.0,
        "NumberOfSigmaSteps": 8,
        "Alpha": 0.5,
        "Beta": 0.5,
        "Gamma": gamma,
        "C": 1e-6,
        "TimeStep": 0.001,
        "Epsilon": 0.01,
        "WStrength": 25.0,
        "Sensitivity": 5.0,
        "NumberOfIterations": PEER_STEPS,
        "NumberOfDiffusionSubIterations": 1,
    }

    def work() -> None:
        diffusion = vtkvmtk.vtkvmtkVesselEnhancingDiffusionImageFilter()
        for name, value in settings.items():
            getattr(diffusion, f"Set{name}")(value)
        diffusion.SetSigmaStepMethodToLogarithmic()
        diffusion.Update()

    return median_time(work, repeats)[0] / PEER_STEPS


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--variants", action="store_true", help="also time the faster ways to the same diffusion time"
    )
    parser.set_defaults(repeats=3, peer_repeats=1)
    options = parser.parse_args()
    os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = str(options.threads)
    jobs = [job for job in PUBLISHED if options.size in (None, job[0])] or [(options.size, 20, 0.0)]
    all_quieter = True
    for size, steps, published in jobs:
        volume = noisy_tubes(size).round().astype(np.int16)
        run = run_program("ved", options, volume, {"iterations": steps}, SPACING)
        result = np.frombuffer(run.output, np.float32).reshape(volume.shape)
        all_quieter &= noise_of(result) < 0.8 * noise_of(volume)
        print(f"{'x'.join(map(str, size))}, {steps} steps, on {run.report['device']}")
        memory = f"{run.report['peak_memory'] / volume.size:.1f} bytes a voxel"
        print_row(
            "Tubula", run.seconds, f"{memory}; noise from {noise_of(volume):.1f} to {noise_of(result):.1f}"
        )
        if published:
            print_row("Published", published, "on a GeForce GTX 275")
        variants: dict[str, dict[str, float]] = {
            "Refresh 5": {"iterations": steps, "refresh_every": 5},
            "Cycles": {"diffusion_time": steps / 1000},
        }
        for name, settings in variants.items() if options.variants else ():
            other = run_program("ved", options, volume, settings, SPACING)
            difference = np.frombuffer(other.output, np.float32) - result.ravel()
            print_row(name, other.seconds, f"differs by {difference.std():.2f} RMS")
        if options.device == "cuda" or options.peer_repeats == 0 or volume.size > PEER_VOXELS:
            continue
        try:
            seconds = vmtk_seconds_per_step(volume, run.report["gamma"], options.peer_repeats)
        except ImportError as error:
            print(f"{'VMTK':<12}absent ({error})")
            continue
        print_row("VMTK", seconds, f"for one step, {seconds * steps / run.seconds:.0f}x as long as ours")
    return 0 if all_quieter else 1


if __name__ == "__main__":
    sys.exit(main())
