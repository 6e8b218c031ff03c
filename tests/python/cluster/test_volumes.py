"""Stores and their metadata. None of this needs a cluster."""

from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import zarr

import tubula
from tubula.cluster import Volume

STACK = np.arange(2 * 3 * 4 * 5 * 6, dtype=np.int16).reshape(2, 3, 4, 5, 6)
CUBE = STACK[0, 0]


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_micrometres_become_millimetres_and_axes_are_picked(write_ome, version):
    write_ome("a.zarr", STACK, [9, 1, 2, 0.5, 0.25], [0, 0, 30, 20, 10], axes="tczyx", version=version)
    for source in ("a.zarr", "a.zarr/s0", zarr.open_group("a.zarr"), Path("a.zarr").resolve().as_uri()):
        volume = Volume(source, frame=1, channel=2)
        assert volume.units == "mm"
        assert volume.spacing == pytest.approx((0.002, 0.0005, 0.00025))
        assert volume.origin == pytest.approx((0.01, 0.02, 0.03))
        assert np.array_equal(volume.array.compute(), STACK[1, 2])
    with pytest.raises(tubula.UsageError, match="3 channels; pick one"):
        Volume("a.zarr", frame=0)
    with pytest.raises(tubula.UsageError, match="frame cannot be 2"):
        Volume("a.zarr", frame=2, channel=0)
    with pytest.raises(tubula.UsageError, match="levels 0 to 0"):
        Volume("a.zarr", level=1)


def test_the_images_own_transformation_follows_the_arrays(write_ome):
    outer = [{"type": "scale", "scale": [10, 10, 10]}, {"type": "translation", "translation": [1, 2, 3]}]
    volume = Volume(
        write_ome("a.zarr", CUBE, [3, 2, 1], [5, 0, 0], unit="nanometer", coordinateTransformations=outer)
    )
    assert volume.spacing == pytest.approx((30e-6, 20e-6, 10e-6))
    assert volume.origin == pytest.approx((3e-6, 2e-6, 51e-6))


def test_axes_go_by_their_names(write_ome):
    volume = Volume(write_ome("a.zarr", CUBE.T, [1, 2, 3], axes="xyz", unit="millimeter"))
    assert volume.spacing == (3, 2, 1)
    assert np.array_equal(volume.array.compute(), CUBE)
    named = zarr.create_array("b.zarr", data=STACK[0], dimension_names="czyx")
    assert np.array_equal(Volume(named, channel=1).array.compute(), STACK[0, 1])


def test_a_volume_without_a_unit_is_in_pixels_until_it_gets_a_spacing(write_ome):
    write_ome("a.zarr", CUBE, [1, 1, 1], [4, 0, 0], unit=None)
    assert Volume("a.zarr").units == Volume(da.from_array(CUBE)).units == "px"
    volume = Volume("a.zarr", spacing=(0.5, 0.1, 0.1))
    assert (volume.units, volume.spacing, volume.origin) == ("mm", (0.5, 0.1, 0.1), (0, 0, 2))
    assert volume.with_array(volume.array > 3).origin == volume.origin


def test_a_scale_without_a_unit_is_a_warning_at_the_callers_line(write_ome):
    with pytest.warns(tubula.TubulaWarning, match="no unit") as caught:
        assert Volume(write_ome("a.zarr", CUBE, [2, 1, 1], unit=None)).spacing == (2, 1, 1)
    assert caught[0].filename == __file__


def test_what_is_no_volume_is_refused_by_name(write_ome):
    Path("empty").mkdir()
    zarr.create_group("plate.zarr").create_group("A")
    write_ome("far.zarr", CUBE, [1, 1, 1], unit="furlong")
    write_ome("short.zarr", CUBE, [1, 1])
    write_ome("flat.zarr", CUBE, [0, 1, 1])
    for source, words in [
        ("empty", "empty is no Zarr store"),
        ("plate.zarr", "what it holds: A"),
        ("far.zarr", "'furlong'"),
        ("short.zarr", "metadata of short.zarr"),
        ("flat.zarr", "give its spacing"),
        (STACK, r"give \[z, y, x\]"),
        (CUBE * 1j, "real numbers"),
    ]:
        with pytest.raises(tubula.InputError, match=words):
            Volume(source)
    with pytest.raises(FileNotFoundError):
        Volume("missing.zarr")
