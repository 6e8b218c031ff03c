"""The manual's recipes run as they are printed, and its pages name what the program writes."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from conftest import CHECKOUT, PROGRAM

DOCS = CHECKOUT / "docs"


def names_in(text):
    return set(re.findall(r"`(\w+)`", text))


def fields_of(path):
    text = path.read_text()
    return set(json.loads(text) if path.suffix == ".json" else text.splitlines()[0].split(","))


def fields_for(columns, path):
    """A row that starts with "Under `key`" names the fields of that object."""
    if under := re.match(r" *Under `(\w+)`", columns):
        return {under[1], *json.loads(path.read_text())[under[1]]}
    return fields_of(path)


@pytest.mark.parametrize("page", sorted(DOCS.glob("recipes/*.md")), ids=lambda page: page.stem)
def test_a_recipe_runs_and_gives_the_columns_to_publish(page, tmp_path):
    places = ["--bin", PROGRAM.parent, "--work", tmp_path, "--output", tmp_path]
    subprocess.run([sys.executable, DOCS / "pictures.py", page.stem, *places], check=True)
    rows = re.findall(r"(?m)^\| `([\w/]+\.(?:csv|json))` \|(.*)", page.read_text())
    assert rows
    for name, columns in rows:
        assert names_in(columns) <= fields_for(columns, next(tmp_path.rglob(name))), name


def test_every_field_of_a_result_is_described(tubula, tmp_path):
    tubula("phantom", "tree", "-o", "tree", "--size", "64,64,64")
    tubula("analyze", "tree/image.nii.gz", "-o", "result")
    page = (DOCS / "results.md").read_text()
    files = [*tmp_path.glob("result/*.csv"), tmp_path / "result/summary.json"]
    assert len(files) > 1
    for path in files:
        section = page.split(f"## {path.name}\n")[1].split("\n## ")[0]
        assert fields_of(path) - {"units"} <= names_in(section), path.name
    assert set(json.loads(files[-1].read_text())["settings"]) <= names_in(section)


def test_every_field_of_a_retina_is_described(tubula):
    Image.fromarray(np.pad(np.full((5, 60), 255, np.uint8), 20)).save("bar.png")
    fields = tubula("graph", "bar.png", "-o", "result", "--disc", "20,22,10")["retina"]
    assert {re.sub("_zone_[bc]$", "", name) for name in fields} <= names_in(
        (DOCS / "recipes/fundus.md").read_text()
    )


def test_the_example_of_a_graph_opens(tubula, tmp_path):
    example = re.search(r"```json\n(.*?)```", (DOCS / "results.md").read_text(), re.DOTALL)[1]
    (tmp_path / "graph.json").write_text(example)
    assert tubula("graph", "graph.json", "-o", "result")["total_length"] == 7
