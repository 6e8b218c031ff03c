"""Runs clang-tidy on source files, those of a top folder as one unit. Usage: tidy.py JOBS FILE..."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build").resolve()
# Without carets, clang does not print a count of the warnings that it hid in system headers.
TIDY = ["clang-tidy-14", "--quiet", "--config-file=.clang-tidy", "--extra-arg=-fno-caret-diagnostics"]
Flags = tuple[str, ...]


def flags_by_file() -> dict[Path, Flags]:
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        source = Path(entry["file"])
        is_joined = source.parent == BUILD / "joined"
        for file in re.findall('#include "(.*)"', source.read_text()) if is_joined else [source]:
            flags[Path(file)] = tuple(words[1 : words.index("-o")])
    return flags


def unit_of(file: Path) -> Path:
    """As in cmake/JoinSources.cmake, except that a file which Highway reads once a target stands alone."""
    if "foreach_target" in file.read_text():
        return file
    folders = file.relative_to(BUILD.parent).parent.parts
    return Path(*folders[: 3 if folders[0] == "src" else 2])


def passes(flags: Flags, files: list[Path]) -> bool:
    """Prints the findings. A file that the build does not compile has no flags, and clang-tidy guesses."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.writelines(f'#include "{file}"\n' for file in files)
        source.flush()
        guessed = ["-p", str(BUILD), f"--extra-arg=-I{BUILD.parent}", *map(str, files)]
        target = [source.name, "--", *flags] if flags else guessed
        done = subprocess.run([*TIDY, *target], cwd=BUILD.parent, capture_output=True, text=True, check=False)
    print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    known = flags_by_file()
    units: dict[tuple[Flags, Path], list[Path]] = defaultdict(list)
    for file in (Path(name).resolve() for name in sys.argv[2:]):
        units[known.get(file, ()), unit_of(file)].append(file)
    with ThreadPoolExecutor(int(sys.argv[1])) as pool:
        results = list(pool.map(passes, [flags for flags, _ in units], units.values()))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
