"""Runs one script with this folder's modules in reach: `python bench speed/graph --help`."""

import runpy
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parent
SCRIPTS = sorted(
    str(path.relative_to(BENCH).with_suffix(""))
    for folder in ("speed", "accuracy")
    for path in (BENCH / folder).glob("*.py")
    if '__name__ == "__main__"' in path.read_text()
)

if len(sys.argv) < 2 or sys.argv[1] not in SCRIPTS:
    sys.exit("\n  ".join(["usage: python bench SCRIPT [OPTION...], where SCRIPT is one of", *SCRIPTS]))
runpy.run_module(sys.argv.pop(1).replace("/", "."), run_name="__main__", alter_sys=True)
