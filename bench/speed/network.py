"""The U-Nets beside ONNX Runtime on the CPU, and beside PyTorch's eager half precision on the GPU.

All run the same random weights. Our time includes the normalisation, and the peers' does not.
"""

import argparse
import importlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from common import dimensions, parser_for, run_program, timed
from rows import RESIDENT, Log, Work


def with_merged_norms(network: Any) -> Any:
    for layer in network.modules():
        if hasattr(layer, "norm"):
            layer.convolution = torch.nn.utils.fuse_conv_bn_eval(layer.convolution, layer.norm)
            layer.norm = torch.nn.Identity()
    return network


def in_pytorch(network: Any, inputs: Any, *_: object) -> Callable[[], Any]:
    torch.backends.cudnn.benchmark = True
    network, inputs = network.cuda().half().to(memory_format=network.layout), inputs.cuda().half()

    def run() -> Any:
        logits = network(inputs)
        torch.cuda.synchronize()
        return logits

    return run


def in_onnx_runtime(network: Any, inputs: Any, folder: Path, threads: int) -> Callable[[], Any]:
    import onnxruntime

    # Added skips as a resize, which ONNX Runtime has in its blocked layout.
    module: Any = sys.modules[type(network).__module__]
    module._add_enlarged = lambda skip, coarse, pool: (
        skip + torch.nn.functional.interpolate(coarse, scale_factor=tuple(map(float, pool)))
    )
    network.layout = torch.contiguous_format
    torch.onnx.export(network, (inputs,), folder / "model.onnx", input_names=["input"], dynamo=False)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", settings)
    return lambda: session.run(None, {"input": inputs.numpy()})[0]


def compare(
    options: argparse.Namespace, log: Log, shape: Any, kind: str, size: tuple[int, ...], folder: Path
) -> None:
    files = importlib.import_module("tubula.train._model")
    network = importlib.import_module("tubula.train._network").UNet(shape)
    image = 100 + 20 * torch.rand(1, shape.channels, *size)
    normalisation = files.Normalisation(kind)
    inputs = files.saturate(normalisation.apply(image))
    description = files.Description(
        {"spacing": [1, 1, 1], "units": "px"}, normalisation, ("lumen",), "random"
    )
    files.write_model(network.eval(), description, folder / "model.safetensors")
    volume = image.flatten(0, -3).numpy()
    run = run_program("network", options, volume, {"model": str(folder / "model.safetensors")})
    workload = f"{dimensions(image[0, 0].numpy())}, widths {shape.widths[0]} to {shape.widths[-1]}"
    row = run.row("U-Net", workload, RESIDENT, Work(volume.nbytes + len(run.output)))
    name, prepare = (
        ("PyTorch, half", in_pytorch) if options.device == "cuda" else ("ONNX Runtime", in_onnx_runtime)
    )
    if options.peer_repeats:
        with row.peer(name) as peer:
            work = prepare(with_merged_norms(network), inputs, folder, options.threads)
            timed(work, 2)
            peer.seconds, logits = timed(work, options.repeats)
            theirs = torch.as_tensor(logits).float().cpu().flatten()
            peer.agrees = bool(np.corrcoef(theirs, np.frombuffer(run.output, np.float32))[0, 1] > 0.99)
    log.add(row)


def main() -> int:
    options = parser_for(__doc__).parse_args()
    sys.path.append(str(options.bin.parent / "python"))
    photograph = importlib.import_module("tubula.train.fundus._vessels").SHAPE
    volume = type(photograph)(3, 1, 1, (16, 32, 64, 96), ((2, 2, 2),) * 3)
    size = (256, 512, 512) if options.device == "cuda" else (64, 128, 128)
    log = Log(options)
    torch.manual_seed(0)
    with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
        compare(options, log, photograph, "local", (1024, 1024), Path(folder))
        compare(
            options, log, volume, "image", tuple(options.size[::-1]) if options.size else size, Path(folder)
        )
    return log.status


if __name__ == "__main__":
    sys.exit(main())
