"""Flow models and surfaces from Python."""

import numpy as np
import pandas
import pytest

import tubula


@pytest.fixture(scope="module")
def scan():
    return tubula.phantom("tree", size=64)


def test_a_model_in_memory_is_the_one_in_its_files(scan):
    analysis = tubula.analyze(scan.image)
    model = tubula.flow(analysis, scan=scan.image.array, pressure=90)
    model.save("model")
    assert [branch.flow for branch in model.branches] == pytest.approx(
        pandas.read_csv("model/flow.csv")["flow"].tolist()
    )
    assert model.network["boundary_conditions"][0]["bc_type"] == "PRESSURE"
    assert set(model.face_ids) == {face.id for face in model.faces}
    assert sum(face.area for face in model.faces) == pytest.approx(model.surface.area, rel=1e-4)
    with pytest.raises(FileExistsError):
        model.save("model")

    analysis.save("result")
    again = tubula.flow("result", scan=scan.image, pressure=90)
    assert again.surface.volume == pytest.approx(model.surface.volume, rel=1e-3)
    again.save("model", force=True)


def test_the_surface_does_not_depend_on_the_threads(scan):
    one, three = (tubula.mesh(scan.mask, subvoxel=True, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.vertices, three.vertices)
    assert one.volume == pytest.approx(scan.mask.array.sum() * np.prod(scan.mask.spacing), rel=0.03)
    assert tubula.mesh(tubula.graph(scan.mask)).volume == pytest.approx(one.volume, rel=0.01)


def test_errors_name_the_keyword(scan):
    for keywords in ({"inflow": -1}, {"viscosity": float("nan")}, {"inlet": (1, 2)}, {"extension": 99}):
        with pytest.raises(tubula.UsageError) as raised:
            tubula.flow(scan.graph, **keywords)
        assert [raised.value.option] == list(keywords)
    with pytest.raises(tubula.InputError, match="needs the result's mask"):
        tubula.flow(scan.graph, scan=scan.image)


def test_no_blood_passes_between_vessels_that_cross():
    y, x = np.ogrid[-60:60, -80:80]
    mask = ((abs(y) < 4) & (abs(x) < 70)) | ((abs(x - y / 3) < 3) & (abs(y) < 50))
    model = tubula.flow(tubula.graph(mask, spacing=0.01), surface=False)
    first, second = model.branches
    assert first.flow == pytest.approx(second.flow)
    assert first.length + second.length == pytest.approx(1.4, rel=0.05)
