"""Packs source files into translation units, and prints a line for each. Usage: units.py FILE...

Much of a compiler's time, and nearly all of clang-tidy's, goes into headers, which files in one unit share.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
TYPE = r"(?:struct|class|enum class|enum|using) (\w+) [{:=]"
# The name before the first bracket or equals sign.
FUNCTION_OR_CONSTANT = r"(?!namespace|template|[A-Z_]+\()\w[^(={\n]*[ &*](\w+) ?[(={]"
DEFINITION = re.compile(f"^(?:{TYPE}|{FUNCTION_OR_CONSTANT})", re.MULTILINE)
ANONYMOUS = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
# Calls, types and constants that no qualifier pins down.
USE = re.compile(r"(?<![\w.:])(?<!->)(?:[a-z_0-9]+(?=[(<])|k?[A-Z]\w*)")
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
    return {type_name or other_name for type_name, other_name in DEFINITION.findall(text)}


def unit_of(file: Path, in_headers: set[str]) -> Unit:
    text = file.read_text()
    private = defined_in("\n".join(ANONYMOUS.findall(text)))
    used = {*USE.findall(COMMENT_OR_STRING.sub("", text)), *defined_in(text)}
    # Lanes headers define different things for Highway and for plain floats.
    kind = "SIMD" if "foreach_target" in text else "plain"
    hides_a_type = any(not name.islower() for name in private & in_headers)
    if hides_a_type or (kind == "plain" and "scalar::" in text):
        kind = str(file)
    return Unit(kind, [file], private | defined_in(text) & {"main"}, used)


def pack(files: list[Path], most_files: int = 24) -> list[list[Path]]:
    headers = (header for folder in ("src", "cli", "tests") for header in (CHECKOUT / folder).rglob("*.hpp"))
    in_headers = {name for header in headers for name in defined_in(header.read_text())}
    units: list[Unit] = []
    for file in files:
        new = unit_of(file, in_headers)
        unit = next((unit for unit in units if len(unit.files) < most_files and unit.admits(new)), None)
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
