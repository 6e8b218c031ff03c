"""A cohort on two worker processes, against the command's."""

import gzip
import shutil
from pathlib import Path

import pytest

import tubula
from tubula import cluster


def files_in(folder):
    """ISA-L now and then packs the same bytes in another way, so gzip is undone."""

    def content(path):
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    return {path.relative_to(folder): content(path) for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def inputs(fork_file):
    paths = ["a/scan.nrrd", "b/scan.nrrd", "broken.nrrd", "a/scan.nrrd", "with space.nrrd"]
    for path in map(Path, paths):
        path.parent.mkdir(exist_ok=True)
        shutil.copy(fork_file, path)
    Path("broken.nrrd").write_text("no image")
    return paths


def test_the_files_are_the_commands_to_the_byte(on, inputs):
    options = {"sigmas": [0.6, 1.2], "denoise": False}
    with pytest.warns(tubula.TubulaWarning, match="broken.nrrd failed"):
        rows = cluster.cohort(inputs, "spread", **options, **on)
    with pytest.warns(tubula.TubulaWarning):
        assert rows == tubula.cohort(inputs, "alone", device="cpu", **options)
    assert [row["status"] for row in rows] == ["done", "done", "failed", "done"]
    assert files_in("spread") == files_in("alone")

    with pytest.raises(tubula.UsageError, match="exists already"):
        cluster.cohort(inputs, "spread", **options, **on)
    shutil.copy(inputs[0], "broken.nrrd")
    written = Path("alone/a_scan/graph.json").stat().st_mtime_ns
    rows = cluster.cohort(inputs, "alone", resume=True, **options, **on)
    assert [row["status"] for row in rows] == ["done"] * 4
    assert Path("alone/a_scan/graph.json").stat().st_mtime_ns == written


def test_an_interrupted_cohort_keeps_its_table(on, inputs):
    def interrupt(stage, fraction):
        if stage == "cohort" and fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cluster.cohort(inputs[:2], "study", progress=interrupt, **on)
    table = Path("study/cohort.csv").read_text()
    assert (table.count(",done,"), table.count(",pending,")) == (1, 1)


def test_masks_are_measured_though_a_worker_is_killed(on, killer, vessels):
    paths = [f"{number}.nrrd" for number in range(5)]
    for number, path in enumerate(paths):
        tubula.write(tubula.Image(vessels[:16, :, : 96 - 8 * number], spacing=0.5), path)
    options = {"stage": "graph", "report": False}
    rows = cluster.cohort(paths, "spread", progress=killer("cohort"), **options, **on)
    assert rows == tubula.cohort(paths, "alone", device="cpu", **options)
    assert len({row["total_length"] for row in rows}) > 1


def test_a_cluster_that_cannot_be_had_leaves_the_table_alone(inputs):
    Path("study").mkdir()
    Path("study/cohort.csv").write_text("earlier")
    with pytest.raises(tubula.UsageError, match="200M or more"):
        cluster.cohort(inputs, "study", force=True, memory_limit="10M")
    assert files_in("study") == {Path("cohort.csv"): b"earlier"}
