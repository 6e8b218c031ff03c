"""What `tubula train` starts. The program's help explains the options."""

import argparse
import dataclasses
import json
import signal
import sys
import warnings
from pathlib import Path

import torch

from .._errors import UsageError, exit_status_of
from ._fitting import Progress
from ._progress import ProgressLine
from ._training import train


class _Stopped(KeyboardInterrupt):
    """With the number of the signal."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> None:  # type: ignore[override]
        raise UsageError(f"{message}; see tubula train --help")


def _train() -> None:
    parser = _Parser("tubula train", allow_abbrev=False)
    for files in ("--images", "--labels"):
        parser.add_argument(files, nargs="+", action="extend", required=True)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--unlabelled", type=int)
    parser.add_argument("--names")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    for flag in ("--force", "--quiet", "--json"):
        parser.add_argument(flag, action="store_true")
    options = vars(parser.parse_args())
    is_quiet, prints_json, threads = (options.pop(name) for name in ("quiet", "json", "threads"))
    if not 1 <= threads <= 4096:
        raise UsageError(f"--threads cannot be {threads}; give 1 to 4096")
    torch.set_num_threads(threads)

    def note(line: str) -> None:
        if not is_quiet:
            print(line, file=sys.stderr)

    warnings.showwarning = lambda message, *_: note(f"warning: {message}")
    line, has_learned = ProgressLine(), False

    def show(progress: Progress) -> None:
        nonlocal has_learned
        has_learned = True
        if not is_quiet:
            line(progress)

    def stop(number: int, _: object) -> None:
        raise _Stopped(number)

    # A scheduler ends a job with SIGTERM.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        result = train(**options, progress=show)
    except _Stopped as stopped:
        note(f"\nstopped, and kept {options['output']}, the best model so far" if has_learned else "stopped")
        sys.exit(128 + stopped.args[0])
    note(f"wrote {options['output']}: Dice {result.dice:.3f} on {result.left_out} that it did not learn from")
    if prints_json:
        summary = dataclasses.asdict(result) | {"spacing": result.spacing[::-1]}
        print(json.dumps(summary | {"output": str(options["output"])}))


if __name__ == "__main__":
    sys.exit(exit_status_of(_train))
