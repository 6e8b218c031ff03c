"""`analyze --preset airway` on a real chest CT."""

import json
from pathlib import Path

from images import load


def test_the_bronchial_tree_is_found_without_a_seed_or_a_leak(tubula, data):
    tubula("analyze", data("chest-ricord/dicom"), "-o", "out", "--preset", "airway")
    graph = json.loads(Path("out/graph.json").read_text())
    assert len(graph["branches"]) >= 55
    assert len(graph["nodes"]) == len(graph["branches"]) + 1
    mask = load("out/mask.nii.gz")
    assert mask[195, 159, 254], "the trachea"
    assert not mask[154, 242, 275], "the oesophagus"
    assert not mask[230:].any(), "the pharynx"
    # The lungs hold over four million voxels.
    assert 60_000 < mask.sum() < 110_000
