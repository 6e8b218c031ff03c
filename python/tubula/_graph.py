"""A measured vessel network."""

import html
import itertools
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from . import _core
from ._errors import InputError, UsageError
from ._image import Units
from ._records import Branch, Junction, Node, data_frame, rows_in

_NODE_KINDS: tuple[Literal["end", "junction", "loop"], ...] = ("end", "junction", "loop")
_SHOWN_BRANCHES = 10
_SHOWN_COLUMNS = ("id", "length", "mean_diameter", "tortuosity", "generation")


class Graph:
    """Nodes, and the branches between them. Positions are X, Y, Z in the patient frame (LPS), or X, Y in 2D.

    It comes from a stage, or from `load`.
    """

    def __init__(self, graph: _core.Graph, tables: Callable[[], Sequence[str]] | None = None) -> None:
        self._graph = graph
        self._make_tables = tables or graph.tables

    @cached_property
    def _parts(self) -> tuple[Any, ...]:
        return self._graph.__getstate__()

    @cached_property
    def _tables(self) -> Sequence[str]:
        """The text of branches.csv and of junctions.csv."""
        return self._make_tables()

    @property
    def dimension(self) -> int:
        return int(self._parts[0])

    @property
    def units(self) -> Units:
        return "mm" if self._parts[1] == "mm" else "px"

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """A node's id is its place here."""
        kinds = np.frombuffer(self._parts[2], np.int64).tolist()
        positions = np.frombuffer(self._parts[3]).reshape(-1, 3)[:, : self.dimension]
        return tuple(Node(number, _NODE_KINDS[kind], positions[number]) for number, kind in enumerate(kinds))

    @cached_property
    def branches(self) -> tuple[Branch, ...]:
        """A branch's id is its place here."""
        counts = np.frombuffer(self._parts[4], np.int64)[2::3].tolist()
        points = np.frombuffer(self._parts[5]).reshape(-1, 3)[:, : self.dimension]
        radii = np.frombuffer(self._parts[6])
        rows = list(rows_in(self._tables[0], Branch))
        if [row["id"] for row in rows] != list(range(len(counts))):
            raise InputError("branches.csv does not list the branches of graph.json; use read_graph")
        spans = itertools.pairwise(itertools.accumulate(counts, initial=0))
        return tuple(
            Branch(points[start:stop], radii[start:stop], **row)
            for row, (start, stop) in zip(rows, spans, strict=True)
        )

    @cached_property
    def junctions(self) -> tuple[Junction, ...]:
        return tuple(Junction(**row) for row in rows_in(self._tables[1], Junction))

    @property
    def total_length(self) -> float:
        return self._graph.total_length

    def _root_positions(self) -> list[list[float]]:
        return []

    def to_pandas(self, table: Literal["branches", "junctions"] = "branches") -> Any:
        """A DataFrame with the columns of branches.csv or junctions.csv, indexed by id."""
        if table not in ("branches", "junctions"):
            raise UsageError(f"table cannot be {table!r}; give 'branches' or 'junctions'")
        return (
            data_frame(self._tables[0], Branch)
            if table == "branches"
            else data_frame(self._tables[1], Junction)
        )

    def to_networkx(self) -> Any:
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
