"""The networks of flow models, against circuit laws and svZeroDSolver, and their files."""

import json
import re
from pathlib import Path

import numpy as np
import pandas
import pytest
import svzerod
from vessel_models import save_graph

from conftest import CHECKOUT
from images import save

MMHG = 133.322387415
# An inlet, two ways of unlike width between nodes 1 and 4, and two outlets.
POSITIONS = [(-30, 0, 0), (0, 0, 0), (12, 9, 0), (12, -16, 0), (24, 0, 0), (40, 12, 0), (40, -12, 0)]
BRANCHES = [(0, 1, 3, 2), (1, 2, 1.5), (4, 2, 1.5), (1, 3, 1), (3, 4, 1), (4, 5, 1.2), (6, 4, 0.8)]


def poiseuille(length, radius, other=None, viscosity=4e-3):
    """In mmHg s/mL, from SI units. A cone is summed in slices."""
    radii = np.linspace(radius, other or radius, 200_001)[1::2] / 1000
    return 8 * viscosity * length / 1000 / np.pi * np.mean(radii**-4) * 1e-6 / MMHG


def parallel(*resistances):
    return 1 / sum(1 / resistance for resistance in resistances)


def solve(tubula, *options):
    report = tubula("flow", "graph.json", "-o", "model", "--no-surface", "--force", *options)
    return report, pandas.read_csv("model/flow.csv", index_col="id")


@pytest.mark.parametrize("outlets", [0, 5])
@pytest.mark.parametrize("drive", ["--inflow", "--pressure"])
def test_a_network_with_a_loop_obeys_the_circuit_laws(tubula, drive, outlets):
    save_graph(POSITIONS, BRANCHES)
    report, table = solve(tubula, drive, 7, "--resistance", outlets)
    ways = [poiseuille(30, 1.5), poiseuille(40, 1)]
    ends = [poiseuille(20, radius) + outlets * (1.2**3 + 0.8**3) / radius**3 for radius in (1.2, 0.8)]
    total = poiseuille(30, 3, 2) + parallel(*ways) + parallel(*ends)
    inflow = 7 if drive == "--inflow" else 7 / total
    upper, lower, wide, thin = (inflow * parallel(*pair) / one for pair in (ways, ends) for one in pair)
    assert (report["inflow"], report["pressure"]) == pytest.approx((inflow, inflow * total), rel=1e-8)
    assert (report["loops"], report["outlets"]) == (1, 2)
    np.testing.assert_allclose(table["flow"], [inflow, upper, upper, lower, lower, wide, thin], rtol=1e-8)
    assert list(table["upstream_node"]) == [0, 1, 2, 1, 3, 4, 4]
    assert table["pressure_drop"][6] == pytest.approx(thin * poiseuille(20, 0.8))
    assert table["pressure"][1] == pytest.approx(inflow * (total - poiseuille(30, 3, 2)))
    assert table["wall_shear"][6] == pytest.approx(4 * 4e-3 * thin * 1e-6 / np.pi / 0.8e-3**3)
    assert table["max_wall_shear"][0] == pytest.approx(4 * 4e-3 * inflow * 1e-6 / np.pi / 2e-3**3)


@pytest.mark.parametrize("options", [[], ["--pressure", 80], ["--inlet", "-30,0,0", "--inlet", "40,12,0"]])
def test_the_solver_finds_the_same_flows_and_pressures(tubula, options):
    # Nothing flows round a loop that hangs on one node.
    save_graph([*POSITIONS, (12, 20, 5), (12, 20, -5)], [*BRANCHES, (2, 7, 1), (7, 8, 1), (8, 2, 1)])
    _, ours = solve(tubula, *options)
    theirs = svzerod.simulate("model/model.json").groupby("name").last()
    theirs = theirs.loc[[f"branch{number}_seg0" for number in ours.index]]
    np.testing.assert_allclose(theirs["flow_in"], ours["flow"], rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(theirs["pressure_in"] / 10 / MMHG, ours["pressure"], rtol=1e-6)


def test_by_default_the_longest_tree_is_fed_at_its_widest_end(tubula):
    save_graph([*POSITIONS, (0, 50, 0), (9, 50, 0)], [*BRANCHES, (7, 8, 6)])
    report, table = solve(tubula)
    assert list(table.index) == list(range(7))
    assert table["flow"][0] == pytest.approx(np.pi * (1.2e-3**3 + 0.8e-3**3) / (4 * 4e-3) * 1e6)
    assert report["resistance"] * report["inflow"] == pytest.approx(100)
    assert list(solve(tubula, "--inlet", "8,50,1")[1]["upstream_node"]) == [8]
    assert list(solve(tubula, "--min-diameter", 2.2)[1].index) == [0, 1, 2, 5]
    assert "not connected" in tubula.fails(3, "flow", "graph.json", "-o", "m", "--inlet", "8,50,1", "-30,0,0")


def test_what_cannot_be_a_model_is_refused(tubula):
    save_graph(POSITIONS, BRANCHES)
    for status, words, cause in [
        (2, "--inflow 1 --pressure 2", "give one of them"),
        (2, "--extension 51", "--extension cannot be 51"),
        (2, "--inlet 1,2", "--inlet"),
        (3, "--min-diameter 9", "--min-diameter 9 cuts an inlet off"),
    ]:
        assert cause in tubula.fails(status, "flow", "graph.json", "-o", "model", *words.split())
    save_graph(POSITIONS[:5], BRANCHES[:5])
    assert "no end but its inlet" in tubula.fails(3, "flow", "graph.json", "-o", "model")
    save(np.pad(np.full((5, 60), 255, np.uint8), 9), "flat.png")
    assert "`tubula graph`" in tubula.fails(3, "flow", "flat.png", "-o", "model")
    tubula("graph", "flat.png", "-o", "pixels")
    assert "--spacing" in tubula.fails(3, "flow", "pixels", "-o", "model")
    tubula("graph", "flat.png", "-o", "flat", "--spacing", 0.1)
    assert "--no-surface" in tubula.fails(3, "flow", "flat", "-o", "model")
    assert tubula("flow", "flat", "-o", "model", "--no-surface")["branches"] == 1


def test_force_replaces_only_an_earlier_model(tubula):
    save_graph([(0, 0, 0), (20, 0, 0)], [(0, 1, 2)])
    tubula("flow", "graph.json", "-o", "model")
    recipe = (CHECKOUT / "docs/recipes/flow.md").read_text()
    for table in ("faces.csv", "flow.csv"):
        assert set(pandas.read_csv(f"model/{table}")) <= set(re.findall(r"`(\w+)`", recipe))
    assert "--force" in tubula.fails(2, "flow", "graph.json", "-o", "model")
    solve(tubula)
    assert sorted(path.name for path in Path("model").iterdir()) == ["flow.csv", "model.json"]
    tubula("mesh", "graph.json", "model/surface.stl")
    assert "surface.stl" in tubula.fails(2, "flow", "graph.json", "-o", "model", "--force")
    Path("model/model.json").write_text(json.dumps({"vessels": []}))
    assert "model.json" in tubula.fails(2, "flow", "graph.json", "-o", "model", "--force", "--no-surface")
