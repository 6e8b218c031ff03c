"""A cohort over workers. The program names the folders and keeps the table, and runs once for each input."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .. import _program
from .._errors import ResourceError, UsageError, warn
from .._kinds import FilePath
from ._pool import Pool, Spreading, Terms, open_pool

_STATUSES = {1, 2, 3, 4}
_NOT_ENOUGH = 4


class _Case(NamedTuple):
    terms: Terms
    #: The client's, which relative paths start from.
    directory: Path
    arguments: list[str]

    def run(self) -> tuple[int, str]:
        """The exit status, and the error."""
        self.terms.check()
        done = subprocess.run(
            [_program.PROGRAM, *self.arguments, "--quiet"],
            cwd=self.directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode == 0 or done.returncode in _STATUSES:
            return done.returncode, done.stderr.rpartition(_program._ERROR_PREFIX)[2].strip()
        return 1, f"its process ended with status {done.returncode}; see whether the worker ran out of memory"


def _lost(_: ResourceError) -> tuple[int, str]:
    return _NOT_ENOUGH, "one worker after another died on it; give them more memory, or give max_memory"


def _spread(pool: Pool, keeper: "subprocess.Popen[bytes]", case_for: Callable[[int, str], _Case]) -> None:
    """Talks to `Cohort::delegate` in cli/cohort.cpp."""
    asked, told = keeper.stdout, keeper.stdin
    assert asked is not None and told is not None
    lines = [os.fsdecode(line[:-1]).split(" ", 2) for line in iter(lambda: asked.readline() or b"\n", b"\n")]
    cases = (case_for(int(place), name) for _, place, name in lines)
    for number, (status, error) in pool.map("cohort", _Case.run, cases, len(lines), instead=_lost):
        told.write(json.dumps({"row": int(lines[number][0]), "status": status, "error": error}).encode())
        told.write(b"\n")
        told.flush()


def _keep_table(pool: Pool, arguments: list[str], case_for: Callable[[int, str], _Case]) -> None:
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [_program.PROGRAM, *arguments, "--json", "--quiet"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**os.environ, "TUBULA_DELEGATE_COHORT": "1"},
        ) as keeper,
    ):
        assert keeper.stdout is not None
        try:
            _spread(pool, keeper, case_for)
            report = keeper.stdout.read()
        except BrokenPipeError:
            report = b""
        finally:
            # Without its input, it writes the table as it stands, and ends.
            keeper.communicate()
        if not report:
            errors.seek(0)
            raise _program.failure(keeper.returncode, errors.read().decode(errors="replace"))


def cohort(
    inputs: Iterable[FilePath],
    folder: FilePath,
    *,
    stage: Literal["analyze", "graph"] = "analyze",
    resume: bool = False,
    force: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """As `tubula.cohort`, with an input for each worker thread at a time. Returns the rows of cohort.csv.

    The folders and the table are the command's, so either can resume what the other began.

    Args:
        stage: What is done to each.
        resume: Skip the inputs that are done already with these settings.
        force: Replace earlier results.
        options: Those of `tubula.cohort`, and those that say where the job runs.
    """
    paths = [] if isinstance(inputs, str | os.PathLike) else [_program.operand(path) for path in inputs]
    if len(paths) < 2:
        raise UsageError(f"a cohort needs a list of two paths or more; for one, use tubula.{stage}")
    if stage not in ("analyze", "graph"):
        raise UsageError(f"stage cannot be {stage!r}; give 'analyze' or 'graph'")
    output = _program.operand(folder)
    spreading: Any = {name: options.pop(name) for name in Spreading.__optional_keys__ & options.keys()}
    whole = [stage, *paths, "-o", output, *_program.flags(resume=resume, force=force, **options)]

    # The table is written only once the workers are known to be fit.
    with open_pool(spreading) as pool:
        memory = pool.memory_per_task(pool.terms(Path.cwd()))
        # Dask does not count the memory of a worker's child.
        if spreading.get("memory_limit") is not None and options.get("max_memory") is None:
            options["max_memory"] = memory
        terms = pool.terms(Path.cwd(), Path(folder).resolve())
        # Whether a folder may be written is settled before, so one that a lost worker has filled may be too.
        flags = _program.flags(**options, force=True, device=pool.device, threads=pool.threads)

        def case_for(place: int, name: str) -> _Case:
            return _Case(terms, Path.cwd(), [stage, paths[place], "-o", f"{output}/{name}", *flags])

        _keep_table(pool, whole, case_for)
    rows = _program.rows_of(Path(folder, "cohort.csv"))
    warn(f"{row['input']} failed: {row['error']}" for row in rows if row["status"] == "failed")
    return rows
