"""The program that `_reading` decodes files in. It imports neither the package nor NumPy, to start quickly.

Usage: _decoder.py PATH_OF_CORE. Requests and replies are pickled on standard input and output.
"""

import importlib.machinery
import importlib.util
import os
import pickle
import resource
import sys
from typing import Any, BinaryIO


def load_core(path: str) -> Any:
    loader = importlib.machinery.ExtensionFileLoader("_core", path)
    core: Any = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("_core", loader, origin=path))
    loader.exec_module(core)
    core.make_error = RuntimeError
    return core


def answer(core: Any, request: tuple[Any, ...], replies: BinaryIO) -> None:
    folder, *arguments = request
    try:
        os.chdir(folder)
        image, notices = core.read_image(*arguments)
    except Exception as error:
        pickle.dump(error, replies)
        return
    finally:
        os.chdir("/")
    voxels = memoryview(image.voxels(core.Worker(None, 1, 0)))
    pickle.dump((voxels.shape, voxels.format, image.grid, notices), replies)
    replies.write(voxels)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Decoders print what they like.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    core = load_core(sys.argv[1])
    pickle.dump("ready", replies)
    while True:
        replies.flush()
        answer(core, pickle.load(sys.stdin.buffer), replies)


if __name__ == "__main__":
    main()
