"""Trains the library's fundus models from the public photographs that docs/models.md lists."""

import argparse
from functools import partial
from pathlib import Path

import torch

from .._fitting import fit
from .._model import Description, write_model
from .._network import UNet
from .._progress import ProgressLine
from . import _disc, _survey, _veins, _vessels
from ._photographs import fold_of

_RECIPES = {"vessels": _vessels, "survey": _survey, "disc": _disc}


def _save(network: UNet, description: Description, path: Path, _: float | None) -> None:
    write_model(network, description, path)


def main() -> None:
    parser = argparse.ArgumentParser("python -m tubula.train.fundus", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds fundus-hrf and the others")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder for the models")
    parser.add_argument("--only", choices=[*_RECIPES, "veins"])
    parser.add_argument("--minutes", type=float, default=3, help="for each model")
    parser.add_argument(
        "--leave-out", type=int, nargs=2, metavar=("FOLD", "OF"), help="a fold of the subjects, from 0"
    )
    options = parser.parse_args()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_float32_matmul_precision("high")
    options.output.mkdir(parents=True, exist_ok=True)
    fold, folds = options.leave_out or (1, 1)
    for name, recipe in _RECIPES.items():
        if options.only in (None, name):
            torch.manual_seed(0)
            draw = recipe.batches(options.data, lambda subject: fold_of(subject, folds) == fold, device)
            network = UNet(recipe.SHAPE).to(device)
            save = partial(_save, network, recipe.DESCRIPTION, options.output / f"fundus-{name}.safetensors")
            fit(network, draw, [], options.minutes, save, ProgressLine())
    if options.only in (None, "veins"):
        torch.manual_seed(0)
        _veins.train(options.data, options.output / "fundus-veins.safetensors")


if __name__ == "__main__":
    main()
