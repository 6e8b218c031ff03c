"""`analyze --preset airway` on real chest CTs."""

import json
from pathlib import Path

import numpy as np
import pandas
import pytest
import SimpleITK as sitk

from images import load


def total_length(folder):
    return sum(branch["length"] for branch in json.loads(Path(folder, "graph.json").read_text())["branches"])


def test_the_bronchial_tree_is_found_without_a_seed_or_a_leak(tubula, data):
    tubula("analyze", data("chest-ricord/dicom"), "-o", "out", "--preset", "airway")
    graph = json.loads(Path("out/graph.json").read_text())
    assert len(graph["branches"]) >= 70
    assert len(graph["nodes"]) == len(graph["branches"]) + 1
    mask = load("out/mask.nii.gz")
    assert mask[195, 159, 254], "the trachea"
    assert not mask[154, 242, 275], "the oesophagus"
    assert not mask[230:].any(), "the pharynx"
    # The lungs hold over four million voxels.
    assert 60_000 < mask.sum() < 110_000
    assert len(graph["roots"]) == 1
    tubula("graph", "out/graph.json", "-o", "again")
    assert Path("again/branches.csv").read_text() == Path("out/branches.csv").read_text()


# Voxels in the top of the trachea, its middle, the carina and the main bronchi; then the seeds to try, by
# their place in that list; and the least and the most lumen, in millilitres.
CHESTS = {
    "chest-ricord/dicom": (
        [(260, 126, 213), (246, 181, 184), (235, 230, 153), (229, 245, 142), (265, 247, 137)],
        [4],
        (45, 65),
    ),
    "ct-tcia/chest-lidc-0004.nii.gz": (
        [(177, 106, 217), (170, 121, 185), (164, 136, 153), (157, 140, 139), (179, 151, 136)],
        [0, 2],
        (38, 55),
    ),
    "ct-tcia/chest-lidc-0009.nii.gz": (
        [(176, 98, 221), (179, 125, 187), (173, 147, 151), (166, 150, 136), (190, 152, 130)],
        [2, 3],
        (38, 52),
    ),
}


@pytest.mark.parametrize("name", CHESTS)
def test_any_seed_gives_the_central_airways_from_the_top_of_the_trachea(tubula, data, name):
    landmarks, seeds, (least, most) = CHESTS[name]
    lengths = []
    for run, seed in enumerate([None, *seeds]):
        options = [] if seed is None else ["--seed-voxel", ",".join(map(str, landmarks[seed]))]
        tubula("analyze", data(name), "-o", run, "--preset", "airway", *options)
        mask = sitk.ReadImage(f"{run}/mask.nii.gz")
        assert all(mask[voxel] for voxel in landmarks)
        assert least < sitk.GetArrayViewFromImage(mask).sum() * np.prod(mask.GetSpacing()) / 1000 < most
        (root,) = json.loads(Path(f"{run}/summary.json").read_text())["root_nodes"]
        place = json.loads(Path(f"{run}/graph.json").read_text())["nodes"][root]["position"]
        assert np.linalg.norm(np.subtract(place, mask.TransformIndexToPhysicalPoint(landmarks[0]))) < 15
        lengths.append(total_length(str(run)))
    assert max(lengths) < 1.03 * min(lengths)

    table = pandas.read_csv("0/branches.csv", index_col="id")
    parents = table["parent"].map(table["name"])
    named = table["name"].notna() & (parents != table["name"])
    expected = {"RMB": "trachea", "LMB": "trachea", "RUL": "RMB", "BI": "RMB", "RML": "BI", "RLL": "BI"}
    expected |= {"LUL": "LMB", "LLL": "LMB"}
    if "ricord" in name:
        del expected["RLL"]
        assert "RLL" in " ".join(json.loads(Path("0/summary.json").read_text())["warnings"])
    assert dict(zip(table["name"][named], parents[named].fillna(""), strict=True)) == expected | {
        "trachea": ""
    }
    assert table["name"][named].is_unique
    branches = json.loads(Path("0/graph.json").read_text())["branches"]
    x, y, z = (
        pandas.Series([branch["points"][0][axis] for branch in branches]).groupby(table["lobe"]).mean()
        for axis in range(3)
    )
    assert x["RUL"] < x["LUL"]
    assert z["RUL"] > z["RML"]
    assert z["LUL"] > z["LLL"]
    assert y["LUL"] < y["LLL"]
    # These scans have no true walls, so this only bounds what is plausible.
    assert 30 < table["wall_area_percent"].median() < 70
