"""What all commands share: usage errors, output files, --roi, --spacing and --device."""

import os
import re
import resource
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from images import assert_same_image, load, noise, oblique_image, save


@pytest.fixture
def volume(tubula):
    image = oblique_image(noise((20, 24, 28)))
    sitk.WriteImage(image, "in.mha")
    return image


def test_help_leaves_out_the_options_that_a_command_refuses(tubula):
    for command, *files in [("track", "in.mp4", "-o", "a.csv"), ("view",)]:
        text = tubula.run(command, "--help").stdout
        assert "--threads" in text
        assert "--roi" not in text
        assert "--roi" in tubula.fails(2, command, *files, "--roi", "0,0,9,9")


def test_version_and_help(tubula):
    assert re.fullmatch(r"tubula \d+\.\d+\.\d+\n", tubula.run("--version").stdout)
    done = tubula.run("vesselness", "--help")
    assert done.returncode == 0
    assert "--method frangi|sato|jerman" in done.stdout
    assert tubula.run().returncode == 2


@pytest.mark.parametrize(
    ("line", "culprit"),
    [
        ("vessel a.nii b.nii", '"vessel" is not a command'),
        ("vesselness a.nii", "OUT is required"),
        ("vesselness a.nii b.nii c.nii", "c.nii"),
        ("vesselness a.nii b.nii --sigma 1", "--sigma"),
        ("vesselness a.nii b.nii --sigmas 1,,2", "--sigmas"),
        ("vesselness a.nii b.nii --sigmas 1,-2", "above 0"),
        ("vesselness a.nii b.nii --gamma nan", "--gamma"),
        ("vesselness a.nii b.nii --method best", "frangi or sato or jerman"),
        ("vesselness a.nii b.nii --threads 1.5", "whole number"),
        ("vesselness a.nii b.nii --max-memory 2X", "--max-memory"),
        ("vesselness a.nii b.nii --roi 0,0,0,5,5", "4 or 6"),
        ("vesselness a.nii b.nii --scale-output ./b.nii", "named twice"),
        ("vesselness a.nii b.xyz", "b.xyz"),
        ("phantom tree", "--output is required"),
        ("phantom tree -o out --roi 0,0,5,5", "--roi"),
    ],
)
def test_wrong_usage_is_caught_before_the_input_is_opened(tubula, line, culprit):
    assert culprit in tubula.fails(2, *line.split())


@pytest.mark.parametrize(("existing", "output"), [("a.nii", "a.nii"), ("a.raw", "a.mhd")])
def test_only_force_overwrites(tubula, volume, existing, output):
    Path(existing).write_text("mine")
    assert f"{existing} exists already; add --force" in tubula.fails(2, "convert", "in.mha", output)
    assert Path(existing).read_text() == "mine"
    tubula("convert", "in.mha", output, "--force")
    assert_same_image(output, volume)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.mha", "a.tif"])
def test_a_full_disk_is_status_4(tubula, volume, name):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert f"new/{name}" in tubula.fails(4, "convert", "in.mha", f"new/{name}", preexec_fn=limit_file_size)


def test_roi_keeps_world_positions(tubula, volume):
    tubula("convert", "in.mha", "a.nii.gz", "--roi", "3,2,1,28,9,5")
    assert_same_image("a.nii.gz", volume[3:28, 2:9, 1:5])
    assert "0 to 28" in tubula.fails(2, "info", "in.mha", "--roi", "3,2,1,29,9,5")
    assert "is 3D" in tubula.fails(2, "info", "in.mha", "--roi", "3,2,9,5")


def test_a_picture_is_in_pixels_until_it_is_given_a_spacing(tubula):
    save(noise((6, 8), np.uint8), "a.png")
    tubula("convert", "a.png", "b.nii", "--roi", "2,1,8,4")
    np.testing.assert_array_equal(load("b.nii"), noise((6, 8))[1:4, 2:8])
    report = tubula("info", "b.nii")
    assert (report["units"], report["spacing"], report["origin"]) == ("px", [1, 1, 1], [2, 1, 0])
    for source in [("b.nii",), ("a.png", "--roi", "2,1,8,4")]:
        report = tubula("info", *source, "--spacing", "0.5,0.25")
        assert (report["units"], report["spacing"], report["origin"]) == ("mm", [0.5, 0.25, 1], [1, 0.25, 0])


def test_messages_go_to_standard_error_unless_quiet(tubula, volume):
    done = tubula.run("thin", "in.mha", "a.nii", "--threads", "1")
    assert done.stdout == ""
    assert "device: cpu (1 thread, " in done.stderr
    done = tubula.run("thin", "in.mha", "b.nii", "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_cuda_never_falls_back(tubula, volume):
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert "--device cpu" in tubula.fails(4, "thin", "in.mha", "a.nii", "--device", "cuda", env=no_gpu)


def test_a_small_job_does_not_look_for_the_driver(tubula, volume):
    done = tubula.run("vesselness", "in.mha", "a.nii", env=os.environ | {"LD_DEBUG": "libs"})
    assert "libtubula" in done.stderr
    assert "libcuda.so" not in done.stderr


def test_too_little_memory_is_status_4(tubula, volume):
    assert "--max-memory" in tubula.fails(4, "vesselness", "in.mha", "a.nii", "--max-memory", "1k")


def test_json_survives_a_name_that_is_not_utf_8(tubula, volume):
    assert tubula("convert", "in.mha", os.fsdecode(b"\xe9.nii"))["output"].endswith(".nii")
