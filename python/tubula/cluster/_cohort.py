"""A cohort over workers. The client names the folders and keeps the table, and a task does one input."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike

from .. import _core
from .._call import Device, Points, Progress, Roots, Size
from .._errors import ResourceError
from .._files import Row, cohort_rows, job_of
from .._image import Spacing
from .._kinds import FilePath
from .._labels import Names
from .._measuring import Preset
from ._pool import ClusterLike, Terms, open_pool

_NOT_ENOUGH = 4


class _Case(NamedTuple):
    terms: Terms
    job: dict[str, Any]
    #: The client's, which relative paths start from.
    directory: Path
    input: Path
    mask: Path | None
    folder: Path

    def run(self) -> tuple[int, str]:
        """The exit status that the command would have, and the error."""
        self.terms.check()
        paths = {"inputs": [self.directory / self.input], "folder": self.directory / self.folder}
        if self.mask is not None:
            paths["within" if self.job["mask"] is None else "mask"] = self.directory / self.mask
        status, error = _core.try_job(**self.job | paths)
        # The table names files as they were given.
        for given in filter(None, (self.input, self.mask, self.folder)):
            error = error.replace(str(self.directory / given), str(given))
        return status, error


def _lost(_: ResourceError) -> tuple[int, str]:
    return _NOT_ENOUGH, "one worker after another died on it; give them more memory, or give max_memory"


def cohort(
    inputs: Iterable[FilePath],
    folder: FilePath,
    *,
    stage: Literal["analyze", "graph"] = "analyze",
    resume: bool = False,
    force: bool = False,
    report: bool = True,
    preset: Preset = "auto",
    model: FilePath | None = None,
    within: FilePath | None = None,
    mask: FilePath | None = None,
    label: ArrayLike | None = None,
    names: Names | None = None,
    seeds: Points | None = None,
    seed_voxels: ArrayLike | None = None,
    roots: Roots | None = None,
    dark: bool = False,
    denoise: bool | None = None,
    sigmas: ArrayLike | None = None,
    low_contrast: float | None = None,
    high_contrast: float | None = None,
    floor: float | None = None,
    ceiling: float | None = None,
    series: str | int | None = None,
    frame: int | None = None,
    spacing: Spacing | None = None,
    roi: Sequence[slice] | None = None,
    max_memory: Size | None = None,
    cluster: ClusterLike = None,
    workers: int | None = None,
    memory_limit: Size | None = None,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Row]:
    """Spreads `tubula.cohort` over workers, with an input for each of their threads at a time.

    The folders and the table are the command's, so either can resume what the other began.

    Parameters
    ----------
    inputs, folder, stage, resume, force, report, within, mask, series, frame, spacing, roi
        As for `tubula.cohort`.
    preset, model, label, names, seeds, seed_voxels, roots
        As for `tubula.analyze`. The same points serve all inputs.
    dark, denoise, sigmas, low_contrast, high_contrast, floor, ceiling
        As for `tubula.analyze`.
    max_memory
        The working memory for one input. By default from `memory_limit`, if that is given.
    cluster, workers, memory_limit, device, threads, progress
        See `tubula.cluster`. Here "auto" takes the faster device for each input.

    Returns
    -------
    list of dict
        The rows of cohort.csv.

    Examples
    --------
    >>> for width in (4, 8):
    ...     tubula.write(np.pad(np.ones((width, 80), bool), 10), f"{width}.png")
    >>> rows = tubula.cluster.cohort(["4.png", "8.png"], "study", stage="graph", cluster=client)
    >>> [row["status"] for row in rows]
    ['done', 'done']
    """
    options = dict(locals())
    job = job_of(options | {"cluster": None, "progress": None})
    # The table is written only once the workers are known to be fit.
    with open_pool(options) as pool:
        here = Path.cwd()
        memory = pool.memory_per_task(pool.terms(here))
        budget = job["computing"][2] or (0 if memory_limit is None else memory)
        study = _core.Cohort(**job)
        handed_out = study.hand_out()
        # Whether a folder may be written is settled by now, so one that a lost worker has filled may be too.
        job.update(inputs=None, resume=False, force=True, computing=(device, pool.threads, budget))
        terms = pool.terms(here, Path(folder).resolve())
        cases = (_Case(terms, job, here, *case[1:]) for case in handed_out)
        try:
            for number, outcome in pool.map("cohort", _Case.run, cases, len(handed_out), instead=_lost):
                study.take_back(handed_out[number][0], *outcome)
        finally:
            study.write_table()
    return cohort_rows(folder)
