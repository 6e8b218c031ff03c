"""What a model file says of its network's input, and the writing of that file."""

import json
import math
import tempfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from ._network import UNet
from ._operations import blur, quantile, samples_of

# These mirror src/tubula/nn/normalise.cpp, which has the reasons.
_BACKGROUND_SIGMA = 12.0
_STEP = 4
_DARK_SHARE = 0.05
_LEAST_CONTRAST = 0.004
_PEAK_QUANTILES = (0.9998, 0.998)
_MOST_EXCESS = 2
_PEAK_HEIGHT = 8.0
_SATURATION = 4.0


@dataclass(frozen=True)
class Normalisation:
    """From grey values to the network's input."""

    #: By `centre` and `spread`; by each image's mean and deviation, or its median and peak; or as contrast
    #: to the local background.
    kind: Literal["fixed", "image", "peak", "local"]
    centre: float = 0
    spread: float = 1

    def apply(self, images: Tensor) -> Tensor:
        """For a batch. `saturate` follows, so that augmentation can come between."""
        if self.kind == "fixed":
            return (images - self.centre) / self.spread
        if self.kind == "image":
            spread, centre = torch.std_mean(samples_of(images, 1 << 12), 1, correction=0)
            spread, centre = (value.view(-1, *[1] * (images.ndim - 1)) for value in (spread, centre))
            return (images - centre) / spread.clamp(min=1e-20)
        if self.kind == "peak":
            return torch.stack([_peak_scores(image) for image in images])
        sides = images.shape[2:]
        coarse = functional.interpolate(images, [max(round(side / _STEP), 2) for side in sides], mode="area")
        coarse = blur(coarse, math.sqrt((_BACKGROUND_SIGMA / _STEP) ** 2 - 0.25))
        background = functional.interpolate(coarse, sides, mode="bilinear").clamp(min=0)
        contrast = (images - background) / (background + _DARK_SHARE * quantile(background, 0.9) + 1e-20)
        green = images.shape[1] // 2
        typical = quantile(contrast[:, green : green + 1].abs(), 0.7)
        return contrast / (3 * (typical.square() + _LEAST_CONTRAST**2).sqrt())


def _peak_scores(image: Tensor) -> Tensor:
    samples = samples_of(image[None], 1 << 16)
    lowest = samples.min()
    samples = samples[samples > lowest]
    if not len(samples):
        return torch.zeros_like(image)
    median = samples.quantile(0.5, interpolation="nearest")
    peak, lower = (
        (samples - median).abs().quantile(share, interpolation="nearest") for share in _PEAK_QUANTILES
    )
    return (image - median) * _PEAK_HEIGHT / (min(peak, _MOST_EXCESS * lower) or median - lowest)


def saturate(values: Tensor) -> Tensor:
    return values * (1 + (values / _SATURATION).square()).rsqrt()


@dataclass(frozen=True)
class Description:
    scale: Mapping[
        str, object
    ]  #: "spacing" from x on and "units"; or the pixels across the "field" or "frame".
    normalisation: Normalisation
    outputs: tuple[str, ...]
    origin: str
    #: The label and name of each output after the first, or of the first if it is alone.
    classes: Mapping[int, str] = field(default_factory=dict)
    level: float = 0  #: The logit at which a mask is cut. The file has it at 0.


def write_model(network: UNet, description: Description, path: Path) -> None:
    shape, tensors = network.shape, network.tensors()
    tensors["head.bias"] = tensors["head.bias"] - description.level
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().tobytes(), checksum)
    pools = [[*reversed(pool), 1][:3] for pool in shape.pools]
    metadata = {
        "shape": {**vars(shape), "pools": pools, "outputs": description.outputs},
        "scale": description.scale,
        "normalisation": vars(description.normalisation),
        "classes": [{"label": label, "name": name} for label, name in description.classes.items()],
    }
    texts = {key: json.dumps(value) for key, value in metadata.items()}
    texts |= {
        "format": "tubula-unet",
        "version": "1",
        "origin": description.origin,
        "crc32": f"{checksum:08x}",
    }
    with tempfile.TemporaryDirectory(prefix=".tubula-", dir=path.parent) as folder:
        whole = Path(folder, "model")
        whole.write_bytes(safetensors.torch.save(tensors, texts))
        whole.replace(path)
