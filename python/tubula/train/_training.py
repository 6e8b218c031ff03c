"""From scans and labels to a model file."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch

import tubula

from .._errors import warn
from .._kinds import FilePath, ImageLike
from .._labels import Names, label_names
from ._batches import Batches
from ._examples import example_of
from ._fitting import Progress, fit
from ._model import Description, write_model
from ._network import UNet
from ._plan import plan_for

_POOR_DICE = 0.4
_SCORED_BATCHES = {"cuda": 16, "cpu": 4}


@dataclass(frozen=True)
class Training:
    """What `train` reached."""

    #: On patches that it did not learn from. With classes, the mean of the vessels' and each one's.
    dice: float
    left_out: Literal["whole scans", "a slab of each scan"]
    steps: int
    spacing: tuple[float, ...]  #: The voxel size at which the model works, in the arrays' order.
    device: str


def _device(choice: str) -> torch.device:
    if choice not in ("auto", "cpu", "cuda"):
        raise tubula.UsageError(f"the device cannot be {choice!r}; give auto, cpu or cuda")
    if choice == "cuda" and not torch.cuda.is_available():
        raise tubula.ResourceError(
            "PyTorch finds no GPU; check its build and the driver, or train on the CPU"
        )
    return torch.device("cuda" if choice != "cpu" and torch.cuda.is_available() else "cpu")


def _check_output(output: Path, inputs: Sequence[object], force: bool) -> None:
    if output.suffix != ".safetensors":
        raise tubula.UsageError(f"a model's name ends in .safetensors, and {output} does not")
    if not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise tubula.UsageError(f"cannot write {output}: {output.parent} is no folder that you may write to")
    if not output.exists():
        return
    files = [Path(given) for given in inputs if isinstance(given, str | os.PathLike)]
    if output.is_dir() or any(file.exists() and file.samefile(output) for file in files):
        raise tubula.UsageError(f"{output} is a folder or one of the inputs; choose another name")
    if not force:
        raise tubula.UsageError(
            f"{output} exists already; choose another name, or force its replacement", "force"
        )


def train(
    images: Sequence[ImageLike],
    labels: Sequence[ImageLike],
    output: FilePath,
    *,
    minutes: float = 2,
    unlabelled: int | None = None,
    names: Names | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    force: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Training:
    """Trains a model, and writes it whenever it is the best so far. An interrupt keeps that file.

    Parameters
    ----------
    images
        Scans of one kind, all 2D or all 3D.
    labels
        For each scan, a mask, a label map, or a picture of red arteries and blue veins, as `analyze` takes
        its `mask`.
    output
        The model's file, whose name ends in .safetensors.
    minutes
        How long to learn.
    unlabelled
        The value that marks, in `labels`, what no one has labelled.
    names
        What the labels are called, as in `graph`.
    device
        "auto" is a GPU if PyTorch has one.
    force
        Replace `output`.
    progress
        Called after each step.

    Returns
    -------
    Training
        The score on what was left out, and the voxel size that was chosen.

    Examples
    --------
    >>> from tubula.train import train
    >>> scan = tubula.phantom("tree", size=64)
    >>> training = train([scan.image], [scan.mask], "mine.safetensors", minutes=0.02)
    >>> training.left_out
    'a slab of each scan'
    """
    if isinstance(images, str | os.PathLike) or isinstance(labels, str | os.PathLike):
        raise TypeError("images and labels are lists, also if there is one of each")
    if len(images) != len(labels) or len(images) == 0:
        raise tubula.UsageError(f"there are {len(images)} images and {len(labels)} labels; give one for each")
    if not (minutes > 0 and math.isfinite(minutes)):
        raise tubula.UsageError(f"the minutes cannot be {minutes}; give a positive number")
    path, chosen = Path(output), _device(device)
    _check_output(path, [*images, *labels, names], force)

    given_names = label_names(names, [])
    pairs = enumerate(zip(images, labels, strict=True), 1)
    examples = [example_of(image, mask, unlabelled, number) for number, (image, mask) in pairs]
    known_names = {label: name for example in examples for label, name in example.names.items()} | given_names
    plan = plan_for(examples, chosen)
    if given_names and not given_names.keys() & set(plan.labels):
        warn(["none of the names is for a label of these masks; check that they belong together"])
    has_classes = len(plan.labels) > 1 or any(label in known_names for label in plan.labels)

    def save(dice: float | None) -> None:
        description = Description(
            scale={"spacing": [*reversed(plan.spacing), 1][:3], "units": plan.units},
            normalisation=plan.normalisation,
            outputs=("lumen", *map(str, plan.labels))[: plan.shape.outputs],
            origin=f"tubula train {tubula.__version__} on {len(images)} scans; Dice {dice:.3f}",
            classes={label: known_names.get(label, "") for label in plan.labels if has_classes},
        )
        write_model(network, description, path)

    try:
        batches = Batches(examples, plan, chosen)
        left_out: Literal["whole scans", "a slab of each scan"]
        left_out = "whole scans" if batches.leaves_whole_scans else "a slab of each scan"
        network = UNet(plan.shape).to(chosen)
        scored = batches.left_out(_SCORED_BATCHES[chosen.type])
        end = fit(network, batches.draw, scored, minutes, save, progress or (lambda _: None))
    except torch.OutOfMemoryError:
        raise tubula.ResourceError(
            "the scans do not fit the GPU; crop them, give fewer, or train on the CPU"
        ) from None
    if (end.dice or 0) < _POOR_DICE:
        warn(["the model has learned little; train it longer, and check that each mask belongs to its scan"])
    return Training(end.dice or 0.0, left_out, end.steps, plan.spacing, chosen.type)
