"""The U-Net that the library runs (Ronneberger and others, MICCAI 2015), with added skips."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Shape:
    """Sizes along axes are in the arrays' order."""

    dimension: int
    channels: int
    outputs: int
    widths: tuple[int, ...]  #: The channels of each level, in multiples of 16.
    pools: tuple[tuple[int, ...], ...]  #: From each level to the next, 1 or 2 along each axis.
    #: In 2D, squares of so many pixels a side enter and leave as channels (Shi and others, CVPR 2016).
    fold: int = 1

    @property
    def stride(self) -> tuple[int, ...]:
        """An input's sides are multiples of this."""
        return tuple(
            self.fold * math.prod(pool[axis] for pool in self.pools) for axis in range(self.dimension)
        )


class Layer(nn.Module):  # type: ignore[misc]
    """A convolution, batch normalisation and a rectifier."""

    def __init__(self, dimension: int, inputs: int, outputs: int, side: int = 3) -> None:
        super().__init__()
        convolution, norm = (nn.Conv2d, nn.BatchNorm2d) if dimension == 2 else (nn.Conv3d, nn.BatchNorm3d)
        self.convolution = convolution(inputs, outputs, side, padding=side // 2, bias=False)
        self.norm = norm(outputs, momentum=0.03)

    def forward(self, values: Tensor) -> Tensor:
        return self.norm(self.convolution(values)).relu_()

    def merged(self) -> tuple[Tensor, Tensor]:
        """The weights and biases of one convolution that does the normalisation too."""
        gain = self.norm.weight * (self.norm.running_var + self.norm.eps).rsqrt()
        weights = (self.convolution.weight.movedim(0, -1) * gain).movedim(-1, 0)
        return weights, self.norm.bias - self.norm.running_mean * gain


class UNet(nn.Module):  # type: ignore[misc]
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        axes, widths, cells = shape.dimension, shape.widths, shape.fold**2
        entries = zip((shape.channels * cells, *widths), widths, strict=False)
        self.enter = nn.ModuleList(Layer(axes, before, width) for before, width in entries)
        self.down = nn.ModuleList(Layer(axes, width, width) for width in widths)
        steps = zip(widths[1:], widths, strict=False)
        self.narrow = nn.ModuleList(Layer(axes, below, width, side=1) for below, width in steps)
        self.up = nn.ModuleList(Layer(axes, width, width) for width in widths[:-1])
        self.head = (nn.Conv2d if axes == 2 else nn.Conv3d)(widths[0], shape.outputs * cells, 1)
        # Vessels are rare.
        nn.init.constant_(self.head.bias, -2)
        self.layout = torch.channels_last if axes == 2 else torch.channels_last_3d
        self.to(memory_format=self.layout)

    def forward(self, values: Tensor) -> Tensor:
        """Logits."""
        pools, fold = self.shape.pools, self.shape.fold
        average = functional.avg_pool2d if self.shape.dimension == 2 else functional.avg_pool3d
        if fold > 1:
            values = functional.pixel_unshuffle(values, fold)
        values = values.contiguous(memory_format=self.layout)
        skips = []
        for level, (enter, down) in enumerate(zip(self.enter, self.down, strict=True)):
            values = down(enter(average(values, pools[level - 1]) if level else values))
            skips.append(values)
        for level in reversed(range(len(pools))):
            values = self.up[level](_add_enlarged(skips[level], self.narrow[level](values), pools[level]))
        logits = self.head(values)
        return functional.pixel_shuffle(logits, fold) if fold > 1 else logits

    def tensors(self) -> dict[str, Tensor]:
        """As a model file holds them: the kernels have three axes also in 2D."""
        layers = {name: layer.merged() for name, layer in self.named_modules() if isinstance(layer, Layer)}
        layers["head"] = self.head.weight, self.head.bias
        tensors = {}
        for name, (weights, biases) in layers.items():
            tensors[f"{name}.weight"] = weights if self.shape.dimension == 3 else weights.unsqueeze(2)
            tensors[f"{name}.bias"] = biases
        return {name: tensor.detach().half().cpu().contiguous() for name, tensor in tensors.items()}


def _add_enlarged(skip: Tensor, coarse: Tensor, pool: tuple[int, ...]) -> Tensor:
    """By broadcasting, since `interpolate` would work in single precision and take longer than a layer."""
    skip, coarse = skip.movedim(1, -1), coarse.movedim(1, -1)
    batch, *sides, width = coarse.shape
    cells = [size for side, factor in zip(sides, pool, strict=True) for size in (side, factor)]
    single = [size for side in sides for size in (side, 1)]
    both = skip.reshape(batch, *cells, width) + coarse.reshape(batch, *single, width)
    return both.reshape(skip.shape).movedim(-1, 1)
