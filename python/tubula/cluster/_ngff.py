"""The metadata of OME-Zarr images, in versions 0.4 and 0.5 of the NGFF specification."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import InputError, UsageError

#: The specification's names of units, and their lengths.
MILLIMETRES = {
    unit: _core.millimetres_per(unit) or 0
    for unit in (
        "angstrom",
        "inch",
        *(f"{part}meter" for part in ("pico", "nano", "micro", "milli", "centi", "deci", "")),
    )
}
_ROLES_OF_TYPES = {"time": "t", "channel": "c"}


class Level(NamedTuple):
    """One array of a multiscale image. The lists have an entry for each of its axes."""

    path: str
    #: A letter of "tczyx" for each axis.
    roles: str
    #: Along x, y and z, these are in mm if there is a unit.
    scale: list[float]
    translation: list[float]
    unit: str | None


def multiscales_in(attributes: Mapping[str, Any]) -> Any:
    """None unless the group is an image."""
    ome = attributes.get("ome")
    return (ome if isinstance(ome, dict) else attributes).get("multiscales") or None


def _roles_of(axes: Sequence[Mapping[str, Any]]) -> str:
    names = [str(axis["name"]).lower() for axis in axes]
    kinds = [
        "space" if axis.get("type", "space" if name in ("x", "y", "z") else "") == "space" else ""
        for axis, name in zip(axes, names, strict=True)
    ]
    in_space = [name for name, kind in zip(names, kinds, strict=True) if kind]
    if len(in_space) not in (2, 3):
        raise ValueError(f"it has {len(in_space)} axes in space")
    usual = list("zyx"[-len(in_space) :])
    letters = iter(in_space if sorted(in_space) == sorted(usual) else usual)
    return "".join(
        next(letters) if kind else _ROLES_OF_TYPES.get(axis.get("type", ""), "t" if name == "t" else "c")
        for axis, name, kind in zip(axes, names, kinds, strict=True)
    )


def _unit_of(axis: Mapping[str, Any]) -> str | None:
    given = str(axis.get("unit") or "")
    length = _core.millimetres_per(given or "pixel")
    if length is None:
        raise ValueError(f"the unit {given!r} is none of {', '.join(MILLIMETRES)}")
    return next((unit for unit in MILLIMETRES if MILLIMETRES[unit] == length), None)


def _level_of(image: Mapping[str, Any], dataset: Mapping[str, Any]) -> Level:
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in image["axes"]]
    roles = _roles_of(axes)
    scale, translation = np.ones(len(axes)), np.zeros(len(axes))
    for step in [*dataset.get("coordinateTransformations", []), *image.get("coordinateTransformations", [])]:
        if step["type"] == "identity":
            continue
        if step["type"] not in ("scale", "translation"):
            raise ValueError(f"it has a transformation of the type {step['type']!r}")
        values = np.asarray(step[step["type"]], float).reshape(len(axes))
        if step["type"] == "scale":
            scale, translation = scale * values, translation * values
        else:
            translation = translation + values

    units = {role: _unit_of(axis) for role, axis in zip(roles, axes, strict=True) if role in "zyx"}
    # A stack of one slice often has no unit along z.
    if (unit := units["x"] or units["y"] or units.get("z")) is not None:
        lengths = [MILLIMETRES[units.get(role) or unit] for role in roles]
        scale, translation = scale * lengths, translation * lengths
    return Level(dataset["path"], roles, scale.tolist(), translation.tolist(), unit)


def levels_in(attributes: Mapping[str, Any], name: str) -> list[Level]:
    """Those of a group's first image, the finest first."""
    try:
        image = multiscales_in(attributes)[0]
        if not image["datasets"]:
            raise ValueError("it lists no array")
        return [_level_of(image, dataset) for dataset in image["datasets"]]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"the OME-Zarr metadata of {name} cannot be used: {cause}; mend it, or give one of its arrays "
            "as a Dask array with a spacing"
        ) from None


def describe(
    spacing: Sequence[float], origin: Sequence[float], unit: str | None, zarr_format: int
) -> dict[str, Any]:
    """The attributes of an image of one array, "0". Both lists are in its order, and in mm given a unit."""
    if zarr_format not in (2, 3):
        raise UsageError(f"zarr_format cannot be {zarr_format!r}; give 2 or 3", "zarr_format")

    def in_unit(values: Sequence[float]) -> list[float]:
        # The way to mm and back may change the last digit.
        return [float(f"{value / MILLIMETRES[unit]:.15g}") if unit else value for value in values]

    image = {
        "axes": [
            {"name": name, "type": "space", **({"unit": unit} if unit else {})}
            for name in "zyx"[-len(spacing) :]
        ],
        "datasets": [
            {
                "path": "0",
                "coordinateTransformations": [
                    {"type": "scale", "scale": in_unit(spacing)},
                    {"type": "translation", "translation": in_unit(origin)},
                ],
            }
        ],
    }
    if zarr_format == 2:
        return {"multiscales": [{"version": "0.4", **image}]}
    return {"ome": {"version": "0.5", "multiscales": [image]}}
