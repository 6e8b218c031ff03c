"""NumPy, CuPy and PyTorch arrays, to the library and back. The last two are never imported here."""

import sys
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import UsageError

#: Of NumPy, CuPy or PyTorch, which share no type.
Array: TypeAlias = Any

_PIXEL_TYPES = {"uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"}
_DLPACK_GPUS = {2, 13}
# Kernels load up to so many bytes at once.
_GPU_ALIGNMENT = 16


def is_instance(value: object, module: str, name: str) -> bool:
    """A module that nobody has imported has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_tensor(array: object) -> bool:
    return is_instance(array, "torch", "Tensor")


def _is_cupy(array: object) -> bool:
    return is_instance(array, "cupy", "ndarray")


def as_array(value: Any) -> Array:
    """An array of one of the three kinds."""
    if _is_cupy(value):
        return value
    if _is_tensor(value):
        return value.detach() if value.requires_grad else value
    if (
        not isinstance(value, np.ndarray)
        and hasattr(value, "__dlpack_device__")
        and value.__dlpack_device__()[0] in _DLPACK_GPUS
    ):
        raise TypeError(f"give a {type(value).__name__} on the GPU as cupy.from_dlpack(array)")
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        given = f"an array of {array.dtype}" if array.ndim else type(value).__name__
        raise TypeError(f"an image cannot be {given}; give a path, an image or an array of real numbers")
    return array


def gpu_of(array: Any) -> int | None:
    if isinstance(array, np.ndarray):
        return None
    if _is_cupy(array):
        return int(array.device.id)
    return int(array.device.index) if array.is_cuda else None


def to_numpy(array: Any) -> NDArray[Any]:
    if _is_cupy(array):
        array = array.get()
    elif _is_tensor(array):
        # NumPy has no bfloat16.
        array = array.cpu() if type_name(array) != "bfloat16" else array.cpu().float()
    return np.asarray(array)


@cache
def _name_of(dtype: Any) -> str:
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")


def type_name(array: Any) -> str:
    return _name_of(array.dtype)


def _pixel_type(array: Any) -> str:
    """The library's type that holds the array's values."""
    name = type_name(array)
    if name in _PIXEL_TYPES:
        return name
    if name == "bool":
        return "uint8"
    if name == "int64" and int(array.min()) >= -(2**31) and int(array.max()) < 2**31:
        return "int32"
    if name.startswith("complex"):
        raise TypeError(f"an image cannot be an array of {name}; give its magnitude")
    return "float32" if name in ("float16", "bfloat16") else "float64"


def for_library(array: Any, worker: _core.Worker | None = None) -> object:
    """The voxels, packed and where the worker can read them. They are copied only if they are not so yet."""
    gpu = gpu_of(array)
    if gpu is None or worker is None or gpu != worker.gpu:
        host = to_numpy(array)
        host = host.view(np.uint8) if host.dtype == bool else host
        return np.require(host, _pixel_type(host), ["C", "A"])
    # The library's stream is made to wait for the caller's current one, which also does any packing.
    if _is_cupy(array):
        with array.device:
            return _packed_cupy(array).__dlpack__(stream=worker.stream)
    torch, tensor = sys.modules["torch"], _packed_tensor(array)
    # PyTorch is slow to order two streams, and an idle one needs no waiting for.
    if torch.cuda.current_stream(gpu).query():
        return torch.utils.dlpack.to_dlpack(tensor)
    with torch.cuda.device(gpu):
        return tensor.__dlpack__(stream=worker.stream)


def _packed_cupy(array: Any) -> Array:
    if type_name(array) == "bool" and array.flags.c_contiguous:
        array = array.view("uint8")
    if type_name(array) in _PIXEL_TYPES and array.flags.c_contiguous and array.data.ptr % _GPU_ALIGNMENT == 0:
        return array
    return array.astype(_pixel_type(array), order="C")


def _packed_tensor(array: Any) -> Array:
    torch = sys.modules["torch"]
    if type_name(array) == "bool":
        array = array.view(torch.uint8)
    if type_name(array) in _PIXEL_TYPES and array.is_contiguous() and array.data_ptr() % _GPU_ALIGNMENT == 0:
        return array
    return array.to(getattr(torch, _pixel_type(array)), copy=True, memory_format=torch.contiguous_format)


def from_library(image: _core.Image, worker: _core.Worker | None = None, like: Any = None) -> Array:
    """The voxels as z, y, x, channels, in the kind of array that `like` is and on its device."""
    if image.on_gpu:
        if worker is None:
            raise UsageError("an image on the GPU needs the worker that made it")
        if like is not None and gpu_of(like) == worker.gpu:
            if _is_tensor(like):
                return sys.modules["torch"].from_dlpack(image.voxels(worker))
            with like.device:
                return sys.modules["cupy"].from_dlpack(image.voxels(worker))
        image = _core.to_host(worker, image)
    host = np.asarray(image.voxels(worker or _core.Worker(_core.DeviceChoice("cpu", 1, 0), -1, 0, 0)))
    if _is_tensor(like):
        return sys.modules["torch"].from_numpy(host).to(like.device)
    if _is_cupy(like):
        with like.device:
            return sys.modules["cupy"].asarray(host)
    return host
