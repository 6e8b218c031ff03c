"""Runs clang-tidy on source files, several to a translation unit. Usage: tidy.py JOBS FILE..."""

import json
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from units import INCLUDE, pack

BUILD = Path("build").resolve()
# Without carets, clang does not print a count of the warnings that it hid in system headers.
TIDY = ["clang-tidy-14", "--quiet", "--config-file=.clang-tidy", "--extra-arg=-fno-caret-diagnostics"]


@dataclass
class Unit:
    flags: tuple[str, ...]  # Empty for a file that the build does not compile.
    files: list[Path]


def flags_by_file() -> dict[Path, tuple[str, ...]]:
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        source = Path(entry["file"])
        is_joined = source.parent == BUILD / "joined"
        for file in map(Path, INCLUDE.findall(source.read_text())) if is_joined else [source]:
            flags[file] = tuple(words[1 : words.index("-o")])
    return flags


def units_of(files: list[Path]) -> list[Unit]:
    known = flags_by_file()
    alike: dict[tuple[str, ...], list[Path]] = {}
    for file in files:
        alike.setdefault(known.get(file, ()), []).append(file)
    units = [Unit((), [file]) for file in alike.pop((), [])]
    units += [Unit(flags, unit) for flags, group in alike.items() for unit in pack(group)]
    return sorted(units, key=lambda unit: -len(unit.files))


def passes(unit: Unit) -> bool:
    """Prints the findings. Files that do not compile together are tried again in halves."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.writelines(f'#include "{file}"\n' for file in unit.files)
        source.flush()
        guessed = ["-p", str(BUILD), f"--extra-arg=-I{BUILD.parent}", str(unit.files[0])]
        target = [source.name, "--", *unit.flags] if unit.flags else guessed
        done = subprocess.run([*TIDY, *target], capture_output=True, text=True, check=False)
    if "[clang-diagnostic-error]" in done.stdout and len(unit.files) > 1:
        clash = next(line for line in done.stdout.splitlines() if "[clang-diagnostic-error]" in line)
        print(f"splitting a unit, which takes longer: {clash}", flush=True)
        half = len(unit.files) // 2
        results = [passes(Unit(unit.flags, files)) for files in (unit.files[:half], unit.files[half:])]
        return all(results)
    print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    units = units_of([Path(name).resolve() for name in sys.argv[2:]])
    with ThreadPoolExecutor(int(sys.argv[1])) as pool:
        results = list(pool.map(passes, units))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
