"""Batches of a user's examples: augmented ones to learn from, and plain ones of what is left out."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

import tubula

from ._examples import UNLABELLED, Example
from ._fitting import Batch
from ._model import saturate
from ._operations import blur, chance, log_uniform, smooth_noise, uniform
from ._patches import Patches, Warp, draw_centres
from ._plan import Plan, skeleton_of

#: From so many scans on, whole ones are left out. With fewer, the model could not spare them.
_MANY_SCANS = 10
_LEFT_OUT = 0.1
_CENTRES = 100_000


def _resampled(planes: Tensor, size: Sequence[int]) -> Tensor:
    smaller = [new if old > 1.5 * new else old for old, new in zip(planes.shape[1:], size, strict=True)]
    averaged = functional.interpolate(planes[None], smaller, mode="area")
    return functional.interpolate(averaged, size, mode="bilinear" if len(size) == 2 else "trilinear")[0]


def _last_slab(lumen: Tensor) -> Tensor:
    """Across the axis along which the vessels reach farthest, with that share of them."""
    axis = max(range(lumen.ndim), key=lambda a: lumen.movedim(a, 0).flatten(1).any(1).sum())
    before = lumen.movedim(axis, 0).flatten(1).sum(1).cumsum(0)
    is_last = before > (1 - _LEFT_OUT) * before[-1]
    return is_last.view([-1 if other == axis else 1 for other in range(lumen.ndim)]).expand_as(lumen)


def _varied(values: Tensor, is_ct: bool) -> Tensor:
    """Normalised values, as another scan might have them."""
    strength = 0.3 if is_ct else 1
    values = torch.lerp(values, blur(values, uniform(values, 0.4, 1.3)), chance(values, 0.2))
    darkest = values.amin(tuple(range(1, values.ndim)), keepdim=True)
    height = (values - darkest).mean(tuple(range(1, values.ndim)), keepdim=True) + 1e-3
    shading = (uniform(values, 0, 0.3 * strength) * smooth_noise(values, 64)).exp()
    bent = darkest + height * ((values - darkest) / height) ** log_uniform(values, 0.75, 1.3) * shading
    values = torch.lerp(values, bent, chance(values, 0 if is_ct else 0.6))
    values = values * log_uniform(values, 0.65, 1.5) ** strength + strength * uniform(values, -0.12, 0.12)
    return values + torch.randn_like(values) * chance(values, 0.3) * log_uniform(values, 0.02, 0.35)


class Batches:
    def __init__(self, examples: list[Example], plan: Plan, device: torch.device) -> None:
        """Empties `examples`, so that no scan is held twice."""
        count = len(examples)
        self._plan = plan
        self.leaves_whole_scans = len(examples) >= _MANY_SCANS
        with_vessels = [number for number, example in enumerate(examples) if example.lumen().any()]
        spared = with_vessels[:: round(1 / _LEFT_OUT)] if len(with_vessels) > 1 else []
        images: list[Tensor] = []
        learned: list[Tensor] = []
        scored: list[Tensor] = []
        for number in range(count):
            values, lumen, known, classes = self._on_model_grid(examples.pop(0), device)
            if self.leaves_whole_scans and spared:
                is_left_out = torch.full_like(known, number in spared)
            else:
                is_left_out = _last_slab(lumen * known)
            parts = known * ~is_left_out.bool(), known * is_left_out
            for part, centres in zip(parts, (learned, scored), strict=True):
                # Half of the patches lie on a vessel.
                for weights in (part, part * lumen):
                    if weights.any():
                        drawn = draw_centres(weights, _CENTRES // count + 1)
                        centres.append(functional.pad(drawn, (1, 0), value=number))
            skeleton = skeleton_of(lumen > 0.5).to(lumen)
            images.append(
                torch.stack([plane.half() for plane in (*values, lumen, skeleton, *parts, classes)])
            )
        if not learned or not scored:
            raise tubula.InputError("too little is labelled to learn from one part and score on another")
        self._patches = Patches(images)
        self._learned, self._scored = torch.cat(learned), torch.cat(scored)

    def _on_model_grid(self, example: Example, device: torch.device) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        plan = self._plan
        scales = zip(example.classes.shape, example.spacing, plan.spacing, strict=True)
        size = [max(round(side * old / new), 1) for side, old, new in scales]
        marks = example.classes.to(device)
        values = _resampled(example.values.to(device), size).expand(plan.shape.channels, *size)
        lumen, known = (
            _resampled(part[None].float(), size)[0]
            for part in (example.lumen().to(device), marks != UNLABELLED)
        )
        numbers = torch.zeros(256, device=device)
        numbers[1 : len(example.labels) + 1] = numbers.new_tensor(
            [plan.labels.index(label) + 1 for label in example.labels]
        )
        classes = numbers[functional.interpolate(marks[None, None], size, mode="nearest-exact")[0, 0].int()]
        # The bound keeps half precision finite.
        return plan.normalisation.apply(values[None])[0].clamp(-100, 100), lumen, known, classes

    def _cut(self, is_left_out: bool) -> Batch:
        plan = self._plan
        # Classes may tell left from right.
        is_plain = plan.shape.outputs == 1
        warp = Warp() if is_left_out else Warp(180 if is_plain else 20, (0.7, 1.4), mirrors=is_plain)
        centres = self._scored if is_left_out else self._learned
        patches, classes, inside = self._patches.cut(centres, plan.batch, plan.patch, warp)
        values, lumen, skeleton, learned, scored, _ = patches.split((plan.shape.channels, 1, 1, 1, 1, 1), 1)
        if not is_left_out:
            values = _varied(values, plan.normalisation.kind == "fixed")
        known = (scored if is_left_out else learned) * inside
        numbers = range(1, plan.shape.outputs)
        targets = torch.cat([lumen, *((classes == number).float() for number in numbers)], 1)
        weights = torch.cat([known, *(known * (classes > 0) for _ in numbers)], 1)
        return Batch(saturate(values), targets, weights, skeleton)

    def draw(self) -> Batch:
        return self._cut(is_left_out=False)

    def left_out(self, count: int) -> list[Batch]:
        return [self._cut(is_left_out=True) for _ in range(count)]
