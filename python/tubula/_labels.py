"""The `label` and `names` keywords."""

import operator
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from . import _core
from ._errors import UsageError, existing
from ._image import Image, finite_list
from ._kinds import FilePath

#: A file of names, or a dictionary from labels to names or from names to labels.
Names: TypeAlias = FilePath | Mapping[int, str] | Mapping[str, int] | Mapping[str, str]


def numbers_and_names(label: ArrayLike | None) -> tuple[list[int], list[str]]:
    given: list[Any] = list(label) if isinstance(label, list | tuple) else [label]
    names = [one for one in given if isinstance(one, str) and not one.strip().isdecimal()]
    numbers = ([one for one in given if one not in names] or None) if names else label
    values = [] if numbers is None else finite_list("label", numbers)
    if not all(value.is_integer() and abs(value) < 1e18 for value in values):
        raise UsageError(f"label cannot be {label!r}; give whole numbers or names", "label")
    return [int(value) for value in values], names


def picked_labels(label: ArrayLike | None, names: dict[int, str], mask: object = None) -> list[int]:
    """A name is sought in `names`, and then in the file of `mask`."""
    numbers, wanted = numbers_and_names(label)
    if wanted and isinstance(mask, Image):
        names = label_names(None, [], mask) | names
    return numbers + _core.labels_named(wanted, names)


def _label_and_name(key: object, value: object) -> tuple[int, str]:
    for number, name in ((key, value), (value, key)):
        # The keys of a dictionary from JSON are text.
        if isinstance(name, str) and isinstance(number, str) and number.strip().isdecimal():
            return int(number), name
        if isinstance(name, str) and hasattr(number, "__index__"):
            return operator.index(number), name
    raise UsageError(
        f"names cannot hold {key!r}: {value!r}; give a whole number and a name, as in 1: 'aorta'", "names"
    )


def label_names(names: Names | None, inputs: list[Path], mask: Image | None = None) -> dict[int, str]:
    """The names in the file of `mask`, and over them the given ones, whose file joins `inputs`."""
    found: dict[int, str] = {}
    if mask is not None and mask._path is not None and mask._path.exists():
        found = _core.read_segment_names(mask._path, *mask._part)
    if isinstance(names, str | os.PathLike):
        inputs.append(Path(names).absolute())
        return found | _core.read_label_names(existing(names))
    if names is not None and not isinstance(names, Mapping):
        raise UsageError(
            f"names cannot be {names!r}; give a path, or a dictionary such as {{1: 'aorta'}}", "names"
        )
    return found | dict(_label_and_name(key, value) for key, value in (names or {}).items())
