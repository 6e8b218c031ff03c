"""Pictures, meshes, phantoms, scores and cohorts, against their commands."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tubula
from tubula._files import rows_of
from tubula._program import PROGRAM, flags


@pytest.mark.parametrize(
    "options",
    [
        {"view": ("axial", "left"), "turn": (20, 10), "window": (100, 300), "size": (96, 64)},
        {"mode": "walls", "size": 64, "bare": True},
        {"mode": "inside", "at": (-2, -8, 36), "toward": (-2, -8, 40), "fov": 80, "level": 220, "size": 64},
        {"mask": "out/mask.nii.gz", "compare": "out/mask.nii.gz", "graph": "out/graph.json", "size": 64},
    ],
)
def test_render(command, fork_file, analysis, options):
    analysis.save("out")
    command("render", fork_file, "expected.png", *flags(**options))
    np.testing.assert_array_equal(tubula.render(fork_file, **options), tubula.read("expected.png"))


@pytest.mark.parametrize("name", ["expected.png", "expected.nrrd"])
def test_reformat(command, fork_file, name):
    options = {"branch": 1, "width": 8, "angle": 30, "sections": 3}
    report = command("reformat", fork_file, name, *flags(**options))
    result = tubula.reformat(fork_file, picture=name.endswith("png"), **options)
    np.testing.assert_array_equal(result, tubula.read(name))
    assert [cut["area"] for cut in result.info["sections"]] == [cut["area"] for cut in report["sections"]]


def test_reformat_follows_a_path_through_an_analysis(fork, analysis):
    start, end = fork.index_to_world([(27, 12, 10), (27, 28, 38)])
    result = tubula.reformat(fork, graph=analysis, start=start, end=end)
    assert result.info["length"] == pytest.approx(2 * np.linalg.norm([9.6, 4.8, 7]), rel=0.1)


def test_mesh(command, analysis):
    tubula.write(analysis.mask, "mask.nrrd")
    report = command("mesh", "mask.nrrd", "expected.ply")
    mesh = tubula.mesh("mask.nrrd")
    tubula.write(mesh, "written.ply")
    assert Path("written.ply").read_bytes() == Path("expected.ply").read_bytes()
    assert np.linalg.det(mesh.vertices[mesh.triangles].astype(float)).sum() / 6 == pytest.approx(
        report["volume"]
    )


def test_phantom_and_score(command):
    command("phantom", "tree", "-o", "truth", "--size", "64,56,40", "--seed", 3, "--cnr", 20, "--ramp")
    phantom = tubula.phantom("tree", size=(40, 56, 64), seed=3, cnr=20, ramp=True)
    np.testing.assert_array_equal(phantom.image, tubula.read("truth/image.nii.gz"))
    result = tubula.analyze(phantom.image)
    result.save("result")
    expected = command("score", "result", "truth")
    for scores in (tubula.score(result, phantom), tubula.score("result", "truth")):
        assert scores == {part: pytest.approx(expected[part], abs=1e-3) for part in ("mask", "graph")}
    assert tubula.score(result.mask.array, phantom) == {"mask": pytest.approx(expected["mask"])}
    assert tubula.phantom("cylinders").shape == (30, 80, 80)


def test_info(fork_file):
    assert tubula.info(fork_file)["size"] == [48, 40, 32]
    Path("-text.nii").write_text("no image")
    with pytest.raises(tubula.InputError, match=r"-text\.nii"):
        tubula.info("-text.nii")


def test_a_cohort_goes_on_after_a_failure(fork_file):
    options = {"seed_voxels": (8, 20, 24), "spacing": (1, 0.6, 0.5), "denoise": False}
    with pytest.warns(tubula.TubulaWarning, match="absent.nii failed"):
        done, failed = tubula.cohort([fork_file, "absent.nii"], "study", report=False, **options)
    assert (done["status"], done["branches"], failed["status"], failed["branches"]) == (
        "done",
        3,
        "failed",
        None,
    )
    assert done["total_length"] == pytest.approx(tubula.analyze(fork_file, **options).total_length)
    assert not Path("study/fork/report.html").exists()


def test_the_command_resumes_a_cohort_from_python(command, fork_file):
    shutil.copy(fork_file, "copy.nrrd")
    options = {"seed_voxels": (8, 20, 24), "sigmas": (0.6, 1), "roi": np.s_[:30, 1:40, :48], "denoise": False}
    tubula.cohort([fork_file, "copy.nrrd"], "study", **options)
    typed = ["--no-denoise", "--sigmas", "0.60,1.0", "--seed-voxel", "24,20,8", "--roi", "0,1,0,48,40,30"]
    assert command("analyze", fork_file, "copy.nrrd", "-o", "study", "--resume", *typed)["skipped"] == 2


def test_an_exception_from_progress_ends_a_cohort_and_keeps_what_is_done(fork_file):
    shutil.copy(fork_file, "copy.nrrd")
    stages = []

    def interrupt(stage, fraction):
        stages.append(stage)
        if stages.count("cohort") == 2 and stage != "cohort":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tubula.cohort([fork_file, "copy.nrrd"], "study", progress=interrupt, threads=1)
    assert [row["status"] for row in rows_of(Path("study/cohort.csv"))] == ["done", "pending"]
    assert {path.name for path in Path("study").iterdir()} == {"fork", "cohort.csv", "index.html"}


def test_jobs_on_files_need_no_program(monkeypatch, fork, fork_file):
    monkeypatch.delattr(subprocess, "Popen")
    assert tubula.convert(fork_file, "part.nii", roi=np.s_[2:30, :40, :48]) == {"output": "part.nii"}
    np.testing.assert_array_equal(tubula.read("part.nii"), fork.array[2:30])
    assert tubula.info("part.nii")["maximum"] == fork.array[2:30].max()
    assert [row["branches"] for row in tubula.cohort([fork_file, "part.nii"], "study")] == [3, 3]


def test_the_module_runs_as_the_command(python):
    with python(
        "import runpy, sys; sys.argv[1:] = ['--version']; runpy.run_module('tubula', run_name='__main__')"
    ) as run:
        assert tubula.__version__ in run.communicate()[0]


def test_view_hands_its_arguments_to_python_or_says_how_to_install():
    def view(python, *arguments):
        environment = {**os.environ, "TUBULA_PYTHON": str(python)}
        return subprocess.run(
            [PROGRAM, "view", *arguments], env=environment, capture_output=True, text=True, check=False
        )

    echo = Path("echo").resolve()
    echo.write_text(f"#!{sys.executable}\nimport sys; print(sys.argv[4:])")
    echo.chmod(0o755)
    assert view(echo).stdout == "[]\n"
    assert view(echo, "a b.nii", "--device", "cpu").stdout == "['--device=cpu', '--', 'a b.nii']\n"
    missing = view("absent", "a.nii")
    assert missing.returncode == 4
    assert "pip install 'tubula[view]'" in missing.stderr
