"""Each stage on two worker processes, against the same stage in one."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import psutil
import pytest
import zarr
from distributed import Future

import tubula
from tubula import cluster

SCALE = (1.5, 1, 1)
SPACING = tuple(step * 1e-3 for step in SCALE)
SIGMAS = [0.001, 0.002]


def entries():
    return sorted(path.name for path in Path().iterdir())


def assert_same_graph(found, whole):
    assert len(found.branches) == len(whole.branches) > 0
    for branch, expected in zip(found.branches, whole.branches, strict=True):
        assert branch.nodes == expected.nodes
        assert np.array_equal(branch.points, expected.points)
        assert np.array_equal(branch.radii, expected.radii)


def test_vesselness_is_the_whole_images_though_a_worker_is_killed(on, killer, write_ome, scan):
    stack = np.stack([scan * 0, scan])[None]
    write_ome("in.zarr", stack, (1, 1, *SCALE), (0, 0, 7, 0, -3), axes="tczyx", version="0.4")
    source = cluster.Volume("in.zarr", channel=1)
    found = cluster.vesselness(
        source, "out.zarr", sigmas=SIGMAS, block=32, progress=killer("vesselness"), **on
    )

    whole = tubula.vesselness(tubula.Image(scan, spacing=SPACING), sigmas=SIGMAS, device="cpu")
    assert found.info["gamma"] == whole.info["gamma"]
    assert np.array_equal(zarr.open_group("out.zarr")["0"], whole.array)
    (image,) = json.loads(Path("out.zarr/.zattrs").read_text())["multiscales"]
    assert image["version"] == "0.4"
    assert image["axes"][0] == {"name": "z", "type": "space", "unit": "micrometer"}
    scale, translation = image["datasets"][0]["coordinateTransformations"]
    assert (scale["scale"], translation["translation"]) == ([1.5, 1, 1], [7, 0, -3])
    assert entries() == ["in.zarr", "out.zarr"]


def test_ved_of_a_dask_array_on_a_cluster_joined_by_address(local_cluster, scan):
    options = {"sigmas": [0.6, 1], "iterations": 3, "spacing": 0.5, "device": "cpu"}
    lazy = da.from_array(scan, chunks=((10, 54), 50, 40)) + 1
    found = cluster.ved(
        lazy, "out.zarr", block=(64, 40, 48), cluster=local_cluster.scheduler_address, **options
    )
    assert np.array_equal(found.array.compute(), tubula.ved(scan + 1, **options))
    assert zarr.open_group("out.zarr").attrs["ome"]["version"] == "0.5"
    assert cluster.Volume("out.zarr").spacing == (0.5, 0.5, 0.5)


def test_the_graph_is_the_whole_masks_though_a_worker_is_killed(on, killer, write_ome, vessels):
    write_ome("mask.zarr", vessels, SCALE, (30, 20, 10))
    found = cluster.graph("mask.zarr", block=(32, 32, 48), progress=killer("thinning 2"), **on)

    whole = tubula.graph(tubula.Image(vessels, spacing=SPACING, origin=(0.01, 0.02, 0.03)), device="cpu")
    assert_same_graph(found, whole)
    assert (found.summary["loops"], found.summary["components"]) == (1, 3)
    assert found.summary == whole.summary | {"density": pytest.approx(whole.summary["density"])}
    assert entries() == ["mask.zarr"]

    found.save("found")
    whole.save("whole")
    for name in ("graph.json", "branches.csv", "junctions.csv", "centerlines.vtp", "overview.png"):
        assert Path("found", name).read_bytes() == Path("whole", name).read_bytes()
    assert not hasattr(tubula.load("found"), "mask")


def test_a_picture_goes_from_vesselness_to_a_graph(on, scan):
    picture = scan[7]
    tubes = cluster.vesselness(picture, "tubes.zarr", sigmas=[2, 3], method="jerman", block=50, **on)
    whole = tubula.vesselness(picture, sigmas=[2, 3], method="jerman", device="cpu")
    assert np.array_equal(tubes.array.compute(), whole)
    assert_same_graph(
        cluster.graph(tubes, threshold=0.3, block=50, **on), tubula.graph(whole > 0.3, device="cpu")
    )


def test_one_slice_of_a_series_with_gaps_is_a_picture(on, write_ome, scan):
    picture = scan[7].astype(">f8")
    picture[30:34, 46:50] = np.nan
    stack = np.stack([picture * 0, picture])[:, None, None]
    write_ome("in.zarr", stack, (1, 1, *SCALE), axes="tczyx")
    found = cluster.vesselness(cluster.Volume("in.zarr", frame=1), "out.zarr", block=48, **on)
    whole = tubula.vesselness(picture, spacing=SPACING[1:], device="cpu")
    assert whole.max() > 0.5
    np.testing.assert_allclose(found.array.compute()[0], whole, atol=1e-5)


def test_labels_are_picked(on, vessels):
    labels = vessels[7].astype(np.int64) * 5
    labels[:3] = 2
    assert_same_graph(cluster.graph(labels, label=5, **on), tubula.graph(labels, label=5, device="cpu"))
    with pytest.raises(tubula.InputError, match="no voxel"):
        cluster.graph(labels, label=3, **on)


def test_a_failure_leaves_the_earlier_result_and_nothing_else(on, client, scan):
    options = {"sigmas": 1, "gamma": 20, "block": 48, **on}
    zarr.create_array("in.zarr", data=scan, chunks=(32, 32, 32))
    earlier = np.asarray(cluster.vesselness("in.zarr", "out.zarr", **options).array)
    with pytest.raises(FileExistsError, match="force=True"):
        cluster.vesselness("in.zarr", "out.zarr", **options)

    def interrupt(stage, fraction):
        if stage == "vesselness" and fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cluster.vesselness("in.zarr", "out.zarr", dark=True, force=True, progress=interrupt, **options)

    def cancel(stage, fraction):
        if stage == "vesselness" and fraction > 0:
            client.cancel([Future(key, client) for key in list(client.futures)])

    with pytest.raises(tubula.ResourceError, match="has cancelled the tasks"):
        cluster.vesselness("in.zarr", "out.zarr", dark=True, force=True, progress=cancel, **options)
    Path("in.zarr/c/1/2/2").write_bytes(b"damaged")
    with pytest.raises(tubula.InputError, match="damaged chunks"):
        cluster.vesselness("in.zarr", "out.zarr", dark=True, force=True, **options)
    assert np.array_equal(cluster.Volume("out.zarr").array.compute(), earlier)
    assert entries() == ["in.zarr", "out.zarr"]

    cluster.vesselness(scan[7], "out.zarr", force=True, **options)
    assert cluster.Volume("out.zarr").shape == scan[7].shape


def test_wrong_requests_are_refused(on, write_ome, scan):
    write_ome("in.zarr", scan, SCALE)
    Path("thesis").mkdir()
    Path("thesis/chapter").touch()
    with pytest.raises(FileExistsError, match="Only a Zarr store"):
        cluster.vesselness("in.zarr", "thesis", force=True, **on)
    for options, words in [
        ({"target": "in.zarr", "force": True}, "holds the input"),
        ({"block": (8, 8)}, "block cannot be"),
        ({"workers": 2}, "those of a new cluster"),
        ({"gamma": -1}, "gamma is -1"),
        ({"zarr_format": 4}, "give 2 or 3"),
    ]:
        with pytest.raises(tubula.UsageError, match=words):
            cluster.vesselness("in.zarr", **{"target": "out.zarr", **on, **options})
    with pytest.raises(tubula.UsageError, match="holds the input"):
        cluster.vesselness(cluster.Volume("in.zarr").array[1:] * 2, "in.zarr", force=True, **on)
    huge = zarr.create_array("huge.zarr", shape=(9000, 9000, 9000), chunks=(100, 100, 100), dtype="uint8")
    with pytest.raises(tubula.ResourceError, match=r"smaller sigmas .* 300 voxels"):
        cluster.vesselness(huge, "out.zarr", spacing=0.001, sigmas=0.3, **on)
    assert entries() == ["huge.zarr", "in.zarr", "thesis"]


def test_a_script_without_a_main_guard_gets_a_cluster_on_loopback_that_ends_with_the_call(vessels):
    np.save("mask.npy", vessels)
    Path("script.py").write_text(f"""
import json, sys, numpy, psutil
sys.path.insert(0, {str(Path(tubula.__file__).parents[1])!r})
import tubula.cluster
seen = {{}}
def look(stage, fraction):
    if stage == "reading" and not seen:
        for child in psutil.Process().children(recursive=True):
            seen[child.pid] = [link.laddr.ip for link in child.net_connections() if link.status == "LISTEN"]
found = tubula.cluster.graph(numpy.load("mask.npy"), workers=2, memory_limit="500M", progress=look)
print(json.dumps([seen, len(found.branches)]))
""")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    seen, branches = json.loads(done.stdout)
    assert branches == len(tubula.graph(vessels).branches)
    assert {address for addresses in seen.values() for address in addresses} == {"127.0.0.1"}
    for pid in seen:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(int(pid))
            # One that is on its way out has given up its memory, and with it its command line.
            assert not process.cmdline()


def test_a_mask_beside_a_result_that_has_none_is_the_users(on: dict[str, Any]) -> None:
    result = cluster.graph(np.pad(np.ones((20, 3, 3), np.uint8), 4), **on)
    result.save("out")
    Path("out/mask.nii.gz").write_text("mine")
    result.save("out", force=True)
    assert Path("out/mask.nii.gz").read_text() == "mine"
