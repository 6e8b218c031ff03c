"""Trains a model for `analyze` from a few labelled scans. It needs the extra `train`, which is PyTorch."""

import importlib.util

import tubula

if not all(map(importlib.util.find_spec, ("torch", "safetensors"))):
    raise tubula.ResourceError(
        "training needs PyTorch and safetensors; install them: pip install 'tubula[train]'"
    )

from ._fitting import Progress
from ._training import Training, train

__all__ = ["Progress", "Training", "train"]
