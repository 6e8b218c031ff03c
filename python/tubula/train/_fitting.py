"""Trains a network for a given time."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ._network import UNet

_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.03
_WARM_UP = 0.03  # The share of the time in which the rate rises.
_SKELETON_WEIGHT = 0.1  # More makes vessels too wide.
_CHECKS = 12


class Batch(NamedTuple):
    inputs: Tensor
    targets: Tensor  #: From 0 to 1, a channel for each output.
    weights: Tensor  #: 0 where a target is not known.
    skeleton: Tensor  #: Of the first target.


@dataclass(frozen=True)
class Progress:
    """How far training is."""

    fraction: float  #: Of the time.
    steps: int
    dice: float | None  #: Of the model that is saved, on what was left out.


def _overlaps(chances: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """The numerator and denominator of each output's Dice."""
    axes = (0, *range(2, chances.ndim))
    weighted = chances * batch.weights
    return 2 * (weighted * batch.targets).sum(axes), (weighted + batch.targets * batch.weights).sum(axes)


def _loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy, soft Dice, and the skeleton's recall (Kirchhoff and others, ECCV 2024)."""
    entropy = functional.binary_cross_entropy_with_logits(logits, batch.targets, batch.weights)
    chances = logits.sigmoid()
    shared, total = _overlaps(chances, batch)
    skeleton = batch.skeleton * batch.weights[:, :1]
    missed = ((1 - chances[:, :1]) * skeleton).sum() / (skeleton.sum() + 1)
    dice = ((shared + 1) / (total + 1)).mean()
    return entropy / (batch.weights.mean() + 1e-6) + 0.5 * (1 - dice) + _SKELETON_WEIGHT * missed


def _predict(network: UNet, inputs: Tensor) -> Tensor:
    has_fast_halves = inputs.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
    with torch.autocast(inputs.device.type, torch.bfloat16, enabled=has_fast_halves, cache_enabled=False):
        return network(inputs).float()


@torch.no_grad()  # type: ignore[untyped-decorator]
def _dice(network: UNet, batches: Sequence[Batch]) -> float:
    network.eval()
    overlaps = [
        torch.stack(_overlaps((_predict(network, batch.inputs) > 0).float(), batch)) for batch in batches
    ]
    network.train()
    shared, total = torch.stack(overlaps).sum(0)
    return float((shared / total)[total > 0].mean().nan_to_num())


def _captured(step: Callable[[], None]) -> Callable[[], None]:
    """The step as a CUDA graph: a network this small would otherwise wait for Python."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay


def fit(
    network: UNet,
    draw: Callable[[], Batch],
    left_out: Sequence[Batch],
    minutes: float,
    save: Callable[[float | None], None],
    show: Callable[[Progress], None],
) -> Progress:
    """Calls `save` with the score whenever that is the best so far, and also before an interrupt ends it."""
    device = next(network.parameters()).device
    on_gpu = device.type == "cuda"
    rate = torch.tensor(0.0, device=device)
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, (0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True, capturable=on_gpu
    )

    def learn() -> None:
        batch = draw()
        optimiser.zero_grad()
        _loss(_predict(network, batch.inputs), batch).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()

    best: float | None = None

    def check() -> None:
        nonlocal best
        dice = _dice(network, left_out) if left_out else None
        if dice is None or best is None or dice >= best:
            save(dice)
            best = dice

    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        step = _captured(learn) if on_gpu else learn
        start, steps, checks, fraction = time.monotonic(), 0, 1, 0.0
        try:
            while fraction < 1:
                rate.fill_(
                    _LEARNING_RATE * min(fraction / _WARM_UP + 0.01, math.cos(fraction * math.pi / 2) ** 2)
                )
                step()
                steps += 1
                fraction = min((time.monotonic() - start) / (60 * minutes), 1)
                if fraction >= checks / _CHECKS:
                    check()
                    checks = math.floor(fraction * _CHECKS) + 1
                show(Progress(fraction, steps, best))
        except KeyboardInterrupt:
            if steps:
                check()
            raise
    return Progress(1, steps, best)
