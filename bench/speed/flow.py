"""Times the steady flow in networks of 100,000 branches beside SciPy, and a scan's whole way to a flow model
beside VMTK's scripts, which take minutes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import spsolve

from common import DATA, parser_for, process_row, run_program, timed, tubula
from rows import PROCESS, RESIDENT, Log, Row, Work

Array = NDArray[Any]
AORTA = DATA / "angio-vmtk-aorta/aorta.mha"
# What VMTK's user would choose: a grey value between blood and tissue.
THRESHOLD = 700
MMHG = 133.322387415


def binary_tree() -> Array:
    nodes = np.arange(1, 100_001)
    return np.column_stack([nodes // 2, nodes])


def capillary_bed(side: int = 33) -> Array:
    """A cubic lattice between two ends."""
    nodes = np.arange(1, side**3 + 1).reshape(side, side, side)
    rows = [np.moveaxis(nodes, axis, 0) for axis in range(3)]
    links = [np.column_stack([row[:-1].ravel(), row[1:].ravel()]) for row in rows]
    return np.vstack([[0, 1], *links, [side**3, side**3 + 1]])


def inflow_by_scipy(links: Array, conductances: Array) -> float:
    count = len(links)
    incidence = sparse.csr_array((np.tile([1.0, -1.0], count), (np.repeat(range(count), 2), links.ravel())))
    laplacian = (incidence.T @ sparse.diags_array(conductances) @ incidence).tocsc()
    inner = np.flatnonzero(np.bincount(links.ravel()) > 1)
    feed = laplacian[:, [0]].toarray()[inner, 0]
    return float(laplacian[0, 0] - feed @ spsolve(laplacian[inner][:, inner], feed, "MMD_AT_PLUS_A"))


def time_network(options: argparse.Namespace, name: str, links: Array, folder: Path, log: Log) -> None:
    random, degrees = np.random.default_rng(0), np.bincount(links.ravel())
    places, radii = (
        random.uniform(0, 9, (len(degrees), 3)).round(6),
        random.uniform(0.1, 1, len(links)).round(6),
    )
    radii[0] = 2
    nodes = [
        {"id": number, "kind": "end" if degrees[number] == 1 else "junction", "position": place}
        for number, place in enumerate(places.tolist())
    ]
    branches = [
        {"id": number, "nodes": link, "points": places[link].tolist(), "radii": [radii[number]] * 2}
        for number, link in enumerate(links.tolist())
    ]
    header = {"format": "tubula-graph", "version": 1, "space": "LPS", "units": "mm", "dimension": 3}
    graph = folder / "graph.json"
    graph.write_text(json.dumps(header | {"nodes": nodes, "branches": branches}))

    workload = f"{name} of {len(links):,} branches"
    run = run_program("flow", options, np.zeros((2, 2, 2), np.uint8), {"graph": str(graph)})
    row = run.row("Flow", workload, RESIDENT, Work())
    if options.peer_repeats > 0:
        lengths = np.linalg.norm(places[links[:, 0]] - places[links[:, 1]], axis=1)
        with row.peer("SciPy") as peer:
            solve = partial(inflow_by_scipy, links, np.pi * radii**4 / (8 * 4 * lengths) * MMHG)
            peer.seconds, inflow = timed(solve, 1)
            peer.agrees = abs(inflow / run.report["inflow"] - 1) < 1e-8
    log.add(row)
    log.add(
        process_row(
            options, "Flow", workload, Work(), "flow", graph, "-o", folder / "network", "--no-surface"
        )[0]
    )


def time_aorta(options: argparse.Namespace, folder: Path) -> Row:
    def whole() -> dict[str, Any]:
        tubula(options, "analyze", AORTA, "-o", folder / "result")
        return tubula(options, "flow", folder / "result", "-o", folder / "model", "--scan", AORTA)

    seconds, report = timed(whole, min(options.repeats, 5))
    row = Row(
        "Flow", f"`analyze` and `flow` of the aorta, {report['triangles']:,} triangles", PROCESS, seconds
    )
    if options.peer_repeats > 0:
        with row.peer("VMTK") as peer:
            if subprocess.run(
                [options.vmtk, "-c", "import vmtk"], capture_output=True, check=False
            ).returncode:
                raise ImportError
            edge = np.sqrt(report["area"] / report["triangles"] * 4 / np.sqrt(3))
            files = [
                AORTA,
                folder / "model/faces.csv",
                folder / "result/graph.json",
                options.keep or folder / "vmtk.vtp",
            ]
            chain = [
                options.vmtk,
                Path(__file__).parents[1] / "peers/vmtk_chain.py",
                *files,
                str(THRESHOLD),
                str(edge),
            ]
            theirs = json.loads(subprocess.check_output(chain).splitlines()[-1])
            peer.seconds = [sum(theirs["seconds"].values())]
            peer.agrees = abs(theirs["area"] / report["area"] - 1) < 0.3
            remeshing = theirs["seconds"]["vmtkSurfaceRemeshing"] / peer.seconds[0]
            peer.remark = f"{theirs['triangles']:,} triangles, {remeshing:.0%} of it remeshing"
    return row


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--vmtk", default=sys.executable, help="a Python that has VMTK")
    parser.add_argument("--keep", type=Path, help="write VMTK's surface to this .vtp")
    options = parser.parse_args()
    log = Log(options)
    with tempfile.TemporaryDirectory() as folder:
        time_network(options, "A tree", binary_tree(), Path(folder), log)
        time_network(options, "A lattice", capillary_bed(), Path(folder), log)
        if AORTA.exists():
            log.add(time_aorta(options, Path(folder)))
    return log.status


if __name__ == "__main__":
    sys.exit(main())
