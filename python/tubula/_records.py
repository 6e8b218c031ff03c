"""The rows of a graph's tables. docs/measures.md gives each measure's formula."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from ._errors import InputError
from ._image import Floats, Units


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A "loop" is the anchor of a ring that has no junction."""

    id: int
    kind: Literal["end", "junction", "loop"]
    position: Floats


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Branch:
    """A centerline with a radius at each point, and its row of branches.csv. An empty cell is None."""

    points: Floats = field(metadata={"column": False})
    radii: Floats = field(metadata={"column": False})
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
    generation: int
    strahler_order: int
    touches_edge: bool | None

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


# For each type of column: how a cell is read, and the column's type in pandas.
_TYPES: dict[object, tuple[Callable[[str], Any], str]] = {
    int: (int, "int64"),
    float: (float, "float64"),
    int | None: (lambda cell: int(cell) if cell else None, "Int64"),
    float | None: (lambda cell: float(cell) if cell else None, "float64"),
    bool | None: (lambda cell: cell == "1" if cell else None, "boolean"),
    tuple[int, ...]: (lambda cell: tuple(map(int, cell.split())), "object"),
    tuple[float, ...]: (lambda cell: tuple(map(float, cell.split())), "object"),
}


def _columns(record: type[Branch | Junction]) -> dict[str, tuple[Callable[[str], Any], str]]:
    return {
        column.name: _TYPES.get(column.type, (str, "str"))
        for column in fields(record)
        if column.metadata.get("column", True)
    }


def rows_in(table: str, record: type[Branch | Junction]) -> Iterator[dict[str, Any]]:
    columns = _columns(record)
    try:
        for row in csv.DictReader(table.splitlines()):
            yield {name: parse(row[name]) for name, (parse, _) in columns.items()}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"the {record.__name__.lower()} table is damaged ({error}); use read_graph"
        ) from None


def data_frame(table: str, record: type[Branch | Junction]) -> Any:
    import pandas

    types = {name: pandas_type for name, (_, pandas_type) in _columns(record).items()}
    return pandas.DataFrame(list(rows_in(table, record)), columns=list(types)).astype(types).set_index("id")
