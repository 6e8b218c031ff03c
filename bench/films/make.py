"""Renders two flights through each real airway, once, into a folder outside the project."""

import argparse
import json
import os
import zlib
from pathlib import Path

import numpy as np

from common import DATA, parser_for, tubula
from scans import require

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "tubula/films")
FRAMES = 250
MASKS = {
    "medmpd": "masks-medmpd/Lungs/Patient1/bronchialTree.nii.gz",
    "airquant": "masks-airquant/github_demo_seg.nii.gz",
}
SCANS = {
    "ricord": "chest-ricord",
    "lidc-0004": "ct-tcia/chest-lidc-0004.nii.gz",
    "lidc-0009": "ct-tcia/chest-lidc-0009.nii.gz",
}


def make(options: argparse.Namespace, name: str) -> Path:
    """A folder with ct.nii, and for each flight a folder with video.mp4, camera.json and poses.csv."""
    folder: Path = options.cache / name
    if (folder / "ct.nii").exists():
        return folder
    # Only making the films takes Mitsuba and VTK.
    import pandas as pd
    import SimpleITK as sitk
    from scipy.spatial.transform import Rotation

    from films.airway import Airway
    from films.flight import FRAME_RATE, flight_along
    from films.scope import Mucosa, Scope, record

    folder.mkdir(parents=True, exist_ok=True)
    if name in MASKS:
        mask = require(DATA / MASKS[name])
        tubula(options, "graph", mask, "-o", folder / "truth")
    else:
        mask = folder / "truth/mask.nii.gz"
        tubula(options, "analyze", require(DATA / SCANS[name]), "--preset", "airway", "-o", folder / "truth")
    airway = Airway(mask, folder / "truth/graph.json")
    mucosa = Mucosa(*airway.mesh())
    random = np.random.default_rng(zlib.crc32(name.encode()))
    for number, route in enumerate(airway.routes()):
        film = folder / f"flight-{number}"
        film.mkdir(exist_ok=True)
        scope, flight = Scope.drawn(random), flight_along(airway, route, FRAMES, random)
        spells = record(mucosa, scope, flight, film / "video.mp4", random)
        turns = Rotation.from_matrix(flight.axes).as_quat(scalar_first=True)
        poses = pd.DataFrame(
            np.c_[flight.positions, turns], columns=["x_mm", "y_mm", "z_mm", "qw", "qx", "qy", "qz"]
        )
        poses.assign(time_s=poses.index / FRAME_RATE, generation=flight.generations, spell=spells).to_csv(
            film / "poses.csv", index_label="frame"
        )
        (film / "camera.json").write_text(json.dumps(scope.camera))
        print(f"{film}: {scope.shape}, breaths of {flight.breath_mm:.1f} mm")
    sitk.WriteImage(airway.ct(random), str(folder / "ct.nii"))
    return folder


def parser_with_films(description: str | None) -> argparse.ArgumentParser:
    parser = parser_for(description)
    parser.add_argument("--cache", type=Path, default=CACHE, help="where the films are kept")
    parser.add_argument("--airways", nargs="+", choices=[*MASKS, *SCANS], default=[*MASKS, *SCANS])
    return parser
