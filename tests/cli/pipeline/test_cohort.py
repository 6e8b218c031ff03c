"""`analyze` and `graph` on many inputs: folders, cohort.csv, failures and --resume."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from conftest import Program
from images import noise, save


def bar(path, width=5):
    picture = np.zeros((40, 100), np.uint8)
    picture[10 : 10 + width] = 255
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    save(picture, path)
    return path


def rows(path="out/cohort.csv"):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def column(name):
    return [row[name] for row in rows()]


def widths():
    return [round(float(width)) for width in column("mean_diameter")]


def counts(report):
    return report["computed"], report["skipped"]


@pytest.mark.parametrize("command", ["analyze", "graph"])
def test_each_input_gets_what_it_would_get_alone(tubula, command):
    done = tubula.run(command, bar("a.png"), bar("b.mha", 7), "./a.png", "-o", "out", "--json")
    assert (done.returncode, json.loads(done.stdout)["inputs"]) == (0, 2)
    assert done.stderr.count("device:") == 1
    assert (column("folder"), column("status"), widths()) == (["a", "b"], ["done"] * 2, [5, 7])
    assert column("units") == ["px", "mm"]
    alone = tubula(command, "b.mha", "-o", "single/b")
    assert float(rows()[1]["density"]) == alone["density"] == pytest.approx(7 / 40)
    for path in Path("single/b").iterdir():
        assert path.read_bytes() == Path("out/b", path.name).read_bytes()


def test_inputs_that_run_side_by_side_keep_their_order_and_results(tubula):
    # The first takes the longest.
    save(np.pad(np.full((9, 2000), 255, np.uint8), 900), "0.png")
    names = ["0.png", *(bar(f"{width}.png", width) for width in range(3, 14, 2))]
    done = tubula.run("graph", *names, "-o", "out")
    assert re.findall(r"\[(\d)/7\] \S+ wrote", done.stderr) == list("1234567")
    assert widths() == [9, 3, 5, 7, 9, 11, 13]
    tubula("graph", *names, "-o", "serial", "--threads", "1")
    for path in Path("serial").rglob("*.*"):
        assert path.read_bytes() == Path("out", *path.parts[1:]).read_bytes(), path


def test_colliding_names_get_distinct_folders_in_any_order(tubula):
    names = {
        "a/scan.png": "a_scan",
        "b/Scan.png": "b_Scan",
        "p/ct/x.png": "p_ct_x",
        "q/ct/x.png": "q_ct_x",
        "y.png": "y_png",
        "y.tif": "y_tif",
        "cohort.csv.png": f"{Path.cwd().name}_cohort.csv",
        "...png": "_..",
    }
    for order in (list(names), list(names)[::-1]):
        tubula("graph", *map(bar, order), "-o", "out", "--force")
        assert dict(zip(column("input"), column("folder"), strict=True)) == names
        shutil.rmtree("out")


def test_an_input_keeps_its_folder_when_the_cohort_changes(tubula):
    tubula("graph", bar("a/scan.png"), bar("other.png"), "-o", "out")
    assert counts(tubula("graph", bar("b/scan.png", 7), "other.png", "-o", "out", "--resume")) == (1, 1)
    assert counts(tubula("graph", "a/scan.png", "b/scan.png", "-o", "out", "--resume")) == (0, 2)
    assert (column("folder"), widths()) == (["scan", "b_scan"], [5, 7])


def test_bad_files_are_reported_and_the_rest_go_on(tubula):
    save(noise((40, 50), np.uint8), "crash.jpg")
    Path("crash.jpg").write_bytes(Path("crash.jpg").read_bytes().replace(b"\xff\xdb", b"\xff\xfe"))
    Path("cut.png").write_bytes(Path(bar("cut.png")).read_bytes()[:60])
    inputs = ["missing.png", bar("a.png"), "crash.jpg", "cut.png", bar("b.png")]
    done = tubula.run("graph", *inputs, "-o", "out", "--quiet", "--json")
    assert (done.returncode, json.loads(done.stdout)["failed"]) == (3, 3)
    assert column("status") == ["failed", "done", "failed", "failed", "done"]
    lines = done.stderr.splitlines()
    for row, line in zip([row for row in rows() if row["error"]], lines[:-1], strict=True):
        assert row["input"] in row["error"]
        assert line.endswith(row["error"])
        assert row["branches"] == ""
    assert "3 of 5" in lines[-1]
    assert {path.name for path in Path("out").iterdir()} == {"a", "b", "cohort.csv", "index.html"}


def test_text_is_quoted_and_never_a_formula(tubula):
    names = ["=1+1.png", "@x.png", " +x.png", 'a,"b"\nc;d.png', "Müller.png", os.fsdecode(b"latin\xfc.png")]
    for name in names:
        shutil.copy(bar("source.png"), name)
    tubula("graph", *names, "-o", "out")
    assert column("input") == ["'" + name for name in names[:3]] + [*names[3:5], "latin\ufffd.png"]
    assert all(Path("out", name, "graph.json").exists() and name[0] not in "=@ " for name in column("folder"))
    assert counts(tubula("graph", *names, "-o", "out", "--resume")) == (0, 6)


def test_resume_skips_only_what_is_done(tubula):
    command = ["analyze", bar("a.png"), bar("b.mhd"), bar("c.png"), "-o", "out"]
    tubula(*command)
    assert "--resume" in tubula.fails(2, *command)
    command.append("--resume")
    table, written = Path("out/cohort.csv").read_text(), Path("out/a/graph.json").stat().st_mtime_ns
    Path("a.png").touch()
    Path("out/cohort.csv").unlink()
    assert counts(tubula(*command, "--threads", "1")) == (0, 3)
    assert Path("out/cohort.csv").read_text() == table

    bar("b.mhd", 7)  # Only the voxels' file changes.
    Path("out/c/branches.csv").unlink()
    assert counts(tubula(*command)) == (2, 1)
    assert widths() == [5, 7, 5]
    Path("out/c/summary.json").write_text("{")
    assert counts(tubula(*command)) == (1, 2)
    assert Path("out/a/graph.json").stat().st_mtime_ns == written

    for option in (["--sigmas", "2,3"], ["--root", "0,12"], ["--spacing", "2"], ["--no-denoise"]):
        command += option
        assert counts(tubula(*command)) == (3, 0)
    assert counts(tubula(*command)) == (0, 3)
    assert counts(tubula("graph", "a.png", "c.png", "-o", "out", "--resume")) == (2, 0)


def test_resume_serves_one_input_and_spares_the_results_of_another(tubula):
    first = tubula("graph", bar("a.png"), "-o", "out")
    written = Path("out/graph.json").stat().st_mtime_ns
    assert tubula("graph", "a.png", "-o", "out", "--resume") == first
    assert "--force" in tubula.fails(2, "graph", bar("b.png", 7), "-o", "out", "--resume")
    assert Path("out/graph.json").stat().st_mtime_ns == written


def test_each_input_may_have_its_own_mask(tubula):
    for name, length in (("a", 50), ("b", 80)):
        bar(f"{name}/{name}1.png")
        save(np.tile(np.arange(100) < length, (40, 1)).astype(np.uint8), f"{name}/{name}1-organ.png")
    command = ["analyze", "a/a1.png", "b/b1.png", "-o", "out", "--resume", "--within"]
    assert "none.png" in tubula.fails(3, *command, "none.png")
    tubula(*command, "{dir}/{name}-organ.png")
    assert list(map(float, column("examined"))) == [2000, 3200]
    assert counts(tubula(*command, "a/a1-organ.png")) == (1, 1)
    assert list(map(float, column("examined"))) == [2000, 2000]


def test_an_interrupt_keeps_what_is_done(tubula):
    save(noise((200, 200, 200), np.uint8), "long.mha")
    command = ["analyze", bar("a.png"), "long.mha", "-o", "out", "--denoise", "--device", "cpu", "--quiet"]
    with tubula.start(
        *command,
        "--threads=1",
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not Path("out/cohort.csv").exists():
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (-signal.SIGINT, b"")
    assert column("status") == ["done", "pending"]
    assert {path.name for path in Path("out").iterdir()} == {"a", "cohort.csv", "index.html"}
    assert not list(Path().rglob(".*"))
    bar("long.mha")
    assert counts(tubula(*command, "--resume")) == (1, 1)


def test_one_input_does_not_spill_into_a_cohorts_folder(tubula):
    tubula("graph", bar("a.png"), bar("b.png"), "-o", "out")
    assert "holds a cohort" in tubula.fails(2, "graph", "b.png", "-o", "out", "--resume")


def test_only_the_table_and_the_index_name_the_inputs_folders(tubula: Program) -> None:
    for number in range(5):
        bar(f"Doe/Jane/{number}.png")
    mask = sitk.GetImageFromArray(np.ones((3, 20, 50), np.uint8))
    mask.SetSpacing((2, 2, 2))
    sitk.WriteImage(mask, "Doe/Doe_organ.mha")
    save(np.stack([np.pad(np.full((3, 100), 255, np.uint8), ((9, 28), (0, 0)))] * 5), "Doe/ct.mha")
    masked = tubula("analyze", Path("Doe/ct.mha").resolve(), "--within", "Doe/Doe_organ.mha", "-o", "one")
    assert any("resampled" in warning for warning in masked["warnings"])
    tubula("graph", "Doe/Jane", "Doe/ct.mha", "-o", "out")
    tubula("ridges", "Doe/Jane", "-o", "ridges")
    files = [path for folder in ("one", "out", "ridges") for path in Path(folder).rglob("*.*")]
    # In the pages' base64, three letters alone would turn up by chance.
    named = {str(path) for path in files if re.search(rb"Doe[/_](Jane|ct|organ)|\WJane\W", path.read_bytes())}
    assert named == {"out/cohort.csv", "out/index.html"}


def test_a_summary_of_version_1_resumes(tubula: Program) -> None:
    command = ["graph", bar("a.png"), bar("b.png"), "-o", "out", "--resume"]
    tubula(*command)
    for name in "ab":
        path = Path("out", name, "summary.json")
        summary = json.loads(path.read_text())
        source = {"input": f"../../{name}.png", "fingerprint": summary["source"]["fingerprint"]}
        path.write_text(json.dumps(summary | {"version": 1, "source": source}))
    bar("b.png", 7)
    assert counts(tubula(*command)) == (1, 1)
    assert (column("folder"), widths()) == (["a", "b"], [5, 7])


def test_inputs_that_moved_keep_their_folders(tubula: Program) -> None:
    tubula("graph", bar("here/a.png"), bar("here/b.png", 7), "-o", "out")
    Path("here").rename("there")
    assert counts(tubula("graph", "there/a.png", "there/b.png", "-o", "out", "--resume")) == (0, 2)
    assert column("folder") == ["a", "b"]
