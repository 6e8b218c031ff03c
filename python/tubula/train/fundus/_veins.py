"""The model that tells a vein from an artery by its profile.

It starts from five labelled photographs. On the others, the library weighs its answers along whole trees, and
it learns from the outcome.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

import tubula

from ... import _core
from ..._call import Call

#: HRF's own labels of arteries and veins are never read.
_UNLABELLED = ("fundus-hrf", "fundus-chase", "fundus-fives", "fundus-idrid")
_LABELLED = "fundus-avrdb"
_COPIES = 3
_ROUNDS = 5
_STEPS = 1200
_BATCH = 512
_WIDTHS = (64, 32)
_LABELLED_WEIGHT = 4
_WIDE = 6  # In the pixels of a field of 1024. A thinner vessel's own look has less say in its label.
_LOOK_WEIGHT = 1.3


@dataclass(frozen=True)
class Lesson:
    """A photograph's stations, as it was taken and as other cameras would show them."""

    graph: _core.Graph
    pixel: float
    places: Tensor  #: X, Y and diameter.
    looks: Tensor  #: By copy, station and feature. The first copy is the photograph itself.
    labels: Tensor | None  #: 1 for a vein, 0 for an artery, and a half for neither.


def _by_another_camera(picture: PIL.Image.Image, pixel: float, random: np.random.Generator) -> tubula.Image:
    """It lies where the photograph does."""
    zoom = min(random.uniform(0.45, 1.3) / pixel, 1)
    size = (round(picture.width * zoom), round(picture.height * zoom))
    colours = np.asarray(picture.resize(size, PIL.Image.Resampling.BILINEAR), np.float32) / 255
    mixing = np.eye(3) + random.uniform(-0.08, 0.15, (3, 3)) * (1 - np.eye(3))
    if random.random() < 0.08:
        mixing = np.tile([random.uniform(0, 0.4), 1, 0.05], (3, 1))
    colours = colours @ (mixing / mixing.sum(1, keepdims=True)).T.astype(np.float32)
    veil = random.uniform(0, 0.7) ** 2
    colours = ((1 - veil) * colours + veil * colours[::16, ::16].mean((0, 1))).clip(0) ** random.uniform(
        0.7, 1.4
    )
    colours *= (
        random.uniform(0.75, 1.25, 3) * random.uniform(0.7, 1.2) / np.quantile(colours[::16, ::16], 0.98)
    )
    colours += random.standard_normal(colours.shape, np.float32) * random.uniform(0, 0.1) ** 2
    file = io.BytesIO()
    PIL.Image.fromarray((255 * colours.clip(0, 1)).round().astype(np.uint8)).save(
        file, "JPEG", quality=int(random.integers(70, 101)), subsampling=2 * int(random.random() < 0.5)
    )
    spacing = np.divide(picture.size, size)
    return tubula.Image(
        np.asarray(PIL.Image.open(file)),
        spacing=spacing[::-1].tolist(),
        origin=((spacing - 1) / 2).tolist(),
        color=True,
    )


def _call_for(photograph: tubula.Image) -> Call[tubula.Image]:
    return Call(
        photograph, dict.fromkeys(("spacing", "threads", "max_memory", "progress")) | {"device": "cpu"}
    )


def _described(photograph: tubula.Image, graph: _core.Graph, pixel: float) -> tuple[Tensor, Tensor]:
    with _call_for(photograph) as call:
        places, looks = _core.describe_stations(call.worker, call.image, graph, pixel)
    rows = torch.tensor(np.frombuffer(places).reshape(-1, 3))
    return rows, torch.tensor(np.frombuffer(looks, np.float32).reshape(len(rows), -1))


def lesson_of(path: Path, labels: Path | None, copies: int, random: np.random.Generator) -> Lesson:
    photograph = tubula.read(path)
    with _call_for(photograph) as call:
        graph, pixel = _core.unparted_vessels(call.worker, call.image)
    places, looks = _described(photograph, graph, pixel)
    picture = PIL.Image.fromarray(np.asarray(photograph))
    others = [_described(_by_another_camera(picture, pixel, random), graph, pixel)[1] for _ in range(copies)]
    kinds = None
    if labels:
        columns, rows = places[:, :2].round().long().T
        red, _, blue = torch.tensor(np.asarray(PIL.Image.open(labels).convert("RGB")))[rows, columns].T > 127
        kinds = (1 + blue.float() - red.float()) / 2
    return Lesson(graph, pixel, places, torch.stack([looks, *others]), kinds)


def _vein_chances(lesson: Lesson, network: nn.Module) -> Tensor:
    logits = network(lesson.looks[0])[:, 0]
    # Otherwise the network would only confirm its own mistakes.
    logits = (
        (logits - logits.median())
        * _LOOK_WEIGHT
        * (lesson.places[:, 2] / lesson.pixel / _WIDE).clamp(max=1) ** 2
    )
    answer = _core.weigh_stations(lesson.graph, logits.float().numpy().tobytes(), lesson.pixel)
    return torch.tensor(np.frombuffer(answer, np.float32)).sigmoid()


def _learned(looks: Tensor, targets: Tensor, weights: Tensor, steps: int) -> nn.Module:
    sizes = (looks.shape[1], *_WIDTHS)
    layers = [part for pair in zip(sizes, _WIDTHS, strict=False) for part in (nn.Linear(*pair), nn.ReLU())]
    network = nn.Sequential(*layers, nn.Linear(sizes[-1], 1))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=steps)
    for chosen in torch.multinomial(weights, steps * _BATCH, replacement=True).split(_BATCH):
        optimiser.zero_grad()
        noisy = looks[chosen] + 0.15 * torch.randn(_BATCH, looks.shape[1])
        functional.binary_cross_entropy_with_logits(network(noisy)[:, 0], targets[chosen]).backward()
        optimiser.step()
        schedule.step()
    return network.requires_grad_(False)


def self_taught(lessons: Sequence[Lesson]) -> nn.Module:
    network = None
    for number in range(_ROUNDS):
        rows = []
        for lesson in lessons:
            if lesson.labels is not None:
                chances, weight = lesson.labels, _LABELLED_WEIGHT
            elif network is not None:
                chances, weight = _vein_chances(lesson, network), 1
            else:
                continue
            # What is doubtful teaches little, and the two kinds count alike.
            weights = weight * (2 * chances - 1) ** 2
            veins = ((weights * chances).sum() / weights.sum()).clamp(0.2, 0.8)
            row = torch.stack([chances, weights / torch.where(chances > 0.5, veins, 1 - veins)], 1)
            rows.append(torch.cat([lesson.looks, row.expand(len(lesson.looks), -1, -1)], 2).flatten(0, 1))
        table = torch.cat(rows)
        steps = _STEPS // 4 if number == 0 else _STEPS * 4 if number + 1 == _ROUNDS else _STEPS
        network = _learned(table[:, :-2], table[:, -2], table[:, -1], steps)
    assert network is not None
    return network


def train(data: Path, output: Path) -> None:
    random = np.random.default_rng(0)
    lessons = [
        lesson_of(
            path, data / name / "av" / f"{path.stem}.png" if name == _LABELLED else None, _COPIES, random
        )
        for name in (_LABELLED, *_UNLABELLED)
        for path in sorted((data / name).glob("images/*"))
    ]
    origin = "Tubula's model of veins, trained on AVRDB and on model-labelled HRF, CHASE_DB1, FIVES and IDRiD"
    safetensors.torch.save_file(self_taught(lessons).state_dict(), output, {"origin": origin})
