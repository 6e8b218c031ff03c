"""The network and its training on a GPU."""

from pathlib import Path

import pytest

import tubula

from .networks import CASES, TOLERANCE, error_of_logits
from .scans import dice, strokes

pytestmark = pytest.mark.skipif(not tubula.cuda_available(), reason="no GPU")


@pytest.mark.parametrize(("shape", "normalisation", "size"), CASES)
def test_the_tensor_cores_give_pytorchs_logits(shape, normalisation, size):
    assert error_of_logits(shape, normalisation, size, Path("a.safetensors"), "cuda") < TOLERANCE


def test_a_model_from_the_gpu_serves_both_devices():
    from tubula.train import train

    (image, labels), (unseen, truth) = strokes(0), strokes(1)
    assert train([image], [labels > 0], "a.safetensors", minutes=3).device == "cuda"
    masks = [tubula.analyze(unseen, model="a.safetensors", device=device).mask for device in ("cpu", "cuda")]
    assert dice(masks[0], truth) > 0.85
    assert dice(*masks) > 0.99
