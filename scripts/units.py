"""Packs source files into translation units, and prints a line for each. Usage: units.py FILE...

Much of a compiler's time, and nearly all of clang-tidy's, goes into headers, which files in one unit share.
"""

import functools
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
MOST_FILES = 48
TYPE = r"(?:struct|class|enum class|enum|using) (\w+) (?:final )?[{:=]"
# The name before the first bracket or equals sign.
FUNCTION_OR_CONSTANT = r"(?!namespace|template|[A-Z_]+\()\w[^(={\n]*[ &*](\w+) ?[(={]"
DEFINITION = re.compile(f"^(?:{TYPE}|{FUNCTION_OR_CONSTANT})", re.MULTILINE)
PRIVATE_PART = re.compile(
    r"^namespace \{$.*?^\}  // namespace$|^TUBULA_LANES_BEGIN$.*?^TUBULA_LANES_END$", re.MULTILINE | re.DOTALL
)
# Calls, types and constants that no qualifier pins down.
USE = re.compile(r"(?<![\w.:])(?<!->)(?:[a-z_0-9]+(?=[(<])|k?[A-Z]\w*)")
LAUNCH_BOUNDS = re.compile(r" __launch_bounds__\(.*?\)\s+")
INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"')


@dataclass
class Unit:
    """Files of one kind, of which none mentions what another keeps to itself."""

    kind: str
    files: list[Path] = field(default_factory=list)
    private: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)

    def admits(self, other: "Unit") -> bool:
        return self.kind == other.kind and not self.private & other.used and not other.private & self.used


def defined_in(text: str) -> set[str]:
    plain = LAUNCH_BOUNDS.sub(" ", text)
    return {type_name or other_name for type_name, other_name in DEFINITION.findall(plain)}


def is_type_or_constant(name: str) -> bool:
    return not name.islower()


def headers_of(file: Path) -> set[Path]:
    """The project's headers that the file itself includes."""
    folders = (file.parent, CHECKOUT, CHECKOUT / "src", CHECKOUT / "tests")
    places = (folder / name for name in INCLUDE.findall(file.read_text()) for folder in folders)
    return {place for place in places if place.is_file()}


@functools.cache
def names_brought_by(header: Path) -> set[str]:
    own = set(filter(is_type_or_constant, defined_in(header.read_text())))
    return own.union(*map(names_brought_by, headers_of(header)))


def unit_of(file: Path) -> Unit:
    text = file.read_text()
    private = defined_in("\n".join(PRIVATE_PART.findall(text)))
    private |= {name for name in defined_in(text) if name == "main" or is_type_or_constant(name)}
    used = {*USE.findall(COMMENT_OR_STRING.sub("", text)), *defined_in(text)}
    used = used.union(*map(names_brought_by, headers_of(file)))
    # Lanes headers define different things for Highway and for plain floats.
    return Unit("SIMD" if "foreach_target" in text else file.suffix, [file], private, used)


def pack(files: list[Path]) -> list[list[Path]]:
    units: list[Unit] = []
    for file in files:
        new = unit_of(file)
        unit = next((unit for unit in units if len(unit.files) < MOST_FILES and unit.admits(new)), None)
        if unit is None:
            units.append(new)
        else:
            unit.files.append(file)
            unit.private |= new.private
            unit.used |= new.used
    return [unit.files for unit in units]


if __name__ == "__main__":
    for files in pack([Path(name) for name in sys.argv[1:]]):
        print(*files, sep="|")
