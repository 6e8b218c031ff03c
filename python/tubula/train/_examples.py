"""A user's scans and labels, as the library shows them to a model."""

import os
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

import tubula

from .. import _core
from .._call import Call
from .._errors import warn
from .._kinds import ImageLike
from .._labels import label_names

#: The classes of a vessel that has no known label, and of what no one has labelled.
UNNAMED, UNLABELLED = 254, 255


@dataclass(frozen=True)
class Example:
    values: Tensor  #: [channel, ...]
    classes: Tensor  #: uint8: 0 for the background, the place in `labels` from 1, or one of those two.
    labels: list[int]
    names: dict[int, str]
    spacing: tuple[float, ...]
    units: str
    is_ct: bool

    def lumen(self) -> Tensor:
        return (self.classes != 0) & (self.classes != UNLABELLED)


def _leave_out_skipped_slices(classes: Tensor, title: str) -> None:
    """Where single slices were labelled here and there."""
    is_set = classes != 0
    for axis in range(3 if classes.ndim == 3 else 0):
        used = is_set.movedim(axis, 0).flatten(1).any(1)
        padded = torch.nn.functional.pad(used, (1, 1))
        lone = (used & ~padded[2:] & ~padded[:-2]).sum()
        if len(used) > 3 and lone > 0.8 * used.sum() and is_set.count_nonzero() > 20 * used.sum():
            warn([f"{title} marks {int(used.sum())} separate slices, so the others are taken as unlabelled"])
            classes.movedim(axis, 0)[~used] = UNLABELLED
            return


def example_of(image: ImageLike, mask: ImageLike, unlabelled: int | None, number: int) -> Example:
    title = str(mask) if isinstance(mask, str | os.PathLike) else f"mask {number}"
    mask = tubula.read(mask) if isinstance(mask, str | os.PathLike) else mask
    with Call(image, {"device": "cpu", "spacing": None, "threads": torch.get_num_threads()}) as call:
        try:
            *parts, labels, names, is_ct, notices = _core.training_example(
                call.worker, call.image, call.take("the mask", mask), unlabelled
            )
        except tubula.InputError as error:
            raise tubula.InputError(f"{title}: {error}", error.option) from None
        scan, marks = map(call.wrap, parts)
    warn(f"{title}: {notice}" for notice in notices)
    classes = torch.from_numpy(np.array(marks).reshape(marks.shape[-scan.dimension :]))
    values = torch.from_numpy(np.array(scan, np.float32).reshape(*classes.shape, -1)[..., :3])
    if unlabelled is None:
        _leave_out_skipped_slices(classes, title)
    if not labels and (classes == UNNAMED).any():
        # A plain mask of ones may be one of a set of label maps. Any other is never a class.
        labels = [1] if np.asarray(tubula.as_image(mask)).max() == 1 else []
        classes[classes == UNNAMED] = len(labels) or UNNAMED
    names |= label_names(None, [], mask if isinstance(mask, tubula.Image) else None)
    spacing = tuple(scan.spacing[-scan.dimension :])
    return Example(
        values.nan_to_num_(0, 0, 0).movedim(-1, 0), classes, labels, names, spacing, scan.units, is_ct
    )
