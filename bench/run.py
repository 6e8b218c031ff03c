"""Runs every job beside its peers, and writes this machine's section of docs/benchmarks.md.

With a GPU it times that; --device cpu times the CPU. Exits with 1, and leaves the page alone, if a job
fails or an output is wrong or differs from a peer's.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import parser_for
from machine import survey
from rows import Row
from scans import NO_DATA
from tables import put_section, section

BENCH = Path(__file__).resolve().parent
JOBS: dict[str, list[str]] = {
    "real_scans": [],
    "analyze": [],
    "vesselness": [],
    "ved": [],
    "graph": [],
    "ridges": [],
    "grow": [],
    "contour": [],
    "zhang_suen": [],
    "retina": ["--only", "times"],
    "network": [],
    "measures": [],
    "mesh": [],
    "render": [],
    "track": [],
    "navigate": [],
    "files": [],
    "python_calls": [],
    "scaling": [],
}
NOT_IN_QUICK_MODE = {"contour", "measures", "python_calls", "scaling"}
NOT_ON_A_GPU = {"files"}


def run_job(options: argparse.Namespace, job: str, record: Path) -> int:
    """Each has a process of its own, since some peers cannot share one."""
    arguments = ["--device", options.device, "--threads", str(options.threads), "--bin", str(options.bin)]
    for flag, count in {"--repeats": options.repeats, "--peer-repeats": options.peer_repeats}.items():
        arguments += [] if count is None else [flag, str(count)]
    arguments += ["--record", str(record), *JOBS[job], *(["--quick"] if options.quick else [])]
    return subprocess.call([sys.executable, BENCH, f"speed/{job}", *arguments])


def has_gpu() -> bool:
    return (
        bool(shutil.which("nvidia-smi"))
        and subprocess.call(["nvidia-smi", "-L"], stdout=subprocess.DEVNULL) == 0
    )


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--page", type=Path, default=BENCH.parent / "docs/benchmarks.md", help="where the tables go"
    )
    parser.set_defaults(device="cuda" if has_gpu() else "cpu", repeats=None, peer_repeats=None)
    options = parser.parse_args()
    if options.size:
        parser.error("--size belongs to a single job's script")
    if options.quick and options.peer_repeats is None:
        options.peer_repeats = 1
    start = time.monotonic()
    machine = survey(options)
    with tempfile.TemporaryDirectory() as folder:
        record = options.record or Path(folder, "rows.jsonl")
        record.write_text("")
        jobs = [job for job in JOBS if not (options.quick and job in NOT_IN_QUICK_MODE)]
        jobs = [job for job in jobs if not (options.device == "cuda" and job in NOT_ON_A_GPU)]
        statuses = {job: run_job(options, job, record) for job in jobs}
        rows = [Row.from_json(json.loads(line)) for line in record.read_text().splitlines()]
    skipped = [job for job, status in statuses.items() if status == NO_DATA]
    text = section(machine, rows, skipped, options.quick)
    print(f"\n{text}\nThis took {time.monotonic() - start:.0f} s.")
    if failed := [job for job, status in statuses.items() if status not in (0, NO_DATA)]:
        print(f"{', '.join(failed)} failed, so {options.page} stays as it was", file=sys.stderr)
        return 1
    put_section(options.page, text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
