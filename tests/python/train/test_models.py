"""Model files, and the library's network against PyTorch's."""

import json
from pathlib import Path

import numpy as np
import pytest

import tubula

from .networks import CASES, TOLERANCE, error_of_logits, random_network

MODEL = Path("model.safetensors")


@pytest.mark.parametrize(("shape", "normalisation", "size"), CASES)
def test_the_library_gives_pytorchs_logits(shape, normalisation, size):
    assert error_of_logits(shape, normalisation, size, MODEL, "cpu") < TOLERANCE


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / MODEL
    random_network(*CASES[1][:2], path)
    return path.read_bytes()


def with_metadata(**changes):
    def change(data):
        end = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(data[8:end])
        for key, value in changes.items():
            old = header["__metadata__"][key]
            header["__metadata__"][key] = (
                json.dumps(json.loads(old) | value) if isinstance(value, dict) else value
            )
        text = json.dumps(header).encode()
        return len(text).to_bytes(8, "little") + text + data[end:]

    return change


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda _: b"PK\3\4 a checkpoint of PyTorch", "no safetensors file"),
        (lambda data: data[:100], "ends in its header"),
        (lambda data: data[:-1], "ends before its weights"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: data[:9] + b"?" + data[10:], "no JSON"),
        (with_metadata(format="pt"), "another program's"),
        (with_metadata(version="2"), "later release"),
        (with_metadata(shape={"widths": [16, 48]}), "is not 16 x 48"),
        (with_metadata(shape={"widths": [16, 1e9]}), "width"),
        (with_metadata(shape={"pools": [[2, 0, 1]]}), "pooling"),
        (with_metadata(scale={"spacing": [0, 1, 1]}), "spacing"),
        (with_metadata(normalisation={"kind": "other"}), "normalisation"),
        (with_metadata(classes='[{"label": 1, "name": ""}, {"label": 2, "name": ""}]'), "classes"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(whole, spoil, cause):
    MODEL.write_bytes(spoil(whole))
    with pytest.raises(tubula.InputError, match=f"model.safetensors.*{cause}"):
        tubula.analyze(np.zeros((40, 40)), model=MODEL)


def test_a_model_is_refused_where_it_cannot_apply(whole):
    MODEL.write_bytes(whole)
    picture = np.zeros((40, 40))
    with pytest.raises(tubula.InputError, match="for 2D images"):
        tubula.analyze(np.zeros((20, 20, 20)), model=MODEL)
    for option in ({"floor": 3}, {"mask": picture}, {"preset": "airway"}):
        with pytest.raises(tubula.UsageError, match="leave one out"):
            tubula.analyze(picture, model=MODEL, **option)
    MODEL.write_bytes(with_metadata(scale={"units": "mm"})(whole))
    for spacing, cause in ((None, "no voxel size"), (50, "voxels of 50 mm")):
        with pytest.raises(tubula.InputError, match=cause):
            tubula.analyze(picture, model=MODEL, spacing=spacing)


def test_a_cohort_is_resumed_only_with_the_same_weights(whole):
    MODEL.write_bytes(whole)
    for name in "ab":
        tubula.write(np.random.default_rng(0).random((40, 40), np.float32), f"{name}.nrrd")

    def written():
        tubula.cohort(["a.nrrd", "b.nrrd"], "study", model=MODEL, resume=True, report=False)
        return Path("study/a/summary.json").stat().st_mtime_ns

    first = written()
    assert written() == first
    random_network(*CASES[0][:2], MODEL)
    assert written() != first
