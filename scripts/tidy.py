"""Runs clang-tidy on source files, several to a translation unit. Usage: tidy.py JOBS FILE...

Nearly all of clang-tidy's time goes into system headers, which files in one unit share.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path("build").resolve()
# Without carets, clang does not print a count of the warnings that it hid in system headers.
TIDY = ["clang-tidy-14", "--quiet", "--config-file=.clang-tidy", "--extra-arg=-fno-caret-diagnostics"]
MOST_FILES = 24
TYPE = re.compile(r"^(?:struct|class|enum class|using) (\w+) [{:=]", re.MULTILINE)
# The name before the first bracket or equals sign of an unindented line.
FUNCTION_OR_CONSTANT = re.compile(r"^(?!namespace|template|[A-Z_]+\()\w[^(={\n]* (\w+) ?[(={]", re.MULTILINE)


@dataclass
class Unit:
    """Files of one kind, with the same flags, that define no name twice."""

    flags: list[str] | None
    kind: str = ""
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_by_file() -> dict[Path, list[str]]:
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = words[1 : words.index("-o")]
    return flags


def kind_of(file: Path, text: str, shared_types: set[str]) -> str:
    # Lanes headers define different things for Highway and for plain floats.
    if "foreach_target" in text:
        return "SIMD"
    if "scalar::" in text or shared_types.intersection(TYPE.findall(text)):
        return str(file)
    return "plain"


def pack(files: list[Path]) -> list[Unit]:
    known = flags_by_file()
    headers = (header for folder in ("src", "cli", "tests") for header in Path(folder).rglob("*.hpp"))
    shared_types = {name for header in headers for name in TYPE.findall(header.read_text())}
    units: list[Unit] = []
    for file in files:
        text = file.read_text()
        flags, kind = known.get(file), kind_of(file, text, shared_types)
        names = {*TYPE.findall(text), *FUNCTION_OR_CONSTANT.findall(text)}
        alike = (u for u in units if flags and (u.flags, u.kind) == (flags, kind))
        unit = next((u for u in alike if len(u.files) < MOST_FILES and not u.names & names), None)
        if unit is None:
            units.append(unit := Unit(flags, kind))
        unit.files.append(file)
        unit.names |= names
    return sorted(units, key=lambda unit: -len(unit.files))


def passes(unit: Unit) -> bool:
    """Prints the findings. Files that do not compile together are tried again in halves."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.writelines(f'#include "{file}"\n' for file in unit.files)
        source.flush()
        target = [source.name, "--", *unit.flags] if unit.flags else ["-p", str(BUILD), str(unit.files[0])]
        done = subprocess.run([*TIDY, *target], capture_output=True, text=True, check=False)
    if "[clang-diagnostic-error]" in done.stdout and len(unit.files) > 1:
        clash = next(line for line in done.stdout.splitlines() if "[clang-diagnostic-error]" in line)
        print(f"splitting a unit, which takes longer: {clash}", flush=True)
        half = len(unit.files) // 2
        results = [passes(Unit(unit.flags, files=files)) for files in (unit.files[:half], unit.files[half:])]
        return all(results)
    print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    units = pack([Path(name).resolve() for name in sys.argv[2:]])
    with ThreadPoolExecutor(int(sys.argv[1])) as pool:
        results = list(pool.map(passes, units))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
