"""Each stage gives what its command gives."""

from pathlib import Path

import numpy as np
import pytest

import tubula

SEED = (8, 20, 24)
SEED_FLAG = ("--seed-voxel", "24,20,8")


def flags(options):
    for name, value in options.items():
        yield f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
        if value is not True:
            yield ",".join(map(str, np.ravel(value)))


@pytest.mark.parametrize(
    ("stage", "options"),
    [
        ("vesselness", {}),
        ("vesselness", {"sigmas": (1, 2), "gamma": 30, "dark": True}),
        ("vesselness", {"sigmas": 1, "method": "sato"}),
        ("vesselness", {"sigmas": 1, "method": "jerman"}),
        ("ved", {"iterations": 2}),
        ("ved", {"diffusion_time": 0.02, "sigmas": 1, "refresh_every": 2, "omega": 10, "epsilon": 0.1}),
        ("ved", {"time_step": 0.0005, "sigmas": 1, "sensitivity": 3, "alpha": 0.4, "beta": 0.6, "gamma": 9}),
        ("grow", {}),
        ("grow", {"rule": "classic", "k": 0.3}),
        ("grow", {"band": (200, 999)}),
        ("contour", {}),
        ("contour", {"method": "snake", "level": 0.5, "smoothness": 2}),
    ],
)
def test_an_image_stage_equals_its_command(command, fork_file, stage, options):
    is_seeded = stage in ("grow", "contour")
    report = command(stage, fork_file, "out.nrrd", *flags(options), *(SEED_FLAG if is_seeded else ()))
    result = getattr(tubula, stage)(fork_file, **options, **({"seed_voxels": SEED} if is_seeded else {}))
    expected = tubula.read("out.nrrd")
    assert result.array.any()
    np.testing.assert_array_equal(result.array, expected.array, strict=True)
    np.testing.assert_allclose(result.affine, expected.affine)
    assert result.info == {name: report[name] for name in result.info}


@pytest.mark.parametrize(
    ("stage", "options"),
    [
        ("analyze", {}),
        (
            "analyze",
            {"sigmas": (1, 1.5), "low_contrast": 40, "high_contrast": 90, "floor": 150, "ceiling": 900},
        ),
        ("ridges", {"r": 0.2, "band": (200, 999)}),
        ("trace", {"seed": (-2, -8, 36.4), "sigma": 1}),
    ],
)
def test_a_measuring_stage_saves_its_commands_files(command, fork_file, stage, options):
    report = command(stage, fork_file, "-o", "expected", *flags(options))
    result = getattr(tubula, stage)(fork_file, **options)
    result.save("saved")
    assert len(result.branches) == (1 if stage == "trace" else 3)
    assert result.summary | {"source": None} == {name: report[name] for name in result.summary} | {
        "source": None
    }
    assert {path.name for path in Path("saved").iterdir()} == {
        path.name for path in Path("expected").iterdir()
    }
    for path in Path("expected").iterdir():
        if path.name not in ("summary.json", "report.html"):
            assert Path("saved", path.name).read_bytes() == path.read_bytes(), path.name


def test_vesselness_maps_give_the_stems_width_and_direction(fork):
    maps = tubula.vesselness_maps(fork, sigmas=(0.5, 1, 3))
    np.testing.assert_array_equal(maps.response, tubula.vesselness(fork, sigmas=(0.5, 1, 3)))
    assert maps.scale.array[SEED] == 1
    assert np.abs(maps.direction.array[SEED]) == pytest.approx([0, 0, 1], abs=0.05)


def test_a_mask_is_thinned_and_measured_by_label(command, fork):
    labels = np.where(fork.array > 225, 7, 0)
    labels[:2, :2] = 3
    tubula.write(labels, "labels.nii", spacing=fork.spacing)
    command("thin", "labels.nii", "thin.nii", "--label", 7)
    np.testing.assert_array_equal(tubula.thin(labels, spacing=fork.spacing, label=7), tubula.read("thin.nii"))
    root = np.multiply((38, 28, 27), fork.spacing[::-1])
    graph = tubula.graph(labels, spacing=fork.spacing, label=[7], roots=root)
    assert [branch.mean_diameter for branch in graph.branches] == pytest.approx([3] * 3, abs=0.25)
    assert graph.nodes[graph.summary["root_nodes"][0]].position == pytest.approx(root, abs=1)


def test_a_scan_given_as_a_mask_is_a_warning_at_the_callers_line(fork):
    with pytest.warns(tubula.TubulaWarning, match="looks like a scan") as caught:
        tubula.thin(fork.crop(np.s_[:16, :, :]))
    assert caught[0].filename == __file__


def test_within_takes_a_bare_array_on_the_images_grid(fork):
    region = np.zeros(fork.shape, np.uint8)
    region[:12], region[12:] = 1, 2
    (stem,) = tubula.analyze(fork, within=region, label=1).branches
    assert fork.world_to_index(stem.points)[:, 0].max() < 12
    with pytest.raises(tubula.InputError, match="within has the shape"):
        tubula.analyze(fork, within=region[1:])


def test_the_ridge_finder_equals_the_classic_command(command):
    command("phantom", "cylinders", "-o", "phantom")
    finder = tubula.RidgeFinder("phantom/image.nii.gz")
    for options in ({}, {"k": 60, "r": 0.2, "band": (10, 900)}):
        report = command(
            "ridges", "phantom/image.nii.gz", "-o", "out", "--classic", "--force", *flags(options)
        )
        for found in (finder.find(**options), tubula.ridges("phantom/image.nii.gz", classic=True, **options)):
            assert found.ridge_voxels == report["ridge_voxels"] > 0
            assert found.candidates == report["candidates"]
            np.testing.assert_array_equal(found.mask, tubula.read("out/ridges.nii.gz"))
