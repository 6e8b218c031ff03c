"""Runs the fuzz targets, each for a given CPU time, and prints how far each got. `make fuzz` builds them."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import TARGETS

# Every execution writes a file.
IN_MEMORY = {"TMPDIR": "/dev/shm"} if os.access("/dev/shm", os.W_OK) else {}


def fuzz(build, target, seconds):
    """Returns whether nothing was found. The corpus is kept, so that a later run goes on from it."""
    corpus = build / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(TARGETS[target]()):
        (corpus / f"seed-{number}").write_bytes(content)
    log = build / f"{target}.log"
    # libFuzzer counts wall time, of which a busy machine gives it little. So it runs in rounds.
    used, executions, status = 0.0, 0, 0
    while used < seconds and status == 0:
        wall_seconds = max(int(seconds - used) + 1, min(int(seconds), 60))
        limits = [f"-max_total_time={wall_seconds}", "-timeout=120", "-max_len=4096"]
        with log.open("w") as output:
            process = subprocess.Popen(
                [
                    build / "tubula_fuzz",
                    corpus,
                    *limits,
                    "-print_final_stats=1",
                    f"-artifact_prefix={build}/{target}-",
                ],
                env={**IN_MEMORY, **os.environ, "TUBULA_FUZZ_TARGET": target},
                stderr=output,
            )
            _, status, usage = os.wait4(process.pid, 0)
        used += usage.ru_utime + usage.ru_stime
        executions += sum(map(int, re.findall(r"executed_units: (\d+)", log.read_text(errors="replace"))))
    outcome = f"FAILED, see {log}" if status else "nothing found"
    print(f"{target}: {executions} executions in {used:.0f} CPU seconds; {outcome}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(
            pool.map(lambda name: fuzz(arguments.build, name, arguments.seconds), arguments.targets)
        )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
