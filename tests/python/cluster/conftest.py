"""One cluster of two worker processes for all tests, and OME-Zarr stores that are written without Tubula."""

import importlib.util
import os
import signal

import numpy as np
import pytest

if not all(importlib.util.find_spec(name) for name in ("distributed", "zarr")):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="package")
def local_cluster():
    import dask
    from distributed import LocalCluster

    from tubula.cluster._local import SETTINGS

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": "1GiB"}
    with dask.config.set(SETTINGS), LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture(scope="package")
def client(local_cluster):
    from distributed import Client

    with Client(local_cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def on(client):
    """The keywords for that cluster."""
    return {"cluster": client, "device": "cpu"}


@pytest.fixture
def killer(client):
    """Makes a progress callback that kills a worker early in a stage."""
    victims = []

    def make(stage):
        client.wait_for_workers(2, timeout=300)
        victim = min(client.run(os.getpid).values())

        def progress(name, fraction):
            if name == stage and 0 < fraction < 1 and not victims:
                victims.append(victim)
                os.kill(victim, signal.SIGKILL)

        return progress

    yield make
    assert victims


@pytest.fixture(scope="session")
def write_ome():
    import zarr

    def write(path, array, scale, translation=None, *, axes="zyx", version="0.5", unit="micrometer", **more):
        kinds = {"t": {"type": "time", "unit": "second"}, "c": {"type": "channel"}}
        space = {"type": "space", **({"unit": unit} if unit else {})}
        steps = [{"type": "scale", "scale": list(scale)}]
        steps += [{"type": "translation", "translation": list(translation)}] if translation else []
        image = {
            "axes": [{"name": name, **kinds.get(name, space)} for name in axes],
            "datasets": [{"path": "s0", "coordinateTransformations": steps}],
            **more,
        }
        group = zarr.create_group(path, zarr_format=3 if version == "0.5" else 2)
        chunks = [1 if name in kinds else 30 for name in axes]
        group.create_array("s0", data=np.asarray(array), chunks=chunks)
        if version == "0.5":
            group.attrs["ome"] = {"version": version, "multiscales": [image]}
        else:
            group.attrs["multiscales"] = [{"version": version, **image}]
        return path

    return write


@pytest.fixture(scope="session")
def vessels():
    """A mask of a ring, a thick vessel with a side branch, and a diagonal through the corners of blocks."""
    z, y, x = np.ogrid[:64, :72, :96]
    ring = np.hypot(np.hypot(y - 31.5, x - 47.5) - 22, z - 7) < 3
    trunk = np.hypot(z - 44, y - 31.5) < 13
    branch = (np.hypot(z - 44, x - 63.5) < 2.5) & (y > 31)
    diagonal = (np.hypot(z - 20, (x - y) / np.sqrt(2)) < 2) & (x > 4)
    return (ring | trunk | branch | diagonal).astype(np.uint8)


@pytest.fixture(scope="session")
def scan(vessels):
    """Brighter toward one end, so that no block but the last has the whole image's gamma."""
    noise = np.random.default_rng(0).normal(100, 5, vessels.shape)
    return (noise + vessels * np.linspace(50, 400, vessels.shape[2])).astype(np.uint16)
