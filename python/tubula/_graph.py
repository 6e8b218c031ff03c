"""A measured vessel network."""

from __future__ import annotations

import html
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _core
from ._errors import InputError, UsageError
from ._image import Floats, Units
from ._records import (
    Branch,
    Finding,
    Generation,
    Junction,
    Label,
    Node,
    Record,
    Sac,
    Sections,
    Territory,
    pandas_types,
    rows_in,
    sections_in,
)

if TYPE_CHECKING:
    import networkx
    import pandas

_NODE_KINDS: tuple[Literal["end", "junction", "loop", "border"], ...] = ("end", "junction", "loop", "border")
_RECORDS: dict[str, Record] = {
    "branches": Branch,
    "junctions": Junction,
    "findings": Finding,
    "labels": Label,
    "generations": Generation,
    "territories": Territory,
}
_SHOWN_BRANCHES = 10
_SHOWN_COLUMNS = ("id", "length", "mean_diameter", "tortuosity", "generation")


class Graph:
    """Nodes, and the branches between them. Positions are X, Y, Z in the patient frame (LPS), or X, Y in 2D.

    It comes from a stage, or from `load`.

    Examples
    --------
    >>> tree = tubula.phantom("tree", size=64).graph
    >>> bool(np.isclose(tree.to_pandas()["length"].sum(), tree.total_length))
    True
    >>> tree.to_networkx().number_of_edges() == len(tree.branches)
    True
    """

    def __init__(self, graph: _core.Graph, tables: Callable[[str], str | None] | None = None) -> None:
        self._graph = graph
        self._given_table = tables or graph.table

    @cached_property
    def _parts(self) -> dict[str, Any]:
        return self._graph.__getstate__()

    def _table(self, name: str) -> str:
        """The text of a CSV file. One that an older result lacks is made from its graph."""
        return self._given_table(f"{name}.csv") or self._graph.table(f"{name}.csv")

    def _positions(self, part: str) -> Floats:
        return np.frombuffer(self._parts[part]).reshape(-1, 3)[:, : self.dimension]

    @property
    def dimension(self) -> int:
        return int(self._parts["dimension"])

    @property
    def units(self) -> Units:
        return "mm" if self._parts["units"] == "mm" else "px"

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """A node's id is its place here."""
        kinds, positions = (
            np.frombuffer(self._parts["kinds"], np.int64).tolist(),
            self._positions("positions"),
        )
        return tuple(Node(number, _NODE_KINDS[kind], positions[number]) for number, kind in enumerate(kinds))

    @cached_property
    def branches(self) -> tuple[Branch, ...]:
        """A branch's id is its place here."""
        heads = np.frombuffer(self._parts["heads"], np.int64).reshape(-1, 8)
        rows = list(rows_in(self._table("branches"), Branch))
        if [row["id"] for row in rows] != list(range(len(heads))):
            raise InputError("branches.csv does not list the branches of graph.json; use read_graph")
        point_ends = heads[:, 2].cumsum()
        points = np.split(self._positions("points"), point_ends)
        radii = np.split(np.frombuffer(self._parts["radii"]), point_ends)
        least, greatest, sure, walls = (
            [
                part if part.size else None
                for part in np.split(np.frombuffer(self._parts[key]), heads[:, count].cumsum())
            ]
            for key, count in (
                ("min_diameters", 3),
                ("max_diameters", 3),
                ("confidences", 4),
                ("wall_thicknesses", 5),
            )
        )
        return tuple(
            Branch(points[i], radii[i], least[i], greatest[i], sure[i], walls[i], **row)
            for i, row in enumerate(rows)
        )

    @cached_property
    def junctions(self) -> tuple[Junction, ...]:
        """The rows of junctions.csv."""
        return tuple(Junction(**row) for row in rows_in(self._table("junctions"), Junction))

    @cached_property
    def sections(self) -> Sections:
        """The columns of sections.csv, as arrays."""
        return sections_in(self._table("sections"))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Stenoses and aneurysms, the most confident first."""
        return tuple(Finding(**row) for row in rows_in(self._table("findings"), Finding))

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The rows of labels.csv."""
        return tuple(Label(**row) for row in rows_in(self._table("labels"), Label))

    @cached_property
    def sacs(self) -> tuple[Sac, ...]:
        rows, axes = np.frombuffer(self._parts["sacs"]).reshape(-1, 11), self.dimension
        return tuple(Sac(row[:axes], row[3 : 3 + axes], *row[6:].tolist()) for row in rows)

    @property
    def total_length(self) -> float:
        return self._graph.total_length

    def _root_positions(self) -> list[list[float]]:
        return []

    def to_pandas(
        self,
        table: Literal[
            "branches", "junctions", "sections", "findings", "labels", "generations", "territories"
        ] = "branches",
    ) -> pandas.DataFrame:
        """A DataFrame with the columns of that CSV file. The first two are indexed by id."""
        import pandas

        if table == "sections":
            return pandas.DataFrame(self.sections._asdict()).assign(units=self.units)
        if table not in _RECORDS:
            raise UsageError(
                f"table cannot be {table!r}; give 'sections' or one of {list(_RECORDS)}", "table"
            )
        types = pandas_types(_RECORDS[table])
        frame = pandas.DataFrame(
            list(rows_in(self._table(table), _RECORDS[table])), columns=list(types)
        ).astype(types)
        return frame.set_index("id") if "id" in types else frame

    def to_networkx(self) -> networkx.MultiGraph:
        """A MultiGraph. Nodes have `kind` and `position`, and edges a branch's fields and its id as key."""
        import networkx

        graph = networkx.MultiGraph(units=self.units, dimension=self.dimension)
        for node in self.nodes:
            graph.add_node(node.id, kind=node.kind, position=node.position)
        for branch in self.branches:
            graph.add_edge(
                *branch.nodes, branch.id, **{name: getattr(branch, name) for name in Branch.__slots__}
            )
        return graph

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self._graph,)

    def _headline(self) -> str:
        count = len(self.branches)
        return f"{count} branch{'' if count == 1 else 'es'}, {self.total_length:.1f} {self.units} in all"

    def __repr__(self) -> str:
        return f"<tubula.{type(self).__name__}: {self._headline()}>"

    def _repr_html_(self) -> str:
        def cell(value: float | None) -> str:
            return f"<td>{'' if value is None else round(value, 2)}</td>"

        longest = sorted(self.branches, key=lambda branch: -branch.length)[:_SHOWN_BRANCHES]
        head = "".join(f"<th>{name}</th>" for name in _SHOWN_COLUMNS)
        rows = "".join(
            f"<tr>{''.join(cell(getattr(branch, name)) for name in _SHOWN_COLUMNS)}</tr>"
            for branch in longest
        )
        caption = (
            f"<caption>The {len(longest)} longest</caption>" if len(longest) < len(self.branches) else ""
        )
        return f"<p><b>{html.escape(self._headline())}</b></p><table>{caption}<tr>{head}</tr>{rows}</table>"
