"""Which parts may know of which."""

import ast
import graphlib
import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
MODULES = {
    ".".join(path.relative_to(CHECKOUT / "python").with_suffix("").parts).removesuffix(".__init__"): path
    for path in (CHECKOUT / "python/tubula").rglob("*.py")
}


def imports_of(path):
    """The package's modules that a file imports, also inside functions."""
    package = path.relative_to(CHECKOUT / "python").parent.parts
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            source = ".".join(filter(None, (*start, node.module)))
            for name in (f"{source}.{alias.name}" for alias in node.names if alias.name != "_core"):
                yield from {name} & MODULES.keys() or {source} & MODULES.keys()


IMPORTS = {name: set(imports_of(path)) for name, path in MODULES.items()}


def test_no_modules_import_each_other_in_a_ring():
    assert "tubula._errors" in IMPORTS["tubula.cluster._job"] & IMPORTS["tubula._image"]
    graphlib.TopologicalSorter(IMPORTS).prepare()


def test_only_its_binding_knows_the_cluster():
    importers = {name for name, others in IMPORTS.items() if any(".cluster" in other for other in others)}
    assert all(".cluster" in name for name in importers)
    includers = {
        str(path.relative_to(CHECKOUT))
        for folder in ("cli", "python/src", "src")
        for path in (CHECKOUT / folder).rglob("*.[ch]*")
        if path.parent.name != "cluster" and re.search('#include "tubula/cluster/', path.read_text())
    }
    assert includers == {"python/src/cluster.cpp"}


def test_includes_follow_the_order_of_the_stages():
    order = "core compute filters nn enhance segment centerline graph anatomy surface flow render report"
    rank = [*order.split(), "navigate", "io", "phantom", "score", "pipeline", "cluster"].index
    library = CHECKOUT / "src/tubula"
    backward = {
        (path.relative_to(library).parts[0], header)
        for path in library.glob("*/**/*.[ch][pu]*")
        for header in re.findall('#include "tubula/(.*)"', path.read_text())
        if rank(header.split("/")[0]) > rank(path.relative_to(library).parts[0])
    }
    # The first is the installed header's path, and the second puts pictures into the page.
    assert backward == {("surface", "render/surface.hpp"), ("report", "io/picture/encode.hpp")}
