"""The stages on workers with a GPU, against one process. Skipped without one."""

import numpy as np
import pytest

import tubula
from tubula import cluster

from .test_stages import assert_same_graph

pytestmark = pytest.mark.skipif(not tubula.cuda_available(), reason="no GPU")


def test_workers_take_their_gpu_and_agree_with_one_process(client, scan, vessels):
    options = {"spacing": (0.8, 0.5, 0.5), "sigmas": [0.6, 1.2]}
    tubes = cluster.vesselness(scan, "tubes.zarr", block=32, workers=2, **options)
    smooth = cluster.ved(scan, "smooth.zarr", iterations=3, block=48, cluster=client, **options)
    hollow = vessels.copy()
    hollow[42:46, 30:34, 20:70] = 0
    network = cluster.graph(hollow, block=32, cluster=client, device="cuda")

    assert [tubes.info["device"], smooth.info["device"], network.summary["device"]] == ["cuda"] * 3
    assert_same_graph(network, tubula.graph(hollow, device="cpu"))
    np.testing.assert_array_equal(tubes.array.compute(), tubula.vesselness(scan, device="cuda", **options))
    np.testing.assert_array_equal(
        smooth.array.compute(), tubula.ved(scan, iterations=3, device="cuda", **options)
    )
