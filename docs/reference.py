"""The MkDocs hook that adds the README, the changelog, and the reference, made from the declarations."""

import os
import re
import subprocess
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

CHECKOUT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("TUBULA_PROGRAM", CHECKOUT / "build/bin/tubula")


def help_of(*command: str) -> str:
    return subprocess.check_output([PROGRAM, *command, "--help"], text=True).strip()


def commands() -> str:
    page = "# Commands\n\n[Running the program](../running.md) explains what they share.\n"
    for command in re.findall(r"(?m)^  (\w+) ", help_of().split("Commands:")[1]):
        page += f"\n## {command}\n\n```text\n{help_of(command)}\n```\n"
    return page


def python() -> str:
    """mkdocstrings fills in each module that has `__all__`, from its sources."""
    modules = [
        ".".join(path.parent.relative_to(CHECKOUT / "python").parts)
        for path in (CHECKOUT / "python/tubula").rglob("__init__.py")
        if "__all__" in path.read_text()
    ]
    return "# Python\n" + "".join(f"\n::: {module}\n" for module in sorted(modules))


def cpp() -> str:
    library = CHECKOUT / "src/tubula"
    page = "# C++\n\nThe installed headers. [Python and C++](../python.md#c) has an example.\n"
    lists = re.findall(r"(?m)^tubula_public_headers\(([^)]+)\)", (library / "CMakeLists.txt").read_text())
    for folder, *names in map(str.split, lists):
        for name in names:
            text = re.sub(r"(?m)^#(pragma|include).*\n+", "", (library / folder / name).read_text())
            page += f"\n## tubula/{folder}/{name}\n\n```cpp\n{text}```\n"
    return page


def from_top_folder(name: str) -> str:
    return (CHECKOUT / name).read_text().replace("](docs/", "](")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {
        "index.md": from_top_folder("README.md"),
        "changelog.md": from_top_folder("CHANGELOG.md"),
        "LICENSE": from_top_folder("LICENSE"),
        "reference/commands.md": commands(),
        "reference/python.md": python(),
        "reference/cpp.md": cpp(),
    }
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return re.sub(r"\]\((\.\./)?CHANGELOG\.md", "](changelog.md", markdown)
