"""Random networks in PyTorch, and the same in the library."""

import numpy as np
import pytest

import tubula
from tubula import _core
from tubula._call import Call

torch = pytest.importorskip("torch")
from tubula.train._model import Description, Normalisation, saturate, write_model  # noqa: E402
from tubula.train._network import Shape, UNet  # noqa: E402

torch.set_num_threads(1)
# Weights are stored in half precision.
TOLERANCE = 0.004
CASES = [
    (Shape(2, 3, 1, (32, 48, 20), ((2, 2), (2, 2)), fold=2), Normalisation("local"), (152, 200)),
    (Shape(2, 1, 1, (16, 32), ((1, 2),), fold=2), Normalisation("image"), (46, 60)),
    (Shape(3, 1, 1, (16, 32), ((2, 2, 2),)), Normalisation("peak"), (8, 30, 20)),
    (Shape(3, 1, 1, (16, 32, 40), ((1, 2, 2), (2, 2, 1))), Normalisation("fixed", 90, 30), (10, 24, 38)),
]


def random_network(shape, normalisation, path):
    torch.manual_seed(1)
    network = UNet(shape)
    # The norms get statistics that differ from channel to channel.
    for module in network.modules():
        module.momentum = 1
    network(torch.randn(2, shape.channels, *(4 * step for step in shape.stride)))
    scale = {"spacing": [1, 1, 1], "units": "px"}
    write_model(network.eval(), Description(scale, normalisation, ("lumen",), "random"), path)
    return network


def error_of_logits(shape, normalisation, size, path, device):
    """The greatest difference from PyTorch's, as a share of their range."""
    with torch.no_grad():
        network = random_network(shape, normalisation, path)
        image = 60 + 40 * torch.rand(1, shape.channels, *size) + torch.linspace(0, 50, size[-1])
        expected = network(saturate(normalisation.apply(image)))[0, 0].numpy()
    given = tubula.Image(image[0].movedim(0, -1).squeeze(-1).numpy(), color=shape.channels == 3)
    with Call(given, {"device": device, "spacing": None, "threads": None}) as call:
        logits = np.asarray(call.wrap(_core.logits(call.worker, call.image, path)))
    return np.abs(logits - expected).max() / np.ptp(expected)
