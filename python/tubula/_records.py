"""The rows of a graph's tables. docs/results.md defines each measure."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._image import Floats, Units


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A "loop" is the anchor of a ring that has no junction. At a "border", two branches meet."""

    id: int
    kind: Literal["end", "junction", "loop", "border"]
    position: Floats


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Branch:
    """A centerline with a radius at each point, and its row of branches.csv. An empty cell is None."""

    points: Floats = field(metadata={"column": False})
    radii: Floats = field(metadata={"column": False})
    #: The least and greatest width of the section at each point, if its shape is known.
    min_diameters: Floats | None = field(metadata={"column": False})
    max_diameters: Floats | None = field(metadata={"column": False})
    #: From 0 to 1, how well the image bears out each radius, if that is known.
    confidences: Floats | None = field(metadata={"column": False})
    #: An airway's at each point, if they were measured.
    wall_thicknesses: Floats | None = field(metadata={"column": False})
    id: int
    start_node: int
    end_node: int
    units: Units
    length: float
    chord: float
    mean_diameter: float
    min_diameter: float
    max_diameter: float
    cross_section_area: float
    volume: float
    tortuosity: float | None
    sum_of_angles: float | None
    inflections: int | None
    curvature: float | None
    torsion: float | None
    narrowing: float | None
    narrowing_distance: float | None
    narrowing_x: float | None
    narrowing_y: float | None
    narrowing_z: float | None
    component: int
    upstream_node: int
    parent: int | None
    generation: int | None
    strahler_order: int | None
    touches_edge: bool | None
    label: int | None
    name: str | None
    lobe: str | None
    wall_thickness: float | None
    wall_area_percent: float | None
    tapering: float | None
    supplied_volume: float | None

    @property
    def nodes(self) -> tuple[int, int]:
        return self.start_node, self.end_node

    def __repr__(self) -> str:
        return (
            f"<tubula.Branch {self.id} between nodes {self.start_node} and {self.end_node}, "
            f"{self.length:.4g} {self.units} long and {self.mean_diameter:.3g} wide>"
        )


@dataclass(frozen=True, slots=True, eq=False)
class Junction:
    """A row of junctions.csv. Its id is its node's."""

    id: int
    units: Units
    x: float
    y: float
    z: float | None
    kind: Literal["bifurcation", "multifurcation", "crossing"]
    degree: int
    branches: tuple[int, ...]
    angles: tuple[float, ...]
    parent: int | None
    major: int | None
    minor: int | None
    angle: float | None
    major_angle: float | None
    minor_angle: float | None
    symmetry_ratio: float | None
    murray_exponent: float | None


@dataclass(frozen=True, slots=True, eq=False)
class Finding:
    """A row of findings.csv."""

    kind: Literal["stenosis", "aneurysm"]
    branch: int
    distance: float
    x: float
    y: float
    z: float | None
    diameter: float
    reference_diameter: float
    length: float
    volume: float
    confidence: float
    neck: float | None
    height: float | None
    units: Units


@dataclass(frozen=True, slots=True, eq=False)
class Label:
    """A row of labels.csv: the totals of the branches that share a label and a name."""

    label: int | None
    name: str | None
    units: Units
    branches: int
    length: float
    volume: float
    mean_diameter: float | None
    min_diameter: float
    max_diameter: float


@dataclass(frozen=True, slots=True, eq=False)
class Sac:
    """A pouch on a vessel's side. It belongs to the branch that runs through its `base`."""

    base: Floats
    centre: Floats
    diameter: float
    neck: float
    height: float
    volume: float
    confidence: float


@dataclass(frozen=True, slots=True, eq=False)
class Generation:
    """A row of generations.csv."""

    generation: int
    units: Units
    branches: int
    length: float
    mean_diameter: float
    wall_thickness: float | None
    wall_area_percent: float | None
    tapering: float | None


@dataclass(frozen=True, slots=True, eq=False)
class Territory:
    """A row of territories.csv."""

    territory: int
    branch: int
    units: Units
    volume: float
    percent: float


class Sections(NamedTuple):
    """The columns of sections.csv, which has a row for each point of each branch. An empty cell is NaN."""

    branch: NDArray[np.int64]
    distance: Floats
    x: Floats
    y: Floats
    z: Floats
    area: Floats
    diameter: Floats
    min_diameter: Floats
    max_diameter: Floats
    confidence: Floats


Record: TypeAlias = type[Branch | Junction | Finding | Label | Generation | Territory]

# What keeps a spreadsheet from taking a name for a formula.
_GUARD = re.compile(r"\A'(?=[ ']*[-=+@\t\r\n])")
# The tables of older results lack these.
_LATER_COLUMNS = dict.fromkeys(
    ("label", "name", "lobe", "wall_thickness", "wall_area_percent", "tapering", "supplied_volume"), ""
)

# For each type of column: how a cell is read, and the column's type in pandas.
_TYPES: dict[object, tuple[Callable[[str], Any], str]] = {
    int: (int, "int64"),
    float: (float, "float64"),
    int | None: (lambda cell: int(cell) if cell else None, "Int64"),
    float | None: (lambda cell: float(cell) if cell else None, "float64"),
    str | None: (lambda cell: _GUARD.sub("", cell) or None, "string"),
    bool | None: (lambda cell: cell == "1" if cell else None, "boolean"),
    tuple[int, ...]: (lambda cell: tuple(map(int, cell.split())), "object"),
    tuple[float, ...]: (lambda cell: tuple(map(float, cell.split())), "object"),
}


def _columns(record: type) -> dict[str, tuple[Callable[[str], Any], str]]:
    return {
        column.name: _TYPES.get(column.type, (str, "str"))
        for column in fields(record)
        if column.metadata.get("column", True)
    }


def rows_in(table: str, record: type) -> Iterator[dict[str, Any]]:
    columns = _columns(record)
    try:
        for row in csv.DictReader(io.StringIO(table, newline="")):
            cells = _LATER_COLUMNS | row
            yield {name: parse(cells[name]) for name, (parse, _) in columns.items()}
    except (AttributeError, KeyError, TypeError, ValueError, csv.Error) as error:
        raise _damaged(record, error) from None


def sections_in(table: str) -> Sections:
    # Empty cells may follow each other, and a row neither starts nor ends with one.
    rows = table.replace(",,", ",nan,").replace(",,", ",nan,").splitlines()[1:]
    count = len(Sections._fields)
    try:
        values = (
            np.loadtxt(rows, delimiter=",", usecols=range(count), ndmin=2) if rows else np.empty((0, count))
        )
    except ValueError as error:
        raise _damaged(Sections, error) from None
    return Sections(values[:, 0].astype(np.int64), *values.T[1:])


def _damaged(record: type, error: Exception) -> InputError:
    return InputError(f"the {record.__name__.lower()} table is damaged ({error}); use read_graph")


def pandas_types(record: Record) -> dict[str, str]:
    return {name: pandas_type for name, (_, pandas_type) in _columns(record).items()}
